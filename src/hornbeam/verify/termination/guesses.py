"""Rankings that need no solver: what the loop's conditions compare, put in an order in which it falls."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from hornbeam.ir.expressions import ProgramOp, absolute
from hornbeam.logic import terms as t
from hornbeam.logic.linear import is_comparison, linear, sum_of, upper_bounds
from hornbeam.logic.ranking import falls
from hornbeam.logic.terms import BOOL, INT, Op, Term
from hornbeam.verify import quick
from hornbeam.verify.termination.turns import Turn

Ranking = tuple[Term, ...]
_MAX_CANDIDATES = 14  # each costs a few small proofs
_MAX_PARTS = 4
_MAX_CONSTANT = 2**32
_MAX_ITEMS = 2**48  # no machine has addresses for more


def candidates(turn: Turn) -> list[Term]:
    """The likeliest first."""
    useful = (each for each in _candidates(turn) if not t.free_variables(each).keys().isdisjoint(turn.changing))
    return list(islice(dict.fromkeys(each for each in useful if not fills_memory(turn, each)), _MAX_CANDIDATES))


def fills_memory(turn: Turn, part: Term) -> bool:
    """Whether it is the room left under a language's bound on lengths. Running out of memory is no way to end."""
    reads = t.subterms(turn.in_program(part))
    has_length = any(read.op is ProgramOp.LOAD and read.value.is_length for read in reads)
    return has_length and any(each.op is Op.CONST and abs(each.value) > _MAX_ITEMS for each in t.subterms(part))


def _candidates(turn: Turn) -> Iterator[Term]:
    kinds = dict(zip(turn.state, turn.quantities, strict=True))
    numbers = [v for v in turn.state if v.sort is INT]
    lengths = [v for v in numbers if kinds[v].op is ProgramOp.LOAD and kinds[v].value.is_length]
    conditions = [each for each in turn.conditions() if _is_plain(each)]
    for condition in conditions[:3]:
        yield from _distances(condition, lengths)
    yield from (length - v for length in lengths for v in numbers if v in turn.changing and v not in lengths)
    yield from lengths
    for condition in conditions[3:]:
        yield from _distances(condition, lengths)
    yield from numbers
    yield from (length + v for length in lengths for v in numbers if v in turn.changing and v not in lengths)
    yield from (limit - v for v in numbers if v in turn.changing for limit in numbers if limit not in turn.changing)
    yield from (t.ite(c, 1, 0) for flag in turn.state if flag.sort is BOOL for c in (flag, ~flag))


def _is_plain(condition: Term) -> bool:
    """Not if it has cases, or tests for the number that stands for some text."""
    parts = list(t.subterms(condition))
    equated = (side for part in parts if part.op is Op.EQ for side in part.args)
    is_text = any(side.op is Op.CONST and abs(side.value) > _MAX_CONSTANT for side in equated)
    return not is_text and not any(part.op is Op.ITE for part in parts)


def _distances(condition: Term, lengths: list[Term]) -> Iterator[Term]:
    """How far the condition is from being false."""
    atom = condition.args[0] if condition.op is Op.NOT else condition
    if not is_comparison(atom):
        yield t.ite(condition, 1, 0)
    elif atom.op is Op.LE:
        yield _rounded_up(-upper_bounds(condition)[0])
    elif atom is not condition:
        gap = sum_of(linear(atom.args[0] - atom.args[1]))
        yield from [gap] if gap in lengths else [gap, sum_of(linear(-gap)), absolute(gap)]


def _rounded_up(distance: Term) -> Term:
    """`n - i` reads better than `n - i - 1`, and `100 - i` than `99 - i`. Either is as good."""
    weights = linear(distance)
    weights[t.ONE] = max(weights.get(t.ONE, 0) + (weights.get(t.ONE, 0) != 0), 0)
    return sum_of(weights)


def is_impossible(*formulas: Term) -> bool:
    return quick.example(t.and_(*formulas)) is None


def simplified(formula: Term) -> Term:
    """Without the conjuncts that follow from the others."""
    kept = t.conjuncts(formula)
    for part in reversed(list(kept)):
        if is_impossible(*(others := [other for other in kept if other is not part]), ~part):
            kept = others
    return t.and_(*kept)


def fallen(turn: Turn, ranking: Ranking) -> Term:
    return falls(ranking, list(map(turn.later, ranking)))


def last_turn(turn: Turn) -> Term:
    """A first part for a ranking, which excuses the turn after which the loop's condition is false."""
    return t.ite(turn.guard(), 1, 0)


def ordered(turn: Turn, step: Term) -> Ranking | None:
    """Take a candidate that never rises, leave out the turns in which it falls, and go on with the rest."""
    if step is t.FALSE:
        return ()
    offered, ranking = candidates(turn), list[Term]()
    if not t.free_variables(last_turn(turn)).keys().isdisjoint(turn.changing):
        offered.append(last_turn(turn))
    rest = quick.Premise(step)
    while len(ranking) < _MAX_PARTS:
        steady = []
        for each in (each for each in offered if _may_be_steady(turn, rest, each)):
            if not rest.allows(~fallen(turn, (each,))):
                return _shortened(turn, (*ranking, each), step)
            steady.append(each)
        if (part := next((each for each in steady if _makes_progress(turn, rest, each)), None)) is None:
            break
        ranking.append(part)
        offered.remove(part)
        rest = quick.Premise(rest.formula & ~fallen(turn, (part,)))
    return None


def _may_be_steady(turn: Turn, step: quick.Premise, part: Term) -> bool:
    """Most candidates have one quantity that changes, so asking which way that can move settles many."""
    changing = [v for v in t.free_variables(part) if v in turn.changing]
    if len(changing) != 1 or (weight := linear(part).get(changing[0])) is None:
        return True
    old, new = changing[0], turn.later(changing[0])
    return not step.allows(new > old if weight > 0 else new < old)


def _makes_progress(turn: Turn, step: quick.Premise, part: Term) -> bool:
    later = turn.later(part)
    return not step.allows((later > part) & (later >= 0)) and step.allows(fallen(turn, (part,)))


def _shortened(turn: Turn, ranking: Ranking, step: Term) -> Ranking:
    for part in ranking[:-1]:
        fewer = tuple(other for other in ranking if other is not part)
        if len(fewer) > 1 and is_impossible(step, ~fallen(turn, fewer)):
            ranking = fewer
    return ranking


def hopes(turn: Turn) -> Iterator[Ranking]:
    """The candidates that may fall, if more is known of what the loop calls or of the loops inside it."""

    def is_sum(part: Term) -> bool:
        """It is what keeps an index from falling off the front, which few loops rely on."""
        return sum(weight > 0 for each, weight in linear(part).items() if each is not t.ONE) > 1

    step = quick.Premise(turn.local_step)
    for part in sorted(candidates(turn), key=is_sum):
        if part.op is not Op.ITE and step.allows(fallen(turn, (part,))):
            yield (part,)
