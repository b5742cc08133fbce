"""What proving a function has asked about the rest of its project. While the answers stay, so do its findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from hornbeam.ir import program as ir
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.logic.terms import Term


class Topic(StrEnum):
    CODE = "code"
    """A function's IR, and what a call of it can change."""
    CALLERS = "callers"
    SUBJECTS = "subjects"
    CYCLE = "cycle"
    """The functions with which it is recursive."""
    RUNS = "runs"
    """What decides whether a search for its counterexamples is repeated."""


class Read(NamedTuple):
    topic: Topic
    key: str


class Reads:
    """Surroundings that note what is asked of them.

    Whoever remembers a result that rests on reads must note them again each time that the result is used.
    """

    def __init__(self, surroundings: ir.Surroundings) -> None:
        self.unwatched = surroundings
        self._noted: set[Read] = set()

    @contextmanager
    def collected(self) -> Iterator[set[Read]]:
        """Those that are made inside. They count for whoever collects around this too."""
        outer, inner = self._noted, set[Read]()
        self._noted = inner
        try:
            yield inner
        finally:
            outer |= inner
            self._noted = outer

    def note(self, topic: Topic, key: str) -> None:
        self._noted.add(Read(topic, key))

    def note_again(self, reads: Iterable[Read]) -> None:
        self._noted.update(reads)

    def holds(self, key: str) -> bool:
        return self.unwatched.holds(key)

    def function(self, key: str) -> ir.Function:
        self.note(Topic.CODE, key)
        return self.unwatched.function(key)

    def callers(self, key: str) -> Sequence[str] | None:
        self.note(Topic.CALLERS, key)
        return self.unwatched.callers(key)

    def subjects(self, key: str) -> Mapping[Term, Encapsulation]:
        self.note(Topic.SUBJECTS, key)
        return self.unwatched.subjects(key)
