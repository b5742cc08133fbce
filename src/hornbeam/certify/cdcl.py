"""Clause learning over the kernel's encoding, with simplex as its theory, logging why each clause holds."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any

from hornbeam.certify.simplex import EPSILON, REAL_SCALE, Conflict, Simplex
from hornbeam.kernel.encoding import Encoding
from hornbeam.kernel.state import Form
from hornbeam.logic.polynomials import quotient


class Search:
    def __init__(self, encoding: Encoding, spend: Callable[[int], None], has_reals: bool) -> None:
        self.encoding = encoding
        self.spend = spend
        self.simplex = Simplex(spend, REAL_SCALE if has_reals else 1)
        self.true: set[int] = set()
        self._false: set[int] = set()
        self.clauses: list[list[int]] = []
        # For each clause: its number in the encoding, a Farkas step, or ("learned", antecedents, level-0 variables).
        self.origins: list[Any] = []
        self.reasons: dict[int, int] = {}
        self.trail: list[int] = []
        self.final_conflict: int | None = None
        self._watches: defaultdict[int, list[int]] = defaultdict(list)
        self._levels: dict[int, int] = {}
        self._decisions: list[tuple[int, int]] = []  # lengths of this trail and the simplex's at each decision
        self._propagated = 0
        self._asserted = 0
        self._activity = [0.0]
        self._bump = 1.0
        self._queue: list[tuple[float, int]] = []
        self._phase: dict[int, int] = {}
        self._bounds: defaultdict[Form, list[tuple[int, int]]] = defaultdict(list)
        self._limits: dict[int, int] = {}  # the bound that each arithmetic literal sets, at the simplex's scale
        self._variables: dict[int, int] = {}
        self._imported = 0
        self._conflicts = 0
        self._restart_at = 100

    def import_clauses(self) -> None:
        """Start over with whatever the encoding has gained."""
        self._backtrack(0)
        self._import_variables(link_bounds=True)
        new = self.encoding.clauses[self._imported :]
        self.spend(3 * len(new))
        for number, clause in enumerate(new, self._imported):
            self._add_at_top(list(dict.fromkeys(clause)), number)
        self._imported += len(new)

    def split(self, literal: int) -> None:
        self._import_variables(link_bounds=False)
        self._decide(literal)

    def run(self) -> bool:
        """True once the clauses are refuted; False when all literals are assigned and simplex agrees."""
        while self.final_conflict is None:
            conflict = self._propagate()
            if conflict is None:
                conflict = self._check_theory()
            if conflict is not None:
                self._learn(conflict)
            elif self._conflicts >= self._restart_at:
                self._restart_at = self._conflicts + 100 + self._conflicts // 4
                self._backtrack(0)
            elif literal := self._pick():
                self._decide(literal)
            else:
                return False
        return True

    def _import_variables(self, link_bounds: bool) -> None:
        atoms, new = self.encoding.atoms, range(len(self._activity), self.encoding.literal_count + 1)
        self._activity += [0.0] * len(new)
        for v in reversed(new):  # in this order, each stays at the bottom of the heap
            heappush(self._queue, (0.0, -v))
        for v in filter(atoms.__contains__, new):
            self._set_limits(v)
            if link_bounds:
                self._link(v)

    def _link(self, atom: int) -> None:
        """Relate it to the next tighter and the next looser bound on its form."""
        rung, ladder = (self._limits[atom], atom), self._bounds[self.encoding.atoms[atom][0]]
        at = bisect(ladder, rung)
        ladder.insert(at, rung)
        for low in range(max(at - 1, 0), min(at + 1, len(ladder) - 1)):
            tighter, looser = ladder[low][1], ladder[low + 1][1]
            self._add_at_top([-tighter, looser], ["farkas", [tighter, -looser], [1, 1]])

    def _set_limits(self, atom: int) -> None:
        bound = self.encoding.atoms[atom][1] * self.simplex.scale
        is_strict = self.encoding.real_atoms.get(atom)
        if is_strict is None:
            self._limits[atom], self._limits[-atom] = bound, bound + self.simplex.scale
        else:
            upper = quotient(bound, 1) - EPSILON * is_strict
            self._limits[atom], self._limits[-atom] = upper, upper + EPSILON

    def _variable(self, atom: int) -> int:
        """The simplex's, for the atom's form. Forms are slow to hash."""
        if (variable := self._variables.get(atom)) is None:
            variable = self._variables[atom] = self.simplex.variable(self.encoding.atoms[atom][0])
        return variable

    def _store(self, literals: list[int], origin: Any, watch: bool) -> int:
        self.clauses.append(literals)
        self.origins.append(origin)
        index = len(self.clauses) - 1
        if watch and len(literals) > 1:
            self._watches[literals[0]].append(index)
            self._watches[literals[1]].append(index)
        return index

    def _add_at_top(self, literals: list[int], origin: Any) -> None:
        true = self.true
        if not true.isdisjoint(literals):
            return
        if not self._false.isdisjoint(literals):
            literals.sort(key=self._false.__contains__)
        index = self._store(literals, origin, watch=True)
        if not literals or -literals[0] in true:
            self.final_conflict = index
        elif len(literals) == 1 or -literals[1] in true:
            self._assign(literals[0], index)

    def _assign(self, literal: int, reason: int) -> None:
        self.true.add(literal)
        self._false.add(-literal)
        self.trail.append(literal)
        self._levels[v := abs(literal)] = len(self._decisions)
        self.reasons[v] = reason

    def _decide(self, literal: int) -> None:
        self._decisions.append((len(self.trail), len(self.simplex.trail)))
        self._assign(literal, -1)

    def _pick(self) -> int:
        while self._queue:
            v = -heappop(self._queue)[1]
            if v not in self.true and -v not in self.true:
                if v in self._limits:  # agreeing with the current point costs no pivot
                    variable = self._variable(v)
                    return v if self.simplex.values[variable] <= self._limits[v] else -v
                return self._phase.get(v, -v)
        return 0

    def _backtrack(self, level: int) -> None:
        if level >= len(self._decisions):
            return
        length, bounds = self._decisions[level]
        for literal in self.trail[length:]:
            v = abs(literal)
            self.true.remove(literal)
            self._false.remove(-literal)
            self._phase[v] = literal
            heappush(self._queue, (-self._activity[v], -v))
        del self.trail[length:], self._decisions[level:]
        self.simplex.undo(bounds)
        self._propagated = self._asserted = length
        if len(self._queue) > 8 * len(self._activity):
            self._rebuild_queue()

    def _rebuild_queue(self) -> None:
        self._queue = [(-activity, -v) for v, activity in enumerate(self._activity) if v]
        heapify(self._queue)

    def _propagate(self) -> int | None:
        true, clauses, watches, trail = self.true, self.clauses, self._watches, self.trail
        start = self._propagated
        conflict = None
        while self._propagated < len(trail) and conflict is None:
            false = -trail[self._propagated]
            self._propagated += 1
            kept: list[int] = []
            watching, watches[false] = watches[false], kept
            for index in watching:
                clause = clauses[index]
                if clause[0] == false:
                    clause[0], clause[1] = clause[1], false
                if conflict is None and clause[0] not in true:
                    for position in range(2, len(clause)):
                        if -clause[position] not in true:
                            clause[1], clause[position] = clause[position], false
                            watches[clause[1]].append(index)
                            break
                    else:
                        kept.append(index)
                        if -clause[0] in true:
                            conflict = index
                        else:
                            self._assign(clause[0], index)
                else:
                    kept.append(index)
        self.spend(4 + 3 * (self._propagated - start))
        return conflict

    def _check_theory(self) -> int | None:
        limits, simplex = self._limits, self.simplex
        conflict: Conflict | None = None
        while self._asserted < len(self.trail) and conflict is None:
            literal = self.trail[self._asserted]
            self._asserted += 1
            if literal in limits:
                conflict = simplex.assert_bound(self._variable(abs(literal)), limits[literal], literal)
        conflict = conflict or self.simplex.check()
        if conflict is None:
            return None
        return self._store([-literal for literal in conflict[0]], ["farkas", *conflict], watch=False)

    def _learn(self, conflict: int) -> None:
        """Resolve back to the first unique implication point."""
        levels = self._levels
        level = max(levels[abs(literal)] for literal in self.clauses[conflict])
        if level == 0:
            self.final_conflict = conflict
            return
        self._conflicts += 1
        seen: set[int] = set()
        learned, antecedents, fixed = [], [conflict], []
        pending, position = 0, len(self.trail)
        while True:
            for literal in self.clauses[antecedents[-1]]:
                v = abs(literal)
                if v not in seen:
                    seen.add(v)
                    self._activity[v] += self._bump
                    if levels[v] == level:
                        pending += 1
                    elif levels[v]:
                        learned.append(literal)
                    else:
                        fixed.append(v)
            position -= 1
            while abs(self.trail[position]) not in seen:
                position -= 1
            pending -= 1
            if not pending:
                break
            antecedents.append(self.reasons[abs(self.trail[position])])
        self.spend(10 + 2 * len(seen))
        learned.sort(key=lambda literal: -levels[abs(literal)])
        clause = [-self.trail[position], *learned]
        self._backtrack(levels[abs(learned[0])] if learned else 0)
        self._assign(clause[0], self._store(clause, ("learned", antecedents[::-1], fixed), watch=True))
        self._bump *= 1.06
        if self._bump > 1e100:
            self._activity = [activity / self._bump for activity in self._activity]
            self._bump = 1.0
            self._rebuild_queue()
