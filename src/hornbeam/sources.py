"""Opening each source file with its language's frontend."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hornbeam.discovery import SUFFIXES, discover, is_source_name
from hornbeam.frontends.python.program import Group, PythonProgram
from hornbeam.frontends.python.semantic.workspace import Workspace, enclosing_folder
from hornbeam.ir import program as ir
from hornbeam.settings import Manifest
from hornbeam.verify.run import Source

_BYTES_A_FUNCTION = 600  # in real packages; it only has to share out the work fairly
_IMPORTED = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def is_nikaia(path: Path) -> bool:
    return path.suffix.lower() == ".nika"


def is_ora(path: Path) -> bool:
    return path.suffix.lower() == ".ora"


def mode_of(path: Path, switches: Mapping[str, bool]) -> str:
    """A file has entries of its own in the proofs file for each mode that it is proved in."""
    return "through-loops" if is_nikaia(path) and switches.get("prove-through-loops") else "default"


class PythonProject(NamedTuple):
    """The files that facts come from, whichever of them are named."""

    workspace: Workspace
    is_closed: bool = False


def project_of(paths: Iterable[Path], manifest: Manifest) -> PythonProject:
    """That of the manifest; and for a file outside it, its package, or else what lies beside it."""
    named = [Path(os.path.realpath(path)) for path in paths if is_python(path)]
    folders = {
        manifest.folder if manifest.is_found and path.is_relative_to(manifest.folder) else enclosing_folder(path)
        for path in named
    }
    places: list[Path] = []
    for folder in sorted(folders):
        is_whole = (manifest.is_found and folder == manifest.folder) or os.path.isfile(folder / "__init__.py")
        places += [folder] if is_whole else _beside(folder, manifest)
    files = [*named, *filter(is_python, discover(places, manifest).files)]
    return PythonProject(Workspace(files), manifest.closed)


def _beside(folder: Path, manifest: Manifest) -> list[Path]:
    """The scripts in a folder, and the folders that they import. It may be a home folder, so it is not walked."""
    scripts: list[Path] = []
    with suppress(OSError):
        scripts = [path for path in sorted(folder.iterdir()) if is_python(path) and is_source_name(path.name)]
    # Reading a named pipe would never end.
    scripts = [path for path in scripts if os.path.isfile(path) and manifest.has(path)]
    texts = map(Workspace(()).rough_text, scripts)
    imported = sorted({folder / name for text in texts for name in _IMPORTED.findall(text)})
    return [*scripts, *filter(os.path.isdir, imported)]


class Frontends:
    """Opens the files of one run."""

    def __init__(self, paths: Sequence[Path], switches: Mapping[str, bool], project: PythonProject) -> None:
        groups = _group_numbers(paths, project.workspace)
        self.sources = [Source(path, _functions_in(path), mode_of(path, switches), groups[path]) for path in paths]
        self.switches = switches
        self.project = project
        self._group: Group | None = None

    def __reduce__(self) -> tuple[type[Frontends], tuple[object, ...]]:
        return Frontends, ((), self.switches, self.project)

    def __call__(self, path: Path) -> ir.Program:
        if is_nikaia(path):
            from hornbeam.frontends.nikaia import NikaiaProgram

            return NikaiaProgram(path, self.switches)
        if is_ora(path):
            from hornbeam.frontends.ora import OraProgram

            return OraProgram(path)
        if path.suffix.lower() not in SUFFIXES and path.exists():
            raise ir.SourceError(f"Hornbeam reads {', '.join(SUFFIXES)} files; for Horn clauses use `hornbeam solve`")
        workspace = self.project.workspace.around(path)
        if self._group is None or self._group.workspace is not workspace:
            self._group = Group(workspace, closed=self.project.is_closed)
        return PythonProgram(path, self._group)


def _group_numbers(paths: Sequence[Path], workspace: Workspace) -> dict[Path, int]:
    """The largest group is first, so that it is typed once, before the processes that share its work are forked."""
    groups = {path: workspace.around(path) for path in paths if is_python(path) and len(paths) > 1}
    by_size = sorted(dict.fromkeys(groups.values()), key=lambda group: -len(group.files))
    numbers = {group: number for number, group in enumerate(by_size)}
    return {path: numbers[groups[path]] if path in groups else len(numbers) for path in paths}


def _functions_in(path: Path) -> int:
    """About how many it has. A file of another language is proved in one piece."""
    with suppress(OSError):
        return max(path.stat().st_size // _BYTES_A_FUNCTION, 1) if is_python(path) else 1
    return 1
