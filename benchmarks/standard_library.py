"""Run `hornbeam prove` on this Python's standard library, without its tests: speed, memory, and what stays open."""

import json
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

LEFT_OUT = {"test", "tests", "idle_test", "site-packages"}


def peak_mebibytes(process):
    """Of the largest process, sampled: the solvers are children of the workers, which `getrusage` would miss."""
    root, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in [root, *root.children(recursive=True)]))
        time.sleep(0.2)
    return peak >> 20


def main():
    root = Path(sysconfig.get_path("stdlib"))
    files = [path for path in sorted(root.rglob("*.py")) if LEFT_OUT.isdisjoint(path.relative_to(root).parts)]
    lines = sum(path.read_bytes().count(b"\n") for path in files)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hornbeam", "prove", "--format", "json", "--proofs", f"{folder}/proofs"]
        start = time.perf_counter()
        with open(f"{folder}/report", "wb") as output:
            peak = peak_mebibytes(subprocess.Popen([*command, *sys.argv[1:], *files], stdout=output))
        seconds = time.perf_counter() - start
        report = json.loads(Path(folder, "report").read_bytes())
    print(f"{len(files)} files, {lines} lines, {seconds:.0f} s, {lines / seconds:.0f} lines a second, peak {peak} MiB")
    for error in report["errors"]:
        print("error:", error)
    for kind, total in Counter(claim["kind"] for claim in report["claims"]).most_common():
        verdicts = Counter(claim["verdict"] for claim in report["claims"] if claim["kind"] == kind)
        print(f"{kind}: {total} claims, {verdicts['proved'] / total:.1%} proved", dict(verdicts))
    reasons = [re.sub(r"`.*`|\d+", "_", c["reason"]) for c in report["claims"] if c["verdict"] == "open"]
    for reason, count in Counter(reasons).most_common(14):
        print(f"{count:6} {reason}")
    for claim in report["claims"]:
        if claim["verdict"] == "refuted":
            print("refuted:", Path(claim["file"]).name, claim["line"], claim["text"], claim["counterexample"]["call"])


if __name__ == "__main__":
    main()
