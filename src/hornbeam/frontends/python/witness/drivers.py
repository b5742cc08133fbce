"""The calls with which a search starts: of a function itself, and of the entry points that lead to it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from hornbeam.frontends.python.interpreter.machine import Stuck
from hornbeam.frontends.python.interpreter.ownership import inherited
from hornbeam.frontends.python.interpreter.scopes import own_nodes
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ModuleInfo
from hornbeam.frontends.python.witness.contracts import STRATEGIES
from hornbeam.frontends.python.witness.inputs.catalog import Catalog, either
from hornbeam.frontends.python.witness.inputs.containers import Wrapped
from hornbeam.frontends.python.witness.inputs.domain import NOTHING, Domain
from hornbeam.frontends.python.witness.inputs.objects import Applied, Arguments, Call, Method
from hornbeam.frontends.python.witness.inputs.signatures import formals_of_function
from hornbeam.frontends.python.witness.world import World, is_private
from hornbeam.ir.program import SourceError

_MAX_VISITED = 60
"""Functions that are looked at on the way out from one. Entry points further off would hardly reach it."""

_MAX_NAMED = 200
"""Callers that are given in all. A name such as `get` is mentioned all over a large project."""

_WORD = re.compile(r"\b[^\W\d]\w*")
_LAZY_RESULTS = ("Iterator", "Iterable", "Generator")


def name_of(function: FunctionInfo) -> str | None:
    """The name that a function is bound to, in its module, class or function."""
    if isinstance(function.node, ast.FunctionDef | ast.AsyncFunctionDef):
        return function.node.name
    body = function.parent.node.body if function.parent else None
    for node in body if isinstance(body, list) else ():
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is function.node:
            return getattr(node.targets[0] if isinstance(node, ast.Assign) else node.target, "id", None)
    return None


def is_nested(function: FunctionInfo) -> bool:
    return bool(function.parent and function.parent.parent)


def is_public(world: World, function: FunctionInfo) -> bool:
    """Whether outside code may call it by name. A private callback is an entry point, but no user would call it."""
    if is_nested(function):
        return bool(function.parent and _is_returned(function) and is_public(world, function.parent))
    return not is_private(name_of(function) or "_") and world.semantics.is_entry_point(function)


def _is_returned(function: FunctionInfo) -> bool:
    assert function.parent
    body = function.parent.node.body
    returns = [node.value for node in own_nodes(body if isinstance(body, list) else []) if isinstance(node, ast.Return)]
    return any(value is function.node or getattr(value, "id", "") == name_of(function) for value in returns)


def driver_of(catalog: Catalog, function: FunctionInfo) -> Domain:
    """Calls that run the function to its end. It is `NOTHING` if none can be written."""
    try:
        calls = _calls(catalog, function)
    except Stuck:
        return NOTHING
    if calls is NOTHING or (function.is_async and function.is_generator):
        return NOTHING
    assert not isinstance(function.node, ast.Module)
    decorators = " ".join(map(ast.unparse, getattr(function.node, "decorator_list", ())))
    returns = getattr(function.node, "returns", None)
    if function.is_async:
        return Wrapped(calls, "asyncio", "run")
    if "contextmanager" in decorators:
        return Applied(calls, Method(Arguments([]), "__enter__"))
    is_lazy = function.is_generator or (returns and ast.unparse(returns).partition("[")[0].endswith(_LAZY_RESULTS))
    return Wrapped(calls, "builtins", "list") if is_lazy else calls


def _calls(catalog: Catalog, function: FunctionInfo) -> Domain:
    world, name, module = catalog.world, name_of(function), function.module.name

    def arguments(is_bound: bool, value: Any = None) -> Arguments:
        strategies = vars(value).get(STRATEGIES) if world.function_info(value) else None
        return catalog.arguments(formals_of_function(world, function, is_bound), strategies)

    if is_nested(function):
        outer = _calls(catalog, function.parent) if function.parent and _is_returned(function) else NOTHING
        return NOTHING if outer is NOTHING or function.owner else Applied(outer, Method(arguments(False), ""))
    if name is None:
        return NOTHING
    if function.owner is None:
        value = world.value(module, name)
        is_given = world.function_info(value) and STRATEGIES in vars(value)
        return Call(arguments(False, value), module, f"{name}.hypothesis.inner_test" if is_given else name)
    owner, (_, path) = world.real_class(function.owner), world.path_of(function.owner)
    if name.startswith("__") and not name.endswith("__"):
        name = f"_{owner.__name__.lstrip('_')}{name}"
    member = inherited(owner, name)
    receivers = catalog.of_type(ty.Instance(function.owner))
    if name in ("__init__", "__new__", "__post_init__"):
        return either([catalog.constructor(function.owner), receivers])
    if isinstance(member, classmethod | staticmethod):
        return Call(arguments(isinstance(member, classmethod)), module, f"{path}.{name}")
    if isinstance(member, property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        is_getter = world.function_info(getter) is function
        return Applied(receivers, Method(Arguments([]), name, is_property=True)) if is_getter else NOTHING
    if world.function_info(member) and STRATEGIES in vars(member):
        return NOTHING
    return Applied(receivers, Method(arguments(True), name)) if name not in ("__setattr__", "__del__") else NOTHING


class Callers:
    """Who may call whom, by the names that functions mention. It is rough, since it only chooses what to run."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._mentions: dict[ModuleInfo, dict[str, list[FunctionInfo]]] = {}

    @cached_property
    def _files_with(self) -> dict[str, list[Path]]:
        """By word."""
        workspace, found = self._world.semantics.workspace, defaultdict(list)
        for path in workspace.files:
            for word in set(_WORD.findall(workspace.rough_text(path))):
                found[word].append(path)
        return found

    def _mentions_in(self, module: ModuleInfo) -> dict[str, list[FunctionInfo]]:
        if module not in self._mentions:
            found = self._mentions[module] = defaultdict(list)
            for function in module.functions:
                body = function.node.body
                nodes = own_nodes(body if isinstance(body, list) else [body])
                for name in {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}:
                    found[name or ""].append(function)
        return self._mentions[module]

    def _direct(self, function: FunctionInfo) -> Iterator[FunctionInfo]:
        if is_nested(function) or not (name := name_of(function)):
            yield from [function.parent] if function.parent else []
            return
        if (uses := self._world.semantics.uses(function)) is not None:
            yield from (caller for caller, _ in uses)
            return
        if name.endswith("__") and function.owner and function.owner.node:
            name = function.owner.node.name
        yield from self._mentions_in(function.module).get(name, ())
        for path in (path for path in self._files_with.get(name, ()) if path != function.module.path):
            try:
                yield from self._mentions_in(self._world.semantics.module(path)).get(name, ())
            except SourceError:
                continue

    def outwards(self, function: FunctionInfo) -> Iterator[FunctionInfo]:
        """The functions that may lead to this one, the nearest first."""
        seen, pending = {function}, deque([function])
        while pending and len(seen) < _MAX_VISITED:
            current = pending.popleft()
            if isinstance(current.node, ast.Module):
                # It may have put the function in a table, which the module's functions then call through.
                callers: Iterator[FunctionInfo] = (each for each in current.module.functions[1:] if not is_nested(each))
            else:
                callers = self._direct(current)
            for caller in callers:
                if caller not in seen and self._world.holds(caller.module):
                    seen.add(caller)
                    pending.append(caller)
                    yield caller
                    if len(seen) > _MAX_NAMED:
                        return
