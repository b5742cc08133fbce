"""Conditions on the parameters that might close a claim. Each is only a guess until the claim is proved under it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

from hornbeam.encode.clauses import Question
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_MAX_NAMES = 5


def assuming(function: ir.Function, conditions: dict[ir.Site, Term]) -> ir.Function:
    """The function with more preconditions, which nothing checks at run time."""
    checks = [
        ir.Check(condition, site, -1, enforced=False, precondition=True) for site, condition in conditions.items()
    ]
    return replace(function, requires=[*checks, *function.requires])


def _measures(term: Term, shape: ir.Shape, depth: int = 0) -> Iterator[tuple[Term, bool]]:
    """The integers in a parameter, and whether each is a length."""
    if shape.kind == "int":
        yield term, False
    elif shape.kind == "sequence":
        yield load(term, shape.parts[0][0]), True
    elif shape.kind == "record" and depth < 2:
        for field, part in shape.parts:
            yield from _measures(load(term, field), part, depth + 1)


def candidates(function: ir.Function, question: Question, goal: Term) -> list[Term]:
    """Over the parameters that the question mentions, weak and simple ones first."""
    execution = question.execution
    measures = [m for p, shape in zip(function.parameters, function.shapes, strict=True) for m in _measures(p, shape)]
    symbols = {execution.term(measure, execution.start): (measure, is_length) for measure, is_length in measures}
    relevant = [found for symbol, found in symbols.items() if symbol in question.slice.symbols][:_MAX_NAMES]
    numbers = [measure for measure, is_length in relevant if not is_length]
    lengths = [measure for measure, is_length in relevant if is_length]
    found = [n >= low for n in numbers for low in (0, 1)] + [size >= low for size in lengths for low in (1, 2)]
    found += [a <= b for a, b in permutations(lengths, 2)]
    found += [bound for n, size in product(numbers, lengths) for bound in (n <= size, n < size)]
    found += [(n >= 0) & bound for n, size in product(numbers, lengths) for bound in (n <= size, n < size)]
    found += [a <= b for a, b in permutations(numbers, 2)]
    found += [
        t.and_(a >= 0, b < size + step)
        for (a, b), size in product(permutations(numbers, 2), lengths)
        for step in (1, 0)
    ]
    for _ in range(8):  # the claim itself, carried back to the parameters
        goal = t.substitute(goal, {v: execution.symbols.definitions.get(v, v) for v in t.free_variables(goal)})
    if t.free_variables(goal) and t.free_variables(goal).keys() <= symbols.keys() and len(list(t.subterms(goal))) < 30:
        found.append(t.substitute(goal, {symbol: measure for symbol, (measure, _) in symbols.items()}))
    return found
