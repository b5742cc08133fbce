"""Blocks, declarations, assignments, loops and jumps."""

from __future__ import annotations

from dataclasses import replace

from hornbeam.frontends.nikaia import errors, operators, places, storage, streams, tree
from hornbeam.frontends.nikaia import types as ty
from hornbeam.frontends.nikaia.conversions import Branch, condition, convert, merge
from hornbeam.frontends.nikaia.printer import HAS_VALUE
from hornbeam.frontends.nikaia.state import FunctionLowering, LateValue, Local, LoopLabels, Place, temporary
from hornbeam.frontends.nikaia.tree import Node
from hornbeam.frontends.nikaia.types import Kind, Type, Value
from hornbeam.ir import program as ir
from hornbeam.ir.services import Service
from hornbeam.logic import terms as t


def block(lower: FunctionLowering, node: tree.Block, want: Type | None) -> Value:
    value, has_diverged = ty.NOTHING, False
    with lower.inner_scope():
        for statement in node.statements:
            if not lower.frame.call:
                lower.emit(ir.Mark(lower.line(statement)))
            if statement is not node.statements[-1]:
                value = lower.locate(statement).read()
            else:  # the library may give a stream
                value = (
                    lower.locate(statement, want).read()
                    if lower.frame.call and not want
                    else lower.evaluate(statement, want)
                )
            has_diverged |= value.type == ty.NEVER
    return ty.DIVERGED if has_diverged else value


def let(lower: FunctionLowering, node: tree.Let) -> None:
    pattern, stated = node.pattern, lower.type_of(node.type) if node.type else None
    if node.value is None:
        if stated is None or not isinstance(pattern, tree.Binding):
            raise lower.error(node, "a `let` needs a value, or a name and a type")
        _declare_without_value(lower, pattern, stated)
        return
    source = lower.locate(node.value, stated)
    if not (source.row and stated in (None, source.type)):
        value = lower.collected(source.read(), node.value, stated)
        if not isinstance(tree.ungrouped(node.value), tree.Index):  # a `mut` name for an element writes through
            value = storage.owned(lower, node.value, value)
        if stated:
            value = convert(lower, value, stated, node.value)
        source = temporary(value)._replace(after_change=source.after_change)
    lower.bind(pattern, source, node.value)


def _declare_without_value(lower: FunctionLowering, pattern: tree.Binding, type_: Type) -> None:
    variable = lower.variable(type_.sort, pattern.name)
    local = places.declare(lower, pattern.name, places.variable_place(lower, variable, type_, True), pattern)
    has_value = t.var(f"{variable.value}{HAS_VALUE}", t.BOOL)
    local.late = LateValue(variable, has_value, lower.body)
    lower.assign(has_value, False)
    lower.integer_types.update({variable: type_.width} if type_.width else {})
    lower.never_assigned[local] = pattern.name


def assign(lower: FunctionLowering, node: tree.Assign) -> None:
    target, path = tree.ungrouped(node.target), tree.access_path(node.target)
    if path == ("_",):
        lower.evaluate(node.value)
        return
    root = lower.frame.scope.get(path[0]) if path else None
    if not isinstance(target, tree.Name | tree.Member | tree.Index):
        raise lower.error(target, f"{lower.quote(target)} is not a name, a field or an element")
    if len(path) == 1 and not root:
        raise lower.error(target, f"{lower.quote(target)} is not defined")
    if root and not root.place.is_mutable:
        raise lower.error(target, f"{lower.quote(target)} cannot be assigned, as it is not `mut`")
    with lower.capture() as locating:  # the value is evaluated before the target's index
        place = lower.locate(target)
    value = lower.held(storage.owned(lower, node.value, lower.evaluate(node.value, place.type)))
    lower.body += locating
    if node.operator:
        value = operators.operate(lower, node, node.operator, place.read(), value, place.type)
    place.write(value, node.value)
    place.after_change(node)


def _turn(lower: FunctionLowering, body: Node, broken: str) -> None:
    labels = LoopLabels(broken, continued=lower.label())
    with lower.block(labels.continued), lower.entering(replace(lower.frame, loops=(*lower.frame.loops, labels))):
        lower.evaluate(body)


def while_loop(lower: FunctionLowering, node: tree.While) -> Value:
    with lower.capture() as loop, streams.turning(lower, node) as done:
        lower.exit_if(t.not_(condition(lower, node.condition)), done)
        _turn(lower, node.body, done)
    lower.body += loop
    statements = list(ir.walk(loop))
    own = next(statement for statement in statements if isinstance(statement, ir.Loop))
    if own.site and not lower.frame.call:  # library code makes no claims
        heading = f"while {lower.file.text.quote(node.condition)}"
        own.claim = own.site._replace(kind=ir.ClaimKind.TERMINATES, text=heading)
        own.may_wait = any(isinstance(s, ir.Unknown) and s.service is Service.READ_BYTE for s in statements)
    can_end = any(isinstance(statement, ir.Exit) and statement.label == done for statement in statements)
    return ty.NOTHING if can_end else ty.DIVERGED


def for_loop(lower: FunctionLowering, node: tree.For) -> None:
    def turn(item: Place) -> None:
        with lower.inner_scope():
            lower.bind(node.pattern, item, node)
            _turn(lower, node.body, broken)

    pattern = node.pattern
    is_named = isinstance(pattern, tree.Binding) and not pattern.name.startswith("_") and not lower.frame.call
    name = pattern.name if isinstance(pattern, tree.Binding) and is_named else streams.POSITION
    stream = streams.of_node(lower, node.source)
    with lower.block() as broken:
        stream.walk(lower, node, turn, name)


def jump(lower: FunctionLowering, node: tree.Return | tree.Throw | tree.Break | tree.Continue) -> Value:
    if isinstance(node, tree.Return):
        value = lower.evaluate(node.value, lower.frame.result_type) if node.value else ty.NOTHING
        lower.frame.on_return(value, node.value or node)
    elif isinstance(node, tree.Throw):
        if node.value is None and "error" not in lower.frame.scope:
            raise lower.error(node, "`throw` needs an error")
        errors.throw(lower, lower.evaluate(node.value or tree.Name("error")), node)
    elif lower.frame.loops:
        labels = lower.frame.loops[-1]
        lower.emit(ir.Exit(labels.broken if isinstance(node, tree.Break) else labels.continued))
    else:
        raise lower.error(node, f"{lower.quote(node)} is outside a loop")
    return ty.DIVERGED


def catch(lower: FunctionLowering, node: tree.Catch, want: Type | None) -> Value:
    error = lower.variable()
    with lower.capture() as body:
        value = lower.held(lower.evaluate(node.value, want))
    with lower.capture() as handler, lower.inner_scope():
        lower.frame.scope["error"] = Local(temporary(Value(error, ty.ERROR)))
        fallback = lower.evaluate(node.handler, want or (value.type if value.type.kind is Kind.LIST else None))
    lower.emit(ir.Try(body, error, handler))
    return merge(lower, [Branch(value, body), Branch(fallback, handler)], node, want)
