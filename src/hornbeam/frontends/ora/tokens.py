"""Ora's words."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hornbeam.frontends.syntax import Token, error_at, stray_character

# The other keywords are keywords only where they stand, and may be names elsewhere.
_RESERVED = {"break", "catch", "comptime", "const", "continue", "contract", "else", "enum", "exists", "false", "fn",
             "for", "forall", "ghost", "if", "let", "match", "pub", "return", "struct", "switch", "true", "try", "var",
             "where", "while"}  # fmt: skip
_SPELLED = {"and": "&&", "or": "||"}
_TOKEN = re.compile(
    r"""(?P<space>\s+|//[^\n]*|/\*.*?\*/) | (?P<comment>/\*) | (?P<text>(?:hex|r)?"(?:[^"\\]|\\.)*+")
      | (?P<number>[0-9]\w*) | (?P<name>[^\W\d]\w*)
      | (?P<sign>\.\.\.?|&&|\|\||->|=>|(?:\*\*|<<|>>|[-+*])%?=?|[/%&|^=!<>]=?|[][(){}.,;:?@~\#])""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|0[bB][01]+|([0-9]+)")
_MAX_DIGITS = 400


def tokens(source: str, position: int) -> Iterator[Token]:
    while position < len(source):
        match = _TOKEN.match(source, position)
        if not match:
            raise stray_character(source, position)
        kind, text = match.lastgroup or "", match[0]
        if kind == "comment":
            raise error_at(source, position, "this comment is never closed")
        if kind != "space":
            yield Token(text if kind == "sign" or text in _RESERVED else _SPELLED.get(text, kind), text, position)
        position = match.end()
    yield Token("end", "", position)


def number(source: str, token: Token) -> int:
    match = _NUMBER.fullmatch(token.text.replace("_", ""))
    if not match or len(token.text) > _MAX_DIGITS:
        raise error_at(source, token.start, f"`{token.text[:40]}` is not a number of at most {_MAX_DIGITS} digits")
    return int(match[0], 10 if match[1] else 0)
