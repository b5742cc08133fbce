"""Truth, equality, order, identity and membership."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import partial

from hornbeam.frontends.python.cpython import constants, floats, handles, invoking, mappings, sequences, sets, untyped
from hornbeam.frontends.python.cpython.conversions import may_be_none, unknown
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    FROZEN_LENGTH,
    INTEGERS,
    KEYED,
    NUMBERS,
    SEQUENCES,
    SUBSTRINGS,
    Kind,
    none_flags,
)
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, as_boolean, as_integer, item, load, some
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Term

COMPARING = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__bool__")
FORMATTING = ("__str__", "__repr__", "__format__")
_TRUTH = ("__bool__", "__len__")
_TEXT = (Kind.STR, Kind.BYTES)
_WITH_IDENTITY = (Kind.OBJECT, Kind.LIST, Kind.BYTEARRAY, Kind.DEQUE, Kind.DICT, Kind.ENUM, Kind.BOOL)
_FOUND_BY_IDENTITY = (*_TEXT, Kind.FLOAT, Kind.ENUM, Kind.OBJECT, Kind.TUPLE, Kind.LIST, Kind.DICT)
_ALWAYS_TRUE = ("re.Match", "re.Pattern", "pathlib.Path", "pathlib.PurePath", "datetime.datetime", "datetime.date")
_MAX_LISTED = 16  # items of a display that a value is compared with one by one


def _is_plain(lower: Lowering, type_: ty.Type, depth: int = 3) -> bool:
    layout = lower.layouts(type_)
    if layout.is_inert or depth == 0:
        return layout.is_inert
    return layout.kind in CONTAINERS and all(
        _is_plain(lower, part, depth - 1) for part in {layout.element, layout.item}
    )


def look_at(lower: Lowering, values: Iterable[Value], methods: Iterable[str] = COMPARING) -> None:
    """These special methods may run on the values and on what they hold. Only the project's own can change anything."""
    if objects := [value for value in values if not _is_plain(lower, value.type)]:
        may_run(lower, methods, objects)


def may_run(lower: Lowering, methods: Iterable[str], objects: list[Value]) -> None:
    """The project's methods of these names may run, on these objects or on any that has escaped."""
    semantics = lower.semantics
    defined = [name for name in methods if semantics.implementations(name) != []]
    busy = [semantics.implementations(name) for name in defined if not semantics.is_quiet(name)]
    if not defined:
        return
    handed = tuple(lower.references(value for value in objects if busy or _may_be_half_made(lower, value, defined)))
    looking = ir.Unknown((), "the comparing or formatting of an object", lower.line, handed, raises=True, may_read=True)
    # One such method may set off any other. Most that change anything only keep a result in a field.
    if busy and (names := semantics.fields_assigned((*COMPARING, *FORMATTING, *_TRUTH, *defined))) is not None:
        looking.writes = frozenset(
            each for name in names for each in (Field(f".{name}"), none_flags(Field(f".{name}")))
        )
    elif None in busy:
        looking.writes = None
    else:
        looking.may_call = tuple(method.key for functions in busy for method in functions or ())
    lower.emit(looking)


def _may_be_half_made(lower: Lowering, value: Value, methods: list[str]) -> bool:
    """Whether it may be the object that a constructor is at work on, which one of these methods would then see."""
    owner, semantics = lower.function.owner, lower.semantics
    is_own = any(isinstance(member, ty.Instance) and member.cls is owner for member in ty.members(value.type))
    return is_own and any(semantics.method(value.type, name).functions for name in methods)


def truth(lower: Lowering, value: Value, node: Located) -> Term:
    kind = lower.kind(value)
    if kind is Kind.NONE:
        return t.FALSE
    if value.is_none is None or value.is_none is t.FALSE:
        return _truth_if_present(lower, value, node)
    with lower.capture() as body:
        is_true = _truth_if_present(lower, Value(value.term, ty.without_none(value.type)), node)
    return lower.only_if(~value.is_none, body, is_true)


def _truth_if_present(lower: Lowering, value: Value, node: Located) -> Term:
    kind = lower.kind(value)
    if kind in INTEGERS:
        return as_boolean(value.term)
    if kind is Kind.FLOAT:
        return ~floats.is_zero(lower, value)
    if kind in CONTAINERS:
        return sequences.length(lower, value) > 0
    if kind is Kind.FUNCTION or all(map(_is_always_true, ty.members(value.type))):
        return t.TRUE
    if kind in (Kind.OBJECT, Kind.ENUM):
        by_bool, by_length = (lower.semantics.method(value.type, name) for name in _TRUTH)
        if not any((*by_bool, *by_length)):
            return t.TRUE
        if not any(by_bool) and _all_have(lower, value.type, "__len__"):
            return invoking.special(lower, node, "__len__", [value], lower.builtin_type("int")).term > 0
        if _all_have(lower, value.type, "__bool__"):
            return as_boolean(invoking.special(lower, node, "__bool__", [value], lower.builtin_type("bool")).term)
    look_at(lower, [value], _TRUTH)
    return lower.choose(BOOL)


def _is_always_true(type_: ty.Type) -> bool:
    return isinstance(type_, ty.Instance) and type_.cls.name in _ALWAYS_TRUE


def _all_have(lower: Lowering, type_: ty.Type, name: str) -> bool:
    """Whether the method is there, and the project's, for each class that is named and not only for a subclass."""
    for member in ty.members(type_):
        dispatch = lower.semantics.method(member, name)
        above = lower.semantics.ancestors(member.cls) if isinstance(member, ty.Instance) else ()
        results = [lower.layouts(invoking.result_type(lower, function)).kind for function in dispatch.functions]
        if not any(function.owner in above for function in dispatch.functions):
            return False
        if not set(results) <= ({Kind.INT} if name == "__len__" else INTEGERS):
            return False
    return True


def compare(lower: Lowering, op: ast.cmpop, left: Value, right: Value, nodes: tuple[ast.expr, ast.expr]) -> Term:
    match op:
        case ast.Is():
            return is_identical(lower, left, right)
        case ast.IsNot():
            return ~is_identical(lower, left, right)
        case ast.In() | ast.NotIn():
            found = contains(lower, lower.present(right, nodes[1]), left, nodes)
            return found if isinstance(op, ast.In) else ~found
        case ast.Eq():
            return is_equal(lower, left, right)
        case ast.NotEq():
            return ~is_equal(lower, left, right)
    return order(lower, op, lower.present(left, nodes[0]), lower.present(right, nodes[1]))


def order(lower: Lowering, op: ast.cmpop, left: Value, right: Value) -> Term:
    kinds = {lower.kind(left), lower.kind(right)}
    if kinds <= INTEGERS:
        return floats.order(op, as_integer(left.term), as_integer(right.term))
    if kinds <= NUMBERS:
        return floats.compare(lower, op, left, right)
    if kinds == {Kind.STR}:
        are_characters = t.eq(sequences.length(lower, left), 1) & t.eq(sequences.length(lower, right), 1)
        holds = floats.order(op, left.term, right.term)
        return holds if are_characters is t.TRUE else t.ite(are_characters, holds, lower.choose(BOOL))
    look_at(lower, [left, right])
    if isinstance(op, ast.LtE | ast.GtE) and sets.are_sets(lower, left, right):
        return sets.is_subset(lower, *((left, right) if isinstance(op, ast.LtE) else (right, left)))
    return lower.choose(BOOL)


def is_identical(lower: Lowering, left: Value, right: Value) -> Term:
    kinds = {lower.kind(left), lower.kind(right)}
    if Kind.NONE in kinds:
        return lower.none_flag(left) & lower.none_flag(right)
    if len(kinds) == 1 and (kinds <= {*_WITH_IDENTITY} or _are_members(lower, left, right)):
        return _both(lower, left, right, t.eq(left.term, right.term))
    return lower.choose(BOOL)


def _are_members(lower: Lowering, left: Value, right: Value) -> bool:
    """Of one enumeration, whose members are identical exactly if they are equal."""
    members = [*ty.members(ty.without_none(left.type)), *ty.members(ty.without_none(right.type))]
    classes = {member.cls if isinstance(member, ty.Instance) else None for member in members}
    cls = classes.pop()
    is_enum = cls is not None and cls.module is not None and lower.semantics.enum_members(cls) is not None
    return is_enum and not classes and lower.kind(left) in (Kind.INT, Kind.STR)


def _both(lower: Lowering, left: Value, right: Value, are_equal: Term) -> Term:
    a, b = lower.none_flag(left), lower.none_flag(right)
    return (a & b) | (~a & ~b & are_equal)


def is_equal(lower: Lowering, left: Value, right: Value) -> Term:
    kinds = {lower.kind(left), lower.kind(right)}
    if Kind.NONE in kinds and not kinds & {Kind.OBJECT, Kind.UNKNOWN, Kind.ARRAY}:
        return is_identical(lower, left, right)
    if kinds <= INTEGERS or kinds == {Kind.ENUM}:
        same_sort = left.term.sort == right.term.sort
        are_equal = t.eq(left.term, right.term) if same_sort else t.eq(as_integer(left.term), as_integer(right.term))
    elif kinds <= NUMBERS:
        are_equal = floats.compare(lower, ast.Eq(), left, right)
    elif len(kinds) == 1 and kinds <= {*_TEXT}:
        are_equal = _is_same_text(lower, left, right)
    else:
        look_at(lower, [left, right])
        if not (kinds <= SEQUENCES - {Kind.SEQUENCE} or kinds <= {Kind.DICT} or kinds <= {Kind.SET}):
            return lower.choose(BOOL) & _none_agrees(lower, left, right) & _none_agrees(lower, right, left)
        are_equal = _is_same_container(lower, left, right)
    return _both(lower, left, right, are_equal)


def _none_agrees(lower: Lowering, plain: Value, other: Value) -> Term:
    """If they are equal: `None` equals no number and no text."""
    is_followed = plain.is_none is not None and other.is_none is not None
    if is_followed and lower.kind(plain) in (*NUMBERS, *_TEXT, Kind.ENUM):
        return t.implies(lower.none_flag(other), lower.none_flag(plain))
    return t.TRUE


def _is_same_text(lower: Lowering, left: Value, right: Value) -> Term:
    a, b = sequences.length(lower, left), sequences.length(lower, right)
    are_equal = t.eq(left.term, right.term)
    if t.eq(a, b) is not t.TRUE or t.ZERO in (a, b):
        lower.assume(t.implies(are_equal, t.eq(a, b)) & t.implies(t.eq(a, 0) & t.eq(b, 0), are_equal))
    return are_equal


def _is_same_container(lower: Lowering, left: Value, right: Value) -> Term:
    a, b = sequences.length(lower, left), sequences.length(lower, right)
    is_alike = lower.kind(left) is lower.kind(right) and lower.kind(left) in (Kind.LIST, Kind.DICT, Kind.SET)
    return t.eq(a, b) & ((t.eq(a, 0) & is_alike) | lower.choose(BOOL))


def contains(lower: Lowering, container: Value, value: Value, nodes: tuple[ast.expr, ast.expr] | None = None) -> Term:
    container = container.keys_of or container
    kind = lower.kind(container)
    if container.bounds and lower.kind(value) in INTEGERS:
        number, (start, stop) = as_integer(value.term), container.bounds
        return ~lower.none_flag(value) & (start <= number) & (number < stop)
    if kind not in CONTAINERS and nodes:
        dispatch = lower.semantics.method(container.type, "__contains__")
        if kind is Kind.OBJECT and dispatch.functions and _all_have(lower, container.type, "__contains__"):
            found = invoking.special(lower, nodes[1], "__contains__", [container, value], lower.builtin_type("bool"))
            return as_boolean(found.term)
    if kind not in CONTAINERS:
        return _unmodelled_test(lower, container, value)
    if kind in _TEXT and (kind is Kind.STR or lower.kind(value) not in INTEGERS):
        value = lower.present(value, nodes[0]) if nodes else value
        return _has_substring(lower, container, value)
    look_at(lower, [value, container] if kind in SEQUENCES else [value])
    if kind in KEYED and container.parts is None:
        return _has_key(lower, container, value)
    if container.constant and isinstance(table := container.constant.value, bytes | tuple | list | range):
        if (found_term := constants.contains(lower, table, value)) is not None:
            return found_term
    elif container.parts is not None and len(container.parts) <= _MAX_LISTED and _is_scalar(lower, value):
        return t.or_(*[is_equal(lower, value, part) for part in container.parts])
    return _has_item(lower, container, value, is_claimed=nodes is None)


def _has_key(lower: Lowering, container: Value, key: Value) -> Term:
    """`None` is in no table of texts or numbers. So a key that is found is the same one under its narrowed type."""
    found = mappings.contains(lower, container, key)
    is_builtin = lower.kind(container) is not Kind.MAPPING and not container.constant
    if is_builtin and key.is_none is not None and _holds_only_scalars(lower, container):
        return found & ~key.is_none
    return found


def _holds_only_scalars(lower: Lowering, container: Value) -> bool:
    element = lower.layout(container).element
    return not may_be_none(element) and lower.layouts(element).is_inert


def _unmodelled_test(lower: Lowering, container: Value, value: Value) -> Term:
    result = lower.builtin_type("bool")
    writes = NOTHING if container.walk else None
    unmodelled = partial(unknown, lower, "a test of membership", result, [container, value], writes)
    if mapping := untyped.as_mapping(lower, container, value):
        return untyped.either_way(
            lower, mapping, lambda: lower.number(mappings.contains(lower, mapping, value)), unmodelled, result
        ).term
    return unmodelled().term


def _is_scalar(lower: Lowering, value: Value) -> bool:
    """For anything else, `in` also accepts what is identical and not equal."""
    return lower.kind(value) in (*INTEGERS, *_TEXT, Kind.ENUM, Kind.NONE)


def _has_substring(lower: Lowering, text: Value, part: Value) -> Term:
    if lower.kind(part) is not lower.kind(text):
        return lower.choose(BOOL)
    if text.constant and part.constant and isinstance(whole := text.constant.value, str):
        return t.const(str(part.constant.value) in whole)
    found = occurs(lower, text, part, SUBSTRINGS)
    if text.constant and isinstance(whole := text.constant.value, str):
        among = constants.contains(lower, set(whole), part)
        lower.assume(t.TRUE if among is None else t.implies(t.eq(sequences.length(lower, part), 1), t.eq(found, among)))
    return found


def occurs(lower: Lowering, text: Value, part: Value, where: Field) -> Term:
    """Whether the part is a substring, a prefix or a suffix of the text, as the field says."""
    found, size = lower.hold(as_boolean(item(text.term, where, part.term))), sequences.length(lower, part)
    is_inside = as_boolean(item(text.term, SUBSTRINGS, part.term))
    fits = (size <= load(text.term, FROZEN_LENGTH)) & (is_inside if where != SUBSTRINGS else t.TRUE)
    lower.assume(t.implies(found, fits) & t.implies(t.eq(size, 0), found))
    if part.constant and isinstance(literal := part.constant.value, str) and len(literal) > 1:
        for mark in sorted({each for each in literal if not each.isalnum()}):  # what the text may be split at
            lower.assume(t.implies(found, as_boolean(item(text.term, SUBSTRINGS, handles.of_text(mark)))))
    return found


def _has_item(lower: Lowering, container: Value, value: Value, *, is_claimed: bool) -> Term:
    """Only where a model asks is it worth a quantifier to tie `in` to items that are not integers."""
    layout = lower.layout(container)
    if layout.kind is Kind.BUFFER:
        return lower.choose(BOOL)
    # What a list or a dictionary is equal to may change between two tests.
    can_change = lower.layouts.kinds(value.type) & {Kind.LIST, Kind.BYTEARRAY, Kind.DEQUE, *KEYED}
    key = lower.choose() if can_change else mappings.key_term(lower, container, value)
    found = lower.hold(as_boolean(item(container.term, layout.members, key)))
    may_be_text = lower.layouts.kinds(container.type) & {*_TEXT, Kind.BYTEARRAY, Kind.SEQUENCE, Kind.SIZED}
    if not may_be_text or lower.kind(value) in INTEGERS:  # the empty text is in the empty text
        lower.assume(t.implies(found, sequences.live_length(lower, container) > 0))
    are_integers = lower.kind(value) in INTEGERS and lower.layouts(layout.element).kind in INTEGERS
    are_alike = lower.kind(value) is lower.layouts(layout.element).kind and lower.kind(value) in _FOUND_BY_IDENTITY
    is_followed = are_integers or (is_claimed and are_alike and not may_be_text)
    if layout.kind in SEQUENCES and is_followed and not may_be_none(layout.element) and value.is_none is t.FALSE:
        position, size = lower.variable(), sequences.live_length(lower, container)
        is_there = t.eq(item(container.term, layout.items, position), as_integer(value.term))
        is_an_item = some(position, 0, size, is_there)
        lower.assume(t.eq(found, is_an_item) if are_integers else t.implies(is_an_item, found))
    elif layout.kind is Kind.LIST and lower.kind(value) is Kind.NONE and ty.allows_none(layout.element):
        position, size = lower.variable(), sequences.live_length(lower, container)
        is_none = as_boolean(item(container.term, none_flags(layout.items), position))
        lower.assume(found | ~some(position, 0, size, is_none))
    return found
