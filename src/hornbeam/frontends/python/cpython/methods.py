"""The methods of lists, dictionaries, sets and text whose models need code of their own."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from hornbeam.frontends.python.cpython import (
    comparisons,
    constants,
    constructors,
    iteration,
    library,
    mappings,
    operators,
    refinements,
    sequences,
    sets,
    subscripts,
)
from hornbeam.frontends.python.cpython.conversions import Slot, any_value, integer
from hornbeam.frontends.python.cpython.layout import (
    INTEGERS,
    KEYED,
    LIMIT,
    MAPPINGS,
    PREFIXES,
    SEQUENCES,
    SUFFIXES,
    Kind,
)
from hornbeam.frontends.python.cpython.library import Handler, LibraryCall
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import NONE_VALUE, Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.target import Items, Several
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, as_integer, load, maximum
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL

_GROWING = (Kind.LIST, Kind.BYTEARRAY)
_SHRINKING = (*_GROWING, Kind.DEQUE, Kind.SEQUENCE)


def _receives(lower: Lowering, call: LibraryCall, container: Value, value: Value) -> None:
    refinements.claim_store(lower, value, lower.layout(container).item, call.node)
    sequences.accept(lower, container, value)


# Sequences


def _append(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [sequence, value] if lower.kind(sequence) in _GROWING:
            _receives(lower, call, sequence, value)
            sequences.append(lower, sequence, value)
            return NONE_VALUE
    return None


def _push(lower: Lowering, call: LibraryCall) -> Value | None:
    """At either end of a deque. A full one drops an item at the other."""
    if len(call.plain) != 2:
        return None
    queue, value = call.plain
    refinements.claim_store(lower, value, lower.layout(queue).item, call.node)
    size, limit = sequences.length(lower, queue), load(queue.term, LIMIT)
    sequences.forget(lower, queue, lower.references([value]), keeps_length=True)
    lower.emit(ir.Store(queue.term, lower.layout(queue).length, t.ite((limit < 0) | (size < limit), size + 1, size)))
    return NONE_VALUE


def _extend(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 2 or lower.kind(call.plain[0]) not in _GROWING:
        return None
    sequence, more = call.plain
    if lower.kind(more) in SEQUENCES:
        refinements.claim_store(lower, more, sequence.type, call.node)
        operators.extend(lower, sequence, more)
        return NONE_VALUE
    if not iteration.is_passive(lower, more):
        lower.unmodelled(lower.quoted(call.node), handed=lower.references([more]))
    size = sequences.length(lower, sequence)
    library.change(lower, call, sequence, [more])
    if iteration.is_passive(lower, more) or lower.kind(sequence) is Kind.LIST:
        lower.assume(sequences.live_length(lower, sequence) >= size)
    lower.may_raise()
    return NONE_VALUE


def _insert(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [sequence, index, value] if lower.kind(sequence) in _GROWING and lower.kind(index) in INTEGERS:
            _receives(lower, call, sequence, value)
            at = lower.hold(sequences.clamped(as_integer(index.term), sequences.length(lower, sequence)))
            sequences.splice(
                lower, sequence, at, at, t.ONE, sequences.listed(lower, [value], lower.layout(sequence).item)
            )
            return NONE_VALUE
    return None


def _pop(lower: Lowering, call: LibraryCall, *, from_left: bool = False) -> Value | None:
    if not 1 <= len(call.plain) <= 2 or lower.kind(sequence := call.plain[0]) not in _SHRINKING:
        return None
    size = sequences.length(lower, sequence)
    if len(call.plain) == 1:
        lower.check(call.node, ir.ClaimKind.EMPTY, size > 0, Error.IndexError)
        position = t.ZERO if from_left else size - 1
    elif (index := integer(lower, call.plain[1])) is not None:
        position = lower.hold(subscripts.checked_position(lower, call.node, sequence, index))
    else:
        return None
    value = lower.held(sequences.element(lower, sequence, position, call.type))
    if len(call.plain) == 1 and not from_left:
        lower.emit(ir.Forget(sequence.term, lower.layout(sequence).members, True))
        lower.emit(ir.Store(sequence.term, lower.layout(sequence).length, size - 1))
    else:
        sequences.splice(lower, sequence, position, position + 1, t.ZERO, sequences.NO_ITEMS)
    return value


def _clear(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1:
        return None
    container, layout = call.plain[0], lower.layout(call.plain[0])
    mappings.note_removal(lower, container)
    lower.emit(ir.Fill(container.term, layout.members, t.ZERO, lower.variable(), t.ZERO))
    lower.emit(ir.Store(container.term, layout.length, t.ZERO))
    return NONE_VALUE


def _reverse(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 1 or lower.kind(sequence := call.plain[0]) not in _SHRINKING:
        return None
    size = sequences.length(lower, sequence)
    sequences.rearrange(lower, sequence, sequences.items_of(lower, sequence).at(lambda k: size - 1 - k))
    return NONE_VALUE


def _sort(lower: Lowering, call: LibraryCall) -> Value | None:
    keywords, (sequence, *others) = call.arguments.keywords, call.arguments.positional
    if others or call.arguments.spread or lower.kind(sequence) is not Kind.LIST:
        return None
    comparisons.look_at(lower, [sequence])
    if call.run_key:  # meanwhile the list looks empty, and afterwards it has its items back
        items, length = constructors.copied(lower, sequence, sequence.type), lower.layout(sequence).length
        lower.emit(ir.Forget(sequence.term, length, False))
        call.run_key(items)
        lower.emit(ir.Store(sequence.term, length, sequences.length(lower, items)))
    sequences.rearrange(lower, sequence, sequences.Items(None, None))
    lower.may_raise()
    if not keywords:
        constructors.assume_sorted(lower, sequence)
    return NONE_VALUE


def _copy(lower: Lowering, call: LibraryCall) -> Value | None:
    kind = lower.layouts(call.type).kind
    if len(call.plain) != 1 or kind is not lower.kind(call.plain[0]):
        return None
    if kind in _GROWING:
        return constructors.copied(lower, call.plain[0], call.type)
    return mappings.copy(lower, call.plain[0], call.type) if kind in KEYED - {Kind.MAPPING} else None


# Text


def _has_affix(lower: Lowering, call: LibraryCall, *, where: Field) -> Value | None:
    match call.plain:
        case [text, affix] if lower.kind(text) is Kind.BYTEARRAY and lower.kind(affix) is Kind.BYTES:
            return lower.number(lower.choose(BOOL) & (sequences.length(lower, affix) <= sequences.length(lower, text)))
    if not 2 <= len(call.plain) <= 3 or lower.kind(text := call.plain[0]) not in (Kind.STR, Kind.BYTES):
        return None
    affix, start = call.plain[1], call.plain[2] if len(call.plain) == 3 else None
    options = affix.parts or (affix,)
    if affix.constant and isinstance(affix.constant.value, tuple):
        options = tuple(constants.constant_value(lower, option) for option in affix.constant.value)
    if any(lower.kind(option) is not lower.kind(text) for option in options):
        return None
    if start is None:
        return lower.number(t.or_(*[comparisons.occurs(lower, text, option, where) for option in options]))
    if lower.kind(start) not in INTEGERS or start.is_none is not t.FALSE:
        return None
    size, at = sequences.length(lower, text), as_integer(start.term)
    room = size - maximum(sequences.from_the_end(at, size), 0)
    return lower.number(lower.choose(BOOL) & t.or_(*[sequences.length(lower, option) <= room for option in options]))


# Mappings and sets


def _get(lower: Lowering, call: LibraryCall) -> Value | None:
    if not 2 <= len(call.plain) <= 3:
        return None
    mapping, key, default = (*call.plain, NONE_VALUE)[:3]
    comparisons.look_at(lower, [key])
    slot = Slot(lower, call.type)
    with lower.when(mappings.contains(lower, mapping, key)) as branch:
        slot.set(mappings.value_at(lower, mapping, key))
    with lower.otherwise(branch):
        slot.set(default)
    return slot.value


def _set_default(lower: Lowering, call: LibraryCall) -> Value | None:
    if not 2 <= len(call.plain) <= 3:
        return None
    mapping, key, default = (*call.plain, NONE_VALUE)[:3]
    comparisons.look_at(lower, [key])
    with lower.when(~mappings.contains(lower, mapping, key)):
        refinements.claim_store(lower, default, lower.layout(mapping).item, call.node)
        mappings.put(lower, mapping, key, default)
    return mappings.value_at(lower, mapping, key, call.type)


def _pop_key(lower: Lowering, call: LibraryCall) -> Value | None:
    if not 2 <= len(call.plain) <= 3:
        return None
    mapping, key = call.plain[:2]
    if len(call.plain) == 3:
        value = _get(lower, call)
        lower.cannot_fail(call.node)
    else:
        comparisons.look_at(lower, [key])
        subscripts.check_key(lower, call.node, mapping, key)
        value = lower.held(mappings.value_at(lower, mapping, key, call.type))
    mappings.discard(lower, call.node, mapping, key)
    return value


def _view(lower: Lowering, call: LibraryCall, *, has_keys: bool, has_values: bool) -> Value | None:
    if len(call.plain) != 1:
        return None
    mapping = call.plain[0]

    def items(key: Value) -> Items[Value]:
        if not has_values:
            return key
        value = mappings.value_at(lower, mapping, key)
        return Several((key, value)) if has_keys else value

    view = any_value(lower, lower.quoted(call.node), call.type, [mapping])
    walk = partial(iteration.keys_of, lower, mapping, items)
    return replace(view, walk=walk, keys_of=None if has_values else mapping)


def _add(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 2:
        return None
    comparisons.look_at(lower, call.plain[1:])
    refinements.claim_store(lower, call.plain[1], lower.layout(call.plain[0]).element, call.node)
    mappings.put(lower, *call.plain)
    return NONE_VALUE


def _remove(lower: Lowering, call: LibraryCall, *, must_be_there: bool) -> Value | None:
    if len(call.plain) != 2:
        return None
    comparisons.look_at(lower, call.plain[1:])
    if must_be_there:
        subscripts.check_key(lower, call.node, *call.plain)
    mappings.discard(lower, call.node, *call.plain)
    return NONE_VALUE


def _combine(lower: Lowering, call: LibraryCall, *, op: ast.operator) -> Value | None:
    if len(call.plain) != 2 or lower.layouts(call.type).kind is not Kind.SET:
        return None
    return sets.combined(lower, op, call.plain[0], call.plain[1], call.type)


def _is_subset(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.plain) != 2 or not sets.are_comparable(lower, *call.plain):
        return None
    return lower.number(sets.is_subset(lower, *call.plain))


def _move_to_end(lower: Lowering, call: LibraryCall) -> Value | None:
    if len(call.arguments.positional) < 2:
        return None
    comparisons.look_at(lower, call.arguments.positional[1:2])
    subscripts.check_key(lower, call.node, *call.arguments.positional[:2])
    return NONE_VALUE


def _update(lower: Lowering, call: LibraryCall) -> Value | None:
    container, *others = call.arguments.positional
    if call.arguments.spread or not all(iteration.is_passive(lower, other) for other in others):
        return None
    if refinements.is_refined(container.type):
        return None
    if call.arguments.keywords and lower.layouts.kinds(container.type) & {Kind.COUNTER, Kind.MAPPING}:
        return None  # a counter adds to its counts
    comparisons.look_at(lower, others)
    for other in others:
        gained = iteration.contents(lower, other)
        lower.escape(gained if lower.kind(other) not in KEYED else [])
        is_alike = lower.kind(other) in (MAPPINGS if lower.kind(container) in MAPPINGS else KEYED)
        mappings.grow(lower, container, other if is_alike else None, lower.references(gained))
    lower.may_raise()
    for name, value in call.arguments.keywords.items():
        mappings.put(lower, container, constants.constant_value(lower, name), value)
    return NONE_VALUE


HANDLERS: dict[str, Handler] = {
    "list.append": _append,
    "list.extend": _extend,
    "list.insert": _insert,
    "list.pop": _pop,
    "list.reverse": _reverse,
    "list.sort": _sort,
    "deque.popleft": partial(_pop, from_left=True),
    **dict.fromkeys(["deque.append", "deque.appendleft"], _push),
    **dict.fromkeys(["list.clear", "dict.clear", "set.clear"], _clear),
    **dict.fromkeys(["list.copy", "dict.copy", "set.copy"], _copy),
    "str.startswith": partial(_has_affix, where=PREFIXES),
    "str.endswith": partial(_has_affix, where=SUFFIXES),
    "dict.get": _get,
    "dict.setdefault": _set_default,
    "dict.pop": _pop_key,
    "dict.keys": partial(_view, has_keys=True, has_values=False),
    "dict.values": partial(_view, has_keys=False, has_values=True),
    "dict.items": partial(_view, has_keys=True, has_values=True),
    "dict.move_to_end": _move_to_end,
    **dict.fromkeys(["dict.update", "set.update"], _update),
    "set.add": _add,
    "set.union": partial(_combine, op=ast.BitOr()),
    "set.intersection": partial(_combine, op=ast.BitAnd()),
    "set.difference": partial(_combine, op=ast.Sub()),
    "set.issubset": _is_subset,
    "set.discard": partial(_remove, must_be_there=False),
    "set.remove": partial(_remove, must_be_there=True),
}
