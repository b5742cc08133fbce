"""Strings, tuples, lists and their like, by length and item."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from hornbeam.frontends.python.cpython import constants, handles, refinements
from hornbeam.frontends.python.cpython.conversions import any_value, convert, may_be_none, typed
from hornbeam.frontends.python.cpython.layout import (
    ANY_ITEMS,
    CONTAINERS,
    FROZEN_LENGTH,
    FROZEN_SEQUENCES,
    INTEGERS,
    MAX_PARTS,
    NUMBERS,
    Kind,
    none_flags,
    part_field,
)
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.cpython.variables import read_field
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.builder import choice
from hornbeam.ir.expressions import as_integer, item, load, maximum, minimum
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Op, Operand, Term

_BYTE_KINDS = {Kind.BYTES, Kind.BYTEARRAY}


Column: TypeAlias = Callable[[Term], Term]


class Items(NamedTuple):
    """Items as functions of their position, which read the heap as it is when they are used."""

    term: Column | None
    """None if they are not known."""
    is_none: Column | None
    holds: tuple[Term, ...] = ()
    """Terms that lead to every object among them."""

    def at(self, position: Callable[[Term], Term]) -> Items:
        term, is_none = self.term, self.is_none
        return Items(term and (lambda k: term(position(k))), is_none and (lambda k: is_none(position(k))), self.holds)

    def until(self, end: Term, rest: Items) -> Items:
        """These up to a position, and the others from there on."""

        def joined(first: Column | None, second: Column | None) -> Column | None:
            return first and second and (lambda k: t.ite(k < end, first(k), second(k)))

        return Items(joined(self.term, rest.term), joined(self.is_none, rest.is_none), self.holds + rest.holds)


NO_ITEMS = Items(lambda k: t.ZERO, lambda k: t.ZERO)


def live_length(lower: Lowering, value: Value) -> Term:
    """A term that reads the length anew wherever it is used."""
    if value.constant and isinstance(value.constant.value, Sequence | dict | set | frozenset):
        return t.const(len(value.constant.value))
    if isinstance(value.type, ty.TupleType):
        return t.const(len(value.type.items))
    return load(value.term, lower.layout(value).length)


def length(lower: Lowering, value: Value) -> Term:
    if value.size is not None and lower.kind(value) in FROZEN_SEQUENCES:
        return value.size
    return lower.hold(live_length(lower, value))


def items_of(lower: Lowering, value: Value) -> Items:
    layout = lower.layout(value)
    if value.constant and isinstance(table := value.constant.value, Sequence):
        terms = [constants.scalar_term(each) for each in table] if len(table) <= constants.MAX_SPELLED else [None]
        known = [term for term in terms if term is not None]
        return Items((lambda k: choice(k, known)) if len(known) == len(terms) else None, None)
    holds = () if lower.layouts(layout.item).is_inert else (item(value.term, layout.items, 0),)
    if layout.kind is Kind.BUFFER:
        return Items(None, None, holds)
    flags = none_flags(layout.items)
    is_none = (lambda k: item(value.term, flags, k)) if may_be_none(layout.item) else NO_ITEMS.is_none
    return Items(lambda k: item(value.term, layout.items, k), is_none, holds)


def listed(lower: Lowering, values: Sequence[Value], type_: Type) -> Items:
    """These values as items of this type."""
    values = [lower.held(convert(lower, constants.stored(lower, value), type_)) for value in values]
    holds = tuple(lower.references(values))
    if len(values) > constants.MAX_SPELLED:
        return Items(None, None, holds)
    terms = [as_integer(value.term) for value in values]
    flags = [as_integer(lower.none_flag(value)) for value in values] if may_be_none(type_) else []
    return Items(lambda k: choice(k, terms), lambda k: choice(k, flags), holds)


def element(lower: Lowering, sequence: Value, position: Term, type_: Type | None = None) -> Value:
    """The item at a position that is in range and not negative."""
    layout = lower.layout(sequence)
    is_fixed = position.op is Op.CONST and all(isinstance(each, ty.TupleType) for each in ty.members(sequence.type))
    if type_ is None or isinstance(type_, ty.Unknown):
        type_ = _part_type(sequence.type, position.value) if is_fixed else layout.item
    if sequence.parts is not None and position.op is Op.CONST and 0 <= position.value < len(sequence.parts):
        return convert(lower, sequence.parts[position.value], type_)
    if sequence.constant and isinstance(sequence.constant.value, Sequence):
        return constants.item_at(lower, sequence.constant.value, position, type_)
    if is_fixed and 0 <= position.value < MAX_PARTS:
        return refinements.assume(lower, read_field(lower, sequence.term, part_field(position.value), type_))
    kinds = lower.layouts.kinds(sequence.type)
    if layout.kind is Kind.BUFFER:
        value = any_value(lower, "an item of a buffer", type_, [sequence])
    else:
        flag = item(sequence.term, none_flags(layout.items), position)
        value = typed(lower, item(sequence.term, layout.items, position), type_, flag)
    if kinds <= _BYTE_KINDS and lower.kind(value) is Kind.INT:
        lower.assume((value.term >= 0) & (value.term <= 255))
    elif kinds == {Kind.STR}:
        lower.assume(is_character(value.term))
        return replace(value, size=t.ONE)
    return refinements.assume(lower, value)


def is_character(handle: Term) -> Term:
    in_range = (handle >= handles.FIRST_CHARACTER) & (handle <= handles.LAST_CHARACTER)
    return in_range & t.eq(load(handle, FROZEN_LENGTH), 1)


def _part_type(tuples: Type, position: int) -> Type:
    fixed = [each for each in ty.members(tuples) if isinstance(each, ty.TupleType)]
    return ty.union(each.items[position] for each in fixed if 0 <= position < len(each.items))


def new_sequence(lower: Lowering, type_: Type, size: Operand, items: Items) -> Value:
    layout = lower.layouts(type_)
    is_frozen = layout.kind in FROZEN_SEQUENCES
    reference = lower.choose() if is_frozen and layout.is_inert else lower.temporary()
    if not (is_frozen and layout.is_inert):
        lower.emit(ir.New(reference, is_value=is_frozen))
    sequence = Value(reference, type_, size=lower.hold(t.as_term(size)))
    assert sequence.size is not None
    _set_contents(lower, sequence, sequence.size, items, is_new=True)
    return sequence


def new_tuple(lower: Lowering, parts: Sequence[Value], type_: Type | None = None) -> Value:
    if not isinstance(type_, ty.TupleType) or len(type_.items) != len(parts):
        type_ = ty.TupleType(tuple(part.type for part in parts))
    parts = [lower.held(convert(lower, part, wanted)) for part, wanted in zip(parts, type_.items, strict=True)]
    plain = replace(type_, cls=None)
    made = new_sequence(lower, plain, len(parts), listed(lower, parts, lower.layouts(plain).item))
    for position, part in enumerate(parts[:MAX_PARTS]):
        lower.emit(ir.Store(made.term, part_field(position), as_integer(part.term)))
        if may_be_none(part.type):
            lower.emit(ir.Store(made.term, none_flags(part_field(position)), as_integer(lower.none_flag(part))))
    return replace(made, type=type_, parts=tuple(parts))


def rearrange(lower: Lowering, sequence: Value, items: Items) -> None:
    """The same items in another order."""
    _set_items(lower, sequence, length(lower, sequence), items, is_new=False)


def _set_contents(lower: Lowering, sequence: Value, size: Term, items: Items, *, is_new: bool = False) -> None:
    layout = lower.layout(sequence)
    _set_items(lower, sequence, size, items, is_new=is_new)
    if not is_new:
        lower.emit(ir.Forget(sequence.term, layout.members, True))
    lower.emit(ir.Store(sequence.term, layout.length, size))


def _set_items(lower: Lowering, sequence: Value, size: Term, items: Items, *, is_new: bool) -> None:
    layout, reference = lower.layout(sequence), sequence.term
    columns = [(layout.items, items.term)] + [(none_flags(layout.items), items.is_none)] * may_be_none(layout.item)
    for field, column in columns:
        if column is not None and layout.kind is not Kind.BUFFER:
            index = lower.variable()
            lower.emit(ir.Fill(reference, field, size, index, column(index)))
        elif not (is_new and lower.layouts(layout.item).is_inert):
            lower.emit(ir.Forget(reference, field, True, items.holds))


def splice(lower: Lowering, sequence: Value, start: Term, stop: Term | None, count: Term, new: Items) -> None:
    """Put `count` new items in the place of those from `start` up to `stop`, or with None, up to the end."""
    size, old = length(lower, sequence), items_of(lower, sequence)
    rest = new.at(lambda k: k - start)
    if stop is not None:
        later = old.at(lambda k: k - count + stop - start)
        rest = later if count is t.ZERO else rest.until(start + count, later)
    _set_contents(
        lower, sequence, lower.hold(start + count + (0 if stop is None else size - stop)), old.until(start, rest)
    )


def set_item(lower: Lowering, sequence: Value, position: Term, value: Value, *, appends: bool = False) -> None:
    layout = lower.layout(sequence)
    if layout.kind is Kind.BUFFER:
        lower.unmodelled(
            "a write to a buffer", handed=lower.references([sequence, value]), writes=frozenset({ANY_ITEMS})
        )
        return
    value = convert(lower, constants.stored(lower, value), layout.item)
    if may_be_none(layout.item):
        flag = as_integer(lower.none_flag(value))
        lower.emit(ir.StoreItem(sequence.term, none_flags(layout.items), position, flag, appends))
    lower.emit(ir.StoreItem(sequence.term, layout.items, position, as_integer(value.term), appends))
    lower.emit(ir.Forget(sequence.term, layout.members, True))


def accept(lower: Lowering, sequence: Value, value: Value) -> None:
    """A bytearray refuses what is no byte."""
    if lower.kind(sequence) is Kind.BYTEARRAY and lower.kind(value) in INTEGERS:
        number = as_integer(value.term)
        lower.raise_if((number < 0) | (number > 255), Error.ValueError.value)
    elif lower.kind(sequence) is not Kind.LIST:
        lower.may_raise()


def append(lower: Lowering, sequence: Value, value: Value) -> None:
    size = length(lower, sequence)
    set_item(lower, sequence, size, value, appends=True)
    lower.emit(ir.Store(sequence.term, lower.layout(sequence).length, size + 1))


def forget(lower: Lowering, container: Value, holds: Iterable[Term], *, keeps_length: bool = False) -> None:
    """The container has changed in some way. It holds what it held, and what these terms lead to."""
    layout = lower.layout(container)
    fields = [layout.items, layout.members] + [none_flags(layout.items)] * may_be_none(layout.item)
    for field in fields:
        lower.emit(ir.Forget(container.term, field, True, tuple(holds) if field == layout.items else ()))
    if not keeps_length:
        lower.emit(ir.Forget(container.term, layout.length, False))


def forget_ahead(lower: Lowering, container: Value, *, keeps_length: bool = False) -> None:
    """Before unknown code that changes the container. Such code is taken to keep a class's invariant if that holds
    when it starts, since it cannot reach the containers that the class owns. This one it is handed."""
    if lower.function.owner and lower.kind(container) in CONTAINERS - FROZEN_SEQUENCES:
        forget(lower, container, (), keeps_length=keeps_length)


def from_the_end(index: Term, size: Term) -> Term:
    return t.ite(index < 0, index + size, index)


def is_in_range(index: Term, size: Term) -> Term:
    return (-size <= index) & (index < size)


def clamped(bound: Term, size: Term) -> Term:
    return t.ite(bound < 0, maximum(bound + size, 0), minimum(bound, size))


def slice_limits(lower: Lowering, size: Term, start: Value, stop: Value) -> tuple[Term, Term]:
    """Where a slice with a positive step starts and stops."""

    def limit(bound: Value, default: Term) -> Term:
        if lower.kind(bound) is Kind.NONE:
            return default
        number = as_integer(bound.term) if lower.kind(bound) in NUMBERS else lower.choose()
        return lower.hold(t.ite(lower.none_flag(bound), default, clamped(number, size)))

    first, last = limit(start, t.ZERO), limit(stop, size)
    return first, last if first is t.ZERO or last is size else lower.hold(maximum(first, last))
