"""From what became of a function's checks to the claims that are reported."""

from __future__ import annotations

from collections import defaultdict

from hornbeam.ir import program as ir
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term
from hornbeam.verify import cores, naming, quick, reasons
from hornbeam.verify.attempt import Attempt
from hornbeam.verify.claims import VERDICTS, Claim, Diagnostic, Findings, Verdict
from hornbeam.verify.ledger import Proof
from hornbeam.verify.open_loops import open_loops
from hornbeam.verify.plan import Decisions
from hornbeam.verify.questions import Questions
from hornbeam.verify.session import Session
from hornbeam.verify.vacuity import Vacuity

_NOT_READ = "it could not be stated as a check"


def _open_claim(program: ir.Program, file: str, function: ir.Function, site: ir.Site, reason: str = "") -> Claim:
    policy = function.policy
    claim = Claim(file, site.line, site.column, function.name, site.kind, site.text, Verdict.OPEN, site.width)
    claim.source, claim.reason = program.lines[site.line - 1], reason
    claim.required = policy.fails_closed and site.kind not in policy.run_time_tests
    return claim


def open_claims(program: ir.Program, file: str, function: ir.Function, reason: str) -> list[Claim]:
    checks = [s for s in ir.walk(function.requires, function.body) if isinstance(s, ir.Check) and not s.precondition]
    sites = {check.site.claim for check in checks if check.site} | {listed.site.claim for listed in function.unchecked}
    shown = [site for site in sites if site.kind is not ir.ClaimKind.SIGN and site.line not in program.ignored_lines]
    return [_open_claim(program, file, function, site, reason) for site in sorted(shown)]


class Judgement:
    """Of one function."""

    def __init__(
        self,
        session: Session,
        file: str,
        questions: Questions,
        decisions: Decisions,
        given: set[ir.Site],
        hidden: set[ir.Site],
    ) -> None:
        """The `given` checks are preconditions. The `hidden` ones repeat another claim, and are not reported."""
        self._session = session
        self._program = session.program
        self._file = file
        self._questions = questions
        self._function = questions.function
        self._decisions = decisions
        self._ledger = decisions.ledger
        self._given = given
        self._hidden = hidden
        self._listed: defaultdict[ir.Site, list[ir.ListedClaim]] = defaultdict(list)
        for listed in self._function.claims or ():
            self._listed[listed.site.claim].append(listed)
        self._needs: dict[ir.Site, Term] = {}
        self._findings = Findings(records=set(decisions.records))
        self.inferred_calls: set[ir.Site] = set()
        """The checks that stand for a helper's inferred precondition."""

    def take_needs(self) -> dict[ir.Site, Term]:
        """For a helper, the suggestions that become its preconditions. What its author wrote stays its own claim."""
        for site, attempt in self._decisions.attempts.items():
            if attempt.suggestion is not None and (site in self.inferred_calls or site.kind not in ir.WRITTEN_KINDS):
                self._needs[site] = attempt.suggestion
        return self._needs

    def proofs_of(self, claim: Claim) -> list[Proof]:
        site = ir.Site(claim.line, claim.column, claim.kind, claim.text, claim.width)
        return self._ledger.proofs_of(site) if site in self._ledger.claims else []

    def findings(self) -> Findings:
        findings, ignored = self._findings, self._program.ignored_lines
        claims = {
            site: self._claim(site, checks)
            for site, checks in self._ledger.claims.items()
            if site.line not in ignored and not (checks and self._hidden.issuperset(checks))
        }
        if self._function.policy.fails_closed:
            self._add_doubts(claims)
        elif any(check.precondition for check in self._questions.checks.values()):
            self._mark_if_contradictory(list(claims.values()))
        for site in sorted(site for site in claims if site.line not in ignored):
            (findings.hints if site.kind is ir.ClaimKind.SIGN else findings.claims).append(claims[site])
        findings.searched = f"{self._file}:{self._function.name}" if self._decisions.has_searched else ""
        return findings

    def _claim(self, site: ir.Site, checks: list[ir.Site]) -> Claim:
        """`xs[i] += 1` checks one index twice, and is one claim with the worse of the two verdicts."""
        claim = _open_claim(self._program, self._file, self._function, site)
        listed = self._listed.get(site, [])
        unproved = {check: self._standing(check) for check in checks if not self._decisions.is_proved(check)}
        if not checks and site in self._decisions.attempts:  # it was only run
            unproved[site] = self._standing(site)
        worst = max(unproved, key=lambda check: VERDICTS.index(unproved[check]), default=None)
        standing = Verdict.OPEN if worst is None else unproved[worst]
        if listed and all(each.is_caught for each in listed) and standing is Verdict.OPEN:
            standing = Verdict.CAUGHT
        claim.verdict = self._ledger.verdict(site, standing)
        claim.inferred = not self.inferred_calls.isdisjoint(checks)
        if claim.verdict is Verdict.PROVED:
            self._describe_proofs(claim, site, checks)
        elif worst is None and claim.verdict is Verdict.OPEN:
            claim.reason, claim.advice = listed[0].reason or _NOT_READ, listed[0].advice
        elif worst in self._decisions.attempts and claim.verdict is not Verdict.CAUGHT:
            self._describe_attempt(claim, worst)
            if not checks and claim.verdict is Verdict.OPEN and not claim.lead:
                claim.reason, claim.advice = listed[0].reason or _NOT_READ, listed[0].advice
        self._note_unproved(claim, [check for check in unproved if check in self._decisions.attempts])
        return claim

    def _standing(self, check: ir.Site) -> Verdict:
        """Of a check that has no proof."""
        if check in self._given or check in self._needs:
            return Verdict.PRECONDITION
        attempt = self._decisions.attempts[check]
        # Where callers have contracts to keep, a copy in one of them may fail without this function being at fault.
        is_own = attempt.site == check or not self._function.policy.fails_closed
        is_refuted = is_own and attempt.refutation and not attempt.refutation.witness.is_lead
        return Verdict.REFUTED if is_refuted else Verdict.OPEN

    def _describe_proofs(self, claim: Claim, site: ir.Site, checks: list[ir.Site]) -> None:
        settings, proofs = self._session.settings, self._ledger.proofs_of(site)
        shown = [found for check in checks if (found := self._decisions.attempts[check].found)]
        for proof, found_by, _ in shown:
            if proof.question.loops:
                invariants = naming.invariants(self._program, proof.question, proof.safety.invariants, found_by)
                claim.invariants = tuple(dict.fromkeys([*claim.invariants, *invariants]))
        if settings.explain:
            claim.rests_on = tuple(sorted({each for proof in proofs for each in cores.rests_on(proof, settings)}))
        claim.unreachable = all(proof.question.goal is t.FALSE for proof in proofs)
        if self._function.policy.fails_closed:
            claim.fragment = naming.fragment(proofs[-1].question.problem)

    def _describe_attempt(self, claim: Claim, check: ir.Site) -> None:
        attempt = self._decisions.attempts[check]
        if attempt.suggestion is not None and attempt.site == check:
            claim.suggestion = self._program.spell(attempt.suggestion)
        if self._function.policy.fails_closed and attempt.has_question:
            claim.fragment = naming.fragment(attempt.last.problem)
        if claim.verdict is Verdict.PRECONDITION:
            claim.inferred, claim.reason = True, f"it holds if `{claim.suggestion}`, which is claimed at each call"
        elif claim.verdict is Verdict.REFUTED:
            assert attempt.refutation
            claim.counterexample = attempt.refutation.witness
        else:
            claim.lead = attempt.refutation.witness if attempt.refutation and attempt.site == check else None
            claim.reason, claim.advice = self._why_open(attempt, has_lead=claim.lead is not None)

    def _why_open(self, attempt: Attempt, has_lead: bool) -> tuple[str, str]:
        if attempt.is_missing:
            return reasons.NO_ANSWER, ""
        if has_lead:
            return "a direct call fails here, and no way to it from an entry point was found or ruled out", ""
        if attempt.has_crashed:
            return reasons.CRASHED, ""
        if not attempt.has_question:
            return _NOT_READ, ""
        if attempt.refutation:
            return f"it can fail when `{attempt.refutation.witness.call}` runs", ""
        reason, advice = reasons.why_open(self._program, attempt.last, attempt.has_failing_path)
        is_kept = attempt.site.kind in self._function.policy.kept_from_loops
        if is_kept and attempt.last.loops and not attempt.has_failing_path:
            reason += " (`prove-through-loops` is off)"
        return reason, advice

    def _note_unproved(self, claim: Claim, checks: list[ir.Site]) -> None:
        """What `--locked` misses, and what proposers should be asked."""
        attempts = [self._decisions.attempts[check] for check in checks if check not in self._needs]
        if any(attempt.has_crashed for attempt in attempts):
            self._findings.is_repeatable = False
        if any(attempt.is_missing for attempt in attempts):
            message = reasons.no_entry(claim.text)
            self._findings.differences.append(Diagnostic(self._file, claim.line, message, claim.column))
        if self._session.settings.proposing and claim.verdict is Verdict.OPEN:
            for attempt in attempts:
                if attempt.has_question and not attempt.has_failing_path and not attempt.refutation:
                    self._findings.open_loops += open_loops(self._program, attempt.last)

    def _mark_if_contradictory(self, claims: list[Claim]) -> None:
        settings = self._session.settings
        if contradiction := quick.proof_if_any(self._questions.contradiction()):
            clash = cores.rests_on(contradiction, settings) if settings.explain else None
            for claim in claims:
                claim.vacuous = claim.verdict in (Verdict.PROVED, Verdict.PRECONDITION)
                if claim.verdict is Verdict.PRECONDITION:
                    claim.rests_on = clash

    def _add_doubts(self, claims: dict[ir.Site, Claim]) -> None:
        vacuity = Vacuity(self._questions.shallow, self._session)
        for site, reason, clash in vacuity.doubts():
            given = [claim for claim in claims.values() if claim.verdict is Verdict.PRECONDITION]
            if site:
                doubted = [claims.setdefault(site.claim, _open_claim(self._program, self._file, self._function, site))]
                if site in self._decisions.attempts and self._is_outranked(doubted[0], site, clash is not None):
                    continue
            else:
                doubted = [claim for claim in given if (claim.line, claim.text, claim.kind) in (clash or ())] or given
                for claim in claims.values() if clash is not None else ():
                    claim.vacuous, claim.required = True, False  # the preconditions are the ones to mend
            for claim in doubted:
                claim.required, claim.reason, claim.rests_on, claim.vacuous = True, reason, clash, clash is not None
                if clash is None:
                    claim.verdict = Verdict.OPEN
        self._findings.records |= vacuity.records

    def _is_outranked(self, claim: Claim, check: ir.Site, is_clash: bool) -> bool:
        """Whether another check of the claim fails the build already, and with a worse verdict than the doubt's."""
        is_failing = claim.required and claim.verdict in (Verdict.OPEN, Verdict.REFUTED)
        return is_failing and is_clash and self._decisions.is_proved(check)
