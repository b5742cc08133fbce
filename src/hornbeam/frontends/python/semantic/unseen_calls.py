"""How `None` gets into and out of a call whose callee is not known, by way of its suspects."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from hornbeam.frontends.python.semantic.arguments import Argument, Spread, match_arguments
from hornbeam.frontends.python.semantic.inference import GIVES_NONE_LATER
from hornbeam.frontends.python.semantic.members import Members
from hornbeam.frontends.python.semantic.stub_calls import StubCalls
from hornbeam.frontends.python.semantic.suspects import Suspect
from hornbeam.frontends.python.semantic.types import (
    NONE,
    UNKNOWN,
    FunctionType,
    Instance,
    LibraryFunction,
    Type,
    Unknown,
    allows_none,
    members,
)


class UnseenCalls:
    def __init__(self, lookups: Members, stub_calls: StubCalls) -> None:
        self.members, self.stub_calls, self.inference = lookups, stub_calls, lookups.inference
        self.flows, self.slots, self.classes = lookups.flows, lookups.slots, lookups.classes

    def suspects_of(self, callee: Type, node: ast.expr | None = None) -> list[Suspect]:
        """`node` is the callee as it is written."""
        suspects = self.flows.suspects
        binding = self.classes.syntax.bindings.get(node) if node else None
        found = suspects.behind(binding) if binding and binding in binding.function.parameters else []
        for member in members(callee):
            if isinstance(member, Unknown) and member.origin:
                found += suspects.behind(member.origin)
            elif isinstance(member, Instance) and member.cls.module and self.classes.is_protocol(member.cls):
                found += suspects.behind(member.cls)
        return found

    def result(self, known: Type, suspects: Sequence[Suspect], arguments: Sequence[Argument]) -> Type:
        """Gives the suspects each `None` among the arguments, and adds theirs to the result that is known."""
        for value, takes_arguments, gives_result in suspects:
            is_object = isinstance(value, Instance) and value.cls.module
            for callee in members(self.members.read(value, "__call__").type if is_object else value):
                if takes_arguments and isinstance(callee, FunctionType):
                    self._pass_none(callee, arguments)
                if gives_result:
                    known = self._with_none_of(callee, known)
        return known

    def _pass_none(self, callee: FunctionType, arguments: Sequence[Argument]) -> None:
        if not any(allows_none(argument.type) for argument in arguments):
            return
        function, given = callee.function, [Argument(UNKNOWN)] * callee.is_bound + list(arguments)
        for position, argument in match_arguments(self.inference.parameters(function), given).pairs:
            if argument.spread is Spread.NONE and allows_none(argument.type):
                self.flows.put(self.slots.parameter(function.parameters[position]), NONE)

    def _with_none_of(self, callee: Type, known: Type) -> Type:
        if isinstance(callee, LibraryFunction) and (stub := self.stub_calls.stub_of(callee)):
            is_optional = any(allows_none(overload.result) for overload in self.inference.overloads(stub))
            return self.flows.join(known, NONE) if is_optional else known
        if not isinstance(callee, FunctionType) or not self.inference.may_return_none(callee.function):
            return known
        if not callee.function.is_async:
            return self.flows.join(known, NONE)
        if isinstance(known, Instance) and known.cls.name in ("typing.Coroutine", "typing.Awaitable"):
            return replace(known, args=(*known.args[:-1], self.flows.join(known.args[-1], NONE)))
        return replace(known, origin=GIVES_NONE_LATER) if type(known) is Unknown else known
