"""Calls that use up a generator expression at once, so that it can be read in place like a loop."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from hornbeam.frontends.python.cpython import comprehensions, constructors, iteration, library, sequences
from hornbeam.frontends.python.cpython.attributes import is_static
from hornbeam.frontends.python.cpython.conversions import Slot, any_value
from hornbeam.frontends.python.cpython.layout import CONTAINERS, INTEGERS, Kind
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.lower.target import Items, Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.effects import ORDERING_FUNCTIONS, combined_items
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import as_integer
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_CONSUMERS = frozenset({
    "builtins.bytearray", "builtins.bytes", "builtins.dict", "builtins.frozenset", "builtins.max", "builtins.min",
    "builtins.set", "builtins.sorted", "builtins.sum", "builtins.tuple", "builtins.str.join", "builtins.bytes.join",
    "builtins.list.extend", "builtins.set.update", "collections.Counter", "collections.OrderedDict",
    "collections.deque", "math.prod", "statistics.mean",
})  # fmt: skip
_LAZY_BUILTINS = ("enumerate", "zip", "reversed")
_VIEWS = ("keys", "values", "items")


def is_lazy(lower: Lowering, node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(mapping, view), [], []) if view in _VIEWS:
            return lower.layouts(lower.type_of(mapping)).kind in CONTAINERS
        case ast.Call(function):
            return lower.target.builtin_name(function) in _LAZY_BUILTINS or is_plain_map(lower, node)
    return isinstance(node, ast.GeneratorExp)


def is_plain_map(lower: Lowering, node: ast.expr) -> bool:
    """Whether it maps a conversion such as `int` or `str.strip` over the numbers or texts of a container."""
    match node:
        case ast.Call(function, [mapped, items], []) if lower.target.builtin_name(function) == "map":
            layout = lower.layouts(lower.type_of(items))
            is_flat = layout.kind in CONTAINERS and lower.layouts(layout.element).is_inert
            return is_flat and is_static(lower, mapped) and library.is_pure_function(lower.type_of(mapped))
    return False


def mapped_source(lower: Lowering, node: ast.Call) -> Source[Value]:
    inner = lower.control.loops.source(node.args[1]).by_turns()

    def item(_: Term) -> Value:
        lower.may_raise()
        return any_value(lower, lower.quoted(node), lower.semantics.iterated(lower.type_of(node)))

    return Source(inner.more, item, inner.turns)


def filtered_source(lower: Lowering, node: ast.expr) -> Source[Value] | None:
    """For `filter(None, texts)`, which gives none that is empty. None, emitting nothing, for anything else."""
    match node:
        case ast.Call(function, [ast.Constant(None), _], []) if lower.target.builtin_name(function) == "filter":
            item_type = lower.semantics.iterated(lower.type_of(node))
            if item_type in (lower.builtin_type("str"), lower.builtin_type("bytes")):
                inner = iteration.source_of(lower, lower.value(node), node)
                return replace(inner, items=partial(_filled, lower, inner))
    return None


def _filled(lower: Lowering, source: Source[Value], position: Term) -> Items[Value]:
    text = source.items(position)
    if isinstance(text, Value):
        lower.assume(sequences.live_length(lower, text) > 0)
    return text


def as_list(lower: Lowering, node: ast.expr) -> Value:
    return _as_list(lower, node, lower.builtin_type("list", lower.semantics.iterated(lower.type_of(node))))


def collected(lower: Lowering, name: str, node: ast.Call) -> Value | None:
    """The first argument as a list, if the call takes all its items and the other arguments cannot notice when."""
    if name not in _CONSUMERS or not node.args or not is_lazy(lower, first := node.args[0]):
        return None
    others = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
    if not all(isinstance(other, ast.Constant | ast.Name | ast.Lambda | ast.Attribute) for other in others):
        return None
    # A container that grows item by item could be seen half done, by the generator or after an error in it.
    if name.endswith((".extend", ".update")) and not _leaves_receiver_alone(lower, node):
        return None
    return as_list(lower, first)


def _leaves_receiver_alone(lower: Lowering, node: ast.Call) -> bool:
    receiver = node.func.value if isinstance(node.func, ast.Attribute) else node.func
    binding = lower.semantics.binding(receiver) if isinstance(receiver, ast.Name) else None
    names = [part for part in ast.walk(node.args[0]) if isinstance(part, ast.Name)]
    is_own = binding is not None and not binding.is_captured and binding.function is lower.function
    if not is_own or lower.guards or binding in map(lower.semantics.binding, names):
        return False
    # Another name for the receiver would show its length. What is only iterated over first ends or grows for ever.
    length = lower.layouts(lower.type_of(receiver)).length
    first = node.args[0].generators[0].iter if isinstance(node.args[0], ast.GeneratorExp) else node.args[0]
    outermost = set(ast.walk(first))
    layouts = [lower.layouts(lower.type_of(name)) for name in names if name not in outermost]
    may_be_seen = any(each.kind in CONTAINERS and each.length.overlaps(length) for each in layouts)
    return not may_be_seen or _has_no_alias(lower, receiver)


def _has_no_alias(lower: Lowering, variable: ast.expr) -> bool:
    """Whether it is only given new displays, and is only used for its methods, its items or as the result."""
    binding = lower.semantics.binding(variable) if isinstance(variable, ast.Name) else None
    if binding is None or binding in lower.function.parameters:
        return False
    harmless: set[ast.AST] = set()
    for node in ast.walk(lower.function.node):  # a parent comes before its children
        match node:
            case ast.Assign([name], ast.List() | ast.ListComp() | ast.Set() | ast.SetComp()):
                harmless.add(name)
            case ast.AnnAssign(name, _, ast.List() | ast.ListComp() | ast.Set() | ast.SetComp()):
                harmless.add(name)
            case ast.Call(ast.Attribute(name)) | ast.Subscript(name) | ast.Return(ast.Name() as name):
                harmless.add(name)
            case ast.Name() if node not in harmless and lower.semantics.binding(node) is binding:
                return False
    return True


def _as_list(lower: Lowering, node: ast.expr, type_: Type) -> Value:
    match node:
        case ast.Call(ast.Attribute(mapping, "keys")):
            return constructors.shuffled(lower, lower.present(lower.value(mapping), mapping), type_)
    return comprehensions.collect(lower, node, type_)


def on_syntax(lower: Lowering, name: str, node: ast.Call, type_: Type) -> Value | None:
    """Calls whose arguments are not worked out to values first. None, emitting nothing, for any other."""
    if node.keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
        return None
    match name, node.args:
        case ("typing.cast", [_, value]) | ("typing.NewType", [value]):
            return lower.value(value)
        case "builtins.all", [items]:
            return lower.number(comprehensions.holds_for_all(lower, items, expected=True))
        case "builtins.any", [items]:
            return lower.number(~comprehensions.holds_for_all(lower, items, expected=False))
        case "builtins.list", [items] if is_lazy(lower, items) and lower.layouts(type_).kind is Kind.LIST:
            return _as_list(lower, items, type_)
        case "builtins.sum", [items] if _gives_integers(lower, items):
            return _sum(lower, items)
        case "builtins.next", [ast.GeneratorExp() as items] | [
            ast.GeneratorExp() as items,
            ast.Constant() | ast.Name(),
        ]:
            return _first(lower, node, items, type_)
        case "builtins.next", [ast.Call(function, [items], []), *_] if lower.target.builtin_name(function) == "iter":
            if is_lazy(lower, items) or lower.layouts(lower.type_of(items)).kind in CONTAINERS:
                is_simple = all(isinstance(default, ast.Constant | ast.Name) for default in node.args[1:])
                return _first(lower, node, items, type_) if is_simple else None
    return None


def check_items(lower: Lowering, node: ast.Call, names: Sequence[str], arguments: Sequence[Value]) -> None:
    """That no item is `None`, for a call that adds, joins or orders them."""
    items = combined_items(node, names)
    if items is None or not ty.allows_none(lower.semantics.iterated(lower.type_of(items))):
        return
    source = arguments[0]
    if lower.kind(source) not in CONTAINERS:
        lower.give_up(items, f"an item of {lower.quoted(items)} may be `None`", kind=ir.ClaimKind.NONE)
        return
    is_used = sequences.length(lower, source) > (1 if ORDERING_FUNCTIONS.issuperset(names) else 0)
    with lower.when(is_used):
        is_none = lower.none_flag(iteration.some_item(lower, source))
        lower.check(items, ir.ClaimKind.NONE, ~is_none, Error.TypeError)


def _gives_integers(lower: Lowering, items: ast.expr) -> bool:
    return lower.layouts(lower.semantics.iterated(lower.type_of(items))).kind in INTEGERS


def _sum(lower: Lowering, items: ast.expr) -> Value:
    total = lower.variable(shown_as="_sum")
    lower.assign(total, 0)

    def add(value: Value) -> None:
        if lower.is_listed(items, ir.ClaimKind.NONE):
            lower.check(items, ir.ClaimKind.NONE, ~lower.none_flag(value), Error.TypeError)
        else:
            lower.raise_if(lower.none_flag(value), Error.TypeError.value)
        lower.assign(total, total + (as_integer(value.term) if lower.kind(value) in INTEGERS else lower.choose()))

    comprehensions.for_each(lower, items, add)
    return lower.number(lower.hold(total))


def _first(lower: Lowering, node: ast.Call, items: ast.expr, type_: Type) -> Value:
    slot = Slot(lower, type_)
    default = lower.held(lower.value(node.args[1])) if len(node.args) == 2 else None
    with lower.block() as found:

        def take(value: Value) -> None:
            slot.set(value)
            lower.emit(ir.Exit(found))

        if isinstance(items, ast.GeneratorExp):
            comprehensions.for_each(lower, items, take)
        else:
            source = lower.control.loops.source(items)
            with lower.when(source.more(source.first)):
                take(lower.control.loops.packed(source.items(source.first)))
        if default:
            lower.cannot_fail(node)
            slot.set(default)
        else:
            lower.check(node, ir.ClaimKind.EMPTY, t.FALSE, Error.StopIteration)
    return slot.value
