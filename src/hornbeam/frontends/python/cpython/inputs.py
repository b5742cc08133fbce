"""A solver's values for the parameters, as the text of a call. It is only a guess until the interpreter has run it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, zip_longest
from typing import Any

from hornbeam.frontends.python.cpython import handles, variables
from hornbeam.frontends.python.cpython.layout import FROZEN_ITEMS, MAX_PARTS, SEQUENCES, Kind, part_field
from hornbeam.frontends.python.cpython.lowering import Lowering
from hornbeam.frontends.python.semantic import types as ty
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.ir.program import Shape, ShapeKind

_FLAG = Shape(ShapeKind.BOOL, label=Kind.NONE)
"""Follows a parameter that may be `None`, and says whether it is."""
_CHARACTER = Shape(ShapeKind.INT, low=handles.of_text(" "), high=handles.of_text("~"), label=Kind.INT)
_BYTE = Shape(ShapeKind.INT, low=0, high=255, label=Kind.INT)
_STAND_INS = {Kind.FLOAT: "0.0", Kind.DICT: "{}", Kind.MAPPING: "{}", Kind.SET: "set()"}
"""For a parameter whose value the solver does not give."""
_LONG_RUN = 6  # equal items that are written as a product
_MAX_DEPTH = 3


def shapes(lower: Lowering) -> tuple[Shape, ...]:
    found = [Shape(ShapeKind.OPAQUE)] if variables.is_nested(lower.function) else []
    for type_ in lower.semantics.signature(lower.function).types:
        found += [shape_of(lower, type_), _FLAG] if ty.allows_none(type_) else [shape_of(lower, type_)]
    return tuple(found)


def shape_of(lower: Lowering, type_: Type, depth: int = 0) -> Shape:
    layout, present = lower.layouts(type_), ty.without_none(type_)
    kind = layout.kind
    if kind in (Kind.INT, Kind.BOOL):
        return Shape(ShapeKind.INT if kind is Kind.INT else ShapeKind.BOOL, label=kind)
    if kind not in SEQUENCES or depth > _MAX_DEPTH:
        return Shape(ShapeKind.OPAQUE, label=kind)
    if isinstance(present, ty.TupleType) and len(present.items) <= MAX_PARTS:
        parts = tuple((part_field(k), shape_of(lower, part, depth + 1)) for k, part in enumerate(present.items))
        return Shape(ShapeKind.RECORD, parts, label=kind)
    element = {Kind.STR: _CHARACTER, Kind.BYTES: _BYTE, Kind.BYTEARRAY: _BYTE}.get(kind)
    element = element or shape_of(lower, layout.element, depth + 1)
    return Shape(ShapeKind.SEQUENCE, ((layout.length, Shape(ShapeKind.INT)), (layout.items, element)), label=kind)


def speller(lower: Lowering) -> Callable[[Sequence[Any]], str | None] | None:
    """None if no values of the solver's could make a call, as where it takes an object."""
    function, all_shapes = lower.function, shapes(lower)
    if not isinstance(function.node, ast.FunctionDef) or function.owner or variables.is_nested(function):
        return None
    for shape, following in zip_longest(all_shapes, all_shapes[1:]):
        if shape.label is Kind.OBJECT and following is not _FLAG:
            return None
    return partial(_call, function, function.node, all_shapes)


def _call(function: FunctionInfo, node: ast.FunctionDef, all_shapes: Sequence[Shape], values: Sequence[Any]) -> str:
    texts: list[str] = []
    for value, shape in zip(values, all_shapes, strict=True):
        if shape is not _FLAG:
            texts.append(_spelled(value, shape))
        elif value:
            texts[-1] = "None"
    prefixes = {name.arg: f"{name.arg}=" for name in node.args.kwonlyargs}
    prefixes |= {name.arg: mark for name, mark in ((node.args.vararg, "*"), (node.args.kwarg, "**")) if name}
    arguments = [
        prefixes.get(binding.name, "") + text for binding, text in zip(function.parameters, texts, strict=True)
    ]
    return f"{node.name}({', '.join(arguments)})"


def _spelled(value: Any, shape: Shape) -> str:
    match shape.kind:
        case ShapeKind.INT | ShapeKind.BOOL:
            return repr(bool(value) if shape.kind is ShapeKind.BOOL else value)
        case ShapeKind.RECORD:
            return _display(Kind.TUPLE, [_spelled(value.fields[field.name], part) for field, part in shape.parts])
        case ShapeKind.SEQUENCE:
            return _sequence(shape.label, value.fields[FROZEN_ITEMS.name], shape.parts[1][1])
    return _STAND_INS.get(shape.label, "None")


def _display(kind: Kind, items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})" if kind is Kind.TUPLE else f"[{', '.join(items)}]"


def _sequence(kind: Kind, items: list[Any], element: Shape) -> str:
    def literal(part: list[Any]) -> str:
        if kind is Kind.STR:
            characters = [handles.text_of(handle) for handle in part]
            return repr("".join(each if isinstance(each, str) and len(each) == 1 else "a" for each in characters))
        if kind in (Kind.BYTES, Kind.BYTEARRAY):
            return repr(bytes(number % 256 for number in part))
        return _display(kind, [_spelled(each, element) for each in part])

    pieces: list[str] = []
    pending: list[Any] = []
    for _, group in groupby(items, lambda each: literal([each])):
        run = list(group)
        if len(run) >= _LONG_RUN and element.label is not Kind.LIST:  # repeating a list would share it
            pieces += [*([literal(pending)] if pending else []), f"{literal(run[:1])} * {len(run)}"]
            pending = []
        else:
            pending += run
    text = " + ".join([*pieces, literal(pending)] if pending or not pieces else pieces)
    return f"bytearray({text})" if kind is Kind.BYTEARRAY else text
