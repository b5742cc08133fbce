"""From a slice to a Horn problem: one relation for each loop head, and whole paths between heads as clauses.

Each clause repeats the facts about unchanged names, so that no invariant has to carry them.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from copy import copy
from itertools import chain, islice, product

from hornbeam.encode.execution import Execution, Obligation, Recalled
from hornbeam.encode.flow import Cut, Fact, Origin
from hornbeam.encode.slicing import FAR, Reach, Slice
from hornbeam.encode.symbols import is_rich, variables_of
from hornbeam.ir import program as ir
from hornbeam.logic import Atom, Clause, Problem, Relation
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_MAX_SUMMARIES = 4  # the results of further recursive functions are unknown, or one question would hold a whole parser
_MAX_OPTIONAL_CALLS = 3


class Question:
    """A problem that is safe only if the obligation holds, and what its relations stand for."""

    def __init__(
        self,
        execution: Execution,
        obligation: Obligation,
        reach: Reach,
        rich: bool,
        summaries: Callable[[str], Execution] | None = None,
        everything: bool = False,
        coarse: bool = False,
    ) -> None:
        """With `everything`, all the facts on the way count, whatever the goal reads."""
        self.execution = execution
        self.goal, self.time = obligation.goal, obligation.time
        self.reach = reach
        self.rich = rich
        self._summaries = summaries
        self.obligation = self._obligation = obligation
        self.slice = Slice(
            execution, obligation.roots(everything), obligation.facts, obligation.origin, reach, rich, coarse
        )
        self.problem = self._build(())

    @classmethod
    def at_once(cls, execution: Execution, obligation: Obligation) -> Question | None:
        """If the goal is true, or is itself among the latest facts, a question that knows nothing else."""
        wanted, facts = set(t.conjuncts(obligation.goal)) - {t.TRUE}, execution.start.facts
        for fact in islice(obligation.facts.latest(), FAR) if wanted else ():
            if fact.formula in wanted:
                wanted.remove(fact.formula)
                facts = Fact(facts, fact.formula, fact.time, fact.decision, fact.site)
        if wanted:
            return None
        question = cls(execution, obligation._replace(facts=facts, origin=None), Reach.LOCAL, True)
        question.obligation = obligation
        return question

    @property
    def owed_places(self) -> set[ir.Place]:
        """Those of the claims that it draws on and that were assumed ahead of their proofs."""
        owed = self.execution.owed_places
        return owed.intersection(site.place for site in self.sites) if owed else owed

    def without(self, places: Container[ir.Place]) -> Problem:
        """The problem over the same relations, not knowing what was assumed or checked at these places."""
        return copy(self)._build(places)

    @property
    def sites(self) -> list[ir.Site]:
        """The assumptions and checks that it draws on, one for each place."""
        return sorted({fact.site.place: fact.site for fact in self.slice.facts if fact.site}.values())

    @property
    def blockers(self) -> list[str]:
        """The unknowns before the claim that no run can get past."""
        return [reason for time, reason in self.execution.blockers if time <= self.time]

    def _build(self, left_out: Container[ir.Place]) -> Problem:
        self.loops: dict[Relation, tuple[Execution, Cut, list[Term]]] = {}
        """Each loop's relation, with the symbols that are its arguments."""
        self.own_clauses: set[Clause] = set()
        """Those over this execution's symbols, rather than a summarised callee's."""
        self._clauses: list[Clause] = []
        self._summary_relations: dict[str, Relation] = {}
        self._left_out = left_out
        self._add(self.slice, self._obligation.facts, self._obligation.origin, t.not_(self.goal), None)
        return Problem(self._clauses)

    def _add(self, cut_down: Slice, facts: Fact, origin: Origin, extra: Term, head: Atom | None) -> None:
        atoms: dict[Cut, Atom] = {}
        for cut, arguments in _arguments(cut_down).items():
            relation = Relation(f"loop{len(self.loops) + 1}", [argument.sort for argument in arguments])
            self.loops[relation] = (cut_down.execution, cut, arguments)
            atoms[cut] = relation(*arguments)

        def paths(facts: Fact, origin: Origin, extra: Term, head: Atom | None) -> None:
            kept = (fact for fact in facts.since() if fact in cut_down.facts)
            known = [fact.formula for fact in kept if not (fact.site and fact.site.place in self._left_out)]
            for source, guard in cut_down.origins(origin).items():
                body = [atoms[source]] if source else []
                clauses = list(self._with_calls(cut_down, atoms, body, [*known, guard, extra], head))
                self._clauses += clauses
                self.own_clauses.update(clauses if cut_down.execution is self.execution else ())

        for cut, atom in atoms.items():
            for way, state in enumerate((cut.entry, cut.turn)):
                if state:
                    values = [cut_down.cuts[cut][arg][way] if arg in cut_down.cuts[cut] else arg for arg in atom.args]
                    paths(state.facts, state.origin, t.TRUE, Atom(atom.relation, values))
        paths(facts, origin, extra, head)

    def _with_calls(
        self, cut_down: Slice, heads: dict[Cut, Atom], body: list[Atom], formulas: list[Term], head: Atom | None
    ) -> Iterator[Clause]:
        calls = cut_down.execution.calls if self._summaries else {}
        mentioned = list(chain.from_iterable(map(variables_of, (*formulas, *(head.args if head else ())))))
        mentioned += [argument for atom in body for argument in atom.args]
        seen = set(mentioned := list(dict.fromkeys(mentioned)))
        background = []
        for symbol in mentioned:
            about = cut_down.about(symbol)
            background += about
            for term in (*about, *calls[symbol].arguments) if symbol in calls else about:
                for variable in variables_of(term):
                    if variable not in seen:
                        seen.add(variable)
                        mentioned.append(variable)
        constraint = t.and_(*reversed(background), *formulas)
        certain = [symbol for symbol in mentioned if symbol in calls and symbol in formulas]
        optional = [symbol for symbol in mentioned if symbol in calls and symbol not in certain][:_MAX_OPTIONAL_CALLS]
        for made in product((True, False), repeat=len(optional)):
            returned = certain + [symbol for symbol, is_made in zip(optional, made, strict=True) if is_made]
            atoms, links = [], [*map(t.eq, optional, made)]
            for symbol in returned:
                if not isinstance(call := calls[symbol], Recalled):
                    if call.callee in self._summary_relations or len(self._summary_relations) < _MAX_SUMMARIES:
                        atoms.append(self._summary(call.callee)(*call.arguments))
                elif call.cut in heads:
                    atom, equations = _recalled(cut_down, heads[call.cut], call, f"'{symbol.value}")
                    atoms.append(atom)
                    links += equations
            yield Clause([*body, *atoms], t.and_(constraint, *links), head)

    def _summary(self, key: str) -> Relation:
        """What a recursive function returns for what it is given. It is certified like any other relation."""
        if key not in self._summary_relations:
            assert self._summaries
            execution = self._summaries(key)
            function, end = execution.function, execution.end
            assert function.result is not None
            values = execution.summary_of(function.parameters, function.shapes, execution.start)
            values += execution.summary_of((function.result,), (function.result_shape,), end or execution.start)
            relation = Relation(f"returns{len(self._summary_relations) + 1}", [value.sort for value in values])
            self._summary_relations[key] = relation
            if end:
                cut_down = Slice(execution, values, end.facts, end.origin, self.reach, self.rich)
                self._add(cut_down, end.facts, end.origin, t.TRUE, relation(*values))
        return self._summary_relations[key]


def _recalled(cut_down: Slice, head: Atom, recall: Recalled, suffix: str) -> tuple[Atom, list[Term]]:
    """The loop's relation in the other run, where all that came after the parting has a name of its own."""
    half, times = len(recall.arguments) // 2, cut_down.execution.symbols.times
    terms = [*head.args, *recall.arguments[:half]]
    other = {v: t.var(v.value + suffix, v.sort) for v in t.free_variables(*terms) if times[v] >= recall.parting}
    terms = t.substitute_all(terms, other)
    equations = map(t.eq, terms[len(head.args) :], recall.arguments[half:])
    return Atom(head.relation, terms[: len(head.args)]), list(filter(cut_down.keeps, equations))


def _arguments(cut_down: Slice) -> dict[Cut, list[Term]]:
    """For each loop, its state, then the earlier symbols that are still needed at its head or later."""
    times = cut_down.execution.symbols.times
    last_uses = dict(cut_down.last_uses)
    result: dict[Cut, list[Term]] = {}
    for cut in sorted(cut_down.cuts, key=lambda cut: cut.time):
        earlier = [
            s for s in cut_down.symbols if times[s] < cut.time <= last_uses[s] and (cut_down.rich or not is_rich(s))
        ]
        for symbol in earlier:  # the loops inside must hand it back round
            last_uses[symbol] = max(last_uses[symbol], cut.end)
        result[cut] = [*cut_down.cuts[cut], *earlier]
    return result
