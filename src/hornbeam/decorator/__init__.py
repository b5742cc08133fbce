"""`@hornbeam.native`. A warm start imports nothing of the prover."""

from __future__ import annotations

import builtins
import linecache
import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, update_wrapper
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

from hornbeam.decorator import arguments, cache
from hornbeam.decorator.compiled import Arrays, Check, Compiled, NativeError, fail

__all__ = ["Check", "Native", "NativeError", "native"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_compiling = threading.RLock()


def native(function: Callable[Parameters, Result]) -> Native[Parameters, Result]:
    """Compile the function, at its first call, to machine code with only the checks that could not be proved."""
    return Native(function, sys._getframe(1).f_locals)


class Native(Generic[Parameters, Result]):
    def __init__(
        self, function: Callable[Parameters, Result], around: Mapping[str, Any] = {}, keeps_checks: bool = False
    ) -> None:
        """`around` has the names that the annotations of a nested function use."""
        if not isinstance(function, FunctionType):
            raise NativeError(f"`hornbeam.native` takes a function, not {function!r}")
        update_wrapper(self, function)
        self.function, self.keeps_checks = function, keeps_checks
        # Now, while the file is still what was imported.
        linecache.checkcache(function.__code__.co_filename)
        self.source = "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))
        self._around = {} if around is function.__globals__ else dict(around)
        self._variants: dict[Arrays, tuple[Compiled, Callable[..., Any]]] = {}
        self._compiled: Compiled | None = None
        self._entry: Callable[..., Any] = lambda *args: NotImplemented

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        result: Result = NotImplemented if kwargs else self._entry(*args)
        return self._call_slowly(args, kwargs) if result is NotImplemented else result

    def _call_slowly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The code runs only on exactly the types that it was compiled for. This gets there, or says why not."""
        given = arguments.bind(self.function, args, kwargs)
        if (result := self._entry(*given.values())) is not NotImplemented:
            return result
        compiled, entry = self._variant(arguments.arrays_in(given))
        self._compiled, self._entry = compiled, entry
        values = [arguments.accepted(self.function.__name__, p, given[p.name]) for p in compiled.parameters]
        if (result := entry(*values)) is NotImplemented:
            raise TypeError(f"{self.function.__name__}() cannot use the memory of its arguments")
        return result

    def _variant(self, arrays: Arrays) -> tuple[Compiled, Callable[..., Any]]:
        try:
            from hornbeam.backend.builtin import Helpers, builtin
            from hornbeam.backend.machine import host
        except ImportError as error:
            raise ImportError(
                "`hornbeam.native` needs llvmlite: install the extra, as in `pip install '.[native]'`"
            ) from error

        with _compiling:
            if arrays not in self._variants:
                entry = cache.Entry(self, arrays, host())
                if not (compiled := entry.read()):
                    from hornbeam.decorator.compiling import compile_variant

                    entry.write(compiled := compile_variant(self, arrays))
                helpers = Helpers(NotImplemented, None, partial(fail, compiled, self.exception), arguments.as_array)
                self._variants[arrays] = compiled, builtin(compiled.code, helpers, arguments.types_of(compiled))
                own = tuple((p.name, p.dtype, p.ndim) for p in compiled.parameters if p.kind == "array")
                self._variants.setdefault(own, self._variants[arrays])
            return self._variants[arrays]

    @property
    def checks(self) -> list[Check]:
        """The claims, also of the functions that it calls, for the types of array that it last ran on."""
        return list((self._compiled or self._variant(())[0]).checks)

    @property
    def with_every_check(self) -> Native[Parameters, Result]:
        """The same function, compiled without proving anything."""
        return Native(self.function, self._around, keeps_checks=True)

    @property
    def names(self) -> Mapping[str, Any]:
        closure = {}
        for name, cell in zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                closure[name] = cell.cell_contents
        annotating = {
            name: value for name, value in self._around.items() if name not in cache.names_used(self.function)
        }
        return ChainMap(closure, annotating, self.function.__globals__)

    def exception(self, function: str, name: str) -> Any:
        """What a name means in one of the functions that this one reaches."""
        owner = next(other for other in cache.reached(self) if other.function.__name__ == function)
        return ChainMap(dict(owner.names), vars(builtins))[name]

    def __reduce__(self) -> str:
        return self.function.__qualname__

    def __repr__(self) -> str:
        return f"<native function {self.function.__qualname__}>"
