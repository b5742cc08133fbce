"""The claims of one file."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from hornbeam.encode.linking import Linker
from hornbeam.ir import program as ir
from hornbeam.ir.interpreter import Failure
from hornbeam.ir.variants import Knowledge
from hornbeam.logic import terms as t
from hornbeam.verify import dependencies, plan
from hornbeam.verify.claims import VERDICTS, Findings, Settings, Verdict
from hornbeam.verify.findings import Judgement, open_claims
from hornbeam.verify.hints import Proposals
from hornbeam.verify.history import history_key, is_about
from hornbeam.verify.infer.context import Context
from hornbeam.verify.infer.guesses import with_guesses
from hornbeam.verify.infer.helpers import InferredPreconditions
from hornbeam.verify.infer.lifetime import prove_over_lifetime
from hornbeam.verify.ledger import Proof
from hornbeam.verify.plan import Decisions
from hornbeam.verify.project import project_for
from hornbeam.verify.questions import Questions
from hornbeam.verify.reads import Topic
from hornbeam.verify.refute.interpreted import InterpretingRefuter
from hornbeam.verify.refute.refuter import Refuter
from hornbeam.verify.refute.witnessed import WitnessRefuter
from hornbeam.verify.reuse import Reuse
from hornbeam.verify.session import Session
from hornbeam.verify.store.proofs_file import ProofsFile, Record
from hornbeam.verify.termination.claims import TerminationClaims

_THRIFTY_SHARE = 4  # of the budget; it still holds the first two rounds of a search
_SHARE_IN_CONTEXTS = 6  # a check that may stay is tried under its callers with this part of the function's budget


class FileVerifier:
    def __init__(
        self,
        program: ir.Program,
        name: str,
        owner: str,
        settings: Settings,
        proofs: ProofsFile,
        keep: Callable[[Record], None] = lambda record: None,
        earlier: Iterable[Findings] | None = None,
    ) -> None:
        """`name` is the file's in reports, and `owner` in the proofs file. `keep` is told of each new record.

        Given `earlier` findings, even none, it takes over those that still hold, and gives new ones their basis.
        """
        self.program = program
        self.name = name
        self.settings = settings
        self.session = Session(program, settings, proofs, owner, keep)
        self.inferred = InferredPreconditions(program, self._verify_helper)
        self._project = project = project_for(program.surroundings) if program.surroundings else None
        self._context = Context(program, project) if project else None
        self._reuse = Reuse(program, project, earlier) if project and earlier is not None else None
        self._linker_apart = Linker(self._read)
        self._linker = Linker(self._read, effects=project.effects) if project else self._linker_apart
        self._terminations = cache(partial(TerminationClaims, self.session, name))
        self._helpers: set[str] = set()
        self._alone: dict[str, Findings] = {}
        """Each function's findings, as they are if all that it assumes of other claims is true."""
        self._proofs: dict[str, list[list[Proof]]] = {}
        """For a function that assumes other claims, the proofs of each of its own."""
        self._settled: dict[str, Findings] = {}

    def verify(self, key: str, proposals: Proposals | None = None) -> Findings:
        if not (self._reuse and self._project) or self.inferred.function(key).is_runnable or key in self._alone:
            return self._verify(key, proposals)
        if reused := self._reuse.findings(key):
            return reused
        with self._project.reads.collected() as reads:
            self._read(key)
            findings = self._verify(key, proposals)
        # One that rests on the file's other claims has no basis of its own, and one with no claim is as quickly redone.
        if key not in self._proofs and findings.claims:
            findings.basis = self._reuse.basis(key, reads)
        return findings

    def linker_for(self, key: str) -> Linker:
        return self._linker if self._context_of(key) else self._linker_apart

    def _context_of(self, key: str) -> Context | None:
        return self._context if self._project and self._project.reads.holds(key) else None

    def _read(self, key: str) -> ir.Function:
        if self._project:
            self._project.reads.note(Topic.CODE, key)
        return self.inferred.function(key)

    def _verify(self, key: str, proposals: Proposals | None) -> Findings:
        self._verify_alone(key, proposals)
        if key not in self._proofs:
            return self._alone[key]
        if proposals or not self._settled:
            for other in self.program.keys():  # noqa: SIM118
                self._verify_alone(other)
            self._settle()
        return self._settled[key]

    def give_up(self, key: str, reason: str) -> Findings:
        """Every claim of the function, open."""
        return Findings(open_claims(self.program, self.name, self.program.function(key), reason))

    def inferred_preconditions(self, key: str) -> list[ir.Site]:
        self.inferred.function(key)
        return list(self.inferred.of[key])

    def knowledge(self, key: str, findings: Findings) -> Knowledge:
        """For the back end."""
        proved, unproved = set(), set()
        for claim in (*findings.claims, *findings.hints):
            if claim.verdict is Verdict.PROVED or (claim.verdict is Verdict.PRECONDITION and claim.inferred):
                proved.add((claim.place, claim.text))
            else:
                unproved.add(claim.place)
        return Knowledge(frozenset(proved), frozenset(unproved), self.inferred.conditions(key))

    def _verify_helper(self, key: str) -> None:
        self._helpers.add(key)
        self._verify_alone(key)

    def _verify_alone(self, key: str, proposals: Proposals | None = None) -> None:
        function = self.inferred.function(key)
        if key in self._alone and not proposals:
            return
        is_helper = key in self._helpers
        if is_helper:  # its preconditions are what is being looked for
            function = self.program.function(key)
        context, linker = self._context_of(key), self.linker_for(key)
        questions = Questions(function, linker)
        carried = {} if is_helper else self.inferred.of[key]
        given = {site for site, check in questions.checks.items() if check.precondition or site in carried}
        if context:
            questions = context.amended(questions, given, partial(self._was_left_open, questions))
        decisions = self._decide(questions, given, proposals)

        judgement = Judgement(self.session, self.name, questions, decisions, given, hidden=set(carried.values()))
        judgement.inferred_calls = self.inferred.claimed_at_calls(function)
        if is_helper:
            self.inferred.adopt(function, judgement.take_needs())
        self._alone[key] = findings = judgement.findings()
        proofs = [judgement.proofs_of(claim) for claim in findings.claims]
        if context:
            for claim, own in zip(findings.claims, proofs, strict=True):
                context.credit(claim, own)
        if self.settings.asks_termination:
            ends = self._terminations(linker, context).judge(function, findings)
            judged = sorted([*zip(findings.claims, proofs, strict=True), *ends], key=lambda pair: pair[0].place[:2])
            findings.claims, proofs = [claim for claim, _ in judged], [own for _, own in judged]
        if function.policy.fails_closed or any(proof.question.owed_places for each in proofs for proof in each):
            self._proofs[key] = proofs

    def _was_left_open(self, questions: Questions) -> bool:
        """Under `--locked`: whether the proofs file has the function as it stands, with no guarantee assumed."""
        if not self.settings.locked or questions.function.is_runnable or not self.session.proofs.has_unproved_entries:
            return False
        entries = self.session.proofs.lookup(history_key(self.session, questions, self._refuter(questions.function)))
        return any(is_about(self.session, record, entry, questions.function) for record, entry in entries)

    def _decide(self, questions: Questions, given: set[ir.Site], proposals: Proposals | None) -> Decisions:
        function, ignored = questions.function, self.program.ignored_lines
        sites = [site for site in questions.checks if site not in given and site.line not in ignored]
        sites.sort(key=lambda site: site.kind is ir.ClaimKind.SIGN)  # they profit from what the others find
        if function.policy.is_thrifty:  # a sum that nothing bounds would use up what the indexes need
            sites.sort(key=lambda site: site.kind is ir.ClaimKind.OVERFLOW)
        caught = {listed.site.claim for listed in function.claims or () if listed.is_caught}
        without_search = {site for site in sites if site.claim in caught}
        budget, refuter = self.settings.budget, self._refuter(function, self._unrefutable(questions, sites))
        is_thrifty = function.policy.is_thrifty and not any(site.kind in ir.WRITTEN_KINDS for site in sites)
        alone = budget // _THRIFTY_SHARE if is_thrifty else budget
        listed = [each.site.claim for each in function.unchecked] if isinstance(refuter, WitnessRefuter) else []
        unchecked = [site for site in dict.fromkeys(listed) if site not in caught and site.line not in ignored]
        unchecked = [site for site in unchecked if all(check.claim != site for check in questions.checks)]
        decisions = plan.decide(self.session, questions, sites, alone, refuter, without_search, proposals, unchecked)
        if not function.policy.fails_closed:
            budget //= _SHARE_IN_CONTEXTS
        for site in sites if function.policy.contexts else ():
            if not decisions.is_proved(site) and (function.policy.fails_closed or site.kind not in ir.WRITTEN_KINDS):
                self._decide_in_contexts(function, site, decisions, proposals, budget)
                if not function.policy.fails_closed and not decisions.is_proved(site):
                    budget //= 2  # so that all the failures together cost twice the first
        prove_over_lifetime(self.session, self.inferred.function, function, decisions)
        return decisions

    def _unrefutable(self, questions: Questions, sites: list[ir.Site]) -> set[ir.Site]:
        implicit = [site for site in sites if site.kind not in ir.WRITTEN_KINDS]
        context = self._context_of(questions.function.key)
        return context.unrefutable(questions, implicit) if context else set()

    def _refuter(self, function: ir.Function, unrefutable: Container[ir.Site] = ()) -> Refuter:
        if not function.is_runnable:
            return WitnessRefuter(self.program, function)

        def blame(failure: Failure) -> ir.Site | None:
            return None if (site := self.inferred.blame(failure)) in unrefutable else site

        return InterpretingRefuter(self.program, function, blame, self.settings.narrates)

    def _decide_in_contexts(
        self, function: ir.Function, site: ir.Site, decisions: Decisions, proposals: Proposals | None, budget: int
    ) -> None:
        """A check that some input breaks still holds if no call passes such an input."""
        linker, ledgers = Linker(self.inferred.function, (function.key, site)), []
        for key in function.policy.contexts:
            questions = Questions(self.inferred.function(key), linker)
            copies = [copy for copy in questions.checks if copy.number < 0 and copy.claim == site.claim]
            refuter = self._refuter(questions.function)
            if isinstance(refuter, InterpretingRefuter) and not function.policy.fails_closed:
                refuter.stand_for(site, copies)
            # Where a call was not put in place, the copy is a check that cannot hold.
            hidden = [copy for copy in copies if questions.checks[copy].condition is t.FALSE][:1]
            is_hopeless = bool(hidden) and function.policy.is_thrifty
            if is_hopeless and not plan.prove_without_loops(self.session, questions, hidden).is_proved(hidden[0]):
                copies, budget = hidden, 0  # a run may still refute it
            there = plan.decide(self.session, questions, copies, budget, refuter, proposals=proposals)
            decisions.records |= there.records
            decisions.has_searched |= there.has_searched
            ledgers.append(there.ledger)
            for copy in sorted(copies, key=lambda copy: not there.attempts[copy].refutation):
                decisions.attempts[site] = there.attempts[copy]
                if not there.is_proved(copy):
                    return
        decisions.ledger.enter_from_contexts(site, ledgers)

    def _settle(self) -> None:
        """Functions assume one another's claims, and a function that is lowered twice has each claim twice."""
        found = [
            (claim, self._proofs[key][number] if key in self._proofs else [])
            for key, findings in self._alone.items()
            for number, claim in enumerate(findings.claims)
        ]
        claims = dependencies.reopen(list(map(self.inferred.function, self._alone)), found, self.settings)
        guessed = {place for key in self._alone for place in self.inferred.function(key).policy.guesses}
        guesses = [claim for claim in claims if claim.place in guessed]
        for number, claim in enumerate(claims if guesses else ()):
            if claim.place not in guessed:
                claims[number] = with_guesses(claim, found[number][1], guesses, self.settings)
        ranked = sorted(claims, key=lambda claim: (claim.is_error, VERDICTS.index(claim.verdict)))
        worst = {(claim.function, claim.place, claim.text): claim for claim in ranked}
        in_order = iter(claims)
        for key, findings in self._alone.items():
            own = [c for c in islice(in_order, len(findings.claims)) if worst[c.function, c.place, c.text] is c]
            self._settled[key] = replace(findings, claims=[claim for claim in own if claim.place not in guessed])
