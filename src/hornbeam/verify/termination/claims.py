"""A function's `terminates` claims, as the report shows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hornbeam.encode.linking import Linker
from hornbeam.ir import program as ir
from hornbeam.ir.cycles import Cycles
from hornbeam.logic import Atom
from hornbeam.logic import terms as t
from hornbeam.verify import cores, naming, reasons
from hornbeam.verify.claims import VERDICTS, Claim, Diagnostic, Findings, Verdict
from hornbeam.verify.infer.context import Context
from hornbeam.verify.ledger import Proof
from hornbeam.verify.session import Session
from hornbeam.verify.termination import guesses
from hornbeam.verify.termination.checks import Subject, each_alone, loops_of
from hornbeam.verify.termination.decision import Decision
from hornbeam.verify.termination.proving import Ranked, Ranker
from hornbeam.verify.termination.recursion import Recursions
from hornbeam.verify.termination.turns import Preview, Turn

_MANY_LOOPS = 10  # with more, each is first tried by itself, since executing the whole function for each is quadratic


class Judged(NamedTuple):
    claim: Claim
    proofs: list[Proof]


class TerminationClaims:
    """Of the functions of one file."""

    def __init__(self, session: Session, file: str, linker: Linker, context: Context | None) -> None:
        self._session = session
        self._program = session.program
        self._file = file
        self._linker = linker
        self._context = context
        self._recursions = Recursions(linker, context.cycle_of if context else Cycles(linker.functions).of)

    def judge(self, function: ir.Function, findings: Findings) -> list[Judged]:
        """The findings gain all but the claims themselves. Of a loop that was lowered twice, the worse copy counts."""
        copies: dict[ir.Site, list[Judged]] = {}
        for site, judged in self._judge_all(function, findings):
            copies.setdefault(site.claim, []).append(judged)
        return [
            Judged(
                max((claim for claim, _ in each), key=lambda claim: VERDICTS.index(claim.verdict)),
                [proof for _, proofs in each for proof in proofs],
            )
            for each in copies.values()
            if not any(claim.reason == _WAITS for claim, _ in each)
        ]

    def _judge_all(self, function: ir.Function, findings: Findings) -> Iterator[tuple[ir.Site, Judged]]:
        ignored, execution = self._program.ignored_lines, None
        subjects = [subject for subject in loops_of(function) if subject.site.line not in ignored]
        alone = each_alone(subjects[0].function) if len(subjects) > _MANY_LOOPS and not function.is_runnable else {}
        for subject in subjects:
            if subject.site in alone and (ranked := self._rank_alone(alone[subject.site])):
                self._describe_proof(claim := self._open_claim(subject.site, function.name), ranked)
                yield subject.site, Judged(claim, [ranked.found.proof])
                continue
            execution = execution or Preview(subject.function, self._linker)
            yield from self._judge(subject, [subject], execution, self._context, findings)
        recursion = self._recursions.of(function)
        if recursion and (sites := [site for site in recursion.claims if site.line not in ignored]):
            subject = recursion.through_any_call()
            execution = Preview(subject.function, self._linker)
            # Where a class invariant may be assumed depends on whose code it is, and here that is several functions'.
            context = None if recursion.is_mutual else self._context
            yield from self._judge(subject, list(map(recursion.through, sites)), execution, context, findings)

    def _rank_alone(self, subject: Subject) -> Ranked | None:
        turn = Turn.of(subject, Preview(subject.function, self._linker))
        return Ranker(self._session, subject, turn, self._linker, None).without_solver() if turn else None

    def _open_claim(self, site: ir.Site, function: str) -> Claim:
        claim = Claim(self._file, site.line, site.column, function, site.kind, site.text, Verdict.OPEN, site.width)
        claim.source = self._program.lines[site.line - 1]
        return claim

    def _judge(
        self,
        subject: Subject,
        rivals: Sequence[Subject],
        execution: Preview,
        context: Context | None,
        findings: Findings,
    ) -> Iterator[tuple[ir.Site, Judged]]:
        if (turn := Turn.of(subject, execution)) is None:  # it is dead code
            return
        decision = Decision(self._session, subject, turn, rivals, self._linker, context)
        decision.make()
        findings.records |= decision.records
        findings.is_repeatable &= not decision.has_crashed
        if decision.has_searched:
            findings.searched = f"{self._file}:{subject.function.name}"
        for rival in rivals:
            claim = self._open_claim(site := rival.site, subject.function.name)
            claim.is_recursion = rival is not subject
            hang = decision.hangs.get(site)
            if decision.ranked:
                self._describe_proof(claim, decision.ranked)
            elif hang and not hang.witness.is_lead:
                claim.verdict, claim.counterexample = Verdict.REFUTED, hang.witness
            else:
                claim.lead = hang.witness if hang else None
                claim.reason, claim.advice = (_WAITS, "") if subject.loop.may_wait else self._why_open(decision, claim)
            # A file from before there were such claims has no entries for them, and an upgrade fails nothing.
            if decision.is_missing and not self._session.proofs.has_migrated_entries:
                message = reasons.no_entry(claim.text)
                findings.differences.append(Diagnostic(self._file, claim.line, message, claim.column))
            yield site, Judged(claim, [decision.ranked.found.proof] if decision.ranked else [])

    def _describe_proof(self, claim: Claim, ranked: Ranked) -> None:
        turn, (proof, found_by, _) = ranked.turn, ranked.found
        shown = [part for part in ranked.ranking if part is not guesses.last_turn(turn)] or ranked.ranking
        parts = [self._program.spell(turn.in_words(part)) for part in shown if part.op is not t.Op.CONST]
        claim.verdict, claim.ranking = Verdict.PROVED, parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
        if not parts:
            claim.ranking, claim.reason = "", f"it never gets to a second {'call' if claim.is_recursion else 'turn'}"
        claim.invariants = tuple(naming.invariants(self._program, proof.question, proof.safety.invariants, found_by))
        if self._context:
            self._context.credit(claim, [proof])
        if self._session.settings.explain:
            claim.rests_on = tuple(sorted(cores.rests_on(proof, self._session.settings)))

    def _why_open(self, decision: Decision, claim: Claim) -> tuple[str, str]:
        if decision.is_missing:
            return reasons.NO_ANSWER, ""
        if decision.has_crashed:
            return reasons.CRASHED, ""
        if claim.lead:
            return "a direct call hangs here, and no way to it from an entry point was found or ruled out", ""
        turn = decision.turn
        likeliest = [Atom(turn.relation, turn.after).instantiate(each) for each in guesses.candidates(turn)[:1]]
        if likeliest and (unknowns := reasons.unknowns_in(turn.execution, likeliest[0])):
            reason = f"whether it gets on depends on {unknowns[0]}, which is not modelled"
            advice = turn.execution.advice.get(unknowns[0], "")
            return f"{reason}; {advice}" if advice else reason, advice
        step = "call" if claim.is_recursion else "turn"
        return f"nothing was found that falls with each {step}, and no call that hangs", ""


_WAITS = "it may be meant to wait"
