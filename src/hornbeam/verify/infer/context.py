"""Judging a file's functions under what the rest of the project guarantees to them, and saying so in the report."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from hornbeam.ir import program as ir
from hornbeam.ir.surroundings import SUBJECT
from hornbeam.logic import terms as t
from hornbeam.verify import quick
from hornbeam.verify.claims import Claim, Invariant
from hornbeam.verify.infer.guarantees import AtEntry, Guarantee, OfObjects
from hornbeam.verify.ledger import Proof
from hornbeam.verify.project import Project
from hornbeam.verify.questions import Questions
from hornbeam.verify.reads import Topic

if TYPE_CHECKING:
    from hornbeam.verify.infer.inference import Inference

_RESULT = "result"


class Context:
    def __init__(self, program: ir.Program, project: Project) -> None:
        self._program = program
        self._project = project
        self._surroundings = project.reads
        self._shown: dict[ir.Site, Invariant] = {}

    @property
    def _inference(self) -> Inference:
        return self._project.inference

    def cycle_of(self, key: str) -> set[str]:
        self._surroundings.note(Topic.CYCLE, key)
        return self._project.cycles.of(key)

    def amended(
        self, questions: Questions, given: Collection[ir.Site], needs_none: Callable[[], bool] = lambda: False
    ) -> Questions:
        """The questions of the function that assumes whatever established guarantees its open checks need."""
        function, ignored = questions.function, self._program.ignored_lines
        settled = {listed.site.claim for listed in function.claims or () if listed.is_caught}
        sites = [s for s in questions.checks if s not in given and s.claim not in settled and s.line not in ignored]
        unproved = [site for site in sites if not any(map(quick.is_provable, questions.without_loops(site)))]
        guarantees = self._inference.for_checks(questions, unproved) if unproved and not needs_none() else []
        if not guarantees:
            return questions
        assumed = {}
        for number, guarantee in enumerate(guarantees, 1):
            invariant = self._described(guarantee, function)
            # No claim stands left of a line's first column.
            assumed[guarantee] = ir.Site(function.line, -number, ir.ClaimKind.INVARIANT, invariant.text)
            self._shown[assumed[guarantee]] = invariant
        return Questions(self._inference.guarantees.assuming(function, assumed), questions.linker)

    def unrefutable(self, questions: Questions, sites: Collection[ir.Site]) -> set[ir.Site]:
        """The checks that a made-up object could break, although no program can make that object."""
        if not any(rule.givers for rule in self._surroundings.subjects(questions.function.key).values()):
            return set()
        return self._inference.reading_marked_objects(questions, sites)

    def _described(self, guarantee: Guarantee, function: ir.Function) -> Invariant:
        if isinstance(guarantee, OfObjects):
            formula = t.substitute(guarantee.formula, {SUBJECT: t.var("self")})
            holder = f"each object of `{guarantee.encapsulation.name}`"
        elif isinstance(guarantee, AtEntry):
            formula, holder = guarantee.formula, f"each call of `{function.name}`"
        else:
            callee = self._surroundings.function(guarantee.function)
            assert callee.result is not None
            formula = t.substitute(guarantee.formula, {callee.result: t.var(_RESULT, callee.result.sort)})
            holder = f"each result of `{callee.name}`"
        return Invariant(function.line, self._program.spell(formula), ("houdini",), of=holder)

    def credit(self, claim: Claim, proofs: Sequence[Proof]) -> None:
        """Add the guarantees that a claim's proofs draw on to its invariants."""
        used = [self._shown[site] for proof in proofs for site in proof.question.sites if site in self._shown]
        claim.invariants = tuple(dict.fromkeys([*used, *claim.invariants]))
