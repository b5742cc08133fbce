"""Solving the type variables of a signature from the values that it is given, and the results of calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from hornbeam.frontends.python.semantic.annotations import substituted
from hornbeam.frontends.python.semantic.arguments import Argument, Parameter, match_arguments, parameter_list
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.flows import Flows
from hornbeam.frontends.python.semantic.generics import SELF, ClassOf, TypeVariable, variables_in
from hornbeam.frontends.python.semantic.joins import is_unknown
from hornbeam.frontends.python.semantic.scopes import parameters_of
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.suspects import Suspect
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import Role
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    NoneType,
    TupleType,
    Type,
    Unknown,
    allows_none,
    members,
)

Solved = dict[TypeVariable, Type]
GIVES_NONE_LATER = object()
"""The origin of what may be a coroutine whose result is `None`."""
_MAX_PROTOCOL_DEPTH = 4  # an iterable's `__iter__` gives an iterator, whose `__next__` gives the item
_STUB_ROLES = {"staticmethod": Role.STATIC, "classmethod": Role.CLASS, "property": Role.GETTER,
               "cached_property": Role.GETTER, "_magic_enum_attr": Role.GETTER, "setter": Role.SETTER,
               "deleter": Role.DELETER}  # fmt: skip


class Overload(NamedTuple):
    """One signature of a function in a stub."""

    parameters: list[Parameter]
    types: list[Type | None]
    """None where there is no annotation."""
    result: Type
    role: Role


class Inference:
    def __init__(self, flows: Flows, read_ahead: Callable[[FunctionInfo], None]) -> None:
        self._read_ahead = read_ahead
        self.flows, self.slots, self.solver, self.classes = flows, flows.slots, flows.solver, flows.classes
        self.annotations, self.library = flows.annotations, flows.annotations.library
        self.passed: dict[Binding, dict[Type, None]] = {}
        """The known types that calls give each parameter that has no annotation."""
        self._overloads: dict[Stub, list[Overload]] = {}
        self._parameters: dict[FunctionInfo, list[Parameter]] = {}
        self._generic_results: dict[FunctionInfo, Type | None] = {}

    def overloads(self, stub: Stub) -> list[Overload]:
        if stub not in self._overloads:
            nodes = [node for node in stub.nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
            plain = [node for node in nodes if not _is_for_literal_strings(node)] or nodes
            found = [self._overload(stub, node) for node in plain]
            self._overloads[stub] = [each for each in found if each.role not in (Role.SETTER, Role.DELETER)]
        return self._overloads[stub]

    def _overload(self, stub: Stub, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Overload:
        def read(annotation: ast.expr | None) -> Type | None:
            return self.annotations.read(stub.module, annotation) if annotation else None

        result = read(node.returns) or UNKNOWN
        if isinstance(node, ast.AsyncFunctionDef):
            result = self.annotations.instance("typing.Coroutine", UNKNOWN, UNKNOWN, result)
        decorators = (ast.unparse(decorator).rpartition(".")[2] for decorator in node.decorator_list)
        role = next((_STUB_ROLES[name] for name in decorators if name in _STUB_ROLES), Role.PLAIN)
        return Overload(parameter_list(node), [read(each.annotation) for each in parameters_of(node)], result, role)

    def class_solution(self, receiver: Type, owner: ClassInfo | None) -> Solved:
        """What the variables of the class that defines a method are, for this receiver."""
        if isinstance(receiver, ClassObject):
            return {SELF: self.annotations.any_instance(receiver.cls)}
        solved: Solved = {SELF: self.flows.plain(receiver)}
        if owner and (variables := self.annotations.parameters(owner)):
            solved.update(zip(variables, self.flows.arguments_as(receiver, owner) or (), strict=False))
        return solved

    def substituted(self, template: Type, solved: Solved) -> Type:
        return substituted(template, solved, self.flows.unite)

    def solve(self, formal: Type, actual: Type, solved: Solved, depth: int = 0) -> None:
        choices = members(formal)
        generic = [choice for choice in choices if any(variables_in(choice))]
        if not generic:
            return
        for variable in variables_in(formal):
            solved.setdefault(variable, NEVER)
        for member in members(actual):
            if isinstance(member, Unknown):
                self._give_up(formal, member, solved)
            elif not any(choice not in generic and self.flows.admits(choice, member) for choice in choices):
                shaped = [c for c in generic if not isinstance(c, TypeVariable) and self._has_shape(member, c)]
                for choice in shaped or [choice for choice in generic if isinstance(choice, TypeVariable)]:
                    self._solve_one(choice, member, solved, depth)
                if not (shaped or isinstance(member, NoneType) or any(isinstance(c, TypeVariable) for c in generic)):
                    self._give_up(formal, UNKNOWN, solved)

    def _has_shape(self, member: Type, formal: Type) -> bool:
        if isinstance(member, ClassObject) and isinstance(formal, Instance):
            return formal.cls.name == "typing.Iterable"
        return isinstance(member, ClassObject) if isinstance(formal, ClassOf) else self.flows.is_related(member, formal)

    def _give_up(self, formal: Type, unknown: Type, solved: Solved) -> None:
        for variable in variables_in(formal):
            solved[variable] = self.flows.join(solved.get(variable, NEVER), unknown)

    def _solve_one(self, formal: Type, member: Type, solved: Solved, depth: int) -> None:
        if isinstance(formal, TypeVariable):
            if formal.has_choices:
                member = next((c for c in members(formal.upper) if self.flows.admits(c, member)), member)
            solved[formal] = self.flows.join(solved.get(formal, NEVER), self.flows.plain(member))
        elif isinstance(formal, ClassOf) and isinstance(member, ClassObject):
            self.solve(formal.variable, self.annotations.any_instance(member.cls), solved)
        elif isinstance(formal, TupleType):
            for wanted, item in zip(formal.items, self.flows.tuple_items(member) or (), strict=False):
                self.solve(wanted, item, solved, depth)
        elif isinstance(formal, CallableType):
            self.solve(formal.result, self.result_of_calling(member), solved, depth)
        elif isinstance(formal, Instance) and formal.cls.name == "typing.Iterable":
            self.solve(formal.args[0], self.iterated(member, depth), solved, depth)
        elif isinstance(formal, Instance) and (given := self.flows.arguments_as(member, formal.cls)):
            for wanted, argument in zip(formal.args, given, strict=False):
                self.solve(wanted, argument, solved, depth)
        elif isinstance(formal, Instance) and not formal.cls.module and depth < _MAX_PROTOCOL_DEPTH:
            self._solve_protocol(formal, member, solved, depth + 1)
        else:
            self._give_up(formal, UNKNOWN, solved)

    def _solve_protocol(self, formal: Instance, member: Type, solved: Solved, depth: int) -> None:
        found: Solved = {}
        for name in self.classes.protocol_members(formal.cls):
            stub = self.classes.definition(formal.cls, name)
            if isinstance(stub, Stub) and (overloads := self.overloads(stub)) and (name != "__iter__" or not found):
                own = self.class_solution(formal, stub.owner)
                wanted = substituted(overloads[0].result, own, self._keeping_variables)
                given = [substituted(type_ or UNKNOWN, {}) for type_ in overloads[0].types[1:]]
                self.solve(wanted, self.method_result(member, name, given), found, depth)
        for variable in variables_in(formal):
            solved[variable] = self.flows.join(solved.get(variable, NEVER), found.get(variable, UNKNOWN))

    @staticmethod
    def _keeping_variables(types: list[Type]) -> Type:
        return types[0] if len(types) == 1 else UNKNOWN

    def result_of_calling(self, member: Type) -> Type:
        """With any arguments."""
        if isinstance(member, FunctionType):
            return self.result(member.function, {})
        if isinstance(member, ClassObject):
            return self.annotations.any_instance(member.cls)
        return member.result if isinstance(member, CallableType) else UNKNOWN

    def method_result(self, member: Type, name: str, given: Sequence[Type] = ()) -> Type:
        """Of a special method. The arguments only choose among the overloads of a stub."""
        instance = self.flows.as_instance(member)
        if instance is None:
            return UNKNOWN
        found = []
        for definition in dict.fromkeys(self.classes.definition(c, name) for c in self.classes.family(instance.cls)):
            if isinstance(definition, Stub) and (overloads := self.overloads(definition)):
                solved = self.class_solution(member, definition.owner)
                fitting = [each for each in overloads if self._takes(each, [UNKNOWN, *given])]
                found += [self.substituted(each.result, solved) for each in fitting or overloads]
            elif isinstance(definition, Binding):
                for value in members(self.solver.read(self.slots.variable(definition))):
                    if isinstance(value, FunctionType):
                        found.append(self.result(value.function, self.class_solution(member, value.function.owner)))
                    else:
                        found.append(value if type(value) is Unknown else UNKNOWN)
            elif definition or self.classes.is_opaque(instance.cls):
                found.append(UNKNOWN)
        return self.flows.unite(found) if found or self._may_define(instance.cls, name) else self._lacks(instance, name)

    def _takes(self, overload: Overload, given: Sequence[Type]) -> bool:
        matching = match_arguments(overload.parameters, [Argument(type_) for type_ in given])
        formals = ((overload.types[position] or UNKNOWN, argument.type) for position, argument in matching.pairs)
        return matching.fits and all(self.flows.admits(substituted(formal, {}), type_) for formal, type_ in formals)

    def _may_define(self, cls: ClassInfo, name: str) -> bool:
        return any(self.classes.definition(each, name) for each in self.classes.family(cls))

    def _lacks(self, instance: Instance, name: str) -> Type:
        self.solver.lose(instance)
        return self.classes.unknown_member(instance.cls, name)

    def iterated(self, type_: Type, depth: int = 0) -> Type:
        return self.flows.unite([self._iterated(member, depth) for member in members(type_)])

    def _iterated(self, member: Type, depth: int) -> Type:
        if isinstance(member, TupleType):
            return self.flows.unite(member.items)
        if isinstance(member, ClassObject) and self.classes.inherits(member.cls, "enum.Enum"):
            return Instance(member.cls)
        if not isinstance(member, Instance):
            return NEVER if isinstance(member, NoneType) else member if type(member) is Unknown else UNKNOWN
        family = self.classes.family(member.cls)
        is_own = member.cls.module and any(isinstance(self.classes.definition(c, "__iter__"), Binding) for c in family)
        if not is_own and (given := self.flows.arguments_as(member, self.library.named("typing.Iterable"))):
            return given[0]
        if depth >= _MAX_PROTOCOL_DEPTH:
            return UNKNOWN
        return self.next_of(self.method_result(member, "__iter__"))

    def next_of(self, iterator: Type) -> Type:
        found = []
        for member in members(iterator):
            if not isinstance(member, NoneType):
                found.append(member if type(member) is Unknown else self.method_result(member, "__next__"))
        return self.flows.unite(found)

    def awaited(self, type_: Type) -> Type:
        found = []
        for member in members(type_):
            given = self.flows.arguments_as(member, self.library.named("typing.Awaitable"))
            found.append(given[0] if given else member if type(member) is Unknown else UNKNOWN)
            found += [NONE] if isinstance(member, Unknown) and member.origin is GIVES_NONE_LATER else []
        return self.flows.unite(found)

    def parameters(self, function: FunctionInfo) -> list[Parameter]:
        if function not in self._parameters:
            self._parameters[function] = [] if isinstance(function.node, ast.Module) else parameter_list(function.node)
        return self._parameters[function]

    def may_return_none(self, function: FunctionInfo) -> bool:
        is_optional = allows_none(self.solver.read(self.slots.result(function)))
        return not function.is_generator and (is_optional or self.solver.has(Flag.RETURNS_NONE, function))

    def suspect(self, parameter: Binding, value: Type) -> None:
        """The value is passed for a parameter whose type may not come to name it."""
        for member in members(value):
            if isinstance(member, (FunctionType, LibraryFunction)):
                self.flows.suspects.add(parameter, Suspect(member))
            elif isinstance(member, Unknown) and member.origin:
                self.flows.suspects.forward(member.origin, parameter)

    def enter(self, function: FunctionInfo, arguments: Sequence[Argument], receiver: Type | None) -> Type:
        """Gives a function of the project its arguments, and returns its result. A receiver goes first."""
        if isinstance(function.node, ast.Module):
            return NEVER
        given = [Argument(receiver), *arguments] if receiver else arguments
        matching = match_arguments(self.parameters(function), given)
        is_generic = self._generic_result(function) is not None
        solved: Solved = {}
        for position, argument in matching.pairs:
            binding = function.parameters[position]
            cell = self.slots.parameter(binding)
            if not (receiver and argument is given[0] and cell.declared is not None):
                self.flows.store(cell, argument)
            if cell.declared is None and not is_unknown(argument.type):
                self.passed.setdefault(binding, {})[argument.type] = None
            if cell.fallback is None and (cell.declared is None or is_unknown(cell.declared)):
                self.suspect(binding, argument.type)
            if is_generic and (annotation := self.slots.parameter_annotation(binding)):
                self.solve(self.slots.template(annotation), argument.type, solved)
        if is_generic and receiver:
            for member in members(receiver):
                for variable, value in self.class_solution(member, function.owner).items():
                    solved[variable] = self.flows.join(solved.get(variable, NEVER), value)
        if self.slots.result(function).declared is None:
            self._read_ahead(function)
        return self.result(function, solved)

    def on_entry(self, parameter: Binding) -> Type:
        """The type of a parameter's variable."""
        given, node = self.solver.read(self.slots.parameter(parameter)), parameter.function.node
        if not self.slots.is_variadic(parameter) or isinstance(node, ast.Module):
            return given
        if parameter.writes[0] is node.args.vararg:
            return self.flows.joins.bounded(self.annotations.instance("builtins.tuple", given))
        text = self.annotations.instance("builtins.str")
        return self.flows.made(self.annotations.instance("builtins.dict", text, given), parameter)

    def _generic_result(self, function: FunctionInfo) -> Type | None:
        if function not in self._generic_results:
            annotation = self.slots.result_annotation(function)
            template = self.slots.template(annotation) if annotation else NEVER
            self._generic_results[function] = template if any(variables_in(template)) else None
        return self._generic_results[function]

    def result(self, function: FunctionInfo, solved: Solved) -> Type:
        """What a call gives, which for a generator or a coroutine is not what it returns."""
        cell, instance = self.slots.result(function), self.annotations.instance
        returned = self.solver.read(cell)
        template = self._generic_result(function) if solved else None
        if function.is_generator:
            item = self.solver.read(self.slots.yielded(function))
            if template and isinstance(template, Instance) and template.args and is_unknown(item):
                item = self.substituted(template.args[0], solved)
            if self.classes.traits(function).is_context_manager:
                prefix = "_Async" if function.is_async else "_"
                manager = self.annotations.any_instance(
                    self.library.named(f"contextlib.{prefix}GeneratorContextManager")
                )
                return replace(manager, args=(item, *manager.args[1:]))
            if function.is_async:
                return instance("typing.AsyncGenerator", item, UNKNOWN)
            return self.flows.joins.bounded(instance("typing.Generator", item, UNKNOWN, returned))
        if template and cell.declared is not None:
            known = {variable: value for variable, value in solved.items() if value != NEVER}
            excess = [member for member in members(returned) if member not in members(cell.declared)]
            solution = self.flows.made(self.substituted(template, known), (function, self.solver.current))
            returned = self.flows.joins.bounded(self.flows.unite([solution, *excess]))
        if function.is_async:
            return self.flows.joins.bounded(instance("typing.Coroutine", UNKNOWN, UNKNOWN, returned))
        return returned


def _is_for_literal_strings(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    notes = [each.annotation for each in parameters_of(node)[:1] if each.annotation]
    return any(isinstance(note, ast.Name) and note.id == "LiteralString" for note in notes)
