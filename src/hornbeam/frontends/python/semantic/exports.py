"""Types as the later passes see them: with no cells in them, and with named tuples as tuples."""

from __future__ import annotations

from dataclasses import replace

from hornbeam.frontends.python.semantic.cells import Cell, Contents
from hornbeam.frontends.python.semantic.flows import Flows
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.types import (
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
    union,
)

_MAX_DEPTH = 6  # a container may hold itself
_WITHOUT_PARTS = (Unknown, NoneType, FunctionType, ClassObject, ModuleType)
_NO_VALUE = Unknown("nothing in the project gives this a value", "annotate it")
_TOO_DEEP = Unknown("a value's type nests too deeply", "annotate it")


class Exports:
    def __init__(self, flows: Flows) -> None:
        self.flows, self.classes = flows, flows.classes
        self._exported: dict[tuple[int, int], tuple[Type, Type]] = {}
        """Each original is kept, so that no other object takes its identity."""
        self._contents: dict[tuple[Cell, int], Type] = {}

    def export(self, type_: Type, depth: int = 0) -> Type:
        """Known by identity, since equal unknown types may have different causes."""
        if type(type_) in _WITHOUT_PARTS:
            return type_
        key = id(type_), depth
        if key not in self._exported:
            self._exported[key] = type_, self._export(type_, depth)
        return self._exported[key][1]

    def _export(self, type_: Type, depth: int) -> Type:
        if isinstance(type_, Instance):
            if type_.cls.module and self.classes.is_named_tuple(type_.cls) and depth < _MAX_DEPTH:
                return TupleType(self._all(self.flows.tuple_items(type_) or (), depth), type_.cls)
            if not type_.cls.module and (items := self.classes.library_items(type_.cls)):
                return TupleType(self._all(items, depth), type_.cls)
            return replace(type_, args=self._all(type_.args, depth)) if type_.args else type_
        if isinstance(type_, UnionType):
            return _NO_VALUE if is_never(type_) else union(self.export(member, depth) for member in type_.members)
        if isinstance(type_, Contents):
            key = type_.cell.root, depth
            if key not in self._contents:
                self._contents[key] = self.export(key[0].type, depth) if depth < _MAX_DEPTH else _TOO_DEEP
            return self._contents[key]
        if isinstance(type_, TupleType):
            return TupleType(self._all(type_.items, depth), type_.cls)
        if isinstance(type_, CallableType):
            return CallableType(self.export(type_.result, depth + 1))
        if isinstance(type_, LibraryFunction) and type_.receiver:
            return LibraryFunction(type_.name, self.export(type_.receiver, depth))
        if isinstance(type_, Unknown) and type(type_) is not Unknown:
            return Unknown(type_.cause, type_.advice)
        return type_

    def _all(self, types: tuple[Type, ...], depth: int) -> tuple[Type, ...]:
        return tuple(self.export(type_, depth + 1) for type_ in types)


def imported(type_: Type) -> Type:
    """The way back, for a type that a later pass asks about."""
    return union(Instance(m.cls) if isinstance(m, TupleType) and m.cls else m for m in members(type_))
