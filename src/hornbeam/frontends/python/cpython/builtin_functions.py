"""The builtins on numbers, characters and lengths, whose models need code of their own."""

from __future__ import annotations

import ast
import string
import sys
from functools import partial, reduce

from hornbeam.frontends.python.cpython import (
    arrays,
    comparisons,
    floats,
    handles,
    invoking,
    iteration,
    operators,
    sequences,
    subscripts,
)
from hornbeam.frontends.python.cpython.conversions import Slot, any_value, integer, only_containers, select
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    INTEGERS,
    MAPPINGS,
    NUMBERS,
    SEQUENCES,
    Kind,
)
from hornbeam.frontends.python.cpython.library import Handler, LibraryCall
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower import errors
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import absolute, apply, as_integer, every, maximum, minimum
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL


def _len(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1:
        return None
    value = only_containers(lower, call.plain[0], "__len__")
    if lower.kind(value) in CONTAINERS:
        return lower.number(sequences.length(lower, value))
    if lower.kind(value) is Kind.ARRAY:
        return lower.number(arrays.length(lower, value))
    if value.walk and (turns := value.walk().turns) is not None:
        return lower.number(lower.hold(turns))
    if isinstance(value.type, ty.Unknown):  # as for a test of its truth, which runs the same method
        comparisons.look_at(lower, [value], ("__len__",))
        lower.may_raise()
        size = lower.number(lower.choose())
    else:
        size = invoking.special(lower, call.node, "__len__", [value], lower.builtin_type("int"))
    term = as_integer(size.term) if lower.kind(size) in INTEGERS else lower.choose()
    lower.raise_if(term < 0, Error.ValueError.value)
    return lower.number(term)


def _abs(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [value] if lower.kind(value) in INTEGERS:
            return lower.number(absolute(as_integer(value.term)))
        case [value] if lower.kind(value) is Kind.FLOAT:
            result = floats.result(lower, absolute(value.term), floats.is_int(lower, value))
            lower.assume(t.eq(floats.rank(lower, result), absolute(floats.rank(lower, value))))
            lower.assume(t.eq(floats.is_nan(lower, result), floats.is_nan(lower, value)))
            return result
    return None


def _extreme(lower: Lowering, call: LibraryCall, *, is_max: bool) -> Value | None:
    """`min` and `max`."""
    values, keywords = call.arguments.positional, call.arguments.keywords
    if call.arguments.spread or not values or keywords.keys() - {"default", "key"}:
        return None
    if len(values) > 1:
        if call.run_key:
            call.run_key(sequences.new_tuple(lower, values))
        return _extreme_of_several(lower, values, call.type, is_max=is_max, has_key=bool(keywords))
    container = values[0]
    if lower.kind(container) not in CONTAINERS:
        return None
    comparisons.look_at(lower, [container])
    has_items = sequences.length(lower, container) > 0
    lower.check(call.node, ir.ClaimKind.EMPTY, has_items | ("default" in keywords), Error.ValueError)
    slot = Slot(lower, call.type)
    with lower.when(has_items | ("default" not in keywords)) as branch:
        # The key may change the container, so the result is an item that it has at some time between two calls.
        run_key = call.run_key or (lambda _: None)
        run_key(container)
        slot.set(found := iteration.some_item(lower, container))
        run_key(container)
        if "key" not in keywords and lower.kind(found) is Kind.INT and (items := _known_items(lower, container)):
            position = lower.variable()
            is_beyond = found.term >= items(position) if is_max else found.term <= items(position)
            lower.assume(every(position, 0, sequences.live_length(lower, container), is_beyond))
    if "default" in keywords:
        with lower.otherwise(branch):
            slot.set(keywords["default"])
    return slot.value


def _known_items(lower: Lowering, container: Value) -> sequences.Column | None:
    return sequences.items_of(lower, container).term if lower.kind(container) in SEQUENCES else None


def _extreme_of_several(lower: Lowering, values: list[Value], type_: Type, *, is_max: bool, has_key: bool) -> Value:
    if not has_key and all(lower.kind(value) in INTEGERS for value in values):
        return lower.number(reduce(maximum if is_max else minimum, [as_integer(value.term) for value in values]))
    best = values[0]
    for value in values[1:]:
        is_better = (
            lower.choose(BOOL) if has_key else comparisons.order(lower, ast.Gt() if is_max else ast.Lt(), value, best)
        )
        best = lower.held(select(lower, is_better, value, best, type_))
    return best


def _divmod(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 2 or any(lower.kind(value) not in NUMBERS for value in call.plain):
        return None
    left, right = call.plain
    parts = [operators.arithmetic(lower, call.node, op, left, right, ty.UNKNOWN) for op in (ast.FloorDiv(), ast.Mod())]
    return sequences.new_tuple(lower, parts)


def _pow(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [left, right] if lower.kind(left) in NUMBERS and lower.kind(right) in NUMBERS:
            return operators.arithmetic(lower, call.node, ast.Pow(), left, right, call.type)
        case [_, _, _] if all(lower.kind(value) in INTEGERS and value.is_none is t.FALSE for value in call.plain):
            base, exponent, modulus = (as_integer(value.term) for value in call.plain)
            lower.raise_if(t.eq(modulus, 0), Error.ValueError.value)
            lower.may_raise()
            lower.cannot_fail(call.node)
            return lower.number(t.ite(exponent >= 0, apply("power_mod", base, exponent, modulus), lower.choose()))
    return None


def _int(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [value] if lower.kind(value) in INTEGERS:
            return lower.number(as_integer(value.term))
        case [value] if lower.kind(value) is Kind.FLOAT:
            lower.may_raise()
            rank = floats.rank(lower, value)
            return lower.number(lower.hold(t.ite(rank >= 0, t.div(rank, 2), -t.div(-rank, 2))))
    return None


def _float(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1 or lower.kind(value := call.plain[0]) not in NUMBERS:
        return None
    lower.may_raise()
    result = floats.result(lower)  # a large integer is rounded, but keeps its sign
    for or_zero in (False, True):
        lower.assume(t.eq(*[floats.is_positive(lower, each, or_zero=or_zero) for each in (result, value)]))
    return result


def _bool(lower: Lowering, call: LibraryCall) -> Value | None:
    return lower.number(comparisons.truth(lower, call.plain[0], call.node)) if len(call.plain) == 1 else None


def _str(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1 or lower.kind(call.plain[0]) not in NUMBERS or not _is_builtin(call.plain[0].type):
        return None
    text = any_value(lower, lower.quoted(call.node), call.type)
    lower.may_raise()
    lower.assume(sequences.live_length(lower, text) > 0)
    return text


def _is_builtin(type_: Type) -> bool:
    return all(not isinstance(member, ty.Instance) or member.cls.module is None for member in ty.members(type_))


def _ord(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1 or lower.kind(text := call.plain[0]) not in (Kind.STR, Kind.BYTES, Kind.BYTEARRAY):
        return None
    lower.raise_if(~t.eq(sequences.length(lower, text), 1), Error.TypeError.value)
    if lower.kind(text) is not Kind.STR:
        return sequences.element(lower, text, t.ZERO)
    lower.assume(sequences.is_character(text.term))
    return lower.number(text.term - handles.FIRST_CHARACTER)


def _chr(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1 or (code := integer(lower, call.plain[0])) is None:
        return None
    lower.check(call.node, ir.ClaimKind.VALUE, (code >= 0) & (code <= sys.maxunicode), Error.ValueError)
    handle = lower.hold(code + handles.FIRST_CHARACTER)
    lower.assume(sequences.is_character(handle))
    return Value(handle, lower.builtin_type("str"), size=t.ONE)


def _isinstance(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 2:
        return None
    value, classes = call.plain
    named = [
        part for each in ty.members(classes.type) for part in (each.items if isinstance(each, ty.TupleType) else [each])
    ]
    excludes_none = all(
        isinstance(each, ty.ClassObject) and each.is_exact and _excludes_none(lower, each) for each in named
    )
    is_instance = lower.choose(BOOL)
    return lower.number(is_instance & ~value.is_none if excludes_none and value.is_none is not None else is_instance)


def _excludes_none(lower: Lowering, named: ty.ClassObject) -> bool:
    is_protocol = any("Protocol" in above.name for above in lower.semantics.ancestors(named.cls))
    return not is_protocol and lower.layouts(ty.Instance(named.cls)).kind not in (Kind.UNKNOWN, Kind.NONE)


def _getitem(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [container, index] if lower.kind(container) in SEQUENCES and lower.kind(index) in INTEGERS:
            position = subscripts.checked_position(lower, call.node, container, as_integer(index.term))
            return sequences.element(lower, container, position, call.type)
        case [container, key] if lower.kind(container) in MAPPINGS:
            return subscripts.look_up(lower, call.node, container, key, call.type)
    return None


def _format(lower: Lowering, call: LibraryCall) -> Value | None:
    """`str.format` of a constant template, whose fields must all be among the arguments."""
    template, *values = call.arguments.positional
    if not call.has_receiver or call.arguments.spread or not template.constant:
        return None
    try:
        pieces = list(string.Formatter().parse(str(template.constant.value)))
    except ValueError:
        return None
    names = [name for _, name, _, _ in pieces if name is not None]
    if any("{" in (spec or "") for _, _, spec, _ in pieces) or any(set(name) & {".", "["} for name in names):
        return None
    numbers = [int(name) for name in names if name.isdecimal()] + list(range(names.count("")))
    has_keys = all(name in call.arguments.keywords for name in names if name and not name.isdecimal())
    has_all = t.const(has_keys and all(number < len(values) for number in numbers))
    for kind in lower.claims_of(call.node):
        lower.check(call.node, kind, has_all, Error.IndexError, is_enforced=False)
    comparisons.look_at(lower, call.arguments.values, comparisons.FORMATTING)
    lower.may_raise()
    text = any_value(lower, lower.quoted(call.node), lower.builtin_type("str"))
    lower.assume(sequences.live_length(lower, text) >= sum(len(literal) for literal, _, _, _ in pieces))
    return text


def _assume(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1:
        return None
    lower.raise_if(~comparisons.truth(lower, call.plain[0], call.node), errors.FOREIGN)
    return lower.number(t.TRUE)


HANDLERS: dict[str, Handler] = {
    "builtins.len": _len,
    "builtins.abs": _abs,
    "builtins.min": partial(_extreme, is_max=False),
    "builtins.max": partial(_extreme, is_max=True),
    "builtins.divmod": _divmod,
    "builtins.pow": _pow,
    "builtins.int": _int,
    "builtins.float": _float,
    "builtins.bool": _bool,
    "builtins.str": _str,
    "builtins.ord": _ord,
    "builtins.chr": _chr,
    "builtins.isinstance": _isinstance,
    "operator.getitem": _getitem,
    "str.format": _format,
    "hypothesis.assume": _assume,
}
