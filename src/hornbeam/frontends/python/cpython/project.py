"""A project's functions as IR, each lowered when it is first asked for."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from functools import cached_property

from hornbeam.frontends.python.cpython.classes import encapsulation_of
from hornbeam.frontends.python.cpython.functions import Lowered, lower_function, unreadable
from hornbeam.frontends.python.cpython.layout import Layouts
from hornbeam.frontends.python.semantic.interface import Semantics
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.ir import program as ir
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.logic.terms import Term

_MAX_KEPT = 1500  # lowered functions, which take about 50 KB each


class LoweredProject:
    def __init__(self, semantics: Semantics) -> None:
        self.semantics = semantics
        self.layouts = Layouts(semantics)
        self._lowered: OrderedDict[FunctionInfo, Lowered] = OrderedDict()
        """The least recently used first."""
        self._callers: dict[str, list[str] | None] = {}
        self._encapsulations: dict[ClassInfo, Encapsulation | None] = {}

    @cached_property
    def _functions(self) -> dict[str, FunctionInfo]:
        functions: dict[str, FunctionInfo] = {}
        for path in self.semantics.workspace.files:
            with suppress(ir.SourceError):
                functions |= {function.key: function for function in self.semantics.module(path).functions}
        return functions

    def holds(self, key: str) -> bool:
        """Not the forms that `hornbeam.native` compiles."""
        return key in self._functions

    def function(self, key: str) -> ir.Function:
        return self.lowered(self._functions[key]).function

    def lowered(self, function: FunctionInfo) -> Lowered:
        if function in self._lowered:
            self._lowered.move_to_end(function)
            return self._lowered[function]
        try:
            lowered = lower_function(self.semantics, self.layouts, function)
        except RecursionError:
            lowered = unreadable(self.semantics, self.layouts, function, "the function nests too deeply")
        self._lowered[function] = lowered
        if len(self._lowered) > _MAX_KEPT:
            self._lowered.popitem(last=False)
        return lowered

    def callers(self, key: str) -> list[str] | None:
        """The semantic pass names every use. Each must have become a `Call`, or it would escape being checked."""
        if key not in self._callers:
            function = self._functions.get(key)
            uses = self.semantics.uses(function) if function else None
            is_complete = uses is not None and all(
                (node, function) in self.lowered(user).invoked for user, node in uses
            )
            self._callers[key] = list(dict.fromkeys(user.key for user, _ in uses)) if uses and is_complete else None
        return self._callers[key]

    def subjects(self, key: str) -> dict[Term, Encapsulation]:
        objects = self.lowered(self._functions[key]).objects if key in self._functions else {}
        rules = {parameter: self._encapsulation(cls) for parameter, cls in objects.items()}
        return {parameter: rule for parameter, rule in rules.items() if rule and key not in rule.builders}

    def _encapsulation(self, cls: ClassInfo) -> Encapsulation | None:
        if cls not in self._encapsulations:
            self._encapsulations[cls] = encapsulation_of(
                self.semantics, cls, lambda method: self.lowered(method).receiver
            )
        return self._encapsulations[cls]

    @cached_property
    def witnesses(self) -> ir.Witnesses:
        from hornbeam.frontends.python.witness import PythonWitnesses

        return PythonWitnesses(self.semantics, self._functions.__getitem__)
