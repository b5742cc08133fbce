"""Cutting a claim's question down to what the claim reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from itertools import islice

from hornbeam.encode.execution import Execution
from hornbeam.encode.flow import Cut, Fact, Fork, Origin, State
from hornbeam.encode.symbols import is_rich, variables_of
from hornbeam.encode.waiting import Waiting
from hornbeam.ir.expressions import ProgramOp
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Op, Term

_NEAR, FAR = 16, 64  # facts
_GIVEN = (Op.VAR, ProgramOp.LOAD, ProgramOp.ITEMS, ProgramOp.WHOLE)


class Reach(IntEnum):
    LOCAL = 0
    """Every loop's changed names are unknown."""
    DIRECT = 1
    """Through the loops that compute what the claim reads."""
    ALL = 2
    """Also through loops that only share a name with it."""


class Need(IntEnum):
    BESIDE = 0
    """Only mentioned beside something that matters."""
    STEERS = 1
    """It decides which way a loop of the slice goes."""
    READ = 2
    """The roots are computed from it."""


# Faster to look up than members of their enumerations.
_LOCAL, _DIRECT, _ALL = Reach
_BESIDE, _STEERS, _READ = Need


def _before_last_loops(facts: Fact, origin: Origin) -> Fact:
    """What was known on the way into the last loop that a path has met, and into any loops around that one."""
    if isinstance(origin, Fork):
        return min(
            (_before_last_loops(facts, case) for _, case in origin.cases if not isinstance(case, Fork)),
            key=lambda fact: fact.depth,
            default=facts,
        )
    if origin is None:
        return facts
    outer = origin.entry.origin
    is_nested = isinstance(outer, Cut) and origin.time <= outer.end
    return _before_last_loops(facts, outer) if is_nested else origin.entry.facts


class Slice:
    """The symbols, facts and loops that bear on some terms at one point. Leaving anything out is sound."""

    def __init__(
        self,
        execution: Execution,
        roots: Iterable[Term],
        facts: Fact,
        origin: Origin,
        reach: Reach,
        rich: bool,
        coarse: bool = False,
    ) -> None:
        """A `coarse` one sums up long runs of branches and of sums, and has only the first and the latest facts."""
        self.coarse = coarse
        self.is_coarsened = False
        self._horizon = 0
        nearest = facts if reach == Reach.LOCAL or not coarse else _before_last_loops(facts, origin)
        if coarse and nearest.depth > FAR:
            self._horizon, self.is_coarsened = next(islice(nearest.latest(), _NEAR, None)).time, True
        self.execution = execution
        self.reach = reach
        self.rich = rich
        self.symbols: dict[Term, Need] = {}
        self.facts: dict[Fact, None] = {}
        self.cuts: dict[Cut, dict[Term, tuple[Term, Term]]] = {}
        """For each loop, the parts of its state that matter, each with its value on entry and after a turn."""
        self.last_uses: defaultdict[Term, int] = defaultdict(int)
        self.simplified = False
        """Whether something was left out for needing more than linear arithmetic."""
        self._aside: dict[Term, None] = {}  # symbols of which more could be said
        self._origins: dict[int, dict[Cut | None, Term]] = {}
        self._waiting = Waiting(self._sources)
        self._pending: list[tuple[Term, Need]] = []
        self._points = [(facts, origin, 10**9)]
        self._offer(facts, self._horizon)
        if self._horizon:
            self._offer(execution.admitted)
        for root in roots:
            self._use(root, 10**9, Need.READ)
        self._close()
        del self._waiting  # it is large, and refers back to this

    def keeps(self, formula: Term) -> bool:
        if self.rich or not is_rich(formula):
            return True
        self.simplified = True
        return False

    def _use(self, term: Term, time: int, need: Need) -> None:
        needs, last_uses = self.symbols, self.last_uses
        for symbol in variables_of(term):
            if time > last_uses[symbol]:
                last_uses[symbol] = time
            if need > needs.get(symbol, -1):
                needs[symbol] = need
                self._pending.append((symbol, need))
                self._waiting.touch(symbol)

    def _offer(self, last: Fact, horizon: int = 0) -> None:
        """Let the facts on the way to a point in, as soon as they touch a symbol that matters."""
        fact: Fact | None = last
        while fact and fact not in self._waiting and fact.time >= horizon:
            if self._waiting.add(fact):
                self._take(fact)
            fact = fact.before

    def _sources(self, symbol: Term) -> list[Term]:
        """The symbols from which it is computed."""
        execution = self.execution
        definition = execution.symbols.definitions.get(symbol, execution.symbols.labels.get(symbol))
        parts = execution.calls[symbol].arguments if symbol in execution.calls else ()
        if definition is not None and not self._is_far(symbol) and definition.op not in _GIVEN:
            parts = (definition,) if self.rich or not is_rich(definition) else ()
        return [source for part in parts for source in variables_of(part)]

    def _take(self, fact: Fact) -> None:
        if fact.formula is not t.TRUE and self.keeps(fact.formula):
            self.facts[fact] = None
            steers = fact.decision and any(cut.time <= fact.time <= cut.end + 2 for cut in self.cuts)
            self._use(fact.formula, fact.time, _READ if self.reach is _ALL else _STEERS if steers else _BESIDE)

    def _close(self) -> None:
        while True:
            while self._pending:
                self._follow(*self._pending.pop())
            self._origins.clear()
            for symbol in list(self._aside):  # its array may have come to matter since
                self._follow(symbol, self.symbols[symbol])
            for _, origin, time in self._points:
                for guard in self.origins(origin).values():
                    self._use(guard, time, Need.BESIDE)
            if not self._pending:
                return

    def _follow(self, symbol: Term, need: Need) -> None:
        execution = self.execution
        time = execution.symbols.times[symbol]
        for formula in self.about(symbol):
            self._use(formula, time, need)
        if symbol in execution.calls:
            for argument in execution.calls[symbol].arguments:
                self._use(argument, time, need)
        for fact in self._waiting.release(symbol):
            if fact not in self.facts:
                self._take(fact)
        cut = execution.cut_owning(symbol)
        if cut and cut.loop.site:
            if self.reach is _LOCAL or not need or cut.time < self._horizon:
                self._aside[symbol] = None
            elif self.keeps(symbol):
                self._enter(cut, symbol, need)

    def _is_far(self, symbol: Term) -> bool:
        return self._horizon > 0 and self.execution.admitted.time < self.execution.symbols.times[symbol] < self._horizon

    def about(self, symbol: Term) -> list[Term]:
        """Its definition and axioms."""
        symbols = self.execution.symbols
        definition = [symbols.equation(symbol)] if symbol in symbols.definitions and not self._is_far(symbol) else []
        if self.coarse and (summary := self.execution.spans.summary(symbol)) is not None:
            definition, self.is_coarsened = [summary], True
        found = definition + symbols.axioms[symbol] if symbol in symbols.axioms else definition
        if not self.rich:
            return list(filter(self.keeps, found))
        need = self.symbols.get(symbol, _BESIDE)
        if self.reach is _DIRECT and need < _READ and any(map(is_rich, found)):
            arrays = [v for formula in found for v in variables_of(formula) if t.is_array(v.sort)]
            if not need or any(self.symbols.get(array) != Need.READ for array in arrays):
                self._aside[symbol] = None
                return [formula for formula in found if not is_rich(formula)]
        return found

    @property
    def can_reach_further(self) -> bool:
        return any(self.symbols[symbol] < Need.READ or self.reach == Reach.LOCAL for symbol in self._aside)

    def _enter(self, cut: Cut, symbol: Term, need: Need) -> None:
        ways_in: list[tuple[State, int]] = [(cut.entry, cut.time), *([(cut.turn, cut.end)] if cut.turn else [])]
        if cut not in self.cuts:
            self.cuts[cut] = {}
            for fact in list(self.facts):  # those on which this loop's paths part now matter more
                self._take(fact)
            for state, time in ways_in:
                self._offer(state.facts, self._horizon)
                self._points.append((state.facts, state.origin, time))
            for fact in (cut.bound or cut.turn.facts.since(cut.entry.facts)[:3]) if cut.turn else ():
                self._take(fact)  # the loop's bound, even if it shares no name with the claim
        if symbol not in self.cuts[cut]:
            values = [self.execution.arriving(cut, symbol, state) for state, _ in ways_in]
            self.cuts[cut][symbol] = (values[0], values[-1])
        for value, (_, time) in zip(self.cuts[cut][symbol], ways_in, strict=False):
            # An integer's entry value stays an argument, for invariants to speak of.
            self._use(value, time - (time == cut.time and value.sort != t.INT), need)

    def origins(self, origin: Origin) -> dict[Cut | None, Term]:
        """The loops of the slice that a path can have passed last, each with the condition for that."""
        if origin is None or (isinstance(origin, Cut) and origin in self.cuts):
            return {origin: t.TRUE}
        if isinstance(origin, Cut):
            # No loop beyond the horizon is in the slice, nor is any that came before such a one.
            return {None: t.TRUE} if origin.time < self._horizon else self.origins(origin.entry.origin)
        if id(origin) not in self._origins:
            found: dict[Cut | None, Term] = {}
            for selector, case in origin.cases:
                for cut, guard in self.origins(case).items():
                    found[cut] = found.get(cut, t.FALSE) | (selector & guard)
            self._origins[id(origin)] = found if len(found) > 1 else dict.fromkeys(found, t.TRUE)
        return self._origins[id(origin)]
