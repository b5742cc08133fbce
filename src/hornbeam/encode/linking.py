"""Getting rid of calls: each becomes its callee's preconditions, then its body or a summary of its effects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import count, islice
from typing import Any

from hornbeam.encode.effects import Effects
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_MAX_DEPTH = 8
_MAX_INLINED = 2500  # statements


class Linker:
    def __init__(
        self,
        functions: Callable[[str], ir.Function],
        watched: tuple[str, ir.Site] | None = None,
        effects: Effects | None = None,
    ) -> None:
        """The `watched` check of a callee stays a claim wherever a call leads to it. Linkers may share `effects`."""
        self.functions = functions
        self.watched = watched
        self.effects = effects or Effects(functions)

    def watched_position(self) -> int | None:
        """Which of its function's statements the watched check is. A callee's precondition gets a negative number."""
        if self.watched is None:
            return None
        function = self.functions(self.watched[0])
        sites = [s.site if isinstance(s, ir.Check) else None for s in ir.walk(function.requires, function.body)]
        return sites.index(self.watched[1]) if self.watched[1] in sites else -1 - abs(self.watched[1].number)

    def link(self, function: ir.Function, deep: bool) -> ir.Body:
        """The function's statements without calls. Deep linking puts bodies in place, as far as limits allow."""
        linking = _Linking(self, _MAX_INLINED if deep or self.watched is not None else 0)
        return linking.body([*function.requires, *function.body], (function.key,))

    def link_some(self, function: ir.Function, callees: frozenset[str], room: int) -> ir.Body:
        """Only these of its callees are put in place, with what they call, up to so many statements in all."""
        return _Linking(self, room, callees).body([*function.requires, *function.body], (function.key,))


class _Linking:
    def __init__(self, linker: Linker, room: int, wanted: frozenset[str] | None = None) -> None:
        self.linker = linker
        self.room = room
        self.deep = room > 0
        self.wanted = wanted
        self.copies = count()
        self.guards = 0
        """How many handlers are around the statement at hand. With none, nothing follows a call that raises."""

    def body(self, body: ir.Body, stack: tuple[str, ...]) -> ir.Body:
        result: ir.Body = []
        for statement in body:
            if isinstance(statement, ir.Call):
                result += self._call(statement, stack)
            elif isinstance(statement, ir.Unknown) and statement.may_call:
                result.append(self._with_effects(statement))
            elif isinstance(statement, ir.Try):
                self.guards += 1
                guarded = self.body(statement.body, stack)
                self.guards -= 1
                result.append(replace(statement, body=guarded, handler=self.body(statement.handler, stack)))
            else:
                result.append(ir.with_bodies(statement, lambda inner: self.body(inner, stack)))
        return result

    def _with_effects(self, unknown: ir.Unknown) -> ir.Unknown:
        effect = self.linker.effects.of(unknown.may_call)
        if unknown.writes is None or effect.is_unbounded:
            return replace(unknown, writes=None)
        # A constructor's own stores are to new objects.
        return replace(unknown, writes=unknown.writes | {field for field in effect.anywhere if field.mutable})

    def _call(self, call: ir.Call, stack: tuple[str, ...]) -> ir.Body:
        callee = self.linker.functions(call.callee)
        if callee.hidden_writes is not None:
            reason, line = f"the result of `{call.site.text}`", call.site.line
            changes = [ir.Forget(call.arguments[position], field, True) for position, field in callee.hidden_writes]
            return [*changes, ir.Unknown(ir.assigned(call), reason, line, call.arguments, harmless=True)]
        number, (watched_key, watched) = next(self.copies), self.linker.watched or ("", None)
        here = watched._replace(number=-1 - number) if watched else None
        kept: dict[ir.Site | None, ir.Site | None] = {watched: here} if callee.key == watched_key else {}
        if watched and stack[-1] == watched_key and len(stack) > 1:  # it may be this callee's precondition
            required = (s.site for s in ir.walk(callee.requires) if isinstance(s, ir.Check) and s.precondition)
            kept |= {site: here for site in required if site and call.site.requiring(site) == watched}
        copy = _Copy(f"#call{number}", call.site if len(stack) == 1 else None, kept)
        linked: ir.Body = [ir.Assign(copy.term(p), a) for p, a in zip(callee.parameters, call.arguments, strict=True)]
        inner = (*stack, callee.key)
        recursive = callee.key in stack
        if stack.count(callee.key) < 2:  # a precondition that calls its own function would never end
            linked += self.body(copy.body(callee.requires), inner)
        is_wanted = self.deep and not callee.is_opaque
        is_wanted &= self.wanted is None or len(stack) > 1 or callee.key in self.wanted
        size = sum(1 for _ in islice(ir.walk(callee.body), self.room + 1)) if is_wanted else 0
        if is_wanted and not recursive and len(stack) <= _MAX_DEPTH and size <= self.room:
            self.room -= size
            linked += self.body(copy.body(callee.body), inner)
            if call.target is not None and callee.result is not None:
                linked.append(ir.Assign(call.target, copy.term(callee.result)))
            return linked
        if here and callee.policy.contexts:  # the check may be reached where we cannot see
            linked.append(ir.Check(t.FALSE, here, ir.ABORT, enforced=False))
        reason = f"the {'recursive ' * recursive}call of {callee.name}"
        return linked + self._stand_in(call, reason, has_summary=is_wanted and recursive)

    def _stand_in(self, call: ir.Call, reason: str, *, has_summary: bool) -> ir.Body:
        """What a call may do, without its body."""
        effect, line = self.linker.effects.of(call.callee, on_return=not self.guards), call.site.line
        body: ir.Body = []
        anywhere = effect.anywhere
        if has_summary:  # it reads the arguments as they were, so they cannot be forgotten first
            anywhere = anywhere.union(field for _, field, _ in effect.of_arguments)
        else:
            for position, field, is_items in effect.of_arguments:
                body.append(ir.Forget(call.arguments[position], field, is_items, reason=f"{reason} at line {line}"))
        if effect.is_unbounded and anywhere:
            body.append(ir.Unknown((), reason, line, writes=anywhere, is_call=True))
        writes = None if effect.is_unbounded else anywhere
        unknown = ir.Unknown(ir.assigned(call), reason, line, call.arguments, writes, raises=True, is_call=True)
        unknown.callee = call.callee
        unknown.summary = call if has_summary else None
        return [*body, unknown]


def in_place(call: ir.Call, callee: ir.Function, number: int) -> ir.Body:
    """The callee's statements for one call, without its claims. The calls that it makes stay calls."""
    copy = _Copy(f"#inline{number}", None, {})
    body: ir.Body = [ir.Assign(copy.term(p), a) for p, a in zip(callee.parameters, call.arguments, strict=True)]
    body += copy.body([*callee.requires, *callee.body])
    for inner in (statement for statement in ir.walk(body) if isinstance(statement, ir.Call)):
        inner.site = inner.site._replace(number=hash((inner.site.number, number)))
    if call.target is not None and callee.result is not None:
        body.append(ir.Assign(call.target, copy.term(callee.result)))
    return body


@lru_cache(maxsize=50_000)
def _renamed(term: Term, suffix: str) -> Term:
    return t.substitute(term, {v: t.var(v.value + suffix, v.sort) for v in t.free_variables(term)})


class _Copy:
    """A callee's statements under names of their own. Its claims are its own business, but not its preconditions."""

    def __init__(self, suffix: str, call_site: ir.Site | None, kept: dict[ir.Site | None, ir.Site | None]) -> None:
        self.suffix = suffix
        self.call_site = call_site
        self.kept = kept

    def term(self, term: Term) -> Term:
        return _renamed(term, self.suffix)

    def body(self, body: ir.Body) -> ir.Body:
        return [self._statement(statement) for statement in body if not isinstance(statement, ir.Mark)]

    def _part(self, part: Any) -> Any:
        if isinstance(part, Term):
            return self.term(part)
        if isinstance(part, list):
            return self.body(part)
        return tuple(map(self._part, part)) if type(part) is tuple else part

    def _statement(self, statement: ir.Statement) -> ir.Statement:
        kind: Any = type(statement)
        copy: ir.Statement = kind(**{name: self._part(getattr(statement, name)) for name in kind.__slots__})
        if isinstance(copy, ir.Block | ir.Exit):
            copy.label += self.suffix
        elif isinstance(copy, ir.Loop):
            copy.claim = None
        elif isinstance(copy, ir.Check):
            claimed = copy.precondition and copy.site and self.call_site
            copy.site = (
                self.call_site.requiring(copy.site)
                if claimed and self.call_site and copy.site
                else self.kept.get(copy.site)
            )
            copy.precondition = False
        return copy
