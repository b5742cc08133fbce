"""Guessing which guarantees could close a check, from what it reads. A wrong guess costs only time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from hornbeam.encode.execution import Execution, Obligation
from hornbeam.encode.slicing import Need, Reach, Slice
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp, every, item, load
from hornbeam.ir.surroundings import SUBJECT
from hornbeam.logic import terms as t
from hornbeam.logic.terms import INT, Op, Term
from hornbeam.verify.infer.guarantees import AtEntry, AtReturn, Guarantee, OfObjects
from hornbeam.verify.infer.key_facts import Lookup, of_every_key

_MAX_QUANTITIES = 5  # of one function's inputs or one object's fields, since the comparisons grow with the square
_MAX_CALLEES = 6
_MAX_SIZE = 24  # subterms of a goal that is handed on as it stands
_SMALL = 4  # a goal that is handed on may gain constants up to this, so that recursion cannot make new ones for ever
_MAX_COUNT = 4096  # a larger constant in a test is a code or a handle, and no length
_UNWIELDY = (ProgramOp.ITEMS, ProgramOp.APPLY, Op.ITE, Op.DIV, Op.MOD)
_POSITION = t.var("k#each")
_ARITHMETIC = (Op.LE, Op.ADD, Op.MUL, Op.DIV, Op.MOD)


class Path(NamedTuple):
    """A symbol as an expression over the parameters, or over the result of a call."""

    expression: Term
    callee: str = ""
    is_initial: bool = True
    """Whether it is read before anything may have changed it."""


class Guesser:
    def __init__(self, surroundings: ir.Surroundings, execution: Execution) -> None:
        self._surroundings = surroundings
        self._execution = execution
        self._key = execution.function.key
        self._parameters = {symbol: parameter for parameter, symbol in execution.inputs.items()}
        self._paths: dict[Term, Path | None] = {}

    def guesses(self, obligation: Obligation, constants: frozenset[int] | None) -> list[Guarantee]:
        """The weaker before the stronger. `constants` limits those of a goal that is handed on."""
        roots = obligation.roots(obligation.goal is t.FALSE)
        cut_down = Slice(self._execution, roots, obligation.facts, obligation.origin, Reach.DIRECT, True)
        numbers = self._numbers(cut_down, obligation.goal)
        ranked = sorted(numbers, key=lambda symbol: -cut_down.symbols.get(symbol, Need.BESIDE))
        paths = [path for path in map(self._path, ranked) if path]
        goals = [
            path for goal in t.conjuncts(obligation.goal) if (path := self._path(goal)) and _is_handy(path, constants)
        ]
        callees = list(dict.fromkeys(path.callee for path in (*goals, *paths) if path.callee))[:_MAX_CALLEES]
        goals += _long_enough(paths, cut_down) if constants is None else ()
        lengths = [path.expression for path in paths if _is_length(path.expression) and not path.callee]
        facts = {part for fact in cut_down.facts for part in t.conjuncts(fact.formula)}
        of_keys = list(of_every_key(self._lookups(cut_down), facts, lengths))
        found = [*self._of_objects(paths, goals, of_keys), *self._at_entry(paths, goals)]
        for callee in callees:
            found += self._at_return(callee, paths, goals)
        return list(dict.fromkeys(found))

    def _numbers(self, cut_down: Slice, goal: Term) -> list[Term]:
        """The symbols that stand for numbers, as opposed to objects and flags."""
        formulas = [goal, *(fact.formula for fact in cut_down.facts)]
        formulas += [formula for symbol in cut_down.symbols for formula in cut_down.about(symbol)]
        found = dict.fromkeys(arg for part in t.subterms(*formulas) if part.op in _ARITHMETIC for arg in part.args)
        definitions = self._execution.symbols.definitions
        starts = {symbol: values for state in cut_down.cuts.values() for symbol, values in state.items()}
        for term in (pending := list(found)):
            sources = term.args[1:] if term.op is Op.ITE else starts.get(term, ())
            sources = (definitions[term],) if term in definitions else sources
            pending += [source for source in sources if source not in found]
            found.update(dict.fromkeys(sources))
        return [term for term in found if term.op is Op.VAR and term.sort == INT and term not in definitions]

    def _lookups(self, cut_down: Slice) -> dict[Term, Lookup]:
        """None at all where a key may be an object that comes to hash differently, which one table may still find."""
        symbols, found = self._execution.symbols, {}
        for symbol in cut_down.symbols:
            read = symbols.definitions.get(symbol, symbol)
            source = symbols.labels.get(read.args[0]) if read.op is Op.SELECT else None
            if source is None or source.op is not ProgramOp.ITEMS or not source.value.is_keyed:
                continue
            if source.value.is_opaque:
                return {}
            if (table := self._path(source.args[0])) and not table.callee:
                found[symbol] = Lookup(table.expression, source.value, read.args[1])
        return found

    def _path(self, term: Term) -> Path | None:
        if term not in self._paths:
            self._paths[term] = self._trace(term)
        return self._paths[term]

    def _trace(self, term: Term) -> Path | None:
        execution = self._execution
        if term.op is Op.CONST or term in self._parameters:
            return Path(self._parameters.get(term, term))
        if term.op is Op.VAR:
            if term in execution.results:
                result = self._surroundings.function(execution.results[term]).result
                return None if result is None else Path(result, execution.results[term], is_initial=False)
            source = execution.symbols.definitions.get(term, execution.symbols.labels.get(term))
            path = None if source is None or source.op is Op.VAR else self._path(source)
            is_read = source is not None and source.op in (ProgramOp.LOAD, ProgramOp.ITEMS)
            return path._replace(is_initial=False) if path and is_read and term not in execution.memory.inputs else path
        parts = [path for path in map(self._path, term.args) if path]
        callees = {part.callee for part in parts if part.expression.op is not Op.CONST}
        if len(parts) < len(term.args) or len(callees) > 1 or term.op in (Op.FORALL, ProgramOp.WHOLE):
            return None
        args = [part.expression for part in parts]
        is_item = term.op is Op.SELECT and args[0].op is ProgramOp.ITEMS
        expression = item(args[0].args[0], args[0].value, args[1]) if is_item else t.rebuild(term, args)
        return Path(expression, next(iter(callees), ""), all(part.is_initial for part in parts))

    def _at_entry(self, paths: list[Path], goals: list[Path]) -> Iterator[Guarantee]:
        if self._surroundings.callers(self._key):
            quantities = [path.expression for path in paths if path.is_initial]
            formulas = [*_comparisons(quantities), *(goal.expression for goal in goals if goal.is_initial)]
            yield from (AtEntry(self._key, formula) for formula in formulas)

    def _of_objects(self, paths: list[Path], goals: list[Path], of_keys: list[Term]) -> Iterator[Guarantee]:
        for subject, rule in self._surroundings.subjects(self._key).items():
            # A test of one list's length may be all that guards a read of another.
            read = [path for path in map(self._path, self._execution.memory.inputs) if path] if rule.marks else []
            quantities, whole, others = (
                [formula for formula in t.substitute_all(own, {subject: SUBJECT}) if rule.covers(formula)]
                for own in ([path.expression for path in each if not path.callee] for each in (paths, goals, read))
            )
            quantities += filter(_is_length, others) if quantities else ()
            general = _of_every_item([*quantities, *whole]) if rule.marks else ()
            whole += filter(rule.covers, t.substitute_all(of_keys, {subject: SUBJECT}))
            yield from (OfObjects(rule, formula) for formula in (*_comparisons(quantities), *whole, *general))

    def _at_return(self, key: str, paths: list[Path], goals: list[Path]) -> Iterator[Guarantee]:
        callee = self._surroundings.function(key)
        if callee.is_opaque:
            return
        shapes = list(zip(callee.parameters, callee.shapes, strict=True))
        numbers = [parameter for parameter, shape in shapes if shape.kind is ir.ShapeKind.INT][:2]
        lengths = [load(each, shape.parts[0][0]) for each, shape in shapes if shape.kind is ir.ShapeKind.SEQUENCE][:2]
        formulas: list[Term] = []
        for result in dict.fromkeys(path.expression for path in paths if path.callee == key):
            if _is_length(result):
                formulas += [result >= 1, *(t.eq(result, length) for length in lengths[:1])]
                formulas += [t.eq(result, t.add(*lengths))] if lengths[1:] else []
                continue
            formulas += [result >= 0, *(result >= number for number in numbers), *(result > n for n in numbers)]
            formulas.append(result >= 1)
            for length in lengths[:1]:
                formulas += [result <= length, *(t.implies(number <= length, result <= length) for number in numbers)]
        formulas += [goal.expression for goal in goals if goal.callee == key]
        yield from (AtReturn(key, formula) for formula in formulas)


def _is_length(term: Term) -> bool:
    return term.op is ProgramOp.LOAD and bool(term.value.is_length)


def _long_enough(paths: list[Path], cut_down: Slice) -> list[Path]:
    """That the sequence has as many items as a loop around the check counts, as in `for i in range(9)`."""
    bounds = [fact.formula for fact in cut_down.facts if fact.decision and cut_down.cuts]
    limit = max((number for formula in bounds for number in constants_of(formula) if number <= _MAX_COUNT), default=0)
    lengths = [path for path in paths if _is_length(path.expression)][:1] if limit > 1 else []
    return [path._replace(expression=path.expression >= least) for path in lengths for least in (limit, limit + 1)]


def _comparisons(quantities: list[Term]) -> Iterator[Term]:
    quantities = list(dict.fromkeys(quantities))[:_MAX_QUANTITIES]
    lengths = [each for each in quantities if _is_length(each)]
    numbers = [each for each in quantities if not _is_length(each)]
    yield from (number >= 0 for number in numbers)
    yield from (number <= length for number in numbers for length in lengths)
    yield from (number < length for number in numbers for length in lengths)
    yield from (each >= 1 for each in (*lengths, *numbers))
    yield from (a <= b for group in (lengths, numbers) for a, b in permutations(group, 2))
    yield from (length <= number for number in numbers for length in lengths if number.op is ProgramOp.LOAD)


def _of_every_item(quantities: list[Term]) -> Iterator[Term]:
    """That the items of one list are positions in another."""
    parts = list(t.subterms(*quantities))
    lengths = {part.args[0]: part for part in parts if _is_length(part)}
    for owner, field in dict.fromkeys((part.args[0], part.value) for part in parts if part.op is ProgramOp.ITEM):
        each = item(owner, field, _POSITION)
        for bound in (each >= 0, *(each < length for other, length in lengths.items() if other is not owner)):
            yield from [every(_POSITION, 0, lengths[owner], bound)] if owner in lengths else []


def _is_handy(goal: Path, constants: frozenset[int] | None) -> bool:
    parts = list(t.subterms(goal.expression))
    if len(parts) > _MAX_SIZE or goal.expression.op is Op.CONST or any(part.op in _UNWIELDY for part in parts):
        return False
    return constants is None or all(
        abs(number) <= _SMALL or number in constants for number in constants_of(goal.expression)
    )


def constants_of(formula: Term) -> frozenset[int]:
    return frozenset(part.value for part in t.subterms(formula) if part.op is Op.CONST)
