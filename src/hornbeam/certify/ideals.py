"""Rewriting polynomials by equations, while keeping the multipliers that the kernel needs."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from math import gcd
from typing import NamedTuple

from hornbeam.logic import polynomials as poly
from hornbeam.logic.polynomials import Monomial, Polynomial

_MAX_STEPS = 400
_MAX_RULES = 12


class Tracked(NamedTuple):
    """`polynomial` is a positive multiple of where it started, plus each literal's equation times its multiplier."""

    polynomial: Polynomial
    multipliers: dict[int, Polynomial]


def _graded(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial[::-1]


def monomial_quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for unknown in divisor:
        if unknown not in rest:
            return None
        rest.remove(unknown)
    return tuple(rest)


def _combine(a: Polynomial, first: Tracked, b: Polynomial, second: Tracked) -> Tracked:
    def mix(x: Polynomial, y: Polynomial) -> Polynomial:
        return poly.combination([(1, poly.product(a, x)), (1, poly.product(b, y))])

    literals = first.multipliers | second.multipliers
    mixed = {n: mix(first.multipliers.get(n, {}), second.multipliers.get(n, {})) for n in literals}
    return Tracked(mix(first.polynomial, second.polynomial), {n: m for n, m in mixed.items() if m})


class Ideal:
    """Rules from equations: variables solved for where possible, then a truncated Gröbner basis of the rest."""

    def __init__(self, equations: dict[int, Polynomial], spend: Callable[[int], None]) -> None:
        self.spend = spend
        self.rules: list[tuple[Monomial, Tracked]] = []
        pending = [Tracked(p, {literal: {(): 1}}) for literal, p in equations.items()]
        pending.sort(key=lambda tracked: (poly.degree(tracked.polynomial), len(tracked.polynomial)))
        unsolved = [rest for tracked in pending if (rest := self._solve(tracked))]
        pending = [rest for tracked in unsolved if (rest := self._solve(tracked))]
        solved = len(self.rules)
        while pending and len(self.rules) < solved + _MAX_RULES:
            new = self.reduce(pending.pop(0))
            if new.polynomial:
                rule = (max(new.polynomial, key=_graded), new)
                pending += [s for old in self.rules[solved:] if (s := self._overlap(old, rule))]
                self.rules.append(rule)
        self.consequences = [tracked for _, tracked in self.rules]

    def _solve(self, tracked: Tracked) -> Tracked | None:
        """Make a rule for a variable that occurs only on its own; if there is none, hand the equation back."""
        tracked = self.reduce(tracked)
        p = tracked.polynomial
        in_products = {unknown for monomial in p if len(monomial) > 1 for unknown in monomial}
        alone = [monomial for monomial in p if len(monomial) == 1 and monomial[0] not in in_products]
        if alone:
            self.rules.append((max(alone, key=lambda monomial: (-abs(p[monomial]), monomial)), tracked))
        return tracked if p and not alone else None

    @staticmethod
    def _overlap(first: tuple[Monomial, Tracked], second: tuple[Monomial, Tracked]) -> Tracked | None:
        (m, f), (n, g) = first, second
        shared = max((part for size in range(len(m) + 1) for part in combinations(m, size)
                      if monomial_quotient(n, part) is not None), key=len)  # fmt: skip
        if not shared or len(m) + len(n) - len(shared) > max(len(m), len(n)) + 1:
            return None
        to_f, to_g = monomial_quotient(n, shared) or (), monomial_quotient(m, shared) or ()
        return _combine({to_f: g.polynomial[n]}, f, {to_g: -f.polynomial[m]}, g)

    def reduce(self, tracked: Tracked) -> Tracked:
        for _ in range(_MAX_STEPS):
            for lead, rule in self.rules:
                matches = {
                    rest: coefficient
                    for monomial, coefficient in tracked.polynomial.items()
                    if (not lead or lead[0] in monomial) and (rest := monomial_quotient(monomial, lead)) is not None
                }
                if matches:
                    self.spend(20 + 3 * len(matches) * sum(map(len, [rule.polynomial, *rule.multipliers.values()])))
                    weight = rule.polynomial[lead]
                    common = gcd(weight, *matches.values()) * (1 if weight > 0 else -1)
                    factor = {rest: -coefficient // common for rest, coefficient in matches.items()}
                    tracked = _combine({(): weight // common}, tracked, factor, rule)
                    break
            else:
                break
        return tracked
