"""What can be said of a question without a solver. It is cheap and repeats exactly, so none of it is stored."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache

from hornbeam import kernel
from hornbeam.encode.clauses import Question
from hornbeam.logic import Interpretation, Problem, Relation
from hornbeam.logic import terms as t
from hornbeam.logic.evaluation import Undefined, Value, evaluate
from hornbeam.logic.linear import is_product_or_quantifier
from hornbeam.logic.terms import Term
from hornbeam.search import Budget, Exhausted
from hornbeam.verify.ledger import Proof

QUICK_EFFORT = 30_000
"""About what a first call of the solver costs, so that giving up any sooner would save nothing."""
_FORMULAS_REMEMBERED = 4096  # symbols are numbered anew in each function, so small formulas come back again and again


class Outlook(Enum):
    """For a question that has no proof yet."""

    FAILS = auto()
    """Some path through the model breaks the check, so no proof exists."""
    POOR = auto()
    """The same, but for quantifiers or products, where that may be for want of the right instance."""
    UNKNOWN = auto()


@lru_cache(maxsize=_FORMULAS_REMEMBERED)
def refute(formula: Term) -> kernel.Proof | Outlook:
    """The steps that show that a formula cannot be true."""
    from hornbeam import certify

    try:
        steps = certify.refute([formula], Budget(QUICK_EFFORT).spend)
    except Exhausted:
        return Outlook.UNKNOWN
    if steps is not None:
        return steps
    is_decidable = not any(map(is_product_or_quantifier, t.parts_of(formula)))
    return Outlook.FAILS if is_decidable else Outlook.POOR


@lru_cache(maxsize=_FORMULAS_REMEMBERED)
def example(formula: Term) -> Mapping[Term, Value] | None:
    """For guessing. None if the formula cannot be true, and otherwise values that make it true, or none in doubt."""
    from hornbeam import certify

    try:
        return None if formula is t.FALSE else certify.example(formula, Budget(QUICK_EFFORT).spend)
    except Exhausted:
        return {}


def is_true_at(formula: Term, values: Mapping[Term, Value]) -> bool:
    """False also if the values do not say."""
    try:
        return bool(evaluate(formula, values))
    except Undefined:
        return False


class Premise:
    """A formula about which much is asked. Each example of it that turns up answers later questions for nothing."""

    def __init__(self, formula: Term) -> None:
        self.formula = formula
        self.is_too_hard = False
        """A question has run out of effort. The next would too, so from then on all is allowed."""
        self._examples: list[Mapping[Term, Value]] = []

    def allows(self, condition: Term) -> bool:
        """False only if the two cannot be true together."""
        if self.is_too_hard or self.is_known_to_allow(condition):
            return True
        found = example(self.formula & condition)
        self._examples += [found] if found else []
        self.is_too_hard |= found == {}
        return found is not None

    def is_known_to_allow(self, condition: Term) -> bool:
        return any(is_true_at(condition, values) for values in reversed(self._examples))


def answer(question: Question) -> Proof | Outlook:
    problem = question.problem
    if problem.relations:
        formula = failure_in_first_turns(question, problem)
        found = Outlook.UNKNOWN if formula is None else refute(formula)
        return found if isinstance(found, Outlook) else Outlook.UNKNOWN
    proofs = []
    for clause in problem.clauses:
        found = refute(clause.constraint)
        if isinstance(found, Outlook):
            return found
        proofs.append(found)
    return checked(question, kernel.Safety({}, proofs)) or Outlook.UNKNOWN


def is_provable(question: Question) -> bool:
    """As `proof_if_any`, for those who will not use the proof, and so need not pay the kernel."""
    clauses = question.problem.clauses
    return not question.problem.relations and not any(isinstance(refute(c.constraint), Outlook) for c in clauses)


def proof_if_any(question: Question) -> Proof | None:
    found = None if question.problem.relations else answer(question)
    return found if isinstance(found, Proof) else None


def from_invariants(question: Question, invariants: Interpretation, effort: int) -> Proof | None:
    from hornbeam.certify import certify_safety

    try:
        safety = certify_safety(question.problem, invariants, Budget(effort).spend)
    except Exhausted:
        return None
    return checked(question, safety) if safety else None


def checked(question: Question, safety: kernel.Safety) -> Proof | None:
    try:
        return Proof(question, safety)
    except kernel.Rejected:
        return None


def fails_in_first_turns(question: Question, problem: Problem) -> bool:
    formula = failure_in_first_turns(question, problem) if question.loops else None
    return formula is not None and example(formula) is not None


def failure_in_first_turns(question: Question, problem: Problem) -> Term | None:
    """True where the check fails before any loop has gone round. No invariant could rule that out.

    None if the question has a summary or a recalled state, which have no first turn. The problem is its own,
    perhaps without some facts.
    """
    if len(problem.relations) > len(question.loops) or any(len(clause.body) > 1 for clause in problem.clauses):
        return None
    times = {relation: cut.time for relation, (_, cut, _) in question.loops.items()}
    end = max(times.values(), default=0) + 1
    arrivals: dict[Relation | None, Term] = {}
    # Each symbol has one value on a path that passes each loop once, so the clauses need no renaming.
    for clause in sorted(problem.clauses, key=lambda clause: times[clause.head.relation] if clause.head else end):
        parts = [clause.constraint]
        if clause.body:
            source = clause.body[0].relation
            if clause.head and times[source] >= times[clause.head.relation]:
                continue  # it comes back round
            parts.append(arrivals.get(source, t.FALSE))
        if clause.head:
            parts += map(t.eq, question.loops[clause.head.relation][2], clause.head.args)
        arrivals[clause.target] = t.or_(arrivals.get(clause.target, t.FALSE), t.and_(*parts))
    return arrivals.get(None, t.FALSE)
