"""One walk over each module, which finds its functions, classes and scopes, and the variable that each name means."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hornbeam.frontends.python.semantic.symbols import (
    Binding,
    ClassInfo,
    FunctionInfo,
    FunctionNode,
    ModuleInfo,
    ScopeKind,
)
from hornbeam.frontends.python.semantic.trees import children, parents_in

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_TYPE_STATEMENT = vars(ast).get("TypeAlias")  # from Python 3.12 on


@dataclass(eq=False, slots=True)
class Scope:
    kind: ScopeKind
    function: FunctionInfo
    parent: Scope | None
    class_name: str = ""
    """Of the nearest class around it, which private names are mangled with."""
    cls: ClassInfo | None = None
    names: dict[str, Binding] = field(default_factory=dict)
    global_names: frozenset[str] = frozenset()
    nonlocal_names: frozenset[str] = frozenset()
    is_lazy: bool = False
    """Whether it is a generator expression, whose code may run at any later time."""

    @property
    def top(self) -> Scope:
        scope = self
        while scope.parent:
            scope = scope.parent
        return scope

    def mangled(self, name: str) -> str:
        if name.startswith("__") and not name.endswith("__") and self.class_name.strip("_"):
            return f"_{self.class_name.lstrip('_')}{name}"
        return name

    def lookup(self, name: str) -> Binding | None:
        scope: Scope | None = self
        while scope:
            if scope is self or scope.kind is not ScopeKind.CLASS:
                if name in scope.names:
                    return scope.names[name]
                if name in scope.global_names:
                    return scope.top.names.get(name)
            scope = scope.parent
        return None

    def declare(self, name: str) -> Binding:
        if name not in self.names:
            self.names[name] = Binding(name, self.kind, self.function)
            self.function.bindings.append(self.names[name])
        return self.names[name]


class Scoped(NamedTuple):
    """An expression, with the scope in which its names are looked up."""

    scope: Scope
    node: ast.expr


class Import(NamedTuple):
    module: ModuleInfo
    dotted: str
    level: int
    name: str | None
    """What is taken from the module. None if the module itself is bound."""


class Mention(NamedTuple):
    function: FunctionInfo
    node: ast.Attribute


class Syntax:
    """What the walks of all modules have found."""

    def __init__(self) -> None:
        self.functions: dict[ast.AST, FunctionInfo] = {}
        self.classes: dict[ast.AST, ClassInfo] = {}
        self.scopes: dict[ast.AST, Scope] = {}
        """The scope that a module, function, class or comprehension opens."""
        self.bindings: dict[ast.AST, Binding] = {}
        self.homes: dict[Binding, Scope] = {}
        self.reads: dict[Binding, list[tuple[FunctionInfo, ast.Name]]] = defaultdict(list)
        self.assigned: dict[ast.AST, Scoped] = {}
        """For a name or attribute that is the whole target of an assignment, the value."""
        self.annotations: dict[Binding | ast.Attribute, Scoped] = {}
        self.imports: dict[ast.AST, Import] = {}
        self.attributes: dict[str, list[Mention]] = defaultdict(list)
        """Every attribute node, under its mangled name."""
        self.mangled: dict[ast.AST, str] = {}
        """The attribute nodes whose name is not as written."""
        self.loop_starts: dict[ast.AST, int] = {}
        """For a function or generator expression inside a loop, the first line of the outermost such loop."""
        self.type_parameters: set[tuple[ModuleInfo, str]] = set()
        self.type_statements: dict[ast.AST, Scoped] = {}
        """For the name in `type X = ...`, what it stands for."""
        self._parents: dict[ModuleInfo, dict[ast.AST, ast.AST]] = {}
        self.last_writes: dict[Binding, tuple[int, int]] = {}
        """Where the last statement that assigns a variable ends."""

    def parent(self, module: ModuleInfo, node: ast.AST) -> ast.AST | None:
        """Of any node but a constant."""
        if module not in self._parents:
            self._parents[module] = parents_in(module.tree)
        return self._parents[module].get(node)

    def is_settled_at(self, binding: Binding, node: ast.stmt | ast.expr) -> bool:
        """Whether a variable is never assigned once this function or generator expression has been made."""
        start = (self.loop_starts[node], 0) if node in self.loop_starts else (node.lineno, node.col_offset)
        return not binding.is_written_elsewhere and self.last_writes.get(binding, (0, 0)) <= start

    def attribute_name(self, node: ast.Attribute) -> str:
        return self.mangled.get(node, node.attr)

    def outer_scope(self, node: ast.AST) -> Scope:
        """Where the decorators, defaults, annotations and bases of a function or class are evaluated."""
        scope = self.scopes[node]
        return scope.parent or scope


def parameters_of(node: FunctionNode) -> list[ast.arg]:
    given = node.args
    found = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter for parameter in found if parameter]


def defaults_of(node: FunctionNode) -> dict[ast.arg, ast.expr]:
    given = node.args
    positional = [*given.posonlyargs, *given.args][len(given.posonlyargs) + len(given.args) - len(given.defaults) :]
    pairs = zip([*positional, *given.kwonlyargs], [*given.defaults, *given.kw_defaults], strict=True)
    return {parameter: default for parameter, default in pairs if default}


class Binder:
    """Binds one module. `resolve_reads` comes last, when the names that `import *` brings are known."""

    def __init__(self, module: ModuleInfo, key_prefix: str, syntax: Syntax) -> None:
        self.module, self.syntax, self._key_prefix = module, syntax, key_prefix
        self.star_imports: list[ast.alias] = []
        self._keys: Counter[str] = Counter()
        self._reads: list[tuple[Scope, ast.Name]] = []
        self._writes: list[tuple[Scope, str, ast.AST, bool, tuple[int, int]]] = []
        self._annotated: list[tuple[Scope, str, Scoped]] = []
        self._loop_start = 0
        self._value_end = (0, 0)
        """Of the latest assignment, whose targets stand before its value but are written after it."""
        self.scope = Scope(ScopeKind.MODULE, self._new_function(module.tree, "<module>", "<module>", None), None)
        syntax.scopes[module.tree] = self.scope
        self._visit_all(module.tree.body, self.scope, "")
        self._resolve_writes()
        self._writes.clear()
        module.functions[1:] = sorted(module.functions[1:], key=_position)

    def _new_function(self, node: FunctionNode | ast.Module, name: str, path: str, scope: Scope | None) -> FunctionInfo:
        self._keys[path] += 1
        key = f"{self._key_prefix}:{path}" + (f"#{self._keys[path]}" if self._keys[path] > 1 else "")
        parent, owner = (scope.function, scope.cls) if scope else (None, None)
        function = FunctionInfo(key, name, self.module, node, parent, owner)
        function.is_async = isinstance(node, ast.AsyncFunctionDef)
        self.module.functions.append(function)
        self.syntax.functions[node] = function
        return function

    def _write(self, scope: Scope, name: str, node: ast.AST, is_lazy: bool = False) -> None:
        self._writes.append((scope, scope.mangled(name), node, is_lazy, max(self._value_end, end_of(node))))

    def _visit_all(self, nodes: Iterable[ast.AST | None], scope: Scope, path: str) -> None:
        for node in nodes:
            if isinstance(node, ast.AST):
                self._visit(node, scope, path)

    def _visit(self, node: ast.AST, scope: Scope, path: str) -> None:
        if type(node) is ast.Name:
            if type(node.ctx) is ast.Load:
                self._reads.append((scope, node))
            else:
                self._write(scope, node.id, node)
        elif type(node) is ast.Attribute:
            name = scope.mangled(node.attr)
            if name != node.attr:
                self.syntax.mangled[node] = name
            self.syntax.attributes[name].append(Mention(scope.function, node))
            self._visit(node.value, scope, path)
        elif type(node) is _TYPE_STATEMENT:
            self._type_statement(node, scope, path)
        elif type(node) not in _BINDING_NODES or not self._bind(node, scope, path):
            self._visit_children(node, scope, path)

    def _visit_children(self, node: ast.AST, scope: Scope, path: str) -> None:
        for child in children(node):
            if type(child) is not ast.Constant:
                self._visit(child, scope, path)

    def _bind(self, node: ast.AST, scope: Scope, path: str) -> bool:
        """Notes what a node binds. True if its children have been visited too."""
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr)):
            self._value_end = max(self._value_end, end_of(node))
        match node:
            case ast.Assign():
                self.syntax.assigned.update(dict.fromkeys(node.targets, Scoped(scope, node.value)))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._function(node, scope, path)
                return True
            case ast.AnnAssign():
                self._annotated_assignment(node, scope, path)
                return True
            case ast.For() | ast.AsyncFor() | ast.While():
                outer, self._loop_start = self._loop_start, self._loop_start or node.lineno
                self._visit_children(node, scope, path)
                self._loop_start = outer
                return True
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node, scope, path)
                return True
            case ast.ClassDef():
                self._class(node, scope, path)
                return True
            case ast.NamedExpr():
                home, is_lazy = scope, False
                while home.kind is ScopeKind.COMPREHENSION and home.parent:
                    home, is_lazy = home.parent, is_lazy or home.is_lazy
                self._write(home, node.target.id, node.target, is_lazy)
                self.syntax.assigned[node.target] = Scoped(scope, node.value)
                self._visit(node.value, scope, path)
                return True
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.Global() if scope.parent:
                scope.global_names |= set(map(scope.mangled, node.names))
            case ast.Nonlocal():
                scope.nonlocal_names |= set(map(scope.mangled, node.names))
            case ast.Yield() | ast.YieldFrom():
                scope.function.is_generator = True
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                self._write(scope, name, node)
            case ast.MatchMapping(rest=str(name)):
                self._write(scope, name, node)
        return False

    def _type_statement(self, node: ast.AST, scope: Scope, path: str) -> None:
        self._note_type_parameters(node)
        parts = vars(node)
        if len(parts["type_params"]) < 2:  # arguments go to an alias's variables in order of use, not of declaration
            self.syntax.type_statements[parts["name"]] = Scoped(scope, parts["value"])
        self._visit_children(node, scope, path)

    def _annotated_assignment(self, node: ast.AnnAssign, scope: Scope, path: str) -> None:
        annotation = Scoped(scope, node.annotation)
        if node.value:
            self.syntax.assigned[node.target] = Scoped(scope, node.value)
        if isinstance(node.target, ast.Name):
            name = scope.mangled(node.target.id)
            self._annotated.append((scope, name, annotation))
            if not node.value:
                self.syntax.bindings[node.target] = scope.declare(name)
        elif isinstance(node.target, ast.Attribute):
            self.syntax.annotations[node.target] = annotation
        target = node.target if node.value or not isinstance(node.target, ast.Name) else None
        self._visit_all([node.annotation, node.value, target], scope, path)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name = alias.asname or alias.name
                self.syntax.imports[alias] = Import(self.module, node.module or "", node.level, alias.name)
            else:
                name = alias.asname or alias.name.partition(".")[0]
                self.syntax.imports[alias] = Import(self.module, alias.name if alias.asname else name, 0, None)
            if name == "*":
                self.star_imports.append(alias)
            else:
                self._write(scope, name, alias)

    def _function(self, node: FunctionNode, scope: Scope, path: str) -> None:
        own_name = "<lambda>" if isinstance(node, ast.Lambda) else node.name
        path = f"{path}.{own_name}" if path else own_name
        parameters = parameters_of(node)
        self._visit_all([*node.args.defaults, *node.args.kw_defaults], scope, path.rpartition(".")[0])
        if not isinstance(node, ast.Lambda):
            self._write(scope, node.name, node)
            self._note_type_parameters(node)
            self._visit_all([*node.decorator_list, *(p.annotation for p in parameters), node.returns], scope, path)
        function = self._new_function(node, ".".join(path.split(".")[-2:]), path, scope)
        inner = self.syntax.scopes[node] = Scope(ScopeKind.FUNCTION, function, scope, scope.class_name)
        for parameter in parameters:
            function.parameters.append(inner.declare(inner.mangled(parameter.arg)))
            self._write(inner, parameter.arg, parameter)
        if self._loop_start:
            self.syntax.loop_starts[node] = self._loop_start
        outer, self._loop_start = self._loop_start, 0
        self._visit_all([node.body] if isinstance(node, ast.Lambda) else node.body, inner, path)
        self._loop_start = outer

    def _class(self, node: ast.ClassDef, scope: Scope, path: str) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords], scope, path)
        self._write(scope, node.name, node)
        self._note_type_parameters(node)
        path = f"{path}.{node.name}" if path else node.name
        cls = self.syntax.classes[node] = ClassInfo(f"{self.module.name}.{path}", self.module, node)
        self.syntax.scopes[node] = Scope(ScopeKind.CLASS, scope.function, scope, node.name, cls)
        self._visit_all(node.body, self.syntax.scopes[node], path)

    def _note_type_parameters(self, node: ast.AST) -> None:
        for parameter in vars(node).get("type_params", ()):  # from Python 3.12 on
            self.syntax.type_parameters.add((self.module, parameter.name))

    def _comprehension(self, node: Comprehension, scope: Scope, path: str) -> None:
        is_lazy = isinstance(node, ast.GeneratorExp)
        inner = Scope(ScopeKind.COMPREHENSION, scope.function, scope, scope.class_name, is_lazy=is_lazy)
        self.syntax.scopes[node] = inner
        outer, self._loop_start = self._loop_start, self._loop_start or node.lineno
        if outer:
            self.syntax.loop_starts[node] = outer
        for position, clause in enumerate(node.generators):
            self._visit(clause.iter, inner if position else scope, path)
            self._visit_all([clause.target, *clause.ifs], inner, path)
        self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner, path)
        self._loop_start = outer

    def _resolve_writes(self) -> None:
        for scope, name, *_ in self._writes:
            if name not in scope.nonlocal_names:
                home = self.scope if name in scope.global_names else scope
                self.syntax.homes[home.declare(name)] = home
        for scope, name, node, is_lazy, end in self._writes:
            binding = self.syntax.bindings[node] = scope.lookup(name) or scope.declare(name)
            binding.writes.append(node)
            self.syntax.last_writes[binding] = max(end, self.syntax.last_writes.get(binding, end))
            binding.is_captured |= binding.function is not scope.function
            binding.is_written_elsewhere |= is_lazy or binding.function is not scope.function
        for scope, name, annotation in self._annotated:
            if annotated := scope.lookup(name):
                self.syntax.annotations.setdefault(annotated, annotation)
                self.syntax.homes.setdefault(annotated, scope)

    def resolve_reads(self) -> None:
        for scope, node in self._reads:
            name = scope.mangled(node.id)
            binding = scope.lookup(name)
            if binding and binding.scope is ScopeKind.CLASS and not self._is_bound_above(binding, node):
                binding = self.scope.names.get(name)  # a class body falls back on the module, past any function
            if binding:
                self.syntax.bindings[node] = binding
                self.syntax.reads[binding].append((scope.function, node))
                binding.is_captured |= binding.function is not scope.function

    def _is_bound_above(self, binding: Binding, read: ast.Name) -> bool:
        for write in binding.writes:
            last = self.syntax.assigned[write].node if write in self.syntax.assigned else write
            if end_of(last) <= (read.lineno, read.col_offset) or isinstance(write, ast.ExceptHandler):
                return True
        return False


def end_of(node: ast.AST) -> tuple[int, int]:
    where = vars(node)
    return where.get("end_lineno") or 0, where.get("end_col_offset") or 0


def _position(function: FunctionInfo) -> tuple[int, int]:
    node = function.node
    return (0, 0) if isinstance(node, ast.Module) else (node.lineno, node.col_offset)


_BINDING_NODES = frozenset({
    ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr,
    ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef,
    ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Import,
    ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom, ast.ExceptHandler, ast.MatchAs, ast.MatchStar,
    ast.MatchMapping,
})  # fmt: skip
