"""A share of one file's functions, as a process is given it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from hornbeam.ir import program as ir
from hornbeam.logic.collecting import pace
from hornbeam.logic.limits import MAX_DIGITS, deep_recursion
from hornbeam.verify.claims import Diagnostic, Findings, Narration, Settings
from hornbeam.verify.store.cache import Cache
from hornbeam.verify.store.proofs_file import DEFAULT_MODE, ProofsFile, Record

if TYPE_CHECKING:
    from hornbeam.verify.file import FileVerifier
    from hornbeam.verify.hints import Proposals

ByFunction: TypeAlias = dict[int, Findings]
"""By a function's position in its file."""


class Source(NamedTuple):
    path: Path
    functions: int
    """About how many it has."""
    mode: str = DEFAULT_MODE
    group: int = 0
    """Files of one group are read together, so they are proved one after another. The lowest number goes first."""


class Job(NamedTuple):
    """One of `parts` equal shares of a file's functions."""

    source: Source
    part: int
    parts: int
    proposals: Mapping[int, Proposals] = {}

    def share(self, functions: int) -> Sequence[int]:
        return list(self.proposals) or range(
            functions * self.part // self.parts, functions * (self.part + 1) // self.parts
        )


class FunctionDone(NamedTuple):
    position: int
    findings: Findings


class Cacheable(NamedTuple):
    """The file was not in the cache, and may be put there with this fingerprint."""

    fingerprint: str


class Cached(NamedTuple):
    fingerprint: str
    functions: ByFunction


Note: TypeAlias = Record | FunctionDone | Cacheable
"""What a job tells as it goes."""


@dataclass
class Worker:
    open_program: Callable[[Path], ir.Program]
    settings: Settings
    proofs: ProofsFile
    cache: Cache[Cached] | None = None
    _last: dict[Source, FileVerifier | ByFunction] = field(default_factory=dict)
    """The shares of one file mostly follow one another."""

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_last": {}}

    def __call__(self, job: Job, crashed: bool = False) -> ByFunction | Diagnostic:
        found: ByFunction = {}

        def collect(note: Note) -> None:
            if isinstance(note, FunctionDone):
                found[note.position] = note.findings

        return self.work(job, collect, crashed) or found

    def work(self, job: Job, tell: Callable[[Note], None], crashed: bool = False) -> Diagnostic | None:
        """If an earlier try `crashed`, the claims are only listed."""
        name = str(job.source.path)
        with deep_recursion(), pace.held():
            functions = self._functions(job, tell, crashed)
            while True:
                try:
                    done = next(functions, None)
                except ir.SourceError as error:
                    return Diagnostic(name, error.line, error.message, error.column)
                except Exception as error:  # a fault of ours must not take the other files with it
                    return Diagnostic(name, 1, f"internal error, please report it: {error!r}")
                if done is None:
                    return None
                tell(done)
                pace.rest()

    def _functions(self, job: Job, tell: Callable[[Note], None], crashed: bool) -> Iterator[FunctionDone]:
        if job.source not in self._last:
            self._last = {job.source: self._open(job.source, tell)}
        opened = self._last[job.source]
        if isinstance(opened, dict):
            yield from (FunctionDone(position, opened[position]) for position in job.share(len(opened)))
            return
        opened.session.keep = tell
        keys = opened.program.keys()
        for position in job.share(len(keys)):
            yield FunctionDone(position, findings_of(opened, keys[position], job.proposals.get(position), crashed))

    def _open(self, source: Source, tell: Callable[[Note], None]) -> FileVerifier | ByFunction:
        program, owner = self.open_program(source.path), self.proofs.owner(source.path, source.mode)
        earlier: Iterable[Findings] | None = None
        if self.cache and (fingerprint := program.fingerprint()) is not None:
            cached = self.cache.get(cache_name(source), self.stamp(source))
            # With other entries in the proofs file, the findings might be other too.
            if cached and _keys(cached.functions) != set(self.proofs.owners.get(owner, ())):
                cached = None
            if cached and cached.fingerprint == fingerprint:
                return cached.functions
            tell(Cacheable(fingerprint))
            if not self.settings.explain and not self.settings.narrates:  # those name lines in many more places
                earlier = cached.functions.values() if cached else ()
        from hornbeam.verify.file import FileVerifier

        return FileVerifier(program, str(source.path), owner, self.settings, self.proofs, earlier=earlier)

    def stamp(self, source: Source) -> str:
        """Findings that were cached under another are of no use."""
        return f"{source.path!r} {self.settings}"


def cache_name(source: Source) -> str:
    return f"{source.path.resolve()}:{source.mode}"


def _keys(found: ByFunction) -> set[str]:
    return {record.key for findings in found.values() for record in findings.records}


def findings_of(
    verifier: FileVerifier, key: str, proposals: Proposals | None = None, crashed: bool = False
) -> Findings:
    """A function that is past what we can hold has its claims open."""
    try:
        if crashed:
            return replace(verifier.give_up(key, "the process that was proving it died"), is_repeatable=False)
        findings = verifier.verify(key, proposals)
        if verifier.settings.narrates:
            return replace(findings, narration=_narration(verifier, key, findings))
        return findings
    except (RecursionError, MemoryError):
        return verifier.give_up(key, "the function is too large")
    except ValueError as error:
        if "int_max_str_digits" not in str(error):  # Python's own limit on writing a number has no class
            raise
        return verifier.give_up(key, f"it has a number longer than the limit of {MAX_DIGITS} digits")


def _narration(verifier: FileVerifier, key: str, findings: Findings) -> Narration:
    from hornbeam.verify import knowns

    program, function = verifier.program, verifier.program.function(key)
    rows = knowns.table(program, function, findings.claims) if findings.claims else []
    return Narration(program.lines, {function.line: {function.name: rows}} if rows else {})
