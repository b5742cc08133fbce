"""Incremental simplex whose conflicts are Farkas combinations."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd, lcm
from typing import TYPE_CHECKING, TypeAlias

from hornbeam.kernel.state import Form
from hornbeam.logic.polynomials import Monomial, Polynomial, quotient

if TYPE_CHECKING:
    from fractions import Fraction

Number: TypeAlias = "int | Fraction"
Bound: TypeAlias = tuple[int, int]  # the value, and the literal that asserted it
Conflict: TypeAlias = tuple[list[int], list[int]]  # literals, and their weights
_BLAND_AFTER = 50  # pivots; Bland's rule is slower, but cannot cycle
# With reals, values are held as multiples of a tiny unit, and a strict bound is one `EPSILON` inside its limit. Both
# have many small factors, so that most quotients are whole. A conflict that rests on the size of epsilon would be
# rejected by the kernel, and takes weights above 2**100.
EPSILON = lcm(*range(1, 17)) * 2**8
REAL_SCALE = EPSILON * lcm(*range(1, 17)) * 10**30


class Simplex:
    """There is one variable for each form. A row says that its weighted variables sum to zero."""

    def __init__(self, spend: Callable[[int], None], scale: int) -> None:
        self.scale = scale
        """What the number 1 is in `values` and in the bounds."""
        self.spend = spend
        self.variables: dict[Form, int] = {}
        self.forms: list[Form] = []
        self.values: list[Number] = []
        self.lower: list[Bound | None] = []
        self.upper: list[Bound | None] = []
        self._rows: dict[int, dict[int, int]] = {}  # by basic variable, whose own weight is positive
        self._columns: list[dict[int, None]] = []  # the rows in which a non-basic variable occurs
        self._suspects: set[int] = set()  # basic variables that may be out of bounds
        self.trail: list[tuple[list[Bound | None], int, Bound | None]] = []

    def variable(self, form: Form) -> int:
        if (known := self.variables.get(form)) is not None:
            return known
        parts = [(self.variable(((m, 1),)), c) for m, c in form] if len(form) > 1 else []
        self.variables[form] = new = len(self.forms)
        self.forms.append(form)
        self.values.append(sum([c * self.values[v] for v, c in parts]) if parts else 0)
        self.lower.append(None)
        self.upper.append(None)
        self._columns.append({})
        if parts:
            self._rows[new] = {new: 1} | {v: -c for v, c in parts}
            for v, _ in parts:
                self._columns[v][new] = None
            for v, _ in parts:
                if v in self._rows:
                    self._eliminate(v, new)
        return new

    def monomial_value(self, monomial: Monomial) -> Number:
        """A monomial that no bound mentions has the value that its factors give it."""
        variable = self.variables.get(((monomial, 1),))
        if variable is not None:
            return self.values[variable] if self.scale == 1 else quotient(self.values[variable], self.scale)
        if len(monomial) < 2:
            return 0 if monomial else 1
        return self.monomial_value(monomial[:1]) * self.monomial_value(monomial[1:])

    def value(self, polynomial: Polynomial) -> Number:
        return sum(c * self.monomial_value(m) for m, c in polynomial.items())

    def assert_bound(self, v: int, bound: int, literal: int) -> Conflict | None:
        """An upper bound if the literal is positive, and otherwise a lower one."""
        sign, own, opposite = (1, self.upper, self.lower[v]) if literal > 0 else (-1, self.lower, self.upper[v])
        old = own[v]
        if old and sign * old[0] <= sign * bound:
            return None
        if opposite and sign * opposite[0] > sign * bound:
            return [literal, opposite[1]], [1, 1]
        self.trail.append((own, v, old))
        own[v] = (bound, literal)
        if sign * self.values[v] > sign * bound:
            if v in self._rows:
                self._suspects.add(v)
            else:
                self._move(v, bound - self.values[v])
        return None

    def undo(self, length: int) -> None:
        while len(self.trail) > length:
            side, v, old = self.trail.pop()
            side[v] = old

    def check(self) -> Conflict | None:
        values, lower, upper = self.values, self.lower, self.upper
        pivots = 0
        while self._suspects:
            basic = min(self._suspects)
            low, high = lower[basic], upper[basic]
            if basic in self._rows and low and values[basic] < low[0]:
                sign, broken = 1, low
            elif basic in self._rows and high and values[basic] > high[0]:
                sign, broken = -1, high
            else:
                self._suspects.remove(basic)
                continue
            row = self._rows[basic]
            literals, weights, free = [broken[1]], [row[basic]], []
            for v, weight in row.items():
                if v != basic:
                    limit = upper[v] if weight * sign < 0 else lower[v]
                    if limit and values[v] == limit[0]:
                        literals.append(limit[1])
                        weights.append(abs(weight))
                    else:
                        free.append(v)
            if not free:
                return literals, weights
            pivots += 1
            entering = min(free) if pivots > _BLAND_AFTER else min(free, key=lambda v: len(self._columns[v]))
            self.spend(4 + len(row) * len(self._columns[entering]))
            self._move(entering, quotient((values[basic] - broken[0]) * row[basic], row[entering]))
            self._pivot(basic, entering)
        return None

    def _move(self, v: int, step: Number) -> None:
        self.values[v] += step
        for basic in self._columns[v]:
            row = self._rows[basic]
            self.values[basic] -= quotient(step * row[v], row[basic])
        self._suspects.update(self._columns[v])

    def _pivot(self, basic: int, entering: int) -> None:
        row = self._rows.pop(basic)
        if row[entering] < 0:
            row = {v: -weight for v, weight in row.items()}
        self._rows[entering] = row
        for v in row:
            self._columns[v].pop(basic, None)
            if v != entering:
                self._columns[v][entering] = None
        for other in list(self._columns[entering]):
            self._eliminate(entering, other)
        self._suspects.add(entering)

    def _eliminate(self, basic: int, target: int) -> None:
        """Take the variable `basic` out of the row of `target`."""
        source, row = self._rows[basic], self._rows[target]
        scale = lcm(source[basic], row[basic]) // abs(row[basic])
        if scale != 1:
            for v in row:
                row[v] *= scale
        factor = row[basic] // source[basic]
        for v, weight in source.items():
            new = row.get(v, 0) - factor * weight
            if new:
                row[v] = new
                self._columns[v][target] = None
            else:
                del row[v]
                del self._columns[v][target]
        if row[target] != 1 and (common := gcd(*row.values())) != 1:
            for v in row:
                row[v] //= common
