"""Whether a function of the project shows that it changes something."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.fields import is_fresh
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.symbols import FunctionInfo
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NEVER, FunctionType, Instance, LibraryFunction, members

_VALUES = effects.words("int bool float complex str bytes tuple frozenset", "builtins")
_ITERATORS = effects.words("Iterator Generator", "typing")
_ITERATING = ("__iter__", "__next__")
_FORMATTING = ("__format__", "__str__", "__repr__")
_RUN_BY_BUILTIN = {
    "builtins.len": ("__len__",),
    "builtins.bool": ("__bool__", "__len__"),
    "builtins.hash": ("__hash__",),
    "builtins.isinstance": (),
    **dict.fromkeys(effects.words("str repr format print str.format", "builtins"), _FORMATTING),
}


def implementations(analysis: Analysis, name: str) -> list[FunctionInfo] | None:
    """What a method of this name may run at once: a `def`, a decorator's wrapper, or a function that is assigned to it.

    None if it may be a method that changes a container, as after `self.write = parts.append`.
    """
    values = [analysis.slots.variable(binding).root.type for binding in analysis.outside.class_variables(name)]
    for function, node in analysis.syntax.attributes.get(name, ()):
        if given := analysis.syntax.assigned.get(node):
            values.append(analysis.facts[function].types.get(given.node, NEVER))
    found = list(analysis.outside.methods_named(name))
    for value in (member for each in values for member in members(each)):
        if isinstance(value, LibraryFunction) and value.name.rpartition(".")[2] in effects.CHANGING_METHODS:
            return None
        found += [value.function] if isinstance(value, FunctionType) else []
    return list(dict.fromkeys([*found, *(wrapper for each in found for wrapper in _wrappers(analysis, each))]))


def _wrappers(analysis: Analysis, function: FunctionInfo) -> list[FunctionInfo]:
    values = [suspect.value for suspect in analysis.flows.suspects.behind(function)]
    return [value.function for value in values if isinstance(value, FunctionType)]


def attributes_assigned(analysis: Analysis, functions: Sequence[FunctionInfo]) -> list[Found] | None:
    """None if they change anything but attributes. Foreign code that they call is assumed to change nothing."""
    seen, pending, found = set(functions), list(functions), list[Found]()
    while pending:
        function = pending.pop()
        if _changes_more(analysis, function, found):
            return None
        facts = analysis.facts[function]
        inner = [each for each in function.module.functions if each.parent is function]
        called = [callee for used in (*facts.uses.values(), *facts.hidden_uses.values()) for callee in used]
        for callee in [*inner, *called, *_wrappers(analysis, function), *_set_off(analysis, function)]:
            if callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return found


def _operands(analysis: Analysis, function: FunctionInfo) -> Iterator[tuple[ast.expr, tuple[str, ...]]]:
    """The expressions whose special methods the function runs without naming them, each with those methods."""
    calls = analysis.facts[function].calls
    for node in walk(function.node):
        match node:
            case ast.For(iter=source) | ast.comprehension(iter=source) | ast.Starred(source) | ast.YieldFrom(source):
                yield source, _ITERATING
            case ast.Subscript(container):
                yield container, ("__getitem__", "__missing__")
            case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                yield container, ("__contains__", *_ITERATING)
            case ast.withitem(manager):
                yield manager, ("__enter__", "__exit__")
            case ast.FormattedValue(value):
                yield value, _FORMATTING
            case ast.Call(_, arguments) if node in calls:
                for name in calls[node].dispatch.library:
                    methods = _RUN_BY_BUILTIN.get(name, _ITERATING if name in effects.READING_FUNCTIONS else ())
                    yield from ((argument, methods) for argument in arguments)


def _set_off(analysis: Analysis, function: FunctionInfo) -> Iterator[FunctionInfo]:
    """The special methods of the project that it runs."""
    for operand, names in _operands(analysis, function):
        for value in members(analysis.facts[function].types.get(operand, NEVER)):
            if isinstance(value, Instance) and value.cls.module:
                definitions = (each for name in names for each in analysis.members.plan(value.cls, name).definitions)
                yield from (method for each in definitions for method in analysis.classes.functions(each))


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

    for operand, names in _operands(analysis, function):
        is_iterator = any(class_name(member) in _ITERATORS for member in members(facts.types.get(operand, NEVER)))
        if is_iterator and isinstance(operand, ast.Attribute) and "__next__" in names:  # it advances a stored one
            return True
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
