"""Numeric terms as weighted sums, and a normal form in which equal comparisons are one term."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import gcd, lcm
from typing import TypeAlias
from weakref import WeakKeyDictionary
from zlib import crc32

from hornbeam.logic import terms as t
from hornbeam.logic.terms import INT, ONE, REAL, Op, Term

Linear: TypeAlias = dict[Term, int]
"""Non-zero weights. The key `ONE` holds the constant."""

_ARITHMETIC, _COMPARISONS = {Op.ADD, Op.MUL}, {Op.LE, Op.EQ}
_DIVISIONS = {Op.DIV, Op.MOD, Op.REAL_DIV}
_MAYBE_HARD = {Op.FORALL, Op.MUL, *_DIVISIONS}
_UNTIDIED = {Op.ADD, Op.NOT, Op.AND, Op.OR}  # a sum is tidied as a whole, and formulas have nothing to tidy
_fingerprints: WeakKeyDictionary[Term, int] = WeakKeyDictionary()


def _order(term: Term) -> tuple[int, int, str]:
    """A sort key that depends on the term alone, and not on its address or the hash seed."""
    if term.op is Op.VAR:
        return 0, len(term.value), term.value
    for part in t.subterms(term, known=_fingerprints):
        _fingerprints[part] = crc32(f"{part.op}{part.value}{[_fingerprints[arg] for arg in part.args]}".encode())
    return 1, _fingerprints[term], ""


def _add_parts(part: Term, seen: set[Term], order: list[Term]) -> None:
    """Arguments first. As a closure this would be a cycle, which only the garbage collector could free."""
    seen.add(part)
    if part.op is Op.ADD or (part.op is Op.MUL and part.args[0].op is Op.CONST):
        for arg in part.args:
            if arg not in seen:
                _add_parts(arg, seen, order)
    order.append(part)


def linear(term: Term) -> Linear:
    if term.op not in (Op.ADD, Op.MUL, Op.CONST):
        return {term: 1}
    order: list[Term] = []
    _add_parts(term, set(), order)
    weights = {term: 1}
    total: Linear = {}
    for part in reversed(order):  # parents first, so a shared sum is expanded once
        weight = weights.get(part, 0)
        if part.op is Op.CONST:
            total[ONE] = total.get(ONE, 0) + weight * part.value
        elif part.op is Op.ADD:
            for arg in part.args:
                weights[arg] = weights.get(arg, 0) + weight
        elif part.op is Op.MUL and part.args[0].op is Op.CONST:
            weights[part.args[1]] = weights.get(part.args[1], 0) + weight * part.args[0].value
        else:
            total[part] = weight
    return {part: weight for part, weight in total.items() if weight}


def sum_of(weights: Mapping[Term, int]) -> Term:
    parts = sorted((part for part in weights if weights[part]), key=_order)
    return t.add(*[t.mul(_weight(weights[part]), part) for part in parts])


def _weight(weight: int) -> Term:
    """In a sum of reals, a weight may be a fraction."""
    return t.const(weight) if isinstance(weight, int) else t.real(weight)


def tidy(term: Term) -> Term:
    return t.as_term(sum_of(linear(term)), term.sort)


def constant_of(term: Term) -> int | None:
    weights = linear(term)
    return weights.get(ONE, 0) if weights.keys() <= {ONE} else None


def comparison(op: t.Operator, gap: Term) -> Term:
    """`gap <= 0` or `gap = 0`, with coprime weights of which the first is positive, against a constant."""
    weights = linear(gap)
    bound = -weights.pop(ONE, 0)
    if not weights:
        return t.const(bound >= 0 if op is Op.LE else bound == 0)
    sign = 1 if weights[min(weights, key=_order)] > 0 else -1
    if gap.sort is REAL:
        return _real_comparison(op, weights, bound, sign)
    common = gcd(*weights.values())
    form = sum_of({part: sign * weight // common for part, weight in weights.items()})
    if op is Op.EQ:
        return t.FALSE if bound % common else t.eq(form, sign * bound // common)
    return form <= bound // common if sign > 0 else t.not_(form <= -(bound // common) - 1)


def _real_comparison(op: t.Operator, weights: Linear, bound: int, sign: int) -> Term:
    """Nothing can be rounded here, so the bound is scaled to an integer with the weights."""
    numbers = [bound, *weights.values()]
    scale = lcm(*[number.denominator for number in numbers])
    common = sign * gcd(*[int(number * scale) for number in numbers])
    form = sum_of({part: weight * scale // common for part, weight in weights.items()})
    edge = bound * scale // common
    return t.eq(form, edge) if op is Op.EQ else form <= edge if sign > 0 else form >= edge


def is_comparison(term: Term) -> bool:
    """Whether it compares two integers."""
    return (term.op is Op.LE or term.op is Op.EQ) and term.args[0].sort is INT


@lru_cache(maxsize=2**15)  # simplifying meets the same comparisons in pass after pass
def _compared(op: t.Operator, left: Term, right: Term) -> Term:
    return comparison(op, left - right)


def normalize_all(roots: Iterable[Term]) -> list[Term]:
    roots = list(roots)
    done: dict[Term, Term] = {}

    def finished(term: Term) -> Term:
        return tidy(done[term]) if term.op in _ARITHMETIC else done[term]

    for term in t.subterms(*roots):
        args = term.args
        if not args:
            done[term] = term
        elif term.op in _COMPARISONS and args[0].sort in (INT, REAL):
            done[term] = _compared(term.op, done[args[0]], done[args[1]])
        elif term.op in _UNTIDIED:
            done[term] = t.rebuild(term, map(done.__getitem__, args))
        else:
            done[term] = t.rebuild(term, map(finished, args))
    return [finished(root) for root in roots]


def normalize(term: Term) -> Term:
    return normalize_all([term])[0]


def upper_bounds(literal: Term) -> list[Term]:
    """Terms that are all at most zero exactly where the literal holds; none if it is not of that kind."""
    if literal.op is Op.NOT and literal.args[0].op is Op.LE and is_comparison(literal.args[0]):
        return [literal.args[0].args[1] - literal.args[0].args[0] + 1]
    if not is_comparison(literal):
        return []
    gap = literal.args[0] - literal.args[1]
    return [gap] if literal.op is Op.LE else [gap, -gap]


def is_nonlinear(term: Term) -> bool:
    if term.op is Op.MUL:
        return term.args[0].op is not Op.CONST
    return term.op in _DIVISIONS and term.args[1].op is not Op.CONST


def is_product_or_quantifier(term: Term) -> bool:
    """Whether its own operator takes it out of what linear arithmetic decides."""
    return term.op in _MAYBE_HARD and (term.op is Op.FORALL or is_nonlinear(term))


def solve_for(gap: Term, variable: Term) -> Term | None:
    """The value of `variable` at which `gap` is zero, if that is a term without it."""
    weights = linear(gap)
    sign = weights.pop(variable, 0)
    if abs(sign) != 1 or variable in t.free_variables(*weights):
        return None
    value = sum_of({part: -sign * weight for part, weight in weights.items()})
    return t.as_term(value, variable.sort) if variable.sort is REAL or value.sort is INT else None
