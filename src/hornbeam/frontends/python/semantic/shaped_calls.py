"""Calls of `re` and `struct`, whose results have a shape that depends on a constant."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from hornbeam.frontends.python.semantic import patterns
from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.facts import Call
from hornbeam.frontends.python.semantic.interface import Constant
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.operators import Operators, class_name
from hornbeam.frontends.python.semantic.types import (
    NONE,
    Instance,
    TupleType,
    Type,
    members,
    without_none,
)

_MATCHING = words("match search fullmatch finditer")


class ShapedCalls:
    def __init__(self, operators: Operators) -> None:
        self.operators, self.stub_calls, self.flows = operators, operators.stub_calls, operators.flows
        self.instance = operators.instance

    def _pattern(self, call: Call, flags_position: int) -> re.Pattern[str] | None:
        given = call.positional
        argument = given[0] if given else call.keyword("pattern")
        source = call.constant(argument)
        if argument and isinstance(made := argument.type, Instance) and made.cls.name == "re.Pattern" and made.literal:
            source = Constant(made.literal)
        flags = given[flags_position] if len(given) > flags_position else call.keyword("flags")
        value = call.constant(flags) if flags else Constant(0)
        return patterns.compiled(source.value, value.value) if source and value else None

    def regular_expression(self, call: Call) -> Type | None:
        pattern = self._pattern(call, 1 if call.name == "re.compile" else 2)
        if pattern is None:
            return None
        text = self.stub_calls.annotations.of_constant(pattern.pattern)
        known = replace(self.instance("re.Pattern", text), literal=pattern)
        return known if call.name == "re.compile" else self.with_known_shape(call, known, call.name.removeprefix("re."))

    def substitution(self, call: Call) -> Type | None:
        if len(call.positional) < 3 or (pattern := self._pattern(call, 4)) is None:
            return None
        text = self.stub_calls.annotations.of_constant(pattern.pattern)
        return self._substituted(call, replace(self.instance("re.Match", text), literal=pattern), call.positional[1])

    def _substituted(self, call: Call, match: Instance, replacement: Argument) -> Type:
        if not all(map(class_name, members(replacement.type))):
            call.call_back(replacement, [match])
        text = match.args[0]
        return TupleType((text, self.instance("builtins.int"))) if call.name.endswith("subn") else text

    def pieces(self, call: Call) -> Type | None:
        pattern = self._pattern(call, 3 if call.name == "re.split" else 2)
        if pattern is None:
            text = class_name(call.positional[1].type) if call.name == "re.split" and call.positional[1:] else ""
            is_text = text in ("builtins.str", "builtins.bytes")
            piece = self.instance(text) if is_text else None
            if piece and not _is_escaped(call, call.positional[0]):  # a group that takes no part gives `None`
                return self.instance("builtins.list", self.flows.join(piece, NONE))
            return piece and self.instance("builtins.list", piece)
        known = replace(
            self.instance("re.Pattern", self.stub_calls.annotations.of_constant(pattern.pattern)), literal=pattern
        )
        return self.with_known_shape(call, known, call.name.removeprefix("re."))

    def with_known_shape(self, call: Call, receiver: Instance, name: str) -> Type | None:
        if receiver.cls.name == "re.Match":
            return self._of_match(call, receiver, name)
        if receiver.cls.name == "struct.Struct":
            return self._unpacked(receiver.literal) if name in ("unpack", "unpack_from") else None
        pattern = receiver.literal
        if not receiver.args or is_never(text := receiver.args[0]):
            return None
        if name in _MATCHING:
            match = replace(self.instance("re.Match", text), literal=pattern)
            return self.instance("typing.Iterator", match) if name == "finditer" else self.flows.join(match, NONE)
        if name in ("sub", "subn") and call.positional:
            return self._substituted(
                call, replace(self.instance("re.Match", text), literal=pattern), call.positional[0]
            )
        if name == "split":
            return self.instance("builtins.list", self.operators.group(receiver, None))
        if not isinstance(pattern, re.Pattern):
            return None
        if name == "findall":
            return self.instance("builtins.list", TupleType((text,) * pattern.groups) if pattern.groups > 1 else text)
        return None

    def _of_match(self, call: Call, match: Instance, name: str) -> Type | None:
        group, pattern = self.operators.group, match.literal
        if name == "group":
            found = [group(match, call.constant(argument)) for argument in call.arguments]
            return TupleType(tuple(found)) if len(found) > 1 else found[0] if found else match.args[0]
        if name not in ("groups", "groupdict"):
            return None

        def filled(type_: Type) -> Type:
            return self.flows.join(without_none(type_), call.arguments[0].type) if call.arguments else type_

        if name == "groupdict":
            names = pattern.groupindex if isinstance(pattern, re.Pattern) else ("",)
            values = self.flows.unite([match.args[0], *(group(match, Constant(each)) for each in names)])
            return self.instance("builtins.dict", self.instance("builtins.str"), filled(values))
        if not isinstance(pattern, re.Pattern):
            return self.instance("builtins.tuple", filled(group(match, None)))
        return TupleType(tuple(filled(group(match, Constant(n + 1))) for n in range(pattern.groups)))

    def struct(self, call: Call) -> Type | None:
        layout = call.constant(call.arguments[0]) if call.arguments else None
        if layout is None or not isinstance(layout.value, str | bytes):
            return None
        if call.name == "struct.Struct":
            return Instance(self.stub_calls.library.named(call.name), (), layout.value)
        return self._unpacked(layout.value)

    def _unpacked(self, layout: object) -> Type | None:
        fields = patterns.struct_fields(layout)
        return None if fields is None else TupleType(tuple(self.instance(f"builtins.{name}") for name in fields))


def _is_escaped(call: Call, pattern: Argument) -> bool:
    facts = call.reading.facts.calls.get(pattern.node) if isinstance(pattern.node, ast.Call) else None
    return facts is not None and facts.dispatch == ((), ("re.escape",), False)
