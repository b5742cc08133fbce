"""Expressions."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import (
    attributes,
    calls,
    comparisons,
    comprehensions,
    constants,
    consumers,
    displays,
    operators,
    places,
    repeated_keys,
    snapshots,
    subscripts,
    variables,
)
from hornbeam.frontends.python.cpython.conversions import Slot, any_value, convert, unknown
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import NONE_VALUE, Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import FunctionNode
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir


def expression(lower: Lowering, node: ast.expr) -> Value:
    if isinstance(node, ast.Constant):
        return constants.constant_value(lower, node.value, lower.type_of(node))
    if node in lower.taken_apart and (isinstance(node, ast.GeneratorExp) or consumers.is_plain_map(lower, node)):
        return consumers.as_list(lower, node)
    type_ = lower.type_of(node)
    if node in lower.iterated and not isinstance(node, ast.GeneratorExp):  # which would be no copy
        snapshots.before_copying(lower, node)
    value = _value(lower, node, type_)
    if node in lower.keys:
        value = repeated_keys.identified(lower, node, value)
    # Where the semantic pass knows nothing, lowering may: the parameters of a contract stand for known values.
    return value if isinstance(type_, ty.Unknown) and lower.substitutes else convert(lower, value, type_)


def _value(lower: Lowering, node: ast.expr, type_: Type) -> Value:
    match node:
        case ast.Name():
            return name(lower, node, type_)
        case ast.Attribute():
            return attributes.value_of(lower, node, type_)
        case ast.Call():
            return calls.call(lower, node, type_)
        case ast.Subscript() if isinstance(lower.type_of(node.value), ty.ClassObject) and node not in lower.listed:
            return any_value(lower, lower.quoted(node), type_)
        case ast.Subscript():
            return subscripts.read(lower, subscripts.evaluate(lower, node), type_)
        case ast.BinOp(left, _, right):
            return operators.binary(lower, node, lower.operand(left), lower.operand(right), type_)
        case ast.UnaryOp(ast.Not()):
            return lower.number(lower.control.condition(node))
        case ast.UnaryOp(_, operand):
            return operators.unary(lower, node, lower.value(operand), type_)
        case ast.Compare():
            return _comparison(lower, node, type_)
        case ast.BoolOp() if all(lower.type_of(part) == lower.builtin_type("bool") for part in node.values):
            return lower.number(lower.control.condition(node))
        case ast.BoolOp():
            return _first_decisive(lower, node, type_)
        case ast.IfExp():
            return _conditional(lower, node, type_)
        case ast.NamedExpr(place, source):
            value = lower.held(lower.value(source))
            places.assign(lower, place, value)
            return Value(value.term, value.type, value.is_none)
    return _compound(lower, node, type_)


def _compound(lower: Lowering, node: ast.expr, type_: Type) -> Value:
    match node:
        case ast.Tuple() | ast.List() | ast.Set() | ast.Dict():
            return displays.display(lower, node, type_)
        case ast.JoinedStr():
            return displays.formatted(lower, node)
        case ast.ListComp():
            return comprehensions.collect(lower, node, displays.container_type(lower, ast.List, type_))
        case ast.SetComp() | ast.DictComp():
            made_as = ast.Set if isinstance(node, ast.SetComp) else ast.Dict
            return comprehensions.collect_keyed(lower, node, displays.container_type(lower, made_as, type_))
        case ast.GeneratorExp():
            return comprehensions.lazy(lower, node, type_)
        case ast.Lambda():
            return closure(lower, node)
        case ast.Yield(source) | ast.YieldFrom(source) | ast.Await(source):
            value = lower.value(source) if source else NONE_VALUE
            value = lower.present(value, source) if source and lower.is_listed(source, ir.ClaimKind.NONE) else value
            what = "`await`" if isinstance(node, ast.Await) else "`yield`"
            return unknown(lower, f"whatever runs during the {what}", type_, [value])
    # A slice inside a tuple, or syntax that is newer than this code: its operands are still read for their claims.
    parts = [lower.held(lower.value(part)) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    if isinstance(node, ast.Slice):
        return any_value(lower, lower.quoted(node), type_, parts)
    return unknown(lower, lower.quoted(node), type_, parts)


def name(lower: Lowering, node: ast.Name, type_: Type) -> Value:
    variables.check_bound(lower, node)
    binding = lower.semantics.binding(node)
    is_own = binding is not None and variables.is_local(lower, binding)
    if not is_own and isinstance(node.ctx, ast.Load):
        if constant := lower.semantics.constant(lower.scope, node):
            return constants.constant_value(lower, constant.value, type_)
        if attributes.is_static(lower, node) and not isinstance(type_, ty.ClassObject):
            return Value(lower.choose(), type_)
    if binding is None:
        is_class = isinstance(type_, ty.ClassObject)
        return Value(lower.choose(), type_) if is_class else any_value(lower, f"the name `{node.id}`", type_)
    return variables.read(lower, binding)


def closure(lower: Lowering, node: FunctionNode) -> Value:
    """A call finds the defaults as objects from outside."""
    defaults = [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
    lower.escape([lower.held(lower.value(default)) for default in defaults])
    function = lower.semantics.function(node)
    return Value(variables.frame_for(lower, function), ty.FunctionType(function))


def _comparison(lower: Lowering, node: ast.Compare, type_: Type) -> Value:
    holds = lower.number(lower.control.comparison(node))
    return holds if lower.layouts(type_).kind is Kind.BOOL else any_value(lower, lower.quoted(node), type_)


def _first_decisive(lower: Lowering, node: ast.BoolOp, type_: Type) -> Value:
    """`and` and `or` give one of their operands."""
    slot = Slot(lower, type_)
    with lower.block() as decided:
        for part in node.values[:-1]:
            value = lower.held(lower.value(part))
            is_true = comparisons.truth(lower, value, part)
            with lower.when(is_true if isinstance(node.op, ast.Or) else ~is_true):
                slot.set(value)
                lower.emit(ir.Exit(decided))
        slot.set(lower.value(node.values[-1]))
    return slot.value


def _conditional(lower: Lowering, node: ast.IfExp, type_: Type) -> Value:
    slot = Slot(lower, type_)
    with lower.when(lower.control.condition(node.test)) as branch:
        slot.set(lower.value(node.body))
    with lower.otherwise(branch):
        slot.set(lower.value(node.orelse))
    return slot.value
