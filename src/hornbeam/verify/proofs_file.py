"""`hornbeam.proofs`: a header, then one sorted line for each answer, `key owners entry`.

Nothing in it is believed. Whoever reads an entry checks it against the problem built from today's source.
"""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = 1
_HEADER = re.compile(r"hornbeam-proofs (\d{1,9})\s*")
_LINE = re.compile(r'([0-9a-f]{64}) (\[(?:"(?:[^"\\]|\\.)*",?)*\]) (\{.*\})\s*')
_SIDE_FILE = re.compile(r"[0-9a-f]{64}\.json")
_INLINE_LIMIT = 4096


class ProofsFileError(Exception):
    """The file cannot be used, and has been left as it is."""


class Record(NamedTuple):
    """An entry as it stands in the file, and the certificate that goes beside the file if it is large."""

    key: str
    text: str
    side_file: str = ""


def _compact(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))


def make_record(key: str, entry: dict[str, Any]) -> Record:
    certificate = _compact(entry.get("certificate"))
    if len(certificate) <= _INLINE_LIMIT:
        return Record(key, _compact(entry))
    return Record(
        key, _compact(entry | {"certificate": sha256(certificate.encode()).hexdigest() + ".json"}), certificate
    )


class ProofsFile:
    def __init__(self, path: Path | None) -> None:
        """With no path it is empty, and not to be saved."""
        self.path = path or Path(os.devnull)
        self.folder = self.path.with_name(self.path.name + ".d")
        self.entries: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        """For each key, its entries' texts, each with its owners."""
        self.owners: defaultdict[str, list[str]] = defaultdict(list)
        """For each owner, its keys."""
        self.broken_lines: list[int] = []
        self._adopted: dict[tuple[str, str], str] = {}
        try:
            self.text = path.read_text(encoding="utf-8-sig", errors="replace") if path and path.exists() else ""
        except OSError as error:
            raise ProofsFileError(f"cannot read the proofs file: {error.strerror}") from None
        has_header = False
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := _HEADER.fullmatch(line):
                has_header = True
                if int(header[1]) > FORMAT:
                    raise ProofsFileError(
                        f"it has format {header[1]}, and this Hornbeam reads format {FORMAT}: upgrade"
                    )
            elif line.strip() and not self._add_line(line):
                self.broken_lines.append(number)
        if self.broken_lines and not has_header and not self.entries:
            raise ProofsFileError("this is not a proofs file: delete it, or name another with --proofs")

    def _add_line(self, line: str) -> bool:
        with suppress(ValueError):
            if match := _LINE.fullmatch(line):
                owners = json.loads(match[2])
                self.entries[match[1]].setdefault(match[3], set()).update(owners)
                for owner in owners:
                    self.owners[owner].append(match[1])
                return True
        return False

    def adopt(self, records: Iterable[Record]) -> None:
        """They have no owner, so they are saved only if a claim has checked and used them."""
        for key, text, side_file in records:
            if _LINE.fullmatch(f"{key} [] {text}"):
                self.entries[key].setdefault(text, set())
                self._adopted[key, text] = side_file

    def owner(self, source: Path, mode: str) -> str:
        return f"{Path(os.path.relpath(source.resolve(), self.path.resolve().parent)).as_posix()}:{mode}"

    def source_of(self, owner: str) -> Path:
        return Path(os.path.normpath(self.path.resolve().parent / owner.rpartition(":")[0]))

    def lookup(self, key: str) -> Iterator[tuple[Record, dict[str, Any]]]:
        for text in sorted(self.entries.get(key, ())):
            with suppress(ValueError, OSError, RecursionError):
                entry = json.loads(text)
                side_file = ""
                if isinstance(name := entry.get("certificate"), str) and _SIDE_FILE.fullmatch(name):
                    side_file = self._adopted.get((key, text)) or (self.folder / name).read_text(encoding="utf-8-sig")
                    entry["certificate"] = json.loads(side_file)
                yield Record(key, text, side_file), entry

    def unclaimed(
        self, asked: Mapping[str, set[Record]], is_settled: Callable[[str], bool]
    ) -> Iterator[tuple[str, str, str]]:
        """The key, text and owner of each entry whose owner has stopped asking for it."""
        wanted = {owner: {record[:2] for record in records} for owner, records in asked.items()}
        for key, texts in self.entries.items():
            for text, owners in texts.items():
                for owner in sorted(owners):
                    if is_settled(owner) and (key, text) not in wanted.get(owner, ()):
                        yield key, text, owner

    def save(self, asked: Mapping[str, set[Record]], is_settled: Callable[[str], bool]) -> None:
        """Record what each owner asked for. A settled owner lets go of everything else."""
        if self._merged(asked, is_settled) == self.text and self._has_side_files(asked):
            return
        from filelock import FileLock

        lock = self.path.resolve().with_name(f".{self.path.name}.lock")
        try:
            with FileLock(lock):
                try:
                    ProofsFile(self.path)._write(asked, is_settled)  # read anew: another run may have written since
                finally:
                    with suppress(OSError):
                        lock.unlink()
        except OSError as error:
            raise ProofsFileError(f"cannot write the proofs file: {error.strerror}") from None

    def _side_files(self, asked: Mapping[str, set[Record]]) -> dict[Path, str]:
        records = (record for records in asked.values() for record in records if record.side_file)
        return {self.folder / json.loads(record.text)["certificate"]: record.side_file for record in records}

    def _has_side_files(self, asked: Mapping[str, set[Record]]) -> bool:
        return all(
            path.exists() and path.read_bytes() == text.encode() for path, text in self._side_files(asked).items()
        )

    def _merged(self, asked: Mapping[str, set[Record]], is_settled: Callable[[str], bool]) -> str:
        table = {(key, text): set(owners) for key, texts in self.entries.items() for text, owners in texts.items()}
        for key, text, owner in self.unclaimed(asked, is_settled):
            table[key, text].discard(owner)
        # Any proof of a problem serves all who ask it, so the first in the file's order stands for the rest.
        for owner, records in asked.items():
            for record in records:
                table.setdefault(record[:2], set()).add(owner)
        checked = sorted({record[:2] for records in asked.values() for record in records if is_proof(record.text)})
        first: dict[str, str] = {}
        for key, text in checked:
            if first.setdefault(key, text) != text:
                table[key, first[key]] |= table.pop((key, text))
        lines = [
            f"{key} {_compact(sorted(owners))} {text}\n" for (key, text), owners in sorted(table.items()) if owners
        ]
        return f"hornbeam-proofs {FORMAT}\n" + "".join(lines) if lines or self.text else ""

    def _write(self, asked: Mapping[str, set[Record]], is_settled: Callable[[str], bool]) -> None:
        text = self._merged(asked, is_settled)
        named = set(_SIDE_FILE.findall(text))
        for path, certificate in self._side_files(asked).items():
            if path.name in named and not (path.exists() and path.read_bytes() == certificate.encode()):
                self.folder.mkdir(exist_ok=True)
                replace_file(path, certificate)
        replace_file(self.path, text)
        for path in self.folder.glob("*.json"):
            if _SIDE_FILE.fullmatch(path.name) and path.name not in named:
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()  # only if it is empty


def is_proof(text: str) -> bool:
    return text.startswith('{"answer":"proved"')


def replace_file(path: Path, text: str) -> None:
    """All of the new text or none of it, whatever stops the process."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
