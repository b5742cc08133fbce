"""What the code around a mention of a container does with it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cached_property

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.arguments import Argument, Spread, match_arguments, parameter_list
from hornbeam.frontends.python.semantic.cells import Flag, Reach
from hornbeam.frontends.python.semantic.constants import is_immutable
from hornbeam.frontends.python.semantic.interface import CallStyle
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.types import UNKNOWN, FunctionType, Instance, LibraryFunction, Type, members

_ONLY_LOOKING = effects.words("len bool isinstance print repr str any all str.format str.join bytes.join", "builtins")
_GIVING_ITEMS = {"get": -1, "__getitem__": -1, "values": 0, "copy": 0, "items": 1, "most_common": 1}
"""Methods whose result holds the container's items, with how many levels deeper than the container does."""
_MAX_LEVELS = 12


class Use(IntEnum):
    READS = 0
    CHANGES = 1
    LEAKS = 2
    """It is handed to code that may keep it or change it."""


def levels_of(value: object) -> int:
    """How far down a value has something that can change: 0 for a list of numbers, and -1 for a number."""
    if is_immutable(value):
        return -1
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, Iterable) else ()
    return 1 + max(map(levels_of, items), default=-1)


def _is_unbound_change(callee: Type) -> bool:
    """Whether it changes its first argument, as in `dict.update(table, more)`."""
    if not isinstance(callee, LibraryFunction) or isinstance(callee.receiver, Instance):
        return False
    return callee.name.rpartition(".")[2] in effects.CHANGING_METHODS


class Usage:
    def __init__(self, analysis: Analysis, follows_aliases: bool) -> None:
        self.analysis, self.syntax, self._follows_aliases = analysis, analysis.syntax, follows_aliases
        self._visited: set[tuple[Binding, int]] = set()

    def of_variable(self, binding: Binding, levels: int) -> Use:
        self._visited = set()
        return self._variable(binding, levels)

    @cached_property
    def _importers(self) -> dict[Binding, list[Binding]]:
        names = self.analysis.names
        pairs = [(self.syntax.bindings[alias], each) for alias, each in self.syntax.imports.items() if each.name != "*"]
        found: dict[Binding, list[Binding]] = {}
        for importer, imported in [*pairs, *(pair for star in names.star_names.values() for pair in star)]:
            if isinstance(source := names.imported(imported, importer), Binding):
                found.setdefault(source, []).append(importer)
        return found

    def _variable(self, binding: Binding, levels: int) -> Use:
        if levels < 0 or (binding, levels) in self._visited:
            return Use.READS
        cell = self.analysis.slots.variable(binding)
        if levels > _MAX_LEVELS or cell.reach is Reach.LOST or self.analysis.solver.has(Flag.TAKEN_BY_NAME, cell):
            return Use.LEAKS
        calls = self.analysis.facts[binding.function].calls.values() if binding.scope is ScopeKind.FUNCTION else ()
        if any(call.dispatch.library in (("builtins.locals",), ("builtins.vars",)) for call in calls):
            return Use.LEAKS
        self._visited.add((binding, levels))
        if any(isinstance(self.syntax.parent(binding.function.module, w), ast.AugAssign) for w in binding.writes):
            return Use.CHANGES
        for function, node in self._mentions(binding):
            if use := self.of_mention(function, node, levels):
                return use
        return max((self._variable(each, levels) for each in self._importers.get(binding, ())), default=Use.READS)

    def _mentions(self, binding: Binding) -> Iterator[tuple[FunctionInfo, ast.expr]]:
        yield from self.syntax.reads.get(binding, ())
        if binding.scope in (ScopeKind.MODULE, ScopeKind.CLASS):
            for function, node in self.syntax.attributes.get(binding.name, ()):
                found = self.analysis.facts[function].attributes.get(node)
                if found and binding in found.bindings:
                    yield function, node

    def of_mention(self, function: FunctionInfo, node: ast.AST, levels: int) -> Use:
        if levels < 0:
            return Use.READS
        match parent := self.syntax.parent(function.module, node):
            case ast.Subscript(ctx=context) if parent.value is node:
                if not isinstance(context, ast.Load):
                    return Use.CHANGES
                return self._holder(function, parent, levels, 0 if isinstance(parent.slice, ast.Slice) else -1)
            case ast.Attribute():
                return self._method(function, parent, levels)
            case ast.Compare() | ast.UnaryOp() | ast.If() | ast.While() | ast.FormattedValue() | ast.Expr():
                return Use.READS
            case ast.Assert(test=test) | ast.IfExp(test=test) if test is node:
                return Use.READS
            case ast.BoolOp() | ast.IfExp():
                return self.of_mention(function, parent, levels)
            case ast.For(iter=source) | ast.comprehension(iter=source) if source is node:
                return self._target(function, parent.target, levels - 1)
            case ast.comprehension() | ast.Subscript():
                return Use.READS  # a test, or a key
            case ast.Call() if parent.func is not node:
                return self._argument(function, parent, node, levels)
            case ast.keyword(arg=str()) if isinstance(call := self.syntax.parent(function.module, parent), ast.Call):
                return self._argument(function, call, node, levels)
            case ast.AugAssign(target=target) if target is node:
                return Use.CHANGES
        return self._kept(function, parent, node, levels)

    def _kept(self, function: FunctionInfo, parent: ast.AST | None, node: ast.AST, levels: int) -> Use:
        types = self.analysis.facts[function].types
        match parent:
            case ast.BinOp(left, _, right) if all(
                class_name(m) for side in (left, right) for m in members(types.get(side, UNKNOWN))
            ):
                return self._holder(function, parent, levels, 0)
            case ast.Starred() | ast.YieldFrom() | ast.keyword() | ast.AugAssign():
                return Use.LEAKS if levels else Use.READS
            case ast.Dict(keys, values) if not levels and any(
                k is None and v is node for k, v in zip(keys, values, strict=True)
            ):
                return Use.READS
            case ast.Tuple() | ast.List() | ast.Dict() | ast.ListComp() | ast.GeneratorExp() if self._follows_aliases:
                return self.of_mention(function, parent, levels + 1)
            case ast.Assign(targets):
                return max(self._target(function, target, levels) for target in targets)
            case ast.AnnAssign(target):
                return self._target(function, target, levels)
            case ast.NamedExpr(target):
                return max(self._target(function, target, levels), self.of_mention(function, parent, levels))
        return Use.LEAKS

    def _holder(self, function: FunctionInfo, node: ast.AST, levels: int, deeper: int) -> Use:
        """For a result that is a new container of the same items, or one of the items."""
        return self.of_mention(function, node, levels + deeper) if levels else Use.READS

    def _target(self, function: FunctionInfo, target: ast.expr, levels: int) -> Use:
        if levels < 0:
            return Use.READS
        if isinstance(target, ast.Tuple | ast.List):
            parts = [
                (p.value, levels if levels else -1) if isinstance(p, ast.Starred) else (p, levels - 1)
                for p in target.elts
            ]
            return max((self._target(function, *part) for part in parts), default=Use.READS)
        binding = self.syntax.bindings.get(target)
        is_field = binding is not None and binding.scope is ScopeKind.CLASS and binding in self.syntax.annotations
        return self._variable(binding, levels) if binding and self._follows_aliases and not is_field else Use.LEAKS

    def _method(self, function: FunctionInfo, method: ast.Attribute, levels: int) -> Use:
        call = self.syntax.parent(function.module, method)
        if not isinstance(call, ast.Call) or call.func is not method:
            return Use.READS if method.attr == "maxlen" else Use.LEAKS
        if method.attr in _GIVING_ITEMS:
            return self._holder(function, call, levels, _GIVING_ITEMS[method.attr])
        if method.attr in effects.READING_METHODS:
            return Use.READS
        return Use.CHANGES if method.attr in effects.CHANGING_METHODS else Use.LEAKS

    def _argument(self, function: FunctionInfo, call: ast.Call, node: ast.AST, levels: int) -> Use:
        facts = self.analysis.facts[function].calls.get(call)
        if facts is None or facts.dispatch.is_open or facts.style is CallStyle.CONSTRUCTOR:
            return Use.LEAKS
        if call.args[:1] == [node] and any(
            map(_is_unbound_change, members(self.analysis.facts[function].types[call.func]))
        ):
            return Use.LEAKS
        uses = [self._library(function, call, name, node, levels) for name in facts.dispatch.library]
        uses += [self._parameter(function, call, callee, node, levels) for callee in facts.dispatch.functions]
        return max(uses, default=Use.LEAKS)

    def _library(self, function: FunctionInfo, call: ast.Call, name: str, node: ast.AST, levels: int) -> Use:
        if name in _ONLY_LOOKING or (name.startswith("logging.") and effects.is_inert(name)):
            return Use.READS
        if name in effects.CHANGING_FUNCTIONS and call.args[:1] == [node]:
            return Use.CHANGES
        is_iterated = node in call.args and not (
            name in ("builtins.min", "builtins.max", "builtins.sum") and call.args[1:]
        )
        if name == "types.MappingProxyType" or (name in effects.READING_FUNCTIONS and is_iterated):
            is_passed_on = name.endswith(("extend", "update", "map", "filter")) or call.keywords
            return Use.LEAKS if levels and is_passed_on else self._holder(function, call, levels, 1)
        return Use.LEAKS

    def _parameter(
        self, function: FunctionInfo, call: ast.Call, callee: FunctionInfo, node: ast.AST, levels: int
    ) -> Use:
        if not self._follows_aliases or isinstance(callee.node, ast.Module):
            return Use.LEAKS
        is_bound = FunctionType(callee, True) in members(self.analysis.facts[function].types[call.func])
        given = [Argument(UNKNOWN)] * is_bound
        given += [
            Argument(UNKNOWN, a, None, Spread.POSITIONAL if isinstance(a, ast.Starred) else Spread.NONE)
            for a in call.args
        ]
        given += [Argument(UNKNOWN, k.value, k.arg, Spread.NONE if k.arg else Spread.KEYWORDS) for k in call.keywords]
        pairs = match_arguments(parameter_list(callee.node), given).pairs
        bindings = [callee.parameters[position] for position, argument in pairs if argument.node is node]
        variadic = self.analysis.slots.is_variadic
        return max((self._variable(each, levels + variadic(each)) for each in bindings), default=Use.LEAKS)
