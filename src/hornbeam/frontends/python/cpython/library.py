"""Calls into the standard library that the table of models describes, and those of which only the effects are known."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from hornbeam.frontends.python import models
from hornbeam.frontends.python.cpython import comparisons, facts, iteration, mappings, refinements, sequences
from hornbeam.frontends.python.cpython.conversions import any_value, may_be_none, typed, unknown
from hornbeam.frontends.python.cpython.layout import (
    CONTAINERS,
    EXCEPTION_ARGUMENTS,
    FROZEN_SEQUENCES,
    KEYED,
    MAPPINGS,
    SEQUENCES,
    Kind,
)
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Arguments, Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.models import Access, Model
from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, load

_TEXT_KINDS = {Kind.STR, Kind.BYTES, Kind.BYTEARRAY}
_NEW_KINDS = (Kind.LIST, Kind.SET, Kind.DICT, Kind.BYTEARRAY, Kind.DEQUE, Kind.COUNTER, Kind.DEFAULT_DICT)
_TYPE_TESTS = ("builtins.type", "builtins.id", "builtins.callable", "builtins.issubclass", "builtins.iter")
_OBJECT_INIT = "builtins.object.__init__"
_GETTING = ("typing.Mapping.get", "typing.MutableMapping.get")
_PURE_KEYS = ("builtins.len", "builtins.dict.get", "builtins.ord", "collections.Counter.get")
_LOOKING_UP = ("builtins.str.format", "builtins.str.translate", "logging.", "string.")
"""Their templates, or the characters of their texts, name keys of their arguments."""
_ITERATORS = ("typing.Iterator", "builtins.zip", "builtins.enumerate", "builtins.reversed", "itertools.")


@dataclass(frozen=True, slots=True)
class LibraryCall:
    node: ast.Call
    name: str
    arguments: Arguments
    """The receiver of a method comes first."""
    type: Type
    has_receiver: bool
    run_key: Callable[[Value], None] | None = None
    """Emits the calls of its `key` function on a container's items."""

    @property
    def plain(self) -> list[Value]:
        """The arguments, if all are given by position. Otherwise none."""
        return [] if self.arguments.keywords or self.arguments.spread else self.arguments.positional


Handler = Callable[[Lowering, LibraryCall], Value | None]
"""Lowers a call in its own way. It gives None, having emitted nothing, for a call that it has no model of."""


def names_of(lower: Lowering, call: LibraryCall) -> list[str]:
    """The keys under which to look for its model, the most particular first."""
    method = call.name.rpartition(".")[2]
    if not call.has_receiver:
        return [call.name]
    receiver = call.arguments.positional[0]
    kind, kinds = lower.kind(receiver), lower.layouts.kinds(receiver.type)
    owners = []
    if kinds and kinds <= _TEXT_KINDS:
        owners += ["str"] if Kind.STR in kinds else ["bytes", "str"]
    if kind in SEQUENCES and (kind is Kind.BYTEARRAY or not kinds & _TEXT_KINDS):
        owners += ["deque", "list"] if kind is Kind.DEQUE else ["list"]
    if kind in KEYED:
        owners.append("dict" if kind in MAPPINGS else "set")
    return [] if kind is Kind.OBJECT else [*(f"{owner}.{method}" for owner in owners), call.name]


def by_table(lower: Lowering, call: LibraryCall) -> Value:
    model = next((models.MODELS[name] for name in names_of(lower, call) if name in models.MODELS), None)
    if (
        model
        and (names := facts.bind(lower, model, call.arguments)) is not None
        and _is_quiet(lower, call, model.access)
    ):
        return _modelled(lower, call, model, names)
    return unmodelled(lower, call)


def _is_quiet(lower: Lowering, call: LibraryCall, access: Access) -> bool:
    """Whether using the arguments in this way runs no code but their comparisons and their formatting."""
    if access is not Access.LOOKS:
        return all(iteration.is_passive(lower, value) for value in call.arguments.values)
    stream = call.arguments.keywords.get("file")
    is_own_stream = stream is not None and Kind.OBJECT in lower.layouts.kinds(stream.type)
    return not is_own_stream and all(iteration.is_passive(lower, value) for value in call.arguments.spread)


def _look(lower: Lowering, call: LibraryCall, access: Access) -> None:
    methods = comparisons.COMPARING + (comparisons.FORMATTING if access is Access.LOOKS else ())
    comparisons.look_at(lower, call.arguments.values, () if call.name in _TYPE_TESTS else methods)
    comparisons.may_run(lower, lower.semantics.printing_methods(call.name, call.node), call.arguments.values)
    if call.name.startswith(_LOOKING_UP) and not _names_no_key(call):
        mappings.look_up_unseen(lower, call.node, call.arguments.values)


def _names_no_key(call: LibraryCall) -> bool:
    """Whether its template is a constant with no field like `{0[key]}` or `%(key)s`."""
    if call.name == "builtins.str.format":
        sign, templates = "[", call.arguments.positional[:1]
    elif call.name.startswith("logging."):
        sign, templates = "%(", call.arguments.positional[-2:-1]  # only a lone argument is taken as a mapping
    else:
        return False
    return all(each.constant is not None and sign not in str(each.constant.value) for each in templates)


def _modelled(lower: Lowering, call: LibraryCall, model: Model, names: dict[str, Value]) -> Value:
    _look(lower, call, model.access)
    known = facts.Facts(lower, names)
    if model.claim and (condition := known.condition(model.claim[1])) is not None:
        # The condition may be more than the function needs, so it is no fact afterwards.
        lower.check(call.node, model.claim[0], condition, Error.ValueError, is_enforced=False)
    else:
        _give_up(lower, call)
    known.remember(model.ensures)
    held = _held(lower, call, model.access)
    if model.changes:
        others = [value for name, value in names.items() if name != model.changes]
        change(lower, call, names[model.changes], others)
    lower.may_raise()
    known.names["result"] = result = _result(lower, call, held, is_new=model.is_new)
    known.assume(model.ensures)
    return result


def change(lower: Lowering, call: LibraryCall, container: Value, others: list[Value]) -> None:
    """The container may lose any of its items, and gain the other values or theirs."""
    if lower.kind(container) not in CONTAINERS:
        lower.unmodelled(lower.quoted(call.node), handed=lower.references([container, *others]))
        return
    if others and refinements.is_refined(layout_item := lower.layout(container).item):
        refinements.claim_store(lower, any_value(lower, lower.quoted(call.node), ty.UNKNOWN), layout_item, call.node)
    gained = [*others, *(part for value in others for part in iteration.contents(lower, value))]
    lower.escape(gained if lower.kind(container) in KEYED else [])
    mappings.note_removal(lower, container)
    sequences.forget(lower, container, lower.references(gained))


def _held(lower: Lowering, call: LibraryCall, access: Access) -> list[Value]:
    """What the result may be or hold."""
    if access is Access.LOOKS:
        return []
    values = call.arguments.values
    return values if access is Access.KEEPS else [part for value in values for part in iteration.contents(lower, value)]


def _result(lower: Lowering, call: LibraryCall, held: list[Value], *, is_new: bool = False) -> Value:
    if is_new and lower.layouts(call.type).kind in _NEW_KINDS and len(ty.members(call.type)) == 1:
        return any_container(lower, call.type, held)
    if (text := _derived_text(lower, call)) is not None:
        return text
    result = any_value(lower, lower.quoted(call.node), call.type, held)
    if isinstance(call.type, ty.Instance) and call.type.cls.name.startswith(_ITERATORS):
        reason = f"the iteration over {lower.quoted(call.node)}"
        return replace(result, walk=partial(iteration.opaque_source, lower, reason, result, runs_code=False))
    return result


def _derived_text(lower: Lowering, call: LibraryCall) -> Value | None:
    """The same method of the same text gives the same text, so `key.lower()` may be tested and then looked up."""
    owner, _, method = call.name.rpartition(".")
    if (
        owner not in ("builtins.str", "builtins.bytes")
        or not (call.has_receiver and call.plain)
        or may_be_none(call.type)
    ):
        return None
    text, *others = call.plain
    given = [each.constant.value for each in others if each.constant and isinstance(each.constant.value, str | bytes)]
    if {lower.kind(text), lower.layouts(call.type).kind} - {Kind.STR, Kind.BYTES} or len(given) < len(others):
        return None
    field = Field(f".{method}({', '.join(map(repr, given))})", mutable=False, is_constant=True)
    return typed(lower, load(text.term, field), call.type)


def any_container(lower: Lowering, type_: Type, held: list[Value]) -> Value:
    """A new one, of which nothing is known."""
    made = Value(lower.new(), type_)
    lower.escape(held if lower.kind(made) in KEYED else [])
    sequences.forget(lower, made, lower.references(held))
    return made


def _give_up(lower: Lowering, call: LibraryCall) -> None:
    if not lower.claims_of(call.node):
        return
    operands = [call.node.func.value] if call.has_receiver and isinstance(call.node.func, ast.Attribute) else []
    for node, value in zip([*operands, *call.node.args], call.arguments.positional, strict=False):
        if not iteration.is_passive(lower, value):
            lower.blame(call.node, node, value)
    lower.give_up(call.node, f"this use of `{call.name.removeprefix('builtins.')}` has no model")


def unmodelled(lower: Lowering, call: LibraryCall) -> Value:
    """It changes only what it can reach."""
    _give_up(lower, call)
    values, reason = call.arguments.values, lower.quoted(call.node)
    receiver = values[0] if call.has_receiver else None
    access = models.access_of(call.name)
    if receiver and _is_printing(lower, call):
        access = Access.LOOKS
    elif receiver and call.name in _GETTING and (found := _through_own_lookup(lower, call, receiver)):
        return found
    if receiver and lower.kind(receiver) in FROZEN_SEQUENCES:
        access = access or Access.READS
    if access and _is_quiet(lower, call, access):
        _look(lower, call, access)
        lower.may_raise()
        return _result(lower, call, _held(lower, call, access))
    if receiver and lower.kind(receiver) in CONTAINERS and _is_quiet(lower, call, Access.KEEPS):
        _look(lower, call, Access.KEEPS)
        change(lower, call, receiver, values[1:])
        return unknown(lower, reason, call.type, values, NOTHING)
    method = call.name.rpartition(".")[2]
    if values and ((receiver and method in effects.CHANGING_METHODS) or call.name in effects.CHANGING_FUNCTIONS):
        sequences.forget_ahead(lower, values[0], keeps_length=method in ("sort", "shuffle"))
    reaches_nothing = all(lower.layout(value).is_inert for value in values) and not models.runs_code(call.name)
    is_harmless = reaches_nothing or (_only_stores(lower, call) and not call.arguments.spread)
    written = (
        frozenset({EXCEPTION_ARGUMENTS}) if call.name.endswith(".__init__") and call.name != _OBJECT_INIT else NOTHING
    )
    return unknown(lower, reason, call.type, values, written if is_harmless else None)


def is_pure_function(type_: Type) -> bool:
    match type_:
        case ty.LibraryFunction(name):
            return name in _PURE_KEYS or models.access_of(name) is not None
        case ty.ClassObject(cls):
            return cls.name in ("builtins.str", "builtins.int", "builtins.float")
        case ty.Instance(cls):
            return cls.name == "operator.itemgetter"
    return type_ == ty.NONE


def _only_stores(lower: Lowering, call: LibraryCall) -> bool:
    if call.name == "collections.defaultdict":
        return len(call.arguments.values) < 2
    owner = call.name.removesuffix(".__init__")
    is_exception = owner.startswith("builtins.") and owner.endswith(
        ("Error", "Exception", "Warning", "Iteration", "Exit")
    )
    return is_exception or models.only_stores(call.name)


def _is_printing(lower: Lowering, call: LibraryCall) -> bool:
    written = call.arguments.values[1:]
    return call.name in effects.WRITING_METHODS and all(lower.layout(each).is_inert for each in written)


def _through_own_lookup(lower: Lowering, call: LibraryCall, mapping: Value) -> Value | None:
    """The `get` that a mapping of the project inherits only calls its `__getitem__`. None if that is not known."""
    dispatch = lower.semantics.method(mapping.type, "__getitem__")
    if lower.kind(mapping) is not Kind.OBJECT or dispatch.is_open or dispatch.library or not dispatch.functions:
        return None
    handed = tuple(lower.references(call.arguments.values))
    lookup = ir.Unknown((), lower.quoted(call.node), lower.line, handed, raises=True, may_read=True)
    lookup.may_call = tuple(function.key for function in dispatch.functions)
    lower.emit(lookup)
    return any_value(lower, lower.quoted(call.node), call.type, call.arguments.values)
