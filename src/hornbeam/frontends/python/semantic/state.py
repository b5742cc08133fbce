"""What is known at one point of a function."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from hornbeam.frontends.python.semantic.symbols import Binding
from hornbeam.frontends.python.semantic.types import Type

Join: TypeAlias = Callable[[Type, Type], Type]
_MAX_ORIGINS = 64  # beyond which every write of the variable counts, so that a long run of branches stays linear
ANY_ORIGIN: frozenset[ast.AST] = frozenset({ast.Pass()})


@dataclass(eq=False, slots=True)
class Value:
    """Of one of the function's own variables."""

    type: Type
    origins: frozenset[ast.AST]
    may_be_unbound: bool = False
    is_natural: bool = False
    """Whether it is plainly a number that is not negative."""


class Chain(NamedTuple):
    """A variable that other code may rebind, or attributes that are read from a variable, as in `self.head.next`."""

    root: Binding
    names: tuple[str, ...] = ()
    is_stable: bool = False
    """Whether nothing that runs before the function ends can change it."""
    has_property: bool = False


class State:
    """Copies share their tables until one of them changes."""

    __slots__ = ("_is_shared", "chains", "has_left", "is_dead", "values")

    def __init__(self, values: dict[Binding, Value], chains: dict[Chain, Type], is_dead: bool = False) -> None:
        self.values = values
        """A variable that is not here has no value."""
        self.chains = chains
        self.is_dead = is_dead
        """Code that cannot be reached is still given types, but they count for nothing where paths meet."""
        self.has_left = False
        """Whether it is dead because of a `return` or its like. Any other may yet come to life as types grow."""
        self._is_shared = True

    def fork(self, is_dead: bool = False, has_left: bool = False) -> State:
        self._is_shared = True
        copy = State(self.values, self.chains, self.is_dead or is_dead or has_left)
        copy.has_left = self.has_left or has_left
        return copy

    def set(self, binding: Binding, value: Value | None) -> None:
        if self._is_shared:
            self.values, self._is_shared = self.values.copy(), False
        if value is None:
            self.values.pop(binding, None)
        else:
            self.values[binding] = value

    def narrow(self, chain: Chain, type_: Type) -> None:
        self.chains = self.chains | {chain: type_}

    def forget(self, is_lost: Callable[[Chain], bool]) -> None:
        if self.chains:
            self.chains = {chain: type_ for chain, type_ in self.chains.items() if not is_lost(chain)}


def joined_value(old: Value | None, new: Value | None, join: Join) -> Value | None:
    """Gives `old` itself if that covers `new`."""
    if old is None or new is None:
        known = old or new
        if known is None or known.may_be_unbound:
            return known
        return Value(known.type, known.origins, True, known.is_natural)
    type_ = join(old.type, new.type)
    origins = old.origins if old.origins is ANY_ORIGIN or new.origins <= old.origins else old.origins | new.origins
    if len(origins) > _MAX_ORIGINS or new.origins is ANY_ORIGIN:
        origins = ANY_ORIGIN
    may_be_unbound, is_natural = old.may_be_unbound or new.may_be_unbound, old.is_natural and new.is_natural
    is_same = type_ is old.type and origins is old.origins
    if is_same and (may_be_unbound, is_natural) == (old.may_be_unbound, old.is_natural):
        return old
    return Value(type_, origins, may_be_unbound, is_natural)


def joined(old: State, new: State, join: Join) -> State:
    """Gives `old` itself if that covers `new`."""
    if old.is_dead != new.is_dead:
        return new.fork() if old.is_dead else old
    if old.has_left != new.has_left:
        return new.fork() if old.has_left else old
    changes: dict[Binding, Value] = {}
    if old.values is not new.values:
        mine, theirs = old.values, new.values
        differing = [binding for binding, value in mine.items() if theirs.get(binding) is not value]
        for binding in differing + [binding for binding in theirs if binding not in mine]:
            value = joined_value(mine.get(binding), theirs.get(binding), join)
            if value and value is not mine.get(binding):
                changes[binding] = value
    chains = old.chains
    if chains is not new.chains:
        chains = {chain: join(type_, new.chains[chain]) for chain, type_ in chains.items() if chain in new.chains}
    if not changes and chains == old.chains:
        return old
    both = old.fork()
    both.values, both.chains = old.values | changes if changes else old.values, chains
    return both


def joined_all(states: Iterable[State], join: Join) -> State:
    first, *rest = states
    for state in rest:
        first = joined(first, state, join)
    return first
