"""Keys that are worked out twice, as in `if line[1:] in table: table[line[1:]]`.

Each evaluation makes a new handle. So the handle is also said to be a function of the variables that it is made from.
"""

from __future__ import annotations

import ast
from enum import Enum, auto
from functools import reduce

from hornbeam.frontends.python.cpython import variables
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic.trees import children
from hornbeam.ir.expressions import Field, as_integer, item
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_STRUCTURE = (ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Slice, ast.JoinedStr, ast.FormattedValue, ast.Constant)
_MAX_VARIABLES = 4


class _Use(Enum):
    """What a key takes from a variable."""

    TEXT = auto()
    POSITION = auto()
    CLASS = auto()


def identified(lower: Lowering, node: ast.expr, key: Value) -> Value:
    if not isinstance(node, ast.BinOp | ast.Subscript | ast.JoinedStr | ast.Call):
        return key
    is_class = isinstance(node, ast.Call) and lower.target.builtin_name(node.func) == "type"
    is_character = isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice)
    is_text = lower.kind(key) in (Kind.STR, Kind.BYTES) and key.is_none is t.FALSE and not is_character
    operands = _operands(lower, node, _Use.TEXT) if is_class or is_text else None
    if not operands or len(operands) > _MAX_VARIABLES:
        return key
    field = Field(f" {ast.unparse(node)}", mutable=False, is_constant=True, is_keyed=True, is_opaque=True)
    same = reduce(lambda so_far, operand: item(so_far, field, operand), operands, lower.this_call())
    if is_class:
        return Value(lower.hold(same), key.type)
    lower.assume(t.eq(key.term, same))
    return key


def _operands(lower: Lowering, node: ast.AST, use: _Use) -> list[Term] | None:
    """The variables that it reads, if its value depends on nothing else."""
    if isinstance(node, ast.Name):
        return _variable(lower, node, use)
    if isinstance(node, ast.Call):
        function = lower.target.builtin_name(node.func) if len(node.args) == 1 and not node.keywords else ""
        if function == "type" and isinstance(node.args[0], ast.Name):
            return _variable(lower, node.args[0], _Use.CLASS)
        return _operands(lower, node.args[0], _Use.TEXT) if function == "str" else None
    if not isinstance(node, _STRUCTURE):
        return None
    use = _Use.POSITION if isinstance(node, ast.Slice) else _Use.TEXT if isinstance(node, ast.JoinedStr) else use
    parts = [_operands(lower, part, use) for part in children(node)]
    return None if None in parts else [term for part in parts for term in part or ()]


def _variable(lower: Lowering, node: ast.Name, use: _Use) -> list[Term] | None:
    binding = lower.semantics.binding(node)
    if binding is None or not variables.is_local(lower, binding) or binding in lower.substitutes:
        return None
    value = variables.local(lower, binding)
    is_number = value.type == lower.builtin_type("int")
    # `1` and `True` are one integer, and differ in their text and their class. A fixed parameter is only one of them.
    if use is _Use.CLASS:
        is_enough = variables.is_fixed(binding)
    elif is_number:
        is_enough = use is _Use.POSITION or variables.is_fixed(binding)
    else:
        is_enough = lower.type_of(node) in (lower.builtin_type("str"), lower.builtin_type("bytes"))
    return [as_integer(value.term)] if is_enough else None
