"""The types of Python values, as far as the project declares or plainly implies them.

A type is a fact, and proofs rest on it: an expression's type holds every value that the expression can have. Where
that is in doubt, the type is `Unknown`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo


@dataclass(frozen=True, slots=True)
class Unknown:
    """Any value at all."""

    cause: str = field(default="", compare=False)
    """Where the knowledge ends, as in "the parameter `rows` has no annotation"."""
    advice: str = field(default="", compare=False)
    """What to write, as in "annotate `rows`"."""
    is_any: bool = field(default=False, compare=False)
    """Whether every value fits what is written (nothing, `Any`, `object`), as against a type that cannot be read."""
    origin: object = field(default=None, compare=False, repr=False)
    """The place that it comes from, if that has suspects. No proof rests on it."""


@dataclass(frozen=True, slots=True)
class NoneType:
    """The type of `None`."""


class Bound(Enum):
    """The refinements of `annotated-types`."""

    AT_LEAST = auto()
    ABOVE = auto()
    AT_MOST = auto()
    BELOW = auto()
    MULTIPLE_OF = auto()
    MIN_LENGTH = auto()
    MAX_LENGTH = auto()
    PREDICATE = auto()


@dataclass(frozen=True, slots=True)
class Refinement:
    bound: Bound
    limit: object
    """A number; or, for a predicate, the type of the callable. It is None if it cannot be read."""
    node: ast.expr = field(compare=False)


@dataclass(frozen=True, slots=True)
class Instance:
    """An object of a class or of one of its subclasses. As in annotations, `float` also admits `int`."""

    cls: ClassInfo
    args: tuple[Type, ...] = ()
    """One for each of the class's type parameters. `tuple[int, ...]` has one."""
    literal: object = None
    """The one value of a `Literal`, an enum member's name, or the `re.Pattern` of a known pattern or of its match."""
    refinements: tuple[Refinement, ...] = ()


@dataclass(frozen=True, slots=True)
class TupleType:
    """A tuple of a known length."""

    items: tuple[Type, ...]
    cls: ClassInfo | None = None
    """Its class, if it is a named tuple."""


@dataclass(frozen=True, slots=True)
class ClassObject:
    """A class as a value. With `is_exact` it is this class, and otherwise it may be a subclass."""

    cls: ClassInfo
    is_exact: bool = True


@dataclass(frozen=True, slots=True)
class FunctionType:
    """One function or lambda of the project."""

    function: FunctionInfo
    is_bound: bool = False


@dataclass(frozen=True, slots=True)
class LibraryFunction:
    """A function of the standard library, or a method of one of its classes, such as `builtins.list.pop`."""

    name: str
    receiver: Type | None = None


@dataclass(frozen=True, slots=True)
class CallableType:
    """Something that can be called, of which only the result is known."""

    result: Type


@dataclass(frozen=True, slots=True)
class ModuleType:
    name: str


@dataclass(frozen=True, slots=True)
class UnionType:
    """Two or more types, none of them a union; or none at all, for an expression that never gives a value.

    `Unknown` absorbs every member but `None`, which is kept so that its uses are still claims.
    """

    members: tuple[Type, ...]


Type: TypeAlias = (
    Unknown
    | NoneType
    | Instance
    | TupleType
    | ClassObject
    | FunctionType
    | LibraryFunction
    | CallableType
    | ModuleType
    | UnionType
)

UNKNOWN, NONE, NEVER = Unknown(), NoneType(), UnionType(())


def members(type_: Type) -> tuple[Type, ...]:
    return type_.members if type(type_) is UnionType else (type_,)


def union(types: Iterable[Type]) -> Type:
    found = dict.fromkeys(member for type_ in types for member in members(type_))
    if UNKNOWN in found:
        found = {member: None for member in found if isinstance(member, Unknown | NoneType)}
    return next(iter(found)) if len(found) == 1 else UnionType(tuple(found))


def allows_none(type_: Type) -> bool:
    """Whether the type names `None`. An unknown type does not, though its value may be `None` too."""
    return NoneType in map(type, type_.members) if type(type_) is UnionType else type(type_) is NoneType


def without_none(type_: Type) -> Type:
    return union(member for member in members(type_) if member != NONE) if allows_none(type_) else type_
