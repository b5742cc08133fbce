"""What can make a value hash or compare differently, so that a test with `in` no longer speaks of it."""

from __future__ import annotations

import ast
from functools import cached_property

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.fields import Fields
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import KeyChange, Mutability
from hornbeam.frontends.python.semantic.slots import CONTAINERS
from hornbeam.frontends.python.semantic.symbols import ClassInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import Instance, Type, Unknown, members

_MUTABLE = CONTAINERS | words("builtins.bytearray")


class Keys:
    def __init__(self, analysis: Analysis, fields: Fields) -> None:
        self.analysis, self.classes, self.fields = analysis, analysis.classes, fields
        self._compared: dict[ClassInfo, list[str]] = {}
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
        return {name for cls in self.analysis.syntax.classes.values() for name in self._compared_by(cls)}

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
        for name in self._compared_by(cls):
            if owner := self.classes.field_owner(cls, name):
                is_fixed = self.fields.mutability(cls, name) is Mutability.FIXED
                held = self.fields.exports.export(self.analysis.slots.field(owner, name).root.type)
                found = max(found, self.change_of(held, seen), KeyChange.NEVER if is_fixed else KeyChange.BY_FIELDS)
        return found

    def _compared_by(self, cls: ClassInfo) -> list[str]:
        """The attributes that its equality and its hash may read, also through its other methods."""
        if cls not in self._compared:
            classes, lineage = self.classes, self.classes.ancestors(cls)
            names = dict.fromkeys(["__eq__", "__hash__"])
            if any(self._has_generated_equality(ancestor) for ancestor in lineage):
                names |= dict.fromkeys(name for ancestor in lineage for name in classes.own_fields(ancestor))
            pending = list(names)
            for name in pending:
                for method in (
                    each for ancestor in lineage for each in classes.functions(classes.body(ancestor).get(name))
                ):
                    read = self._attributes_in(method.node, cls)
                    pending += [each for each in read if each not in names]
                    names |= read
            self._compared[cls] = [name for name in names if classes.field_owner(cls, name)]
        return self._compared[cls]

    def _has_generated_equality(self, cls: ClassInfo) -> bool:
        """A decorator or a base that is not known may give it one, as a dataclass has."""
        heading = self.classes.heading(cls)
        is_dataclass = heading.dataclass is not None and self.classes.option(cls, "eq", True) is not False
        return cls.module is not None and (is_dataclass or heading.is_opaque or "typing.NamedTuple" in heading.forms)

    def _attributes_in(self, code: ast.AST, cls: ClassInfo) -> dict[str, None]:
        found: dict[str, None] = {}
        for node in walk(code):
            match node:
                case ast.Attribute(attr="__dict__") | ast.Name("vars" | "getattr" | "astuple"):
                    found |= dict.fromkeys(
                        n for each in self.classes.ancestors(cls) for n in self.classes.own_fields(each)
                    )
                case ast.Attribute():
                    found[self.analysis.syntax.attribute_name(node)] = None
                case ast.Name("str" | "repr" | "tuple" | "len" as builtin):
                    found["__iter__" if builtin == "tuple" else f"__{builtin}__"] = None
        return found
