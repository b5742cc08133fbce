"""`raise`, `try` and `with`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from hornbeam.frontends.python import builtin_functions, errors, targets
from hornbeam.frontends.python import types as ty
from hornbeam.frontends.python.context import Context, Finally, meet
from hornbeam.frontends.python.modules import Declared
from hornbeam.frontends.python.values import PURE
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term


def raise_(lower: Context, node: ast.Raise) -> None:
    raised = node.exc
    named = raised.func if isinstance(raised, ast.Call) and not raised.keywords else raised
    exception = errors.builtin_exception("builtins." + lower.builtin(named)) if named else None
    if raised is None and lower.handling:
        code = lower.handling[-1]
    elif exception and errors.number_of(exception) != errors.FOREIGN and node.cause is None:
        builtin_functions.discard(lower, raised.args if isinstance(raised, ast.Call) else [])
        code = t.const(errors.number_of(exception))
    else:
        values = lower.expressions(filter(None, [raised, node.cause]))
        code = lower.unknown("an exception", ty.INT, values).term
    lower.emit(ir.Raise(code))
    lower.bound = None


def _guarded(lower: Context, body: Callable[[], None], handler: Callable[[Term], None]) -> None:
    code = lower.variable()
    with lower.capture() as protected:
        body()
    with lower.capture() as handling:
        handler(code)
    lower.emit(ir.Try(protected, code, handling, t.eq(code, errors.STRAY)))


def _with_cleanup(lower: Context, body: Callable[[], None], cleanup: Callable[[], None]) -> None:
    frame = Finally(lower.label(), lower.variable(), [])
    error, before = lower.variable(), lower.bound

    def remember(code: Term) -> None:
        lower.assign(frame.how, -1)
        lower.assign(error, code)

    lower.assign(frame.how, 0)
    lower.jumps.append(frame)
    with lower.block(frame.label):
        _guarded(lower, body, remember)
    lower.jumps.pop()
    after, lower.bound = lower.bound, before
    handling, lower.handling = lower.handling, []  # a bare `raise` here may mean either of two exceptions
    cleanup()
    lower.handling, cleaned = handling, lower.bound
    with lower.when(t.eq(frame.how, -1)):
        lower.emit(ir.Raise(error))
    for number, (label, returned) in enumerate(frame.jumps, 1):
        with lower.when(t.eq(frame.how, number)):
            lower.bound = cleaned
            lower.leave(label, returned)
    lower.bound = after | cleaned if after is not None and cleaned is not None else None


def try_(lower: Context, node: ast.Try | ast.TryStar) -> None:
    if node.finalbody:
        _with_cleanup(lower, lambda: _try_except(lower, node), lambda: lower.statements(node.finalbody))
    else:
        _try_except(lower, node)


def _try_except(lower: Context, node: ast.Try | ast.TryStar) -> None:
    if not node.handlers:
        lower.statements(node.body)
        return
    before = lower.bound
    ends: list[set[str] | None] = []

    def handle(code: Term) -> None:
        finished = lower.bound
        lower.handling.append(code)
        for handler in node.handlers:
            lower.bound = before
            grouped = isinstance(node, ast.TryStar)  # several handlers may run, and the rest may still be raised
            with lower.when(
                lower.unknown("`except*`", ty.BOOL).term if grouped else _matches(lower, code, handler.type)
            ):
                if handler.name:
                    lower.store(handler.name, lower.opaque(ty.UNKNOWN))
                if grouped:
                    _guarded(lower, lambda body=handler.body: lower.statements(body), lambda code: None)  # type: ignore[misc]
                else:
                    lower.statements(handler.body)
                    lower.emit(ir.Exit(handled))
                ends.append(lower.bound)
        lower.handling.pop()
        if isinstance(node, ast.TryStar):
            lower.exit_if(lower.unknown("`except*`", ty.BOOL).term, handled)
        lower.emit(ir.Raise(code))
        lower.bound = finished

    with lower.block() as handled:
        _guarded(lower, lambda: lower.statements(node.body), handle)
        lower.statements(node.orelse)
    lower.bound = meet(lower.bound, *ends)


def _matches(lower: Context, code: Term, caught: ast.expr | None) -> Term:
    known, may_match = t.FALSE, t.FALSE
    for part in caught.elts if isinstance(caught, ast.Tuple) else [caught]:
        exception = errors.builtin_exception("builtins." + lower.builtin(part)) if part else BaseException
        if exception is BaseException:
            return t.TRUE
        if exception:
            known |= errors.is_subclass(code, exception)
            may_match |= errors.is_foreign(code) & ~(t.eq(code, errors.STRAY) & (exception in errors.NEVER_STRAY))
        elif part and isinstance(lower.meaning(part), Declared):  # a class of ours is no base of a builtin one
            may_match |= errors.is_foreign(code)
        elif part:
            lower.escape(lower.expression(part))
            may_match = t.TRUE
    with lower.when(may_match & ~known):
        chosen = lower.unknown("the class of an exception", ty.BOOL, (), PURE)
    return known | (may_match & chosen.term)


def with_(lower: Context, node: ast.With | ast.AsyncWith, position: int = 0) -> None:
    if position == len(node.items):
        lower.statements(node.body)
        return
    item, before = node.items[position], lower.bound
    reason = f"the context manager {lower.brief(item.context_expr)}"
    entered = lower.unknown(reason, handed=[lower.expression(item.context_expr)])

    def body() -> None:
        if item.optional_vars:
            targets.assign(lower, item.optional_vars, entered)
        with_(lower, node, position + 1)

    def swallow(code: Term) -> None:
        with lower.when(lower.unknown(reason, ty.BOOL).term):
            lower.emit(ir.Raise(code))

    def leave() -> None:
        lower.unknown(reason)

    _with_cleanup(lower, lambda: _guarded(lower, body, swallow), leave)
    lower.bound = before if lower.bound is None else lower.bound
