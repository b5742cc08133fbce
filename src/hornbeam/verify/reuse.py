"""Taking over a function's findings from before an edit, if nothing that they rest on has changed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import lru_cache

from hornbeam.ir import program as ir
from hornbeam.ir.fingerprints import LINE_IN_TEXT, Fingerprint, digest_of, fingerprint
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.verify.claims import Basis, Claim, Findings, Invariant
from hornbeam.verify.project import Project
from hornbeam.verify.reads import Read, Topic


class _Changed(Exception):
    pass


class Reuse:
    """For one file."""

    def __init__(self, program: ir.Program, project: Project, earlier: Iterable[Findings]) -> None:
        self._program = program
        self._project = project
        self._earlier = {findings.basis.key: findings for findings in earlier if findings.basis}

    def basis(self, key: str, reads: Iterable[Read]) -> Basis:
        answers = {read: self._answer(read) for read in reads}
        starts = {read.key: self._start(read.key) for read in answers if read.topic is Topic.CODE}
        return Basis(key, {tuple(read): answer for read, answer in answers.items()}, starts, self._ignored(key))

    def findings(self, key: str) -> Findings | None:
        if not (earlier := self._earlier.get(key)) or not (basis := earlier.basis):
            return None
        reads = [Read(Topic(topic), subject) for topic, subject in basis.answers]
        # Its own code comes first: that is the likeliest to have changed.
        reads.sort(key=lambda read: (read.key != key, read.topic is not Topic.CODE))
        try:
            if any(self._answer(read) != basis.answers[read] for read in reads) or self._ignored(key) != basis.ignored:
                return None
        except KeyError:  # a function that it read is gone
            return None
        starts = {other: self._start(other) for other in basis.starts}
        move = _Move(key, {other: starts[other] - start for other, start in basis.starts.items()}, self._project)
        try:
            claims = [self._confirmed(key, move.claim(claim)) for claim in earlier.claims]
        except _Changed:
            return None
        return replace(earlier, claims=claims, basis=basis._replace(starts=starts))

    def _confirmed(self, key: str, claim: Claim) -> Claim:
        """A run may go through any of the project's code, so it is repeated."""
        claim.source = self._program.lines[claim.line - 1]
        if (witness := claim.counterexample or claim.lead) and (witnesses := self._program.witnesses):
            site = ir.Site(claim.line, claim.column, claim.kind, claim.text, claim.width)
            again = witnesses.confirm(key, site, witness.call, witness.module)
            if again is None or again.is_lead != witness.is_lead:
                raise _Changed
            claim.counterexample, claim.lead = (again, None) if claim.counterexample else (None, again)
        return claim

    def _start(self, key: str) -> int:
        return _code(self._project, key)[1]

    def _ignored(self, key: str) -> frozenset[int]:
        code, start = _code(self._project, key)
        return frozenset(line - start for line in code.lines & self._program.ignored_lines)

    def _answer(self, read: Read) -> str:
        surroundings, key = self._project.reads.unwatched, read.key
        match read.topic:
            case Topic.CODE:
                return _code(self._project, key)[0].digest
            case Topic.CALLERS:
                return digest_of(surroundings.callers(key))
            case Topic.SUBJECTS:
                return digest_of([(each.value, _rule_text(rule)) for each, rule in surroundings.subjects(key).items()])
            case Topic.CYCLE:
                return digest_of(sorted(self._project.cycles.of(key)))
            case Topic.RUNS:
                return self._program.witnesses.digest(key) if self._program.witnesses else ""


def _code(project: Project, key: str) -> tuple[Fingerprint, int]:
    """With the line at which the function starts."""
    if key not in project.fingerprints:
        function = project.reads.unwatched.function(key)
        unknowns = (each for each in ir.walk(function.requires, function.body) if isinstance(each, ir.Unknown))
        called = dict.fromkeys(each.may_call for each in unknowns if each.may_call)
        effects = [project.effects.of(key, on_return=True), project.effects.of(key), *map(project.effects.of, called)]
        project.fingerprints[key] = fingerprint(function, effects), function.line
    return project.fingerprints[key]


@lru_cache(maxsize=256)
def _rule_text(rule: Encapsulation) -> str:
    parts = astuple(replace(rule, line=0, receivers={}, marks=None))
    receivers = sorted((key, receiver.value) for key, receiver in rule.receivers.items())
    return digest_of([receivers, *(sorted(part) if isinstance(part, frozenset) else part for part in parts)])


class _Move:
    """From the lines as they were to the lines as they are."""

    def __init__(self, key: str, shifts: dict[str, int], project: Project) -> None:
        self._shifts = shifts
        self._own_shift = shifts[key]
        self._project = project

    def claim(self, claim: Claim) -> Claim:
        if not any(self._shifts.values()):
            return replace(claim)
        return replace(
            claim,
            line=claim.line + self._own_shift,
            reason=self._text(claim.reason),
            advice=self._text(claim.advice),
            ranking=self._text(claim.ranking),
            invariants=tuple(map(self._invariant, claim.invariants)),
        )

    def _invariant(self, invariant: Invariant) -> Invariant:
        conjuncts = tuple(map(self._text, invariant.conjuncts))
        return invariant._replace(line=self._line(invariant.line), text=self._text(invariant.text), conjuncts=conjuncts)

    def _text(self, text: str) -> str:
        def moved(number: re.Match[str]) -> str:
            return str(self._line(int(number[0])))

        return LINE_IN_TEXT.sub(moved, text)

    def _line(self, line: int) -> int:
        """It may be a line of any function that was read. Those that have it must agree on where it is now."""
        places = {line + by for key, by in self._shifts.items() if line + by in _code(self._project, key)[0].lines}
        if len(places) != 1:
            raise _Changed
        return places.pop()
