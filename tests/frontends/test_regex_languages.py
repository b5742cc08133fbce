"""What a group is said to hold is checked against real matches."""

import re
from itertools import product

import pytest

from hornbeam.frontends.python.cpython.regex_languages import texts_of_groups

TEXTS = ["".join(letters) for size in range(5) for letters in product("abAc", repeat=size)]


@pytest.mark.parametrize(
    ("pattern", "known"),
    [
        ("(a|bc)(b?)", {0, 1, 2}),
        ("([a-c])+([^a])", {1}),
        (r"^(a(b|c)?)\b", {0, 1, 2}),
        ("(a{2})(b*)", set()),
        (r"(a)(\1|b)", {1}),
        ("(?i)(a)", set()),
        ("(?i:(a))(b)", {2}),
        ("(?=(a))(a|b)", {0, 2}),
        ("(a)?(?(1)(b)|c)", {1}),
    ],
)
@pytest.mark.parametrize("encode", [str, str.encode])
def test_a_group_holds_only_the_texts_that_are_listed(pattern, known, encode):
    compiled = re.compile(encode(pattern))
    languages = texts_of_groups(compiled)
    assert set(languages) == known
    for found in filter(None, map(compiled.search, map(encode, TEXTS))):
        assert all(found[group] in (None, *texts) for group, texts in languages.items())
