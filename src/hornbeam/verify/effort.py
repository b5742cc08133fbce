"""One function's budget, spent in rounds so that the easy checks are done before a hard one can use it up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from hornbeam.encode.clauses import Question
from hornbeam.ir import program as ir
from hornbeam.verify.claims import DEFAULT_BUDGET

_GLANCE = 50_000  # enough to try the hints and closed forms, or to find a failing path of a few turns
_FIRST_ROUND = 250_000  # nine in ten of the searches that ever succeed do so within this
_GROWTH = 4  # each round starts its searches anew, so the earlier ones waste a third at most
_ROUTINE_SHARE = 4  # the checks that nobody wrote may waste this part of the budget, in all
_UNMODELLED_SHARE = 24  # and one search this part, if it reads something unknown: at first, one round's worth
_FIXED_COST, _COST_OF_A_SYMBOL = 15_000, 150  # of stating a question to the solver, which its own count leaves out


class Effort:
    """Only the checks that stay undecided are charged. So a long function of easy loops is proved whole, and what a
    search may spend does not depend on which proofs the proofs file already had."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.is_raised = budget > DEFAULT_BUDGET
        """Someone has asked for more, so searches that seldom succeed are made too."""
        self.round = 0
        self.glance = min(_GLANCE, budget)
        """Any search may have this much, whatever is left."""
        self.rivals = 0
        """How many checks that someone asked for wait for their turn in this round. Each is left an equal part."""
        self.is_contested = False
        """Whether several such checks are undecided."""
        self._share = _FIRST_ROUND
        self._left = budget
        self._left_for_routine = budget // _ROUTINE_SHARE
        self._charged: Counter[ir.Site] = Counter()
        self._failed_loops: set[frozenset[ir.Site | None]] = set()

    def later_rounds(self) -> Iterator[int]:
        """There is at least one, since models are first run in it."""
        while self.round == 0 or (self._left > 0 and self._share < self.budget):
            self.round += 1
            self._share *= _GROWTH
            if self._left < 2 * self._share:  # no later round could offer more
                self._share = max(self._share, self.budget)
            self._failed_loops.clear()
            yield self.round

    def allowance(self, repeated: int) -> int:
        """For one search of this round. What it will only have `repeated` of an earlier one is not paid for twice."""
        return max(min(self._share, self._left // (1 + self.rivals) + repeated), self.glance)

    def admits_routine(self, question: Question, is_promising: bool) -> bool:
        """Once their share is spent, such checks get only a glance, and only if it is cheap and they may well hold."""
        cost = _cost_of_stating(question)
        return cost < max(self._left_for_routine, 0) or (is_promising and self.round == 0 and cost < self.glance)

    def for_routine(self, is_modelled: bool) -> int:
        most = self._left_for_routine if is_modelled else min(self._left_for_routine, self.budget // _UNMODELLED_SHARE)
        return max(most, self.glance)

    def charge_routine(self, question: Question, work: int) -> None:
        self._left_for_routine -= work + _cost_of_stating(question)

    def charge(self, site: ir.Site, work: int) -> None:
        self._charged[site] += work
        self._left -= work

    def refund(self, site: ir.Site) -> None:
        self._left += self._charged.pop(site, 0)

    def note_failure(self, question: Question) -> None:
        """A check has had this round's whole share, to no avail."""
        if question.loops:
            self._failed_loops.add(_loops(question))

    def has_failed_on(self, question: Question) -> bool:
        return _loops(question) in self._failed_loops


def _cost_of_stating(question: Question) -> int:
    return _FIXED_COST + _COST_OF_A_SYMBOL * len(question.slice.symbols)


def _loops(question: Question) -> frozenset[ir.Site | None]:
    return frozenset(cut.loop.site for _, cut, _ in question.loops.values())
