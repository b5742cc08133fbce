"""Calls of functions: as statements in code, with the body in place in a specification, and run at compile time."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hornbeam.frontends.ora import declarations, signatures, specifications, values
from hornbeam.frontends.ora import types as ty
from hornbeam.frontends.ora.conversions import condition, constant, convert
from hornbeam.frontends.ora.effects import CallRecord
from hornbeam.frontends.ora.lowerer import FunctionLowerer
from hornbeam.frontends.ora.scopes import Definition
from hornbeam.frontends.ora.sharing import holds_several_arrays
from hornbeam.frontends.ora.state import WORLD, Entry, Frame, Instance, Snapshot, Summary, Unsupported, Variable
from hornbeam.frontends.ora.syntax import nodes as n
from hornbeam.frontends.ora.values import Value
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, load
from hornbeam.logic import terms as t
from hornbeam.logic.linear import normalize
from hornbeam.logic.terms import Term

_MAX_INLINED = 8  # as deep as Ora's own prover goes


class Argument(NamedTuple):
    node: n.Expression
    value: Value
    sources: list[Variable]
    """The variables whose cells it may share."""


def argument(lower: FunctionLowerer, node: n.Expression, want: ty.Type | None) -> Argument:
    with lower.sharing.tracking() as sources:
        value = lower.expression(node, want)
    if lower.specifying or lower.comptime:
        return Argument(node, value, sources)
    if not value.type.has_cells:
        return Argument(node, lower.held(value), sources)
    lent = lower.local("", value, sources=sources)  # a later argument may write to its cells
    lent.name = node.span.text
    return Argument(node, lent.value, [lent])


def call(
    lower: FunctionLowerer,
    node: n.Call,
    definition: Definition,
    receiver: Argument | None = None,
    entry: Entry = Entry.INTERNAL,
) -> Value:
    if definition.node.is_comptime and not lower.comptime:
        return constant(lower, node)
    if definition.scope.contract and lower.frame.definition and definition.scope is not lower.frame.scope:
        raise node.error(f"`{definition.name}` belongs to another contract: call it through an `extern trait`")
    if _is_own_result(lower, node, definition) and not receiver:
        return lower.frame.returned
    if lower.frame.is_old and not lower.specifying and not lower.comptime:
        raise Unsupported(node, "a call under `old` in a statement")
    instance, arguments = _instantiate(lower, node, Instance(definition, (), entry), receiver)
    signatures.check_bounds(lower, node, instance)
    frame = signatures.frame_of(lower, instance)
    result = signatures.signature(lower, instance).result
    if lower.comptime:
        return _evaluate(lower, node, replace(frame, result=values.zero(result)), arguments)
    for name, given in arguments.items():
        frame.names[name] = Variable(name, given.value)
    if lower.specifying:
        for name, given in arguments.items():
            if given.value.type.has_cells and isinstance(variable := frame.names[name], Variable):
                lower.sharing.declare(variable, given.sources)
        return _inline(lower, node, replace(frame, result=lower.fresh(result), exit=lower.label()))
    return _emit_call(lower, node, instance, replace(frame, result=lower.fresh(result)), arguments)


def _is_own_result(lower: FunctionLowerer, node: n.Call, definition: Definition) -> bool:
    """In a postcondition, the function's call on its own parameters means its result."""
    frame = lower.frame
    names = [part.name if isinstance(part, n.Name) else None for part in node.arguments]
    is_own = frame.knows_result and definition is frame.definition and not frame.is_old
    return is_own and names == [parameter.name for parameter in definition.node.parameters]


def _instantiate(
    lower: FunctionLowerer, node: n.Call, instance: Instance, receiver: Argument | None
) -> tuple[Instance, dict[str, Argument]]:
    """The instance with its `comptime` arguments, and its other arguments by name."""
    definition = instance.definition
    given = [receiver.node, *node.arguments] if receiver else node.arguments
    leaves_out_statics = len(given) == len(definition.runtime_parameters) < len(definition.node.parameters)
    parameters = definition.runtime_parameters if leaves_out_statics else definition.node.parameters
    if len(given) != len(parameters):
        count = len(parameters) - len(given) + len(node.arguments)
        raise node.error(f"`{definition.node.name}` takes {count} arguments, not {len(node.arguments)}")
    nodes = {}
    for parameter, part in zip(parameters, given, strict=True):
        if isinstance(part, n.Named) and part.name != parameter.name:
            raise part.error(f"the parameter here is `{parameter.name}`")
        nodes[parameter] = part.value if isinstance(part, n.Named) else part
    lowered = {parameters[0]: receiver} if receiver else {}
    if leaves_out_statics:
        lowered |= {part: argument(lower, nodes[part], None) for part in parameters if part not in lowered}
        instance = instance._replace(statics=signatures.infer(node, definition, [x.value for x in lowered.values()]))
    for parameter in () if leaves_out_statics else definition.static_parameters:
        own = signatures.frame_of(lower, instance)
        static = declarations.static_argument(lower, parameter, nodes[parameter], own)
        instance = instance._replace(statics=(*instance.statics, (parameter.name, static)))
    arguments = {}
    for parameter, type_ in signatures.signature(lower, instance).parameters:
        type_ = type_.base if instance.entry is Entry.EXTERNAL else type_  # it then tests them itself
        found = lowered.get(parameter) or argument(lower, nodes[parameter], type_)
        arguments[parameter.name] = found._replace(value=convert(lower, found.value, type_, found.node))
    return instance, arguments


# At compile time and in specifications


def _evaluate(lower: FunctionLowerer, node: n.Call, frame: Frame, arguments: dict[str, Argument]) -> Value:
    definition = frame.definition
    assert definition
    for name, given in arguments.items():
        frame.names[name] = parameter = lower.local(name, given.value, n.Binding.VAR, given.sources)
        parameter.on_entry = given.value

    def check(clause: n.Clause) -> None:
        lower.check(node, ir.ClaimKind.ASSERT, condition(lower, clause.condition), clause.condition.span.text)

    with lower.within(frame):
        for clause in specifications.clauses_of(definition.node, n.ClauseKind.REQUIRES, n.ClauseKind.GUARD):
            check(clause)
    result = lower.evaluate(definition.body, frame)
    with lower.within(replace(frame, result=result, knows_result=True)) as returned:
        for clause, premise in specifications.postconditions(returned, definition.node):
            if lower.decided(premise):
                check(clause)
    return result


def run_body(lower: FunctionLowerer, definition: Definition) -> None:
    """In the callee's frame. It leaves the result in `frame.result`, and each parameter as it is at the return."""
    frame = lower.frame
    for name in (parameter.name for parameter in definition.runtime_parameters):
        passed = frame.names[name]
        assert isinstance(passed, Variable)
        if lower.specifying and name in definition.assigned:
            frame.names[name] = lower.local(name, passed.value, n.Binding.VAR, [passed])
        elif not lower.specifying and (name in definition.assigned or passed.type.has_cells):
            frame.names[name] = lower.changing_parameter(passed, is_assigned=name in definition.assigned)
    with lower.block(frame.exit):
        lower.put(frame.result, values.zero(frame.result.type))
        lower.statement(definition.body)
        if frame.returned.leaves and not _always_leaves(lower.body):
            text = f"{definition.node.name} returns a value on every path"
            lower.check(definition.node, ir.ClaimKind.RETURN, t.FALSE, text)


def _always_leaves(body: ir.Body) -> bool:
    return any(
        isinstance(s, ir.Exit) or (isinstance(s, ir.If) and _always_leaves(s.then) and _always_leaves(s.otherwise))
        for s in body
    )


def _inline(lower: FunctionLowerer, node: n.Call, frame: Frame) -> Value:
    definition = frame.definition
    assert definition
    if definition in lower.inlined or len(lower.inlined) >= _MAX_INLINED:
        raise Unsupported(node, f"a specification whose calls recurse or go deeper than {_MAX_INLINED}")
    frame.snapshot, frame.is_old = lower.frame.snapshot if lower.frame.is_old else None, lower.frame.is_old
    lower.inlined.append(definition)
    try:
        with lower.capture() as entry, lower.within(frame):
            required = specifications.clauses_of(definition.node, n.ClauseKind.REQUIRES)
            conditions = [(clause, condition(lower, clause.condition)) for clause in required]
        with lower.capture() as body, lower.within(frame):
            run_body(lower, definition)
    finally:
        lower.inlined.pop()
    for check in ir.walk(entry, body) if definition.is_entry else ():  # it is verified alone
        if isinstance(check, ir.Check):
            check.site = None
    lower.body += entry
    for clause, holds in conditions:
        lower.check(node, ir.ClaimKind.REQUIRES, holds, clause.condition.span.text)
    lower.body += body
    return frame.result


# At run time


def result_fields(type_: ty.Type) -> list[Field]:
    return [Field(f"result{leaf.path}", mutable=False, sort=leaf.sort) for leaf in type_.leaves]


def packed(lower: FunctionLowerer, result: Value) -> Term | None:
    """A result as one term: a number, or a reference to its leaves."""
    if isinstance(result.type, ty.Scalar) or not result.leaves:
        return next(iter(result.leaves), None)
    return lower.new(dict(zip(result_fields(result.type), result.leaves, strict=True)))


def _emit_call(
    lower: FunctionLowerer, node: n.Call, instance: Instance, frame: Frame, arguments: dict[str, Argument]
) -> Value:
    summary = lower.summary(instance) or _worst_summary(lower, arguments)
    leaves = [leaf for given in arguments.values() for leaf in given.value.leaves]
    keys = tuple(map(lower.stable, leaves))
    lower.effects.calls.append(CallRecord(instance, keys, node))
    lent = {name: given.sources[0] for name, given in arguments.items() if given.value.type.has_cells}
    for variable in lent.values():
        lower.sharing.read(variable)
    result, frame.snapshot, frame.knows_result = frame.result, Snapshot(is_named=False), True
    with lower.capture() as promises, lower.within(frame):
        _rely_on_postconditions(lower, instance, summary)
    lower.body += frame.snapshot.body
    target = lower.variable() if result.leaves else None
    lower.emit(ir.Call(target, instance.called_key, (WORLD, *leaves), lower.site(node, ir.ClaimKind.CALL)))
    if target is not None:
        is_scalar = isinstance(result.type, ty.Scalar)
        parts = (target,) if is_scalar else tuple(load(target, field) for field in result_fields(result.type))
        lower.body += map(ir.Assign, result.leaves, parts)
    with lower.when(t.eq(result.term, 0) if isinstance(result.type, ty.Union) else t.TRUE):
        lower.typed(frame.returned, refined=not instance.definition.assumes)
    lower.body += promises
    lower.sharing.lend(node, lent, summary)
    _take_back_arrays(lower, node, arguments, summary)
    if holds_several_arrays(result.type):  # they may be one array
        lower.sharing.flowing += [Variable("", values.VOID)] * 2
    if summary.result:
        _note_result(lower, result, summary, keys)
        if isinstance(summary.result.type, ty.StorageRange):  # the callee knows its length
            return Value(summary.result.type, result.leaves)
    return result


def _worst_summary(lower: FunctionLowerer, arguments: dict[str, Argument]) -> Summary:
    """For a callee that is still being lowered."""
    state = list(declarations.state(lower))
    arrays = frozenset(variable for variable in state if variable.type.has_cells)
    stored = {variable.name for variable in state}
    bodies = [definition.body for scope in lower.compilation.loader.scopes() for definition in scope.definitions()]
    targets = (target for body in bodies for target in n.assignment_targets(body) if not isinstance(target, n.Name))
    writes_through_names = any(not isinstance(root := n.root_of(x), n.Name) or root.name not in stored for x in targets)
    written = [name for name, given in arguments.items() if given.value.type.has_cells and writes_through_names]
    return Summary((), None, dict.fromkeys(written), arrays, arrays, arrays)


def _rely_on_postconditions(lower: FunctionLowerer, instance: Instance, summary: Summary) -> None:
    """Not those of a callee that has an `assume`, since they may rest on it."""
    definition, frame = instance.definition, lower.frame
    if instance.entry is Entry.EXTERNAL or definition.assumes:
        return
    unknown = {parameter.name for parameter in definition.runtime_parameters} & definition.assigned
    for name, final in summary.written_parameters.items():
        passed = frame.names[name]
        unknown.add(name)
        if final and isinstance(passed, Variable):
            frame.names[name] = Variable(name, final, on_entry=passed.value)
            unknown.remove(name)
    for clause, premise in specifications.postconditions(frame, definition.node):
        if unknown.isdisjoint(n.names_in(clause)):  # it reads a parameter as that is at the return
            with suppress(Unsupported):  # the callee is refused for it
                specifications.rely(lower, clause, premise)


def _take_back_arrays(lower: FunctionLowerer, node: n.Call, arguments: dict[str, Argument], summary: Summary) -> None:
    for name, final in summary.written_parameters.items():
        given = arguments[name]
        named = declarations.resolve(lower, given.node)
        if final and isinstance(named, Variable) and named.declared_in is not None:
            cells = final if named.type.base == final.type.base else final.cells  # an array that was passed as a slice
            lower.store(named, Value(named.type, cells.leaves))
            lower.wrote_cells(named, node)
        else:
            lower.wrote_cells(given.sources[0], node)
    for variable in sorted(summary.used_storage, key=lambda variable: variable.name):
        lower.sharing.group(variable)
        if variable in summary.written_storage:
            lower.wrote_cells(variable, node)
        if variable in summary.returned_storage:
            lower.sharing.read(variable)


def _note_result(lower: FunctionLowerer, result: Value, summary: Summary, keys: tuple[Term | None, ...]) -> None:
    """So that `modifies` can name a key that a helper gives."""
    assert summary.result
    passed = {parameter: key for parameter, key in zip(summary.parameters, keys, strict=True) if key is not None}
    for leaf, term in zip(result.leaves, summary.result.leaves, strict=True):
        if all(variable in passed or variable is WORLD for variable in t.free_variables(term)):
            lower.note_fixed(leaf, normalize(t.substitute(term, passed)))
