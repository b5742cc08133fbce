"""What the last reading of a function found."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.interface import CallFacts, Constant
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.symbols import FunctionInfo, ModuleInfo
from hornbeam.frontends.python.semantic.types import Type


class Doubt(NamedTuple):
    """The code tests a value for a type that its own type rules out."""

    node: ast.expr
    tested: Type


@dataclass(slots=True)
class Facts:
    types: dict[ast.AST, Type] = field(default_factory=dict)
    """Of each expression that is evaluated, each target, and what each augmented assignment stores."""
    calls: dict[ast.Call, CallFacts] = field(default_factory=dict)
    attributes: dict[ast.Attribute, Found] = field(default_factory=dict)
    uses: dict[ast.AST, list[FunctionInfo]] = field(default_factory=dict)
    """What each call or property plainly runs."""
    hidden_uses: dict[ast.AST, tuple[FunctionInfo, ...]] = field(default_factory=dict)
    """What it may run without its dispatch saying so."""
    unbound: set[ast.Name] = field(default_factory=set)
    naturals: set[ast.expr] = field(default_factory=set)
    """The reads of variables that are plainly not negative."""
    swallowing: set[ast.withitem] = field(default_factory=set)
    type_expressions: set[ast.AST] = field(default_factory=set)
    origins: dict[ast.Name, frozenset[ast.AST]] = field(default_factory=dict)
    """The writes whose value a read of a local may see."""
    sources: dict[ast.AST, Type] = field(default_factory=dict)
    """For the target of a `for`, the type of what is iterated."""
    ordered: dict[ast.Call, Type] = field(default_factory=dict)
    """What a call that sorts or selects compares: the items, or what its key gives."""
    doubts: dict[ast.AST, Doubt] = field(default_factory=dict)


@dataclass(slots=True)
class Reading:
    """What the rules for calls and operators need of the function that is being read."""

    module: ModuleInfo
    facts: Facts
    constant: Callable[[ast.expr], Constant | None]
    exact: Callable[[ast.expr, Type], Type | None]
    """An expression's type with the values of its literals, where that says more."""
    runs_code: bool = False
    """Set by a rule whose operation may run code of the project's, which may assign any field."""
    changes_contents: bool = False
    """Set by a rule whose operation may change a container."""
    expects_error: bool = False
    """Whether it is in a test's `with raises(...)`, whose arguments are wrong on purpose."""
    takes_slices: bool = False
    """Whether it is a method such as `__getitem__`, whose index may be a slice."""


CallBack = Callable[[Argument, Sequence[Type]], Type]
"""Calls what an argument holds, with values of these types."""


class Call(NamedTuple):
    """A call of the standard library, as its rule sees it."""

    reading: Reading
    node: ast.Call
    name: str
    arguments: Sequence[Argument]
    call_back: CallBack

    @property
    def positional(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.keyword]

    def keyword(self, name: str) -> Argument | None:
        return next((argument for argument in self.arguments if argument.keyword == name), None)

    def constant(self, argument: Argument | None) -> Constant | None:
        return self.reading.constant(argument.node) if argument and argument.node else None
