"""What the names at the top of a module mean, where that is certain."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hornbeam.frontends.python.index import Index, parse
from hornbeam.frontends.python.scopes import Definition, Scope
from hornbeam.ir.program import SourceError

_FOLDED: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod, ast.Pow: operator.pow, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.USub: operator.neg,
    ast.Invert: operator.invert,
}  # fmt: skip
_MAX_CONSTANT = 4096  # items, or bits


class Foreign(NamedTuple):
    """Something outside the analysed files, such as `builtins.len` or `math.isqrt`."""

    name: str


class Constant(NamedTuple):
    value: Any


class Global(NamedTuple):
    """A module's variable."""

    module: Module
    name: str
    annotation: ast.expr | None
    rebound: bool
    value: ast.expr | None = None


class Declared(NamedTuple):
    """A `def` or `class`. `owner` is the class whose body holds it."""

    module: Module
    node: Any
    owner: Declared | None = None
    variant: tuple[Any, ...] | None = None
    """If it is to be compiled, the types of its parameters."""

    @property
    def key(self) -> str:
        arrays = [f"{type_.info.dtype}^{type_.info.ndim}" for type_ in self.variant or () if type_.kind == "array"]
        variant = "" if self.variant is None else f"<{','.join(arrays)}>"
        return f"{self.module.identity}:{self.node.lineno}.{self.node.col_offset}:{self.node.name}{variant}"


Meaning = Any  # one of the above, a Module, or None where it is unknown


class Project:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.modules: dict[Path, Module] = {}

    def module(self, path: Path) -> Module:
        if path not in self.modules:
            self.modules[path] = Module(self, path)
        return self.modules[path]

    def imported(self, importer: Path, dotted: str, level: int = 0) -> Meaning:
        if path := self.index.find_module(importer, dotted, level):
            with suppress(SourceError):
                return self.module(path)
        return None if level or path else Foreign(dotted)


class Module:
    def __init__(self, project: Project, path: Path, parsed: tuple[ast.Module, list[str]] | None = None) -> None:
        self.project = project
        self.path = path
        self.identity = str(path)
        self.tree, self.lines = parsed or parse(path)
        self.scope = Scope(self.tree.body)
        self._meanings: dict[str, Meaning] = {}
        self._statements: dict[ast.AST, ast.AST] = {}  # a binding, to the statement that makes it
        self._last_star = 0
        for node in self.scope.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._statements |= dict.fromkeys(node.names, node)
                self._last_star = node.lineno if node.names[0].name == "*" else self._last_star
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                self._statements |= dict.fromkeys(node.targets if isinstance(node, ast.Assign) else [node.target], node)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def _assigned_as_global(self) -> set[str]:
        return {name for node in self.nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def _is_dynamic(self) -> bool:
        """Whether the module can bind names that no statement shows."""
        return any(isinstance(node, ast.Name) and node.id in ("globals", "exec") for node in self.nodes)

    def meaning(self, name: str) -> Meaning:
        if name not in self._meanings:
            self._meanings[name] = None  # ends a cycle of imports or constants
            self._meanings[name] = self._find(name)
        return self._meanings[name]

    def _find(self, name: str) -> Meaning:
        bindings = self.scope.bindings.get(name, [])
        annotation = self.scope.annotations.get(name)
        unsettled = name in self._assigned_as_global or name in self.project.index.rebound or self._is_dynamic
        if not bindings and not annotation:
            return (
                Foreign(f"builtins.{name}")
                if hasattr(builtins, name) and not unsettled and not self._last_star
                else None
            )
        statement = self._statements.get(bindings[0], bindings[0]) if len(bindings) == 1 else None
        may_be_builtin = hasattr(builtins, name) and statement not in self.tree.body
        if statement is None or unsettled or may_be_builtin or getattr(statement, "lineno", 0) < self._last_star:
            return Global(self, name, annotation, True)
        if isinstance(statement, Definition | ast.ClassDef):
            return Declared(self, statement)
        if isinstance(alias := bindings[0], ast.alias):
            if isinstance(statement, ast.ImportFrom):
                source = self.project.imported(self.path, statement.module or "", statement.level)
                found = self.member(source, alias.name)
                return None if isinstance(found, Global) else found  # the import copied its value once
            return self.project.imported(self.path, alias.name if alias.asname else name)
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
            return Global(self, name, annotation, True)
        return self.constant(statement.value) or Global(self, name, annotation, False, statement.value)

    def member(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, Foreign):
            return None if name in self.project.index.rebound else Foreign(f"{owner.name}.{name}")
        if not isinstance(owner, Module):
            return None
        if name in owner.scope.bindings:
            return owner.meaning(name)
        return self.project.imported(owner.path, name, 1) if owner.path.name == "__init__.py" else None

    def resolve(self, node: ast.expr) -> Meaning:
        """A dotted name, read at the top of the module."""
        if isinstance(node, ast.Attribute):
            return self.member(self.resolve(node.value), node.attr)
        return self.meaning(node.id) if isinstance(node, ast.Name) else None

    def foreign_name(self, node: ast.expr) -> str:
        meaning = self.resolve(node)
        return meaning.name if isinstance(meaning, Foreign) else ""

    def constant(self, node: ast.expr) -> Constant | None:
        """An immutable value that the text alone decides."""
        if isinstance(node, ast.Constant):
            return Constant(node.value) if isinstance(node.value, int | float | str | bytes | None) else None
        if isinstance(node, ast.Name | ast.Attribute):
            return meaning if isinstance(meaning := self.resolve(node), Constant) else None
        if isinstance(node, ast.Call) and self.foreign_name(node.func) == "builtins.len" and len(node.args) == 1:
            sized = self.constant(node.args[0])
            return Constant(len(sized.value)) if sized and isinstance(sized.value, str | bytes | tuple) else None
        if not isinstance(node, ast.Tuple | ast.BinOp | ast.UnaryOp):
            return None
        parts = [self.constant(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        values = [part.value for part in parts if part]
        if len(values) < len(parts) or len(values) > _MAX_CONSTANT:
            return None
        if isinstance(node, ast.Tuple):
            return Constant(tuple(values))
        if type(node.op) in _FOLDED and all(
            type(value) is int and value.bit_length() < _MAX_CONSTANT for value in values
        ):
            with suppress(ArithmeticError, ValueError):
                if not isinstance(node.op, ast.Pow | ast.LShift) or 0 <= values[1] <= _MAX_CONSTANT:
                    return Constant(_FOLDED[type(node.op)](*values))
        return None
