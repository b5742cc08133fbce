"""Attributes as they are assigned and deleted, beside how they are read."""

from __future__ import annotations

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.effects import is_new_dictionary
from hornbeam.frontends.python.semantic.interface import AttributeKind
from hornbeam.frontends.python.semantic.lookups import Found, Lookups
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo
from hornbeam.frontends.python.semantic.traits import ACCESSORS, Role
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    ClassObject,
    FunctionType,
    Instance,
    ModuleType,
    NoneType,
    Type,
    Unknown,
    allows_none,
    members,
)


class Members(Lookups):
    def write(self, receiver: Type, name: str, value: Argument | None) -> Found:
        """Assigns an attribute; or, with no value, deletes it."""
        found = Found(name, is_store=True)
        for member in members(receiver):
            if name == "default_factory":
                self._replace_factory(member, value.type if value else NONE)
            if isinstance(member, Instance) and member.cls.module:
                self._write_object(found, member, value)
            elif isinstance(member, ClassObject | ModuleType):
                self._write_variable(found, member, value.type if value else NEVER)
            elif not isinstance(member, NoneType):
                found.is_blind = isinstance(member, Unknown)
                found.may_be(AttributeKind.UNKNOWN if found.is_blind else AttributeKind.PASSIVE)
                found.type = UNKNOWN
                self.solver.lose(value.type if value else NEVER)
                if found.is_blind:
                    self._write_blindly(name, value.type if value else NEVER)
                if isinstance(member, Instance) and member.cls.name == "types.ModuleType":
                    for binding in self.outside.module_variables(name):
                        self.outside.rebind(binding, value.type if value else NEVER)
        return found

    def _replace_factory(self, table: Type, factory: Type) -> None:
        is_default_dict = isinstance(table, Instance) and self.classes.inherits(table.cls, "collections.defaultdict")
        for member in members(factory) if is_default_dict or type(table) is Unknown else ():
            self.solver.mark(Flag.NO_FACTORY if member == NONE else Flag.BUSY_FACTORY, None)
            if is_default_dict and member != NONE:
                self.flows.insert(table, NEVER, self.inference.result_of_calling(member))

    def _write_blindly(self, name: str, value: Type) -> None:
        self.flows.put(self.slots.blind_stores(name), value)
        for function in self.outside.methods_named(name):
            if self.classes.traits(function).role in ACCESSORS:
                self.solver.lose(FunctionType(function))

    def _write_object(self, found: Found, instance: Instance, value: Argument | None) -> None:
        cls, name = instance.cls, found.name
        found.classes += (cls,)
        plan, own = self.plan(cls, name), self.classes.field_owner(cls, name)
        stored = value.type if value else NEVER
        for owner in plan.owners:
            cell = self.slots.field(owner, name)
            found.cells += (cell,)
            if cell.declared is None:
                self.flows.put(cell, self.flows.plain(stored))
            elif owner is own or own is None or isinstance(stored, NoneType):
                # A subclass that declares a narrower type is trusted with what its base class stores.
                self.flows.put(cell, (value and value.exact) or stored)
            self._add(found, AttributeKind.FIELD, self.solver.read(cell))
            if self.solver.has(Flag.SHARED_STATE, owner):
                found.may_be(AttributeKind.PASSIVE)
        for definition in plan.definitions:
            self._write_through(found, definition, instance, value)
        if name in ("__class__", "__dict__"):
            self.tamper(cls, Flag.TAMPERED)
            self.tamper(cls, Flag.OVERWRITTEN)
        if name == "__dict__" and value and not is_new_dictionary(value.node):
            self.tamper(cls, Flag.SHARED_STATE)
        if self.classes.inherits(cls, "builtins.type"):  # the object is a class, whose variable this assigns
            self._write_blindly(name, stored)
        if self.classes.is_protocol(cls) and allows_none(stored):
            for implementation in self.flows.suspects.behind(cls):
                self.write(implementation.value, name, Argument(NONE))
        if name == "__class__":  # its methods are now another class's, whose constructor has not run
            self.tamper(cls, Flag.EXTENDED)
            for other in members(stored):
                if isinstance(other, ClassObject):
                    self.tamper(other.cls, Flag.OVERWRITTEN)
        if own is None and AttributeKind.PROPERTY not in found.kinds:
            self.flows.put(self.slots.blind_stores(name), stored)
            self.solver.lose(stored)
            self._add(found, AttributeKind.UNKNOWN if plan.is_incomplete else AttributeKind.FIELD, UNKNOWN)
        hook = "__setattr__" if value else "__delattr__"
        if self.classes.is_protocol(cls) or any(isinstance(d, Binding) for d in self.plan(cls, hook).definitions):
            self._write_blindly(name, stored)
            self.solver.lose(stored)
            found.is_blind = self.classes.is_protocol(cls)
            found.may_be(AttributeKind.UNKNOWN)

    def _write_through(
        self, found: Found, definition: Binding | Stub, instance: Instance, value: Argument | None
    ) -> None:
        if isinstance(definition, Stub):
            return
        found.bindings += (definition,)
        is_field = self.slots.variable(definition) in found.cells
        for held in members(self.solver.read(self.slots.variable(definition))):
            traits = self.classes.traits(held.function) if isinstance(held, FunctionType) else None
            if traits and isinstance(held, FunctionType) and traits.role in ACCESSORS:
                found.may_be(AttributeKind.UNKNOWN if traits.is_cached else AttributeKind.PROPERTY)
                found.is_open |= traits.is_abstract
                if traits.is_cached and value:
                    self.flows.put(self.slots.result(held.function), value.type)
                elif traits.role is (Role.SETTER if value else Role.DELETER):
                    found.accessors += (held.function,)
                    self.inference.enter(held.function, [value] if value else (), instance)
            elif self._is_descriptor(held) or (type(held) is Unknown and not is_field):
                self.solver.lose(value.type if value else NEVER)
                found.may_be(AttributeKind.UNKNOWN)

    def _write_variable(self, found: Found, member: ClassObject | ModuleType, value: Type) -> None:
        bindings: list[Binding] = []
        is_own = False
        if isinstance(member, ClassObject) and member.cls.module:
            definitions = self.plan(member.cls, found.name, member.is_exact).definitions
            bindings = [definition for definition in definitions if isinstance(definition, Binding)]
            is_own = member.is_exact and self.classes.body(member.cls).get(found.name) in bindings
        elif isinstance(member, ModuleType) and member.name in self.outside.packages:
            inner = self.names.in_package(self.outside.packages[member.name], found.name)
            bindings, is_own = ([inner], True) if isinstance(inner, Binding) else ([], False)
        for binding in bindings:
            self.outside.rebind(binding, value)
            found.type = self.flows.join(found.type, self.solver.read(self.slots.variable(binding)))
        found.bindings += tuple(bindings)
        found.may_be(AttributeKind.VARIABLE if is_own else AttributeKind.UNKNOWN)
        if not bindings:
            self.solver.lose(value)
            found.type = UNKNOWN
        if isinstance(member, ClassObject) and not is_own:
            self.solver.mark(Flag.SET_BY_NAME, found.name)
            if not bindings:
                self.flows.put(self.slots.blind_stores(found.name), UNKNOWN)
        elif isinstance(member, ModuleType) and member.name not in self.outside.packages:
            self.values.patch(f"{member.name}.{found.name}")

    def tamper(self, cls: ClassInfo, flag: Flag) -> None:
        """Marks every class that an object of this one may belong to."""
        for kin in self.classes.family(cls):
            for ancestor in self.classes.ancestors(kin):
                if ancestor.module:
                    self.solver.mark(flag, ancestor)
                    if flag is Flag.TAMPERED and self.solver.current:
                        self.flows.put(self.slots.tamperers(ancestor), ModuleType(self.solver.current.module.name))
