"""Reading a function, last part: its statements, along every path."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.calls import Calls
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.constants import Constants
from hornbeam.frontends.python.semantic.definitions import Definitions
from hornbeam.frontends.python.semantic.expressions import DISPLAYS
from hornbeam.frontends.python.semantic.facts import Doubt, Facts
from hornbeam.frontends.python.semantic.generics import TypeVariable
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown
from hornbeam.frontends.python.semantic.late_globals import LateGlobals
from hornbeam.frontends.python.semantic.managers import Swallowing, entered, shows_swallowing, swallowing
from hornbeam.frontends.python.semantic.state import State, joined, joined_all
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NONE,
    UNKNOWN,
    ClassObject,
    Type,
    Unknown,
    allows_none,
    members,
)


@dataclass(slots=True)
class _Loop:
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class FunctionReader(Definitions):
    def __init__(self, function: FunctionInfo, calls: Calls, constants: Constants, late_globals: LateGlobals) -> None:
        super().__init__(function, calls, constants, late_globals)
        self._loops: list[_Loop] = []
        self._returning_with: ast.stmt | None = None
        """The latest `with` that is left only by returning, unless a manager of unknown type swallows an error."""

    def read(self) -> Facts:
        self._read_body()
        del self.reading  # it refers back to the reader, and nothing collects cycles while the project is read
        return self.facts

    def _read_body(self) -> None:
        function, node = self.function, self.function.node
        for parameter, binding in self.slots.parameter_nodes(function).items():
            self.bind(binding, parameter, Argument(self.inference.on_entry(binding)))
        if isinstance(node, ast.Lambda):
            self.flows.put(self.slots.result(function), self.type_of(node.body))
            return
        if isinstance(node, ast.Module):
            self.late_globals.guards.forget(function.module)
        self.block(node.body)
        traits, result = self.classes.traits(function), self.slots.result(function)
        ends_in_with = result.declared is not None and self._returning_with in node.body[-1:]
        is_trusted = ends_in_with and not shows_swallowing(self.inference, self.members.outside)
        if isinstance(node, ast.Module):
            self.leave_module()
        elif not (self.state.is_dead or traits.is_abstract or traits.is_overload or is_trusted):
            self._give_back(Argument(NONE))

    def _give_back(self, value: Argument) -> None:
        result, annotation = self.slots.result(self.function), self.slots.result_annotation(self.function)
        self.flows.store(result, value)
        if result.declared and is_unknown(result.declared) and allows_none(value.type):
            self.solver.mark(Flag.RETURNS_NONE, self.function)
        # A type variable holds any value, but it does not say that a caller who gives no `None` may get one.
        is_own_none = NONE in members(value.type) and not (isinstance(value.node, ast.Name) and value.type == NONE)
        if is_own_none and annotation and isinstance(self.slots.template(annotation), TypeVariable):
            self.flows.grow(result, NONE)

    def block(self, statements: Sequence[ast.stmt]) -> None:
        earlier = len(self.unmet)
        for statement in statements:
            self._statement(statement)
        if len(self.unmet) > earlier:
            self.unmet[earlier:] = self.late_globals.still_unmet(self.unmet[earlier:], self.state)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                self._assignment(targets, value)
            case ast.Expr(value):
                if is_never(self.type_of(value)) and isinstance(value, ast.Call):
                    self._stop()
            case ast.If():
                self._if(node)
            case ast.Return(value):
                if value:
                    self.expect(value, self.slots.result(self.function))
                self._give_back(self.argument(value, self.type_of(value)) if value else Argument(NONE))
                self._stop()
            case ast.AugAssign():
                self.update(node)
            case ast.AnnAssign():
                self._annotated(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.read_def(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Raise():
                for part in filter(None, (node.exc, node.cause)):
                    self.solver.lose(self.type_of(part))
                self._stop()
            case ast.Assert():
                passed, self.state = self.branch(node.test)
                self._trust_assertion(node.test)
                if node.msg:
                    self.solver.lose(self.type_of(node.msg))
                self.state = passed
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.With() | ast.AsyncWith():
                self._with(node, 0)
            case _:
                self._rarer_statement(node)

    def _rarer_statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self.read_import(node)
            case ast.ClassDef():
                self.read_class(node)
            case ast.Break() | ast.Continue():
                for loop in self._loops[-1:]:
                    (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(self.state.fork())
                self._stop()
            case ast.Delete():
                for target in node.targets:
                    self.delete(target)
            case ast.Match():
                self._match(node)
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:  # `type Name = ...`, from Python 3.12 on
                self.facts.type_expressions.add(node)
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
                        self.assign(child, Argument(UNKNOWN))

    def _trust_assertion(self, test: ast.expr) -> None:
        """`assert x is not None` agrees with an annotation that says the same, so it casts no doubt on it."""
        match test:
            case ast.Compare(subject, [ast.IsNot()], [ast.Constant(None)]):
                self.facts.doubts.pop(subject, None)
            case ast.BoolOp(ast.And(), parts):
                for part in parts:
                    self._trust_assertion(part)

    def _stop(self) -> None:
        self.state = self.state.fork(has_left=True)

    def _assignment(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        if type(node) in DISPLAYS and len(targets) == 1 and (cell := self.cell_of(targets[0])):
            self.expect(node, cell)
        value = self.argument(node, self.type_of(node))
        is_natural = isinstance(node, (ast.Constant, ast.BinOp, ast.Call)) and self.operators.is_natural(
            self.reading, node
        )
        for target in targets:
            self.assign(target, value, is_natural)
            if self.function.parent is None and isinstance(node, ast.Constant) and isinstance(node.value, bool):
                self._note_flag(target)

    def _note_flag(self, target: ast.expr) -> None:
        flag = self.syntax.bindings.get(target)
        if flag and flag.scope is ScopeKind.MODULE and len(flag.writes) > 1:
            self.late_globals.guards.note_flag(self.function.module, target, self.state)

    def _annotated(self, node: ast.AnnAssign) -> None:
        if node.value is None:
            if not isinstance(node.target, ast.Name):
                self.facts.type_expressions.add(node.target)
        elif self.annotations.form_of(self.scope, node.annotation) == "typing.TypeAlias":
            is_quoted = isinstance(node.value, ast.Constant)
            self.facts.type_expressions.add(node.value)
            self.assign(node.target, Argument(UNKNOWN if is_quoted else self.type_of(node.value)))
        else:
            self._assignment([node.target], node.value)

    def _if(self, node: ast.If) -> None:
        ends, first_test = [], node.test
        is_outermost = isinstance(self.function.node, ast.Module) and node in self.function.node.body
        while True:  # a long run of `elif` nests in the tree, and is read without recursion
            self.state, otherwise = self.branch(node.test)
            self.block(node.body)
            ends.append(self.state)
            self.state = otherwise
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                break
            node = node.orelse[0]
        self.block(node.orelse)
        last, self.state = self.state, joined_all([self.state, *ends], self.join).fork()
        if is_outermost:
            otherwise = joined_all([last, *ends[1:]], self.join)
            for outcome, end in ((True, ends[0]), (False, otherwise)):
                self.late_globals.guards.note_branch(self.function.module, first_test, outcome, end, self.state)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if not isinstance(node, ast.While):
            self.type_of(node.iter)
        loop, exhausted = _Loop(), self.state

        def turn() -> State:
            nonlocal loop, exhausted
            if isinstance(node, ast.While):
                self.state, exhausted = self.branch(node.test)
            else:
                self.iterate(self.facts.types[node.iter])
                if isinstance(node, ast.AsyncFor):
                    self.other_code_runs()
                exhausted = self.state.fork()
                self.assign_item_of(node.target, node.iter, isinstance(node, ast.AsyncFor))
            self._loops.append(loop := _Loop())
            self.block(node.body)
            self._loops.pop()
            return joined_all([self.state, *loop.continues], self.join)

        self.repeat(node, turn)
        self.state = exhausted
        self.block(node.orelse)
        self.state = joined_all([self.state, *loop.breaks], self.join).fork()

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        if not node.finalbody:
            self._try_except(node)
            return
        self._loops.append(jumps := _Loop())
        with self.interruptible() as anywhere:
            self._try_except(node)
        self._loops.pop()
        normal, entry = self.state, joined(anywhere, self.state, self.join)
        self.state = entry.fork()
        self.block(node.finalbody)
        final = self.state
        for loop in self._loops[-1:]:
            loop.breaks += [self._through_finally(state, entry, final) for state in jumps.breaks]
            loop.continues += [self._through_finally(state, entry, final) for state in jumps.continues]
        self.state = self._through_finally(normal, entry, final)

    def _through_finally(self, state: State, entry: State, final: State) -> State:
        """A `finally` is read once, for all ways into it. Each keeps what it knew of the variables that it leaves."""
        found = state.fork(is_dead=final.is_dead)
        for binding in dict.fromkeys([*entry.values, *final.values]):
            before, after = entry.values.get(binding), final.values.get(binding)
            if (
                before is None
                or after is None
                or before.origins != after.origins
                or before.may_be_unbound < after.may_be_unbound
            ):
                found.set(binding, after)
        found.chains = final.chains
        return found

    def _try_except(self, node: ast.Try | ast.TryStar) -> None:
        with self.interruptible() as raised:
            self.block(node.body)
        self.block(node.orelse)
        ends = [self.state]
        for handler in node.handlers:
            self.state = raised.fork()
            self._handler(handler, isinstance(node, ast.TryStar))
            ends.append(self.state)
            if isinstance(node, ast.TryStar):  # several handlers may run, each after the last was cut short
                raised = joined(raised, State(self.state.values, self.state.chains, raised.is_dead), self.join)
        self.state = joined_all(ends, self.join).fork()

    def _handler(self, handler: ast.ExceptHandler, is_group: bool) -> None:
        caught: Type = self.instance("builtins.BaseException")
        if handler.type:
            self.type_of(handler.type)
            tested = self.tested_classes(handler.type)
            if tested is None or is_group:
                caught = Unknown("the class of a caught exception is not known")
            else:
                caught = self.flows.unite(
                    self.annotations.any_instance(c.cls) for c in tested if isinstance(c, ClassObject)
                )
        binding = self.syntax.bindings.get(handler)
        if binding is None:
            self.block(handler.body)
            return
        self.unbind(binding)  # as it is for an outer handler, if this one raises
        self.bind(binding, handler, Argument(caught))
        self._loops.append(jumps := _Loop())
        self.block(handler.body)
        self._loops.pop()
        self.unbind(binding)
        for state in [*jumps.breaks, *jumps.continues]:
            state.set(binding, None)
        for loop in self._loops[-1:]:
            loop.breaks += jumps.breaks
            loop.continues += jumps.continues

    def _with(self, node: ast.With | ast.AsyncWith, position: int) -> None:
        if position == len(node.items):
            self.block(node.body)
            return
        item, is_async = node.items[position], isinstance(node, ast.AsyncWith)
        manager = self.type_of(item.context_expr)
        value = entered(self.inference, manager, is_async)
        self.other_code_runs()
        self._loops.append(jumps := _Loop())
        with self.interruptible() as raised:
            if item.optional_vars:
                self.assign(item.optional_vars, Argument(value))
            assigned = self.state.fork()
            expected = self.reading.expects_error
            self.reading.expects_error |= self._expects_error(item.context_expr)
            self._with(node, position + 1)
            self.reading.expects_error = expected
        self._loops.pop()
        swallows = swallowing(self.inference, self.facts, item, is_async)
        if swallows:
            self.facts.swallowing.add(item)
            if swallows is Swallowing.UNKNOWN and self.state.is_dead:
                self._returning_with = node
            own = self.syntax.bindings.get(item.optional_vars) if item.optional_vars else None
            if own and len(own.writes) == 1:  # binding a name cannot fail
                raised.set(own, assigned.values.get(own))
            self.state = joined(self.state, raised, self.join).fork()
        self.other_code_runs()
        for state in [*jumps.breaks, *jumps.continues]:
            state.forget(lambda chain: not chain.is_stable)
        for loop in self._loops[-1:]:
            loop.breaks += jumps.breaks
            loop.continues += jumps.continues

    def _expects_error(self, manager: ast.expr) -> bool:
        match manager:
            case ast.Call(ast.Attribute(attr="assertRaises" | "assertRaisesRegex")):
                return True
        return self.names.external_name(self.scope, manager) == "pytest.raises"

    def _match(self, node: ast.Match) -> None:
        subject = self.type_of(node.subject)
        chain = self.chain_of(node.subject)
        is_intact = chain is not None and chain.is_stable and not _binds(node, chain.root, self.syntax.bindings)
        ends = []
        for case in node.cases:
            missed = self.state.fork()
            passing, failing = self.match(case.pattern, subject)
            self._doubt_pattern(node.subject, case.pattern, passing)
            missed.chains = {c: type_ for c, type_ in missed.chains.items() if c in self.state.chains}
            for state, type_ in ((self.state, passing), (missed, failing)):
                state.is_dead |= is_never(type_)
                if is_intact:
                    self.narrow(state, node.subject, type_)
            if case.guard:
                self.state, refused = self.branch(case.guard)
                missed = joined(missed, refused, self.join).fork()
            else:
                subject = failing
            self.block(case.body)
            ends.append(self.state)
            self.state = missed
        self.state = joined_all([self.state, *ends], self.join).fork()

    def _doubt_pattern(self, subject: ast.expr, pattern: ast.pattern, passing: Type) -> None:
        tested: Type | None = None
        if isinstance(pattern, ast.MatchSingleton) and pattern.value is None:
            tested = NONE
        elif isinstance(pattern, ast.MatchClass) and isinstance(cls := self.facts.types[pattern.cls], ClassObject):
            tested = self.annotations.any_instance(cls.cls)
        self.facts.doubts.pop(pattern, None)
        if tested and is_never(passing):
            self.facts.doubts[pattern] = Doubt(subject, tested)


def _binds(node: ast.Match, binding: Binding, bindings: dict[ast.AST, Binding]) -> bool:
    """Whether a pattern or a guard assigns the variable."""
    heads = [part for case in node.cases for part in (case.pattern, case.guard) if part]
    return any(part in binding.writes for head in heads for part in walk(head) if bindings.get(part) is binding)
