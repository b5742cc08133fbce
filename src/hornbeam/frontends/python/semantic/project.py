"""The semantic pass over one project, as the later passes ask it."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from hornbeam.frontends.python.semantic import lasting, quiet
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.annotations import substituted
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.claims import Claims
from hornbeam.frontends.python.semantic.constants import Constants
from hornbeam.frontends.python.semantic.exports import Exports, imported
from hornbeam.frontends.python.semantic.fields import Fields, dispatch_of, makes_default_dict
from hornbeam.frontends.python.semantic.interface import (
    AttributeFacts,
    AttributeKind,
    CallFacts,
    CallStyle,
    Constant,
    Dispatch,
    KeyChange,
    ListedClaim,
    Origin,
    Protected,
    Record,
    RecordKind,
    Semantics,
    Signature,
)
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.keys import Keys
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.names import Names
from hornbeam.frontends.python.semantic.scopes import defaults_of
from hornbeam.frontends.python.semantic.signatures import Signatures
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ModuleInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    UNKNOWN,
    Instance,
    LibraryFunction,
    ModuleType,
    Type,
    Unknown,
    members,
    union,
)
from hornbeam.frontends.python.semantic.usage import Usage, Use, levels_of
from hornbeam.frontends.python.semantic.workspace import Workspace
from hornbeam.ir.program import SourceError
from hornbeam.logic.collecting import without_collections
from hornbeam.logic.limits import deep_recursion

_NOT_EVALUATED = Unknown("a type is used as a value")
_OPEN = Dispatch(is_open=True)


class Project(Semantics):
    """All the files of its workspace are read together, so give it `Workspace.around` the files that matter.

    With `closed`, no code outside the project uses its objects.
    """

    def __init__(self, workspace: Workspace, closed: bool = False) -> None:
        self.workspace, self.closed = workspace, closed
        self._unchanged: dict[Binding, bool] = {}
        self._methods: dict[tuple[Type, str], Dispatch] = {}
        self._implementations: dict[str, list[FunctionInfo] | None] = {}
        self._quiet: dict[str, bool] = {}
        self._origins: dict[Binding | tuple[ClassInfo, str], Sequence[Origin]] = {}
        self._fields_assigned: dict[tuple[str, ...], frozenset[str] | None] = {}

    @cached_property
    def _names(self) -> Names:
        with deep_recursion(), without_collections():
            return Names(self.workspace)

    @cached_property
    def _analysis(self) -> Analysis:
        with deep_recursion(), without_collections():
            analysis = Analysis(self._names, self.closed)
            analysis.run()
        return analysis

    @cached_property
    def _exports(self) -> Exports:
        return Exports(self._analysis.flows)

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures(self._analysis, self._exports)

    @cached_property
    def _fields(self) -> Fields:
        return Fields(self._analysis, self._exports)

    @cached_property
    def _claims(self) -> Claims:
        return Claims(self._analysis, self._signatures)

    @cached_property
    def _constants(self) -> Constants:
        return Constants(self._analysis.names, self._is_unchanged)

    def _is_unchanged(self, binding: Binding, value: object) -> bool:
        if binding not in self._unchanged:
            levels = levels_of(value)
            is_shared = binding.scope in (ScopeKind.MODULE, ScopeKind.CLASS)
            is_kept = levels < 0 or (is_shared and self._usage.of_variable(binding, levels) is Use.READS)
            self._unchanged[binding] = is_kept and not binding.is_written_elsewhere
        return self._unchanged[binding]

    @cached_property
    def _usage(self) -> Usage:
        return Usage(self._analysis, follows_aliases=True)

    def module(self, path: Path) -> ModuleInfo:
        """Raises `SourceError` for a file that cannot be read."""
        path, names = path.resolve(), self._names
        if path in names.errors:
            raise names.errors[path]
        if path not in names.modules:
            raise SourceError("the file is not one of the project's")
        return self._analysis.names.modules[path]

    def function(self, node: ast.AST) -> FunctionInfo:
        return self._names.syntax.functions[node]

    def class_of(self, node: ast.ClassDef) -> ClassInfo:
        return self._names.syntax.classes[node]

    def binding(self, node: ast.AST) -> Binding | None:
        found = self._analysis.syntax.bindings.get(node)
        return self._names.origin(found) if found else None

    def declared_type(self, binding: Binding) -> Type:
        return self._exports.export(self._analysis.slots.variable(binding).root.type)

    def annotated_type(self, binding: Binding) -> Type | None:
        analysis = self._analysis
        is_parameter = binding in binding.function.parameters
        written = (
            analysis.slots.parameter_annotation(binding) if is_parameter else analysis.syntax.annotations.get(binding)
        )
        return self._exports.export(substituted(analysis.slots.template(written), {})) if written else None

    def type_of(self, function: FunctionInfo, node: ast.expr) -> Type:
        found = self._analysis.facts[function].types.get(node)
        if found is None:
            return _NOT_EVALUATED
        if isinstance(node, ast.Call) and is_never(found) and self._never_returns(function, node):
            return NEVER
        return self._exports.export(found)

    def _never_returns(self, function: FunctionInfo, node: ast.Call) -> bool:
        analysis, dispatch = self._analysis, self.call(function, node).dispatch
        if dispatch.is_open or any(isinstance(callee.node, ast.Lambda) for callee in dispatch.functions):
            return False
        for callee in members(analysis.facts[function].types[node.func]):
            if isinstance(callee, LibraryFunction):
                stub = analysis.operators.stub_calls.stub_of(callee)
                overloads = analysis.inference.overloads(stub) if stub else []
                if not overloads or not all(is_never(overload.result) for overload in overloads):
                    return False
        return bool(dispatch.functions or dispatch.library) and all(map(self._only_raises, dispatch.functions))

    def _only_raises(self, function: FunctionInfo) -> bool:
        if self._analysis.slots.result(function).declared is not None:
            return True
        ends_in_raise = isinstance(function.node.body, list) and isinstance(function.node.body[-1], ast.Raise)
        return ends_in_raise and not any(isinstance(node, ast.Return) for node in walk(function.node))

    def result_of(self, function: FunctionInfo, node: ast.AugAssign) -> Type:
        return self._exports.export(self._analysis.facts[function].types.get(node, UNKNOWN))

    def may_be_unbound(self, function: FunctionInfo, node: ast.Name) -> bool:
        return node in self._analysis.facts[function].unbound

    def may_swallow(self, function: FunctionInfo, item: ast.withitem) -> bool:
        return item in self._analysis.facts[function].swallowing

    def constant(self, function: FunctionInfo, node: ast.expr) -> Constant | None:
        binding = self.binding(node)
        if isinstance(node, ast.Attribute):
            owner = self._analysis.facts[function].types.get(node.value)
            if isinstance(owner, ModuleType) and owner.name not in self._analysis.outside.packages:
                is_data = isinstance(self.type_of(function, node), Instance)
                return self._constants.of_external(f"{owner.name}.{node.attr}") if is_data else None
            binding = self.attribute(function, node).binding
        if binding is None or binding.scope not in (ScopeKind.MODULE, ScopeKind.CLASS):
            return None
        return self._constant_of(binding)

    def lasting_origins(self, function: FunctionInfo, node: ast.expr) -> Sequence[Origin]:
        binding = self.binding(node)
        if isinstance(node, ast.Attribute) and (found := self._analysis.facts[function].attributes.get(node)):
            facts = self._fields.describe(found)
            if facts.kind is AttributeKind.FIELD and not found.is_blind:
                origins = [self._field_origins(cls, found.name) for cls in found.classes]
                return [origin for each in origins for origin in each] if all(origins) else []
            binding = facts.binding
        if binding and binding not in self._origins:
            with deep_recursion():
                self._origins[binding] = lasting.of_variable(self._analysis, binding)
        return self._origins[binding] if binding else []

    def is_default_dict(self, function: FunctionInfo, node: ast.expr) -> bool:
        binding = self.binding(node)
        if isinstance(node, ast.Attribute) and (found := self._analysis.facts[function].attributes.get(node)):
            facts = self._fields.describe(found)
            if facts.kind is AttributeKind.FIELD and not found.is_blind:
                holds = [self._fields.holds_default_dict(cls, found.name) for cls in found.classes]
                return bool(holds) and all(holds)
            binding = facts.binding
        if binding is None or binding.is_written_elsewhere or not binding.writes:
            return False
        return all(makes_default_dict(self._analysis, binding.function, write) for write in binding.writes)

    def _field_origins(self, cls: ClassInfo, name: str) -> Sequence[Origin]:
        if (cls, name) not in self._origins:
            is_owned = self._fields.is_owned(cls, name)
            self._origins[cls, name] = lasting.of_field(self._analysis, self._fields, cls, name) if is_owned else []
        return self._origins[cls, name]

    def _constant_of(self, binding: Binding) -> Constant | None:
        held = members(self._analysis.slots.variable(binding).root.type)
        if len(held) == 1 and not isinstance(held[0], Instance | Unknown) and not self._may_be_data(held[0]):
            return None
        with deep_recursion():
            found = self._constants.of_binding(binding)
        return found if found and not self._constants.is_placeholder(found.value) else None

    def _may_be_data(self, type_: Type) -> bool:
        return (
            type_ == self._analysis.annotations.of_constant(None) or self._analysis.flows.as_instance(type_) is not None
        )

    def signature(self, function: FunctionInfo) -> Signature:
        return self._signatures.signature(function)

    def likely_types(self, parameter: Binding) -> list[Type]:
        """For a parameter of unknown type, those of its default and of the project's own calls. They are no facts."""
        analysis, function = self._analysis, parameter.function
        found = list(analysis.inference.passed.get(parameter, ()))
        if function.parent and not isinstance(function.node, ast.Module):
            defaults = {analysis.syntax.bindings[each]: node for each, node in defaults_of(function.node).items()}
            found += [analysis.facts[function.parent].types[defaults[parameter]]] if parameter in defaults else []
        exported = (member for type_ in found for member in members(self._exports.export(type_)))
        return list(dict.fromkeys(member for member in exported if not isinstance(member, Unknown)))

    def call(self, function: FunctionInfo, node: ast.Call) -> CallFacts:
        facts = self._analysis.facts[function].calls.get(node)
        if facts is None or not (any(facts.dispatch) or facts.constructs):
            return CallFacts(CallStyle.PLAIN, _OPEN)
        return facts

    def attribute(self, function: FunctionInfo, node: ast.Attribute) -> AttributeFacts:
        found = self._analysis.facts[function].attributes.get(node)
        return self._fields.describe(found or Found(self._names.syntax.attribute_name(node)))

    def member(self, type_: Type, name: str) -> AttributeFacts:
        return self._fields.describe(self._analysis.members.read(imported(type_), name))

    def method(self, type_: Type, name: str) -> Dispatch:
        if (dispatch := self._methods.get((type_, name))) is None:
            dispatch = self._methods[type_, name] = self._method(type_, name)
        return dispatch

    def _method(self, type_: Type, name: str) -> Dispatch:
        analysis, defining = self._analysis, []
        for member in members(imported(type_)):
            instance = analysis.flows.as_instance(member)
            plan = analysis.members.plan(instance.cls, name) if instance else None
            if isinstance(member, Unknown) or (plan and (plan.definitions or plan.is_incomplete)):
                defining.append(member)
        return dispatch_of(analysis.members.read(union(defining), name))

    def iterated(self, type_: Type) -> Type:
        return self._exports.export(self._analysis.inference.iterated(imported(type_)))

    def library_class(self, name: str) -> ClassInfo:
        return self._names.library.named(name)

    def ancestors(self, cls: ClassInfo) -> Sequence[ClassInfo]:
        return self._analysis.classes.ancestors(cls)

    def has_unknown_ancestor(self, cls: ClassInfo) -> bool:
        return self._analysis.classes.is_opaque(cls)

    def subclasses(self, cls: ClassInfo) -> Sequence[ClassInfo]:
        classes = self._analysis.classes
        computed = [each for each in classes.with_computed_base if cls.module and not classes.is_subclass(cls, each)]
        return list(dict.fromkeys([*classes.subclasses(cls), *computed]))

    def record(self, cls: ClassInfo) -> Record | None:
        analysis = self._analysis
        layout = analysis.records.layout(cls)
        if layout is None or (layout.kind is RecordKind.DATACLASS and not (layout.is_generated and layout.is_plain)):
            return None
        fields = []
        for name, field in layout.fields.items():
            owner = analysis.classes.field_owner(cls, name) or cls
            is_required = field.is_required and not analysis.solver.has(Flag.MAY_LACK, (owner, name))
            type_ = self._exports.export(analysis.slots.field(owner, name).root.type)
            fields.append(field._replace(type=type_, is_required=is_required))
        return Record(layout.kind, tuple(fields))

    def enum_members(self, cls: ClassInfo) -> Mapping[str, Constant | None] | None:
        classes = self._analysis.classes
        names = classes.enum_names(cls)
        if not names or classes.inherits(cls, "enum.Flag") or classes.is_opaque(cls):
            return None
        bindings = [classes.body(cls)[name] for name in names]
        writes = {write for binding in bindings for write in binding.writes}
        branches = [step for step in cls.node.body if isinstance(step, ast.If | ast.Try)] if cls.node else []
        if any(part in writes for step in branches for part in walk(step)):  # it may not be a member at all
            return dict.fromkeys(names)
        values = [self._names.sole_value(binding) for binding in bindings]
        mixed_in = [each for each in (int, str, bytes, float) if classes.inherits(cls, f"builtins.{each.__name__}")]
        is_counted = all(value and self._names.external_name(*value) == "enum.auto" for value in values)
        if is_counted and classes.has_distinct_members(cls):
            is_text = classes.inherits(cls, "enum.StrEnum")
            found: list[Constant | None] = [Constant(name.lower() if is_text else n) for n, name in enumerate(names, 1)]
        else:
            is_plain = not isinstance(classes.definition(cls, "__new__"), Binding)
            found = [self._constant_of(binding) if is_plain else None for binding in bindings]
        # A type that is mixed in converts each value, so `auto()` gives "1" in `class Color(str, Enum)`.
        are_kept = all(type(each.value) is base for each in found if each for base in mixed_in)
        return dict(zip(names, found, strict=True)) if are_kept else dict.fromkeys(names)

    def protected_fields(self, cls: ClassInfo) -> Sequence[Protected]:
        return self._fields.protected(cls)

    def is_run_again(self, constructor: FunctionInfo) -> bool:
        return constructor in self._fields.run_again

    def is_entry_point(self, function: FunctionInfo) -> bool:
        return self._signatures.is_entry_point(function)

    def uses(self, function: FunctionInfo) -> Sequence[tuple[FunctionInfo, ast.AST]] | None:
        return self._signatures.uses(function)

    def methods_named(self, name: str) -> Sequence[FunctionInfo]:
        return self._analysis.outside.methods_named(name)

    def implementations(self, name: str) -> Sequence[FunctionInfo] | None:
        if name not in self._implementations:
            self._implementations[name] = quiet.implementations(self._analysis, name)
        return self._implementations[name]

    def printing_methods(self, function: str, call: ast.Call) -> Sequence[str]:
        return self._analysis.outside.printing_methods(function, call)

    def is_quiet(self, name: str) -> bool:
        analysis = self._analysis
        if name not in self._quiet:
            is_busy = name == "__missing__" and analysis.solver.has(Flag.BUSY_FACTORY, None)
            self._quiet[name] = not is_busy and self._attributes_assigned((name,)) == []
        return self._quiet[name]

    def _attributes_assigned(self, names: tuple[str, ...]) -> list[Found] | None:
        known = list(map(self.implementations, names))
        methods = [method for each in known for method in each or ()]
        return None if None in known else quiet.attributes_assigned(self._analysis, methods)

    def fields_assigned(self, names: tuple[str, ...]) -> frozenset[str] | None:
        if names not in self._fields_assigned:
            found = self._attributes_assigned(names)
            are_fields = all(self._fields.describe(each).kind is AttributeKind.FIELD for each in found or ())
            is_known = found is not None and are_fields
            self._fields_assigned[names] = frozenset(each.name for each in found or ()) if is_known else None
        return self._fields_assigned[names]

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self._analysis, self._fields)

    def key_change(self, type_: Type) -> KeyChange:
        return self._keys.change_of(type_)

    def is_compared(self, field: str) -> bool:
        return field in self._keys.compared_names

    def may_lack_factory(self) -> bool:
        return self._analysis.solver.has(Flag.NO_FACTORY, None)

    def claims(self, function: FunctionInfo) -> Sequence[ListedClaim]:
        with deep_recursion():
            return self._claims.of(function)
