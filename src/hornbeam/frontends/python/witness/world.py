"""A project in the interpreter, joined with what the semantic pass knows of it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from types import MethodType
from typing import Any

from hornbeam.frontends.python.interpreter.machine import Stuck
from hornbeam.frontends.python.interpreter.ownership import (
    Builtin,
    Module,
    definition_of,
    is_project_class,
)
from hornbeam.frontends.python.interpreter.project import Interpreter, Source
from hornbeam.frontends.python.interpreter.scopes import Monitor
from hornbeam.frontends.python.semantic.interface import RecordField, RecordKind, Semantics
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo, ModuleInfo
from hornbeam.frontends.python.witness import contracts
from hornbeam.frontends.python.witness.spares import Spares
from hornbeam.ir.program import SourceError


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_private_module(name: str) -> bool:
    return any(map(is_private, name.split(".")))


class World:
    """The modules that can be imported beside `anchor`."""

    def __init__(self, semantics: Semantics, anchor: ModuleInfo) -> None:
        self.semantics, self._anchor = semantics, anchor
        self.modules: dict[str, ModuleInfo] = {anchor.name: anchor}
        self.monitor: Monitor | None = None
        self.spares = Spares()
        """Those of the search that is running."""
        self._typed_keys: dict[ClassInfo, list[RecordField] | None] = {}
        self._functions: dict[str, dict[ast.AST, FunctionInfo]] = {}
        self._classes: dict[ModuleInfo, dict[str, ast.ClassDef]] = {}

    @cached_property
    def interpreter(self) -> Interpreter:
        interpreter = Interpreter(self._find, self.monitor)
        interpreter.library.additions.update(contracts.STAND_INS)
        interpreter.library.additions["builtins.__import__"] = Builtin("__import__", self._import)
        return interpreter

    def _find(self, name: str) -> Source | None:
        if name not in self.modules:
            workspace, (parent, _, last) = self.semantics.workspace, name.rpartition(".")
            package = self.modules.get(parent)
            is_inside = package and package.path.stem == "__init__"
            paths = (
                workspace.find(package.path, last, 1)
                if package and is_inside
                else workspace.find(self._anchor.path, name)
            )
            if not paths:
                return None
            if len(paths) > 1:
                raise Stuck(f"`{name}` may be one of several modules")
            if paths[0] not in workspace:
                if (paths[0] / "__init__.py").is_file():
                    raise Stuck(f"`{name}` is left out of the project")
                return Source(ast.Module([], []), is_package=True)
            try:
                self.modules[name] = self.semantics.module(paths[0])
            except SourceError:
                raise Stuck(f"`{name}` cannot be read") from None
        return Source(self.modules[name].tree, self.modules[name].path.stem == "__init__")

    def _import(self, name: str, globals: object = None, locals: object = None, fromlist: object = ()) -> Any:
        module = self.interpreter.import_module(name)
        return module if fromlist else self.interpreter.import_module(name.partition(".")[0])

    def holds(self, module: ModuleInfo) -> bool:
        """Whether the module's name means that module here."""
        try:
            return self._find(module.name) is not None and self.modules.get(module.name) is module
        except Stuck:
            return False

    def variables(self, module: str) -> dict[str, Any]:
        with _failure_is_stuck(module):
            found: dict[str, Any] = self.interpreter.import_module(module)._unit.variables
        return found

    def value(self, module: str, path: str) -> Any:
        """What a dotted path names in a module of the project or the library. Raises `Stuck` if there is nothing."""
        with _failure_is_stuck(module):
            value = self.interpreter.import_module(module)
            for name in path.split("."):
                value = getattr(value, name)
        return value

    def path_of(self, cls: ClassInfo) -> tuple[str, str]:
        """A class's module, and its name there."""
        module = cls.module.name if cls.module else cls.name.rpartition(".")[0]
        if cls.module and not self.holds(cls.module):
            raise Stuck(f"`{module}` may be one of several modules")
        return module, cls.name.removeprefix(f"{module}.")

    def real_class(self, cls: ClassInfo) -> type:
        found = self.value(*self.path_of(cls))
        if not isinstance(found, type) or (cls.node and found.__name__ != cls.node.name):
            raise Stuck(f"`{cls.name}` is not what its definition makes")
        return found

    def class_info(self, cls: type) -> ClassInfo | None:
        """For a class of the project that stands at the top of its module or inside such a class."""
        module = self.modules.get(cls.__module__) if is_project_class(cls) else None
        node = self.classes_in(module).get(cls.__qualname__) if module else None
        return self.semantics.class_of(node) if node else None

    def classes_in(self, module: ModuleInfo) -> dict[str, ast.ClassDef]:
        if module not in self._classes:
            self._classes[module] = dict(_classes_in(module.tree.body, ""))
        return self._classes[module]

    def typed_keys(self, cls: ClassInfo) -> list[RecordField] | None:
        """The keys of a `TypedDict` as they are declared. The prover's record of it may be wider."""
        if cls not in self._typed_keys:
            self._typed_keys[cls] = self._declared_keys(cls)
        return self._typed_keys[cls]

    def _declared_keys(self, cls: ClassInfo) -> list[RecordField] | None:
        record = self.semantics.record(cls)
        if not record or record.kind is not RecordKind.TYPED_DICT:
            return None
        fields = {field.name: field for field in record.fields}
        for base in (base.node for base in reversed(self.semantics.ancestors(cls)) if base.node):
            is_total = not any(k.arg == "total" and not getattr(k.value, "value", True) for k in base.keywords)
            for node in (node for node in base.body if isinstance(node, ast.AnnAssign)):
                if (binding := self.semantics.binding(node.target)) and binding.name in fields:
                    text = ast.unparse(node.annotation)
                    is_required = "NotRequired[" not in text and (is_total or "Required[" in text)
                    type_ = self.semantics.annotated_type(binding) or fields[binding.name].type
                    fields[binding.name] = fields[binding.name]._replace(type=type_, is_required=is_required)
        return list(fields.values())

    def function_info(self, value: Any) -> FunctionInfo | None:
        """For a function, a method, or the `__wrapped__` of a decorator's wrapper."""
        if type(value) in (MethodType, classmethod, staticmethod):
            value = value.__func__
        while (definition := definition_of(value)) and definition_of(vars(value).get("__wrapped__")):
            value = value.__wrapped__
        return self.function_at(definition.unit.name, definition.node) if definition else None

    def function_at(self, module: str, node: ast.AST) -> FunctionInfo | None:
        """None for a lambda of a pasted call, which is not the project's."""
        if module not in self._functions:
            self._functions[module] = {function.node: function for function in self.modules[module].functions}
        return self._functions[module].get(node)

    def is_public(self, cls: type) -> bool:
        """Whether outside code can name a class: in a public module, or in a public package around its own."""
        if not is_project_class(cls):
            return True
        module, path = cls.__module__, cls.__qualname__
        if not is_private_module(f"{module}.{path}"):
            return True
        packages = [module.rsplit(".", count)[0] for count in range(1, module.count(".") + 1)]
        return any(
            value is cls and not is_private(name)
            for package in packages
            if not is_private_module(package)
            for name, value in self.variables(package).items()
        )

    def name_in(self, context: str, module: str, path: str) -> str:
        """An expression for `module.path` that can be evaluated in the module `context`."""
        first, dot, rest = path.partition(".")
        variables = self.variables(context)
        if module == context or (module == "builtins" and first not in variables):
            return path
        value, owner = self.value(module, first), self.interpreter.import_module(module)
        if variables.get(first) is value:
            return path
        for name, held in variables.items():
            if held is value:
                return f"{name}{dot}{rest}"
            if type(held) is Module and held is owner:
                return f"{name}.{path}"
        return f"__import__({module!r}{', fromlist=[' + repr(first) + ']' if '.' in module else ''}).{path}"


@contextmanager
def _failure_is_stuck(module: str) -> Iterator[None]:
    """An import may raise anything, `SystemExit` too, and outside a run nothing else would stop that."""
    try:
        yield
    except (Stuck, KeyboardInterrupt):
        raise
    except BaseException:
        raise Stuck(f"`{module}` cannot be imported, or lacks a name") from None


def _classes_in(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.ClassDef]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, node
            yield from _classes_in(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If | ast.Try):
            yield from _classes_in([*node.body, *node.orelse], prefix)
