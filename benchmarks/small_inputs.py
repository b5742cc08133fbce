"""Time small inputs from the shell and through the library, beside z3; count instructions with valgrind if present."""

import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import hornbeam

SCRIPTS = Path(sysconfig.get_path("scripts"))
EXAMPLE = Path(__file__).parents[1] / "examples/total.py"
HORN = """(set-logic HORN) (declare-fun p (Int Int) Bool) (assert (p 0 0))
(assert (forall ((x Int) (y Int)) (=> (and (p x y) (< x 10)) (p (+ x 1) (+ y 2)))))
(assert (forall ((x Int) (y Int)) (=> (p x y) (>= y x)))) (check-sat)"""
NO_LOOP_NEEDED = """def f{0}(xs: list[int], n: int) -> int:
    total = 0
    for i in range(len(xs)):
        total += xs[i] // (abs(n) + {0})
    assert n * 2 != {0} * 2 + 1
    return total
"""


def median(label, action, before=lambda: None):
    times = []
    for _ in range(15):
        before()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print(f"| {label} | {1000 * statistics.median(times):.0f} ms |")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        proofs, horn, plain = folder / "proofs", folder / "easy.smt2", folder / "plain.py"
        horn.write_text(HORN)
        plain.write_text("\n".join(NO_LOOP_NEEDED.format(k) for k in range(1, 21)))

        def command(program, *arguments):
            return lambda: subprocess.run([SCRIPTS / program, *arguments], capture_output=True, check=True)

        def forget():
            proofs.unlink(missing_ok=True)

        print("| what | median of 15 |\n|---|---|")
        median("`hornbeam solve`, an easy problem", command("hornbeam", "solve", horn))
        median("`z3`, the same problem", command("z3", horn))
        median("`hornbeam.solve`, the same problem", lambda: hornbeam.solve(HORN))
        median("`hornbeam prove examples/total.py`", command("hornbeam", "prove", EXAMPLE, "--proofs", proofs), forget)
        median("the same with `--locked`", command("hornbeam", "prove", EXAMPLE, "--proofs", proofs, "--locked"))
        median("`hornbeam.prove`, the same file", lambda: hornbeam.prove(EXAMPLE, proofs=proofs), forget)
        for flags in ([], ["--strategies=none"]) if shutil.which("valgrind") else ():
            forget()
            counter = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/out", sys.executable, "-m"]
            done = subprocess.run(
                [*counter, "hornbeam", "prove", plain, "--proofs", proofs, "--jobs=1", *flags],
                capture_output=True,
                text=True,
            )
            count = re.search(r"refs: +(.*)", done.stderr)[1]
            print(f"| instructions, claims that need no loop {' '.join(flags)} | {count} |")


if __name__ == "__main__":
    main()
