"""The order in which one loop is tried, and what the proofs file keeps of that."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from hornbeam.encode.linking import Linker
from hornbeam.interrupts import raise_if_stopped
from hornbeam.ir import digests
from hornbeam.ir import program as ir
from hornbeam.logic import InputError, parse_term, term_text
from hornbeam.logic.terms import BOOL, INT, Sort, Term, size
from hornbeam.search import Budget
from hornbeam.search.isolation import Crashed, solver
from hornbeam.verify.history import extent_of_search, is_about, naming, was_searched_enough
from hornbeam.verify.infer.context import Context
from hornbeam.verify.session import Session
from hornbeam.verify.store.proofs_file import Answer, Entry, Record, key_of_text, make_record
from hornbeam.verify.termination.checks import Subject
from hornbeam.verify.termination.guesses import Ranking, fills_memory, simplified
from hornbeam.verify.termination.proving import Ranked, Ranker
from hornbeam.verify.termination.refuting import Hang, HangFinder
from hornbeam.verify.termination.turns import Preview, Turn

_SHARE = 12  # each search for a loop gets this part of a function's budget
_LONG_TURN, _SHARE_OF_A_LONG_TURN = 100, 4  # subterms; in real packages, the solver has ranked no longer one


class Decision:
    """Of a loop, or of a recursion. The `rivals` are the loops in which a hang may be shown: one for each claim."""

    def __init__(
        self,
        session: Session,
        subject: Subject,
        turn: Turn,
        rivals: Sequence[Subject],
        linker: Linker,
        context: Context | None,
    ) -> None:
        self._session = session
        self._subject = subject
        self.turn = turn
        self._rivals = rivals
        self._linker = linker
        self._budget = session.settings.budget // _SHARE
        self.ranker = Ranker(session, subject, turn, linker, context)
        self.ranked: Ranked | None = None
        self.hangs: dict[ir.Site, Hang] = {}
        self.records: set[Record] = set()
        self.has_searched = self.is_missing = self.has_crashed = False

    def make(self) -> None:
        raise_if_stopped()
        # The entry shows that the guesses failed, and a gate need not see whether more could be proved by now.
        if self._session.settings.locked and self._session.proofs.has_unproved_entries and self._replay(only_open=True):
            return
        self.ranked = self.ranker.without_solver()
        if self.ranked or self._subject.loop.may_wait or self._replay():
            return
        if self._session.settings.locked:
            self.is_missing = True
            return
        self.has_searched = True
        try:
            entry = self._search()
        except Crashed:  # it is not recorded, so the next run tries again
            self.has_crashed = True
            return
        self._keep(record := make_record(self._key, entry | naming(self._subject.function)))
        self._session.keep(record)

    @cached_property
    def _finders(self) -> list[HangFinder]:
        return [HangFinder(self._session, rival, self._linker, rival is not self._subject) for rival in self._rivals]

    def _turn_of(self, rival: Subject) -> Turn | None:
        return self.turn if rival is self._subject else Turn.of(rival, Preview(rival.function, self._linker))

    # Searching

    def _search(self) -> Entry:
        # 1. Runs, which find most hangs, and cost little where the function's other claims have needed them too.
        hangs: dict[str, Entry] = {}
        for number, (rival, finder) in enumerate(zip(self._rivals, self._finders, strict=True)):
            if hang := finder.repeat(self._session.settings.budget):
                self.hangs[rival.site], hangs[str(number)] = hang, hang.entry
        # 2. The solver's ranking, then the guesses again with the solver's invariants.
        trap = None
        if not self._is_refuted and self._session.settings.strategies and self.ranker.is_worth_a_search:
            ranking, trap = self._suggestion(self.turn)
            guessed = [ranking for turn, ranking in self.ranker.unproved[:1] if turn is self.turn]
            for each in dict.fromkeys([*([] if ranking is None else [ranking]), *guessed]):
                if self._prove(each):
                    return {"answer": Answer.PROVED, "ranking": list(map(term_text, each))}
        # 3. States that a turn never leaves.
        for number, (rival, finder) in enumerate(zip(self._rivals, self._finders, strict=True)):
            if trap is None or self._is_refuted or not (turn := self._turn_of(rival)):
                continue
            own = trap if turn is self.turn else self._suggestion(turn)[1]
            if own is not None and (hang := finder.trapped(turn, own, self._budget)):
                self.hangs[rival.site], hangs[str(number)] = hang, hang.entry | {"trap": term_text(own)}
        if self._is_refuted:
            return {"answer": Answer.REFUTED, "hangs": hangs}
        settings = self._session.settings
        extent = extent_of_search(settings, settings.budget, bool(settings.strategies))
        return {"answer": Answer.OPEN} | extent | ({"hangs": hangs} if hangs else {})

    @property
    def _is_refuted(self) -> bool:
        return any(not hang.witness.is_lead for hang in self.hangs.values())

    def _suggestion(self, turn: Turn) -> tuple[Ranking | None, Term | None]:
        suggestion: tuple[Ranking | None, Term | None]
        is_long = not self._subject.function.is_runnable and size(turn.step) > _LONG_TURN
        budget = Budget(self._budget // _SHARE_OF_A_LONG_TURN if is_long else self._budget)
        suggestion = solver.call("termination.decide.suggest", turn.problem(), budget)
        ranking, trap = suggestion
        return ranking, None if trap is None else simplified(trap)

    def _prove(self, ranking: Ranking) -> bool:
        if any(fills_memory(self.turn, part) for part in ranking):
            return False
        self.ranked = self.ranker.by_search(self.turn, ranking, self._budget)
        if self.ranked:
            self.hangs = {}
        return bool(self.ranked)

    # The proofs file

    @cached_property
    def _key(self) -> str:
        function = self._subject.function
        code = digests.with_callees(function, self._linker.functions)
        return key_of_text(f"terminates {code} {self._subject.site.number} {self._finders[0].digest()}")

    def _keep(self, record: Record) -> None:
        self.records = {record}.union(*[hang.records for hang in self.hangs.values()])
        if self.ranked and self.ranked.found.record:
            self.records.add(self.ranked.found.record)

    def _replay(self, only_open: bool = False) -> bool:
        for record, entry in self._session.proofs.lookup(self._key) if self._session.proofs.entries else ():
            with suppress(InputError, LookupError, TypeError, ValueError, AttributeError):
                is_own = is_about(self._session, record, entry, self._subject.function)
                is_open = is_own and entry["answer"] == Answer.OPEN
                if (is_open or not only_open) and self._holds(entry):
                    self._keep(record)
                    return True
        self.hangs = {}
        return False

    def _holds(self, entry: Entry) -> bool:
        if entry["answer"] == Answer.PROVED:
            return self._prove(tuple(_read(text, self.turn, INT) for text in entry["ranking"]))
        for number, run in entry.get("hangs", {}).items():
            rival, finder = self._rivals[int(number)], self._finders[int(number)]
            if "trap" not in run:
                hang = finder.repeat(0, run) if run else None
            else:
                turn = self._turn_of(rival)
                hang = finder.trapped(turn, _read(run["trap"], turn, BOOL), self._budget, run) if turn else None
            if hang is None:
                return False
            self.hangs[rival.site] = hang
        return self._is_refuted or was_searched_enough(entry, self._session.settings, self._session.settings.budget)


def _read(text: str, turn: Turn, sort: Sort) -> Term:
    return parse_term(text, turn.state, sort)
