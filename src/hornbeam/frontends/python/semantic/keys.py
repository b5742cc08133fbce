"""What can make a value hash or compare differently, so that a test with `in` no longer speaks of it."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import NamedTuple

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.fields import Fields
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import KeyChange, Mutability
from hornbeam.frontends.python.semantic.slots import CONTAINERS
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NEVER, FunctionType, Instance, Type, Unknown, members

_MUTABLE = CONTAINERS | words("builtins.bytearray")


class _Field(NamedTuple):
    holder: ClassInfo
    name: str


class Keys:
    def __init__(self, analysis: Analysis, fields: Fields) -> None:
        self.analysis, self.classes, self.fields = analysis, analysis.classes, fields
        self._compared: dict[ClassInfo, list[_Field]] = {}
        self._changes: dict[ClassInfo, KeyChange] = {}

    def change_of(self, type_: Type, seen: set[ClassInfo] | None = None) -> KeyChange:
        """`seen` has the classes that are accounted for already."""
        found = KeyChange.NEVER
        for member in members(type_):
            if isinstance(member, Unknown):
                found = max(found, self._of_unknown)
            elif isinstance(member, Instance) and member.cls.name in _MUTABLE:
                return KeyChange.ANY_TIME
            elif isinstance(member, Instance) and member.cls.module:
                found = max(found, *(self._of_class(cls, seen) for cls in self.classes.family(member.cls)))
            else:
                found = max([found, *(self.change_of(part, seen) for part in parts_of(member))])
        return found

    @cached_property
    def compared_names(self) -> set[str]:
        return {name for cls in self.analysis.syntax.classes.values() for _, name in self._compared_by(cls)}

    @cached_property
    def _of_unknown(self) -> KeyChange:
        """It may be an object of any class whose compared fields the project assigns after making it."""
        is_changed = any(
            not isinstance(node.ctx, ast.Load) and not self.classes.is_constructor(function)
            for name in self.compared_names
            for function, node in self.analysis.syntax.attributes.get(name, ())
        )
        return KeyChange.BY_FIELDS if is_changed else KeyChange.NEVER

    def _of_class(self, cls: ClassInfo, seen: set[ClassInfo] | None) -> KeyChange:
        if seen is None:
            if cls not in self._changes:
                self._changes[cls] = self._of_class(cls, set())
            return self._changes[cls]
        if cls in seen:
            return KeyChange.NEVER
        seen.add(cls)
        if any(ancestor.name in _MUTABLE for ancestor in self.classes.ancestors(cls)):
            return KeyChange.ANY_TIME
        found = KeyChange.NEVER
        for holder, name in self._compared_by(cls):
            if owner := self.classes.field_owner(holder, name):
                is_fixed = self.fields.mutability(holder, name) is Mutability.FIXED
                held = self.fields.exports.export(self.analysis.slots.field(owner, name).root.type)
                found = max(found, self.change_of(held, seen), KeyChange.NEVER if is_fixed else KeyChange.BY_FIELDS)
        return found

    def _compared_by(self, cls: ClassInfo) -> list[_Field]:
        """The fields that its equality and its hash may read, also through other functions and in other objects."""
        if cls not in self._compared:
            members_read = [_Field(cls, "__eq__"), _Field(cls, "__hash__")]
            if any(map(self._has_generated_equality, self.classes.ancestors(cls))):
                members_read += self._all_fields(cls)
            seen: set[FunctionInfo] = set()
            for holder, name in members_read:
                functions = self._methods(holder, name)
                for function in functions:
                    if function not in seen and not self.classes.is_constructor(function):
                        seen.add(function)
                        members_read += [each for each in self._read_by(function, cls) if each not in members_read]
                        functions += (callee for each in self.analysis.facts[function].uses.values() for callee in each)
            self._compared[cls] = [each for each in members_read if self.classes.field_owner(*each)]
        return self._compared[cls]

    def _methods(self, cls: ClassInfo, name: str) -> list[FunctionInfo]:
        """Also one that has another name, as after `__hash__ = digest`."""
        found = []
        for binding in filter(None, (self.classes.body(each).get(name) for each in self.classes.ancestors(cls))):
            held = members(self.analysis.slots.variable(binding).root.type)
            found += self.classes.functions(binding) + [m.function for m in held if isinstance(m, FunctionType)]
        return found

    def _all_fields(self, cls: ClassInfo) -> list[_Field]:
        return [_Field(cls, name) for each in self.classes.ancestors(cls) for name in self.classes.own_fields(each)]

    def _has_generated_equality(self, cls: ClassInfo) -> bool:
        """A decorator or a base that is not known may give it one, as a dataclass has."""
        heading = self.classes.heading(cls)
        is_dataclass = heading.dataclass is not None and self.classes.option(cls, "eq", True) is not False
        return cls.module is not None and (is_dataclass or heading.is_opaque or "typing.NamedTuple" in heading.forms)

    def _read_by(self, function: FunctionInfo, cls: ClassInfo) -> dict[_Field, None]:
        """An attribute of an object of unknown type is taken to be one of this class."""
        facts, found = self.analysis.facts[function], list[_Field]()
        for node in walk(function.node):
            match node:
                case ast.Attribute(attr="__dict__") | ast.Name("vars" | "getattr" | "astuple" | "asdict"):
                    found += self._all_fields(cls)
                case ast.Attribute():
                    holders = facts.attributes[node].classes if node in facts.attributes else ()
                    found += (_Field(each, self.analysis.syntax.attribute_name(node)) for each in (cls, *holders))
                case ast.Name("tuple" | "list" | "frozenset" | "sorted") | ast.comprehension() | ast.For():
                    found.append(_Field(cls, "__iter__"))
                case ast.Name("str" | "repr" | "format") | ast.FormattedValue() | ast.BinOp(op=ast.Mod()):
                    found += (_Field(cls, name) for name in ("__str__", "__repr__", "__format__"))
                case ast.Name("len" | "int" | "float" | "bytes" as builtin):
                    found.append(_Field(cls, f"__{builtin}__"))
                case ast.Call() if node in facts.calls and facts.calls[node].dispatch.is_open:
                    given = (member for each in node.args for member in members(facts.types.get(each, NEVER)))
                    for each in given:  # such as an `attrgetter`, which may read any field
                        found += self._all_fields(each.cls) if isinstance(each, Instance) and each.cls.module else ()
        return dict.fromkeys(found)
