"""Which parameter each argument of a call goes to."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from hornbeam.frontends.python.semantic.scopes import defaults_of, parameters_of
from hornbeam.frontends.python.semantic.symbols import FunctionNode
from hornbeam.frontends.python.semantic.types import Type


class Spread(Enum):
    NONE = auto()
    POSITIONAL = auto()
    KEYWORDS = auto()


class Argument(NamedTuple):
    type: Type
    """For `*items` and `**options`, of each value."""
    node: ast.expr | None = None
    keyword: str | None = None
    spread: Spread = Spread.NONE
    exact: Type | None = None
    """Its type with the values of its literals, where that says more."""


class Parameter(NamedTuple):
    name: str
    takes_position: bool
    takes_keyword: bool
    spread: Spread
    is_optional: bool


class Matching(NamedTuple):
    pairs: list[tuple[int, Argument]]
    """The position of a parameter, and what it may be given."""
    fits: bool


def parameter_list(node: FunctionNode) -> list[Parameter]:
    given, defaults = node.args, defaults_of(node)
    found = []
    for each in parameters_of(node):
        spread = Spread.POSITIONAL if each is given.vararg else Spread.KEYWORDS if each is given.kwarg else Spread.NONE
        is_either = each in given.args
        by_position, by_keyword = is_either or each in given.posonlyargs, is_either or each in given.kwonlyargs
        found.append(
            Parameter(each.arg, by_position, by_keyword, spread, each in defaults or spread is not Spread.NONE)
        )
    return found


def _are_given_in_order(parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> bool:
    for argument in arguments:
        if argument.keyword or argument.spread is not Spread.NONE:
            return False
    return not arguments or parameters[len(arguments) - 1].takes_position


def match_arguments(parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> Matching:
    if len(arguments) <= len(parameters) and _are_given_in_order(parameters, arguments):
        return Matching(list(enumerate(arguments)), all(each.is_optional for each in parameters[len(arguments) :]))
    positional = [n for n, parameter in enumerate(parameters) if parameter.takes_position]
    rest = [n for n, parameter in enumerate(parameters) if parameter.spread is Spread.POSITIONAL]
    options = [n for n, parameter in enumerate(parameters) if parameter.spread is Spread.KEYWORDS]
    named = {argument.keyword for argument in arguments}
    pairs: list[tuple[int, Argument]] = []
    fits, is_past_spread, used = True, False, 0
    for argument in arguments:
        if argument.spread is Spread.KEYWORDS:
            free = (n for n, each in enumerate(parameters) if each.takes_keyword and each.name not in named)
            targets = [n for n in free if n not in positional[:used]] + options
        elif argument.keyword:
            targets = [n for n, each in enumerate(parameters) if each.takes_keyword and each.name == argument.keyword]
            targets = targets or options
        elif is_past_spread or argument.spread is Spread.POSITIONAL:
            is_past_spread = True
            targets = [n for n in positional[used:] if parameters[n].name not in named] + rest
        else:
            targets = positional[used : used + 1] or rest
            used += 1
        fits &= bool(targets) or argument.spread is not Spread.NONE
        pairs += [(target, argument) for target in targets]
    filled = {position for position, _ in pairs}
    return Matching(pairs, fits and all(each.is_optional or n in filled for n, each in enumerate(parameters)))
