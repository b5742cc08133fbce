"""Values that come from elsewhere, with what their types say of them, and values that go under another type."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from hornbeam.frontends.python.cpython import floats, handles
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    FROZEN_LENGTH,
    FROZEN_SEQUENCES,
    INTEGERS,
    MAPPINGS,
    NUMBERS,
    SEQUENCES,
    Kind,
)
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import ClassInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir.expressions import GLOBALS, Field, as_boolean, as_integer, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Term

_MAX_CASES = 32  # of a `Literal` or an enumeration; a longer list slows every question that touches it


def may_be_none(type_: Type) -> bool:
    """Also where the type does not say so."""
    return any(
        isinstance(member, ty.NoneType | ty.Unknown)
        or (isinstance(member, ty.Instance) and member.cls.name in ("builtins.object", "typing.Hashable"))
        for member in ty.members(type_)
    )


def typed(lower: Lowering, term: Term, type_: Type, flag: Term | None = None) -> Value:
    """A value that has come from outside or out of the heap. `flag` is read only if the type names `None`."""
    type_ = ty.UNKNOWN if type_ == ty.NEVER else type_
    term = as_boolean(term) if lower.sort_of(type_) == BOOL else as_integer(term)
    is_none: Term | None = None if may_be_none(type_) else t.FALSE
    if type_ == ty.NONE:
        is_none = t.TRUE
    elif ty.allows_none(type_):
        is_none = lower.choose(BOOL) if flag is None else lower.hold(as_boolean(flag))
    value = Value(lower.hold(term), type_, is_none)
    if (cases := _cases(lower, value)) is not t.TRUE and is_none is not None:
        lower.assume(is_none | cases)
    return value


def unknown(
    lower: Lowering,
    reason: str,
    type_: Type,
    handed: Iterable[Value] = (),
    writes: frozenset[Field] | None = None,
    advice: str = "",
) -> Value:
    """The result of code that is not modelled. By default that may change all that it can reach."""
    sorts = [lower.sort_of(type_), *([BOOL] if ty.allows_none(type_) else [])]
    term, *flag = lower.unmodelled(reason, sorts, lower.references(handed), writes, advice)
    return typed(lower, term, type_, *flag)


def any_value(lower: Lowering, reason: str, type_: Type, handed: Iterable[Value] = ()) -> Value:
    """Some value of the type. If it can be an object, it may be or hold one of those `handed`."""
    if lower.layouts(type_).is_inert:
        return typed(lower, lower.choose(lower.sort_of(type_)), type_)
    return unknown(lower, reason, type_, handed, NOTHING)


def _cases(lower: Lowering, value: Value) -> Term:
    """For a type with few values, or few lengths, that the value is one of them."""
    cases: list[Term] = []
    members = ty.members(ty.without_none(value.type))
    for member in members:
        if isinstance(member, ty.TupleType) and len(members) > 1:
            cases.append(t.eq(load(value.term, FROZEN_LENGTH), len(member.items)))
        elif isinstance(member, ty.Instance) and (terms := _literals(lower, member)):
            cases += [is_literal(as_integer(value.term), term) for term in terms]
        else:
            return t.TRUE
    return t.or_(*cases) if 0 < len(cases) <= _MAX_CASES else t.TRUE


def is_literal(term: Term, literal: Term) -> Term:
    """That they are equal, and so of one length if the literal is text."""
    length = handles.length_of(literal.value) if literal.op is t.Op.CONST and handles.text_of(literal.value) else None
    return t.eq(term, literal) & (t.TRUE if length is None else t.eq(load(term, FROZEN_LENGTH), length))


def _literals(lower: Lowering, type_: ty.Instance) -> list[Term]:
    if type_.cls.module is not None:
        members = lower.semantics.enum_members(type_.cls) or ()
        if members and type_.literal is None and lower.semantics.method(type_, "_missing_").functions:
            return []  # it may make up further members
        names = [name for name in members if type_.literal in (None, name)] if len(members) <= _MAX_CASES else []
        return [enum_member(lower, type_.cls, name) for name in names]
    if isinstance(type_.literal, int):
        return [t.const(int(type_.literal))]
    is_text = isinstance(type_.literal, str | bytes) and lower.layouts(type_).kind in (Kind.STR, Kind.BYTES)
    return [t.const(handles.of_text(type_.literal))] if is_text and isinstance(type_.literal, str | bytes) else []


def enum_member(lower: Lowering, cls: ClassInfo, name: str) -> Term:
    """A member of an enumeration of numbers or strings is its value. Members with equal values are one member."""
    members = lower.semantics.enum_members(cls) or {}
    kind, constant = lower.layouts(ty.Instance(cls)).kind, members.get(name)
    if constant and kind is Kind.INT and isinstance(constant.value, int):
        return t.const(int(constant.value))
    if constant and kind is Kind.STR and isinstance(constant.value, str):
        return t.const(handles.of_text(constant.value))
    if kind is Kind.ENUM and all(members.values()):
        return t.const(handles.of_member(cls.name, next(other for other in members if members[other] == constant)))
    return load(GLOBALS, Field(f"{cls.name.rpartition('.')[2]}.{name}#{cls.name}", mutable=False))


def convert(lower: Lowering, value: Value, type_: Type) -> Value:
    """The same value under a wider or a narrower type."""
    if value.type == type_ or type_ == ty.NEVER:
        return value
    old, new = lower.kind(value), lower.layouts(type_).kind
    is_none = lower.none_flag(value) if ty.allows_none(type_) else value.is_none if may_be_none(type_) else t.FALSE
    is_none = t.TRUE if new is Kind.NONE else is_none
    term = value.term
    if old is not new and not _is_compatible(lower, value.type, old, new):
        return replace(any_value(lower, "a value seen as another type", type_, [value]), is_none=is_none)
    if old in INTEGERS and Kind.FLOAT in lower.layouts.kinds(type_):
        floats.note_int(lower, term := lower.hold(as_integer(term)))
    elif old in CONTAINERS and value.is_none is t.FALSE:
        _keep_length(lower, value, type_)
    term = as_boolean(term) if new is Kind.BOOL else as_integer(term)
    return replace(value, term=term, type=type_, is_none=is_none)


def _is_compatible(lower: Lowering, source: Type, old: Kind, new: Kind) -> bool:
    """Whether the same integer may stand for the value under both kinds."""
    if Kind.FUNCTION in lower.layouts.kinds(source) and Kind.FUNCTION is not new:
        return old is Kind.UNKNOWN and new is not Kind.UNKNOWN  # narrowed to one of the other members
    pair = {old, new}
    return (
        bool(pair & {Kind.UNKNOWN, Kind.NONE})
        or pair <= NUMBERS
        or pair <= MAPPINGS
        or (pair <= SEQUENCES and bool(pair & {Kind.SEQUENCE, Kind.BUFFER}))
        or (pair <= CONTAINERS and Kind.SIZED in pair)
    )


def _keep_length(lower: Lowering, value: Value, type_: Type) -> None:
    """The length of an immutable sequence is read in another way than that of any sequence, or of a fixed tuple."""
    old, new = lower.layout(value), lower.layouts(type_)
    if new.kind not in CONTAINERS or value.size is not None or value.constant or isinstance(type_, ty.TupleType):
        return
    if isinstance(value.type, ty.TupleType):
        lower.assume(t.eq(load(value.term, new.length), len(value.type.items)))
    elif (old.kind in FROZEN_SEQUENCES) != (new.kind in FROZEN_SEQUENCES):
        lower.assume(t.eq(load(value.term, new.length), load(value.term, old.length)))


def select(lower: Lowering, condition: Term, then: Value, otherwise: Value, type_: Type) -> Value:
    """One of two values that have both been worked out."""
    then, otherwise = convert(lower, then, type_), convert(lower, otherwise, type_)
    flags = then.is_none, otherwise.is_none
    is_none = None if flags[0] is None or flags[1] is None else t.ite(condition, flags[0], flags[1])
    return Value(t.ite(condition, then.term, otherwise.term), type_, is_none)


class Slot:
    """Where the branches of an expression leave their value."""

    def __init__(self, lower: Lowering, type_: Type) -> None:
        self._lower = lower
        type_ = ty.UNKNOWN if type_ == ty.NEVER else type_
        is_none = lower.temporary(BOOL) if ty.allows_none(type_) else None if may_be_none(type_) else t.FALSE
        self.value = Value(lower.temporary(lower.sort_of(type_)), type_, is_none)

    def set(self, value: Value) -> None:
        assign(self._lower, self.value, value)


def assign(lower: Lowering, variable: Value, value: Value) -> None:
    value = convert(lower, value, variable.type)
    if ty.allows_none(variable.type) and variable.is_none is not None:
        value = replace(value, term=lower.hold(value.term))  # it may read the old flag
        lower.assign(variable.is_none, lower.none_flag(value))
    lower.assign(variable.term, value.term)


def integer(lower: Lowering, value: Value) -> Term | None:
    """The value where only a whole number will do, if its type is a number's."""
    if lower.kind(value) is Kind.FLOAT:  # a float would raise `TypeError`
        lower.raise_if(~floats.is_int(lower, value), Error.TypeError.value)
    return as_integer(value.term) if lower.kind(value) in NUMBERS else None


def only_containers(lower: Lowering, value: Value, method: str) -> Value:
    """For an operation that the other members of a union do not have, so that they raise `TypeError`."""
    if lower.kind(value) is not Kind.UNKNOWN or not isinstance(value.type, ty.UnionType):
        return value
    able = ty.union(each for each in value.type.members if not _lacks(lower, each, method))
    if able == ty.NEVER or lower.layouts(able).kind not in CONTAINERS:
        return value
    lower.may_raise()
    return convert(lower, value, able)


def _lacks(lower: Lowering, type_: Type, method: str) -> bool:
    kind = lower.layouts(type_).kind
    if kind is not Kind.OBJECT or not isinstance(type_, ty.Instance):
        return kind in NUMBERS
    is_protocol = any("Protocol" in above.name for above in lower.semantics.ancestors(type_.cls))
    return not is_protocol and not any(lower.semantics.method(type_, method))
