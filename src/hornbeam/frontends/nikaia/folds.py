"""Folds. A parallel one is a loop that reaches the accumulator of every way of splitting and merging."""

from __future__ import annotations

from collections.abc import Callable

from hornbeam.frontends.nikaia import loops
from hornbeam.frontends.nikaia import types as ty
from hornbeam.frontends.nikaia.context import Context, File
from hornbeam.frontends.nikaia.syntax import Definition
from hornbeam.frontends.nikaia.types import Type, Value
from hornbeam.frontends.syntax import Node
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import all_items, as_integer, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_SCHEDULE = "the schedule of a parallel fold"
_MAX_DEPTH = 4


def fold(lower: Context, node: Node, source: Node, args: list[Node], call: loops.Caller) -> Value:
    """`init` is a value, a type or a function. A step returns the accumulator, or changes it in place."""
    init, step, *merge = args
    is_function = init.kind == "lambda" or (
        init.kind == "name" and init.value not in lower.scope and init.value not in lower.items.constants
    )
    is_parallel = bool(merge) and lower.file.parallel
    rows = _rows(lower, source, call) if is_parallel else None
    lower.folding += 1
    beginning = lower.unknown(node, _SCHEDULE, pure=True).term if is_parallel else t.ZERO
    first = call(init, []) if is_function else lower.expression(init)
    type_ = lower.settled(first.type, init)
    total = lower.variable(t.BOOL if type_ == ty.BOOL else t.INT, "_accumulator")
    lower.assign(total, lower.convert(first, type_, init).term)

    def take(function: Node, value: Value) -> None:
        result = call(function, [lower.typed(total, type_), value])
        if result.type != ty.UNIT:
            lower.assign(total, lower.convert(result, type_, function, "operand").term)

    if rows:
        _any_schedule(lower, node, rows, Value(total, type_), beginning, step, merge[0], take)
    else:
        loops.each(lower, node, source, lambda value, _: take(step, value), call)
    lower.folding -= 1
    return lower.typed(total, type_)


def _rows(lower: Context, source: Node, call: loops.Caller) -> Value:
    while (found := loops.adapter(lower, source)) and found[1] in ("iter", "par_iter"):
        source = found[0]
    while source.kind == "group":
        source = source.parts[0]
    return lower.held(
        loops.collect(lower, source, call) if found or source.kind == "range" else lower.expression(source)
    )


def _any_schedule(
    lower: Context,
    node: Node,
    rows: Value,
    total: Value,
    beginning: Term,
    step: Node,
    merge: Node,
    take: Callable[[Node, Value], None],
) -> None:
    """Each turn reads some row, or merges in an accumulator that this loop can itself reach."""

    def any_value(type_: Type) -> Term:
        return lower.unknown(node, _SCHEDULE, type_, pure=True).term

    is_list = rows.type.kind == "list"
    size = lower.hold(lower.length(rows) if is_list else lower.unknown(node, "the rows of a fold", handed=[rows]).term)
    read = lower.variable(shown_as="_rows")
    lower.assign(read, 0)
    with loops.turning(lower, node) as done:
        lower.exit_if(t.eq(read, size) & any_value(ty.BOOL), done)
        with lower.when(any_value(ty.BOOL)) as choice:
            at = any_value(ty.I64)
            lower.assume(t.and_(at >= 0, at < size, read < size))
            take(step, lower.held(lower.element(rows, at)) if is_list else lower.unknown(node, "a row of a fold"))
            lower.assign(read, read + 1)
        with lower.otherwise(choice):
            also_read = lower.variable(shown_as="_merged_rows")
            lower.assign(also_read, any_value(ty.I64))
            pairs = [(read, also_read)]
            other = _twin(lower, node, total, pairs)
            lower.emit(ir.Recall(tuple(a for a, _ in pairs), tuple(b for _, b in pairs), beginning))
            lower.assume((also_read >= 0) & (read + also_read <= size))
            take(merge, other)
            lower.assign(read, read + also_read)


def _twin(lower: Context, node: Node, own: Value, pairs: list[tuple[Term, Term]], depth: int = 0) -> Value:
    """A new value of the same type. Its numbers are unknown, and go into `pairs` with those that they answer to."""
    type_, members = own.type, lower.members(own.type)
    if members and depth < _MAX_DEPTH:
        parts = {
            name: _twin(lower, node, Value(load(own.term, ty.member(type_, name)), part), pairs, depth + 1)
            for name, part in members.items()
        }
        return lower.record(type_, parts)
    if type_.kind == "list" and (lower.table(type_) or type_.args[0].is_integer or type_.args[0] == ty.BOOL):
        unknown, length = lower.unknown(node, _SCHEDULE, type_, pure=True), ty.length_field(type_)
        twin = lower.new({length: lower.hold(lower.length(unknown))})
        pairs.append((load(own.term, length), load(twin, length)))
        for column in lower.columns(type_):
            lower.emit(ir.Store(twin, column, all_items(unknown.term, column)))
            pairs.append((all_items(own.term, column), all_items(twin, column)))
        return Value(twin, type_)
    twin_value = lower.unknown(node, _SCHEDULE, type_, pure=True)
    if type_.is_integer or type_ == ty.BOOL:
        pairs.append((as_integer(own.term), as_integer(twin_value.term)))
    return twin_value


def callers_of_steps(file: File) -> dict[Definition, list[Definition]]:
    """The functions that run only as part of folds, each with the functions that have those folds."""
    callees = {callee for _, callee, _ in file.calls}
    steps = {d for d in callees if not d.is_public and d.name not in file.escaped and d.name not in ("", "main")}
    while outside := {callee for caller, callee, folds in file.calls if not folds and caller not in steps} & steps:
        steps -= outside
    found = {}
    for step in steps:
        reached = [step]
        for current in (definition for definition in reached if definition in steps):
            reached += {caller for caller, callee, _ in file.calls if callee is current} - set(reached)
        found[step] = sorted(set(reached) - steps, key=lambda definition: definition.start)
    return found
