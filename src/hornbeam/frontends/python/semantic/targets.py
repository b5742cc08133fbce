"""Reading a function, fourth part: the targets of assignments, loops and patterns."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Cell
from hornbeam.frontends.python.semantic.conditions import Conditions
from hornbeam.frontends.python.semantic.interface import AttributeKind
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown, of_members
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.state import State, joined_all
from hornbeam.frontends.python.semantic.symbols import Binding, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    Type,
    Unknown,
    allows_none,
    members,
    without_none,
)


class Targets(Conditions):
    def assign(self, target: ast.expr, value: Argument, is_natural: bool = False) -> None:
        if target in self.slots.widened:
            value = Argument(self.join(value.type, self.slots.widened[target]))
        self.facts.types[target] = value.type
        match target:
            case ast.Name():
                binding = self.syntax.bindings[target]
                self.bind(binding, target, self._as_held(binding, value), is_natural)
            case ast.Attribute():
                self.write_attribute(target, self.type_of(target.value), value)
            case ast.Subscript():
                container = self.type_of(target.value)
                self.operators.store_item(self.reading, target, container, self.type_of(target.slice), value)
                self.settle()
                if allows_none(value.type):
                    self._note_entry_of_none(target.slice, value)
            case ast.Tuple() | ast.List():
                self._unpack(target, value)

    def _note_entry_of_none(self, key: ast.expr, value: Argument) -> None:
        """A computed key is taken to be any name that the function spells out, as in a loop over a few names."""
        is_listed = not isinstance(key, ast.Constant) and value.type == NONE and self.function.parent
        for node in walk(self.function.node) if is_listed else [key]:
            if isinstance(node, ast.Constant):
                self.flows.note_entry(node.value, value.type)

    def cell_of(self, target: ast.expr) -> Cell | None:
        """Where an assignment surely stores its value, if that can be told before the target is read."""
        if not isinstance(target, ast.Attribute):
            return self.slots.variable(self.syntax.bindings[target]) if isinstance(target, ast.Name) else None
        binding = self.syntax.bindings.get(target.value)
        value = self.state.values.get(binding) if binding and self.is_tracked(binding) else None
        if value is None or not isinstance(value.type, Instance):
            return None
        name = self.syntax.attribute_name(target)
        owner = self.classes.field_owner(value.type.cls, name)
        return (
            self.slots.field(owner, name) if owner and owner in self.members.plan(value.type.cls, name).owners else None
        )

    def _as_held(self, binding: Binding, value: Argument) -> Argument:
        is_parameter = isinstance(binding.writes[0], ast.arg) and not self.slots.is_variadic(binding)
        declared = self.slots.parameter(binding).declared if is_parameter else None
        if declared and not is_unknown(declared):
            if isinstance(value.node, ast.List | ast.Dict | ast.Set) and self.flows.admits(declared, value.type):
                self.flows.flow(value.type, declared)  # as in `if items is None: items = []`
            elif is_unknown(value.type) and not self._converts(binding, value.node):
                return Argument(self.join(declared, NONE if NONE in members(value.type) else NEVER))
        is_field = binding.scope is ScopeKind.CLASS and binding in self.syntax.annotations
        if is_field and any(isinstance(member, FunctionType) for member in members(value.type)):
            self.solver.lose(value.type)  # an object binds the function while it is the class's, and not otherwise
            return Argument(CallableType(UNKNOWN))
        return value

    def _converts(self, binding: Binding, value: ast.expr | None) -> bool:
        """Whether it may be like `text = json.loads(text)`, after which a parameter's annotation no longer holds."""
        if value is None:
            return True
        calls = [node for node in walk(value) if isinstance(node, ast.Call)]
        parts = (part for call in calls for part in walk(call))
        return any(self.syntax.bindings.get(part) is binding for part in parts)

    def write_attribute(self, target: ast.Attribute, owner: Type, value: Argument | None) -> None:
        read = self.facts.attributes.get(target)
        found = self.facts.attributes[target] = self.members.write(owner, self.syntax.attribute_name(target), value)
        self.facts.uses[target] = list(dict.fromkeys([*(read.accessors if read else ()), *found.accessors]))
        if not found.kinds <= {AttributeKind.FIELD, AttributeKind.VARIABLE}:
            self.other_code_runs()
        self.forget(lambda chain: found.name in chain.names or chain.has_property or chain.root in found.bindings)
        if value and found.kinds == {AttributeKind.FIELD} and len(found.cells) == 1 and not is_never(value.type):
            held = self.flows.narrowed(value.type, found.cells[0])
            if held != found.type and self.flows.admits(found.type, held):
                self.narrow(self.state, target, held)

    def _unpack(self, target: ast.Tuple | ast.List, value: Argument) -> None:
        star = next((n for n, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
        self.iterate(value.type)
        parts = self.operators.unpacked(value.type, len(target.elts), star)
        sources: list[ast.expr | None] = [None] * len(parts)
        if star is None and isinstance(value.node, ast.Tuple) and len(value.node.elts) == len(parts):
            sources = [None if isinstance(each, ast.Starred) else each for each in value.node.elts]
        for part, type_, source in zip(target.elts, parts, sources, strict=True):
            if isinstance(part, ast.Starred):
                rest = self.facts.types[part] = self.flows.made(self.instance("builtins.list", type_), part)
                self.assign(part.value, Argument(rest))
            else:
                self.assign(part, self.argument(source, type_) if source and all(sources) else Argument(type_))

    def assign_item_of(self, target: ast.expr, source: ast.expr, is_async: bool) -> None:
        iterable = self.facts.sources[target] = self.facts.types[source]
        if is_async:
            self.other_code_runs()
            view = self.annotations.library.named("typing.AsyncIterable")
            given = [self.flows.arguments_as(member, view) for member in members(without_none(iterable))]
            if None in given:
                self.solver.lose(iterable)
            item = self.flows.unite(each[0] if each else UNKNOWN for each in given)
        else:
            item = self.iterate(iterable)
        counter = self._counter(target, source)
        self.assign(target, Argument(item), is_natural=counter is target)
        if counter and counter is not target:
            self.assign(counter, Argument(self.facts.types[counter]), is_natural=True)

    def _counter(self, target: ast.expr, source: ast.expr) -> ast.expr | None:
        """The variable that a loop counts up from zero or above."""
        facts = self.facts.calls.get(source) if isinstance(source, ast.Call) else None
        if facts is None or not isinstance(source, ast.Call) or facts.dispatch.is_open or source.keywords:
            return None
        given = source.args
        if any(isinstance(argument, ast.Starred) for argument in given):
            return None
        if facts.dispatch.library == ("builtins.range",) and len(given) in (1, 2):
            return target if len(given) == 1 or self.operators.is_natural(self.reading, given[0]) else None
        match target:
            case ast.Tuple([ast.Name() as first, ast.Name() | ast.Tuple()]) if len(given) == 1:
                return first if facts.dispatch.library == ("builtins.enumerate",) else None
        return None

    def update(self, node: ast.AugAssign) -> None:
        target, reading = node.target, self.reading
        owner = self.type_of(target.value) if isinstance(target, ast.Attribute | ast.Subscript) else NEVER
        index = self.type_of(target.slice) if isinstance(target, ast.Subscript) else NEVER
        if isinstance(target, ast.Attribute):
            old = self.read_attribute(target, owner)
        elif isinstance(target, ast.Subscript):
            old = self.operators.item(reading, target, owner, index)
        else:
            old = self.read_name(target) if isinstance(target, ast.Name) else UNKNOWN
        new = self.facts.types[node] = self.operators.binary(reading, node, old, self.type_of(node.value))
        self.settle()
        if isinstance(target, ast.Attribute):
            self.write_attribute(target, owner, Argument(new))
        elif isinstance(target, ast.Subscript):
            self.operators.store_item(reading, target, owner, index, Argument(new))
            self.settle()
        else:
            is_natural = isinstance(node.op, ast.Add | ast.Mult) and target in self.facts.naturals
            self.assign(target, Argument(new), is_natural and self.operators.is_natural(reading, node.value))
        self.facts.types[target] = old

    def delete(self, target: ast.expr) -> None:
        match target:
            case ast.Name():
                self.facts.types[target] = self.read_name(target)
                self.unbind(self.syntax.bindings[target])
            case ast.Attribute():
                self.write_attribute(target, self.type_of(target.value), None)
            case ast.Subscript():
                self.operators.delete_item(self.reading, target, self.type_of(target.value), self.type_of(target.slice))
                self.settle()
            case ast.Tuple() | ast.List():
                for part in target.elts:
                    self.delete(part)

    def match(self, pattern: ast.pattern, subject: Type) -> tuple[Type, Type]:
        """Binds what a pattern captures. Gives the subject's type if it matches, and if it does not."""
        match pattern:
            case ast.MatchAs():
                passing, failing = self.match(pattern.pattern, subject) if pattern.pattern else (subject, NEVER)
                self._capture(pattern, passing)
                return passing, failing
            case ast.MatchOr():
                return self._match_either(pattern, subject)
            case ast.MatchSingleton(None):
                return self.narrowing.by_none(subject)
            case ast.MatchValue():
                value = self.type_of(pattern.value)
                wanted = self.exact(pattern.value, value) or value
                split = self.narrowing.by_equality(subject, wanted)
                return split.if_true, split.if_false if len(members(wanted)) == 1 else subject
            case ast.MatchClass():
                return self._match_class(pattern, subject)
            case ast.MatchSequence():
                return self._match_sequence(pattern, subject), subject
            case ast.MatchMapping():
                return self._match_mapping(pattern, subject), subject
        return without_none(subject), subject

    def _capture(self, pattern: ast.pattern, type_: Type) -> None:
        if pattern in self.syntax.bindings:
            self.bind(self.syntax.bindings[pattern], pattern, Argument(type_))

    def _match_either(self, pattern: ast.MatchOr, subject: Type) -> tuple[Type, Type]:
        passing: Type = NEVER
        before = self.state
        ends: list[State] = []
        for choice in pattern.patterns:
            self.state = before.fork()
            found, subject = self.match(choice, subject)
            passing = self.join(passing, found)
            ends.append(self.state)
        self.state = joined_all(ends, self.join).fork()
        return passing, subject

    def _match_class(self, pattern: ast.MatchClass, subject: Type) -> tuple[Type, Type]:
        tested = self.type_of(pattern.cls)
        passing, failing = (
            self.narrowing.by_class(subject, [tested]) if isinstance(tested, ClassObject) else (subject,) * 2
        )
        names = [*self._positional_names(tested, len(pattern.patterns)), *pattern.kwd_attrs]
        for name, part in zip(names, [*pattern.patterns, *pattern.kwd_patterns], strict=True):
            if name is None:
                self.solver.lose(passing)
                for member in members(passing):
                    if isinstance(member, Instance):
                        self.members.outside.read_members(member.cls, "")
                value: Type = Unknown("what a positional pattern takes is not known", "name the attribute")
            elif name:
                found = self.members.take(passing, name, part)
                if found.kinds - {AttributeKind.FIELD, AttributeKind.ITEM}:
                    self.other_code_runs()
                value = found.type
            else:
                value = passing
            if not (isinstance(part, ast.MatchAs) and part.pattern is None):
                failing = subject
            self.match(part, value)
        return passing, failing

    def _positional_names(self, tested: Type, count: int) -> list[str | None]:
        """An empty name stands for the subject itself."""
        if not isinstance(tested, ClassObject):
            return [None] * count
        if tested.cls.module is None:
            return [""] if count == 1 and tested.cls.name.startswith("builtins.") else [None] * count
        layout = self.calls.records.layout(tested.cls)
        if layout is None or self.classes.definition(tested.cls, "__match_args__"):
            return [None] * count
        names = [field.name for field in layout.fields.values() if field.is_parameter and not field.is_keyword_only]
        return [*names, *[None] * count][:count]

    def _match_sequence(self, pattern: ast.MatchSequence, subject: Type) -> Type:
        texts = ("builtins.str", "builtins.bytes", "builtins.bytearray", "builtins.int", "builtins.float")
        passing = of_members(
            [member for member in members(subject) if member != NONE and class_name(member) not in texts]
        )
        star = next((n for n, part in enumerate(pattern.patterns) if isinstance(part, ast.MatchStar)), None)
        for part, type_ in zip(
            pattern.patterns, self.operators.unpacked(passing, len(pattern.patterns), star), strict=True
        ):
            if isinstance(part, ast.MatchStar):
                self._capture(part, self.flows.made(self.instance("builtins.list", type_), part))
            else:
                self.match(part, type_)
        return passing

    def _match_mapping(self, pattern: ast.MatchMapping, subject: Type) -> Type:
        keys, values = self.operators.pairs_of(subject)
        for key, part in zip(pattern.keys, pattern.patterns, strict=True):
            self.type_of(key)
            self.match(part, values)
        self._capture(pattern, self.flows.made(self.instance("builtins.dict", keys, values), pattern))
        return without_none(subject)
