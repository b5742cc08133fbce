"""The types that operators and subscripts give."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Sequence

from hornbeam.frontends.python.semantic import patterns
from hornbeam.frontends.python.semantic.annotations import ARRAY
from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.cells import Contents, Flag
from hornbeam.frontends.python.semantic.facts import Reading
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import Constant
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown
from hornbeam.frontends.python.semantic.library_values import TYPE_FORM
from hornbeam.frontends.python.semantic.members import Members
from hornbeam.frontends.python.semantic.numbers import is_used_as_number
from hornbeam.frontends.python.semantic.stub_calls import StubCalls
from hornbeam.frontends.python.semantic.symbols import Binding
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    NoneType,
    TupleType,
    Type,
    Unknown,
    allows_none,
    members,
    without_none,
)

BINARY_METHODS: dict[type[ast.operator], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and", ast.BitOr: "or",
    ast.BitXor: "xor", ast.MatMult: "matmul",
}  # fmt: skip
_UNARY_METHODS: dict[type[ast.unaryop], str] = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
_COMPARISONS: dict[type[ast.cmpop], tuple[str, str]] = {
    ast.Eq: ("__eq__", "__eq__"), ast.NotEq: ("__ne__", "__ne__"), ast.Lt: ("__lt__", "__gt__"),
    ast.LtE: ("__le__", "__ge__"), ast.Gt: ("__gt__", "__lt__"), ast.GtE: ("__ge__", "__le__"),
}  # fmt: skip
_NUMBERS = ("builtins.bool", "builtins.int", "builtins.float")
_TEXTS = ("builtins.str", "builtins.bytes")
_MAX_TUPLE = 64  # items whose types are kept apart; a longer tuple is a table, whose items are alike
_ARRAY_VALUE = Unknown("what an array of NumPy gives is not followed")


def literal_integer(node: ast.expr | None) -> int | None:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
            return -value
    return None


def class_name(member: Type) -> str:
    """Of an instance of the library's. Else empty."""
    if isinstance(member, TupleType):
        return "builtins.tuple"
    return member.cls.name if isinstance(member, Instance) and not member.cls.module else ""


class Operators:
    def __init__(self, lookups: Members, stub_calls: StubCalls) -> None:
        self.members, self.stub_calls, self.inference = lookups, stub_calls, lookups.inference
        self.flows, self.solver, self.classes, self.slots = (
            lookups.flows,
            lookups.solver,
            lookups.classes,
            lookups.slots,
        )
        self.instance = lookups.annotations.instance

    def tuple_of(self, items: Sequence[Type]) -> Type:
        if len(items) > _MAX_TUPLE:
            return self.flows.joins.bounded(self.instance("builtins.tuple", self.flows.unite(items)))
        return self.flows.joins.bounded(TupleType(tuple(items)))

    def method(
        self, reading: Reading, member: Type, name: str, given: Sequence[Argument], key: Hashable
    ) -> Type | None:
        """Calls a special method. None if the value has none that takes these arguments."""
        instance = self.flows.as_instance(member)
        if instance is None or instance.cls.name == ARRAY:
            return _ARRAY_VALUE if instance else None
        plan = self.members.plan(instance.cls, name)
        if not plan.definitions and not plan.is_incomplete:
            return None
        found: list[Type] = []
        for callee in members(self.members.read(member, name, key).type):
            if isinstance(callee, LibraryFunction):
                result = self.stub_calls.try_call(callee, given, key)
                found += [result] if result else []
            elif isinstance(callee, FunctionType):
                reading.runs_code = True
                found.append(self.inference.enter(callee.function, given, member if callee.is_bound else None))
            else:
                reading.runs_code = True
                found.append(self._lost(callee, [argument.type for argument in given]))
        return self.flows.unite(found) if found or instance.cls.module else None

    def _lost(self, cause: Type, values: Sequence[Type]) -> Type:
        for value in values:
            self.solver.lose(value)
        return cause if type(cause) is Unknown else UNKNOWN

    def _lose_items(self, member: Type) -> None:
        for part in parts_of(member):
            self.solver.lose(self.solver.force(part))

    def unary(self, reading: Reading, node: ast.UnaryOp, operand: Type) -> Type:
        found: list[Type] = []
        for member in members(without_none(operand)):
            if (name := class_name(member)) in _NUMBERS:
                found.append(self.instance("builtins.int" if name == "builtins.bool" else name))
            else:
                found.append(
                    self.method(reading, member, _UNARY_METHODS[type(node.op)], (), node) or _or_unknown(member)
                )
        return self.flows.unite(found)

    def compare(self, reading: Reading, operator: ast.cmpop, left: Type, right: Type, key: Hashable) -> Type:
        found: Type = self.instance("builtins.bool")
        if isinstance(operator, ast.In | ast.NotIn):
            for member in members(right):
                if isinstance(member, Instance) and member.cls.module:
                    self.method(reading, member, "__contains__", [Argument(left)], key)
        names = _COMPARISONS.get(type(operator), ())
        for name, own, other in zip(names, (left, right), (right, left), strict=False):
            for member in members(own):
                if type(member) is Unknown or class_name(member) == ARRAY:
                    found = self.flows.join(found, _or_unknown(member))
                elif isinstance(member, Instance) and any(
                    isinstance(definition, Binding) for definition in self.members.plan(member.cls, name).definitions
                ):
                    ran_code = reading.runs_code  # comparing is taken to change nothing
                    found = self.flows.join(found, self.method(reading, member, name, [Argument(other)], key) or NEVER)
                    reading.runs_code = ran_code
        return found

    def binary(self, reading: Reading, node: ast.BinOp | ast.AugAssign, left: Type, right: Type) -> Type:
        if isinstance(node.op, ast.BitOr) and all(map(_is_type, (*members(left), *members(right)))):
            return NEVER if is_never(left) or is_never(right) else TYPE_FORM
        found: Type = NEVER
        for one in members(left):
            for other in members(right):
                found = self.flows.join(found, self._binary(reading, node, one, other))
        return found

    def _binary(self, reading: Reading, node: ast.BinOp | ast.AugAssign, left: Type, right: Type) -> Type:
        names = class_name(left), class_name(right)
        if names[0] in _NUMBERS and names[1] in _NUMBERS:
            return self._arithmetic(reading, node, names)
        if names[0] in _TEXTS and (isinstance(node.op, ast.Mod) or names[0] == names[1]):
            return self.instance(names[0])
        if isinstance(left, NoneType):
            return NEVER
        if isinstance(node, ast.AugAssign) and (result := self._in_place(reading, node, left, right)):
            return result
        if type(left) is Unknown or type(right) is Unknown:
            known, unknown = (right, left) if type(left) is Unknown else (left, right)
            self._lose_items(known)
            if isinstance(known, Instance) and known.cls.module:
                self.solver.lose(known)
            return unknown
        if result := self._of_sequences(node, left, right):
            return result
        name = BINARY_METHODS[type(node.op)]
        forward = self.method(reading, left, f"__{name}__", [Argument(right)], node)
        if forward and names[0] and (names[1] or not isinstance(right, Instance)):
            return forward
        is_same = isinstance(left, Instance) and isinstance(right, Instance) and left.cls is right.cls
        reflected = None if is_same and forward else self.method(reading, right, f"__r{name}__", [Argument(left)], node)
        if forward is None and reflected is None:
            return NEVER if isinstance(right, NoneType) else self._lost(UNKNOWN, [left, right])
        return self.flows.join(forward or NEVER, reflected or NEVER)

    def _arithmetic(self, reading: Reading, node: ast.BinOp | ast.AugAssign, names: tuple[str, str]) -> Type:
        integer, real = self.instance("builtins.int"), self.instance("builtins.float")
        if isinstance(node.op, ast.Pow):
            base, exponent = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
            if names[1] == "builtins.float" and not self.is_natural(reading, base):
                return self.flows.join(real, self.instance("builtins.complex"))
            if "builtins.float" in names:
                return real
            is_whole = names[1] == "builtins.bool" or self.is_natural(reading, exponent)
            return integer if is_whole else self.flows.join(integer, real)
        if isinstance(node.op, ast.Div) or "builtins.float" in names:
            return real
        is_logic = isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor)
        return self.instance("builtins.bool") if is_logic and set(names) == {"builtins.bool"} else integer

    def is_natural(self, reading: Reading, node: ast.expr) -> bool:
        """Whether a number is plainly not negative."""
        match node:
            case ast.BinOp(left, ast.Add() | ast.Mult() | ast.FloorDiv() | ast.LShift() | ast.RShift(), right):
                return self.is_natural(reading, left) and self.is_natural(reading, right)
            case ast.BinOp(_, ast.Mod() | ast.BitAnd(), right):
                return self.is_natural(reading, right)
            case ast.Call() if facts := reading.facts.calls.get(node):
                plain = ("builtins.len", "builtins.abs", "builtins.int.bit_length")
                return not facts.dispatch.is_open and facts.dispatch.library in [(name,) for name in plain]
        if node in reading.facts.naturals:
            return True
        constant = reading.constant(node) if isinstance(node, ast.Constant | ast.Name) else None
        return constant is not None and isinstance(constant.value, int | float) and constant.value >= 0

    def _in_place(self, reading: Reading, node: ast.AugAssign, left: Type, right: Type) -> Type | None:
        if type(left) is Unknown:
            reading.runs_code = True
            return self._lost(left, [self.inference.iterated(right) if parts_of(right) else right])
        if not isinstance(left, Instance):
            return None
        name = f"__i{BINARY_METHODS[type(node.op)]}__"
        definitions = self.members.plan(left.cls, name).definitions
        if not definitions or any(isinstance(definition, Binding) for definition in definitions):
            return self.method(reading, left, name, [Argument(right)], node) if definitions else None
        reading.changes_contents = True
        if self.classes.inherits(left.cls, "typing.Mapping"):
            self.flows.insert(left, *self.pairs_of(right))
        elif isinstance(node.op, ast.Add | ast.BitOr | ast.BitXor) and left.cls.name != "builtins.bytearray":
            self.flows.insert(left, self.inference.iterated(right))
        return left

    def pairs_of(self, source: Type) -> tuple[Type, Type]:
        """The keys and the values that `dict.update` takes from a mapping or from pairs."""
        keys: Type = NEVER
        values: Type = NEVER
        for member in members(without_none(source)):
            pair = self.flows.arguments_as(member, self.stub_calls.library.named("typing.Mapping"))
            if pair is None and isinstance(member, Instance) and self.classes.definition(member.cls, "keys"):
                pair = (self._lost(UNKNOWN, [member]), UNKNOWN)
            pair = pair or tuple(self.unpacked(self.inference.iterated(member), 2))
            keys, values = self.flows.join(keys, pair[0]), self.flows.join(values, pair[1])
        return keys, values

    def unpacked(self, value: Type, count: int, star: int | None = None) -> list[Type]:
        """What each of several targets gets. The starred one gets the type of its items."""
        found: list[Type] = [NEVER] * count
        for member in members(value):
            items = self.flows.tuple_items(member)
            if items is None:
                parts = [self.inference.iterated(member)] * count
            elif star is None:
                parts = list(items) if len(items) == count else [NEVER] * count
            elif len(items) >= count - 1:
                end = len(items) - (count - 1 - star)
                parts = [*items[:star], self.flows.unite(items[star:end]), *items[end:]]
            else:
                continue
            found = list(map(self.flows.join, found, parts))
        return found

    def _of_sequences(self, node: ast.BinOp | ast.AugAssign, left: Type, right: Type) -> Type | None:
        names, iterated = (class_name(left), class_name(right)), self.inference.iterated
        if isinstance(node.op, ast.Add) and names[0] == names[1] and names[0] in ("builtins.list", "builtins.tuple"):
            if isinstance(left, TupleType) and isinstance(right, TupleType):
                return self.tuple_of([*left.items, *right.items])
            return self.flows.made(self.instance(names[0], self.flows.join(iterated(left), iterated(right))), node)
        if isinstance(node.op, ast.Mult):
            for sequence, name, count in ((left, names[0], names[1]), (right, names[1], names[0])):
                if name in ("builtins.list", "builtins.tuple") and count in _NUMBERS:
                    return self.flows.made(self.instance(name, iterated(sequence)), node)
        return None

    def item(self, reading: Reading, node: ast.Subscript, container: Type, index: Type) -> Type:
        return self.flows.unite([self._item(reading, node, member, index) for member in members(container)])

    def _item(self, reading: Reading, node: ast.Subscript, member: Type, index: Type) -> Type:
        if not isinstance(member, Instance | TupleType):
            return self._item_of_other(reading, node, member)
        name, is_slice = class_name(member), isinstance(node.slice, ast.Slice)
        is_position = is_slice or (class_name(without_none(index)) in _NUMBERS[:2])
        if name == "builtins.str" or (name in ("builtins.bytes", "builtins.bytearray") and is_slice):
            return self.instance(name)
        if self._may_be_slice(reading, node, member, index):
            self._lose_items(member)
            is_optional = class_name(member) and allows_none(self.inference.iterated(member))
            return self.flows.join(_or_unknown(without_none(index)), NONE if is_optional else NEVER)
        items = self.flows.tuple_items(member)
        if items is not None and (is_position or is_unknown(index)) and not self._overrides(member, "__getitem__"):
            return self._tuple_item(reading, node, items)
        if isinstance(member, Instance):
            if name == "re.Match":
                return self.group(member, reading.constant(node.slice))
            if self.classes.is_typed_dict(member.cls):
                return self.typed_value(member, reading.constant(node.slice))
            if not self._overrides(member, "__getitem__") and (found := self._library_item(node, member, index)):
                return found
        return self.method(reading, member, "__getitem__", [Argument(index)], node) or self._lost(UNKNOWN, [member])

    def _may_be_slice(self, reading: Reading, node: ast.Subscript, member: Instance | TupleType, index: Type) -> bool:
        """For an index of unknown type."""
        if not is_unknown(index):
            return False
        return self._may_be_sliced(reading, member) or self._may_take_slice(reading, node, member)

    def _may_be_sliced(self, reading: Reading, member: Instance | TupleType) -> bool:
        """Whether the project itself may use a slice as an index of unknown type."""
        is_sequence = isinstance(member, TupleType) or self.classes.inherits(member.cls, "typing.Sequence")
        return is_sequence and (reading.takes_slices or self.solver.has(Flag.SLICE_OBJECTS, None))

    def _may_take_slice(self, reading: Reading, node: ast.Subscript, member: Instance | TupleType) -> bool:
        """Whether other code may have made the index a slice, which is no number and cannot be ordered with one."""
        is_sequence = isinstance(member, TupleType) or self.classes.inherits(member.cls, "typing.Sequence")
        if not is_sequence or self._overrides(member, "__getitem__"):
            return False
        return not is_used_as_number(self.classes.syntax, reading.module, node.slice)

    def _overrides(self, member: Type, name: str) -> bool:
        is_own = isinstance(member, Instance) and member.cls.module
        plan = self.members.plan(member.cls, name) if is_own and isinstance(member, Instance) else None
        return plan is not None and any(isinstance(definition, Binding) for definition in plan.definitions)

    def _library_item(self, node: ast.Subscript, member: Instance, index: Type) -> Type | None:
        library = self.stub_calls.library
        if pair := self.flows.arguments_as(member, library.named("typing.Mapping")):
            if self.classes.inherits(member.cls, "collections.defaultdict"):
                self.flows.insert(member, self.flows.plain(index), NEVER)
            if self._overrides(member, "__missing__"):
                return self.flows.join(pair[1], self.inference.method_result(member, "__missing__"))
            return pair[1]
        if isinstance(node.slice, ast.Slice):
            is_list = member.cls.name == "builtins.list"
            return (
                self.flows.made(self.instance("builtins.list", self.inference.iterated(member)), node)
                if is_list
                else None
            )
        given = self.flows.arguments_as(member, library.named("typing.Sequence"))
        return given[0] if given and "builtins.slice" not in map(class_name, members(index)) else None

    def _item_of_other(self, reading: Reading, node: ast.Subscript, member: Type) -> Type:
        if isinstance(member, ClassObject):
            if self.classes.inherits(member.cls, "enum.Enum"):
                return Instance(member.cls)
            hook = self.classes.definition(member.cls, "__class_getitem__")
            return UNKNOWN if isinstance(hook, Binding) or self.classes.is_opaque(member.cls) else member
        reading.runs_code |= type(member) is Unknown
        return NEVER if isinstance(member, NoneType) else _or_unknown(member)

    def _tuple_item(self, reading: Reading, node: ast.Subscript, items: tuple[Type, ...]) -> Type:
        if isinstance(node.slice, ast.Slice):
            parts = (node.slice.lower, node.slice.upper, node.slice.step)
            limits = [literal_integer(part) for part in parts]
            if limits[2] != 0 and all(part is None or n is not None for part, n in zip(parts, limits, strict=True)):
                return TupleType(items[slice(*limits)])
            return self.instance("builtins.tuple", self.flows.unite(items))
        position = reading.constant(node.slice)
        if position and isinstance(position.value, int):
            return items[position.value] if -len(items) <= position.value < len(items) else NEVER
        return self.flows.unite(items)

    def group(self, match: Instance, which: Constant | None) -> Type:
        text, pattern = match.args[0], match.literal
        if not isinstance(pattern, re.Pattern):
            return text if which and which.value == 0 else self.flows.join(text, NONE)
        certain = patterns.certain_groups(pattern)
        if which is None:
            return text if len(certain) > pattern.groups else self.flows.join(text, NONE)
        number = pattern.groupindex.get(which.value, 0) if isinstance(which.value, str) else which.value
        is_optional = isinstance(number, int) and 0 < number <= pattern.groups and number not in certain
        return self.flows.join(text, NONE) if is_optional else text

    def typed_value(self, record: Instance, key: Constant | None) -> Type:
        """Of a key of a `TypedDict`."""
        name = key.value if key else None
        owner = self.classes.field_owner(record.cls, name) if isinstance(name, str) else None
        if owner and isinstance(name, str):
            return self.solver.read(self.slots.field(owner, name))
        return Unknown(f"the key of a `{record.cls.name.rpartition('.')[2]}` is not one that it declares")

    def store_item(self, reading: Reading, node: ast.Subscript, container: Type, index: Type, value: Argument) -> None:
        reading.changes_contents = True
        for member in members(container):
            if not isinstance(member, Instance):
                reading.runs_code |= type(member) is Unknown
                self._lost(UNKNOWN, [index, value.type])
            elif self.classes.is_typed_dict(member.cls):
                key = reading.constant(node.slice)
                owner = self.classes.field_owner(member.cls, key.value) if key and isinstance(key.value, str) else None
                if key and owner:
                    self.flows.put(self.slots.field(owner, str(key.value)), value.exact or value.type)
                else:
                    self.solver.lose(value.type)
            else:
                self._store_item(reading, node, member, index, value)

    def _store_item(
        self, reading: Reading, node: ast.Subscript, member: Instance, index: Type, value: Argument
    ) -> None:
        if self._overrides(member, "__setitem__"):
            self.method(reading, member, "__setitem__", [Argument(index), value], node)
        elif self.classes.inherits(member.cls, "typing.Mapping"):
            self.flows.insert_argument(member, Argument(index, exact=reading.exact(node.slice, index)), value)
        elif class_name(index) == "builtins.slice":
            self.flows.insert(member, self.inference.iterated(value.type))
        elif member.cls.name not in ("builtins.bytearray", "builtins.memoryview", ARRAY):
            self.flows.insert_argument(member, value)
            if "builtins.slice" in map(class_name, members(index)) or self._may_be_slice(reading, node, member, index):
                for source in members(value.type):
                    if self._is_iterable(source) and not self._is_declared_item(member, source):
                        self.flows.insert(member, self.inference.iterated(source))

    def _is_declared_item(self, sequence: Instance, value: Type) -> bool:
        """Then the annotation says that it is stored whole, and not item by item."""
        contents = sequence.args[0] if sequence.args else None
        declared = contents.cell.root.declared if isinstance(contents, Contents) else None
        return declared is not None and not is_unknown(declared) and self.flows.admits(declared, value)

    def _is_iterable(self, member: Type) -> bool:
        instance = self.flows.as_instance(member)
        return instance is not None and bool(self.members.plan(instance.cls, "__iter__").definitions)

    def delete_item(self, reading: Reading, node: ast.Subscript, container: Type, index: Type) -> None:
        reading.changes_contents = True
        for member in members(container):
            reading.runs_code |= type(member) is Unknown
            if isinstance(member, Instance) and self.classes.is_typed_dict(member.cls):
                self.remove_key(member, reading.constant(node.slice))
            elif self._overrides(member, "__delitem__"):
                self.method(reading, member, "__delitem__", [Argument(index)], node)

    def remove_key(self, record: Instance, key: Constant | None) -> None:
        for cls in self.classes.ancestors(record.cls):
            for name in self.classes.body(cls):
                if key is None or key.value == name:
                    self.solver.mark(Flag.MAY_LACK, (cls, name))


def _or_unknown(member: Type) -> Type:
    return member if type(member) is Unknown else UNKNOWN


def _is_type(member: Type) -> bool:
    return member is TYPE_FORM or isinstance(member, ClassObject | NoneType)
