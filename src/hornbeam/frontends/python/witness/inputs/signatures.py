"""The parameters of what can be called: a function of the project, or a class with or without its own `__init__`."""

from __future__ import annotations

import ast
import dataclasses
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from hornbeam.frontends.python.interpreter.ownership import ancestors, inherited, is_project_class
from hornbeam.frontends.python.interpreter.scopes import parameters
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import ClassInfo, FunctionInfo
from hornbeam.frontends.python.witness.inputs.objects import Passing
from hornbeam.frontends.python.witness.world import World


class Formal(NamedTuple):
    name: str
    passing: Passing
    type: ty.Type
    """As it is written, and for `*args` and `**kwargs` of each value. The prover may have widened it further."""
    has_default: bool
    function: FunctionInfo | None = None
    """If it has no annotation, the function whose use of it says what to try."""
    default: ast.expr | None = None
    is_read: bool = True


@lru_cache(maxsize=64)  # shrinking checks the same few calls hundreds of times
def formals_of_function(world: World, function: FunctionInfo, is_bound: bool) -> list[Formal]:
    node = function.node
    assert not isinstance(node, ast.Module)
    given = node.args
    defaults: dict[ast.arg, ast.expr | None] = dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
    defaults |= zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    passing = dict.fromkeys(given.posonlyargs, Passing.POSITIONAL_ONLY) | dict.fromkeys(given.args, Passing.EITHER)
    passing |= dict.fromkeys(given.kwonlyargs, Passing.KEYWORD_ONLY)
    formals = []
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    types = world.semantics.signature(function).types
    for parameter, binding, type_ in zip(parameters(node), function.parameters, types, strict=True):
        how = passing.get(parameter, Passing.STARRED if parameter is given.vararg else Passing.DOUBLE_STARRED)
        default = defaults.get(parameter)
        if written := world.semantics.annotated_type(binding):
            is_optional = ty.allows_none(type_) and (_is_none(default) or _tests_for_none(node, parameter.arg))
            type_ = ty.union([written, ty.NONE]) if is_optional else written
        elif parameter not in passing:
            type_ = ty.Unknown(is_any=True)
        has_default = default is not None or parameter not in passing
        formals.append(
            Formal(
                parameter.arg, how, type_, has_default, None if written else function, default, parameter.arg in names
            )
        )
    return formals[1:] if is_bound and formals and formals[0].passing is not Passing.STARRED else formals


def constructor_of(world: World, cls: type) -> FunctionInfo | None:
    return world.function_info(inherited(cls, "__init__")) or world.function_info(inherited(cls, "__new__"))


def formals_of_class(world: World, cls: type) -> list[Formal] | None:
    """None if its arguments are not known."""
    if function := constructor_of(world, cls):
        return formals_of_function(world, function, is_bound=True)
    info = world.class_info(cls)
    if info and dataclasses.is_dataclass(cls):
        fields = [field for field in cls.__dataclass_fields__.values() if field.init and field.type is not ClassVar]
        return [
            _field(world, info, field.name, field.kw_only is True, _has_default(field))
            for field in sorted(fields, key=lambda field: field.kw_only is True)
        ]
    if info and (names := inherited(cls, "_fields")) and issubclass(cls, tuple):
        return [_field(world, info, name, False, name in inherited(cls, "_field_defaults")) for name in names]
    base = next(base for base in ancestors(cls) if not is_project_class(base))
    if base in (str, bytes, int, float):
        type_ = ty.Instance(world.semantics.library_class(f"builtins.{base.__name__}"))
        return [Formal("value", Passing.POSITIONAL_ONLY, type_, has_default=False)]
    return [] if info and not issubclass(cls, tuple) else None


def _field(world: World, cls: ClassInfo, name: str, is_keyword_only: bool, has_default: bool) -> Formal:
    type_: ty.Type = ty.Unknown(is_any=True)
    for node in (node for base in world.semantics.ancestors(cls) if base.node for node in base.node.body):
        if isinstance(node, ast.AnnAssign) and getattr(node.target, "id", "") == name:
            binding = world.semantics.binding(node.target)
            type_ = (world.semantics.annotated_type(binding) if binding else None) or ty.UNKNOWN
            type_ = ty.union([type_, ty.NONE]) if _is_none(node.value) else type_
            break
    return Formal(name, Passing.KEYWORD_ONLY if is_keyword_only else Passing.EITHER, type_, has_default)


def _is_none(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _tests_for_none(function: ast.AST, name: str) -> bool:
    return any(
        isinstance(node, ast.Compare) and getattr(node.left, "id", "") == name and _is_none(node.comparators[0])
        for node in ast.walk(function)
    )


def _has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
