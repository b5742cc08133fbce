"""Machine code as a builtin function of CPython."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hornbeam.backend import machine

SYMBOL = "hb.call"
_FASTCALL = 0x80


class Helpers(NamedTuple):
    """What the code is handed as its `self`, before the type of each parameter."""

    declined: Any
    """Returned, with nothing run, if the arguments are not exactly what was compiled for."""
    none: None
    fail: Callable[[int], None]
    """Raises the exception for a stop, by its position."""
    array: Callable[[bytearray, str, int, int], Any]
    """From the bytes, the type, the rows, and the columns or -1."""


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


_definitions: list[_MethodDefinition] = []  # CPython keeps only their addresses


def builtin(code: bytes, helpers: Helpers, types: list[type]) -> Callable[..., Any]:
    imports = re.findall(r"@(Py\w+)", Path(__file__).with_name("python.ll").read_text("utf-8"))
    _definitions.append(_MethodDefinition(b"native", machine.load(code, SYMBOL, imports), _FASTCALL, None))
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    make = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    function: Callable[..., Any] = make(ctypes.addressof(_definitions[-1]), (*helpers, *types), None)
    return function
