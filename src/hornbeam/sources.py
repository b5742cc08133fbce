"""Finding source files, and opening each with its language's frontend."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hornbeam.frontends import python
from hornbeam.frontends.python.index import FileFacts
from hornbeam.ir import program as ir
from hornbeam.settings import Manifest
from hornbeam.verify.run import Source
from hornbeam.verify.workers import run_all

SUFFIXES = (".py", ".nika", ".ora")


def is_nikaia(path: Path) -> bool:
    return path.suffix.lower() == ".nika"


def is_ora(path: Path) -> bool:
    return path.suffix.lower() == ".ora"


def _patterns(lines: Sequence[str]) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)


def _gitignore(folder: Path) -> list[tuple[Path, Any]]:
    path = folder / ".gitignore"
    return (
        [(folder, _patterns(path.read_text(encoding="utf-8-sig", errors="replace").splitlines()))]
        if path.is_file()
        else []
    )


def files_in(folder: Path, manifest: Manifest) -> Iterator[Path]:
    """Leaves out what `.gitignore` and `exclude` name, hidden folders and virtual environments."""
    top = folder.resolve()
    root = next((parent for parent in (top, *top.parents) if (parent / ".git").exists()), top)
    rules = [rule for parent in reversed(top.parents) if parent.is_relative_to(root) for rule in _gitignore(parent)]
    excluded = (
        [(manifest.folder, _patterns(manifest.exclude))]
        if manifest.exclude and top.is_relative_to(manifest.folder)
        else []
    )

    def is_ignored(path: Path, rules: list[tuple[Path, Any]], suffix: str) -> bool:
        verdicts = [
            spec.check_file(path.relative_to(base).as_posix() + suffix).include for base, spec in rules + excluded
        ]
        return next((verdict for verdict in reversed(verdicts) if verdict is not None), False)

    def walk(shown: Path, real: Path, rules: list[tuple[Path, Any]]) -> Iterator[Path]:
        rules = rules + _gitignore(real)
        for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
            path = real / entry.name
            if entry.is_dir(follow_symlinks=False):
                is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
                if not entry.name.startswith(".") and not is_environment and not is_ignored(path, rules, "/"):
                    yield from walk(shown / entry.name, path, rules)
            elif path.suffix.lower() in SUFFIXES and not is_ignored(path, rules, ""):
                yield shown / entry.name

    return walk(folder, top, [] if rules and is_ignored(top, rules, "/") else rules)  # a folder that is named is wanted


class Frontends:
    """Opens the files of one run, which can see one another."""

    def __init__(self, paths: Sequence[Path], switches: Mapping[str, bool], processes: int = 1) -> None:
        modules = [path for path in paths if path.suffix.lower() == ".py"]
        facts = dict(run_all(python.scan, modules, processes, lambda path: FileFacts()))
        mode = "through-loops" if switches.get("prove-through-loops") else "default"
        self.sources = [
            Source(path, facts[path].functions if path in facts else 1, mode if is_nikaia(path) else "default")
            for path in paths
        ]
        self._project = python.Project(python.Index((path, facts[path]) for path in modules))
        self._switches = switches

    def __getstate__(self) -> dict[str, object]:
        return {"_project": python.Project(self._project.index), "_switches": self._switches}

    def __call__(self, path: Path) -> ir.Program:
        if is_nikaia(path):
            from hornbeam.frontends.nikaia import NikaiaProgram

            return NikaiaProgram(path, self._switches)
        if is_ora(path):
            from hornbeam.frontends.ora import OraProgram

            return OraProgram(path)
        if path.suffix.lower() not in SUFFIXES and path.exists():
            raise ir.SourceError(f"Hornbeam reads {', '.join(SUFFIXES)} files; for Horn clauses use `hornbeam solve`")
        return python.PythonProgram(path, self._project)
