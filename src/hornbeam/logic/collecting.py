"""When to look for garbage. Terms are many and free of cycles, and Python's own pace costs a quarter of a run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 1_000_000  # some tens of megabytes
_YOUNG_AT_REST = 20_000
_OLD_BLOCKS = 2_000_000  # of memory; about 150 MB
_NEVER = 2**30


class _Pace:
    def __init__(self) -> None:
        self._is_held = self._has_frozen = False
        self._blocks_allowed = self._lasting_blocks = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside, garbage is mostly looked for by `rest`."""
        if self._is_held:
            yield
            return
        before, self._is_held, self._blocks_allowed = gc.get_threshold(), True, 0
        gc.set_threshold(before[0] and _YOUNG_OBJECTS, _NEVER, _NEVER)
        try:
            yield
        finally:
            if self._has_frozen:
                gc.unfreeze()
            self._is_held = self._has_frozen = False
            _age_all()
            gc.set_threshold(*before)

    def rest(self) -> None:
        """Between two pieces of work, when few of the young objects are alive."""
        if not self._is_held or not gc.isenabled() or gc.get_count()[0] < _YOUNG_AT_REST:
            return
        gc.collect(0)
        if not self._blocks_allowed:  # what is there by now, such as a project's types, stays to the end
            self._has_frozen = not gc.get_freeze_count()
            self._lasting_blocks = sys.getallocatedblocks()
            if self._has_frozen:
                gc.freeze()
        elif sys.getallocatedblocks() > self._blocks_allowed:
            gc.collect()
        else:
            return
        blocks = sys.getallocatedblocks()
        self._blocks_allowed = blocks + max(blocks - self._lasting_blocks, _OLD_BLOCKS)


pace = _Pace()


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
