"""Writes certificates. Nothing here is trusted: the kernel replays whatever comes out."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from hornbeam.certify.cdcl import Search
from hornbeam.certify.instances import Instances
from hornbeam.certify.log import Log
from hornbeam.certify.products import Products
from hornbeam.certify.splits import integer_split
from hornbeam.certify.trimming import refutation_steps
from hornbeam.kernel import Proof, Safety
from hornbeam.kernel.encoding import Encoding
from hornbeam.kernel.replay import is_trivial, violation
from hornbeam.kernel.rules import SUBSTITUTE
from hornbeam.kernel.substitution import definitions, substitute
from hornbeam.logic import FALSE, REAL, Interpretation, Problem, Term
from hornbeam.logic import terms as t
from hornbeam.logic.evaluation import Value
from hornbeam.logic.limits import deep_recursion
from hornbeam.logic.linear import is_nonlinear
from hornbeam.logic.polynomials import TooLarge

__all__ = ["certify_safety", "example", "refute", "unsat_core"]

_MAX_PRODUCT_ROUNDS = 60  # tangents can refine a product for ever
_SPLITS_BETWEEN_LEMMAS = 12
_MAX_SUBSTITUTIONS = 6  # each round settles Booleans that uncover more equations; later ones gain little


def refute(formulas: Iterable[Term], spend: Callable[[int], None], substituting: bool = False) -> Proof | None:
    """A proof that the formulas cannot all be true, or None.

    `spend` is told of the work done, in units of about a microsecond, and may raise to stop it.
    `substituting` first removes the variables that equations define, which pays on the large clauses that tools write.
    """
    steps: Proof = []
    conjuncts = t.conjuncts(*formulas)
    with deep_recursion():
        while substituting and len(steps) < _MAX_SUBSTITUTIONS and FALSE not in conjuncts:
            if steps and not definitions(conjuncts):
                break
            conjuncts = t.conjuncts(*substitute(conjuncts))
            steps.append(SUBSTITUTE)
    proof = _attempt(conjuncts, spend, shares_choices=bool(steps))[0]
    return None if proof is None else steps + proof


def unsat_core(formulas: Iterable[Term], spend: Callable[[int], None]) -> set[Term] | None:
    """The conjuncts of the formulas that a refutation uses, or None."""
    proof, premises = _attempt(formulas, spend)
    hints = (hint for step in proof or () if step[0] == "propagate" for hint in step[2])
    return None if proof is None else {premises[hint] for hint in hints if hint in premises}


def example(formula: Term, spend: Callable[[int], None]) -> dict[Term, Value] | None:
    """None if the formula cannot be true. Otherwise, values of its numbers and flags at which that could not be shown.

    They make the formula true, unless it has products or quantifiers. This writes no proof, so it is only for guessing.
    """
    try:
        with deep_recursion():
            search = _search(Log(encoding := Encoding([formula])), spend)
    except TooLarge:
        return {}
    if search.final_conflict is not None:
        return None
    value_of, variable = search.simplex.monomial_value, t.Op.VAR
    numbers = {term: value_of((number,)) for number, term in enumerate(encoding.unknowns) if term.op is variable}
    return numbers | {
        term: literal in search.true for term, literal in encoding.literals.items() if term.op is variable
    }


def _attempt(
    formulas: Iterable[Term], spend: Callable[[int], None], shares_choices: bool = False
) -> tuple[Proof | None, dict[int, Term]]:
    try:
        with deep_recursion():
            search = _search(log := Log(Encoding(formulas, shares_choices)), spend)
            if search.final_conflict is None:
                return None, {}
            return log.steps + refutation_steps(search, search.final_conflict), log.encoding.premises
    except TooLarge:
        return None, {}


def _search(log: Log, spend: Callable[[int], None]) -> Search:
    """It has a final conflict if the formulas are refuted."""
    encoding = log.encoding
    later = t.subterms(*encoding.quantifiers.values())  # what instances may bring in
    search = Search(encoding, spend, encoding.has_reals or any(part.sort is REAL for part in later))
    instances, products = Instances(log, search), Products(log, search.simplex)
    search.import_clauses()
    splits = product_rounds = 0
    while not search.run():
        spend(20 + len(search.simplex.forms))
        if (
            instances.add_skolems()
            or products.add_quotient_sums()
            or products.add_cancellations(search.true)
            or products.add_identities()
            or products.add_cases()
        ):
            search.import_clauses()
            continue
        split = integer_split(search.simplex, {n for n, term in enumerate(encoding.unknowns) if term.sort is REAL})
        splits += split is not None
        if split is None or splits % _SPLITS_BETWEEN_LEMMAS == 0:  # splits may never end where a lemma would help
            found = instances.add_congruences() or instances.add_instances() or instances.add_witnesses()
            found = found or instances.add_unfoldings()
            if not found and product_rounds < _MAX_PRODUCT_ROUNDS:
                found = products.add_signs()
                product_rounds += found
            if found:
                search.import_clauses()
                continue
        if split is None:
            break
        search.split(log.atom(split) * (1 if search.simplex.value(split) > split.get((), 0) else -1))
    return search


def certify_safety(
    problem: Problem, invariants: Interpretation, spend: Callable[[int], None], substituting: bool = False
) -> Safety | None:
    proofs: list[Proof] = []
    for clause in reversed(problem.clauses):  # queries come last, and are the likeliest to fail
        if substituting and is_trivial(clause, invariants):
            proofs.append([])
            continue
        formulas = violation(clause, invariants)
        # Substituting into products raises their degree, and hides the equations that the ideal works with.
        is_linear = substituting and not any(map(is_nonlinear, t.subterms(*formulas)))
        proof = refute(formulas, spend, is_linear)
        if proof is None and substituting:
            proof = refute(formulas, spend, not is_linear)
        if proof is None:
            return None
        proofs.append(proof)
    return Safety(invariants, proofs[::-1])
