"""Reading a function, fifth part: the statements that import, and that define functions and classes."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.contracts import subjects_of
from hornbeam.frontends.python.semantic.decorators import Decorators
from hornbeam.frontends.python.semantic.names import External, Package
from hornbeam.frontends.python.semantic.scopes import Import
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo
from hornbeam.frontends.python.semantic.targets import Targets
from hornbeam.frontends.python.semantic.traits import accessor_role, is_understood
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    FunctionType,
    Instance,
    Type,
    Unknown,
    members,
)


class Definitions(Targets, ABC):
    @abstractmethod
    def block(self, statements: Sequence[ast.stmt]) -> None:
        """Reads statements in turn."""

    def read_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            single = [(self.syntax.bindings[alias], self.syntax.imports[alias])] if alias.name != "*" else []
            for binding, imported in self.names.star_names.get(alias, single):
                self.bind(binding, alias, Argument(self._imported(imported, binding)))

    def _imported(self, imported: Import, importer: Binding) -> Type:
        source, outside = self.names.imported(imported, importer), self.members.outside
        if isinstance(source, External):
            return self.flows.made(self.members.values.named(source.name), importer)
        if isinstance(source, Binding):
            return self.solver.read(self.slots.variable(source))
        if isinstance(source, Package):
            return outside.module_type(source)
        candidates = self.names.workspace.find(imported.module.path, imported.dotted, imported.level)
        if len(candidates) == 1:
            return self.members.missing_from(Package(candidates[0]), imported.name or "")
        for path in candidates:
            self.solver.lose(outside.module_type(Package(path)))
            if imported.name and isinstance(found := self.names.in_package(Package(path), imported.name), Binding):
                self.solver.lose(self.solver.read(self.slots.variable(found)))
        return Unknown(f"the module `{'.' * imported.level}{imported.dotted}` is not plainly one of the project's")

    def read_def(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for decorator in node.decorator_list:
            self._decorator(self.syntax.functions[node], decorator)
        function, binding = self.define(node), self.syntax.bindings[node]
        traits = self.classes.traits(function)
        for name, contract in traits.contracts:
            self._type_contract(function, name, contract)
        value: Type = NEVER if traits.is_overload else FunctionType(function)
        if traits.replaced_by:
            self.solver.lose(value)
            value = Decorators(self.calls, self.facts).of_function(function, node.decorator_list)
        self.bind(binding, node, Argument(value))

    def _decorator(self, function: FunctionInfo, node: ast.expr) -> None:
        name = self.names.external_name(self.scope, node)
        if accessor_role(function, node) or (is_understood(name) and not isinstance(node, ast.Call)):
            self.facts.type_expressions.add(node)
        elif (
            is_understood(name) and isinstance(node, ast.Call) and self.classes.traits(function).replaced_by is not node
        ):
            is_read_here = name.startswith(("icontract.", "deal.", "functools.wraps"))
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                value = self.type_of(argument)
                self.solver.lose(NEVER if is_read_here and argument in node.args[:1] else value)
        else:
            self.solver.lose(self.type_of(node))

    def _type_contract(self, function: FunctionInfo, name: str, contract: ast.Call) -> None:
        test = contract.args[0] if contract.args else None
        subjects = subjects_of(function, name, test)
        if isinstance(test, ast.Lambda) and subjects is not None:
            self.members.outside.contracts.add(self.syntax.functions[test])
            for parameter, subject in zip(self.syntax.functions[test].parameters, subjects, strict=True):
                value = self.inference.on_entry(subject) if subject else self.solver.read(self.slots.result(function))
                self.flows.put(self.slots.parameter(parameter), value)
        elif test:
            self.solver.lose(self.facts.types[test])

    def read_class(self, node: ast.ClassDef) -> None:
        cls = self.syntax.classes[node]
        for part in [*node.decorator_list, *(keyword.value for keyword in node.keywords)]:
            self.solver.lose(self.type_of(part))
        for base in node.bases:
            if isinstance(base, ast.Subscript):
                self.facts.type_expressions.add(base)
            elif self.type_of(base) and self.classes.heading(cls).has_computed_base:
                self.solver.lose(self.facts.types[base])
        outer, self.scope = self.scope, self.syntax.scopes[node]
        self.block(node.body)
        if "__getstate__" in self.scope.names:
            self.members.tamper(cls, Flag.OVERWRITTEN)
        for binding in self.scope.names.values():
            if (value := self.state.values.get(binding)) and any(map(self._stores_by_name, members(value.type))):
                self.members.tamper(cls, Flag.OVERWRITTEN)
            self.unbind(binding)
        self.scope = outer
        self.bind(self.syntax.bindings[node], node, Argument(Decorators(self.calls, self.facts).of_class(cls, node)))

    def _stores_by_name(self, member: Type) -> bool:
        """Whether it is a descriptor of the project, which may keep its value in any field of its object."""
        return isinstance(member, Instance) and isinstance(self.classes.definition(member.cls, "__set__"), Binding)
