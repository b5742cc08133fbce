"""Facts that stay out of a slice until something from which they are computed comes to matter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from hornbeam.encode.flow import Fact
from hornbeam.encode.symbols import variables_of
from hornbeam.logic.terms import Term


class Waiting:
    """It marks symbols forwards, each once, so that a long chain of definitions is not walked for every fact."""

    def __init__(self, sources: Callable[[Term], Iterable[Term]]) -> None:
        """`sources` gives the symbols from which one is computed."""
        self._sources = sources
        self._users: dict[Term, list[Term]] = {}
        self._facts: defaultdict[Term, list[Fact]] = defaultdict(list)
        self._order: dict[Fact, int] = {}
        self._touched: set[Term] = set()
        self._released: set[Term] = set()

    def __contains__(self, fact: Fact) -> bool:
        return fact in self._order

    def add(self, fact: Fact) -> bool:
        """Whether it matters already."""
        self._order[fact] = len(self._order)
        symbols = variables_of(fact.formula)
        for symbol in symbols:
            if symbol not in self._users:
                self._learn(symbol)
            self._facts[symbol].append(fact)
        return not symbols or not self._touched.isdisjoint(symbols)

    def touch(self, symbol: Term) -> None:
        """The symbol has come to matter."""
        if symbol not in self._touched:
            self._spread(symbol, self._touched)

    def release(self, symbol: Term) -> list[Fact]:
        """The facts that are computed from it, in the order in which they came."""
        if symbol in self._released:
            return []
        found = {fact for user in self._spread(symbol, self._released) for fact in self._facts.get(user, ())}
        return sorted(found, key=self._order.__getitem__)

    def _learn(self, symbol: Term) -> None:
        self._users[symbol] = []
        new = [symbol]
        for user in new:
            for source in self._sources(user):
                if source not in self._users:
                    new.append(source)
                self._users.setdefault(source, []).append(user)
                if source in self._touched:
                    self.touch(user)

    def _spread(self, symbol: Term, marked: set[Term]) -> list[Term]:
        """Mark it and all that is computed from it, and give those that were not marked."""
        new, pending = [], [symbol]
        while pending:
            if (user := pending.pop()) not in marked:
                marked.add(user)
                new.append(user)
                pending += self._users.get(user, ())
        return new
