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
