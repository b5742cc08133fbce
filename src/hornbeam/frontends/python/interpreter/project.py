"""A project's modules in the interpreter, and runs of its code."""

from __future__ import annotations

import ast
import decimal
import gc
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

from hornbeam.frontends.python.interpreter.contents import Contents
from hornbeam.frontends.python.interpreter.distrust import Changes
from hornbeam.frontends.python.interpreter.imports import absolute_name
from hornbeam.frontends.python.interpreter.library.modules import Library
from hornbeam.frontends.python.interpreter.machine import Frame, Machine, Operation, Stuck
from hornbeam.frontends.python.interpreter.ownership import Builtin, Module, Poison, class_namespace, is_project_class
from hornbeam.frontends.python.interpreter.rules import RULES
from hornbeam.frontends.python.interpreter.scopes import FunctionNode, Monitor, Scope, Unit
from hornbeam.frontends.python.interpreter.tolerance import tolerant_block

_RECURSION_LIMIT = 5000
"""Of our own frames while a run lasts. An interpreted call takes about ten, and more inside nested statements."""

_MODULE_ATTRIBUTES = frozenset({"__file__", "__path__", "__dict__", "__loader__", "__class__"})
"""What a real module has and ours has not."""


class Source(NamedTuple):
    tree: ast.Module
    is_package: bool


class Outcome(NamedTuple):
    value: Any
    error: BaseException | None
    """What ended the run: an exception of the program's, or a `Halt`."""
    trail: list[Operation]
    """The operation that raised the exception, and then the calls that were under way."""
    branches: list[ast.AST]
    operands: dict[ast.AST, tuple[Any, Any]]
    steps: int

    @property
    def is_stuck(self) -> bool:
        return isinstance(self.error, Stuck)


class _Compiled(NamedTuple):
    unit: Unit
    module: Module
    scope: Scope
    run: Callable[[Frame], None]
    docstring: str | None


class _LoadedModules:
    """`sys.modules`, for a module that looks itself up."""

    def __init__(self, find: Callable[[str], _Compiled | None]) -> None:
        self._find = find

    def __getitem__(self, name: str) -> Module:
        return (self._find(name) or self._stop()).module

    def _stop(self, *_: object) -> NoReturn:
        raise Stuck("this use of `sys.modules` is not interpreted")

    __getattr__ = __contains__ = __iter__ = __setitem__ = __delitem__ = __len__ = _stop


class Interpreter:
    """`find` gives a module of the project by its dotted name, or None. It may raise `Stuck`."""

    def __init__(self, find: Callable[[str], Source | None], monitor: Monitor | None = None) -> None:
        self.machine = Machine()
        self.library = Library(self.machine)
        self.library.additions["importlib.import_module"] = Builtin("import_module", self._import_by_name)
        self.library.additions["sys.modules"] = _LoadedModules(lambda name: self._imported.get(name))
        self.builtin = self.library.builtin
        self._find, self._monitor = find, monitor
        self._compiled: dict[str, _Compiled | None] = {}
        self._imported: dict[str, _Compiled] = {}
        self._replaced: set[str] = set()
        self._is_shielded = False
        self._baseline: tuple[list[str], Contents] | None = None
        self.generation = 0
        """Counts the restarts. No object of an earlier generation is of any use."""

    def restart(self, variant: int = 0) -> None:
        """Forget every import, as a new process would have. Compiled code is kept."""
        with self.shielded():
            self.take_back()
            for compiled in self._imported.values():
                compiled.unit.variables.clear()
                compiled.unit.poisoned.clear()
        self._imported.clear()
        self._replaced.clear()
        self._baseline = None
        self.generation += 1
        self.library.forget_tables()
        self.machine.forget_choices(variant)
        self.machine.forget_imports()

    def start_afresh(self, module: str) -> None:
        """Be as a new process that has imported only this module. That costs little if no run has changed anything."""
        self.take_back()
        with self.shielded():
            if self._baseline and self._baseline[0] == [module, *self._imported] and self._baseline[1].is_unchanged():
                return
            self.restart()
            if not self.run(partial(self.import_module, module), 1).error:
                contents = Contents([compiled.unit.variables for compiled in self._imported.values()])
                self._baseline = [module, *self._imported], contents

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Runs need this. It costs some microseconds, so hold it around a series of them.

        Without the collector, a generator that is left half way is closed at the same moment in every repetition.
        """
        if self._is_shielded:
            yield
            return
        limit, collects, self._is_shielded = sys.getrecursionlimit(), gc.isenabled(), True
        sys.setrecursionlimit(limit + _RECURSION_LIMIT)
        gc.disable()
        # A generator whose `finally` fails as it is dropped would be reported on our terminal.
        report, sys.unraisablehook = sys.unraisablehook, lambda unraisable: None
        try:
            with warnings.catch_warnings(action="ignore"), decimal.localcontext(decimal.DefaultContext):
                yield
        finally:
            self._is_shielded, sys.unraisablehook = False, report
            sys.setrecursionlimit(limit)
            if collects:
                gc.enable()

    def run(self, action: Callable[[], Any], steps: int) -> Outcome:
        """Do something that calls interpreted code, after taking back what the last run did to variables and caches.

        Changes inside a module's containers stay. Only a run after `restart` is sure to match a new process.
        """
        if not self._is_shielded:
            with self.shielded():
                return self.run(action, steps)
        machine, value = self.machine, None
        error: BaseException | None = None
        self.take_back()
        machine.begin(steps)
        try:
            value = action()
        except KeyboardInterrupt:
            raise
        except (RecursionError, MemoryError):
            error = Stuck("values or calls nest too deeply")
        except BaseException as raised:
            error = raised
        finally:
            used, machine.steps = steps - max(machine.steps, 0), -1
            machine.run_number += 1
        error = machine.halted or error
        if machine.open_generators and isinstance(error, Exception):
            # We hold on to objects for longer than CPython does, which may have closed it before the failure.
            error = Stuck("a generator that cleans up is left half way")
        return Outcome(value, error, machine.trail(error) if error else [], machine.trace, machine.operands, used)

    def take_back(self) -> None:
        while self.machine.undo:
            self.machine.undo.pop()()

    def evaluate(self, module: str, node: ast.expr, steps: int) -> Outcome:
        return self.run(self.evaluation(module, node), steps)

    def evaluation(self, module: str, node: ast.expr) -> Callable[[], Any]:
        """What imports a module, and evaluates an expression in it. Names that it binds by `:=` are its own."""
        arguments = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        return lambda: self.function(module, ast.Lambda(arguments, node))()

    def function(self, module: str, node: FunctionNode) -> Any:
        """The function of a lambda, or of a `def`, that stands at the top of a module."""
        imported = self.import_module(module)
        if module not in self._imported:
            raise Stuck(f"`{module}` is not a module of the project")
        if not isinstance(node, ast.Lambda):
            return imported._read(node.name)
        scope = self._imported[module].scope
        return scope.expression(node)(scope.new_frame(None))

    def import_module(self, name: str) -> Any:
        module = self._load(name)
        self._refuse_if_replaced(name)  # an import gives what `sys.modules` holds once the module has run
        return module

    def _refuse_if_replaced(self, name: str) -> None:
        if name in self._replaced:
            raise Stuck(f"`sys.modules` may hold something else for `{name}`")

    def _load(self, name: str) -> Any:
        if name in self._imported:
            return self._imported[name].module
        parent_name, _, last = name.rpartition(".")
        if parent_name:
            self._load(parent_name)
            if name in self._imported:
                return self._imported[name].module
        self._refuse_if_replaced(name)
        compiled = self._compile(name)
        if compiled is None:
            if self.library.has_module(name):
                return self.library.module(name)
            raise Stuck(f"`{name}` is foreign code")
        self._execute(name, compiled)
        if parent_name in self._imported:
            self._imported[parent_name].unit.variables[last] = compiled.module
        return compiled.module

    def _import_by_name(self, name: object, package: object = None) -> Any:
        """It reaches what an `import` statement would."""
        if type(name) is not str or not (package is None or type(package) is str):
            raise Stuck("a module's name is not text")
        relative = name.lstrip(".")
        name = absolute_name(relative, len(name) - len(relative), package or "")
        if not all(part.replace("-", "_").isidentifier() for part in name.split(".")):
            raise Stuck(f"`{name}` is not the name of a module")
        return self.import_module(name)

    def is_missing(self, name: str) -> bool:
        """For a name with no dot, `find_spec` looks at the disk and imports nothing."""
        if self._compile(name) or self.library.has_module(name) or name in sys.modules:
            return False
        return find_spec(name) is None

    def _compile(self, name: str) -> _Compiled | None:
        if name not in self._compiled:
            # A module of the project does not hide one that CPython has already loaded when it starts.
            source = None if name in sys.builtin_module_names else self._find(name)
            self._compiled[name] = source and self._compile_source(name, source)
        return self._compiled[name]

    def _compile_source(self, name: str, source: Source) -> _Compiled:
        package = name if source.is_package else name.rpartition(".")[0]
        unit = Unit(name, package, self.machine, RULES, self, self._monitor)
        scope = Scope(unit, source.tree)
        run = tolerant_block(source.tree.body, scope)
        module = Module(partial(_read_variable, unit), unit)
        return _Compiled(unit, module, scope, run, ast.get_docstring(source.tree, clean=False))

    def _execute(self, name: str, compiled: _Compiled) -> None:
        machine, unit = self.machine, compiled.unit
        unit.variables.update(__name__=name, __package__=unit.package, __doc__=compiled.docstring)
        unit.variables["__spec__"] = SimpleNamespace(name=name, parent=unit.package)
        self._imported[name] = compiled
        with machine.importing():
            try:
                compiled.run(compiled.scope.new_frame(None))
            except BaseException:
                del self._imported[name]
                unit.variables.clear()
                unit.poisoned.clear()
                raise

    def import_from(self, module: Any, name: str) -> Any:
        unit = module._unit
        if unit and name not in unit.variables and name not in unit.poisoned and self._compile(f"{unit.name}.{name}"):
            return self.import_module(f"{unit.name}.{name}")
        try:
            return module._read(name)
        except AttributeError:
            if unit and unit.name == unit.package:
                raise Stuck(f"`{unit.name}.{name}` may be a module that is not written in Python") from None
            raise ImportError(f"cannot import name '{name}'") from None

    def public_names(self, module: Any) -> Iterable[str]:
        unit = module._unit
        if not unit:
            return self.library.public_names(module)
        if "__all__" in unit.variables:
            return list(unit.variables["__all__"])
        unit.check_known("__all__")
        return [name for name in (*unit.variables, *unit.poisoned) if not name.startswith("_")]

    def distrust(self, statement: ast.AST, unit: Unit) -> None:
        changes = Changes(statement, unit, [compiled.unit for compiled in self._imported.values()])
        reason = f"it may be changed by line {getattr(statement, 'lineno', 0)} of `{unit.name}`, which gets stuck"
        self._replaced |= changes.modules
        for owner, name in changes.variables:
            owner.poison(name, reason)
        for cls, name in changes.attributes:
            type.__setattr__(cls, name, Poison(reason))
        for dotted in changes.library:
            changes.objects.update({id(value): value for value in self.library.spoil(dotted, reason)})
        if not changes.objects:
            return
        for other in (compiled.unit for compiled in self._imported.values()):
            for name, value in list(other.variables.items()):
                if changes.holds_changed(value):
                    other.poison(name, reason)
                elif is_project_class(value):
                    for attribute, held in list(class_namespace(value).items()):
                        if changes.holds_changed(held):
                            type.__setattr__(value, attribute, Poison(reason))


def _read_variable(unit: Unit, name: str) -> Any:
    if name in unit.variables:
        return unit.variables[name]
    unit.check_known(name)
    if name in _MODULE_ATTRIBUTES:
        raise Stuck(f"`{name}` of a module is not interpreted")
    if "__getattr__" in unit.variables:
        return unit.variables["__getattr__"](name)
    raise AttributeError(f"module '{unit.name}' has no attribute '{name}'")
