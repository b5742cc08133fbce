"""How the values of each type are laid out: which operations they have, and in which fields of the heap.

A value is the same integer under every type that it has, so nothing is converted when a type widens or narrows. Whether
it is `None` is a flag beside it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from hornbeam.frontends.python import models
from hornbeam.frontends.python.cpython import handles
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Protected, RecordKind, Semantics
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir.expressions import Field


class Kind(Enum):
    NONE = auto()
    BOOL = auto()
    INT = auto()
    FLOAT = auto()
    """A float or an integer."""
    ENUM = auto()
    STR = auto()
    BYTES = auto()
    TUPLE = auto()
    """Also a range."""
    LIST = auto()
    BYTEARRAY = auto()
    DEQUE = auto()
    """It may have a greatest length, so adding to it need not make it longer."""
    BUFFER = auto()
    """A sequence that may share its memory with others, so its items are not followed."""
    SEQUENCE = auto()
    """Any of those."""
    DICT = auto()
    DEFAULT_DICT = auto()
    COUNTER = auto()
    MAPPING = auto()
    """Any of those."""
    SET = auto()
    SIZED = auto()
    """Any sequence, mapping or set."""
    ARRAY = auto()
    """NumPy's."""
    FUNCTION = auto()
    """Its integer is what it keeps: the frame of a closure, or the receiver of a bound method."""
    OBJECT = auto()
    """Of a class of the project."""
    INERT = auto()
    """Of the library, and unable to run or change anything of the project's: a path, a date, a class."""
    UNKNOWN = auto()
    """Anything else, and a union of unlike kinds."""


INTEGERS = frozenset({Kind.BOOL, Kind.INT})
NUMBERS = INTEGERS | {Kind.FLOAT}
FROZEN_SEQUENCES = frozenset({Kind.STR, Kind.BYTES, Kind.TUPLE})
SEQUENCES = FROZEN_SEQUENCES | {Kind.LIST, Kind.BYTEARRAY, Kind.DEQUE, Kind.BUFFER, Kind.SEQUENCE}
MAPPINGS = frozenset({Kind.DICT, Kind.DEFAULT_DICT, Kind.COUNTER, Kind.MAPPING})
KEYED = MAPPINGS | {Kind.SET}
CONTAINERS = SEQUENCES | KEYED | {Kind.SIZED}
_SCALARS = NUMBERS | {Kind.NONE, Kind.ENUM, Kind.STR, Kind.BYTES, Kind.INERT}

_CONCRETE = {
    "builtins.bool": Kind.BOOL, "builtins.int": Kind.INT, "builtins.float": Kind.FLOAT, "builtins.str": Kind.STR,
    "builtins.bytes": Kind.BYTES, "builtins.tuple": Kind.TUPLE, "builtins.range": Kind.TUPLE,
    "builtins.list": Kind.LIST, "builtins.bytearray": Kind.BYTEARRAY, "collections.deque": Kind.DEQUE,
    "builtins.memoryview": Kind.BUFFER, "array.array": Kind.BUFFER, "builtins.dict": Kind.DICT,
    "collections.OrderedDict": Kind.DICT, "collections.defaultdict": Kind.DEFAULT_DICT,
    "collections.Counter": Kind.COUNTER, "builtins.set": Kind.SET, "builtins.frozenset": Kind.SET,
    "numpy.ndarray": Kind.ARRAY, "os._Environ": Kind.DICT,
}  # fmt: skip
_ABSTRACT = {
    "typing.Sequence": Kind.SEQUENCE, "typing.MutableSequence": Kind.SEQUENCE, "typing.Mapping": Kind.MAPPING,
    "typing.MutableMapping": Kind.MAPPING, "types.MappingProxyType": Kind.MAPPING, "typing.AbstractSet": Kind.SET,
    "typing.MutableSet": Kind.SET, "typing.Collection": Kind.SIZED, "typing.Sized": Kind.SIZED,
}  # fmt: skip
_OPERATORS = (
    "__getitem__", "__setitem__", "__delitem__", "__len__", "__contains__", "__iter__", "__reversed__", "__bool__",
    "__missing__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__add__", "__radd__",
    "__iadd__", "__sub__", "__mul__", "__floordiv__", "__truediv__", "__mod__", "__or__", "__and__", "__index__",
)  # fmt: skip
_ORDER_AND_TRUTH = ("__lt__", "__le__", "__gt__", "__ge__", "__bool__")

# A field whose name starts with a space is the model's own, since no attribute can have such a name.
FROZEN_LENGTH = Field(" length", mutable=False, is_length=True, is_constant=True, of_literal=handles.length_of)
FROZEN_ITEMS = Field(" items", mutable=False, is_constant=True)
SUBSTRINGS = Field(" substrings", mutable=False, is_constant=True, is_keyed=True)
"""For each text, whether it occurs in this one."""
PREFIXES = Field(" prefixes", mutable=False, is_constant=True, is_keyed=True)
SUFFIXES = Field(" suffixes", mutable=False, is_constant=True, is_keyed=True)
SHAPE = Field(".shape")
EXCEPTION_ARGUMENTS = Field(".args")
LIMIT = Field(" limit", mutable=False)
"""The greatest length of a deque, or -1."""
OUTER_FRAME = Field(" outer frame", mutable=False)
BOXED = Field(" boxed", mutable=False, is_constant=True)
"""A result that may be `None` is returned in a box, with its flag."""
ANY_ITEMS = Field(" items", overlaps_all=True)
MAX_PARTS = 16
"""A tuple up to this length also has a field for each item, which keeps claims about them in arithmetic."""


def part_field(position: int) -> Field:
    return Field(f"[{position}]", mutable=False, is_constant=True)


def library_field(attribute: str) -> Field:
    """Of an immutable object of the library."""
    return Field(f".{attribute}#library", mutable=False, is_constant=True)


def none_flags(field: Field) -> Field:
    """Beside a field that may hold `None`, the one that says whether it does."""
    return field._replace(name=field.name + " is None")


class Layout(NamedTuple):
    kind: Kind
    is_inert: bool = False
    """Whether its values can neither change nor lead to anything that can."""
    length: Field = FROZEN_LENGTH
    items: Field = FROZEN_ITEMS
    """A sequence's items by position, or a mapping's values by key."""
    members: Field = SUBSTRINGS
    """For each key, whether `in` finds it."""
    element: Type = ty.UNKNOWN
    """What iteration gives."""
    item: Type = ty.UNKNOWN
    """What a subscript gives."""


class Layouts:
    def __init__(self, semantics: Semantics) -> None:
        self._semantics = semantics
        self._layouts: dict[Type, Layout] = {}
        self._classes: dict[ClassInfo, Kind] = {}
        self.protected_fields: dict[ClassInfo, Sequence[Protected]] = {}
        self.plain_enumerations: dict[ClassInfo, bool] = {}
        self.new_results: dict[FunctionInfo, bool] = {}
        """For each function that was asked about, whether its result is a container that nothing else refers to."""

    def __call__(self, type_: Type) -> Layout:
        """`None` as a member of a union changes nothing, since it has a flag of its own."""
        if (layout := self._layouts.get(type_)) is None:
            self._layouts[type_] = Layout(Kind.UNKNOWN)  # for a type that holds itself
            layout = self._layouts[type_] = self._layout(type_)
        return layout

    def _layout(self, type_: Type) -> Layout:
        present = ty.without_none(type_)
        members = ty.members(present)
        kind = Kind.NONE if type_ == ty.NONE else _common_kind(set(map(self._kind, members)))
        is_inert = type_ != ty.NEVER and all(map(self._is_inert, members))
        if kind not in CONTAINERS:
            return Layout(kind, is_inert)
        element = self._semantics.iterated(present)
        item = ty.union(map(self._mapped, members)) if kind in MAPPINGS else element
        if kind in FROZEN_SEQUENCES:
            return Layout(kind, is_inert, element=element, item=item)
        family, is_exact = self._family(present, kind, element, item)
        field = Field(" items", family, overlaps_all=not is_exact, overlaps_within="" if is_exact else family)
        return Layout(
            kind,
            is_inert,
            field._replace(name=" length", is_length=True, of_literal=handles.length_of),
            field._replace(name=" values", is_keyed=True) if kind in KEYED else field,
            field._replace(name=" members", is_keyed=True),
            element,
            item,
        )

    def _kind(self, type_: Type) -> Kind:
        match type_:
            case ty.Instance(cls):
                if cls not in self._classes:
                    self._classes[cls] = self._class_kind(cls)
                return self._classes[cls]
            case ty.TupleType(_, cls):
                return Kind.OBJECT if cls and self._has_own_operators(type_) else Kind.TUPLE
            case ty.FunctionType() | ty.LibraryFunction():
                return Kind.FUNCTION
            case ty.NoneType():
                return Kind.NONE
        return Kind.UNKNOWN

    def _class_kind(self, cls: ClassInfo) -> Kind:
        semantics = self._semantics
        if cls.module is None:
            is_stream = cls.name.startswith(("io.", "_io."))
            is_own_stream = is_stream and any(each.module for each in semantics.subclasses(cls))
            inert = Kind.INERT if models.is_inert_class(cls.name) and not is_own_stream else Kind.UNKNOWN
            return _CONCRETE.get(cls.name) or _ABSTRACT.get(cls.name, inert)
        if (record := semantics.record(cls)) and record.kind is RecordKind.TYPED_DICT:
            return Kind.DICT
        is_enum = semantics.enum_members(cls) is not None
        base = next((_CONCRETE[above.name] for above in semantics.ancestors(cls) if above.name in _CONCRETE), None)
        # An order or a truth value of its own leaves an enumeration's members as they are.
        spared = [name for name in _ORDER_AND_TRUTH if semantics.is_quiet(name)] if is_enum and not base else []
        if semantics.has_unknown_ancestor(cls) or self._has_own_operators(ty.Instance(cls), spared):
            return Kind.OBJECT
        return base or (Kind.ENUM if is_enum else Kind.OBJECT)

    def _has_own_operators(self, type_: Type, spared: Sequence[str] = ()) -> bool:
        return any(self._semantics.method(type_, name).functions for name in _OPERATORS if name not in spared)

    def _is_inert(self, type_: Type) -> bool:
        kind = self._kind(type_)
        if isinstance(type_, ty.TupleType):
            return kind is Kind.TUPLE and all(self(part).is_inert for part in type_.items)
        if isinstance(type_, ty.Instance) and type_.cls.module is not None:
            # An object of a subclass of `str` or `int` may have fields of its own.
            return kind in _SCALARS and self._semantics.enum_members(type_.cls) is not None
        if kind is Kind.TUPLE:
            return self(self._semantics.iterated(type_)).is_inert
        return kind in _SCALARS

    def _mapped(self, mapping: Type) -> Type:
        if isinstance(mapping, ty.Instance) and mapping.cls.module is None:
            if self._kind(mapping) is Kind.COUNTER:
                return ty.Instance(self._semantics.library_class("builtins.int"))
            if len(mapping.args) == 2:
                return mapping.args[1]
        return ty.UNKNOWN

    def _family(self, container: Type, kind: Kind, element: Type, item: Type) -> tuple[str, bool]:
        """Containers of different families are different objects, since mutable containers are invariant.

        Where the family is not known exactly, this gives how its name starts: a list of anything is still no mapping.
        """
        names = [member.cls.name for member in ty.members(container) if isinstance(member, ty.Instance)]
        if kind in (Kind.SEQUENCE, Kind.BUFFER, Kind.MAPPING, Kind.SIZED) or _ABSTRACT.keys() & names:
            return "", False
        contents = [self._content_family(part) for part in ([element, item] if kind in MAPPINGS else [element])]
        group = "mapping" if kind in MAPPINGS else "set" if kind is Kind.SET else "sequence"
        return (group, False) if None in contents else (f"{group} of {' to '.join(map(str, contents))}", True)

    def _content_family(self, type_: Type) -> str | None:
        layout = self(type_)
        if layout.kind in NUMBERS:
            return "numbers"
        if layout.kind in (Kind.LIST, Kind.DICT, Kind.SET):
            return None if layout.items.overlaps_all else f"({layout.items.family})"
        return layout.kind.name if layout.kind in (Kind.STR, Kind.TUPLE, Kind.OBJECT) else None

    def kinds(self, type_: Type) -> set[Kind]:
        """Of each member but `None`."""
        return set(map(self._kind, ty.members(type_))) - {Kind.NONE}


def _common_kind(kinds: set[Kind]) -> Kind:
    if len(kinds) == 1:
        return kinds.pop()
    if kinds and kinds <= SEQUENCES:
        return Kind.BUFFER if Kind.BUFFER in kinds else Kind.SEQUENCE
    groups: Iterable[tuple[frozenset[Kind], Kind]] = (
        (INTEGERS, Kind.INT), (NUMBERS, Kind.FLOAT), (MAPPINGS, Kind.MAPPING), (CONTAINERS, Kind.SIZED),
    )  # fmt: skip
    return next((common for group, common in groups if kinds and kinds <= group), Kind.UNKNOWN)
