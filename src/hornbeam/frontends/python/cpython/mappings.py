"""Dictionaries and sets, by membership, value and size."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping

from hornbeam.frontends.python.cpython import constants, handles, refinements, sequences
from hornbeam.frontends.python.cpython.conversions import any_value, convert, may_be_none, typed
from hornbeam.frontends.python.cpython.layout import INTEGERS, MAPPINGS, SEQUENCES, Kind, none_flags
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import KeyChange, RecordKind
from hornbeam.frontends.python.semantic.symbols import ClassInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import GLOBALS, Field, as_boolean, as_integer, item, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_PLAIN_KEYS = (INTEGERS, {Kind.STR}, {Kind.BYTES}, {Kind.ENUM})
"""Within each of these groups, two values are equal exactly if their integers are."""
_EQUAL_TO_NO_OTHER = (Kind.STR, Kind.BYTES, Kind.ENUM)
"""No value of another kind is equal to one of these, whatever else the container holds."""
_MAX_KEY_PARTS = 4
KEY_ERA = Field(" era of keys")
"""It changes whenever an object may have come to hash or compare differently."""
_KEY_IN_ERA = Field(" key in era", mutable=False, is_constant=True, is_keyed=True, is_opaque=True)


def has_plain_keys(lower: Lowering, container: Type, key: Type) -> bool:
    kinds = {lower.layouts(lower.layouts(container).element).kind, lower.layouts(key).kind}
    return any(kinds <= group for group in _PLAIN_KEYS)


def has_alike_keys(lower: Lowering, container: Value, other: Value) -> bool:
    """Whether each key of the other has the same integer in both."""
    key = lower.layout(other).element
    return lower.layouts(key).kind in _EQUAL_TO_NO_OTHER or has_plain_keys(lower, container.type, key)


def key_term(lower: Lowering, container: Value, key: Value) -> Term:
    """An integer that is the same for equal keys. Nothing is known of it unless the key is a plain one."""
    if (term := plain_key(lower, container, key)) is None:
        is_function = Kind.FUNCTION in lower.layouts.kinds(key.type)  # different closures may keep one frame
        change = lower.semantics.key_change(key.type)
        term = lower.choose() if is_function or change is KeyChange.ANY_TIME else _opaque_key(lower, key)
        if change is KeyChange.BY_FIELDS:
            term = item(term, _KEY_IN_ERA, load(GLOBALS, KEY_ERA))
    return lower.hold(term if key.is_none is None else t.ite(key.is_none, handles.NONE, term))


def plain_key(lower: Lowering, container: Value, key: Value) -> Term | None:
    """An integer that is the same for equal keys, and differs for others."""
    kind = lower.kind(key)
    if kind is Kind.NONE:
        return t.const(handles.NONE)
    if kind in _EQUAL_TO_NO_OTHER or has_plain_keys(lower, container.type, key.type):
        return as_integer(key.term)
    if isinstance(key.type, ty.ClassObject) and key.type.is_exact and _is_made_once(cls := key.type.cls):
        return t.const(handles.of_member(cls.name, "__class__"))
    return None


def _is_made_once(cls: ClassInfo) -> bool:
    if cls.module is None or cls.node is None:
        return cls.name.startswith("builtins.")
    namesakes = [each for each in cls.module.tree.body if isinstance(each, ast.ClassDef) and each.name == cls.node.name]
    return namesakes == [cls.node]


def _opaque_key(lower: Lowering, key: Value) -> Term:
    """A tuple that is written twice with the same parts is the same key."""
    field = Field(" key", mutable=False, is_constant=True, is_opaque=True)
    parts = key.parts or _literal_parts(lower, key)
    is_plain = all(part.is_none is t.FALSE and lower.kind(part) in (*INTEGERS, *_EQUAL_TO_NO_OTHER) for part in parts)
    if not (is_plain and 0 < len(parts) <= _MAX_KEY_PARTS):
        return load(as_integer(key.term), field)
    term = t.const(len(parts))
    for part in parts:
        kind = Kind.INT if lower.kind(part) in INTEGERS else lower.kind(part)
        term = item(term, field._replace(name=f" key with {kind.name}", is_keyed=True), as_integer(part.term))
    return term


def _literal_parts(lower: Lowering, key: Value) -> tuple[Value, ...]:
    parts = key.constant.value if key.constant else None
    if type(parts) is not tuple or not all(type(part) in (int, bool, str, bytes) for part in parts):
        return ()
    return tuple(constants.constant_value(lower, part) for part in parts)


def contains(lower: Lowering, container: Value, key: Value) -> Term:
    if _is_required(lower, container.type, key):
        return t.TRUE
    if container.constant and constants.is_table(table := container.constant.value):
        if (found := constants.contains(lower, table, key)) is not None:
            return found
        # The same table has a new handle at each mention, so it is known by its identity.
        field = Field(f" members of {lower.table_name(table)}", mutable=False, is_constant=True, is_keyed=True)
        return lower.hold(as_boolean(item(t.ZERO, field, key_term(lower, container, key))))
    return has(lower, container, key_term(lower, container, key))


def has(lower: Lowering, container: Value, key: Term) -> Term:
    layout = lower.layout(container)
    is_there = lower.hold(as_boolean(item(container.term, layout.members, key)))
    lower.assume(t.implies(is_there, load(container.term, layout.length) > 0))
    return is_there


def _is_required(lower: Lowering, type_: Type, key: Value) -> bool:
    """Whether a `TypedDict` promises the key."""
    names = [key.constant.value] if key.constant else [getattr(each, "literal", None) for each in ty.members(key.type)]
    for member in ty.members(type_):
        record = lower.semantics.record(member.cls) if isinstance(member, ty.Instance) and member.cls.module else None
        if record is None or record.kind is not RecordKind.TYPED_DICT:
            return False
        required = [field.name for field in record.fields if field.is_required]
        if not all(name in required for name in names):
            return False
    return True


def value_at(lower: Lowering, mapping: Value, key: Value, type_: Type | None = None) -> Value:
    """The value of a key that is there."""
    layout = lower.layout(mapping)
    type_ = layout.item if type_ is None or isinstance(type_, ty.Unknown) else type_
    if mapping.constant and isinstance(mapping.constant.value, Mapping):
        return constants.value_at(lower, mapping.constant.value, key, type_)
    at = key_term(lower, mapping, key)
    flag = item(mapping.term, none_flags(layout.items), at)
    return refinements.assume(lower, typed(lower, item(mapping.term, layout.items, at), type_, flag))


def new_container(lower: Lowering, type_: Type) -> Value:
    layout, index = lower.layouts(type_), lower.variable()
    made = Value(lower.new({layout.length: t.ZERO}), type_)
    lower.emit(ir.Fill(made.term, layout.members, t.ZERO, index, t.ZERO))
    return made


def put(lower: Lowering, container: Value, key: Value, value: Value | None = None) -> None:
    """Store into a mapping, or with no value, add to a set."""
    layout, at = lower.layout(container), key_term(lower, container, key)
    lower.escape([key])  # iteration gives keys back as objects from outside
    size = sequences.length(lower, container) + as_integer(~has(lower, container, at))
    if value is not None:
        value = convert(lower, constants.stored(lower, value), layout.item)
        if may_be_none(layout.item):
            lower.emit(ir.StoreItem(container.term, none_flags(layout.items), at, as_integer(lower.none_flag(value))))
        lower.emit(ir.StoreItem(container.term, layout.items, at, as_integer(value.term)))
    lower.emit(ir.StoreItem(container.term, layout.members, at, t.ONE))
    lower.emit(ir.Store(container.term, layout.length, size))


def removals(lower: Lowering, container: Value) -> Term:
    """A value that changes whenever a key is removed from a container of this one's family."""
    return load(GLOBALS, _removals_field(lower, container))


def note_removal(lower: Lowering, container: Value) -> None:
    if lower.kind(container) not in SEQUENCES:
        lower.emit(ir.Forget(GLOBALS, _removals_field(lower, container), False))


def _removals_field(lower: Lowering, container: Value) -> Field:
    return lower.layout(container).members._replace(name=" removals", is_keyed=False)


def discard(lower: Lowering, node: ast.AST, container: Value, key: Value) -> None:
    if lower.noted_removals.get(node) != lower.layout(container).members:
        note_removal(lower, container)
    layout, at = lower.layout(container), key_term(lower, container, key)
    size = sequences.length(lower, container) - as_integer(has(lower, container, at))
    lower.emit(ir.StoreItem(container.term, layout.members, at, t.ZERO))
    lower.emit(ir.Store(container.term, layout.length, size))


def grow(lower: Lowering, container: Value, other: Value | None, holds: list[Term]) -> None:
    """Keys are added: those of `other` if that is known, and else any. The old ones stay, with any values."""
    layout, size, index = lower.layout(container), sequences.length(lower, container), lower.variable()
    other = other and constants.stored(lower, other)
    if other is not None and not other.constant and has_alike_keys(lower, container, other):
        added = item(other.term, lower.layout(other).members, index)
    else:
        added = item(lower.choose(), Field(" added", mutable=False, is_constant=True, is_keyed=True), index)
    member = t.ite(as_boolean(item(container.term, layout.members, index)), 1, added)
    lower.emit(ir.Fill(container.term, layout.members, t.ZERO, index, member))
    if layout.kind in MAPPINGS:
        for field in [layout.items] + [none_flags(layout.items)] * may_be_none(layout.item):
            lower.emit(ir.Forget(container.term, field, True, tuple(holds)))
    lower.emit(ir.Forget(container.term, layout.length, False))
    lower.assume(load(container.term, layout.length) >= size)


def look_up_unseen(lower: Lowering, node: ast.expr | ast.stmt, values: Iterable[Value]) -> None:
    """The library may look up any key in these, as a format does. That fills a `defaultdict` and runs its factory."""
    if filled := [value for value in values if _has_default_dict(lower, value.type)]:
        lower.unmodelled(f"the lookups of {lower.quoted(node)}", handed=lower.references(filled))


def _has_default_dict(lower: Lowering, type_: Type) -> bool:
    inside = (part for member in ty.members(type_) for part in parts_of(member))
    return Kind.DEFAULT_DICT in lower.layouts.kinds(type_) or any(_has_default_dict(lower, part) for part in inside)


def copy(lower: Lowering, source: Value, type_: Type) -> Value:
    """A new mapping with the same keys and values, or a new set of the same keys."""
    old, new, index = lower.layout(source), lower.layouts(type_), lower.variable()
    made = Value(lower.new({new.length: sequences.length(lower, source)}), type_)
    source = constants.stored(lower, source)
    fields = [(old.members, new.members)]
    if new.kind in MAPPINGS:
        fields += [(old.items, new.items)] + [(none_flags(old.items), none_flags(new.items))] * may_be_none(old.item)
    is_alike = has_plain_keys(lower, type_, old.element) or old.element == new.element
    for read, written in fields:
        if is_alike and not (source.size is not None and read != old.members):  # a table's values are not spelled out
            lower.emit(ir.Fill(made.term, written, t.ZERO, index, item(source.term, read, index)))
        else:
            lower.emit(ir.Forget(made.term, written, True, (item(source.term, read, 0),)))
    return made


def some_key(lower: Lowering, container: Value) -> Value:
    """Any key of a container that has one."""
    element = lower.layout(container).element
    if container.constant and constants.is_table(container.constant.value):
        key = constants.one_of(lower, container.constant.value, element)
    else:
        key = refinements.assume(lower, any_value(lower, "a key", element))
    if finds_own_keys(lower, container):
        lower.assume(contains(lower, container, key))
    return key


def finds_own_keys(lower: Lowering, container: Value) -> bool:
    """It does not find one that the project has changed since putting it in."""
    element, change = lower.layout(container).element, lower.semantics.key_change
    return isinstance(element, ty.Unknown) or KeyChange.NEVER in (change(element), change(ty.UNKNOWN))


def give_up_on_pairs(lower: Lowering, node: ast.Call | ast.BinOp | ast.AugAssign) -> None:
    """Only their type can show that the items which a dictionary is made from are pairs."""
    if lower.is_listed(node, ir.ClaimKind.UNPACK):
        reason = f"{lower.quoted(node)} needs items of length 2, and their type allows others"
        lower.give_up(node, reason, "give it tuples of two, as in `(key, value)`", ir.ClaimKind.UNPACK)
