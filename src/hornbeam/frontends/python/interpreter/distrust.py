"""What a statement at module level may have been about to change when it got stuck.

`for name in plugins(): TABLE[name] = ...` binds only `name`, but `TABLE` is now short of entries, and a `KeyError` from
it would be our own doing.
"""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import MemberDescriptorType, MethodType
from typing import Any, NamedTuple

from hornbeam.frontends.python.interpreter.ownership import (
    Module,
    ancestors,
    class_namespace,
    definition_of,
    inherited,
    is_class,
    is_project_class,
)
from hornbeam.frontends.python.interpreter.scopes import FUNCTIONS, Unit, own_nodes

MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "setdefault", "popitem"}
    | {"add", "discard", "appendleft", "extendleft", "popleft", "rotate", "move_to_end", "subtract", "write"}
    | {"difference_update", "intersection_update", "symmetric_difference_update", "__setitem__", "__delitem__"}
)
_READERS = frozenset(
    {"len", "list", "tuple", "set", "frozenset", "dict", "sorted", "min", "max", "sum", "enumerate", "zip", "map"}
    | {"isinstance", "issubclass", "join", "format", "str", "repr", "any", "all", "print", "reversed", "range"}
)
_ITEM_READERS = frozenset({"get", "setdefault", "values", "items"})
_LOADERS = frozenset({"import_module", "__import__", "exec_module", "load_module", "entry_points"})
"""They run modules that we cannot name, which may register themselves through any function of the project."""

_ENVIRONMENT = ("os.environ", "os.getenv")
_LIBRARY_SETTERS = {
    **dict.fromkeys(("getcontext", "setcontext"), ("decimal.Decimal",)),
    **dict.fromkeys(("putenv", "load_dotenv"), _ENVIRONMENT),
    "setrecursionlimit": ("sys.getrecursionlimit",),
    "install": ("builtins._", "builtins.ngettext"),
}
"""Functions that change how the library behaves, and what they change."""


class _Fresh(NamedTuple):
    """An object that the statement would have made. Only what it shares with its class was there before."""

    cls: type


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


@lru_cache(maxsize=2000)
def _telling_nodes(function: ast.AST) -> list[ast.AST]:
    kinds = (ast.Assign, ast.For, ast.Global, ast.AugAssign, ast.Call)
    return [
        node
        for node in ast.walk(function)
        if isinstance(node, kinds)
        or (isinstance(node, (ast.Subscript, ast.Attribute)) and type(node.ctx) is not ast.Load)
    ]


class Changes:
    def __init__(self, statement: ast.AST, unit: Unit, imported: list[Unit]) -> None:
        self.objects: dict[int, Any] = {}
        self.variables: list[tuple[Unit, str]] = []
        self.attributes: list[tuple[type, str]] = []
        self.library: set[str] = set()
        self.modules: set[str] = set()
        """Those for which it may have put something else in `sys.modules`."""
        self._imported = imported
        self._seen: set[tuple[object, ...]] = set()
        self._pending: list[tuple[ast.AST, Unit, dict[str, Any]]] = []
        self._read(list(own_nodes([statement])), unit, {}, is_top=True)
        while self._pending:
            function, unit, known = self._pending.pop()
            self._read(_telling_nodes(function), unit, known, is_top=False)

    def _read(self, nodes: list[ast.AST], unit: Unit, known: dict[str, Any], is_top: bool) -> None:
        """`known` has the values of parameters and of local names."""

        def value_of(node: ast.AST) -> Any:
            return _static_value(node, unit, known)

        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=source) | ast.For(ast.Name(id=name), source):
                    if (value := value_of(source)) is not None:
                        known.setdefault(name, value)
        for node in nodes:
            self.modules.update(_static_text(key, value_of) for key in _module_keys(node))
            match node:
                case ast.Global():
                    self.variables += [(unit, name) for name in node.names]
                case ast.Subscript(ctx=ast.Store() | ast.Del()):
                    self._change_items(node.value, value_of)
                case ast.Attribute(ctx=ast.Store() | ast.Del()):
                    self._change_attribute(value_of(node.value), node.attr)
                    if _last_name(node.value) == "builtins":
                        self.library.add(f"builtins.{node.attr}")
                case ast.AugAssign():
                    self._change(value_of(node.target))
                case ast.Call(func=ast.Attribute(attr=name, value=owner)) if name in MUTATORS:
                    self._change_items(owner, value_of)
                case ast.Call(func=ast.Name(id="globals" | "exec" | "locals" | "vars")) if is_top:
                    self.variables.append((unit, "*"))
                case ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]):
                    self._change(value_of(owner))
            if isinstance(node, ast.Call):
                self._call(node, value_of, is_top)
            elif is_top and isinstance(node, (*FUNCTIONS[:2], ast.ClassDef)):
                for decorator in node.decorator_list:
                    self._call(ast.Call(decorator, [], []), value_of, is_top)
                for base in getattr(node, "bases", ()):
                    if is_project_class(cls := value_of(base)):
                        self._follow(inherited(cls, "__init_subclass__"), [cls], {})
                        self._follow_constructor(type(cls), [], {})

    def _change_items(self, owner: ast.expr, value_of: Any) -> None:
        self._change(value_of(owner))
        if _last_name(owner) == "environ":
            self.library.update(_ENVIRONMENT)

    def _call(self, node: ast.Call, value_of: Any, is_top: bool) -> None:
        name, callee = _last_name(node.func), value_of(node.func)
        args = [value_of(argument) for argument in node.args]
        keywords = {keyword.arg or "": value_of(keyword.value) for keyword in node.keywords}
        self.library.update(_LIBRARY_SETTERS.get(name, ()))
        if name in _LOADERS:
            self._follow_everything()
        if is_class(callee):
            self._follow_constructor(callee, args, keywords)
        else:
            owner = value_of(node.func.value) if isinstance(node.func, ast.Attribute) else None
            is_bound = owner is not None and type(owner) is not Module and type(callee) is not staticmethod
            self._follow(callee, [owner, *args] if is_bound else args, keywords)
        is_foreign = callee is None or is_top
        for value in (*args, *keywords.values()):
            self._follow(value, [], {})
            is_table = issubclass(type(value), list | dict | set | bytearray | deque)
            if is_table and is_foreign and name not in _READERS:
                self._change(value)

    def _follow_everything(self) -> None:
        imported, self._imported = self._imported, []
        for value in (value for unit in imported for value in unit.variables.values()):
            self._follow(value, [], {})
            cls = value if is_class(value) else type(value)
            for member in class_namespace(cls).values() if is_project_class(cls) else ():
                self._follow(member, [_Fresh(cls) if value is cls and definition_of(member) else value], {})

    def _follow_constructor(self, cls: type, args: list[Any], keywords: dict[str, Any]) -> None:
        for name in ("__new__", "__init__", "__post_init__"):
            self._follow(inherited(cls, name), [cls if name == "__new__" else _Fresh(cls), *args], keywords)

    def _follow(self, function: Any, args: list[Any], keywords: dict[str, Any]) -> None:
        if type(function) in (classmethod, staticmethod, MethodType):
            function = function.__func__
        if not (definition := definition_of(function)):
            return
        names = [parameter.arg for parameter in (*definition.node.args.posonlyargs, *definition.node.args.args)]
        given = dict(zip(names, args, strict=False)) | keywords
        known = {name: value for name, value in given.items() if value is not None}
        key = (id(function), *((name, id(v.cls if type(v) is _Fresh else v)) for name, v in known.items()))
        if key not in self._seen:
            self._seen.add(key)
            self._pending.append((definition.node, definition.unit, known))
            self._follow(vars(function).get("__wrapped__"), args, keywords)

    def _change_attribute(self, owner: Any, name: str) -> None:
        if type(owner) is Module and owner._unit:
            self.variables.append((owner._unit, name))
        elif is_project_class(owner):
            self.attributes.append((owner, name))
        elif not definition_of(owner):
            self._change(owner)

    def _change(self, value: Any) -> None:
        if type(value) is Module and value._unit:
            self.variables.append((value._unit, "*"))
        elif value is not None and not issubclass(type(value), int | float | str | bytes | tuple | frozenset):
            self.objects[id(value)] = value

    def holds_changed(self, value: Any, depth: int = 2) -> bool:
        """Whether it is one of the objects, or has one close inside."""
        return id(value) in self.objects or (depth > 0 and any(self.holds_changed(v, depth - 1) for v in _parts(value)))


def _parts(value: Any) -> Iterator[Any]:
    if type(value) in (dict, list, tuple) and len(value) < 64:
        yield from value.values() if type(value) is dict else value
    elif is_project_class(type(value)) and not is_class(value):
        yield from own_variables(value).values()


def own_variables(value: Any) -> dict[str, Any]:
    """An object's `__dict__`, read without running any of its code."""
    try:
        variables: dict[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return variables


def slot_values(value: Any) -> dict[str, Any]:
    """What an object holds in `__slots__`."""
    found = {}
    for base in filter(is_project_class, ancestors(type(value))):
        for name, member in class_namespace(base).items():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):
                    found[name] = member.__get__(value)
    return found


def _module_keys(node: ast.AST) -> list[ast.expr]:
    """The keys under which it stores into `sys.modules`."""
    match node:
        case ast.Subscript(table, key, ast.Store() | ast.Del()) if _last_name(table) == "modules":
            return [key]
        case ast.Call(ast.Attribute(table, "setdefault" | "update"), [given, *_]) if _last_name(table) == "modules":
            return [key for key in given.keys if key] if isinstance(given, ast.Dict) else [given]
    return []


def _static_text(node: ast.expr, value_of: Callable[[ast.AST], Any]) -> str:
    """Of a text such as `f"{__name__}.compat"`. A part that is not known is `?`, which no module's name has."""
    match node:
        case ast.JoinedStr(parts):
            return "".join(_static_text(part, value_of) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _static_text(left, value_of) + _static_text(right, value_of)
        case ast.FormattedValue(inner):
            return _static_text(inner, value_of)
    value = node.value if isinstance(node, ast.Constant) else value_of(node)
    return value if type(value) is str else "?"


def _static_value(node: ast.AST, unit: Unit, known: dict[str, Any]) -> Any:
    """What a name or a path from one refers to, without running any code. An item stands for its container."""
    if isinstance(node, ast.Name):
        return known.get(node.id, unit.variables.get(node.id))
    if isinstance(node, ast.Subscript):
        return _static_value(node.value, unit, known)
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute) and node.func.attr in _ITEM_READERS:
            return _static_value(node.func.value, unit, known)
        if _last_name(node.func) == "type" and node.args:
            made = _static_value(node.args[0], unit, known)
            return made.cls if type(made) is _Fresh else None
        callee = _static_value(node.func, unit, known)
        return _Fresh(callee) if is_project_class(callee) else None
    if not isinstance(node, ast.Attribute):
        return None
    owner = _static_value(node.value, unit, known)
    if type(owner) is Module:
        return owner._unit and owner._unit.variables.get(node.attr)
    if type(owner) is _Fresh:
        return owner.cls if node.attr == "__class__" else inherited(owner.cls, node.attr)
    if is_project_class(owner):
        return inherited(owner, node.attr)
    if is_project_class(type(owner)):
        return own_variables(owner).get(node.attr, inherited(type(owner), node.attr))
    return None
