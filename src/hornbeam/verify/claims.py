"""What proving ends with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from hornbeam.ir.claims import WRITTEN_KINDS, ClaimKind, Place
from hornbeam.ir.witnesses import Turn as Turn
from hornbeam.ir.witnesses import Witness
from hornbeam.verify.store.proofs_file import Record


class Verdict(StrEnum):
    PROVED = "proved"
    PRECONDITION = "precondition"
    CAUGHT = "caught"
    """It may fail, and a handler stops that."""
    OPEN = "open"
    REFUTED = "refuted"


VERDICTS = tuple(Verdict)
"""From the best to the worst."""


UNDECIDED = "it could not be decided whether its assumptions can all hold"


class Invariant(NamedTuple):
    line: int
    text: str
    found_by: tuple[str, ...]
    conjuncts: tuple[str, ...] = ()
    """For a long one, its parts, to be shown one to a line."""
    of: str = ""
    """What it is true of, if not of a loop: "each call of `_digit`", "each object of `Ring`"."""


class Assumption(NamedTuple):
    line: int
    text: str
    kind: ClaimKind


@dataclass(slots=True)
class Claim:
    file: str
    line: int
    column: int
    function: str
    kind: ClaimKind
    text: str
    verdict: Verdict
    width: int = 1
    source: str = ""
    invariants: tuple[Invariant, ...] = ()
    counterexample: Witness | None = None
    lead: Witness | None = None
    """For an open claim, a direct call of an internal function that fails here."""
    reason: str = ""
    advice: str = ""
    """For an open claim, the one change to the source that is most likely to close it."""
    ranking: str = ""
    """For a proved `terminates` claim, what falls with each turn."""
    is_recursion: bool = False
    """Whether a `terminates` claim stands on a recursive call, and not on a loop."""
    suggestion: str = ""
    """A precondition that has been checked to close the claim."""
    rests_on: tuple[Assumption, ...] | None = None
    """With `explain`, a minimal set of the assumptions and earlier claims that the proof needs, or that clash."""
    unreachable: bool = False
    """Whether it is proved only because no run gets to it."""
    vacuous: bool = False
    inferred: bool = False
    """Whether it stands for a private helper's precondition that nobody wrote."""
    required: bool = False
    """Whether its language refuses to build unless it is proved."""
    fragment: str = ""
    """For a language that reports it, the logic that its question is in."""

    baselined: bool = False

    @property
    def is_finding(self) -> bool:
        return self.verdict in (Verdict.REFUTED, Verdict.OPEN) or self.vacuous

    def fails(self, strict: bool) -> bool:
        return not self.baselined and (self.is_error or (strict and self.is_finding))

    @property
    def place(self) -> Place:
        return self.line, self.column, self.kind

    @property
    def is_error(self) -> bool:
        """A written claim that fails. A failing check of the language's own is a warning."""
        if self.required:
            return self.is_finding
        return self.verdict == Verdict.REFUTED and self.kind in WRITTEN_KINDS and not self.inferred


class Diagnostic(NamedTuple):
    """A file that could not be read, or a difference that `--locked` found."""

    file: str
    line: int
    message: str
    column: int = 1


@dataclass(slots=True)
class Row:
    """Of the table of knowns."""

    step: str
    line: int
    knowns: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)


class Narration(NamedTuple):
    """A file's lines, and by the line and the name of each function that has a claim, its table of knowns."""

    lines: Sequence[str]
    tables: dict[int, dict[str, list[Row]]]


class OpenLoop(NamedTuple):
    """A loop behind an open claim, in the form that proposers are asked about."""

    problem: str
    source: str
    names: list[str]


class Basis(NamedTuple):
    """What a function's findings rest on."""

    key: str
    answers: dict[tuple[str, ...], str]
    """For each topic and function that was asked about, a digest of the answer."""
    starts: dict[str, int]
    """The first line of each function whose code was read."""
    ignored: frozenset[int]
    """Its own lines that are silenced, counted from its first."""


@dataclass(slots=True)
class Findings:
    """For one function."""

    claims: list[Claim] = field(default_factory=list)
    records: set[Record] = field(default_factory=set)
    differences: list[Diagnostic] = field(default_factory=list)
    open_loops: list[OpenLoop] = field(default_factory=list)
    searched: str = ""
    """The function, as `file:function`, if the proofs file did not have all its answers."""
    hints: list[Claim] = field(default_factory=list)
    """The claims that only the back end reads."""
    narration: Narration | None = None
    is_repeatable: bool = True
    """False if something crashed, so that the next run should try again."""
    basis: Basis | None = None
    """With one, they can outlast an edit."""


@dataclass(slots=True)
class Report:
    claims: list[Claim] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    differences: list[Diagnostic] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    """The functions for which the proofs file had no answer, as `file:function`."""
    interrupted: bool = False
    narrations: dict[str, Narration] = field(default_factory=dict)

    def proved_places(self) -> set[Place]:
        """Of one file."""
        return {claim.place for claim in self.claims} - {c.place for c in self.claims if c.verdict != Verdict.PROVED}

    def exit_status(self, strict: bool = False) -> int:
        failed = self.differences or any(claim.fails(strict) for claim in self.claims)
        return 130 if self.interrupted else 2 if self.errors else 1 if failed else 0


DEFAULT_BUDGET = 6_000_000
"""For one function."""


class Settings(NamedTuple):
    strategies: tuple[str, ...]
    budget: int = DEFAULT_BUDGET
    locked: bool = False
    explain: bool = False
    proposing: bool = False
    narrates: bool = False
    suggests: bool = True
    """Whether to look for a precondition that closes a claim, where that is only advice."""
    asks_termination: bool = True
    """The back end has no use for those claims."""
