"""The shapes that a regular expression or a `struct` format gives its results, and the keys that a `%` format takes."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

_MAX_PATTERN = 20_000  # characters; compiling takes about a second for each 100,000
_MAX_FIELDS = 256
_FIELD = re.compile(r"\s*(\d*)([xcbB?hHiIlLqQnNefdspP])\s*")
_PERCENT_KEY = re.compile(r"%%|%\(([^)]*)")
_FIELD_CLASSES = dict.fromkeys("csp", "bytes") | dict.fromkeys("efd", "float") | {"?": "bool"}


def compiled(source: object, flags: object) -> re.Pattern[Any] | None:
    if isinstance(source, re.Pattern):
        return source
    if not isinstance(source, str | bytes) or not isinstance(flags, int) or len(source) > _MAX_PATTERN:
        return None
    if flags & (re.DEBUG | re.LOCALE):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(source, flags)
    except (re.error, ValueError, OverflowError, RecursionError):
        return None


@lru_cache(maxsize=1024)
def certain_groups(pattern: re.Pattern[Any]) -> frozenset[int]:
    """The groups that take part in every match."""
    with warnings.catch_warnings(action="ignore"):
        return frozenset({0, *_certain(import_module("re._parser").parse(pattern.pattern, pattern.flags))})


def _certain(items: Any) -> Iterator[int]:
    for operation, operand in items:
        if operation.name == "SUBPATTERN":
            yield from [operand[0]] if operand[0] else ()
            yield from _certain(operand[3])
        elif operation.name == "ATOMIC_GROUP":
            yield from _certain(operand)
        elif operation.name == "ASSERT":
            yield from _certain(operand[1])
        elif operation.name.endswith("_REPEAT") and operand[0] > 0:
            yield from _certain(operand[2])


def percent_keys(template: object) -> list[str] | list[bytes] | None:
    """Those that `template % table` looks up. None if that is not known."""
    if isinstance(template, bytes):
        keys = percent_keys(template.decode("latin-1"))
        return None if keys is None else [str(key).encode("latin-1") for key in keys]
    if not isinstance(template, str):
        return None
    names = [found[1] for found in _PERCENT_KEY.finditer(template) if found[1] is not None]
    return None if any("(" in name for name in names) else list(dict.fromkeys(names))


def struct_fields(layout: object) -> list[str] | None:
    """The name of the builtin class of each value that a format unpacks."""
    text = layout.decode("latin-1") if isinstance(layout, bytes) else layout
    if not isinstance(text, str):
        return None
    body = text[1:] if text[:1] in "@=<>!" else text
    if _FIELD.sub("", body):
        return None
    found: list[str] = []
    for digits, code in _FIELD.findall(body):
        if len(digits) > len(str(_MAX_FIELDS)) and code not in "xsp":
            return None
        count = 0 if code == "x" else 1 if code in "sp" else int(digits or 1)
        found += [_FIELD_CLASSES.get(code, "int")] * count
    return found if len(found) <= _MAX_FIELDS else None
