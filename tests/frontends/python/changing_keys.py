"""Keys that change, and the lookups that no subscript shows."""

from collections import OrderedDict, defaultdict
from dataclasses import dataclass


@dataclass(unsafe_hash=True)
class Cell:
    row: int


class Tag:
    def __init__(self, name: str) -> None:
        self._name = name
        self.uses = 0

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tag) and self._name == other._name


def unchanged(table: dict[Cell, int], cell: Cell) -> int:
    return table[cell] if cell in table else 0  # proved


def changed_elsewhere(table: dict[Tag, int], tag: Tag) -> int:
    if tag not in table:
        return 0
    tag.uses += 1
    return table[tag]  # proved


def _move(cell: Cell) -> None:
    cell.row += 1


def moved() -> int:
    cell = Cell(1)
    table = {cell: 1}
    _move(cell)
    return table[cell]  # open


def moved_inside_a_tuple() -> None:
    cell = Cell(1)
    key = (cell, 1)
    seen = {key}
    cell.row = 2
    seen.remove(key)  # open


def the_stored_one_is_moved() -> int:
    stored, wanted = Cell(1), Cell(1)
    table = {stored: 1}
    if wanted not in table:
        return 0
    stored.row = 2
    return table[wanted]  # refuted


def grown_inside_a_tuple() -> int:
    row: tuple[int, list[int]] = (1, [])
    rows: list[tuple[int, list[int]]] = [(1, [])]
    if row not in rows:
        return 0
    row[1].append(1)
    return rows.index(row)  # refuted


def formats(table: dict[str, int], which: int) -> str:
    if which == 0:
        return "%(a)s of 100%%" % {"a": 1}  # proved
    if "name" in table:
        return "%(name)s" % table  # proved
    return "%(name)s" % table  # refuted


def a_computed_format(template: str) -> str:
    return (template + "%(b)s") % {"a": 1}  # refuted


def pairs(text: str) -> dict[str, str]:
    return dict(part.split("=") for part in text.split(","))  # refuted


def triples(rows: list[tuple[int, int, int]]) -> OrderedDict[int, int]:
    return OrderedDict(rows)  # open


def added_pairs(table: dict[int, int], rows: list[list[int]]) -> None:
    table.update(rows)  # refuted


def without_a_factory() -> int:
    counts: defaultdict[str, int] = defaultdict()
    return counts["a"]  # refuted


def by_an_untyped_index(at) -> int:
    chosen = [(1, 2), (3, 4)][at]
    return chosen[1]  # open


def by_an_untyped_number(at) -> int:
    chosen = [(1, 2), (3, 4)][at - 1]
    return chosen[1]  # proved


def _digest(entry: "Entry") -> int:
    return hash(f"{entry}")


class Label:
    def __init__(self) -> None:
        self._text = ""

    def lengthen(self) -> None:
        self._text += "!"

    def text(self) -> str:
        return self._text


class Entry:
    def __init__(self) -> None:
        self._label = Label()

    def __str__(self) -> str:
        return self._label.text()

    def digest(self) -> int:
        return _digest(self)

    __hash__ = digest

    def rename(self) -> None:
        self._label.lengthen()


def hashed_through_helpers(entry: Entry) -> int:
    table = {entry: 1}
    entry.rename()
    return table[entry]  # open


def changed_while_inside(entry: Entry) -> None:
    table = {entry: 1}
    entry.rename()
    for key in list(table):
        del table[key]  # open


def filled_by_a_format(which: int) -> None:
    names: defaultdict[str, str] = defaultdict(str)
    "{} {}".format(names, which)
    assert not names  # proved
    if which == 0:
        "{name}".format_map(names)
        assert not names  # refuted
    elif which == 1:
        "{0[0][name]}".format([names])
        assert not names  # refuted
    elif which == 2:
        "%(name)s" % names
        assert not names  # refuted
    else:
        "text".translate(names)
        assert not names  # refuted
