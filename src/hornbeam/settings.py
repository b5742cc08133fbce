"""The manifest: `[tool.hornbeam]` in `pyproject.toml`, or the same tables in `hornbeam.toml` or `nikaia.toml`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

_NAMES = ("hornbeam.toml", "nikaia.toml", "pyproject.toml")


class ManifestError(Exception):
    def __init__(self, path: Path, message: str) -> None:
        super().__init__(f"{path}: {message}")
        self.path, self.message = path, message


class Manifest(NamedTuple):
    folder: Path
    proposers: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def find_manifest(paths: Iterable[Path]) -> Manifest:
    """The nearest one above the first path, else above the current folder; with none, the current folder's defaults."""
    for start in [*list(paths)[:1], Path.cwd()]:
        for folder in (start.resolve(), *start.resolve().parents):
            for name in _NAMES:
                if (folder / name).is_file():
                    return _read(folder / name)
    return Manifest(Path.cwd())


def _read(path: Path) -> Manifest:
    import tomllib

    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ManifestError(path, str(error)) from None

    def setting(*keys: str) -> tuple[str, ...]:
        value: Any = data
        for key in ("tool", "hornbeam", *keys) if path.name == "pyproject.toml" else keys:
            if not isinstance(value, dict):
                raise ManifestError(path, f"the setting that holds `{key}` must be a table")
            if key not in value:
                return ()
            value = value[key]
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ManifestError(path, f"`{'.'.join(keys)}` must be a list of strings")
        return tuple(value)

    return Manifest(path.parent, setting("prove", "proposers"), setting("prove", "exclude") + setting("exclude"))
