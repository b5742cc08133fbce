"""Finding the guarantees that a function's open checks need, and proving them in the code that gives them.

Nothing is tried unless it would close a check. No solver is used and all work is counted, so the result repeats
exactly, whichever functions came before, and needs no entry in the proofs file.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from hornbeam.encode.effects import Effects
from hornbeam.encode.linking import Linker
from hornbeam.interrupts import raise_if_stopped
from hornbeam.ir import program as ir
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.search import Budget, Exhausted
from hornbeam.verify.infer.guarantees import Duty, Guarantee, Guarantees, OfObjects, is_as_strong
from hornbeam.verify.infer.trials import DutyTrial, Need, Spend, Tools, Trial, needs_of
from hornbeam.verify.questions import Questions
from hornbeam.verify.reads import Read, Reads

_MAX_RETRIES = 6  # sets of guarantees that are tried for one check
# How many more guarantees of the same function or class are tried for the sake of one. Without a limit there may be no
# end: where `f(n)` calls `f(n - 1)`, `n != 0` asks for `n != 1`, and that for `n != 2`.
_MAX_HELPERS_OF_FUNCTION = 3
_MAX_HELPERS_OF_CLASS = 24  # it has many fields to relate
# Units of work for one guarantee. In real packages, none that is established takes half of the first.
_FOR_A_FUNCTION, _FOR_A_CLASS = 400_000, 1_000_000
_WASTED_BY_A_FUNCTION = 250_000  # on guarantees that fail, before no new one is tried for its checks
_DUTIES_KEPT = 200  # guarantees; each duty holds an execution or two


class _Asked(NamedTuple):
    guarantee: Guarantee
    only_at_first: bool
    """Only whether it is true of a new object. Most guesses are not, and would make every check look provable."""


class _Verdict(NamedTuple):
    holds: bool
    cost: int
    reads: set[Read]


@dataclass
class _Duties:
    """Of one guarantee, as far as they have been looked at."""

    rest: Iterator[Duty | None]
    made: list[DutyTrial | None] = field(default_factory=list)
    reads: set[Read] = field(default_factory=set)


class Inference:
    def __init__(self, surroundings: Reads, effects: Effects) -> None:
        self.guarantees = Guarantees(surroundings)
        self.tools = Tools(surroundings, self.guarantees, Linker(surroundings.function, effects=effects))
        self._verdicts: dict[_Asked, _Verdict] = {}
        self._duties: OrderedDict[Guarantee, _Duties] = OrderedDict()

    def for_checks(self, questions: Questions, sites: Iterable[ir.Site]) -> list[Guarantee]:
        """Established guarantees that help these checks. Only the work on a check that stays open is charged."""
        found: dict[Guarantee, None] = {}
        needs = needs_of(self.tools, questions, sites, None)
        trial, paid, costs = Trial(self.tools, questions.function, needs), set[_Asked](), list[int]()

        def holds(asked: _Asked) -> bool:
            if asked not in paid and sum(costs) > _WASTED_BY_A_FUNCTION:
                return False
            verdict = self._verdict(asked)
            costs.append(0 if verdict.holds or asked in paid else verdict.cost)
            paid.add(asked)
            return verdict.holds

        for need in needs:
            before = len(costs)
            support = _support(trial, need, holds, costs.append) if sum(costs) < 2 * _WASTED_BY_A_FUNCTION else None
            if support is not None:
                del costs[before:]
            elif need.site.kind in ir.WRITTEN_KINDS:  # a search for invariants may get further
                support = [guess for guess in need.guesses if holds(_Asked(guess, False))]
            found |= dict.fromkeys(support or ())
        return list(found)

    def reading_marked_objects(self, questions: Questions, sites: Iterable[ir.Site]) -> set[ir.Site]:
        """The checks that depend on an input's hidden fields, which may obey a rule that we could not find."""
        return {
            need.site
            for need in needs_of(self.tools, questions, sites, None)
            if any(isinstance(guess, OfObjects) and guess.encapsulation.givers for guess in need.guesses)
        }

    def _verdict(self, asked: _Asked) -> _Verdict:
        if asked not in self._verdicts:
            budget, holds = Budget(_FOR_A_CLASS if isinstance(asked.guarantee, OfObjects) else _FOR_A_FUNCTION), False
            with self.tools.surroundings.collected() as reads, suppress(Exhausted):
                holds = _Induction(self, budget.spend).establishes(asked)
            self._verdicts[asked] = _Verdict(holds, budget.used, reads)
        self.tools.surroundings.note_again(self._verdicts[asked].reads)
        return self._verdicts[asked]

    def meets_duties(self, guarantee: Guarantee, meets: Callable[[DutyTrial], bool], limit: int | None = None) -> bool:
        """Whether `meets` is true of each of its duties, or of the first so many."""
        duties = self._duties.pop(guarantee, None) or _Duties(self.guarantees.duties(guarantee))
        self._duties[guarantee] = duties
        if len(self._duties) > _DUTIES_KEPT:
            self._duties.popitem(last=False)
        with self.tools.surroundings.collected() as reads:
            reads |= duties.reads
            try:
                for number in count() if limit is None else range(limit):
                    raise_if_stopped()
                    if number == len(duties.made) and not self._make_next(guarantee, duties):
                        break
                    if not (duty := duties.made[number]) or not meets(duty):
                        return False
                return True
            finally:
                duties.reads |= reads

    def _make_next(self, guarantee: Guarantee, duties: _Duties) -> bool:
        """False if there is none."""
        try:
            for duty in duties.rest:
                duties.made.append(duty and DutyTrial(self.tools, duty, guarantee))
                return True
        except BaseException:
            duties.made.append(None)  # that duty is lost, and must not be taken for met
            self._duties.pop(guarantee, None)
            raise
        return False


def _support(trial: Trial, need: Need, holds: Callable[[_Asked], bool], spend: Spend) -> list[Guarantee] | None:
    """A set of guarantees that hold and close the check. Only those that it cannot do without are ever tried."""
    offered = [guess for guess in need.guesses if not isinstance(guess, OfObjects) or holds(_Asked(guess, True))]
    for _ in range(_MAX_RETRIES):
        if (wanted := trial.fewest(need.site, offered, spend)) is None:
            return None
        if (failed := next((guarantee for guarantee in wanted if not holds(_Asked(guarantee, False))), None)) is None:
            return wanted
        offered = [guarantee for guarantee in offered if not is_as_strong(guarantee, failed)]
    return None


class _Induction:
    """The proof of one guarantee, with all the others that it needs. It takes over no verdict from another."""

    def __init__(self, inference: Inference, spend: Spend) -> None:
        self._inference = inference
        self._spend = spend
        self._failed: set[Guarantee] = set()
        self._supports: dict[Guarantee, set[Guarantee]] = {}
        """For each one whose duties the kernel has accepted, the guarantees that those proofs assume."""
        self._initial: dict[Guarantee, bool] = {}
        self._under_way: set[Guarantee] = set()
        self._tries_left: dict[str | Encapsulation, int] = {}

    def establishes(self, asked: _Asked) -> bool:
        return self._holds(asked) and (asked.only_at_first or self._is_established(asked.guarantee))

    def _is_established(self, guarantee: Guarantee) -> bool:
        """Whether its duties are proved, and those of all that they rest on."""
        reached, seen = [guarantee], {guarantee}
        for each in reached:
            if each not in self._supports:
                return False
            reached += self._supports[each] - seen
            seen |= self._supports[each]
        return True

    def _holds(self, asked: _Asked) -> bool:
        return self._holds_at_first(asked.guarantee) if asked.only_at_first else self._holds_always(asked.guarantee)

    def _holds_at_first(self, guarantee: Guarantee) -> bool:
        if guarantee not in self._initial:
            self._initial[guarantee] = False  # for a constructor that is given an object of its own class
            self._initial[guarantee] = self._discharge(guarantee, limit=1) is not None
        return self._initial[guarantee]

    def _holds_always(self, guarantee: Guarantee) -> bool:
        """One that is being proved is taken to hold. If it then fails, all that rested on it is tried again."""
        if guarantee in self._failed:
            return False
        if guarantee in self._supports or guarantee in self._under_way:
            return True
        if not self._may_try(guarantee):
            return False
        self._under_way.add(guarantee)
        support = self._discharge(guarantee)
        self._under_way.remove(guarantee)
        if support is None:
            self._failed.add(guarantee)
            self._retract(guarantee)
        else:
            self._supports[guarantee] = support
        return support is not None

    def _may_try(self, guarantee: Guarantee) -> bool:
        subject = _subject(guarantee)
        if subject in map(_subject, self._under_way):
            self._tries_left[subject] -= 1
        else:
            self._tries_left[subject] = _MAX_HELPERS_OF_FUNCTION if isinstance(subject, str) else _MAX_HELPERS_OF_CLASS
        return self._tries_left[subject] >= 0

    def _retract(self, failed: Guarantee) -> None:
        for guarantee in [each for each, support in self._supports.items() if failed in support]:
            if self._supports.pop(guarantee, None) is not None:
                self._retract(guarantee)

    def _discharge(self, guarantee: Guarantee, limit: int | None = None) -> set[Guarantee] | None:
        """The guarantees under which the kernel has accepted the checks of its duties."""
        support: set[Guarantee] = set()

        def meets(duty: DutyTrial) -> bool:
            self._spend(duty.cost)
            assumed: dict[Guarantee, None] = {}
            for need in duty.needs:
                if (own := _support(duty.trial, need, self._holds, self._spend)) is None:
                    return False
                assumed |= dict.fromkeys(own)
            support.update(assumed)
            return duty.is_met_under(tuple(assumed))

        return support if self._inference.meets_duties(guarantee, meets, limit) else None


def _subject(guarantee: Guarantee) -> str | Encapsulation:
    return guarantee.encapsulation if isinstance(guarantee, OfObjects) else guarantee.function
