"""The variables of a module that may have no value when one of its functions reads them."""

from __future__ import annotations

import ast
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from hornbeam.frontends.python.semantic.cells import Flag, Solver
from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.guards import Guards
from hornbeam.frontends.python.semantic.names import BUILTIN_NAMES, Names, Package
from hornbeam.frontends.python.semantic.scopes import end_of
from hornbeam.frontends.python.semantic.state import State
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ModuleInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import ClassObject, FunctionType

_SUPPLIED = ("_", "WindowsError")  # builtins that `gettext.install` and Windows add
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_KEEPING = (ast.Assign, ast.AnnAssign, ast.Return)

Position = tuple[int, int]


class Read(NamedTuple):
    reader: FunctionInfo
    variable: Binding


class LateGlobals:
    def __init__(self, names: Names, solver: Solver) -> None:
        self.names, self.syntax, self.solver = names, names.syntax, solver
        self.guards = Guards(self.syntax)
        self._doubtful: dict[FunctionInfo, set[Binding]] = {}
        """The variables that may have no value when each function starts."""
        self._informed: set[FunctionInfo] = set()
        """The functions that have been read, and must be read again if that changes."""
        self._reads: dict[FunctionInfo, list[Read]] = defaultdict(list)
        """Under the outermost function around the reader."""
        for module in names.modules.values():
            for variable in names.scope_of(module).names.values():
                for reader in dict.fromkeys(reader for reader, _ in self.syntax.reads.get(variable, ())):
                    if reader.parent:
                        self._reads[_outermost(reader)].append(Read(reader, variable))

    def doubtful_in(self, function: FunctionInfo) -> set[Binding]:
        self._informed.add(function)
        return self._doubtful.get(function, set())

    def is_supplied(self, module: ModuleInfo, name: str) -> bool:
        """Whether the name may get a value in a way that no statement of the module shows."""
        if name in BUILTIN_NAMES or name in _SUPPLIED or name.startswith("__") or name in self.names.unread_names:
            return True
        if module in self.names.has_unknown_star or (module, name) in self.syntax.type_parameters:
            return True
        if module.path.name == "__init__.py" and self.names.workspace.find(module.path, name, 1):
            return True  # importing a module makes it a variable of its package
        return self._has_computed_names(module, set()) or self.solver.has(Flag.PATCHED, f"builtins.{name}")

    def _has_computed_names(self, module: ModuleInfo, seen: set[ModuleInfo]) -> bool:
        """Or takes all the names of a module that has."""
        seen.add(module)
        stars = [self.syntax.imports[alias] for alias in self.names.star_names]
        origins = [self.names.imported_module(star) for star in stars if star.module is module]
        sources = [self.names.modules.get(origin.path) for origin in origins if isinstance(origin, Package)]
        others = (self._has_computed_names(source, seen) for source in sources if source and source not in seen)
        return self.solver.has(Flag.OPEN_NAMESPACE, module) or any(others)

    def unmet(self, function: FunctionInfo, state: State) -> list[Read]:
        """A function is made by the module's own code. Gives the reads in it whose variables may have no value yet."""
        return self.still_unmet(self._reads.get(function, []), state)

    def still_unmet(self, reads: list[Read], state: State) -> list[Read]:
        return [] if state.is_dead else [read for read in reads if not _has_value(state, read.variable)]

    def leave_module(self, module: ModuleInfo, unmet: list[Read], state: State, facts: Facts) -> None:
        """`unmet` are those that no block around the function's definition has surely met by its end."""
        plain = [each.value for each in module.tree.body if isinstance(each, ast.Expr | ast.Assign)]
        called = {callee for call in plain for callee in facts.uses.get(call, ()) if callee.module is module}
        # What its guards show may have changed.
        for reader in module.functions:
            if reader in self._doubtful and reader in self._informed:
                self.solver.pending[reader] = None
        for read in unmet:
            if not any(self._assigns(function, read.variable) for function in called):
                self._doubt(read)
        for variable in self.names.scope_of(module).names.values():
            if any(map(_is_deletion, variable.writes)) and (
                variable.is_written_elsewhere or not _has_value(state, variable)
            ):
                for reader, _ in self.syntax.reads.get(variable, ()):
                    if reader.parent and not self._is_deleted(_outermost(reader), state):
                        self._doubt(Read(reader, variable))

    def _assigns(self, function: FunctionInfo, variable: Binding) -> bool:
        """Whether it has a statement that does so, outside any branch and ahead of every `return`."""
        body = function.node.body if isinstance(function.node.body, list) and variable.is_written_elsewhere else []
        always = takewhile(lambda statement: not any(isinstance(node, ast.Return) for node in walk(statement)), body)
        targets = [each for statement in always if isinstance(statement, ast.Assign) for each in statement.targets]
        return any(target in variable.writes for target in targets)

    def _is_deleted(self, function: FunctionInfo, state: State) -> bool:
        """As a helper is, together with what it needs, once the module has used it."""
        own = self.syntax.bindings.get(function.node)
        return isinstance(function.node, ast.Lambda) or (
            own is not None and not function.owner and own not in state.values
        )

    def find_early_calls(self, facts: dict[FunctionInfo, Facts], classes: Classes) -> None:
        """A function that runs while its module is loaded sees only what is assigned above that call."""
        for module in self.names.modules.values():
            has_run: set[FunctionInfo] = set()
            for position, callees in sorted(self._calls_at_load(module, facts, classes), key=lambda call: call[0]):
                fresh = []
                for function in callees:
                    if function.module is module and function not in has_run:
                        has_run.add(function)
                        fresh.append(function)
                        callees += (
                            each for node in facts[function].uses for each in self._run_by(function, node, facts)
                        )
                for function in fresh:
                    self._run_at(function, position, has_run)

    def _calls_at_load(
        self, module: ModuleInfo, facts: dict[FunctionInfo, Facts], classes: Classes
    ) -> list[tuple[Position, list[FunctionInfo]]]:
        """Where each starts, with what it may run. A decorator is called where it stands."""
        top = module.functions[0]
        calls = [(node, self._run_by(top, node, facts)) for node in facts[top].uses]
        for node, type_ in facts[top].types.items():
            if isinstance(type_, FunctionType | ClassObject):
                parent = self.syntax.parent(module, node)
                if (
                    isinstance(type_, FunctionType)
                    and isinstance(parent, _DEFINITIONS)
                    and node in parent.decorator_list
                ):
                    calls.append((node, [type_.function]))
                elif isinstance(type_, ClassObject) and isinstance(parent, ast.ClassDef) and node in parent.bases:
                    calls.append((node, list(classes.functions(classes.definition(type_.cls, "__init_subclass__")))))
        return [((node.lineno, node.col_offset), callees) for node, callees in calls if isinstance(node, ast.expr)]

    def _run_by(self, caller: FunctionInfo, call: ast.AST, facts: dict[FunctionInfo, Facts]) -> list[FunctionInfo]:
        """A generator or a coroutine does not start while it is only kept."""
        callees = facts[caller].uses[call]
        at_once = [each for each in callees if not (each.is_generator or each.is_async)]
        is_kept = len(at_once) == len(callees) or isinstance(self.syntax.parent(caller.module, call), _KEEPING)
        return at_once if is_kept else list(callees)

    def _run_at(self, function: FunctionInfo, position: Position, has_run: set[FunctionInfo]) -> None:
        if self.solver.has(Flag.OPEN_NAMESPACE, function.module):
            return
        for read in self._reads.get(_outermost(function), ()):
            writes = read.variable.writes
            if read.reader is function and not any(self._may_precede(w, read, position, has_run) for w in writes):
                self._doubt(read)

    def _may_precede(self, write: ast.AST, read: Read, position: Position, has_run: set[FunctionInfo]) -> bool:
        functions = read.reader.module.functions[1:] if read.variable.is_written_elsewhere else []
        if writers := [each for each in functions if _encloses(each, write)]:
            return not has_run.isdisjoint(writers)
        value = self.syntax.assigned.get(write)
        return end_of(value.node if value else write) <= position

    def _doubt(self, read: Read) -> None:
        if read.variable not in self._doubtful.setdefault(read.reader, set()):
            self._doubtful[read.reader].add(read.variable)
            if read.reader in self._informed:
                self.solver.pending[read.reader] = None


def _encloses(function: FunctionInfo, node: ast.AST) -> bool:
    code = function.node
    return not isinstance(code, ast.Module) and (code.lineno, code.col_offset) < end_of(node) <= end_of(code)


def _outermost(function: FunctionInfo) -> FunctionInfo:
    while function.parent and function.parent.parent:
        function = function.parent
    return function


def _has_value(state: State, variable: Binding) -> bool:
    value = state.values.get(variable)
    return value is not None and not value.may_be_unbound


def _is_deletion(write: ast.AST) -> bool:
    return isinstance(write, ast.Name) and isinstance(write.ctx, ast.Del)
