"""Proving that a ranking falls, which is an ordinary check once `checks` has stated it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hornbeam.encode.clauses import Question
from hornbeam.encode.linking import Linker
from hornbeam.encode.slicing import Reach
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.verify import plan, quick, reasons
from hornbeam.verify.answers import Found
from hornbeam.verify.infer import houdini
from hornbeam.verify.infer.context import Context
from hornbeam.verify.ledger import Ledger, Proof
from hornbeam.verify.questions import Questions
from hornbeam.verify.session import Session
from hornbeam.verify.termination import guesses
from hornbeam.verify.termination.checks import Subject, with_rankings
from hornbeam.verify.termination.guesses import Ranking
from hornbeam.verify.termination.turns import Preview, Turn

_MAX_HOPES = 2  # each may send the inference through all that the loop calls
_MAX_DEEP = 400  # statements, with the callees in place, that are searched for an order of several candidates
# Symbols and facts in a question. No loop of the packages that we measure on is proved by a larger one.
_MAX_LINEAR, _MAX_RICH = 400, 150
_CERTIFICATE_EFFORT = 10 * quick.QUICK_EFFORT


class Ranked(NamedTuple):
    """The ledger has accepted the proof for this ranking's check."""

    turn: Turn
    ranking: Ranking
    found: Found


class Ranker:
    """For one loop."""

    def __init__(self, session: Session, subject: Subject, turn: Turn, linker: Linker, context: Context | None) -> None:
        self._session = session
        self._subject = subject
        self._turn = turn
        self._linker = linker
        self._context = context
        self.unproved: list[tuple[Turn, Ranking]] = []
        """The guesses that were tried without a solver, the likeliest first."""
        self._failed_question: Question | None = None
        """The most precise one about the likeliest of them."""
        self._is_large = False

    @property
    def is_worth_a_search(self) -> bool:
        """Not if a question or a turn is too large, or if progress depends on something that is not modelled."""
        if not self._is_small_with_callees(self._subject.loop.body):
            return False
        return not self._is_large and not (self._failed_question and reasons.unknowns_in_goal(self._failed_question))

    def without_solver(self) -> Ranked | None:
        for turn, rankings, is_sure in self._guesses():
            questions, sites = self._questions(turn, rankings, is_amended=not is_sure)
            for ranking, site in zip(rankings, sites, strict=True):
                if proof := (is_sure and _as_guessed(questions, site)) or self._quick_proof(questions, site):
                    Ledger(questions.function, [site]).enter(site, proof)
                    return Ranked(turn, ranking, Found(proof, dict.fromkeys(proof.question.loops, ("houdini",))))
            tried = [(turn, ranking) for ranking in rankings]
            self.unproved = [*tried, *self.unproved] if is_sure else [*self.unproved, *tried]
        return None

    def _guesses(self) -> Iterator[tuple[Turn, Sequence[Ranking], bool]]:
        """Each batch says whether its guess is known to fall in the model that it came from."""
        turn = self._turn
        if (ranking := guesses.ordered(turn, turn.local_step)) is not None:
            yield turn, [ranking], True
        has_calls = bool(ir.callees(self._subject.loop.body))
        hopes = list(islice(guesses.hopes(turn), _MAX_HOPES))
        if hopes and has_calls:
            yield turn, hopes, False
        if turn.step is not turn.local_step and (ranking := guesses.ordered(turn, turn.step)) is not None:
            yield turn, [ranking], True
        if hopes and not has_calls:
            yield turn, hopes, False
        if has_calls and self._is_small_with_callees(self._subject.function.body):
            deep = Turn.of(self._subject, Preview(self._subject.function, self._linker, deep=True))
            if deep and (ranking := guesses.ordered(deep, deep.step)) is not None:
                yield deep, [ranking], True

    def _is_small_with_callees(self, code: ir.Body) -> bool:
        bodies, size = [code], 0
        for body in bodies:
            for statement in ir.walk(body):
                if (size := size + 1) > _MAX_DEEP:
                    return False
                # Each call puts a copy in place, except that a recursive one gets a summary.
                if isinstance(statement, ir.Call) and statement.callee != self._subject.function.key:
                    bodies.append(self._linker.functions(statement.callee).body)
        return True

    def _questions(self, turn: Turn, rankings: Sequence[Ranking], is_amended: bool) -> tuple[Questions, list[ir.Site]]:
        function, sites = with_rankings(self._subject, [list(map(turn.in_program, each)) for each in rankings])
        questions = Questions(function, self._linker)
        if self._context and is_amended:
            questions = self._context.amended(questions, questions.checks.keys() - sites)
        return questions, sites

    def _quick_proof(self, questions: Questions, site: ir.Site) -> Proof | None:
        last = None
        for question in questions.about(site):
            last = question
            if _size(question) > (_MAX_RICH if question.rich else _MAX_LINEAR):
                self._is_large = True
                break
            if proof := quick.proof_if_any(question) or _by_houdini(question):
                return proof
        self._failed_question = self._failed_question or last
        return None

    def by_search(self, turn: Turn, ranking: Ranking, budget: int) -> Ranked | None:
        """From the proofs file, or with the solver."""
        questions, (site,) = self._questions(turn, [ranking], is_amended=True)
        decisions = plan.prove(self._session, questions, [site], budget)
        found = decisions.attempts[site].found
        return Ranked(turn, ranking, found) if found and decisions.is_proved(site) else None


def _as_guessed(questions: Questions, site: ir.Site) -> Proof | None:
    """The questions that the guess came from. They are known to have an answer, so their size is no objection."""
    if (obligation := questions.shallow.obligation(site)) is None:
        return None
    for reach, everything in ((Reach.LOCAL, False), (Reach.LOCAL, True), (Reach.DIRECT, False)):
        question = Question(questions.shallow, obligation, reach, False, everything=everything)
        if proof := quick.proof_if_any(question) or _by_houdini(question):
            return proof
    return None


def _size(question: Question) -> int:
    return len(question.slice.symbols) + len(question.slice.facts)


def _by_houdini(question: Question) -> Proof | None:
    if not question.loops or question.rich or quick.fails_in_first_turns(question, question.problem):
        return None
    found = houdini.invariants(question.problem, houdini.candidates(question))
    if found is None:
        return None
    for relation, lemma in [(loop, part) for loop in found for part in t.conjuncts(found[loop])][::-1]:
        lemmas = {each: t.conjuncts(invariant) for each, invariant in found.items()}
        if lemma in lemmas[relation]:  # the report shows only those that the proof needs
            lemmas[relation].remove(lemma)
            found = houdini.invariants(question.problem, lemmas) or found
    return quick.from_invariants(question, found, _CERTIFICATE_EFFORT)
