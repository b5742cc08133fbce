"""The logical variables of one function: each names a value once, and never changes."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from hornbeam.logic import terms as t
from hornbeam.logic.linear import is_product_or_quantifier
from hornbeam.logic.sorts import ArraySort
from hornbeam.logic.terms import Sort, Term


@lru_cache(maxsize=20_000)
def variables_of(term: Term) -> tuple[Term, ...]:
    return tuple(t.free_variables(term))


@lru_cache(maxsize=20_000)
def is_rich(term: Term) -> bool:
    """Whether it needs more than linear arithmetic."""
    return any(type(part.sort) is ArraySort or is_product_or_quantifier(part) for part in t.parts_of(term))


@lru_cache(maxsize=20_000)
def _symbol(number: int, sort: Sort) -> Term:
    """Each execution counts from zero. Keeping the first ones alive lets it find them made."""
    return t.var(f"s{number}", sort)


class Symbols:
    def __init__(self) -> None:
        self.now = 0
        """Counts the statements executed. A symbol's value depends on nothing later than its time."""
        self.times: dict[Term, int] = {}
        self.definitions: dict[Term, Term] = {}
        self.axioms: defaultdict[Term, list[Term]] = defaultdict(list)
        """Facts that hold on every path, taken or not. They come along wherever their symbol is used."""
        self.labels: dict[Term, Term] = {}
        """What to call a symbol, as an IR expression, which may mention other symbols."""
        self.reasons: dict[Term, str] = {}
        """For a symbol that stands for something unknown, what that is."""
        self._equations: dict[Term, Term] = {}
        self._named: dict[tuple[Term, int | None], Term] = {}

    def fresh(self, sort: Sort, time: int | None = None, label: Term | None = None, reason: str = "") -> Term:
        symbol = _symbol(len(self.times), sort)
        self.times[symbol] = self.now if time is None else time
        if label is not None:
            self.labels[symbol] = label
        if reason:
            self.reasons[symbol] = reason
        return symbol

    def time(self, *terms: Term) -> int:
        times, latest = self.times, 0
        for term in terms:
            for variable in variables_of(term):
                if (time := times.get(variable, 0)) > latest:
                    latest = time
        return latest

    def is_closed(self, *terms: Term) -> bool:
        """False under a quantifier whose variable the terms mention: nothing there can be given a name."""
        is_symbol = self.times.__contains__
        for term in terms:  # noqa: SIM110 (a generator would double the cost)
            if not all(map(is_symbol, variables_of(term))):
                return False
        return True

    def name(self, term: Term, time: int | None = None) -> Term:
        if not term.args:
            return term
        key = (term, time)  # the time is part of it, so that the order of later reads changes nothing
        if key not in self._named:
            if not self.is_closed(term):
                return term
            self._named[key] = symbol = self.fresh(term.sort, max(self.now if time is None else time, self.time(term)))
            self.definitions[symbol] = term
        return self._named[key]

    def equation(self, symbol: Term) -> Term:
        """Between a defined symbol and its definition."""
        if symbol not in self._equations:
            self._equations[symbol] = t.eq(symbol, self.definitions[symbol])
        return self._equations[symbol]

    def constrain(self, symbol: Term, *axioms: Term) -> None:
        if symbol in self.times:
            self.axioms[symbol] += [axiom for axiom in axioms if axiom not in self.axioms[symbol]]
