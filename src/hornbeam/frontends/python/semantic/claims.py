"""The list of a function's claims, from its syntax. Each starts open, whatever the lowering can make of it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.effects import combined_items, words
from hornbeam.frontends.python.semantic.expressions import CONSUMERS
from hornbeam.frontends.python.semantic.failures import Failure, Failures
from hornbeam.frontends.python.semantic.handlers import Guard, guard_of_try, guard_of_with, stops
from hornbeam.frontends.python.semantic.interface import ListedClaim
from hornbeam.frontends.python.semantic.items import Items
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.signatures import Signatures
from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import children, walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    ClassObject,
    FunctionType,
    LibraryFunction,
    allows_none,
    members,
    without_none,
)
from hornbeam.frontends.python.source_text import site_of
from hornbeam.ir.program import ClaimKind

_ASSERT = Failure(ClaimKind.ASSERT, (AssertionError,))
_REQUIRES = Failure(ClaimKind.REQUIRES, (AssertionError,))
_UNPACK = Failure(ClaimKind.UNPACK, (ValueError,))
_NONE_OPERAND = Failure(ClaimKind.NONE, (TypeError,))
_NONE_OWNER = Failure(ClaimKind.NONE, (AttributeError,))
_ITERATING_FIRST = CONSUMERS | words("len enumerate reversed iter abs", "builtins") | words("collections.deque")
_ITERATING_ALL = words("zip divmod range min max set.union set.intersection set.difference", "builtins") | words(
    "itertools.chain"
)
_ITERATING_REST = words("builtins.map builtins.filter")
_USING_ITEMS = words("sum min max sorted str.join bytes.join", "builtins") | words(
    "math.fsum math.prod statistics.mean statistics.median itertools.chain.from_iterable"
)
"""They add, compare, join or iterate over the items of their first argument."""
_NOT_CALLING = words("isinstance issubclass callable id type repr str print hasattr super", "builtins")
_WITHOUT_CLAIMS = frozenset({ast.Tuple, ast.List, ast.If, ast.Return, ast.Expr, ast.BoolOp})
"""The commonest nodes that cannot fail by themselves, which are passed over to save time."""
_NOT_RUN_IN_PLACE = frozenset({
    ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.AnnAssign, ast.Try, ast.TryStar, ast.With, ast.AsyncWith,
    ast.GeneratorExp,
})  # fmt: skip
"""Some of their parts run later, never, or under a handler."""


class _Place(NamedTuple):
    guard: Guard | None
    is_lazy: bool
    """Whether it is in a generator expression that may run after the handlers around it have ended."""
    is_in_generator: bool = False

    def seen_outside(self, error: type[BaseException]) -> type[BaseException]:
        return RuntimeError if self.is_in_generator and error is StopIteration else error


class _Entry(NamedTuple):
    node: ast.expr | ast.stmt
    failure: Failure
    place: _Place


class _Lister:
    def __init__(self, analysis: Analysis, signatures: Signatures, function: FunctionInfo) -> None:
        self.analysis, self.signatures, self.function = analysis, signatures, function
        self.facts = analysis.facts[function]
        self.failures = Failures(analysis, self.facts)
        self.items = Items(analysis, self.facts)
        self.entries: list[_Entry] = []
        self.uses: dict[ast.AST, _Place] = {}
        self._preconditions = signatures.signature(function).preconditions
        self._not_passed: set[ast.AST] = set()
        """Mentions of functions that hand them to nobody."""
        self._consumed: set[ast.AST] = set()
        self._updated: set[ast.AST] = set()
        node = function.node
        self._visit(_body(node), _Place(None, False))
        self._not_passed.clear()

    def _visit(self, nodes: Iterable[ast.AST | None], place: _Place) -> None:
        for node in nodes:
            if node is None or type(node) is ast.Constant or node in self.facts.type_expressions:
                continue
            if type(node) not in _WITHOUT_CLAIMS:
                for at, failure in self._own(node):
                    self.entries.append(_Entry(at, failure, place))
            if node in self.facts.uses:
                self.uses[node] = place
            if type(node) in _NOT_RUN_IN_PLACE:
                self._visit_parts(node, place)
            elif type(node) is not ast.Name:
                self._visit(children(node), place)

    def _visit_parts(self, node: ast.AST, place: _Place) -> None:
        parts: Iterable[ast.AST | None]
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                parts = [*node.decorator_list, *node.args.defaults, *node.args.kw_defaults]
            case ast.Lambda():
                parts = [*node.args.defaults, *node.args.kw_defaults]
            case ast.AnnAssign():
                parts = [node.value, node.target] if node.value else []
            case ast.Try() | ast.TryStar():
                inside = place._replace(guard=guard_of_try(self.facts, self.function, node, place.guard))
                self._visit(node.body, inside)
                parts = [*node.handlers, *node.orelse, *node.finalbody]
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._visit([item], place)
                    place = place._replace(guard=guard_of_with(self.facts, item, place.guard))
                parts = node.body
            case ast.GeneratorExp() if node not in self._consumed:
                place, parts = _Place(None, True), [*node.generators, node.elt]
            case ast.GeneratorExp():
                self._visit(node.generators, place)
                place, parts = place._replace(is_in_generator=True), [node.elt]
            case _:
                parts = children(node)
        self._visit(parts, place)

    def _own(self, node: ast.AST) -> Iterator[tuple[ast.expr | ast.stmt, Failure]]:
        match node:
            case ast.Name():
                if node in self.facts.unbound:
                    yield from self._unbound(node)
                yield from self._mention(node)
            case ast.Attribute():
                self._not_passed.add(node.value)
                if not (node.attr.startswith("__") and hasattr(None, node.attr)):
                    yield from self._none(node.value, failure=_NONE_OWNER)
                yield from self._mention(node)
            case ast.Call():
                yield from self._call(node)
            case ast.Subscript():
                yield from self._subscript(node)
            case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
                yield from self._operator(node, operator, left, right)
            case ast.Compare():
                yield from self._comparison(node)
            case ast.Assign(targets, value):
                for target in targets:
                    yield from self._unpacking(target, value)
            case ast.For(target, source) | ast.AsyncFor(target, source) | ast.comprehension(target, source):
                if not isinstance(node, ast.comprehension):
                    self._consumed.add(source)
                yield from self._none(source)
                yield from self._unpacking(target, None)
            case ast.Assert() if node not in self._preconditions:
                yield node, _ASSERT
            case ast.Raise(ast.Call(error) | error) if error:
                raised = members(self.facts.types.get(error, NEVER))
                if any(isinstance(m, ClassObject) and m.cls.name == "builtins.AssertionError" for m in raised):
                    yield node, _ASSERT
            case ast.withitem(manager, target):
                yield from self._none(manager)
                yield from self._unpacking(target, None) if target else ()
            case ast.Starred(value, ast.Load()) | ast.Await(value) | ast.YieldFrom(value) | ast.keyword(None, value):
                self._consumed.add(value)
                yield from self._none(value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Invert(), operand):
                yield from self._none(operand)
            case ast.Dict(keys, values):
                yield from self._none(*(value for key, value in zip(keys, values, strict=True) if key is None))
            case ast.ClassDef(bases=parts) | ast.ExceptHandler(type=ast.Tuple(parts)):
                self._not_passed.update(parts)
            case ast.ExceptHandler(type=ast.expr() as part) | ast.MatchClass(part):
                self._not_passed.add(part)

    def _unbound(self, node: ast.Name) -> Iterator[tuple[ast.expr, Failure]]:
        binding = self.analysis.syntax.bindings.get(node)
        is_global = binding is None or binding.scope is ScopeKind.MODULE
        is_own = binding is not None and binding.function is self.function
        if is_own or not (is_global and self.analysis.late_globals.is_supplied(self.function.module, node.id)):
            yield node, Failure(ClaimKind.INITIALIZED, (UnboundLocalError if is_own and not is_global else NameError,))

    def _none(self, *operands: ast.expr, failure: Failure = _NONE_OPERAND) -> list[tuple[ast.expr, Failure]]:
        return [(operand, failure) for operand in operands if allows_none(self.facts.types.get(operand, NEVER))]

    def _is_builtin(self, node: ast.expr) -> bool:
        return all(map(class_name, self.failures.choices(node)))

    def _subscript(self, node: ast.Subscript) -> Iterator[tuple[ast.expr, Failure]]:
        yield from self._none(node.value)
        if self._is_builtin(node.value) and not any(map(self.failures.is_mapping, self.failures.choices(node.value))):
            yield from self._none(node.slice)
        is_read = isinstance(node.ctx, ast.Load) or node in self._updated
        yield from ((node, failure) for failure in self.failures.of_subscript(node, is_read))

    def _operator(
        self, node: ast.BinOp | ast.AugAssign, operator: ast.operator, left: ast.expr, right: ast.expr
    ) -> Iterator[tuple[ast.expr | ast.stmt, Failure]]:
        if isinstance(node, ast.AugAssign):
            self._updated.add(left)
            if isinstance(operator, ast.BitOr) and "builtins.dict" in map(class_name, self.failures.choices(left)):
                yield from [(node, _UNPACK)] if self.items.may_be_no_pair(self.items.pairs_in(right)) else ()
        sides = [*self.failures.choices(left), *self.failures.choices(right)]
        is_union_of_types = isinstance(operator, ast.BitOr) and not any(map(class_name, sides))
        is_text = any(
            class_name(member) in ("builtins.str", "builtins.bytes") for member in self.failures.choices(left)
        )
        if not is_union_of_types:
            yield from self._none(left)
            if not (isinstance(operator, ast.Mod) and is_text) and self._is_builtin(left):
                yield from self._none(right)
        yield from ((node, failure) for failure in self.failures.of_operator(operator, left, right))

    def _comparison(self, node: ast.Compare) -> Iterator[tuple[ast.expr, Failure]]:
        operands = [node.left, *node.comparators]
        self._not_passed.update(operands)
        for left, relation, right in zip(operands, node.ops, node.comparators, strict=False):
            if isinstance(relation, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                yield from self._none(left, right)
            elif isinstance(relation, ast.In | ast.NotIn):
                yield from self._none(right)
                if any(
                    class_name(member) in ("builtins.str", "builtins.bytes") for member in self.failures.choices(right)
                ):
                    yield from self._none(left)

    def _unpacking(self, target: ast.expr, value: ast.expr | None) -> Iterator[tuple[ast.expr, Failure]]:
        if not isinstance(target, ast.Tuple | ast.List):
            return
        self._consumed.add(value or target)
        yield from self._none(value or target)
        sources: list[ast.expr | None] = [None] * len(target.elts)
        is_display = isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts)
        if is_display and isinstance(value, ast.Tuple | ast.List) and not _has_star(value) and not _has_star(target):
            sources = list(value.elts)
        elif len(target.elts) != 1 or not _has_star(target):
            yield target, _UNPACK
        for part, source in zip(target.elts, sources, strict=True):
            yield from self._unpacking(part.value if isinstance(part, ast.Starred) else part, source)

    def _call(self, node: ast.Call) -> Iterator[tuple[ast.expr, Failure]]:
        self._not_passed.add(node.func)
        yield from self._none(node.func)
        facts = self.facts.calls.get(node)
        for name in facts.dispatch.library if facts else ():
            if name in CONSUMERS:
                self._consumed.update(node.args)
            if name in _NOT_CALLING:
                self._not_passed.update(part for argument in node.args for part in walk(argument))
            operands = node.args if name in _ITERATING_ALL else node.args[1:] if name in _ITERATING_REST else []
            operands = operands or (node.args[:1] if name in _ITERATING_FIRST else [])
            yield from self._none(*(operand for operand in operands if not isinstance(operand, ast.Starred)))
            for used in self._items_used(name, node):
                if allows_none(self.analysis.inference.iterated(without_none(self.facts.types.get(used, NEVER)))):
                    yield node.func, _NONE_OPERAND
            if source := self.items.source_of_pairs(node, name):
                pairs = self.items.pairs_in(source)
                yield from [(node, _UNPACK)] if self.items.may_be_no_pair(pairs) else ()
                yield from [(node.func, _NONE_OPERAND)] if allows_none(pairs) else ()
        if items := combined_items(node, facts.dispatch.library if facts else ()):
            item = self.analysis.inference.iterated(self.facts.types.get(items, NEVER))
            yield from [(items, _NONE_OPERAND)] if allows_none(item) else ()
        if node in self.facts.ordered and self.items.may_order_none(node, self._has_none_claim(node, items)):
            yield node.func, _NONE_OPERAND
        yield from ((node, failure) for failure in self.failures.of_call(node))
        if any(map(self.signatures.requires_something, self.facts.hidden_uses.get(node, ()))):
            yield node, _REQUIRES

    def _has_none_claim(self, ordering: ast.Call, items: ast.expr | None) -> bool:
        """Whether the values that it compares are claimed one by one, as in `max(items)` and `max(a, b)`."""
        names = self.facts.calls[ordering].dispatch.library
        has_key = any(keyword.arg == "key" for keyword in ordering.keywords)
        return items is not None or (not has_key and len(ordering.args) > 1 and not _ITERATING_ALL.isdisjoint(names))

    def _items_used(self, name: str, node: ast.Call) -> list[ast.expr]:
        """The arguments of which no item may be `None`, apart from those that `combined_items` finds."""
        if combined_items(node, [name]):
            return []
        if name in _ITERATING_REST:
            return node.args[1:2] if node.args and self._refuses_none(node.args[0]) else []
        if name not in _USING_ITEMS or (name in ("builtins.min", "builtins.max") and len(node.args) > 1):
            return []
        keys = [keyword.value for keyword in node.keywords if keyword.arg == "key"]
        return node.args[:1] if all(map(self._refuses_none, keys)) else []

    def _refuses_none(self, function: ast.expr) -> bool:
        names = [member.name for member in self.failures.choices(function) if isinstance(member, LibraryFunction)]
        is_text_method = any(name.startswith("builtins.str.") and name != "builtins.str.format" for name in names)
        return is_text_method or "builtins.len" in names or "builtins.abs" in names

    def _mention(self, node: ast.Name | ast.Attribute) -> Iterator[tuple[ast.expr, Failure]]:
        """A function that is handed to code that is not seen may be called with anything."""
        if node in self._not_passed or not isinstance(node.ctx, ast.Load):
            return
        analysis = self.analysis
        found = self.facts.attributes.get(node) if isinstance(node, ast.Attribute) else None
        lost = list(analysis.outside.methods_named(found.name)) if found and found.is_blind else []
        for member in members(self.facts.types.get(node, NEVER)):
            if isinstance(member, FunctionType) and member.function in analysis.outside.lost_functions:
                lost.append(member.function)
            elif isinstance(member, ClassObject) and member.cls.module and analysis.solver.has(Flag.LOST, member.cls):
                lost += analysis.classes.functions(analysis.classes.definition(member.cls, "__init__"))
            elif isinstance(member, LibraryFunction) and self._is_argument(node):
                yield from ((node, failure) for failure in self.failures.of_library(member, None, None))
        if any(map(self.signatures.requires_something, lost)):
            yield node, _REQUIRES

    def _is_argument(self, node: ast.expr) -> bool:
        return isinstance(self.analysis.syntax.parent(self.function.module, node), ast.Call | ast.keyword)


class Claims:
    def __init__(self, analysis: Analysis, signatures: Signatures) -> None:
        self.analysis, self.signatures = analysis, signatures
        self._listers: dict[FunctionInfo, _Lister] = {}
        self._claims: dict[FunctionInfo, list[ListedClaim]] = {}
        self._stopped: dict[tuple[FunctionInfo, type[BaseException]], bool] = {}

    def _lister(self, function: FunctionInfo) -> _Lister:
        if function not in self._listers:
            self._listers[function] = _Lister(self.analysis, self.signatures, function)
        return self._listers[function]

    def of(self, function: FunctionInfo) -> list[ListedClaim]:
        if function not in self._claims:
            caught: dict[tuple[ast.expr | ast.stmt, ClaimKind], bool] = {}
            for node, failure, place in self._lister(function).entries:
                is_caught = all(self._is_stopped(function, place, error) for error in failure.errors)
                caught[node, failure.kind] = caught.get((node, failure.kind), True) and is_caught
            lines = function.module.lines
            self._claims[function] = [
                ListedClaim(
                    node, site_of(lines, node, kind, node.test if isinstance(node, ast.Assert) else None), is_caught
                )
                for (node, kind), is_caught in caught.items()
            ]
        return self._claims[function]

    def _is_stopped(self, function: FunctionInfo, place: _Place, error: type[BaseException]) -> bool:
        error = place.seen_outside(error)
        return stops(place.guard, error) or (not place.is_lazy and self._is_stopped_by_callers(function, error))

    def _is_stopped_by_callers(self, function: FunctionInfo, error: type[BaseException]) -> bool:
        """Whether every chain of callers meets a handler before it reaches code that is not seen."""
        if (function, error) not in self._stopped:
            seen, pending, is_stopped = {function}, [function], True
            while pending and is_stopped:
                callers = self._unguarded_callers(pending.pop(), error)
                is_stopped = callers is not None
                pending += [caller for caller in callers or () if caller not in seen]
                seen.update(callers or ())
            self._stopped[function, error] = is_stopped
        return self._stopped[function, error]

    def _unguarded_callers(self, function: FunctionInfo, error: type[BaseException]) -> list[FunctionInfo] | None:
        uses = self.signatures.uses(function)
        if not uses or function.is_generator or function.is_async or self._stopped.get((function, error)) is False:
            return None
        found: dict[FunctionInfo, None] = {}
        for caller, node in uses:
            place = self._lister(caller).uses.get(node)
            call = self.analysis.facts[caller].calls.get(node) if isinstance(node, ast.Call) else None
            if place is None or (call and not _ITERATING_REST.isdisjoint(call.dispatch.library)):
                return None
            if not stops(place.guard, place.seen_outside(error)):
                if place.is_lazy or place.seen_outside(error) is not error:
                    return None
                found[caller] = None
        return list(found)


def _body(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.Module) -> list[ast.AST]:
    return [node.body] if isinstance(node, ast.Lambda) else list(node.body)


def _has_star(node: ast.Tuple | ast.List) -> bool:
    return any(isinstance(part, ast.Starred) for part in node.elts)
