"""Literals, and the constants and tables that nothing in the project changes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeGuard

from hornbeam.frontends.python.cpython import floats, handles
from hornbeam.frontends.python.cpython.conversions import any_value, convert, is_literal, typed
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    FROZEN_ITEMS,
    FROZEN_LENGTH,
    INTEGERS,
    KEYED,
    MAPPINGS,
    MAX_PARTS,
    Kind,
    part_field,
)
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import NONE_VALUE, Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.constants import Constants
from hornbeam.frontends.python.semantic.interface import Constant
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.builder import choice
from hornbeam.ir.expressions import Field, as_boolean, as_integer, item, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

MAX_SPELLED = 256
"""The items of a longer table or display are known only by their bounds."""
_MAX_OPTIONS = 16  # values that an item is said to be one of
_TABLES = (tuple, list, dict, set, frozenset, range)


def is_table(constant: object) -> TypeGuard[Collection[object]]:
    return type(constant) in _TABLES


def scalar_term(constant: object) -> Term | None:
    if isinstance(constant, int):
        return t.const(int(constant))
    return t.const(handles.of_text(constant)) if isinstance(constant, str | bytes) else None


def sorted_literals(table: Collection[object]) -> list[Term]:
    """A set's own order differs from run to run, and a question must not."""
    return sorted((term for term in map(scalar_term, table) if term is not None), key=lambda term: term.value)


def constant_value(lower: Lowering, constant: object, type_: Type = ty.UNKNOWN) -> Value:
    """A table needs its type. Anything that is neither a table nor a scalar is known by its type alone."""
    if constant is None:
        return NONE_VALUE
    if type(constant) is float:
        return floats.constant(lower, constant)
    if type(constant) in (int, bool, str, bytes) and (term := scalar_term(constant)) is not None:
        term = t.const(constant) if isinstance(constant, bool) else term
        return Value(term, lower.builtin_type(type(constant).__name__), constant=Constant(constant))
    if not is_table(constant):
        return any_value(lower, "a constant", type_ if Constants.is_placeholder(constant) else ty.without_none(type_))
    type_ = ty.without_none(type_)
    if lower.layouts(type_).kind not in CONTAINERS:
        type_ = lower.builtin_type(type(constant).__name__, *[ty.UNKNOWN] * (1 + isinstance(constant, dict)))
    handle = lower.choose()
    lower.emit(ir.Store(handle, FROZEN_LENGTH, t.const(len(constant))))
    return Value(handle, type_, constant=Constant(constant))


def stored(lower: Lowering, value: Value) -> Value:
    """A table that goes into a variable or a call takes along what is known of its contents."""
    table = value.constant.value if value.constant else None
    if not is_table(table) or len(table) > MAX_SPELLED or value.term.op is not t.Op.VAR:
        return value
    layout, handle, index = lower.layout(value), value.term, lower.variable()
    terms = [term for term in map(scalar_term, table) if term is not None]
    if layout.kind in KEYED and has_plain_keys(lower, table, layout.element):
        member = as_integer(t.or_(*[t.eq(index, term) for term in sorted_literals(table)]))
        keys = Field(layout.members.name, mutable=False, is_constant=True, is_keyed=True)
        lower.emit(ir.Fill(handle, keys, t.ZERO, index, member))
    elif isinstance(table, Sequence) and len(terms) == len(table):
        lower.emit(ir.Fill(handle, FROZEN_ITEMS, t.const(len(table)), index, choice(index, terms)))
        for position, term in enumerate(terms if isinstance(table, tuple) and len(terms) <= MAX_PARTS else ()):
            lower.emit(ir.Store(handle, part_field(position), term))
    return replace(value, constant=None, size=t.const(len(table)))


def has_plain_keys(lower: Lowering, table: Collection[object], key: Type) -> bool:
    """Whether they are all of the one scalar type that the key has, so that equal integers mean equal keys."""
    wanted = {Kind.INT: int, Kind.BOOL: int, Kind.STR: str, Kind.BYTES: bytes}.get(lower.layouts(key).kind)
    return wanted is not None and all(isinstance(each, wanted) for each in table)


def contains(lower: Lowering, table: Collection[object], value: Value) -> Term | None:
    """`value in table`, if it can be stated."""
    if value.constant and not is_table(value.constant.value) and all(map(_is_scalar, table)):
        return t.const(value.constant.value in table)
    if isinstance(table, range) and lower.kind(value) in INTEGERS and table.step == 1:
        return ~lower.none_flag(value) & _within(as_integer(value.term), table.start, table.stop - 1)
    present = [each for each in table if each is not None]
    if not has_plain_keys(lower, present, value.type):
        return None
    term, is_none = as_integer(value.term), lower.none_flag(value)
    numbers = sorted({literal.value for literal in map(scalar_term, present) if literal is not None})
    runs = _runs(numbers)
    if len(runs) > MAX_SPELLED:
        return None
    found = lower.hold(t.or_(*[_within(term, low, high) for low, high in runs]))
    if lengths := [len(each) for each in present if isinstance(each, str | bytes)]:
        lower.assume(t.implies(found, _within(load(term, FROZEN_LENGTH), min(lengths), max(lengths))))
    if 0 in lengths:  # there is only one empty text
        lower.assume(t.implies(~is_none & t.eq(load(term, FROZEN_LENGTH), 0), found))
    return t.ite(is_none, len(present) < len(table), found)


def _is_scalar(constant: object) -> bool:
    return constant is None or type(constant) in (int, bool, float, str, bytes)


def _runs(numbers: list[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        first = runs.pop()[0] if runs and runs[-1][1] == number - 1 else number
        runs.append((first, number))
    return runs


def _within(term: Term, low: int, high: int) -> Term:
    return t.eq(term, low) if low == high else (term >= low) & (term <= high)


def item_at(lower: Lowering, table: Sequence[object], position: Term, type_: Type) -> Value:
    """The item at a position that is in range and not negative."""
    if position.op is t.Op.CONST and 0 <= position.value < len(table):
        return convert(lower, constant_value(lower, table[position.value], type_), type_)
    if isinstance(table, range):
        return lower.number(table.start + table.step * position)
    if 0 < len(table) <= MAX_SPELLED and lower.layouts(type_).kind is Kind.INT and all(type(x) is int for x in table):
        return lower.number(lower.hold(choice(position, [t.const(x) for x in table if isinstance(x, int)])))
    if 0 < len(table) <= _MAX_OPTIONS and lower.layouts(type_).kind is Kind.STR and has_plain_keys(lower, table, type_):
        terms = [term for term in map(scalar_term, table) if term is not None]
        return typed(lower, choice(position, terms), ty.without_none(type_))
    return one_of(lower, table, type_)


def value_at(lower: Lowering, table: Mapping[object, object], key: Value, type_: Type) -> Value:
    """The value of a key that is there."""
    if key.constant and _is_scalar(key.constant.value) and key.constant.value in table:
        return convert(lower, constant_value(lower, table[key.constant.value], type_), type_)
    return one_of(lower, table.values(), type_)


def one_of(lower: Lowering, options: Collection[object], type_: Type) -> Value:
    """Some item of a table, with the bounds that hold of them all."""
    present = [option for option in options if option is not None]
    if not all(is_table(option) or _is_scalar(option) for option in present):
        value = any_value(lower, "an item of a table", type_)
    else:
        value = typed(lower, lower.choose(), type_)
    if present:
        facts = _bounds(lower, as_integer(value.term), value.type, present)
        lower.assume(facts if value.is_none is None else value.is_none | facts)
    if lower.kind(value) in MAPPINGS and (keys := _common_keys(present)):
        members = lower.layout(value).members
        lower.assume(t.and_(*[as_boolean(item(value.term, members, key)) for key in keys]))
    may_be_none = len(present) < len(options) or any(map(Constants.is_placeholder, present))
    return value if may_be_none else replace(value, is_none=t.FALSE)


def _common_keys(options: Sequence[object]) -> list[Term]:
    """The text keys that all of these dictionaries have."""
    tables = [option for option in options if isinstance(option, dict)]
    if not tables or len(tables) < len(options):
        return []
    common = [key for key in tables[0] if type(key) in (str, bytes) and all(key in table for table in tables)]
    return sorted_literals(common[:MAX_SPELLED])


def _bounds(lower: Lowering, term: Term, type_: Type, options: Sequence[object]) -> Term:
    kind = lower.layouts(type_).kind
    if has_plain_keys(lower, options, type_) and len(distinct := dict.fromkeys(options)) <= _MAX_OPTIONS:
        return t.or_(*[is_literal(term, literal) for literal in sorted_literals(distinct)])
    numbers = [option for option in options if isinstance(option, int)]
    if kind in INTEGERS and len(numbers) == len(options):
        return _within(term, min(numbers), max(numbers))
    sized = [option for option in options if isinstance(option, str | bytes) or is_table(option)]
    if kind not in CONTAINERS or len(sized) < len(options):
        return t.TRUE
    shortest = min(map(len, sized))
    facts = [_within(load(term, FROZEN_LENGTH), shortest, max(map(len, sized)))]
    if isinstance(type_, ty.TupleType) and shortest == len(type_.items) <= MAX_PARTS:
        columns = zip(*[option for option in options if isinstance(option, tuple)], strict=False)
        for position, (part, column) in enumerate(zip(type_.items, columns, strict=False)):
            facts.append(_bounds(lower, load(term, part_field(position)), part, column))
    return t.and_(*facts)
