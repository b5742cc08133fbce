"""Methods of the builtin types."""

from __future__ import annotations

import ast

from hornbeam.frontends.python import errors, sequences
from hornbeam.frontends.python import types as ty
from hornbeam.frontends.python.context import Context
from hornbeam.frontends.python.types import Value
from hornbeam.frontends.python.values import PURE
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_integer, every
from hornbeam.logic import terms as t

RECEIVERS = (*ty.SEQUENCES, *ty.NUMBERS, "char", "tuple", "table")
_TESTS = {"startswith", "endswith", "isalpha", "isalnum", "isdigit", "isdecimal", "isnumeric", "isspace", "isupper",
          "islower", "isascii", "isidentifier", "isprintable", "istitle"}  # fmt: skip
_SHORTER = {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix"}
_REWRITTEN = {"lower", "upper", "title", "casefold", "capitalize", "swapcase", "replace", "join", "format", "zfill",
              "ljust", "rjust", "center", "expandtabs"}  # fmt: skip


def call(
    lower: Context, node: ast.Call, receiver: Value, name: str, args: list[Value], keywords: dict[str, Value]
) -> Value | None:
    """None where the method is not modelled."""
    reason, operands = f"the call of {lower.brief(node.func)}", [receiver, *args, *keywords.values()]
    kind = receiver.type.kind
    if kind in ty.NUMBERS:
        return (
            _bounded(lower, lower.operation(reason, operands, ty.INT), 0)
            if name in ("bit_length", "bit_count")
            else None
        )
    if kind == "table":
        return _on_table(lower, reason, name, operands) if all(ty.is_immutable(v.type) for v in operands[1:]) else None
    if (
        kind in ty.MUTABLE_SEQUENCES
        and not keywords
        and (result := _changing(lower, node, lower.held(receiver), name, args))
    ):
        return result
    if kind == "list" and name == "sort" and not args and sort_by(lower, lower.held(receiver), keywords):
        return ty.NONE_VALUE
    if not all(ty.is_inert(value.type) for value in (operands if kind not in ("str", "char", "bytes") else ())):
        return None
    receiver = lower.held(lower.as_sequence(receiver))
    size, text = lower.hold(lower.length(receiver)), receiver.type.kind in ("str", "bytes")
    if name == "count":
        return _bounded(lower, lower.operation(reason, operands, ty.INT), 0, size + int(receiver.type.kind != "list"))
    if name in ("index", "rindex", "find", "rfind") and args:
        wanted = lower.as_sequence(args[0]) if text or kind == "bytearray" else ty.NONE_VALUE
        known = wanted.type.kind in ty.SEQUENCES or wanted.type.kind in (*ty.NUMBERS, "none")
        width = lower.hold(lower.length(wanted)) if wanted.type.kind in ty.SEQUENCES else t.const(int(known))
        found = lower.operation(reason, operands, ty.INT)
        lower.assume(
            ((found.term >= 0) & (found.term + width <= size)) | (t.eq(found.term, -1) & name.endswith("find"))
        )
        if name == "index" and kind == "list" and ty.layout(receiver.type.element) == ty.layout(args[0].type) == "int":
            lower.assume(t.eq(lower.raw_item(receiver, found.term), as_integer(args[0].term)))
        return found
    return _on_text(lower, node, name, receiver, operands) if text else None


def _bounded(lower: Context, value: Value, low: int, high: t.Term | None = None) -> Value:
    lower.assume((value.term >= low) & (t.TRUE if high is None else value.term <= high))
    return value


def _on_table(lower: Context, reason: str, name: str, operands: list[Value]) -> Value | None:
    table = operands[0].type
    if name == "get" and len(table.args) == 2:
        return lower.operation(reason, operands, ty.join(table.args[1], operands[2].type if operands[2:] else ty.NONE))
    views = {"keys": table.args[:1], "values": table.args[1:], "items": (ty.tuple_of(list(table.args)),)}
    return lower.operation(reason, operands, ty.Type("table", views[name]) if views.get(name) else ty.UNKNOWN)


def _on_text(lower: Context, node: ast.Call, name: str, text: Value, operands: list[Value]) -> Value | None:
    reason = f"the call of {lower.brief(node.func)}"
    if name in _TESTS:
        result = lower.operation(reason, operands, ty.BOOL)
        affix = lower.as_sequence(operands[1]) if name.endswith("with") and len(operands) == 2 else None
        if affix and affix.type == text.type:
            lower.assume(t.implies(result.term, lower.length(affix) <= lower.length(text)))
        elif name not in ("startswith", "endswith", "isascii", "isprintable"):
            lower.assume(t.implies(result.term, lower.length(text) > 0))
        return result
    if name in _SHORTER or name in _REWRITTEN:
        result = lower.operation(reason, operands, text.type)
        lower.assume(t.implies(name in _SHORTER, lower.length(result) <= lower.length(text)))
        return result
    if name in ("split", "rsplit", "splitlines"):
        pieces = lower.operation(reason, operands, ty.variadic(text.type))
        separated = name != "splitlines" and len(node.args) > 0 and operands[1].type.kind in ("str", "char", "bytes")
        lower.assume(lower.length(pieces) >= int(separated))
        type_ = lower.inferred_list(node, [text.type])
        return lower.sequence(type_, lower.length(pieces), sequences.copied(lower, pieces, type_))
    if name in ("partition", "rpartition"):
        return lower.operation(reason, operands, ty.tuple_of([text.type] * 3))
    results = {"encode": ty.BYTES, "decode": ty.STR, "hex": ty.STR}
    return lower.operation(reason, operands, results[name]) if name in results else None


def _changing(lower: Context, node: ast.Call, sequence: Value, name: str, args: list[Value]) -> Value | None:
    size = lower.length(sequence)
    index = as_integer(args[0].term) if args and args[0].type.kind in ty.NUMBERS else None
    match name, args:
        case "append", [value]:
            sequences.append(lower, sequence, value)
        case "extend", [value]:
            return ty.NONE_VALUE if sequences.extend(lower, sequence, value) else None
        case "insert", [_, value] if index is not None:
            term, at = sequences.accepted(lower, sequence, value), lower.hold(sequences.clamped(index, size))
            sequences.splice(lower, sequence, at, at, t.ONE, lambda k: term)
        case "pop", []:
            lower.emit(ir.Check(size > 0, None, errors.INDEX))
            last = lower.held(lower.element(sequence, size - 1))
            lower.emit(ir.Store(sequence.term, ty.length_field(sequence.type), size - 1))
            return last
        case "pop", [_] if index is not None:
            lower.emit(ir.Check((-size <= index) & (index < size), None, errors.INDEX))
            at = lower.hold(t.ite(index < 0, index + size, index))
            taken = lower.held(lower.element(sequence, at))
            sequences.splice(lower, sequence, at, at + 1, t.ZERO, lambda k: t.ZERO)
            return taken
        case "clear", []:
            lower.refill(sequence, 0, lambda k: t.ZERO)
        case "reverse", []:
            lower.refill(sequence, size, lambda k: lower.raw_item(sequence, size - 1 - k))
        case "copy", []:
            type_ = sequences.copy_type(lower, node, sequence.type)
            return lower.sequence(type_, size, sequences.copied(lower, sequence, type_))
        case "remove", [value] if ty.is_inert(sequence.type) and ty.is_inert(value.type):
            at = _bounded(lower, lower.unknown("the call of `remove`", ty.INT, (), PURE), 0, size - 1).term
            sequences.splice(lower, sequence, at, at + 1, t.ZERO, lambda k: t.ZERO)
        case "sort", [] if sequence.type.kind == "list" and ty.is_immutable(sequence.type.element):
            sort(lower, sequence)
        case _:
            return None
    return ty.NONE_VALUE


def sort(lower: Context, sequence: Value) -> None:
    """The same length, and for integers ascending order. That the items are the same ones is not modelled."""
    size = lower.length(sequence)
    _shuffle(lower, sequence, size, [])
    if sequence.type.element.kind in ty.NUMBERS:
        k = lower.variable()
        lower.assume(every(k, 0, size - 1, lower.raw_item(sequence, k) <= lower.raw_item(sequence, k + 1)))


def sort_by(lower: Context, sequence: Value, keywords: dict[str, Value]) -> bool:
    """With `key` or `reverse`, only the length is known. Whatever a key does to the list, the sort undoes."""
    is_modelled = keywords.keys() <= {"key", "reverse"} and ty.is_immutable(sequence.type.element)
    if is_modelled:
        _shuffle(lower, sequence, lower.hold(lower.length(sequence)), list(keywords.values()))
    return is_modelled


def _shuffle(lower: Context, sequence: Value, size: t.Term, options: list[Value]) -> None:
    element = sequence.type.element
    if element == ty.NEVER:
        lower.premature()
    is_pure = all(ty.is_inert(option.type) for option in options)
    if not is_pure or element.kind not in (*ty.NUMBERS, "str", "char"):  # a comparison may fail with the job half done
        halfway = lower.opaque(ty.variadic(element))
        lower.refill(sequence, size, lambda k: lower.raw_item(halfway, k))
    items = lower.unknown("sorting", ty.variadic(element), options, PURE if is_pure else None)
    lower.refill(sequence, size, lambda k: lower.raw_item(items, k))
