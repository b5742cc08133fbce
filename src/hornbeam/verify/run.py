"""Proving many files: who does what, and what goes into the proofs file and the cache."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from hornbeam.ir import program as ir
from hornbeam.logic.collecting import pace
from hornbeam.verify.claims import Claim, Diagnostic, OpenLoop, Report, Settings
from hornbeam.verify.jobs import ByFunction, Cacheable, Cached, FunctionDone, Note, cache_name
from hornbeam.verify.jobs import Job as Job
from hornbeam.verify.jobs import Source as Source
from hornbeam.verify.jobs import Worker as Worker
from hornbeam.verify.store.cache import Cache, cache_folder
from hornbeam.verify.store.proofs_file import ProofsFile, ProofsFileError, Record
from hornbeam.verify.workers import run_telling

if TYPE_CHECKING:
    from hornbeam.verify.hints import Proposals

Propose: TypeAlias = Callable[[list[OpenLoop]], list["Proposals"]]
Elsewhere: TypeAlias = Callable[[Sequence[Job], Settings, ProofsFile], Iterable[list[Record]]]

_JOBS_AT_LEAST = 400  # where there are that many functions, so that the processes finish together


class Unreachable(Exception):
    """The place where searches were to run."""


def prove_files(
    sources: Sequence[Source],
    open_program: Callable[[Path], ir.Program],
    settings: Settings,
    proofs_path: Path,
    folders: Sequence[Path] = (),
    processes: int = 1,
    progress: Callable[[int, int], None] | None = None,
    propose: Propose | None = None,
    elsewhere: Elsewhere | None = None,
    on_claims: Callable[[list[Claim]], None] | None = None,
    exists: Callable[[Path], bool] = os.path.exists,
) -> Report:
    """An owner in one of the `folders` that no longer `exists` lets go of its entries. `elsewhere` searches first.

    `on_claims` is given each function's claims as soon as they are decided. Proposers may yet prove an open one.
    """
    try:
        proofs = ProofsFile(proofs_path)
    except ProofsFileError as error:
        return Report(errors=[Diagnostic(str(proofs_path), 1, str(error))])
    folder = None if settings.locked or propose else cache_folder()
    cache = Cache[Cached](folder) if folder else None
    worker = Worker(open_program, settings._replace(proposing=propose is not None), proofs, cache)
    run = _Run(sources, worker, processes, progress, on_claims)
    try:
        if elsewhere:
            run.search_elsewhere(elsewhere, settings)
        run.do(run.jobs)
        if propose:
            run.do(_with_proposals(run.found, propose))
    except KeyboardInterrupt:
        run.report.interrupted = True
    except Unreachable as error:
        return Report(errors=[Diagnostic("--scheduler", 1, str(error))])
    return run.finish(folders, exists)


class _Run:
    def __init__(
        self,
        sources: Sequence[Source],
        worker: Worker,
        processes: int,
        progress: Callable[[int, int], None] | None,
        on_claims: Callable[[list[Claim]], None] | None,
    ) -> None:
        size = max(sum(source.functions for source in sources) // _JOBS_AT_LEAST, 1)
        shares = {source: max(source.functions // size, 1) for source in sources}
        by_group = sorted(sources, key=lambda source: source.group)
        self.jobs = [Job(source, part, shares[source]) for source in by_group for part in range(shares[source])]
        self.found: dict[Source, ByFunction] = {source: {} for source in sources}
        self.report = Report()
        self._worker = worker
        self._proofs = worker.proofs
        self._processes = processes
        self._progress = progress or (lambda done, total: None)
        self._on_claims = on_claims
        self._unfinished = Counter(shares)
        self._new_records: dict[Source, set[Record]] = {source: set() for source in sources}
        self._adopted: list[Record] = []
        self._fingerprints: dict[Source, str] = {}

    def search_elsewhere(self, elsewhere: Elsewhere, settings: Settings) -> None:
        for done, records in enumerate(elsewhere(self.jobs, settings, self._proofs), 1):
            self._proofs.adopt(records)
            self._adopted += [record for record in records if record.text in self._proofs.entries.get(record.key, ())]
            self._progress(done, len(self.jobs))

    def do(self, jobs: list[Job]) -> None:
        results = run_telling(self._worker.work, jobs, self._processes, self._after_crash, self._listen)
        with pace.held(), closing(results):  # which ends the other processes at once, whatever stops this loop
            for done, (job, error) in enumerate(results, 1):
                if error is None and not job.proposals:
                    self._unfinished[job.source] -= 1
                elif error and error not in self.report.errors:
                    self.report.errors.append(error)
                self._progress(done, len(jobs))

    def _after_crash(self, job: Job) -> Diagnostic | None:
        def listen(note: Note) -> None:
            if not isinstance(note, FunctionDone) or note.position not in self.found[job.source]:
                self._listen(job, note)

        return self._worker.work(job, listen, crashed=True)

    def _listen(self, job: Job, note: Note) -> None:
        if isinstance(note, FunctionDone):
            self.found[job.source][note.position] = note.findings
            if self._on_claims and note.findings.claims and not job.proposals:
                self._on_claims(note.findings.claims)
        elif isinstance(note, Cacheable):
            is_same = self._fingerprints.setdefault(job.source, note.fingerprint) == note.fingerprint
            if not is_same:  # two processes read the project on either side of an edit
                self._fingerprints[job.source] = ""
        else:
            self._new_records[job.source].add(note)

    def finish(self, folders: Sequence[Path], exists: Callable[[Path], bool]) -> Report:
        report, proofs = self.report, self._proofs
        asked: dict[str, set[Record]] = {}
        for source, functions in self.found.items():
            owned = asked.setdefault(proofs.owner(source.path, source.mode), set())
            if report.interrupted and self._unfinished[source]:
                owned |= self._new_records[source]
            claims: list[Claim] = []
            for _, findings in sorted(functions.items()):
                claims += findings.claims
                report.differences += findings.differences
                report.searched += [findings.searched] if findings.searched else []
                owned |= findings.records
                if narration := findings.narration:
                    whole = report.narrations.setdefault(str(source.path), narration._replace(tables={}))
                    whole.tables.update(narration.tables)
            report.claims += sorted(claims, key=lambda claim: (claim.line, claim.column))
        report.errors.sort()
        settled = self._settled_owners(folders, exists)
        if self._worker.settings.locked:
            self._add_stale(asked, settled)
            return report
        try:
            proofs.save(asked, settled.__contains__, self._adopted if report.interrupted else ())
        except ProofsFileError as error:
            report.errors.append(Diagnostic(str(proofs.path), 1, str(error)))
        self._fill_cache()
        return report

    def _settled_owners(self, folders: Sequence[Path], exists: Callable[[Path], bool]) -> dict[str, str]:
        """Those of which all the entries that they need are known, each with the name of its file."""
        proofs, roots = self._proofs, [folder.resolve() for folder in folders]
        finished = [source for source in self.found if not self._unfinished[source]]
        settled = {proofs.owner(source.path, source.mode): str(source.path) for source in finished}
        for owner in proofs.owners.keys() - settled.keys():
            if any(map((path := proofs.source_of(owner)).is_relative_to, roots)) and not exists(path):
                settled[owner] = proofs.owner(path)
        return settled

    def _add_stale(self, asked: dict[str, set[Record]], settled: dict[str, str]) -> None:
        report, proofs = self.report, self._proofs
        # Where a claim's entry is missing, the entry that it replaces is the same news.
        told = {difference.file for difference in report.differences}
        for file in sorted({settled[owner] for owner in proofs.stale_owners(asked, settled)} - told):
            report.differences.append(
                Diagnostic(file, 1, "the proofs file has a stale entry that no claim here asks for")
            )
        report.differences += [Diagnostic(str(proofs.path), n, "this line is no entry") for n in proofs.broken_lines]

    def _fill_cache(self) -> None:
        if (cache := self._worker.cache) and self._fingerprints:
            for source, fingerprint in self._fingerprints.items():
                functions = self.found[source]
                is_whole = fingerprint and not self._unfinished[source]
                if is_whole and all(findings.is_repeatable for findings in functions.values()):
                    replayed = {position: replace(findings, searched="") for position, findings in functions.items()}
                    cache.put(cache_name(source), self._worker.stamp(source), Cached(fingerprint, replayed))
            cache.sweep()


def _with_proposals(found: dict[Source, ByFunction], propose: Propose) -> list[Job]:
    """Ask about every open loop at once, and make a job for each function that got an answer."""
    asks = [
        (source, position, loop)
        for source, functions in found.items()
        for position, findings in sorted(functions.items())
        for loop in {loop.problem: loop for loop in findings.open_loops}.values()
    ]
    replies = propose([loop for _, _, loop in asks]) if asks else []
    answers: dict[tuple[Source, int], Proposals] = {}
    for (source, position, _), proposals in zip(asks, replies, strict=True):
        answers.setdefault((source, position), []).extend(proposals)
    return [Job(source, 0, 1, {position: proposals}) for (source, position), proposals in answers.items() if proposals]
