"""The table of what the builtins and the standard library do. The types of their results come from typeshed."""

from __future__ import annotations

from hornbeam.frontends.python.models.effects import (
    ATTRIBUTE_LIMITS,
    SHARED_VARIABLES,
    access_of,
    has_plain_fields,
    is_immutable_class,
    is_inert_class,
    only_stores,
    runs_code,
)
from hornbeam.frontends.python.models.functions import FUNCTIONS
from hornbeam.frontends.python.models.model import Access, Model
from hornbeam.frontends.python.models.text import TEXT

__all__ = [
    "ATTRIBUTE_LIMITS",
    "MODELS",
    "SHARED_VARIABLES",
    "Access",
    "Model",
    "access_of",
    "has_plain_fields",
    "is_immutable_class",
    "is_inert_class",
    "only_stores",
    "runs_code",
]

MODELS: dict[str, Model] = TEXT | FUNCTIONS
