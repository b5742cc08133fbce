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
def without_collections() -> Iterator[None]:
    """For work that makes many objects which stay alive, so that looking for garbage among them only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this makes them all old at no cost, or each generation would go through them
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
