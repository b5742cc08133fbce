"""What a proof has established so far: numbered clauses over numbered literals.

A literal is a non-zero integer, negated by its sign. An arithmetic atom is `form <= bound`, where the form is a
polynomial with no constant, coprime coefficients and a positive first one. Over the integers its negation is
`form >= bound + 1`. If a real occurs in the form, nothing is rounded, and `form < bound` is an atom too.

Each clause is true in every model of the formulas once the new literals and unknowns are given their defined values.
Numbers are handed out in order of first use, so the writer of a certificate and its checker arrive at the same ones.
Changing that order changes the format.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import gcd, lcm
from typing import TypeAlias

from hornbeam.logic import polynomials as poly
from hornbeam.logic import terms as t
from hornbeam.logic.datatypes import Datatype
from hornbeam.logic.polynomials import Monomial, Polynomial
from hornbeam.logic.sorts import BOOL, REAL, ArraySort, Sort
from hornbeam.logic.terms import Op, Term

Form: TypeAlias = tuple[tuple[Monomial, int], ...]
TRUE_LITERAL = 1


class Rejected(Exception):
    """A certificate does not show what it must."""


def is_scalar(sort: Sort) -> bool:
    """Whether one literal or one number stands for a value. Arrays and records are known only by their parts."""
    return not isinstance(sort, ArraySort) and not (isinstance(sort, Datatype) and sort.is_record)


class State(ABC):
    def __init__(self) -> None:
        self.clauses: list[tuple[int, ...]] = [(TRUE_LITERAL,)]
        self.literal_count = 1
        self.atoms: dict[int, tuple[Form, int]] = {}
        self.real_atoms: dict[int, bool] = {}
        """The atoms over the reals, with whether each is strict. Their bounds may be fractions."""
        self.has_reals = False
        self.unknowns: list[Term] = []
        self.quantifiers: dict[int, Term] = {}
        self.applications: list[Term] = []
        """Terms of which we know only that equal operands give equal results."""
        self.witnesses: dict[Term, None] = {}
        """Terms that are not integers, at which a quantifier may be instantiated."""
        self.literals: dict[Term, int] = {t.TRUE: TRUE_LITERAL, t.FALSE: -TRUE_LITERAL}
        self.polynomials: dict[Term, Polynomial] = {}
        self.quotients: dict[tuple[Form, Form], Polynomial] = {}
        self.resolved: dict[Term, Term] = {}
        self.roots: set[Term] = set()
        self._atom_literals: dict[tuple[Form, int] | tuple[Form, int, bool], int] = {}
        self._gates: dict[tuple[int, ...], int] = {}
        self._fresh_count = 0

    @abstractmethod
    def literal(self, formula: Term) -> int:
        """The literal that is true exactly where the formula is."""

    @abstractmethod
    def polynomial(self, term: Term) -> Polynomial:
        """The number that stands for a scalar term. Two terms of a sort are equal exactly if their numbers are."""

    def name(self, term: Term) -> None:
        """Give a scalar term its literal or its number."""
        if term.sort is BOOL:
            self.literal(term)
        elif is_scalar(term.sort):
            self.polynomial(term)

    def add(self, *literals: int) -> None:
        self.clauses.append(literals)

    def fresh(self, sort: Sort) -> Term:
        """A variable that occurs nowhere else: its name is not a string, as every other one's is."""
        self._fresh_count += 1
        return t.make(Op.VAR, (), sort, (self._fresh_count,))

    def new_literal(self) -> int:
        self.literal_count += 1
        return self.literal_count

    def new_unknown(self, term: Term) -> Polynomial:
        """It ranges over the reals if the term is a real, and over the integers otherwise."""
        self.unknowns.append(term)
        return {(len(self.unknowns) - 1,): 1}

    def at_most_zero(self, polynomial: Polynomial) -> int:
        """The literal for `polynomial <= 0`."""
        if self.has_reals:  # then coefficients may be fractions
            scale = lcm(*[coefficient.denominator for coefficient in polynomial.values()])
            polynomial = {monomial: int(coefficient * scale) for monomial, coefficient in polynomial.items()}
        form = sorted([item for item in polynomial.items() if item[0]])
        bound = -polynomial.get((), 0)
        if not form:
            return TRUE_LITERAL if bound >= 0 else -TRUE_LITERAL
        sign = 1 if form[0][1] > 0 else -1
        divisor = 1 if form[0][1] == sign else gcd(*[coefficient for _, coefficient in form])
        reduced = tuple(form if sign == divisor else [(monomial, sign * c // divisor) for monomial, c in form])
        if self.has_reals and any(self.unknowns[u].sort is REAL for monomial, _ in form for u in monomial):
            return sign * self._real_atom(reduced, poly.quotient(sign * bound, divisor), is_strict=sign < 0)
        atom = (reduced, bound // divisor if sign > 0 else -(bound // divisor) - 1)
        if atom not in self._atom_literals:
            self._atom_literals[atom] = literal = self.new_literal()
            self.atoms[literal] = atom
        return sign * self._atom_literals[atom]

    def _real_atom(self, form: Form, bound: int, is_strict: bool) -> int:
        key = (form, bound, is_strict)
        if key not in self._atom_literals:
            self._atom_literals[key] = literal = self.new_literal()
            self.atoms[literal], self.real_atoms[literal] = (form, bound), is_strict
        return self._atom_literals[key]

    def zero(self, polynomial: Polynomial) -> tuple[int, int]:
        """Two literals that together say `polynomial == 0`."""
        return self.at_most_zero(polynomial), self.at_most_zero(poly.negated(polynomial))

    def inequality(self, literal: int) -> Polynomial:
        """The polynomial that an arithmetic literal says is at most zero; or below it, if the literal `is_strict`."""
        if abs(literal) not in self.atoms:
            raise Rejected(f"literal {literal} is not an arithmetic atom")
        form, bound = self.atoms[abs(literal)]
        sign, offset = (1, -bound) if literal > 0 else (-1, bound if -literal in self.real_atoms else bound + 1)
        return {monomial: sign * coefficient for monomial, coefficient in form} | poly.constant(offset)

    def is_strict(self, literal: int) -> bool:
        return abs(literal) in self.real_atoms and self.real_atoms[abs(literal)] == (literal > 0)

    def conjunction(self, literals: Iterable[int]) -> int:
        parts = tuple(sorted(set(literals) - {TRUE_LITERAL}))
        if -TRUE_LITERAL in parts:
            return -TRUE_LITERAL
        if len(parts) < 2:
            return parts[0] if parts else TRUE_LITERAL
        if parts not in self._gates:
            self._gates[parts] = gate = self.new_literal()
            self.clauses += [(-gate, part) for part in parts]
            self.add(gate, *[-part for part in parts])
        return self._gates[parts]

    def choice(self, condition: int, then: int, otherwise: int) -> int:
        gate = self.new_literal()
        for taken, branch in ((condition, then), (-condition, otherwise)):
            self.add(-gate, -taken, branch)
            self.add(gate, -taken, -branch)
        return gate
