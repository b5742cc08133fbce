"""The standard library's names, as its stubs in typeshed declare them. A stub is read when it is first needed."""

from __future__ import annotations

import ast
import sys
from dataclasses import dataclass

from hornbeam.frontends.python.semantic import stub_files
from hornbeam.frontends.python.semantic.stub_files import Definition, Imported
from hornbeam.frontends.python.semantic.symbols import ClassInfo

_MAX_IMPORT_CHAIN = 20  # stubs re-export a name three or four times at most, so more means a cycle
_SAME_MODULE = {"typing_extensions": "typing"}


@dataclass(eq=False, slots=True)
class Stub:
    """A class, function, variable or alias where a stub defines it."""

    module: str
    name: str
    nodes: list[ast.AST]
    """Several for an overloaded function or a property with a setter."""
    definition: Definition
    owner: ClassInfo | None = None


def is_standard(dotted: str) -> bool:
    top = dotted.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("_typeshed", "typing_extensions")


def names_in(module: str) -> dict[str, Definition | Imported] | None:
    return stub_files.names_in(module) if is_standard(module) else None


def exported_names(module: str) -> list[str] | None:
    """What `from module import *` binds."""
    return stub_files.exported_names(module) if is_standard(module) else None


class Library:
    def __init__(self) -> None:
        self._found: dict[str, Stub | str | None] = {}
        self._classes: dict[Stub, ClassInfo] = {}
        self._stubs: dict[ClassInfo, Stub] = {}
        self._named: dict[str, ClassInfo] = {}
        self._members: dict[tuple[ClassInfo, str], Stub | None] = {}

    def find(self, dotted: str, depth: int = 0) -> Stub | str | None:
        """What a dotted name leads to: a definition, or the name of a module."""
        if dotted not in self._found:
            self._found[dotted] = self._search(dotted, depth) if depth < _MAX_IMPORT_CHAIN else None
        return self._found[dotted]

    def _search(self, dotted: str, depth: int) -> Stub | str | None:
        if not is_standard(dotted):
            return None
        prefix, _, name = dotted.rpartition(".")
        if not prefix:
            return dotted
        home = self.find(prefix, depth + 1)
        if isinstance(home, Stub):
            if isinstance(node := home.nodes[0], ast.AnnAssign) and isinstance(node.annotation, ast.Name):
                return self.find(f"{home.module}.{node.annotation.id}.{name}", depth + 1)
            cls = self.class_of(home)
            return self.member(cls, name) if cls else None
        if home is None:
            return None
        if home in _SAME_MODULE and (same := self.find(f"{_SAME_MODULE[home]}.{name}", depth + 1)):
            return same
        found = (names_in(home) or {}).get(name)
        if isinstance(found, Definition):
            if isinstance(found.nodes[0], ast.Assign) and names_in(f"{home}.{name}") is not None:
                return f"{home}.{name}"  # as `os.path` is written
            return Stub(home, name, found.nodes, found)
        if found and found.name is None:
            return found.module
        if found and (found.module, found.name) != (home, name):
            return self.find(f"{found.module}.{found.name}", depth + 1)
        return f"{home}.{name}" if names_in(f"{home}.{name}") is not None else None

    def canonical(self, dotted: str) -> str:
        """One name for each thing, however it was imported. Most names that matter need no stub to be read."""
        home, _, name = dotted.rpartition(".")
        return f"{_SAME_MODULE[home]}.{name}" if home in _SAME_MODULE else dotted

    def class_of(self, stub: Stub) -> ClassInfo | None:
        node = stub.nodes[0]
        if not isinstance(node, ast.ClassDef):
            return None
        if stub not in self._classes:
            plain = stub.module.removeprefix("_")  # `_struct.Struct` is known as `struct.Struct`
            module = (
                plain if plain in sys.stdlib_module_names and self.find(f"{plain}.{stub.name}") is stub else stub.module
            )
            cls = self._classes[stub] = ClassInfo(f"{module}.{stub.name}", None, node)
            self._stubs[cls] = stub
            self._named.setdefault(cls.name, cls)
        return self._classes[stub]

    def named(self, dotted: str) -> ClassInfo:
        """A class with no stub, such as `numpy.ndarray`, has no members."""
        if dotted not in self._named:
            stub = self.find(dotted)
            cls = self.class_of(stub) if isinstance(stub, Stub) else None
            self._named[dotted] = cls or ClassInfo(dotted, None, None)
        return self._named[dotted]

    def stub_of(self, cls: ClassInfo) -> Stub | None:
        return self._stubs.get(cls)

    def member(self, cls: ClassInfo, name: str) -> Stub | None:
        """What the class itself defines."""
        if (cls, name) not in self._members:
            home = self._stubs.get(cls)
            found = home.definition.members.get(name) if home else None
            stub = Stub(home.module, name, found.nodes, found, cls) if home and isinstance(found, Definition) else None
            self._members[cls, name] = stub
        return self._members[cls, name]
