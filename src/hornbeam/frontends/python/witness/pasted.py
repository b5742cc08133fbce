"""A call as text, made ready to run so that each step of it is checked to be one that a user could take."""

from __future__ import annotations

import ast
import warnings
from types import MethodType
from typing import Any

from hornbeam.frontends.python.interpreter.calls import call
from hornbeam.frontends.python.interpreter.ownership import Builtin, ancestors, inherited, is_project_class
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.witness.contracts import STRATEGIES, Inadmissible
from hornbeam.frontends.python.witness.drivers import is_public
from hornbeam.frontends.python.witness.fitting import fits
from hornbeam.frontends.python.witness.inputs.objects import Passing
from hornbeam.frontends.python.witness.inputs.signatures import Formal, formals_of_class, formals_of_function
from hornbeam.frontends.python.witness.world import World, is_private

MAX_LENGTH = 2000
"""Characters. Nobody pastes more."""

_FORGING = frozenset(
    {"__new__", "__init__", "__post_init__", "__dict__", "__class__", "__setattr__", "__delattr__", "__setstate__"}
    | {"setattr", "delattr", "getattr", "vars", "globals", "attrgetter", "methodcaller"}
)
_NOWHERE: dict[str, Any] = dict.fromkeys(("lineno", "end_lineno", "col_offset", "end_col_offset"), 0)
"""No claim stands on this line, so no failure of the call's own can be taken for one."""


def parse(text: str) -> ast.expr | None:
    """None unless it is an expression that forges nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for part in ast.walk(node):
        name = part.attr if isinstance(part, ast.Attribute) else part.id if isinstance(part, ast.Name) else ""
        is_method = isinstance(part, ast.Attribute) and name in ("setattr", "getattr", "vars", "globals")
        if (name in _FORGING and not is_method) or isinstance(part, ast.Yield | ast.YieldFrom | ast.Await):
            return None
        if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
            return None
    return node


class Checked:
    """`node` is the call with every call in it routed through a check of its arguments."""

    def __init__(self, world: World, node: ast.expr) -> None:
        self._world = world
        self.is_internal = False
        """Whether it uses something that is not public. This is known only once it has been run."""
        self._call_checker, self._item_checker = Builtin("checked", self._call), Builtin("checked", self._item)
        self.node: ast.expr = self._copied(node)

    def _copied(self, part: Any) -> Any:
        if isinstance(part, list):
            return list(map(self._copied, part))
        if not isinstance(part, ast.AST) or not part._fields:
            return part
        node: Any = type(part)(**{name: self._copied(value) for name, value in ast.iter_fields(part)})
        vars(node).update(_NOWHERE)
        match node:
            case ast.Call():
                checker = ast.Constant(self._call_checker, **_NOWHERE)  # type: ignore[arg-type]
                return ast.Call(checker, [node.func, *node.args], node.keywords, **_NOWHERE)
            case ast.Subscript():
                checker = ast.Constant(self._item_checker, **_NOWHERE)  # type: ignore[arg-type]
                return ast.Call(checker, [node.value, node.slice], [], **_NOWHERE)
            case ast.keyword(arg=str(name)) | ast.Attribute(attr=name) | ast.Name(id=name, ctx=ast.Load()):
                self.is_internal |= is_private(name)
        return node

    def _item(self, owner: Any, key: Any, /) -> Any:
        if is_project_class(type(owner)) and inherited(type(owner), "__getitem__"):
            return self._call(owner.__getitem__, key)
        return owner[key]

    def _call(self, callee: Any, /, *args: Any, **keywords: Any) -> Any:
        machine = self._world.interpreter.machine
        site = machine.call_site
        self._check(callee, args, keywords)
        machine.call_site = site
        return call(machine, callee, *args, **keywords)

    def _check(self, callee: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        world, strategies = self._world, {}
        if is_project_class(callee):
            cls = next(base for base in ancestors(callee) if base.__module__)
            formals = formals_of_class(world, cls)
            self.is_internal |= not world.is_public(cls)
            if formals is None:
                raise Inadmissible
        else:
            if is_project_class(type(callee)) and inherited(type(callee), "__call__"):
                callee = callee.__call__
            if not (function := world.function_info(callee)):
                return
            formals = formals_of_function(world, function, is_bound=type(callee) is MethodType)
            self.is_internal |= not is_public(world, function)
            strategies = vars(getattr(callee, "__func__", callee)).get(STRATEGIES, {})
        for formal, value in _bound(formals, args, keywords):
            is_fit = strategies[formal.name].admits(value) if formal.name in strategies else _fits(world, formal, value)
            if not is_fit:
                raise Inadmissible


def _fits(world: World, formal: Formal, value: Any) -> bool:
    if formal.function is None:
        return fits(world, value, formal.type)
    if formal.function.name.rpartition(".")[2].startswith("test"):
        return False
    if value is None:
        return ty.allows_none(formal.type)
    return any(isinstance(member, ty.Unknown) for member in ty.members(formal.type)) or fits(world, value, formal.type)


def _bound(formals: list[Formal], args: tuple[Any, ...], keywords: dict[str, Any]) -> list[tuple[Formal, Any]]:
    """Arguments that go nowhere are left for the call itself to refuse."""
    positional = [formal for formal in formals if formal.passing in (Passing.POSITIONAL_ONLY, Passing.EITHER)]
    named = {formal.name: formal for formal in formals if formal.passing in (Passing.EITHER, Passing.KEYWORD_ONLY)}
    pairs = [*zip(positional, args, strict=False), *((named[k], value) for k, value in keywords.items() if k in named)]
    for formal in (formal for formal in formals if formal.function is None):
        if formal.passing is Passing.STARRED:
            pairs += [(formal, value) for value in args[len(positional) :]]
        elif formal.passing is Passing.DOUBLE_STARRED:
            pairs += [(formal, value) for name, value in keywords.items() if name not in named]
    return pairs
