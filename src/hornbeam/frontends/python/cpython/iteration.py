"""Iterating over a value, and taking one apart."""

from __future__ import annotations

import ast
from collections.abc import Callable

from hornbeam.frontends.python.cpython import constants, enumerations, mappings, sequences
from hornbeam.frontends.python.cpython.conversions import any_value, unknown
from hornbeam.frontends.python.cpython.layout import CONTAINERS, KEYED, SEQUENCES, Kind
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.target import Items, Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import item
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Op, Term


def source_of(lower: Lowering, value: Value, node: Located) -> Source[Value]:
    if value.walk:
        return value.walk()
    value = lower.held(lower.present(value, node))
    kind = lower.kind(value)
    if kind in SEQUENCES:
        return _counted(lower, value, lambda position: sequences.element(lower, value, position))
    if kind in KEYED:
        return keys_of(lower, value, lambda key: key)
    if kind is Kind.SIZED:
        return _counted(lower, value, lambda _: any_value(lower, "an item", lower.layout(value).element, [value]))
    reason = f"the iteration over {lower.quoted(node)}"
    return opaque_source(lower, reason, value, runs_code=not is_passive(lower, value))


def _counted(lower: Lowering, container: Value, items: Callable[[Term], Items[Value]]) -> Source[Value]:
    size = sequences.live_length(lower, container)  # a `for` sees its list grow and shrink
    return Source(lambda position: position < size, items, size)


def keys_of(lower: Lowering, container: Value, items: Callable[[Value], Items[Value]]) -> Source[Value]:
    return _counted(lower, container, lambda _: items(mappings.some_key(lower, container)))


def opaque_source(lower: Lowering, reason: str, iterable: Value, *, runs_code: bool) -> Source[Value]:
    element = lower.semantics.iterated(iterable.type)
    handed, writes = lower.references([iterable]), None if runs_code else NOTHING
    lower.unmodelled(reason, (), handed, writes)

    def more(_: Term) -> Term:
        lower.unmodelled(reason, (), handed, writes)
        return lower.choose(BOOL)

    return Source(more, lambda _: any_value(lower, f"an item from {reason}", element))


def begin_turn(lower: Lowering, source: Source[Value], counter: Term) -> None:
    """A counter stops at the end of what it walks, so after the loop it is known exactly."""
    if source.turns is not None and source.step.op is Op.CONST and abs(source.step.value) == 1:
        passed = (counter - source.first) * source.step
        lower.emit(ir.Assume(passed <= source.turns, if_unchanged=source.turns))


def is_passive(lower: Lowering, value: Value) -> bool:
    """Whether iterating over it, or taking its length, runs no code but the library's."""
    if enumerations.named_by(lower, value.type):
        return True
    return value.walk is not None or lower.kind(value) in CONTAINERS or lower.layout(value).is_inert


def contents(lower: Lowering, value: Value) -> list[Value]:
    """Stand-ins for the objects that a container holds, to be handed on without the container itself."""
    layout = lower.layout(value)
    if layout.kind not in CONTAINERS:
        return [value]
    return [Value(item(value.term, layout.items, 0), layout.item)]


def some_item(lower: Lowering, container: Value) -> Value:
    """Any item of a container that has one."""
    if lower.kind(container) in KEYED:
        return mappings.some_key(lower, container)
    if lower.kind(container) not in SEQUENCES:
        return any_value(lower, "an item", lower.semantics.iterated(container.type), [container])
    position = lower.choose()
    lower.assume((position >= 0) & (position < sequences.length(lower, container)))
    return sequences.element(lower, container, position)


def unpack(lower: Lowering, place: ast.Tuple | ast.List, value: Value, node: Located) -> list[Value]:
    """A value for each of the targets."""
    star = next((position for position, part in enumerate(place.elts) if isinstance(part, ast.Starred)), None)
    count = len(place.elts) - (star is not None)
    types = [lower.type_of(part.value if isinstance(part, ast.Starred) else part) for part in place.elts]
    value = lower.held(lower.present(value, node))
    if lower.kind(value) not in CONTAINERS:
        lower.blame(place, node, value, ir.ClaimKind.UNPACK)
        reason = f"unpacking {lower.quoted(node)}"
        unknown(lower, reason, ty.NONE, [value], NOTHING if is_passive(lower, value) else None)
        return [any_value(lower, reason, type_) for type_ in types]
    size = sequences.length(lower, value)
    lower.check(place, ir.ClaimKind.UNPACK, t.eq(size, count) if star is None else size >= count, Error.ValueError)
    parts = []
    for position, type_ in enumerate(types):
        if position == star:
            parts.append(rest_of(lower, value, position, size - count, type_))
        elif lower.kind(value) in SEQUENCES:
            at = t.const(position) if star is None or position < star else size - (len(types) - position)
            parts.append(sequences.element(lower, value, at, type_))
        else:
            parts.append(some_item(lower, value))
    return list(map(lower.held, parts))


def rest_of(lower: Lowering, value: Value, start: int, count: Term, type_: Type) -> Value:
    type_ = type_ if lower.layouts(type_).kind is Kind.LIST else lower.builtin_type("list", ty.UNKNOWN)
    if lower.kind(value) not in SEQUENCES:
        return sequences.new_sequence(lower, type_, count, sequences.Items(None, None))
    value = constants.stored(lower, value)
    return sequences.new_sequence(lower, type_, count, sequences.items_of(lower, value).at(lambda k: k + start))
