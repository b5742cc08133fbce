"""Tests whose outcome shows that a module has given some of its variables a value.

Two forms are known. A test such as `sys.platform == "win32"` is made again, and cannot come out differently. Or a flag
such as `HAVE_SSL` is tested, which the module sets to a constant in each of its branches.
"""

from __future__ import annotations

import ast
from collections import defaultdict

from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.scopes import Syntax, end_of
from hornbeam.frontends.python.semantic.state import State
from hornbeam.frontends.python.semantic.symbols import Binding, ModuleInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk

_STEADY_PARTS = (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.Subscript, ast.Slice, ast.Tuple, ast.Constant)
_STEADY_ATTRIBUTES = words("platform name version_info implementation startswith major minor TYPE_CHECKING")


class Guards:
    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self._after_test: dict[ModuleInfo, dict[tuple[str, bool], set[Binding]]] = defaultdict(dict)
        self._at_write: dict[ModuleInfo, dict[ast.AST, set[Binding]]] = defaultdict(dict)

    def forget(self, module: ModuleInfo) -> None:
        """Its code is read again, and a test must not be judged by what comes after it."""
        self._after_test[module], self._at_write[module] = {}, {}

    def note_branch(self, module: ModuleInfo, test: ast.expr, outcome: bool, end: State, after: State) -> None:
        """The module's code has made this test outside any other branch, and has come to the end of one side.
        `after` is where the two sides meet."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            self.note_branch(module, test.operand, not outcome, end, after)
        elif self._is_steady(test):
            self._after_test[module][ast.dump(test), outcome] = _with_values(end) - _with_values(after)

    def note_flag(self, module: ModuleInfo, write: ast.AST, state: State) -> None:
        """The module's code assigns `True` or `False`."""
        self._at_write[module][write] = _with_values(state)

    def shown_by(self, module: ModuleInfo, test: ast.expr, outcome: bool) -> set[Binding]:
        flag, at_write = self.syntax.bindings.get(test), self._at_write[module]
        if flag and len(flag.writes) > 1 and all(write in at_write for write in flag.writes):
            values = {write: self.syntax.assigned[write].node for write in flag.writes}
            fitting = [at_write[w] for w, value in values.items() if ast.literal_eval(value) is outcome]
            return set.intersection(*fitting) if fitting and not flag.is_written_elsewhere else set()
        if not self._is_steady(test):
            return set()
        return self._after_test[module].get((ast.dump(test), outcome), set())

    def _is_steady(self, test: ast.expr) -> bool:
        return all(map(self._is_steady_part, walk(test)))

    def _is_steady_write(self, write: ast.AST) -> bool:
        if imported := self.syntax.imports.get(write):
            return imported.name is None or imported.name in _STEADY_ATTRIBUTES
        value = self.syntax.assigned.get(write)
        # A value can mention only what is assigned above it, which also ends this recursion.
        return (
            value is not None
            and all(self._is_above(part, write) for part in walk(value.node))
            and self._is_steady(value.node)
        )

    def _is_above(self, node: ast.AST, write: ast.AST) -> bool:
        variable = self.syntax.bindings.get(node)
        return variable is None or all(end_of(each) < end_of(write) for each in variable.writes)

    def _is_steady_part(self, node: ast.AST) -> bool:
        match node:
            case ast.Name() if variable := self.syntax.bindings.get(node):
                is_set_once = len(variable.writes) == 1 and not variable.is_written_elsewhere
                return variable.scope is ScopeKind.MODULE and is_set_once and self._is_steady_write(variable.writes[0])
            case ast.Name(name) | ast.Call(ast.Name(name)):
                return name == "hasattr"
            case ast.Attribute(attr=name) | ast.Call(ast.Attribute(attr=name)):
                return name in _STEADY_ATTRIBUTES
        return isinstance(node, _STEADY_PARTS)


def _with_values(state: State) -> set[Binding]:
    return {variable for variable, value in state.values.items() if not value.may_be_unbound}
