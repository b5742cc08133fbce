"""The state of lowering one function, and the basic ways to make a value or a claim."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace

from hornbeam.frontends.python.cpython.layout import Kind, Layout, Layouts
from hornbeam.frontends.python.cpython.values import Snapshot, Value
from hornbeam.frontends.python.lower.control import Control
from hornbeam.frontends.python.lower.emitter import Emitter
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.target import Target
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Semantics
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.source_text import Located
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, display_name
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, INT, Sort, Term

NOTHING: frozenset[Field] = frozenset()
"""What code without effects writes."""
_OF_OPERANDS = (ir.ClaimKind.NONE, ir.ClaimKind.UNPACK, ir.ClaimKind.INITIALIZED)
"""The kinds of claim that are about what is done with a node's value, and not about the node's own operation."""
_SELF_CONTAINED = (
    *("array", "bisect", "builtins", "collections", "decimal", "fractions", "heapq", "math", "operator", "re"),
    *("string", "struct", "typing", "unicodedata"),
)
"""The modules of the library whose results depend on their arguments alone, but for these functions."""
_LIBRARY_ERROR = "an error of the library"
_ASKS_OUTSIDE = ("builtins.input", "builtins.next", "builtins.open")


class Lowering(Emitter):
    def __init__(
        self,
        semantics: Semantics,
        layouts: Layouts,
        function: FunctionInfo,
        make_target: Callable[[Lowering], Target[Value]],
    ) -> None:
        super().__init__(function.module.lines, is_run=False)
        self.semantics = semantics
        self.layouts = layouts
        self.function = function
        self.scope = function
        """Whose code is being read. It is another function's inside the lambda of a contract."""
        self.target = make_target(self)
        self.control = Control(self, self.target, self._is_foreign)
        self.listed: dict[ast.AST, dict[ir.ClaimKind, ir.Site]] = {}
        for claim in semantics.claims(function):
            self.listed.setdefault(claim.node, {})[claim.site.kind] = claim.site
        self.given_up: dict[ir.Site, tuple[str, str]] = {}
        """The claims that cannot be stated on some path, each with the reason and the advice."""
        self.invoked: set[tuple[ast.AST, FunctionInfo]] = set()
        """Each node that became a `Call`, with its callee."""
        self.variables: dict[Binding, Value] = {}
        self.bound_flags: dict[Binding, Term] = {}
        self.substitutes: dict[Binding, Value] = {}
        """Variables that stand for a given value for the time being."""
        self.frame: Term | None = None
        """The record of the variables that nested functions see. It is made only if it is used."""
        self.call_identity: Term | None = None
        self.outer_frame = self.variable()
        self.result = t.var("#result")
        self.handling: list[Term] = []
        """The errors of the `except` clauses under way."""
        self.guards = 0
        """How many `try` and `with` statements are under way."""
        self._tables: dict[int, tuple[str, object]] = {}
        self.assigned_in_expressions: set[Binding | None] = set()
        """By `:=`, so that a value read from one has to be held."""
        self.only_searched: set[ast.expr] = set()
        """The right operands of `in`."""
        self.stored_into: list[ast.expr] = []
        self.keys: set[ast.expr] = set()
        """The left operands of `in`, and what stands between brackets."""
        self.unpacked: dict[ast.expr, ast.expr] = {}
        """For the target of an assignment, the expression that is assigned."""
        self.taken_apart: set[ast.expr] = set()
        """The expressions that are unpacked at once."""
        self.loops_over: dict[ast.expr, ast.For] = {}
        self.named_values: dict[ast.AST, ast.expr] = {}
        """For the only target of an assignment, the expression that is assigned."""
        self.snapshots: dict[ast.expr, Snapshot] = {}
        self.noted_removals: dict[ast.AST, Field] = {}
        """The removals of keys that have been noted ahead of their loop, each with the field that it was noted for."""
        self._look_ahead()
        names = {node.id for node in self.loops_over if isinstance(node, ast.Name)}
        named = [value for name, value in self.named_values.items() if isinstance(name, ast.Name) and name.id in names]
        self.iterated = {*self.loops_over, *named}
        """The expressions that a `for` may iterate over, at once or under a name."""

    def _look_ahead(self) -> None:
        pending = list(ast.iter_child_nodes(self.function.node))
        for node in pending:
            if isinstance(node, ast.NamedExpr):
                self.assigned_in_expressions.add(self.semantics.binding(node.target))
            elif isinstance(node, ast.Compare) and isinstance(node.ops[-1], ast.In | ast.NotIn):
                self.only_searched.add(node.comparators[-1])
                self.keys.add(node.left)
            elif isinstance(node, ast.Subscript):
                self.keys.add(node.slice)
                self.stored_into += [node.value] if isinstance(node.ctx, ast.Store) else []
            elif isinstance(node, ast.For):
                self.loops_over[node.iter] = node
            elif isinstance(node, ast.AnnAssign) and node.value:
                self.named_values[node.target] = node.value
            elif isinstance(node, ast.Assign):
                self.named_values.update({node.targets[0]: node.value} if len(node.targets) == 1 else {})
                self.unpacked.update(dict.fromkeys(node.targets, node.value))
                if len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple | ast.List):
                    self.taken_apart.add(node.value)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                pending.append(node.args)
            elif not isinstance(node, ast.Name | ast.Constant):
                pending += ast.iter_child_nodes(node)

    def _is_foreign(self, call: ast.Call) -> bool:
        dispatch = self.semantics.call(self.scope, call).dispatch
        return dispatch.is_open or any(
            name in _ASKS_OUTSIDE or name.partition(".")[0] not in _SELF_CONTAINED for name in dispatch.library
        )

    # Syntax and types

    def value(self, node: ast.expr) -> Value:
        return self.target.value(node)

    def operand(self, node: ast.expr) -> Value:
        """A value that is used only after other operands have been worked out. A quantifier still reads the heap."""
        value = self.value(node)
        return self.held(value) if value.term.sort == BOOL else value

    def table_name(self, table: object) -> str:
        """The same for each mention of one constant table in this function."""
        return self._tables.setdefault(id(table), (f"{self.function.key}#{len(self._tables)}", table))[0]

    def this_call(self) -> Term:
        """A value that stands for this one call of the function."""
        if self.call_identity is None:
            self.call_identity = self.temporary()
        return self.call_identity

    def type_of(self, node: ast.expr) -> Type:
        return self.semantics.type_of(self.scope, node)

    def layout(self, value: Value) -> Layout:
        return self.layouts(value.type)

    def kind(self, value: Value) -> Kind:
        return self.layouts(value.type).kind

    def builtin_type(self, name: str, *args: Type) -> Type:
        return ty.Instance(self.semantics.library_class(f"builtins.{name}"), args)

    def sort_of(self, type_: Type) -> Sort:
        return BOOL if self.layouts(type_).kind is Kind.BOOL else INT

    # Values

    def number(self, term: Term) -> Value:
        """An `int` or a `bool`."""
        return Value(term, self.builtin_type("bool" if term.sort == BOOL else "int"))

    def held(self, value: Value) -> Value:
        is_none = None if value.is_none is None else self.hold(value.is_none)
        return replace(value, term=self.hold(value.term), is_none=is_none)

    def settle(self, variable: Value) -> None:
        """It is assigned once, before anything reads it."""
        self._settled.update(term for term in (variable.term, variable.is_none) if term is not None)

    def choose(self, sort: Sort = INT) -> Term:
        self.emit(ir.Choose(chosen := self.temporary(sort)))
        return chosen

    def none_flag(self, value: Value) -> Term:
        return self.choose(BOOL) if value.is_none is None else value.is_none

    def unmodelled(
        self,
        reason: str,
        sorts: Iterable[Sort] = (),
        handed: Iterable[Term] = (),
        writes: frozenset[Field] | None = None,
        advice: str = "",
    ) -> tuple[Term, ...]:
        """Run unknown code, which gives results of these sorts. By default it may change all that it can reach."""
        targets = tuple(map(self.temporary, sorts))
        is_harmless = writes == NOTHING
        self.emit(ir.Unknown(targets, reason, self.line, tuple(handed), writes, True, is_harmless, advice=advice))
        return targets

    def references(self, values: Iterable[Value]) -> list[Term]:
        """The terms through which unknown code could reach something."""
        return [value.term for value in values if not self.layout(value).is_inert]

    def escape(self, values: Iterable[Value]) -> None:
        """From now on, unknown code may reach these."""
        if handed := self.references(values):
            self.emit(ir.Unknown((), "a value that is handed on", self.line, tuple(handed), harmless=True))

    def may_raise(self) -> None:
        last = self.body[-1] if self.body else None
        if not (isinstance(last, ir.Unknown) and last.reason == _LIBRARY_ERROR):
            self.unmodelled(_LIBRARY_ERROR, writes=NOTHING)

    def dead_end(self) -> None:
        """End a path that only stands for a later time."""
        self.emit(ir.Check(t.FALSE, None, ir.ABORT))

    @staticmethod
    def has_effect(statement: ir.Statement) -> bool:
        if isinstance(statement, ir.Unknown):
            return statement.writes != NOTHING or statement.may_read
        if isinstance(statement, ir.Assign):
            return bool(display_name(statement.target))
        return isinstance(statement, ir.HeapWrite) and not statement.field.is_constant

    # Claims

    def check(
        self, node: Located, kind: ir.ClaimKind, condition: Term, error: Error, *, is_enforced: bool = True
    ) -> None:
        """A check that the syntax did not list is a claim all the same, unless it plainly holds."""
        listed = self.listed.get(node, {}).get(kind)
        if listed or condition is not t.TRUE:
            site = self.numbered(listed) if listed else self.site(node, kind) if self.scope is self.function else None
            self.emit(ir.Check(condition, site, error.value, is_enforced))

    def is_listed(self, node: ast.AST, kind: ir.ClaimKind) -> bool:
        return kind in self.listed.get(node, ())

    def claims_of(self, node: ast.AST) -> list[ir.ClaimKind]:
        """The kinds of claim that are listed for this node's own operation."""
        return [kind for kind in self.listed.get(node, ()) if kind not in _OF_OPERANDS]

    def cannot_fail(self, node: Located) -> None:
        for kind in self.claims_of(node):
            if kind is not ir.ClaimKind.REQUIRES:
                self.check(node, kind, t.TRUE, Error.TypeError)

    def give_up(self, node: ast.AST, reason: str, advice: str = "", kind: ir.ClaimKind | None = None) -> None:
        """The node's claims stay open, even if another path through it has a check."""
        for each in [kind] if kind else self.claims_of(node):
            if site := self.listed.get(node, {}).get(each):
                self.given_up.setdefault(site, (reason, advice))

    def blame(self, node: ast.AST, operand: Located, value: Value, kind: ir.ClaimKind | None = None) -> None:
        """Give up on the node's claims because of the type of one of its operands."""
        if node in self.listed:
            unknown = next((member for member in ty.members(value.type) if isinstance(member, ty.Unknown)), None)
            if unknown is None:
                self.give_up(node, f"{self.quoted(operand)} is {_described(value.type)}, which has no model", "", kind)
            else:
                cause = f", since {unknown.cause}" if unknown.cause else ""
                self.give_up(node, f"{self.quoted(operand)} has an unknown type{cause}", unknown.advice, kind)

    def present(self, value: Value, node: Located, error: Error = Error.TypeError) -> Value:
        """The value, for an operation that `None` does not have."""
        if ty.allows_none(value.type) or self.is_listed(node, ir.ClaimKind.NONE):
            self.check(node, ir.ClaimKind.NONE, ~self.none_flag(value), error)
            return replace(value, type=ty.without_none(value.type), is_none=t.FALSE)
        return value


def _described(type_: Type) -> str:
    names = {
        member.cls.name.rpartition(".")[2] if isinstance(member, ty.Instance) else "tuple"
        for member in ty.members(type_)
        if isinstance(member, ty.Instance | ty.TupleType)
    }
    return f"of type `{' | '.join(sorted(names))}`" if names else "a class, a module or a function"
