"""A recursion as a loop: each turn is one call, and a recursive call may begin the next turn in place of returning.

Calls that nest for ever are then turns that go on for ever, and the other way round.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from hornbeam.encode.execution import Execution
from hornbeam.encode.linking import Linker, in_place
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Op, Term
from hornbeam.verify.termination.checks import Subject

_AGAIN, _DONE = "again#recursion", "done#recursion"
_MAX_STATEMENTS = 600  # with the rest of the cycle in place
_NUMBERS = (ir.ShapeKind.INT, ir.ShapeKind.BOOL)

Functions = Callable[[str], ir.Function]


@dataclass(frozen=True)
class Recursion:
    function: ir.Function
    body: ir.Body
    """All of its statements, with the other functions of its cycle in place."""
    claims: dict[ir.Site, list[ir.Call]]
    """Each of its own calls that can lead back to it, with the calls of it that this stands for."""
    is_mutual: bool

    def through_any_call(self) -> Subject:
        """It makes finitely many turns only if the calls cannot nest for ever."""
        calls = [call for own in self.claims.values() for call in own]
        return self._as_loop(next(iter(self.claims)), calls, may_return=True)

    def through(self, site: ir.Site) -> Subject:
        """Each run of it is a run of the function, for as long as this claim's calls do not return."""
        return self._as_loop(site, self.claims[site], may_return=False)

    def _as_loop(self, site: ir.Site, calls: list[ir.Call], may_return: bool) -> Subject:
        function, numbers = self.function, count()

        def change(statement: ir.Statement) -> ir.Body:
            if isinstance(statement, ir.Check) and statement.precondition:  # each call claims it
                is_fact = may_return and not statement.enforced
                return [ir.Assume(statement.condition) if is_fact else ir.Check(statement.condition, None, ir.ABORT)]
            if isinstance(statement, ir.Loop):
                return [replace(statement, claim=None)]
            if not isinstance(statement, ir.Call) or statement not in calls:
                return [statement]
            held = [t.var(f"#argument{next(numbers)}", parameter.sort) for parameter in function.parameters]
            enter: ir.Body = [*map(ir.Assign, held, statement.arguments), *map(ir.Assign, function.parameters, held)]
            enter.append(ir.Exit(_AGAIN))
            never_returns = t.var(f"#deeper{next(numbers)}", BOOL)
            return [ir.Choose(never_returns), ir.If(never_returns, enter, []), statement] if may_return else enter

        turn = ir.Block(_AGAIN, [*ir.expanded(self.body, change), ir.Exit(_DONE)])
        loop = ir.Loop([turn], site._replace(line=function.line, kind=ir.ClaimKind.LOOP), claim=site)
        return Subject(replace(function, requires=[], body=[ir.Block(_DONE, [loop])]), site)


class Recursions:
    def __init__(self, linker: Linker, cycle_of: Callable[[str], set[str]]) -> None:
        self._linker = linker
        self._cycle_of = cycle_of

    def of(self, function: ir.Function) -> Recursion | None:
        """None unless it calls itself, and hands on nothing but numbers, new sequences and its own parameters."""
        functions = self._linker.functions
        if function.is_opaque or not any(s.kind in (*_NUMBERS, ir.ShapeKind.SEQUENCE) for s in function.shapes):
            return None
        cycle = self._cycle_of(function.key)
        if not cycle or any(functions(key).is_opaque for key in cycle):
            return None
        expansion = _Expansion(function.key, cycle, functions)
        body = expansion.of([*function.requires, *function.body], None, (function.key,))
        if not expansion.is_complete or not expansion.claims:
            return None
        recursion = Recursion(function, body, expansion.claims, len(cycle) > 1)
        return recursion if _is_on_numbers(recursion.through_any_call(), self._linker) else None


class _Expansion:
    def __init__(self, key: str, cycle: set[str], functions: Functions) -> None:
        self._key, self._cycle, self._functions = key, cycle, functions
        self._numbers = count()
        self._room = _MAX_STATEMENTS
        self.claims: dict[ir.Site, list[ir.Call]] = {}
        self.is_complete = True
        """False if the others of the cycle are too large, or can go round without this function."""

    def of(self, body: ir.Body, claim: ir.Site | None, stack: tuple[str, ...]) -> ir.Body:
        def change(call: ir.Statement) -> ir.Body:
            if not isinstance(call, ir.Call) or call.callee not in self._cycle:
                return [call]
            site = claim or call.site._replace(kind=ir.ClaimKind.TERMINATES, number=0)
            if call.callee == self._key:
                self.claims.setdefault(site, []).append(call)
                return [call]
            callee = self._functions(call.callee)
            self._room -= sum(1 for _ in ir.walk(callee.requires, callee.body))
            if callee.key in stack or self._room < 0:
                self.is_complete = False
                return [call]
            return self.of(in_place(call, callee, next(self._numbers)), site, (*stack, callee.key))

        return ir.expanded(body, change)


def _is_on_numbers(subject: Subject, linker: Linker) -> bool:
    """A walk over a tree hands on a part of an object, and a parser that keeps its place in one hands on no change."""
    function = subject.function
    execution = Execution(function, linker.link(function, deep=False), linker.functions)
    cut, memory = next(iter(execution.cuts.values())), execution.memory
    changed = set()
    for parameter, shape in zip(function.parameters, function.shapes, strict=True) if cut.turn else ():
        assert cut.turn
        for value in _cases(cut.turn.value(parameter), execution) - {cut.values[parameter]}:
            is_new = value.op is Op.CONST or value in memory.values or value in memory.births
            if shape.kind not in _NUMBERS and not (shape.kind is ir.ShapeKind.SEQUENCE and is_new):
                return False
            changed.add(shape.kind)
    if not changed and cut.turn and cut.turn.heap is cut.heap:  # the call is the same again, and no object has changed
        return True
    return bool(changed - {ir.ShapeKind.BOOL}) or all(shape.kind in _NUMBERS for shape in function.shapes)


def _cases(value: Term, execution: Execution) -> set[Term]:
    """What it may be, by the path taken."""
    found, seen = set(), set()
    for term in (pending := [value]):
        definition = execution.symbols.definitions.get(term, term)
        if definition.op is not Op.ITE:
            found.add(term)
        elif definition not in seen:
            seen.add(definition)
            pending += definition.args[1:]
    return found
