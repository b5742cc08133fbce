"""What the code around a `__dict__`, a `vars()` or a `globals()` does with that namespace."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.effects import READING_METHODS
from hornbeam.frontends.python.semantic.symbols import FunctionInfo


class NamespaceUses:
    def __init__(self, classes: Classes, function: FunctionInfo) -> None:
        self.classes, self.syntax, self.function = classes, classes.syntax, function

    def copies_fields(self, node: ast.Attribute) -> bool:
        """Whether it is a side of `new.__dict__.update(self.__dict__)`, or part of pickling. Both keep all types."""
        if self.function.name.endswith((".__setstate__", ".__getstate__")):
            return True
        parent = self.syntax.parent(self.function.module, node)
        call = self.syntax.parent(self.function.module, parent) if isinstance(parent, ast.Attribute) else parent
        match call:
            case ast.Call(ast.Attribute(ast.Attribute(attr="__dict__"), "update"), [ast.Attribute(source, "__dict__")]):
                return self.classes.self_class(self.function, source) is not None and "copy" in self.function.name
        return False

    def is_saved(self, node: ast.expr) -> bool:
        """Whether the namespace that this expression gives may be changed later, under another name."""
        parent = self.syntax.parent(self.function.module, node)
        is_used_at_once = isinstance(parent, ast.Attribute | ast.Subscript)
        return not (is_used_at_once or self.is_only_read(node) or self._is_source_of_copy(node))

    def _is_source_of_copy(self, node: ast.expr) -> bool:
        match self.syntax.parent(self.function.module, node):
            case ast.Call(ast.Attribute(attr="update" | "copy" | "deepcopy") | ast.Name("copy" | "deepcopy")):
                return True
            case ast.Return():
                return self.function.name.endswith(".__getstate__")
        return False

    def is_only_read(self, node: ast.expr) -> bool:
        """Whether nothing is stored in the namespace that this expression gives."""
        match self.syntax.parent(self.function.module, node):
            case (
                ast.Subscript(ctx=ast.Load())
                | ast.Compare()
                | ast.For()
                | ast.comprehension()
                | ast.Dict(keys=[None, *_])
            ):
                return True
            case ast.BinOp(op=ast.Mod()) | ast.keyword(arg=None) | ast.FormattedValue():
                return True
            case ast.Attribute(attr=name):
                return name in READING_METHODS
            case ast.Call(ast.Name("len" | "list" | "dict" | "sorted" | "set" | "repr" | "str" | "print")):
                return True
        return False
