from collections import defaultdict
from collections.abc import Callable


class Sized:
    def __init__(self):
        self._values = {}
        self._sizes = {}

    def __setitem__(self, key: str, value):
        self._values[key] = value
        self._sizes[key] = 1

    def __delitem__(self, key: str):
        del self._values[key]  # refuted
        del self._sizes[key]  # proved


class Register:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._rows: list[float] = []

    def add(self, name: str) -> None:
        self._places[name] = len(self._rows)
        self._rows.append(0.0)

    def row(self, name: str) -> float:
        return self._rows[self._places[name]] if name in self._places else 0.0  # proved

    def next_row(self, name: str) -> float:
        return self._rows[self._places[name] + 1] if name in self._places else 0.0  # refuted


class HalfRemoved:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._ages: dict[str, int] = {}

    def add(self, name: str) -> None:
        self._ages[name] = 1
        self._names.add(name)

    def forget(self, name: str) -> None:
        self._ages.pop(name, None)

    def ages(self) -> list[int]:
        return [self._ages[name] for name in self._names]  # refuted


class Interrupted:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._ages: dict[str, int] = {}

    def add(self, name: str, age: Callable[[], int]) -> None:
        self._names.add(name)
        self._ages[name] = age()

    def age(self, name: str) -> int:
        return self._ages[name] if name in self._names else 0  # open


class Point:
    def __init__(self) -> None:
        self.x = 0

    def __hash__(self) -> int:
        return self.x


class ByPoint:
    def __init__(self) -> None:
        self._seen: set[Point] = set()
        self._counts: dict[Point, int] = {}

    def add(self, point: Point) -> None:
        self._counts[point] = 1
        self._seen.add(point)

    def count(self, point: Point) -> int:
        return self._counts[point] if point in self._seen else 0  # open


class Unbound:
    def __init__(self) -> None:
        self._names: dict[str, int] = {}
        self._ages: dict[str, int] = {}

    def merge(self, more: dict[str, int]) -> None:
        dict.update(self._names, more)

    def age(self, name: str) -> int:
        return self._ages[name] if name in self._names else 0  # refuted


class Formatted:
    def __init__(self) -> None:
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._ages: dict[str, int] = {}

    def show(self) -> str:
        return "%(total)s" % self._counts

    def age(self, name: str) -> int:
        return self._ages[name] if name in self._counts else 0  # open
