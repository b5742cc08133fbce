"""The proofs that inference asks for: which guesses would close a check, and whether a duty is met under them.

No answer here depends on what was asked before, so each is remembered. Its cost is counted every time all the same.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from hornbeam.encode.clauses import Question
from hornbeam.encode.linking import Linker
from hornbeam.encode.slicing import Reach
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.verify import quick
from hornbeam.verify.infer import houdini
from hornbeam.verify.infer.candidates import Guesser, constants_of
from hornbeam.verify.infer.guarantees import AtReturn, Duty, Guarantee, Guarantees, OfObjects
from hornbeam.verify.ledger import Ledger, Proof
from hornbeam.verify.questions import Questions
from hornbeam.verify.reads import Reads

Spend: TypeAlias = Callable[[int], None]
"""Is told of work in the budget's units, and may raise to stop it."""

_SHORT_FUNCTION = 120  # statements of the IR; a longer one is not executed again with its callees in place
_COST_OF_A_STATEMENT, _COST_OF_A_SYMBOL = 40, 40


class Need(NamedTuple):
    """Of one check."""

    site: ir.Site
    guesses: list[Guarantee]


class Tools(NamedTuple):
    surroundings: Reads
    guarantees: Guarantees
    linker: Linker


def needs_of(tools: Tools, questions: Questions, sites: Iterable[ir.Site], owed: Guarantee | None) -> list[Need]:
    guesser = Guesser(tools.surroundings, questions.shallow)
    constants = constants_of(owed.formula) if owed else None
    needs = []
    for site in sites:
        if obligation := questions.shallow.obligation(site):
            guesses = [*([owed] if isinstance(owed, OfObjects) else []), *guesser.guesses(obligation, constants)]
            # A test such as `self._at_end()` reads fields that the function itself never mentions.
            is_short = questions.shallow.symbols.now <= _SHORT_FUNCTION
            is_of_objects = any(isinstance(guess, OfObjects) for guess in guesses)
            guarded = questions.with_predicates(site) if is_short and is_of_objects else None
            if guarded and (obligation := guarded.obligation(site)):
                more = Guesser(tools.surroundings, guarded).guesses(obligation, constants)
                guesses += [guess for guess in more if isinstance(guess, OfObjects)]
            if questions.is_long_for(site) and not owed:
                guesses = [guess for guess in guesses if not isinstance(guess, AtReturn)]
            needs.append(Need(site, list(dict.fromkeys(guesses))))
    return [need for need in needs if need.guesses or owed]


class Trial:
    """A function under all the guesses for its checks at once. Any of them can then be left out of a question."""

    def __init__(self, tools: Tools, function: ir.Function, needs: Sequence[Need]) -> None:
        self._sites = sites_for(dict.fromkeys(guess for need in needs for guess in need.guesses))
        self._questions = Questions(tools.guarantees.assuming(function, self._sites), tools.linker)
        self._asked: dict[ir.Site, list[Question]] = {}
        self._answers: dict[tuple[object, ...], tuple[list[Guarantee] | None, int]] = {}

    def fewest(self, site: ir.Site, offered: list[Guarantee], spend: Spend) -> list[Guarantee] | None:
        """The fewest and weakest of them that close the check."""
        if (key := (site, *offered)) not in self._answers:
            costs: list[int] = []
            self._answers[key] = self._fewest(site, offered, costs.append), sum(costs)
        spend(self._answers[key][1])
        return self._answers[key][0]

    def _fewest(self, site: ir.Site, offered: list[Guarantee], spend: Spend) -> list[Guarantee] | None:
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
            if not (kept or question.loops) or (invariants := self._closes(question, kept, lemmas, spend)) is None:
                continue
            for guarantee in reversed(list(kept)):
                fewer = [other for other in kept if other != guarantee]
                lemmas = {relation: t.conjuncts(invariant) for relation, invariant in invariants.items()}
                if (still := self._closes(question, fewer, lemmas, spend)) is not None:
                    kept, invariants = fewer, still
            return kept
        return None

    def _closes(
        self, question: Question, kept: Collection[Guarantee], lemmas: houdini.Lemmas, spend: Spend
    ) -> houdini.Invariants | None:
        spend(_COST_OF_A_SYMBOL * len(question.slice.symbols) * len(question.problem.clauses))
        problem = question.without({site.place for guarantee, site in self._sites.items() if guarantee not in kept})
        return None if quick.fails_in_first_turns(question, problem) else houdini.invariants(problem, lemmas)


class DutyTrial:
    """One of a guarantee's duties."""

    def __init__(self, tools: Tools, duty: Duty, owed: Guarantee) -> None:
        self._tools, self._function = tools, duty.function
        questions = Questions(duty.function, tools.linker)
        self._left = [site for site in duty.checks if not _is_proved(questions, site, through_loops=False)]
        self.needs = needs_of(tools, questions, self._left, owed) if self._left else []
        self.cost = _COST_OF_A_STATEMENT * questions.shallow.symbols.now * (2 if self._left else 1)
        self._is_met: dict[tuple[Guarantee, ...], bool] = {}

    @cached_property
    def trial(self) -> Trial:
        return Trial(self._tools, self._function, self.needs)

    def is_met_under(self, assumed: tuple[Guarantee, ...]) -> bool:
        """Whether the kernel has accepted each of its checks."""
        if self._left and assumed not in self._is_met:
            function = self._tools.guarantees.assuming(self._function, sites_for(assumed))
            questions = Questions(function, self._tools.linker)
            self._is_met[assumed] = all(_is_proved(questions, site, through_loops=True) for site in self._left)
        return not self._left or self._is_met[assumed]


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
