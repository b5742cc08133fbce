"""Reading a function's inputs from a solver's model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import starmap
from typing import Any

from hornbeam.encode.clauses import Question
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field
from hornbeam.kernel import Derivation, Repeat
from hornbeam.logic import terms as t
from hornbeam.logic.evaluation import ArrayValue, Undefined, evaluate, evaluate_all
from hornbeam.logic.terms import INT, Op, Term
from hornbeam.verify.refute import inputs

_FIRST_KEYS, _MAX_KEYS = 4, 60  # of a map: enough for a few turns of a loop, and few enough to read


def derived_inputs(question: Question, derivation: Derivation) -> Iterator[list[Any]]:
    """The inputs that a derivation starts from: with its objects apart, then with those that it shares as one."""
    model: dict[Term, Any] = {}
    for entry in derivation.entries:
        if not isinstance(entry, Repeat) and (clause := question.problem.clauses[entry.clause]) in question.own_clauses:
            with suppress(Undefined):  # a step that was not replayed may divide by zero
                model = dict(zip(clause.variables, evaluate_all(entry.values, {}), strict=True)) | model
    readings = [(False, _keys_read(question, model)), (True, None)]
    if any(place.field.sort != INT for place in question.execution.memory.inputs.values()) or any(
        t.is_array(parameter.sort) for parameter in question.execution.inputs
    ):  # a loop reads more keys than one turn shows
        readings.insert(1, (False, [*range(_FIRST_KEYS), *[n for n in model.values() if type(n) is int][:_MAX_KEYS]]))
    for share, keys in readings:
        with suppress(OverflowError):
            yield _Reading(question, model, share, keys).parameters()


def _keys_read(question: Question, model: Mapping[Term, Any]) -> list[int]:
    terms = t.subterms(*[clause.constraint for clause in question.own_clauses], into_quantifiers=False)
    keys = []
    for index in (term.args[1] for term in terms if term.op is Op.SELECT):
        with suppress(Undefined):
            keys.append(evaluate(index, model))
    return keys


class _Reading:
    def __init__(self, question: Question, model: Mapping[Term, Any], share: bool, keys: list[int] | None) -> None:
        """With `keys`, a map is zero except at those and at the model's own, which reads better."""
        self.keys = keys
        self.execution = question.execution
        self.model = model
        self.share = share
        self.cells = {
            (p.field.name, p.reference): symbol for symbol, p in self.execution.memory.inputs.items() if symbol in model
        }
        self.objects: dict[tuple[int, ir.Shape], ir.Object] = {}
        self.room = inputs.MAX_LENGTH

    def parameters(self) -> list[Any]:
        pairs = zip(self.execution.inputs.values(), self.execution.function.shapes, strict=True)
        return [self._value(shape, symbol, self.model.get(symbol)) for symbol, shape in pairs]

    def _field(self, field: Field, owner: Term | None, address: int | None) -> tuple[Term | None, Any]:
        """The symbol for a field, if it has one of its own, and its value, if the model has one."""
        if owner is not None:
            symbol = next(
                (
                    s
                    for s, p in self.execution.memory.inputs.items()
                    if p.reference is owner and p.field.name == field.name
                ),
                None,
            )
            return symbol, self.model.get(symbol) if symbol is not None else None
        whole = self.cells.get((field.name, None))
        return None, self.model[whole].read(address) if whole is not None and address is not None else None

    def _map(self, shape: ir.Shape, value: ArrayValue | None) -> ArrayValue:
        (_, key), (_, cell) = shape.parts
        value = value or inputs.plain(shape, 0, 0)
        keys = {at for at, _ in value.cells}
        made = ArrayValue(self._value(cell, None, value.default))
        if self.keys is not None:
            made = inputs.plain(shape, 0, 0)
            keys.update(self.keys)
        for at in (at for at in keys if inputs.within(key, at) == at):
            made = made.write(at, self._value(cell, None, value.read(at)))
        return made

    def _value(self, shape: ir.Shape, symbol: Term | None, value: Any) -> Any:
        if shape.kind in (ir.ShapeKind.INT, ir.ShapeKind.BOOL):
            return bool(value) if shape.kind == ir.ShapeKind.BOOL else inputs.within(shape, value or 0)
        if shape.kind == ir.ShapeKind.OPAQUE:
            return ...
        if shape.kind == ir.ShapeKind.MAP:
            return self._map(shape, value)
        if shape.kind == ir.ShapeKind.OPTIONAL:
            box, inner = shape.parts[0]
            place = self._field(box, symbol, value) if box.name else (symbol, value)
            return None if value == 0 else inputs.present(shape, self._value(inner, *place))
        if self.share and (value, shape) in self.objects:
            return self.objects[value, shape]
        if shape.kind == ir.ShapeKind.RECORD:
            made = ir.Object({f.name: self._value(part, *self._field(f, symbol, value)) for f, part in shape.parts})
        else:
            (length, _), (items, element), *columns = shape.parts
            count = max(self._field(length, symbol, value)[1] or 0, 0)
            self.room -= count
            if self.room < 0:
                raise OverflowError

            def cells(field: Field, part: ir.Shape) -> list[Any]:
                contents = self._field(field, symbol, value)[1] or ArrayValue(None)
                known = dict(contents.cells)
                return [self._value(part, None, known.get(n, contents.default)) for n in range(count)]

            names = [member.name for member, _ in element.parts]
            rows = [ir.Object(dict(zip(names, row, strict=True))) for row in zip(*starmap(cells, columns), strict=True)]
            made = inputs.sequence(shape, rows if columns else cells(items, element))
        if value is not None:
            self.objects[value, shape] = made
        return made
