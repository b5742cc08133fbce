"""What a proof rests on."""

from __future__ import annotations

from hornbeam.ir import program as ir
from hornbeam.logic import Clause, Problem
from hornbeam.logic import terms as t
from hornbeam.search import Budget, Exhausted
from hornbeam.verify.answers import Proof
from hornbeam.verify.claims import Assumption, Settings


def rests_on(proof: Proof, settings: Settings) -> tuple[Assumption, ...]:
    """The assumptions and earlier claims of which none can be left out, given the proof's invariants."""
    from hornbeam.certify import certify_safety

    facts: dict[ir.Site, set[t.Term]] = {}
    for fact in proof.question.slice.facts:
        if fact.site:
            facts.setdefault(fact.site, set()).add(fact.formula)
    dropped: set[t.Term] = set()
    needed = []
    for site in sorted(facts, reverse=True):  # later ones first: they often follow from the earlier
        without = dropped | facts[site]
        clauses = [
            Clause(c.body, t.and_(*[part for part in t.conjuncts(c.constraint) if part not in without]), c.head)
            for c in proof.question.problem.clauses
        ]
        try:
            holds = certify_safety(Problem(clauses), proof.safety.invariants, Budget(settings.budget).spend) is not None
        except Exhausted:
            holds = False
        if holds:
            dropped = without
        else:
            needed.append(Assumption(site.line, site.text))
    return tuple(reversed(needed))
