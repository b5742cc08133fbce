"""Time `prove` on a generated project of varied functions with loops: first run, replay, one edit, and scaling."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

SHAPES = [
    """def {f}(n: int) -> int:
    assert n >= 0
    i = total = 0
    while i < n:
        i += 1
        total += {a}
    assert total == {a} * n
    return total
""",
    """def {f}(xs: list[int]) -> int:
    out, at = [0] * ({b} * len(xs) + {a}), 0
    for x in xs:
        if x > {a}:
            at += {b}
        out[at] = x
    return at
""",
    """def {f}(n: int) -> int:
    level = {b}
    for i in range(n):
        level = level + {b} if level < {a} + {b} else {b}
    assert {b} <= level < {a} + 2 * {b}
    return level
""",
    """def {f}(xs: list[int], key: int) -> int:
    assert len(xs) > {a}
    low, high = {a}, len(xs) - 1
    while low < high:
        middle = (low + high) // 2
        if xs[middle - {a}] < key:
            low = middle + 1
        else:
            high = middle
    return low
""",
    """def {f}(n: int) -> int:
    x, y = 0, {a}
    while x < n + {a}:
        x += 1
        if x > {a}:
            y += {b}
    assert n < 0 or y == {a} + {b} * n
    return y
""",
    """def {f}(xs: list[int]) -> None:
    for i in range(len(xs)):
        if xs[i] > {a}:
            xs[i] = {a}
    assert all(x <= {a} for x in xs)
""",
]


def generate(folder, functions):
    random = Random(functions)
    for module in range(functions // 50):
        parts = [
            random.choice(SHAPES).format(f=f"f{n}", a=50 * module + n + 2, b=random.randint(2, 9)) for n in range(50)
        ]
        Path(folder, f"module{module}.py").write_text("\n\n".join(parts))


def prove(folder, *flags):
    start = time.perf_counter()
    command = [sys.executable, "-m", "hornbeam", "prove", ".", "--format=json", "--strict", *flags, *sys.argv[2:]]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
    return time.perf_counter() - start, done.returncode, json.loads(done.stdout)["searched"]


def main():
    functions = int(sys.argv[1]) if sys.argv[1:] else 2000
    print("| functions | first run | `--locked` | after one edit | searched then | all proved |\n" + "|---" * 6 + "|")
    for size in (functions // 10, functions):
        with tempfile.TemporaryDirectory() as folder:
            generate(folder, size)
            first, locked = prove(folder), prove(folder, "--locked")
            path = Path(folder, "module0.py")
            path.write_text(path.read_text().replace("total = 0", "total = 0 * n + n - n", 1))
            edited = prove(folder)
        times = " | ".join(f"{run[0]:.1f} s" for run in (first, locked, edited))
        print(f"| {size} | {times} | {', '.join(edited[2])} | {first[1] == locked[1] == 0} |", flush=True)


if __name__ == "__main__":
    main()
