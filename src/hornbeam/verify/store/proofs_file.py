"""`hornbeam.proofs`: a header, then one sorted line for each answer, `key owners entry`.

No proof or counterexample in it is believed. Whoever reads one checks it against today's source.
"""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from hornbeam.files import exclusive, replace_file
from hornbeam.logic import Problem, problem_text
from hornbeam.verify.store import migration

FORMAT = 2
DEFAULT_MODE = "default"
_KEY_DIGITS = 16  # two questions with the same key cost a search, and never a wrong verdict
_HEADER = re.compile(r"hornbeam-proofs (\d{1,9})\s*")
# Format 1 has all 64 digits of a key. A merge may leave lines of both formats in one file.
_LINE = re.compile(r'([0-9a-f]{16})([0-9a-f]{48})? (\[(?:"(?:[^"\\]|\\.)*",?)*\]) (\{.*\})\s*')
_MIGRATED = f'"{migration.MARK}":1}}'

Entry: TypeAlias = dict[str, Any]
Asked: TypeAlias = Mapping[str, set["Record"]]
"""For each owner, the records that its claims used."""


class Answer(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    OPEN = "open"
    REACHABLE = "reachable"
    UNREACHABLE = "unreachable"


class ProofsFileError(Exception):
    """The file cannot be used, and has been left as it is."""


class Record(NamedTuple):
    """An entry as it stands in the file."""

    key: str
    text: str


def key_of_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:_KEY_DIGITS]


def key_of(problem: Problem) -> str:
    return key_of_text(problem_text(problem, normal_form=True))


def make_record(key: str, entry: Entry) -> Record:
    return Record(key, _compact(entry))


def is_migrated(entry: Entry) -> bool:
    return migration.MARK in entry


def _compact(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))


class ProofsFile:
    def __init__(self, path: Path | None) -> None:
        """With no path it is empty, and not to be saved."""
        self.path = path or Path(os.devnull)
        self.entries: dict[str, dict[str, set[str]]] = {}
        """For each key, its entries' texts, each with its owners."""
        self.owners: defaultdict[str, list[str]] = defaultdict(list)
        """For each owner, its keys."""
        self.broken_lines: list[int] = []
        self.has_migrated_entries = False
        self.has_unproved_entries = False
        self._folder = self.path.parent.resolve()
        try:
            self.text = path.read_text(encoding="utf-8-sig", errors="replace") if path and path.exists() else ""
        except OSError as error:
            raise ProofsFileError(f"cannot read the proofs file: {error.strerror}") from None
        has_header = False
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := _HEADER.fullmatch(line):
                has_header = True
                if int(header[1]) > FORMAT:
                    message = f"it has format {header[1]}, and this Hornbeam reads format {FORMAT}: upgrade"
                    raise ProofsFileError(message)
            elif line.strip() and not self._add_line(line):
                self.broken_lines.append(number)
        if self.broken_lines and not has_header and not self.entries:
            raise ProofsFileError("this is not a proofs file: delete it, or name another with --proofs")

    def _add_line(self, line: str) -> bool:
        if not (match := _LINE.fullmatch(line)):
            return False
        key, rest_of_key, owners_text, text = match.groups()
        try:
            owners = json.loads(owners_text)
        except ValueError:
            return False
        if rest_of_key:
            if (entry := migration.migrated(text, self.path)) is None:
                return False
            text, owners = _compact(entry), [owner.removesuffix(f":{DEFAULT_MODE}") for owner in owners]
        self._add(Record(key, text), owners)
        return True

    def _add(self, record: Record, owners: Iterable[str]) -> None:
        self.has_migrated_entries |= record.text.endswith(_MIGRATED)
        self.has_unproved_entries |= not record.text.startswith('{"answer":"proved"')
        self.entries.setdefault(record.key, {}).setdefault(record.text, set()).update(owners)
        for owner in owners:
            self.owners[owner].append(record.key)

    def adopt(self, records: Iterable[Record]) -> None:
        """They have no owner, so they stay only if a claim checks and uses them."""
        for record in records:
            if len(record.key) == _KEY_DIGITS and _LINE.fullmatch(f"{record.key} [] {record.text}"):
                self._add(Record(record.key, record.text), ())

    def owner(self, source: Path, mode: str = DEFAULT_MODE) -> str:
        name = Path(os.path.relpath(source.resolve(), self._folder)).as_posix()
        return name if mode == DEFAULT_MODE else f"{name}:{mode}"

    def source_of(self, owner: str) -> Path:
        name, _, mode = owner.rpartition(":")
        is_mode = bool(name) and "." not in mode  # a source's own name ends in a suffix
        return Path(os.path.normpath(self._folder / (name if is_mode else owner)))

    def is_owned_by(self, record: Record, owner: str) -> bool:
        return owner in self.entries.get(record.key, {}).get(record.text, ())

    def records_of(self, owner: str) -> set[Record]:
        keys = self.owners.get(owner, ())
        return {Record(key, text) for key in keys for text, owners in self.entries[key].items() if owner in owners}

    def lookup(self, key: str, answer: Answer | None = None) -> Iterator[tuple[Record, Entry]]:
        for text in sorted(self.entries.get(key, ())):
            with suppress(ValueError, RecursionError):
                entry = json.loads(text)
                if isinstance(entry, dict) and "answer" in entry and answer in (None, entry["answer"]):
                    yield Record(key, text), entry

    def stale_owners(self, asked: Asked, settled: Iterable[str]) -> Iterator[str]:
        """Those that have an entry which they no longer ask for. An upgrade alone makes no entry stale."""
        for owner in settled:
            used = {record.key for record in asked.get(owner, ())}
            if any(key not in used and not text.endswith(_MIGRATED) for key, text in self.records_of(owner)):
                yield owner

    def save(self, asked: Asked, is_settled: Callable[[str], bool], unowned: Iterable[Record] = ()) -> None:
        """Record what each owner asked for. A settled owner lets go of everything else.

        The `unowned` records are work that a stopped run could not use. They are kept until the next save.
        """
        unowned = list(unowned)
        if self._merged(asked, is_settled, unowned) == self.text:
            return
        try:
            with exclusive(self.path.parent):
                current = ProofsFile(self.path)  # another run may have written since
                replace_file(self.path, current._merged(asked, is_settled, unowned))
                if current.has_migrated_entries:
                    migration.remove_side_files(self.path)
        except OSError as error:
            raise ProofsFileError(f"cannot write the proofs file: {error.strerror}") from None

    def _merged(self, asked: Asked, is_settled: Callable[[str], bool], unowned: list[Record]) -> str:
        table: defaultdict[Record, set[str]] = defaultdict(set)
        for key, texts in self.entries.items():
            for text, owners in texts.items():
                table[Record(key, text)] = {owner for owner in owners if not is_settled(owner)}
        for owner, records in asked.items():
            for record in records:
                table[record].add(owner)
        # Any proof of a problem serves all who ask it, so the first in the file's order stands for the rest.
        first: dict[str, Record] = {}
        for record in sorted({record for records in asked.values() for record in records if _is_proof(record)}):
            if first.setdefault(record.key, record) != record:
                table[first[record.key]] |= table.pop(record)
        kept = {record for record, owners in table.items() if owners} | set(unowned)
        lines = sorted(f"{record.key} {_compact(sorted(table[record]))} {record.text}\n" for record in kept)
        return f"hornbeam-proofs {FORMAT}\n" + "".join(lines) if lines or self.text else ""


def _is_proof(record: Record) -> bool:
    return record.text.startswith(f'{{"answer":"{Answer.PROVED}"')
