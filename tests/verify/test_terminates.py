from collections import Counter
from pathlib import Path

import ending_loops
import pytest

import hornbeam
from hornbeam.search.isolation import solver

ENDING = """
import re

WORD = re.compile(r"\\w+|\\s+")

def gcd(a: int, b: int) -> int:
    while b:  # abs(b)
        a, b = b, a % b
    return a

def doubling(n: int) -> int:
    power = 1
    while power < n:  # n - power
        power *= 2
    return power

def merge(xs: list[int], ys: list[int]) -> int:
    i = j = 0
    while i < len(xs) and j < len(ys):  # (len(xs) - i, len(ys) - j)
        if xs[i] < ys[j]:
            i += 1
        else:
            j += 1
    return i

def brake(position: int, speed: int) -> None:
    while position > 0:  # (speed, position)
        position, speed = position + speed, speed - 1

def finds(text: str) -> None:
    at = text.find("a")
    while at != -1:  # len(text) - at
        at = text.find("a", at + 1)

def words(text: str) -> None:
    at = 0
    while match := WORD.match(text, at):  # len(text) - at
        at = match.end()

def _past_blanks(text: str, at: int) -> int:
    while at < len(text) and text[at] == " ":  # len(text) - at
        at += 1
    return at

def letters(text: str) -> None:
    at = 0
    while True:  # len(text) - at
        at = _past_blanks(text, at)
        if at >= len(text):
            return
        at += 1

class Lexer:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def _is_done(self) -> bool:
        return self._at >= len(self._text)

    def _advance(self) -> None:
        self._at += 1

    def run(self) -> None:
        while not self._is_done():  # len(self._text) - self._at
            self._advance()

def ackermann(m: int, n: int) -> int:
    assert m >= 0 and n >= 0
    if m == 0:
        return n + 1
    inner = 1 if n == 0 else ackermann(m, n - 1)  # (m, n)
    return ackermann(m - 1, inner)  # (m, n)

def total(xs: list[int]) -> int:
    return xs[0] + total(xs[1:]) if xs else 0  # len(xs)

def is_even(n: int) -> bool:
    return n <= 0 or is_odd(n - 1)  # n

def is_odd(n: int) -> bool:
    return n > 0 and is_even(n - 1)  # n
"""

NO_CLAIMS = """
import time

class Node:
    children: list["Node"]

def depth(node: Node, above: int) -> int:
    return max([depth(child, above + 1) for child in node.children], default=above)

def flatten(rows: list[list[int]]) -> int:
    return sum(len(row) for row in rows)

def serve() -> None:
    while True:
        for _ in range(3):
            break

def read(file) -> None:
    while True:
        line = file.readline()
        if not line:
            break

def poll(flags: list[bool]) -> None:
    while flags:
        time.sleep(1)

def count(start: int):
    while start != 0:
        yield start
        start += 1
"""

SEARCHED = """
def by_twos(n: int) -> None:
    i = 0
    while i != n:
        i += 2

def stuck(text: str) -> None:
    at = 0
    while at < len(text):
        if text[at] == "#":
            continue
        at += 1

def factorial(n: int) -> int:
    return 1 if n == 0 else n * factorial(n - 1)

def grow(xs: list[int]) -> None:
    for x in xs:
        xs.append(x)

def late(x: int, y: int) -> None:
    while x > 0:
        x, y = x + y + 5, y - 1

def collatz(n: int) -> None:
    while n > 1:
        n = 3 * n + 1 if n % 2 else n // 2
"""


def endings(path, **options):
    report = hornbeam.prove(path, **options)
    assert report.errors == report.differences == []
    return [claim for claim in report.claims if claim.kind == "terminates"]


def test_each_loop_that_ends_has_its_ranking(write):
    claims = endings(path := write("module.py", ENDING))
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = {number: ("proved", line.partition("  # ")[2]) for number, line in lines if "  # " in line}
    assert {claim.line: (claim.verdict, claim.ranking) for claim in claims} == marks


def test_a_loop_that_is_meant_to_go_on_and_a_walk_over_a_tree_make_no_claim(write):
    assert endings(write("module.py", NO_CLAIMS)) == []


def test_what_a_search_found_is_replayed_without_the_solver(write, monkeypatch, cli):
    path = write("module.py", SEARCHED)
    claims = {claim.function: claim for claim in endings(path)}
    assert {name: claim.verdict for name, claim in claims.items()} == {
        **dict.fromkeys(["by_twos", "stuck", "factorial", "grow"], "refuted"),
        "late": "proved",
        "collatz": "open",
    }
    assert claims["stuck"].counterexample.call == "stuck('#')"
    assert "`text[at] == '#'` is true" in claims["stuck"].counterexample.stall
    assert claims["factorial"].counterexample.call == "factorial(-1)"
    assert claims["factorial"].counterexample.stall == "once `n < 0`, each call leads to another, and that stays true"
    saved = Path("hornbeam.proofs").read_text()
    monkeypatch.setattr(solver, "call", lambda *_, **__: pytest.fail("the solver was asked"))
    assert endings(path, locked=True) == list(claims.values())
    assert cli("prove", path, "--jobs", "1")[0] == 0  # a hang is a warning
    assert Path("hornbeam.proofs").read_text() == saved


@pytest.mark.parametrize("forged", ['"ranking":["x!0"]', '"ranking":["nonsense"]', '"ranking":7', '"ranking":[]'])
def test_a_stored_ranking_is_not_believed(write, forged):
    path = write("module.py", SEARCHED[SEARCHED.index("def collatz") :])
    endings(path)
    proofs = Path("hornbeam.proofs")
    proofs.write_text(proofs.read_text().replace('"answer":"open"', f'"answer":"proved",{forged}'))
    report = hornbeam.prove(path, locked=True)
    assert [claim.verdict for claim in report.claims if claim.kind == "terminates"] == ["open"]
    assert report.differences


@pytest.mark.parametrize(
    "way_out", ["assert i < 9000", "1 // (i - 9000)", "leave(i)", "2.0**i", "float(2**i)", "chr(i * 100)"]
)
def test_a_loop_that_an_error_stops_is_not_said_to_hang(write, way_out):
    source = f"""
        def leave(i: int) -> None:
            if i > 9000:
                raise ValueError

        def f() -> None:
            i = 1
            while i > 0:
                i += 1
                {way_out}
    """
    assert [claim.verdict for claim in endings(write("module.py", source), budget=1_000_000)] != ["refuted"]


@pytest.mark.parametrize(("total", "adding"), [("0.0", "total += n"), ("bytearray()", "total.extend([n])")])
def test_a_total_that_refuses_a_large_number_ends_the_loop(write, total, adding):
    source = f"""
        def f() -> None:
            n, total, is_on = 1, {total}, True
            while is_on:
                n += {"n" if total == "0.0" else 1}
                {adding}
    """
    assert [claim.verdict for claim in endings(write("module.py", source), budget=1_000_000)] == ["open"]


def test_an_unchanged_call_and_a_list_that_grows_inside_another_make_claims(write):
    source = """
        def find(xs: list[int], low: int) -> int:
            return -1 if low >= len(xs) else find(xs, low)

        def pairs(xs: list[int]) -> None:
            for x, _ in zip(xs, xs):
                xs.append(x)

        def first_row(rows: list[list[int]]) -> None:
            for x in rows[0]:
                rows[0].append(x)
    """
    claims = endings(write("module.py", source), budget=1_000_000)
    assert [claim.verdict for claim in claims] == ["refuted", "open", "open"]


def test_a_loop_in_a_finally_is_one_claim(write):
    source = """
        def f(n: int, step: int) -> None:
            try:
                if n > 5:
                    step = 1
                    return
            finally:
                while n > 0:
                    n -= step
    """
    assert [claim.verdict for claim in endings(write("module.py", source))] == ["refuted"]


def test_nikaia(write):
    source = """
        pub fn halve(n: i64) -> i64 {
            let mut left = n
            while left > 0 {
                left = left / 2
            }
            return left
        }

        pub fn skip(xs: Vec[i64]) -> i64 {
            let mut at = 0
            while at < xs.len() {
                if xs[at] == 0 {
                    continue
                }
                at += 1
            }
            return at
        }
    """
    halve, skip = endings(write("loops.nika", source))
    assert (halve.verdict, halve.ranking) == ("proved", "left")
    assert (skip.verdict, skip.counterexample.call) == ("refuted", "skip([0])")
    assert skip.counterexample.stall == "a turn by way of lines 12, 13 leaves everything as it was"


def test_ora_reports_a_hang_and_still_builds(write, cli):
    source = """
        contract Counter {
            pub fn reach(n: u256, step: u256) -> u256
                requires(n < 1000)
            {
                var i: u256 = 0;
                while (i < n) {
                    i = i + step;
                }
                return i;
            }
        }
    """
    (claim,) = endings(path := write("counter.ora", source))
    assert (claim.verdict, claim.required) == ("refuted", False)
    assert cli("build", path)[0] == 0


def test_generated_loops_agree_with_cpython(tmp_path):
    verdicts = Counter(ending_loops.compare(seed, tmp_path) for seed in range(24))
    assert verdicts["proved"] >= 3 and verdicts["refuted"] >= 3


def test_filling_the_memory_is_no_way_to_end(write):
    source = """
        pub fn grow() -> i64 {
            let mut xs = [1]
            while xs.len() > 0 {
                xs.push(1)
            }
            return 0
        }
    """
    [claim] = endings(write("grow.nika", source), budget=1_000_000)
    assert claim.verdict != "proved"


def test_among_many_loops_each_is_judged_under_what_comes_before_it(prove):
    easy = "".join(f"    a{n} = 0\n    while a{n} < n:\n        a{n} += 1\n" for n in range(11))
    loop = "    {0} = 0\n    while {0} < n:\n        {0} += step\n"
    source = f"def f(n: int) -> None:\n{easy}    step = 2\n{loop.format('b')}    step = 0\n{loop.format('c')}"
    verdicts = {text: claim.verdict for text, claim in prove(source).items()}
    assert verdicts.pop("while c < n") == "refuted"
    assert len(verdicts) == 12 and set(verdicts.values()) == {"proved"}
