"""Arithmetic, and the binary operators of sequences, sets and objects."""

from __future__ import annotations

import ast
from collections.abc import Callable

from hornbeam.frontends.python.cpython import comparisons, floats, mappings, sequences, sets, subscripts
from hornbeam.frontends.python.cpython.constants import constant_value
from hornbeam.frontends.python.cpython.conversions import any_value, unknown
from hornbeam.frontends.python.cpython.layout import (
    FROZEN_SEQUENCES,
    INTEGERS,
    KEYED,
    MAPPINGS,
    NUMBERS,
    SEQUENCES,
    SUBSTRINGS,
    Kind,
)
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.mappings import give_up_on_pairs
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.patterns import percent_keys
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import apply, as_boolean, as_integer, item, load, maximum
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Op, Term

_ON_INTEGERS: dict[type[ast.operator], Callable[[Term, Term], Term]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.FloorDiv: lambda a, b: apply("floor_div", a, b),
    ast.Mod: lambda a, b: apply("floor_mod", a, b),
    ast.Pow: lambda a, b: apply("power", a, b),
    ast.LShift: lambda a, b: apply("shift_left", a, b),
    ast.RShift: lambda a, b: apply("shift_right", a, b),
    ast.BitAnd: lambda a, b: apply("bit_and", a, b),
    ast.BitOr: lambda a, b: apply("bit_or", a, b),
    ast.BitXor: lambda a, b: apply("bit_xor", a, b),
}
_ON_BOOLEANS: dict[type[ast.operator], Callable[[Term, Term], Term]] = {
    ast.BitAnd: t.and_,
    ast.BitOr: t.or_,
    ast.BitXor: lambda a, b: ~t.eq(a, b),
}
_GROWING = (Kind.LIST, Kind.BYTEARRAY)


def binary(lower: Lowering, node: ast.BinOp | ast.AugAssign, left: Value, right: Value, type_: Type) -> Value:
    nodes = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    left = lower.present(left, nodes[0])
    if isinstance(node.op, ast.Mod) and lower.layouts.kinds(left.type) <= {Kind.STR, Kind.BYTES, Kind.BYTEARRAY}:
        _take_named_fields(lower, node, nodes, left, right)
        comparisons.look_at(lower, [right], comparisons.FORMATTING)
        lower.may_raise()
        return any_value(lower, lower.quoted(node), type_)
    right = lower.present(right, nodes[1])
    give_up_on_pairs(lower, node)
    kinds = {lower.kind(left), lower.kind(right)}
    if kinds <= NUMBERS and not isinstance(node.op, ast.MatMult):
        return arithmetic(lower, node, node.op, left, right, type_)
    if result := _on_containers(lower, node, left, right, type_):
        lower.cannot_fail(node)
        return result
    return _on_objects(lower, node, nodes, left, right, type_)


def _take_named_fields(
    lower: Lowering, node: ast.BinOp | ast.AugAssign, nodes: tuple[ast.expr, ast.expr], template: Value, table: Value
) -> None:
    """For `"%(name)s" % table`."""
    keys = percent_keys(template.constant.value) if template.constant else None
    if keys == []:
        lower.cannot_fail(node)
    elif not lower.is_listed(node, ir.ClaimKind.KEY):
        lower.cannot_fail(node)
        mappings.look_up_unseen(lower, node, [table])
    elif lower.kind(table) not in MAPPINGS:
        lower.blame(node, nodes[1], table)
        mappings.look_up_unseen(lower, node, [table])
    elif keys is None:
        lower.give_up(node, f"the format {lower.quoted(nodes[0])} is not a constant, so it may ask for any key")
        lower.unmodelled(f"the fields of {lower.quoted(node)}", handed=lower.references([table]))
    else:
        for key in keys:
            subscripts.look_up(lower, node, table, constant_value(lower, key), ty.UNKNOWN)


def arithmetic(lower: Lowering, node: Located, op: ast.operator, left: Value, right: Value, type_: Type) -> Value:
    check_operands(lower, node, op, left, right)
    if left.term.sort == right.term.sort == BOOL and type(op) in _ON_BOOLEANS:
        return lower.number(_ON_BOOLEANS[type(op)](left.term, right.term))
    if isinstance(op, ast.Div):
        return floats.result(lower)
    a, b = as_integer(left.term), as_integer(right.term)
    exact, is_exact = _ON_INTEGERS[type(op)](a, b), floats.is_int(lower, left) & floats.is_int(lower, right)
    if isinstance(op, ast.Pow) and lower.layouts(type_).kind not in INTEGERS:
        is_exact &= b >= 0
    if is_exact is t.TRUE:
        return lower.number(exact)
    if isinstance(op, ast.Pow) and lower.layouts(type_).kind not in NUMBERS:  # it may be a complex number
        return any_value(lower, lower.quoted(node), type_)
    result = floats.result(lower, exact, is_exact)
    if isinstance(op, ast.Add):  # rounding cannot change the sign of a sum whose parts agree in sign
        neither_negative = t.and_(*[floats.is_positive(lower, part, or_zero=True) for part in (left, right)])
        either_positive = floats.is_positive(lower, left) | floats.is_positive(lower, right)
        lower.assume(t.implies(neither_negative, floats.is_positive(lower, result, or_zero=True)))
        lower.assume(t.implies(neither_negative & either_positive, floats.is_positive(lower, result)))
    return result


def check_operands(lower: Lowering, node: Located, op: ast.operator, left: Value, right: Value) -> None:
    if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod):
        is_literal = right.constant is not None and bool(right.constant.value)
        is_safe = t.TRUE if is_literal else ~floats.is_zero(lower, right)
        lower.check(node, ir.ClaimKind.DIVISION, is_safe, Error.ZeroDivisionError)
    elif isinstance(op, ast.Pow):
        is_natural = (
            right.constant is not None and isinstance(right.constant.value, float) and right.constant.value >= 0
        )
        is_safe = t.TRUE if is_natural else floats.is_positive(lower, right, or_zero=True)
        is_safe = is_safe if is_safe is t.TRUE else is_safe | ~floats.is_zero(lower, left)
        lower.check(node, ir.ClaimKind.DIVISION, is_safe, Error.ZeroDivisionError)
    elif isinstance(op, ast.LShift | ast.RShift):
        lower.check(node, ir.ClaimKind.SHIFT, as_integer(right.term) >= 0, Error.ValueError)


def _on_containers(
    lower: Lowering, node: ast.BinOp | ast.AugAssign, left: Value, right: Value, type_: Type
) -> Value | None:
    a, b, made = lower.kind(left), lower.kind(right), lower.layouts(type_).kind
    is_in_place = isinstance(node, ast.AugAssign) and a not in FROZEN_SEQUENCES and a not in NUMBERS
    makes_a_set = not is_in_place and made is Kind.SET and sets.are_sets(lower, left, right)
    if makes_a_set and (combined := sets.combined(lower, node.op, left, right, type_)):
        return combined
    if a in KEYED and b in KEYED and Kind.MAPPING not in (a, b):
        return _on_keyed(lower, node, left, right, type_)
    if isinstance(node.op, ast.Add) and a in _GROWING and is_in_place and b in SEQUENCES:
        extend(lower, left, right)
        return left
    if is_in_place or made not in (*FROZEN_SEQUENCES, *_GROWING):
        return None
    if isinstance(node.op, ast.Add) and {a, b} <= {*FROZEN_SEQUENCES, *_GROWING}:
        return concatenate(lower, left, right, type_)
    sequence, times = (right, left) if a in INTEGERS else (left, right)
    if isinstance(node.op, ast.Mult) and lower.kind(sequence) is made and lower.kind(times) in INTEGERS:
        size, items = sequences.length(lower, sequence), sequences.items_of(lower, sequence)
        size = size if sequence.size is None else sequence.size
        repeated = items.at(lambda k: t.ite(t.eq(size, 1), 0, t.mod(k, size)))
        return sequences.new_sequence(lower, type_, size * maximum(as_integer(times.term), 0), repeated)
    return None


def concatenate(lower: Lowering, left: Value, right: Value, type_: Type) -> Value:
    middle = sequences.length(lower, left)
    items = sequences.items_of(lower, left).until(middle, sequences.items_of(lower, right).at(lambda k: k - middle))
    joined = sequences.new_sequence(lower, type_, middle + sequences.length(lower, right), items)
    if lower.kind(left) is lower.kind(right) is lower.kind(joined) is Kind.STR:
        part = lower.variable()
        is_in_either = t.or_(*[as_boolean(item(side.term, SUBSTRINGS, part)) for side in (left, right)])
        otherwise = item(lower.choose(), SUBSTRINGS, part)
        lower.emit(ir.Fill(joined.term, SUBSTRINGS, t.ZERO, part, t.ite(is_in_either, 1, otherwise)))
    return joined


def extend(lower: Lowering, sequence: Value, more: Value) -> None:
    if lower.kind(sequence) is Kind.BYTEARRAY:
        lower.may_raise()
    count, items = sequences.length(lower, more), sequences.items_of(lower, more)
    sequences.splice(lower, sequence, sequences.length(lower, sequence), None, count, items)


def _on_keyed(lower: Lowering, node: ast.BinOp | ast.AugAssign, left: Value, right: Value, type_: Type) -> Value:
    comparisons.look_at(lower, [left, right])
    holds = [item(side.term, lower.layout(side).items, 0) for side in (left, right)]
    is_union = isinstance(node.op, ast.BitOr) and Kind.COUNTER not in (lower.kind(left), lower.kind(right))
    if isinstance(node, ast.AugAssign):  # a set changes in place, and a frozen one is replaced
        mappings.note_removal(lower, left)
        sequences.forget(lower, left, holds)
    if not is_union or lower.layouts(type_).kind not in KEYED or isinstance(node, ast.AugAssign):
        return unknown(lower, lower.quoted(node), type_, [left, right], NOTHING)
    union = mappings.copy(lower, left, type_)
    mappings.grow(lower, union, right, holds)
    lower.assume(load(union.term, lower.layout(union).length) >= sequences.length(lower, right))
    return union


def _on_objects(
    lower: Lowering,
    node: ast.BinOp | ast.AugAssign,
    nodes: tuple[ast.expr, ast.expr],
    left: Value,
    right: Value,
    type_: Type,
) -> Value:
    kinds = {lower.kind(left), lower.kind(right)}
    if lower.kind(right) in NUMBERS and lower.kind(left) is not Kind.OBJECT and not isinstance(node.op, ast.Pow):
        # No number of any class fails on such an operand, and a run may get past one that fails for an `int`.
        _claim_only(lower, node, right)
    elif all(_is_path(member) for member in ty.members(left.type)):
        lower.cannot_fail(node)
    else:
        blamed = 0 if lower.kind(left) not in NUMBERS else 1
        lower.blame(node, nodes[blamed], (left, right)[blamed])
    if all(lower.layout(value).is_inert for value in (left, right)) or (
        kinds <= SEQUENCES | NUMBERS and isinstance(node, ast.BinOp)
    ):
        lower.may_raise()
        return any_value(lower, lower.quoted(node), type_, [left, right])
    return unknown(lower, lower.quoted(node), type_, [left, right])


def _is_path(type_: Type) -> bool:
    return isinstance(type_, ty.Instance) and type_.cls.name.startswith("pathlib.")


def _claim_only(lower: Lowering, node: ast.BinOp | ast.AugAssign, right: Value) -> None:
    if isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
        is_safe = ~floats.is_zero(lower, right)
        lower.check(node, ir.ClaimKind.DIVISION, is_safe, Error.ZeroDivisionError, is_enforced=False)
    elif isinstance(node.op, ast.LShift | ast.RShift):
        is_safe = floats.is_positive(lower, right, or_zero=True)
        lower.check(node, ir.ClaimKind.SHIFT, is_safe, Error.ValueError, is_enforced=False)


def unary(lower: Lowering, node: ast.UnaryOp, value: Value, type_: Type) -> Value:
    value = lower.present(value, node.operand)
    if lower.kind(value) in INTEGERS:
        number = as_integer(value.term)
        result_of = {ast.USub: -number, ast.Invert: -number - 1, ast.UAdd: number}
        term = result_of[type(node.op)]
        return constant_value(lower, term.value) if term.op is Op.CONST else lower.number(term)
    if lower.kind(value) is Kind.FLOAT and isinstance(node.op, ast.USub):
        if value.constant and isinstance(value.constant.value, float):
            return floats.constant(lower, -value.constant.value)
        result = floats.result(lower, -value.term, floats.is_int(lower, value))
        is_opposite = t.eq(floats.rank(lower, result), -floats.rank(lower, value))
        lower.assume(is_opposite & t.eq(floats.is_nan(lower, result), floats.is_nan(lower, value)))
        return result
    return unknown(lower, lower.quoted(node), type_, [value], NOTHING if lower.layout(value).is_inert else None)
