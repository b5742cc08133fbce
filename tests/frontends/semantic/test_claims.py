"""In claims.txt a comment lists the claims of its line, and a line with no comment has none."""

from collections import defaultdict
from pathlib import Path

import pytest
from semantic_projects import programs_in, project_of

PROGRAMS = programs_in(Path(__file__).with_name("claims.txt"))


@pytest.mark.parametrize("title", PROGRAMS)
def test_claims(title, tmp_path):
    project = project_of(tmp_path, program=PROGRAMS[title])
    module = project.module(tmp_path / "program.py")
    listed = defaultdict(list)
    for function in module.functions:
        for claim in project.claims(function):
            listed[claim.site.line].append(claim.site.kind.value + ":caught" * claim.is_caught)
    lines = enumerate(module.lines, 1)
    assert [(line, listed[n]) for n, line in lines if listed[n] != line.partition("#")[2].split()] == []


def test_a_package_has_the_modules_that_it_imports_from_as_variables(tmp_path):
    (tmp_path / "pkg").mkdir()
    source = "from .loader import load\n\ndef f():\n    return loader, missing\n"
    project = project_of(tmp_path, **{"pkg/__init__": source, "pkg/loader": "def load(): ..."})
    function = project.module(tmp_path / "pkg/__init__.py").functions[1]
    assert [claim.site.text for claim in project.claims(function)] == ["missing"]
