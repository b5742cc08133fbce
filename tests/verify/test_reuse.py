"""After an edit, the findings that are taken over from the cache must be those of a run without it."""

from pathlib import Path

import pytest

import hornbeam
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.verify.file import FileVerifier

FILES = {
    "shop/__init__.py": "",
    "shop/_text.py": """
def first(text: str, at: int) -> str:
    return text[at]


def width(text: str) -> int:
    return len(text)


def spoil(items: list[int]) -> None:
    tidy(items)


def tidy(items: list[int]) -> None:
    pass


def step(count: int) -> int:
    return count


def start() -> int:
    return 0
""",
    "shop/main.py": """
import os

from shop._text import first, spoil, start, step, width


class Ring:
    def __init__(self) -> None:
        self._slots = [0] * 4
        self._head = 0

    def turn(self) -> None:
        self._head = (self._head + 1) % len(self._slots)

    def top(self) -> int:
        return self._slots[self._head]


def initials(text: str) -> list[str]:
    return [first(text, at) for at in range(len(text))]


def last(text: str) -> str:
    return text[width(text) - 1] if text else ""


def kept(items: list[int]) -> int:
    if not items:
        return 0
    spoil(items)
    return items[0]


def process(names: list[str]) -> str:
    at = os.getpid()
    return names[at]


def total(items: list[int]) -> int:
    at = result = 0
    while at < len(items):
        result += items[at]
        at += 1
    return result


def share(count: int) -> int:
    return 10 // start() if count == 3 else 0


def down(count: int) -> int:
    return step(count)
""",
}

EDITS = {
    "lines above": ("shop/main.py", "import os\n", "import os\n\nLIMIT = 3\n"),
    "lines above a callee": ("shop/_text.py", "def first", "# a note\n\n\ndef first"),
    "a comment": ("shop/main.py", "names[at]", "names[at]  # by process"),
    "a line that is silenced": ("shop/main.py", "names[at]", "names[at]  # hornbeam: ignore"),
    "what a caller passes": ("shop/main.py", "range(len(text))", "range(len(text) + 1)"),
    "a new caller": (
        "shop/main.py",
        "def last",
        "def ninth(text: str) -> str:\n    return first(text, 9)\n\n\ndef last",
    ),
    "what a callee returns": ("shop/_text.py", "return len(text)", "return len(text) + 1"),
    "what a callee's callee changes": ("shop/_text.py", "    pass", "    items.clear()"),
    "another method": ("shop/main.py", "% len(self._slots)", "% 5"),
    "a new writer": (
        "shop/main.py",
        "    def top",
        "    def skip(self) -> None:\n        self._head = 9\n\n    def top",
    ),
    "what a counterexample runs": ("shop/_text.py", "return 0", "return 1"),
    "a new recursion": (
        "shop/_text.py",
        "    return count",
        "    from shop.main import down\n\n    return down(count)",
    ),
    "a callee that is gone": ("shop/_text.py", "def width", "def breadth"),
}


@pytest.fixture
def verified(monkeypatch):
    """The functions with claims that were not taken over."""
    names, verify = [], FileVerifier._verify

    def noted(self, key, proposals):
        findings = verify(self, key, proposals)
        names.extend({claim.function for claim in findings.claims})
        return findings

    monkeypatch.setattr(FileVerifier, "_verify", noted)
    return names


def edited(write, verified, name):
    for path, text in FILES.items():
        write(path, text)
    before = hornbeam.prove("shop", jobs=1).claims
    path, old, new = EDITS[name]
    assert FILES[path].count(old) == 1
    Path(path).write_text(Path(path).read_text().replace(old, new))
    verified.clear()
    return before, hornbeam.prove("shop", jobs=1).claims


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gives_the_findings_of_a_run_without_the_cache(write, verified, monkeypatch, name):
    before, after = edited(write, verified, name)
    assert "total" not in verified
    locked = hornbeam.prove("shop", jobs=1, locked=True)
    assert after == locked.claims and not locked.differences
    monkeypatch.setenv("HORNBEAM_CACHE_DIR", "")
    assert before != after == hornbeam.prove("shop", jobs=1, proofs="other.proofs").claims


def test_moving_code_verifies_nothing_again(write, verified):
    _, after = edited(write, verified, "lines above")
    assert verified == []
    assert next(claim.reason for claim in after if claim.function == "process").count("at line 36") == 1


def test_files_that_imports_connect_are_typed_once_however_they_are_named(write, monkeypatch):
    read, run = [], Analysis.run
    monkeypatch.setattr(Analysis, "run", lambda self: (read.append(len(self.names.modules)), run(self)))
    for name, text in {"a.py": "import c, e\n", "b.py": "", "c.py": "", "d.py": "", "e.py": ""}.items():
        write(name, f"{text}assert True\n")
    assert [claim.file for claim in hornbeam.prove(".", jobs=1).claims] == ["a.py", "b.py", "c.py", "d.py", "e.py"]
    assert read == [3, 1, 1]
