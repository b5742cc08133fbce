"""What a call can change in objects that it did not make. Each function is looked at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from functools import reduce
from operator import or_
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
    of_arguments: tuple[tuple[int, Field, bool], ...]
    """A parameter's position, its field, and whether it is the field's items that change."""
    anywhere: frozenset[Field]
    is_unbounded: bool
    """It runs unknown code, which may also change every mutable field that it can reach."""


class _Calls(NamedTuple):
    """All the calls of a function, or only those that return and do not raise."""

    key: str | tuple[str, ...]
    """Or several, of which any may be called with any arguments. Many statements share such a list."""
    that_return: bool


_Changes: TypeAlias = int
"""A set of writes, as bits. In a large project, most functions can reach thousands of them."""
_UNBOUNDED: _Changes = 1


class _Direct(NamedTuple):
    """A function's own statements, with each call's callee and the origins of its arguments."""

    changes: _Changes
    calls: list[tuple[_Calls, tuple[Origin, ...]]]


class Effects:
    def __init__(self, functions: Callable[[str], ir.Function]) -> None:
        self._functions = functions
        self._direct: dict[_Calls, _Direct] = {}
        self._known: dict[_Calls, _Changes] = {}
        self._effects: dict[_Changes, Effect] = {}
        self._bits: dict[Write, _Changes] = {}
        self._writes: dict[int, Write] = {}
        """By the length of their bits."""
        self._of_parameters: _Changes = 0
        self._of_mutable_fields: _Changes = 0

    def of(self, key: str | tuple[str, ...], *, on_return: bool = False) -> Effect:
        """`on_return` leaves out what is changed only on the way to an error."""
        if (calls := _Calls(key, on_return)) not in self._known:
            self._solve(calls)
        if (changes := self._known[calls]) not in self._effects:
            writes = self._members(changes)
            own = [(origin, field, is_items) for origin, field, is_items in writes if isinstance(origin, int)]
            # In a fixed order, so that a question does not depend on which function was looked at first.
            own.sort(key=lambda write: (write[1].name, write[1].family, write[1].mutable, write[2], write[0]))
            anywhere = frozenset(write.field for write in writes if write.origin is Owner.ANYONE)
            self._effects[changes] = Effect(tuple(own), anywhere, bool(changes & _UNBOUNDED))
        return self._effects[changes]

    def _solve(self, start: _Calls) -> None:
        """The least effects that hold each function's own and those of its calls."""
        found: dict[_Calls, _Changes] = {}
        callers: defaultdict[_Calls, list[tuple[_Calls, tuple[Origin, ...]]]] = defaultdict(list)
        for current in (reached := [start]):
            if current not in found and current not in self._known:
                found[current], calls = self._direct_of(current)
                for callee, arguments in calls:
                    callers[callee].append((current, arguments))
                    reached.append(callee)
        pending = dict.fromkeys(reversed(callers))  # the furthest first, so that most are final when they are used
        while pending:
            batch, pending = pending, {}
            for callee in batch:
                pending.pop(callee, None)
                changes = found[callee] if callee in found else self._known[callee]
                for caller, arguments in callers[callee]:
                    grown = found[caller] | self._seen_by_caller(changes, arguments)
                    if grown != found[caller] and (grown := self._reduced(grown)) != found[caller]:
                        found[caller], pending[caller] = grown, None
        self._known.update({calls: self._reduced(changes) for calls, changes in found.items()})

    def _reduced(self, changes: _Changes) -> _Changes:
        """Without what being unbounded implies."""
        return changes ^ (changes & self._of_mutable_fields) if changes & _UNBOUNDED else changes

    def _seen_by_caller(self, changes: _Changes, arguments: tuple[Origin, ...]) -> _Changes:
        if not (of_parameters := changes & self._of_parameters):
            return changes
        seen = changes ^ of_parameters
        for origin, field, is_items in self._members(of_parameters):
            assert isinstance(origin, int)
            seen |= self._bit(Write(arguments[origin] if arguments else Owner.ANYONE, field, is_items))
        return seen

    def _bit(self, write: Write) -> _Changes:
        if write.origin is Owner.CALLEE:
            return 0
        if write not in self._bits:
            bit = self._bits[write] = 2 << len(self._bits)
            self._writes[bit.bit_length()] = write
            self._of_parameters |= 0 if write.origin is Owner.ANYONE else bit
            self._of_mutable_fields |= bit if write.field.mutable else 0
        return self._bits[write]

    def _members(self, changes: _Changes) -> list[Write]:
        members = []
        while changes > _UNBOUNDED:
            members.append(self._writes[length := changes.bit_length()])
            changes ^= 1 << (length - 1)
        return members

    def _direct_of(self, calls: _Calls) -> _Direct:
        """Both kinds are worked out while the function is at hand, since it may have to be lowered for this."""
        if isinstance(calls.key, tuple):
            return _Direct(0, [(_Calls(key, False), ()) for key in calls.key])
        if calls not in self._direct:
            function = self._functions(calls.key)
            body, before_a_return = [*function.requires, *function.body], list[ir.Statement]()
            statements = list(ir.walk(body))
            origin_of = _origins(function.parameters, statements)
            _before_a_return(body, True, {}, before_a_return)
            # The function may return although one of these has raised.
            guarded = {step for each in before_a_return if isinstance(each, ir.Try) for step in ir.walk(each.body)}
            self._direct[_Calls(calls.key, False)] = self._read(function, statements, origin_of, set(statements))
            self._direct[_Calls(calls.key, True)] = self._read(function, before_a_return, origin_of, guarded)
        return self._direct.pop(calls)

    def _read(
        self,
        function: ir.Function,
        statements: ir.Body,
        origin_of: Callable[[Term], Origin],
        may_raise: set[ir.Statement],
    ) -> _Direct:
        writes = [Write(position, field, True) for position, field in function.hidden_writes or ()]
        changes, calls = 0, list[tuple[_Calls, tuple[Origin, ...]]]()
        for statement in statements if function.hidden_writes is None else ():
            if isinstance(statement, ir.HeapWrite) and not statement.field.is_constant:
                writes.append(Write(origin_of(statement.reference), statement.field, ir.writes_items(statement)))
            elif isinstance(statement, ir.Unknown):
                changes |= _UNBOUNDED if statement.writes is None else 0
                writes += [Write(Owner.ANYONE, field, False) for field in statement.writes or ()]
                if statement.may_call:  # it may swallow the callee's errors
                    calls.append((_Calls(statement.may_call, False), ()))
            elif isinstance(statement, ir.Call):
                callee = _Calls(statement.callee, statement not in may_raise)
                calls.append((callee, tuple(map(origin_of, statement.arguments))))
        return _Direct(reduce(or_, map(self._bit, writes), changes), list(dict.fromkeys(calls)))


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
