"""Each line that ends in a verdict must get it, and each counterexample must fail on its line in CPython."""

import re
import sys
import traceback
from collections import Counter
from pathlib import Path

import programs
import pytest

import hornbeam

CASES = sorted((Path(__file__).parent / "python").glob("*.py"))
ERRORS = (AssertionError, LookupError, ArithmeticError, NameError, ValueError, TypeError, AttributeError)
WORST_FIRST = ["refuted", "open", "caught", "precondition", "proved"]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_verdicts(path, write):
    path = write(path.name, source := path.read_text())  # alone, so that it is its own project
    marks = {
        n: re.search(r"# (proved|refuted|open|caught|precondition)$", line)
        for n, line in enumerate(source.splitlines(), 1)
    }
    expected = {line: mark[1] for line, mark in marks.items() if mark}
    report = hornbeam.prove(path, proofs="proofs")
    worst = {claim.line: claim.verdict for claim in sorted(report.claims, key=lambda c: -WORST_FIRST.index(c.verdict))}
    assert report.errors == []
    assert {line: worst.get(line) for line in expected} == expected
    for claim in report.claims:
        assert claim.verdict != "open" or claim.reason
        if claim.counterexample and "never run" not in source:
            scope = {"__name__": __name__}
            exec(compile(source, str(path), "exec"), scope)
            with pytest.raises(ERRORS) as raised:
                eval(claim.counterexample.call, scope)
            assert claim.line in [frame.lineno for frame in traceback.extract_tb(raised.tb)]
    replayed = hornbeam.prove(path, proofs="proofs", locked=True)
    assert (replayed.claims, replayed.differences) == (report.claims, [])


@pytest.mark.parametrize("first", [0, 25])
def test_generated_programs_agree_with_cpython(first):
    counts = Counter()
    assert [message for seed in range(first, first + 25) for message in programs.disagreements(seed, counts)] == []
    assert counts["proved"] > 50 and counts["refuted"] > 5


def test_calls_across_modules(write):
    write("pkg/__init__.py", "")
    write("pkg/limits.py", "SIZE = 4 * 4\nLOOSE = 3\n\ndef wrap(i: int) -> int:\n    return i % SIZE\n")
    write("pkg/patch.py", "from . import limits\nlimits.LOOSE = 0\n")
    write(
        "pkg/use.py",
        """
        from pkg import limits
        from .limits import wrap

        def pick(i: int) -> int:
            return ([0] * limits.SIZE)[wrap(i)] // limits.LOOSE
    """,
    )
    claims = {claim.kind: claim.verdict for claim in hornbeam.prove("pkg").claims if claim.function == "pick"}
    assert claims == {"index": "proved", "division": "open"}


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the statement is new in Python 3.12")
def test_a_type_statement_is_an_alias(prove):
    claims = prove("type Two[T] = tuple[T, T]\ndef last(pair: Two[int]) -> int:\n    return pair[1]\n")
    assert claims["pair[1]"].verdict == "proved"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is new in Python 3.12")
def test_a_class_with_type_parameters_keeps_none(prove):
    claims = prove("""
        class Box[T]:
            item: T

        def following(box: Box[int | None]) -> int:
            return box.item + 1
    """)
    assert claims["box.item"].verdict != "proved"


def test_the_code_is_never_run(prove):
    prove("open('ran', 'w')\n\ndef f(n: int) -> None:\n    open('ran', 'w')\n    assert n > 0\n")
    assert not Path("ran").exists()


def test_a_deep_counterexample_is_short(prove):
    claims = prove("""
        def load(rows: list[int]) -> None:
            table = [0] * 3000
            for i, row in enumerate(rows):
                table[i] = row
    """)
    assert claims["table[i]"].counterexample.call == "load([0] * 3001)"


def test_an_open_claim_suggests_a_checked_precondition(prove):
    claims = prove("""
        import time

        def last(xs: list[int]) -> float:
            scaled = 2 if time.time() else 1
            return xs[-1] * scaled
    """)
    assert (claims["xs[-1]"].verdict, claims["xs[-1]"].suggestion) == ("open", "len(xs) > 0")


def test_a_contradictory_precondition_is_reported(prove):
    claims = prove("def f(n: int) -> int:\n    assert 3 < n < 4\n    return 1 // (n - n)\n")
    assert [claim.vacuous for claim in claims.values()] == [True, True]


def test_ignore_silences_a_line(prove):
    assert list(prove("def f(a: int, b: int) -> int:\n    c = 1 // a  # hornbeam: ignore\n    return c // b\n")) == [
        "c // b"
    ]


def test_long_chains_of_branches(prove):
    chain = "".join(f"        elif n == {k}:\n            total += {k % 5}\n" for k in range(1, 200))
    source = (
        f"def f(ns: list[int]) -> None:\n    total = 0\n    for n in ns:\n        if n < 0:\n            pass\n{chain}"
    )
    assert prove(source + "    assert total >= 0\n")["total >= 0"].verdict == "proved"


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").encode(),
    ],
)
def test_files_as_people_save_them(save):
    path = Path("mes données.py")
    path.write_bytes(save("def é(größe: int) -> int:\n    return len('ü') // größe\n"))
    [claim] = hornbeam.prove(path).claims
    assert (claim.line, claim.text, claim.counterexample.call) == (2, "len('ü') // größe", "é(0)")


def test_a_branch_that_cannot_be_reached_may_assert_false(prove):
    claims = prove("""
        def f(v: int, n: int):
            if v > 3:
                return 1
            elif v <= 3:
                return 2
            assert False

        def g(v: int):
            if v * 3 == 37035:
                assert 0
    """)
    assert (claims["False"].verdict, claims["0"].counterexample.call) == ("proved", "g(12345)")


def test_long_functions(prove):
    branches = "".join(f"        if x % {n + 2} == 1:\n            t += {n % 3}\n" for n in range(200))
    chain = "".join(f"    elif n == {n}:\n        y = {2 * n}\n" for n in range(1, 300))
    steps = "".join(f"    n = (n + xs[{n % 10}]) % 10\n    assert n < {10 + n}\n" for n in range(100))
    claims = prove(
        f"def f(xs: list[int]):\n    t = 0\n    for x in xs:\n{branches}    assert t >= 0\n"
        f"def g(n: int):\n    y = 0\n    if n == 0:\n        y = -1\n{chain}    assert y < 600\n    assert y < 598\n"
        f"def h(xs: list[int], n: int):\n    assert len(xs) > 9\n{steps}    return xs[n]\n"
    )
    assert {text: claim.verdict for text, claim in claims.items() if claim.verdict != "proved"} == {
        "y < 598": "refuted",
        "len(xs) > 9": "precondition",
    }


def test_a_long_list_in_a_counterexample_is_plain(prove):
    claims = prove("""
        def f(xs: list[int]):
            assert len(xs) == 20 and all(x > 7 for x in xs)
            return xs[xs[3] + 12]
    """)
    assert claims["xs[xs[3] + 12]"].counterexample.call == "f([8] * 20)"


def test_a_list_that_is_rotated_many_times(prove):
    turns = "    xs = xs[1:] + xs[:1]\n" * 30
    claims = prove(f"def f(xs: list[int]):\n    assert len(xs) == 28\n{turns}    return xs[27]\n")
    assert claims["xs[27]"].verdict == "proved"


def test_an_endless_loop_inside_a_try(prove):
    claims = prove("""
        def f(xs: list[int], at: int):
            assert len(xs) == 3
            stuck, turns = 0, 0
            try:
                while stuck < 2:
                    turns += 1
                    xs.sort()
                    xs[0] = turns & at
            finally:
                xs[xs[0]] = 0
    """)
    assert (claims["xs[0]"].verdict, claims["xs[xs[0]]"].verdict) == ("proved", "open")


def test_many_choices_between_two_lists(prove):
    swaps = "".join(f"    if n > {k}:\n        xs, ys = ys, xs\n" for k in range(60))
    claims = prove(
        f"def f(xs: list[int], ys: list[int], n: int):\n    assert len(xs) == len(ys) == 2\n{swaps}    xs[1] = ys[2]\n"
    )
    assert (claims["xs[1]"].verdict, claims["ys[2]"].verdict) == ("proved", "refuted")


def test_a_number_past_the_limit_costs_its_function(prove):
    claims = prove("def f(x: int):\n    x += 1\n    assert x < 0x" + "f" * 5000 + "\ndef g():\n    assert 1 < 2")
    assert [claim.reason for claim in claims.values()] == ["it has a number longer than the limit of 4000 digits", ""]


def test_a_module_that_its_package_replaces_shows_no_failure(write):
    swap = "import _heapq, sys\nsys.modules['kit.slow'] = _heapq\n"
    write("kit/slow.py", "def first(items: list[int]) -> int:\n    return items[0]\n")
    for text, verdict in (("", "refuted"), (swap, "open")):
        write("kit/__init__.py", text)
        assert [claim.verdict for claim in hornbeam.prove("kit").claims] == [verdict]


@pytest.mark.parametrize(
    ("package", "module"),
    [
        ("sys.modules[__name__ + '.slow'] = fast", ""),
        ("sys.modules[f'{__name__}.slow'] = fast", ""),
        ("sys.modules.setdefault('kit.slow', fast)", ""),
        ("sys.modules.update({'kit.slow': fast})", ""),
        ("from . import slow\nsys.modules['kit.slow'] = fast", ""),
        ("", "sys.modules[__name__] = fast"),
    ],
)
def test_an_import_of_a_replaced_module_shows_no_failure(write, package, module):
    imports = "import sys\nfrom . import fast\n"
    write("kit/__init__.py", f"{imports}{package}\n")
    write("kit/fast.py", "def size() -> int:\n    return 2\n")
    write("kit/slow.py", f"{imports}def size() -> int:\n    return 1\n{module}\n")
    write("use.py", "from kit.slow import size\ndef f():\n    assert size() == 2\n")
    assert [claim.verdict for claim in hornbeam.prove("use.py").claims] == ["open"]
