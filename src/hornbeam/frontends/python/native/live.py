"""The names of a function that has been imported mean what they are bound to."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache
from itertools import count
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hornbeam.frontends.python.index import Index
from hornbeam.frontends.python.modules import Constant, Declared, Foreign, Global, Meaning, Module, Project
from hornbeam.frontends.python.scopes import Definition
from hornbeam.ir.program import CompileError

_numbers = count()
_DECORATOR = "hornbeam.native"  # however it was written, and whatever else was applied after it


@lru_cache(maxsize=8)
def _parsed(source: str) -> tuple[ast.Module, list[str]]:
    return ast.parse(source), source.split("\n")


class LiveModule(Module):
    def __init__(
        self, function: FunctionType, source: str, names: Mapping[str, Any], adopt: Callable[[Any], Meaning]
    ) -> None:
        """`adopt` gives the meaning of a constant or of another compiled function, and None for anything else."""
        code = function.__code__
        try:
            super().__init__(Project(Index(())), Path(code.co_filename), _parsed(source))
        except SyntaxError:
            raise CompileError("a function whose source has changed", code.co_firstlineno) from None
        self._is_dynamic = False  # whatever it has bound can be seen
        self.identity = f"{next(_numbers)}"
        self._names, self._adopt, self._closure = names, adopt, code.co_freevars
        self._modules: dict[str, ModuleType] = {}
        for node in (node for node in self.nodes if isinstance(node, Definition) and node.name == code.co_name):
            if min(part.lineno for part in (node, *node.decorator_list)) == code.co_firstlineno:
                bare = copy(node)
                bare.decorator_list = [ast.Name(_DECORATOR)]
                self.function = Declared(self, bare)
                return
        raise CompileError("a function whose `def` cannot be found in a source file", code.co_firstlineno)

    def meaning(self, name: str) -> Meaning:
        if name == _DECORATOR:
            return Foreign(name)
        written = None if name in self._closure else super().meaning(name)
        if name not in self._names:
            return Foreign(f"builtins.{name}") if hasattr(builtins, name) else written
        value = self._names[name]
        adopted = self._adopt(value)
        if isinstance(adopted, Constant) and self._may_change(name):
            return Global(self, name, None, True)
        if isinstance(value, ModuleType):
            self._modules[value.__name__] = value
            return Foreign(value.__name__)
        home, own = getattr(value, "__module__", None), getattr(value, "__name__", None)
        written = None if isinstance(written, Global) and written.rebound else written
        return adopted or written or (Foreign(f"{home.partition('._')[0]}.{own}") if home and own else None)

    def _may_change(self, name: str) -> bool:
        kind = ast.Nonlocal if name in self._closure else ast.Global
        return any(isinstance(node, kind) and name in node.names for node in self.nodes)

    def member(self, owner: Meaning, name: str) -> Meaning:
        module = self._modules.get(owner.name) if isinstance(owner, Foreign) else None
        return (module and self._adopt(vars(module).get(name, self))) or super().member(owner, name)
