"""Hornbeam, a prover for loops."""

from __future__ import annotations

from importlib import import_module

from hornbeam.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hornbeam import logic
    from hornbeam.api import check, prove, solve

__all__ = ["__version__", "check", "logic", "prove", "solve"]


def __getattr__(name: str) -> object:
    """Nothing is imported until it is used, so that each command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'hornbeam' has no attribute {name!r}")
    return import_module("hornbeam.logic") if name == "logic" else getattr(import_module("hornbeam.api"), name)
