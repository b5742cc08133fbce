import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from builtins import dict as _Table
else:

    class _Table(dict):
        def place(self) -> int:
            return 0


class Plain:
    def __init__(self) -> None:
        self._parts = [1, 2]

    def second(self) -> int:
        return self._parts[1]  # proved


class Mapped(_Table):
    def __init__(self) -> None:
        self._parts = "ab"

    def by_base(self) -> str:
        return "a"[self.place()]  # proved

    def past_the_end(self) -> str:
        return "a"[self.place() + 1]  # refuted


_SEEN: dict[str, int] = defaultdict(int)
_REPLACED: dict[str, int] = defaultdict(int)


def _replace() -> None:
    global _REPLACED
    _REPLACED = {}


def seen(word: str) -> int:
    return _SEEN[word]  # proved


def replaced(word: str) -> int:
    _replace()
    return _REPLACED[word]  # refuted


class Groups:
    def __init__(self) -> None:
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._cleared: dict[str, list[int]] = defaultdict(list)
        self._counts: dict[str, int] = defaultdict(int)
        self.public: dict[str, list[int]] = defaultdict(list)

    def clear(self) -> None:
        self._cleared = {}

    def add(self, name: str) -> None:
        self._by_name[name].append(1)  # proved
        self.public[name].append(1)  # open

    def cleared(self, name: str) -> list[int]:
        return self._cleared[name]  # refuted

    def count(self, name: str) -> int:
        return self._counts[name]  # proved

    def a_lookup_adds_its_key(self) -> str:
        return "a"[len(self._counts)]  # open


def optional_key(table: dict[str, int], key: str | None) -> int:
    return table[key] if key in table else 0  # proved


def none_is_a_key(table: dict[str | None, int], key: str | None) -> int:
    return len(key) if key in table else 0  # refuted


def any_mapping(table: Mapping[str, int], key: str | None, other: str) -> int:
    return table[other] if key in table else 0  # refuted


@cache
def _pair() -> re.Pattern[str]:
    return re.compile(r"(?P<left>\w)=(\w)")


def compiled_first(text: str) -> None:
    if found := re.match(_pair(), text):
        print(found.groupdict()["left"], found[2])  # proved
