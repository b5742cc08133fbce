"""Walking syntax trees quickly, and keeping them small."""

from __future__ import annotations

import ast
from typing import Any

_OPERATORS = (ast.expr_context, ast.operator, ast.cmpop, ast.boolop, ast.unaryop)


def _descendants(cls: type[ast.AST]) -> list[type[ast.AST]]:
    return [cls, *(each for subclass in cls.__subclasses__() for each in _descendants(subclass))]


_PARTS = frozenset(cls for cls in _descendants(ast.AST) if not issubclass(cls, _OPERATORS))


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes` gives them, three times as fast, and without operators and contexts."""
    found: list[ast.AST] = []
    for value in node.__dict__.values():
        if type(value) in _PARTS:
            found.append(value)
        elif type(value) is list and value:
            found += [item for item in value if type(item) in _PARTS]
    return found


def walk(node: ast.AST) -> list[ast.AST]:
    """The node and all below it, breadth first."""
    found = [node]
    for each in found:
        if type(each) is not ast.Name and type(each) is not ast.Constant:
            found += children(each)
    return found


def parents_in(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    parents: dict[ast.AST, ast.AST] = {}
    pending = [tree]
    while pending:
        node = pending.pop()
        for child in children(node):
            if type(child) is not ast.Constant:  # nothing asks about one, and tables have very many
                parents[child] = node
                if type(child) is not ast.Name:
                    pending.append(child)
    return parents


class Compactor:
    """Halves the memory of trees, which stay as they are in every other way.

    The parser gives each node a hash table of its own, and an object of its own for each line number. CPython shares
    the keys of such tables only between instances of a class that is written in Python, so each node is given a copy
    of the table of such an instance.
    """

    def __init__(self) -> None:
        self._blanks: dict[type[ast.AST], dict[str, Any]] = {}
        self._numbers: dict[int, int] = {}

    def compact(self, tree: ast.AST) -> None:
        for node in walk(tree):
            fields = node.__dict__
            if "lineno" in fields:
                for name in ("lineno", "end_lineno"):
                    fields[name] = self._numbers.setdefault(fields[name], fields[name])
            if type(node) not in self._blanks:
                self._blanks[type(node)] = _table_with_shared_keys(list(fields))
            node.__dict__ = self._blanks[type(node)].copy()
            node.__dict__.update(fields)


_INSTANCES_TO_SETTLE = 32  # a class reserves room for 30 keys, and gives up one spare place with each instance


def _table_with_shared_keys(keys: list[str]) -> dict[str, Any]:
    holder: type[object] = type("Holder", (), {})
    for _ in range(_INSTANCES_TO_SETTLE):
        instance = holder()
        for key in keys:
            setattr(instance, key, None)
    return vars(instance)
