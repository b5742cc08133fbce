"""What a function takes and gives, what it requires, and who may call it."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.constants import is_immutable
from hornbeam.frontends.python.semantic.contracts import subjects_of
from hornbeam.frontends.python.semantic.exports import Exports
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import Contract, Signature
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.names import is_special
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.traits import simple_name, without_docstring
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NONE, Instance, TupleType, Type, members
from hornbeam.ir import program as ir

_ATOMS = tuple(f"builtins.{name}" for name in ("int", "bool", "float", "complex", "str", "bytes", "range"))


class Signatures:
    def __init__(self, analysis: Analysis, exports: Exports) -> None:
        self.analysis, self.exports, self.classes = analysis, exports, analysis.classes
        self.syntax, self.solver = analysis.syntax, analysis.solver
        self._known: dict[FunctionInfo, Signature] = {}
        self._requiring: dict[FunctionInfo, bool] = {}

    def signature(self, function: FunctionInfo) -> Signature:
        if function not in self._known:
            traits, export = self.classes.traits(function), self.exports.export
            result = self.analysis.slots.result(function).type
            self._known[function] = Signature(
                [export(self.analysis.inference.on_entry(parameter)) for parameter in function.parameters],
                NONE if is_never(result) else export(result),
                self._preconditions(function),
                [_contract(function, *contract) for contract in traits.contracts],
                traits.receiver,
                traits.is_cached,
            )
        return self._known[function]

    def requires_something(self, function: FunctionInfo) -> bool:
        if function not in self._requiring:
            self._requiring[function] = self._requires_something(function)
        return self._requiring[function]

    def _requires_something(self, function: FunctionInfo) -> bool:
        signature = self.signature(function)
        if self.classes.traits(function).given:
            return False
        has_contract = any(contract.kind is ir.ClaimKind.REQUIRES for contract in signature.contracts)
        return bool(signature.preconditions) or has_contract or any(map(_is_refined, signature.types))

    def is_entry_point(self, function: FunctionInfo) -> bool:
        return function.parent is None or self.solver.has(Flag.ENTRY, function)

    def uses(self, function: FunctionInfo) -> Sequence[tuple[FunctionInfo, ast.AST]] | None:
        if self.is_entry_point(function) or self.solver.has(Flag.HIDDEN_USE, function):
            return None
        return self.analysis.uses.get(function)

    def _preconditions(self, function: FunctionInfo) -> list[ast.Assert]:
        node, traits, name = function.node, self.classes.traits(function), simple_name(function)
        if isinstance(node, ast.Module | ast.Lambda) or traits.replaced_by or traits.is_test or traits.given:
            return []
        is_unseen = function.owner is not None and is_special(name) and name != "__init__"
        if is_unseen or traits.is_context_manager or function in self.analysis.outside.reflected:
            return []
        body = without_docstring(node.body)
        if not (body and isinstance(body[0], ast.Assert)) or self.analysis.outside.is_aliased_as_hook(function):
            return []
        is_called = function in self.analysis.uses or self.solver.has(Flag.HIDDEN_USE, function)
        if not is_called and all(isinstance(statement, ast.Assert) for statement in body):
            return []
        found = []
        for statement in body:
            if not isinstance(statement, ast.Assert) or not self._reads_only_parameters(function, statement.test):
                break
            found.append(statement)
        return found

    def _reads_only_parameters(self, function: FunctionInfo, test: ast.expr) -> bool:
        """And otherwise only what cannot change. A generator's body runs later, when more may have changed."""
        is_late = function.is_generator or function.is_async
        reads_parameter = False
        for node in walk(test):
            if isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom | ast.Lambda):
                return False
            binding = self.syntax.bindings.get(node)
            if binding is None or binding.scope is ScopeKind.COMPREHENSION:
                continue
            if binding in function.parameters:
                reads_parameter = True
                if is_late and not _is_immutable(self.analysis.inference.on_entry(binding)):
                    return False
            elif not self._is_fixed(binding):
                return False
        return reads_parameter

    def _is_fixed(self, binding: Binding) -> bool:
        binding = self.analysis.names.origin(binding)
        if binding.scope is not ScopeKind.MODULE or binding.is_written_elsewhere or len(binding.writes) != 1:
            return False
        if not isinstance(binding.writes[0], ast.Name):
            return not isinstance(self.analysis.names.meanings(binding)[0], Binding)
        constant = self.analysis.constants.of_binding(binding)
        return constant is not None and is_immutable(constant.value)


def _contract(function: FunctionInfo, decorator: str, call: ast.Call) -> Contract:
    kind = ir.ClaimKind.REQUIRES if decorator in ("icontract.require", "deal.pre") else ir.ClaimKind.ENSURES
    test = call.args[0] if call.args else call
    return Contract(kind, test, subjects_of(function, decorator, test))


def _is_refined(type_: Type) -> bool:
    return (isinstance(type_, Instance) and bool(type_.refinements)) or any(map(_is_refined, parts_of(type_)))


def _is_immutable(type_: Type) -> bool:
    return all(
        member == NONE
        or class_name(member) in _ATOMS
        or (class_name(member) == "builtins.tuple" and all(map(_is_immutable, parts_of(member))))
        or (isinstance(member, TupleType) and not member.items)
        for member in members(type_)
    )
