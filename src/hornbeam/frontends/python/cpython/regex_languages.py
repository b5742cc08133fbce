"""The few texts that a group of a regular expression can hold, as `(px|em|rem)` or `([nrt])`."""

from __future__ import annotations

import re
import re._constants as op  # type: ignore[import-not-found]
import re._parser
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeAlias

_MAX_TEXTS = 32
_REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_EMPTY = (op.AT, op.ASSERT, op.ASSERT_NOT)
"""They take up no characters."""

Language: TypeAlias = frozenset[str] | None
"""None if there are too many texts, or if they are not known."""


@lru_cache(maxsize=256)
def texts_of_groups(pattern: re.Pattern[Any]) -> dict[int, list[str] | list[bytes]]:
    """By the group's number, where 0 is the whole match. A match may hold fewer of them, and never another."""
    parsed = re._parser.parse(pattern.pattern, pattern.flags)
    found: dict[int, Language] = {}
    if not pattern.flags & re.IGNORECASE:
        found[0] = _sequence(parsed, found)
    known = {group: sorted(texts) for group, texts in found.items() if texts}
    if isinstance(pattern.pattern, str):
        return dict(known)
    return {group: [text.encode("latin-1") for text in texts] for group, texts in known.items()}


def _sequence(parts: Iterable[tuple[Any, Any]], groups: dict[int, Language]) -> Language:
    texts: Language = frozenset({""})
    for kind, operand in parts:
        texts = _joined(texts, _part(kind, operand, groups))
    return texts


def _joined(first: Language, second: Language) -> Language:
    return None if first is None or second is None else _few(a + b for a in first for b in second)


def _few(texts: Iterable[str]) -> Language:
    return found if len(found := frozenset(texts)) <= _MAX_TEXTS else None


def _either(options: list[Language]) -> Language:
    return None if None in options else _few(text for option in options for text in option or ())


def _part(kind: Any, operand: Any, groups: dict[int, Language]) -> Language:
    if kind is op.LITERAL:
        return frozenset({chr(operand)})
    if kind is op.RANGE and operand[1] - operand[0] < _MAX_TEXTS:
        return frozenset(map(chr, range(operand[0], operand[1] + 1)))
    if kind is op.IN:
        return _either([_part(inner, member, groups) for inner, member in operand])
    if kind is op.BRANCH:
        return _either([_sequence(option, groups) for option in operand[1]])
    if kind is op.SUBPATTERN:
        number, added_flags, _, inner = operand
        texts = None if added_flags & re.IGNORECASE else _sequence(inner, groups)
        groups.update({number: texts} if number else {})
        return texts
    if kind in _REPEATS:
        least, most, inner = operand
        once = _sequence(inner, groups)
        return _either([once, *([] if least else [frozenset({""})])]) if most == 1 else None
    return frozenset({""}) if kind in _EMPTY else None
