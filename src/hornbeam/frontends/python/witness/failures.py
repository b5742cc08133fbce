"""Which claims a run has refuted: the node that failed, and in which of the ways that a claim speaks of."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from hornbeam.frontends.python.interpreter.machine import Halt, Operation
from hornbeam.frontends.python.interpreter.project import Outcome
from hornbeam.frontends.python.interpreter.scopes import COMPREHENSIONS, Scope
from hornbeam.frontends.python.semantic.effects import combined_items
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.source_text import site_of, text_of
from hornbeam.frontends.python.witness.contracts import Violation
from hornbeam.frontends.python.witness.world import World
from hornbeam.ir.claims import ClaimKind, Site

_TAKE_FROM_EMPTY = frozenset(
    {"pop", "popleft", "popitem", "heappop", "heapreplace", "choice", "max", "min", "next", "__next__"}
)
_VALUE_MESSAGES = ("not in", "not found", "must not be zero", "cannot be zero", "empty range", "empty separator")
_LOOKUPS = {ClaimKind.INDEX, ClaimKind.KEY}
_ITEM_METHODS = frozenset({"__getitem__", "__delitem__", "__missing__", "__next__", "pop"})


class Failure(NamedTuple):
    module: str
    node: ast.AST
    kind: ClaimKind
    text: str = ""
    """For a contract, the condition that was broken."""
    callee: str = ""
    """For a precondition, the name of the function that has it."""


class Broken(Halt):
    """Ends a run that has refuted a claim without raising: a refinement is broken, or a loop goes on for ever."""

    def __init__(self, failures: list[Failure], operation: Operation, note: str = "") -> None:
        self.failures, self.operation, self.note = failures, operation, note


def failures_of(world: World, outcome: Outcome) -> Iterator[tuple[Failure, Operation]]:
    """Each comes with the operation in whose frame the claim's values are found."""
    error, trail = outcome.error, outcome.trail
    if isinstance(error, Broken):
        yield from ((failure, error.operation) for failure in error.failures)
    elif isinstance(error, Violation):
        yield from _violation(world, error, trail)
    elif isinstance(error, Exception) and trail:
        if isinstance(trail[0].node, ast.Assert):
            yield from _assertion(world, trail[0].node, trail)
            return
        for operation in _responsible(trail):
            module = operation.scope.unit.name
            yield from ((Failure(module, node, kind), operation) for node, kind in _kinds(error, operation))


def _responsible(trail: list[Operation]) -> Iterator[Operation]:
    """The operation that raised, and a lookup whose own `__getitem__` or the like it stands in."""
    yield trail[0]
    for inner, outer in zip(trail, trail[1:], strict=False):
        if getattr(inner.scope.node, "name", "") not in _ITEM_METHODS:
            return
        yield outer._replace(nones=())


def _violation(world: World, error: Violation, trail: list[Operation]) -> Iterator[tuple[Failure, Operation]]:
    condition, module = error._condition.node, error._condition.unit.name
    if not isinstance(condition, ast.Lambda):
        return
    text = text_of(world.modules[module].lines, condition.body)
    if error._kind is ClaimKind.ENSURES:
        scope = Scope(error._condition.unit, ast.Module([], []))
        yield Failure(module, condition.body, ClaimKind.ENSURES, text), Operation(ast.Pass(), scope, [], ())
    elif trail:
        name = getattr(error._function.node, "name", "")
        yield Failure(trail[0].scope.unit.name, trail[0].node, ClaimKind.REQUIRES, text, name), trail[0]


def _assertion(world: World, node: ast.Assert, trail: list[Operation]) -> Iterator[tuple[Failure, Operation]]:
    scope = trail[0].scope
    function = world.function_at(scope.unit.name, scope.node)
    if not function or node not in world.semantics.signature(function).preconditions:
        yield Failure(scope.unit.name, node, ClaimKind.ASSERT), trail[0]
    elif len(trail) > 1:
        text, caller = text_of(function.module.lines, node.test), trail[1]
        yield Failure(caller.scope.unit.name, caller.node, ClaimKind.REQUIRES, text, function.name), trail[0]


def _kinds(error: Exception, operation: Operation) -> Iterator[tuple[ast.AST, ClaimKind]]:
    node = operation.node
    message = error.args[0] if error.args and type(error.args[0]) is str else ""
    callee = getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""
    if isinstance(node, ast.Raise):
        yield from [(node, ClaimKind.ASSERT)] if isinstance(error, AssertionError) else []
    elif isinstance(node, ast.Name):
        yield from [(node, ClaimKind.INITIALIZED)] if isinstance(error, NameError) else []
    elif isinstance(error, TypeError | AttributeError):
        if "None" in message:
            yield from ((operand, ClaimKind.NONE) for operand in operation.nones)
            names = (f"builtins.{callee}", f"builtins.str.{callee}", f"math.{callee}")
            if isinstance(node, ast.Call) and (items := combined_items(node, names)):
                yield items, ClaimKind.NONE
            if isinstance(node, ast.Call) and not operation.nones:  # an item of an argument, as for `key=len`
                yield node.func, ClaimKind.NONE
        elif "empty iterable" in message:
            yield node, ClaimKind.EMPTY
    elif isinstance(error, ZeroDivisionError):
        yield node, ClaimKind.DIVISION
    elif isinstance(node, ast.Tuple | ast.List):
        yield from [(node, ClaimKind.UNPACK)] if isinstance(error, ValueError) and "to unpack" in message else []
    elif isinstance(error, LookupError):
        yield node, ClaimKind.KEY if isinstance(error, KeyError) else ClaimKind.INDEX
        if callee in _TAKE_FROM_EMPTY or "empty" in message:
            yield node, ClaimKind.EMPTY
    elif isinstance(error, StopIteration):
        yield node, ClaimKind.EMPTY
    elif isinstance(error, ValueError | OverflowError):
        if "negative shift" in message:
            yield node, ClaimKind.SHIFT
        elif message.startswith("dictionary update sequence element"):
            yield node, ClaimKind.UNPACK
        elif message.startswith(("max()", "min()")) and "empty" in message:
            yield node, ClaimKind.EMPTY
        elif callee == "chr" or any(part in message for part in _VALUE_MESSAGES):
            yield node, ClaimKind.VALUE


def enclosing_function(world: World, scope: Scope) -> FunctionInfo | None:
    while scope.parent and isinstance(scope.node, (*COMPREHENSIONS, ast.ClassDef)):
        scope = scope.parent
    return world.function_at(scope.unit.name, scope.node)


class Target:
    """A claim, as something that a failure may refute."""

    def __init__(self, world: World, function: FunctionInfo, site: Site) -> None:
        self.function, self.site = function, site
        claims = world.semantics.claims(function)
        self._nodes = [listed.node for listed in claims if listed.site == site]
        # Where a container's type is not known, one claim stands for both kinds of lookup.
        others = {listed.site.kind for listed in claims if listed.node in self._nodes} - {site.kind}
        self._kinds = _LOOKUPS - others if site.kind in _LOOKUPS else {site.kind}

    def is_refuted_by(self, failure: Failure) -> bool:
        site, node, module = self.site, failure.node, self.function.module
        if failure.kind not in self._kinds or failure.module != module.name:
            return False
        if self._nodes:
            return node in self._nodes or (site.kind is ClaimKind.REQUIRES and self._is_mentioned_in(failure))
        # The lowering states the claims of contracts, so they are known only by their place and their text.
        if not isinstance(node, ast.expr | ast.stmt) or node.lineno != site.line:
            return False
        found = site_of(module.lines, node, site.kind)
        if site.kind in (ClaimKind.ENSURES, ClaimKind.INVARIANT):
            return failure.text == site.text
        is_same_place = (found.column, found.width) == (site.column, site.width)
        return is_same_place and (site.kind is not ClaimKind.REQUIRES or failure.text == site.text)

    def _is_mentioned_in(self, failure: Failure) -> bool:
        """A function that is handed to `map` or the like is called from inside the call that it is handed to."""
        name = failure.callee.rpartition(".")[2]
        return any(
            part in self._nodes
            and (getattr(part, "id", getattr(part, "attr", "")) == name or part is getattr(failure.node, "func", None))
            for part in ast.walk(failure.node)
        )
