"""Inputs for the interpreter: made at random, made smaller, and written down."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

from hornbeam.ir.program import Object, Shape, ShapeKind
from hornbeam.logic.evaluation import ArrayValue

MAX_LENGTH = 2_000_000
_FEW_ITEMS = 12


def sequence(shape: Shape, items: list[Any]) -> Object:
    (length, _), (field, element), *columns = shape.parts
    members = zip(columns, element.parts, strict=False)
    table = {column.name: [item.fields[member.name] for item in items] for (column, _), (member, _) in members}
    return Object({length.name: len(items), field.name: items, **table})


def present(shape: Shape, content: Any) -> Any:
    """An optional that holds `content`."""
    box = shape.parts[0][0].name
    return Object({box: content}) if box else content


def within(shape: Shape, number: int) -> int:
    return min(max(number, number if shape.low is None else shape.low), number if shape.high is None else shape.high)


def _plainest(shape: Shape) -> int:
    """Zero, or for a character the letter a."""
    return within(shape, ord("a") if (shape.low, shape.high) == (ord(" "), ord("~")) else 0)


def plain(shape: Shape, length: int, number: int) -> Any:
    """A value whose outermost sequences have this length, and whose integers are all this number."""
    if shape.kind == ShapeKind.SEQUENCE:
        return sequence(shape, [plain(shape.parts[1][1], 1, number) for _ in range(length)])
    if shape.kind == ShapeKind.MAP:
        return ArrayValue(plain(shape.parts[1][1], length, number))
    if shape.kind == ShapeKind.RECORD:
        return Object({field.name: plain(part, length, number) for field, part in shape.parts})
    return (
        within(shape, number)
        if shape.kind == ShapeKind.INT
        else {ShapeKind.BOOL: bool(number), ShapeKind.OPTIONAL: None}.get(shape.kind, ...)
    )


class Generator:
    """Small values, and those next to the function's constants, where bugs live."""

    def __init__(self, constants: Sequence[int]) -> None:
        self.random = Random(0)
        self.constants = constants or [0]

    def inputs(self, shapes: Sequence[Shape], attempt: int) -> list[Any]:
        random = self.random
        self._size = min(1 + attempt // 8, random.choice((3, 6, 12, 40)))
        self._length = random.randint(0, min(self._size, 8)) if random.random() < 0.5 else None
        self._lowest = random.choice((0, 1, -self._size))
        self._plain = False
        self._made: dict[Shape, Object] = {}
        return [self._value(shape) for shape in shapes]

    def _value(self, shape: Shape) -> Any:
        random = self.random
        if shape.kind == ShapeKind.INT:
            if self._plain:  # a table as it is before its first use
                return within(shape, 0)
            if random.random() < 0.2:
                return within(shape, random.choice(self.constants) + random.choice((-1, 0, 0, 1)))
            number = random.randint(self._lowest, max(self._size, 1))
            return within(shape, number + _plainest(shape))
        if shape.kind == ShapeKind.BOOL:
            return random.random() < 0.5
        if shape.kind == ShapeKind.OPTIONAL:
            return None if random.random() < 0.3 else present(shape, self._value(shape.parts[0][1]))
        if shape.kind == ShapeKind.OPAQUE:
            return ...
        if shape.kind == ShapeKind.MAP:
            cells: ArrayValue = plain(shape, 0, 0)
            for key in range(min(self._size + 2, 5)):
                cells = cells.write(within(shape.parts[0][1], key), self._value(shape.parts[1][1]))
            return cells
        if shape in self._made and random.random() < 0.1:
            return self._made[shape]
        if shape.kind == ShapeKind.RECORD:
            made = Object({field.name: self._value(part) for field, part in shape.parts})
        else:
            length = random.randint(0, min(self._size, 8)) if self._length is None else self._length
            was_plain, self._plain = self._plain, self._plain or random.random() < 0.15
            items = [self._value(shape.parts[1][1]) for _ in range(length)]
            self._plain = was_plain
            made = sequence(
                shape, sorted(items) if shape.parts[1][1].kind == ShapeKind.INT and random.random() < 0.3 else items
            )
        self._made[shape] = made
        return made


def shrink(inputs: list[Any], shapes: Sequence[Shape], still_fails: Callable[[list[Any]], bool | None]) -> list[Any]:
    """Simpler inputs that fail alike. `still_fails` gives None when it has had enough."""
    whole = Shape(ShapeKind.RECORD, tuple((_Slot(str(n)), shape) for n, shape in enumerate(shapes)))  # type: ignore[misc]
    current = Object({str(n): value for n, value in enumerate(inputs)})
    while True:
        for candidate in _simpler(current, whole):
            answer = still_fails(list(candidate.fields.values()))
            if answer is None:
                return list(current.fields.values())
            if answer:
                current = candidate
                break
        else:
            return list(current.fields.values())


class _Slot:
    def __init__(self, name: str) -> None:
        self.name = name


def _simpler(value: Any, shape: Shape) -> Iterator[Any]:
    if shape.kind == ShapeKind.INT:
        goal = _plainest(shape)
        distance = value - goal
        while distance:
            yield value - distance
            distance = -(-distance // 2) if distance < 0 else distance // 2
    elif shape.kind == ShapeKind.BOOL and value:
        yield False
    elif shape.kind == ShapeKind.OPTIONAL and value is not None:
        box, inner = shape.parts[0]
        yield from (present(shape, part) for part in _simpler(value.fields[box.name] if box.name else value, inner))
    elif shape.kind == ShapeKind.MAP:
        cell, cut = shape.parts[1][1], len(value.cells)
        while cut:
            starts = range(0, len(value.cells), cut)
            yield from (value._replace(cells=value.cells[:n] + value.cells[n + cut :]) for n in starts)
            cut //= 2
        for key, old in value.cells:
            yield from (value.write(key, new) for new in _simpler(old, cell))
        for default in _simpler(value.default, cell):
            yield ArrayValue(default, tuple(pair for pair in value.cells if pair[1] != default))
    elif shape.kind == ShapeKind.RECORD:
        for field, part in shape.parts:
            old = value.fields[field.name]
            for new in _simpler(old, part):  # an object that is passed twice stays one object
                shared = isinstance(old, Object)
                yield Object(
                    {n: new if n == field.name or (shared and v is old) else v for n, v in value.fields.items()}
                )
    elif shape.kind == ShapeKind.SEQUENCE:
        items, element = value.fields[shape.parts[1][0].name], shape.parts[1][1]
        if element.kind == ShapeKind.INT and len(items) > 1 and set(items) != {plain := _plainest(element)}:
            yield sequence(shape, [plain] * len(items))
        cut = len(items)
        while cut:
            yield sequence(shape, items[:-cut])
            cut //= 2
        if element.kind == ShapeKind.INT and len(items) > _FEW_ITEMS:
            yield from (sequence(shape, simpler) for simpler in _simpler_numbers(items, element))
        for position, item in enumerate(items if len(items) <= _FEW_ITEMS else ()):
            yield sequence(shape, items[:position] + items[position + 1 :])
            yield from (
                sequence(shape, [*items[:position], new, *items[position + 1 :]]) for new in _simpler(item, element)
            )


def _simpler_numbers(items: list[int], element: Shape) -> Iterator[list[int]]:
    """Too many to try one by one, so equal ones change together."""
    distinct = list(dict.fromkeys(items))
    if len(distinct) > 1:
        yield from ([number] * len(items) for number in (min(distinct), max(distinct)))
    for old in distinct[:_FEW_ITEMS]:
        for new in _simpler(old, element):
            yield [new if item == old else item for item in items]


def to_json(inputs: list[Any], shapes: Sequence[Shape]) -> list[Any]:
    """By position, so that renaming changes nothing. A sequence is `[count, item]` runs; `{"same": n}` an alias.

    A map is its default, then `[key, cell]` pairs.
    """
    seen: dict[Object, int] = {}

    def write(value: Any, shape: Shape) -> Any:
        if shape.kind == ShapeKind.OPTIONAL:
            box, inner = shape.parts[0]
            return None if value is None else write(value.fields[box.name] if box.name else value, inner)
        if shape.kind == ShapeKind.MAP:
            cell = shape.parts[1][1]
            return [write(value.default, cell), *([key, write(part, cell)] for key, part in value.cells)]
        if not isinstance(value, Object):
            return 0 if value is ... else value
        if value in seen:
            return {"same": seen[value]}
        if shape.kind == ShapeKind.RECORD:
            data = [write(value.fields[field.name], part) for field, part in shape.parts]
        else:
            data = []
            for item in [write(item, shape.parts[1][1]) for item in value.fields[shape.parts[1][0].name]]:
                if data and data[-1][1] == item:
                    data[-1][0] += 1
                else:
                    data.append([1, item])
        seen[value] = len(seen)
        return data

    return list(map(write, inputs, shapes))


def from_json(data: Any, shapes: Sequence[Shape]) -> list[Any] | None:
    """None unless the data are values of these shapes."""
    seen: list[tuple[Object, Shape]] = []
    room = 4 * MAX_LENGTH

    def read(value: Any, shape: Shape) -> Any:
        nonlocal room
        room -= 1
        if room < 0:
            raise ValueError
        if shape.kind == ShapeKind.OPAQUE:
            return ...
        if shape.kind == ShapeKind.OPTIONAL:
            return None if value is None else present(shape, read(value, shape.parts[0][1]))
        if shape.kind in (ShapeKind.INT, ShapeKind.BOOL):
            if type(value).__name__ != shape.kind or within(shape, value) != value:
                raise ValueError
            return value
        if shape.kind == ShapeKind.MAP:
            (_, keys), (_, cell) = shape.parts
            cells = ArrayValue(read(value[0], cell))
            for key, part in value[1:]:
                cells = cells.write(read(key, keys), read(part, cell))
            return cells
        if isinstance(value, dict):
            made, other = seen[value["same"]]
            if other.label != shape.label:
                raise ValueError
            return made
        if shape.kind == ShapeKind.RECORD:
            made = Object(
                {field.name: read(part, inner) for (field, inner), part in zip(shape.parts, value, strict=True)}
            )
        else:
            made = sequence(shape, [read(item, shape.parts[1][1]) for count, item in value for _ in range(count)])
        seen.append((made, shape))
        return made

    try:
        return [read(value, shape) for value, shape in zip(data, shapes, strict=True)]
    except (ValueError, TypeError, LookupError):
        return None
