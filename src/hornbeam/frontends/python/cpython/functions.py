"""A whole function: its parameters, its contracts and its body."""

from __future__ import annotations

import ast
from typing import NamedTuple

from hornbeam.frontends.python.cpython import attributes, fresh, inputs, invoking, refinements, statements, variables
from hornbeam.frontends.python.cpython.conversions import typed
from hornbeam.frontends.python.cpython.layout import BOXED, OUTER_FRAME, Kind, Layouts
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.powers import with_tallies
from hornbeam.frontends.python.cpython.target import CPythonTarget
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.interface import Contract, Semantics
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Term


class Lowered(NamedTuple):
    function: ir.Function
    invoked: set[tuple[ast.AST, FunctionInfo]]
    """Each node that became a `Call`, with its callee."""
    receiver: Term | None
    """The parameter that is the `self` of a method."""
    objects: dict[Term, ClassInfo]
    """The parameters that are objects of one class of the project."""


def lower_function(semantics: Semantics, layouts: Layouts, function: FunctionInfo) -> Lowered:
    lower = Lowering(semantics, layouts, function, CPythonTarget)
    node, signature = function.node, semantics.signature(function)
    line = lower.line = 1 if isinstance(node, ast.Module) else node.lineno
    result_type = invoking.result_type(lower, function)
    lower.result = t.var("#result", t.INT if invoking.is_boxed(result_type) else lower.sort_of(result_type))
    with lower.capture() as entry:
        variables.track_bound(lower)
        parameters, given = _parameters(lower)
        _preconditions(lower, given)
    if signature.receiver and signature.receiver in given:
        for binding in (each for each in given if each is not signature.receiver):
            attributes.keep_apart(lower, given[signature.receiver], given[binding])
    if function.is_generator or function.is_async:
        lower.unmodelled("whatever runs before its first turn", handed=lower.references(given.values()))
    with lower.block(ir.RETURN):
        if isinstance(node, ast.Lambda):
            statements.return_(lower, lower.value(node.body), node)
        else:
            lower.control.statements(step for step in node.body if step not in signature.preconditions)
            statements.fall_off(lower)
    for contract in signature.contracts:
        if contract.kind is ir.ClaimKind.ENSURES:
            _contract(lower, contract, given, _result(lower))
    if lower.frame is not None:
        entry[:0] = [ir.New(lower.frame), ir.Store(lower.frame, OUTER_FRAME, lower.outer_frame)]
    if lower.call_identity is not None:
        entry.insert(0, ir.Choose(lower.call_identity))
    if not variables.is_nested(function):
        entry.insert(0, ir.Assign(lower.outer_frame, t.ZERO))
    # Each call repeats the statements that lead up to the preconditions, so without any they are part of the body.
    has_preconditions = any(isinstance(step, ir.Check) and step.precondition for step in ir.walk(entry))
    body = with_tallies(lower, lower.body)
    requires, body = (entry, body) if has_preconditions else ([], entry + body)
    lowered = ir.Function(
        function.key,
        function.name,
        line,
        tuple(parameters),
        inputs.shapes(lower),
        requires,
        body,
        lower.result,
        ir.Shape(ir.ShapeKind.OPAQUE) if invoking.is_boxed(result_type) else inputs.shape_of(lower, result_type),
        claims=_claims(lower, [*requires, *body]),
        spell_call=inputs.speller(lower),
        is_runnable=False,
        gives_nothing=result_type == ty.NONE,
        never_assigned=tuple(
            sorted({each.name for each in function.bindings if not each.writes} - {p.name for p in given})
        ),
        is_opaque=function.is_generator or function.is_async or (signature.is_cached and not _is_pure(lower, body)),
    )
    receiver = given[signature.receiver].term if signature.receiver in given else None
    instances = [(value.term, value.type) for value in given.values() if isinstance(value.type, ty.Instance)]
    objects = {term: type_.cls for term, type_ in instances if lower.layouts(type_).kind is Kind.OBJECT}
    return Lowered(lowered, lower.invoked, receiver, objects)


def _parameters(lower: Lowering) -> tuple[list[Term], dict[Binding, Value]]:
    terms = [lower.outer_frame] if variables.is_nested(lower.function) else []
    given, node = {}, lower.function.node
    for binding, type_ in zip(lower.function.parameters, lower.semantics.signature(lower.function).types, strict=True):
        own = [lower.temporary(lower.sort_of(type_), binding.name)]
        own += [lower.temporary(BOOL, f"({binding.name} is None)")] if ty.allows_none(type_) else []
        terms += own
        given[binding] = typed(lower, own[0], type_, *own[1:])
        is_gathered = not isinstance(node, ast.Module) and node.args.kwarg in binding.writes  # each call makes it anew
        variables.write(lower, binding, fresh.own_copy(lower, given[binding]) if is_gathered else given[binding])
    return terms, given


def _preconditions(lower: Lowering, given: dict[Binding, Value]) -> None:
    signature = lower.semantics.signature(lower.function)
    for (binding, value), type_ in zip(given.items(), signature.types, strict=True):
        written = next((node for node in binding.writes if isinstance(node, ast.arg)), None)
        if written and refinements.is_refined(type_):
            refinements.claim(lower, value, type_, written, binding.name, ir.ClaimKind.REQUIRES)
    for contract in signature.contracts:
        if contract.kind is ir.ClaimKind.REQUIRES:
            _contract(lower, contract, given, None)
    for assertion in signature.preconditions:
        lower.line = assertion.lineno
        lower.emit(ir.Mark(assertion.lineno))
        statements.assertion(lower, assertion, is_precondition=True)


def _result(lower: Lowering) -> Value:
    type_ = invoking.result_type(lower, lower.function)
    if invoking.is_boxed(type_):
        return variables.read_field(lower, lower.result, BOXED, type_)
    return typed(lower, lower.result, type_)


def _contract(lower: Lowering, contract: Contract, given: dict[Binding, Value], result: Value | None) -> None:
    """The lambda is read in place, with its parameters standing for the arguments and the result."""
    test, subjects = contract.test, contract.subjects
    values = [given.get(subject) if subject else result for subject in subjects or ()]
    if isinstance(test, ast.Lambda) and subjects is not None and None not in values:
        lower.scope = lower.semantics.function(test)
        lower.substitutes = {name: value for name, value in zip(lower.scope.parameters, values, strict=True) if value}
        holds = lower.control.condition(test.body)
        lower.scope, lower.substitutes = lower.function, {}
    else:
        (holds,) = lower.unmodelled("a contract of this form", [BOOL], lower.references(given.values()))
    site = lower.site(test.body if isinstance(test, ast.Lambda) else test, contract.kind)
    lower.emit(ir.Check(holds, site, Error.AssertionError.value, precondition=contract.kind is ir.ClaimKind.REQUIRES))


def _claims(lower: Lowering, body: ir.Body) -> tuple[ir.ListedClaim, ...]:
    """A claim that could not be stated on some path loses the checks of its other paths, and so stays open."""
    for step in ir.walk(body):
        if isinstance(step, ir.Check) and step.site and step.site.claim in lower.given_up:
            step.site = None
    claims = []
    for listed in lower.semantics.claims(lower.function):
        fallback = (_why_unstated(listed.site.kind), "")
        reason, advice = lower.given_up.get(listed.site, fallback)
        claims.append(ir.ListedClaim(listed.site, listed.is_caught, reason, advice))
    return tuple(claims)


def _why_unstated(kind: ir.ClaimKind) -> str:
    if kind is ir.ClaimKind.REQUIRES:
        return "a function with preconditions may be called from here in a way that is not followed"
    return "it stands in a construct that has no model"


def _is_pure(lower: Lowering, body: ir.Body) -> bool:
    """Whether an earlier result for the same arguments is as good as running the body again."""
    if not lower.layouts(invoking.result_type(lower, lower.function)).is_inert:
        return False
    steps = list(ir.walk(body))
    reads = t.subterms(*[term for step in steps for term in ir.operands(step)])
    reads_state = any(part.op in (ProgramOp.LOAD, ProgramOp.ITEM) and not part.value.is_constant for part in reads)
    return not reads_state and not any(isinstance(step, ir.Call) or lower.has_effect(step) for step in steps)


def unreadable(semantics: Semantics, layouts: Layouts, function: FunctionInfo, reason: str) -> Lowered:
    """A function that may do anything, and whose claims are all open."""
    lower = Lowering(semantics, layouts, function, CPythonTarget)
    type_ = invoking.result_type(lower, function)
    parameters, _ = _parameters(lower)
    (result,) = lower.unmodelled(reason, [t.INT if invoking.is_boxed(type_) else lower.sort_of(type_)], parameters)
    line = 1 if isinstance(function.node, ast.Module) else function.node.lineno
    claims = tuple(ir.ListedClaim(listed.site, listed.is_caught, reason) for listed in semantics.claims(function))
    requires: ir.Body = []
    if semantics.signature(function).preconditions:  # its callers must not pass for having met them
        site = lower.site(semantics.signature(function).preconditions[0], ir.ClaimKind.ASSERT)
        requires = [ir.Choose(holds := lower.temporary(BOOL)), ir.Check(holds, site, ir.ABORT, precondition=True)]
    shapes = inputs.shapes(lower)
    lowered = ir.Function(
        function.key, function.name, line, tuple(parameters), shapes, requires, lower.body[-1:], result, claims=claims
    )
    return Lowered(lowered, set(), None, {})
