"""The type of a name or an attribute that is defined outside the project."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic import stubs
from hornbeam.frontends.python.semantic.annotations import ARRAY
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.inference import Inference
from hornbeam.frontends.python.semantic.interface import AttributeKind
from hornbeam.frontends.python.semantic.names import External
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.traits import Role
from hornbeam.frontends.python.semantic.types import (
    ClassObject,
    Instance,
    LibraryFunction,
    ModuleType,
    Type,
    Unknown,
    without_none,
)

ARRAY_MAKERS = frozenset(
    f"numpy.{name}"
    for name in words("zeros ones empty full zeros_like ones_like empty_like full_like array asarray arange eye")
)
_FOREIGN_FUNCTIONS = ARRAY_MAKERS | {"hypothesis.assume"}
_FOREIGN_MODULES = ("numpy", "hypothesis")
TYPE_FORM = Unknown("a type is used as a value")
"""Compare with `is`: it marks `Optional`, `list[int]` and the like, whose subscripts are no claims."""


class LibraryValues:
    def __init__(self, inference: Inference) -> None:
        self.inference, self.annotations, self.library = inference, inference.annotations, inference.library
        self.solver, self.classes = inference.solver, inference.classes
        self._named: dict[str, Type] = {}

    def patch(self, dotted: str) -> None:
        is_new_builtin = dotted.startswith("builtins.") and self.library.find(dotted) is None
        if is_new_builtin or isinstance(self.named(dotted), LibraryFunction | ClassObject):
            self.solver.mark(Flag.PATCHED, dotted)

    def named(self, dotted: str) -> Type:
        if self.solver.has(Flag.PATCHED, dotted):
            return Unknown(f"the project assigns `{dotted}`")
        if dotted not in self._named:
            self._named[dotted] = _foreign(dotted)  # for a cycle of aliases
            self._named[dotted] = self._look_up(self.library.canonical(dotted))
        return self._named[dotted]

    def _look_up(self, dotted: str) -> Type:
        if dotted in _FOREIGN_FUNCTIONS:
            return LibraryFunction(dotted)
        if dotted == ARRAY:
            return ClassObject(self.library.named(ARRAY))
        if dotted in _FOREIGN_MODULES or ("." not in dotted and stubs.is_standard(dotted)):
            return ModuleType(dotted)
        found = self.library.find(dotted)
        is_typing = dotted.startswith("typing.") or dotted == "collections.abc.Callable"
        if found is None:
            return TYPE_FORM if is_typing else _foreign(dotted)
        if isinstance(found, str):
            return ModuleType(dotted if dotted == "os.path" else found)
        node = found.nodes[0]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return LibraryFunction(dotted)
        cls = self.library.class_of(found)
        if is_typing and dotted != "typing.TYPE_CHECKING" and not (cls and self.annotations.parameters(cls)):
            return TYPE_FORM
        return ClassObject(cls) if cls else self._variable(found, dotted)

    def _variable(self, stub: Stub, dotted: str) -> Type:
        node = stub.nodes[0]
        if isinstance(node, ast.AnnAssign):
            declared = self.annotations.read(stub.module, node.annotation)
            if type(declared) is not Unknown:
                is_stream = dotted.startswith("sys.std")  # None only in a program that has no console
                return self.inference.flows.plain(without_none(declared) if is_stream else declared)
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
        if isinstance(value, ast.Constant) and value.value is not ...:
            return self.annotations.of_constant(value.value)
        if value and isinstance(aliased := self.annotations.meaning(stub.module, value), External):
            found = self.named(aliased.name)
            if isinstance(found, LibraryFunction):  # such as `random.choice`, or `bisect.bisect`
                return LibraryFunction(dotted)
            return found
        return _foreign(dotted)

    def member(self, receiver: Type, stub: Stub, name: str) -> tuple[AttributeKind, Type]:
        overloads = self.inference.overloads(stub)
        if overloads and overloads[0].role is not Role.GETTER:
            return AttributeKind.METHOD, LibraryFunction(f"{self._home(receiver, stub)}.{name}", receiver)
        is_class = isinstance(receiver, ClassObject)
        if overloads and is_class:
            return AttributeKind.PASSIVE, _foreign(name)
        if stub.owner and isinstance(stub.nodes[0], ast.Assign) and self.classes.inherits(stub.owner, "enum.Enum"):
            return AttributeKind.PASSIVE, Instance(stub.owner)
        node = stub.nodes[0]
        if overloads:
            template = overloads[0].result
        elif isinstance(node, ast.AnnAssign):
            template = self.annotations.read(stub.module, node.annotation)
        else:
            cls = self.library.class_of(stub)
            template = ClassObject(cls) if cls else _foreign(name)
        found = self.inference.substituted(template, self.inference.class_solution(receiver, stub.owner))
        return AttributeKind.PASSIVE, _foreign(name) if type(found) is Unknown else self.inference.flows.plain(found)

    def _home(self, receiver: Type, stub: Stub) -> str:
        """The receiver's nearest class of the library that has this method."""
        if not isinstance(receiver, Instance | ClassObject):
            return "builtins.tuple"
        inherited = (cls for cls in self.classes.ancestors(receiver.cls) if not cls.module)
        owner = next((cls for cls in inherited if self.classes.definition(cls, stub.name) is stub), stub.owner)
        return owner.name if owner else stub.module

    def of_array(self, name: str) -> Type:
        integer = self.annotations.instance("builtins.int")
        if name == "shape":
            return self.annotations.instance("builtins.tuple", integer)
        return integer if name in ("size", "ndim") else _foreign(f"{ARRAY}.{name}")


def _foreign(dotted: str) -> Unknown:
    return Unknown(f"`{dotted}` is from outside the project, and has no known type", "annotate what is taken from it")
