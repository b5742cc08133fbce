"""The project's own values that are known to be behind a type that does not name them.

An untyped callback, a protocol or a decorated name may be anything, so its type says no more. But if the project itself
puts a function there that gives `None`, or calls it with `None`, then the uses of that `None` must be claims. Suspects
serve only for that: they add `None` to types, and no proof rests on them.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import islice
from typing import NamedTuple

from hornbeam.frontends.python.semantic.cells import Cell, Solver
from hornbeam.frontends.python.semantic.types import Type

# Each call looks at all its suspects, so without these limits a large project would take quadratic time.
_MAX_SUSPECTS = 100
_MAX_PLACES = 50


class Suspect(NamedTuple):
    value: Type
    takes_arguments: bool = True
    """Whether a call's arguments go to it."""
    gives_result: bool = True
    """Whether its result is the call's."""


class _Holder(NamedTuple):
    suspects: dict[Suspect, None]
    sources: dict[Hashable, None]
    """The other places whose suspects come here too."""
    cell: Cell
    """It holds no type, and only knows who has looked."""


class Suspects:
    """A place is a parameter, a protocol or a decorated function. An `Unknown` from there has it as its `origin`."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._holders: dict[Hashable, _Holder] = {}

    def _holder(self, place: Hashable) -> _Holder:
        if place not in self._holders:
            self._holders[place] = _Holder({}, {}, Cell())
        return self._holders[place]

    def add(self, place: Hashable, suspect: Suspect) -> None:
        holder = self._holder(place)
        if suspect not in holder.suspects and len(holder.suspects) < _MAX_SUSPECTS and not self.solver.is_finished:
            holder.suspects[suspect] = None
            self.solver.changed(holder.cell)

    def forward(self, source: Hashable, place: Hashable) -> None:
        holder = self._holder(place)
        if source not in holder.sources and len(holder.sources) < _MAX_PLACES and not self.solver.is_finished:
            holder.sources[source] = None
            self.solver.changed(holder.cell)

    def behind(self, place: Hashable) -> list[Suspect]:
        found: dict[Suspect, None] = {}
        places = [place]
        for each in places:
            holder = self._holder(each)
            self.solver.read(holder.cell)
            found.update(islice(holder.suspects.items(), _MAX_SUSPECTS - len(found)))
            sources = islice(holder.sources, _MAX_PLACES - len(places))
            places += [source for source in sources if source not in places]
        return list(found)
