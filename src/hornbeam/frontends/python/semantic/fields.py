"""Who may assign an attribute, and which fields a class keeps to itself."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.cells import Flag, Reach
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.exports import Exports
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.interface import AttributeFacts, AttributeKind, Dispatch, Mutability, Protected
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.outside import is_setting
from hornbeam.frontends.python.semantic.scopes import Mention, Syntax
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    members,
)
from hornbeam.frontends.python.semantic.usage import Usage, Use

_WEAKEST_FIRST = (Mutability.PUBLIC, Mutability.INTERNAL, Mutability.PROTECTED, Mutability.FIXED)
_OWNABLE = words("list dict set bytearray", "builtins") | words("deque defaultdict OrderedDict Counter", "collections")
_MAKERS = _OWNABLE | words("sorted list.copy dict.copy set.copy str.split str.splitlines", "builtins")
_WITHOUT_LOOKUPS = words("len bool list tuple set dict sorted any all sum min max print repr str")
_TESTING_OR_WALKING = (ast.Subscript, ast.Compare, ast.UnaryOp, ast.If, ast.While, ast.For, ast.comprehension)


def is_fresh(facts: Facts, node: ast.expr) -> bool:
    """Whether an expression makes a new container, or gives `None`."""
    match node:
        case ast.List() | ast.Dict() | ast.Set() | ast.ListComp() | ast.DictComp() | ast.SetComp() | ast.Constant():
            return True
        case ast.BinOp(left=source) | ast.Subscript(source, ast.Slice()):
            return source in facts.types and all(map(class_name, members(facts.types[source])))
        case ast.IfExp():
            return is_fresh(facts, node.body) and is_fresh(facts, node.orelse)
        case ast.Call() if call := facts.calls.get(node):
            return bool(call.dispatch.library) and call.dispatch == Dispatch(
                library=tuple(_MAKERS.intersection(call.dispatch.library))
            )
    return False


def _may_be_filled_unseen(syntax: Syntax, user: ast.AST | None) -> bool:
    """Whether this use of a `defaultdict` may add a key without a subscript of its own, as a format does."""
    match user:
        case ast.Attribute(attr="keys" | "values" | "items"):
            return bool(syntax.attributes.get("mapping"))  # which leads from a view back to its dictionary
        case ast.Attribute(attr=method):
            return method in ("__getitem__", "__missing__")
        case ast.Call(ast.Name(name)):
            return name not in _WITHOUT_LOOKUPS
    return not isinstance(user, _TESTING_OR_WALKING)


def makes_default_dict(analysis: Analysis, function: FunctionInfo, target: ast.AST) -> bool:
    """Whether the target of an assignment is given a new `defaultdict`."""
    value = analysis.syntax.assigned.get(target)
    call = analysis.facts[function].calls.get(value.node) if value and isinstance(value.node, ast.Call) else None
    return call is not None and call.dispatch == Dispatch(library=("collections.defaultdict",))


class Fields:
    def __init__(self, analysis: Analysis, exports: Exports) -> None:
        self.analysis, self.exports, self.classes = analysis, exports, analysis.classes
        self.syntax, self.solver = analysis.syntax, analysis.solver
        self._usage = Usage(analysis, follows_aliases=False)
        self._mutabilities: dict[tuple[ClassInfo, str], Mutability] = {}
        self._kin: dict[ClassInfo, set[ClassInfo]] = {}

    def describe(self, found: Found) -> AttributeFacts:
        kind, declared = self._kind(found), self.exports.export(found.type)
        mutability = Mutability.PUBLIC
        if kind is AttributeKind.FIELD and found.classes:
            mutability = min((self.mutability(cls, found.name) for cls in found.classes), key=_WEAKEST_FIRST.index)
        binding = self.analysis.names.origin(found.bindings[0]) if kind is AttributeKind.VARIABLE else None
        dispatch = Dispatch(tuple(dict.fromkeys(found.accessors)), (), found.is_open)
        if kind is AttributeKind.METHOD:
            dispatch = dispatch_of(found)
        return AttributeFacts(kind, found.name, declared, mutability, binding, dispatch, found.position)

    def _kind(self, found: Found) -> AttributeKind:
        kinds = found.kinds
        if not kinds or AttributeKind.UNKNOWN in kinds or (AttributeKind.PROPERTY in kinds and len(kinds) > 1):
            return AttributeKind.UNKNOWN
        bindings = list(dict.fromkeys(found.bindings))
        if kinds == {AttributeKind.VARIABLE} and len(bindings) == 1 and not self._may_be_hidden(found, bindings[0]):
            return AttributeKind.VARIABLE
        if kinds <= {AttributeKind.FIELD, AttributeKind.VARIABLE}:
            if len(bindings) == 1 and self._is_shared(found, bindings[0]):
                return AttributeKind.VARIABLE
            is_steady = all(len(binding.writes) <= 1 and not binding.is_written_elsewhere for binding in bindings)
            if found.classes and is_steady:
                return AttributeKind.FIELD
            return AttributeKind.UNKNOWN if found.is_store else AttributeKind.PASSIVE
        if len(kinds) > 1 or (kinds == {AttributeKind.ITEM} and len(found.cells) > 1):
            return AttributeKind.UNKNOWN if found.is_store else AttributeKind.PASSIVE
        return next(iter(kinds))

    def _may_be_hidden(self, found: Found, binding: Binding) -> bool:
        """Whether an object may have an attribute of its own in front of its class's variable."""
        if binding.scope is not ScopeKind.CLASS or not found.classes:
            return False
        annotation = self.syntax.annotations.get(binding)
        qualifiers = self.analysis.annotations.qualifiers(annotation) if annotation else set()
        is_constant = not is_setting(binding) or not qualifiers.isdisjoint(("typing.Final", "typing.ClassVar"))
        return any(
            any(self._stores(cls, found.name))
            or self._is_set_unseen(cls, found.name)
            or (not is_constant and self._is_public(cls, found.name))
            for cls in found.classes
        )

    def _is_shared(self, found: Found, binding: Binding) -> bool:
        """Whether an annotated name of a class body is the class's variable, and not a field with a default."""
        for cls in found.classes:
            layout = self.analysis.records.layout(cls)
            if (layout and found.name in layout.fields) or len(found.cells) > 1:
                return False
        return bool(found.classes) and not found.is_store and not self._may_be_hidden(found, binding)

    def _is_public(self, cls: ClassInfo, name: str) -> bool:
        is_exposed = any(self.solver.has(Flag.EXPOSED, each) for each in self.classes.family(cls))
        return is_exposed and not self.analysis.outside.closed and not self.classes.is_hidden_field(cls, name)

    def _is_set_unseen(self, cls: ClassInfo, name: str) -> bool:
        if self.solver.has(Flag.SET_BY_NAME, name) or self.solver.has(Flag.OVERWRITTEN, cls):
            return True
        return self.solver.has(Flag.EXTENDED, cls) or any(map(self.classes.is_opaque, self.classes.family(cls)))

    def mentions(self, cls: ClassInfo, name: str) -> Iterator[tuple[Mention, Found]]:
        """Of this attribute on what may be an object of the class."""
        if cls not in self._kin:
            family = [*self.classes.family(cls), *self.classes.with_computed_base]
            self._kin[cls] = {ancestor for each in family for ancestor in self.classes.ancestors(each)}
        for mention in self.syntax.attributes.get(name, ()):
            found = self.analysis.facts[mention.function].attributes.get(mention.node)
            if found and (found.is_blind or not self._kin[cls].isdisjoint(found.classes)):
                yield mention, found

    def _stores(self, cls: ClassInfo, name: str) -> Iterator[tuple[Mention, Found]]:
        return (pair for pair in self.mentions(cls, name) if not isinstance(pair[0].node.ctx, ast.Load))

    def _is_on_self(self, mention: Mention) -> bool:
        receiver = self.classes.traits(mention.function).receiver
        is_own = receiver is not None and self.syntax.bindings.get(mention.node.value) is receiver
        return is_own and self.classes.self_class(mention.function, mention.node.value) is not None

    def mutability(self, cls: ClassInfo, name: str) -> Mutability:
        if (cls, name) not in self._mutabilities:
            self._mutabilities[cls, name] = self._mutability(cls, name)
        return self._mutabilities[cls, name]

    def _mutability(self, cls: ClassInfo, name: str) -> Mutability:
        stores = list(self._stores(cls, name))
        if self._is_public(cls, name) or self._is_set_unseen(cls, name) or any(found.is_blind for _, found in stores):
            return Mutability.PUBLIC
        if not all(self._is_on_self(mention) for mention, _ in stores):
            return Mutability.INTERNAL
        writers = [mention.function for mention, _ in stores]
        is_built_again = any(not found.is_blind for _, found in self.mentions(cls, "__init__"))
        if not is_built_again and all(self.classes.is_constructor(w) and w not in self.run_again for w in writers):
            return Mutability.FIXED
        return Mutability.PROTECTED

    @cached_property
    def run_again(self) -> set[FunctionInfo]:
        """The constructors that may run on an object that is already made, as `self.__init__()` has them do.

        So does a `__new__` that gives out an old object, as that of a singleton, or that hands the new one on.
        """
        calls: list[tuple[FunctionInfo, Found]] = [
            (function, found)
            for name in ("__init__", "__post_init__")
            for function, node in self.syntax.attributes.get(name, ())
            if (found := self.analysis.facts[function].attributes.get(node))
        ]
        again = {
            constructor
            for maker in self.analysis.outside.methods_named("__new__")
            if maker.owner and not self._gives_new_object(maker)
            for name in ("__init__", "__post_init__")
            for definition in self.analysis.members.plan(maker.owner, name).definitions
            for constructor in self.classes.functions(definition)
        }
        size = -1
        while size < (size := len(again)):
            for caller, found in calls:
                if caller in again or not self.classes.is_constructor(caller):
                    again.update(dispatch_of(found).functions)
        return again

    def _gives_new_object(self, maker: FunctionInfo) -> bool:
        """Whether it only returns what another `__new__` gives, at once or through a local that it keeps to itself."""
        for result in (node.value for node in walk(maker.node) if isinstance(node, ast.Return) and node.value):
            binding = self.syntax.bindings.get(result)
            reads = self.syntax.reads.get(binding, ()) if binding else ()
            users = [self.syntax.parent(maker.module, read) for _, read in reads]
            if not all(isinstance(user, ast.Attribute | ast.Return) for user in users):
                return False
            given = [self.syntax.assigned.get(write) for write in binding.writes] if binding else []
            for source in [each and each.node for each in given] or [result]:
                match source:
                    case ast.Call(ast.Attribute(_, "__new__")) if binding is None or binding.function is maker:
                        continue
                return False
        return True

    def _is_made_bare(self, cls: ClassInfo) -> bool:
        """Whether `__new__` is called for it where no `__init__` follows."""
        for function, node in self.syntax.attributes.get("__new__", ()):
            call = self.syntax.parent(function.module, node)
            if isinstance(call, ast.Call) and call.args and not function.name.endswith(".__new__"):
                made = members(self.analysis.facts[function].types.get(call.args[0], NEVER))
                kin = [*self.classes.family(cls), *self.classes.ancestors(cls)]
                if any(isinstance(each, ClassObject) and each.cls.module and each.cls in kin for each in made):
                    return True
        return False

    def protected(self, cls: ClassInfo) -> Sequence[Protected]:
        if self._is_made_bare(cls):
            return []
        found = []
        for name in dict.fromkeys(
            n for each in reversed(self.classes.ancestors(cls)) for n in self.classes.own_fields(each)
        ):
            member = self.analysis.members.read(Instance(cls), name)
            attribute = self.describe(member)
            if attribute.kind is AttributeKind.FIELD and attribute.mutability in _WEAKEST_FIRST[2:]:
                changers = self._changers(cls, member)
                writers = [mention.function for mention, _ in self._stores(cls, name)] + (changers or [])
                found.append(Protected(attribute, changers is not None, tuple(dict.fromkeys(writers))))
        return found

    def is_owned(self, cls: ClassInfo, name: str) -> bool:
        member = self.analysis.members.read(Instance(cls), name)
        attribute = self.describe(member)
        is_protected = attribute.kind is AttributeKind.FIELD and attribute.mutability in _WEAKEST_FIRST[2:]
        return is_protected and self._changers(cls, member) is not None

    def holds_default_dict(self, cls: ClassInfo, name: str) -> bool:
        """Whether the field is only ever given a new `defaultdict`, whatever it is declared as."""
        stores = [mention for mention, _ in self._stores(cls, name)]
        if not stores or not all(makes_default_dict(self.analysis, *mention) for mention in stores):
            return False
        for each in self.classes.family(cls):
            layout = self.analysis.records.layout(each)
            if (layout and name in layout.fields) or self.classes.definition(each, name):
                return False
        return self.mutability(cls, name) is not Mutability.PUBLIC

    def _changers(self, cls: ClassInfo, member: Found) -> list[FunctionInfo] | None:
        """The methods that change a field's container. None unless the field owns it."""
        names = {class_name(each) for each in members(member.type) if each != NONE}
        if not names or not names <= _OWNABLE or any(cell.reach is not Reach.TRACKED for cell in member.cells):
            return None
        if any(self.solver.has(Flag.TAKEN_BY_NAME, cell) for cell in member.cells):
            return None
        if not self._starts_fresh(cls, member) or any(
            self.solver.has(Flag.COPIED, c) for c in self.classes.family(cls)
        ):
            return None
        found = []
        for mention, _ in self.mentions(cls, member.name):
            function, node = mention
            parent = self.syntax.parent(function.module, node)
            if isinstance(node.ctx, ast.Store) and not isinstance(parent, ast.AugAssign):
                value = self.syntax.assigned.get(node)
                is_alone = not isinstance(parent, ast.Assign) or len(parent.targets) == 1
                if not (value and is_alone and is_fresh(self.analysis.facts[function], value.node)):
                    return None
            elif not isinstance(node.ctx, ast.Del):
                use = self._usage.of_mention(function, node, 0)
                if "collections.defaultdict" in names and _may_be_filled_unseen(self.syntax, parent):
                    return None
                is_filled = "collections.defaultdict" in names and isinstance(parent, ast.Subscript)
                if use is Use.LEAKS or ((use or is_filled) and not self._is_on_self(mention)):
                    return None
                found += [function] if use or is_filled else []
        return found

    def _starts_fresh(self, cls: ClassInfo, member: Found) -> bool:
        for each in self.classes.family(cls):
            layout = self.analysis.records.layout(each)
            if layout and (field := layout.fields.get(member.name)):
                is_builtin = isinstance(field.factory, ast.Name) and field.factory not in self.syntax.bindings
                if field.is_parameter or not (is_builtin or not (field.factory or field.default)):
                    return False
            elif self.classes.definition(each, member.name):
                return False
        return True


def dispatch_of(method: Found) -> Dispatch:
    values = members(method.type)
    functions = tuple(dict.fromkeys(value.function for value in values if isinstance(value, FunctionType)))
    library = tuple(dict.fromkeys(value.name for value in values if isinstance(value, LibraryFunction)))
    is_open = method.is_open or not all(isinstance(value, FunctionType | LibraryFunction) for value in values)
    return Dispatch(functions, library, is_open)
