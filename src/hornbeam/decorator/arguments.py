"""Arguments that are not exactly what the code was compiled for."""

from __future__ import annotations

import builtins
import inspect
import operator
import sys
from types import FunctionType
from typing import Any

from hornbeam.decorator.compiled import Arrays, Compiled, Parameter


def bind(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount]
    given = dict(zip(names[::-1], defaults[::-1], strict=False)) | dict(zip(names, args, strict=False)) | kwargs
    is_simple = len(args) <= len(names) and kwargs.keys().isdisjoint(names[: max(len(args), code.co_posonlyargcount)])
    if is_simple and not code.co_kwonlyargcount and given.keys() == set(names):  # `inspect` takes several times as long
        return {name: given[name] for name in names}
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.arguments


def _is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) in (numpy.ndarray, numpy.memmap)


def arrays_in(given: dict[str, Any]) -> Arrays:
    return tuple((name, value.dtype.name, value.ndim) for name, value in given.items() if _is_array(value))


def types_of(compiled: Compiled) -> list[type]:
    return [
        __import__("numpy").ndarray if p.kind == "array" else getattr(builtins, p.kind) for p in compiled.parameters
    ]


def as_array(data: bytearray, dtype: str, rows: int, columns: int) -> Any:
    import numpy

    return numpy.frombuffer(data, dtype).reshape((rows,) if columns < 0 else (rows, columns))


def accepted(function: str, parameter: Parameter, value: Any) -> Any:
    """The value as the code takes it."""
    name, kind, dtype, ndim, is_written = parameter
    subject, own = f"{function}(): `{name}`", type(value)
    is_numpy = own.__module__ == "numpy" and not _is_array(value)
    number = value.item() if is_numpy and hasattr(value, "item") else value
    if kind == "int" and isinstance(number, int):
        if not -(2**63) <= number < 2**63:
            raise OverflowError(f"{subject} does not fit in 64 bits")
        return int(operator.index(number))
    if kind == "float" and isinstance(number, int | float):
        if isinstance(number, int) and float(number) != number:
            raise OverflowError(f"{subject} is an integer that no float equals")
        return float(number)
    if kind != "array" and type(number).__name__ == kind and type(number).__module__ == "builtins":
        return number
    if kind != "array" or not _is_array(value):
        raise TypeError(f"{subject} must be {'a NumPy array' if kind == 'array' else kind}, not {own.__name__}")
    if (value.dtype.name, value.ndim) != (dtype, ndim) or not value.dtype.isnative:
        raise TypeError(
            f"{subject} must be a {ndim}-dimensional array of {dtype}, "
            f"not a {value.ndim}-dimensional one of {value.dtype}"
        )
    if not (value.flags.c_contiguous and value.flags.aligned):
        raise LayoutError(
            f"{subject} must be contiguous, in C order, and aligned: pass `numpy.ascontiguousarray({name})`"
        )
    if is_written and not value.flags.writeable:
        raise LayoutError(f"{subject} is read-only, and the function writes to it")
    return value.view(sys.modules["numpy"].ndarray) if own.__name__ == "memmap" else value


class LayoutError(TypeError, ValueError):
    """It is a wrong type of argument, for which NumPy would raise `ValueError`."""
