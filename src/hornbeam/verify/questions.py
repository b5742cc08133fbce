"""The questions to ask about a check, cheapest first. Only who needs a loop, a callee or an array pays for it."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import islice, tee

from hornbeam.encode.clauses import Question
from hornbeam.encode.execution import Execution, Obligation
from hornbeam.encode.linking import Linker
from hornbeam.encode.slicing import FAR, Reach, Slice
from hornbeam.encode.symbols import variables_of
from hornbeam.encode.unrolled import Unrolled
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp
from hornbeam.logic import terms as t
from hornbeam.verify.reasons import has_unknowns

_VERY_FAR = 2 * FAR  # facts

_SMALL_CALLEES = 300  # statements: enough for getters and short helpers, and the cost grows with the square
_ASSERTED_CALLEES = 900
_SHORT_TEST = 100  # statements: a few comparisons, and the making of their messages
_NEAR_DECISIONS = 6  # branches before a check; its guard is nearly always one of the last
_LONG_FUNCTION = 500  # statements, or some 50 lines; in real packages, callees settle one check in 200 of longer ones
FEW_LOOPS = 2
_MAX_SYMBOLS = 160  # in a question about a routine check; in real packages, hardly any larger one has a proof


class Questions:
    """For one function. A check that symbolic execution never met has no question, and so gets no proof."""

    def __init__(self, function: ir.Function, linker: Linker) -> None:
        self.function = function
        self.linker = linker
        self.body = linker.link(function, deep=False)
        self.checks = {s.site: s for s in ir.walk(self.body) if isinstance(s, ir.Check) and s.site}
        """The function's own, and one for each precondition of each call."""
        self._local: dict[tuple[ir.Site, bool], Iterator[Question]] = {}
        self._partly_deep: dict[tuple[frozenset[str], int], Execution | None] = {}
        self._summaries: dict[str, Execution] = {}
        self._without_fixed_loops: set[Execution] = set()

    @cached_property
    def shallow(self) -> Execution:
        """Each call is an unknown."""
        return Execution(self.function, self.body, self.linker.functions)

    @cached_property
    def deep(self) -> Execution:
        """Each callee's body stands in place of its call."""
        return Execution(self.function, self.linker.link(self.function, deep=True), self.linker.functions)

    @cached_property
    def without_assumed_checks(self) -> Execution:
        """As `deep`, but it does not assume the preconditions that nothing enforces."""
        body = self.linker.link(self.function, deep=True)
        return Execution(self.function, body, self.linker.functions, trusting=False)

    def _summary(self, key: str) -> Execution:
        if key not in self._summaries:
            callee = self.linker.functions(key)
            if callee.is_runnable:
                body = self.linker.link(callee, deep=True)
            else:
                body = self.linker.link_some(callee, frozenset(ir.callees(callee.body)), _SMALL_CALLEES)
            self._summaries[key] = Execution(callee, body, self.linker.functions, trusting=False)
        return self._summaries[key]

    def contradiction(self) -> Question:
        """Safe only if no input meets the preconditions."""
        obligation = Obligation(t.FALSE, self.shallow.admitted, None)
        return Question(self.shallow, obligation, Reach.LOCAL, True, everything=True)

    def about(self, site: ir.Site, whole_path: bool = False) -> Iterator[Question]:
        """Those without loops, then those through them. The last is the most precise."""
        last = None
        for last in self.without_loops(site, whole_path):
            yield last
        if last:
            yield from self.through_loops(site, last, whole_path)

    def without_loops(self, site: ir.Site, whole_path: bool = False) -> Iterator[Question]:
        """What a loop changes is unknown. With `whole_path`, also the facts that the check does not read count."""
        if (site, whole_path) not in self._local:
            self._local[site, whole_path] = tee(self._without_loops(site, whole_path), 1)[0]
        return copy(self._local[site, whole_path])  # a copy of a `tee` reads it again from the start

    def without_callees(self, site: ir.Site) -> Iterator[Question]:
        """The first of `without_loops`, which need no further execution."""
        return self._levels(self.shallow, site, Reach.LOCAL, False)

    def _without_loops(self, site: ir.Site, whole_path: bool) -> Iterator[Question]:
        if self._needs_own_proof(site):
            yield from self._levels(self.without_assumed_checks, site, Reach.LOCAL, whole_path)
            return
        yield from self._levels(self.shallow, site, Reach.LOCAL, whole_path)
        if self.is_long_for(site):
            return
        callees = self._callees_read(site, whole_path) | self._validators | self._predicates(site)
        if callees and (execution := self._with_callees(site, callees)):
            yield from self._levels(execution, site, Reach.LOCAL, whole_path)

    @cached_property
    def _validators(self) -> frozenset[str]:
        """The short callees that are only there to raise if their arguments are bad. No slice leads to one."""
        if self.function.is_runnable:
            return frozenset()
        calls = [each for each in ir.walk(self.function.body) if isinstance(each, ir.Call) and each.arguments]
        callees = [self.linker.functions(key) for key in dict.fromkeys(call.callee for call in calls)]
        silent = [callee for callee in callees if callee.gives_nothing and self._only_looks(callee.key)]
        return frozenset(each.key for each in silent if any(isinstance(step, ir.Raise) for step in ir.walk(each.body)))

    def _predicates(self, site: ir.Site) -> frozenset[str]:
        """The short callees whose results decide whether the check is reached, as in `if not self.is_empty()`."""
        execution, obligation = self.shallow, self.shallow.obligation(site)
        if self.function.is_runnable or obligation is None or not execution.results:
            return frozenset()
        decisions = islice((fact for fact in obligation.facts.latest() if fact.decision), _NEAR_DECISIONS)
        symbols = list(dict.fromkeys(symbol for fact in decisions for symbol in variables_of(fact.formula)))
        for symbol in symbols:
            source = execution.symbols.definitions.get(symbol, execution.symbols.labels.get(symbol))
            if source is not None and len(symbols) < _MAX_SYMBOLS:
                symbols += [each for each in variables_of(source) if each not in symbols]
        return frozenset(filter(self._only_looks, {execution.results[s] for s in symbols if s in execution.results}))

    def with_predicates(self, site: ir.Site) -> Execution | None:
        """The execution of the last of `without_loops`, if a callee's test guards the check."""
        if not (predicates := self._predicates(site)):
            return None
        return self._with_callees(site, self._callees_read(site, whole_path=False) | self._validators | predicates)

    def _sets_up(self, callee: str, read: t.Term | None) -> bool:
        """Whether it is short and stores into this field, as `self._ensure_loaded()` does after its unknown code."""
        if self.function.is_runnable or read is None or read.op not in (ProgramOp.LOAD, ProgramOp.ITEMS):
            return False
        steps = list(islice(ir.walk(self.linker.functions(callee).body), _SHORT_TEST + 1))
        unknowns = [at for at, step in enumerate(steps) if isinstance(step, ir.Call) or _is_unbounded(step)]
        stores = [step for step in steps[max(unknowns, default=0) :] if isinstance(step, ir.Store | ir.StoreItem)]
        return len(steps) <= _SHORT_TEST and any(store.field.overlaps(read.value) for store in stores)

    def _only_looks(self, callee: str) -> bool:
        """Whether it is short, and changes nothing unless it raises."""
        effect = self.linker.effects.of(callee, on_return=True)
        beyond = islice(ir.walk(self.linker.functions(callee).body), _SHORT_TEST, None)
        return not any(effect) and next(beyond, None) is None

    def _with_callees(self, site: ir.Site, callees: frozenset[str]) -> Execution | None:
        if self.function.is_runnable:
            return self.deep
        room = _ASSERTED_CALLEES if self.is_thorough(site) else _SMALL_CALLEES
        if (callees, room) not in self._partly_deep:
            body = self.linker.link_some(self.function, callees, room)
            is_new = sum(1 for _ in ir.walk(body)) > sum(1 for _ in ir.walk(self.body))
            self._partly_deep[callees, room] = Execution(self.function, body, self.linker.functions) if is_new else None
        return self._partly_deep[callees, room]

    def before_callees(self, site: ir.Site, last: Question) -> Iterator[Question]:
        """Where `last` has callees that are recursive, or that only distant loops read, the near loops come first."""
        has_callees = last.execution is not self.shallow and not self._needs_own_proof(site)
        is_recursive = len(last.problem.relations) > len(last.loops)
        # With its callees in place, the loop of a routine check is often too large to be asked about at all.
        comes_first = is_recursive or (not self.is_thorough(site) and self._is_own_business(site))
        if has_callees and (comes_first or not self._callees_read(site, whole_path=False, reach=Reach.DIRECT)):
            yield from (each for each in self._levels(self.shallow, site, Reach.DIRECT, False) if each.loops)

    def _is_own_business(self, site: ir.Site) -> bool:
        """Whether no callee bears on the check, unless through a loop."""
        return not self._callees_read(site, whole_path=False, reach=Reach.LOCAL)

    def through_loops(self, site: ir.Site, last: Question, whole_path: bool = False) -> Iterator[Question]:
        """What follows `last`, the last of `without_loops`."""
        execution = last.execution
        for reach in (Reach.DIRECT, Reach.ALL):
            has_summaries = reach is Reach.DIRECT and len(last.problem.relations) > len(last.loops)
            if last.slice.can_reach_further or has_summaries:
                for last in self._levels(execution, site, reach, whole_path):  # noqa: B020
                    yield last
                    # In real packages, neither arrays nor further loops have ever made up for that.
                    if not self.is_thorough(site) and has_unknowns(last):
                        return

    def unrolled(self, site: ir.Site, last: Question) -> Iterator[Question]:
        """After the last of `about`: loops that count to a constant are run turn by turn, and bits are followed."""
        policy = self.function.policy
        if site.kind in policy.kept_from_loops or (policy.is_thrifty and self.linker.watched):
            return
        has_operators = reads_operators(last)
        if not has_operators and (not last.loops or last.execution in self._without_fixed_loops):
            return
        execution = Unrolled(last.execution, site)
        if not execution.has_unrolled:
            self._without_fixed_loops.add(last.execution)
        obligation = execution.obligation(site)
        if obligation and (has_operators or execution.has_unrolled):
            for rich in (False, True):
                question = Question(execution, obligation, Reach.LOCAL, rich, everything=obligation.goal is t.FALSE)
                yield question
                if not question.slice.simplified:
                    return

    def whole_path(self, site: ir.Site, last: Question) -> Iterator[Question]:
        """After the last of `about`: with every fact on the way to the check, since a run has to meet those too."""
        if site.kind not in self.function.policy.kept_from_loops and last.goal is not t.FALSE:
            for question in self.about(site, whole_path=True):
                if (question.loops or not last.loops) and len(question.slice.facts) > len(last.slice.facts):
                    yield question

    def _levels(self, execution: Execution, site: ir.Site, reach: Reach, whole_path: bool) -> Iterator[Question]:
        """In linear arithmetic, then with array contents and products if those were left out."""
        obligation = execution.obligation(site)
        if obligation is None:
            return
        if reach is Reach.LOCAL and not whole_path and (at_once := Question.at_once(execution, obligation)):
            yield at_once
        # The goal is `False`, so only the path condition can prove it.
        everything = whole_path or obligation.goal is t.FALSE
        for question in coarse(execution, obligation, reach):
            yield question
            # Here the exact question is dear, and the coarse one through the loop is likelier to succeed.
            if reach is Reach.LOCAL and obligation.facts.depth > _VERY_FAR and question.slice.can_reach_further:
                return
        for rich in (False, True):
            question = Question(execution, obligation, reach, rich, self._summary, everything)
            is_first = reach is Reach.LOCAL and not rich and execution is self.shallow and not whole_path
            if not is_first and self.is_too_large(site, question):
                return
            yield question
            if not question.slice.simplified:
                return

    def is_long_for(self, site: ir.Site) -> bool:
        """Whether the function is too long to be executed again, with more known of its callees, for this check."""
        return not self.is_thorough(site) and self.shallow.symbols.now > _LONG_FUNCTION

    def is_too_large(self, site: ir.Site, question: Question) -> bool:
        return not self.is_thorough(site) and len(question.slice.symbols) > _MAX_SYMBOLS

    def is_unwieldy(self, question: Question) -> bool:
        """So large that even an `assert` is not worth a long search. With unknowns, that comes sooner."""
        limit = _MAX_SYMBOLS if has_unknowns(question) else 2 * _MAX_SYMBOLS
        return self.is_tangled(question) and len(question.slice.symbols) > limit

    def is_tangled(self, question: Question) -> bool:
        """In Python, whether it reads unknowns or many loops. Size alone does not stop a search."""
        return not self.function.is_runnable and (len(question.loops) > FEW_LOOPS or has_unknowns(question))

    def _needs_own_proof(self, site: ir.Site) -> bool:
        """A precondition that nothing enforces must not cost a run-time test its place in the code."""
        return site.kind in self.function.policy.run_time_tests and self._has_trusted_checks

    @cached_property
    def _has_trusted_checks(self) -> bool:
        return any(isinstance(statement, ir.Check) and statement.is_trusted for statement in ir.walk(self.body))

    def is_thorough(self, site: ir.Site) -> bool:
        """In Python, where calls go deep and checks are many, only what the author asserts is worth any effort."""
        return self.function.is_runnable or site.kind in (ir.ClaimKind.ASSERT, ir.ClaimKind.ENSURES)

    def _callees_read(self, site: ir.Site, whole_path: bool, reach: Reach = Reach.ALL) -> frozenset[str]:
        """Those whose results or effects bear on the check."""
        execution, obligation = self.shallow, self.shallow.obligation(site)
        if obligation is None or not execution.stand_ins:
            return frozenset()
        roots = obligation.roots(whole_path or obligation.goal is t.FALSE)
        whole = Slice(execution, roots, obligation.facts, obligation.origin, reach, True)
        callees = set()
        for symbol in whole.symbols:
            call = execution.stand_ins.get(execution.symbols.reasons.get(symbol, ""))
            # A callee that runs unknown code would forget as much with its body in place, unless it then
            # assumes something again, as an external call of a contract does. A gate cannot afford to miss that.
            if call and (
                call.writes is not None
                or symbol in execution.results
                or self.function.policy.fails_closed
                or self._sets_up(call.callee, execution.symbols.labels.get(symbol))
            ):
                callees.add(call.callee)
        return frozenset(callees)


def _is_unbounded(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Unknown) and statement.writes is None


def coarse(execution: Execution, obligation: Obligation, reach: Reach) -> Iterator[Question]:
    """In a long function, a first question that does not pay for all that came before the check."""
    is_long = execution.spans.has_long_run or obligation.facts.depth > FAR
    if reach < Reach.ALL and is_long:
        question = Question(execution, obligation, reach, False, coarse=True)
        if question.slice.is_coarsened:
            yield question


def reads_operators(question: Question) -> bool:
    """Whether it reads a bit operation or the like, of which `Unrolled` knows more."""
    labels = question.execution.symbols.labels
    return any(labels.get(symbol, symbol).op is ProgramOp.APPLY for symbol in question.slice.symbols)
