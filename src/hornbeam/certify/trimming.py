"""From a finished search to the steps that its refutation needs."""

from __future__ import annotations

from hornbeam.certify.cdcl import Search
from hornbeam.kernel import Proof


def refutation_steps(search: Search, final_conflict: int) -> Proof:
    needed, top_level, shared = _cone(search, final_conflict)
    steps: Proof = []
    numbers: dict[int, int] = {}  # a clause's index in the search, to its number in the kernel
    units: dict[int, int] = {}  # a level-0 variable, to the number of its unit clause
    first_number = len(search.encoding.clauses)

    def emit(*step: object) -> int:
        steps.append(list(step))
        return first_number + len(steps) - 1

    def number(index: int) -> int:
        if index not in numbers:
            origin = search.origins[index]
            if isinstance(origin, int):
                numbers[index] = origin
            elif origin[0] == "farkas":
                numbers[index] = emit(*origin)
            else:
                hints = [unit(v) for v in origin[2]] + [number(antecedent) for antecedent in origin[1]]
                numbers[index] = emit("propagate", sorted(search.clauses[index]), hints)
        return numbers[index]

    def unit(v: int) -> int:
        if v not in units:
            reason = search.reasons[v]
            hints = [unit(abs(other)) for other in search.clauses[reason] if abs(other) != v] + [number(reason)]
            units[v] = emit("propagate", [v if v in search.true else -v], hints) if hints[1:] else hints[0]
        return units[v]

    for index in sorted(needed):  # oldest first, which keeps the recursion shallow
        number(index)
    chain = [abs(literal) for literal in search.trail if abs(literal) in top_level]
    hints = [unit(v) if v in shared else number(search.reasons[v]) for v in chain]
    emit("propagate", [], [*hints, number(final_conflict)])
    return steps


def _cone(search: Search, final_conflict: int) -> tuple[set[int], set[int], set[int]]:
    """The clauses used; the level-0 variables behind the last conflict; and those that learned clauses rest on."""
    needed: set[int] = set()
    top_level: set[int] = set()
    shared: set[int] = set()
    stack = [(final_conflict, top_level)]
    while stack:
        index, variables = stack.pop()
        if index not in needed:
            needed.add(index)
            origin = search.origins[index]
            if isinstance(origin, tuple):
                stack += [(antecedent, _IGNORED) for antecedent in origin[1]]
                stack += [(search.reasons[v], shared) for v in origin[2] if v not in shared]
                shared.update(origin[2])
        if variables is not _IGNORED:
            new = [abs(literal) for literal in search.clauses[index] if abs(literal) not in variables]
            variables.update(new)
            stack += [(search.reasons[v], variables) for v in new]
    return needed, top_level, shared


_IGNORED: set[int] = set()  # marks a clause that a learned clause resolves on, whose literals need no reasons
