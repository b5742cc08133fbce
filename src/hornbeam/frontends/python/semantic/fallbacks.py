"""When Python may turn to a class's `__getattr__` for a field that the class has."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from hornbeam.frontends.python.semantic.classes import Classes
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo


def may_be_unset(classes: Classes, cls: ClassInfo, name: str) -> bool:
    """Whether a finished object of this very class may have no value for the field."""
    if classes.definition(cls, name):
        return False
    mentions = classes.syntax.attributes.get(name, ())
    if any(isinstance(node.ctx, ast.Del) for _, node in mentions):
        return True
    for ancestor in classes.ancestors(cls):
        for constructor in classes.functions(classes.body(ancestor).get("__init__")):
            always = list(_always_run(constructor))
            if any(node in always and classes.self_class(constructor, node.value) for _, node in mentions):
                return False
            if not any(isinstance(node, ast.Attribute) and node.attr == "__init__" for node in always):
                return True
        is_record = classes.is_named_tuple(ancestor) or bool(ancestor.node and ancestor.node.decorator_list)
        if is_record and name in classes.annotated_names(ancestor):
            return False
    return True


def _always_run(function: FunctionInfo) -> Iterator[ast.expr]:
    """What it assigns to, and what it calls as a statement, on every way to its end."""
    for statement in function.node.body if isinstance(function.node, ast.FunctionDef) else ():
        match statement:
            case ast.Assign(targets):
                for target in targets:
                    yield from target.elts if isinstance(target, ast.Tuple) else [target]
            case ast.AnnAssign(target, value=ast.expr()):
                yield target
            case ast.Expr(ast.Call(called)):
                yield called
            case _ if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
                return
