"""The project's modules, linked by their imports, and what a name means where its definition alone says so."""

from __future__ import annotations

import ast
import builtins
import re
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from hornbeam.frontends.python.semantic import stubs
from hornbeam.frontends.python.semantic.scopes import Binder, Import, Scope, Scoped, Syntax
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ModuleInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import Compactor
from hornbeam.frontends.python.semantic.workspace import Workspace
from hornbeam.ir.program import SourceError

BUILTIN_NAMES = frozenset(vars(builtins)) - {"_"}
_MANY_LINES = 30_000  # their trees take 40 MB, which is when saving memory becomes worth a tenth of the time


class External(NamedTuple):
    """Something outside the project, by the dotted name under which it was imported."""

    name: str


class Package(NamedTuple):
    """A module of the project, or a namespace package, which has a folder and no code."""

    path: Path


Meaning: TypeAlias = ClassInfo | FunctionInfo | Package | External | Binding | None
"""A `Binding` is a variable that is more than a second name for one of the others. None is anything else."""


class Names:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.syntax = Syntax()
        self.library = stubs.Library()
        self.modules: dict[Path, ModuleInfo] = {}
        self.errors: dict[Path, SourceError] = {}
        self.unread_names: dict[str, Path] = {}
        """Every word of the files that cannot be parsed, which may do anything to what they name."""
        self.star_names: dict[ast.alias, list[tuple[Binding, Import]]] = {}
        self.has_unknown_star: set[ModuleInfo] = set()
        self._meanings: dict[Binding, list[Meaning]] = {}
        self._binders: dict[ModuleInfo, Binder] = {}
        self._expanded: set[ModuleInfo] = set()
        self._compactor, self._line_count = Compactor(), 0
        self._imported_modules: dict[tuple[ModuleInfo, str, int], Meaning] = {}
        counts = Counter(map(workspace.module_name, workspace.files))
        for path in workspace.files:
            self._load(path, counts)
        for module in self._binders:
            self._expand_stars(module)
        for binder in self._binders.values():
            binder.resolve_reads()
        self._binders.clear()

    def _load(self, path: Path, counts: Counter[str]) -> None:
        name = self.workspace.module_name(path)
        try:
            tree, lines = self.workspace.parse(path)
        except SourceError as error:
            self.errors[path] = error
            self.unread_names |= dict.fromkeys(re.findall(r"[^\W\d]\w*", self.workspace.rough_text(path)), path)
            return
        self._line_count += len(lines)
        if self._line_count > _MANY_LINES:
            self._compactor.compact(tree)
        module = self.modules[path] = ModuleInfo(name, path, lines, tree)
        self._binders[module] = Binder(module, name if counts[name] == 1 else str(path), self.syntax)

    def imported_first(self) -> list[ModuleInfo]:
        """Each module after those that it takes names from, as far as cycles allow."""
        sources: dict[ModuleInfo, list[ModuleInfo]] = {module: [] for module in self.modules.values()}
        for imported in self.syntax.imports.values():
            origin = self.imported_module(imported)
            if imported.name and isinstance(origin, Package) and origin.path in self.modules:
                sources[imported.module].append(self.modules[origin.path])
        order: list[ModuleInfo] = []

        def visit(module: ModuleInfo) -> None:
            if module in sources:
                for source in sources.pop(module):
                    visit(source)
                order.append(module)

        for module in self.modules.values():
            visit(module)
        return order

    def scope_of(self, module: ModuleInfo) -> Scope:
        return self.syntax.scopes[module.tree]

    def _expand_stars(self, module: ModuleInfo) -> None:
        if module in self._expanded:
            return
        self._expanded.add(module)
        scope = self.scope_of(module)
        for alias in self._binders[module].star_imports:
            star = self.syntax.imports[alias]
            names = self._names_of_star(module, self.imported_module(star))
            if names is None:
                self.has_unknown_star.add(module)
            self.star_names[alias] = [(scope.declare(name), star._replace(name=name)) for name in names or ()]
            for binding, _ in self.star_names[alias]:
                binding.writes.append(alias)
                self.syntax.homes[binding] = scope

    def _names_of_star(self, importer: ModuleInfo, origin: Meaning) -> list[str] | None:
        if isinstance(origin, External):
            return stubs.exported_names(origin.name)
        module = self.modules.get(origin.path) if isinstance(origin, Package) else None
        if module is None:
            return None
        self._expand_stars(module)
        names, listed = self.scope_of(module).names, self.listed_names(module)
        if module in self.has_unknown_star or (listed is None and "__all__" in names):
            self.has_unknown_star.add(importer)
        return [name for name in names if not name.startswith("_")] if listed is None else listed

    def listed_names(self, module: ModuleInfo) -> list[str] | None:
        """A module's `__all__`, if that is assigned once and is a display of strings."""
        binding = self.scope_of(module).names.get("__all__")
        value = self.sole_value(binding) if binding else None
        if value is None or not isinstance(value.node, ast.List | ast.Tuple):
            return None
        is_changed = module in self._changing_their_list
        names = [n.value for n in value.node.elts if isinstance(n, ast.Constant) and isinstance(n.value, str)]
        return names if len(names) == len(value.node.elts) and not is_changed else None

    @cached_property
    def _changing_their_list(self) -> set[ModuleInfo]:
        return {
            mention.function.module
            for method in ("append", "extend", "remove", "insert")
            for mention in self.syntax.attributes.get(method, ())
            if isinstance(mention.node.value, ast.Name) and mention.node.value.id == "__all__"
        }

    def sole_value(self, binding: Binding) -> Scoped | None:
        """The expression that is assigned to a variable with one plain assignment."""
        return self.syntax.assigned.get(binding.writes[0]) if len(binding.writes) == 1 else None

    def imported_module(self, imported: Import) -> Meaning:
        key = imported.module, imported.dotted, imported.level
        if key not in self._imported_modules:
            self._imported_modules[key] = self._find_module(imported)
        return self._imported_modules[key]

    def _find_module(self, imported: Import) -> Meaning:
        found = self.workspace.find(imported.module.path, imported.dotted, imported.level)
        if found:
            return Package(found[0]) if len(found) == 1 else None
        return None if imported.level else External(imported.dotted)

    def import_of(self, binding: Binding, write: ast.AST) -> Import | None:
        if isinstance(write, ast.alias) and write in self.star_names:
            return self.syntax.imports[write]._replace(name=binding.name)
        return self.syntax.imports.get(write)

    def imported(self, imported: Import, importer: Binding | None = None) -> Package | External | Binding | None:
        """What an import binds, one step away."""
        origin = self.imported_module(imported)
        if isinstance(origin, External):
            return External(f"{origin.name}.{imported.name}") if imported.name else origin
        if not isinstance(origin, Package):
            return None
        return self.in_package(origin, imported.name, importer) if imported.name else origin

    def in_package(self, package: Package, name: str, importer: Binding | None = None) -> Package | Binding | None:
        module = self.modules.get(package.path)
        binding = self.scope_of(module).names.get(name) if module else None
        if binding and binding is not importer:
            return binding
        if package.path.suffix == ".py" and package.path.name != "__init__.py":
            return None
        inside = package.path if package.path.name == "__init__.py" else package.path / "__init__.py"
        found = self.workspace.find(inside, name, 1)
        return Package(found[0]) if found else None

    def origin(self, binding: Binding) -> Binding:
        """The variable that an imported name stands for, if neither is ever rebound."""
        seen = {binding}
        while len(binding.writes) == 1 and not binding.is_written_elsewhere:
            imported = self.import_of(binding, binding.writes[0])
            source = self.imported(imported, binding) if imported else None
            if not isinstance(source, Binding) or source in seen:
                break
            if len(source.writes) != 1 or source.is_written_elsewhere:
                break
            seen.add(binding := source)
        return binding

    def meanings(self, binding: Binding) -> list[Meaning]:
        """One for each different thing that is bound to the name, as in the branches of `try: import`."""
        if binding not in self._meanings:
            self._meanings[binding] = [None]  # for a cycle of imports or aliases
            found = [meaning for write in binding.writes for meaning in self._written(binding, write)]
            self._meanings[binding] = list(dict.fromkeys(found)) or [binding]
        return self._meanings[binding]

    def _written(self, binding: Binding, write: ast.AST) -> list[Meaning]:
        if imported := self.import_of(binding, write):
            source = self.imported(imported, binding)
            if isinstance(source, External):
                return [External(self.library.canonical(source.name))]
            return self.meanings(source) if isinstance(source, Binding) else [source]
        if write in self.syntax.classes:
            return [self.syntax.classes[write]]
        if write in self.syntax.functions:
            return [self.syntax.functions[write]]
        value = self.syntax.assigned.get(write)
        if value and isinstance(value.node, ast.Name | ast.Attribute) and binding.scope is not ScopeKind.CLASS:
            aliased = self.meaning(*value)
            if aliased and not isinstance(aliased, Binding):
                return [aliased]
        return [binding]

    def _sole_meaning(self, binding: Binding) -> Meaning:
        found = self.meanings(binding)
        return found[0] if len(found) == 1 else binding

    def meaning(self, scope: Scope, node: ast.expr) -> Meaning:
        """Of a name or a dotted name."""
        if isinstance(node, ast.Name):
            binding = self.syntax.bindings.get(node) or scope.lookup(scope.mangled(node.id))
            while binding and binding.scope is ScopeKind.CLASS and self._is_passed_over(binding, node):
                scope = scope.parent or scope
                binding = scope.lookup(binding.name) if scope.names.get(binding.name) is not binding else None
            if binding:
                return self._sole_meaning(binding)
            return External(f"builtins.{node.id}") if node.id in BUILTIN_NAMES else None
        if not isinstance(node, ast.Attribute):
            return None
        home = self.meaning(scope, node.value)
        if isinstance(home, External):
            return External(self.library.canonical(f"{home.name}.{node.attr}"))
        found: Package | Binding | None = None
        if isinstance(home, Package):
            found = self.in_package(home, node.attr)
        elif isinstance(home, ClassInfo) and home.node:
            found = self.syntax.scopes[home.node].names.get(self.syntax.attribute_name(node))
        return self._sole_meaning(found) if isinstance(found, Binding) else found

    def _is_passed_over(self, binding: Binding, read: ast.Name) -> bool:
        """In a quoted or postponed annotation, `list` means the builtin even if the class has a method of that name."""
        if read in self.syntax.bindings:
            return False
        return not binding.writes or any(write in self.syntax.functions for write in binding.writes)

    def external_name(self, scope: Scope, node: ast.expr) -> str:
        """The dotted name of something foreign, or of what is called to make it, as in a decorator. Else empty."""
        found = self.meaning(scope, node.func if isinstance(node, ast.Call) else node)
        return found.name if isinstance(found, External) else ""


def is_private(name: str) -> bool:
    return name.startswith("_") and not is_special(name)


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__") and len(name) > len("____")
