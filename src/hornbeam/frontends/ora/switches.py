"""`switch` and `match`, as statements and as expressions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from hornbeam.frontends.ora import numbers
from hornbeam.frontends.ora import types as ty
from hornbeam.frontends.ora.context import Context, Outside, Variable
from hornbeam.frontends.ora.types import Type, Value
from hornbeam.frontends.syntax import Node
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


class _Patterns:
    def __init__(self, lower: Context, subject: Value) -> None:
        self.lower = lower
        self.subject = subject
        self.tag = subject.part("") if subject.type.kind == "variants" else subject
        self.covered: list[tuple[int, int, Node]] = []
        self.has_default = False

    def test(self, pattern: Node, scope: dict[str, Variable | Type]) -> Term:
        lower, type_ = self.lower, self.subject.type
        if pattern.kind == "name" and pattern.value == "_":
            self.has_default = True
            return t.TRUE
        head, names = (pattern.parts[0], pattern.parts[1:]) if pattern.kind == "call" else (pattern, [])
        owner = head.parts[0].value if head.kind == "field" else type_.name
        is_name = head.kind in ("field", "variant") or (head.kind == "name" and head.value in dict(type_.cases))
        if type_.kind in ("enum", "variants") and is_name and owner == type_.name:
            return self._variant(head, names, scope)
        ends = [
            lower.expression(end, self.tag.type) for end in (pattern.parts if pattern.kind == "range" else [pattern])
        ]
        if self.tag.type.kind == "int":
            ends = [lower.convert(end, self.tag.type.base, pattern) for end in ends]
        excluded = pattern.kind == "range" and not pattern.value
        if (low := ends[0].constant) is not None and (high := ends[-1].constant) is not None:
            if low > high:
                raise lower.error(pattern, "no value is in this range")
            self.covered.append((low, high - excluded, pattern))
        signs = [">=", "<" if excluded else "<="] if pattern.kind == "range" else ["=="]
        return t.and_(*[numbers.compare(lower, pattern, s, self.tag, end) for s, end in zip(signs, ends, strict=True)])

    def _variant(self, head: Node, names: list[Node], scope: dict[str, Variable | Type]) -> Term:
        type_ = self.subject.type
        number, payload = dict(type_.cases).get(head.value), type_.payload(head.value)
        if number is None or len(names) not in (0, len(payload)) or any(name.kind != "name" for name in names):
            raise self.lower.error(head, f"this is no pattern of {type_}")
        for name, (member, _) in zip(names, payload, strict=False):
            scope[name.value] = Variable(self.lower.typed(self.subject.part(member)))
        self.covered.append((number, number, head))
        return t.eq(self.tag.term, number)

    def is_exhaustive(self) -> bool:
        covered, type_ = sorted(self.covered, key=lambda span: span[:2]), self.tag.type
        for (_, high, _), (low, _, pattern) in pairwise(covered):
            if low <= high:
                raise self.lower.error(pattern, "another case already covers this")
        if type_.kind == "enum":
            return self.has_default or all(any(a <= n <= b for a, b, _ in covered) for _, n in type_.cases)
        return self.has_default or sum(high - low + 1 for low, high, _ in covered) > type_.high - type_.low


def switch(lower: Context, node: Node, arm: Callable[[Node], None]) -> None:
    subject = lower.held(lower.settled(lower.expression(node.parts[0]), node.parts[0]))
    if not subject.type.is_scalar and subject.type.kind != "variants":
        raise Outside(node, "`Result`" if subject.type.kind == "union" else f"a `{node.value}` on {subject.type}")
    patterns = _Patterns(lower, subject)
    branch = None
    with lower.block() as done:
        for case in node.parts[1:]:
            if patterns.has_default:
                raise lower.error(case, "`else` must be the last case")
            scope = dict(lower.frame.scope)
            test = t.or_(*[patterns.test(pattern, scope) for pattern in case.parts[1:]])
            with lower.when(test) as branch, lower.within(replace(lower.frame, scope=scope)):
                arm(case.parts[0])
                lower.emit(ir.Exit(done))
    if patterns.is_exhaustive() and branch:
        branch.condition = t.TRUE
    elif node.kind == "choose" or patterns.tag.type.kind == "enum":
        raise lower.error(node, f"this `{node.value}` does not cover every value: add `else`")


def choose(lower: Context, node: Node, want: Type | None) -> Value:
    arms: list[tuple[Value, Node, ir.Body]] = []

    def arm(body: Node) -> None:
        arms.append((lower.expression(body, want), body, []))
        lower.emit(ir.If(t.TRUE, arms[-1][2], []))  # filled once the type of all the arms is known

    switch(lower, node, arm)
    adapts = want and (want.kind == "union" or all(value.type.kind == "literal" for value, _, _ in arms))
    result = lower.fresh(want.base if want and adapts else unified(lower, node, [found[:2] for found in arms]))
    for value, part, body in arms:
        with lower.capture() as assignment:
            lower.put(result, lower.convert(value, result.type, part))
        body += assignment
    return result


def unified(lower: Context, node: Node, values: list[tuple[Value, Node]]) -> Type:
    if all(value.type.is_number for value, _ in values):
        return numbers.common(lower, node, *[value for value, _ in values])
    type_ = next(value.type.base for value, _ in values if not value.type.is_number)
    return ty.ERROR if type_.kind == "error" else type_
