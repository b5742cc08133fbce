"""The files of a Python project as programs for the prover."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from hornbeam.frontends.python.semantic.workspace import Workspace
from hornbeam.frontends.text import ignored_lines
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field
from hornbeam.logic.terms import Term, subterms

if TYPE_CHECKING:  # a run that finds everything in its cache does not pay for importing these
    from hornbeam.frontends.python.cpython.project import LoweredProject
    from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ModuleInfo


class Group:
    """Files that imports connect, and that therefore share what is worked out about them."""

    def __init__(self, workspace: Workspace, *, closed: bool) -> None:
        self.workspace = workspace
        self.closed = closed

    @cached_property
    def fingerprint(self) -> str:
        digest = sha256(repr(self.closed).encode())
        for path in self.workspace.files:
            text = self.workspace.rough_text(path)
            digest.update(f"{path}\0{len(text)}\0{text}".encode(errors="surrogatepass"))
        return digest.hexdigest()

    @cached_property
    def project(self) -> LoweredProject:
        from hornbeam.frontends.python.cpython.project import LoweredProject
        from hornbeam.frontends.python.semantic.project import Project

        return LoweredProject(Project(self.workspace, closed=self.closed))


class PythonProgram:
    """One file. Nothing is parsed until a function is asked for."""

    tests: Sequence[str] = ()

    def __init__(self, path: Path, group: Group) -> None:
        self._path = path.resolve()
        self._group = group
        self._native: dict[str, ir.Function] = {}

    def fingerprint(self) -> str:
        return self._group.fingerprint

    @cached_property
    def _module(self) -> ModuleInfo:
        return self._group.project.semantics.module(self._path)

    @cached_property
    def _keys(self) -> list[str]:
        return [key for function in self._module.functions for key in self._keys_of(function)]

    def _keys_of(self, function: FunctionInfo) -> list[str]:
        """What `hornbeam.native` decorates is proved as it is compiled, with the machine's numbers."""
        node, module = function.node, self._module
        if isinstance(node, ast.FunctionDef) and node.decorator_list and "hornbeam" in self._source:
            from hornbeam.frontends.python.native.program import decorated_functions

            with suppress(ir.SourceError):  # it is not so decorated or cannot be compiled, so it is ordinary code
                own, *callees = decorated_functions(self._path, module.tree, module.lines, node)
                self._native |= {each.key: each for each in (*callees, own) if each.key not in self._native}
                return [own.key]
        return [function.key]

    @cached_property
    def _source(self) -> str:
        return "\n".join(self.lines)

    def keys(self) -> list[str]:
        return self._keys

    def function(self, key: str) -> ir.Function:
        self.keys()
        return self._native.get(key) or self._group.project.function(key)

    @property
    def witnesses(self) -> ir.Witnesses:
        return self._group.project.witnesses

    @property
    def surroundings(self) -> ir.Surroundings:
        return self._group.project

    @property
    def lines(self) -> Sequence[str]:
        return self._module.lines

    @cached_property
    def ignored_lines(self) -> frozenset[int]:
        return ignored_lines(self.lines)

    def spell(self, term: Term) -> str:
        from hornbeam.frontends.python.printer import SourcePrinter

        if self._native and not self._native_fields.isdisjoint(_fields_in([term])):
            from hornbeam.frontends.python.native import words

            return words.SourcePrinter()(term)
        return SourcePrinter()(term)

    @cached_property
    def _native_fields(self) -> set[Field]:
        steps = ir.walk(*[body for function in self._native.values() for body in (function.requires, function.body)])
        return _fields_in([term for step in steps for term in ir.operands(step)])


def _fields_in(terms: list[Term]) -> set[Field]:
    return {part.value for part in subterms(*terms) if isinstance(part.value, Field)}
