"""How classes are related, and what each declares."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from hornbeam.frontends.python.semantic.annotations import Annotations, substituted
from hornbeam.frontends.python.semantic.checker_branches import class_at_run_time
from hornbeam.frontends.python.semantic.generics import TypeVariable
from hornbeam.frontends.python.semantic.names import External, Meaning, Names, is_private, is_special
from hornbeam.frontends.python.semantic.scopes import Scoped
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import Role, Traits, traits_of
from hornbeam.frontends.python.semantic.types import UNKNOWN, Instance, TupleType, Type, Unknown, union

_HARMLESS_DECORATORS = frozenset({
    "dataclasses.dataclass", "typing.final", "typing.runtime_checkable", "functools.total_ordering", "enum.unique",
    "enum.verify",
})  # fmt: skip
_HARMLESS_METACLASSES = frozenset({"abc.ABCMeta", "builtins.type"})


@dataclass(slots=True)
class Heading:
    """What the `class` line and its decorators say."""

    bases: list[Instance] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    """The special bases, such as `typing.Protocol` and `typing.TypedDict`."""
    is_opaque: bool = False
    """Whether a base, decorator or metaclass is not known, and may have done anything to it."""
    has_computed_base: bool = False
    """Whether it may be a subclass of any class of the project."""
    dataclass: ast.expr | None = None
    items: tuple[Type, ...] | None = None
    """For a class of the library that is a tuple of a known length."""


class Classes:
    def __init__(self, names: Names, annotations: Annotations) -> None:
        self.names, self.annotations, self.syntax, self.library = names, annotations, names.syntax, names.library
        self._traits: dict[FunctionInfo, Traits] = {}
        self._headings: dict[ClassInfo, Heading] = {}
        self._orders: dict[ClassInfo, list[ClassInfo]] = {}
        self._ancestor_names: dict[ClassInfo, frozenset[str]] = {}
        self._templates: dict[tuple[ClassInfo, ClassInfo], Instance | None] = {}
        self._definitions: dict[tuple[ClassInfo, str], Binding | Stub | None] = {}
        self._protocol_members: dict[ClassInfo, list[str]] = {}
        self._enum_names: dict[ClassInfo, list[str]] = {}
        self._distinct: dict[ClassInfo, bool] = {}
        self._set_once: dict[str, bool] = {}
        self._items: dict[ClassInfo, tuple[Type, ...] | None] = {}
        self._families: dict[ClassInfo, tuple[ClassInfo, ...]] = {}
        self._kept_as_built: dict[ClassInfo, bool] = {}
        self._forms: dict[ClassInfo, set[str]] = {}
        self._opaque: dict[ClassInfo, bool] = {}

    def traits(self, function: FunctionInfo) -> Traits:
        if function not in self._traits:
            self._traits[function] = traits_of(function, self.names)
        return self._traits[function]

    def heading(self, cls: ClassInfo) -> Heading:
        if cls not in self._headings:
            heading = self._headings[cls] = Heading()
            for base in cls.node.bases if cls.node else ():
                self._add_base(cls, base, heading)
            heading.is_opaque |= cls.node is None
            if cls.module and cls.node:
                scope = self.syntax.outer_scope(cls.node)
                for decorator in cls.node.decorator_list:
                    name = self.names.external_name(scope, decorator)
                    heading.is_opaque |= name not in _HARMLESS_DECORATORS
                    heading.dataclass = decorator if name == "dataclasses.dataclass" else heading.dataclass
                for keyword in cls.node.keywords:
                    if keyword.arg in ("metaclass", None):
                        heading.is_opaque |= self.names.external_name(scope, keyword.value) not in _HARMLESS_METACLASSES
        return self._headings[cls]

    def _add_base(self, cls: ClassInfo, node: ast.expr, heading: Heading) -> None:
        home = self.annotations.home_of(cls)
        form = self.annotations.form_of(home, node)
        if form in ("typing.Generic", "typing.Protocol", "typing.TypedDict", "typing.NamedTuple", "builtins.object"):
            heading.forms.add(form)
            if form == "typing.TypedDict":
                heading.bases.append(self._instance("dict", self._instance("str"), UNKNOWN))
            elif form == "typing.NamedTuple":
                heading.bases.append(self._instance("tuple", UNKNOWN))
                if cls.node and not cls.module:
                    notes = [each.annotation for each in cls.node.body if isinstance(each, ast.AnnAssign)]
                    is_plain = not any(isinstance(each, ast.If) for each in cls.node.body)
                    items = (substituted(self.annotations.read(home, note), {}) for note in notes)
                    heading.items = tuple(items) if is_plain else None
            return
        real = class_at_run_time(self.names, self.annotations.meaning(home, node))
        base = self.annotations.any_instance(real) if real else self.annotations.read(home, node)
        if isinstance(base, TupleType):
            heading.items = None if cls.module else tuple(substituted(item, {}) for item in base.items)
            base = self._instance("tuple", union(base.items))
        if isinstance(base, Instance) and base.cls is not cls:
            heading.bases.append(base)
            return
        heading.is_opaque = True
        head = node.value if isinstance(node, ast.Subscript) else node.func if isinstance(node, ast.Call) else node
        is_foreign = self._is_foreign(self.annotations.meaning(home, head))
        if form == "builtins.type":
            heading.bases.append(self._instance("type"))
        elif isinstance(node, ast.Call):
            heading.has_computed_base |= cls.module is not None and not _makes_tuple_class(node)
        elif cls.module:
            heading.has_computed_base |= not is_foreign

    def _is_foreign(self, meaning: Meaning) -> bool:
        """Whether a name plainly means no class of the project, in whichever branch it was imported."""
        if not isinstance(meaning, Binding):
            return isinstance(meaning, External)
        values = [self.syntax.assigned.get(write) for write in meaning.writes]
        are_blank = all(
            value is None or isinstance(value.node, ast.Constant | ast.Name | ast.Attribute) for value in values
        )
        others = [each for each in self.names.meanings(meaning) if each is not meaning]
        return are_blank and bool(others) and all(isinstance(each, External) for each in others)

    def _instance(self, builtin: str, *args: Type) -> Instance:
        return self.annotations.instance(f"builtins.{builtin}", *args)

    def ancestors(self, cls: ClassInfo) -> list[ClassInfo]:
        """The method resolution order, by C3 linearization."""
        if cls not in self._orders:
            self._orders[cls] = [cls]  # for a class that seems to inherit from itself
            root = self.library.named("builtins.object")
            bases = [base.cls for base in self.heading(cls).bases] or ([] if cls is root else [root])
            chains = [list(self.ancestors(base)) for base in bases] + [bases]
            order = [cls]
            while chains := [chain for chain in chains if chain]:
                heads = (chain[0] for chain in chains if not any(chain[0] in other[1:] for other in chains))
                head = next(heads, chains[0][0])
                order += [head] if head is not cls else []
                chains = [[other for other in chain if other is not head] for chain in chains]
            self._orders[cls] = order
        return self._orders[cls]

    def inherits(self, cls: ClassInfo, name: str) -> bool:
        """Whether it is, or descends from, the library's class of this name."""
        if cls not in self._ancestor_names:
            self._ancestor_names[cls] = frozenset(each.name for each in self.ancestors(cls) if not each.module)
        return name in self._ancestor_names[cls]

    def is_subclass(self, cls: ClassInfo, ancestor: ClassInfo) -> bool:
        return cls is ancestor or ancestor in self.ancestors(cls)

    def is_opaque(self, cls: ClassInfo) -> bool:
        if cls not in self._opaque:
            self._opaque[cls] = any(self.heading(ancestor).is_opaque for ancestor in self.ancestors(cls))
        return self._opaque[cls]

    def library_items(self, cls: ClassInfo) -> tuple[Type, ...] | None:
        """The types of the items of a tuple such as `sys.version_info`."""
        if cls not in self._items:
            self._items[cls] = next(filter(None, (self.heading(each).items for each in self.ancestors(cls))), None)
        return self._items[cls]

    def has_form(self, cls: ClassInfo, form: str) -> bool:
        if cls not in self._forms:
            self._forms[cls] = {
                name for each in self.ancestors(cls) if each.module for name in self.heading(each).forms
            }
        return form in self._forms[cls]

    def is_protocol(self, cls: ClassInfo) -> bool:
        return "typing.Protocol" in self.heading(cls).forms

    def is_typed_dict(self, cls: ClassInfo) -> bool:
        return cls.module is not None and self.has_form(cls, "typing.TypedDict")

    def is_named_tuple(self, cls: ClassInfo) -> bool:
        return cls.module is not None and self.has_form(cls, "typing.NamedTuple")

    @cached_property
    def _descendants(self) -> dict[ClassInfo, list[ClassInfo]]:
        found = defaultdict(list)
        for cls in self.syntax.classes.values():
            for ancestor in self.ancestors(cls)[1:]:
                found[ancestor].append(cls)
        return dict(found)

    @cached_property
    def with_computed_base(self) -> list[ClassInfo]:
        classes = self.syntax.classes.values()
        return [cls for cls in classes if any(self.heading(each).has_computed_base for each in self.ancestors(cls))]

    def with_computed_base_and(self, name: str) -> Sequence[ClassInfo]:
        """Those that have a member of this name from the project."""
        return self._computed_by_member.get(name, ())

    @cached_property
    def _computed_by_member(self) -> dict[str, list[ClassInfo]]:
        found = defaultdict(list)
        for cls in self.with_computed_base:
            for name in {name for each in self.ancestors(cls) for name in (*self.body(each), *self.own_fields(each))}:
                found[name].append(cls)
        return found

    def subclasses(self, cls: ClassInfo) -> list[ClassInfo]:
        return self._descendants.get(cls, [])

    def family(self, cls: ClassInfo) -> Sequence[ClassInfo]:
        """The classes that an instance of a class of the project may have."""
        if cls not in self._families:
            self._families[cls] = (cls, *self.subclasses(cls)) if cls.module else (cls,)
        return self._families[cls]

    def solution(self, instance: Instance) -> dict[TypeVariable, Type]:
        return dict(zip(self.annotations.parameters(instance.cls), instance.args, strict=False))

    def seen_as(self, instance: Instance, ancestor: ClassInfo) -> Instance | None:
        """A `list[int]` seen as an `Iterable` is an `Iterable[int]`."""
        if instance.cls is ancestor:
            return instance
        template = self._template(instance.cls, ancestor)
        if template is None or not template.args:
            return template
        solution = self.solution(instance)
        return Instance(ancestor, tuple(substituted(argument, solution) for argument in template.args))

    def _template(self, cls: ClassInfo, ancestor: ClassInfo) -> Instance | None:
        if (cls, ancestor) not in self._templates:
            self._templates[cls, ancestor] = None
            if ancestor in self.ancestors(cls):
                seen = (self.seen_as(base, ancestor) for base in self.heading(cls).bases)
                self._templates[cls, ancestor] = next(filter(None, seen), Instance(ancestor))
        return self._templates[cls, ancestor]

    def body(self, cls: ClassInfo) -> dict[str, Binding]:
        return self.syntax.scopes[cls.node].names if cls.module and cls.node else {}

    def definition(self, cls: ClassInfo, name: str) -> Binding | Stub | None:
        """What the class or its nearest ancestor gives a value under this name."""
        if (cls, name) not in self._definitions:
            self._definitions[cls, name] = self.first_definition(self.ancestors(cls), name)
        return self._definitions[cls, name]

    def first_definition(self, order: list[ClassInfo], name: str) -> Binding | Stub | None:
        for ancestor in order:
            if ancestor.module is None:
                if stub := self.library.member(ancestor, name):
                    return stub
            elif (binding := self.body(ancestor).get(name)) and binding.writes:
                return binding
        return None

    def has_member(self, cls: ClassInfo, name: str) -> bool:
        return bool(self.definition(cls, name) or self.field_owner(cls, name))

    def protocol_members(self, cls: ClassInfo) -> list[str]:
        """What a class needs to match a protocol."""
        if cls not in self._protocol_members:
            found: list[str] = []
            for each in filter(self.is_protocol, self.ancestors(cls)):
                stub = self.library.stub_of(each)
                found += stub.definition.members if stub else self.body(each)
            self._protocol_members[cls] = [name for name in found if name not in ("__slots__", "__class_getitem__")]
        return self._protocol_members[cls]

    def annotated_names(self, cls: ClassInfo) -> list[str]:
        """Those of the class's own body, in the order in which they are written."""
        annotations = self.syntax.annotations
        found = {name: annotations[binding].node for name, binding in self.body(cls).items() if binding in annotations}
        return sorted(found, key=lambda name: (found[name].lineno, found[name].col_offset))

    def functions(self, definition: Binding | Stub | None) -> list[FunctionInfo]:
        """The `def`s among what binds a name, without overloads."""
        writes = definition.writes if isinstance(definition, Binding) else ()
        found = [self.syntax.functions[write] for write in writes if write in self.syntax.functions]
        return [function for function in found if not self.traits(function).is_overload]

    def self_class(self, function: FunctionInfo, node: ast.expr) -> ClassInfo | None:
        """If the expression is the `self` of a method, and is never rebound, the method's class."""
        binding = self.syntax.bindings.get(node) if isinstance(node, ast.Name) else None
        if binding is None or len(binding.writes) != 1:
            return None
        traits = self.traits(binding.function)
        return binding.function.owner if traits.receiver is binding and traits.role is not Role.CLASS else None

    @cached_property
    def _own_fields(self) -> dict[ClassInfo, dict[str, Scoped | None]]:
        """What each class annotates in its body or assigns on `self`, with any annotation."""
        found: dict[ClassInfo, dict[str, Scoped | None]] = {cls: {} for cls in self.syntax.classes.values()}
        for cls, fields in found.items():
            body = self.body(cls).items()
            fields.update({name: self.syntax.annotations[b] for name, b in body if b in self.syntax.annotations})
        for name, mentions in self.syntax.attributes.items():
            for function, node in mentions:
                if isinstance(node.ctx, ast.Store) and (owner := self.self_class(function, node.value)):
                    found[owner][name] = found[owner].get(name) or self.syntax.annotations.get(node)
        return found

    def own_fields(self, cls: ClassInfo) -> dict[str, Scoped | None]:
        return self._own_fields.get(cls, {})

    def field_owner(self, cls: ClassInfo, name: str) -> ClassInfo | None:
        """The nearest ancestor that declares the field's type, or else the furthest that assigns it."""
        owner = None
        for ancestor in self.ancestors(cls):
            if name in (fields := self.own_fields(ancestor)):
                owner = ancestor
                if (annotation := fields[name]) and self.annotations.declares(annotation):
                    break
        return owner

    def is_hidden_field(self, cls: ClassInfo, name: str) -> bool:
        """Whether outside code leaves it alone: it is private, `Final` or frozen."""
        owner = self.field_owner(cls, name)
        annotation = self.own_fields(owner).get(name) if owner else None
        is_final = annotation is not None and "typing.Final" in self.annotations.qualifiers(annotation)
        return is_private(name) or is_final or self.is_frozen(cls) or self.is_named_tuple(cls)

    def is_constructor(self, function: FunctionInfo) -> bool:
        return function.owner is not None and function.name.endswith((".__init__", ".__post_init__"))

    def is_set_once(self, cls: ClassInfo, name: str, closed: bool) -> bool:
        """Whether only constructors assign an attribute of this name, and only on `self`."""
        if name not in self._set_once:
            self._set_once[name] = all(
                isinstance(node.ctx, ast.Load)
                or (self.is_constructor(function) and self.self_class(function, node.value))
                for function, node in self.syntax.attributes.get(name, ())
            )
        if not self._set_once[name] or not (closed or self.is_hidden_field(cls, name)):
            return False
        if cls not in self._kept_as_built:
            is_built_again = any(user is None or self.are_kin(user, cls) for user in self._building_again)
            self._kept_as_built[cls] = not is_built_again and not any(map(self.is_opaque, self.family(cls)))
        return self._kept_as_built[cls]

    @cached_property
    def _building_again(self) -> set[ClassInfo | None]:
        """The classes whose methods may set up an object a second time. None stands for any class."""
        attributes = self.syntax.attributes
        if any(self.self_class(function, node.value) for function, node in attributes.get("__init__", ())):
            return {None}
        setting_up = [*attributes.get("__init__", ()), *attributes.get("__post_init__", ())]
        return {user.owner for user, _ in setting_up if user.owner and not self.is_constructor(user)}

    def are_kin(self, one: ClassInfo, other: ClassInfo) -> bool:
        return other in self.ancestors(one) or one in self.ancestors(other)

    def enum_names(self, cls: ClassInfo) -> list[str] | None:
        if not cls.module or not self.inherits(cls, "enum.Enum"):
            return None
        if cls not in self._enum_names:
            body = self.body(cls).items()
            self._enum_names[cls] = [name for name, binding in body if self._is_enum_member(cls, name, binding)]
        return self._enum_names[cls]

    def has_distinct_members(self, cls: ClassInfo) -> bool:
        """Whether an enumeration's objects are exactly its names: it is no `Flag`, and no name is an alias."""
        if cls not in self._distinct:
            values = [self.names.sole_value(self.body(cls)[name]) for name in self.enum_names(cls) or ()]
            automatic = [value for value in values if value and self.names.external_name(*value) == "enum.auto"]
            try:
                written = {ast.literal_eval(value.node) for value in values if value and value not in automatic}
            except (ValueError, TypeError, SyntaxError, RecursionError):
                written = set()
            is_distinct = len(values) in (len(automatic), len(written)) and bool(values)
            is_hooked = any(isinstance(self.definition(cls, n), Binding) for n in ("_generate_next_value_", "__new__"))
            self._distinct[cls] = is_distinct and not is_hooked and not self.inherits(cls, "enum.Flag")
        return self._distinct[cls]

    def _is_enum_member(self, cls: ClassInfo, name: str, binding: Binding) -> bool:
        is_reserved = is_special(name) or (name.startswith("_") and name.endswith("_"))
        if is_reserved or (cls.node and name.startswith(f"_{cls.node.name.lstrip('_')}__")):
            return False
        value = self.names.sole_value(binding)
        if value and isinstance(value.node, ast.Lambda):
            return False
        return any(isinstance(write, ast.Name) for write in binding.writes)

    def option(self, cls: ClassInfo, name: str, default: bool) -> bool | None:
        """A keyword of a dataclass's decorator. None if it is not a literal."""
        decorator = self.heading(cls).dataclass
        return keyword_flag(decorator.keywords if isinstance(decorator, ast.Call) else [], name, default)

    def is_frozen(self, cls: ClassInfo) -> bool:
        return any(self.option(ancestor, "frozen", False) for ancestor in self.ancestors(cls) if ancestor.module)

    def unknown_member(self, cls: ClassInfo, name: str) -> Unknown:
        short = cls.name.rpartition(".")[2]
        return Unknown(f"`{short}` declares no attribute `{name}`", f"annotate `{name}` in `{short}`")


def keyword_flag(keywords: list[ast.keyword], name: str, default: bool) -> bool | None:
    for keyword in keywords:
        if keyword.arg in (name, None):
            return bool(keyword.value.value) if keyword.arg and isinstance(keyword.value, ast.Constant) else None
    return default


def _makes_tuple_class(node: ast.Call) -> bool:
    name = node.func.attr if isinstance(node.func, ast.Attribute) else ast.unparse(node.func)
    return name.lower().endswith("namedtuple")
