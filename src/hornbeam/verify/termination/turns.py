"""What one turn of a loop does to the quantities that it reads, as a formula to guess rankings from."""

from __future__ import annotations

from functools import cached_property

from hornbeam.encode.clauses import Question
from hornbeam.encode.execution import Execution, Obligation
from hornbeam.encode.flow import Cut, State
from hornbeam.encode.linking import Linker
from hornbeam.encode.slicing import Reach
from hornbeam.encode.symbols import variables_of
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp, display_name, load
from hornbeam.ir.interpreter import copies_in
from hornbeam.logic import Atom, Clause, Problem, Relation
from hornbeam.logic import terms as t
from hornbeam.logic.terms import BOOL, INT, Op, Term
from hornbeam.verify.infer import houdini
from hornbeam.verify.naming import Namer
from hornbeam.verify.termination.checks import Subject

_MAX_QUANTITIES = 12  # the first to be met in the loop's conditions; few rankings have more than four
_MAX_LENGTHS = 2  # of them, for sequences that the conditions do not show
_MAX_SYMBOLS = 400  # that are looked at to find them
_MAX_DEPTH = 6  # of definitions and fields, in the expression for one symbol
_MAX_PATH = 3  # fields, as in `len(self.state.stack)`
_READS = (ProgramOp.LOAD, ProgramOp.ITEMS, ProgramOp.APPLY)
_SIMPLE = (Op.VAR, ProgramOp.LOAD, ProgramOp.ITEM)


class Preview(Execution):
    """An execution to guess from. No proof is about it."""

    def __init__(self, function: ir.Function, linker: Linker, *, deep: bool = False) -> None:
        self.receivers: dict[Term, Term] = {}
        """For the results of calls and the like, the variables that they are put in."""
        super().__init__(function, linker.link(function, deep), linker.functions)

    def _assign(self, assign: ir.Assign, state: State) -> State:
        state = super()._assign(assign, state)
        if display_name(assign.target):
            self.receivers.setdefault(state.value(assign.target), assign.target)
        return state


class Turn:
    """A quantity is an expression of the program. Guesses are terms over `state`, which has a variable for each."""

    def __init__(self, subject: Subject, execution: Preview, cut: Cut) -> None:
        self.execution, self.cut = execution, cut
        self._head = State(dict(cut.values), cut.heap, cut.entry.facts, cut)
        own = {v for s in ir.walk(subject.function.requires, subject.function.body) for v in ir.assigned(s)}
        self._usable = (own | set(subject.function.parameters)) - subject.scratch_variables
        self._holders: dict[Term, Term] = {}
        for variable in sorted(cut.values, key=lambda v: (not display_name(v), display_name(v) != v.value)):
            if variable in self._usable and cut.values[variable].op is Op.VAR:
                self._holders.setdefault(cut.values[variable], variable)
        copies = (
            s for s in ir.walk(cut.loop.body) if isinstance(s, ir.Assign) and s.value in subject.function.parameters
        )
        self._origins = {copy.target: copy.value for copy in copies if copy.target.value == display_name(copy.value)}
        """In a recursion, a turn begins by copying each parameter to the local of its name."""
        self._lengths = _lengths_read(subject, execution)
        self._expressions: dict[Term, Term | None] = {}

        facts = cut.turn.facts.since(cut.entry.facts) if cut.turn else []
        self.tests = [fact.formula for fact in sorted(facts, key=lambda fact: not fact.decision)]
        """What is known when a turn comes back, the conditions for staying in the loop first."""
        self.quantities = self._find_quantities()
        self.relation = Relation("turn", [quantity.sort for quantity in self.quantities])
        self.state = self.relation.parameters
        self.before = self._values(self._head)
        self.after = self._values(cut.turn or self._head)
        self.changing = [v for v, old, new in zip(self.state, self.before, self.after, strict=True) if old is not new]

    @classmethod
    def of(cls, subject: Subject, execution: Preview) -> Turn | None:
        """None if no path leads to the loop."""
        cut = next((cut for cut in execution.cuts.values() if cut.loop.claim == subject.site), None)
        return cls(subject, execution, cut) if cut else None

    def _values(self, state: State) -> list[Term]:
        return [self.execution.term(quantity, state) for quantity in self.quantities]

    def _find_quantities(self) -> list[Term]:
        symbols, found = self.execution.symbols, dict[Term, None]()
        pending = list(dict.fromkeys(symbol for test in self.tests for symbol in self._sources(test)))
        seen = set(pending)
        for symbol in pending:
            expression = self._expression(symbol) if symbol.sort in (INT, BOOL) else None
            if (
                expression is not None
                and expression.op in _SIMPLE
                and expression not in found
                and variables_of(expression)
            ):
                old, new = (
                    self.execution.term(expression, state) for state in (self._head, self.cut.turn or self._head)
                )
                # Following an item or a chain of fields that moves with each turn would lead on for ever.
                if old is not new and _is_far_off(expression):
                    continue
                found[expression], sources = None, self._sources(new)
            else:
                sources = [v for axiom in symbols.axioms.get(symbol, ()) for v in variables_of(axiom)]
            if len(pending) < _MAX_SYMBOLS:
                pending += [source for source in dict.fromkeys(sources) if source not in seen]
                seen.update(sources)
        owners = {part.args[0] for part in t.subterms(*found) if part.op in (ProgramOp.LOAD, ProgramOp.ITEM)}
        # What a turn assigns before it reads it carries nothing over, unless some path finds the old value.
        stale = {v for v in _assigned_first(self.cut.loop) if self._head.value(v) not in seen}
        kept = [each for each in found if each not in owners and stale.isdisjoint(t.free_variables(each))]
        lengths = [each for each in self._lengths if each.args[0] in self._usable - stale and each not in kept]
        return [*kept[: _MAX_QUANTITIES - _MAX_LENGTHS], *lengths[:_MAX_LENGTHS]]

    def _sources(self, term: Term) -> list[Term]:
        """Its symbols, and those from which the turn computes them."""
        symbols, found = self.execution.symbols, dict.fromkeys(variables_of(term))
        for symbol in (pending := list(found)):
            if symbol in symbols.definitions and symbol not in self._holders and len(found) < _MAX_SYMBOLS:
                pending += [source for source in variables_of(symbols.definitions[symbol]) if source not in found]
                found |= dict.fromkeys(variables_of(symbols.definitions[symbol]))
        return [symbol for symbol in found if symbol in symbols.times]

    def _expression(self, term: Term, depth: int = 0) -> Term | None:
        """What to read at the head for the same thing, or for what it was then."""
        if term not in self._expressions:
            self._expressions[term] = self._traced(term, depth) if depth < _MAX_DEPTH else None
        return self._expressions[term]

    def _traced(self, term: Term, depth: int) -> Term | None:
        symbols = self.execution.symbols
        if term.op is Op.VAR:
            holder, label = self._holders.get(term), symbols.labels.get(term)
            if holder is not None and display_name(holder):
                return holder
            source = label if label is not None and label.op in _READS else symbols.definitions.get(term)
            if source is not None and (found := self._expression(source, depth + 1)) is not None:
                return found
            is_variable = label in self._usable and label in self.cut.values and term not in symbols.definitions
            variable = holder if holder is not None else label if is_variable else self.execution.receivers.get(term)
            return self._origins.get(variable, variable) if variable is not None and variable in self._usable else None
        if term.op in (Op.FORALL, Op.STORE, Op.CONST_ARRAY, ProgramOp.WHOLE):
            return None
        args = [found for arg in term.args if (found := self._expression(arg, depth)) is not None]
        if len(args) < len(term.args):
            return None
        if term.op is Op.SELECT and args[0].op is ProgramOp.ITEMS:
            return t.make(ProgramOp.ITEM, (args[0].args[0], args[1]), INT, args[0].value)
        return t.rebuild(term, args)

    # Between the three vocabularies

    def as_guess(self, term: Term) -> Term | None:
        """A term over symbols, if the state says as much."""
        expression = self._expression(term)
        if expression is None:
            return None
        guess = t.substitute(expression, dict(zip(self.quantities, self.state, strict=True)))
        is_plain = not any(isinstance(part.op, ProgramOp) for part in t.subterms(guess))
        return guess if is_plain and t.free_variables(guess).keys() <= set(self.state) else None

    def in_program(self, guess: Term) -> Term:
        return Atom(self.relation, self.quantities).instantiate(guess)

    def in_words(self, guess: Term) -> Term:
        """For showing to people. A temporary is described."""
        namer = Namer(self.execution, self.cut)
        pairs = zip(self.quantities, self.before, strict=True)
        named = [q if all(map(display_name, t.free_variables(q))) else namer.expression(value) for q, value in pairs]
        return Atom(self.relation, named).instantiate(guess)

    def later(self, guess: Term) -> Term:
        return Atom(self.relation, self.next_state).instantiate(guess)

    def conditions(self) -> list[Term]:
        """The comparisons and flags in the tests, each as the first test that has it puts it."""
        definitions, found = self.execution.symbols.definitions, dict[Term, None]()
        for formula in (pending := list(t.conjuncts(*self.tests))):
            atom = formula.args[0] if formula.op is Op.NOT else formula
            inner = [definitions[atom]] if atom in definitions and atom not in self._holders else atom.args
            if atom.op is not Op.FORALL and (formulas := [part for part in inner if part.sort is BOOL]):
                parts = [part if atom is formula else ~part for part in formulas]
                pending += [part for part in parts if part not in found and len(pending) < _MAX_SYMBOLS]
            found[formula] = None
        atoms = [f for f in found if not any(part.sort is BOOL for part in (f.args[0] if f.op is Op.NOT else f).args)]
        return [guess for atom in atoms if (guess := self.as_guess(atom)) is not None]

    def guard(self) -> Term:
        """As much of the first condition for staying as can be read at the head."""
        facts = self.cut.turn.facts.since(self.cut.entry.facts) if self.cut.turn else []
        first = next((fact for fact in facts if fact.decision), None)
        tests = [fact.formula for fact in facts if first and fact.decision and fact.time == first.time]
        return t.and_(*[guess for test in tests if (guess := self.as_guess(test)) is not None])

    # The formulas

    @cached_property
    def next_state(self) -> list[Term]:
        return [t.var(f"{v.value}'", v.sort) if v in self.changing else v for v in self.state]

    @cached_property
    def local_step(self) -> Term:
        """Between `state` and `next_state`. Nothing is known of what a loop has changed."""
        return self._step(Reach.LOCAL)

    @cached_property
    def step(self) -> Term:
        """The same, with the invariants that need no solver."""
        return self._step(Reach.DIRECT)

    def _step(self, reach: Reach) -> Term:
        if self.cut.turn is None:
            return t.FALSE
        pairs = [*zip(self.state, self.before, strict=True), *zip(self.next_state, self.after, strict=True)]
        return self._known(self.cut.turn, dict(pairs), reach)

    def problem(self) -> Problem:
        """The loop on its own, for the solver."""
        entry = self._known(self.cut.entry, dict(zip(self.state, self._values(self.cut.entry), strict=True)))
        here = self.relation(*self.state)
        return Problem([Clause((), entry, here), Clause([here], self.step, self.relation(*self.next_state))])

    def _known(self, state: State, values: dict[Term, Term], reach: Reach = Reach.DIRECT) -> Term:
        """What holds of these values at that point, each under the name that is its key."""
        marks = {name: self.execution.symbols.fresh(name.sort) for name in values}
        goal = ~t.and_(*[t.eq(marks[name], value) for name, value in values.items()])
        question = Question(self.execution, Obligation(goal, state.facts, state.origin), reach, False)
        clauses = question.problem.clauses
        rules = Problem([clause for clause in clauses if clause.head], question.problem.relations)
        invariants = houdini.invariants(rules, _fewer(houdini.candidates(question))) or {}
        cases = [
            t.and_(query.constraint, *[atom.instantiate(invariants.get(atom.relation, t.TRUE)) for atom in query.body])
            for query in clauses
            if query.head is None
        ]
        return t.substitute(t.or_(*cases), {mark: name for name, mark in marks.items()})


def _assigned_first(loop: ir.Loop) -> set[Term]:
    read, assigned = set[Term](), set[Term]()
    for statement in ir.walk(loop.body):
        read.update(v for operand in ir.operands(statement) for v in variables_of(operand))
        assigned.update(v for v in ir.assigned(statement) if v not in read)
    return assigned


def _lengths_read(subject: Subject, execution: Execution) -> list[Term]:
    """Of the named sequences that a turn measures, or hands to a function."""
    copies, lengths = copies_in(subject.function), list[Term]()
    for statement in ir.walk(subject.loop.body):
        lengths += [p for p in t.subterms(*ir.operands(statement)) if p.op is ProgramOp.LOAD and p.value.is_length]
        if isinstance(statement, ir.Call):
            given = zip(statement.arguments, execution.functions(statement.callee).shapes, strict=False)
            lengths += [load(each, shape.parts[0][0]) for each, shape in given if shape.kind is ir.ShapeKind.SEQUENCE]
    named = (t.rebuild(length, [copies.get(length.args[0], length.args[0])]) for length in lengths)
    return [each for each in dict.fromkeys(named) if each.args[0].op is Op.VAR and display_name(each.args[0])]


def _is_far_off(expression: Term) -> bool:
    parts = list(t.subterms(expression))
    return len(parts) > _MAX_PATH + 1 or any(part.op is ProgramOp.ITEM for part in parts)


def _fewer(lemmas: houdini.Lemmas) -> houdini.Lemmas:
    """Within Houdini's limit. Those of the quantities that the conditions read come first."""
    share = houdini.MAX_CANDIDATES // max(len(lemmas), 1)
    return {relation: own[:share] for relation, own in lemmas.items()}
