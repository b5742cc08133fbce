"""SMT-LIB's s-expressions, with positions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hornbeam.logic.limits import MAX_BYTES, MAX_DIGITS, MAX_NESTING


class InputError(ValueError):
    """Something in the text stops us, at `line` and `column`, both counted from 1."""

    def __init__(self, message: str, text: str, offset: int) -> None:
        self.message = message
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - text.rfind("\n", 0, offset)
        super().__init__(f"{self.line}:{self.column}: {message}")


class ParseError(InputError):
    """The text is malformed, is not Horn, or is past a limit."""


class Unsupported(InputError):
    """The text is fine, but uses a theory or a shape that Hornbeam does not handle."""


class Node:
    """A `list` of `items`, or a `symbol`, `numeral`, `keyword` or other `literal` with its `text`."""

    __slots__ = ("items", "kind", "offset", "text")

    def __init__(self, kind: str, text: str, offset: int) -> None:
        self.kind = kind
        self.text = text
        self.offset = offset
        self.items: list[Node] = []


_TOKEN = re.compile(
    r"""(?:\s+|;[^\r\n]*)*+ (?:
        (?P<open>\() | (?P<close>\)) | \|(?P<quoted>[^|]*)\| | (?P<numeral>[0-9]+(?![^\s();|"]))
      | (?P<literal>"(?:[^"]|"")*+" | [0-9]+\.[0-9]* | \#[xb][0-9a-fA-F]+) | (?P<keyword>:[^\s();|"]*)
      | (?P<symbol>[^\s();|"]+) | (?P<unclosed>.) | $)""",
    re.VERBOSE | re.DOTALL,
)


def read(text: str) -> Iterator[Node]:
    """The top-level expressions, lazily, so that nothing after `(exit)` is looked at."""
    if len(text) > MAX_BYTES:
        raise ParseError(f"the input is larger than the limit of {MAX_BYTES >> 20} MiB", text, 0)
    stack: list[Node] = []
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind is None:
            break
        offset = match.start(kind)
        if kind == "open":
            if len(stack) == MAX_NESTING:
                raise ParseError(f"parentheses nest deeper than the limit of {MAX_NESTING}", text, offset)
            stack.append(Node("list", "", offset))
            continue
        if kind == "close":
            if not stack:
                raise ParseError("this ) closes nothing", text, offset)
            node = stack.pop()
        elif kind == "unclosed":
            raise ParseError(f"this {match[kind]} is never closed", text, offset)
        elif kind == "numeral" and len(match[kind]) > MAX_DIGITS:
            raise ParseError(f"this number is longer than the limit of {MAX_DIGITS} digits", text, offset)
        else:
            node = Node("symbol" if kind == "quoted" else kind, match[kind], offset)
        if stack:
            stack[-1].items.append(node)
        else:
            yield node
    if stack:
        raise ParseError("this ( is never closed", text, stack[0].offset)
