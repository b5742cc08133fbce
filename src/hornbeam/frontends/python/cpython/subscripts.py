"""Reading, writing and deleting items and slices."""

from __future__ import annotations

import ast
from functools import partial
from typing import NamedTuple

from hornbeam.frontends.python.cpython import (
    arrays,
    comparisons,
    enumerations,
    invoking,
    mappings,
    refinements,
    regexes,
    sequences,
    tables,
    untyped,
)
from hornbeam.frontends.python.cpython.conversions import any_value, integer, only_containers, select, unknown
from hornbeam.frontends.python.cpython.layout import (
    FROZEN_SEQUENCES,
    INTEGERS,
    MAPPINGS,
    NUMBERS,
    SEQUENCES,
    Kind,
)
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import NONE_VALUE, Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_integer, item
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Op, Term

_METHODS = {ast.Load: "__getitem__", ast.Store: "__setitem__", ast.Del: "__delitem__"}
_RESIZABLE = (Kind.LIST, Kind.BYTEARRAY)


class Slice(NamedTuple):
    start: Value
    stop: Value
    step: Value


class Subscript(NamedTuple):
    """A subscript whose operands have been worked out."""

    node: ast.Subscript
    container: Value
    at: Value | Slice

    @property
    def operands(self) -> list[Value]:
        return [self.container, *(self.at if isinstance(self.at, Slice) else [self.at])]


def evaluate(lower: Lowering, node: ast.Subscript) -> Subscript:
    container = lower.held(lower.value(node.value))
    if isinstance(node.slice, ast.Slice):
        bounds = (node.slice.lower, node.slice.upper, node.slice.step)
        index: Value | Slice = Slice(*[lower.held(lower.value(bound)) if bound else NONE_VALUE for bound in bounds])
    else:
        index = lower.held(lower.value(node.slice))
    container = lower.present(container, node.value)
    method = _METHODS[type(node.ctx)]
    return Subscript(node, only_containers(lower, container, method), index)


def checked_position(lower: Lowering, node: Located, sequence: Value, index: Term) -> Term:
    size = sequences.length(lower, sequence)
    lower.check(node, ir.ClaimKind.INDEX, sequences.is_in_range(index, size), Error.IndexError)
    return sequences.from_the_end(index, size)


def _position(lower: Lowering, subscript: Subscript) -> Term | None:
    node, container, index = subscript
    if lower.kind(container) not in SEQUENCES or isinstance(index, Slice) or lower.kind(index) not in NUMBERS:
        return None
    number = integer(lower, lower.present(index, node.slice))
    assert number is not None
    tables.assume_length(lower, node.value, container)
    return checked_position(lower, node, container, number)


def check_key(lower: Lowering, node: Located, container: Value, key: Value) -> None:
    """Only a plain dictionary or set is known to raise for a key that it lacks."""
    is_enforced = lower.kind(container) in (Kind.DICT, Kind.SET)
    lower.check(
        node, ir.ClaimKind.KEY, mappings.contains(lower, container, key), Error.KeyError, is_enforced=is_enforced
    )
    if not is_enforced:
        lower.may_raise()


def read(lower: Lowering, subscript: Subscript, type_: Type) -> Value:
    node, container, index = subscript
    kind = lower.kind(container)
    if isinstance(index, Slice):
        if kind in SEQUENCES:
            return _read_slice(lower, node, container, index, type_)
    elif (position := _position(lower, subscript)) is not None:
        return sequences.element(lower, container, position, type_)
    elif cls := enumerations.named_by(lower, container.type):
        if member := enumerations.by_name(lower, node, cls, index, type_):
            return member
    elif kind in MAPPINGS:
        tables.assume_keys(lower, node.value, container, index)
        return look_up(lower, node, tables.with_factory(lower, node.value, container), index, type_)
    elif untyped.may_be_guarded(lower, node) and (mapping := untyped.as_mapping(lower, container, index)):
        modelled = partial(look_up, lower, node, mapping, index, type_)
        unmodelled = partial(invoking.special, lower, node, "__getitem__", [container, index], type_)
        return untyped.either_way(lower, mapping, modelled, unmodelled, type_)
    elif group := regexes.group(lower, node, container, index, type_):
        return group
    return _unmodelled(lower, subscript, "__getitem__", [], type_)


def look_up(lower: Lowering, node: Located, mapping: Value, key: Value, type_: Type) -> Value:
    comparisons.look_at(lower, [key])
    kinds = lower.layouts.kinds(mapping.type)
    if kinds <= ({Kind.COUNTER} if lower.semantics.may_lack_factory() else {Kind.DEFAULT_DICT, Kind.COUNTER}):
        lower.cannot_fail(node)
    else:
        check_key(lower, node, mapping, key)
    if kinds == {Kind.DICT} or mapping.constant:
        return mappings.value_at(lower, mapping, key, type_)
    is_missing = ~mappings.contains(lower, mapping, key)
    if kinds == {Kind.COUNTER}:
        found = mappings.value_at(lower, mapping, key, type_)
        return lower.number(t.ite(is_missing, 0, as_integer(found.term))) if lower.kind(found) in INTEGERS else found
    if Kind.DEFAULT_DICT in kinds:
        with lower.when(is_missing if len(kinds) == 1 else is_missing & lower.choose(BOOL)):
            writes = NOTHING if lower.semantics.is_quiet("__missing__") else None
            mappings.put(lower, mapping, key, unknown(lower, "a default", lower.layout(mapping).item, [], writes))
        if len(kinds) == 1:
            return mappings.value_at(lower, mapping, key, type_)
    # Any mapping may be one that makes up a value for a key that it lacks.
    found, made_up = mappings.value_at(lower, mapping, key, type_), any_value(lower, "a default", type_, [])
    return select(lower, is_missing, made_up, found, found.type)


def _read_slice(lower: Lowering, node: ast.Subscript, sequence: Value, bounds: Slice, type_: Type) -> Value:
    size, step = sequences.length(lower, sequence), _step(lower, node, bounds)
    items, count = sequences.items_of(lower, sequence), None
    if step is not None and step > 0:
        start, stop = sequences.slice_limits(lower, size, bounds.start, bounds.stop)
        count, items = t.div(stop - start + step - 1, step), items.at(lambda k: start + step * k)
    elif step == -1 and bounds.start.type == bounds.stop.type == ty.NONE:
        count, items = size, items.at(lambda k: size - 1 - k)
    else:
        lower.assume(((count := lower.choose()) >= 0) & (count <= size))
        items = sequences.Items(None, None, items.holds)
    if lower.layouts(type_).kind not in SEQUENCES:
        type_ = sequence.type if lower.kind(sequence) in (Kind.STR, Kind.BYTES) else type_
    if lower.layouts(type_).kind in (*FROZEN_SEQUENCES, *_RESIZABLE) and len(ty.members(type_)) == 1:
        return sequences.new_sequence(lower, type_, count, items)
    part = any_value(lower, lower.quoted(node), type_, [sequence])
    if lower.kind(part) in SEQUENCES:
        lower.assume(t.eq(sequences.live_length(lower, part), count))
    return part


def _step(lower: Lowering, node: ast.Subscript, bounds: Slice) -> int | None:
    """Checks that it is not zero, and gives it if it is a constant."""
    step = bounds.step
    if lower.kind(step) is Kind.NONE:
        lower.cannot_fail(node)
        return 1
    if lower.kind(step) not in NUMBERS:
        lower.blame(node, node, step)
        lower.may_raise()
        return None
    number = as_integer(step.term)
    lower.check(node, ir.ClaimKind.VALUE, lower.none_flag(step) | ~t.eq(number, 0), Error.ValueError)
    return number.value if number.op is Op.CONST and step.is_none is t.FALSE else None


def write(lower: Lowering, subscript: Subscript, value: Value) -> None:
    node, container, index = subscript
    kind = lower.kind(container)
    if isinstance(index, Slice):
        if kind in _RESIZABLE and lower.kind(value) in SEQUENCES and _step(lower, node, index) == 1:
            sequences.accept(lower, container, value)
            start, stop = sequences.slice_limits(lower, sequences.length(lower, container), index.start, index.stop)
            count, items = sequences.length(lower, value), sequences.items_of(lower, value)
            refinements.claim_store(lower, value, container.type, node)
            sequences.splice(lower, container, start, stop, count, items)
            return
    elif kind in MAPPINGS:
        lower.cannot_fail(node)
        comparisons.look_at(lower, [index])
        refinements.claim_store(lower, value, lower.layout(container).item, node)
        mappings.put(lower, container, index, value)
        return
    elif (mapping := untyped.as_mapping(lower, container, index)) and not lower.claims_of(node):
        modelled = partial(_put_unseen, lower, mapping, index, value)
        unmodelled = partial(invoking.special, lower, node, "__setitem__", [container, index, value], ty.NONE)
        untyped.either_way(lower, mapping, modelled, unmodelled, ty.NONE)
        return
    elif kind in SEQUENCES - FROZEN_SEQUENCES and lower.kind(index) in NUMBERS:
        sequences.accept(lower, container, value)  # a bytearray refuses the value before it looks at the index
        position = _position(lower, subscript)
        assert position is not None
        refinements.claim_store(lower, value, lower.layout(container).item, node)
        sequences.set_item(lower, container, position, value)
        return
    _unmodelled(lower, subscript, "__setitem__", [value], ty.NONE)


def _put_unseen(lower: Lowering, mapping: Value, key: Value, value: Value) -> Value:
    lower.may_raise()
    lower.escape([value])
    mappings.put(lower, mapping, key, value)
    return NONE_VALUE


def delete(lower: Lowering, subscript: Subscript) -> None:
    node, container, index = subscript
    kind = lower.kind(container)
    if isinstance(index, Slice):
        if kind in _RESIZABLE and _step(lower, node, index) == 1:
            start, stop = sequences.slice_limits(lower, sequences.length(lower, container), index.start, index.stop)
            sequences.splice(lower, container, start, stop, t.ZERO, sequences.NO_ITEMS)
            return
    elif kind in MAPPINGS:
        comparisons.look_at(lower, [index])
        if kind is Kind.COUNTER:
            lower.cannot_fail(node)
        else:
            check_key(lower, node, container, index)
        mappings.discard(lower, node, container, index)
        return
    elif kind in (*_RESIZABLE, Kind.DEQUE, Kind.SEQUENCE) and (position := _position(lower, subscript)) is not None:
        position = lower.hold(position)
        sequences.splice(lower, container, position, position + 1, t.ZERO, sequences.NO_ITEMS)
        return
    _unmodelled(lower, subscript, "__delitem__", [], ty.NONE)


def _unmodelled(lower: Lowering, subscript: Subscript, method: str, more: list[Value], type_: Type) -> Value:
    node, container, index = subscript
    kind = lower.kind(container)
    if kind is Kind.ARRAY and method != "__delitem__":
        return arrays.access(lower, node, container, subscript.operands[1:], more, type_)
    if kind in SEQUENCES and not isinstance(index, Slice):
        lower.blame(node, node.slice, index)
    else:
        lower.blame(node, node.value, container)
    if method == "__getitem__" and (kind in SEQUENCES or lower.layout(container).is_inert):
        lower.may_raise()
        holds = Value(item(container.term, lower.layout(container).items, 0), lower.layout(container).item)
        return any_value(lower, lower.quoted(node), type_, [holds])
    if method != "__getitem__":
        sequences.forget_ahead(lower, container)
    key = any_value(lower, "a slice", ty.UNKNOWN, index) if isinstance(index, Slice) else index
    return invoking.special(lower, node, method, [container, key, *more], type_)
