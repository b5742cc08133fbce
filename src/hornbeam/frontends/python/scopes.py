"""Which names a piece of syntax binds."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run in this scope, comprehensions included but for their targets."""
    stack = list(body)[::-1]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Definition | ast.Lambda):
            inner = [*getattr(node, "decorator_list", ()), *node.args.defaults, *filter(None, node.args.kw_defaults)]
        elif isinstance(node, ast.ClassDef):
            inner = [*node.decorator_list, *node.bases, *node.keywords]
        elif isinstance(node, ast.comprehension):
            inner = [node.iter, *node.ifs]
        elif isinstance(node, ast.AnnAssign):
            inner = [node.target, node.value] if node.value else []
        else:
            inner = list(ast.iter_child_nodes(node))
        stack += reversed(inner)


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, Definition | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


class Scope:
    def __init__(self, body: Iterable[ast.AST]) -> None:
        self.nodes = list(own_nodes(body))
        self.bindings: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.annotations: dict[str, ast.expr] = {}
        self.outer: dict[str, str] = {}
        """Names declared `global` or `nonlocal`, with that word."""
        self.suspends = False
        for node in self.nodes:
            if name := bound_name(node):
                self.bindings[name].append(node)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                self.annotations.setdefault(node.target.id, node.annotation)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self.outer |= dict.fromkeys(node.names, type(node).__name__.lower())
            elif isinstance(node, ast.Yield | ast.YieldFrom | ast.Await):
                self.suspends = True


def parameters_of(node: Definition | ast.Lambda) -> list[ast.arg]:
    args = node.args
    return [*args.posonlyargs, *args.args, *filter(None, [args.vararg]), *args.kwonlyargs, *filter(None, [args.kwarg])]


def names_in(*nodes: ast.AST) -> dict[str, None]:
    return {part.id: None for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
