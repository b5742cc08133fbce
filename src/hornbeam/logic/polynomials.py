"""Polynomials with integer coefficients over numbered unknowns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

Monomial: TypeAlias = tuple[int, ...]
"""Unknowns in ascending order, repeated for powers. The empty one is the constant 1."""

Polynomial: TypeAlias = dict[Monomial, int]
"""No coefficient is zero. Treated as immutable."""

MAX_MONOMIALS = 100_000
MAX_DEGREE = 64


class TooLarge(ArithmeticError):
    """Multiplying out would pass the limits above."""


def combination(parts: Iterable[tuple[int, Polynomial]]) -> Polynomial:
    total: Polynomial = {}
    for factor, polynomial in parts:
        for monomial, coefficient in polynomial.items():
            total[monomial] = total.get(monomial, 0) + factor * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def difference(left: Polynomial, right: Polynomial) -> Polynomial:
    return combination([(1, left), (-1, right)])


def constant(value: int) -> Polynomial:
    return {(): value} if value else {}


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def product(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > MAX_MONOMIALS or degree(left) + degree(right) > MAX_DEGREE:
        raise TooLarge("a product is too large to multiply out")
    return combination((a, {tuple(sorted(m + n)): b for n, b in right.items()}) for m, a in left.items())
