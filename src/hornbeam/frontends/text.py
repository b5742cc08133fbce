"""What all frontends do with a file's text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from hornbeam.ir.program import SourceError

MAX_BYTES = 8 * 2**20
_IGNORE = re.compile(r"(#|//).*\bhornbeam:\s*ignore\b")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SourceError(f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"cannot read the file: {error.strerror}") from None


def read_source(path: Path) -> str:
    try:
        return re.sub("\r\n?", "\n", read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise SourceError("the text is not UTF-8", error.object.count(b"\n", 0, error.start) + 1) from None


def ignored_lines(lines: Iterable[str]) -> frozenset[int]:
    return frozenset(number for number, line in enumerate(lines, 1) if "hornbeam" in line and _IGNORE.search(line))
