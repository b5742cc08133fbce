"""Exceptions as the IR's error numbers. Those that the model itself raises have their own; all others are foreign."""

from __future__ import annotations

import builtins

from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term

_MODELLED = (AssertionError, IndexError, ZeroDivisionError, UnboundLocalError, ValueError, TypeError, AttributeError)
ASSERTION, INDEX, DIVISION, UNBOUND, VALUE, TYPE, ATTRIBUTE = range(len(_MODELLED))
FOREIGN = len(_MODELLED)
STRAY = FOREIGN + 1  # what no statement raises on purpose: an interrupt, exhausted memory, a missing attribute
NEVER_STRAY = (AssertionError, LookupError, IndexError, KeyError, ZeroDivisionError)


def builtin_exception(dotted: str) -> type[BaseException] | None:
    found = getattr(builtins, dotted.removeprefix("builtins."), None) if dotted.startswith("builtins.") else None
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


def number_of(exception: type[BaseException] | None) -> int:
    return _MODELLED.index(exception) if exception in _MODELLED else FOREIGN


def is_foreign(code: Term) -> Term:
    return (code >= FOREIGN) | (code < 0)


def is_subclass(code: Term, exception: type[BaseException]) -> Term:
    return t.or_(*[t.eq(code, number) for number, known in enumerate(_MODELLED) if issubclass(known, exception)])


def name_of(number: int) -> str:
    return _MODELLED[number].__name__
