"""Reading a function, third part: what each test shows when it is true, and when it is false."""

from __future__ import annotations

import ast
import operator
from abc import ABC
from collections.abc import Callable
from dataclasses import replace

from hornbeam.frontends.python.semantic.expressions import Expressions
from hornbeam.frontends.python.semantic.facts import Doubt
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown, of_members
from hornbeam.frontends.python.semantic.narrowing import Split
from hornbeam.frontends.python.semantic.operators import class_name, literal_integer
from hornbeam.frontends.python.semantic.state import State, joined, joined_all
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    ClassObject,
    Instance,
    NoneType,
    TupleType,
    Type,
    members,
    without_none,
)

_ORDERS: dict[type[ast.cmpop], Callable[[int, int], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_LENGTHS = range(16)  # of the tuples that a test of `len` tells apart


class Conditions(Expressions, ABC):
    def branch(self, test: ast.expr) -> tuple[State, State]:
        states = self._branch(test)
        if self.doubtful or self.function.parent is None:
            states = states[0].fork(), states[1].fork()
            self.learn_from_guard(test, states)
        return states

    def _branch(self, test: ast.expr) -> tuple[State, State]:
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                if_false, if_true = self.branch(operand)
                self.facts.types[test] = self.instance("builtins.bool")
                return if_true, if_false
            case ast.BoolOp():
                return self._short_circuit(test)
            case ast.Compare():
                return self._comparison(test)
        found = self.type_of(test)
        if isinstance(test, ast.Constant):
            return self.state.fork(is_dead=not test.value), self.state.fork(is_dead=bool(test.value))
        if not all(map(class_name, members(without_none(found)))):
            self.look_at(found)
        states = self.state.fork(), self.state.fork()
        if isinstance(test, ast.Call):
            self._test_by_call(test, states)
        elif NONE in members(found):
            self.split(states, test, self.narrowing.by_truth(found))
        return states

    def split(self, states: tuple[State, State], node: ast.expr, split: Split) -> None:
        for state, type_ in zip(states, split, strict=True):
            self.narrow(state, node, type_)

    def _short_circuit(self, node: ast.BoolOp) -> tuple[State, State]:
        is_and = isinstance(node.op, ast.And)
        stops: list[State] = []
        found: Type = NEVER
        for operand in node.values:
            if_true, if_false = self.branch(operand)
            self.state, stop = (if_true, if_false) if is_and else (if_false, if_true)
            stops.append(stop)
            value = self.facts.types[operand]
            if operand is not node.values[-1]:
                split = self.narrowing.by_truth(value)
                value = split.if_false if is_and else split.if_true
            found = self.join(found, value)
        self.facts.types[node] = found
        stopped = joined_all(stops, self.join).fork()
        return (self.state, stopped) if is_and else (stopped, self.state)

    def _comparison(self, node: ast.Compare) -> tuple[State, State]:
        left, failed = node.left, None
        self.type_of(left)
        found: Type = NEVER
        for relation, right in zip(node.ops, node.comparators, strict=True):
            other = self.type_of(right)
            found = self.join(
                found, self.operators.compare(self.reading, relation, self.facts.types[left], other, node)
            )
            self.settle()
            if isinstance(relation, ast.In | ast.NotIn) and any(map(self._is_iterator, members(other))):
                self.other_code_runs()
            if not isinstance(relation, ast.Is | ast.IsNot):
                self.look_at(self.facts.types[left], other)
            states = self.state.fork(), self.state.fork()
            self._relate(left, relation, right, states)
            self.state, left = states[0], right
            failed = joined(failed, states[1], self.join) if failed else states[1]
        self.facts.types[node] = found
        return self.state, (failed or self.state).fork()

    def _is_iterator(self, member: Type) -> bool:
        return isinstance(member, Instance) and self.classes.inherits(member.cls, "typing.Iterator")

    def _relate(self, left: ast.expr, relation: ast.cmpop, right: ast.expr, states: tuple[State, State]) -> None:
        if isinstance(left, ast.Constant) and not isinstance(relation, ast.In | ast.NotIn):
            left, right, relation = right, left, _MIRRORED.get(type(relation), type(relation))()
        elif not _is_simple(right):
            return  # evaluating it may have changed the left side
        if type(relation) in _ORDERS and (limit := literal_integer(right)) is not None:
            self._relate_to_number(left, _ORDERS[type(relation)], limit, states)
        if isinstance(relation, ast.IsNot | ast.NotEq | ast.NotIn):
            states = states[1], states[0]
        subject, other = self.facts.types[left], self.facts.types[right]
        if isinstance(relation, ast.In | ast.NotIn):
            self._test_membership(left, right, states)
        elif not isinstance(relation, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            return
        elif isinstance(right, ast.Constant) and right.value is None:
            self.test_for_none(left, states, is_identity=isinstance(relation, ast.Is | ast.IsNot))
        elif isinstance(other, ClassObject) and (inspected := self._argument_of(left, "builtins.type")):
            split = self.narrowing.by_class(self.facts.types[inspected], [other])
            self._doubt_unless_possible(inspected, split, [other])
            self.narrow(states[0], inspected, split.if_true)
        elif not isinstance(subject, NoneType):
            wanted = self.exact(right, other) or other
            split = self.narrowing.by_equality(subject, wanted)
            self.split(states, left, split if len(members(wanted)) == 1 else Split(split.if_true, subject))

    def _relate_to_number(
        self, node: ast.expr, holds: Callable[[int, int], bool], limit: int, states: tuple[State, State]
    ) -> None:
        if measured := self._argument_of(node, "builtins.len"):
            subject = self.facts.types[measured]
            if "builtins.tuple" in map(class_name, members(subject)) and not isinstance(subject, TupleType):
                self.split(states, measured, self.narrowing.by_length(subject, [holds(n, limit) for n in _LENGTHS]))
        binding = self.syntax.bindings.get(node)
        if binding and limit >= 0 and holds not in (operator.eq, operator.ne) and self.is_tracked(binding):
            state = states[0] if holds in (operator.gt, operator.ge) else states[1]
            value = state.values.get(binding)
            if value and not value.is_natural and class_name(value.type) == "builtins.int":
                state.set(binding, replace(value, is_natural=True))

    def test_for_none(self, node: ast.expr, states: tuple[State, State], is_identity: bool = True) -> None:
        subject = self.facts.types[node]
        split = self.narrowing.by_none(subject)
        self._note_doubt(node, NONE if is_never(split.if_true) else None)
        self.split(states, node, split if is_identity else Split(self.join(subject, split.if_true), split.if_false))

    def _note_doubt(self, node: ast.expr, tested: Type | None) -> None:
        if tested is None:
            self.facts.doubts.pop(node, None)
        else:
            self.facts.doubts[node] = Doubt(node, tested)

    def _test_membership(self, node: ast.expr, collection: ast.expr, states: tuple[State, State]) -> None:
        subject = self.facts.types[node]
        if isinstance(collection, ast.Tuple | ast.List | ast.Set):
            items = [self.exact(item, self.facts.types[item]) or self.facts.types[item] for item in collection.elts]
            split = self.narrowing.by_equality(subject, self.flows.unite(items))
            is_listed = all(len(members(item)) == 1 for item in items)
            is_listed &= not any(isinstance(item, ast.Starred) for item in collection.elts)
            self.split(states, node, split if is_listed else Split(split.if_true, subject))
        elif NONE in members(subject) and all(map(class_name, members(self.facts.types[collection]))):
            item = self.flows.plain(self.inference.iterated(self.facts.types[collection]))
            self.narrow(states[0], node, self.narrowing.by_equality(subject, item).if_true)

    def _argument_of(self, node: ast.expr, function: str) -> ast.expr | None:
        """For a call of this builtin, its first argument."""
        facts = self.facts.calls.get(node) if isinstance(node, ast.Call) else None
        if facts and isinstance(node, ast.Call) and facts.dispatch == ((), (function,), False) and node.args:
            return None if isinstance(node.args[0], ast.Starred) else node.args[0]
        return None

    def _test_by_call(self, node: ast.Call, states: tuple[State, State]) -> None:
        if (subject := self._argument_of(node, "builtins.isinstance")) and len(node.args) == 2:
            tested = self.tested_classes(node.args[1])
            if tested is not None and _is_simple(node.args[1]):
                self.test_for_classes(subject, tested, states)
        elif subject := self._argument_of(node, "builtins.callable"):
            self.narrow(states[0], subject, without_none(self.facts.types[subject]))
        elif (guarded := self._guarded_type(node)) and len(node.args) == 1 and not node.keywords:
            known = self.facts.types[node.args[0]]
            kept = [member for member in members(known) if self.flows.admits(guarded, member)]
            self.narrow(states[0], node.args[0], guarded if is_unknown(known) or not kept else of_members(kept))

    def _guarded_type(self, node: ast.Call) -> Type | None:
        """What a function that returns a `TypeGuard` says of its argument."""
        facts = self.facts.calls.get(node)
        if facts is None or facts.dispatch.is_open or len(facts.dispatch.functions) != 1:
            return None
        annotation = self.slots.result_annotation(facts.dispatch.functions[0])
        if annotation is None or not isinstance(annotation.node, ast.Subscript):
            return None
        if self.annotations.form_of(*annotation) not in ("typing.TypeGuard", "typing.TypeIs"):
            return None
        guarded = self.slots.promised(annotation._replace(node=annotation.node.slice))
        return None if is_unknown(guarded) else guarded

    def tested_classes(self, node: ast.expr) -> list[ClassObject | NoneType] | None:
        """The classes that an `isinstance` or an `except` names, if all are known."""
        if isinstance(node, ast.BinOp | ast.Tuple):
            parts = list(
                map(self.tested_classes, node.elts if isinstance(node, ast.Tuple) else (node.left, node.right))
            )
            return None if None in parts else [cls for part in parts for cls in part or ()]
        if (inspected := self._argument_of(node, "builtins.type")) and self.facts.types[inspected] == NONE:
            return [NONE]
        value = self.facts.types[node]
        found = value.items if isinstance(value, TupleType) else (value,)
        tested = [each for each in found if isinstance(each, ClassObject | NoneType)]
        if len(tested) != len(found):
            return [] if is_never(value) else None
        return [NONE if isinstance(c, ClassObject) and c.cls.name == "types.NoneType" else c for c in tested]

    def test_for_classes(
        self, node: ast.expr, tested: list[ClassObject | NoneType], states: tuple[State, State]
    ) -> None:
        subject = self.facts.types[node]
        classes = [each for each in tested if isinstance(each, ClassObject)]
        split = self.narrowing.by_class(subject, classes)
        if NONE in tested:
            split = Split(
                self.join(split.if_true, self.narrowing.by_none(subject).if_true), without_none(split.if_false)
            )
        self._doubt_unless_possible(node, split, classes)
        self.split(states, node, split)

    def _doubt_unless_possible(self, node: ast.expr, split: Split, classes: list[ClassObject]) -> None:
        tested = self.flows.unite(self.annotations.any_instance(each.cls) for each in classes)
        self._note_doubt(node, tested if is_never(split.if_true) and classes else None)


def _is_simple(node: ast.expr) -> bool:
    """Whether evaluating it assigns nothing and calls nothing."""
    if isinstance(node, ast.Constant | ast.Name):
        return True
    return not any(
        isinstance(part, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)
        or (isinstance(part, ast.Call) and not (isinstance(part.func, ast.Name) and part.func.id == "type"))
        for part in walk(node)
    )
