"""Finds invariants and counterexamples. Nothing here is trusted, and z3 is imported only once a search starts."""

from hornbeam.search.budget import Budget, Exhausted
from hornbeam.search.result import Result
from hornbeam.search.strategies import STRATEGY_NAMES

__all__ = ["STRATEGY_NAMES", "Budget", "Exhausted", "Result"]
