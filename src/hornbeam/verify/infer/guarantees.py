"""Facts that other code guarantees to a function: where each may be assumed, and what must be proved for that.

Guarantees may rest on one another in a cycle. That is sound by induction over a run, since each is checked before the
moment at which it is assumed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple, TypeAlias

from hornbeam.encode.linking import in_place
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp
from hornbeam.ir.surroundings import SUBJECT, Encapsulation
from hornbeam.logic import terms as t
from hornbeam.logic.linear import constant_of, upper_bounds
from hornbeam.logic.terms import Term
from hornbeam.verify.infer import encapsulation
from hornbeam.verify.reads import Reads

_MAX_BUILDER_DEPTH = 8


@dataclass(frozen=True, slots=True)
class AtEntry:
    """True of an internal function's parameters at each of its calls."""

    function: str
    formula: Term


@dataclass(frozen=True, slots=True)
class AtReturn:
    """True of a function's result whenever it returns. All else in it is read as it was at the call."""

    function: str
    formula: Term


@dataclass(frozen=True, slots=True)
class OfObjects:
    """A class invariant: true of `SUBJECT` whenever none of its own methods is changing it."""

    encapsulation: Encapsulation
    formula: Term


Guarantee: TypeAlias = AtEntry | AtReturn | OfObjects


def is_as_strong(guarantee: Guarantee, other: Guarantee) -> bool:
    """Whether it plainly implies the other, as `i > 0` does `i >= 0`."""
    if replace(guarantee, formula=other.formula) != other:
        return False
    if not (_is_inequality(guarantee.formula) and _is_inequality(other.formula)):
        return guarantee == other
    gap = constant_of(upper_bounds(guarantee.formula)[0] - upper_bounds(other.formula)[0])
    return gap is not None and gap >= 0


def _is_inequality(formula: Term) -> bool:
    return (formula.args[0] if formula.op is t.Op.NOT else formula).op is t.Op.LE


class Duty(NamedTuple):
    """A function with the checks that a guarantee asks of it."""

    function: ir.Function
    checks: list[ir.Site]


class Guarantees:
    def __init__(self, surroundings: Reads) -> None:
        self._surroundings = surroundings
        self._observers = encapsulation.Observers(surroundings)
        self._numbers = count()

    # What must be proved

    def duties(self, guarantee: Guarantee) -> Iterator[Duty | None]:
        """None among them means that it cannot be established."""
        surroundings = self._surroundings
        if isinstance(guarantee, AtEntry):
            callers = surroundings.callers(guarantee.function)
            yield from (
                (self._before_calls(surroundings.function(key), guarantee) for key in callers) if callers else [None]
            )
        elif isinstance(guarantee, AtReturn):
            yield self._at_return(surroundings.function(guarantee.function), guarantee.formula)
        elif not guarantee.encapsulation.covers(guarantee.formula):
            yield None
        elif (marks := guarantee.encapsulation.marks) and guarantee.encapsulation.givers:
            for key in guarantee.encapsulation.givers:
                yield self._where_given(surroundings.function(key), marks.given, guarantee.formula)
        elif guarantee.encapsulation.constructors:
            for key in guarantee.encapsulation.constructors:
                yield self._in_method(surroundings.function(key), guarantee, is_new=True)
            for key in guarantee.encapsulation.writers:
                yield self._in_method(surroundings.function(key), guarantee, is_new=False)
        else:
            yield None

    def _check(self, condition: Term, sites: list[ir.Site]) -> ir.Check:
        sites.append(ir.Site(0, 0, ir.ClaimKind.INVARIANT, "", number=len(sites)))
        return ir.Check(condition, sites[-1], ir.ABORT, enforced=False)

    def _before_calls(self, caller: ir.Function, guarantee: AtEntry) -> Duty:
        parameters, sites = self._surroundings.function(guarantee.function).parameters, list[ir.Site]()

        def checked(statement: ir.Statement) -> ir.Body:
            if not (isinstance(statement, ir.Call) and statement.callee == guarantee.function):
                return [statement]
            given = dict(zip(parameters, statement.arguments, strict=True))
            return [self._check(t.substitute(guarantee.formula, given), sites), statement]

        return Duty(_rewritten(caller, checked), sites)

    def _at_return(self, function: ir.Function, formula: Term) -> Duty | None:
        # A precondition that nothing enforces may have been broken by the time that the caller goes on.
        if function.is_opaque or any(isinstance(s, ir.Check) and s.is_trusted for s in ir.walk(function.requires)):
            return None
        sites: list[ir.Site] = []
        before, formula = self._snapshot(formula, function.result)
        body = [*function.body, self._check(formula, sites)]
        return Duty(replace(function, requires=[*before, *function.requires], body=body), sites)

    def _snapshot(self, formula: Term, result: Term | None) -> tuple[ir.Body, Term]:
        """Keeps each part that does not mention the result in a variable of its own."""
        parts = [part for part in t.subterms(formula) if part.op in (t.Op.VAR, ProgramOp.LOAD, ProgramOp.ITEM)]
        kept = {p: t.var(f"#before{next(self._numbers)}", p.sort) for p in parts if result not in t.free_variables(p)}
        return [ir.Assign(variable, part) for part, variable in kept.items()], t.substitute(formula, kept)

    def _where_given(self, function: ir.Function, mark: Term, formula: Term) -> Duty:
        sites: list[ir.Site] = []
        return Duty(_at_marks(function, mark, formula, lambda holds: self._check(holds, sites)), sites)

    def _in_method(self, method: ir.Function, guarantee: OfObjects, *, is_new: bool) -> Duty | None:
        rule, sites = guarantee.encapsulation, list[ir.Site]()
        receiver = rule.receivers[method.key]
        if is_new or method.key in rule.builders:
            for _ in range(_MAX_BUILDER_DEPTH):
                method = _rewritten(method, lambda statement: self._with_builder_in_place(statement, rule))
            if not rule.builders.isdisjoint(ir.callees(method.requires, method.body)):
                return None
        holds = t.substitute(guarantee.formula, {SUBJECT: receiver})
        body = encapsulation.with_checks(
            [*method.requires, *method.body],
            receiver,
            holds,
            lambda unless: self._check(unless | holds, sites),
            lambda statement: self._observers.may_observe(statement, rule),
            is_new=is_new,
        )
        # A new object comes from no caller, so unknown code cannot reach it until it has been handed on.
        parameters = tuple(t.var("#unused") if is_new and each is receiver else each for each in method.parameters)
        return Duty(replace(method, parameters=parameters, requires=[], body=body), sites)

    def _with_builder_in_place(self, statement: ir.Statement, rule: Encapsulation) -> ir.Body:
        if isinstance(statement, ir.Call) and statement.callee in rule.builders:
            return in_place(statement, self._surroundings.function(statement.callee), next(self._numbers))
        return [statement]

    # What may be assumed

    def assuming(self, function: ir.Function, sites: Mapping[Guarantee, ir.Site]) -> ir.Function:
        """The function with each of these assumed wherever it is true."""
        opening: ir.Body = []
        for guarantee, site in sites.items():
            if isinstance(guarantee, AtEntry) and guarantee.function == function.key:
                opening.append(ir.Assume(guarantee.formula, site))
            elif isinstance(guarantee, AtReturn):
                function = _rewritten(function, self._after_calls(guarantee, site))
            elif isinstance(guarantee, OfObjects) and (marks := guarantee.encapsulation.marks):
                function = _at_marks(function, marks.taken, guarantee.formula, partial(ir.Assume, site=site))
            elif isinstance(guarantee, OfObjects):
                for subject in self._subjects(function, guarantee.encapsulation):
                    fact = ir.Assume(t.substitute(guarantee.formula, {SUBJECT: subject}), site)
                    opening.append(fact)
                    function = _rewritten(function, self._again(fact, function.key, guarantee.encapsulation, subject))
        return replace(function, requires=[*opening, *function.requires])

    def _after_calls(self, guarantee: AtReturn, site: ir.Site) -> Callable[[ir.Statement], ir.Body]:
        callee = self._surroundings.function(guarantee.function)

        def assumed(call: ir.Statement) -> ir.Body:
            if not (isinstance(call, ir.Call) and call.callee == callee.key and call.target is not None):
                return [call]
            assert callee.result is not None
            given = dict(zip(callee.parameters, call.arguments, strict=True))
            before, formula = self._snapshot(guarantee.formula, callee.result)
            taken = [replace(s, value=t.substitute(s.value, given)) for s in before if isinstance(s, ir.Assign)]
            return [*taken, call, ir.Assume(t.substitute(formula, {callee.result: call.target}), site)]

        return assumed

    def _subjects(self, function: ir.Function, rule: Encapsulation) -> Sequence[Term]:
        if function.key in rule.builders:
            return []
        subjects = [subject for subject, own in self._surroundings.subjects(function.key).items() if own is rule]
        return list(
            dict.fromkeys([*subjects, *([rule.receivers[function.key]] if function.key in rule.writers else [])])
        )

    def _again(
        self, fact: ir.Assume, key: str, rule: Encapsulation, subject: Term
    ) -> Callable[[ir.Statement], ir.Body]:
        """After other code has run. In a writer, that is only where it was checked before."""

        def in_writer(statement: ir.Statement) -> ir.Body:
            is_kept = subject is rule.receivers[key] and self._observers.may_observe(statement, rule)
            if not is_kept:
                return [statement]
            code = t.var(f"#raised{next(self._numbers)}")  # the other writers keep it when they raise, too
            return [ir.Try([statement], code, [replace(fact), ir.Raise(code)]), replace(fact)]

        def in_reader(statement: ir.Statement) -> ir.Body:
            if isinstance(statement, ir.Loop) and any(map(encapsulation.runs_code, ir.walk(statement.body))):
                return [replace(statement, body=[replace(fact), *statement.body])]
            return [statement, replace(fact)] if encapsulation.runs_code(statement) else [statement]

        return in_writer if key in rule.writers else in_reader


def _at_marks(function: ir.Function, mark: Term, formula: Term, state: Callable[[Term], ir.Statement]) -> ir.Function:
    def stated(statement: ir.Statement) -> ir.Body:
        if isinstance(statement, ir.Assign) and statement.target is mark:
            return [statement, state(t.substitute(formula, {SUBJECT: statement.value}))]
        return [statement]

    return _rewritten(function, stated)


def _rewritten(function: ir.Function, change: Callable[[ir.Statement], ir.Body]) -> ir.Function:
    return replace(function, requires=ir.expanded(function.requires, change), body=ir.expanded(function.body, change))
