"""Context managers: what `with` binds, and whether it may swallow an exception."""

from __future__ import annotations

import ast
from enum import IntEnum
from types import UnionType

from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.inference import Inference
from hornbeam.frontends.python.semantic.outside import Outside
from hornbeam.frontends.python.semantic.stubs import Stub
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NONE, Instance, Type, Unknown, members, without_none


class Swallowing(IntEnum):
    NEVER = 0
    UNKNOWN = 1
    MAYBE = 2


def entered(inference: Inference, manager: Type, is_async: bool) -> Type:
    found = []
    for member in members(without_none(manager)):
        value = member if type(member) is Unknown else inference.method_result(member, _name("enter", is_async))
        found.append(inference.awaited(value) if is_async else value)
    return inference.flows.unite(found)


def swallowing(inference: Inference, facts: Facts, item: ast.withitem, is_async: bool) -> Swallowing:
    source = item.context_expr
    manager = facts.types[source]
    generators = facts.hidden_uses.get(source, ())
    callees = members(facts.types[source.func]) if isinstance(source, ast.Call) and generators else ()
    are_managers = all(inference.classes.traits(function).is_context_manager for function in generators)
    if generators and len(generators) == len(callees) and are_managers:
        return Swallowing.MAYBE if any(map(may_catch_at_yield, generators)) else Swallowing.NEVER
    found = (_of_member(inference, member, _name("exit", is_async)) for member in members(without_none(manager)))
    return max(found, default=Swallowing.NEVER)


def shows_swallowing(inference: Inference, outside: Outside) -> bool:
    """Whether the project has a manager that swallows errors, and that code which does not know it may be given."""
    methods = [*outside.methods_named("__exit__"), *outside.methods_named("__aexit__")]
    loose = [each for each in methods if each.owner and inference.solver.has(Flag.EXPOSED, each.owner)]
    results = (node.value for method in loose for node in walk(method.node) if isinstance(node, ast.Return))
    says_true = (value and not _is_false_or_delegated(value) for value in results)
    return inference.solver.has(Flag.LOOSE_SUPPRESS, None) or any(says_true)


def _is_false_or_delegated(result: ast.expr) -> bool:
    match result:
        case ast.Await(inner):
            return _is_false_or_delegated(inner)
        case ast.Call(ast.Attribute(attr="__exit__" | "__aexit__")):
            return True
    return isinstance(result, ast.Constant) and not result.value


def _name(step: str, is_async: bool) -> str:
    return f"__a{step}__" if is_async else f"__{step}__"


def _of_member(inference: Inference, member: Type, name: str) -> Swallowing:
    if not isinstance(member, Instance):
        return Swallowing.UNKNOWN
    classes, found = inference.classes, Swallowing.NEVER
    for cls in classes.family(member.cls):
        definition = classes.definition(cls, name)
        if isinstance(definition, Stub):
            found = max(found, _of_stub(inference, member, definition))
        elif isinstance(definition, Binding) and len(functions := classes.functions(definition)) == len(
            definition.writes
        ):
            is_doubtful = any(classes.traits(f).replaced_by or classes.traits(f).is_abstract for f in functions)
            found = max(found, Swallowing.UNKNOWN if is_doubtful else Swallowing.NEVER)
            found = max(found, Swallowing.MAYBE if any(_may_be_true(inference, f) for f in functions) else found)
        else:
            found = max(found, Swallowing.UNKNOWN)
    return found


def _of_stub(inference: Inference, member: Instance, stub: Stub) -> Swallowing:
    for overload in inference.overloads(stub):
        result = inference.substituted(overload.result, inference.class_solution(member, stub.owner))
        for value in members(inference.awaited(result) if stub.name == "__aexit__" else result):
            if value != NONE and not (isinstance(value, Instance) and value.literal is False):
                return Swallowing.MAYBE if member.cls.name == "contextlib.suppress" else Swallowing.UNKNOWN
    return Swallowing.NEVER


def _may_be_true(inference: Inference, function: FunctionInfo) -> bool:
    if inference.solver.read(inference.slots.result(function)) == NONE:
        return False
    returned = (node.value for node in walk(function.node) if isinstance(node, ast.Return) and node.value)
    return any(not isinstance(value, ast.Constant) or value.value for value in returned)


def may_catch_at_yield(function: FunctionInfo) -> bool:
    for node in walk(function.node):
        if isinstance(node, ast.With | ast.AsyncWith | ast.Try | ast.TryStar) and _has(node.body, ast.Yield):
            if isinstance(node, ast.With | ast.AsyncWith) or _has(
                node.finalbody, ast.Return | ast.Break | ast.Continue
            ):
                return True
            if any(not isinstance(h.body[-1], ast.Raise) or _has(h.body, ast.Return) for h in node.handlers):
                return True
    return False


def _has(body: list[ast.stmt], kinds: type | UnionType) -> bool:
    return any(isinstance(node, kinds) for statement in body for node in walk(statement))
