"""Whether a function of the project shows that it changes something."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.fields import is_fresh
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NEVER, members

_VALUES = effects.words("int bool float complex str bytes tuple frozenset", "builtins")


def is_quiet(analysis: Analysis, functions: Sequence[FunctionInfo]) -> bool:
    """Foreign code that they call is assumed to change nothing."""
    seen, pending = set(functions), list(functions)
    while pending:
        function = pending.pop()
        if _changes_something(analysis, function):
            return False
        facts = analysis.facts[function]
        inner = [each for each in function.module.functions if each.parent is function]
        for callee in [*inner, *(callee for used in facts.uses.values() for callee in used)]:
            if callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return True


def _changes_something(analysis: Analysis, function: FunctionInfo) -> bool:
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

    for node in walk(function.node):
        match node:
            case ast.Global() | ast.Nonlocal():
                return True
            case ast.Attribute(owner, ctx=ast.Store() | ast.Del()):
                if not (analysis.classes.is_constructor(function) and analysis.classes.self_class(function, owner)):
                    return True
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()) if not is_own(owner):
                return True
            case ast.AugAssign(ast.Name() as target) if not is_own(target):
                if not all(class_name(member) in _VALUES for member in members(facts.types.get(target, NEVER))):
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
