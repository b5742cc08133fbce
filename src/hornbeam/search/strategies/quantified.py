"""Invariants about every element in a range: `forall k. low <= k < high => property(k)`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product

from hornbeam.logic import terms as t
from hornbeam.logic.horn import Relation
from hornbeam.logic.terms import Term
from hornbeam.search.compiled import compiled
from hornbeam.search.elements import Elements
from hornbeam.logic.linear import normalize
from hornbeam.search.mining import INDEX
from hornbeam.search.task import Progress, Task

_MAX_OFFERED = 160
_STATES = 40
_WINDOW = 14


def run(task: Task) -> Progress:
    if not task.features.arrays:
        return
    elements = Elements(task)
    relations = task.problem.relations
    yield {r: [*_array_equations(r), *elements.given[r], *elements.single_cells(r)] for r in relations}
    for wide in (False, True, True):
        properties = elements.properties(wide)
        yield None
        yield {r: list(_ranged(task, r, list(properties[r]), elements.ranges(r, wide)))[:_MAX_OFFERED] for r in relations}
        # Bounds on scalars often rest on what the elements are known to be, so those get another chance.
        yield {r: elements.scalar_bounds(r) + elements.single_cells(r) for r in relations}


def _array_equations(relation: Relation) -> list[Term]:
    return [t.eq(a, b) for a, b in combinations(relation.parameters, 2) if a.sort == b.sort and t.is_array(a.sort)]


def _ranged(task: Task, relation: Relation, properties: list[Term], ranges: list[tuple[Term, Term]]) -> Iterator[Term]:
    """Each property over each range in which no known state breaks it."""
    samples = list(task.samples[relation])
    states = samples[:: len(samples) // _STATES + 1]
    holds = compiled([*relation.parameters, INDEX], properties)
    limits = compiled(relation.parameters, [limit for pair in ranges for limit in pair])
    broken: list[set[int]] = [set() for _ in ranges]
    for state in states:
        task.budget.spend(_WINDOW * 3 * len(properties) + 10 * len(ranges))
        failing: dict[int, list[int]] = {}
        values = limits(*state)
        for number, (low, high) in enumerate(zip(values[::2], values[1::2], strict=True)):
            for index in {*range(low, min(high, low + _WINDOW)), *range(max(low, high - 2), high)}:
                if index not in failing:
                    failing[index] = [n for n, true in enumerate(holds(*state, index)) if not true]
                broken[number].update(failing[index])
    for (n, body), (number, (low, high)) in product(enumerate(properties), enumerate(ranges)):
        if n not in broken[number]:
            yield t.forall([INDEX], normalize(t.implies((low <= INDEX) & (high > INDEX), body)))
