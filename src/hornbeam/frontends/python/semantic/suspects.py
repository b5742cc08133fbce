"""The project's own values that are known to be behind a type that does not name them.

An untyped callback, a protocol or a decorated name may be anything, so its type says no more. But if the project itself
puts a function there that gives `None`, or calls it with `None`, then the uses of that `None` must be claims. Suspects
serve only for that: they add `None` to types, and no proof rests on them.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from hornbeam.frontends.python.semantic.cells import Cell, Solver
from hornbeam.frontends.python.semantic.types import Type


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
        if suspect not in holder.suspects and not self.solver.is_finished:
            holder.suspects[suspect] = None
            self.solver.changed(holder.cell)

    def forward(self, source: Hashable, place: Hashable) -> None:
        holder = self._holder(place)
        if source not in holder.sources and not self.solver.is_finished:
            holder.sources[source] = None
            self.solver.changed(holder.cell)

    def behind(self, place: Hashable) -> list[Suspect]:
        found: dict[Suspect, None] = {}
        seen, pending = {place}, [place]
        while pending:
            holder = self._holder(pending.pop())
            self.solver.read(holder.cell)
            found |= holder.suspects
            pending += [source for source in holder.sources if source not in seen]
            seen.update(holder.sources)
        return list(found)
