"""The ways in which one operation can fail, from the types of its operands."""

from __future__ import annotations

import ast
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.joins import is_never
from hornbeam.frontends.python.semantic.operators import BINARY_METHODS, class_name, literal_integer
from hornbeam.frontends.python.semantic.patterns import percent_keys
from hornbeam.frontends.python.semantic.symbols import Binding
from hornbeam.frontends.python.semantic.types import (
    UNKNOWN,
    ClassObject,
    Instance,
    LibraryFunction,
    Type,
    Unknown,
    members,
    without_none,
)
from hornbeam.ir.program import ClaimKind


class Failure(NamedTuple):
    kind: ClaimKind
    errors: tuple[type[BaseException], ...]
    """What it may raise."""


INDEX = Failure(ClaimKind.INDEX, (IndexError,))
KEY = Failure(ClaimKind.KEY, (KeyError,))
ANY_LOOKUP = Failure(ClaimKind.INDEX, (IndexError, KeyError))
VALUE = Failure(ClaimKind.VALUE, (ValueError,))
DIVISION = Failure(ClaimKind.DIVISION, (ZeroDivisionError,))
SHIFT = Failure(ClaimKind.SHIFT, (ValueError,))
_EMPTY_SEQUENCE = Failure(ClaimKind.EMPTY, (IndexError,))
_EMPTY_TABLE = Failure(ClaimKind.EMPTY, (KeyError,))
_EMPTY_ANYTHING = Failure(ClaimKind.EMPTY, (IndexError, KeyError))

_ALWAYS = {
    **dict.fromkeys(words("heapq.heappop heapq.heapreplace random.choice secrets.choice"), _EMPTY_SEQUENCE),
    **dict.fromkeys(words("getitem setitem delitem itemgetter", "operator"), ANY_LOOKUP),
    **dict.fromkeys(words("floordiv truediv mod pow ifloordiv itruediv imod ipow", "operator"), DIVISION),
    **dict.fromkeys(words("lshift rshift ilshift irshift", "operator"), SHIFT),
    "operator.indexOf": VALUE,
    "random.Random.choice": _EMPTY_SEQUENCE,
}
_TEXTS = words("str bytes bytearray", "builtins")
_DIVISIBLE = words("int bool float complex", "builtins") | words(
    "decimal.Decimal fractions.Fraction datetime.timedelta numpy.ndarray"
)


def is_nonzero(node: ast.expr | None) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value != 0


def _is_natural(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


class Failures:
    def __init__(self, analysis: Analysis, facts: Facts) -> None:
        self.analysis, self.classes, self.facts = analysis, analysis.classes, facts

    def choices(self, node: ast.expr) -> tuple[Type, ...]:
        """What a value that is not `None` may be. Code that seems unreachable is claimed like any other."""
        found = self.facts.types.get(node, UNKNOWN)
        return (UNKNOWN,) if is_never(found) else members(without_none(found))

    def is_projects_own(self, member: Type, method: str) -> bool:
        """Whether an operator wholly runs the project's code, whose own claims say how it can fail."""
        if not isinstance(member, Instance) or not member.cls.module or self.classes.is_protocol(member.cls):
            return False
        plan = self.analysis.members.plan(member.cls, method)
        functions = [function for each in plan.definitions for function in self.classes.functions(each)]
        is_written = all(isinstance(each, Binding) and self.classes.functions(each) for each in plan.definitions)
        is_concrete = not any(self.classes.traits(function).is_abstract for function in functions)
        return bool(functions) and is_written and is_concrete and not plan.is_incomplete

    def is_mapping(self, member: Type) -> bool:
        return isinstance(member, Instance) and self.classes.inherits(member.cls, "typing.Mapping")

    def _is_text(self, node: ast.expr) -> bool:
        return all(class_name(member) in _TEXTS for member in self.choices(node))

    def of_subscript(self, node: ast.Subscript, is_read: bool) -> Iterator[Failure]:
        method = "__getitem__" if is_read else "__delitem__" if isinstance(node.ctx, ast.Del) else "__setitem__"
        is_store = method == "__setitem__"
        for member in self.choices(node.value):
            if self.is_projects_own(member, method):
                continue
            if isinstance(node.slice, ast.Slice):
                yield from [VALUE] if node.slice.step and not is_nonzero(node.slice.step) else ()
            elif self.is_mapping(member) or isinstance(member, ClassObject) or self._is_named_lookup(node, member):
                yield from () if is_store else [KEY]
            else:
                yield ANY_LOOKUP if isinstance(member, Unknown) and not is_store else INDEX

    def _is_named_lookup(self, node: ast.Subscript, member: Type) -> bool:
        return class_name(member) != "re.Match" and bool(self.choices(node.slice)) and self._is_text(node.slice)

    def of_operator(self, operator: ast.operator, left: ast.expr, right: ast.expr) -> Iterator[Failure]:
        if isinstance(operator, ast.Div | ast.FloorDiv | ast.Mod):
            failure = None if is_nonzero(right) else DIVISION
        elif isinstance(operator, ast.Pow):
            failure = None if _is_natural(right) or is_nonzero(left) else DIVISION
        else:
            failure = SHIFT if isinstance(operator, ast.LShift | ast.RShift) and not _is_natural(right) else None
        if isinstance(operator, ast.Mod) and self._may_format_by_name(left, right):
            yield KEY
        method = f"__{BINARY_METHODS[type(operator)]}__"
        if failure and any(self._may_be_number(member, method) for member in self.choices(left)):
            yield failure

    def _may_format_by_name(self, template: ast.expr, table: ast.expr) -> bool:
        if not any(class_name(member) in _TEXTS for member in self.choices(template)):
            return False
        if not any(isinstance(member, Unknown) or self.is_mapping(member) for member in self.choices(table)):
            return False
        return percent_keys(self._constant(template)) != []

    def _constant(self, node: ast.expr) -> object:
        binding = self.analysis.syntax.bindings.get(node)
        constant = self.analysis.constants.of_binding(binding) if binding else None
        return node.value if isinstance(node, ast.Constant) else constant.value if constant else None

    def _may_be_number(self, member: Type, method: str) -> bool:
        if not isinstance(member, Instance):
            return isinstance(member, Unknown)
        if self.is_projects_own(member, method):
            return False
        is_vague = self.classes.is_opaque(member.cls) or self.classes.is_protocol(member.cls)
        is_abstract = member.cls.name.startswith("numbers.") or (
            member.cls.module and self.classes.definition(member.cls, method)
        )
        is_text = any(self.classes.inherits(member.cls, name) for name in _TEXTS)
        return not is_text and bool(
            is_vague or is_abstract or any(self.classes.inherits(member.cls, n) for n in _DIVISIBLE)
        )

    def of_call(self, node: ast.Call) -> Iterator[Failure]:
        is_spread = any(isinstance(each, ast.Starred) for each in node.args)
        given = None if is_spread else node.args
        for callee in self.choices(node.func):
            if isinstance(callee, LibraryFunction | ClassObject):
                yield from self.of_library(callee, given, node)
            elif isinstance(node.func, ast.Attribute) and UNKNOWN in self.choices(node.func.value):
                yield from self._of_method(UNKNOWN, node.func.attr, given, node)

    def of_library(
        self, callee: LibraryFunction | ClassObject, given: Sequence[ast.expr] | None, node: ast.Call | None
    ) -> Iterator[Failure]:
        """`given` is None if the positional arguments are not known."""
        name = callee.name if isinstance(callee, LibraryFunction) else "" if callee.cls.module else callee.cls.name
        receiver = callee.receiver if isinstance(callee, LibraryFunction) else None
        if name in _ALWAYS:
            yield _ALWAYS[name]
        elif isinstance(receiver, ClassObject):
            instance = self.analysis.annotations.any_instance(receiver.cls)
            yield from self._of_method(instance, name.rpartition(".")[2], given and given[1:], None)
        elif receiver:
            yield from self._of_method(receiver, name.rpartition(".")[2], given, node)
        else:
            yield from self._of_function(name, given, {keyword.arg for keyword in node.keywords} if node else set())

    def _of_function(self, name: str, given: Sequence[ast.expr] | None, keywords: set[str | None]) -> Iterator[Failure]:
        def may_have(count: int) -> bool:
            return given is None or len(given) == count

        second = given[1] if given and len(given) > 1 else None
        if name in ("builtins.min", "builtins.max") and may_have(1) and "default" not in keywords:
            yield Failure(ClaimKind.EMPTY, (ValueError,))
        elif name == "builtins.next" and may_have(1):
            yield Failure(ClaimKind.EMPTY, (StopIteration,))
        elif name == "functools.reduce" and may_have(2) and "initial" not in keywords:
            yield Failure(ClaimKind.EMPTY, (TypeError,))
        elif (
            name == "builtins.divmod"
            and not is_nonzero(second)
            or name == "builtins.pow"
            and may_have(2)
            and not _is_natural(second)
        ):
            yield DIVISION
        elif name == "builtins.range" and may_have(3) and not (given and is_nonzero(given[2])):
            yield VALUE
        elif name == "builtins.chr":
            yield Failure(ClaimKind.VALUE, (ValueError,))

    def _of_method(
        self, receiver: Type, name: str, given: Sequence[ast.expr] | None, node: ast.Call | None
    ) -> Iterator[Failure]:
        instance = self.analysis.flows.as_instance(receiver)

        def may_be(ancestor: str) -> bool:
            return instance is None or self.classes.inherits(instance.cls, ancestor)

        def may_have(count: int) -> bool:
            return given is None or len(given) == count

        is_sequence, is_set, is_mapping = (
            may_be("typing.Sequence"),
            may_be("typing.AbstractSet"),
            may_be("typing.Mapping"),
        )
        if name == "pop" and may_have(0) and (is_sequence or is_set):
            yield _EMPTY_ANYTHING if instance is None else _EMPTY_SEQUENCE if is_sequence else _EMPTY_TABLE
        if name in ("pop", "__getitem__", "__delitem__") and may_have(1) and not (node and node.keywords):
            if instance is None:
                yield KEY if given and self._is_text(given[0]) else ANY_LOOKUP
            elif is_mapping or is_sequence:
                yield KEY if is_mapping else INDEX
        elif name == "popleft" and is_sequence:
            yield _EMPTY_SEQUENCE
        elif name == "popitem" and is_mapping:
            yield _EMPTY_TABLE
        elif name == "move_to_end" and is_mapping:
            yield KEY
        elif name == "remove" and may_have(1) and (is_sequence or is_set):
            yield Failure(ClaimKind.VALUE, (ValueError, KeyError)) if instance is None else KEY if is_set else VALUE
        elif name in ("index", "rindex") and is_sequence and not (given is not None and not given):
            yield VALUE
        elif name in ("group", "start", "end", "span", "__getitem__") and may_be("re.Match"):
            yield from [INDEX] if given is None or any(literal_integer(each) != 0 for each in given) else ()
        elif name == "__next__":
            yield Failure(ClaimKind.EMPTY, (StopIteration,))
        elif name in ("format", "format_map") and may_be("builtins.str") and not self._has_its_fields(node):
            yield ANY_LOOKUP

    def _has_its_fields(self, node: ast.Call | None) -> bool:
        """Whether a constant format asks for no more than `str.format` is given."""
        if node is None or not isinstance(node.func, ast.Attribute) or node.func.attr != "format":
            return False
        text = self._constant(node.func.value)
        try:
            fields = list(_fields_of(text)) if isinstance(text, str) else None
        except ValueError:
            return False
        if fields is None or any("[" in field for field in fields):
            return False
        names = [field.partition(".")[0] for field in fields]
        count = sum(not isinstance(argument, ast.Starred) for argument in node.args)
        keywords = {keyword.arg for keyword in node.keywords}
        has_named = all(int(name) < count if name.isdecimal() else name in keywords for name in names if name)
        return has_named and names.count("") <= count


def _fields_of(text: str) -> Iterator[str]:
    for _, field, specification, _ in string.Formatter().parse(text):
        if field is not None:
            yield field
            yield from _fields_of(specification or "")
