"""Values of unknown type that the code shows to be numbers."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.scopes import Syntax
from hornbeam.frontends.python.semantic.symbols import ModuleInfo


def is_used_as_number(syntax: Syntax, module: ModuleInfo, node: ast.expr) -> bool:
    """Whether it is computed, or is a variable or an attribute that the module computes, computes with or orders."""
    mentions: list[ast.AST] = []
    if isinstance(node, ast.Attribute):
        named = syntax.attributes[syntax.attribute_name(node)]
        mentions += [mention.node for mention in named if mention.function.module is module]
    elif binding := syntax.bindings.get(node):
        mentions += [*binding.writes, *(read for _, read in syntax.reads.get(binding, ()))]
    return _is_computed(node) or any(_shows_number(syntax, module, mention) for mention in mentions)


def _is_computed(node: ast.expr) -> bool:
    match node:
        case ast.BinOp() | ast.UnaryOp() | ast.Constant(int()) | ast.Call(ast.Name("min" | "max" | "abs" | "round")):
            return True
    return False


def _shows_number(syntax: Syntax, module: ModuleInfo, mention: ast.AST) -> bool:
    if value := syntax.assigned.get(mention):
        return _is_computed(value.node)
    match syntax.parent(module, mention):
        case ast.BinOp(ast.Constant(str())):
            return False
        case ast.BinOp() | ast.AugAssign() | ast.Slice() | ast.UnaryOp(ast.USub()) | ast.Call(ast.Name("range")):
            return True
        case ast.Compare(ops=relations):
            return all(isinstance(each, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for each in relations)
    return False
