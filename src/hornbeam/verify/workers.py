"""Spreading jobs over processes. Work starts in this one, so a small job never pays for the others."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Any, TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")
_ALONE_FOR = 0.5  # seconds
_work: Callable[[Any], Any]


def _start_worker(work: Callable[[Any], Any]) -> None:
    from multiprocessing import connection, parent_process

    def follow_parent() -> None:
        if parent := parent_process():
            connection.wait([parent.sentinel])
            os._exit(1)

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _do(job: Any) -> Any:
    return _work(job)


def run_all(
    work: Callable[[Job], Done], jobs: Sequence[Job], processes: int, on_crash: Callable[[Job], Done]
) -> Iterator[tuple[Job, Done]]:
    """Each job with its result, in any order. `work` must pickle."""
    start, position = monotonic(), 0
    while position < len(jobs):
        spent = monotonic() - start
        if processes > 1 and spent > _ALONE_FOR and spent / position * (len(jobs) - position) > 2 * _ALONE_FOR:
            yield from _in_processes(work, list(jobs[position:]), processes, on_crash)
            return
        yield jobs[position], work(jobs[position])
        position += 1


def _in_processes(
    work: Callable[[Job], Done], jobs: list[Job], processes: int, on_crash: Callable[[Job], Done]
) -> Iterator[tuple[Job, Done]]:
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from concurrent.futures.process import BrokenProcessPool
    from multiprocessing import active_children, get_context

    pending = dict(enumerate(jobs))
    careful = 0  # after a crash, this many jobs run one at a time, which shows whose it was
    while pending:
        batch = list(pending)[:1] if careful else list(pending)
        others = set(active_children())
        pool = ProcessPoolExecutor(min(processes, len(batch)), get_context("spawn"), _start_worker, (work,))
        try:
            futures = {pool.submit(_do, pending[number]): number for number in batch}
            for future in as_completed(futures):
                result = future.result()
                yield pending.pop(futures.pop(future)), result
            careful = max(careful - 1, 0)
        except BrokenProcessPool:
            if careful:
                job = pending.pop(batch[0])
                yield job, on_crash(job)
            careful = 0 if careful else 2 * processes
        finally:
            workers = set(active_children()) - others
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.kill()
                worker.join()
