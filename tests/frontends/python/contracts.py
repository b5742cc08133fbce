"""Read as text, and never run."""

from typing import Annotated

import deal
import icontract
from annotated_types import Ge, Gt, MinLen

Positive = Annotated[int, Gt(0)]


def share(xs: Annotated[list[int], MinLen(1)], parts: Positive) -> int:  # precondition
    return xs[0] // parts  # proved


def callers(n: Annotated[int, Ge(0)]) -> Positive:
    share([1], n + 1)  # proved
    left: Annotated[int, Ge(0)] = n * n  # proved
    return left  # refuted


def an_unproved_refinement_is_no_fact(n: int) -> int:
    divisor: Positive = n  # refuted
    return 1 // divisor  # refuted


@icontract.require(lambda n: n > 0)  # precondition
@icontract.ensure(lambda result, n: 0 <= result < n)  # proved
def wrap(i: int, n: int) -> int:
    n, size = 0, n
    return i % size + n  # proved


@deal.pre(lambda n: n >= 0)
@deal.post(lambda doubled: doubled > 0)  # refuted
def double(n: int) -> int:
    return wrap(0, n + 1) + 2 * n  # proved


def a_precondition_on_something_else(n: int, mode: int, others: list[int]) -> None:
    assert mode * 3 == 100002 and len(others) > 50  # precondition
    turns = 0
    for _ in range(n):
        turns += 1
    assert turns != 777  # refuted


def a_way_there_that_the_claim_does_not_read(xs: list[int], at: int, n: int) -> int:
    if n > 5 and n < 3:
        return xs[at]  # proved
    total = 0
    for _ in range(n):
        total += 3
        if total == 3003:
            return xs[at]  # refuted
    return 0
