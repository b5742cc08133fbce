"""Whether a handler around a piece of code stops an exception."""

from __future__ import annotations

import ast
from typing import NamedTuple

from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import ClassObject, TupleType, members


class Handler(NamedTuple):
    names: frozenset[str] | None
    """Of the builtin classes that it surely catches. None if it may catch others too."""
    raises_again: bool


class Guard(NamedTuple):
    """A `try` or a `with suppress(...)`, inside the guards around it."""

    handlers: list[Handler]
    outer: Guard | None


def guard_of_try(facts: Facts, function: FunctionInfo, node: ast.Try | ast.TryStar, outer: Guard | None) -> Guard:
    handlers = []
    for handler in node.handlers:
        names = _caught(facts, [handler.type]) if handler.type else frozenset({"BaseException"})
        is_raised = _raises_again(handler) or _is_kept_to_raise(function, handler) or _helper_raises(facts, handler)
        handlers.append(Handler(names, is_raised))
    return Guard(handlers, outer)


def guard_of_with(facts: Facts, item: ast.withitem, outer: Guard | None) -> Guard | None:
    call = item.context_expr
    if (
        isinstance(call, ast.Call)
        and call in facts.calls
        and facts.calls[call].dispatch == ((), ("contextlib.suppress",), False)
    ):
        return Guard([Handler(_caught(facts, call.args), False)], outer)
    return outer


def _caught(facts: Facts, nodes: list[ast.expr]) -> frozenset[str] | None:
    names = set()
    for node in nodes:
        choices = members(facts.types[node])
        if len(choices) != 1:
            return None
        for item in choices[0].items if isinstance(choices[0], TupleType) else choices:
            if isinstance(item, ClassObject) and item.is_exact and not item.cls.module:
                names.add(item.cls.name.removeprefix("builtins."))
    return frozenset(names)


def _raises_again(handler: ast.ExceptHandler) -> bool:
    for node in walk(handler):
        match node:
            case ast.Raise(exc=None):
                return True
            case ast.Raise(ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name), "with_traceback"))) if (
                name == handler.name
            ):
                return True
    return False


def _helper_raises(facts: Facts, handler: ast.ExceptHandler) -> bool:
    """Whether it calls a function that raises the error under way, or one that it is given."""
    for call in walk(handler):
        if isinstance(call, ast.Call):
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            is_given = any(_is_error(argument, handler) for argument in given)
            for callee in facts.uses.get(call, ()):
                parameters = {parameter.name for parameter in callee.parameters if is_given}
                if _has_bare_raise(callee.node) or not parameters.isdisjoint(_raised_holders(callee.node)):
                    return True
    return False


def _has_bare_raise(node: ast.AST) -> bool:
    """Outside its own handlers."""
    if isinstance(node, ast.Raise):
        return node.exc is None
    return any(_has_bare_raise(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))


def _is_error(node: ast.expr, handler: ast.ExceptHandler) -> bool:
    return isinstance(node, ast.Name) and node.id == handler.name


def _is_kept_to_raise(function: FunctionInfo, handler: ast.ExceptHandler) -> bool:
    """As when a loop that retries keeps its last error, or a task keeps its own in a field."""
    kept: set[str] = set()
    for node in walk(handler):
        match node:
            case ast.Assign(targets, value) if _is_error(value, handler):
                kept.update(map(_holder, targets))
            case ast.Call(ast.Attribute(container, "append" | "add"), [value]) if _is_error(value, handler):
                kept.add(_holder(container))
    is_in_field = any(holder.startswith(".") for holder in kept)
    return bool(kept) and not kept.isdisjoint(_raised_holders(function.module.tree if is_in_field else function.node))


def _raised_holders(code: ast.AST) -> set[str]:
    return {_holder(node.exc) for node in walk(code) if isinstance(node, ast.Raise) and node.exc}


def _holder(node: ast.expr) -> str:
    """The variable, or the field after its dot, that an expression is or takes an item from."""
    match node:
        case ast.Subscript(inner) | ast.Call(ast.Attribute(inner, "pop" | "with_traceback")):
            return _holder(inner)
        case ast.Attribute(attr=name):
            return f".{name}"
    return ast.unparse(node)


def stops(guard: Guard | None, error: type[BaseException]) -> bool:
    ancestors = {cls.__name__ for cls in error.__mro__}
    while guard:
        for handler in guard.handlers:
            is_sure = handler.names is not None and not ancestors.isdisjoint(handler.names)
            if is_sure and not handler.raises_again:
                return True
            if handler.raises_again and (is_sure or handler.names is None):
                break
        guard = guard.outer
    return False
