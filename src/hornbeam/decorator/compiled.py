"""All that is kept of compiling a function."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Arrays: TypeAlias = tuple[tuple[str, str, int], ...]
"""For each argument that is an array, the parameter's name, the type of its elements, and its dimensions."""


class NativeError(TypeError):
    """A function cannot be compiled."""


class Check(NamedTuple):
    kind: str
    line: int
    verdict: str
    reason: str
    text: str
    function: str
    column: int
    removed: bool


class Parameter(NamedTuple):
    name: str
    kind: str
    dtype: str
    ndim: int
    is_written: bool


class Failure(NamedTuple):
    exception: str
    message: str
    file: str
    line: int
    function: str
    is_written: bool
    """Whether a `raise` names the exception."""


class Compiled(NamedTuple):
    code: bytes
    parameters: list[Parameter]
    checks: list[Check]
    failures: list[Failure]


def fail(compiled: Compiled, meaning: Callable[[str, str], Any], number: int) -> None:
    """Raise from a frame that stands at the source line, so that the traceback shows it."""
    name, message, file, line, function, is_written = compiled.failures[number]
    exception = meaning(function, name) if is_written else getattr(builtins, name)
    code = compile("\n" * (line - 1) + "raise error", file, "exec").replace(co_name=function, co_qualname=function)
    exec(code, {"error": exception(*[message] * bool(message))})
