import os
import random
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest
from nikaia_programs import generated

from hornbeam.cli import main

ROOT = Path(__file__).parents[2]
SWITCHES = ("remove-bounds-checks", "remove-overflow-checks", "prove-through-loops")
SETTINGS = [",".join(map(":".join, zip(SWITCHES, states, strict=True))) for states in product(("on", "off"), repeat=3)]
NUMBERS = """
    struct Row { count: u64, sum: i32 }
    fn main(a: u64, b: int, loud: bool) {
        println(f"{a.wrapping_mul(6364136223846793005)} {a / 7} {a % 1000003} {a >> 3} {a.truncating_u8()} {loud}")
        println(f"{b / 4} {b % 4} {b.saturating_add(b)} {b.wrapping_shl(70)}")
        println(f"{b.rem_euclid(5)} {b.checked_mul(3) ?? -1}")
        let mut rows = [Row { count: a, sum: 1 }; 2]
        rows.insert(1, Row { count: 3, sum: -2 })
        rows[0].count += 1
        for row in rows { print(f"{row.count},{row.sum};") }
        println(100 / b)
    }
"""


@pytest.fixture
def run(capfd):
    def run(*arguments):
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


def execute(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("source", "runs"),
    [
        ((ROOT / "tests/frontends/nikaia/tour.nika").read_text(), [(2, "Zoë"), (3, ""), (-1, ""), ("x", ""), (1,)]),
        (NUMBERS, list(product((0, 2**63 + 5, 2**64 - 1, 2**64), (0, -7, -(2**63), 2**63 - 1), ("true", "no")))),
    ],
    ids=["tour", "numbers"],
)
def test_an_executable_does_what_the_interpreter_does(write, run, source, runs):
    write("a.nika", source)
    write("nikaia.toml", f'[build]\noptimization = "{SETTINGS[0]}"')
    expected = [run("run", "--interpret", "a.nika", "--", *arguments) for arguments in runs]
    assert run("run", "a.nika", "--", *runs[0]) == expected[0]
    assert run("build", "a.nika", "-o", "my program", "--budget", 30_000)[0] == 0
    assert [execute("./my program", *arguments) for arguments in runs] == expected


def test_the_switches_say_which_checks_are_written(run):
    path = Path(shutil.copy(ROOT / "examples/nikaia/probe.nika", "."))
    path.write_text(path.read_text() + "fn main(n: int) { println(free_slot([n; 16384])) }")

    def written(setting):
        status, module, _ = run("build", path, "--emit", "llvm", "--optimization", setting)
        assert status == 0
        return run("build", path, "--emit", "ir", "--optimization", setting)[1].count(
            "; index"
        ), "index.failed" in module

    assert written(SETTINGS[0])[0] < written(SETTINGS[1])[0] <= written(SETTINGS[-1])[0]
    assert written(SETTINGS[-1])[1]


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("fn main() { let mut x = 0; while x < 3 { x += 1 }; assert(x == 4) }", 1, "can be false"),
        ("use std::fs\nfn main() { fs::sync_all() }", 2, "`fs::sync_all()` cannot be compiled"),
        ("fn other() { }", 2, "there is no `main`"),
    ],
)
def test_a_failed_build_leaves_no_executable(write, run, source, status, message):
    stale = write("a", "stale")
    found = run("build", write("a.nika", source))
    assert found[0] == status and message in found[1] + found[2] and not stale.exists()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 10))))
def test_generated_programs_do_the_same_at_every_setting(write, run, seed):
    rng = random.Random(seed)
    path = write("a.nika", generated(rng).replace("assert(", "let _ = (" if seed % 2 else "assert("))
    inputs = [[rng.choice([rng.randint(-3, 6)] * 3 + [2**62, -(2**63)]) for _ in "ab"] for _ in range(12)]
    inputs = [
        pair
        for pair in inputs
        if 2**62 not in pair or "while" not in path.read_text() and "for" not in path.read_text()
    ]
    expected = [run("run", "--interpret", path, "--", *pair) for pair in inputs]
    assert run("run", path, "--", *inputs[0]) == expected[0]
    for setting in (SETTINGS[0], SETTINGS[1 + seed % 7]):
        if not run("build", path, "--optimization", setting, "--budget", 40_000)[0]:
            assert [execute("./a", *pair) for pair in inputs] == expected
