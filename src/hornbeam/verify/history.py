"""What the proofs file remembers of a function's unproved checks: their counterexamples, and the searches that failed.

These entries are keyed by the function and its callees, and name a check by its position among the function's checks.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property

from hornbeam.ir import digests
from hornbeam.ir import program as ir
from hornbeam.search import STRATEGY_NAMES
from hornbeam.verify.attempt import Attempt
from hornbeam.verify.claims import Settings
from hornbeam.verify.infer.suggestions import Suggestions
from hornbeam.verify.questions import Questions
from hornbeam.verify.refute.refuter import Refuter
from hornbeam.verify.session import Session
from hornbeam.verify.store.proofs_file import Answer, Entry, Record, is_migrated, key_of_text, make_record
from hornbeam.version import __version__


@cache
def z3_version() -> str:
    from importlib.metadata import version

    return version("z3-solver")


class History:
    def __init__(
        self, session: Session, questions: Questions, refuter: Refuter | None, budget: int, unchecked: Sequence[ir.Site]
    ) -> None:
        self._session = session
        self._questions = questions
        self._refuter = refuter
        self._budget = budget
        self._positions = {site: position for position, site in enumerate([*questions.checks, *unchecked])}
        self.suggestions = Suggestions(questions, refuter, budget)
        self.records: set[Record] = set()
        """Those that were used or made."""

    @cached_property
    def _key(self) -> str:
        return history_key(self._session, self._questions, self._refuter)

    @cached_property
    def _stored(self) -> list[tuple[Record, Entry]]:
        return list(self._session.proofs.lookup(self._key))

    def replay(self, attempt: Attempt, has_proposals: bool) -> bool:
        """Whether the file says how the check fails, or that a search as good as today's found nothing."""
        if not self._session.proofs.has_unproved_entries:  # so that no key is worked out for nothing
            return False
        position = self._positions[attempt.site]
        entries = [(record, entry) for record, entry in self._stored if position in _listed(entry, "checks")]
        # Format 1 kept these by the last question.
        if not entries and self._session.proofs.has_migrated_entries and attempt.has_question:
            entries = list(self._session.proofs.lookup(attempt.answers.key(attempt.last)))
            entries = [(record, entry) for record, entry in entries if is_migrated(entry)]
        for record, entry in entries:
            if entry.get("answer") == Answer.REFUTED and self._refuter and not attempt.refutation:
                attempt.refutation = self._refuter.replay(attempt.site, entry)
                is_current = self._session.settings.locked or not is_migrated(entry)
                if attempt.is_decided and is_current and self._replay_suggestion(attempt, entry):
                    self.records.add(record)
                    return True
        for record, entry in entries:
            is_open = entry.get("answer") == Answer.OPEN and not attempt.is_decided and not has_proposals
            if is_open and was_searched_enough(entry, self._session.settings, self._budget):
                attempt.has_failing_path = position in _listed(entry, "failing") or entry.get("failing_path") is True
                if self._replay_suggestion(attempt, entry):
                    self.records.add(record)
                    self.records.update(r for r, e in entries if attempt.refutation and e["answer"] == Answer.REFUTED)
                    return True
        return False

    def replay_any_migrated(self, attempt: Attempt) -> bool:
        """Whether one of the inputs that format 1 kept for this source, under whatever key, breaks the check."""
        proofs = self._session.proofs
        for key in sorted(proofs.owners.get(self._session.owner, ())):
            for record, entry in proofs.lookup(key, Answer.REFUTED):
                if self._refuter and is_migrated(entry) and not attempt.refutation:
                    attempt.refutation = self._refuter.replay(attempt.site, entry)
                    if attempt.is_decided:
                        self.records.add(record)
                        return True
        return False

    def _replay_suggestion(self, attempt: Attempt, entry: Entry) -> bool:
        numbers = entry.get("suggestions")
        position = str(self._positions[attempt.site])
        number = numbers.get(position) if isinstance(numbers, dict) else entry.get("suggestion")
        return number is None or self.suggestions.replay(attempt, number) or is_migrated(entry)

    def record(self, searched: Sequence[Attempt], has_used_solver: bool) -> None:
        """Make the entries for the checks that have just been searched."""
        unproved = [attempt for attempt in searched if not attempt.found]
        for attempt in unproved:
            if attempt.refutation and self._refuter:
                suggestions = self._suggestions([attempt]) if attempt.is_decided else {}
                entry: Entry = {"answer": Answer.REFUTED, "checks": self._numbered([attempt])}
                self._add(entry | self._refuter.to_entry(attempt.refutation) | suggestions)
        # A crash is not recorded, so the next run tries again.
        if still_open := [attempt for attempt in unproved if not attempt.is_decided and not attempt.has_crashed]:
            entry = {"answer": Answer.OPEN, "checks": self._numbered(still_open)}
            if failing := self._numbered([attempt for attempt in still_open if attempt.has_failing_path]):
                entry["failing"] = failing
            entry |= extent_of_search(self._session.settings, self._budget, has_used_solver)
            self._add(entry | self._suggestions(still_open))

    def _numbered(self, attempts: Sequence[Attempt]) -> list[int]:
        return sorted(self._positions[attempt.site] for attempt in attempts)

    def _suggestions(self, attempts: Sequence[Attempt]) -> Entry:
        chosen = self.suggestions.chosen
        numbers = {str(self._positions[attempt.site]): chosen[attempt] for attempt in attempts if attempt in chosen}
        return {"suggestions": numbers} if numbers else {}

    def _add(self, entry: Entry) -> None:
        self.records.add(record := make_record(self._key, entry | naming(self._questions.function)))
        self._session.keep(record)


def history_key(session: Session, questions: Questions, refuter: Refuter | None) -> str:
    code = digests.with_callees(questions.function, questions.linker.functions)
    # Two checks of one callee have the same context, and each has an entry of its own there.
    watched = questions.linker.watched_position()
    return key_of_text(f"{code} {watched} {refuter.digest() if refuter else None}")


def naming(function: ir.Function) -> Entry:
    """Two functions with the same code share their entries, but not what their callers and classes guarantee."""
    return {} if function.is_runnable else {"function": function.name}


def is_about(session: Session, record: Record, entry: Entry, function: ir.Function) -> bool:
    """Whether the entry was made for this very function."""
    if entry.get("function") != function.name or not session.proofs.is_owned_by(record, session.owner):
        return False
    return len(session.proofs.entries[record.key][record.text]) == 1 and function.name not in session.repeated_names


def was_searched_enough(entry: Entry, settings: Settings, budget: int) -> bool:
    try:
        has_strategies = "strategies" not in entry or set(entry["strategies"]) >= set(settings.strategies)
        if entry["budget"] < budget or not has_strategies:
            return False
        # An upgrade alone does not fail `--locked`.
        return settings.locked or (
            not is_migrated(entry)
            and _numbers(entry["hornbeam"]) >= _numbers(__version__)
            and ("z3" not in entry or _numbers(entry["z3"]) >= _numbers(z3_version()))
        )
    except (LookupError, TypeError, AttributeError):
        return False


def extent_of_search(settings: Settings, budget: int, has_used_solver: bool) -> Entry:
    """For the entry of a search that found nothing."""
    entry: Entry = {"budget": budget, "hornbeam": __version__}
    if has_used_solver:
        entry["z3"] = z3_version()
    if set(settings.strategies) != set(STRATEGY_NAMES):
        entry["strategies"] = sorted(settings.strategies)
    return entry


def _listed(entry: Entry, field: str) -> list[object]:
    value = entry.get(field)
    return value if isinstance(value, list) else []


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
