"""Dictionaries of a module or a class that never lose a key, although they are no constants."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.usage import Usage, Use

_ADDING = ("setdefault", "update")


def lasting_display(analysis: Analysis, binding: Binding) -> ast.Dict | ast.DictComp | None:
    """The one display that the variable is given, if its keys are there ever after."""
    is_shared = binding.scope in (ScopeKind.MODULE, ScopeKind.CLASS)
    value = analysis.names.sole_value(binding) if is_shared and not binding.is_written_elsewhere else None
    if value is None or not isinstance(value.node, ast.Dict | ast.DictComp):
        return None
    assignment = analysis.syntax.parent(binding.function.module, value.node)
    if isinstance(assignment, ast.Assign) and len(assignment.targets) > 1:
        return None
    # A public table that the project itself changes is no constant, so outside code may change it too.
    usage = _Shrinking if binding.name.startswith("_") else Usage
    return value.node if usage(analysis, follows_aliases=True).of_variable(binding, 0) is Use.READS else None


class _Shrinking(Usage):
    """It takes adding a key for reading."""

    def of_mention(self, function: FunctionInfo, node: ast.AST, levels: int) -> Use:
        match parent := self.syntax.parent(function.module, node) if levels == 0 else None:
            case ast.Subscript(container, _, ast.Store()) if container is node:
                return Use.READS
            case ast.Attribute(_, method) if method in _ADDING:
                call = self.syntax.parent(function.module, parent)
                return Use.READS if isinstance(call, ast.Call) and call.func is parent else Use.LEAKS
        return super().of_mention(function, node, levels)
