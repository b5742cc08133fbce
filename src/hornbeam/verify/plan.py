"""The order in which a function's checks are tried. A search and a replay follow the same one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from hornbeam.ir import program as ir
from hornbeam.verify.answers import Answers
from hornbeam.verify.attempt import Attempt
from hornbeam.verify.effort import Effort
from hornbeam.verify.hints import Proposals
from hornbeam.verify.history import History
from hornbeam.verify.ledger import Ledger
from hornbeam.verify.questions import Questions
from hornbeam.verify.refute.refuter import Refuter
from hornbeam.verify.session import Session
from hornbeam.verify.store.proofs_file import Record


@dataclass
class Decisions:
    ledger: Ledger
    """It has the proofs."""
    attempts: dict[ir.Site, Attempt]
    """By check. They say what became of those without a proof."""
    records: set[Record] = field(default_factory=set)
    """The entries that the proofs file needs for this to be replayed."""
    has_searched: bool = False

    def is_proved(self, site: ir.Site) -> bool:
        return bool(self.ledger.proofs_of_check(site))


def prove_without_loops(session: Session, questions: Questions, sites: Iterable[ir.Site]) -> Decisions:
    """Ask only what needs no solver and no entry."""
    return decide(session, questions, sites := list(sites), without_search=set(sites))


def prove(session: Session, questions: Questions, sites: Iterable[ir.Site], budget: int) -> Decisions:
    """Try to prove these checks, from the proofs file or by search. Nothing is run, and nothing is suggested."""
    return decide(session, questions, sites, budget)


def decide(
    session: Session,
    questions: Questions,
    sites: Iterable[ir.Site],
    budget: int = 0,
    refuter: Refuter | None = None,
    without_search: Collection[ir.Site] = (),
    proposals: Proposals | None = None,
    unchecked: Sequence[ir.Site] = (),
) -> Decisions:
    """The `unchecked` claims have no check in the IR. They cannot be proved, but a run may still refute them."""
    answers = Answers(session, questions.function.name, proposals or [])
    history = History(session, questions, refuter, budget, unchecked)
    attempts = [Attempt(site, questions, answers) for site in sites]

    # 1. The questions without loops, which prove most checks.
    for attempt in attempts:
        attempt.ask_without_loops()
    left = [a for a in _undecided(attempts) if a.has_question and a.site not in without_search]
    run_only = [Attempt(site, questions, answers) for site in unchecked]
    attempts += run_only

    # 2. The proofs file: a counterexample, a search that failed, or a proof.
    if session.proofs.entries:
        left = [attempt for attempt in left if not history.replay(attempt, bool(proposals))]
        for attempt in _undecided(left):
            attempt.replay_proof()
        left = [attempt for attempt in left if not attempt.found]
        run_only = [attempt for attempt in run_only if not history.replay(attempt, has_proposals=False)]
    if session.settings.locked:
        if session.proofs.has_migrated_entries:
            left, run_only = [attempt for attempt in left if not history.replay_any_migrated(attempt)], []
            if refuter:
                _run_written_claims([a for a in attempts if a.site not in without_search], refuter, budget)
        for attempt in left + run_only:
            attempt.is_missing = True
        return _decisions(questions, attempts, history, has_searched=False)

    # 3. A short search for invariants.
    effort = Effort(budget)
    _search_once(left, effort, refuter)

    # 4. Runs of the function, on inputs that the refuter chooses.
    if refuter and (undecided := _undecided(left + run_only)):
        found = refuter.search([attempt.site for attempt in undecided], budget)
        for attempt in (attempt for attempt in undecided if attempt.site in found):
            attempt.refutation = found[attempt.site]
            effort.refund(attempt.site)

    # 5. Longer searches, and the solver's models as inputs, until the budget is spent.
    for _ in effort.later_rounds():
        _search_once(left, effort, refuter)

    # 6. For what has no proof, a simpler counterexample, and a precondition that would close it.
    for attempt in left:
        if refuter and attempt.refutation and not attempt.found:
            attempt.refutation = refuter.shrink(attempt.site, attempt.refutation)
        if refuter and not attempt.found:
            history.suggestions.search(attempt)
    history.record(left + run_only, answers.has_used_solver)
    return _decisions(questions, attempts, history, has_searched=bool(left or run_only))


def _run_written_claims(attempts: list[Attempt], refuter: Refuter, budget: int) -> None:
    """Format 1 does not say what today's runs find, and a false `assert` must not pass for that reason."""
    if written := [attempt for attempt in _undecided(attempts) if attempt.site.kind in ir.WRITTEN_KINDS]:
        found = refuter.search([attempt.site for attempt in written], budget)
        for attempt in (attempt for attempt in written if attempt.site in found):
            attempt.refutation = found[attempt.site]


def _search_once(attempts: list[Attempt], effort: Effort, refuter: Refuter | None) -> None:
    """One refuted check settles its claim, so the claim's other checks are left alone."""
    refuted = {attempt.site.claim for attempt in attempts if attempt.is_decided and not attempt.found}
    waiting = {attempt for attempt in _undecided(attempts) if attempt.is_hopeful and effort.round > 0}
    effort.is_contested = len(waiting) > 1
    for attempt in _undecided(attempts):
        waiting.discard(attempt)
        effort.rivals = len(waiting)
        if attempt.site.claim not in refuted:
            attempt.search(effort, refuter)
            if attempt.is_decided and not attempt.found:
                refuted.add(attempt.site.claim)


def _undecided(attempts: list[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if not attempt.is_decided]


def _decisions(questions: Questions, attempts: list[Attempt], history: History, has_searched: bool) -> Decisions:
    ledger = Ledger(questions.function, questions.checks)
    records = history.records | history.suggestions.records
    for attempt in attempts:
        if attempt.found:
            ledger.enter(attempt.site, attempt.found.proof)
            records.update([attempt.found.record] if attempt.found.record else [])
    return Decisions(ledger, {attempt.site: attempt for attempt in attempts}, records, has_searched)
