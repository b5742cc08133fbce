"""The fields and methods of a class, where nothing in the analysed files can make them mean something else."""

from __future__ import annotations

import ast
from functools import cached_property, lru_cache

from hornbeam.frontends.python.modules import Declared
from hornbeam.frontends.python.scopes import Definition, Scope, own_nodes

_PLAIN_BASES = {"builtins.object", "typing.Generic", "abc.ABC"}
_DATACLASS = "dataclasses.dataclass"
_PLAIN_DECORATORS = {_DATACLASS, "typing.final", "functools.total_ordering"}
_HOOKS = {"__getattribute__", "__getattr__", "__setattr__", "__delattr__"}


def callee_of(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Subscript) else node


class Class:
    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.module = declared.module
        self.node: ast.ClassDef = declared.node
        self.scope = Scope(self.node.body)
        self.decorators = {self.module.foreign_name(callee_of(d)): d for d in self.node.decorator_list}
        self._overridden = self.module.project.index.overridden(self.node.name)

    @cached_property
    def lineage(self) -> list[Class]:
        """This class and its bases, nearest first; none if attributes may not work in the usual way."""
        self.__dict__["lineage"] = []  # a class that inherits from itself
        bases = [callee_of(b) for b in self.node.bases if self.module.foreign_name(callee_of(b)) not in _PLAIN_BASES]
        hooked = _HOOKS & (self.scope.bindings.keys() | self._overridden)
        if hooked or self.node.keywords or self.decorators.keys() - _PLAIN_DECORATORS or len(bases) > 1:
            return []
        if not bases:
            return [self]
        base = self.module.resolve(bases[0])
        inherited = class_of(base).lineage if isinstance(base, Declared) and isinstance(base.node, ast.ClassDef) else []
        return [self, *inherited] if inherited else []

    def defines(self, name: str) -> bool:
        """Whether an instance, perhaps of a subclass, may find the name in its class."""
        return name in self._overridden or any(name in class_.scope.bindings for class_ in self.lineage)

    @cached_property
    def fields(self) -> dict[str, tuple[Class, ast.expr]]:
        """The annotated attributes, each with the class that annotates it."""
        found: dict[str, tuple[Class, ast.expr]] = {}
        for class_ in reversed(self.lineage):
            found |= {name: (class_, annotation) for name, annotation in class_.scope.annotations.items()}
            for method in class_.node.body:
                for node in own_nodes(method.body) if isinstance(method, Definition) else ():
                    match node:
                        case ast.AnnAssign(ast.Attribute(ast.Name("self"), name), annotation):
                            found.setdefault(name, (class_, annotation))
        return {name: found[name] for name in found if self.is_plain_attribute(name)}

    def is_plain_attribute(self, name: str) -> bool:
        """Whether reading and writing it runs no code."""
        if name in self._overridden or name.startswith("__"):
            return False
        return all(name not in class_.scope.bindings or class_._has_plain_default(name) for class_ in self.lineage)

    def default(self, name: str) -> ast.expr | None:
        for statement in self.node.body:
            match statement:
                case ast.AnnAssign(ast.Name(id), _, value) | ast.Assign([ast.Name(id)], value) if id == name:
                    return value
        return None

    def _has_plain_default(self, name: str) -> bool:
        value = self.default(name) if len(self.scope.bindings[name]) == 1 else None
        if value is None:
            return False
        return bool(self.module.constant(value)) or self.module.foreign_name(callee_of(value)) == "dataclasses.field"

    def method(self, name: str, exact: bool = False) -> Declared | None:
        """The `def` that a call reaches. For an `exact` class, subclasses do not matter."""
        index = self.module.project.index
        if name in index.stored or name in index.rebound or (name in self._overridden and not exact):
            return None
        if name.startswith("__") and not name.endswith("__"):
            return None
        for class_ in self.lineage:
            if bindings := class_.scope.bindings.get(name):
                is_def = len(bindings) == 1 and isinstance(bindings[0], Definition) and bindings[0] in class_.node.body
                return Declared(class_.module, bindings[0], class_.declared) if is_def else None
        return None

    @cached_property
    def is_frozen(self) -> bool:
        calls = [d for class_ in self.lineage for d in class_.decorators.values() if isinstance(d, ast.Call)]
        return any(keyword.arg == "frozen" for call in calls for keyword in call.keywords)

    @cached_property
    def is_simple_dataclass(self) -> bool:
        """Whether the constructor does nothing but store its arguments, in the order of `fields`."""
        if not self.lineage or any(self.defines(name) for name in ("__init__", "__new__", "__post_init__")):
            return False
        names = [name for class_ in reversed(self.lineage) for name in class_.scope.annotations]
        text = " ".join(ast.unparse(s) for c in self.lineage for s in c.node.body if isinstance(s, ast.AnnAssign))
        text += " ".join(ast.unparse(d) for class_ in self.lineage for d in class_.node.decorator_list)
        special = any(word in text for word in ("ClassVar", "InitVar", "KW_ONLY", "kw_only", "init="))
        return names == list(self.fields) and not special and all(_DATACLASS in c.decorators for c in self.lineage)


@lru_cache(maxsize=1024)
def class_of(declared: Declared) -> Class:
    return Class(declared)
