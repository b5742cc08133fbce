"""A `None` that the project itself brings in against an annotation, by a way that types do not follow."""

import bisect
import contextlib
import copy
import functools
import heapq
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol, TypedDict, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def _forgiving(function: F) -> F:
    @functools.wraps(function)
    def wrapper(*args: Any) -> Any:
        try:
            return function(*args)
        except ValueError:
            return None

    return wrapper


def _retried(times):
    def decorate(function):
        def wrapper(*args):
            for _ in range(times):
                try:
                    return function(*args)
                except ValueError:
                    pass

        return wrapper

    return decorate


def _passing(function):
    return lambda *args: function(*args)


def _blanking(function):
    def wrapper(n):
        return function(None)

    return wrapper


@_forgiving
def _parsed(text: str) -> int:
    return int(text)


@_retried(3)
def _retried_parse(text: str) -> int:
    return int(text)


@_passing
def _half(n: int) -> int | None:
    return None if n % 2 else n // 2


@_blanking
def _next_number(n: int) -> int:
    return n + 1  # open


def through_decorators(text: str, which: int) -> int:
    if which == 0:
        return _parsed(text) + 1  # refuted
    if which == 1:
        return _retried_parse(text) + 1  # refuted
    return _half(which) + 1  # refuted


def shout(source) -> str:
    return source().upper()  # open


def feed(sink) -> None:
    sink(None)


def _measure(text: str) -> int:
    return len(text)  # refuted


def through_callbacks() -> None:
    feed(_measure)
    shout(lambda: None)


def through_a_partial(table: dict[str, int]) -> int:
    return functools.partial(table.get, "a")() + 1  # refuted


class Named(Protocol):
    title: str

    def name(self) -> str: ...


class _Nameless:
    title = None

    def name(self):
        return None

    def __iter__(self):
        yield None


def _greet(named: Named, which: bool) -> str:
    if which:
        return named.title.upper()  # refuted
    return named.name().upper()  # refuted


def through_a_protocol(which: bool) -> str:
    return _greet(_Nameless(), which)


def _lengths(texts: Iterable[str]) -> list[int]:
    return [len(text) for text in texts]  # refuted


def through_an_iterable() -> list[int]:
    return _lengths(_Nameless())


def _running_total() -> Generator[int, int, None]:
    total = yield 0
    yield total + 1  # refuted


def _after(items: list[int]):
    result = yield from items
    yield result + 1  # refuted


def through_generators(items: list[int], which: bool) -> list[int]:
    return list(_running_total() if which else _after(items))


def by_rank(names: list[str]) -> list[str]:
    return sorted(names, key={"a": 1}.get)  # refuted


def by_second(rows: list[tuple[str, int | None]]) -> None:
    rows.sort(key=operator.itemgetter(1))  # refuted


def by_tuples(rows: list[tuple[int, int | None]]) -> list[tuple[int, int | None]]:
    return heapq.nsmallest(2, rows)  # refuted


class Session:
    def __init__(self) -> None:
        self._name: str = "a"
        self._count = 1

    def __getstate__(self):
        state = self.__dict__.copy()
        state["_name"] = None
        state["_count"] = 0
        return state

    def name(self) -> str:
        return self._name.upper()  # open

    def share(self) -> int:
        return 1 // self._count  # open


def copied() -> Session:
    return copy.copy(Session())


class _Blanks(defaultdict[str, int]):
    def __init__(self) -> None:
        super().__init__(lambda: None)


def through_factories(which: bool) -> int:
    if which:
        return _Blanks()["a"] + 1  # refuted
    counts: defaultdict[str, int] = defaultdict(int)
    counts.default_factory = lambda: None
    return counts["a"] + 1  # open


def through_groups(pattern: re.Pattern[str], text: str) -> list[int]:
    found = pattern.match(text)
    return [len(group) for group in found.groups()] if found else []  # open


class Lenient:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind, error, trace):
        return kind is ValueError


def parse_under(manager, text: str) -> int:
    with manager:
        return int(text)


def through_a_manager(text: str) -> int:
    return parse_under(Lenient(), text) + 1  # refuted


def _setting(name: str) -> str | None:
    return name if name.isupper() else None


SETTINGS = {"home": _setting("home"), "mode": "fast"}


def computed_entry() -> str:
    return SETTINGS["home"].upper()  # refuted


def written_entry() -> str:
    return SETTINGS["mode"].upper()  # proved


def any_entry() -> list[str]:
    return [SETTINGS[name].upper() for name in SETTINGS]  # refuted


class Card(TypedDict):
    title: str
    note: str | None


class Deck:
    """The display has a `None` already, so its own type does not change when the title gets one."""

    def __init__(self) -> None:
        self._title = "a"

    def _card(self):
        return {"title": self._title, "note": None}

    def heading(self) -> str:
        card: Card = self._card()
        return card["title"].upper()  # refuted

    def reset(self) -> None:
        self._title = None


def _if_any(function):
    return lambda count: function(count) if count else None


def _delegating(function):
    return _if_any(function)


@_delegating
def _doubled(count: int) -> int:
    return 2 * count


def through_two_decorators() -> int:
    return _doubled(0) + 1  # refuted


@functools.singledispatch
def _size(value) -> int:
    return 1


@_size.register
def _(value: str):
    return None


def dispatched() -> int:
    return _size("a") + 1  # open


@contextlib.contextmanager
def _quietly():
    try:
        yield
    except ValueError:
        return


@_quietly()
def _parsed(text: str) -> int:
    return int(text)


def under_a_manager(text: str) -> int:
    return _parsed(text) + 1  # refuted


def sought(limits: list[int], value: int | None) -> int:
    return bisect.bisect(limits, value)  # open


def sorted_rows(rows: list[list[int | None]]) -> object:
    return sorted(rows)  # refuted


def _added(total, item):
    return total + item  # refuted


def folded(items: list[int]) -> object:
    return functools.reduce(_added, items, None)
