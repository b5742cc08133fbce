"""The keys of a table that is no constant: they are classes or members of an enumeration, or more may be added."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import constants, enumerations, mappings
from hornbeam.frontends.python.cpython.conversions import enum_member
from hornbeam.frontends.python.cpython.layout import INTEGERS, Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import AttributeKind, Constant
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


def assume_keys(lower: Lowering, node: ast.expr, table: Value, key: Value) -> None:
    """Before a lookup, that the keys which the table began with are still there."""
    binding = _variable(lower, node)
    is_spelled = table.constant is not None and lower.kind(key) in (*INTEGERS, Kind.STR, Kind.BYTES)
    display = lower.semantics.lasting_display(binding) if binding and not is_spelled else None
    if binding is None or display is None:
        return
    known = _keys(lower, binding.function, display, table)
    if 0 < len(known) <= constants.MAX_SPELLED:
        at = mappings.key_term(lower, table, key)
        lower.assume(t.implies(t.or_(*[t.eq(at, each) for each in known]), mappings.contains(lower, table, key)))


def _variable(lower: Lowering, node: ast.expr) -> Binding | None:
    if isinstance(node, ast.Attribute):
        facts = lower.semantics.attribute(lower.scope, node)
        return facts.binding if facts.kind is AttributeKind.VARIABLE else None
    return lower.semantics.binding(node) if isinstance(node, ast.Name) else None


def _keys(lower: Lowering, scope: FunctionInfo, display: ast.Dict | ast.DictComp, table: Value) -> list[Term]:
    if isinstance(display, ast.Dict):
        values = [_key(lower, scope, node) for node in display.keys if node]
    else:
        values = _members_walked(lower, scope, display)
    keys = [mappings.plain_key(lower, table, value) for value in values if value]
    return [key for key in keys if key is not None]


def _key(lower: Lowering, scope: FunctionInfo, node: ast.expr) -> Value | None:
    """This emits nothing."""
    type_ = lower.semantics.type_of(scope, node)
    constant = Constant(node.value) if isinstance(node, ast.Constant) else None
    if isinstance(node, ast.Name | ast.Attribute):
        if isinstance(type_, ty.ClassObject):
            return Value(t.ZERO, type_)
        if isinstance(type_, ty.Instance) and type_.cls.module and isinstance(type_.literal, str):
            return Value(enum_member(lower, type_.cls, type_.literal), type_)
        if member := enumerations.member_in(lower, scope, node):
            return member
        constant = lower.semantics.constant(scope, node)
    is_plain = constant is not None and (constant.value is None or type(constant.value) in (int, bool, str, bytes))
    return constants.constant_value(lower, constant.value) if constant and is_plain else None


def _members_walked(lower: Lowering, scope: FunctionInfo, display: ast.DictComp) -> list[Value | None]:
    """For `{member: ... for member in Enumeration}`."""
    match display.key, display.generators:
        case ast.Name(key), [ast.comprehension(ast.Name(target), source, [])] if key == target:
            if cls := enumerations.named_by(lower, lower.semantics.type_of(scope, source)):
                names = lower.semantics.enum_members(cls) or ()
                return [Value(enum_member(lower, cls, name), ty.Instance(cls)) for name in names]
    return []
