"""Displays of tuples, lists, sets and dictionaries, and formatted strings."""

from __future__ import annotations

import ast
from dataclasses import replace

from hornbeam.frontends.python.cpython import (
    comparisons,
    constants,
    constructors,
    iteration,
    mappings,
    operators,
    refinements,
    sequences,
    tables,
)
from hornbeam.frontends.python.cpython.conversions import any_value
from hornbeam.frontends.python.cpython.layout import KEYED, MAPPINGS, SEQUENCES, Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir.expressions import load
from hornbeam.logic import terms as t

Display = ast.Tuple | ast.List | ast.Set | ast.Dict
_MAX_STORED = 24  # keys of a literal that are stored one by one; each store is compared with all before it
_CLASSES: dict[type[ast.expr], tuple[str, frozenset[Kind]]] = {
    ast.Tuple: ("tuple", frozenset({Kind.TUPLE})),
    ast.List: ("list", frozenset({Kind.LIST})),
    ast.Set: ("set", frozenset({Kind.SET})),
    ast.Dict: ("dict", frozenset({Kind.DICT})),
}


def container_type(lower: Lowering, display: type[ast.expr], type_: Type) -> Type:
    """The type under which a display or a comprehension is made."""
    name, kinds = _CLASSES[display]
    if lower.layouts(type_).kind in kinds and len(ty.members(type_)) == 1:
        return type_
    return lower.builtin_type(name, *[ty.UNKNOWN] * (1 + (display is ast.Dict)))


def display(lower: Lowering, node: Display, type_: Type) -> Value:
    type_ = container_type(lower, type(node), type_)
    if not refinements.is_refined(type_) and (table := _from_literal(lower, node, type_)):
        return table
    if isinstance(node, ast.Dict):
        return _dictionary(lower, node, type_)
    if any(isinstance(part, ast.Starred) for part in node.elts):
        return _with_spread(lower, node, type_)
    parts = [lower.held(lower.value(part)) for part in node.elts]
    element = lower.layouts(type_).element
    slots = type_.items if isinstance(type_, ty.TupleType) else [element] * len(parts)
    for part, value, slot in zip(node.elts, parts, slots, strict=False):
        refinements.claim_store(lower, value, slot, part)
    if isinstance(node, ast.Tuple):
        return sequences.new_tuple(lower, parts, type_)
    if isinstance(node, ast.List):
        made = sequences.new_sequence(lower, type_, len(parts), sequences.listed(lower, parts, element))
    else:
        made = mappings.new_container(lower, type_)
        comparisons.look_at(lower, parts)
        for value in parts:
            mappings.put(lower, made, value)
    return replace(made, parts=tuple(parts))


def _from_literal(lower: Lowering, node: Display, type_: Type) -> Value | None:
    """A display of literals is a table if nothing can change it, and is copied from one if it is long."""
    count = len(node.keys if isinstance(node, ast.Dict) else node.elts)
    is_unchanging = node in lower.only_searched or (isinstance(node, ast.Tuple) and lower.layouts(type_).is_inert)
    is_short = count <= (constants.MAX_SPELLED if isinstance(node, ast.List) else _MAX_STORED)
    if not is_unchanging and (is_short or isinstance(node, ast.Tuple)):
        return None
    if any(isinstance(part, ast.Call) for part in ast.walk(node)):  # `literal_eval` takes `set()` for granted
        return None
    try:
        table = constants.constant_value(lower, ast.literal_eval(node), type_)
    except (ValueError, TypeError):
        return None
    if is_unchanging:
        return table
    return (
        mappings.copy(lower, table, type_) if lower.kind(table) in KEYED else constructors.copied(lower, table, type_)
    )


def _with_spread(lower: Lowering, node: ast.Tuple | ast.List | ast.Set, type_: Type) -> Value:
    """It is gathered in a list."""
    element = lower.layouts(type_).element
    list_type = type_ if isinstance(node, ast.List) else lower.builtin_type("list", element)
    gathered = sequences.new_sequence(lower, list_type, 0, sequences.NO_ITEMS)
    for part in node.elts:
        if not isinstance(part, ast.Starred):
            refinements.claim_store(lower, value := lower.value(part), element, part)
            sequences.append(lower, gathered, value)
            continue
        more = lower.present(lower.value(part.value), part.value)
        refinements.claim_store(lower, more, list_type, part)
        operators.extend(
            lower, gathered, more if lower.kind(more) in SEQUENCES else _as_list(lower, more, list_type, part)
        )
    gathered = replace(gathered, size=None)
    if isinstance(node, ast.Set):
        comparisons.look_at(lower, [gathered])
        return constructors.distinct(lower, gathered, type_)
    return (
        gathered
        if isinstance(node, ast.List)
        else constructors.copied(lower, gathered, lower.builtin_type("tuple", element))
    )


def _as_list(lower: Lowering, value: Value, type_: Type, node: ast.expr) -> Value:
    if lower.kind(value) in KEYED:
        return constructors.copied(lower, value, type_)
    return constructors.consumed(lower, lower.quoted(node), value, type_)


def _dictionary(lower: Lowering, node: ast.Dict, type_: Type) -> Value:
    made = mappings.new_container(lower, type_)
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key = lower.held(lower.value(key_node)) if key_node else None
        value = lower.value(value_node)
        refinements.claim_store(lower, value, lower.layout(made).item if key else type_, value_node)
        if key:
            comparisons.look_at(lower, [key])
            mappings.put(lower, made, key, value)
            continue
        other = lower.present(value, value_node)
        if lower.kind(other) not in MAPPINGS:
            lower.unmodelled(f"spreading out {lower.quoted(value_node)}", handed=lower.references([other]))
        else:
            tables.assume_all_keys(lower, value_node, other)
        holds = lower.references(iteration.contents(lower, other))
        mappings.grow(lower, made, other if lower.kind(other) in MAPPINGS else None, holds)
    return made


def formatted(lower: Lowering, node: ast.JoinedStr) -> Value:
    """It is at least as long as its literal text and the strings that go into it as they are."""
    shortest, is_exact = t.ZERO, True
    for part in node.values:
        if isinstance(part, ast.Constant):
            shortest += len(str(part.value))
        elif isinstance(part, ast.FormattedValue):
            value = lower.value(part.value)
            if isinstance(part.format_spec, ast.JoinedStr):
                formatted(lower, part.format_spec)
                lower.may_raise()
            comparisons.look_at(lower, [value], comparisons.FORMATTING)
            is_verbatim = value.type == lower.builtin_type("str") and part.conversion == -1 and not part.format_spec
            shortest += sequences.length(lower, value) if is_verbatim else 0
            is_exact &= is_verbatim
    text = any_value(lower, lower.quoted(node), lower.builtin_type("str"))
    size = load(text.term, lower.layout(text).length)
    lower.assume(t.eq(size, shortest) if is_exact else size >= shortest if shortest is not t.ZERO else t.TRUE)
    return text
