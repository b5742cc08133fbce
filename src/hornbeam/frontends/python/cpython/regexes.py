"""Matches of regular expressions: where they start and end, and, for a known pattern, its groups and their widths."""

from __future__ import annotations

import ast
import re
import re._parser
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from hornbeam.frontends.python.cpython import constants, sequences
from hornbeam.frontends.python.cpython.conversions import any_value, is_literal, typed
from hornbeam.frontends.python.cpython.layout import INTEGERS, SEQUENCES, Kind, library_field, none_flags
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.regex_languages import texts_of_groups
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, as_integer, item, load, maximum, minimum
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

Search: TypeAlias = Literal["match", "fullmatch", "search"]
START = Field(".start()", mutable=False, is_constant=True)
END = Field(".end()", mutable=False, is_constant=True)
_GROUPS = Field(" groups", mutable=False, is_constant=True, is_keyed=True)
_ABSENT = Field(" absent groups", mutable=False, is_constant=True, is_keyed=True)


def is_match(type_: Type) -> bool:
    members = ty.members(ty.without_none(type_))
    return bool(members) and all(isinstance(each, ty.Instance) and each.cls.name == "re.Match" for each in members)


def patterns_of(type_: Type) -> list[re.Pattern[Any]] | None:
    """Those that a pattern or a match of this type may have, if they are all known."""
    found = [each.literal if isinstance(each, ty.Instance) else None for each in ty.members(ty.without_none(type_))]
    known = [pattern for pattern in found if isinstance(pattern, re.Pattern)]
    return known if known and len(known) == len(found) else None


def shortest_found(pattern: Value) -> int:
    """The fewest characters in an item of `findall`, if the pattern has no groups."""
    patterns = patterns_of(pattern.type) or []
    if pattern.constant and isinstance(pattern.constant.value, str | bytes):
        with suppress(re.error, OverflowError, RecursionError), warnings.catch_warnings(action="ignore"):
            patterns = [re.compile(pattern.constant.value)]
    return 0 if any(each.groups for each in patterns) else _narrowest(patterns, 0)


def _shortest(type_: Type, group: int = 0) -> int:
    return _narrowest(patterns_of(type_) or [], group)


def _narrowest(patterns: list[re.Pattern[Any]], group: int) -> int:
    """The fewest characters that the group can take up."""
    return min((_least_width(pattern, group) for pattern in patterns), default=0)


@lru_cache(maxsize=256)
def _least_width(pattern: re.Pattern[Any], group: int) -> int:
    parsed = re._parser.parse(pattern.pattern, pattern.flags)
    return int((parsed.state.groupwidths[group] if group else parsed.getwidth())[0])


def bounds(lower: Lowering, match: Value) -> tuple[Term, Term]:
    start, end = lower.hold(load(match.term, START)), lower.hold(load(match.term, END))
    lower.assume(lower.none_flag(match) | ((start >= 0) & (end >= start + _shortest(match.type))))
    return start, end


def search(lower: Lowering, how: Search, text: Value, limits: list[Value], type_: Type) -> Value:
    """`limits` are the `pos` and `endpos` that were given."""
    match = typed(lower, lower.choose(), type_)
    if lower.kind(text) not in SEQUENCES or not is_match(type_) or any(lower.kind(x) not in INTEGERS for x in limits):
        return match
    size = sequences.length(lower, text)
    given = [minimum(maximum(as_integer(limit.term), 0), size) for limit in limits]
    first, last = given[0] if given else t.ZERO, given[1] if len(given) > 1 else size
    start, end = bounds(lower, match)
    facts = [start >= first if how == "search" else t.eq(start, first), end <= size]
    # With `endpos` before `pos`, an empty match at `pos` is still found.
    facts.append(t.implies(first <= last, t.eq(end, last) if how == "fullmatch" else end <= last))
    lower.assume(lower.none_flag(match) | t.and_(*facts))
    return match


def check_group(lower: Lowering, node: Located, match: Value, name: Value) -> int | None:
    """Claims that the group exists. Gives its number, if that is a constant."""
    patterns, constant = patterns_of(match.type), name.constant.value if name.constant else None
    if constant == 0:
        lower.check(node, ir.ClaimKind.INDEX, t.TRUE, Error.IndexError)
        return 0
    if patterns and isinstance(constant, str):
        numbers = {pattern.groupindex.get(constant) for pattern in patterns}
        lower.check(node, ir.ClaimKind.INDEX, t.const(None not in numbers), Error.IndexError)
        return numbers.pop() if len(numbers) == 1 else None
    is_last = _is_last_group(lower, match, name)
    if patterns and lower.kind(name) in INTEGERS:
        number = as_integer(name.term)
        exists = (number >= 0) & (number <= min(pattern.groups for pattern in patterns))
        exists = exists if is_last is None else exists | is_last
        lower.check(node, ir.ClaimKind.INDEX, exists, Error.IndexError, is_enforced=len(patterns) == 1)
        return constant if isinstance(constant, int) and exists is t.TRUE else None
    if is_last is not None:
        lower.check(node, ir.ClaimKind.INDEX, is_last, Error.IndexError, is_enforced=False)
    elif patterns:
        lower.give_up(node, "which group it names is not known")
    else:
        lower.give_up(node, "the pattern of the match is not known", "match against a constant pattern")
    lower.may_raise()
    return None


def _is_last_group(lower: Lowering, match: Value, name: Value) -> Term | None:
    """That it is the match's own `lastgroup` or `lastindex`. None unless the function reads that attribute."""
    attribute = {Kind.STR: "lastgroup", Kind.INT: "lastindex"}.get(lower.kind(name))
    reads = (node for node in walk(lower.function.node) if isinstance(node, ast.Attribute) and node.attr == attribute)
    if attribute is None or name.constant or not any(reads):
        return None
    field = library_field(attribute)
    is_there = t.eq(load(match.term, none_flags(field)), 0) & ~lower.none_flag(name)
    return is_there & t.eq(name.term, load(match.term, field))


def group(lower: Lowering, node: Located, match: Value, name: Value, type_: Type) -> Value | None:
    """None, emitting nothing, if the value is no match."""
    if not is_match(match.type):
        return None
    number = check_group(lower, node, match, name)
    return text_of_group(lower, node, match, number, type_)


def text_of_group(lower: Lowering, node: Located, match: Value, number: int | None, type_: Type) -> Value:
    if number is None or lower.layouts(type_).kind not in (Kind.STR, Kind.BYTES):
        return any_value(lower, lower.quoted(node), type_)
    text = typed(lower, item(match.term, _GROUPS, number), type_, item(match.term, _ABSENT, number))
    size = sequences.length(lower, replace(text, is_none=t.FALSE))
    if number == 0:
        start, end = bounds(lower, match)
        lower.assume(t.eq(size, end - start))
    elif ty.allows_none(type_) or _shortest(match.type, number):
        lower.assume(lower.none_flag(text) | (size >= _shortest(match.type, number)))
    options = [texts_of_groups(pattern).get(number) for pattern in patterns_of(match.type) or ()]
    if options and all(options):
        literals = constants.sorted_literals({each for texts in options for each in texts or ()})
        lower.assume(lower.none_flag(text) | t.or_(*[is_literal(text.term, literal) for literal in literals]))
    return text
