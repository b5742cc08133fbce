"""Where a method must have its object's invariant in order: wherever code that assumes it may run next."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, ProgramOp
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Op, Term
from hornbeam.verify.reads import Read, Reads, Topic


def runs_code(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Call) or _runs_unknown_code(statement)


def _runs_unknown_code(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Unknown) and (statement.writes is None or statement.may_read)


class Observers:
    """Which calls can lead to a function that assumes a class's invariant."""

    def __init__(self, surroundings: Reads) -> None:
        self._surroundings = surroundings
        self._direct: dict[str, tuple[bool, list[str]]] = {}
        self._known: dict[tuple[str, Encapsulation], tuple[bool, set[Read]]] = {}

    def may_observe(self, statement: ir.Statement, rule: Encapsulation) -> bool:
        if not isinstance(statement, ir.Call):
            return _runs_unknown_code(statement)
        if (statement.callee, rule) not in self._known:
            with self._surroundings.collected() as reads:
                self._known[statement.callee, rule] = self._leads_to_observer(statement.callee, rule), reads
        may_observe, reads = self._known[statement.callee, rule]
        self._surroundings.note_again(reads)
        return may_observe

    def _leads_to_observer(self, start: str, rule: Encapsulation) -> bool:
        reached, seen = [start], {start}
        for key in reached:
            self._surroundings.note(Topic.CODE, key)
            if key not in self._direct:
                function = self._surroundings.function(key)
                is_unbounded = any(map(_runs_unknown_code, ir.walk(function.requires, function.body)))
                self._direct[key] = is_unbounded, ir.callees(function.requires, function.body)
            is_unbounded, callees = self._direct[key]
            if is_unbounded or key in rule.writers or rule in self._surroundings.subjects(key).values():
                return True
            reached += [callee for callee in callees if callee not in seen]
            seen.update(callees)
        return False


def with_checks(
    body: ir.Body,
    receiver: Term,
    invariant: Term,
    check: Callable[[Term], ir.Check],
    may_observe: Callable[[ir.Statement], bool],
    *,
    is_new: bool,
) -> ir.Body:
    """A method's body with a check at its return, at each error that leaves it, and before each observer.

    `check` is given the condition under which the invariant need not hold. Nobody can see an object that `is_new`
    until it has been handed on.
    """
    is_seen, numbers = not is_new, count()
    names = _names_for(receiver, body)
    was_handed = t.var("#handed", t.BOOL)  # an error before then leaves no object behind

    def hands_on(statement: ir.Statement) -> bool:
        return any(_may_be(term, names) for step in ir.walk([statement]) for term in _handed(step))

    def checked(statements: ir.Body) -> ir.Body:
        nonlocal is_seen
        result: ir.Body = []
        for statement in statements:
            if not is_seen and (isinstance(statement, ir.Loop) or not ir.children(statement)):
                is_seen = hands_on(statement)
            if is_new and not ir.children(statement) and hands_on(statement):
                result.append(ir.Assign(was_handed, t.TRUE))
            if not (is_seen and may_observe(statement)):
                result.append(ir.with_bodies(statement, checked))
            elif is_new and not (isinstance(statement, ir.Unknown) and hands_on(statement)):
                # The writers that it may run keep the invariant. Unknown code that is given the object may build it.
                code = t.var(f"#failed{next(numbers)}")
                kept = ir.Try([statement], code, [ir.Assume(invariant), ir.Raise(code)])
                result += [check(t.FALSE), kept, ir.Assume(invariant)]
            else:
                result += [check(t.FALSE), statement]
        return result

    inner = checked(body)
    if is_seen:
        # An interrupt or a lack of memory can strike anywhere, and no class could keep anything true against that.
        code = t.var("#escaping")
        guards = [s for s in ir.walk(body) if isinstance(s, ir.Try) and s.stray is not None]
        is_stray = next((t.substitute(s.stray, {s.code: code}) for s in guards if s.stray is not None), t.FALSE)
        inner = [ir.Try(inner, code, [check(is_stray | ~was_handed if is_new else is_stray), ir.Raise(code)])]
        inner[:0] = [ir.Assign(was_handed, t.FALSE)] if is_new else []
    return [*(_made_anew(receiver, body) if is_new else []), *inner, check(t.FALSE)]


def _made_anew(receiver: Term, body: ir.Body) -> ir.Body:
    """The object is no other that the constructor can see. Its fields may have been given any values already."""
    terms = [statement.value for statement in ir.walk(body) if isinstance(statement, ir.Assign)]
    names = _names_for(receiver, body)
    reads: dict[Field, None] = {
        part.value: None for part in t.subterms(*terms) if part.op is ProgramOp.LOAD and part.args[0] in names
    }
    return [ir.New(receiver), *(ir.Forget(receiver, field, False) for field in reads if not field.is_constant)]


def _names_for(receiver: Term, body: ir.Body) -> set[Term]:
    """The variables that may hold it."""
    copies = [statement for statement in ir.walk(body) if isinstance(statement, ir.Assign)]
    names, size = {receiver}, 0
    while size < (size := len(names)):
        names.update(copy.target for copy in copies if _may_be(copy.value, names))
    return names


def _may_be(term: Term, names: set[Term]) -> bool:
    return any(_may_be(case, names) for case in term.args[1:]) if term.op is Op.ITE else term in names


def _handed(statement: ir.Statement) -> tuple[Term, ...]:
    match statement:
        case ir.Call():
            return statement.arguments
        case ir.Unknown():
            return statement.handed
        case ir.Forget():
            return statement.holds
        case ir.Store() | ir.StoreItem() | ir.Fill():
            return (statement.value,)
    return ()
