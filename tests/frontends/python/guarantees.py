from collections.abc import Callable


class Ring:
    def __init__(self, size: int) -> None:
        if size < 1:
            raise ValueError(size)
        self._cells = [0] * size
        self._at = 0

    def put(self, value: int, then: Callable[[], None]) -> int:
        self._cells[self._at] = value  # proved
        self._at = (self._at + 1) % len(self._cells)  # proved
        then()
        return self._cells[self._at]  # proved


class Noisy:
    """It calls out while its cursor is past the end."""

    def __init__(self) -> None:
        self._cells = [0]
        self._at = 0

    def step(self, then: Callable[[], object]) -> None:
        self._at += 1
        then()
        self._at = 0

    def current(self) -> int:
        return self._cells[self._at]  # refuted


def calls_back() -> None:
    noisy = Noisy()
    noisy.step(noisy.current)


class Shown:
    """It formats itself while its cursor is past the end."""

    def __init__(self) -> None:
        self._cells = [0]
        self._at = 0

    def step(self) -> str:
        self._at += 1
        text = f"{self}"
        self._at = 0
        return text

    def __str__(self) -> str:
        return str(self._cells[self._at])  # refuted


class Base:
    def __init__(self) -> None:
        self._parts = 2

    def share(self, total: int) -> int:
        return total // self._parts  # refuted


class Resetting(Base):
    def reset(self) -> None:
        self._parts = 0


class Built:
    def __init__(self, rows: int) -> None:
        self._prepare(max(rows, 1))

    def _prepare(self, rows: int) -> None:
        self._rows = [0] * rows

    def first(self) -> int:
        return self._rows[0]  # proved


class Longer(Built):
    def __init__(self) -> None:
        super().__init__(3)
        self._name = "longer"

    def initial(self) -> str:
        return self._name[0]  # proved


class Undone:
    """An error leaves the count ahead of the list."""

    def __init__(self) -> None:
        self._items: list[int] = []
        self._count = 0

    def add(self, text: str) -> None:
        self._count += 1
        self._items.append(int(text))

    def last(self) -> int:
        return self._items[self._count - 1] if self._count else 0  # refuted


def after_an_error() -> int:
    undone = Undone()
    try:
        undone.add("x")
    except ValueError:
        pass
    return undone.last()


def _skip(text: str, at: int) -> int:
    while at < len(text) and text[at] == " ":  # proved
        at += 1
    return at


def _word(text: str, at: int) -> int:
    at = _skip(text, at)
    return _word(text, at + 1) if at < len(text) and text[at] != ";" else at  # proved


def words(text: str) -> int:
    return _word(text, 0)


def _inner(values: list[int], at: int) -> int:
    return values[at]  # refuted


def one_caller_is_careless(values: list[int], at: int) -> int:
    if 0 <= at < len(values):
        return _inner(values, at)
    return _inner(values, 0)


def by_key(values: list[int]) -> list[int]:
    return sorted(range(len(values)), key=lambda at: values[at])  # proved


def _joined(left: list[int], right: list[int]) -> list[int]:
    return right + left


def shuffled(xs: list[int]) -> list[int]:
    if len(xs) <= 1:
        return list(xs)
    result = _joined(shuffled(xs[:1]), shuffled(xs[1:]))
    assert len(result) == len(xs)  # proved
    return result


class Shrunk:
    """Calls that have no model are handed the containers that it owns."""

    def __init__(self) -> None:
        self._removed = [0, 0]
        self._deleted = [0, 0]

    def shrink(self, at) -> None:
        self._removed.remove(at)
        del self._deleted[at]

    def removed(self) -> int:
        return self._removed[1]  # refuted

    def deleted(self) -> int:
        return self._deleted[1]  # refuted
