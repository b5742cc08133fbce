"""A compiled function has a variant for each type of array that its annotations leave open."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from hornbeam.frontends.python import types as ty
from hornbeam.frontends.python.annotations import type_of
from hornbeam.frontends.python.functions import lower_function
from hornbeam.frontends.python.modules import Declared
from hornbeam.frontends.python.scopes import parameters_of
from hornbeam.frontends.python.signatures import signature_of
from hornbeam.frontends.python.types import Type
from hornbeam.frontends.python.values import Inference
from hornbeam.ir.program import CompileError

_PENDING = Type("unknown", (), "being inferred")


def is_complete(type_: Type) -> bool:
    is_open = type_.kind == "unknown" or (type_.kind == "array" and not all(type_.info))
    return not is_open and all(map(is_complete, type_.args))


def variant(declared: Declared, given: Mapping[str, Type]) -> Declared:
    """What is neither annotated nor given is `int64`, with as many dimensions as the function indexes."""
    types = []
    for parameter in parameters_of(declared.node):
        type_, actual = type_of(declared.module, parameter.annotation, native=True), given.get(parameter.arg)
        if type_.kind == "array":
            known = (
                actual.info
                if actual and actual.kind == "array"
                else ty.Array("int64", _rank(declared.node, parameter.arg))
            )
            type_ = ty.array_of(ty.Array(type_.info.dtype or known.dtype, type_.info.ndim or known.ndim))
        if (
            not is_complete(type_)
            or type_.kind == "object"
            or parameter in (declared.node.args.vararg, declared.node.args.kwarg)
        ):
            message = f"the parameter `{parameter.arg}`, for want of an annotation that machine code can use,"
            raise CompileError(message, parameter.lineno, parameter.col_offset + 1)
        types.append(type_)
    declared = declared._replace(variant=tuple(types))
    signature = signature_of(declared)
    if signature.result is _PENDING:
        raise CompileError("a recursive function whose result is not annotated in full", declared.node.lineno)
    if not is_complete(signature.result):
        annotated, signature.result, inference = signature.result, _PENDING, Inference()
        try:
            lower_function(declared, set(), lambda callee: callee.key, inference)
        finally:
            signature.result = annotated
        signature.result = ty.NONE if inference.result == ty.NEVER else _without_origins(inference.result)
    return declared


def _without_origins(type_: Type) -> Type:
    return Type(type_.kind, tuple(map(_without_origins, type_.args)), type_.info)


def _rank(function: ast.AST, name: str) -> int:
    for node in ast.walk(function):
        match node:
            case (
                ast.Subscript(ast.Name(used), ast.Tuple())
                | ast.Subscript(ast.Subscript(ast.Name(used)))
                | ast.Subscript(ast.Attribute(ast.Name(used), "shape"), ast.Constant(1))
                | ast.Assign([ast.Tuple([_, _])], ast.Attribute(ast.Name(used), "shape"))
            ) if used == name:
                return 2
    return 1
