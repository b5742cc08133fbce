"""A digest of all that a function's IR says, which stays the same when the function is moved up or down its file.

It reads every field of every statement, so a field that is added later cannot be forgotten.
"""

from __future__ import annotations

import re
from dataclasses import is_dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field
from hornbeam.logic.terms import Term, subterms

LINE_IN_TEXT = re.compile(r"(?<=\bat line )\d+")
"""How a reason names a line."""
_PLAIN = frozenset({str, bool, int, type(None)})


class Fingerprint(NamedTuple):
    digest: str
    lines: frozenset[int]
    """Those that the function mentions."""


def fingerprint(function: ir.Function, beside: object) -> Fingerprint:
    """What stands `beside` it goes into the digest too."""
    writer = _Writer(function.line)
    writer.write((function, beside))
    return Fingerprint(digest_of(writer.parts), frozenset(writer.lines))


def digest_of(value: object) -> str:
    """Of a value whose `repr` says all about it."""
    return sha256(ascii(value).encode()).hexdigest()[:32]


class _Writer:
    def __init__(self, first_line: int) -> None:
        self._first_line = first_line
        self.parts: list[object] = []
        self.lines: set[int] = set()

    def _relative(self, line: int) -> int:
        self.lines.add(line)
        return line - self._first_line

    def write(self, value: Any) -> None:
        kind, parts = type(value), self.parts
        if kind is Term:
            parts.append(_term_text(value))
        elif kind is Field:
            parts.append(_field_text(value))
        elif kind is ir.Site:
            parts += self._relative(value.line), *value[1:]
        elif isinstance(value, (list, tuple)):
            parts.append(len(value))
            for item in value:
                self.write(item)
        elif kind is frozenset:
            parts.append(_set_text(value))
        elif kind in _PLAIN or not is_dataclass(kind):
            parts.append("a function" if callable(value) else value)
        else:
            parts.append(kind.__name__)
            self._write_fields(value)

    def _write_fields(self, record: Any) -> None:
        for name in record.__slots__:
            value = getattr(record, name)
            if type(value) not in _PLAIN:
                self.write(value)
            elif name == "line":
                self.parts.append(self._relative(value))
            elif name == "reason":
                self.parts.append(LINE_IN_TEXT.sub(lambda line: str(self._relative(int(line[0]))), value))
            else:
                self.parts.append(value)


@lru_cache(maxsize=1000)
def _set_text(items: frozenset[object]) -> str:
    return digest_of(sorted(_field_text(item) if type(item) is Field else repr(item) for item in items))


@lru_cache(maxsize=10_000)
def _field_text(field: Field) -> str:
    return digest_of(field._replace(of_literal=None)) + getattr(field.of_literal, "__name__", "")


@lru_cache(maxsize=50_000)
def _term_text(root: Term) -> str:
    numbers: dict[Term, int] = {}
    parts: list[object] = []
    for term in subterms(root):
        numbers[term], value = len(numbers), term.value
        # In hexadecimal, since Python refuses to write a very long number in decimal.
        value = _field_text(value) if type(value) is Field else hex(value) if type(value) is int else value
        parts += str(term.op), term.sort, value, [numbers[arg] for arg in term.args]
    return ascii(parts)
