import ast
import bisect
import datetime
import enum
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Color(enum.Enum):
    RED = "r"
    GREEN = "g"
    CRIMSON = "r"  # noqa: PIE796
    NONE = ""

    def __lt__(self, other: "Color") -> bool:
        return self.value < other.value


ALL = {Color.RED: 1, Color.GREEN: 2, Color.NONE: 3}
SOME = {Color.CRIMSON: 1, Color.GREEN: 2}
EACH = {color: 0 for color in Color}
SHRINKING = {Color.RED: 1, Color.GREEN: 2, Color.NONE: 3}
BY_NAME = {"RED": 1, "GREEN": 2, "NONE": 3}
BY_CLASS = {int: "i", Color: "c"}
NESTED = {"a": {"x": 1, "y": 2}, "b": {"x": 3}}
ESCAPES = {"n": "\n", "t": "\t"}
DAYS = "MTWTFSS"
_GROWING = {"default": 1}
PUBLIC = {"default": 1}


def by_member(color: Color) -> None:
    print(ALL[color], EACH[color], SOME[Color.RED], BY_NAME[color.name])  # proved
    print(SOME[color])  # refuted


def shrunk(color: Color) -> None:
    SHRINKING.pop(Color.RED, None)
    print(SHRINKING[color])  # refuted


def values_of_members(color: Color) -> None:
    print(Color.GREEN.value[0])  # proved
    print(color.value[0])  # refuted


def by_name(name: str) -> None:
    if name in Color.__members__:
        print(Color[name], Color["CRIMSON"])  # proved
    print(Color[name])  # refuted


def by_class(value: object) -> None:
    if type(value) in BY_CLASS:
        print(BY_CLASS[type(value)], BY_CLASS[int], BY_CLASS[Color])  # proved
    print(BY_CLASS[str])  # refuted


def register(name: str) -> None:
    _GROWING[name] = PUBLIC[name] = 2
    print(_GROWING["default"])  # proved


def public_table() -> None:
    print(PUBLIC["default"])  # open


def nested(name: str) -> None:
    if name in NESTED:
        print(NESTED[name]["x"])  # proved
        print(NESTED[name]["y"])  # refuted


def required(config: dict[str, int]) -> None:
    for name in ("a", "b"):
        if name not in config:
            raise ValueError(name)
    print(config["b"])  # proved
    print(config["c"])  # refuted


def equal_to_text(config: dict[str, Any], wanted: str | None) -> None:
    if config.get("a") == "x":
        print(config["a"])  # proved
    if config.get("b") == wanted:
        print(config["b"])  # refuted


def worked_out_twice(table: dict[str, int], text: str, at: int) -> None:
    if text.lower() in table:
        print(table[text.lower()])  # proved
    if text[at : at + 2] in table and f"-{text}" in table:
        print(table[text[at : at + 2]], table[f"-{text}"])  # proved
    if text.strip("a") in table:
        print(table[text.strip("b")])  # refuted


def changed_in_between(table: dict[str, int], text: str) -> None:
    if text[1:] in table:
        text = text[1:]
        print(table[text[1:]])  # refuted


def one_and_true(table: dict[str, int], number: int) -> None:
    number = 1
    table[str(number)] = 0
    number = True
    print(table[str(number)])  # refuted


def groups(text: str) -> None:
    if found := re.match(r"\\(?P<letter>[nt])(n|r)?", text):
        print(ESCAPES[found["letter"]], ESCAPES[found.group(1)])  # proved
    if found := re.match(r"(n|r)", text):
        print(ESCAPES[found[1]])  # refuted


def groups_in_any_case(text: str) -> None:
    if found := re.match(r"(?i:(n))", text):
        print(ESCAPES[found[1]])  # open


def named_groups(text: str) -> None:
    if found := re.match(r"(?P<word>\w+)(?P<rest>.*)", text):
        parts = found.groupdict()
        print(parts["word"][0])  # proved
        print(parts["rest"][0])  # refuted


def environment(hook: Callable[[], None]) -> None:
    if "HOME" in os.environ and len(sys.argv) > 1:
        print(os.environ["HOME"], sys.argv[1])  # proved
    if "HOME" in os.environ:
        hook()
        print(os.environ["HOME"])  # open
    if len(sys.argv) > 1:
        sys.argv = []
        print(sys.argv[1])  # open


def of_the_library(path: Path, day: datetime.date, call: ast.Call, other: ast.Call) -> None:
    print(path.suffix and path.suffix[0], DAYS[day.weekday()], "JFMAMJJASOND"[day.month - 1])  # proved
    if call.args:
        print(call.args[0])  # proved
        other.args = []
        print(call.args[0])  # open


def bisected(values: list[int], key: Callable[[int], int]) -> None:
    if at := bisect.bisect_right(values, 0, key=abs):
        print(values[at - 1])  # proved
    if at := bisect.bisect_right(values, 0, key=key):
        print(values[at - 1])  # open


def removing(table: dict[str, int], copy: dict[str, int]) -> None:
    for key in sorted(table):
        copy[key] = table[key]  # proved
    for key, value in list(table.items()):
        if value:
            del table[key]  # proved
    zeros = [key for key in table if not table[key]]
    for key in zeros:
        table.pop(key)  # proved


def removing_twice(table: dict[str, int]) -> None:
    keys = list(table)
    for key in keys:
        del table[key]  # proved
    for key in keys:
        del table[key]  # refuted


def removing_another(table: dict[str, int]) -> None:
    for key in list(table):
        print(table[key])  # refuted
        table.popitem()


def _drop(table: dict[str, int]) -> None:
    for key in list(table):
        del table[key]  # proved


def removing_in_a_callee(table: dict[str, int]) -> None:
    for key in list(table):
        print(table[key])  # refuted
        _drop(table)


def removing_under_an_inner_copy(table: dict[str, int]) -> None:
    for key in list(table):
        rest = list(table)
        table.pop(key, None)
        for other in rest:
            print(table[other])  # refuted


class Queue:
    def __init__(self) -> None:
        self.items: list[int] = []

    def is_empty(self) -> bool:
        return not self.items

    def first(self) -> int:
        return 0 if self.is_empty() else self.items[0]  # proved

    def second(self) -> int:
        return 0 if self.is_empty() else self.items[1]  # open


class Code(enum.IntEnum):
    _ignore_ = ("SPARE",)
    KNOWN = 0
    SPARE = 1

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return int.__new__(cls, value)


def made_up_members(number: int, is_named: bool) -> None:
    if is_named:
        print(Code["SPARE"])  # refuted
    print(["known", "spare"][Code(number)])  # refuted
