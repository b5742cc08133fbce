"""Invariants that say which way each counter moves, found without a solver: Houdini over a few comparisons."""

from __future__ import annotations

from hornbeam.encode.clauses import Question
from hornbeam.encode.symbols import variables_of
from hornbeam.logic import Atom, Clause, Problem, Relation
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, INT, Op, Term
from hornbeam.verify import quick

Lemmas = dict[Relation, list[Term]]
Invariants = dict[Relation, Term]
MAX_CANDIDATES = 40  # each costs a small proof for each clause that leads to its loop


def candidates(question: Question) -> Lemmas:
    """For each changing number: its sign, how it compares with where it began, and with what it is compared with."""
    found: Lemmas = {}
    if not question.loops:
        return found
    atoms = [
        part
        for part in t.subterms(*[clause.constraint for clause in question.problem.clauses])
        if part.op is Op.LE and len(variables_of(part)) == 2
    ]
    for relation, (_, cut, arguments) in question.loops.items():
        parameters = dict(zip(arguments, relation.parameters, strict=True))
        formulas: list[Term] = []
        for symbol, (first, _) in question.slice.cuts[cut].items():
            if symbol.sort == BOOL:
                formulas += [symbol, ~symbol]
            elif symbol.sort == INT:
                others = [other for atom in atoms if symbol in variables_of(atom) for other in variables_of(atom)]
                bounds = [first, *(other for other in others if other is not symbol and other.sort == INT)]
                formulas += [
                    symbol >= 0,
                    *(symbol >= bound for bound in bounds),
                    *(symbol <= bound for bound in bounds),
                ]
        formulas += [part for part in t.conjuncts(question.goal) if part.op is not Op.FORALL]
        usable = [each for each in dict.fromkeys(formulas) if parameters.keys() >= set(variables_of(each))]
        found[relation] = t.substitute_all(usable, parameters)
    return found


def invariants(problem: Problem, offered: Lemmas) -> Invariants | None:
    """The largest inductive subset, if the queries hold under it."""
    if sum(map(len, offered.values())) > MAX_CANDIDATES or offered.keys() != set(problem.relations):
        return None
    kept = dict(offered)
    pending = dict.fromkeys(reversed([clause for clause in problem.clauses if clause.head]))
    while pending:
        clause, _ = pending.popitem()
        assert clause.head
        lemmas = kept[clause.head.relation]
        holding = _following(quick.Premise(_premises(clause, kept)), clause.head, lemmas)
        if len(holding) < len(lemmas):
            kept[clause.head.relation] = holding
            pending |= {other: None for other in problem.clauses if other.head and clause.target in other.sources}
    if any(quick.example(_premises(query, kept)) is not None for query in problem.clauses if query.head is None):
        return None
    return {relation: t.and_(*lemmas) for relation, lemmas in kept.items()}


def _premises(clause: Clause, kept: Lemmas) -> Term:
    return t.and_(clause.constraint, *[atom.instantiate(t.and_(*kept[atom.relation])) for atom in clause.body])


def _following(known: quick.Premise, head: Atom, lemmas: list[Term]) -> list[Term]:
    """Asking about all at once gives an example that breaks several, so few questions are needed."""
    arguments = dict(zip(head.relation.parameters, head.args, strict=True))
    left = dict(zip(lemmas, t.substitute_all(lemmas, arguments), strict=True))
    while left and known.allows(~t.and_(*left.values())):
        unbroken = {lemma: stated for lemma, stated in left.items() if not known.is_known_to_allow(~stated)}
        if len(unbroken) == len(left):  # the example does not say which it breaks
            return [lemma for lemma, stated in left.items() if not known.allows(~stated)]
        left = unbroken
    return list(left)
