"""Ways in which an object or a class changes that no plain assignment shows."""

from dataclasses import dataclass, field


class Shown:
    def __init__(self) -> None:
        self._n = 0
        self.name = str(self)
        self._n = 1

    def __str__(self) -> str:
        return str(1 // self._n)  # refuted


class Bare:
    _size = 0

    def __init__(self) -> None:
        self._size = 1

    @classmethod
    def blank(cls) -> "Bare":
        return cls.__new__(cls)

    def share(self) -> int:
        return 1 // self._size  # refuted


class Reloaded:
    def __init__(self, text: str) -> None:
        self._count = 0
        self._count = abs(int(text)) + 1

    def reload(self, text: str) -> None:
        self.__init__(text)

    def share(self) -> int:
        return 1 // self._count  # open


class Cleared:
    def __init__(self) -> None:
        self._items, self._at = [0], 0
        self._total = 1

    def clear(self) -> None:
        self.__init__()

    def share(self) -> int:
        return 1 // self._total  # proved


@dataclass
class Derived:
    n: int
    _twice: int = field(init=False)

    def __post_init__(self) -> None:
        self._twice = 2 * self.n

    def zero(self) -> int:
        if self._twice > 0:
            self.n = 0
            self.__post_init__()
            return 1 // self._twice  # refuted
        return 0


class _Sum:
    def add(self, n: int) -> int:
        return 10 // n  # refuted

    __add__ = add


def add_both() -> int:
    return _Sum().add(2) + (_Sum() + 0)


class Stack:
    def __init__(self) -> None:
        self._matched = [1]
        self._named = [1]

    def matched(self) -> int:
        return self._matched[0]  # open

    def named(self) -> int:
        return self._named[0]  # open


def drain(stack: Stack) -> None:
    getattr(stack, "_named", []).clear()
    match stack:
        case Stack(_matched=items):
            items.clear()


def _muted(cls):
    for name in ["width"]:
        setattr(cls, name, lambda self: 0)
    return cls


def _registered(cls):
    return cls


@_muted
class Pen:
    def width(self) -> int:
        return 1


@_registered
class Brush:
    def breadth(self) -> int:
        return 1


def pen_strokes() -> int:
    return 1 // Pen().width()  # refuted


def brush_strokes() -> int:
    return 1 // Brush().breadth()  # proved


class Stored:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __set__(self, instance, value):
        setattr(instance, self.name, value)


class Box:
    depth = Stored()

    def __init__(self) -> None:
        self._depth = 1

    def share(self) -> int:
        return 1 // self._depth  # open


class Closed:
    def rate(self) -> int:
        return 0


class Opened:
    def rate(self) -> int:
        return 1

    def close(self) -> int:
        self.__class__ = Closed
        return 1 // self.rate()  # refuted


class Options:
    limit: int

    def update(self, given: dict[str, int]) -> int:
        self.limit = 1
        self.__dict__.update(given)
        return 1 // self.limit  # open


class Announced:
    """It is shown only once it is complete, so the error before that leaves no object behind."""

    def __init__(self, size: int) -> None:
        if size < 1:
            raise ValueError(size)
        self._size = size
        print(self)

    def __repr__(self) -> str:
        return str(100 // self._size)  # proved


class Singleton:
    _only = None

    def __new__(cls, size: int):
        if cls._only is None:
            cls._only = super().__new__(cls)
        return cls._only

    def __init__(self, size: int) -> None:
        self._parts = size
        if size == 0:
            raise ValueError(size)

    def share(self) -> int:
        return 100 // self._parts  # open


class Annotated(Exception):
    def annotate(self, note: str) -> None:
        self.args = (note,)

    def first(self) -> object:
        return self.args[0]  # refuted
