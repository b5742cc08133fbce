"""Guesses about every key of a table: it is in another table too, or its value is a position in a list."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from hornbeam.ir.expressions import Field, as_boolean, every_key, item
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_KEY = t.var("key#each")
_MAX_LOOKUPS = 4  # for one check, since the guesses grow with the square


class Lookup(NamedTuple):
    """A read of a keyed field, on the way to a check."""

    table: Term
    field: Field
    key: Term
    """The symbol, which is the same in two lookups of one key."""

    def at_each_key(self) -> Term:
        return item(self.table, self.field, _KEY)


def of_every_key(lookups: Mapping[Term, Lookup], facts: Collection[Term], lengths: Sequence[Term]) -> Iterator[Term]:
    """`lookups` has the symbol of each result. One that the facts say is true has found its key."""
    for (tested, first), (_, second) in permutations(list(lookups.items())[:_MAX_LOOKUPS], 2):
        if first.key is not second.key or as_boolean(tested) not in facts:
            continue
        is_there, found = as_boolean(first.at_each_key()), second.at_each_key()
        is_membership = first.field.name == second.field.name
        if is_membership and first.table is not second.table:
            yield every_key(_KEY, t.implies(is_there, as_boolean(found)))
        elif not is_membership and first.table is second.table:
            for length in (each for each in lengths if each.args[0] is not first.table):
                yield every_key(_KEY, t.implies(is_there, (found >= 0) & (found < length)))
