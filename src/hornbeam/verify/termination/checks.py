"""Stating as ordinary checks that a loop ends, or that it does not. Whoever guesses the terms need not be trusted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import assert_never

from hornbeam.encode.linking import in_place
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp, display_name
from hornbeam.logic import terms as t
from hornbeam.logic.ranking import falls
from hornbeam.logic.terms import BOOL, Term

_INSIDE = t.var("#trapped", BOOL)
_MAX_CALL_DEPTH = 3  # a call any deeper counts as a way out
_MAX_STATEMENTS = 300  # and so does any call in a turn that has grown this long
_FIRST_COPY = 10**6  # so that the names of the callees that are put in place here differ from those of any others
_EXACT_OPERATORS = ("floor_div", "floor_mod", "trunc_div", "trunc_mod", "bit_and", "bit_or", "bit_xor", "shift_right")
"""The others may fail once a number is large enough, and no check says so."""


@dataclass(frozen=True)
class Subject:
    """The one loop of a function that has this claim."""

    function: ir.Function
    site: ir.Site

    @cached_property
    def loop(self) -> ir.Loop:
        (loop,) = (s for s in ir.walk(self.function.body) if isinstance(s, ir.Loop) and s.claim == self.site)
        return loop

    def with_body(self, body: ir.Body) -> ir.Function:
        def change(statement: ir.Statement) -> ir.Body:
            is_mine = isinstance(statement, ir.Loop) and statement.claim == self.site
            return [replace(statement, body=body) if isinstance(statement, ir.Loop) and is_mine else statement]

        return replace(self.function, body=ir.expanded(self.function.body, change), claims=None)

    @cached_property
    def scratch_variables(self) -> set[Term]:
        """The temporaries that a turn sets. The prover does not carry them from one turn to the next."""
        changed = {v for statement in ir.walk(self.loop.body) for v in ir.assigned(statement) if not display_name(v)}
        earlier = set(self.function.parameters)
        for statement in _on_the_way([*self.function.requires, *self.function.body], self.loop):
            earlier.update(ir.assigned(statement))
        return changed - earlier

    def require_state(self, *terms: Term) -> None:
        if not self.scratch_variables.isdisjoint(t.free_variables(*terms)):
            raise ValueError("the terms read a variable that has no value at the loop's head")


def _on_the_way(body: ir.Body, loop: ir.Loop) -> ir.Body:
    """The statements that every path to the loop has run."""
    for position, statement in enumerate(body):
        if statement is loop:
            return body[:position]
        for inner in ir.children(statement):
            if any(each is loop for each in ir.walk(inner)):
                return body[:position] + _on_the_way(inner, loop)
    return []


def loops_of(function: ir.Function) -> list[Subject]:
    """A frontend may lower one loop twice, so each copy's claim gets a number of its own."""
    if not any(isinstance(statement, ir.Loop) and statement.claim for statement in ir.walk(function.body)):
        return []
    sites: list[ir.Site] = []

    def numbered(statement: ir.Statement) -> ir.Body:
        if not (isinstance(statement, ir.Loop) and statement.claim and has_way_out(statement)):
            return [replace(statement, claim=None) if isinstance(statement, ir.Loop) else statement]
        sites.append(statement.claim._replace(number=len(sites)))
        return [replace(statement, claim=sites[-1])]

    function = replace(function, body=ir.expanded(function.body, numbered))
    return [Subject(function, site) for site in sites]


def each_alone(function: ir.Function) -> dict[ir.Site, Subject]:
    """Each loop with a claim, as a function of all that it reads. If it ends from any state, it ends in its place."""
    alone = {}
    for loop in ir.walk(function.body):
        if isinstance(loop, ir.Loop) and loop.claim:
            read = tuple(t.free_variables(*[term for step in ir.walk(loop.body) for term in ir.operands(step)]))
            shapes = (ir.Shape(ir.ShapeKind.OPAQUE),) * len(read)
            own = replace(function, parameters=read, shapes=shapes, requires=[], body=[loop], claims=None)
            alone[loop.claim] = Subject(own, loop.claim)
    return alone


def has_way_out(loop: ir.Loop) -> bool:
    labels = _labels(loop.body)
    return any(
        isinstance(s, ir.Raise) or (isinstance(s, ir.Exit) and s.label not in labels) for s in ir.walk(loop.body)
    )


def _labels(body: ir.Body) -> set[str]:
    return {statement.label for statement in ir.walk(body) if isinstance(statement, ir.Block)}


def _check(condition: Term, site: ir.Site) -> ir.Check:
    return ir.Check(condition, site, ir.ABORT, enforced=False)


def with_rankings(subject: Subject, rankings: Sequence[Sequence[Term]]) -> tuple[ir.Function, list[ir.Site]]:
    """With a check for each ranking. The loop makes finitely many turns if any one of them holds."""
    snapshots: ir.Body = []
    checks: ir.Body = []
    sites = [subject.site._replace(number=number) for number in range(len(rankings))]
    for site, ranking in zip(sites, rankings, strict=True):
        subject.require_state(*ranking)
        before = [t.var(f"#rank{site.number}.{position}") for position in range(len(ranking))]
        snapshots += map(ir.Assign, before, ranking)
        checks.append(_check(falls(before, ranking), site))
    return subject.with_body([*snapshots, *subject.loop.body, *checks]), sites


def with_trap(
    subject: Subject, trap: Term, functions: Callable[[str], ir.Function]
) -> tuple[ir.Function, list[ir.Site]]:
    """If all these checks hold, a turn that begins where `trap` is true comes back to where it is true.

    That is so whatever the model leaves to choice. Whatever might fail unseen counts as a way out.
    """
    subject.require_state(trap)
    body, numbers, sites = subject.loop.body, count(_FIRST_COPY), list[ir.Site]()

    def inlined(statement: ir.Statement) -> ir.Body:
        if isinstance(statement, ir.Call):
            callee = functions(statement.callee)
            if not callee.is_opaque and callee.hidden_writes is None:
                return in_place(statement, callee, next(numbers))
        return [statement]

    def must_hold(condition: Term) -> ir.Check:
        sites.append(subject.site._replace(number=len(sites)))
        return _check(t.implies(_INSIDE, condition), sites[-1])

    def guarded(statement: ir.Statement) -> ir.Body:
        if _may_leave(statement, labels):
            return [must_hold(t.FALSE), statement]
        if isinstance(statement, ir.Check):
            return [must_hold(statement.condition), statement]
        if isinstance(statement, ir.Assume) and statement.site:  # a run stops where it is broken
            return [must_hold(statement.condition), statement]
        return [statement]

    for _ in range(_MAX_CALL_DEPTH):
        if sum(1 for _ in ir.walk(body)) < _MAX_STATEMENTS:
            body = ir.expanded(body, inlined)
    labels = _labels(body)
    return subject.with_body([ir.Assign(_INSIDE, trap), *ir.expanded(body, guarded), must_hold(trap)]), sites


def _may_leave(statement: ir.Statement, labels: set[str]) -> bool:
    parts = t.subterms(*ir.operands(statement))
    if any(part.op is ProgramOp.APPLY and part.value not in _EXACT_OPERATORS for part in parts):
        return True
    match statement:
        case ir.Exit(label):
            return label not in labels
        case ir.Loop():
            return statement.site is not None
        case ir.Call() | ir.Unknown() | ir.Forget() | ir.Recall() | ir.Try() | ir.Raise():
            return True
        case ir.Assign() | ir.Check() | ir.Assume() | ir.If() | ir.Block() | ir.Mark() | ir.Show():
            return False
        case ir.New() | ir.Choose() | ir.Store() | ir.StoreItem() | ir.Fill():
            return False
    assert_never(statement)


def with_arrival(subject: Subject, trap: Term) -> ir.Function:
    """A run fails at the check with the subject's site when it gets to where `trap` is true."""
    return subject.with_body([_check(~trap, subject.site), *subject.loop.body])
