"""Names, fields and elements, as things to read and to assign to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hornbeam.frontends.nikaia import lists
from hornbeam.frontends.nikaia import types as ty
from hornbeam.frontends.nikaia.context import Context, Local
from hornbeam.frontends.nikaia.syntax import Node
from hornbeam.frontends.nikaia.types import Type, Value
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_integer
from hornbeam.logic import terms as t


class Place(NamedTuple):
    type: Type
    read: Callable[[], Value]
    write: Callable[[Value, Node], None]


def root(lower: Context, node: Node) -> Local | None:
    while node.kind in ("field", "index", "group"):
        node = node.parts[0]
    return lower.scope.get(node.value) if node.kind == "name" else None


def is_mutable(lower: Context, node: Node) -> bool:
    is_view = node.kind == "index" and node.parts[-1].kind == "range"
    return bool((local := root(lower, node)) and local.mutable and not is_view)


def owned(lower: Context, node: Node, value: Value, moves: bool = True) -> Value:
    """A struct or tuple of numbers taken from a name is copied; anything else is moved, and not seen again."""
    flat = value.type.kind in ("struct", "tuple") and all(
        p.is_integer or p == ty.BOOL for p in lower.members(value.type).values()
    )
    return lower.clone(value, node) if flat and moves and node.kind in ("name", "field") else value


def place(lower: Context, node: Node) -> Place:
    if node.kind == "group":
        return place(lower, node.parts[0])
    if node.kind == "name" and node.value in lower.scope:
        return _local(lower, node, lower.scope[node.value])
    if node.kind not in ("field", "index") or len(node.parts) != 1 + (node.kind == "index"):
        raise lower.error(
            node, f"`{lower.text(node)}` is not {'defined' if node.kind == 'name' else 'a name, a field or an element'}"
        )
    owner = lower.held(lower.expression(node.parts[0]))
    if node.kind == "field" and owner.type.kind in ("struct", "tuple"):
        if (type_ := lower.members(owner.type).get(node.value)) is None:
            raise lower.error(node, f"{owner.type} has no field `{node.value}`")

        def store(value: Value, source: Node) -> None:
            lower.emit(
                ir.Store(
                    owner.term, ty.member(owner.type, node.value), as_integer(lower.convert(value, type_, source).term)
                )
            )

        return Place(type_, lambda: lower.part(owner, node.value, type_), store)
    others = [lower.expression(part) for part in node.parts[1:]]
    if node.kind == "index" and owner.type.kind in ("list", "text"):
        at = lists.position(lower, node, owner, others[0])

        def store_item(value: Value, source: Node) -> None:
            if owner.type == ty.TEXT:
                raise lower.error(node, "the bytes of a text cannot be assigned")
            lists.store(lower, node, owner, at, lists.accepted(lower, owner, value, source))

        return Place(owner.type.args[0] if owner.type.args else ty.U8, lambda: lower.element(owner, at), store_item)
    what = f"`{lower.text(node)}`"
    if node.kind == "index":
        lower.check(node, "index", lower.unknown(node, what, ty.BOOL, pure=True).term)

    def touch(*values: Value) -> Value:
        return lower.unknown(node, what, handed=[owner, *others, *values])

    return Place(ty.UNKNOWN, touch, lambda value, source: (touch(value), None)[1])


def _local(lower: Context, node: Node, local: Local) -> Place:
    def read() -> Value:
        if local.initialised is not t.TRUE:
            lower.check(node, "initialized", local.initialised)
        return Value(local.read(), local.type)

    def write(value: Value, source: Node) -> None:
        local.write(lower.convert(value, local.type, source, "operand").term)
        if local.initialised is not t.TRUE:
            lower.assign(local.initialised, True)
            lower.unassigned.pop(local, None)

    return Place(local.type, read, write)


def overwrite(lower: Context, target: Value, source: t.Term) -> None:
    """Assign a whole list or struct that belongs to somebody else, who must see the change."""
    new = Value(lower.hold(source), target.type)
    if target.type.kind == "list":
        lower.refill(target, lower.length(new), lambda k: lower.raw_item(new, k))
    for name, type_ in lower.members(target.type).items():
        lower.emit(ir.Store(target.term, ty.member(target.type, name), as_integer(lower.part(new, name, type_).term)))
