"""What proving ends with."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hornbeam.ir.program import WRITTEN_KINDS, Place

Verdict = Literal["proved", "refuted", "open", "precondition"]


UNDECIDED = "it could not be decided whether its assumptions can all hold"


class Invariant(NamedTuple):
    line: int
    text: str
    found_by: tuple[str, ...]


class Counterexample(NamedTuple):
    call: str
    values: tuple[tuple[str, str], ...] = ()
    """What the claim read when it failed."""


class Assumption(NamedTuple):
    line: int
    text: str
    kind: str


@dataclass(slots=True)
class Claim:
    file: str
    line: int
    column: int
    function: str
    kind: str
    text: str
    verdict: Verdict
    width: int = 1
    source: str = ""
    invariants: tuple[Invariant, ...] = ()
    counterexample: Counterexample | None = None
    reason: str = ""
    suggestion: str = ""
    """A precondition that has been checked to close the claim."""
    rests_on: tuple[Assumption, ...] | None = None
    """With `explain`, a minimal set of the assumptions and earlier claims that the proof needs, or that clash."""
    vacuous: bool = False
    inferred: bool = False
    """Whether it stands for a private helper's precondition that nobody wrote."""
    required: bool = False
    """Whether its language refuses to build unless it is proved."""
    fragment: str = ""
    """For a language that reports it, the logic that its question is in."""

    @property
    def place(self) -> Place:
        return self.line, self.column, self.kind

    @property
    def is_error(self) -> bool:
        """A written claim that fails. A failing check of the language's own is a warning."""
        if self.required:
            return self.verdict in ("refuted", "open") or self.vacuous
        return self.verdict == "refuted" and self.kind in WRITTEN_KINDS and not self.inferred


class Trouble(NamedTuple):
    """A file that could not be read, or a difference that `--locked` found."""

    file: str
    line: int
    message: str
    column: int = 1


@dataclass(slots=True)
class Report:
    claims: list[Claim] = field(default_factory=list)
    errors: list[Trouble] = field(default_factory=list)
    differences: list[Trouble] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    """The functions for which the proofs file had no answer, as `file:function`."""
    interrupted: bool = False

    def proved_places(self) -> set[Place]:
        """Of one file."""
        return {claim.place for claim in self.claims} - {c.place for c in self.claims if c.verdict != "proved"}

    def exit_status(self, strict: bool = False) -> int:
        unproved = any(claim.verdict in ("refuted", "open") or claim.vacuous for claim in self.claims)
        failed = self.differences or any(claim.is_error for claim in self.claims) or (strict and unproved)
        return 130 if self.interrupted else 2 if self.errors else 1 if failed else 0


DEFAULT_BUDGET = 6_000_000


class Settings(NamedTuple):
    strategies: tuple[str, ...]
    budget: int = DEFAULT_BUDGET
    locked: bool = False
    explain: bool = False
    proposing: bool = False
    suggests: bool = True
    """Whether to look for a precondition that closes a claim, where that is only advice."""
