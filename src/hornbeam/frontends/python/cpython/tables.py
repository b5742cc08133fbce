"""What a container is known to hold because it was made so and never loses anything, although it is no constant."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import constants, enumerations, mappings, sequences, variables
from hornbeam.frontends.python.cpython.conversions import convert, enum_member
from hornbeam.frontends.python.cpython.layout import INTEGERS, Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Constant, Dispatch
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.ir.expressions import as_boolean, item
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


def assume_keys(lower: Lowering, node: ast.expr, table: Value, key: Value) -> None:
    """Before a lookup, that the keys which the table began with are still there."""
    is_spelled = table.constant is not None and lower.kind(key) in (*INTEGERS, Kind.STR, Kind.BYTES)
    if not is_spelled and (known := _lasting_keys(lower, node, table)):
        at = mappings.key_term(lower, table, key)
        lower.assume(t.implies(t.or_(*[t.eq(at, each) for each in known]), mappings.contains(lower, table, key)))


def with_factory(lower: Lowering, node: ast.expr, table: Value) -> Value:
    """A `defaultdict` that is declared as a plain dictionary has both types. This gives it under its own."""
    members = ty.members(table.type)
    own = [each for each in members if lower.layouts(each).kind is Kind.DEFAULT_DICT]
    if not 0 < len(own) < len(members) or not lower.semantics.is_default_dict(lower.scope, node):
        return table
    return convert(lower, table, ty.union(own))


def assume_all_keys(lower: Lowering, node: ast.expr, table: Value) -> None:
    """Before it is copied."""
    members = lower.layout(table).members
    known = [] if table.constant else _lasting_keys(lower, node, table)
    lower.assume(t.and_(*[as_boolean(item(table.term, members, key)) for key in known]))


def assume_length(lower: Lowering, node: ast.expr, values: Value) -> None:
    """Before an item of a list is used, that the list is as long as it was made, or longer."""
    if lower.kind(values) is Kind.LIST and not values.constant and _is_shared(lower, node):
        lengths = [_length(lower, *origin) for origin in lower.semantics.lasting_origins(lower.scope, node)]
        if shortest := min(lengths, default=0):
            lower.assume(sequences.live_length(lower, values) >= shortest)


def _is_shared(lower: Lowering, node: ast.expr) -> bool:
    """What happens to a plain local is seen anyway."""
    binding = lower.semantics.binding(node) if isinstance(node, ast.Name) else None
    return isinstance(node, ast.Attribute) or (binding is not None and not variables.is_local(lower, binding))


def _length(lower: Lowering, scope: FunctionInfo, node: ast.expr) -> int:
    """The least that the list can have."""
    match node:
        case ast.List(items):
            return sum(not isinstance(each, ast.Starred) for each in items)
        case ast.BinOp(ast.List() as part, ast.Mult(), times):
            return _length(lower, scope, part) * _count(lower, scope, times)
        case ast.ListComp(_, [ast.comprehension(_, ast.Call(_, [stop], []) as walked, [])]):
            is_range = lower.semantics.call(scope, walked).dispatch == Dispatch(library=("builtins.range",))
            return _count(lower, scope, stop) if is_range else 0
    return 0


def _count(lower: Lowering, scope: FunctionInfo, node: ast.expr) -> int:
    constant = node if isinstance(node, ast.Constant) else lower.semantics.constant(scope, node)
    return max(constant.value, 0) if constant and type(constant.value) is int else 0


def _lasting_keys(lower: Lowering, node: ast.expr, table: Value) -> list[Term]:
    origins = lower.semantics.lasting_origins(lower.scope, node) if _is_shared(lower, node) else ()
    first, *others = [_keys(lower, *origin, table) for origin in origins] or [[]]
    return [key for key in first[: constants.MAX_SPELLED] if all(key in other for other in others)]


def _keys(lower: Lowering, scope: FunctionInfo, display: ast.expr, table: Value) -> list[Term]:
    values: list[Value | None] = []
    if isinstance(display, ast.Dict):
        values = [_key(lower, scope, node) for node in display.keys if node]
    elif isinstance(display, ast.DictComp):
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
