"""The state of a run: the steps that it has left, what it has done so far, and the ways in which it can be halted."""

from __future__ import annotations

import ast
import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from hornbeam.frontends.python.interpreter.scopes import Scope

Frame: TypeAlias = list[Any]
"""The variables of one call, class body or comprehension, by slot."""

PARENT, RESULT, FIRST_VARIABLE = range(3)
"""The slots of every frame: the frame around it, and what it returns. A class body keeps its namespace in `RESULT`."""

UNBOUND: Any = object()

MAX_SIZE = 1 << 21
"""The most items in one value. A table with an entry for every code point fits."""

ITEMS_PER_STEP = 32
"""The library handles about so many items in the time that we take for one statement."""

SIZED = frozenset({str, bytes, bytearray, list, tuple, dict, set, frozenset, range})


class Halt(BaseException):
    """Ends a run. No handler, `finally` or `with` of the interpreted code sees it."""


class Stuck(Halt):
    """The run cannot go on as CPython would, so it shows nothing."""


class OutOfSteps(Stuck):
    """The run has used up its effort."""


UNCATCHABLE = (Halt, KeyboardInterrupt, MemoryError, RecursionError)
"""These speak of our own process, and not of the interpreted program."""


class Operation(NamedTuple):
    """A node that an exception came out of."""

    node: ast.AST
    scope: Scope
    frame: Frame
    nones: tuple[ast.AST, ...]
    """Those of its operands that were `None`."""


class Machine:
    __slots__ = (
        "_hashes",
        "_hashes_at_import",
        "_numbers",
        "_trails",
        "call_site",
        "depth",
        "halted",
        "is_arbitrary",
        "is_import_arbitrary",
        "is_importing",
        "on_turn",
        "open_generators",
        "operands",
        "run_number",
        "steps",
        "trace",
        "undo",
        "variant",
    )

    def __init__(self, steps: int = 0) -> None:
        self.steps = steps
        """How many are left."""
        self.depth = 0
        self.run_number = 0
        self.open_generators = 0
        """How many that this run has started, and that have a `finally` or a `with`, have not ended."""
        self.halted: BaseException | None = None
        """Kept here too, in case library code swallows it."""
        self.is_importing = False
        self.trace: list[ast.AST] = []
        """The branches taken, in order. A block is known by its first statement, and a missing `else` by its test."""
        self.operands: dict[ast.AST, tuple[Any, Any]] = {}
        """What each comparison, subscript and match of a regular expression was last given."""
        self.call_site: tuple[ast.AST, Scope] | None = None
        """The call that was made last."""
        self.undo: list[Callable[[], object]] = []
        """What takes back this run's changes to modules, classes and caches."""
        self.on_turn: Callable[[ast.stmt, Scope, Frame, int, object], int] | None = None
        """Told of the first turn of a loop, with what a `for` goes over. It answers with the next turn to hear of."""
        self.variant = 0
        """Chooses among what CPython leaves to chance: the order of sets, and hashes."""
        self.is_arbitrary = False
        """Whether this run has made such a choice."""
        self.is_import_arbitrary = False
        self._numbers: dict[Hashable, tuple[int, object]] = {}
        self._hashes: dict[int, tuple[object, object]] = {}
        """By address, the first hash of each object, with the object so that no other takes its address."""
        self._hashes_at_import: dict[int, tuple[object, object]] = {}
        self._trails: dict[int, tuple[BaseException, list[Operation]]] = {}

    def begin(self, steps: int) -> None:
        self.steps, self.depth, self.halted, self.call_site = steps, 0, None, None
        self.open_generators, self._hashes = 0, {}
        self.trace, self.operands, self._trails, self.is_arbitrary = [], {}, {}, False

    @contextmanager
    def importing(self) -> Iterator[None]:
        """An import leaves no mark on the run, which is then the same whether or not it was the first to need it."""
        saved = self.steps, self.depth, self.halted, self.trace, self.operands, self.is_importing
        self.depth, self.halted, self.trace, self.operands, self.is_importing = 0, None, [], {}, True
        was_arbitrary, self.is_arbitrary = self.is_arbitrary, False
        try:
            yield
        finally:
            self.is_import_arbitrary, self.is_arbitrary = self.is_import_arbitrary or self.is_arbitrary, was_arbitrary
            self.steps, self.depth, self.halted, self.trace, self.operands, self.is_importing = saved

    def forget_choices(self, variant: int) -> None:
        self.variant, self.is_import_arbitrary, self._numbers = variant, False, {}

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfSteps("it takes too many steps")

    def allocate(self, size: int) -> None:
        """Pay for making or reading so many items."""
        if size > MAX_SIZE:
            raise Stuck("a value is too large")
        if size >= ITEMS_PER_STEP:
            self.spend(size // ITEMS_PER_STEP)

    def metered(self, items: Iterable[Any]) -> Iterator[Any]:
        """For an iterator of the library that may never end."""
        return map(self._counted, items)

    def _counted(self, item: object) -> object:
        self.spend(1)
        return item

    def note(self, error: BaseException, node: ast.AST, scope: Scope, frame: Frame, *operands: Any) -> None:
        """Record that an exception leaves a node. `operands` are pairs of a node and its value."""
        nones = tuple(operand for operand, value in operands if value is None)
        self._trails.setdefault(id(error), (error, []))[1].append(Operation(node, scope, frame, nones))

    def trail(self, error: BaseException) -> list[Operation]:
        """The operation that raised it, and then each call that was under way, from the inside out."""
        return self._trails.get(id(error), (error, []))[1]

    def arbitrary_number(self, key: Hashable, owner: object = None) -> int:
        """Stands for a hash or an address. It is the same for equal keys, and the same in every process."""
        self.is_arbitrary = True
        if key not in self._numbers:
            number = random.Random(len(self._numbers) * 1000 + self.variant).getrandbits(60)
            self._numbers[key] = self._numbers[number] = number, owner
        return self._numbers[key][0]

    def note_hash(self, owner: object, number: object) -> None:
        """A dictionary still finds a key whose hash has changed if its search happens to pass that key's place."""
        hashes = self._hashes_at_import if self.is_importing or id(owner) in self._hashes_at_import else self._hashes
        if hashes.setdefault(id(owner), (number, owner))[0] != number:
            self.halted = Stuck("the hash of an object changes")
            raise self.halted

    def forget_imports(self) -> None:
        self._hashes_at_import = {}

    def in_order(self, items: set[Any] | frozenset[Any]) -> list[Any]:
        """A set's items in this variant's order. The first six variants give every order of three items."""
        self.allocate(len(items) * ITEMS_PER_STEP // 4)
        if len(items) < 2:
            return list(items)
        self.is_arbitrary = True
        if self.variant == 0 and all(type(item) is int for item in items):
            return list(items)
        ordered = sorted(items, key=_sort_key)
        turn = self.variant // 2 * max(1, len(ordered) // 3) % len(ordered)
        ordered = ordered[turn:] + ordered[:turn]
        return ordered[::-1] if self.variant % 2 else ordered

    def iterable(self, value: Any) -> Any:
        """What to go over in place of a value, so that no run depends on our own process's hashes."""
        if isinstance(value, set | frozenset) and type(value).__iter__ in (set.__iter__, frozenset.__iter__):
            return _SetIterator(value, self.in_order(value))
        return value


class _SetIterator:
    def __init__(self, items: set[Any] | frozenset[Any], ordered: list[Any]) -> None:
        self._items, self._size, self._rest = items, len(items), iter(ordered)

    def __iter__(self) -> _SetIterator:
        return self

    def __next__(self) -> Any:
        if len(self._items) != self._size:
            raise RuntimeError("Set changed size during iteration")
        item = next(self._rest)
        if item not in self._items:
            raise Stuck("a set changes while it is gone over")
        return item


def _sort_key(item: object) -> str:
    if type(item) is str:
        return item
    if isinstance(item, frozenset):
        return repr(sorted(map(_sort_key, item)))
    text = str(item.name) if isinstance(item, Enum) else repr(item)
    if " at 0x" in text:
        raise Stuck("the order of a set depends on addresses")
    return text
