"""The fixed point. Each place that holds values is a cell whose type only grows, and a function is read again
whenever something that it relied on has changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.types import NEVER, UNKNOWN, Type, Unknown


class Reach(IntEnum):
    """Who can get hold of a value."""

    TRACKED = 0
    """Only code in which its type follows it."""
    EXPOSED = 1
    """Also the project's users, who keep to its types."""
    LOST = 2
    """Also code that does not know what it is, and may put anything into it."""


@dataclass(eq=False, slots=True)
class Cell:
    type: Type = NEVER
    declared: Type | None = None
    """Its annotation, which is trusted for values of unknown type and widened by values of another."""
    fallback: Type | None = None
    """An annotation of a callable or a regular expression, which is used only where the values are not known."""
    doubt: Unknown = UNKNOWN
    """What it holds if code that is not seen may fill it."""
    reach: Reach = Reach.TRACKED
    is_writable_outside: bool = False
    merged_into: Cell | None = None
    hint: Type | None = None
    """For the items of a container, what they are taken to be if nothing is ever put in."""
    readers: dict[FunctionInfo, None] = field(default_factory=dict)

    @property
    def root(self) -> Cell:
        cell = self
        while cell.merged_into:
            cell = cell.merged_into
        return cell


@dataclass(frozen=True, slots=True)
class Contents(Unknown):
    """Stands as the argument of a mutable container's type, so that every alias sees what any of them puts in."""

    cell: Cell = field(default_factory=Cell)


class Flag(Enum):
    """What may turn out to be so of a function, class, variable or name. None is ever taken back."""

    ENTRY = auto()
    """Code that is not seen may call the function."""
    HIDDEN_USE = auto()
    """The project may run the function where no call names it."""
    EXPOSED = auto()
    """Outside code can get hold of the class or its objects."""
    LOST = auto()
    """The class is handed to code that may call it."""
    OVERWRITTEN = auto()
    """Attributes of the class's objects are assigned under computed names."""
    TAMPERED = auto()
    """And what is assigned may be of any type."""
    SHARED_STATE = auto()
    """Objects of the class are given a `__dict__` that has other names, so their fields may change at any time."""
    COPIED = auto()
    """An object of the class is copied field by field, so that two share their containers."""
    EXTENDED = auto()
    """The class has a subclass that no `class` statement shows."""
    REBOUND = auto()
    """Other code than its own function assigns the variable."""
    CALLED_BLINDLY = auto()
    """A method of this name is called on a value of unknown type."""
    OPEN_NAMESPACE = auto()
    """The module's variables are assigned under computed names."""
    READ_BLINDLY = auto()
    """An attribute of this name is read from a value of unknown type."""
    SET_BY_NAME = auto()
    """An attribute of this name is assigned by `setattr`, or in a file that cannot be parsed."""
    TAKEN_BY_NAME = auto()
    """`getattr` or a class pattern reads the cell, so that no attribute in the text shows what is done with it."""
    LOOSE_SUPPRESS = auto()
    """A `contextlib.suppress` or its like is kept or handed on, so that a manager of unknown type may be one."""
    PATCHED = auto()
    """The project assigns this name of the standard library."""
    UNBOUND_CAPTURE = auto()
    """A nested function may be made before a variable that it reads has a value."""
    MAY_LACK = auto()
    """An object of the `TypedDict` may be without this key, whatever the class says."""
    SLICE_OBJECTS = auto()
    """The project makes slices as values, so an index of unknown type may be one."""
    RETURNS_NONE = auto()
    """The function may return `None`, which its annotation, such as `Any`, hides."""
    NO_FACTORY = auto()
    """A `defaultdict` may be without a factory, and then fails as a plain dictionary does."""
    BUSY_FACTORY = auto()
    """A `defaultdict` has a factory that is not of the library."""

    __hash__ = object.__hash__  # an enumeration's own is written in Python, and these are hashed very often


class Solver:
    def __init__(self) -> None:
        self.current: FunctionInfo | None = None
        self.pending: dict[FunctionInfo, None] = {}
        self.leaving: list[tuple[Type, Reach]] = []
        """Values whose reach has grown, which is yet to be passed on to what they hold."""
        self.writers: dict[Cell, dict[FunctionInfo, None]] = defaultdict(dict)
        """Who put items into each container. They do so again if the container turns out to be declared."""
        self.changes = 0
        self.is_finished = False
        """From then on questions are only answered, and nothing changes."""
        self._flags: set[tuple[Flag, Hashable]] = set()
        self._watchers: dict[tuple[Flag, Hashable], dict[FunctionInfo, None]] = {}

    def read(self, cell: Cell) -> Type:
        if cell.merged_into:
            cell = cell.root
        if self.current:
            cell.readers[self.current] = None
        return cell.type

    def force(self, argument: Type) -> Type:
        """The type that a container's argument stands for."""
        return self.read(argument.cell) if isinstance(argument, Contents) else argument

    def changed(self, cell: Cell) -> None:
        self.changes += 1
        self.pending |= cell.readers

    def lose(self, type_: Type) -> None:
        """Such a value goes where its type does not follow it."""
        if not self.is_finished and type_ is not NEVER and type(type_) is not Unknown:
            self.leaving.append((type_, Reach.LOST))

    def has(self, flag: Flag, subject: Hashable) -> bool:
        key = flag, subject
        if key in self._flags:
            return True
        if self.current:
            self._watchers.setdefault(key, {})[self.current] = None
        return False

    def mark(self, flag: Flag, subject: Hashable) -> bool:
        """True if this is news."""
        key = flag, subject
        if key in self._flags or self.is_finished:
            return False
        self.changes += 1
        self._flags.add(key)
        self.pending |= self._watchers.pop(key, {})
        return True
