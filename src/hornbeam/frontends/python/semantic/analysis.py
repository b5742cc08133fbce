"""Reads every function of the project until no type grows any more."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable

from hornbeam.frontends.python.semantic.annotations import Annotations
from hornbeam.frontends.python.semantic.calls import Calls
from hornbeam.frontends.python.semantic.cells import Cell, Flag, Solver
from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.constants import Constants, is_immutable
from hornbeam.frontends.python.semantic.contracts import given_types
from hornbeam.frontends.python.semantic.doubts import Widening
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.flows import Flows
from hornbeam.frontends.python.semantic.inference import Inference
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.late_globals import LateGlobals
from hornbeam.frontends.python.semantic.members import Members
from hornbeam.frontends.python.semantic.names import External, Names
from hornbeam.frontends.python.semantic.operators import Operators
from hornbeam.frontends.python.semantic.outside import Outside
from hornbeam.frontends.python.semantic.records import Records
from hornbeam.frontends.python.semantic.scopes import Scoped
from hornbeam.frontends.python.semantic.slots import Slots
from hornbeam.frontends.python.semantic.statements import FunctionReader
from hornbeam.frontends.python.semantic.stub_calls import StubCalls
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.types import NONE, Bound, ClassObject, FunctionType, LibraryFunction

_MAX_NESTED_READINGS = 8  # each takes some of the C stack, and more spare little


class Analysis:
    def __init__(self, names: Names, closed: bool) -> None:
        self.names, self.syntax, self.solver = names, names.syntax, Solver()
        self.constants = Constants(names, self._is_unchanged)
        self.annotations = Annotations(names, self._limit_of)
        self.classes = Classes(names, self.annotations)
        self.records = Records(self.classes)
        self.slots = Slots(self.solver, self.classes)
        self.flows = Flows(self.slots)
        self.outside = Outside(self.flows, closed)
        self.inference = Inference(self.flows, self._read_ahead)
        self.members = Members(self.inference, self.outside)
        self.operators = Operators(self.members, StubCalls(self.inference))
        self.calls = Calls(self.operators, self.records)
        self.late_globals = LateGlobals(names, self.solver)
        self.facts: dict[FunctionInfo, Facts] = {}
        self.uses: dict[FunctionInfo, list[tuple[FunctionInfo, ast.AST]]] = {}
        self._readings: list[FunctionInfo] = []
        self._doubting: dict[FunctionInfo, None] = {}

    def _is_unchanged(self, binding: Binding, value: object) -> bool:
        return is_immutable(value) and not binding.is_written_elsewhere and not self.solver.has(Flag.REBOUND, binding)

    def _limit_of(self, limit: Scoped, bound: Bound) -> object:
        if bound is not Bound.PREDICATE:
            found = self.constants.of_expression(limit)
            return found.value if found and isinstance(found.value, int | float) else None
        meaning = self.syntax.functions.get(limit.node) or self.names.meaning(*limit)
        if isinstance(meaning, FunctionInfo):
            self.solver.lose(FunctionType(meaning))
            return FunctionType(meaning)
        value = self.members.values.named(meaning.name) if isinstance(meaning, External) else None
        if isinstance(meaning, ClassInfo):
            return ClassObject(meaning)
        return value if isinstance(value, ClassObject | LibraryFunction) else None

    def run(self) -> None:
        functions = [function for module in self.names.imported_first() for function in module.functions]
        for function in functions:
            if given := self.classes.traits(function).given:
                for binding, type_ in given_types(self.annotations, function, given).items():
                    self.slots.preset(binding, type_)
        self.outside.start()
        for stage in (0, 1, 2):  # each kind of code mostly reads what the earlier ones make
            self.solver.pending |= dict.fromkeys(function for function in functions if _stage(function) == stage)
            self._drain()
        steps = (
            self._take_hints,
            self._open_unused,
            self._widen_tested,
            self._fill_from_outside,
            self._find_early_calls,
        )
        while any(map(self._changes_something, steps)):
            self._drain()
        self.solver.is_finished = True

    def _changes_something(self, step: Callable[[], None]) -> bool:
        before = self.solver.changes
        step()
        self.outside.settle()
        return self.solver.changes != before or bool(self.solver.pending)

    def _drain(self) -> None:
        """A long function is read again only when all much shorter ones have settled, since it reads many of them."""
        pending = self.solver.pending
        waiting: dict[int, dict[FunctionInfo, None]] = defaultdict(dict)
        self.outside.settle()
        while pending or waiting:
            for function in list(pending):
                if function not in self.facts:
                    self._read(function)
                    self.outside.settle()
                elif function in pending:
                    del pending[function]
                    waiting[_size_class(self.facts[function])][function] = None
            for function in waiting.pop(min(waiting)) if waiting and not pending else ():
                self._read(function)
                self.outside.settle()

    def _read(self, function: FunctionInfo) -> None:
        solver = self.solver
        solver.pending.pop(function, None)
        caller, solver.current = solver.current, function
        self._readings.append(function)
        facts = self.facts[function] = FunctionReader(function, self.calls, self.constants, self.late_globals).read()
        self._readings.pop()
        solver.current = caller
        if facts.doubts:
            self._doubting[function] = None

    def _read_ahead(self, callee: FunctionInfo) -> None:
        """A callee's first reading is put in the middle of its caller's, which would otherwise need a second."""
        is_waiting = callee in self.solver.pending and callee not in self.facts and callee not in self._readings
        if is_waiting and 0 < len(self._readings) < _MAX_NESTED_READINGS:
            self._read(callee)

    def _take_hints(self) -> None:
        """An empty container that stands in for another, as in `items or []`, is taken to hold the same."""
        for cell in list(self.slots.containers.values()):
            if cell.hint is not None and not cell.merged_into and is_never(cell.type):
                self.flows.put(cell, self.solver.force(cell.hint))

    def _open_unused(self) -> None:
        """A function that the project never runs is there for other code, or for none."""
        self.uses = {}
        hidden: dict[FunctionInfo, list[FunctionInfo]] = {}
        for caller, facts in self.facts.items():
            for node, callees in facts.uses.items():
                for callee in callees:
                    self.uses.setdefault(callee, []).append((caller, node))
            hidden[caller] = [
                callee for used in (facts.uses, facts.hidden_uses) for each in used.values() for callee in each
            ]
        reached = {f for f in self.facts if f.parent is None or self.solver.has(Flag.ENTRY, f)} | self.outside.contracts
        pending = list(reached)
        while pending:
            fresh = set(hidden[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        unreached = [function for function in self.facts if function not in reached]
        called = {callee for function in unreached for callee in hidden[function] if callee is not function}
        first = [f for f in unreached if f not in called and (f.parent in reached or f.parent is None)]
        for function in first or unreached:
            self.outside.open_function(function)

    def _widen_tested(self) -> None:
        doubting, self._doubting = self._doubting, {}
        for function in doubting:
            facts = self.facts[function]
            for doubt in facts.doubts.values():
                Widening(self.flows, function, facts, doubt.tested).follow(doubt.node)

    def _find_early_calls(self) -> None:
        self.late_globals.find_early_calls(self.facts, self.classes)

    def _fill_from_outside(self) -> None:
        """What the project leaves empty or `None`, and lets others write, is there for them to fill."""
        fields = [cell for owned in self.slots.fields.values() for cell in owned.values()]
        cells: list[Cell] = [*fields, *self.slots.containers.values(), *self.slots.variables.values()]
        for cell in cells:
            if cell.is_writable_outside and not cell.merged_into and (is_never(cell.type) or cell.type == NONE):
                self.flows.give_up(cell)


def _size_class(facts: Facts) -> int:
    """Each class has four times as many expressions as the last, and the first has up to about a hundred."""
    return ((len(facts.types) // 128).bit_length() + 1) // 2


def _stage(function: FunctionInfo) -> int:
    return 0 if function.parent is None else 1 if function.name.endswith(".__init__") else 2
