import json
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TextIO

KEPT: list[Any] = []


class Cached:
    def __init__(self, name: str, norm: Callable[[str], str]) -> None:
        self.name = name
        self.norm = norm
        self.count = 0

    def __hash__(self) -> int:
        self.count = 1
        return hash(self.norm(self.name))


def hashing_keeps_the_table(table: dict[Cached, int], key: Cached) -> int:
    key.count = 0
    if key in table:
        print(table[key])  # proved
    return 1 // (1 - key.count)  # refuted


def printing(values: list[int]) -> None:
    for i in range(len(values)):
        sys.stderr.write("next")
        sys.stdout.flush()
        print(values[i])  # proved


def _made(hook: Callable[[], None]) -> dict[str, int]:
    found = {"a": 1}
    hook()
    found["b"] = 2
    return found


def _shown() -> dict[str, int]:
    found = {"a": 1}
    KEPT.append(found)
    return found


def _kept_by_a_generator() -> dict[str, int]:
    found = {"a": 1}
    KEPT.append(found.pop(key) for key in "a")
    return found


def new_results(hook: Callable[[], None]) -> None:
    made, shown, kept = _made(hook), _shown(), _kept_by_a_generator()
    hook()
    print(made["b"])  # proved
    print(shown["a"])  # open
    print(kept["a"])  # open


def keywords(hook: Callable[..., None], **options: int) -> None:
    options.setdefault("a", 1)
    hook(**options)
    print(options["a"])  # proved
    hook(options)
    print(options["a"])  # open


def untyped(text: str) -> None:
    data = json.loads(text)
    if "a" in data and "b" in data:
        print(data["a"])  # proved
    data["c"] = 1
    print(data["c"])  # proved


def untyped_and_changed(data: Any, other: Any) -> None:
    if "a" in data:
        del other["a"]
        print(data["a"])  # refuted


def untyped_number(data: Any, number: int) -> None:
    if number in data:
        print(data[number])  # refuted


def untyped_may_be_an_iterator(data: Any) -> None:
    if "a" in data:
        assert "a" in data  # open


def _refuse(values: list[int], least: int, report: Callable[[], str]) -> None:
    if len(values) < least:
        raise ValueError(report())


def validated(values: list[int], report: Callable[[], str]) -> int:
    _refuse(values, 2, report)
    print(values[1])  # proved
    return values[2]  # refuted


def _cleared_on_error(values: list[int], is_bad: bool) -> None:
    if is_bad:
        values.clear()
        raise ValueError


def _swallowing(values: list[int], is_bad: bool) -> None:
    try:
        _cleared_on_error(values, is_bad)
    except ValueError:
        pass


def effects_of_errors(values: list[int], is_bad: bool) -> None:
    if values:
        _cleared_on_error(values, is_bad)
        print(values[0])  # proved


def effects_of_caught_errors(values: list[int], is_bad: bool) -> None:
    if values:
        try:
            _cleared_on_error(values, is_bad)
        finally:
            print(values[0])  # refuted


def effects_of_swallowed_errors(values: list[int], is_bad: bool) -> None:
    if values:
        _swallowing(values, is_bad)
        print(values[0])  # refuted


def a_list_is_no_dictionary(values: list[Any], table: dict[str, Any], others: list[int]) -> None:
    if "a" in table and others:
        values.clear()
        print(table["a"])  # proved
        print(others[0])  # open


class Owner:
    def __init__(self, hook: Callable[[object], None]) -> None:
        self._stack = [0]
        self._spare: list[int] = []
        hook(None)
        self._shared = self._also = [0]
        self.touch()
        hook(None)

    def touch(self) -> None:
        self._spare.clear()
        self._also.clear()

    def top(self) -> int:
        return self._stack[-1]  # proved

    def shared(self) -> int:
        return self._shared[-1]  # refuted


class Early:
    def __init__(self, hook: Callable[[object], None]) -> None:
        hook(self)
        self._stack = [0]
        hook(None)
        self._stack.clear()
        hook(None)
        self._stack.append(1)

    def top(self) -> int:
        return self._stack[-1]  # open


def writing(values: list[int], out: TextIO) -> None:
    for i in range(len(values)):
        out.write("next")
        print(values[i])  # proved


class Options(Mapping[str, int]):
    def __init__(self) -> None:
        self.asked = 0

    def __getitem__(self, name: str) -> int:
        self.asked = 1
        return 0

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def inherited_get(values: list[int], options: Options) -> None:
    options.asked = 0
    if values and options.get("a") == 0:
        print(values[0])  # proved
        print(1 // (1 - options.asked))  # refuted


class Lazy:
    def __init__(self, load: Callable[[], int]) -> None:
        self._load = load
        self._known: dict[str, int] = {}

    def _ensure(self, name: str) -> None:
        if name not in self._known:
            self._known[name] = self._load()

    def forget(self) -> None:
        self._known.clear()

    def get(self, name: str, other: str) -> int:
        self._ensure(name)
        print(self._known[name])  # proved
        self._ensure(other)
        return self._known[name]  # open


class FallingBack:
    def __init__(self) -> None:
        self._values = [1]

    @property
    def size(self) -> int:
        self._values.clear()
        raise AttributeError

    @property
    def step(self) -> int:
        if self._values:
            raise AttributeError
        return 1

    def __getattr__(self, name: str) -> int:
        return 0

    def first(self) -> int:
        return self.size + self._values[0] if self._values else 0  # refuted

    def share(self) -> int:
        return 10 // self.step  # refuted


class Loading:
    def __init__(self) -> None:
        self._pending = [1]

    def __getattr__(self, name: str) -> int:
        self._loaded = sum(self._pending)
        self._pending.clear()
        return self._loaded

    def first(self) -> int:
        return self._loaded + self._pending[0] if self._pending else 0  # refuted


class LoadingMore(Loading):
    def __init__(self) -> None:
        super().__init__()
        self._step: int = 2

    def last(self) -> int:
        return self._step + self._pending[-1] if self._pending else 0  # proved
