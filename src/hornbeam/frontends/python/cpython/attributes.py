"""Reading, writing and deleting attributes."""

from __future__ import annotations

import ast
from typing import NamedTuple

from hornbeam.frontends.python import models
from hornbeam.frontends.python.cpython import (
    arrays,
    constants,
    enumerations,
    invoking,
    refinements,
    sequences,
    variables,
)
from hornbeam.frontends.python.cpython.conversions import any_value, convert, enum_member, typed, unknown
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    EXCEPTION_ARGUMENTS,
    FROZEN_SEQUENCES,
    Kind,
    library_field,
    none_flags,
)
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.mappings import KEY_ERA
from hornbeam.frontends.python.cpython.values import Arguments, Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import AttributeFacts, AttributeKind, Mutability
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import GLOBALS, Field, load
from hornbeam.logic import terms as t

_NO_OWNER = Value(t.ZERO, ty.NONE)


class Attribute(NamedTuple):
    """An attribute whose owner has been worked out."""

    node: ast.Attribute
    owner: Value


def field_of(facts: AttributeFacts) -> Field:
    return Field(f".{facts.name}", mutable=facts.mutability is not Mutability.FIXED)


def is_static(lower: Lowering, node: ast.expr) -> bool:
    """Whether it only names a module, a class or a function that keeps nothing, so that it needs no statements."""
    if not isinstance(node, ast.Name | ast.Attribute) or node in lower.listed:
        return False
    match lower.type_of(node):
        case ty.ModuleType() | ty.ClassObject() | ty.LibraryFunction(_, None):
            pass
        case ty.FunctionType(function, False) if not variables.is_nested(function):
            pass
        case _:
            return False
    return isinstance(node, ast.Name) or is_static(lower, node.value)


def evaluate(lower: Lowering, node: ast.Attribute) -> Attribute:
    owner = lower.held(lower.value(node.value))
    return Attribute(node, lower.present(owner, node.value, Error.AttributeError))


def value_of(lower: Lowering, node: ast.Attribute, type_: Type) -> Value:
    if not is_static(lower, node.value):
        return read(lower, evaluate(lower, node), type_)
    if node.attr == "__members__" and (cls := enumerations.named_by(lower, lower.type_of(node.value))):
        return enumerations.names_of(lower, cls)
    if _is_shared(lower, node):
        return variables.read_field(lower, GLOBALS, Field(f".{node.attr}"), type_)
    if isinstance(type_, ty.Instance) and type_.cls.module and isinstance(type_.literal, str):
        return typed(lower, enum_member(lower, type_.cls, type_.literal), type_)
    if member := enumerations.member_in(lower, lower.scope, node):  # an alias keeps its type from saying which
        return typed(lower, member.term, member.type)
    return read(lower, Attribute(node, _NO_OWNER), type_)


def _is_shared(lower: Lowering, node: ast.Attribute) -> bool:
    module = lower.type_of(node.value)
    return isinstance(module, ty.ModuleType) and f"{module.name}.{node.attr}" in models.SHARED_VARIABLES


def read(lower: Lowering, attribute: Attribute, type_: Type) -> Value:
    node, owner = attribute
    if isinstance(node.ctx, ast.Load):
        if constant := lower.semantics.constant(lower.scope, node):
            return constants.constant_value(lower, constant.value, type_)
        facts = lower.semantics.attribute(lower.scope, node)
    else:  # the target of an augmented assignment, which the facts of the node describe as a store
        facts = lower.semantics.attribute(lower.scope, node)
        facts = lower.semantics.member(owner.type, node.attr) if facts.kind is AttributeKind.PROPERTY else facts
    if lower.kind(owner) is Kind.ARRAY and node.attr == "shape":
        return arrays.shape(lower, owner)
    return read_member(lower, node, owner, facts, type_)


def read_member(lower: Lowering, node: Located, owner: Value, facts: AttributeFacts, type_: Type) -> Value:
    type_ = facts.declared if isinstance(type_, ty.Unknown) else type_
    match facts.kind:
        case AttributeKind.FIELD if owner is not _NO_OWNER:
            value = variables.read_field(lower, owner.term, field_of(facts), facts.declared)
            if isinstance(node, ast.Attribute) and is_receiver(lower, node.value):
                keep_apart(lower, owner, value, facts.name)
            return refinements.assume(lower, value)
        case AttributeKind.VARIABLE if facts.binding:
            return variables.read(lower, facts.binding)
        case AttributeKind.PROPERTY if owner is not _NO_OWNER:
            return invoking.run(lower, node, facts.dispatch, Arguments([owner]), type_)
        case AttributeKind.METHOD if lower.layouts(type_).kind is Kind.FUNCTION and owner is not _NO_OWNER:
            return Value(convert(lower, owner, ty.UNKNOWN).term, type_)
        case AttributeKind.ITEM if lower.kind(owner) is Kind.TUPLE:
            return sequences.element(lower, owner, t.const(facts.position), type_)
        case AttributeKind.UNKNOWN:
            return unknown(lower, lower.quoted(node), type_, [owner], advice=_advice(owner))
        case AttributeKind.PASSIVE if found := _of_library(lower, owner, facts.name, type_):
            return found
    return any_value(lower, lower.quoted(node), type_, [owner])


def _of_library(lower: Lowering, owner: Value, name: str, type_: Type) -> Value | None:
    """An attribute that the library defines, where two reads of it are known to agree."""
    if found := enumerations.name_or_value(lower, owner, name, type_):
        return found
    members = ty.members(owner.type)
    if name == "args" and members and all(_is_exception(lower, each) for each in members):
        return variables.read_field(lower, owner.term, EXCEPTION_ARGUMENTS, type_)
    classes = [each.cls.name for each in members if isinstance(each, ty.Instance) and each.cls.module is None]
    if not members or len(classes) < len(members):
        return None
    if all(map(models.has_plain_fields, classes)):
        return variables.read_field(lower, owner.term, Field(f".{name}"), type_)
    if not all(map(models.is_immutable_class, classes)) or not lower.layouts(type_).is_inert:
        return None
    value = variables.read_field(lower, owner.term, library_field(name), type_)
    if len(classes) == 1 and (limits := models.ATTRIBUTE_LIMITS.get(f"{classes[0]}.{name}")):
        lower.assume((value.term >= limits[0]) & (value.term <= limits[1]))
    return value


def keep_apart(lower: Lowering, receiver: Value, container: Value, name: str = "") -> None:
    """A container that a field owns has no other name, so a change to an argument or another field leaves it alone.

    That is said only in the methods that have a class invariant to keep.
    """
    cls = lower.function.owner
    if cls is None or lower.kind(container) not in CONTAINERS - FROZEN_SEQUENCES:
        return
    if cls not in lower.layouts.protected_fields:
        lower.layouts.protected_fields[cls] = lower.semantics.protected_fields(cls)
    protected = lower.layouts.protected_fields[cls]
    if any(lower.function in each.writers for each in protected):
        length = lower.layout(container).length
        owned = [each.attribute for each in protected if each.is_owned and each.attribute.name != name]
        alike = [field_of(each) for each in owned if lower.layouts(each.declared).length.overlaps(length)]
        are_apart = t.and_(*[~t.eq(container.term, load(receiver.term, field)) for field in alike])
        lower.assume(are_apart if container.is_none is None else container.is_none | are_apart)


def is_receiver(lower: Lowering, node: ast.expr) -> bool:
    binding = lower.semantics.binding(node) if isinstance(node, ast.Name) else None
    return (
        binding is not None
        and binding is lower.semantics.signature(lower.function).receiver
        and variables.is_fixed(binding)
    )


def _is_exception(lower: Lowering, type_: Type) -> bool:
    ancestors = lower.semantics.ancestors(type_.cls) if isinstance(type_, ty.Instance) else ()
    return any(each.name == "builtins.BaseException" for each in ancestors)


def _advice(owner: Value) -> str:
    return next((member.advice for member in ty.members(owner.type) if isinstance(member, ty.Unknown)), "")


def write(lower: Lowering, attribute: Attribute, value: Value) -> None:
    node, owner = attribute
    facts = lower.semantics.attribute(lower.scope, node)
    if facts.mutability is not Mutability.FIXED and _may_change_key(lower, node, facts.name):
        lower.emit(ir.Forget(GLOBALS, KEY_ERA, False))
    match facts.kind:
        case AttributeKind.FIELD:
            refinements.claim_store(lower, value, facts.declared, node)
            variables.write_field(lower, owner.term, field_of(facts), facts.declared, value)
        case AttributeKind.VARIABLE if facts.binding:
            variables.write(lower, facts.binding, value)
        case AttributeKind.PROPERTY:
            invoking.run(lower, node, facts.dispatch, Arguments([owner, value]), ty.NONE)
        case _:
            _forget(lower, attribute, facts)
            is_passive = facts.kind is AttributeKind.PASSIVE
            handed = lower.references([owner, value])
            # The owner may be a module of the library, whose variables are fields of another record.
            written = frozenset({field_of(facts), none_flags(field_of(facts))}) if is_passive else None
            lower.unmodelled(f"assigning {lower.quoted(node)}", (), handed, written)


def _may_change_key(lower: Lowering, node: ast.Attribute, field: str) -> bool:
    """An object that is being made is no key yet."""
    function, semantics = lower.function, lower.semantics
    if not semantics.is_compared(field):
        return False
    is_constructor = function.name.endswith(".__init__") and not semantics.is_run_again(function)
    return not (is_constructor and semantics.binding(node.value) in function.parameters[:1])


def delete(lower: Lowering, attribute: Attribute) -> None:
    node, owner = attribute
    facts = lower.semantics.attribute(lower.scope, node)
    if facts.kind is AttributeKind.PROPERTY:
        invoking.run(lower, node, facts.dispatch, Arguments([owner]), ty.NONE)
    else:
        _forget(lower, attribute, facts)
        lower.unmodelled(f"deleting {lower.quoted(node)}", handed=lower.references([owner]))


def _forget(lower: Lowering, attribute: Attribute, facts: AttributeFacts) -> None:
    """Under another type, the same attribute of the same object may be a plain field."""
    reason = f"{lower.quoted(attribute.node)} at line {lower.line}"
    for field in (field_of(facts), none_flags(field_of(facts))):
        lower.emit(ir.Forget(attribute.owner.term, field, False, reason=reason))
