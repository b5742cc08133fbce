import random
import re
from pathlib import Path

import pytest
from nikaia_programs import generated

import hornbeam
from hornbeam.frontends.nikaia import NikaiaProgram
from hornbeam.ir.interpreter import Interpreter
from hornbeam.ir.program import SourceError

HERE = Path(__file__).parent / "nikaia"
EXAMPLES = Path(__file__).parents[2] / "examples/nikaia"
ON, OFF = "prove-through-loops:on", "prove-through-loops:off"


def claims_of(path, **options):
    report = hornbeam.prove(path, proofs="proofs", **options)
    assert report.errors == []
    return report.claims


def unproved(path, **options):
    return [claim.text for claim in claims_of(path, **options) if claim.verdict in ("open", "refuted")]


def test_verdicts_and_near_misses():
    lines = (HERE / "verdicts.nika").read_text().splitlines()
    expected = {n: mark[1] for n, line in enumerate(lines, 1) if (mark := re.search(r"// (\w+)$", line))}
    claims = claims_of(HERE / "verdicts.nika", optimization=ON)
    ranked = sorted(claims, key=lambda claim: ["proved", "precondition", "open", "refuted"].index(claim.verdict))
    assert {claim.line: claim.verdict for claim in ranked if claim.line in expected} == expected
    assert claims_of(HERE / "verdicts.nika", optimization=ON, locked=True) == claims


def test_checks_go_through_loops_only_when_switched_on():
    assert unproved(EXAMPLES / "probe.nika", optimization=ON) == []
    assert "xs[at]" in unproved(EXAMPLES / "probe.nika", optimization=OFF)
    assert unproved(EXAMPLES / "counting.nika", optimization=OFF) == []
    assert unproved(EXAMPLES / "asserts.nika", optimization=OFF) == []


def test_a_table_loses_its_overflow_checks(write):
    source = (EXAMPLES / "table.nika").read_text()
    assert unproved(write("a.nika", source), optimization=ON) == []
    assert len(unproved(write("a.nika", source), optimization=OFF)) == 2
    doubling = source.replace("count += 1", "count += slots[at].count + 1")
    assert "slots[at].count += slots[at].count + 1" in unproved(
        write("b.nika", doubling), optimization=ON, budget=300_000
    )
    longer = source.replace("1T", "40_000P")
    assert unproved(write("c.nika", longer), optimization=ON, budget=300_000) == ["slots[at].sum += row"]


def test_a_sum_is_bounded_by_its_count(write):
    source = """struct Slot { count: i64, sum: i64 }
    fn f(rows: Vec[i32]) {
        let mut slots = [Slot { count: 0, sum: 0 }; 8]
        for row in rows {
            let mut slot = slots[row & 7]
            if slot.count < 1M { slot.count += 1; slot.sum += row }
        }
    }"""
    assert unproved(write("a.nika", source), optimization=ON) == []


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("", "", True),
        ("+= other.slots[at].count", "+= 2 * other.slots[at].count", False),  # only a split shows this
        ("Slot { count: 0", "Slot { count: 1P", False),  # each accumulator brings its own start
        ("    fn add(", "    pub fn add(", False),
        ("pub fn tabulate", "fn misuse(mut slot: Slot) { slot.add(1) }\npub fn tabulate", False),
        ("pub fn tabulate", "fn misuse() { elsewhere().add(1) }\npub fn tabulate", False),
    ],
)
def test_a_parallel_fold_is_proved_for_every_schedule(write, old, new, holds):
    write("nikaia.toml", '[build]\nuser-parallelism = "yes"')
    source = re.sub(r".*\.sum \+=.*", "", (EXAMPLES / "fold.nika").read_text()).replace(old, new)
    left = unproved(write("a.nika", source), optimization=ON, budget=None if holds else 400_000)
    assert left == [] if holds else "self.count += 1" in left


def test_rows_of_a_table_are_values(write, cli):
    write(
        "a.nika",
        """struct P { x: int, on: bool }
        impl P { fn bump(mut self) { self.x += 100 } }
        fn main() {
            let mut ps = [P { x: 1, on: true }, P { x: 2, on: false }]
            ps.push(ps[0]); ps[2].x = 3; ps.swap(0, 1); ps.insert(1, P { x: 4, on: false }); ps[3].bump()
            let mut first = ps[0]; first.x += 10
            for mut p in ps { p.on = !p.on }
            let copy = ps.clone(); ps.extend(copy); ps.remove(4); ps[4].x = 0
            for p in ps { print(f"{p.x}:{p.on} ") }
        }""",
    )
    assert cli("run", "--interpret", "a.nika")[1] == "12:true 4:true 1:false 103:false 0:true 1:false 103:false "


@pytest.mark.parametrize(("turns", "left"), [(16, []), (17, ["v < 131072"])])
def test_intervals_by_turn(write, turns, left):
    source = f"""fn f(on: Array[bool, 17]) {{ let mut v: int = 0
        for i in 0..<{turns} {{ v = v * 2 + if on[i] {{ 1 }} else {{ 0 }} }}
        assert(v < {2**turns}) }}"""
    assert [text for text in unproved(write("a.nika", source), strategies=["turns"]) if "<" in text] == left


def test_states_from_test_blocks_feed_guess_and_check(write):
    source = """
        fn squares(n: u8) {
            let mut i: int = 0
            let mut sum: int = 0
            while i < n { sum += 2 * i + 1; i += 1 }
            assert(sum != 1000001)
        }
    """
    assert "sum != 1000001" in unproved(write("a.nika", source), strategies=["guess"])
    assert "sum != 1000001" not in unproved(
        write("b.nika", source + 'test "t" { squares(30) }'), strategies=["guess"], budget=9_000_000
    )


def test_run(cli, snapshot):
    Path("tour.nika").write_text((HERE / "tour.nika").read_text())
    runs = [(2, "Zoë"), (3, ""), (-1, ""), ("x", ""), (1,), ("--call", "scale(4; by: 5)"), ("--call", "risky(9M)")]
    assert [cli("run", "--interpret", "tour.nika", *arguments) for arguments in runs] == snapshot


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("let x = (1 + ", "2:14: expected an expression, found `}`"),
        ("let x = 1 2", "2:11: expected the end of the statement, found `2`"),
        ("for i in 0..=3 { }", "2:11: `..` already includes its end"),
        ("let b = 1 < 2 < 3", "2:15: comparisons do not chain: join them with `&&`"),
        ("let b = n & 4 != 0", "2:9: a bit operation beside a comparison needs parentheses"),
        ("let x = 5u8", "2:9: `5u8` is not a number: there are no type suffixes"),
        ("let x: u8 = 256", "2:13: 256 does not fit in u8"),
        ("let x: i32 = n", "2:14: expected i32, found i64: narrow it with `as`"),
        ("let x = n + big", "2:9: u64 does not mix with a signed type: convert one side with `as`"),
        ("let x = n / 0", "2:9: this divides by zero"),
        ("let x = 1; f(x, x)", "2:5: this number is used both as i64 and as u64: give it a type"),
        ("n = 1", "2:1: `n` cannot be assigned, as it is not `mut`"),
        ("let x = y", "2:9: `y` is not defined"),
        ("if n { }", "2:4: expected bool, found i64"),
        ("f(1)", "2:1: in this call of `f`: no value for `big`"),
        ("break", "2:1: `break` is outside a loop"),
        pytest.param("n" + ".a" * 6000, "2:1: this chain is longer than the limit of 5000", id="chain"),
        pytest.param("(" * 6000, "2:1000: this nests deeper than the limit of 1000", id="nesting"),
        ("/* open", "2:1: this comment is never closed"),
    ],
)
def test_errors(write, body, message):
    [error] = hornbeam.prove(write("a.nika", f"fn f(n: int, big: u64) {{\n{body}}}")).errors
    assert f"{error.line}:{error.column}: {error.message}" == message


def test_damaged_programs_get_a_message(write):
    words = re.findall(r"\s+|\w+|.", (HERE / "tour.nika").read_text())
    rejected = 0
    for seed in range(150):
        rng, damaged = random.Random(seed), list(words)
        damaged[rng.randrange(len(words))] = rng.choice([*words, ""])
        try:
            NikaiaProgram(write("a.nika", "".join(damaged)), {})
        except SourceError:
            rejected += 1
    assert 30 < rejected < 150


def test_nothing_proved_fails_in_generated_programs(write):
    proved = failed = 0
    for seed in range(40):
        rng = random.Random(seed)
        path = write(f"{seed}.nika", generated(rng))
        claims = claims_of(path, optimization=ON, budget=40_000)
        safe = {(c.line, c.column, c.kind, c.text) for c in claims if c.verdict == "proved"}
        program = NikaiaProgram(path, {})
        interpreter, main = Interpreter(program.function), program.function(program.keys()[-1])
        for _ in range(60):
            values = [rng.choice([rng.randint(-3, 6), rng.randint(-3, 6), 2**63 - 1, -(2**63)]) for _ in "ab"]
            failure = interpreter.run(main, values, 3000).failure
            failed += failure is not None
            assert not failure or failure.site[:4] not in safe, (seed, values)
        proved += len(safe)
    assert proved > 60 and failed > 200
