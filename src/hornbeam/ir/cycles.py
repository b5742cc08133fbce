"""Which functions call one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from hornbeam.ir import program as ir

MAX_CYCLE = 4  # functions


class Cycles:
    def __init__(self, functions: Callable[[str], ir.Function]) -> None:
        self._functions = functions
        self._callees: dict[str, list[str]] = {}

    def of(self, key: str) -> set[str]:
        """Those that it can reach and that can reach it. Empty if it is not recursive, or if they are too many."""
        near = {key}
        for _ in range(MAX_CYCLE):
            if key in (near := {callee for each in near for callee in self._called_by(each)}):
                cycle = self._component(key)
                return cycle if len(cycle) <= MAX_CYCLE else set()
        return set()

    def _component(self, key: str) -> set[str]:
        callers: defaultdict[str, list[str]] = defaultdict(list)
        for caller in (reached := [key]):
            for callee in self._called_by(caller):
                reached += [] if callee in callers or callee == key else [callee]
                callers[callee].append(caller)
        component = {key}
        for callee in (pending := [key]):
            pending += [caller for caller in callers[callee] if caller not in component]
            component.update(callers[callee])
        return component

    def _called_by(self, key: str) -> list[str]:
        if key not in self._callees:
            function = self._functions(key)
            self._callees[key] = ir.callees(function.requires, function.body)
        return self._callees[key]
