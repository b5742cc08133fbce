"""Our own strategies, for any host of the protocol."""

from __future__ import annotations

from collections.abc import Collection

from hornbeam.logic import and_
from hornbeam.proposers.protocol import Request
from hornbeam.search import Budget
from hornbeam.search.portfolio import search


def propose(request: Request, strategies: Collection[str], budget: int) -> list[str]:
    """The invariant; or, if none is found, the lemmas that hold, which may help another proposer."""
    result = search(request.problem, Budget(budget), strategies, hints={})
    return request.candidates(
        result.invariants or {relation: and_(*found) for relation, found in result.lemmas.items()}
    )
