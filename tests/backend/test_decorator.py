import math
import subprocess
import sys
import traceback
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Annotated

import native_programs
import numpy as np
import pytest
from annotated_types import Gt
from numpy.typing import NDArray

import hornbeam
from hornbeam.decorator import compiling

MASK = 0xFF
TABLE = (3, 1, 4, 1, 5, 9, 2, 6, 5, 3)


class Malformed(Exception):
    pass


@hornbeam.native
def total(xs: np.ndarray, start: int = 0) -> int:
    for i in range(len(xs)):
        start += xs[i]
    return start


@hornbeam.native
def pick(xs: NDArray[np.int32], i: int) -> int:
    return xs[i]


@hornbeam.native
def _neighbour(xs: NDArray[np.int64], i: int) -> int:
    return xs[i + 1]


@hornbeam.native
def fill(out: NDArray[np.uint8], value: int) -> None:
    for i in range(len(out)):
        out[i] = value


def verdicts(function, kind):
    return [check.verdict for check in function.checks if check.kind == kind]


def test_sums_are_exact_and_their_checks_go_where_they_cannot_fail():
    @hornbeam.native
    def plain_sum(xs: np.ndarray) -> int:
        return sum(xs)

    assert plain_sum(np.full(300, 255, np.uint8)) == 76500
    assert verdicts(plain_sum, "overflow") == ["proved"]
    with pytest.raises(OverflowError):
        plain_sum(np.array([2**62, 2**62]))
    assert verdicts(plain_sum, "overflow") == ["refuted"]
    assert total(np.arange(5)) == 10 and verdicts(total, "index") == ["proved"]


def test_a_check_that_stays_raises_at_its_line():
    assert pick(np.arange(3, dtype=np.int32), -1) == 2
    with pytest.raises(IndexError, match=r"at line \d+ of test_decorator.py: return xs\[i\]") as raised:
        pick(np.arange(3, dtype=np.int32), 3)
    frame, [check] = traceback.extract_tb(raised.tb)[-1], pick.checks
    assert (frame.name, frame.line, frame.lineno) == ("pick", "return xs[i]", check.line)
    assert (check.kind, check.verdict, check.removed) == ("index", "refuted", False) and "fails on" in check.reason


def test_an_inferred_precondition_never_changes_what_happens():
    @hornbeam.native
    def steps(xs: NDArray[np.int64]) -> int:
        return sum(_neighbour(xs, i) > xs[i] for i in range(len(xs) - 1))

    assert steps(np.array([1, 2, 1, 3])) == 2
    assert all(check.removed for check in steps.checks if check.kind in ("index", "requires"))
    assert _neighbour(np.arange(3), -2) == 2
    with pytest.raises(IndexError):
        _neighbour(np.arange(3), 2)


def test_preconditions_are_checked_on_entry():
    @hornbeam.native
    def share(n: int, parts: Annotated[int, Gt(0)]) -> int:
        assert n >= 0
        return n // parts

    assert share(7, parts=2) == 3 and verdicts(share, "division") == ["proved"]
    for arguments in [(7, 0), (-1, 2)]:
        with pytest.raises(AssertionError):
            share(*arguments)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pick(np.arange(3), 0), TypeError, "1-dimensional array of int32, not a 1-dimensional one of int64"),
        (lambda: pick(np.arange(3, dtype=">i4"), 0), TypeError, "one of >i4"),
        (lambda: pick([1, 2], 0), TypeError, "`xs` must be a NumPy array, not list"),
        (lambda: pick(np.zeros(9, np.uint8)[1:].view(np.int32), 0), ValueError, "aligned"),
        (lambda: pick(np.arange(3, dtype=np.int32), 1.0), TypeError, "`i` must be int, not float"),
        (lambda: pick(np.arange(3, dtype=np.int32), 2**63), OverflowError, "`i` does not fit in 64 bits"),
        (lambda: pick(np.arange(3, dtype=np.int32)), TypeError, "missing a required argument: 'i'"),
        (lambda: total(np.zeros((2, 2, 2), np.int64)), TypeError, "`start`, which holds both an int and a 2-dim"),
        (lambda: total(np.zeros(2, complex)), TypeError, "complex128"),
        (lambda: fill(np.frombuffer(b"ab", np.uint8), 1), ValueError, "`out` is read-only"),
        (lambda: fill(np.zeros(2, np.uint8), 256), OverflowError, "integer overflow"),
    ],
)
def test_arguments_are_checked(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_arguments_are_taken_as_python_takes_them():
    frozen = np.frombuffer(bytes([1, 2]), np.uint8)
    assert [total(frozen), total(frozen, np.int32(4)), total(start=True, xs=frozen)] == [3, 7, 4]


def test_arguments_may_overlap():
    @hornbeam.native
    def chase(words: NDArray[np.int64], raw: bytearray) -> int:
        assert len(words) > 1 and len(raw) > 1
        words[0] = 1
        raw[1] = 1
        return words[words[0]]

    assert chase(np.array([0, 7]), bytearray(2)) == 7
    with pytest.raises(IndexError):
        chase(np.frombuffer(memory := bytearray(16), np.int64), memory)


def test_an_argument_past_the_assumed_length_gets_every_check():
    @hornbeam.native
    def cube(xs: NDArray[np.uint8]) -> int:
        return len(xs) * len(xs) * 2

    assert cube(np.zeros(3, np.uint8)) == 18 and set(verdicts(cube, "overflow")) == {"proved"}
    with pytest.raises(OverflowError):
        cube(np.zeros(2**31, np.uint8))  # never touched, so it takes no memory


def test_results_and_scratch_space():
    @hornbeam.native
    def everything(data: bytes, given: NDArray[np.float32]):
        grid, out, found = np.zeros((2, len(data)), dtype=np.int16), bytearray(), []
        for k, byte in enumerate(data):
            grid[k % 2][k] = (byte + TABLE[k % 10]) & MASK
            out.append(byte // 2)
            found.append((k, byte > 1))
        given[0] = 0.1
        return grid, bytes(out), found, given, given[0], None if len(data) else 1

    floats = np.zeros(1, np.float32)
    grid, *rest = everything(bytes([1, 255]), floats)
    assert grid.dtype == np.int16 and grid.tolist() == [[4, 0], [0, 0]]
    assert (
        rest == [bytes([0, 127]), [(0, False), (1, True)], floats, float(np.float32(0.1)), None] and rest[2] is floats
    )


def test_whole_arrays():
    @hornbeam.native
    def spread(xs: np.ndarray, grid: np.ndarray) -> int:
        grid[:] = np.int64(max(xs) - xs.min())
        xs.fill(grid.size)
        return xs[0]

    grid = np.zeros((2, 3))
    assert spread(np.array([4, -1, 2], np.int8), grid) == 6 and grid.tolist() == [[5.0] * 3] * 2
    with pytest.raises(ValueError):
        spread(np.zeros(0, np.int8), grid)


def test_floats_do_what_cpython_does():
    def mixed(which: int, x: float, y: float) -> float:
        if which < 3:
            return x**y if which == 0 else math.sqrt(x) if which == 1 else math.log(x)
        if which < 6:
            return math.exp(x) if which == 3 else math.sin(x) if which == 4 else math.copysign(x, y)
        return (round(x) + math.floor(y)) / 3 if which == 6 else math.pow(x, y)

    def outcome(function, *arguments):
        try:
            result = function(*arguments)
        except (ArithmeticError, ValueError) as error:
            return type(error)
        return ValueError if isinstance(result, complex) else repr(result)

    compiled, values = hornbeam.native(mixed), [0.0, -0.0, 0.5, 2.5, -3.0, 1e9, 2.0**61, math.inf, math.nan]
    for arguments in product(range(8), values, values):
        assert outcome(compiled, *arguments) == outcome(mixed, *arguments), arguments


def test_raise_and_recursion():
    @hornbeam.native
    def depth(n: int) -> int:
        if n < 0:
            raise Malformed("negative")
        return 0 if n == 0 else depth(n - 1) + 1

    assert depth(500) == 500
    with pytest.raises(Malformed, match="^negative$"):
        depth(-1)
    with pytest.raises(RecursionError):
        depth(10**9)


def test_what_a_turn_allocates_is_freed(write):
    script = """
        import hornbeam, resource
        @hornbeam.native
        def churn(n: int) -> int:
            found = 0
            for i in range(n):
                scratch = [i] * 10_000
                found ^= scratch[i % 10_000]
            return found
        churn(1)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert churn(20_001) == 20_000 and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.5 * before
    """
    subprocess.run([sys.executable, write("churn.py", script)], check=True)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("return len({1: 2})", "a dictionary or set"),
        ("print(n)", "`print`"),
        ("try:\n        return 1\n    finally:\n        pass", "`try`"),
        ("return helper(n)", "`helper`, which is not `@hornbeam.native`"),
        ("return counter", "the global `counter`, which is not a constant"),
        ("return xs[n, 1:]", r"`xs\[n, 1:\]`, with a 1-dimensional array of int64 and a tuple of 2,"),
        ("return np.fft.fft(xs)", "the call of `np.fft.fft`"),
        ("out.append(n)", "resizing `out`"),
        ("yield n", "a generator"),
    ],
)
def test_a_construct_that_cannot_be_compiled_is_named(write, body, named):
    source = f"""import hornbeam, numpy as np
counter = 0
def helper(n: int) -> int:
    global counter
    counter += 1
    return n
@hornbeam.native
def f(n: int, xs: np.ndarray, out: bytearray):
    {body}
"""
    exec(compile(source, str(write("odd.py", source).resolve()), "exec"), module := {})
    with pytest.raises(hornbeam.NativeError, match=f"odd.py:[89]: .*{named}.* cannot be compiled\n"):
        module["f"](1, np.arange(3), bytearray())


KERNEL = """
    import sys, hornbeam
    STEP = int(sys.argv[1])
    @hornbeam.native
    def spread(data: bytes) -> int:
        out, at = bytearray(2 * len(data)), 0
        for byte in data:
            out[at + 1] = byte
            at += 2
        return at + STEP
    result = spread(b"abc")
    loaded = [f"hornbeam.{x}" in sys.modules for x in ("certify", "ir")]
    print(result, {c.verdict for c in spread.checks}, *loaded)
"""


def test_the_cache_is_used_only_while_all_is_as_it_was(write):
    def run(step):
        return subprocess.run([sys.executable, path, str(step)], capture_output=True, text=True, check=True).stdout

    path = write("my kernel.py", KERNEL)
    assert [run(1), run(1), run(2)] == [
        f"{n} {{'proved'}} {cold} {cold}\n" for n, cold in [(7, True), (7, False), (8, True)]
    ]
    [cached] = Path("__pycache__").glob("*.hornbeam")
    cached.write_bytes(cached.read_bytes()[:-9] + bytes(9 * [1]))
    assert run(2) == "8 {'proved'} True True\n"
    path.write_text(path.read_text().replace("at + STEP", "at - STEP"))
    assert run(2).startswith("4 ")


def test_prove_writes_the_proofs_that_the_decorator_replays(write):
    path = write("kernel.py", KERNEL.replace("int(sys.argv[1])", "1"))
    assert {(claim.kind, claim.verdict) for claim in hornbeam.prove(path).claims} == {
        ("index", "proved"),
        ("overflow", "proved"),
    }
    assert hornbeam.prove(path, locked=True).differences == []
    path.write_text("import subprocess; subprocess.Popen = None  # so no solver can start\n" + path.read_text())
    assert subprocess.run([sys.executable, path], capture_output=True, text=True).stdout.startswith("7 {'proved'} ")


def test_prove_follows_the_calls_of_a_decorated_function(write):
    path = write(
        "kernel.py",
        """
        import hornbeam

        @hornbeam.native
        def count(n: int) -> int:
            total = 0
            for _ in range(n):
                total += 1
            return total

        @hornbeam.native
        def at(data: bytes, n: int) -> int:
            return data[count(n)]

        @hornbeam.native
        def down(n: int) -> int:
            return 0 if n <= 0 else down(n - 1)
        """,
    )
    report = hornbeam.prove(path)
    is_proved = {(claim.function, claim.kind): claim.verdict == "proved" for claim in report.claims}
    assert report.errors == [] and is_proved["down", "terminates"] and not is_proved["at", "index"]


def test_generated_functions_agree_with_cpython(monkeypatch):
    monkeypatch.setattr(compiling, "BUDGET", 60_000)
    counts = Counter()
    assert [message for seed in range(8) for message in native_programs.disagreements(seed, counts)] == []
    assert min(counts[name] for name in ("raised", "returned", "removed", "kept")) > 10


def test_the_manuals_example_runs(write):
    manual = (Path(__file__).parents[2] / "docs/native.md").read_text()
    subprocess.run([sys.executable, write("example.py", manual.split("```python\n")[1].split("```")[0])], check=True)


@hornbeam.native
def deposit(balances: NDArray[np.int64], keys: bytes, amount: int) -> None:
    for key in keys:
        balances[key] += amount


@pytest.mark.parametrize("sign", [1, -1])
def test_an_update_that_overflows_leaves_the_element_as_it_was(sign):
    balances = np.array([0, sign * (2**63 - 8)])
    with pytest.raises(OverflowError):
        deposit(balances, bytes([0, 1, 0, 1, 0, 0]), sign * 5)
    assert balances.tolist() == [sign * 10, sign * (2**63 - 3)]
