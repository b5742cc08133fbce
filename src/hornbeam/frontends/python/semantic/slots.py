"""The cell of each variable, field, result and container, made from its annotation when it is first needed."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import cache

from hornbeam.frontends.python.semantic.annotations import substituted
from hornbeam.frontends.python.semantic.cells import Cell, Contents, Flag, Reach, Solver
from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.generics import SELF, parts_of, rebuilt
from hornbeam.frontends.python.semantic.joins import of_members
from hornbeam.frontends.python.semantic.names import is_private
from hornbeam.frontends.python.semantic.scopes import Scope, Scoped, parameters_of
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import Role
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    CallableType,
    ClassObject,
    Instance,
    Type,
    Unknown,
    members,
    union,
)

CONTAINERS = frozenset({
    "builtins.list", "builtins.set", "builtins.dict", "collections.deque", "collections.defaultdict",
    "collections.OrderedDict", "collections.Counter", "typing.MutableSequence", "typing.MutableSet",
    "typing.MutableMapping",
})  # fmt: skip
"""The classes whose contents are followed through every change."""

_HANDED_OVER = Unknown("a container is handed to code that may put anything into it", "annotate the container")


class Slots:
    def __init__(self, solver: Solver, classes: Classes) -> None:
        self.solver, self.classes, self.annotations, self.syntax = solver, classes, classes.annotations, classes.syntax
        self.variables: dict[Binding, Cell] = {}
        self.fields: dict[ClassInfo, dict[str, Cell]] = defaultdict(dict)
        self.fields_named: dict[str, list[Cell]] = defaultdict(list)
        self.containers: dict[Hashable, Cell] = {}
        self.widened: dict[ast.AST, Type] = {}
        """What an expression may give beyond its type, since the code tests it for that."""
        self._parameters: dict[Binding, Cell] = {}
        self._results: dict[FunctionInfo, Cell] = {}
        self._yields: dict[FunctionInfo, Cell] = {}
        self._others: dict[Hashable, Cell] = {}
        self._templates: dict[ast.expr, Type] = {}

    def template(self, annotation: Scoped) -> Type:
        """An annotation's type, with its type variables still in it."""
        if annotation.node not in self._templates:
            self._templates[annotation.node] = self.annotations.read(*annotation)
        return self._templates[annotation.node]

    def erased(self, template: Type, scope: Scope) -> Type:
        around: Scope | None = scope
        while around and not around.cls:
            around = around.parent
        return substituted(template, {SELF: self.own_instance(around.cls)} if around and around.cls else {})

    def own_instance(self, cls: ClassInfo) -> Instance:
        """The type of `self`."""
        return Instance(cls, tuple(substituted(variable, {}) for variable in self.annotations.parameters(cls)))

    def _declared_cell(self, declared: Type, doubt: Unknown, follows_values: bool = True) -> Cell:
        if follows_values and _says_too_little(declared):
            return Cell(fallback=self.with_declared_cells(declared), doubt=doubt)
        declared = self.with_declared_cells(declared)
        return Cell(declared, declared, doubt=doubt)

    def _cell(self, annotation: Scoped | None, doubt: Unknown, follows_values: bool = True) -> Cell:
        if annotation is None or not self.annotations.declares(annotation):
            return Cell(doubt=doubt)
        return self._declared_cell(self.erased(self.template(annotation), annotation.scope), doubt, follows_values)

    def with_declared_cells(self, type_: Type) -> Type:
        type_ = rebuilt(type_, self.with_declared_cells, of_members)
        if isinstance(type_, Instance) and type_.cls.name in CONTAINERS and not isinstance(type_.args[0], Contents):
            return replace(type_, args=tuple(Contents(cell=Cell(item, item)) for item in type_.args))
        return type_

    def contents(self, key: Hashable) -> Cell:
        """What is in the containers that one expression makes."""
        if key not in self.containers:
            self.containers[key] = Cell(doubt=_HANDED_OVER)
        return self.containers[key]

    def merge_new_contents(self, key: Hashable, declared: Cell) -> None:
        if key not in self.containers:
            self.containers[key] = Cell(merged_into=declared)

    def other(self, key: Hashable) -> Cell:
        if key not in self._others:
            self._others[key] = Cell()
        return self._others[key]

    def blind_stores(self, name: str) -> Cell:
        """What is stored under this name in objects of unknown type."""
        return self.other(name)

    def entries_named(self, module: str, name: str) -> Cell:
        """It holds `None` if a dictionary in the module has that under this key, and may become an object's state."""
        return self.other((dict, module, name))

    def tamperers(self, cls: ClassInfo) -> Cell:
        """It holds the modules that assign attributes of the class's objects under computed names."""
        return self.other((Flag.TAMPERED, cls))

    def variable(self, binding: Binding) -> Cell:
        """It holds all that the variable ever does."""
        cell = self.variables.get(binding)
        if cell is None:
            cell = self.variables[binding] = self._variable(binding)
        return cell

    def _variable(self, binding: Binding) -> Cell:
        annotation = self.syntax.annotations.get(binding)
        if annotation and annotation.scope.cls and not self.classes.inherits(annotation.scope.cls, "enum.Enum"):
            return self.field(annotation.scope.cls, binding.name)
        if binding.writes and isinstance(binding.writes[0], ast.arg):
            annotation = None
        cell = self._cell(annotation, _any_value_of(binding.name))
        if not binding.writes and cell.declared is None:
            cell.type = cell.fallback or cell.doubt
        return cell

    def promised(self, annotation: Scoped) -> Type:
        """The type that a `cast` gives."""
        if annotation.node not in self._others:
            self._others[annotation.node] = self._cell(annotation, UNKNOWN, follows_values=False)
        return self._others[annotation.node].declared or UNKNOWN

    def specialized(self, field: Cell, declared: Type) -> Type:
        """The type of a generic class's field, for given arguments of the class."""
        if (field, declared) not in self._others:
            self._others[field, declared] = self._declared_cell(declared, UNKNOWN, follows_values=False)
        return self._others[field, declared].type

    def preset(self, binding: Binding, type_: Type) -> None:
        """Gives a parameter a type in place of its annotation."""
        self._parameters[binding] = self._declared_cell(type_, UNKNOWN)

    def field(self, owner: ClassInfo, name: str) -> Cell:
        fields = self.fields[owner]
        if name not in fields:
            short = owner.name.rpartition(".")[2]
            doubt = Unknown(f"the field `{name}` of `{short}` has no annotation", f"annotate `{name}` in `{short}`")
            annotation = self.classes.own_fields(owner).get(name)
            follows_values = is_private(name) or self.is_fixed_pattern(owner, name)
            cell = fields[name] = self._cell(annotation, doubt, follows_values)
            self.fields_named[name].append(cell)
            if self.solver.has(Flag.READ_BLINDLY, name):
                cell.reach = Reach.LOST
                self.solver.lose(cell.type)
        return fields[name]

    def is_fixed_pattern(self, owner: ClassInfo, name: str) -> bool:
        """Whether it is a regular expression that is a constant of its class, which outside code does not rebind."""
        annotation = self.classes.own_fields(owner).get(name)
        if annotation is None or not self.annotations.qualifiers(annotation) & {"typing.Final", "typing.ClassVar"}:
            return False
        declared = self.template(annotation)
        return isinstance(declared, Instance) and declared.cls.name == "re.Pattern"

    def parameter_annotation(self, binding: Binding) -> Scoped | None:
        node = binding.writes[0]
        if isinstance(node, ast.arg) and node.annotation:
            return Scoped(self.syntax.outer_scope(binding.function.node), node.annotation)
        return None

    def parameter(self, binding: Binding) -> Cell:
        """What is passed for it. For `*args` and `**kwargs`, that is each of the values."""
        if binding not in self._parameters:
            function, name = binding.function, binding.name
            doubt = Unknown(
                f"the parameter `{name}` of `{function.name}` has no annotation",
                f"annotate the parameter `{name}` of `{function.name}`",
                is_any=True,
                origin=binding,
            )
            annotation, traits = self.parameter_annotation(binding), self.classes.traits(function)
            if function.owner and self._is_plain_receiver(binding, annotation):
                is_class = traits.role in (Role.CLASS, Role.STATIC)
                own = ClassObject(function.owner, False) if is_class else self.own_instance(function.owner)
                self._parameters[binding] = Cell(own, own)
            else:
                self._parameters[binding] = self._cell(annotation, doubt)
        return self._parameters[binding]

    def _is_plain_receiver(self, binding: Binding, annotation: Scoped | None) -> bool:
        function = binding.function
        is_new = function.name.endswith(".__new__") and binding is function.parameters[0]
        if self.classes.traits(function).receiver is not binding and not is_new:
            return False
        if annotation is None:
            # A function that is called in the class body itself, such as a decorator, is not given an object.
            return is_new or not self._is_used_in_class_body(function)
        return isinstance(self.template(annotation), Unknown)

    def _is_used_in_class_body(self, function: FunctionInfo) -> bool:
        own = self.syntax.bindings.get(function.node)
        is_read = own is not None and bool(self.syntax.reads.get(own))
        return is_read and function.parameters[0].name not in ("self", "cls")

    def is_variadic(self, binding: Binding) -> bool:
        node = binding.function.node
        return not isinstance(node, ast.Module) and binding.writes[0] in (node.args.vararg, node.args.kwarg)

    def result_annotation(self, function: FunctionInfo) -> Scoped | None:
        node = function.node
        if isinstance(node, ast.Module | ast.Lambda) or node.returns is None:
            return None
        return Scoped(self.syntax.outer_scope(node), node.returns)

    def result(self, function: FunctionInfo) -> Cell:
        """What its `return` statements give."""
        if function not in self._results:
            annotation = None if function.is_generator else self.result_annotation(function)
            doubt = Unknown(f"`{function.name}` has no result type", f"annotate the result of `{function.name}`")
            cell = self._results[function] = self._cell(annotation, doubt)
            if cell.declared is None and self.classes.traits(function).is_abstract:
                cell.type = cell.fallback or doubt
        return self._results[function]

    def yielded(self, function: FunctionInfo) -> Cell:
        if function not in self._yields:
            doubt = Unknown(f"`{function.name}` has no result type", f"annotate the result of `{function.name}`")
            annotation = self.result_annotation(function)
            declared = self.erased(self.template(annotation), annotation.scope) if annotation else None
            item = yielded_by(declared) if declared else None
            self._yields[function] = self._declared_cell(item, doubt) if item else Cell(doubt=doubt)
        return self._yields[function]

    def parameter_nodes(self, function: FunctionInfo) -> dict[ast.arg, Binding]:
        node = function.node
        return {} if isinstance(node, ast.Module) else dict(zip(parameters_of(node), function.parameters, strict=True))


@cache
def _any_value_of(variable: str) -> Unknown:
    return Unknown(f"`{variable}` may be given any value", f"annotate `{variable}`")


def yielded_by(declared: Type) -> Type | None:
    """The items of a generator function's declared result."""
    found = [m.args[0] if isinstance(m, Instance) and m.args and not m.cls.module else None for m in members(declared)]
    return union(item or UNKNOWN for item in found) if all(found) and declared not in (NONE, NEVER) else None


def _says_too_little(type_: Type) -> bool:
    """Whether the values themselves say more: which functions they are, or which pattern they come from."""
    is_regular = isinstance(type_, Instance) and type_.cls.name in ("re.Pattern", "re.Match")
    return is_regular or isinstance(type_, CallableType) or any(map(_says_too_little, parts_of(type_)))
