"""Leaving out of a linked body what no check can read, so that symbolic execution does not pay for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, display_name
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Op, Term

_Readable: TypeAlias = Term | str
"""A variable, or a field by its name."""


class Pruned(NamedTuple):
    unread: set[ir.Statement]
    """They only fill a temporary or a field that nothing reads."""
    expiring: dict[ir.Statement, list[Term]]
    """After each of these statements, the temporaries that nothing reads again."""


class _Uses(NamedTuple):
    """Of one statement, without its bodies."""

    reads: tuple[_Readable, ...]
    only_fills: _Readable | None
    temporaries: tuple[Term, ...]
    """Those that it reads or assigns."""


@lru_cache(maxsize=50_000)
def _reads_of(term: Term) -> tuple[_Readable, ...]:
    parts = t.parts_of(term)
    return *(p for p in parts if p.op is Op.VAR), *(p.value.name for p in parts if isinstance(p.value, Field))


@lru_cache(maxsize=20_000)
def _uses_of(statement: ir.Statement) -> _Uses:
    """The linked forms of one function share most of their statements."""
    if isinstance(statement, ir.Unknown):  # what it is handed matters only to the aliasing, which sees the whole body
        terms = statement.summary.arguments if statement.summary else ()
    else:
        terms = (statement.reference,) if isinstance(statement, ir.Forget) else ir.operands(statement)
    reads = sum(map(_reads_of, terms), ())
    names = [name for name in (*reads, *ir.assigned(statement)) if isinstance(name, Term) and not display_name(name)]
    return _Uses(reads, _only_fills(statement), tuple(names))


def _only_fills(statement: ir.Statement) -> _Readable | None:
    if isinstance(statement, (ir.Assign, ir.Choose)):
        return None if display_name(statement.target) else statement.target
    if isinstance(statement, ir.HeapWrite) and not statement.field.is_length:
        return statement.field.name
    return None


def pruned(body: ir.Body, kept: Iterable[Term]) -> Pruned:
    """The `kept` variables are read after the body."""
    fillers: defaultdict[_Readable, list[ir.Statement]] = defaultdict(list)
    pending: list[_Readable] = list(kept := set(kept))
    for statement in ir.walk(body):
        reads, filled, _ = _uses_of(statement)
        if filled is None:
            pending += reads
        else:
            fillers[filled].append(statement)
    for read in pending:
        if read in fillers:
            for statement in fillers.pop(read):
                pending += _uses_of(statement).reads
    unread = {statement for statements in fillers.values() for statement in statements}
    return Pruned(unread, _expiring(body, unread, kept))


class _Position(NamedTuple):
    statement: ir.Statement
    body: ir.Body
    """The list that holds it."""
    outer: _Position | None
    depth: int


def _expiring(body: ir.Body, unread: set[ir.Statement], kept: set[Term]) -> dict[ir.Statement, list[Term]]:
    """A temporary expires after the innermost statement that holds all its mentions, or the last of a run of them."""
    firsts: dict[Term, _Position] = {}
    lasts: dict[Term, _Position] = {}
    _find_mentions(body, None, unread, firsts, lasts)
    expiring: defaultdict[ir.Statement, list[Term]] = defaultdict(list)
    for name, first in firsts.items():
        last = lasts[name]
        while first.body is not last.body:
            if first.depth > last.depth:
                first = first.outer or first
            else:
                last = last.outer or last
        if name not in kept:
            expiring[last.statement].append(name)
    return expiring


def _find_mentions(
    body: ir.Body,
    outer: _Position | None,
    unread: set[ir.Statement],
    firsts: dict[Term, _Position],
    lasts: dict[Term, _Position],
) -> None:
    depth = outer.depth + 1 if outer else 0
    for statement in body:
        if statement not in unread:
            position = _Position(statement, body, outer, depth)
            for name in _uses_of(statement).temporaries:
                firsts.setdefault(name, position)
                lasts[name] = position
            for inner in ir.children(statement):
                _find_mentions(inner, position, unread, firsts, lasts)
