"""What happens when a value is stored: cells grow, annotations are trusted or widened, and containers are linked."""

from __future__ import annotations

import ast
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Cell, Contents, Flag
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.joins import Joins, is_never, is_unknown, of_members
from hornbeam.frontends.python.semantic.slots import CONTAINERS, Slots
from hornbeam.frontends.python.semantic.suspects import Suspect, Suspects
from hornbeam.frontends.python.semantic.symbols import ClassInfo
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
    UnionType,
    Unknown,
    allows_none,
    members,
)

_PROMOTIONS = {"builtins.float": ("builtins.int",), "builtins.complex": ("builtins.int", "builtins.float")}
_NO_BEHAVIOUR = frozenset({
    "__init__", "__new__", "__repr__", "__str__", "__format__", "__hash__", "__slots__", "__doc__", "__reduce__"
})  # fmt: skip
"""Defining only these does not make a subclass act otherwise than the library's class."""
NAMESPACE = Unknown("a `__dict__` or its like is kept, and changes together with the attributes", "use a copy of it")
"""Compare with `is`. No annotation makes it a plain dictionary, since a store into one would assign no field."""
_DEFAULTING = ("collections.defaultdict", "collections.Counter")


class Flows:
    def __init__(self, slots: Slots) -> None:
        self.slots, self.solver, self.classes, self.annotations = slots, slots.solver, slots.classes, slots.annotations
        self.joins = Joins(self.solver, self.classes)
        self.join, self.unite = self.joins.join, self.joins.unite
        self.suspects = Suspects(self.solver)
        self._displays: dict[Type, dict[str, Argument]] = {}
        self._taken_for: dict[Type, dict[ClassInfo, None]] = {}
        """The `TypedDict`s that each display has been taken for, which get whatever it comes to hold later."""
        self._surprising: dict[tuple[ClassInfo, ClassInfo], bool] = {}
        self._linking: set[tuple[Cell, Cell]] = set()

    def put(self, cell: Cell, value: Type) -> None:
        if cell.merged_into:
            cell = cell.root
        if value is cell.type or self.solver.is_finished:
            return
        if cell.declared is not None:
            value = self.flow(value, cell.declared)
        elif cell.fallback is not None:
            value = self._filled(value, cell.fallback)
        self.grow(cell, value)

    def grow(self, cell: Cell, value: Type) -> None:
        """Widens a cell, whatever its annotation says."""
        if value is NEVER or self.solver.is_finished:
            return
        if cell.merged_into:
            cell = cell.root
        if cell.is_writable_outside and cell.declared is None:
            value = self.join(value, self._as_outsiders_may_write(value))
        grown = self.join(cell.type, value)
        if grown is not cell.type:
            cell.type = grown
            self.solver.changed(cell)
            if cell.reach:
                self.solver.leaving.append((grown, cell.reach))

    def give_up(self, cell: Cell) -> None:
        """Code that is not seen may fill the cell."""
        cell = cell.root
        if cell.declared is None:
            self.grow(cell, cell.fallback or cell.doubt)

    def _as_outsiders_may_write(self, value: Type) -> Type:
        found: list[Type] = []
        for member in members(value):
            if isinstance(member, FunctionType | LibraryFunction):
                found.append(CallableType(UNKNOWN))
            elif isinstance(member, ClassObject):
                found.append(replace(member, is_exact=False))
            elif isinstance(member, Instance) and (member.literal is not None or member.refinements):
                found.append(Instance(member.cls, member.args))
            elif isinstance(member, TupleType):
                found.append(TupleType(tuple(self.join(i, self._as_outsiders_may_write(i)) for i in member.items)))
        return self.unite(found)

    def _filled(self, value: Type, fallback: Type) -> Type:
        if not is_unknown(value):
            return value
        return self.unite([*(member for member in members(value) if isinstance(member, NoneType)), fallback])

    def made(self, type_: Type, key: Hashable) -> Type:
        """The type of a value that an expression has just made, with a cell for what each new container holds."""
        if isinstance(type_, UnionType):
            return self.unite([self.made(member, key) for member in type_.members])
        if isinstance(type_, TupleType):
            return TupleType(tuple(self.made(item, (key, n)) for n, item in enumerate(type_.items)))
        if not isinstance(type_, Instance) or not type_.args or isinstance(type_.args[0], Contents):
            return type_
        args = [self.made(argument, (key, type_.cls, n)) for n, argument in enumerate(type_.args)]
        if type_.cls.name in CONTAINERS:
            cells = [self.slots.contents((key, type_.cls, n)) for n in range(len(args))]
            for cell, argument in zip(cells, args, strict=True):
                self.fill(Contents(cell=cell), Argument(argument), keeps_literals=True)
            args = [Contents(cell=cell) for cell in cells]
        return replace(type_, args=tuple(args))

    def as_instance(self, member: Type) -> Instance | None:
        if isinstance(member, TupleType):
            return self.annotations.instance("builtins.tuple", self.unite(member.items))
        return member if isinstance(member, Instance) else None

    def tuple_items(self, member: Type) -> tuple[Type, ...] | None:
        """Of a tuple of a known length, named or not."""
        if isinstance(member, TupleType):
            return member.items
        if not isinstance(member, Instance):
            return None
        if not self.classes.is_named_tuple(member.cls):
            return self.classes.library_items(member.cls)
        lineage = self.classes.ancestors(member.cls)
        owner = next(each for each in lineage if "typing.NamedTuple" in self.classes.heading(each).forms)
        return tuple(self.solver.read(self.slots.field(owner, name)) for name in self.classes.annotated_names(owner))

    def arguments_as(self, member: Type, ancestor: ClassInfo) -> tuple[Type, ...] | None:
        """The arguments of a value's type when it is seen as an instance of one of its ancestors."""
        items = self.tuple_items(member)
        instance = self.as_instance(member if items is None else TupleType(items))
        seen = self.classes.seen_as(instance, ancestor) if instance else None
        if instance is None or seen is None:
            return None
        found = tuple(map(self.solver.force, seen.args))
        if instance.cls is not ancestor and (instance.cls.module or instance.cls.name == "collections.Counter"):
            is_mapping = self.classes.inherits(instance.cls, "typing.Mapping")
            is_pair = len(found) == 2 or not is_mapping
            spilled = [self.solver.read(self._spill(instance.cls, n)) if is_pair else NEVER for n in range(len(found))]
            found = tuple(map(self.join, found, spilled))
        return found

    def _spill(self, cls: ClassInfo, position: int) -> Cell:
        """What is put into a subclass of a container against the arguments that its `class` line gives."""
        return self.slots.other((cls, position))

    def _note_insertion(self, cell: Cell, value: Type) -> None:
        """A `list[Any]` keeps no types, but its other names may be declared, and must learn what is put in."""
        if cell.declared is not None and is_unknown(cell.declared):
            simple = [member for member in members(value) if not parts_of(member) and not is_unknown(member)]
            self.put(self.slots.other(cell), self.plain(of_members(simple)))

    def insert(self, container: Type, *values: Type) -> None:
        self.insert_argument(container, *map(Argument, values))

    def store(self, cell: Cell, value: Argument) -> None:
        """The values of literals matter only to a cell that may be declared with them."""
        self.put(cell, (cell.root.declared and value.exact) or value.type)

    def is_declared(self, contents: Type) -> bool:
        return isinstance(contents, Contents) and contents.cell.root.declared is not None

    def fill(self, contents: Type, value: Argument, keeps_literals: bool = False) -> None:
        if isinstance(contents, Contents):
            if self.solver.current and contents.cell.declared is None:
                self.solver.writers[contents.cell][self.solver.current] = None
            is_exact = keeps_literals or self.is_declared(contents)
            self.store(contents.cell, value if is_exact else Argument(self.plain(value.type)))

    def note_display(self, made: Type, keys: Sequence[Argument], values: Sequence[Argument]) -> None:
        """Keeps the entries of a dictionary's display, in case it is taken for a `TypedDict`."""
        names = [key.node.value if isinstance(key.node, ast.Constant) else None for key in keys]
        for name, value in zip(names, values, strict=True):
            self.note_entry(name, value.type)
        if isinstance(made, Instance) and all(isinstance(name, str) for name in names):
            entries = dict(zip(map(str, names), values, strict=True))
            self._displays[made.args[0]] = entries
            for record in list(self._taken_for.get(made.args[0], ())):
                self._fill_record(record, entries)

    def note_entry(self, key: object, value: Type) -> None:
        if isinstance(key, str) and allows_none(value) and self.solver.current:
            self.put(self.slots.entries_named(self.solver.current.module.name, key), NONE)

    def note_keys(self, record: ClassInfo, given: Collection[str]) -> None:
        """An object of a `TypedDict` is made with only these keys."""
        for ancestor in self.classes.ancestors(record):
            for name in self.classes.body(ancestor):
                if name not in given:
                    self.solver.mark(Flag.MAY_LACK, (ancestor, name))

    def _take_as_record(self, instance: Instance, record: ClassInfo) -> None:
        entries = self._displays.get(instance.args[0]) if instance.args else None
        if entries is not None and record not in self._taken_for.setdefault(instance.args[0], {}):
            self._taken_for[instance.args[0]][record] = None
            self._fill_record(record, entries)

    def _fill_record(self, record: ClassInfo, entries: dict[str, Argument]) -> None:
        self.note_keys(record, entries)
        for name, value in entries.items():
            if owner := self.classes.field_owner(record, name):
                self.store(self.slots.field(owner, name), value)

    def insert_argument(self, container: Type, *values: Argument) -> None:
        """Puts an item, or a key and a value, into a container."""
        for member in members(container):
            view = self.annotations.library.named("typing.Mapping" if len(values) == 2 else "typing.Iterable")
            seen = self.classes.seen_as(member, view) if isinstance(member, Instance) else None
            if seen is None or not isinstance(member, Instance) or len(seen.args) != len(values):
                self.solver.lose(UnionType(tuple(value.type for value in values)))
                continue
            for position, (argument, value) in enumerate(zip(seen.args, values, strict=True)):
                if isinstance(argument, Contents):
                    self.fill(argument, value)
                    self._note_insertion(argument.cell.root, value.type)
                else:
                    self.grow(self._spill(member.cls, position), self.flow(value.exact or value.type, argument))

    def flow(self, value: Type, declared: Type) -> Type:
        """Lets a value go where a type is declared. Gives the part of it that the declaration does not hold."""
        if value is declared:
            return NEVER
        targets = members(declared)
        if is_unknown(declared):
            self.solver.lose(value)
            return NEVER
        excess: list[Type] = []
        for member in members(value):
            if member is NAMESPACE and self._may_be_mapping(declared):
                excess.append(member)
            if type(member) is Unknown or member in targets:
                continue
            related = [target for target in targets if self.is_related(member, target)]
            if len(related) > 1:
                related = [target for target in related if self.admits(target, member)] or related[:1]
            if len(related) == 1:
                excess.append(self._enter(member, related[0]))
            elif related:
                self.solver.lose(member)
            else:
                has_literals = any(isinstance(each, Instance) and each.literal is not None for each in targets)
                excess.append(member if has_literals else self.plain(member))
        return self.unite(excess)

    def _may_be_mapping(self, type_: Type) -> bool:
        return any(isinstance(m, Instance) and self.classes.inherits(m.cls, "typing.Mapping") for m in members(type_))

    def is_related(self, member: Type, target: Type) -> bool:
        """Whether a value is of a declared type's class, whatever it holds."""
        if isinstance(member, NoneType) or isinstance(target, NoneType):
            return member == target
        if isinstance(target, CallableType):
            if isinstance(member, Instance):
                return self.classes.is_opaque(member.cls) or bool(self.classes.definition(member.cls, "__call__"))
            return not isinstance(member, TupleType)
        if isinstance(target, ClassObject):
            return isinstance(member, ClassObject) and self._is_subclass(member.cls, target.cls)
        if isinstance(target, TupleType):
            items = self.tuple_items(member)
            return items is not None and len(items) == len(target.items)
        if not isinstance(target, Instance):
            return member == target
        if target.literal is not None:
            return isinstance(member, Instance) and (member.cls, member.literal) == (target.cls, target.literal)
        if isinstance(member, TupleType):
            return self._is_subclass(self.annotations.library.named("builtins.tuple"), target.cls)
        if isinstance(member, Instance):
            return self._is_subclass(member.cls, target.cls)
        return self.classes.is_protocol(target.cls) or target.cls.name.startswith("types.")

    def _is_subclass(self, cls: ClassInfo, target: ClassInfo) -> bool:
        classes = self.classes
        if classes.is_subclass(cls, target) or any(classes.inherits(cls, n) for n in _PROMOTIONS.get(target.name, ())):
            return True
        if classes.is_typed_dict(target):
            return classes.inherits(cls, "builtins.dict")
        if classes.is_protocol(target):
            return classes.is_opaque(cls) or all(classes.has_member(cls, n) for n in classes.protocol_members(target))
        return False

    def admits(self, declared: Type, value: Type, depth: int = 0) -> bool:
        """Whether nothing that is known of the value speaks against the type."""
        if is_unknown(declared) or isinstance(declared, Unknown) or depth > 3:  # a container may hold itself
            return True
        return all(
            isinstance(member, Unknown) or any(self._admits_one(target, member, depth) for target in members(declared))
            for member in members(value)
        )

    def _admits_one(self, target: Type, member: Type, depth: int) -> bool:
        if isinstance(target, Unknown):
            return True
        if not self.is_related(member, target):
            return False
        given: tuple[Type, ...] | None = ()
        if isinstance(target, TupleType):
            given = self.tuple_items(member)
        elif isinstance(target, Instance) and target.args:
            given = self.arguments_as(member, target.cls)
        pairs = zip(parts_of(target), given or (), strict=False)
        return all(self.admits(self.solver.force(wanted), part, depth + 1) for wanted, part in pairs)

    def _enter(self, member: Type, target: Type) -> Type:
        if isinstance(target, TupleType):
            excess = list(map(self.flow, self.tuple_items(member) or (), target.items))
            return NEVER if all(map(is_never, excess)) else TupleType(tuple(map(self.join, target.items, excess)))
        if isinstance(target, ClassObject) or _is_of_same_simple_class(member, target):
            return NEVER
        instance = self.as_instance(member)
        seen = self.classes.seen_as(instance, target.cls) if instance and isinstance(target, Instance) else None
        if instance is None or seen is None or not isinstance(target, Instance):
            if instance and isinstance(target, Instance) and self.classes.is_typed_dict(target.cls):
                self._take_as_record(instance, target.cls)
            self.solver.lose(member)  # it is taken for a callable, a protocol or a typed dictionary
            return self._implement(member, target) if isinstance(target, Instance) else NEVER
        if self.classes.is_protocol(target.cls) and target.cls.module:
            self.solver.lose(member)
        given = self.arguments_as(member, target.cls) or ()
        excess = []
        for position, (held, value, wanted) in enumerate(zip(seen.args, given, target.args, strict=False)):
            if isinstance(wanted, Contents):
                self._link(held, value, wanted.cell.root)
                excess.append(NEVER)
            else:
                if isinstance(held, Contents) and not is_unknown(wanted):
                    held.cell.root.hint = wanted
                    # Code that is given it only to read may yet test it for its class, and then fill it.
                    self.put(held.cell, self.solver.read(self._spill(instance.cls, position)))
                excess.append(self.flow(value, wanted))
        if self._acts_otherwise(instance.cls, target.cls):
            return member
        if all(map(is_never, excess)):
            return NEVER
        return replace(target, args=tuple(map(self.join, target.args, excess)))

    def _implement(self, member: Type, protocol: Instance) -> Type:
        """A value is taken for a protocol that it does not inherit from. Gives what the protocol's type lacks."""
        classes = self.classes
        if protocol.cls.module and classes.is_protocol(protocol.cls):
            if isinstance(member, Instance) and classes.is_protocol(member.cls):
                self.suspects.forward(member.cls, protocol.cls)
            else:
                self.suspects.add(protocol.cls, Suspect(member))
        elif isinstance(member, Instance) and classes.inherits(protocol.cls, "typing.Iterable") and protocol.args:
            generators = classes.functions(classes.definition(member.cls, "__iter__"))
            cells = [self.slots.yielded(function) for function in generators if function.is_generator]
            cells += map(self.slots.result, classes.functions(classes.definition(member.cls, "__next__")))
            if any(allows_none(self.solver.read(cell)) for cell in cells):
                return replace(protocol, args=(self.join(protocol.args[0], NONE), *protocol.args[1:]))
        return NEVER

    def _acts_otherwise(self, cls: ClassInfo, declared: ClassInfo) -> bool:
        """Whether code that is written for a class of the library would be surprised by this subclass."""
        if declared.module or cls is declared:
            return False
        if (cls, declared) not in self._surprising:
            self._surprising[cls, declared] = self._overrides_behaviour(cls, declared)
        return self._surprising[cls, declared]

    def _overrides_behaviour(self, cls: ClassInfo, declared: ClassInfo) -> bool:
        is_strict = self.classes.inherits(declared, "typing.Mapping") and declared.name not in _DEFAULTING
        if is_strict and self.classes.definition(cls, "__missing__"):
            return True
        own = (name for each in self.classes.ancestors(cls) for name in self.classes.body(each))
        return any(name not in _NO_BEHAVIOUR and self.classes.definition(declared, name) for name in own)

    def _link(self, held: Type, value: Type, wanted: Cell) -> None:
        """A mutable container gets a second name, so each name sees what is put in under the other."""
        source = held.cell.root if isinstance(held, Contents) else None
        if source is wanted or self.solver.is_finished or (source, wanted) in self._linking:
            return
        if source is None:
            self.fill(Contents(cell=wanted), Argument(value), keeps_literals=True)
            return
        self._linking.add((source, wanted))
        if source.declared is None and wanted.declared is not None and not is_unknown(wanted.declared):
            source.merged_into = wanted
            self.solver.changed(source)
            if source.reach:
                self.solver.leaving.append((Contents(cell=wanted), source.reach))
            self.solver.pending |= self.solver.writers.pop(source, {})
        else:
            self.put(wanted, value)
            self.put(source, self.solver.read(wanted))  # both have been read, so this is done again if either merges
            inserted = self.solver.read(self.slots.other(wanted))
            self.put(source, inserted)
            self._note_insertion(source, inserted)
        self._linking.remove((source, wanted))

    def narrowed(self, value: Type, cell: Cell) -> Type:
        """The type that a variable has just after this value was put into its cell."""
        declared = cell.root.declared
        if declared is None:
            return self._filled(value, cell.fallback) if cell.fallback else value
        if is_unknown(declared):
            return value
        found: list[Type] = []
        for member in members(value):
            related = [target for target in members(declared) if self.is_related(member, target)]
            if type(member) is Unknown:
                found.append(member if member is NAMESPACE and self._may_be_mapping(declared) else declared)
            elif len(related) == 1 and self._says_more(related[0], member):
                found.append(related[0])
            else:
                found.append(member)
        return self.unite(found)

    def _says_more(self, target: Type, member: Type) -> bool:
        if isinstance(target, Instance) and isinstance(member, Instance):
            if target.cls is member.cls and target.cls.name in CONTAINERS:
                return True
            if self.classes.is_typed_dict(target.cls):
                return True
            if self._acts_otherwise(member.cls, target.cls) or member.literal is not None:
                return False
        return bool(parts_of(target)) and self._has_gap(member) and self.admits(target, member)

    def _has_gap(self, type_: Type) -> bool:
        return any(is_unknown(self.solver.force(part)) or self._has_gap(part) for part in parts_of(type_))

    def plain(self, type_: Type) -> Type:
        """Without the values of literals and the bounds of refinements, which a container does not keep to."""
        for member in members(type_):
            if type(member) is Instance and (member.refinements or isinstance(member.literal, (str, int))):
                break
        else:
            return type_
        found = [Instance(m.cls) if isinstance(m, Instance) and not m.args else m for m in members(type_)]
        return of_members(list(dict.fromkeys(found)))


def _is_of_same_simple_class(member: Type, target: Type) -> bool:
    """The commonest flow by far, of a number or a text to its own type, which has no effect."""
    if type(member) is not Instance or type(target) is not Instance:
        return False
    return member.cls is target.cls and not target.args and not target.cls.module
