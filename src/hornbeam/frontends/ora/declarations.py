"""What the names of types, constants, errors and storage stand for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hornbeam.frontends.ora import types as ty
from hornbeam.frontends.ora.context import Context, Frame, Outside, Variable, in_world
from hornbeam.frontends.ora.items import Unit
from hornbeam.frontends.ora.types import Refinement, Type, Value
from hornbeam.frontends.syntax import Node
from hornbeam.ir import program as ir
from hornbeam.logic import terms as t

_MAX_LEAVES = _MAX_RESOLVING = 1000
_FOREIGN = {"string": "a string value", "bytes": "a bytes value", "Result": "`Result`", "Resource": "a resource"}
_REFINEMENTS = {"MinValue": 1, "MaxValue": 1, "InRange": 2, "NonZero": 0, "BasisPoints": 0, "Exact": 0, "Scaled": 1}


def meaning(lower: Context, name: str, use: Node) -> Type | Value | Variable | None:
    """Of a name that the contract or the file declares."""
    unit = next((unit for unit in lower.frame.unit.chain() if name in unit.names), None)
    if unit is None or (node := unit.names[name]).kind in ("module", "contract", "log"):
        return None
    if node.kind == "outside":
        raise Outside(use, node.value)
    known = lower.file.meanings
    if node not in known:
        if lower.resolving >= _MAX_RESOLVING:
            raise lower.error(use, f"this goes through more than the limit of {_MAX_RESOLVING} later declarations")
        known[node] = None
        lower.resolving += 1
        try:
            with lower.within(Frame(unit)), lower.capture():
                known[node] = _work_out(lower, node)
        except Outside as outside:
            del known[node]
            raise Outside(use, outside.what) from None
        finally:
            lower.resolving -= 1
    found = known[node]
    if found is None:
        raise lower.error(node, f"`{name}` is defined by itself")
    if node.kind == "variable" and isinstance(found, Type):
        is_constructing = lower.frame.definition is not None and lower.frame.definition.is_constructor
        return in_world(name, found, is_constructing or not {"const", "let", "immutable"} & set(node.value[1]))
    return found


def storage(lower: Context, unit: Unit) -> Iterator[tuple[Variable, Node]]:
    """A contract's variables of the types that are modelled, each with its initialiser."""
    for name, node in unit.names.items():
        with suppress(Outside):
            if node.kind == "variable" and isinstance(variable := meaning(lower, name, node), Variable):
                yield variable, node.parts[1]


def _work_out(lower: Context, node: Node) -> Type | Value:
    match node.kind:
        case "variable" if node.parts[0].kind == "none":
            return lower.settled(constant(lower, node.parts[1]), node.parts[1]).type
        case "variable" | "alias":
            return type_of(lower, node.parts[0])
        case "constant":
            return constant(
                lower, node.parts[1], None if node.parts[0].kind == "none" else type_of(lower, node.parts[0])
            )
        case "struct":
            return _struct(lower, node, node.value)
        case "error":
            lower.file.errors.append(node.value)
            number = len(lower.file.errors)
            return ty.scalar(replace(ty.ERROR, cases=((node.value, number),)), number)
    return _enum(lower, node)


def calls_function(lower: Context, node: Node) -> bool:
    callees = (part.parts[0] for part in node.walk() if part.kind == "call")
    return any(callee.kind == "name" and lower.frame.unit.function(callee.value) for callee in callees)


def constant(lower: Context, node: Node, type_: Type | None = None) -> Value:
    if calls_function(lower, node):
        raise Outside(node, "`comptime` evaluation")
    with lower.capture() as body:
        value = lower.value_of(node, type_) if type_ else lower.expression(node, None)
    for check in (s for s in ir.walk(body) if isinstance(s, ir.Check) and s.site and s.condition is t.FALSE):
        raise lower.error(node, f"the {check.site and check.site.kind} check of this constant fails")
    if t.free_variables(*value.leaves):
        raise lower.error(node, "expected a constant")
    return value


def _number(lower: Context, node: Node, type_: Type) -> int:
    return int(constant(lower, node, type_).term.value)


def _struct(lower: Context, node: Node, name: str) -> Type:
    members: dict[str, Type] = {}
    for member in node.parts:
        if member.value in members:
            raise lower.error(member, f"`{member.value}` is declared twice")
        members[member.value] = type_of(lower, member.parts[0])
    return _limited(lower, node, ty.struct_of(members.items(), name))


def _limited(lower: Context, node: Node, type_: Type) -> Type:
    if len(type_.leaves) > _MAX_LEAVES:
        raise lower.error(node, f"this type has more than the limit of {_MAX_LEAVES} fields in all")
    return type_


def _enum(lower: Context, node: Node) -> Type:
    width, cases, payloads, number = type_of(lower, node.parts[0]), dict[str, int](), [], -1
    if width.kind != "int":
        raise Outside(node, f"an enum of {width}")
    for variant in node.parts[1:]:
        number = number + 1 if variant.parts[0].kind == "none" else _number(lower, variant.parts[0], width)
        if variant.value in cases or number in cases.values() or number > width.high:
            raise lower.error(variant, f"`{variant.value}` needs a name and a number of its own, within {width}")
        cases[variant.value] = number
        payloads += [(f"{variant.value}.{n}", type_of(lower, part)) for n, part in enumerate(variant.parts[1:])]
    numbers = [0, *cases.values()]  # storage starts out as 0, whether or not that is a variant
    tag = Type("enum", node.value, min(numbers), max(numbers), cases=tuple(cases.items()))
    return _limited(lower, node, replace(tag, kind="variants", members=(("", tag), *payloads))) if payloads else tag


def type_of(lower: Context, node: Node) -> Type:
    name, parts = node.value, node.parts
    if node.kind == "outside":
        raise Outside(node, name)
    if node.kind not in ("type", "name"):
        raise lower.error(node, "expected a type")
    match name, parts:
        case "!", [success, *errors]:
            return ty.union_of(type_of(lower, success), [_error(lower, error) for error in errors])
        case "struct", _:
            return _struct(lower, node, "")
        case "array", [element, length]:
            return ty.array_of(type_of(lower, element), _number(lower, length, ty.U256))
        case "slice", [element]:
            return ty.slice_of(type_of(lower, element))
        case "map", [key, element]:
            if not (keys := type_of(lower, key)).is_scalar:
                raise Outside(key, f"a map whose keys are {keys}")
            return ty.map_of(keys, type_of(lower, element))
    if name in _REFINEMENTS and parts:
        return _refined(lower, node)
    given = lower.frame.scope.get(name)
    found = given if isinstance(given, Type) else meaning(lower, name, node) or ty.NAMED.get(name)
    if isinstance(found, Type) and not parts:
        return found
    if name in _FOREIGN or name.removeprefix("bytes").isdecimal():
        raise Outside(node, _FOREIGN.get(name, _FOREIGN["bytes"]))
    raise lower.error(node, f"there is no type `{lower.file.text.quote(node)}`")


def _error(lower: Context, node: Node) -> tuple[str, int]:
    found = meaning(lower, node.value.removeprefix("error."), node)
    if not isinstance(found, Value) or found.type.kind != "error":
        raise lower.error(node, f"there is no error `{node.value}`")
    return found.type.cases[0]


def _refined(lower: Context, node: Node) -> Type:
    name, inner = node.value, type_of(lower, node.parts[0])
    if inner.kind != "int" or len(node.parts) != 1 + _REFINEMENTS[name]:
        raise lower.error(node, f"`{name}` takes an integer type and {_REFINEMENTS[name]} constants")
    numbers = [_number(lower, part, ty.U256 if name == "Scaled" else inner.base) for part in node.parts[1:]]
    own = inner.refinement or Refinement("")
    lows = [own.low, *(numbers[:1] if name in ("MinValue", "InRange") else [0] * (name == "BasisPoints"))]
    highs = [own.high, *(numbers[-1:] if name in ("MaxValue", "InRange") else [10_000] * (name == "BasisPoints"))]
    low = max((bound for bound in lows if bound is not None), default=None)
    high = min((bound for bound in highs if bound is not None), default=None)
    if low is not None and high is not None and low > high:
        raise lower.error(node, "no value is in this range")
    tag = numbers[0] if name == "Scaled" else "exact" if name == "Exact" else own.tag
    text = f"{name}<{', '.join(map(str, [inner, *numbers]))}>"
    return replace(inner, refinement=Refinement(text, low, high, own.nonzero or name == "NonZero", tag))
