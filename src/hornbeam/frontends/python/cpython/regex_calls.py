"""Searching with a regular expression, and the methods of its match."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from hornbeam.frontends.python.cpython import (
    constants,
    library,
    mappings,
    regexes,
    sequences,
)
from hornbeam.frontends.python.cpython.conversions import any_value
from hornbeam.frontends.python.cpython.layout import FROZEN_LENGTH, Kind
from hornbeam.frontends.python.cpython.library import Handler, LibraryCall
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.target import Source
from hornbeam.ir.expressions import every, item, load
from hornbeam.logic.terms import BOOL, Term


def _search(lower: Lowering, call: LibraryCall, *, how: regexes.Search) -> Value | None:
    values, keywords = call.arguments.positional, call.arguments.keywords
    if len(values) < 2 or call.arguments.spread or keywords.keys() - {"flags", "pos"}:
        return None
    limits = [*values[2:], *([keywords["pos"]] if "pos" in keywords else [])] if call.has_receiver else []
    lower.may_raise()
    return regexes.search(lower, how, values[1], limits, call.type)


def _find_each(lower: Lowering, call: LibraryCall) -> Value | None:
    """`finditer`, on text that cannot change meanwhile."""
    if len(call.plain) != 2 or lower.kind(text := lower.held(call.plain[1])) not in (Kind.STR, Kind.BYTES):
        return None
    lower.may_raise()
    found = partial(regexes.search, lower, "search", text, [], lower.semantics.iterated(call.type))
    matches = any_value(lower, lower.quoted(call.node), call.type)
    return replace(matches, walk=lambda: Source(lambda _: lower.choose(BOOL), lambda _: found()))


def _find_all(lower: Lowering, call: LibraryCall) -> Value:
    result = library.by_table(lower, call)
    layout, shortest = lower.layout(result), regexes.shortest_found(call.plain[0]) if len(call.plain) == 2 else 0
    if shortest and layout.kind is Kind.LIST and lower.layouts(layout.item).kind in (Kind.STR, Kind.BYTES):
        position = lower.variable()
        is_long = load(item(result.term, layout.items, position), FROZEN_LENGTH) >= shortest
        lower.assume(every(position, 0, load(result.term, layout.length), is_long))
    return result


def _group(lower: Lowering, call: LibraryCall) -> Value | None:
    match call.plain:
        case [found]:
            return regexes.group(lower, call.node, found, constants.constant_value(lower, 0), call.type)
        case [found, name]:
            return regexes.group(lower, call.node, found, name, call.type)
        case [found, *names] if regexes.is_match(found.type):
            for name in names:
                regexes.check_group(lower, call.node, found, name)
            return any_value(lower, lower.quoted(call.node), call.type)
    return None


def _span(lower: Lowering, call: LibraryCall) -> Value | None:
    """Also `start` and `end`."""
    if not 1 <= len(call.plain) <= 2 or not regexes.is_match(call.plain[0].type):
        return None
    found, *names = call.plain
    number = regexes.check_group(lower, call.node, found, names[0] if names else constants.constant_value(lower, 0))
    start, end = regexes.bounds(lower, found) if number == 0 else (lower.choose(), lower.choose())
    lower.assume((start >= -1) & (start <= end))
    ends: dict[str, Term] = {"re.Match.start": start, "re.Match.end": end}
    if call.name in ends:
        return lower.number(ends[call.name])
    return sequences.new_tuple(lower, [lower.number(start), lower.number(end)])


def _named_groups(lower: Lowering, call: LibraryCall) -> Value | None:
    patterns = regexes.patterns_of(call.plain[0].type) if call.plain else None
    if not patterns or lower.layouts(call.type).kind is not Kind.DICT:
        return None
    first, *others = [pattern.groupindex for pattern in patterns]
    are_alike = all(other.keys() == first.keys() for other in others)
    lower.escape(call.plain[1:])
    groups = mappings.new_container(lower, call.type) if are_alike else library.any_container(lower, call.type, [])
    item_type = lower.layout(groups).item
    for name, number in first.items():
        if all(name in other for other in others):
            is_plain = not others and len(call.plain) == 1  # a default may stand for a group that took no part
            text = regexes.text_of_group(lower, call.node, call.plain[0], number if is_plain else None, item_type)
            mappings.put(lower, groups, constants.constant_value(lower, name), text)
    return groups


_SEARCHES: tuple[regexes.Search, ...] = ("match", "fullmatch", "search")
HANDLERS: dict[str, Handler] = {
    **{f"{owner}.{how}": partial(_search, how=how) for owner in ("re", "re.Pattern") for how in _SEARCHES},
    **dict.fromkeys(["re.finditer", "re.Pattern.finditer"], _find_each),
    **dict.fromkeys(["re.findall", "re.Pattern.findall"], _find_all),
    "re.Match.group": _group,
    "re.Match.groupdict": _named_groups,
    **dict.fromkeys(["re.Match.start", "re.Match.end", "re.Match.span"], _span),
}
