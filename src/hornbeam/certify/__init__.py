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
from hornbeam.kernel.replay import violation
from hornbeam.logic import Interpretation, Problem, Term
from hornbeam.logic.limits import deep_recursion
from hornbeam.logic.polynomials import TooLarge

__all__ = ["certify_safety", "refute", "unsat_core"]

_MAX_PRODUCT_ROUNDS = 60
_SPLITS_BETWEEN_LEMMAS = 12


def refute(formulas: Iterable[Term], spend: Callable[[int], None]) -> Proof | None:
    """A proof that the formulas cannot all be true, or None.

    `spend` is told of the work done, in units of about a microsecond, and may raise to stop it.
    """
    return _attempt(formulas, spend)[0]


def unsat_core(formulas: Iterable[Term], spend: Callable[[int], None]) -> set[Term] | None:
    """The conjuncts of the formulas that a refutation uses, or None."""
    proof, premises = _attempt(formulas, spend)
    hints = (hint for step in proof or () if step[0] == "propagate" for hint in step[2])
    return None if proof is None else {premises[hint] for hint in hints if hint in premises}


def _attempt(formulas: Iterable[Term], spend: Callable[[int], None]) -> tuple[Proof | None, dict[int, Term]]:
    try:
        with deep_recursion():
            encoding = Encoding(formulas)
            return _refute(Log(encoding), spend), encoding.premises
    except TooLarge:
        return None, {}


def _refute(log: Log, spend: Callable[[int], None]) -> Proof | None:
    search = Search(log.encoding, spend)
    instances, products = Instances(log, search), Products(log, search.simplex)
    search.import_clauses()
    splits = product_rounds = 0
    while not search.run():
        spend(20 + len(search.simplex.forms))
        if (
            instances.add_skolems()
            or products.add_cancellations(search.true)
            or products.add_identities()
            or products.add_cases()
        ):
            search.import_clauses()
            continue
        split = integer_split(search.simplex)
        splits += split is not None
        if split is None or splits % _SPLITS_BETWEEN_LEMMAS == 0:  # splits may never end where a lemma would help
            found = instances.add_congruences() or instances.add_instances()
            if not found and product_rounds < _MAX_PRODUCT_ROUNDS:
                found = products.add_signs()
                product_rounds += found
            if found:
                search.import_clauses()
                continue
        if split is None:
            return None
        search.split(log.atom(split) * (1 if search.simplex.value(split) > split.get((), 0) else -1))
    assert search.final_conflict is not None
    return log.steps + refutation_steps(search, search.final_conflict)


def certify_safety(problem: Problem, invariants: Interpretation, spend: Callable[[int], None]) -> Safety | None:
    proofs = []
    for clause in reversed(problem.clauses):  # queries come last, and are the likeliest to fail
        proof = refute(violation(clause, invariants), spend)
        if proof is None:
            return None
        proofs.append(proof)
    return Safety(invariants, proofs[::-1])
