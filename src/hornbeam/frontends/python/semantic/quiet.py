"""Whether a function of the project shows that it changes something."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.fields import is_fresh
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NEVER, members

_VALUES = effects.words("int bool float complex str bytes tuple frozenset", "builtins")


def is_quiet(analysis: Analysis, functions: Sequence[FunctionInfo]) -> bool:
    return attributes_assigned(analysis, functions) == []


def attributes_assigned(analysis: Analysis, functions: Sequence[FunctionInfo]) -> list[Found] | None:
    """None if they change anything but attributes. Foreign code that they call is assumed to change nothing."""
    seen, pending, found = set(functions), list(functions), list[Found]()
    while pending:
        function = pending.pop()
        if _changes_more(analysis, function, found):
            return None
        facts = analysis.facts[function]
        inner = [each for each in function.module.functions if each.parent is function]
        for callee in [*inner, *(callee for used in facts.uses.values() for callee in used)]:
            if callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return found


def _changes_more(analysis: Analysis, function: FunctionInfo, assigned: list[Found]) -> bool:
    """Whether it does more than assign attributes, which are added to the list."""
    facts, syntax = analysis.facts[function], analysis.syntax

    def is_own(node: ast.expr) -> bool:
        """Whether it names a container that this call made."""
        binding = syntax.bindings.get(node)
        if binding is None or binding.function is not function:
            return False
        values = (
            syntax.assigned.get(w)
            for w in binding.writes
            if not isinstance(syntax.parent(function.module, w), ast.AugAssign)
        )
        return all(value and is_fresh(facts, value.node) for value in values)

    def is_value(node: ast.expr) -> bool:
        return all(class_name(member) in _VALUES for member in members(facts.types.get(node, NEVER)))

    for node in walk(function.node):
        match node:
            case ast.Global() | ast.Nonlocal():
                return True
            case ast.Attribute(owner, ctx=ast.Store() | ast.Del()):
                if analysis.classes.is_constructor(function) and analysis.classes.self_class(function, owner):
                    continue
                is_augmented = isinstance(syntax.parent(function.module, node), ast.AugAssign)
                if node not in facts.attributes or (is_augmented and not is_value(node)):
                    return True
                assigned.append(facts.attributes[node])
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()) if not is_own(owner):
                return True
            case ast.AugAssign(ast.Name() as target) if not is_own(target):
                if not is_value(target):
                    return True
            case ast.Call(ast.Attribute(owner, name)) if name in effects.CHANGING_METHODS and not is_own(owner):
                return True
            case ast.Call() if call := facts.calls.get(node):
                changing = effects.CHANGING_FUNCTIONS | {
                    "builtins.setattr",
                    "builtins.next",
                    "builtins.object.__setattr__",
                }
                if not changing.isdisjoint(call.dispatch.library):
                    return True
    return False
