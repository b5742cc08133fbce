"""How large an input may be, and making room to work on a large one."""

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
