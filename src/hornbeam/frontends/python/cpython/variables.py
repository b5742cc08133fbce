"""Reading and writing variables: locals, the cells that nested functions share, and those of modules and classes."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.cpython import constants
from hornbeam.frontends.python.cpython.conversions import any_value, assign, convert, may_be_none, typed
from hornbeam.frontends.python.cpython.layout import OUTER_FRAME, none_flags
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import GLOBALS, Field, as_integer, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Term


def is_module(function: FunctionInfo) -> bool:
    return isinstance(function.node, ast.Module)


def is_nested(function: FunctionInfo) -> bool:
    """Such a function is given the frame of the one around it, before its arguments."""
    return function.parent is not None and not is_module(function.parent)


def own_frame(lower: Lowering) -> Term:
    if lower.frame is None:
        lower.frame = lower.temporary()
    return lower.frame


def frame_for(lower: Lowering, function: FunctionInfo) -> Term:
    """What a function that is defined here keeps."""
    return own_frame(lower) if is_nested(function) else lower.choose()


def read_field(lower: Lowering, owner: Term, field: Field, type_: Type) -> Value:
    return typed(lower, load(owner, field), type_, load(owner, none_flags(field)))


def write_field(lower: Lowering, owner: Term, field: Field, declared: Type, value: Value) -> None:
    value = convert(lower, constants.stored(lower, value), declared)
    if may_be_none(declared):
        lower.emit(ir.Store(owner, none_flags(field), as_integer(lower.none_flag(value))))
    lower.emit(ir.Store(owner, field, as_integer(value.term)))


def is_local(lower: Lowering, binding: Binding) -> bool:
    """Whether no other function can see it."""
    is_shared = binding.is_captured or binding.is_written_elsewhere or binding.function is not lower.function
    return not is_shared and (not is_module(binding.function) or binding.scope is ScopeKind.COMPREHENSION)


def is_fixed(binding: Binding) -> bool:
    """Whether it is a parameter that is never assigned."""
    return bool(binding.writes) and all(isinstance(write, ast.arg) for write in binding.writes)


def _cell(lower: Lowering, binding: Binding) -> tuple[Term, Field]:
    """Where a variable lives that other functions can see."""
    owner = binding.function
    # While one of the two is suspended, its owner may go on and assign it.
    suspends = any(function.is_generator or function.is_async for function in (owner, lower.function))
    mutable = binding.is_written_elsewhere or (owner is not lower.function and suspends and not is_fixed(binding))
    field = Field(f"{binding.name}#{owner.key}#{_number(binding)}", mutable=mutable)
    if is_module(owner):
        return GLOBALS, field
    if owner is lower.function:
        return own_frame(lower), field
    frame, enclosing = lower.outer_frame, lower.function.parent
    while enclosing is not owner:
        if enclosing is None:  # of a class inside a function, which each call of that makes anew
            return any_value(lower, f"the variable `{binding.name}`", ty.UNKNOWN).term, field._replace(mutable=True)
        frame, enclosing = load(frame, OUTER_FRAME), enclosing.parent
    return frame, field


def _number(binding: Binding) -> int:
    """Tells apart a function's variables of one name."""
    if binding.scope in (ScopeKind.FUNCTION, ScopeKind.MODULE):
        return 0
    return 1 + [other for other in binding.function.bindings if other.name == binding.name].index(binding)


def local(lower: Lowering, binding: Binding) -> Value:
    if binding not in lower.variables:
        type_ = lower.semantics.declared_type(binding)
        type_ = ty.UNKNOWN if type_ == ty.NEVER else type_
        suffix = f"#{number}" if (number := _number(binding)) else ""
        is_none: Term | None = None if may_be_none(type_) else t.FALSE
        if ty.allows_none(type_):
            is_none = t.var(f"({binding.name} is None){suffix}", BOOL)
        lower.variables[binding] = Value(t.var(binding.name + suffix, lower.sort_of(type_)), type_, is_none)
        if is_fixed(binding):  # then no use of `self` needs a copy
            lower.settle(lower.variables[binding])
    return lower.variables[binding]


def read(lower: Lowering, binding: Binding) -> Value:
    if binding in lower.substitutes:
        return lower.substitutes[binding]
    if not is_local(lower, binding):
        return read_field(lower, *_cell(lower, binding), lower.semantics.declared_type(binding))
    value = local(lower, binding)
    return lower.held(value) if binding in lower.assigned_in_expressions else value


def write(lower: Lowering, binding: Binding, value: Value) -> None:
    if is_local(lower, binding):
        assign(lower, local(lower, binding), constants.stored(lower, value))
    else:
        write_field(lower, *_cell(lower, binding), lower.semantics.declared_type(binding), value)
    if binding.scope is ScopeKind.CLASS:
        lower.escape([value])
    set_bound(lower, binding, is_bound=True)


def set_bound(lower: Lowering, binding: Binding | None, *, is_bound: bool) -> None:
    if binding in lower.bound_flags:
        lower.assign(lower.bound_flags[binding], is_bound)


def track_bound(lower: Lowering) -> None:
    """Give a flag to each of the function's own variables that may be read without a value."""
    for node, kinds in lower.listed.items():
        binding = lower.semantics.binding(node) if ir.ClaimKind.INITIALIZED in kinds else None
        is_own = binding and binding.function is lower.function and not binding.is_written_elsewhere
        if binding and is_own and binding not in lower.bound_flags and binding.scope is not ScopeKind.COMPREHENSION:
            lower.bound_flags[binding] = lower.variable(BOOL, f"({binding.name!r} in locals())")
            set_bound(lower, binding, is_bound=False)


def check_bound(lower: Lowering, node: ast.Name) -> None:
    if not lower.is_listed(node, ir.ClaimKind.INITIALIZED):
        return
    binding = lower.semantics.binding(node)
    if binding in lower.bound_flags:
        lower.check(node, ir.ClaimKind.INITIALIZED, lower.bound_flags[binding], Error.UnboundLocalError)
    elif binding is None:
        reason = f"`{node.id}` is defined nowhere in this file"
        lower.give_up(node, reason, f"define or import `{node.id}`", ir.ClaimKind.INITIALIZED)
    else:
        reason = f"whether `{node.id}` has a value by now depends on other code"
        lower.give_up(node, reason, f"give `{node.id}` a first value", ir.ClaimKind.INITIALIZED)
