"""What a call can change in objects that it did not make. Each function is looked at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field
from hornbeam.logic.terms import Op, Term


class Owner(Enum):
    """Whose object a reference is, where it is not one of the function's parameters."""

    CALLEE = auto()
    ANYONE = auto()


Origin: TypeAlias = Owner | int
"""A number is the position of a parameter."""


class Write(NamedTuple):
    origin: Origin
    field: Field
    is_items: bool


class Effect(NamedTuple):
    writes: tuple[Write, ...]
    is_unbounded: bool
    """It runs unknown code, which may also change every mutable field that it can reach."""


class _Direct(NamedTuple):
    """A function's own statements, with each call's callee and the origins of its arguments."""

    effect: Effect
    calls: list[tuple[str, tuple[Origin, ...]]]


class Effects:
    def __init__(self, functions: Callable[[str], ir.Function], of_any_call: Effects | None = None) -> None:
        """Given the effects `of_any_call`, these are the effects of the calls that return and do not raise."""
        self._functions = functions
        self._of_any_call = of_any_call
        self._known: dict[str, Effect] = {}

    def of(self, key: str) -> Effect:
        if key not in self._known:
            self._solve(self._unsolved_from(key))
        return self._known[key]

    def _unsolved_from(self, key: str) -> dict[str, _Direct]:
        found: dict[str, _Direct] = {}
        for current in (pending := [key]):
            if current not in found and current not in self._known:
                found[current] = _direct(self._functions(current), self._of_any_call)
                pending += [callee for callee, _ in found[current].calls]
        return found

    def _solve(self, group: dict[str, _Direct]) -> None:
        """The least effects that hold each function's own and those of its calls."""
        effects = {key: direct.effect for key, direct in group.items()}
        callers = defaultdict(list)
        for key, direct in group.items():
            for callee, _ in direct.calls:
                callers[callee].append(key)
        pending = dict.fromkeys(group)
        while pending:
            key, _ = pending.popitem()
            writes, is_unbounded = set(effects[key].writes), effects[key].is_unbounded
            for callee, arguments in group[key].calls:
                effect = effects.get(callee) or self._known[callee]
                is_unbounded |= effect.is_unbounded
                writes.update(_seen_by_caller(write, arguments) for write in effect.writes)
            if (grown := _effect(writes, is_unbounded)) != effects[key]:
                effects[key] = grown
                pending.update(dict.fromkeys(callers[key]))
        self._known.update(effects)


def _seen_by_caller(write: Write, arguments: tuple[Origin, ...]) -> Write:
    if not isinstance(write.origin, int):
        return write
    return write._replace(origin=arguments[write.origin] if arguments else Owner.ANYONE)


def _effect(writes: set[Write], is_unbounded: bool) -> Effect:
    """In a fixed order, so that a question does not depend on which function was looked at first."""
    kept = [w for w in writes if w.origin is not Owner.CALLEE and not (is_unbounded and w.field.mutable)]
    kept.sort(key=lambda w: (w.field.name, w.field.family, w.field.mutable, w.is_items, str(w.origin)))
    return Effect(tuple(kept), is_unbounded)


def _direct(function: ir.Function, of_any_call: Effects | None) -> _Direct:
    if function.hidden_writes is not None:
        return _Direct(_effect({Write(position, field, True) for position, field in function.hidden_writes}, False), [])
    statements = list(ir.walk(function.requires, function.body))
    origin_of = _origins(function.parameters, statements)
    writes: set[Write] = set()
    calls: list[tuple[str, tuple[Origin, ...]]] = []
    is_unbounded = False
    guarded: set[ir.Statement] = set()
    if of_any_call:
        statements = []
        _before_a_return([*function.requires, *function.body], True, {}, statements)
        guarded = {step for each in statements if isinstance(each, ir.Try) for step in ir.walk(each.body)}
    for statement in statements:
        called: list[tuple[str, tuple[Origin, ...]]] = []
        if isinstance(statement, ir.HeapWrite) and not statement.field.is_constant:
            writes.add(Write(origin_of(statement.reference), statement.field, ir.writes_items(statement)))
        elif isinstance(statement, ir.Unknown):
            is_unbounded |= statement.writes is None
            writes.update(Write(Owner.ANYONE, field, False) for field in statement.writes or ())
            called = [(callee, ()) for callee in statement.may_call]
        elif isinstance(statement, ir.Call):
            called = [(statement.callee, tuple(map(origin_of, statement.arguments)))]
        for callee, arguments in called:
            # The function may return although this callee has raised. Unknown code may swallow its error, too.
            if of_any_call and (statement in guarded or isinstance(statement, ir.Unknown)):
                is_unbounded |= of_any_call.of(callee).is_unbounded
                writes.update(_seen_by_caller(write, arguments) for write in of_any_call.of(callee).writes)
            else:
                calls.append((callee, arguments))
    return _Direct(_effect(writes, is_unbounded), list(dict.fromkeys(calls)))


def _before_a_return(body: ir.Body, may_return: bool, exits: dict[str, bool], found: list[ir.Statement]) -> bool:
    """Finds the statements after which the function may still return, and says whether it may from the body's start.

    `may_return` says so of the body's end, and `exits` of the end of each block around it.
    """
    for statement in reversed(body):
        if isinstance(statement, ir.Raise):
            may_return = False
        elif isinstance(statement, ir.Exit):
            may_return = exits.get(statement.label, True)
        elif isinstance(statement, ir.If):
            branches = [_before_a_return(branch, may_return, exits, found) for branch in ir.children(statement)]
            may_return = any(branches)
        elif isinstance(statement, ir.Block):
            may_return = _before_a_return(statement.body, may_return, exits | {statement.label: may_return}, found)
        elif isinstance(statement, ir.Loop):
            _before_a_return(statement.body, True, exits, found)
            may_return = True
        elif isinstance(statement, ir.Try):
            _before_a_return(statement.handler, may_return, exits, found)
            found += [statement, *ir.walk(statement.body)]
            may_return = True
        elif may_return:
            found.append(statement)
    return may_return


def _origins(parameters: tuple[Term, ...], statements: list[ir.Statement]) -> Callable[[Term], Origin]:
    """A variable has an origin if all that is ever assigned to it has that one."""
    sources: defaultdict[Term, list[Origin | Term]] = defaultdict(list)
    for position, parameter in enumerate(parameters):
        sources[parameter].append(position)
    for statement in statements:
        if isinstance(statement, ir.Assign):
            sources[statement.target].append(statement.value)
        else:
            for target in ir.assigned(statement):
                sources[target].append(Owner.CALLEE if isinstance(statement, ir.New | ir.Choose) else Owner.ANYONE)
    known: dict[Term, Origin] = {}

    def origin_of(reference: Term) -> Origin:
        if reference.op is not Op.VAR:
            return Owner.ANYONE
        if reference not in known:
            known[reference] = Owner.ANYONE  # for variables that are assigned to one another
            found = {origin_of(source) if isinstance(source, Term) else source for source in sources[reference]}
            known[reference] = found.pop() if len(found) == 1 else Owner.ANYONE
        return known[reference]

    return origin_of
