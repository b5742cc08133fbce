"""A Python value while it is being lowered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from hornbeam.frontends.python.cpython import handles
from hornbeam.frontends.python.lower.target import Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Constant
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


@dataclass(frozen=True, slots=True)
class Value:
    """Its terms read no heap, so only an assignment to a variable that they mention can change them."""

    term: Term
    """A Boolean if the type is `bool`, and otherwise an integer."""
    type: ty.Type
    is_none: Term | None = t.FALSE
    """None if that is not followed, as for most values of unknown type."""

    # What is known only until the value is stored somewhere.
    constant: Constant | None = None
    parts: tuple[Value, ...] | None = None
    """The items of a display."""
    size: Term | None = None
    """The length of a container that has just been made."""
    bounds: tuple[Term, Term] | None = None
    """Where a range with the step 1 starts and stops."""
    keys_of: Value | None = None
    """The mapping of whose keys this is a view."""
    walk: Callable[[], Source[Value]] | None = None
    """How to iterate over it without running unknown code, as for a view of a dictionary."""


NONE_VALUE = Value(t.const(handles.NONE), ty.NONE, t.TRUE, Constant(None))


@dataclass(slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)
    """What `*` and `**` spread out, and the positional arguments after a `*`, whose places are not known."""

    @property
    def values(self) -> list[Value]:
        return [*self.positional, *self.keywords.values(), *self.spread]

    def after(self, first: Value) -> Arguments:
        return Arguments([first, *self.positional], self.keywords, self.spread)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What was so when a copy of a container's keys was made."""

    container: Value
    removals: Term
    has_pairs: bool
    """Whether each key comes with its value."""
