"""Text keys in a value of unknown type, as in `if "name" in data: data["name"]`.

Only a mapping can lack such a key: a list or a string raises `TypeError`. So each use has two cases. If the value is
a mapping it is modelled as one, and if it is not, the operation is unknown code.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from hornbeam.frontends.python.cpython.conversions import Slot
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, as_boolean, load
from hornbeam.logic import terms as t

_IS_MAPPING = Field(" is a mapping", mutable=False, is_constant=True)
_METHODS = ("__contains__", "__getitem__", "__setitem__")


def as_mapping(lower: Lowering, container: Value, key: Value) -> Value | None:
    """The container under the type of a mapping, if its own type is not known and the key is text."""
    if not isinstance(container.type, ty.Unknown) or key.is_none is not t.FALSE:
        return None
    if lower.kind(key) not in (Kind.STR, Kind.BYTES) or _has_odd_mapping(lower):
        return None
    mapping = ty.Instance(lower.semantics.library_class("typing.Mapping"), (ty.UNKNOWN, ty.UNKNOWN))
    return Value(container.term, mapping)


def may_be_guarded(lower: Lowering, node: ast.Subscript) -> bool:
    """Without a test or a store in the function, the better reason for an open claim is that the type is not known."""
    if not isinstance(lower.type_of(node.value), ty.Unknown) or lower.claims_of(node) != [ir.ClaimKind.KEY]:
        return False
    return ast.dump(node.value) in map(ast.dump, (*lower.only_searched, *lower.stored_into))


def _has_odd_mapping(lower: Lowering) -> bool:
    """Whether a class of the project may treat a key in its own way, and yet leave the lookup to the library."""
    owners = {method.owner for name in _METHODS for method in lower.semantics.methods_named(name) if method.owner}
    classes = {each for owner in owners for each in (owner, *lower.semantics.subclasses(owner))}
    return any(lower.semantics.method(ty.Instance(cls), "__getitem__").library for cls in classes)


def either_way(
    lower: Lowering, mapping: Value, modelled: Callable[[], Value], unmodelled: Callable[[], Value], type_: Type
) -> Value:
    """An object whose class is the project's counts as no mapping: its own methods say how it can fail."""
    slot = Slot(lower, type_)
    with lower.when(as_boolean(load(mapping.term, _IS_MAPPING))) as branch:
        slot.set(modelled())
    with lower.otherwise(branch):
        slot.set(unmodelled())
    return slot.value
