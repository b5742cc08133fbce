"""Symbolic execution of a function without calls. It passes each loop once, with what the loop changes unknown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from hornbeam.encode.aliasing import Aliasing, Sites
from hornbeam.encode.flow import Cut, Fact, Origin, State, join
from hornbeam.encode.heap import ITEMS, Havoc, Head, Memory, Place, Write, may_be_among
from hornbeam.encode.operators import NotExpressible, Operators
from hornbeam.encode.pruning import Pruned, pruned
from hornbeam.encode.spans import Spans
from hornbeam.encode.symbols import Symbols
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, ProgramOp, display_name, load
from hornbeam.logic import terms as t
from hornbeam.logic.linear import linear, normalize, sum_of
from hornbeam.logic.terms import BOOL, INT, Op, Term

_ERROR = t.var("#error")
_FIRST_LOOP_ADDRESS = -(10**6)
_SMALL_VALUE = 12  # subterms; a temporary that holds fewer needs no symbol
# Faster to look up than members of their enumerations.
_VAR, _CONST, _ADD, _AND = Op.VAR, Op.CONST, Op.ADD, Op.AND
_LOAD, _EVERY = ProgramOp.LOAD, ProgramOp.EVERY
_SPECIAL = frozenset({*ProgramOp, Op.SELECT, Op.MUL})


class Obligation(NamedTuple):
    """`goal` must hold whenever the facts do."""

    goal: Term
    facts: Fact
    origin: Origin
    caught: bool = False
    time: int = 0

    def roots(self, with_facts: bool) -> list[Term]:
        return [self.goal, *(fact.formula for fact in (self.facts.since() if with_facts else ()))]


class Summarised(NamedTuple):
    """The integers that go into a recursive call and come out of it."""

    callee: str
    arguments: tuple[Term, ...]


class Recalled(NamedTuple):
    """Another state of a loop's head: the first half of the arguments there equals the second half here."""

    cut: Cut
    parting: int
    arguments: tuple[Term, ...]


class Execution:
    operators_type = Operators
    forgets_scans = True
    prunes = True

    def __init__(
        self, function: ir.Function, body: ir.Body, functions: Callable[[str], ir.Function], trusting: bool = True
    ) -> None:
        """Preconditions that nothing enforces, and what is owed, are assumed only when `trusting`."""
        self.function, self.body, self.functions, self.trusting = function, body, functions, trusting
        self.symbols = symbols = Symbols()
        self.spans = Spans(symbols)
        self.aliasing = Aliasing(function.parameters, body)
        self.memory = Memory(symbols, self.aliasing)
        self.obligations: dict[ir.Site, Obligation] = {}
        self.unreachable: set[ir.Site] = set()
        """The checks that were passed over because no path leads to them."""
        self.assumptions: dict[ir.Site, Obligation] = {}
        """What is taken on the author's word, with what was known before it."""
        self.cuts: dict[Head, Cut] = {}
        self.cut_of: dict[Term, Cut] = {}
        self.calls: dict[Term, Summarised | Recalled] = {}
        """Boolean symbols that are true where a recursive call has returned, or a state has been recalled."""
        self.blockers: list[tuple[int, str]] = []
        """What a run cannot pass, and when."""
        self.results: dict[Term, str] = {}
        """The symbols that stand for the result of a call, each with its callee."""
        self.stand_ins: dict[str, ir.Unknown] = {}
        """The unknowns that stand for calls, which deep linking could see into, by their reasons."""
        self.owed_places: set[ir.Place] = set()
        """Those of the claims that it has assumed ahead of their proofs."""
        self.advice: dict[str, str] = {}
        """For the reason of an unknown, what to write to make it known."""
        self.marks: list[tuple[int, int]] = []
        """When each source statement began, and its line."""
        self._operators = self.operators_type(symbols)
        self._exits: defaultdict[str, list[State]] = defaultdict(list)
        self._handlers: list[tuple[ir.Try, list[State]]] = []
        self._turning: list[tuple[Cut, State]] = []
        self._bound: dict[Term, Term] = {}
        self._made_at: dict[Term, Sites] = {}
        """For the symbol of a new object, its own site, by whichever variables and fields it is reached."""
        self._steps = _steps_of(type(self))  # type: ignore[arg-type]
        # IR that is never run has much that only some callers read, such as the characters of each string.
        kept = [*function.parameters, *([] if function.result is None else [function.result])]
        self._pruned = pruned(body, kept) if self.prunes and not function.is_runnable else Pruned(set(), {})
        self.inputs = {parameter: symbols.fresh(parameter.sort, label=parameter) for parameter in function.parameters}
        self.start = State(dict(self.inputs), self.memory.start, Fact(None, t.TRUE, 0, False, None), None)
        self.admitted = self.start.facts
        """What is known once the preconditions have been assumed."""
        self.end = self._run(body, self.start.copy())

    def obligation(self, site: ir.Site) -> Obligation | None:
        """None if execution neither met the check nor passed over it as unreachable."""
        return self.obligations.get(site) or (self._nowhere if site in self.unreachable else None)

    @cached_property
    def _nowhere(self) -> Obligation:
        return Obligation(t.FALSE, Fact(self.start.facts, t.FALSE, 0, True, None), None)

    # Expressions

    def term(self, expression: Term, state: State, done: dict[Term, Term] | None = None) -> Term:
        """`done` has the parts of one expression that have been encoded so far."""
        if expression.op is _VAR:
            return self._bound[expression] if expression in self._bound else state.value(expression)
        if expression.op is _CONST:
            return expression
        done = {} if done is None else done
        if expression not in done:
            done[expression] = self._compound(expression, state, done)
        return done[expression]

    def _compound(self, part: Term, state: State, done: dict[Term, Term]) -> Term:
        op = part.op
        if op is _EVERY:
            return self._every(part, state)
        args = [self.term(arg, state, done) for arg in part.args]
        if op not in _SPECIAL:
            return t.rebuild(part, args)
        if op is _LOAD:
            return self.memory.read(state.heap, self._place(part.value, part.sort, part.args[0], args[0]))
        if op in (ProgramOp.ITEM, ProgramOp.ITEMS):
            items = self.memory.read(state.heap, self._place(part.value, ITEMS, part.args[0], args[0]))
            if op is ProgramOp.ITEMS:
                return items
            return (self.memory.entry if part.value.is_keyed else self.memory.element)(items, args[1])
        if op is Op.SELECT:
            return self.memory.element(*args)
        if op is ProgramOp.APPLY:
            return self._operators.encode(part.value, *args)
        return self._operators.product(*args) if op is Op.MUL else t.rebuild(part, args)

    def _place(self, field: Field, sort: t.Sort, expression: Term, reference: Term) -> Place:
        reference = self.symbols.name(reference)
        return Place(field, sort, reference, self._made_at.get(reference) or self.aliasing.owners(expression))

    def _under_binder(self, index: Term, expression: Term, state: State) -> tuple[Term, Term]:
        self._bound[index] = variable = t.var(f"k{len(self._bound)}")
        try:
            return variable, self.term(expression, state)
        finally:
            del self._bound[index]

    def _every(self, quantifier: Term, state: State) -> Term:
        index, low, high, body = quantifier.args
        try:
            inside = t.implies((low <= index) & (index < high), _from(index, low, body))
            variable, holds = self._under_binder(index, inside, state)
        except NotExpressible:
            if self._bound:
                raise
            return self.symbols.fresh(BOOL, reason="a bit operation on each element")
        return t.forall([variable], holds)

    # Statements

    def _run(self, body: ir.Body, state: State | None) -> State | None:
        (unread, expiring), steps, symbols = self._pruned, self._steps, self.symbols
        for position, statement in enumerate(body):
            if state is None:
                self.unreachable.update(s.site for s in ir.walk(body[position:]) if isinstance(s, ir.Check) and s.site)
                break
            if statement not in unread:
                symbols.now += 1
                state = steps[type(statement)](self, statement, state)
                if state and statement in expiring:
                    for temporary in expiring[statement]:
                        state.values.pop(temporary, None)
        return state

    def _knowing(
        self, state: State, formula: Term, decision: bool = False, site: ir.Site | None = None
    ) -> State | None:
        if formula is t.FALSE and decision:
            return None
        for part in [formula] if decision and formula.op is not _AND else t.conjuncts(formula):
            if part is not t.TRUE:
                state.facts = Fact(state.facts, part, self.symbols.now, decision, site)
        return state

    def _join(self, states: list[State | None]) -> State | None:
        self.symbols.now += 1
        return join([state for state in states if state], self.symbols)

    def _throw(self, state: State, when: Term, code: Term) -> None:
        if self._handlers and (thrown := self._knowing(state.copy(), when, decision=True)):
            thrown.values[_ERROR] = code
            self._handlers[-1][1].append(thrown)

    def _may_throw(self, state: State, stray: bool = False) -> State:
        """Fork off a path on which an error strikes here."""
        if not self._handlers:
            return state
        pattern = next(((s.code, s.stray) for s, _ in self._handlers if s.stray is not None), None)
        if pattern or not stray:
            strikes, code = self.symbols.fresh(BOOL), self.symbols.fresh(INT)
            if stray and pattern:
                self.symbols.constrain(code, t.substitute(pattern[1], {pattern[0]: code}))
            self._throw(state, strikes, code)
            self._knowing(state, t.not_(strikes), decision=True)
        return state

    def _show(self, show: ir.Show, state: State) -> State:
        return state

    def _mark(self, mark: ir.Mark, state: State) -> State:
        self.marks.append((self.symbols.now, mark.line))
        return state

    def _assign(self, assign: ir.Assign, state: State) -> State:
        value = self.term(assign.value, state)
        if value.op is _ADD and len(set(value.args)) < len(value.args):  # or `a + a + ...` would grow without end
            value = sum_of(linear(value))
        if not display_name(assign.target):
            state.values[assign.target] = (
                value if not value.args or t.size(value) < _SMALL_VALUE else self.symbols.name(value)
            )
            return state
        state.values[assign.target] = symbol = (
            value if not value.args or t.has_quantifier(value) else self.symbols.name(value)
        )
        if symbol in self.symbols.definitions or symbol in self.memory.values:
            self.symbols.labels.setdefault(symbol, assign.target)
        return self._may_throw(state, stray=True)

    def _check(self, check: ir.Check, state: State) -> State | None:
        condition = self.term(check.condition, state)
        caught = bool(self._handlers) and check.error != ir.ABORT
        if check.site and not check.precondition:
            self._oblige(check.site, Obligation(condition, state.facts, state.origin, caught, self.symbols.now))
        if not check.enforced and not (check.precondition and self.trusting):
            return state
        self._throw(state, t.not_(condition) & caught, t.const(check.error))
        after = self._knowing(
            state, condition, decision=caught or (condition is t.FALSE and not check.site), site=check.site
        )
        self._know_order(check.condition, state, check.site)
        if check.precondition:
            self.admitted = state.facts
        return after

    def _oblige(self, site: ir.Site, obligation: Obligation) -> None:
        if site in self.obligations:  # a verdict covers all that its site checks, so a second must not hide the first
            raise ValueError(f"two checks have the same site, at line {site.line}")
        self.obligations[site] = obligation

    def _assume(self, assume: ir.Assume, state: State) -> State | None:
        if assume.owed and not self.trusting:
            return state
        if assume.if_unchanged is not None and not self._is_unchanged(assume, assume.if_unchanged, state):
            return state
        if assume.owed and assume.site:
            self.owed_places.add(assume.site.place)
        self._know_order(assume.condition, state, assume.site)
        condition = self.term(assume.condition, state)
        if assume.site and assume.site.kind == ir.ClaimKind.ASSUME:
            self.assumptions[assume.site] = Obligation(condition, state.facts, state.origin)
        return self._knowing(state, condition, site=assume.site)

    def _is_unchanged(self, assume: ir.Assume, watched: Term, state: State) -> bool:
        """Whatever a loop may change has, at its head, a symbol as young as the head."""
        cut = self._turning[-1][0] if self._turning else None
        if cut is None or assume not in cut.loop.body:  # its own loop is being unrolled
            return False
        return self.symbols.time(self.term(watched, state)) < cut.time

    def _know_order(self, condition: Term, state: State, site: ir.Site | None) -> None:
        for part in t.conjuncts(condition):
            if part.op is _EVERY and (ordered := _by_transitivity(*part.args)) is not None:
                outer, inner, formula = ordered
                self._bound[outer] = first = t.var("k0")
                with suppress(NotExpressible):
                    second, holds = self._under_binder(inner, formula, state)
                    self._knowing(state, t.forall([first, second], holds), site=site)
                del self._bound[outer]

    def _if(self, statement: ir.If, state: State) -> State | None:
        condition = self.term(statement.condition, state)
        then = self._run(statement.then, self._knowing(state.copy(), condition, decision=True))
        before, otherwise = state.facts, self._knowing(state, t.not_(condition), decision=True)
        if statement.is_bound and otherwise and self._turning:
            self._turning[-1][0].bound = otherwise.facts.since(before)
        return self._join([then, self._run(statement.otherwise, otherwise)])

    def _block(self, block: ir.Block, state: State) -> State | None:
        facts, origin = state.facts, state.origin
        after = self._run(block.body, state)
        after = self._join([*self._exits.pop(block.label, ()), after])
        # How a scan ended is of no use, and only clutters.
        if after and self.forgets_scans and ir.is_scan(block) and not self._handlers:
            after.facts, after.origin = facts, origin
        return after

    def _exit(self, statement: ir.Exit, state: State) -> None:
        self._exits[statement.label].append(state)

    def _loop(self, loop: ir.Loop, state: State) -> None:
        statements = list(ir.walk(loop.body))
        changed = {v: None for s in statements for v in ir.assigned(s) if v in state.values or display_name(v)}
        head = Head(state.heap, self.symbols.now, self._changes(statements))
        cut = Cut(loop, state, head, {self.symbols.fresh(v.sort, label=v): v for v in changed})
        self.cuts[head], self.memory.heads[head.time] = cut, head
        self.cut_of |= dict.fromkeys(cut.variables, cut)
        cut.values = state.values | {variable: symbol for symbol, variable in cut.variables.items()}
        self._begin_turn(cut)

    def _begin_turn(self, cut: Cut) -> None:
        turn = State(dict(cut.values), cut.heap, cut.entry.facts, cut)
        self.symbols.now += 1
        self._turning.append((cut, turn.copy()))
        cut.turn = self._run(cut.loop.body, self._may_throw(turn, stray=True))
        self._turning.pop()
        cut.end = self.symbols.now

    def _changes(self, statements: list[ir.Statement]) -> Callable[[Place], bool]:
        made = {statement.target for statement in statements if isinstance(statement, ir.New)}
        writes = [
            (s.field, self.aliasing.owners(s.reference), s.reference in made)
            for s in statements
            if isinstance(s, ir.HeapWrite) and not s.field.is_constant
        ]
        unknowns = {statement.writes for statement in statements if isinstance(statement, ir.Unknown)}
        definitions, exposed = self.symbols.definitions, self.aliasing.exposed

        def may_change(place: Place) -> bool:
            older = place.reference is not None and place.reference not in definitions
            older = older and place.reference is not None and not place.reference.args
            if any(f.overlaps(place.field) and sites & place.sites and not (new and older) for f, sites, new in writes):
                return True
            is_exposed = bool(place.sites & exposed)
            return is_exposed and any(may_be_among(place.field, written) for written in unknowns)

        return may_change

    def _choose(self, statement: ir.Choose | ir.New, state: State) -> State:
        state.values[statement.target] = value = self.symbols.fresh(statement.target.sort)
        self.memory.values.add(value)
        return state

    def _new(self, new: ir.New, state: State) -> State:
        if new.is_value:
            return self._choose(new, state)
        state.values[new.target] = reference = self.symbols.fresh(INT)
        self.memory.births[reference] = self.symbols.now
        self._made_at[reference] = self.aliasing.site_of(new)
        address = reference < _FIRST_LOOP_ADDRESS if self._turning else t.eq(reference, -len(self.memory.births))
        self.symbols.constrain(reference, address)
        return state

    def _write(self, statement: ir.HeapWrite, state: State, value: Term) -> State:
        place, value = self._target(statement, state), self.symbols.name(value)
        if statement.field.is_constant:
            assert place.reference is not None and place.reference in self.memory.values
            self.memory.constants[statement.field.name, place.reference] = value
            return state
        state.heap = Write(state.heap, self.symbols.now, place, value)
        is_visible = statement.field.mutable and isinstance(statement, ir.Store | ir.StoreItem)
        return self._may_throw(state, stray=True) if is_visible else state

    def _target(self, statement: ir.HeapWrite, state: State) -> Place:
        sort = statement.value.sort if isinstance(statement, ir.Store) else statement.field.sort
        sort = ITEMS if ir.writes_items(statement) else sort
        return self._place(statement.field, sort, statement.reference, self.term(statement.reference, state))

    def _store(self, store: ir.Store, state: State) -> State:
        value = self.term(store.value, state)
        if value in self.memory.births:  # an object that no variable holds is known by where it is kept
            self.symbols.labels.setdefault(value, load(self.term(store.reference, state), store.field))
        return self._write(store, state, value)

    def _store_item(self, store: ir.StoreItem, state: State) -> State:
        items = self.memory.read(state.heap, self._target(store, state))
        return self._write(store, state, t.store(items, self.term(store.index, state), self.term(store.value, state)))

    def _fill(self, fill: ir.Fill, state: State) -> State:
        try:
            items = self.memory.sequence(*self._under_binder(fill.index, fill.value, state))
        except NotExpressible:
            items = self.symbols.fresh(ITEMS, reason="an operation on each element")
        return self._write(fill, state, items)

    def _forget(self, forget: ir.Forget, state: State) -> State:
        value = self.memory.anything(self._target(forget, state), forget.reason)
        return self._write(forget, state, value)

    def _unknown(self, unknown: ir.Unknown, state: State) -> State | None:
        reason = f"{unknown.reason} at line {unknown.line}"
        if unknown.advice:
            self.advice[reason] = unknown.advice
        if unknown.callee:
            self.stand_ins[reason] = unknown
        self.blockers += [] if unknown.harmless or unknown.is_call else [(self.symbols.now, reason)]
        call = unknown.summary
        callee = self.functions(call.callee) if call else None
        inputs = self.summary_of(call.arguments, callee.shapes, state) if call and callee else ()
        self.symbols.now += 1
        if unknown.targets or unknown.writes != frozenset():
            state.heap = Havoc(state.heap, self.symbols.now, unknown.writes, reason, unknown)
            self.memory.havocs[self.symbols.now] = state.heap
        if unknown.raises:
            self._may_throw(state)
        for target in unknown.targets:
            state.values[target] = self.symbols.fresh(target.sort, reason=reason)
            if unknown.callee:
                self.results[state.values[target]] = unknown.callee
        if call and callee and call.target is not None:
            returned = self.symbols.fresh(BOOL)
            outputs = self.summary_of((call.target,), (callee.result_shape,), state)
            self.calls[returned] = Summarised(callee.key, (*inputs, *outputs))
            self._knowing(state, returned)
        return state

    def _recall(self, recall: ir.Recall, state: State) -> State | None:
        cut, head = self._turning[-1]
        values = [*(self.term(part, head) for part in recall.ours), *(self.term(part, state) for part in recall.theirs)]
        recalled = self.symbols.fresh(BOOL)
        self.calls[recalled] = Recalled(cut, self.symbols.time(state.value(recall.parting)), tuple(values))
        return self._knowing(state, recalled)

    def summary_of(self, values: tuple[Term, ...], shapes: tuple[ir.Shape, ...], state: State) -> tuple[Term, ...]:
        """The integers that a summary speaks of: numbers, and the lengths of sequences."""
        parts = [
            load(value, shape.parts[0][0]) if shape.kind == ir.ShapeKind.SEQUENCE else value
            for value, shape in zip(values, shapes, strict=True)
            if shape.kind in (ir.ShapeKind.INT, ir.ShapeKind.BOOL, ir.ShapeKind.SEQUENCE)
        ]
        return tuple(self.term(part, state) for part in parts)

    def _try(self, statement: ir.Try, state: State) -> State | None:
        self._handlers.append((statement, []))
        after = self._run(statement.body, self._may_throw(state, stray=True))
        caught = self._join([*self._handlers.pop()[1]])
        if caught:
            caught.values[statement.code] = caught.values.pop(_ERROR)
        return self._join([after, self._run(statement.handler, caught)])

    def _raise(self, statement: ir.Raise, state: State) -> None:
        self._throw(state, t.TRUE, self.term(statement.code, state))

    # Loops

    def cut_owning(self, symbol: Term) -> Cut | None:
        """The loop of whose state the symbol is a part."""
        head = self.memory.owners.get(symbol)
        return self.cuts[head] if head else self.cut_of.get(symbol)

    def arriving(self, cut: Cut, symbol: Term, state: State) -> Term:
        """What a part of the loop's state is, for a path that reaches the head in `state`."""
        if symbol in cut.variables:
            return state.value(cut.variables[symbol])
        place = cut.heap.carried[symbol]
        if place.reference is not None and self.symbols.time(place.reference) >= cut.time:
            if self.cut_owning(place.reference) is not cut:
                return self.symbols.fresh(symbol.sort)
            place = place._replace(reference=self.symbols.name(self.arriving(cut, place.reference, state), 0))
        return self.memory.read(state.heap, place)


@cache
def _steps_of(cls: type[Execution]) -> dict[type, Callable[[Any, Any, State], State | None]]:
    """Bound methods would make each execution a cycle, which only the garbage collector could free."""
    return {
        ir.Assign: cls._assign, ir.Check: cls._check, ir.Assume: cls._assume, ir.If: cls._if, ir.Block: cls._block,
        ir.Exit: cls._exit, ir.Loop: cls._loop, ir.New: cls._new, ir.Choose: cls._choose, ir.Store: cls._store,
        ir.StoreItem: cls._store_item, ir.Fill: cls._fill, ir.Forget: cls._forget, ir.Unknown: cls._unknown,
        ir.Recall: cls._recall, ir.Try: cls._try, ir.Raise: cls._raise, ir.Show: cls._show, ir.Mark: cls._mark,
    }  # fmt: skip


def _from(index: Term, low: Term, body: Term) -> Term:
    """The body without the tests that `index >= low` settles, such as whether an index counts from the end."""
    settled = {}
    for part in t.subterms(body):
        if part.op is Op.LE and low.op is Op.CONST:
            gap = linear(part.args[1] - part.args[0])
            if (
                gap.keys() <= {index, t.ONE}
                and gap.get(index, 0) > 0
                and gap[index] * low.value + gap.get(t.ONE, 0) >= 0
            ):
                settled[part] = t.TRUE
    return t.substitute(body, settled)


def _by_transitivity(index: Term, low: Term, high: Term, body: Term) -> tuple[Term, Term, Term] | None:
    """If each item is in order with the next, so is any two: that takes induction, which the kernel does not do."""
    body = _from(index, low, body)
    test = body.args[0] if body.op is Op.NOT else body
    later = t.var(index.value + "'")
    for near, far in (test.args, test.args[::-1]) if test.op is Op.LE else ():
        if near is not far and normalize(t.substitute(near, {index: index + 1})) is normalize(far):
            spread = t.rebuild(
                test, [t.substitute(side, {index: later}) if side is far else side for side in test.args]
            )
            return (
                index,
                later,
                t.implies(t.and_(low <= index, index <= later, later < high), t.eq(spread, test is body)),
            )
    return None
