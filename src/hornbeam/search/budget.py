"""Counted work. A unit is about a microsecond on a current machine, but is counted, never timed."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic


class Exhausted(Exception):
    """The budget, or a share of it, is used up."""


class Budget:
    """With `seconds`, the clock takes the place of counting; only `solve --timeout` does that."""

    def __init__(self, units: int | None = None, seconds: float | None = None) -> None:
        self.timed = seconds is not None
        self.limit = int(seconds * 1e6) if seconds is not None else units if units is not None else 10**15
        self._counted = 0
        self._start = monotonic()

    @property
    def used(self) -> int:
        return int((monotonic() - self._start) * 1e6) if self.timed else self._counted

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    def spend(self, units: int) -> None:
        self._counted += units
        if self.used >= self.limit:
            raise Exhausted

    def share(self, units: int) -> Callable[[int], None]:
        """A `spend` that also stops after `units`."""
        end = self.used + units

        def spend(amount: int) -> None:
            self.spend(amount)
            if self.used >= end:
                raise Exhausted

        return spend
