"""Score Hornbeam, and CrossHair if asked, on Python files whose claim lines end in `# holds` or `# fails`.

Every counterexample is run in CPython, and must raise on its line.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

import hornbeam


def labels(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {number: match[1] for number, line in lines if (match := re.search(r"# (holds|fails)\s*$", line))}


def raises_on(path, call, line):
    scope = {"__name__": "labelled"}
    exec(compile(path.read_text(), str(path), "exec"), scope)
    try:
        eval(call, scope)
    except Exception as error:
        return any(f.filename == str(path) and f.lineno == line for f in traceback.extract_tb(error.__traceback__))
    return False


def hornbeam_verdicts(path, verbose):
    with tempfile.TemporaryDirectory() as folder:
        report = hornbeam.prove(path, proofs=Path(folder, "proofs"))
    for error in report.errors:
        print(error, file=sys.stderr)
    by_line = defaultdict(list)
    for claim in report.claims:
        by_line[claim.line].append(claim.verdict)
        if claim.counterexample and not raises_on(path, claim.counterexample.call, claim.line):
            by_line[claim.line].append("false counterexample")
        if verbose and claim.verdict == "open":
            print(f"{path.name}:{claim.line} {claim.text}: {claim.reason}", file=sys.stderr)
    order = ("false counterexample", "refuted", "open", "proved", "precondition")
    return {line: min(verdicts, key=order.index) for line, verdicts in by_line.items()}


def crosshair_verdicts(path, seconds):
    """CrossHair confirms or refutes a whole function, so a confirmation counts for each of its lines."""
    command = [sys.executable, "-m", "crosshair", "check", "--analysis_kind=asserts", "--report_all"]
    output = subprocess.run(
        [*command, f"--per_condition_timeout={seconds}", path], capture_output=True, text=True
    ).stdout
    starts = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.startswith("def ")] + [10**6]
    verdicts = {}
    for number, level, message in re.findall(r":(\d+): (\w+): (.*)", output):
        if level == "error":
            verdicts[int(number)] = "refuted"
        elif message.startswith("Confirmed"):
            end = next(start for start in starts if start > int(number))
            verdicts |= {line: "proved" for line in labels(path) if int(number) <= line < end}
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="files or folders")
    parser.add_argument("--crosshair", type=float, metavar="SECONDS", help="also run CrossHair, this long a function")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    files = [file for path in options.paths for file in (sorted(path.glob("*.py")) if path.is_dir() else [path])]
    tools = {"Hornbeam": lambda path: hornbeam_verdicts(path, options.verbose)}
    if options.crosshair:
        tools["CrossHair"] = lambda path: crosshair_verdicts(path, options.crosshair)
    print("| tool | `holds` lines proved | `fails` lines refuted | wrong | seconds |\n|---|---|---|---|---|")
    for name, verdicts_of in tools.items():
        counts, start = Counter(), time.perf_counter()
        for path in files:
            began = time.perf_counter()
            verdicts = verdicts_of(path)
            if options.verbose and time.perf_counter() - began > 2:
                print(f"{path.name}: {time.perf_counter() - began:.1f} s", file=sys.stderr)
            for line, label in labels(path).items():
                counts[label] += 1
                counts[label, verdicts.get(line)] += 1
            counts["false"] += list(verdicts.values()).count("false counterexample")
        wrong = counts["holds", "refuted"] + counts["fails", "proved"] + counts["false"]
        proved, refuted = (
            f"{counts['holds', 'proved']} of {counts['holds']}",
            f"{counts['fails', 'refuted']} of {counts['fails']}",
        )
        print(f"| {name} | {proved} | {refuted} | {wrong} | {time.perf_counter() - start:.0f} |")


if __name__ == "__main__":
    main()
