"""Call expressions: working out the callee and the arguments, and each thing that the call may do."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hornbeam.frontends.python import models
from hornbeam.frontends.python.cpython import (
    attributes,
    builtin_functions,
    constructors,
    consumers,
    fresh,
    invoking,
    iteration,
    library,
    mappings,
    methods,
    objects,
    regex_calls,
    sequences,
    variables,
)
from hornbeam.frontends.python.cpython.conversions import any_value, unknown
from hornbeam.frontends.python.cpython.invoking import Way
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.library import LibraryCall
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Arguments, Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import CallFacts, CallStyle
from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL

_HANDLERS = builtin_functions.HANDLERS | constructors.HANDLERS | methods.HANDLERS | regex_calls.HANDLERS
_WITH_KEY = ("builtins.sorted", "builtins.min", "builtins.max", "builtins.list.sort")
_BISECTING = ("bisect.bisect", "bisect.bisect_left", "bisect.bisect_right")
_SHOWING_LOCALS = ("builtins.locals", "builtins.vars")
_MAPPING_LAZILY = ("builtins.map", "builtins.filter")


def call(lower: Lowering, node: ast.Call, type_: Type) -> Value:
    facts = lower.semantics.call(lower.scope, node)
    dispatch = facts.dispatch
    only = dispatch.library[0] if len(dispatch.library) == 1 and not (dispatch.functions or dispatch.is_open) else ""
    is_static = attributes.is_static(lower, node.func)
    if lower.is_listed(node.func, ir.ClaimKind.NONE) and not ty.allows_none(lower.type_of(node.func)):
        reason = f"{lower.quoted(node)} needs items that are not `None`, and their type allows it"
        if any(keyword.arg == "key" for keyword in node.keywords):
            reason = f"{lower.quoted(node)} fails if an item or what its key gives is `None`, and the types allow it"
        lower.give_up(node.func, reason, "leave those out with `if item is not None`", ir.ClaimKind.NONE)
    mappings.give_up_on_pairs(lower, node)
    if is_static and (result := consumers.on_syntax(lower, only, node, type_)):
        return result
    callee = None if is_static and facts.style is not CallStyle.METHOD else _callee(lower, node, facts)
    arguments = _arguments(lower, node, consumers.collected(lower, only, node))
    if callee and facts.style not in (CallStyle.METHOD, CallStyle.SUPER):
        callee = lower.present(callee, node.func)
    consumers.check_items(lower, node, dispatch.library, arguments.positional)
    if facts.style is CallStyle.CONSTRUCTOR:
        result = objects.construct(lower, node, facts, arguments, type_)
    else:
        result = invoking.one_way(lower, _ways(lower, node, facts, callee, arguments, type_), type_)
    if type_ == ty.NEVER:
        lower.emit(ir.Raise(any_value(lower, "an error", lower.builtin_type("int")).term))
    return result


def _callee(lower: Lowering, node: ast.Call, facts: CallFacts) -> Value:
    """The receiver of a method, and otherwise the value that is called."""
    if facts.style is CallStyle.SUPER:
        return _own_receiver(lower)
    if facts.style is CallStyle.METHOD and isinstance(node.func, ast.Attribute):
        return attributes.evaluate(lower, node.func).owner
    return lower.held(lower.value(node.func))


def _own_receiver(lower: Lowering) -> Value:
    function: FunctionInfo | None = lower.scope
    while function and not function.owner:
        function = function.parent
    if function and function.parameters:
        return variables.read(lower, function.parameters[0])
    return any_value(lower, "the receiver of `super()`", ty.UNKNOWN)


def _arguments(lower: Lowering, node: ast.Call, first: Value | None) -> Arguments:
    arguments = Arguments([first] if first else [])
    plain: list[tuple[ast.expr, int]] = []
    for part in node.args[bool(first) :]:
        if isinstance(part, ast.Starred):
            _spread(lower, arguments, lower.present(lower.operand(part.value), part.value), part)
        elif arguments.spread:
            arguments.spread.append(lower.operand(part))
        else:
            plain.append((part, len(arguments.positional)))
            arguments.positional.append(lower.operand(part))
    for keyword in node.keywords:
        value = lower.operand(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
        else:
            value = lower.present(value, keyword.value)
            arguments.spread.append(fresh.own_copy(lower, value))  # the callee never sees the dictionary itself
    for part, position in plain:  # as for `len(x)`
        if lower.is_listed(part, ir.ClaimKind.NONE):
            arguments.positional[position] = lower.present(arguments.positional[position], part)
    return arguments


def _spread(lower: Lowering, arguments: Arguments, value: Value, node: ast.Starred) -> None:
    if isinstance(value.type, ty.TupleType) and lower.kind(value) is Kind.TUPLE and not arguments.spread:
        arguments.positional += [sequences.element(lower, value, t.const(k)) for k in range(len(value.type.items))]
        return
    if not iteration.is_passive(lower, value):
        lower.unmodelled(f"spreading out {lower.quoted(node)}", handed=lower.references([value]))
    arguments.spread.append(value)


def _ways(
    lower: Lowering, node: ast.Call, facts: CallFacts, callee: Value | None, arguments: Arguments, type_: Type
) -> list[Way]:
    dispatch, is_method = facts.dispatch, facts.style in (CallStyle.METHOD, CallStyle.SUPER)
    ways: list[Way] = []
    for function in dispatch.functions:
        if is_method and callee:
            ways.append(partial(invoking.invoke, lower, node, function, arguments.after(callee)))
        else:
            ways.append(partial(call_value, lower, node, function, callee, arguments))
    library_calls = {}
    for name in dispatch.library:
        receiver = callee if is_method else _bound_receiver(callee, name)
        if receiver and isinstance(receiver.type, ty.ClassObject | ty.ModuleType):
            receiver = None
        found = LibraryCall(node, name, arguments.after(receiver) if receiver else arguments, type_, bool(receiver))
        # `str | bytes` has one model of `split`, so it is one way.
        library_calls[next(iter(library.names_of(lower, found)), name)] = found
    ways += [partial(_library, lower, found) for found in library_calls.values()]
    if dispatch.is_open or not ways:
        ways.append(partial(_foreign, lower, node, callee, arguments, type_))
    elif dispatch.functions and dispatch.library and lower.claims_of(node):
        lower.give_up(node, f"{lower.quoted(node.func)} may be a method of the library or one of the project")
    return ways


def _bound_receiver(callee: Value | None, name: str) -> Value | None:
    """For a method that was taken from its object earlier, as in `append = out.append`."""
    if callee is None:
        return None
    for member in ty.members(callee.type):
        if isinstance(member, ty.LibraryFunction) and member.name == name and member.receiver:
            return Value(callee.term, member.receiver)
    return None


def call_value(
    lower: Lowering, node: ast.Call, function: FunctionInfo, callee: Value | None, arguments: Arguments
) -> Value:
    """A function that is a value has its frame or its receiver as its integer."""
    if callee is None:
        return invoking.invoke(lower, node, function, arguments)
    if lower.kind(callee) is Kind.OBJECT:  # its class has `__call__`
        return invoking.invoke(lower, node, function, arguments.after(callee))
    members = [member for member in ty.members(callee.type) if isinstance(member, ty.FunctionType)]
    are_bound = {member.is_bound for member in members if member.function is function} or {m.is_bound for m in members}
    kept = (
        callee.term if lower.kind(callee) is Kind.FUNCTION else any_value(lower, "a closure", ty.UNKNOWN, [callee]).term
    )
    if are_bound == {True}:
        return invoking.invoke(lower, node, function, arguments.after(Value(kept, ty.UNKNOWN)))
    if are_bound == {False}:
        return invoking.invoke(lower, node, function, arguments, kept)
    return invoking.invoke(lower, node, function, Arguments(spread=[callee, *arguments.values]))


def _foreign(lower: Lowering, node: ast.Call, callee: Value | None, arguments: Arguments, type_: Type) -> Value:
    advice = ""
    if callee:
        lower.blame(node, node.func.value if isinstance(node.func, ast.Attribute) else node.func, callee)
        advice = next((member.advice for member in ty.members(callee.type) if isinstance(member, ty.Unknown)), "")
    lower.give_up(node, f"{lower.quoted(node.func)} is not known")
    handed = [*([callee] if callee else []), *arguments.values]
    return unknown(lower, f"the call {lower.quoted(node)}", type_, handed, advice=advice)


def _library(lower: Lowering, found: LibraryCall) -> Value:
    if found.name == "builtins.super":  # it keeps the receiver, which is not among its arguments
        lower.escape([_own_receiver(lower)])
    elif found.name in _SHOWING_LOCALS and not found.arguments.values:
        own = [each for each in lower.function.bindings if each.scope is ScopeKind.FUNCTION]
        lower.escape([variables.read(lower, each) for each in own])
    elif found.name in _WITH_KEY and "key" in found.arguments.keywords:
        found = replace(found, run_key=_key_function(lower, found.node, found.arguments.keywords["key"]))
    elif found.name in _BISECTING and "key" in found.arguments.keywords and found.arguments.positional:
        return _bisect(lower, found)
    elif found.name in _MAPPING_LAZILY and len(found.plain) == 2:
        _apply_later(lower, found.node, *found.plain)
    for name in library.names_of(lower, found):
        if name in _HANDLERS and (result := _HANDLERS[name](lower, found)):
            return result
        if name in models.MODELS:
            break
    if found.run_key:  # the function's preconditions are claims even where the call has no model
        items = unknown(lower, lower.quoted(found.node), lower.builtin_type("list", ty.UNKNOWN), found.arguments.values)
        found.run_key(items)
    return library.by_table(lower, found)


def _bisect(lower: Lowering, found: LibraryCall) -> Value:
    """The bounds of the result are settled before the key is first called, whatever that does to the sequence."""
    keywords = dict(found.arguments.keywords)
    run_key = _key_function(lower, found.node, keywords.pop("key"))
    result = library.by_table(lower, replace(found, arguments=replace(found.arguments, keywords=keywords)))
    if run_key:
        run_key(found.arguments.positional[0])
    return result


def _functions_of(value: Value) -> list[FunctionInfo]:
    members = ty.members(value.type)
    found = [member.function for member in members if isinstance(member, ty.FunctionType) and not member.is_bound]
    return found if len(found) == len(members) else []


def _key_function(lower: Lowering, node: ast.Call, key: Value) -> Callable[[Value], None] | None:
    """Emits any number of calls of a `key` on a container's items. None if they can do nothing but give a result."""
    functions = _functions_of(key)

    def on_some_item(container: Value) -> None:
        if not functions:
            handed = lower.references([key, *iteration.contents(lower, container)])
            lower.unmodelled(f"the key of {lower.quoted(node)}", handed=handed)
            return
        arguments = Arguments([iteration.some_item(lower, container)])
        ways: list[Way] = [partial(call_value, lower, node, each, key, arguments) for each in functions]
        invoking.one_way(lower, ways, ty.UNKNOWN)

    def on_items(container: Value) -> None:
        with lower.block() as done, lower.loop(None):
            lower.exit_if(lower.choose(BOOL), done)
            on_some_item(container)

    return None if library.is_pure_function(key.type) else on_items


def _apply_later(lower: Lowering, node: ast.Call, function: Value, items: Value) -> None:
    """`map` and `filter` call their function whenever they are advanced, whatever has happened since."""
    for each in _functions_of(function):
        with lower.when(lower.choose(BOOL)):
            element = lower.semantics.iterated(items.type)
            argument = unknown(lower, f"an item that {lower.quoted(node)} is given", element, [function, items])
            call_value(lower, node, each, function, Arguments([argument]))
            lower.dead_end()
