"""Expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable

from hornbeam.frontends.python import calls, iteration, operators, targets
from hornbeam.frontends.python import types as ty
from hornbeam.frontends.python.context import Context, has_effects
from hornbeam.frontends.python.scopes import COMPREHENSIONS
from hornbeam.frontends.python.types import Value
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


def expression(lower: Context, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return lower.constant(value)
        case ast.Name():
            return lower.load(node)
        case ast.Attribute() | ast.Subscript():
            return targets.read(lower, node, targets.operands(lower, node))
        case ast.Call():
            return calls.call(lower, node)
        case ast.BinOp(left, _, right):
            return operators.binary(lower, node, *lower.expressions([left, right]))
        case ast.UnaryOp(ast.Not(), operand):
            return Value(t.not_(condition(lower, operand)), ty.BOOL)
        case ast.UnaryOp(_, operand):
            return operators.unary(lower, node, expression(lower, operand))
        case ast.BoolOp(op, operands):
            return _short_circuit(lower, isinstance(op, ast.And), operands)
        case ast.Compare(left, ops, others):
            return _comparison(lower, expression(lower, left), ops, others)
        case ast.IfExp(test, then, otherwise):
            return choose(
                lower, condition(lower, test), lambda: expression(lower, then), lambda: expression(lower, otherwise)
            )
        case ast.NamedExpr(target, value):
            result = lower.held(expression(lower, value))
            lower.store(target.id, result, target)
            return result
        case ast.Tuple(parts) | ast.List(parts) if not any(isinstance(part, ast.Starred) for part in parts):
            values = lower.expressions(parts)
            if isinstance(node, ast.Tuple):
                return lower.tuple_value(values)
            type_ = lower.inferred_list(node, [value.type for value in values])
            return lower.literal(type_, [lower.stored(value, type_.element) for value in values])
        case ast.ListComp() if iteration.is_walkable(node):
            return iteration.collect(lower, node, node)
        case ast.Lambda():
            defaults = lower.expressions([*node.args.defaults, *filter(None, node.args.kw_defaults)])
            return lower.unknown("a lambda", handed=[*defaults, lower.closure(node, "a lambda")], writes=frozenset())
    return _unmodelled(lower, node)


def _unmodelled(lower: Context, node: ast.expr) -> Value:
    if isinstance(node, COMPREHENSIONS):
        return lower.unknown("a comprehension", handed=[lower.closure(node, "a comprehension")])
    values = lower.expressions([part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)])
    if isinstance(node, ast.JoinedStr | ast.FormattedValue):
        return lower.operation("formatting", values, ty.STR)
    if isinstance(node, ast.Dict | ast.Set | ast.Slice):
        return lower.unknown(
            "a dictionary or set",
            handed=values,
            writes=frozenset() if all(ty.is_inert(v.type) for v in values) else None,
        )
    return lower.unknown(lower.brief(node), handed=values)


def choose(lower: Context, test: Term, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    """Evaluate one of two values. The result is a term that only looks at the one that was evaluated."""
    bound = lower.bound
    bodies, values = [], []
    for branch in (then, otherwise):
        with lower.capture() as body:
            values.append(branch())
        bodies.append(body)
        lower.bound = bound
    type_ = lower.join(values[0].type, values[1].type)
    terms = []
    for body, value in zip(bodies, values, strict=True):
        with lower.capture() as conversion:
            terms.append(lower.convert(value, type_).term)
        body += conversion
    if any(bodies):
        test = lower.hold(test) if any(map(has_effects, bodies)) else test
        lower.emit(ir.If(test, bodies[0], bodies[1]))
    return Value(t.ite(test, *terms), type_)


def condition(lower: Context, node: ast.expr) -> Term:
    """The truth of an expression, for which `and` and `or` need not keep their operands."""
    if not isinstance(node, ast.BoolOp):
        return lower.truth(expression(lower, node))
    is_and = isinstance(node.op, ast.And)
    result = condition(lower, node.values[0])
    for operand in node.values[1:]:
        rest, decided = (
            (lambda node=operand: Value(condition(lower, node), ty.BOOL)),
            (lambda: lower.constant(not is_and)),
        )
        result = choose(lower, result, *((rest, decided) if is_and else (decided, rest))).term
    return result


def _short_circuit(lower: Context, is_and: bool, operands: list[ast.expr]) -> Value:
    first = expression(lower, operands[0])
    if len(operands) == 1:
        return first
    first = first if first.type == ty.BOOL else lower.held(first)

    def kept() -> Value:
        if first.type == ty.BOOL:
            return lower.constant(not is_and)
        return lower.content(first) if first.type.kind == "optional" and not is_and else first

    def rest() -> Value:
        return _short_circuit(lower, is_and, operands[1:])

    return choose(lower, lower.truth(first), *((rest, kept) if is_and else (kept, rest)))


def _comparison(lower: Context, left: Value, ops: list[ast.cmpop], others: list[ast.expr]) -> Value:
    node = others[0]
    if isinstance(ops[0], ast.In | ast.NotIn) and isinstance(node, ast.List | ast.Set) and len(ops) == 1:
        node = (
            ast.copy_location(ast.Tuple(node.elts, ast.Load()), node)
            if left.type.kind in ("int", "char", "str")
            else node
        )
    left, right = lower.expressions([node], [left])
    if len(ops) == 1:
        return operators.compare(lower, ops[0], left, right)
    right, first = lower.in_order([lambda: operators.compare(lower, ops[0], left, middle)], [middle := right])
    failed = (lambda: lower.constant(False)) if first.type == ty.BOOL else (lambda: first)
    return choose(lower, lower.truth(first), lambda: _comparison(lower, right, ops[1:], others[1:]), failed)
