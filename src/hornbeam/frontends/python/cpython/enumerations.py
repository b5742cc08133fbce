"""Enumerations: the names and values of their members, and looking a member up by its name."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import constants, mappings
from hornbeam.frontends.python.cpython.conversions import any_value, enum_member, is_literal, may_be_none
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_integer
from hornbeam.logic import terms as t

_MAX_MEMBERS = 64  # of which each one's name and value are spelled out


def named_by(lower: Lowering, type_: Type) -> ClassInfo | None:
    """The enumeration that a value of this type is, if its members are exactly the constants of its body."""
    if not isinstance(type_, ty.ClassObject) or not type_.cls.module:
        return None
    known = lower.layouts.plain_enumerations
    if type_.cls not in known:
        known[type_.cls] = _is_plain(lower, type_.cls)
    return type_.cls if known[type_.cls] else None


def _is_plain(lower: Lowering, cls: ClassInfo) -> bool:
    members = lower.semantics.enum_members(cls)
    if not members or None in members.values():  # what is no constant may be a descriptor, and so no member
        return False
    bodies = [each.node for each in lower.semantics.ancestors(cls) if each.module and each.node]
    has_metaclass = any(body.keywords for body in bodies)
    ignores = any(isinstance(part, ast.Name) and part.id == "_ignore_" for body in bodies for part in walk(body))
    return not (has_metaclass or ignores)


def member_in(lower: Lowering, scope: FunctionInfo, node: ast.expr) -> Value | None:
    """For `Color.RED`. This emits nothing."""
    cls = named_by(lower, lower.semantics.type_of(scope, node.value)) if isinstance(node, ast.Attribute) else None
    if cls and isinstance(node, ast.Attribute) and node.attr in (lower.semantics.enum_members(cls) or ()):
        return Value(enum_member(lower, cls, node.attr), ty.Instance(cls))
    return None


def names_of(lower: Lowering, cls: ClassInfo) -> Value:
    """A table with the keys of `__members__`."""
    type_ = lower.builtin_type("dict", lower.builtin_type("str"), ty.Instance(cls))
    return constants.constant_value(lower, dict.fromkeys(lower.semantics.enum_members(cls) or (), ...), type_)


def by_name(lower: Lowering, node: ast.Subscript, cls: ClassInfo, name: Value, type_: Type) -> Value | None:
    """None, emitting nothing, unless the name is a string."""
    if lower.kind(name) is not Kind.STR:
        return None
    is_there = mappings.contains(lower, names_of(lower, cls), name)
    lower.check(node, ir.ClaimKind.KEY, is_there, Error.KeyError, is_enforced=False)
    lower.may_raise()
    return any_value(lower, lower.quoted(node), type_)


def name_or_value(lower: Lowering, member: Value, attribute: str, type_: Type) -> Value | None:
    """None, emitting nothing, unless each member has a constant number or text there."""
    classes = {each.cls if isinstance(each, ty.Instance) else None for each in ty.members(member.type)}
    cls = classes.pop() if len(classes) == 1 else None
    members = lower.semantics.enum_members(cls) if cls and cls.module else None
    if cls is None or not members or len(members) > _MAX_MEMBERS or attribute not in ("name", "value"):
        return None
    values = {name: constant.value for name, constant in members.items() if constant}
    is_hooked = any(lower.semantics.method(member.type, hook).functions for hook in ("__init__", "_missing_"))
    if len(values) < len(members) or is_hooked or lower.kind(member) not in (Kind.ENUM, Kind.INT, Kind.STR):
        return None
    # An alias has the name of the first member with its value.
    first = {name: next(other for other in values if values[other] == value) for name, value in values.items()}
    found = {name: first[name] if attribute == "name" else values[first[name]] for name in values}
    if not constants.has_plain_keys(lower, found.values(), type_) or may_be_none(type_):
        return None
    result = any_value(lower, f"the {attribute} of a member", type_)
    cases = [
        t.eq(member.term, enum_member(lower, cls, name)) & is_literal(as_integer(result.term), literal)
        for name, constant in found.items()
        if (literal := constants.scalar_term(constant)) is not None
    ]
    lower.assume(t.or_(*cases))
    return result
