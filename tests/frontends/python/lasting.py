import enum
import re
from collections.abc import Callable
from types import MappingProxyType

DEFAULTS = {"a": 1, "b": 2}
VIEW = MappingProxyType({"a": []})
_COUNTS = [0] * 256
_CUT = [0] * 256


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 2


def count(data: bytes, hook: Callable[[object], None]) -> None:
    for byte in data:
        hook(VIEW)
        _COUNTS[byte] += 1  # proved
        print(VIEW["a"])  # proved
        print(_CUT[byte])  # open


def cut(part: slice) -> None:
    _CUT[part] = []


def counter(hook: Callable[[object], None]) -> None:
    calls = [0]
    state = {"n": 0}
    spent = [0]

    def step() -> None:
        calls[0] += state["n"]  # proved
        spent.clear()

    hook(step)
    print(spent[0])  # open


class Tally:
    def __init__(self) -> None:
        self._by_side = {side: 0 for side in Side}
        self._totals = {"hits": 0, "misses": 0}
        self._shown = {"hits": 0}
        self.public = {"hits": 0}

    def reset(self, extra: dict[str, int]) -> dict[str, int]:
        self._totals = {"hits": 0}
        self._totals.update(extra)
        return self._shown

    def note(self, side: Side, hook: Callable[[], None]) -> None:
        for _ in range(2):
            hook()
            self._by_side[side] += self._totals["hits"]  # proved

    def misses(self) -> int:
        return self._totals["misses"]  # refuted

    def shown(self) -> int:
        return self._shown["hits"]  # open

    def hits(self) -> int:
        return self.public["hits"]  # open


def merged(given: dict[str, int]) -> None:
    print({**DEFAULTS, **given}["a"], dict(DEFAULTS, **given)["b"])  # proved
    print({**DEFAULTS, **given}["c"])  # refuted


def same_keys(table: dict[str, int], name: str) -> None:
    doubled = {key: 2 * value for key, value in table.items()}
    by_side = {side: 0 for side in Side}
    if name in table:
        print(doubled[name], by_side[Side.RIGHT])  # proved
        print({key: 0 for key in table if key}[name])  # refuted


def filled_texts(text: str) -> None:
    for word in [part.strip() for part in text.split(",") if part.strip()]:
        print(word[0])  # proved
    for word in filter(None, text.split(",")):
        print(word[0])  # proved
    for word in [part.strip() for part in text.split(",") if part]:
        print(word[0])  # refuted


def found(text: str) -> None:
    for word in re.findall("[a-z]+", text):
        print(word[0])  # proved
    for match in re.finditer("a", text):
        print(text[match.start()])  # proved
        print(text[match.end()])  # refuted


def found_group(text: str) -> None:
    for word in re.findall("a(b*)", text):
        print(word[0])  # refuted


def number_or_list(value: int | list[int]) -> None:
    if len(value) > 0:
        print(value[0])  # proved
        print(value[1])  # refuted


class Failure(Exception):
    def message(self) -> object:
        return self.args[0] if self.args else None  # proved

    def reset(self) -> object:
        if self.args:
            super().__init__()
            return self.args[0]  # open
        return None


def _checksum(code: str) -> int:
    return sum(ord(code[i]) for i in range(9))  # proved


def _longer_checksum(code: str) -> int:
    return sum(ord(code[i]) for i in range(10))  # refuted


def is_valid(code: str) -> bool:
    return len(code) == 9 and _checksum(code) == _longer_checksum(code)


class Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._size = len(text)

    def _is_done(self) -> bool:
        return self._at >= self._size

    def skip(self) -> None:
        self._at += 1

    def peek(self) -> str:
        return "" if self._is_done() else self._text[self._at]  # proved

    def peek_further(self) -> str:
        return "" if self._is_done() else self._text[self._at + 1]  # refuted


class Numbered(str, enum.Enum):  # noqa: UP042 (its values are "1" and "2")
    FIRST = enum.auto()
    SECOND = enum.auto()


class Partial(enum.Enum):
    FIRST = enum.auto()
    if len(__name__) > 100:
        RARE = enum.auto()
    LAST = enum.auto()


def converted(member: Numbered) -> int:
    return {1: 0, 2: 0}[member.value]  # refuted


def absent() -> Partial:
    return Partial["RARE"]  # refuted


def shifted() -> int:
    return 1 // (Partial.LAST.value - 2)  # refuted


def unnamed(name: str) -> int:
    return Partial.__members__.get(name).value  # refuted


def through_locals() -> int:
    state = {"n": 0}

    def read() -> int:
        return state["n"]  # open

    locals()["state"].clear()
    return read()
