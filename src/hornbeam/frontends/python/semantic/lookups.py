"""What an attribute is: a field, a variable of a class or a module, a property or a method."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from hornbeam.frontends.python.semantic.annotations import ARRAY
from hornbeam.frontends.python.semantic.cells import Cell, Flag, Reach
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.fallbacks import may_be_unset
from hornbeam.frontends.python.semantic.generics import variables_in
from hornbeam.frontends.python.semantic.inference import Inference
from hornbeam.frontends.python.semantic.interface import AttributeKind
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown
from hornbeam.frontends.python.semantic.library_values import LibraryValues
from hornbeam.frontends.python.semantic.names import Package
from hornbeam.frontends.python.semantic.outside import Outside
from hornbeam.frontends.python.semantic.saved_states import SavedStates
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.suspects import Suspect
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import ACCESSORS, Role
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    ModuleType,
    NoneType,
    TupleType,
    Type,
    Unknown,
    allows_none,
    members,
)

_TEXT_OF_FUNCTIONS = ("__name__", "__qualname__", "__module__")
_PLAIN_DATA = words("int bool float str bytes list set frozenset", "builtins")
_MAX_OVERRIDES = 200  # no union holds so many methods, and going through them at each call takes quadratic time
_WAYS_TO_CALL = ("__call__", "__func__", "__wrapped__", "__get__")


@dataclass(frozen=True, slots=True)
class Super(Unknown):
    """The value of `super()` in a method of `owner`."""

    owner: ClassInfo | None = None
    receiver: Type = UNKNOWN


@dataclass(slots=True)
class Found:
    """All that an attribute may be, over every class that its object may have."""

    name: str
    type: Type = NEVER
    kinds: frozenset[AttributeKind] = frozenset()
    cells: tuple[Cell, ...] = ()
    """Of the fields among them."""
    bindings: tuple[Binding, ...] = ()
    accessors: tuple[FunctionInfo, ...] = ()
    classes: tuple[ClassInfo, ...] = ()
    """The project's classes that the object may be an instance of."""
    suspects: tuple[Suspect, ...] = ()
    """For a method of a protocol, those of the project's classes that are taken for the protocol."""
    is_open: bool = False
    """Whether code that is not seen may have put something else there."""
    is_blind: bool = False
    """Whether it may be the attribute of any class."""
    is_store: bool = False
    position: int = 0

    def may_be(self, kind: AttributeKind) -> None:
        if kind not in self.kinds:
            self.kinds = _with_kind(self.kinds, kind)


@cache
def _with_kind(kinds: frozenset[AttributeKind], kind: AttributeKind) -> frozenset[AttributeKind]:
    """Each set is made once, since one is kept for every attribute in the project."""
    return kinds | {kind}


class _Plan(NamedTuple):
    """Where a name is found for a class and its subclasses."""

    definitions: list[Binding | Stub]
    owners: list[ClassInfo]
    is_incomplete: bool
    """Whether some of the classes may compute it, or have it from a base that is not known."""
    is_intercepted: bool
    fallbacks: list[Binding]
    """Each `__getattr__` that is asked because an object may lack the name."""


class Lookups:
    def __init__(self, inference: Inference, outside: Outside) -> None:
        self.inference, self.outside, self.flows, self.slots = inference, outside, inference.flows, inference.slots
        self.solver, self.classes, self.annotations = inference.solver, inference.classes, inference.annotations
        self.names, self.values = outside.names, LibraryValues(inference)
        self.states = SavedStates(self.classes)
        self._plans: dict[tuple[ClassInfo, str, bool], _Plan] = {}

    def _add(self, found: Found, kind: AttributeKind, type_: Type) -> None:
        found.may_be(kind)
        found.type = self.flows.join(found.type, type_)

    def read(self, receiver: Type, name: str, key: Hashable = None) -> Found:
        found = Found(name)
        for member in members(receiver):
            if isinstance(member, Instance) and member.cls.module:
                self._read_object(found, member)
            elif isinstance(member, Instance | TupleType):
                self._read_library_object(found, member, key)
            elif isinstance(member, ModuleType):
                self._read_module(found, member, key)
            elif isinstance(member, ClassObject):
                self._read_class(found, member, key)
            elif isinstance(member, Super):
                self._read_super(found, member, key)
            elif isinstance(member, Unknown):
                self._read_blindly(found, member)
            elif name in _TEXT_OF_FUNCTIONS and not isinstance(member, NoneType):
                self._add(found, AttributeKind.PASSIVE, self.annotations.instance("builtins.str"))
            elif not isinstance(member, NoneType) or name.startswith("__"):
                if name in _WAYS_TO_CALL:
                    self.solver.lose(member)
                self._add(
                    found, AttributeKind.PASSIVE, Unknown(f"the attribute `{name}` of a function is not followed")
                )
        return found

    def take(self, receiver: Type, name: str, key: Hashable) -> Found:
        """Reads an attribute that `getattr` or a pattern names."""
        found = self.read(receiver, name, key)
        for cell in [*found.cells, *map(self.slots.variable, found.bindings)]:
            self.solver.mark(Flag.TAKEN_BY_NAME, cell)
        for getter in found.accessors:
            self.solver.lose(FunctionType(getter))
        return found

    def _read_blindly(self, found: Found, cause: Unknown) -> None:
        self.outside.read_blindly(found.name)
        found.is_blind = found.is_open = True
        self._add(found, AttributeKind.UNKNOWN, Unknown(cause.cause, cause.advice))

    def plan(self, cls: ClassInfo, name: str, is_exact: bool = False) -> _Plan:
        if (cls, name, is_exact) not in self._plans:
            classes = self.classes
            family = [cls] if is_exact else classes.family(cls)
            definitions: dict[Binding | Stub, None] = {}
            owners: dict[ClassInfo, None] = {}
            fallbacks: dict[Binding, None] = {}
            is_incomplete = is_intercepted = False
            for each in [*family, *(() if is_exact else classes.with_computed_base_and(name))]:
                definition, owner = classes.definition(each, name), classes.field_owner(each, name)
                if definition and (each in family or isinstance(definition, Binding)):
                    definitions[definition] = None
                if owner and not self._is_property(definition):
                    owners[owner] = None
                if each in family and not isinstance(definition, Binding) and not owner:
                    is_incomplete |= classes.is_opaque(each) or (not definition and self._defines(each, "__getattr__"))
                is_intercepted |= each in family and self._defines(each, "__getattribute__")
                if isinstance(fallback := classes.definition(each, "__getattr__"), Binding):
                    is_unset = bool(owner and may_be_unset(classes, each, name))
                    is_intercepted |= is_unset or self._is_property(definition)  # a getter may raise `AttributeError`
                    if each in family and (is_unset or not (owner or definition)):
                        fallbacks[fallback] = None
            plan = _Plan(list(definitions), list(owners), is_incomplete, is_intercepted, list(fallbacks))
            self._plans[cls, name, is_exact] = plan
        return self._plans[cls, name, is_exact]

    def _defines(self, cls: ClassInfo, name: str) -> bool:
        return isinstance(self.classes.definition(cls, name), Binding)

    def _is_method(self, definition: Binding | Stub) -> bool:
        return bool(self.classes.functions(definition)) and not self._is_property(definition)

    def _is_property(self, definition: Binding | Stub | None) -> bool:
        traits = [self.classes.traits(function) for function in self.classes.functions(definition)]
        return any(each.role in ACCESSORS and not each.is_cached for each in traits)

    def _read_object(self, found: Found, instance: Instance) -> None:
        cls, name = instance.cls, found.name
        found.classes += (cls,)
        if name in ("__class__", "__dict__", "value", "_value_", "_replace") and self._read_built_in(found, instance):
            return
        plan = self.plan(cls, name)
        if len(plan.definitions) > _MAX_OVERRIDES and not plan.owners and self._is_method(plan.definitions[-1]):
            self._read_blindly(found, Unknown(f"`{name}` has too many overrides to follow"))
            return
        for owner in plan.owners:
            self._read_field(found, instance, owner)
        for definition in plan.definitions:
            if isinstance(definition, Stub):
                if not plan.owners or self._is_set_by_library(cls, name):
                    self._read_stub(found, instance, definition, (cls, name))
            elif self.slots.variable(definition) in found.cells:
                found.bindings += (definition,)
                self._check_descriptor(found, definition, cls)
            else:
                self._read_class_variable(found, definition, instance)
        is_protocol = self.classes.is_protocol(cls)
        if plan.is_incomplete or plan.is_intercepted or not (plan.definitions or plan.owners):
            self._read_blindly(found, self.classes.unknown_member(cls, name))
            if any(map(self._may_give_none, plan.fallbacks)):
                found.type = self.flows.join(found.type, NONE)
        elif is_protocol:
            self.outside.read_blindly(name)
            found.is_blind = found.is_open = True
            found.kinds -= {AttributeKind.FIELD, AttributeKind.VARIABLE}
            found.kinds |= set() if found.kinds else {AttributeKind.UNKNOWN}
            self._read_implementations(found, cls)
        self._add_unseen_stores(found, cls)

    def _may_give_none(self, fallback: Binding) -> bool:
        """Also after `__getattr__ = dict.get`."""
        held = members(self.solver.read(self.slots.variable(fallback)))
        functions = [*self.classes.functions(fallback), *(m.function for m in held if isinstance(m, FunctionType))]
        is_get = any(isinstance(each, LibraryFunction) and each.name.endswith(".get") for each in held)
        return is_get or any(map(self.inference.may_return_none, functions))

    def _is_set_by_library(self, cls: ClassInfo, name: str) -> bool:
        """For an inherited attribute that the project assigns too. Any handler may replace an exception's `args`."""
        if name == "args" and self.classes.inherits(cls, "builtins.BaseException"):
            return True
        if any(self.classes.own_fields(each).get(name) for each in self.classes.ancestors(cls)):  # it is annotated
            return False
        mentions = self.names.syntax.attributes.get(name, ())
        setters = [user for user, node in mentions if isinstance(node.ctx, ast.Store)]
        return not any(
            self.classes.is_constructor(user) and user.owner in self.classes.ancestors(cls) for user in setters
        )

    def _read_implementations(self, found: Found, protocol: ClassInfo) -> None:
        for implementation in self.flows.suspects.behind(protocol):
            values = self.read(implementation.value, found.name).type
            found.suspects += tuple(Suspect(value) for value in members(values) if isinstance(value, FunctionType))
            if allows_none(values):
                found.type = self.flows.join(found.type, NONE)

    def _add_unseen_stores(self, found: Found, cls: ClassInfo) -> None:
        is_tampered = self.solver.has(Flag.TAMPERED, cls)
        if found.cells and (is_tampered or self.states.may_restore(cls, found.name)):
            self._add_entries(found, cls)
        if found.cells and all(cell.root.declared is not None for cell in found.cells):
            return
        stored = self.solver.read(self.slots.blind_stores(found.name))
        if is_tampered and AttributeKind.METHOD not in found.kinds:
            short = cls.name.rpartition(".")[2]
            cause = f"attributes of `{short}` are assigned under computed names"
            stored = self.flows.join(stored, Unknown(cause, f"annotate `{found.name}` in `{short}`"))
        if self.solver.has(Flag.EXTENDED, cls):
            found.is_open = True
        if found.cells:
            for cell in found.cells:
                self.flows.put(cell, stored)
        elif not is_never(stored) and AttributeKind.PROPERTY not in found.kinds:
            self._add(found, AttributeKind.FIELD, stored)

    def _add_entries(self, found: Found, cls: ClassInfo) -> None:
        """The object's fields are filled from dictionaries, which are taken to be made in the modules that do so."""
        tamperers = members(self.solver.read(self.slots.tamperers(cls)))
        modules = [each.name for each in tamperers if isinstance(each, ModuleType)]
        for module in dict.fromkeys([*modules, *self.states.modules_of(cls)]):
            for cell in found.cells:
                self.flows.put(cell, self.solver.read(self.slots.entries_named(module, found.name)))

    def _read_built_in(self, found: Found, instance: Instance) -> bool:
        cls = instance.cls
        if found.name == "__class__":
            self._add(found, AttributeKind.PASSIVE, ClassObject(cls, is_exact=False))
        elif found.name == "__dict__":
            text = self.annotations.instance("builtins.str")
            values = Unknown("`__dict__` may hold any value")
            self._add(found, AttributeKind.PASSIVE, self.annotations.instance("builtins.dict", text, values))
        elif found.name == "_replace":
            if not self.classes.is_named_tuple(cls) or self._defines(cls, found.name):
                return False
            self._add(found, AttributeKind.PASSIVE, CallableType(instance))
        elif (names := self.classes.enum_names(cls)) and not self._has_own_values(cls):
            wanted = [instance.literal] if isinstance(instance.literal, str) else names
            for name in wanted:
                for value in members(self.solver.read(self.slots.variable(self.classes.body(cls)[name]))):
                    if isinstance(value, Instance) and value.cls.name == "enum.auto":
                        is_text = self.classes.inherits(cls, "enum.StrEnum")
                        value = self.annotations.instance("builtins.str" if is_text else "builtins.int")
                    self._add(found, AttributeKind.PASSIVE, value)
        else:
            return False
        return True

    def _has_own_values(self, cls: ClassInfo) -> bool:
        hooks = ("__new__", "__init__", "_generate_next_value_", "value")
        return any(self._defines(cls, name) for name in hooks)

    def _read_field(self, found: Found, instance: Instance, owner: ClassInfo) -> None:
        cell = self.slots.field(owner, found.name)
        found.cells += (cell,)
        if self.solver.has(Flag.SHARED_STATE, owner):
            found.may_be(AttributeKind.PASSIVE)
        type_ = self.solver.read(cell)
        annotation = self.classes.own_fields(owner).get(found.name)
        if annotation and instance.args and any(variables_in(template := self.slots.template(annotation))):
            solved = self.inference.class_solution(instance, owner)
            if cell.declared is type_ and not any(is_unknown(value) for value in solved.values()):
                type_ = self.slots.specialized(cell, self.inference.substituted(template, solved))
        if "typing.NamedTuple" in self.classes.heading(owner).forms and found.name in self.classes.body(owner):
            found.position = self.classes.annotated_names(owner).index(found.name)
            self._add(found, AttributeKind.ITEM, type_)
        else:
            self._add(found, AttributeKind.FIELD, type_)

    def _check_descriptor(self, found: Found, binding: Binding, cls: ClassInfo) -> None:
        """An annotated name whose value in the class may be a descriptor, as in an object-relational mapper."""
        value = self.names.sole_value(binding)
        is_made = value is None or isinstance(value.node, ast.Call)
        if (is_made and self.classes.is_opaque(cls)) or any(map(self._is_descriptor, members(found.type))):
            self._add(found, AttributeKind.UNKNOWN, NEVER if self.classes.is_opaque(cls) else UNKNOWN)

    def _is_descriptor(self, value: Type) -> bool:
        return isinstance(value, Instance) and self.classes.definition(value.cls, "__get__") is not None

    def _read_class_variable(self, found: Found, binding: Binding, receiver: Instance | ClassObject) -> None:
        owner = self.names.syntax.homes[binding].cls
        if owner and binding.name in (self.classes.enum_names(owner) or ()):
            self._add(found, AttributeKind.PASSIVE, self._enum_member(owner, binding))
            return
        found.bindings += (binding,)
        for value in members(self.solver.read(self.slots.variable(binding))):
            if isinstance(value, FunctionType) and not value.is_bound:
                self._bind(found, value.function, receiver)
                self._note_borrowed(value.function, owner)
            elif self._is_descriptor(value):
                self.solver.lose(value)
                self._add(found, AttributeKind.UNKNOWN, Unknown(f"`{binding.name}` is a descriptor"))
            else:
                self._add(found, AttributeKind.UNKNOWN if type(value) is Unknown else AttributeKind.VARIABLE, value)
                if isinstance(receiver, Instance) and self._is_getter_of_none(value):
                    found.type = self.flows.join(found.type, NONE)

    def _is_getter_of_none(self, value: Type) -> bool:
        """For a property whose getter a decorator has replaced."""
        getter = value.origin if isinstance(value, Unknown) else None
        if not isinstance(getter, FunctionInfo) or self.classes.traits(getter).role is not Role.GETTER:
            return False
        functions = [each.value for each in self.flows.suspects.behind(getter)]
        return any(
            isinstance(each, FunctionType) and self.inference.may_return_none(each.function) for each in functions
        )

    def _note_borrowed(self, function: FunctionInfo, borrower: ClassInfo | None) -> None:
        """A class may take a method from another that it does not inherit from, as in `run = Job.run`."""
        traits = self.classes.traits(function)
        if traits.receiver and borrower and function.owner is not borrower and traits.role is not Role.CLASS:
            self.flows.put(self.slots.parameter(traits.receiver), self.slots.own_instance(borrower))

    def _enum_member(self, cls: ClassInfo, binding: Binding) -> Instance:
        """A second name for a member has no literal of its own."""
        return Instance(cls, (), binding.name if self.classes.has_distinct_members(cls) else None)

    def _bind(self, found: Found, function: FunctionInfo, receiver: Instance | ClassObject) -> None:
        traits = self.classes.traits(function)
        found.is_open |= traits.is_abstract
        if traits.role not in ACCESSORS:
            is_bound = traits.role is Role.CLASS or (traits.role is Role.PLAIN and isinstance(receiver, Instance))
            self._add(found, AttributeKind.METHOD, FunctionType(function, is_bound))
        elif isinstance(receiver, ClassObject):
            self.solver.lose(FunctionType(function))
            self._add(found, AttributeKind.PASSIVE, self.annotations.instance("builtins.property"))
        elif traits.role is Role.GETTER:
            found.accessors += (function,)
            self._add(found, AttributeKind.PROPERTY, self.inference.enter(function, (), receiver))

    def _read_stub(self, found: Found, receiver: Type, stub: Stub, key: Hashable) -> None:
        kind, type_ = self.values.member(receiver, stub, found.name)
        self._add(found, kind, self.flows.made(type_, key))

    def _read_library_object(self, found: Found, member: Instance | TupleType, key: Hashable) -> None:
        cls = member.cls if isinstance(member, Instance) else self.annotations.library.named("builtins.tuple")
        stub = self.classes.definition(cls, found.name)
        if cls.name == ARRAY:
            self._add(found, AttributeKind.PASSIVE, self.values.of_array(found.name))
        elif found.name == "__class__":
            self._add(found, AttributeKind.PASSIVE, ClassObject(cls, is_exact=False))
        elif isinstance(stub, Stub):
            self._read_stub(found, member, stub, key)
        elif not self._surely_lacks(cls, found.name):
            self.solver.lose(member)
            self._read_blindly(found, self.classes.unknown_member(cls, found.name))
            for binding in self.outside.module_variables(found.name) if cls.name == "types.ModuleType" else ():
                self.outside.reach_cell(self.slots.variable(binding), Reach.LOST)

    def _surely_lacks(self, cls: ClassInfo, name: str) -> bool:
        """As the `str` of a union does, when the attribute is meant for another member."""
        if cls.name not in _PLAIN_DATA or not self.outside.methods_named(name):
            return False
        subclasses = self.classes.subclasses(cls)
        return not any(self.classes.has_member(each, name) or self.classes.is_opaque(each) for each in subclasses)

    def _read_class(self, found: Found, member: ClassObject, key: Hashable) -> None:
        cls = member.cls
        plan = self.plan(cls, found.name, member.is_exact or not cls.module)
        definitions = plan.definitions
        if found.name in _TEXT_OF_FUNCTIONS:
            self._add(found, AttributeKind.PASSIVE, self.annotations.instance("builtins.str"))
            return
        if found.name == "__dict__":
            self._add(found, AttributeKind.PASSIVE, Unknown("`__dict__` may hold any value"))
            return
        if found.name == "__members__" and self.classes.enum_names(cls):
            names = self.annotations.instance("builtins.str")
            self._add(found, AttributeKind.PASSIVE, self.annotations.instance("typing.Mapping", names, Instance(cls)))
            return
        for definition in definitions:
            if isinstance(definition, Stub):
                self._read_stub(found, member, definition, key)
            else:
                self._read_class_variable(found, definition, member)
        declared = [self.slots.field(owner, found.name) for owner in plan.owners] if not definitions else []
        for cell in declared:
            self._add(found, AttributeKind.PASSIVE, self.solver.read(cell))
        if plan.is_incomplete or not (definitions or declared):
            self.solver.lose(member)
            self._read_blindly(found, self.classes.unknown_member(cls, found.name))
        elif cls.module and not is_never(stored := self.solver.read(self.slots.blind_stores(found.name))):
            self._add(found, AttributeKind.PASSIVE, stored)

    def _read_super(self, found: Found, member: Super, key: Hashable) -> None:
        owner, receiver = member.owner, member.receiver
        if owner is None or not isinstance(receiver, Instance | ClassObject):
            self._read_blindly(found, member)
            return
        definitions: dict[Binding | Stub | None, None] = {}
        for cls in self.classes.family(owner):
            order = self.classes.ancestors(cls)
            rest = order[order.index(owner) + 1 :]
            definition = self.classes.first_definition(rest, found.name)
            is_generated = found.name == "__init__" and any(self.classes.heading(each).dataclass for each in rest)
            is_doubtful = is_generated or (self.classes.is_opaque(cls) and not isinstance(definition, Binding))
            definitions[None if is_doubtful else definition] = None
            if is_doubtful:
                for function in self.classes.functions(definition):
                    self.solver.lose(FunctionType(function))
        for definition in definitions:
            if isinstance(definition, Binding):
                self._read_class_variable(found, definition, receiver)
            elif definition:
                self._read_stub(found, receiver, definition, key)
            else:
                self.solver.lose(receiver)
                found.is_open = True
                self._add(found, AttributeKind.UNKNOWN, self.classes.unknown_member(owner, found.name))

    def _read_module(self, found: Found, module: ModuleType, key: Hashable) -> None:
        package = self.outside.packages.get(module.name)
        if package is None:
            value = self.values.named(f"{module.name}.{found.name}")
            self._add(found, AttributeKind.PASSIVE, self.flows.made(value, key))
            return
        inner = self.names.in_package(package, found.name)
        if isinstance(inner, Binding):
            found.bindings += (inner,)
            self._add(found, AttributeKind.VARIABLE, self.solver.read(self.slots.variable(inner)))
        elif isinstance(inner, Package):
            self._add(found, AttributeKind.PASSIVE, self.outside.module_type(inner))
        else:
            self._add(found, AttributeKind.UNKNOWN, self.missing_from(package, found.name))

    def missing_from(self, package: Package, name: str) -> Type:
        if name == "__dict__" and (module := self.names.modules.get(package.path)):
            self.outside.open_namespace(module, Unknown(f"the variables of `{module.name}` are reached by `__dict__`"))
        if package.path in self.names.errors:
            return Unknown(f"{package.path.name} cannot be parsed", f"mend {package.path.name}")
        return Unknown(f"`{name}` is not plainly defined in {package.path.name}")
