"""What is left of a type when a test of the value has succeeded, and when it has failed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hornbeam.frontends.python.semantic.flows import NAMESPACE, Flows
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown, of_members
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    ClassObject,
    FunctionType,
    Instance,
    NoneType,
    TupleType,
    Type,
    Unknown,
    members,
    without_none,
)

_MAX_ENUM = 40  # members; a test of a larger one is seldom exhaustive, and each test would copy them all


class Split(NamedTuple):
    if_true: Type
    if_false: Type


class Narrowing:
    def __init__(self, flows: Flows) -> None:
        self.flows, self.classes, self.annotations = flows, flows.classes, flows.annotations

    def by_none(self, type_: Type) -> Split:
        return Split(NONE if NONE in members(type_) or is_unknown(type_) else NEVER, without_none(type_))

    def by_truth(self, type_: Type) -> Split:
        found = members(type_)
        if NONE not in found:
            return Split(type_, type_)
        return Split(without_none(type_), of_members([member for member in found if not self._is_always_true(member)]))

    def _is_always_true(self, member: Type) -> bool:
        if isinstance(member, TupleType):
            return bool(member.items)
        if not isinstance(member, Instance) or not member.cls.module:
            return isinstance(member, FunctionType) or class_name(member) in ("re.Match", "re.Pattern")
        classes = self.classes
        return not classes.with_computed_base and not any(
            classes.is_opaque(cls)
            or classes.is_protocol(cls)
            or classes.definition(cls, "__bool__")
            or classes.definition(cls, "__len__")
            for cls in classes.family(member.cls)
        )

    def by_class(self, type_: Type, tested: Sequence[ClassObject]) -> Split:
        """For `isinstance`."""
        passing: list[Type] = []
        failing: list[Type] = []
        for member in members(type_):
            if any(each.is_exact and self._is_surely(member, each.cls) for each in tested):
                passing.append(member)
                if class_name(member) == "builtins.float" and not any(self._holds_integers(e.cls) for e in tested):
                    failing.append(self.annotations.instance("builtins.int"))
            else:
                passing += [part for each in tested for part in self._overlap(member, each.cls)]
                failing.append(member)
        return Split(of_members(list(dict.fromkeys(passing))), of_members(list(dict.fromkeys(failing))))

    def _holds_integers(self, cls: ClassInfo) -> bool:
        return self.classes.is_subclass(self.annotations.library.named("builtins.int"), cls)

    def _is_surely(self, member: Type, cls: ClassInfo) -> bool:
        instance = self.flows.as_instance(member)
        if instance is None or (self.classes.is_protocol(instance.cls) and instance.cls.module):
            return cls.name == "builtins.object" and not isinstance(member, Unknown)
        return self.classes.is_subclass(instance.cls, cls)

    def _is_abstract(self, cls: ClassInfo) -> bool:
        """Whether a class that does not inherit from it may count as its subclass."""
        is_virtual = cls.name.startswith(("typing.", "numbers.", "os.PathLike", "io.")) and not cls.module
        return is_virtual or self.classes.is_protocol(cls) or self.classes.is_opaque(cls)

    def _overlap(self, member: Type, cls: ClassInfo) -> list[Type]:
        classes, tested = self.classes, self.annotations.any_instance(cls)
        if isinstance(member, Unknown):
            return (
                [member]
                if cls.name in ("builtins.object", "builtins.type", "typing.Hashable") or member is NAMESPACE
                else [_like(tested, member)]
            )
        instance = self.flows.as_instance(member)
        if instance is None:
            if isinstance(member, NoneType):
                return [member] if cls.name == "typing.Hashable" else []
            return [member]
        if classes.is_subclass(instance.cls, cls):
            return [member]
        if classes.is_subclass(cls, instance.cls):
            return [self._specialized(instance, tested)]
        if instance.cls.name == "builtins.float" and cls.name in ("builtins.int", "builtins.bool"):
            return [tested]
        is_role = instance.cls.module is not None and classes.is_protocol(instance.cls)
        if self._is_abstract(cls) and not is_role and not (cls.module and classes.is_opaque(cls)):
            return [member]
        if self._is_abstract(instance.cls) or classes.is_opaque(cls):
            return [tested]
        both = [each for each in classes.subclasses(instance.cls) if classes.is_subclass(each, cls)]
        if classes.with_computed_base and cls.module and instance.cls.module:
            return [tested]
        return [self.annotations.any_instance(each) for each in both]

    def _specialized(self, known: Instance, tested: Instance) -> Instance:
        """An `Iterable[int]` that is a list is a `list[int]`."""
        variables = self.annotations.parameters(tested.cls)
        template = self.classes.seen_as(Instance(tested.cls, variables), known.cls)
        solved = dict(zip(template.args, known.args, strict=False)) if template else {}
        return replace(tested, args=tuple(solved.get(v, old) for v, old in zip(variables, tested.args, strict=True)))

    def by_equality(self, type_: Type, other: Type) -> Split:
        """For `==`, `is` and `in`. `other` has the values of its literals, and is a union if any may be the one."""
        choices = members(other)
        if is_unknown(other) or is_never(other) or any(self._has_own_equality(choice) for choice in choices):
            return Split(type_, type_)
        literals = [choice for choice in choices if isinstance(choice, Instance) and choice.literal is not None]
        is_listed = all(choice in literals or choice == NONE for choice in choices)
        passing: list[Type] = []
        failing: list[Type] = []
        for member in self._expanded(type_, literals):
            if isinstance(member, NoneType):
                passing += [member] if NONE in choices else []
                failing += [] if NONE in choices else [member]
            elif is_listed and isinstance(member, Instance) and self._is_comparable(member, literals):
                is_among = replace(member, refinements=()) in literals
                passing += [member] if is_among else [] if member.literal is not None else literals
                failing += [] if is_among else [member]
            else:
                passing.append(member)
                failing.append(member)
        return Split(self.flows.unite(passing), of_members(failing))

    def _is_comparable(self, member: Instance, literals: Sequence[Instance]) -> bool:
        """Whether equal values have equal literals, as `1` and `True` do not."""
        is_exact = member.literal is not None or member.cls.name == "builtins.str"
        return is_exact and bool(literals) and all(literal.cls is member.cls for literal in literals)

    def _has_own_equality(self, member: Type) -> bool:
        if not isinstance(member, Instance):
            return False
        family = self.classes.family(member.cls)
        return any(
            self.classes.is_opaque(c) or isinstance(self.classes.definition(c, "__eq__"), Binding) for c in family
        )

    def _expanded(self, type_: Type, literals: Sequence[Instance]) -> list[Type]:
        """With an enumeration as the union of its members, if it is compared with some of them."""
        found: list[Type] = []
        for member in members(type_):
            is_whole = isinstance(member, Instance) and member.literal is None and member.cls.module
            if is_whole and isinstance(member, Instance) and any(literal.cls is member.cls for literal in literals):
                names = self.classes.enum_names(member.cls) or ()
                found += [Instance(member.cls, (), name) for name in names] if 0 < len(names) <= _MAX_ENUM else [member]
            else:
                found.append(member)
        return found

    def by_length(self, type_: Type, holds_of: Sequence[bool]) -> Split:
        """For a test of `len`, which tells tuples of different lengths apart. It is given for each length."""
        passing: list[Type] = []
        failing: list[Type] = []
        for member in members(type_):
            is_known = isinstance(member, TupleType) and len(member.items) < len(holds_of)
            holds = holds_of[len(member.items)] if is_known and isinstance(member, TupleType) else None
            if isinstance(member, Instance) and class_name(member) == "builtins.tuple" and sum(holds_of) == 1:
                is_exact = not holds_of[0] and not holds_of[-1]  # so the test is `==`
                passing.append(TupleType(member.args * holds_of.index(True)) if is_exact else member)
            else:
                passing += [member] if holds is not False else []
            failing += [member] if holds is not True else []
        return Split(of_members(passing), of_members(failing))


def _like(tested: Instance, unknown: Unknown) -> Instance:
    """What it holds is unknown for the same reason."""
    return replace(tested, args=(Unknown(unknown.cause, unknown.advice, unknown.is_any),) * len(tested.args))
