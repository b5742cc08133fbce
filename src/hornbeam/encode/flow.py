"""What symbolic execution knows at one point, and how paths are joined without enumerating them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from hornbeam.encode.heap import Head, Heap, Join, select_case
from hornbeam.encode.symbols import Symbols
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import display_name
from hornbeam.logic import terms as t
from hornbeam.logic.evaluation import default_term
from hornbeam.logic.terms import Op, Term

_FEW_PATHS = 8  # up to this many, a join keeps each path's facts and values apart, which the strategies read best


class Fact:
    """One link of a path condition. Decisions are the facts on which paths part, so they tell joined paths apart."""

    __slots__ = ("before", "decision", "depth", "formula", "site", "time")

    def __init__(self, before: Fact | None, formula: Term, time: int, decision: bool, site: ir.Site | None) -> None:
        self.before = before
        self.formula = formula
        self.time = time
        self.decision = decision
        self.site = site
        self.depth: int = before.depth + 1 if before else 0

    def latest(self, ancestor: Fact | None = None) -> Iterator[Fact]:
        fact: Fact | None = self
        while fact is not ancestor and fact is not None:
            yield fact
            fact = fact.before

    def since(self, ancestor: Fact | None = None) -> list[Fact]:
        return list(self.latest(ancestor))[::-1]


class Fork(NamedTuple):
    cases: list[tuple[Term, Origin]]


@dataclass(eq=False)
class Cut:
    """A loop head. Its `variables` are symbols for the names that the loop changes, at the start of a turn."""

    loop: ir.Loop
    entry: State
    heap: Head
    variables: dict[Term, Term]
    values: dict[Term, Term] = field(default_factory=dict)
    turn: State | None = None
    """The state on coming back, if any path does."""
    end: int = 0
    bound: list[Fact] = field(default_factory=list)

    @property
    def time(self) -> int:
        return self.heap.time


Origin: TypeAlias = "Cut | Fork | None"
"""The loop head that a path passed last."""


@dataclass(slots=True)
class State:
    values: dict[Term, Term]
    heap: Heap
    facts: Fact
    origin: Origin

    def value(self, variable: Term) -> Term:
        known = self.values.get(variable)
        return known if known is not None else default_term(variable.sort)

    def copy(self) -> State:
        return State(dict(self.values), self.heap, self.facts, self.origin)


def join(states: list[State], symbols: Symbols) -> State | None:
    if len(states) < 2:
        return states[0] if states else None
    shared = _common_facts([state.facts for state in states])
    tails = [state.facts.since(shared) for state in states]
    decisions = [t.and_(*[fact.formula for fact in tail if fact.decision]) for tail in tails]
    selectors = [symbols.name(decision) if decision.op is Op.AND else decision for decision in decisions]
    facts = shared
    if (some_case := t.or_(*selectors)) is not t.TRUE:
        facts = Fact(facts, some_case, symbols.now, True, None)
    guards: dict[tuple[int, ...], Term] = {}

    def on_any(paths: list[int]) -> Term:
        if (key := tuple(paths)) not in guards:
            guard = t.or_(*[selectors[path] for path in paths])
            guards[key] = symbols.name(guard) if len(paths) > 1 else guard
        return guards[key]

    # The paths into a handler leave a `try` one after another, so most of what they know is the same.
    is_wide = len(states) > _FEW_PATHS
    known_on: dict[tuple[Fact, int], list[int]] = {}
    for path, tail in enumerate(tails):
        for fact in tail:
            if not fact.decision:
                known_on.setdefault((fact, 0 if is_wide else path), []).append(path)
    for (fact, _), paths in known_on.items():
        facts = Fact(facts, t.implies(on_any(paths), fact.formula), symbols.now, False, fact.site)

    values = dict(states[0].values)
    others = [state.values for state in states[1:] if state.values != values]
    differing = {v: None for other in others for v, x in other.items() if values.get(v) is not x}
    missing = set().union(*[values.keys() - other.keys() for other in others])
    differing |= {v: None for v in values if v in missing and display_name(v)} if missing else {}
    for variable in differing:
        # A temporary is read only on the paths that set it.
        unset = default_term(variable.sort) if display_name(variable) else None
        held_on: dict[Term, list[int]] = {}
        for path, state in enumerate(states):
            if (value := state.values.get(variable, unset)) is not None:
                held_on.setdefault(value, []).append(path)
        if len(held_on) == 1:
            values[variable] = symbols.name(next(iter(held_on)))
        elif is_wide:  # no two selectors hold at once, so the commonest value can come last and needs no guard
            *rarer, commonest = sorted(held_on, key=lambda value: len(held_on[value]))
            values[variable] = symbols.name(
                select_case([*((on_any(held_on[x]), x) for x in rarer), (t.TRUE, commonest)])
            )
        else:
            cases = sorted((path, value) for value, paths in held_on.items() for path in paths)
            values[variable] = symbols.name(select_case([(selectors[path], value) for path, value in cases]))
    first = states[0]
    heaps = [(when, state.heap) for when, state in zip(selectors, states, strict=True)]
    origins = [(when, state.origin) for when, state in zip(selectors, states, strict=True)]
    return State(
        values,
        first.heap if all(state.heap is first.heap for state in states) else Join(heaps, symbols.now),
        facts,
        first.origin if all(state.origin is first.origin for state in states) else Fork(origins),
    )


def _common_facts(chains: list[Fact]) -> Fact:
    shared = chains[0]
    for other in chains[1:]:
        while other is not shared:
            deeper = (other if other.depth >= shared.depth else shared).before
            assert deeper is not None
            other, shared = (deeper, shared) if other.depth >= shared.depth else (other, deeper)
    return shared
