"""Digests of functions that stay the same when they are renamed or moved."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from hashlib import sha256

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field
from hornbeam.ir.program import operands
from hornbeam.logic.terms import Op, Term, subterms

_MAX_FUNCTIONS = 20  # an edit further away than this hardly ever decides a claim


def with_callees(function: ir.Function, functions: Callable[[str], ir.Function]) -> str:
    """Of the function and of those that it calls, nearest first."""
    reached, keys, parts = [function], {function.key}, []
    for current in reached:
        digest, callees = _with_own_callees(current)
        parts.append(digest)
        for key in callees:
            if key not in keys and len(keys) < _MAX_FUNCTIONS:
                keys.add(key)
                reached.append(functions(key))
    return sha256(" ".join(parts).encode()).hexdigest()


@lru_cache(maxsize=500)
def _with_own_callees(function: ir.Function) -> tuple[str, list[str]]:
    return _digest(function), ir.callees(function.requires, function.body)


def _digest(function: ir.Function) -> str:
    """Every name is replaced by its number in order of first use."""
    numbers: dict[Hashable, int] = {}
    terms: dict[Term, int] = {}
    lines: list[str] = []

    def number(name: Hashable) -> int:
        return numbers.setdefault(name, len(numbers))

    def write(*roots: Term) -> list[int]:
        for term in subterms(*roots, known=terms):
            terms[term] = len(terms)
            value = term.value
            if isinstance(value, Field):
                value = number(value)
            elif term.op is Op.VAR:
                value = term.sort
            # In hexadecimal, since Python refuses to write a very long number in decimal.
            lines.append(f"{term.op} {hex(value) if type(value) is int else value} {[terms[arg] for arg in term.args]}")
        return [terms[root] for root in roots]

    write(*function.parameters)
    for statement in ir.walk(function.requires, function.body):
        detail: object
        match statement:
            case ir.Mark():
                continue
            case ir.Block(label) | ir.Exit(label):
                detail = number(label)
            case ir.Call():
                detail = number(statement.callee)
            case ir.Store() | ir.StoreItem() | ir.Fill() | ir.Forget():
                detail = number(statement.field)
            case ir.Check(_, site, _, enforced, precondition):
                detail = site and site.kind.value, enforced, precondition
            case ir.Unknown():
                detail = statement.writes is None or len(statement.writes), statement.raises, statement.harmless
            case _:
                detail = None
        sizes = [sum(not isinstance(inner, ir.Mark) for inner in body) for body in ir.children(statement)]
        lines.append(
            f"{type(statement).__name__} {detail} {write(*ir.assigned(statement), *operands(statement))} {sizes}"
        )
    return sha256("\n".join(lines).encode()).hexdigest()
