"""Searching with a regular expression, and the methods of its match."""

from __future__ import annotations

from functools import partial

from hornbeam.frontends.python.cpython import (
    constants,
    library,
    mappings,
    regexes,
    sequences,
)
from hornbeam.frontends.python.cpython.conversions import any_value
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.library import Handler, LibraryCall
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.logic.terms import Term


def _search(lower: Lowering, call: LibraryCall, *, how: regexes.Search) -> Value | None:
    values, keywords = call.arguments.positional, call.arguments.keywords
    if len(values) < 2 or call.arguments.spread or keywords.keys() - {"flags", "pos"}:
        return None
    limits = [*values[2:], *([keywords["pos"]] if "pos" in keywords else [])] if call.has_receiver else []
    lower.may_raise()
    return regexes.search(lower, how, values[1], limits, call.type)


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
    "re.Match.group": _group,
    "re.Match.groupdict": _named_groups,
    **dict.fromkeys(["re.Match.start", "re.Match.end", "re.Match.span"], _span),
}
