"""What patches and the order of loading do to a module's variables."""

import pytest

import hornbeam

LIMITS = """
    SIZE = 4
    TABLE = {"a": 1}

    class Box:
        DEPTH = 2

    def _find(name: str) -> str | None:
        return name or None

    def use(n: int, name: str) -> object:
        return n // SIZE, n // Box.DEPTH, TABLE["a"], _find(name).upper()
"""


@pytest.mark.parametrize(
    ("patch", "unproved"),
    [
        ('mock.patch("app.limits.SIZE", 0)', "n // SIZE"),
        ('mock.patch(f"{limits.__name__}.SIZE")', "n // SIZE"),
        ('mock.patch.multiple("app.limits", SIZE=0)', "n // SIZE"),
        ('mock.patch.dict("app.limits.TABLE", clear=True)', 'TABLE["a"]'),
        ('fixture.patch.object(limits.Box, "DEPTH", new=0)', "n // Box.DEPTH"),
        ('fixture.setattr(limits.Box, "DEPTH", 0)', "n // Box.DEPTH"),
        ('fixture.setattr("app.limits.Box.DEPTH", 0)', "n // Box.DEPTH"),
        ('mock.patch("app.limits._find")', "_find(name)"),
    ],
)
def test_a_patched_variable_is_no_constant(write, patch, unproved):
    write("app/__init__.py", "")
    write("app/limits.py", LIMITS)
    write("app/test_limits.py", f"from unittest import mock\nfrom app import limits\ndef test(fixture):\n    {patch}\n")
    claims = hornbeam.prove("app/limits.py").claims
    assert {claim.text for claim in claims if claim.verdict != "proved"} == {unproved, "_find(name)"}


@pytest.mark.parametrize(
    "source",
    [
        "def keep(cls):\n    LATE.append(cls)\n    return cls\n@keep\nclass A: pass\nLATE = []",
        "class A:\n    def __init_subclass__(cls): LATE.append(cls)\nclass B(A): pass\nLATE = []",
        "def each():\n    yield LATE\nfound = list(each())\nLATE = []",
        "def start():\n    global LATE\n    LATE = []\ndef use(): return LATE\nuse()\nstart()",
        "def start():\n    global LATE\n    LATE = []\ndef use(): return LATE\nif __name__ == '':\n    start()\nuse()",
    ],
)
def test_a_global_that_is_read_too_early(prove, source):
    with pytest.raises(NameError):
        exec(source, {})
    assert prove(source)["LATE"].verdict != "proved"


def test_a_global_that_is_assigned_in_time(prove):
    assert not prove("def start():\n    global LATE\n    LATE = []\ndef use(): return LATE\nstart()\nuse()")


def test_code_that_is_not_yet_known_to_run_passes_on_no_none(prove):
    assert not prove("""
        def _shout(text: str) -> str:
            return text.upper()

        def _each(names, text: str | None):
            for name in names:
                if isinstance(name, int):
                    if text is None:
                        continue
                    _shout(text)

        def run() -> None:
            _each([1], "a")
    """)
