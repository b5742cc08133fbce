"""The least type that holds the values of two others. Types cannot grow for ever, so that loops come to an end."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from hornbeam.frontends.python.semantic.cells import Contents, Solver
from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.generics import depth_of
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    ModuleType,
    NoneType,
    TupleType,
    Type,
    UnionType,
    Unknown,
    members,
)

_MAX_MEMBERS = 100  # room for a table of handlers, or for the node classes of a parser
_MAX_CONTAINERS = 8  # of one class in a union; more are made by a helper that all the project calls
_MAX_TUPLE_LENGTHS = 4
_MAX_DEPTH = 5  # deeper types come only from recursion, as in `chain = (item, chain)`
_NEVER_MERGED = (FunctionType, LibraryFunction, ModuleType)
_TOO_VARIED = Unknown("a value may have too many different types", "annotate it")
_TOO_DEEP = Unknown("a value's type nests too deeply", "annotate it")


def is_never(type_: Type) -> bool:
    return type(type_) is UnionType and not type_.members


def is_unknown(type_: Type) -> bool:
    return Unknown in map(type, type_.members) if type(type_) is UnionType else type(type_) is Unknown


def of_members(found: list[Type]) -> Type:
    return found[0] if len(found) == 1 else UnionType(tuple(found)) if found else NEVER


class Joins:
    def __init__(self, solver: Solver, classes: Classes) -> None:
        self.solver, self.classes = solver, classes

    def join(self, old: Type, new: Type) -> Type:
        """Gives `old` itself if that holds `new`. What an unknown type absorbs is lost."""
        if old is new or new is NEVER:
            return old
        if old is NEVER or is_never(old):
            return old if is_never(new) else new
        if type(old) is type(new) and old == new:
            return old
        found = list(members(old))
        for member in members(new):
            if member not in found:
                self._add(found, member)
        if len(found) > _MAX_MEMBERS:
            self._add(found, _TOO_VARIED)
        return old if tuple(found) == members(old) else of_members(found)

    def unite(self, types: Iterable[Type]) -> Type:
        found: Type = NEVER
        for type_ in types:
            if type_ is not found:
                found = self.join(found, type_)
        return found

    def bounded(self, type_: Type) -> Type:
        if depth_of(type_) <= _MAX_DEPTH:
            return type_
        self.solver.lose(type_)
        return _TOO_DEEP

    def _add(self, found: list[Type], new: Type) -> None:
        if isinstance(new, NoneType):
            found.append(new)
        elif type(new) is Unknown:
            self.solver.lose(UnionType(tuple(found)))
            found[:] = [new, NONE] if NONE in found else [new]
        elif Unknown in map(type, found):
            self.solver.lose(new)
        elif type(new) in _NEVER_MERGED:
            found.append(new)
        else:
            for position, old in enumerate(found):
                if (merged := self._merged(old, new)) is not None:
                    found[position] = merged
                    if merged is not old:
                        found[:] = [m for m in found if m is merged or not self._covers(merged, m)]
                    return
            found.append(new)
            self._limit(found, new)

    def _covers(self, wide: Type, narrow: Type) -> bool:
        if isinstance(wide, ClassObject) and isinstance(narrow, ClassObject):
            return not wide.is_exact and self.classes.is_subclass(narrow.cls, wide.cls)
        if not isinstance(wide, Instance) or not isinstance(narrow, Instance):
            return False
        if wide.args or wide.literal is not None or wide.refinements:
            return False
        # A project's subclass of `str` may behave differently, so it is kept beside `str`.
        is_same_side = wide.cls.module is not None or narrow.cls.module is None
        return is_same_side and self.classes.is_subclass(narrow.cls, wide.cls)

    def _merged(self, old: Type, new: Type) -> Type | None:
        """One member in place of the two, where that loses little."""
        if type(old) is Instance and type(new) is Instance and not self.classes.are_kin(old.cls, new.cls):
            return None
        if self._covers(old, new):
            return old
        if self._covers(new, old):
            return new
        if isinstance(old, Instance) and isinstance(new, Instance) and old.cls is new.cls:
            return self._merged_instances(old, new)
        if isinstance(old, TupleType) and isinstance(new, TupleType) and len(old.items) == len(new.items):
            items = tuple(map(self.join, old.items, new.items))
            return old if items == old.items else TupleType(items)
        if isinstance(old, CallableType) and isinstance(new, CallableType):
            return CallableType(self.join(old.result, new.result))
        if isinstance(new, TupleType) and isinstance(old, Instance) and old.cls.name == "builtins.tuple":
            return Instance(old.cls, (self.unite([*old.args, *new.items]),))
        return None

    def _merged_instances(self, old: Instance, new: Instance) -> Instance | None:
        if old.literal != new.literal:
            return None
        if any(isinstance(argument, Contents) for argument in old.args):
            for mine, theirs in zip(old.args, new.args, strict=False):
                for one, other in ((mine, theirs), (theirs, mine)):
                    if isinstance(one, Contents) and (one.cell.hint is None or is_never(self._peek(one.cell.hint))):
                        one.cell.hint = other
            return None
        if any(isinstance(argument, Contents) for argument in new.args):
            if not all(map(is_unknown, old.args)):
                return None
            self.solver.lose(new)
            return old
        shared = tuple(refinement for refinement in old.refinements if refinement in new.refinements)
        merged = replace(old, args=tuple(map(self.join, old.args, new.args)), refinements=shared)
        return old if merged == old else merged

    @staticmethod
    def _peek(argument: Type) -> Type:
        return argument.cell.root.type if isinstance(argument, Contents) else argument

    def _limit(self, found: list[Type], new: Type) -> None:
        if isinstance(new, Instance) and new.args:
            alike: list[Type] = [m for m in found if isinstance(m, Instance) and m.cls is new.cls and m.literal is None]
            if len(alike) > _MAX_CONTAINERS:
                self.solver.lose(UnionType(tuple(alike)))
                found[:] = [m for m in found if m not in alike] + [Instance(new.cls, (_TOO_VARIED,) * len(new.args))]
        elif isinstance(new, TupleType):
            tuples = [member for member in found if isinstance(member, TupleType)]
            if len(tuples) > _MAX_TUPLE_LENGTHS:
                item = self.unite(item for each in tuples for item in each.items)
                found[:] = [m for m in found if m not in tuples]
                self._add(found, self.classes.annotations.instance("builtins.tuple", item))
