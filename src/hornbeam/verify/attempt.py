"""The work on one check: which of its questions have been asked, and what came of them."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import chain, tee

from hornbeam import kernel
from hornbeam.encode.clauses import Question
from hornbeam.interrupts import raise_if_stopped
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term
from hornbeam.search.isolation import Crashed
from hornbeam.verify import quick, reasons
from hornbeam.verify.answers import Answers, Found
from hornbeam.verify.effort import Effort
from hornbeam.verify.ledger import Proof
from hornbeam.verify.questions import FEW_LOOPS, Questions, reads_operators
from hornbeam.verify.quick import Outlook
from hornbeam.verify.refute.models import derived_inputs
from hornbeam.verify.refute.refuter import Refutation, Refuter

_COUNTING = {"closed-forms", "turns"}
_BOUNDING = {*_COUNTING, "intervals", "bounded", "summaries", "runs", "octagons", "guess"}
_THRIFT = 10  # a check that is cheap to keep gets this part of the budget for one search
_STATED = (ir.ClaimKind.ASSERT, ir.ClaimKind.ENSURES, ir.ClaimKind.INVARIANT)
_SMALL_QUESTION = 40  # symbols
_LARGE_QUESTION, _SHARE_OF_A_LARGE_ONE = 100, 6  # symbols; in real packages, no long search succeeds past that
_SHORT_FUNCTION = 400  # statements of the IR, which is about 40 lines of Python


class Attempt:
    def __init__(self, site: ir.Site, questions: Questions, answers: Answers) -> None:
        self.site = site
        self.questions = questions
        self.answers = answers
        self.found: Found | None = None
        self.refutation: Refutation | None = None
        self.suggestion: Term | None = None
        """A precondition under which it has been proved."""
        self.has_failing_path = False
        """Whether the model breaks the check, so that no proof exists."""
        self.is_missing = False
        """Under `--locked`, the proofs file has no answer."""
        self.has_crashed = False
        self._policy = questions.function.policy
        self._is_wanted = site.kind in ir.WRITTEN_KINDS or self._policy.fails_closed
        self._is_routine = site.kind not in _STATED and not questions.function.is_runnable
        """One of the thousands of checks that a Python package makes without anyone's asking."""
        self._local: list[Question] = []
        self._outlooks: dict[Question, Outlook] = {}
        self._spent: dict[str, int] = {}
        """By a question's key, the largest allowance that a search of it has used up."""
        self._finished: dict[str, Outlook] = {}
        """The questions whose search ended by itself, so that more effort would change nothing."""

    @property
    def is_decided(self) -> bool:
        return bool(self.found or (self.refutation and not self.refutation.witness.is_lead))

    @property
    def is_hopeful(self) -> bool:
        """Someone asked for it, and a search of it has only run out of effort."""
        return self._is_wanted and bool(self._spent) and not self.has_failing_path

    @property
    def has_question(self) -> bool:
        return bool(self._local)

    @cached_property
    def last(self) -> Question:
        """The most precise of its ordinary questions."""
        return [self._local[-1], *copy(self._through_loops)][-1]

    # Each series of questions is made only as far as it is read. A copy of a `tee` reads it again from the start.

    @cached_property
    def _through_loops(self) -> Iterator[Question]:
        with_summaries = [question for question in self._local if question.problem.relations]
        questions, site, last = self.questions, self.site, self._local[-1]
        later = chain(with_summaries, questions.through_loops(site, last))
        return tee(chain(questions.before_callees(site, last), later), 1)[0]

    @cached_property
    def _unrolled(self) -> Iterator[Question]:
        return tee(self.questions.unrolled(self.site, self.last), 1)[0]

    @cached_property
    def _whole_path(self) -> Iterator[Question]:
        return tee(self.questions.whole_path(self.site, self.last), 1)[0]

    @cached_property
    def hangs_on_unknown(self) -> bool:
        """Whether the check's own condition is computed from something that is not modelled."""
        return bool(reasons.unknowns_in_goal(self._local[-1]))

    @cached_property
    def _goes_further(self) -> bool:
        """Whether it is worth the questions that need another execution, or all the facts on its way."""
        return not self.hangs_on_unknown and not (
            self._is_routine and self.last.execution.symbols.now > _SHORT_FUNCTION
        )

    def ask_without_loops(self) -> None:
        raise_if_stopped()
        for question in self.questions.without_loops(self.site):
            self._local.append(question)
            if not question.problem.relations and isinstance(answer := self._quick_answer(question), Proof):
                self.found = Found(answer)
                return

    def _quick_answer(self, question: Question) -> Proof | Outlook:
        answer = self._outlooks.get(question) or quick.answer(question)
        if isinstance(answer, Outlook):
            self._outlooks[question] = answer
        return answer

    # From the proofs file

    def replay_proof(self) -> None:
        session, is_kept = self.answers.session, self.site.kind in self._policy.kept_from_loops
        for question in self._all_questions():
            for found in self.answers.stored(question):
                # A proof that the other setting of `prove-through-loops` found must not change this one's verdict.
                is_own = found.record is not None and session.proofs.is_owned_by(found.record, session.owner)
                if not is_kept or is_own or set().union(*found.found_by.values()) <= _COUNTING:
                    self.found = found
                    return

    def _all_questions(self) -> Iterator[Question]:
        yield from copy(self._through_loops)
        if not self.last.problem.relations:
            yield self.last
        if self._goes_further:
            yield from copy(self._unrolled)
            yield from copy(self._whole_path)

    # By searching

    @cached_property
    def strategies(self) -> tuple[str, ...]:
        names = self.answers.session.settings.strategies
        if self.site.kind in self._policy.kept_from_loops:
            names = tuple(name for name in names if name in _COUNTING)
        if self.site.kind in self._policy.cheap_to_keep:
            names = tuple(name for name in names if name in _BOUNDING)
        return names

    def search(self, effort: Effort, refuter: Refuter | None) -> None:
        """One round. With a `refuter`, the solver's models are run as well."""
        exhausted: list[Question] = []
        try:
            for question, wants_model in self._worth_asking(effort, exhausted) if not self.has_crashed else ():
                raise_if_stopped()
                can_run = self.questions.function.spell_call and not self.refutation
                if self._ask(question, effort, refuter if can_run else None, wants_model):
                    exhausted.append(question)
                if self.is_decided:
                    effort.refund(self.site)
                    return
        except Crashed:
            self.has_crashed = True
        for question in exhausted:
            effort.note_failure(question)

    def _worth_asking(self, effort: Effort, exhausted: list[Question]) -> Iterator[tuple[Question, bool]]:
        """Each question of this round, and whether to ask for a model even if it is known to have no proof."""
        for question in copy(self._through_loops):
            if exhausted and (effort.round == 0 or self._is_routine):  # the most precise one comes next
                break
            if exhausted and effort.is_contested and exhausted[-1].rich:  # the others would only add facts to it
                return
            # Without its arrays a goal with a quantifier cannot hold, and the search for why not would be long.
            if not (question.slice.simplified and t.has_quantifier(question.goal)):
                yield question, False
            if self._outlooks.get(question) is Outlook.FAILS and self._quick_answer(self.last) is Outlook.FAILS:
                break  # those between know less than the last
        # Runs on chosen inputs come between the first two rounds, and are cheaper than models.
        can_run = self.questions.function.is_runnable or self.questions.function.spell_call is not None
        wants_model = effort.round > 0 and can_run and not self.hangs_on_unknown
        if self._is_routine and self.last.loops and not self._goes_further:  # a glance hardly ever finds one there
            wants_model = False
        yield self.last, wants_model
        self.has_failing_path = self._outlooks.get(self.last) is Outlook.FAILS
        if not self._goes_further:
            return
        # Relating powers and bit operations is no search, and a gate must be able to check `x == 2 ** i` without one.
        is_allowed = "bounded" in self.strategies or (self._policy.fails_closed and reads_operators(self.last))
        if is_allowed and (not self.has_failing_path or reads_operators(self.last)):
            yield from ((question, wants_model and not question.slice.simplified) for question in copy(self._unrolled))
        # The inputs that break the check may not get to it, for want of something that it does not read.
        is_asserted = effort.round > 0 and not self._is_routine and not self.questions.function.is_runnable
        if self.has_failing_path and (is_asserted or (wants_model and self.questions.function.spell_call)):
            for question in copy(self._whole_path):
                yield question, wants_model
                if self._outlooks.get(question) is not Outlook.FAILS:
                    return

    def _ask(self, question: Question, effort: Effort, refuter: Refuter | None, wants_model: bool) -> bool:
        """Whether a search used up all that it was allowed."""
        outlook = self._quick_answer(question)
        if isinstance(outlook, Proof):
            self.found = self.answers.recorded(outlook, {})
            return False
        # The certificate writer has had its say on a question without loops, and the solver can only add a model.
        can_be_proved = outlook is Outlook.UNKNOWN or (outlook is Outlook.POOR and bool(question.problem.relations))
        if not can_be_proved and not (wants_model and refuter):
            return False
        is_routine = self._is_routine or self.questions.is_unwieldy(question)
        if is_routine and not effort.is_raised and not self._is_worth_a_search(question, outlook, effort):
            return False
        if is_routine and not effort.admits_routine(question, is_promising=outlook is Outlook.UNKNOWN):
            return False
        key = self.answers.key(question)
        allowance, repeated = self._allowance(question, outlook, effort), self._spent.get(key, 0)
        if key in self._finished:  # two questions of a series may be the same
            self._outlooks[question] = self._finished[key]
        if key in self._finished or allowance <= repeated:
            return False

        def fails_when_run(derivation: kernel.Derivation) -> bool:
            for inputs in derived_inputs(question, derivation) if refuter else ():
                if refuter and (refutation := refuter.try_inputs(self.site, inputs)):
                    self.refutation = refutation
                    return True
            return False

        is_enough = fails_when_run if refuter else None
        self.found, result = self.answers.search(question, self.strategies, allowance, is_enough)
        effort.charge(self.site, max(min(result.work, allowance) - repeated, 0))
        if is_routine and not self.found:
            effort.charge_routine(question, result.work)
        if isinstance(result.certificate, kernel.Derivation):
            self._finished[key] = self._outlooks[question] = Outlook.FAILS
            fails_when_run(result.certificate)
        elif result.work < allowance // 2:  # it may stop at half of what is left, for want of a certificate
            self._finished[key] = outlook
        else:
            self._spent[key] = allowance
        return key not in self._finished

    def _is_worth_a_search(self, question: Question, outlook: Outlook, effort: Effort) -> bool:
        """For a routine check. In real packages, these are the limits within which such searches have succeeded."""
        is_small = len(question.slice.symbols) <= _SMALL_QUESTION
        if not reasons.has_unknowns(question):
            return is_small or effort.round == 0 or outlook is not Outlook.UNKNOWN
        if outlook is Outlook.UNKNOWN and (effort.round > 0 or len(question.loops) > FEW_LOOPS):
            return False
        return is_small or not self.hangs_on_unknown

    def _allowance(self, question: Question, outlook: Outlook, effort: Effort) -> int:
        """Effort follows promise."""
        if outlook is not Outlook.UNKNOWN and (self.hangs_on_unknown or self._is_routine):
            return effort.glance
        if outlook is Outlook.FAILS and not self.questions.function.is_runnable and reasons.has_unknowns(question):
            return effort.glance  # the model that it would find is likely to rest on them
        if effort.has_failed_on(question) and not self._is_wanted:  # that search has left its lemmas as hints
            return effort.glance
        allowance = effort.allowance(repeated=self._spent.get(self.answers.key(question), 0))
        if self.site.kind in self._policy.cheap_to_keep or (outlook is not Outlook.UNKNOWN and not self._is_wanted):
            return min(allowance, effort.budget // _THRIFT)
        if self._is_routine or self.questions.is_unwieldy(question):
            return min(allowance, effort.for_routine(is_modelled=not reasons.has_unknowns(question)))
        if self.questions.is_tangled(question) and len(question.slice.symbols) > _LARGE_QUESTION:
            return min(allowance, effort.budget // _SHARE_OF_A_LARGE_ONE)
        return allowance
