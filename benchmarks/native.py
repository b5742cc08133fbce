"""Time the loops of `kernels.py` as Hornbeam compiles them and as Numba does, side by side."""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from copy import deepcopy
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from types import FunctionType

import kernels
import numba
import numpy as np

START = """
import {module}, numpy as np
@{decorator}
def total(xs: np.ndarray) -> int:
    result = 0
    for i in range(len(xs)):
        result += xs[i]
    return result
total(np.arange(9))
"""


def inputs():
    rng = np.random.default_rng(1)

    def numbers(high, size, dtype=np.int64):
        return rng.integers(0, high, size).astype(dtype)

    def text(high, size):
        return numbers(high, size, np.uint8).tobytes()

    return {
        "binary_search": (np.sort(numbers(10**6, 10**5)), numbers(10**6, 10**5)),
        "substring_search": (text(4, 10**6), text(4, 8)),
        "insertion_sort": (numbers(10**6, 8000),),
        "heap_sort": (numbers(10**6, 10**5),),
        "merge": (np.sort(numbers(10**6, 10**6)), np.sort(numbers(10**6, 10**6)), np.zeros(2 * 10**6, np.int64)),
        "hash_probe": (np.zeros(2**16, np.int32), np.tile(numbers(2**30, 50_000, np.int32), 10)),
        "sieve": (np.zeros(3 * 10**6, np.uint8),),
        "histogram": (text(256, 10**7), np.zeros(256, np.int64)),
        "stencil": (rng.random((1000, 1000)), np.ones((1000, 1000))),
        "matrix_product": (rng.random((300, 300)), rng.random((300, 300)), np.ones((300, 300))),
        "edit_distance": (text(4, 2000), text(4, 2000)),
        "decode_varints": (text(256, 10**6), np.ones(10**6, np.int64)),
        "decode_runs": (text(256, 10**6), bytearray(8 * 10**6)),
        "sums_per_key": (numbers(2**16, 5 * 10**6, np.uint16), numbers(2**15, 5 * 10**6, np.int16)),
        "total": (numbers(2**31, 4 * 10**6, np.int32),),
    }


def with_numba(**options):
    names = dict(vars(kernels))
    for name, kernel in vars(kernels).items():
        if hasattr(kernel, "with_every_check"):
            names[name] = numba.njit(FunctionType(kernel.__wrapped__.__code__, names), **options)
    return names


def best_times(functions, arguments, rounds):
    """In turns, so that all feel the same noise, and on the same memory."""
    times, outcomes, used = [[] for _ in functions], [], deepcopy(arguments)
    for _ in range(rounds + 1):
        for function, own in zip(functions, times, strict=True):
            for buffer, original in zip(used, arguments, strict=True):
                if not isinstance(buffer, bytes):
                    buffer[:] = original
            start = perf_counter()
            result = function(*used)
            own.append(perf_counter() - start)
            outcomes.append((result, [hash(bytes(buffer)) for buffer in used]) if len(own) == 1 else outcomes[0])
    assert all(outcome == outcomes[0] for outcome in outcomes)
    return [min(own[1:]) for own in times]


def starts(module, decorator):
    """Seconds for a process to make its first call: with no cache, then with one."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "start.py").write_text(START.format(module=module, decorator=decorator))
        run = lambda: subprocess.run([sys.executable, "start.py"], cwd=folder, check=True, env=os.environ)  # noqa: E731
        times = timeit.repeat(run, number=1, repeat=6)
    return times[0], median(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these kernels")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    unchecked, checked = with_numba(), with_numba(boundscheck=True)
    print("| kernel | indexes gone | overflows gone | Numba, ms | Hornbeam | all checks | `boundscheck=True` |")
    print("|---" * 7 + "|")
    ratios, everything = [], []
    for name, arguments in inputs().items():
        if name in options.names or not options.names:
            ours = getattr(kernels, name)
            base, *times = best_times(
                [unchecked[name], ours, ours.with_every_check, checked[name]], arguments, options.rounds
            )
            ratios.append([time / base for time in times])
            everything += ours.checks
            print(row(name, ours.checks, f"{1000 * base:.1f}", ratios[-1]), flush=True)
    print(row("all; geometric mean", everything, "", map(geometric_mean, zip(*ratios, strict=True))))
    if not options.names:
        small = np.arange(4, dtype=np.int32)
        for label, function, start in [
            ("Hornbeam", kernels.total, ("hornbeam", "hornbeam.native")),
            ("Numba", unchecked["total"], ("numba", "numba.njit(cache=True)")),
        ]:
            call = min(timeit.repeat(lambda f=function: f(small), number=10**5, repeat=5)) * 10
            print(
                f"{label}: {call:.2f} µs a call; first start {{:.2f}} s, warm start {{:.2f}} s".format(*starts(*start))
            )


def row(name, checks, base, ratios):
    kinds = [[check.removed for check in checks if check.kind == kind] for kind in ("index", "overflow")]
    cells = [name, *(f"{sum(removed)} of {len(removed)}" for removed in kinds), base, *(f"{r:.2f}" for r in ratios)]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
