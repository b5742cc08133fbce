"""Objects that `copy` and `pickle` rebuild from a dictionary that their class has had a hand in."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk

STATE_METHODS = ("__getstate__", "__setstate__")


class SavedStates:
    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self._renewed: dict[ClassInfo, set[str] | None] = {}

    def may_restore(self, cls: ClassInfo, field: str) -> bool:
        """Whether the field may keep the value that such a dictionary has under its name."""
        if cls not in self._renewed:
            family = self.classes.family(cls)
            saving = [each for each in family if any(self._methods(each, name) for name in STATE_METHODS)]
            self._renewed[cls] = set.intersection(*map(self._renewed_by, saving)) if saving else None
        renewed = self._renewed[cls]
        return renewed is not None and field not in renewed

    def modules_of(self, cls: ClassInfo) -> list[str]:
        """Those that have such methods for the class."""
        methods = (m for each in self.classes.family(cls) for name in STATE_METHODS for m in self._methods(each, name))
        return [method.module.name for method in methods]

    def _methods(self, cls: ClassInfo, name: str) -> list[FunctionInfo]:
        return self.classes.functions(self.classes.definition(cls, name))

    def _renewed_by(self, cls: ClassInfo) -> set[str]:
        """The fields to which `__setstate__`, or a method that it calls, always gives a value of its own."""
        found: set[str] = set()
        methods = self._methods(cls, "__setstate__")
        for method in methods:
            for statement in method.node.body if isinstance(method.node, ast.FunctionDef) else ():
                read = {self.classes.syntax.bindings.get(part) for part in walk(statement)}
                match statement:
                    case _ if not read.isdisjoint(method.parameters[1:]):
                        pass
                    case ast.Assign([ast.Attribute() as target]) | ast.AnnAssign(ast.Attribute() as target):
                        found.add(self.classes.syntax.attribute_name(target))
                    case ast.Expr(ast.Call(ast.Attribute(owner, name))) if self.classes.self_class(method, owner):
                        methods += [each for each in self._methods(cls, name) if each not in methods]
        return found
