"""Calling the project's own functions: binding arguments, choosing among overrides, and taking the result."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from hornbeam.frontends.python.cpython import constants, fresh, sequences, variables
from hornbeam.frontends.python.cpython.conversions import Slot, any_value, convert, typed, unknown
from hornbeam.frontends.python.cpython.layout import BOXED
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Arguments, Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Dispatch
from hornbeam.frontends.python.semantic.scopes import parameters_of
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.logic.terms import BOOL, Term

Way = Callable[[], Value]
"""Emits one of the things that a call may do."""


def result_type(lower: Lowering, function: FunctionInfo) -> Type:
    """Of the IR function. What a generator or a coroutine returns does not come out of its call."""
    result = lower.semantics.signature(function).result
    return ty.UNKNOWN if function.is_generator or function.is_async or result == ty.NEVER else result


def is_boxed(result: Type) -> bool:
    return ty.allows_none(result) and result != ty.NONE


def one_way(lower: Lowering, ways: Sequence[Way], type_: Type) -> Value:
    """Any one of them happens."""
    if len(ways) == 1:
        return ways[0]()
    slot = Slot(lower, type_)
    with lower.block() as done:
        for way in ways[:-1]:
            with lower.when(lower.choose(BOOL)):
                slot.set(way())
                lower.emit(ir.Exit(done))
        slot.set(ways[-1]())
    return slot.value


def invoke(
    lower: Lowering, node: Located, function: FunctionInfo, arguments: Arguments, frame: Term | None = None
) -> Value:
    signature, returned = lower.semantics.signature(function), result_type(lower, function)
    values = _bind(lower, function, signature.types, arguments)
    if values is None:
        return unknown(lower, f"the call {lower.quoted(node)}, whose arguments do not fit,", returned, arguments.values)
    terms = []
    if variables.is_nested(function):
        terms.append(any_value(lower, "the variables of a closure", ty.UNKNOWN).term if frame is None else frame)
    for value, type_ in zip(values, signature.types, strict=True):
        value = convert(lower, constants.stored(lower, value), type_)
        terms += [value.term, lower.none_flag(value)] if ty.allows_none(type_) else [value.term]
    target = lower.temporary() if is_boxed(returned) else lower.temporary(lower.sort_of(returned))
    lower.emit(ir.Call(target, function.key, tuple(terms), lower.site(node, ir.ClaimKind.CALL)))
    lower.invoked.add((node, function))
    if is_boxed(returned):
        return variables.read_field(lower, target, BOXED, returned)
    result = typed(lower, target, returned)
    return fresh.own_copy(lower, result) if fresh.returns_new(lower, function) else result


def _bind(lower: Lowering, function: FunctionInfo, types: list[Type], arguments: Arguments) -> list[Value] | None:
    """A value for each parameter, or None if the call would raise `TypeError`."""
    assert not isinstance(function.node, ast.Module)
    spec = function.node.args
    positional = [*spec.posonlyargs, *spec.args]
    defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
    defaults |= {name: default for name, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default}
    given = dict(zip(positional, arguments.positional, strict=False))
    extra, keywords = arguments.positional[len(positional) :], dict(arguments.keywords)
    for parameter in [*spec.args, *spec.kwonlyargs]:
        if parameter.arg in keywords and parameter not in given:
            given[parameter] = keywords.pop(parameter.arg)
    if (extra and not spec.vararg) or (keywords and not spec.kwarg):
        return None
    parameters = parameters_of(function.node)
    values = []
    for parameter, type_ in zip(parameters, types, strict=True):
        if parameter in given:
            values.append(given[parameter])
        elif parameter is spec.kwarg or arguments.spread:
            rest = [*keywords.values(), *extra, *arguments.spread]
            values.append(any_value(lower, "an argument that is spread out", type_, rest))
        elif parameter is spec.vararg:
            values.append(sequences.new_tuple(lower, extra))
        elif parameter in defaults:
            values.append(default_value(lower, function.parent, defaults[parameter], type_))
        else:
            return None
    return values


def default_value(lower: Lowering, scope: FunctionInfo | None, node: ast.expr, type_: Type) -> Value:
    """A default was worked out once, in the scope that holds the definition."""
    match node:
        case ast.Constant(value):
            return constants.constant_value(lower, value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return constants.constant_value(lower, -value)
        case ast.Name() | ast.Attribute() if scope and (constant := lower.semantics.constant(scope, node)):
            return constants.constant_value(lower, constant.value, lower.semantics.type_of(scope, node))
    return any_value(lower, f"the default `{ast.unparse(node)}`", type_)


def run(lower: Lowering, node: Located, dispatch: Dispatch, arguments: Arguments, type_: Type) -> Value:
    """For a property or an operator's method. The receiver is the first of the arguments."""
    ways: list[Way] = [partial(invoke, lower, node, function, arguments) for function in dispatch.functions]
    if dispatch.is_open or dispatch.library or not ways:
        ways.append(partial(unknown, lower, lower.quoted(node), type_, arguments.values))
    return one_way(lower, ways, type_)


def special(lower: Lowering, node: Located, name: str, operands: list[Value], type_: Type) -> Value:
    """An operator on an object that has no model."""
    return run(lower, node, lower.semantics.method(operands[0].type, name), Arguments(operands), type_)
