"""Containers that never lose a key or an item, although they are no constants."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.fields import Fields
from hornbeam.frontends.python.semantic.interface import Dispatch, Origin
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.types import UNKNOWN, members
from hornbeam.frontends.python.semantic.usage import Usage, Use

_ADDING = ("setdefault", "update", "append", "extend", "insert", "reverse")
_PLAIN_INDEXES = ("builtins.int", "builtins.bool", "builtins.str")
_DISPLAYS = (ast.Dict, ast.DictComp, ast.List, ast.ListComp, ast.BinOp)


def of_variable(analysis: Analysis, binding: Binding) -> list[Origin]:
    """All that it is ever given, if each is a new container that keeps what it began with. Otherwise nothing."""
    if binding.is_written_elsewhere:
        return []
    origins = [_origin(analysis, binding.function, write) for write in binding.writes]
    found = [origin for origin in origins if origin]
    if len(found) < len(origins):
        return []
    if viewed := [_viewed(analysis, origin) for origin in found if isinstance(origin.node, ast.Call)]:
        return [origin for origin in viewed if origin] if len(viewed) == len(found) and None not in viewed else []
    # A public table that the project itself changes is no constant, so outside code may change it too.
    is_hidden = binding.name.startswith("_") or binding.scope is ScopeKind.FUNCTION
    usage = (_Shrinking if is_hidden else Usage)(analysis, follows_aliases=True)
    are_new = all(isinstance(origin.node, _DISPLAYS) for origin in found)
    return found if are_new and usage.of_variable(binding, 0) is Use.READS else []


def of_field(analysis: Analysis, fields: Fields, cls: ClassInfo, name: str) -> list[Origin]:
    """The same, for a field that owns its container."""
    layouts = map(analysis.records.layout, analysis.classes.family(cls))
    if any(layout and name in layout.fields for layout in layouts):  # a generated constructor gives it a value
        return []
    found, usage = [], _Shrinking(analysis, follows_aliases=False)
    for (function, node), _ in fields.mentions(cls, name):
        if isinstance(node.ctx, ast.Store):
            origin = _origin(analysis, function, node)
            if origin is None or not isinstance(origin.node, _DISPLAYS):
                return []
            found.append(origin)
        elif isinstance(node.ctx, ast.Load) and usage.of_mention(function, node, 0) is not Use.READS:
            return []
    return found


def _origin(analysis: Analysis, function: FunctionInfo, target: ast.AST) -> Origin | None:
    match analysis.syntax.parent(function.module, target):
        case ast.Assign([_], value) | ast.AnnAssign(_, _, ast.expr() as value):
            return Origin(function, value)
    return None


def _viewed(analysis: Analysis, origin: Origin) -> Origin | None:
    """The display in `MappingProxyType({...})`, which nobody can get at to change it."""
    match origin.node:
        case ast.Call(_, [ast.Dict() as display], []) if facts := analysis.facts[origin.function].calls.get(
            origin.node
        ):
            is_view = facts.dispatch == Dispatch(library=("types.MappingProxyType",))
            return origin._replace(node=display) if is_view else None
    return None


class _Shrinking(Usage):
    """It takes adding and replacing for reading."""

    def of_mention(self, function: FunctionInfo, node: ast.AST, levels: int) -> Use:
        match parent := self.syntax.parent(function.module, node) if levels == 0 else None:
            case ast.Subscript(container, index, ast.Store()) if container is node:
                return Use.CHANGES if self._may_be_slice(function, container, index) else Use.READS
            case ast.Attribute(_, method) if method in _ADDING:
                call = self.syntax.parent(function.module, parent)
                return Use.READS if isinstance(call, ast.Call) and call.func is parent else Use.LEAKS
        return super().of_mention(function, node, levels)

    def _may_be_slice(self, function: FunctionInfo, container: ast.expr, index: ast.expr) -> bool:
        """Assigning a slice may shorten a list."""
        types = self.analysis.facts[function].types
        is_mapping = all(class_name(each) == "builtins.dict" for each in members(types.get(container, UNKNOWN)))
        is_plain = all(class_name(each) in _PLAIN_INDEXES for each in members(types.get(index, UNKNOWN)))
        return isinstance(index, ast.Slice) or not (is_mapping or is_plain)
