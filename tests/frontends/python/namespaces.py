"""Attributes and globals that change, or get their first value, where no assignment to them shows it."""

import sys

limit = 1
settings: list[int]

if sys.platform == "no such platform":
    PAGE = 4096


class Gauge:
    def __init__(self) -> None:
        self._level = 1


def through_a_saved_dict() -> int:
    gauge = Gauge()
    fields = gauge.__dict__
    gauge._level = 1
    fields["_level"] = 0
    return 1 // gauge._level  # refuted


def through_a_declared_dict() -> int:
    gauge = Gauge()
    fields: dict[str, int] = vars(gauge)
    fields["_level"] = 1
    gauge._level = 0
    return 1 // fields["_level"]  # refuted


class View:
    def __init__(self, fields: dict[str, int]) -> None:
        self.__dict__ = fields
        self.size = 1


def through_a_given_dict() -> int:
    fields: dict[str, int] = {}
    view = View(fields)
    view.size = 1
    fields["size"] = 0
    return 1 // view.size  # open


def load() -> None:
    global table
    table = [1]


def before_it_is_loaded() -> int:
    return len(table)  # open


def only_declared() -> int:
    return len(settings)  # noqa: F821  # open


def on_another_platform() -> int:
    return PAGE  # open


def misspelt() -> int:
    return limt  # noqa: F821  # open


class _Empty:
    size = 0


def _replacing(cls):
    return _Empty


@_replacing
class Replaced:
    size = 4


class _Resetting(type):
    def __init__(cls, *parts):
        cls.width = 0


class Reset(metaclass=_Resetting):
    width = 4


def _clear(cls, name):
    setattr(cls, name, 0)


def _clearing(cls):
    _clear(cls, "depth")
    return cls


@_clearing
class Cleared:
    depth = 4


def _registered(cls):
    return cls


@_registered
class Kept:
    HEIGHT = 4


def members_of_classes(which: int) -> int:
    if which == 0:
        return 1 // Replaced.size  # refuted
    if which == 1:
        return 1 // Reset.width  # refuted
    if which == 2:
        return 1 // Cleared.depth  # refuted
    return 1 // Kept.HEIGHT  # proved
