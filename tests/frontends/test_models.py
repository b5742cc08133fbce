"""Every entry of the table of models is run against the real function, on seeded inputs."""

import ast
import copy
import pkgutil
import re
from collections import Counter, OrderedDict, deque
from datetime import date, datetime
from random import Random

import pytest

from hornbeam.frontends.python.models import MODELS
from hornbeam.frontends.python.models.model import blank, occurrences

RUNS = 400
LETTERS = "aaab  ,,\n\tßİ1²é\x1c"
CODECS = ["utf-8", "utf8", "UTF-8", "ascii", "latin-1", "utf-16", "idna", "unicode_escape"]
ERRORS = {"empty": (IndexError, KeyError, ValueError), "value": ValueError}
NUMBERS = {
    "start",
    "end",
    "stop",
    "maxsplit",
    "count",
    "width",
    "lo",
    "hi",
    "n",
    "k",
    "b",
    "x",
    "item",
    "value",
    "number",
}


def text(random, kind=str, longest=6):
    made = "".join(random.choices(LETTERS, k=random.randint(0, longest)))
    return made if kind is str else kind(made.encode())


def numbers(random):
    return [random.randint(0, 4) for _ in range(random.randint(0, 5))]


def receiver(random, name):
    owner = name.rpartition(".")[0]
    if owner in ("str", "bytes"):
        kinds = [bytes, bytearray] if owner == "bytes" or f"bytes.{name[4:]}" not in MODELS else []
        return text(random, random.choice(kinds + [str] * 2 * (owner == "str")))
    kinds = {
        "list": [list, tuple, deque],
        "deque": [deque, lambda items: deque(items, 3)],
        "set": [set, frozenset],
        "dict": [dict.fromkeys, Counter, OrderedDict.fromkeys],
        "builtins.int": [lambda _: random.randint(-9, 300)],
        "datetime.date": [lambda _: date.fromordinal(random.randint(1, 999))],
        "datetime.datetime": [lambda _: datetime.fromordinal(random.randint(1, 999))],
        "re.Pattern": [lambda _: re.compile(random.choice([",", "(a)|b", ""]))],
    }
    return random.choice(kinds.get(owner, [sorted]))(numbers(random))


def argument(random, name, parameter, own):
    kind = type(own) if isinstance(own, str | bytes | bytearray) else str
    if parameter in NUMBERS or (parameter == "length" or parameter == "a" and name.startswith(("math", "random"))):
        return random.uniform(-3, 3) if name in ("math.floor", "math.ceil") else random.randint(-3, 7)
    choices = {
        "encoding": CODECS, "errors": ["strict", "strict", "ignore"], "byteorder": ["big"], "signed": [False, True],
        "keepends": [False, True], "last": [False, True], "flags": [0], "form": ["NFC", "NFKD"], "format": ["<HB", ""],
        "pattern": [",", "(a)|b", ""], "character": LETTERS, "bytes": [b"", b"\xff", b"\1\0"],
        "path": ["", "a/b.c", "/", ".a", "a/"], "fillchar": ["-" if kind is str else b"-"],
    }  # fmt: skip
    if parameter in choices:
        return random.choice(choices[parameter])
    if parameter == "parts":
        return [text(random, kind, 2) for _ in range(random.randint(0, 3))]
    if parameter in ("a", "iterable", "items", "population", "other"):
        return sorted(numbers(random))
    return text(random, kind, 6 if parameter in ("string", "text", "s") else 2)


def real_function(name, own):
    owner, _, method = name.rpartition(".")
    return (
        getattr(type(own), method, None)
        if owner in ("str", "bytes", "list", "deque", "set", "dict")
        else pkgutil.resolve_name(name)
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_model_holds_of_the_real_function(name):
    model, random, returned = MODELS[name], Random(name), 0
    spec = ast.parse(f"lambda {model.parameters}: 0", mode="eval").body.args
    defaults = eval(f"lambda {model.parameters}: locals()")
    for _ in range(RUNS):
        own = receiver(random, name)
        given = spec.args[: random.randint(len(spec.args) - len(spec.defaults), len(spec.args))]
        values = [own if each.arg == "self" else argument(random, name, each.arg, own) for each in given]
        keywords = {each.arg: argument(random, name, each.arg, own) for each in spec.kwonlyargs}
        if not (function := real_function(name, own)):
            continue
        names = defaults(*values, **keywords) | {"blank": blank, "occurrences": occurrences}
        earlier = copy.deepcopy(names)
        try:
            names["result"] = function(*values, **keywords)
        except Exception as error:
            if model.claim and isinstance(error, ERRORS[model.claim[0]]):
                assert not eval(model.claim[1], earlier), (values, error)
            continue
        returned += 1
        for condition in model.ensures:
            at_return = re.sub(
                r"before\((len\(\w+\))\)", lambda found, then=earlier: repr(eval(found[1], then)), condition
            )
            assert eval(at_return, names), (condition, earlier, names["result"])
        unchanged = [each.arg for each in given if each.arg != model.changes]
        assert [names[each] for each in unchanged] == [earlier[each] for each in unchanged]
        assert not model.is_new or all(names["result"] is not value for value in values if type(value) is not frozenset)
    assert returned > RUNS // 50
