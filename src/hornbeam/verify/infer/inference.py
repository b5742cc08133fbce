"""Finding the guarantees that a function's open checks need, and proving them in the code that gives them.

Nothing is tried unless it would close a check, and each guarantee is tried once for the whole project. No solver is
used, so the result repeats exactly and needs no entry in the proofs file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hornbeam.encode.clauses import Question
from hornbeam.encode.effects import Effects
from hornbeam.encode.linking import Linker
from hornbeam.encode.slicing import Reach
from hornbeam.interrupts import raise_if_stopped
from hornbeam.ir import program as ir
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.logic import terms as t
from hornbeam.verify import quick
from hornbeam.verify.infer import houdini
from hornbeam.verify.infer.candidates import Guesser, constants_of
from hornbeam.verify.infer.guarantees import Duty, Guarantee, Guarantees, OfObjects, is_as_strong
from hornbeam.verify.ledger import Ledger, Proof
from hornbeam.verify.questions import Questions
from hornbeam.verify.reads import Read, Reads

_MAX_RETRIES = 6  # sets of guarantees that are tried for one check
# How many more guarantees of the same function or class are tried for the sake of one. Without a limit there may be no
# end: where `f(n)` calls `f(n - 1)`, `n != 0` asks for `n != 1`, and that for `n != 2`.
_MAX_HELPERS_OF_FUNCTION = 3
_MAX_HELPERS_OF_CLASS = 24  # it has many fields to relate
_SHORT_FUNCTION = 120  # statements of the IR; a longer one is not executed again with its callees in place


class Need(NamedTuple):
    """Of one check."""

    site: ir.Site
    guesses: list[Guarantee]


class Inference:
    def __init__(self, surroundings: Reads, effects: Effects) -> None:
        self._surroundings = surroundings
        self.guarantees = Guarantees(surroundings)
        self.linker = Linker(surroundings.function, effects=effects)
        self._reads: defaultdict[Guarantee, set[Read]] = defaultdict(set)
        """For each one, all that has been read in trying it."""
        self._failed: set[Guarantee] = set()
        self._supports: dict[Guarantee, set[Guarantee]] = {}
        """For each one whose duties the kernel has accepted, the guarantees that those proofs assume."""
        self._initial: dict[Guarantee, bool] = {}
        self._under_way: set[Guarantee] = set()
        self._tries_left: dict[str | Encapsulation, int] = {}

    def for_checks(self, questions: Questions, sites: Iterable[ir.Site]) -> list[Guarantee]:
        """Established guarantees that help these checks."""
        found: dict[Guarantee, None] = {}
        needs = self._needs(questions, sites, None)
        trial = _Trial(self, questions.function, needs)
        for need in needs:
            support = self._support(trial, need)
            if support is None and need.site.kind in ir.WRITTEN_KINDS:  # a search for invariants may get further
                support = [guess for guess in need.guesses if self._holds(guess)]
            found |= dict.fromkeys(support or ())
        return [guarantee for guarantee in found if self._is_established(guarantee)]

    def reading_marked_objects(self, questions: Questions, sites: Iterable[ir.Site]) -> set[ir.Site]:
        """The checks that depend on an input's hidden fields, which may obey a rule that we could not find."""
        return {
            need.site
            for need in self._needs(questions, sites, None)
            if any(isinstance(guess, OfObjects) and guess.encapsulation.givers for guess in need.guesses)
        }

    def _is_established(self, guarantee: Guarantee) -> bool:
        """Whether its duties are proved, and those of all that they rest on."""
        reached, seen = [guarantee], {guarantee}
        for each in reached:
            self._surroundings.note_again(self._reads[each])
            if each not in self._supports:
                return False
            reached += self._supports[each] - seen
            seen |= self._supports[each]
        return True

    def _needs(self, questions: Questions, sites: Iterable[ir.Site], owed: Guarantee | None) -> list[Need]:
        guesser = Guesser(self._surroundings, questions.shallow)
        constants = constants_of(owed.formula) if owed else None
        needs = []
        for site in sites:
            if obligation := questions.shallow.obligation(site):
                guesses = [*([owed] if isinstance(owed, OfObjects) else []), *guesser.guesses(obligation, constants)]
                # A test such as `self._at_end()` reads fields that the function itself never mentions.
                guarded = questions.with_predicates(site) if questions.shallow.symbols.now <= _SHORT_FUNCTION else None
                if guarded and (obligation := guarded.obligation(site)):
                    guesses += Guesser(self._surroundings, guarded).guesses(obligation, constants)
                needs.append(Need(site, list(dict.fromkeys(guesses))))
        return [need for need in needs if need.guesses or owed]

    def _support(self, trial: _Trial, need: Need) -> list[Guarantee] | None:
        """A set of guarantees that hold and close the check. Only those that it cannot do without are ever tried."""
        offered = list(filter(self._holds_at_first, need.guesses))
        for _ in range(_MAX_RETRIES):
            if (wanted := trial.fewest(need.site, offered)) is None:
                return None
            if (failed := next((guarantee for guarantee in wanted if not self._holds(guarantee)), None)) is None:
                return wanted
            offered = [guarantee for guarantee in offered if not is_as_strong(guarantee, failed)]
        return None

    def _holds_at_first(self, guarantee: Guarantee) -> bool:
        """Most guesses about a class are false of a new object, and would only make every check look provable."""
        if not isinstance(guarantee, OfObjects):
            return True
        if guarantee not in self._initial:
            self._initial[guarantee] = False  # for a constructor that is given an object of its own class
            with self._reading_for(guarantee):
                duty = next(self.guarantees.duties(guarantee))
                self._initial[guarantee] = duty is not None and self._prove(duty, guarantee) is not None
        self._surroundings.note_again(self._reads[guarantee])
        return self._initial[guarantee]

    def _holds(self, guarantee: Guarantee) -> bool:
        """One that is being proved is taken to hold. If it then fails, all that rested on it is tried again."""
        self._surroundings.note_again(self._reads[guarantee])
        if guarantee in self._failed:
            return False
        if guarantee in self._supports or guarantee in self._under_way:
            return True
        if not self._may_try(guarantee):
            return False
        self._under_way.add(guarantee)
        try:
            with self._reading_for(guarantee):
                support = self._discharge(guarantee)
        except BaseException:
            self._retract(guarantee)
            raise
        finally:
            self._under_way.remove(guarantee)
        if support is None:
            self._failed.add(guarantee)
            self._retract(guarantee)
        else:
            self._supports[guarantee] = support
        return support is not None

    @contextmanager
    def _reading_for(self, guarantee: Guarantee) -> Iterator[None]:
        with self._surroundings.collected() as reads:
            yield
        self._reads[guarantee] |= reads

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

    def _discharge(self, guarantee: Guarantee) -> set[Guarantee] | None:
        support: set[Guarantee] = set()
        for duty in self.guarantees.duties(guarantee):
            raise_if_stopped()
            if duty is None or (assumed := self._prove(duty, guarantee)) is None:
                return None
            support.update(assumed)
        return support

    def _prove(self, duty: Duty, owed: Guarantee) -> Collection[Guarantee] | None:
        """The guarantees under which the kernel has accepted each of the duty's checks."""
        questions = Questions(duty.function, self.linker)
        left = [site for site in duty.checks if not _is_proved(questions, site, through_loops=False)]
        if not left:
            return ()
        needs = self._needs(questions, left, owed)
        trial, assumed = _Trial(self, duty.function, needs), dict[Guarantee, None]()
        for need in needs:
            if (support := self._support(trial, need)) is None:
                return None
            assumed |= dict.fromkeys(support)
        if assumed:
            questions = Questions(self.guarantees.assuming(duty.function, sites_for(assumed)), self.linker)
        return assumed if all(_is_proved(questions, site, through_loops=True) for site in left) else None


def _subject(guarantee: Guarantee) -> str | Encapsulation:
    return guarantee.encapsulation if isinstance(guarantee, OfObjects) else guarantee.function


def sites_for(guarantees: Iterable[Guarantee]) -> dict[Guarantee, ir.Site]:
    """Each gets a place of its own, which is in no file."""
    return {guarantee: ir.Site(0, column, ir.ClaimKind.INVARIANT, "") for column, guarantee in enumerate(guarantees, 1)}


def _is_proved(questions: Questions, site: ir.Site, *, through_loops: bool) -> bool:
    ledger = Ledger(questions.function, [site])
    proof = next(filter(None, map(quick.proof_if_any, questions.without_loops(site))), None)
    if proof is None and through_loops:
        proof = _through_loops(questions, site)
    if proof:
        ledger.enter(site, proof)
    return bool(ledger.proofs_of_check(site))


def _through_loops(questions: Questions, site: ir.Site) -> Proof | None:
    question = _loop_question(questions, site)
    found = question and houdini.invariants(question.problem, houdini.candidates(question))
    return quick.from_invariants(question, found, 10 * quick.QUICK_EFFORT) if question and found else None


def _loop_question(questions: Questions, site: ir.Site) -> Question | None:
    execution, obligation = questions.shallow, questions.shallow.obligation(site)
    if obligation is None or not execution.cuts:
        return None
    question = Question(execution, obligation, Reach.DIRECT, False, everything=obligation.goal is t.FALSE)
    return question if question.loops and not questions.is_too_large(site, question) else None


class _Trial:
    """A function under all the guesses for its checks at once. Any of them can then be left out of a question."""

    def __init__(self, inference: Inference, function: ir.Function, needs: Sequence[Need]) -> None:
        self._sites = sites_for(dict.fromkeys(guess for need in needs for guess in need.guesses))
        self._questions = Questions(inference.guarantees.assuming(function, self._sites), inference.linker)
        self._asked: dict[ir.Site, list[Question]] = {}

    def fewest(self, site: ir.Site, offered: list[Guarantee]) -> list[Guarantee] | None:
        """The fewest and weakest of them that close the check."""
        if site not in self._asked:
            questions, through_loops = self._questions, _loop_question(self._questions, site)
            is_cheap = questions.is_thorough(site) or questions.shallow.symbols.now <= _SHORT_FUNCTION
            asked = questions.without_loops(site) if is_cheap else questions.without_callees(site)
            local = [question for question in asked if not question.problem.relations]
            local.sort(key=lambda question: question.rich)  # so that a plain comparison is preferred to the goal itself
            self._asked[site] = [*local, *([through_loops] if through_loops else [])]
        for question in self._asked[site]:
            if self._questions.is_too_large(site, question):
                continue
            places = {each.place for each in question.sites}
            kept = [guarantee for guarantee in offered if self._sites[guarantee].place in places]
            lemmas = houdini.candidates(question)
            if not (kept or question.loops) or (invariants := self._closes(question, kept, lemmas)) is None:
                continue
            for guarantee in reversed(list(kept)):
                fewer = [other for other in kept if other != guarantee]
                lemmas = {relation: t.conjuncts(invariant) for relation, invariant in invariants.items()}
                if (still := self._closes(question, fewer, lemmas)) is not None:
                    kept, invariants = fewer, still
            return kept
        return None

    def _closes(
        self, question: Question, kept: Collection[Guarantee], lemmas: houdini.Lemmas
    ) -> houdini.Invariants | None:
        problem = question.without({site.place for guarantee, site in self._sites.items() if guarantee not in kept})
        return None if quick.fails_in_first_turns(question, problem) else houdini.invariants(problem, lemmas)
