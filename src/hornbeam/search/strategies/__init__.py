"""The strategies, in the order in which they run. To add one, write its file and add its line."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hornbeam.search.task import Strategy


class Entry(NamedTuple):
    name: str
    function: str
    """Where it is, as `module.function` in this package. It is imported when its turn first comes."""
    first: int
    """Its slice in the first round, in thousands of units."""
    later: int
    """Its slice in the second round; each further round gives it more."""

    def load(self) -> Strategy:
        module, _, function = self.function.partition(".")
        strategy: Strategy = getattr(import_module(f"{__name__}.{module}"), function)
        return strategy


ORDER = (
    Entry("closed-forms", "closed_forms.run", 30, 100),
    Entry("intervals", "intervals.run", 15, 40),
    Entry("bounded", "bounded.run", 6, 50),
    Entry("runs", "runs.run", 12, 50),
    Entry("affine", "affine.run", 30, 150),
    Entry("octagons", "octagons.run", 40, 150),
    Entry("polynomial", "polynomial.run", 30, 60),
    Entry("quantified", "quantified.run", 150, 400),
    Entry("pdr", "pdr.run", 40, 130),
    Entry("turns", "turns.run", 15, 40),
    Entry("guess", "guess.run", 20, 80),
    Entry("phases", "phases.run", 80, 200),
    Entry("acceleration", "acceleration.run", 20, 40),
    Entry("pdr-global", "pdr.run_global", 60, 150),
    Entry("k-induction", "k_induction.run", 10, 30),
)
STRATEGY_NAMES = tuple(entry.name for entry in ORDER)
