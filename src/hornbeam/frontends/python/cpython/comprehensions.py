"""Comprehensions and generator expressions. Where a turn has no effects, the whole is one formula."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hornbeam.frontends.python.cpython import (
    comparisons,
    constants,
    enumerations,
    iteration,
    mappings,
    refinements,
    sequences,
    snapshots,
    variables,
)
from hornbeam.frontends.python.cpython.conversions import any_value, convert, enum_member, may_be_none, unknown
from hornbeam.frontends.python.cpython.layout import FROZEN_LENGTH, KEYED, Kind
from hornbeam.frontends.python.cpython.lowering import NOTHING, Lowering
from hornbeam.frontends.python.cpython.values import Value
from hornbeam.frontends.python.lower.loops import POSITION
from hornbeam.frontends.python.lower.target import Items, Source
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.scopes import Comprehension
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir import program as ir
from hornbeam.ir.builder import as_expression
from hornbeam.ir.expressions import ProgramOp, as_integer, every, item, load
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, Term


class Walk(NamedTuple):
    """One loop of a comprehension, lowered but not yet emitted."""

    node: ast.expr
    source: Source[Value]
    counter: Term
    done: str
    head: ir.Body
    body: ir.Body

    @property
    def assigns(self) -> bool:
        """Whether it has a `:=`, which sets a variable of the function around it."""
        return any(isinstance(part, ast.NamedExpr) for part in ast.walk(self.node))


def first_source(lower: Lowering, node: ast.expr) -> Source[Value]:
    """What is iterated over first, which is worked out at once even by a generator expression."""
    if not isinstance(node, ast.ListComp | ast.GeneratorExp):  # a set or a dictionary is made first, to drop repeats
        return lower.control.loops.source(node)
    return _clause_source(lower, node.generators[0])


def _clause_source(lower: Lowering, clause: ast.comprehension) -> Source[Value]:
    if clause.is_async:
        return iteration.opaque_source(lower, "an `async for`", lower.value(clause.iter), runs_code=True)
    return lower.control.loops.source(clause.iter)


@contextmanager
def _walk(lower: Lowering, node: ast.expr, source: Source[Value]) -> Iterator[tuple[Walk, Items[Value]]]:
    """What is emitted inside the `with` becomes the walk's body."""
    source = source if source.step is t.ONE else source.by_turns()
    counter, done = lower.variable(shown_as=POSITION), lower.label()
    with lower.capture() as head:
        lower.assume(counter >= source.first)
        iteration.begin_turn(lower, source, counter)
        lower.exit_if(~source.more(counter), done)
    with lower.capture() as body:
        yield Walk(node, source, counter, done, head, body), lower.control.loops.held(source.items(counter))


def _emit(lower: Lowering, walk: Walk, facts: Sequence[Term] = (), *, needs_invariant: bool = True) -> None:
    """`facts` hold at the head of each turn by construction."""
    lower.assign(walk.counter, walk.source.first)
    with lower.block(walk.done), lower.loop(lower.site(walk.node, ir.ClaimKind.LOOP) if needs_invariant else None):
        for fact in facts:
            lower.assume(fact)
        lower.body += [*walk.head, *walk.body]
        lower.assign(walk.counter, walk.counter + 1)


def _formula(lower: Lowering, walk: Walk, terms: list[Term]) -> list[Term] | None:
    """What a turn works out, as terms in its counter, if the turn has no effects."""
    if walk.source.turns is None or walk.assigns:
        return None
    found = [as_expression(walk.body, term) for term in terms]
    return [term for term in found if term is not None] if None not in found else None


def _emit_checks(lower: Lowering, walk: Walk) -> None:
    """The claims inside a formula are still claims, so the range is walked for them."""
    if any(isinstance(statement, ir.Check | ir.Raise) for statement in ir.walk(walk.body)):
        _emit(lower, walk, needs_invariant=False)


def _turn(lower: Lowering, clauses: Sequence[ast.comprehension], items: Items[Value], then: Callable[[], None]) -> None:
    """One turn of the first clause, with all the later clauses inside it."""
    lower.control.loops.bind(clauses[0].target, items)
    with lower.block() as skipped:
        for test in clauses[0].ifs:
            lower.exit_if(~lower.control.condition(test), skipped)
        if len(clauses) == 1:
            then()
            return
        with _walk(lower, clauses[1].iter, _clause_source(lower, clauses[1])) as (inner, inner_items):
            _turn(lower, clauses[1:], inner_items, then)
        _emit(lower, inner)


def each(lower: Lowering, node: ast.expr, source: Source[Value], consume: Callable[[Value], None]) -> Walk:
    """A walk that consumes each item of an iterable, a generator expression or a list comprehension."""
    with _walk(lower, node, source) as (walk, items):
        if isinstance(node, ast.GeneratorExp | ast.ListComp):
            if _is_one_to_one(node):
                lower.control.loops.bind(node.generators[0].target, items)
                consume(lower.value(node.elt))
            else:
                _turn(lower, node.generators, items, lambda: consume(lower.value(node.elt)))
        else:
            consume(lower.control.loops.packed(items))
    return walk


def for_each(lower: Lowering, node: ast.expr, consume: Callable[[Value], None]) -> None:
    _emit(lower, each(lower, node, first_source(lower, node), consume))


def _is_one_to_one(node: ast.expr) -> bool:
    return not isinstance(node, Comprehension) or (len(node.generators) == 1 and not node.generators[0].ifs)


def collect(lower: Lowering, node: ast.expr, type_: Type) -> Value:
    """A new list of the items."""
    source, layout = first_source(lower, node), lower.layouts(type_)
    result, made = Value(lower.temporary(), type_), []

    def append(value: Value) -> None:
        refinements.claim_store(lower, value, layout.item, node)
        made.append(convert(lower, value, layout.item))
        if not _is_one_to_one(node):
            sequences.append(lower, result, made[0])

    walk = each(lower, node, source, append)
    if _is_one_to_one(node):
        flags = [] if made[0].is_none is None or not may_be_none(layout.item) else [as_integer(made[0].is_none)]
        if (terms := _formula(lower, walk, [as_integer(made[0].term), *flags])) and walk.source.turns is not None:
            _emit_checks(lower, walk)
            columns = [partial(_at_turn, walk, term) for term in terms]
            items = sequences.Items(columns[0], columns[1] if flags else None)
            return sequences.new_sequence(lower, type_, walk.source.turns, items)
        with lower.capture() as appending:
            sequences.append(lower, result, made[0])
    lower.emit(ir.New(result.term))
    lower.emit(ir.Store(result.term, layout.length, t.ZERO))
    size, passed = load(result.term, layout.length), walk.counter - walk.source.first
    if not _is_one_to_one(node):
        _emit(lower, walk, [size <= passed] if isinstance(node, Comprehension) and len(node.generators) == 1 else [])
        if _gives_only_filled_text(lower, node) and lower.layouts(layout.item).kind in (Kind.STR, Kind.BYTES):
            position = lower.variable()
            lower.assume(every(position, 0, size, load(item(result.term, layout.items, position), FROZEN_LENGTH) > 0))
        return result
    row_size = _same_each_turn(walk, made[0].size) if lower.kind(made[0]) is Kind.LIST else None
    _emit(lower, walk._replace(body=walk.body + appending), [t.eq(size, passed)])
    if row_size is not None:
        row = lower.variable()
        row_length = load(item(result.term, layout.items, row), lower.layout(made[0]).length)
        lower.assume(every(row, 0, size, t.eq(row_length, row_size)))
    return result


def _gives_only_filled_text(lower: Lowering, node: ast.expr) -> bool:
    """As `[part.strip() for part in parts if part.strip()]` does."""
    if not isinstance(node, ast.ListComp | ast.GeneratorExp) or not (tests := node.generators[-1].ifs):
        return False
    match node.elt:
        case (ast.Name() as text) | ast.Call(ast.Attribute(ast.Name() as text, "strip" | "lstrip" | "rstrip"), [], []):
            is_text = lower.type_of(text) in (lower.builtin_type("str"), lower.builtin_type("bytes"))
            return is_text and ast.dump(tests[-1]) == ast.dump(node.elt)
    return False


def _at_turn(walk: Walk, term: Term, turn: Term) -> Term:
    return t.substitute(term, {walk.counter: walk.source.first + turn})


def _same_each_turn(walk: Walk, term: Term | None) -> Term | None:
    """The term as it can be said outside the loop, if no turn can change it."""
    if term is None or walk.assigns:
        return None
    statements = list(ir.walk(walk.head, walk.body))
    targets = [target for statement in statements for target in ir.assigned(statement)]
    made = {statement.target for statement in statements if isinstance(statement, ir.New | ir.Choose)}
    for statement in reversed(walk.body):
        if isinstance(statement, ir.Assign) and targets.count(statement.target) == 1:
            term = t.substitute(term, {statement.target: statement.value})
    if not {walk.counter, *targets}.isdisjoint(t.free_variables(term)):
        return None
    reads_heap = any(part.op in (ProgramOp.LOAD, ProgramOp.ITEM) for part in t.subterms(term))
    return None if reads_heap and _has_effects(statements, made) else term


def collect_keyed(lower: Lowering, node: ast.SetComp | ast.DictComp, type_: Type) -> Value:
    source = _clause_source(lower, node.generators[0])
    result = mappings.new_container(lower, type_)

    def put() -> None:
        key = lower.held(lower.value(node.key if isinstance(node, ast.DictComp) else node.elt))
        value = lower.value(node.value) if isinstance(node, ast.DictComp) else None
        comparisons.look_at(lower, [key])
        if value:
            refinements.claim_store(lower, value, lower.layout(result).item, node)
        mappings.put(lower, result, key, value)

    with _walk(lower, node, source) as (walk, items):
        _turn(lower, node.generators, items, put)
    size, passed = load(result.term, lower.layout(result).length), walk.counter - walk.source.first
    facts = [size <= passed] if len(node.generators) == 1 else []
    _emit(lower, walk, facts + [t.implies(passed > 0, size > 0)] * _is_one_to_one(node))
    if _is_one_to_one(node) and not _reaches_out(walk, result):
        _assume_same_keys(lower, node, result)
    return result


def _reaches_out(walk: Walk, result: Value) -> bool:
    """Whether a turn may change anything that was there before the result was made."""
    statements = list(ir.walk(walk.head, walk.body))
    made = {result.term, *(each.target for each in statements if isinstance(each, ir.New | ir.Choose))}
    return walk.assigns or _has_effects(statements, made)


def _has_effects(statements: list[ir.Statement], made: set[Term]) -> bool:
    return any(
        isinstance(statement, ir.Call)
        or (isinstance(statement, ir.Unknown) and Lowering.has_effect(statement))
        or (isinstance(statement, ir.HeapWrite) and statement.reference not in made)
        for statement in statements
    )


def _assume_same_keys(lower: Lowering, node: ast.SetComp | ast.DictComp, result: Value) -> None:
    """For `{key: ... for key in table}`, which no invariant of a solver's could say."""
    clause, key = node.generators[0], node.key if isinstance(node, ast.DictComp) else node.elt
    walked, has_pairs = snapshots.walked(lower, clause.iter)
    target = (
        clause.target.elts[0]
        if has_pairs and isinstance(clause.target, ast.Tuple) and clause.target.elts
        else clause.target
    )
    binding = lower.semantics.binding(key) if isinstance(key, ast.Name) else None
    if binding is None or binding.writes != [target] or has_pairs == (target is clause.target):
        return
    layout, index = lower.layout(result), lower.variable()
    if cls := enumerations.named_by(lower, lower.type_of(walked)):
        members = [
            Value(enum_member(lower, cls, name), ty.Instance(cls)) for name in lower.semantics.enum_members(cls) or ()
        ]
        lower.assume(t.and_(*[mappings.contains(lower, result, member) for member in members]))
    elif snapshots.is_plain_place(lower, walked) and lower.layouts(lower.type_of(walked)).kind in KEYED - {
        Kind.MAPPING
    }:
        source = constants.stored(lower, lower.value(walked))
        if not source.constant and mappings.has_alike_keys(lower, result, source):
            lower.emit(
                ir.Fill(
                    result.term, layout.members, t.ZERO, index, item(source.term, lower.layout(source).members, index)
                )
            )


def holds_for_all(lower: Lowering, node: ast.expr, *, expected: bool) -> Term:
    """Whether each item's truth is as expected: `all` with True, and `not any` with False."""
    clauses = node.generators if isinstance(node, ast.GeneratorExp | ast.ListComp) else []
    return _quantify(lower, node, clauses, first_source(lower, node), expected)


def _quantify(
    lower: Lowering, node: ast.expr, clauses: Sequence[ast.comprehension], source: Source[Value], expected: bool
) -> Term:
    def rest() -> Term:
        if len(clauses) > 1:
            return _quantify(lower, node, clauses[1:], _clause_source(lower, clauses[1]), expected)
        assert isinstance(node, ast.GeneratorExp | ast.ListComp)
        return t.eq(lower.control.condition(node.elt), expected)

    with _walk(lower, node, source) as (walk, items):
        if clauses:
            lower.control.loops.bind(clauses[0].target, items)
            tests = [partial(lower.control.condition, test) for test in clauses[0].ifs]
            holds = ~lower.control.all_of([*tests, lambda: ~rest()])
        else:
            holds = t.eq(comparisons.truth(lower, lower.control.loops.packed(items), node), expected)
    stops_early = not isinstance(node, ast.ListComp)
    if (formula := _formula(lower, walk, [holds])) and walk.source.turns is not None:
        leaving: ir.Body = [ir.If(~holds, [ir.Exit(walk.done)], [])] if stops_early else []
        _emit_checks(lower, walk._replace(body=walk.body + leaving))
        index, first = lower.variable(), walk.source.first
        body = t.substitute(formula[0], {walk.counter: index})
        return every(index, first, first + _unclamped(walk.source.turns), body)
    result, had_items = lower.variable(BOOL), t.TRUE if walk.source.turns is None else lower.hold(walk.source.turns > 0)
    lower.assign(result, True)
    with lower.capture() as deciding, lower.when(~holds):
        lower.assign(result, False)
        lower.exit_if(t.const(stops_early), walk.done)
    _emit(lower, walk._replace(body=walk.body + deciding), [result] if stops_early else [])
    lower.assume(t.implies(~result, had_items))
    return lower.hold(result)


def _unclamped(turns: Term) -> Term:
    """A range of a negative length is empty anyway, and the plainer bound suits the templates for invariants."""
    is_clamped = turns.op is t.Op.ITE and turns.args[2] is t.ZERO and turns.args[0] is t.le(0, turns.args[1])
    return turns.args[1] if is_clamped else turns


def lazy(lower: Lowering, node: ast.GeneratorExp, type_: Type) -> Value:
    """A generator that is kept for later. Its claims must hold whenever it is advanced, whatever has happened since."""
    outermost = lower.held(lower.value(node.generators[0].iter))
    names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
    bindings = [binding for binding in dict.fromkeys(map(lower.semantics.binding, names)) if binding]
    own = [each for each in bindings if each.function is lower.function and variables.is_local(lower, each)]
    kept = [outermost, *(variables.local(lower, binding) for binding in own)]
    if any(binding not in own for binding in bindings) and not variables.is_module(lower.function):
        kept += [Value(variables.own_frame(lower), ty.UNKNOWN), Value(lower.outer_frame, ty.UNKNOWN)]
    inner = {lower.semantics.binding(name) for name in names if isinstance(name.ctx, ast.Store)}
    changing = [each for each in bindings if each.function is lower.function and each not in inner]
    changing = [each for each in changing if not variables.is_fixed(each)]

    def meanwhile() -> None:
        reason = "whatever runs before the generator is advanced"
        lower.unmodelled(reason, handed=lower.references(kept))
        for binding in changing:
            variables.write(lower, binding, unknown(lower, reason, lower.semantics.declared_type(binding), (), NOTHING))
            if binding in lower.bound_flags:
                lower.assign(lower.bound_flags[binding], lower.choose(BOOL))

    def give() -> None:
        lower.escape([lower.value(node.elt)])
        meanwhile()

    def source() -> Source[Value]:
        if node.generators[0].is_async:
            return iteration.opaque_source(lower, "an `async for`", outermost, runs_code=True)
        return iteration.source_of(lower, replace(outermost, parts=None), node.generators[0].iter)

    with lower.when(lower.choose(BOOL)):
        meanwhile()
        with _walk(lower, node, source()) as (walk, items):
            _turn(lower, node.generators, items, give)
        _emit(lower, walk)
        lower.dead_end()
    return any_value(lower, lower.quoted(node), type_, kept)
