"""Loops over a copy of a container's keys, as in `for key in list(table): del table[key]`.

Each key is still there when its turn comes, unless a key has been removed since the copy was made. Removing the key of
the turn does not count, since no key comes twice. To tell whether any has, each removal changes a hidden value.
"""

from __future__ import annotations

import ast
from dataclasses import replace

from hornbeam.frontends.python.cpython import mappings, sequences, variables
from hornbeam.frontends.python.cpython.layout import KEYED
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Snapshot, Value
from hornbeam.frontends.python.lower.target import Items, Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import AttributeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_COPYING = ("list", "tuple", "sorted", "set", "frozenset")
_ASSIGNING = (ast.Assign, ast.AnnAssign)
_REMOVING = ("pop", "remove", "discard")


def before_copying(lower: Lowering, node: ast.expr) -> None:
    """For an expression that a `for` iterates over, at once or under a name."""
    copied = _copied(lower, node)
    if copied is None or not is_plain_place(lower, copied[0]):
        return
    type_ = lower.type_of(copied[0])
    if lower.layouts(type_).kind in KEYED and not ty.allows_none(type_):
        container = lower.value(copied[0])
        if not container.constant and mappings.finds_own_keys(lower, container):
            container = Value(lower.hold(container.term), container.type)
            lower.snapshots[node] = Snapshot(container, lower.hold(mappings.removals(lower, container)), copied[1])


def _copied(lower: Lowering, node: ast.expr) -> tuple[ast.expr, bool] | None:
    """The container of whose keys this lists some, each once, and whether it lists them in pairs with their values."""
    match node:
        case ast.Call(function, [source]) if lower.target.builtin_name(function) in _COPYING:
            return _copied(lower, source) or walked(lower, source)
        case ast.ListComp(ast.Name(name), [clause]) | ast.GeneratorExp(ast.Name(name), [clause]):
            container, has_pairs = walked(lower, clause.iter)
            key = clause.target
            if has_pairs and isinstance(key, ast.Tuple) and len(key.elts) == 2:
                is_apart = not any(isinstance(each, ast.Name) and each.id == name for each in walk(key.elts[1]))
                key, has_pairs = key.elts[0], not is_apart
            return (container, False) if isinstance(key, ast.Name) and key.id == name and not has_pairs else None
    return None


def walked(lower: Lowering, node: ast.expr) -> tuple[ast.expr, bool]:
    """The container of a view, and whether the view gives pairs."""
    match node:
        case ast.Call(ast.Attribute(container, "keys" | "items" as view), [], []):
            dispatch = lower.semantics.call(lower.scope, node).dispatch
            return (node, False) if dispatch.functions or dispatch.is_open else (container, view == "items")
    return node, False


def is_plain_place(lower: Lowering, node: ast.expr) -> bool:
    """Whether reading it once more changes nothing and claims nothing."""
    if node in lower.listed:
        return False
    if isinstance(node, ast.Attribute):
        is_field = lower.semantics.attribute(lower.scope, node).kind is AttributeKind.FIELD
        return is_field and is_plain_place(lower, node.value)
    return isinstance(node, ast.Name)


def with_keys_kept(lower: Lowering, node: ast.expr, source: Source[Value]) -> Source[Value]:
    """For what a `for` iterates over, once that has been worked out."""
    loop = lower.loops_over.get(node)
    snapshot = lower.snapshots.get(_sole_value(lower, loop) or node) if loop else None
    if loop is None or snapshot is None:
        return source
    container = snapshot.container
    none_removed = lower.hold(t.eq(mappings.removals(lower, container), snapshot.removals))
    if own := _removing_own_key(lower, loop, has_pairs=snapshot.has_pairs):
        mappings.note_removal(lower, container)  # once for them all, for whoever looks from outside the loop
        lower.noted_removals |= dict.fromkeys(own, lower.layout(container).members)
    at_start = lower.hold(mappings.removals(lower, container))

    def items(position: Term) -> Items[Value]:
        found = source.items(position)
        if isinstance(found, Value) and (not snapshot.has_pairs or isinstance(found.type, ty.TupleType)):
            key = sequences.element(lower, found, t.ZERO) if snapshot.has_pairs else found
            is_kept = none_removed & t.eq(mappings.removals(lower, container), at_start)
            lower.assume(t.implies(is_kept, mappings.contains(lower, container, key)))
        return found

    return replace(source, items=items)


def _sole_value(lower: Lowering, loop: ast.For) -> ast.expr | None:
    """For a local that is assigned once on the way to the loop, and is only iterated over, tested and measured."""
    binding = lower.semantics.binding(loop.iter) if isinstance(loop.iter, ast.Name) else None
    if binding is None or len(binding.writes) != 1 or not variables.is_local(lower, binding):
        return None
    value = lower.named_values.get(binding.writes[0])
    if value not in lower.snapshots:
        return None
    harmless: set[ast.AST] = set(binding.writes)
    comes_first = False
    for each in walk(lower.function.node):  # a parent comes before its children
        match each:
            case ast.For(iter=part) | ast.If(test=part) | ast.UnaryOp(operand=part):
                harmless.add(part)
            case ast.Call(function, [part]) if lower.target.builtin_name(function) == "len":
                harmless.add(part)
            case ast.Name() if each not in harmless and lower.semantics.binding(each) is binding:
                return None
        for block in (part for _, part in ast.iter_fields(each) if isinstance(part, list)):
            at = next((k for k, step in enumerate(block) if isinstance(step, _ASSIGNING) and step.value is value), None)
            comes_first |= at is not None and any(loop in walk(step) for step in block[at + 1 :])
    return value if comes_first else None


def _removing_own_key(lower: Lowering, loop: ast.For, *, has_pairs: bool) -> list[ast.AST]:
    """The subscripts and calls that remove the key of the turn from some container."""
    target = (
        loop.target.elts[0] if has_pairs and isinstance(loop.target, ast.Tuple) and loop.target.elts else loop.target
    )
    binding = lower.semantics.binding(target) if isinstance(target, ast.Name) else None
    if binding is None or has_pairs == (target is loop.target) or not variables.is_local(lower, binding):
        return []
    inside = [each for part in (loop.target, *loop.body) for each in walk(part) if each is not target]
    if not set(binding.writes).isdisjoint(inside):
        return []
    if any(isinstance(each, ast.expr) and each in lower.iterated and _copied(lower, each) for each in inside):
        return []  # a copy that is made inside the loop has to see each removal
    postponed = {each for lazy in inside if isinstance(lazy, ast.GeneratorExp) for each in walk(lazy)}
    found: list[ast.AST] = []
    for each in inside:
        match each:
            case ast.Subscript(_, key, ast.Del()):
                pass
            case ast.Call(ast.Attribute(_, method), [key, *_]) if method in _REMOVING:
                pass
            case _:
                continue
        found += [each] if each not in postponed and lower.semantics.binding(key) is binding else []
    return found
