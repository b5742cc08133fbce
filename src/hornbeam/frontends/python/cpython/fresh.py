"""Containers that no other code can have got hold of, though this function did not make them.

Unknown code may change whatever came from elsewhere. So in the place of such a container goes a copy that is made here.
"""

from __future__ import annotations

import ast
from dataclasses import replace

from hornbeam.frontends.python.cpython import mappings, sequences
from hornbeam.frontends.python.cpython.layout import Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.effects import CHANGING_METHODS, READING_METHODS, words
from hornbeam.frontends.python.semantic.interface import CallStyle
from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ScopeKind

_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_MAKERS = words("list dict set sorted list.copy dict.copy set.copy str.split str.rsplit str.splitlines", "builtins")
_LOOKING = words("len bool sorted list tuple set str.join", "builtins")
_KINDS = (Kind.LIST, Kind.DICT, Kind.SET)


def own_copy(lower: Lowering, container: Value) -> Value:
    """Anything but a plain list, dictionary or set is left as it is."""
    type_ = container.type
    if not isinstance(type_, ty.Instance) or type_.cls.module or lower.kind(container) not in _KINDS:
        return container
    if lower.kind(container) is not Kind.LIST:
        return mappings.copy(lower, container, type_)
    size, items = sequences.length(lower, container), sequences.items_of(lower, container)
    return replace(sequences.new_sequence(lower, type_, size, items), size=None)


def returns_new(lower: Lowering, function: FunctionInfo) -> bool:
    """Whether each call gives a container that it has made, and has shown to no other code."""
    known = lower.layouts.new_results
    if function not in known:
        known[function] = False  # for a function that calls itself
        signature = lower.semantics.signature(function)
        is_plain = not (function.is_generator or function.is_async or signature.is_cached or signature.contracts)
        if is_plain and lower.layouts(signature.result).kind in _KINDS and isinstance(function.node, ast.FunctionDef):
            known[function] = _Body(lower, function).returns_new()
    return known[function]


class _Body:
    def __init__(self, lower: Lowering, function: FunctionInfo) -> None:
        self._lower, self._semantics, self._function = lower, lower.semantics, function
        self._parents: dict[ast.AST, ast.AST] = {}
        pending: list[ast.AST] = [function.node]
        for node in pending:
            for child in ast.iter_child_nodes(node):
                self._parents[child] = node
                if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                    pending.append(child)

    def returns_new(self) -> bool:
        results = [node.value for node in self._parents if isinstance(node, ast.Return)]
        return all(result is not None and (self._is_made(result) or self._is_kept_close(result)) for result in results)

    def _is_made(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call):
            return isinstance(node, _DISPLAYS)
        facts = self._semantics.call(self._function, node)
        dispatch = facts.dispatch
        if dispatch.is_open or facts.style is CallStyle.CONSTRUCTOR or not _MAKERS.issuperset(dispatch.library):
            return False
        return all(returns_new(self._lower, callee) for callee in dispatch.functions)

    def _is_kept_close(self, node: ast.expr) -> bool:
        """Whether it is a local that is only given new containers, and hands them to nobody."""
        binding = self._semantics.binding(node) if isinstance(node, ast.Name) else None
        if binding is None or binding.function is not self._function or binding.scope is not ScopeKind.FUNCTION:
            return False
        if binding.is_captured or binding.is_written_elsewhere or not all(map(self._is_given_new, binding.writes)):
            return False
        names = [each for each in self._parents if isinstance(each, ast.Name)]
        if any(each.id in ("locals", "vars", "eval", "exec") for each in names):
            return False
        reads = [each for each in names if isinstance(each.ctx, ast.Load) and self._semantics.binding(each) is binding]
        return all(map(self._is_harmless, reads))

    def _is_given_new(self, write: ast.AST) -> bool:
        match self._parents.get(write):
            case ast.Assign([_], value) | ast.AnnAssign(_, _, ast.expr() as value):
                return self._is_made(value)
        return False

    def _is_harmless(self, name: ast.Name) -> bool:
        outer: ast.AST | None = name
        while outer := self._parents.get(outer) if outer else None:
            if isinstance(outer, ast.GeneratorExp):  # it keeps the variable, and may be advanced at any time
                return False
        match parent := self._parents[name]:
            case ast.Return() | ast.If() | ast.While() | ast.UnaryOp() | ast.For():
                return True
            case ast.Subscript(container):
                return container is name
            case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                return container is name
            case ast.Attribute(_, method) if isinstance(call := self._parents[parent], ast.Call):
                return call.func is parent and (method in READING_METHODS or method in CHANGING_METHODS)
            case ast.Call():
                dispatch = self._semantics.call(self._function, parent).dispatch
                return not (dispatch.is_open or dispatch.functions) and _is_among(dispatch.library, _LOOKING)
        return False


def _is_among(names: tuple[str, ...], allowed: frozenset[str]) -> bool:
    return bool(names) and allowed.issuperset(names)
