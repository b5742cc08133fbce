"""What a call may run, and the type that it gives."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.arguments import Argument, Parameter, Spread, match_arguments, parameter_list
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.facts import Call, Reading
from hornbeam.frontends.python.semantic.interface import AttributeKind, CallFacts, CallStyle, Dispatch, RecordKind
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown, of_members
from hornbeam.frontends.python.semantic.library_calls import LibraryCalls, may_call_back
from hornbeam.frontends.python.semantic.lookups import Found, Super
from hornbeam.frontends.python.semantic.managers import may_catch_at_yield
from hornbeam.frontends.python.semantic.operators import Operators, class_name
from hornbeam.frontends.python.semantic.records import Layout, Records
from hornbeam.frontends.python.semantic.reflection import REFLECTIVE, Reflection
from hornbeam.frontends.python.semantic.stub_calls import Fit
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.suspects import Suspect
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import Role
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    UNKNOWN,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    NoneType,
    Type,
    Unknown,
    members,
)
from hornbeam.frontends.python.semantic.unseen_calls import UnseenCalls

_PUSHING_EXITS = (".push", ".push_async_exit")  # of an `ExitStack`, which then swallows what the callback does
_VALUES = ("builtins.str", "builtins.bytes", "re.Pattern")


@dataclass(slots=True)
class _Outcome:
    reading: Reading
    node: ast.Call
    arguments: Sequence[Argument]
    receiver: Type | None = None
    """Of a method that is called where it is looked up."""
    is_only_read: bool = False
    type: Type = NEVER
    functions: dict[FunctionInfo, None] = field(default_factory=dict)
    hidden: dict[FunctionInfo, None] = field(default_factory=dict)
    library: dict[str, None] = field(default_factory=dict)
    styles: set[tuple[CallStyle, bool]] = field(default_factory=set)
    """With whether the function is given a receiver."""
    constructed: list[ClassInfo | None] = field(default_factory=list)
    is_open: bool = False


class Calls:
    def __init__(self, operators: Operators, records: Records) -> None:
        self.operators, self.records, self.members = operators, records, operators.members
        self.inference, self.flows, self.solver = operators.inference, operators.flows, operators.solver
        self.classes, self.slots = operators.classes, operators.slots
        self.library_calls, self.reflection = LibraryCalls(operators), Reflection(operators.members)
        self.unseen = UnseenCalls(operators.members, operators.stub_calls)

    def call(self, reading: Reading, node: ast.Call, arguments: Sequence[Argument], is_only_read: bool) -> Type:
        if reading.expects_error:
            arguments = [self._on_trust(argument) for argument in arguments]
        facts, outcome = reading.facts, _Outcome(reading, node, arguments, is_only_read=is_only_read)
        found = facts.attributes.get(node.func) if isinstance(node.func, ast.Attribute) else None
        if found and isinstance(node.func, ast.Attribute) and AttributeKind.METHOD in found.kinds:
            outcome.receiver = facts.types[node.func.value]
        self._call_each(outcome, facts.types[node.func])
        if found:
            self._account_for_lookup(outcome, found)
        if outcome.is_open:
            suspects = [*self.unseen.suspects_of(facts.types[node.func], node.func), *(found.suspects if found else ())]
            outcome.type = self.unseen.result(outcome.type, suspects, arguments)
        if len(outcome.styles) > 1:  # no one way of passing the arguments fits all
            outcome.hidden |= outcome.functions
            outcome.functions, outcome.library, outcome.is_open = {}, {}, True
        style = next(iter(outcome.styles))[0] if len(outcome.styles) == 1 else CallStyle.PLAIN
        is_one_class = len(outcome.constructed) == 1 and len(outcome.styles) == 1 and not outcome.is_open
        dispatch = Dispatch(tuple(outcome.functions), tuple(outcome.library), outcome.is_open)
        facts.calls[node] = CallFacts(style, dispatch, outcome.constructed[0] if is_one_class else None)
        if outcome.functions:
            facts.uses.setdefault(node, []).extend(outcome.functions)
        self._hide(reading, node, tuple(outcome.hidden))
        reading.runs_code |= outcome.is_open or bool(outcome.functions or outcome.constructed)
        return outcome.type

    def _on_trust(self, argument: Argument) -> Argument:
        """An argument that is wrong on purpose does not show an annotation to be false."""
        self.solver.lose(argument.type)
        return argument._replace(type=Unknown("a test expects this call to fail"), exact=None)

    def _hide(self, reading: Reading, node: ast.Call, functions: tuple[FunctionInfo, ...]) -> None:
        if functions:
            reading.facts.hidden_uses[node] = reading.facts.hidden_uses.get(node, ()) + functions
        for function in functions:
            self.solver.mark(Flag.HIDDEN_USE, function)

    def _account_for_lookup(self, outcome: _Outcome, found: Found) -> None:
        if found.name == "_replace":
            self._replace_fields(self.flows.unite(map(Instance, found.classes)), outcome.arguments)
        named = self.members.outside.methods_named(found.name) if found.is_blind else ()
        if named and (outcome.functions or outcome.hidden or self.solver.mark(Flag.CALLED_BLINDLY, found.name)):
            outcome.hidden.update((function, None) for function in named if function not in outcome.functions)
        elif named:  # they are marked already, and a large project has hundreds of a name such as `close`
            hidden_uses = outcome.reading.facts.hidden_uses
            hidden_uses[outcome.node] = hidden_uses.get(outcome.node, ()) + named
        if found.is_open:
            self._open(outcome, NEVER)
        if outcome.receiver and len(found.kinds) > 1:
            outcome.styles.add((CallStyle.PLAIN, False))
            outcome.styles.add((CallStyle.METHOD, True))

    def _open(self, outcome: _Outcome, result: Type) -> None:
        outcome.is_open = True
        outcome.type = self.flows.join(outcome.type, result)
        for argument in outcome.arguments:
            self.solver.lose(argument.type)

    def _call_each(self, outcome: _Outcome, callee: Type) -> None:
        for member in members(callee):
            if isinstance(member, FunctionType):
                self._call_function(outcome, member)
            elif isinstance(member, ClassObject) and member.cls.module:
                outcome.styles.add((CallStyle.CONSTRUCTOR, True))
                self._construct(outcome, member)
            elif isinstance(member, LibraryFunction | ClassObject):
                self._call_library(outcome, member)
            elif isinstance(member, CallableType):
                self._open(outcome, self.flows.made(member.result, outcome.node))
            elif isinstance(member, Instance):
                result = self.operators.method(outcome.reading, member, "__call__", outcome.arguments, outcome.node)
                self._open(outcome, result or UNKNOWN)
            elif not isinstance(member, NoneType):
                self._open(outcome, Unknown(member.cause, member.advice) if isinstance(member, Unknown) else UNKNOWN)

    def _style(self, outcome: _Outcome, is_bound: bool) -> tuple[CallStyle, bool]:
        if not is_bound or outcome.receiver is None:
            return CallStyle.PLAIN, is_bound
        return CallStyle.SUPER if isinstance(outcome.receiver, Super) else CallStyle.METHOD, True

    def _call_function(self, outcome: _Outcome, callee: FunctionType) -> None:
        function, traits = callee.function, self.classes.traits(callee.function)
        receiver = self._receiver(outcome, function) if callee.is_bound else None
        result = self.inference.enter(function, outcome.arguments, receiver)
        outcome.type = self.flows.join(outcome.type, self._by_overloads(outcome, function, receiver, result))
        if traits.is_context_manager and may_catch_at_yield(function):
            self._note_swallowing(outcome)
        if traits.is_context_manager or traits.given:
            outcome.hidden[function], outcome.is_open = None, True
        else:
            outcome.functions[function] = None
            outcome.styles.add(self._style(outcome, callee.is_bound))
        if traits.is_abstract:
            self._open(outcome, NEVER)

    def _by_overloads(self, outcome: _Outcome, function: FunctionInfo, receiver: Type | None, result: Type) -> Type:
        """Overloads say which part of a result these arguments give. They are trusted like other annotations."""
        syntax, cell = self.classes.syntax, self.slots.result(function)
        writes = syntax.bindings[function.node].writes if function.node in syntax.bindings else []
        if len(writes) < 3 or function.is_generator or function.is_async:
            return result
        overloads = [f for w in writes if (f := syntax.functions.get(w)) and self.classes.traits(f).is_overload]
        given = [Argument(receiver), *outcome.arguments] if receiver else outcome.arguments
        promised: Type = NEVER
        for overload in overloads if cell.declared is None or cell.declared is cell.type else ():
            if (fit := self._fit(overload, given)) is not Fit.NO:
                promised = self.flows.join(promised, self.slots.result(overload).declared or UNKNOWN)
            if fit is Fit.YES:
                break
        if is_never(promised) or is_unknown(promised):
            return result
        kept = [member for member in members(result) if self.flows.admits(promised, member)]
        return promised if is_unknown(result) else of_members(kept) if kept else result

    def _fit(self, overload: FunctionInfo, given: Sequence[Argument]) -> Fit:
        assert not isinstance(overload.node, ast.Module)
        matching = match_arguments(parameter_list(overload.node), given)
        fits = [Fit.YES if all(argument.spread is Spread.NONE for argument in given) else Fit.MAYBE]
        for position, argument in matching.pairs:
            if annotation := self.slots.parameter_annotation(overload.parameters[position]):
                fits.append(self.operators.stub_calls.fit(self.slots.template(annotation), argument, {}))
        return min(fits) if matching.fits else Fit.NO

    def _receiver(self, outcome: _Outcome, function: FunctionInfo) -> Type:
        given = outcome.receiver.receiver if isinstance(outcome.receiver, Super) else outcome.receiver
        owner = function.owner
        if given is None:
            return self.slots.own_instance(owner) if owner else UNKNOWN
        fitting = [member for member in members(given) if isinstance(member, Instance | ClassObject)]
        if self.classes.traits(function).role is Role.CLASS:
            return self.flows.unite(ClassObject(member.cls, is_exact=False) for member in fitting)
        return self.flows.unite(fitting)

    def _call_library(self, outcome: _Outcome, callee: LibraryFunction | ClassObject) -> None:
        name = callee.name if isinstance(callee, LibraryFunction) else callee.cls.name
        receiver = callee.receiver if isinstance(callee, LibraryFunction) else None
        reading, node = outcome.reading, outcome.node
        call = Call(reading, node, name, outcome.arguments, partial(self._call_back, outcome))
        if name in ("copy.copy", "copy.replace", "dataclasses.replace"):
            self._note_copy(outcome.arguments)
        if name in ("operator.methodcaller", "operator.attrgetter"):
            self._reach_by_names(call)
        elif name == "functools.partial" and outcome.arguments:
            self._apply_partly(outcome.arguments[0].type, outcome.arguments[1:])
        if name in REFLECTIVE:
            result = self.reflection.call(call, receiver, outcome.is_only_read)
        else:
            result = self.library_calls.call(callee, call)
        if name == "functools.partial" and isinstance(result, Instance) and outcome.arguments:
            applied = outcome.arguments[0].type
            suspects = [*self.unseen.suspects_of(applied), *map(Suspect, members(applied))]
            result = replace(result, args=(self.unseen.result(result.args[0], suspects, ()),))
        outcome.type = self.flows.join(outcome.type, result)
        reading.runs_code |= not effects.is_inert(name) or may_call_back(call)
        reading.runs_code |= bool(self.members.outside.printing_methods(name, node))
        is_changing = name.rpartition(".")[2] in effects.CHANGING_METHODS or name.endswith("__")
        reading.changes_contents |= is_changing or name in effects.CHANGING_FUNCTIONS
        if name == "contextlib.suppress" or (name.startswith("contextlib.") and name.endswith(_PUSHING_EXITS)):
            self._note_swallowing(outcome)
        if name == "builtins.slice":
            self.solver.mark(Flag.SLICE_OBJECTS, None)
        is_bound = receiver is not None and not isinstance(receiver, ClassObject)
        is_subclass = isinstance(callee, ClassObject) and not callee.is_exact
        if (is_bound and outcome.receiver is None and not _is_method_of_value(outcome, callee)) or is_subclass:
            outcome.is_open = True  # the receiver is not at hand, or the class is not
        else:
            outcome.library[name] = None
            outcome.styles.add(self._style(outcome, is_bound))

    def _note_swallowing(self, outcome: _Outcome) -> None:
        if not isinstance(self.classes.syntax.parent(outcome.reading.module, outcome.node), ast.withitem):
            self.solver.mark(Flag.LOOSE_SUPPRESS, None)

    def _note_copy(self, arguments: Sequence[Argument]) -> None:
        original = arguments[0].type if arguments else NEVER
        self._replace_fields(original, arguments)
        for member in members(original):
            for cls in self.classes.family(member.cls) if isinstance(member, Instance) else ():
                self.solver.mark(Flag.COPIED, cls)

    def _replace_fields(self, record: Type, arguments: Sequence[Argument]) -> None:
        for member in members(record):
            for argument in arguments if isinstance(member, Instance) else ():
                if argument.keyword and isinstance(member, Instance):
                    for owner in self.members.plan(member.cls, argument.keyword).owners:
                        self.flows.store(self.slots.field(owner, argument.keyword), argument)

    def _reach_by_names(self, call: Call) -> None:
        outside = self.members.outside
        for argument in call.positional[: 1 if call.name.endswith("caller") else None]:
            known = call.constant(argument)
            for name in known.value.split(".") if known and isinstance(known.value, str) else ():
                outside.read_blindly(name)
                self._hide(call.reading, call.node, outside.methods_named(name))

    def _apply_partly(self, callee: Type, arguments: Sequence[Argument]) -> None:
        for member in members(callee):
            if isinstance(member, FunctionType):
                owner = member.function.owner
                receiver = (self.slots.own_instance(owner) if owner else UNKNOWN) if member.is_bound else None
                self.inference.enter(member.function, arguments, receiver)

    def _call_back(self, outer: _Outcome, callback: Argument, values: Sequence[Type]) -> Type:
        """Only a lambda that is written in the call is known to have no other use."""
        outcome = _Outcome(outer.reading, outer.node, [Argument(value) for value in values])
        self._call_each(outcome, callback.type)
        outcome.type = self.unseen.result(outcome.type, self.unseen.suspects_of(callback.type), outcome.arguments)
        if isinstance(callback.node, ast.Lambda):
            outer.reading.facts.uses.setdefault(outer.node, []).extend(outcome.functions)
        else:
            outcome.hidden |= outcome.functions
        self._hide(outer.reading, outer.node, tuple(outcome.hidden))
        return outcome.type

    def _construct(self, outcome: _Outcome, callee: ClassObject) -> None:
        classes = self.classes
        family = [callee.cls] if callee.is_exact else classes.family(callee.cls)
        instance = self.members.annotations.any_instance(callee.cls)
        outcome.type = self.flows.join(outcome.type, instance)
        has_initializer = set()
        for cls in family:
            outcome.constructed.append(cls if callee.is_exact or len(family) == 1 else None)
            layout = self.records.layout(cls)
            self._allocate(outcome, cls)
            if layout and layout.is_generated:
                self._fill_record(outcome, cls, layout)
            elif classes.inherits(cls, "enum.Enum"):
                outcome.is_open = True
            else:
                has_initializer.add(self._initialize(outcome, cls, instance))
                continue
            has_initializer.add(False)
        if len(family) > 1 and has_initializer != {True}:
            outcome.is_open = True
        if not callee.is_exact and (classes.with_computed_base or self.solver.has(Flag.EXTENDED, callee.cls)):
            outcome.is_open = True

    def _allocate(self, outcome: _Outcome, cls: ClassInfo) -> None:
        if self.classes.is_opaque(cls):
            self._open(outcome, NEVER)
        definition = self.classes.definition(cls, "__new__")
        if isinstance(definition, Binding) and not self.classes.inherits(cls, "enum.Enum"):
            outcome.is_open = True
            for function in self.classes.functions(definition):
                made = self.inference.enter(function, outcome.arguments, ClassObject(cls, is_exact=False))
                others = [
                    m for m in members(made) if not (isinstance(m, Instance) and self.classes.is_subclass(cls, m.cls))
                ]
                outcome.type = self.flows.unite([outcome.type, *others])

    def _initialize(self, outcome: _Outcome, cls: ClassInfo, instance: Instance) -> bool:
        definition = self.classes.definition(cls, "__init__")
        if isinstance(definition, Binding):
            for value in members(self.solver.read(self.slots.variable(definition))):
                if isinstance(value, FunctionType):
                    self.inference.enter(value.function, outcome.arguments, instance)
                    outcome.functions[value.function] = None
                else:
                    self._open(outcome, NEVER)
            return True
        is_bare = all(ancestor.module or not self._builds(ancestor) for ancestor in self.classes.ancestors(cls))
        if not is_bare:
            self._open(outcome, NEVER)
            if self.classes.inherits(cls, "collections.defaultdict"):
                call = Call(outcome.reading, outcome.node, "", outcome.arguments, partial(self._call_back, outcome))
                self.flows.insert(instance, *self.library_calls.default_entries(call))
            if self.classes.inherits(cls, "typing.Iterable") and outcome.arguments:
                self.flows.insert(instance, *[UNKNOWN] * (2 if self.classes.inherits(cls, "typing.Mapping") else 1))
        return False

    def _builds(self, cls: ClassInfo) -> bool:
        own = (self.members.annotations.library.member(cls, name) for name in ("__init__", "__new__"))
        return cls.name != "builtins.object" and any(isinstance(stub, Stub) for stub in own)

    def _fill_record(self, outcome: _Outcome, cls: ClassInfo, layout: Layout) -> None:
        fields = sorted((f for f in layout.fields.values() if f.is_parameter), key=lambda f: f.is_keyword_only)
        parameters = [Parameter(f.name, not f.is_keyword_only, True, Spread.NONE, True) for f in fields]
        matching = match_arguments(parameters, outcome.arguments)
        for position, argument in matching.pairs:
            if owner := self.classes.field_owner(cls, fields[position].name):
                self.flows.store(self.slots.field(owner, fields[position].name), argument)
        if not matching.fits or not layout.is_plain:
            self._open(outcome, NEVER)
        elif layout.kind is RecordKind.TYPED_DICT:
            self.flows.note_keys(cls, {fields[position].name for position, _ in matching.pairs})


def _is_method_of_value(outcome: _Outcome, callee: LibraryFunction | ClassObject) -> bool:
    """As after `find = text.find`. Such a receiver cannot change, so the variable stands for it."""
    is_only_callee = outcome.reading.facts.types[outcome.node.func] is callee
    return is_only_callee and isinstance(callee, LibraryFunction) and class_name(callee.receiver or NEVER) in _VALUES
