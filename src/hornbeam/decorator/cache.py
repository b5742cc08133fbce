"""Machine code, kept beside the module's bytecode and trusted as far as that is."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from hornbeam.decorator.compiled import Arrays, Check, Compiled, Failure, Parameter
from hornbeam.version import __version__

if TYPE_CHECKING:
    from hornbeam.decorator import Native


def is_constant(value: object) -> bool:
    return (
        all(map(is_constant, value))
        if type(value) is tuple
        else type(value) in (int, bool, float, bytes, str, type(None))
    )


def names_used(function: FunctionType) -> list[str]:
    codes = [function.__code__]
    for code in codes:
        codes += [part for part in code.co_consts if isinstance(part, CodeType)]
    return sorted({name for code in codes for name in (*code.co_names, *code.co_freevars)})


def _bindings(owner: Native[Any, Any]) -> list[tuple[str, object]]:
    """Every value that a name in the function may stand for, also as a member of a module."""
    used, names = names_used(owner.function), owner.names
    found = [(name, names[name]) for name in used if name in names]
    modules = [value for _, value in found if isinstance(value, ModuleType)]
    return found + [(name, vars(module)[name]) for module in modules for name in used if name in vars(module)]


def reached(first: Native[Any, Any]) -> list[Native[Any, Any]]:
    found = [first]
    for owner in found:
        for _, value in _bindings(owner):
            found += [value] if isinstance(value, type(first)) and value not in found else []
    return found


@cache
def _compiler() -> str:
    """Two installations may differ under one version number."""
    files = Path(__file__).parents[1].rglob("*.[pl][yl]")
    return f"{__version__} {sys.version} {max(path.stat().st_mtime_ns for path in files)}"


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def _identity(value: Any) -> object:
    if is_constant(value):
        return hex(value) if type(value) is int else value
    return getattr(value, "__module__", ""), getattr(
        value, "__qualname__", getattr(value, "__name__", type(value).__name__)
    )


class Entry:
    def __init__(self, native: Native[Any, Any], arrays: Arrays, host: str) -> None:
        function = native.function
        inputs = [
            (o.source, o.function.__code__.co_filename, o.function.__code__.co_firstlineno,
             repr(o.function.__annotations__), [(name, _identity(value)) for name, value in _bindings(o)])
            for o in reached(native)
        ]  # fmt: skip
        self._key = _digest(_compiler(), host, arrays, native.keeps_checks, inputs)
        source = Path(function.__code__.co_filename)
        name = f"{source.stem}.{_digest(function.__qualname__, arrays, native.keeps_checks)[:16]}.hornbeam"
        self._path = Path(cache_from_source(str(source))).with_name(name) if source.is_file() else None

    def read(self) -> Compiled | None:
        """None unless it is whole, and was made from the same inputs."""
        with suppress(OSError, ValueError):
            seal, description, code = self._path.read_bytes().split(b"\n", 2) if self._path else []
            if seal.decode() == _digest(self._key, description, code):
                parts = zip((Parameter, Check, Failure), json.loads(description), strict=True)
                return Compiled(code, *[[kind(*row) for row in rows] for kind, rows in parts])
        return None

    def write(self, compiled: Compiled) -> None:
        if self._path is None:
            return
        description, draft = json.dumps(compiled[1:]).encode(), self._path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):  # a folder that cannot be written only costs time
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(
                    b"\n".join([_digest(self._key, description, compiled.code).encode(), description, compiled.code])
                )
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)
