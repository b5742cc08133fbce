"""`class`, which makes a real class. Annotations are not evaluated: only their presence and their kind are kept."""

from __future__ import annotations

import ast
import dataclasses
import functools
import types
import typing
from abc import ABCMeta
from collections.abc import Callable
from typing import Any

from hornbeam.frontends.python.interpreter.calls import FORBIDDEN_METHODS
from hornbeam.frontends.python.interpreter.expressions import items_of, keywords_of
from hornbeam.frontends.python.interpreter.functions import defined
from hornbeam.frontends.python.interpreter.machine import RESULT, Frame, Machine, Stuck
from hornbeam.frontends.python.interpreter.ownership import Poison, ProjectName, class_namespace, is_project_class
from hornbeam.frontends.python.interpreter.scopes import Execute, Scope, own_nodes
from hornbeam.frontends.python.interpreter.tolerance import tolerant_block

_MARKERS: dict[str, object] = {
    "ClassVar": typing.ClassVar,
    "InitVar": dataclasses.InitVar,
    "KW_ONLY": dataclasses.KW_ONLY,
}
"""The annotations that change what `dataclass` does."""


def _marker(annotation: ast.expr) -> object:
    match annotation:
        case ast.Subscript(value=head):
            return _marker(head)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return _MARKERS.get(name, object)
        case ast.Constant(value=str(text)):
            return _MARKERS.get(text.partition("[")[0].rpartition(".")[2].strip(), object)
    return object


def _annotations(node: ast.ClassDef, scope: Scope) -> dict[str, object]:
    return {
        scope.mangled(part.target.id): _marker(part.annotation)
        for part in node.body
        if isinstance(part, ast.AnnAssign) and isinstance(part.target, ast.Name)
    }


def _class(node: ast.ClassDef, outer: Scope) -> Execute:
    scope = Scope(outer.unit, node, outer)
    get_bases, get_keywords = items_of(node.bases, outer), keywords_of(node.keywords, outer)
    body, annotations = tolerant_block(node.body, scope), _annotations(node, scope)
    has_conditional_fields = sum(isinstance(part, ast.AnnAssign) for part in own_nodes(node.body)) > len(annotations)
    docstring = ast.get_docstring(node, clean=False)

    def make(parent: Frame) -> Any:
        given, keywords = tuple(get_bases(parent)), get_keywords(parent)
        bases = types.resolve_bases(given)
        metaclass, namespace, keywords = types.prepare_class(node.name, bases, keywords)
        namespace["__module__"], namespace["__qualname__"] = ProjectName(outer.unit.name), outer.qualified(node.name)
        if docstring is not None:
            namespace["__doc__"] = docstring
        frame = scope.new_frame(parent)
        frame[RESULT] = namespace
        body(frame)
        _check_namespace(namespace, metaclass)
        if annotations or has_conditional_fields:
            # A name that no field can have makes `dataclass` refuse the class.
            namespace["__annotations__"] = annotations | ({"?": object} if has_conditional_fields else {})
        if bases is not given:
            namespace["__orig_bases__"] = given
        try:
            cls = metaclass(node.name, bases, namespace, **keywords)
        except Exception as error:
            outer.machine.note(error, node, outer, parent)
            raise
        frame[scope.slots["__class__"]] = cls
        return cls

    return defined(node, outer, make, finish=functools.partial(_watch_hash, outer.machine))


def _watch_hash(machine: Machine, cls: Any) -> None:
    """This comes after the decorators, since `dataclass` writes a `__hash__`."""
    method = class_namespace(cls).get("__hash__") if is_project_class(cls) else None
    if type(method) is not types.FunctionType:
        return

    @functools.wraps(method)
    def watched(self: object) -> Any:
        machine.note_hash(self, number := method(self))
        return number

    type.__setattr__(cls, "__hash__", watched)


def _check_namespace(namespace: dict[str, Any], metaclass: Any) -> None:
    if FORBIDDEN_METHODS & namespace.keys() or "__annotations__" in namespace:
        raise Stuck("a class has a method that may be called at any time, or writes its own annotations")
    is_plain = metaclass in (type, ABCMeta, type(typing.Protocol))
    for name, value in namespace.items():
        if type(value) is Poison and (not is_plain or name in ("__slots__", "__init_subclass__")):
            value.stop()


RULES: dict[type, Callable[[Any, Scope], Execute]] = {ast.ClassDef: _class}
