"""How large an input may be, and making room to work on a large one."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_BYTES = 64 * 2**20
MAX_SOLVER_BYTES = 4 * 2**30
MAX_NESTING = 20_000
MAX_DIGITS = 4_000  # Python refuses to convert numerals of over 4,300 digits
MAX_WIDTH = 4_096  # of a bit-vector; the square of its largest value still fits MAX_DIGITS
_RECURSION = 10 * MAX_NESTING
_YOUNG_OBJECTS = 1_000_000  # some tens of megabytes
_YOUNG_AT_REST = 20_000
_FIRST_FULL_COLLECTION = 3_000_000  # blocks of memory, about 250 MB


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for recursing over input nested up to the limit. Calls between Python functions use no C stack."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _RECURSION))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Terms are many, small and free of cycles. Python's own pace of collecting costs a quarter of a proof's time."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], _YOUNG_OBJECTS) if before[0] else 0, 50, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Collector:
    """Looks for garbage between two pieces of work, when few of the young objects are alive."""

    def __init__(self) -> None:
        self._blocks_allowed = 0

    def rest(self) -> None:
        if not gc.isenabled() or gc.get_count()[0] < _YOUNG_AT_REST:
            return
        gc.collect(0)
        _age_all()
        # Most of what is old, such as a project's types, stays to the end.
        if sys.getallocatedblocks() > self._blocks_allowed:
            if self._blocks_allowed:
                gc.collect()
            self._blocks_allowed = max(sys.getallocatedblocks() * 2, _FIRST_FULL_COLLECTION)


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes many objects which stay alive, so that looking for garbage among them only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        _age_all()
        if was_enabled:
            gc.enable()


def _age_all() -> None:
    """Make every object old at no cost, or each generation's collection would go through it."""
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()
