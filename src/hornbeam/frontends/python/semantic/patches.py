"""What the project's tests assign through `mock.patch`, `mocker.patch` and `monkeypatch`.

A stand-in for a function, a class or a module is taken to behave as the original does, and a mock keeps to the type
of what it replaces. Otherwise one test would make a name unknown in all the project, and so hide the `None` it gives.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.facts import Reading
from hornbeam.frontends.python.semantic.joins import of_members
from hornbeam.frontends.python.semantic.members import Members
from hornbeam.frontends.python.semantic.names import Package
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    ClassObject,
    Instance,
    ModuleType,
    TupleType,
    Type,
    Unknown,
    members,
)

_MOCKS = "unittest.mock."


def patcher_of(node: ast.Call, callee: Type) -> str:
    """Fixtures have no known types, so these go by their names. Empty for any other call."""
    match node.func:
        case ast.Attribute(ast.Name("patch") | ast.Attribute(attr="patch"), "object" | "multiple" | "dict" as form):
            return form
        case ast.Attribute(attr="patch" | "setattr" | "delattr" as name) | ast.Name("patch" as name):
            return name if isinstance(callee, Unknown | Instance) else ""
    return "patch" if isinstance(callee, Instance) and callee.cls.name == "unittest.mock._patcher" else ""


class Patches:
    def __init__(self, lookups: Members, reading: Reading) -> None:
        self.members, self.reading, self.outside, self.solver = lookups, reading, lookups.outside, lookups.solver

    def apply(self, patcher: str, arguments: Sequence[Argument]) -> None:
        keywords = {argument.keyword: argument for argument in arguments if argument.keyword}
        given = [argument for argument in arguments if not argument.keyword]
        given += [
            keywords[name] for name in ("target", "in_dict", "attribute", "name", "new", "value") if name in keywords
        ]
        if not given:
            return
        target, *rest = given
        path = self._text(target)
        if patcher == "multiple":
            for name, value in keywords.items():
                self._assign(self._at(path) if path else target.type, name, value)
        elif patcher == "dict":
            owner, _, name = path.rpartition(".")
            self.solver.lose(self.members.take(self._at(owner), name, None).type)
        elif path:
            owner, _, name = path.rpartition(".")
            self._assign(self._at(owner), name, rest[0] if rest else None)
        elif name := _last_name(target.node):
            self._assign(self._modules_with(name), name, rest[0] if rest else None)
        elif rest and (name := self._text(rest[0])):
            self._assign(target.type, name, rest[1] if rest[1:] else None)
        elif rest and patcher != "patch":
            self._assign_any(target.type)

    def _text(self, argument: Argument) -> str:
        known = self.reading.constant(argument.node) if argument.node else None
        return known.value if known and isinstance(known.value, str) else ""

    def _at(self, path: str) -> Type:
        """What a dotted name leads to, if it starts with a module of the project."""
        parts = path.split(".")
        for length in range(len(parts), 0, -1) if all(map(str.isidentifier, parts)) else ():
            if paths := self.members.names.workspace.find(self.reading.module.path, ".".join(parts[:length])):
                found = of_members([self.outside.module_type(Package(each)) for each in paths])
                for name in parts[length:]:
                    found = self.members.read(found, name).type
                return found
        return NEVER

    def _modules_with(self, name: str) -> Type:
        modules = (binding.function.module for binding in self.outside.module_variables(name))
        return of_members([self.outside.module_type(Package(module.path)) for module in modules])

    def _assign(self, owners: Type, name: str, value: Argument | None) -> None:
        new = of_members([each for each in members(value.type if value else NEVER) if _is_data(each) or each == NONE])
        for owner in members(owners):
            old = self.members.read(owner, name).type
            if NONE in members(new) or any(_is_data(m) or isinstance(m, Unknown) or m == NONE for m in members(old)):
                if not isinstance(owner, ModuleType):
                    self.solver.mark(Flag.SET_BY_NAME, name)
                self.members.write(owner, name, Argument(new))

    def _assign_any(self, owners: Type) -> None:
        """The name is computed, as in a loop over several settings."""
        for owner in members(owners):
            if isinstance(owner, ModuleType) and (module := self.outside.module_of(owner)):
                for name in self.members.names.scope_of(module).names:
                    self._assign(owner, name, None)
            elif isinstance(owner, Instance | ClassObject) and owner.cls.module:
                self.members.tamper(owner.cls, Flag.OVERWRITTEN)
                for name in self.members.classes.body(owner.cls):
                    self._assign(owner, name, None)


def _is_data(member: Type) -> bool:
    return isinstance(member, TupleType) or (isinstance(member, Instance) and not member.cls.name.startswith(_MOCKS))


def _last_name(node: ast.expr | None) -> str:
    """Of a dotted name whose start is computed, as in `f"{config.__name__}.LIMIT"`."""
    match node:
        case ast.JoinedStr([*_, ast.Constant(str(text))]) | ast.BinOp(_, ast.Add(), ast.Constant(str(text))):
            return text.rpartition(".")[2] if "." in text else ""
    return ""
