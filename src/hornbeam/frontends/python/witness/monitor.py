"""The checks that a run makes beyond CPython's: of refinements, which nothing enforces."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from hornbeam.frontends.python.interpreter.machine import FIRST_VARIABLE, Frame, Operation
from hornbeam.frontends.python.interpreter.scopes import Scope, Store
from hornbeam.frontends.python.refinement_text import items_text, refinement_text
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import text_of
from hornbeam.frontends.python.witness.contracts import Inadmissible
from hornbeam.frontends.python.witness.failures import Broken, Failure, enclosing_function
from hornbeam.frontends.python.witness.fitting import broken, fits, is_refined
from hornbeam.frontends.python.witness.traps import TrapWatch
from hornbeam.frontends.python.witness.world import World
from hornbeam.ir.claims import ClaimKind


class Refinements:
    def __init__(self, world: World, trap: TrapWatch | None = None) -> None:
        self._world = world
        self._trap = trap
        self.broken: list[tuple[Failure, Operation]] = []
        """The stores and returns of this run that did not fit. It goes on after them, as CPython would."""
        self.entered: dict[ast.AST, Scope] = {}
        """Each function that has been compiled, by the branch that stands for its body."""
        self._is_used: bool | None = None

    def _applies(self) -> bool:
        """Most projects have no refinements, and then no type needs working out."""
        if self._is_used is None:
            workspace = self._world.semantics.workspace
            self._is_used = any("annotated_types" in workspace.rough_text(path) for path in workspace.files)
        return self._is_used

    def _complaints(self, value: Any, type_: Type, name: str) -> list[str]:
        world = self._world
        present = ty.members(ty.without_none(type_))
        if len(present) != 1 or value is None or fits(world, value, type_) or not fits(world, value, _bare(type_)):
            return []
        own = list(broken(world, value, present[0])) if isinstance(present[0], ty.Instance) else []
        return [refinement_text(refinement, name) for refinement in own] or [items_text(name)]

    def on_entry(self, scope: Scope, first: ast.stmt) -> Callable[[Frame], None] | None:
        if hasattr(scope.node, "lineno"):  # not the lambda around a pasted call, of which there are thousands
            self.entered[first] = scope
        refinements, trap = self._on_entry(scope), self._trap.on_entry(scope) if self._trap else None
        if not (refinements and trap):
            return refinements or trap

        def both(frame: Frame) -> None:
            refinements(frame)
            trap(frame)

        return both

    def _on_entry(self, scope: Scope) -> Callable[[Frame], None] | None:
        if not self._applies() or not (function := self._world.function_at(scope.unit.name, scope.node)):
            return None
        types = zip(function.parameters, self._world.semantics.signature(function).types, strict=True)
        refined = [(at, p.name, type_) for at, (p, type_) in enumerate(types, FIRST_VARIABLE) if is_refined(type_)]

        def check(frame: Frame) -> None:
            site = scope.machine.call_site
            texts = [text for slot, name, type_ in refined for text in self._complaints(frame[slot], type_, name)]
            if texts and not site:
                raise Inadmissible
            if texts and site:
                module, name = site[1].unit.name, function.name
                failures = [Failure(module, site[0], ClaimKind.REQUIRES, text, name) for text in texts]
                raise Broken(failures, Operation(site[0], scope, frame, ()))

        return check if refined else None

    def on_return(self, scope: Scope, node: ast.Return) -> Store | None:
        if not self._applies() or not (function := self._world.function_at(scope.unit.name, scope.node)):
            return None
        return self._check(scope, node, self._world.semantics.signature(function).result, ClaimKind.ENSURES, "result")

    def on_store(self, scope: Scope, target: ast.expr) -> Store | None:
        if not self._applies() or not (function := enclosing_function(self._world, scope)):
            return None
        semantics = self._world.semantics
        if isinstance(target, ast.Name) and (binding := semantics.binding(target)):
            type_ = semantics.declared_type(binding)
        elif isinstance(target, ast.Attribute):
            type_ = semantics.attribute(function, target).declared
        else:
            return None
        return self._check(scope, target, type_, ClaimKind.INVARIANT, text_of(function.module.lines, target))

    def _check(self, scope: Scope, node: ast.AST, type_: Type, kind: ClaimKind, name: str) -> Store | None:
        def check(frame: Frame, value: Any) -> None:
            for text in self._complaints(value, type_, name):
                self.broken.append((Failure(scope.unit.name, node, kind, text), Operation(node, scope, [*frame], ())))

        return check if is_refined(type_) else None


def _bare(type_: Type) -> Type:
    """Without its refinements."""
    match type_:
        case ty.Instance():
            return ty.Instance(type_.cls, tuple(map(_bare, type_.args)), type_.literal)
        case ty.TupleType():
            return ty.TupleType(tuple(map(_bare, type_.items)), type_.cls)
        case ty.UnionType():
            return ty.union(map(_bare, type_.members))
    return type_
