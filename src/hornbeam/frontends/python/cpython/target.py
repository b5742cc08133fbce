"""The target that `Control` is given to lower a function for the prover."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import (
    comparisons,
    consumers,
    expressions,
    iteration,
    places,
    sequences,
    snapshots,
    statements,
)
from hornbeam.frontends.python.cpython.attributes import is_static
from hornbeam.frontends.python.cpython.conversions import integer, unknown
from hornbeam.frontends.python.cpython.layout import SEQUENCES
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.target import Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.logic.terms import Term


class CPythonTarget:
    def __init__(self, lower: Lowering) -> None:
        self.lower = lower

    def value(self, node: ast.expr) -> Value:
        return expressions.expression(self.lower, node)

    def held(self, value: Value) -> Value:
        return self.lower.held(value)

    def truth(self, value: Value, node: ast.expr) -> Term:
        return comparisons.truth(self.lower, value, node)

    def compare(self, op: ast.cmpop, left: Value, right: Value, nodes: tuple[ast.expr, ast.expr]) -> Term:
        return comparisons.compare(self.lower, op, left, right, nodes)

    def integer(self, value: Value, node: ast.expr) -> Term:
        lower = self.lower
        value = lower.present(value, node)
        if (number := integer(lower, value)) is not None:
            return number
        writes = NOTHING if lower.layout(value).is_inert else None
        return unknown(lower, f"{lower.quoted(node)} as a number", lower.builtin_type("int"), [value], writes).term

    def from_integer(self, term: Term) -> Value:
        return self.lower.number(term)

    def pack(self, parts: list[Value]) -> Value:
        return sequences.new_tuple(self.lower, parts)

    def assign(self, place: ast.expr, value: Value) -> None:
        places.assign(self.lower, place, value)

    def builtin_name(self, node: ast.expr) -> str:
        match self.lower.type_of(node) if is_static(self.lower, node) else None:
            case ty.LibraryFunction(name):
                pass
            case ty.ClassObject(cls, True) if cls.module is None:
                name = cls.name
            case _:
                return ""
        return name.removeprefix("builtins.") if name.startswith("builtins.") else ""

    def source(self, node: ast.expr) -> Source[Value]:
        if isinstance(node, ast.Call) and consumers.is_plain_map(self.lower, node):
            return consumers.mapped_source(self.lower, node)
        if filtered := consumers.filtered_source(self.lower, node):
            return filtered
        return snapshots.with_keys_kept(self.lower, node, iteration.source_of(self.lower, self.value(node), node))

    def reversed_source(self, node: ast.Call) -> Source[Value] | None:
        is_sequence = self.lower.layouts(self.lower.type_of(node.args[0])).kind in SEQUENCES
        return self.source(node.args[0]) if is_sequence else None

    def begin_turn(self, source: Source[Value], counter: Term) -> None:
        iteration.begin_turn(self.lower, source, counter)

    def advance(self, counter: Term, step: Term) -> None:
        self.lower.assign(counter, counter + step)

    def check(self, node: Located, kind: ir.ClaimKind, condition: Term, error: Error) -> None:
        self.lower.check(node, kind, condition, error)

    def simple_statement(self, node: ast.stmt) -> None:
        statements.statement(self.lower, node)
