"""The builtins that make a container from another, or from nothing."""

from __future__ import annotations

import ast
from dataclasses import replace

from hornbeam.frontends.python.cpython import (
    comparisons,
    constants,
    iteration,
    library,
    mappings,
    refinements,
    sequences,
)
from hornbeam.frontends.python.cpython.conversions import unknown
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    INTEGERS,
    KEYED,
    LIMIT,
    MAPPINGS,
    SEQUENCES,
    Kind,
)
from hornbeam.frontends.python.cpython.library import Handler, LibraryCall
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import NONE_VALUE, Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.loops import range_length
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_boolean, as_integer, every, item, load, minimum
from hornbeam.logic import terms as t


def _range(lower: Lowering, call: LibraryCall) -> Value | None:
    numbers = [as_integer(value.term) for value in call.plain if lower.kind(value) in INTEGERS]
    if not 1 <= len(numbers) == len(call.plain) <= 3 or lower.layouts(call.type).kind is not Kind.TUPLE:
        return None
    start, stop, step = (t.ZERO, numbers[0], t.ONE) if len(numbers) == 1 else (*numbers, t.ONE)[:3]
    lower.check(call.node, ir.ClaimKind.VALUE, ~t.eq(step, 0), Error.ValueError)
    items = sequences.Items(lambda k: start + step * k, None)
    made = sequences.new_sequence(lower, call.type, range_length(start, stop, step), items)
    return replace(made, bounds=(start, stop)) if step is t.ONE else made


def copied(lower: Lowering, source: Value, type_: Type) -> Value:
    """A new sequence of a container's items, in their order."""
    size = sequences.length(lower, source)
    if lower.kind(source) in SEQUENCES:
        return sequences.new_sequence(lower, type_, size, sequences.items_of(lower, source))
    return shuffled(lower, source, type_)


def shuffled(lower: Lowering, source: Value, type_: Type) -> Value:
    """A new sequence of a container's items, in any order."""
    holds = tuple(lower.references(iteration.contents(lower, source)))
    made = sequences.new_sequence(lower, type_, sequences.length(lower, source), sequences.Items(None, None, holds))
    layout, position = lower.layout(made), lower.variable()
    is_plain = mappings.has_plain_keys(lower, source.type, layout.element) and not ty.allows_none(layout.element)
    if lower.kind(source) in KEYED and is_plain:
        source = constants.stored(lower, source)
        is_key = as_boolean(item(source.term, lower.layout(source).members, item(made.term, layout.items, position)))
        lower.assume(every(position, 0, load(made.term, layout.length), is_key) if not source.constant else t.TRUE)
    elif source.bounds:
        each = item(made.term, layout.items, position)
        is_within = (source.bounds[0] <= each) & (each < source.bounds[1])
        lower.assume(every(position, 0, load(made.term, layout.length), is_within))
    return made


def _sequence(lower: Lowering, call: LibraryCall) -> Value | None:
    """`list`, `tuple`, `bytes` and `bytearray`."""
    kind = lower.layouts(call.type).kind
    if kind not in SEQUENCES or isinstance(call.type, ty.TupleType) or len(call.plain) != len(call.arguments.values):
        return None
    is_bytes = kind in (Kind.BYTES, Kind.BYTEARRAY)
    match call.plain:
        case []:
            return sequences.new_sequence(lower, call.type, 0, sequences.NO_ITEMS)
        case [size] if is_bytes and lower.kind(size) in INTEGERS:
            lower.raise_if(as_integer(size.term) < 0, Error.ValueError.value)
            return sequences.new_sequence(lower, call.type, as_integer(size.term), sequences.NO_ITEMS)
        case [source] if lower.kind(source) in CONTAINERS:
            if is_bytes and lower.layouts.kinds(source.type) & {Kind.BUFFER, Kind.SEQUENCE, Kind.SIZED}:
                return None  # an item of a buffer may take several bytes
            if is_bytes:
                lower.may_raise()
            return copied(lower, source, call.type)
        case [source] if not is_bytes and kind is Kind.LIST:
            return consumed(lower, lower.quoted(call.node), source, call.type)
    return None


def consumed(lower: Lowering, reason: str, source: Value, type_: Type) -> Value:
    """A new container of whatever an iterator gives."""
    writes = NOTHING if iteration.is_passive(lower, source) else None
    unknown(lower, reason, ty.NONE, [source], writes)
    return library.any_container(lower, type_, [])


def _sorted(lower: Lowering, call: LibraryCall) -> Value | None:
    keywords, values = call.arguments.keywords, call.arguments.positional
    if len(values) != 1 or call.arguments.spread:
        return None
    if lower.layouts(call.type).kind is not Kind.LIST:
        return None
    comparisons.look_at(lower, values)
    source = values[0]
    if lower.kind(source) not in CONTAINERS:
        source = consumed(lower, lower.quoted(call.node), source, call.type)
    lower.may_raise()
    result = shuffled(lower, source, call.type)
    if call.run_key:  # on the items as they were, whatever it does to their container
        call.run_key(copied(lower, source, call.type))
    if not keywords:
        assume_sorted(lower, result)
    return result


def assume_sorted(lower: Lowering, sequence: Value) -> None:
    layout, position = lower.layout(sequence), lower.variable()
    if lower.layouts(layout.element).kind is Kind.INT and not ty.allows_none(layout.element):
        is_ordered = item(sequence.term, layout.items, position) <= item(sequence.term, layout.items, position + 1)
        lower.assume(every(position, 0, load(sequence.term, layout.length) - 1, is_ordered))


def _set(lower: Lowering, call: LibraryCall) -> Value | None:
    """Also `frozenset` and `Counter`, which have the items as their keys."""
    if (
        lower.layouts(call.type).kind not in KEYED
        or len(call.plain) != len(call.arguments.values)
        or len(call.plain) > 1
    ):
        return None
    if not call.plain:
        return mappings.new_container(lower, call.type)
    source = call.plain[0]
    comparisons.look_at(lower, [source])
    if lower.kind(source) not in CONTAINERS:
        return consumed(lower, lower.quoted(call.node), source, call.type)
    lower.may_raise()
    if lower.kind(source) in KEYED and lower.layouts(call.type).kind is Kind.SET:
        return mappings.copy(lower, source, call.type)
    return distinct(lower, source, call.type)


def distinct(lower: Lowering, source: Value, type_: Type) -> Value:
    """A new set of a container's items."""
    made, size = library.any_container(lower, type_, iteration.contents(lower, source)), sequences.length(lower, source)
    count = sequences.live_length(lower, made)
    lower.assume((count <= size) & t.eq(count > 0, size > 0))
    old, new = lower.layout(source), lower.layout(made)
    is_plain = mappings.has_plain_keys(lower, type_, old.element) and not ty.allows_none(old.element)
    if is_plain and old.kind in (Kind.LIST, Kind.TUPLE) and not source.constant:
        position = lower.variable()
        is_key = as_boolean(item(made.term, new.members, item(source.term, old.items, position)))
        lower.assume(every(position, 0, size, is_key))
    elif is_plain and old.kind in KEYED and not source.constant:
        key = lower.variable()
        lower.emit(ir.Fill(made.term, new.members, t.ZERO, key, item(source.term, old.members, key)))
    return made


def _dict(lower: Lowering, call: LibraryCall) -> Value | None:
    """Also `OrderedDict` and `defaultdict`."""
    kind, values = lower.layouts(call.type).kind, call.arguments.positional
    is_by_name = not any(isinstance(each, ast.Starred) for each in call.node.args)
    if kind not in MAPPINGS or not all(is_by_name and lower.kind(each) in MAPPINGS for each in call.arguments.spread):
        return None
    factory, sources = (values[:1], values[1:]) if call.name == "collections.defaultdict" else ([], values)
    if len(sources) > 1:
        return None
    lower.escape(factory)
    if not sources:
        made = mappings.new_container(lower, call.type)
    elif lower.kind(sources[0]) in MAPPINGS:
        made = mappings.copy(lower, sources[0], call.type)
    else:
        made = consumed(lower, lower.quoted(call.node), sources[0], call.type)
    for name, value in call.arguments.keywords.items():
        mappings.put(lower, made, constants.constant_value(lower, name), value)
    for other in call.arguments.spread:
        lower.may_raise()
        mappings.grow(lower, made, other, lower.references(iteration.contents(lower, other)))
    return made


def _from_keys(lower: Lowering, call: LibraryCall) -> Value | None:
    if not 1 <= len(call.plain) <= 2 or call.has_receiver or lower.layouts(call.type).kind is not Kind.DICT:
        return None
    keys, *value = call.plain
    if lower.kind(keys) not in CONTAINERS or refinements.is_refined(call.type):
        return None
    comparisons.look_at(lower, [keys])
    lower.escape(value)
    lower.may_raise()
    return distinct(lower, keys, call.type)


def _deque(lower: Lowering, call: LibraryCall) -> Value | None:
    names = dict(zip(("iterable", "maxlen"), call.arguments.positional, strict=False)) | call.arguments.keywords
    source, limit = names.get("iterable"), names.get("maxlen", NONE_VALUE)
    if call.arguments.spread or lower.layouts(call.type).kind is not Kind.DEQUE:
        return None
    if (source and lower.kind(source) not in CONTAINERS) or lower.kind(limit) not in (Kind.NONE, Kind.INT):
        return None
    is_unbounded = lower.none_flag(limit)
    lower.raise_if(~is_unbounded & (limit.term < 0), Error.ValueError.value)
    if source is None:
        made = sequences.new_sequence(lower, call.type, 0, sequences.NO_ITEMS)
    elif is_unbounded is t.TRUE:
        made = copied(lower, source, call.type)
    else:
        made, size = (
            library.any_container(lower, call.type, iteration.contents(lower, source)),
            sequences.length(lower, source),
        )
        lower.assume(t.eq(sequences.live_length(lower, made), t.ite(is_unbounded, size, minimum(size, limit.term))))
    lower.emit(ir.Store(made.term, LIMIT, t.ite(is_unbounded, -1, limit.term)))
    return replace(made, size=None)


HANDLERS: dict[str, Handler] = {
    "builtins.range": _range,
    "builtins.sorted": _sorted,
    **dict.fromkeys(["builtins.list", "builtins.tuple", "builtins.bytes", "builtins.bytearray"], _sequence),
    **dict.fromkeys(["builtins.set", "builtins.frozenset", "collections.Counter"], _set),
    **dict.fromkeys(["builtins.dict", "collections.OrderedDict", "collections.defaultdict"], _dict),
    "builtins.dict.fromkeys": _from_keys,
    "collections.deque": _deque,
}
