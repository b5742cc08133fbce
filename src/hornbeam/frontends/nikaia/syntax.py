"""Nikaia's syntax tree."""

from __future__ import annotations

from dataclasses import dataclass, field

from hornbeam.frontends.syntax import Node


@dataclass(eq=False, slots=True)
class Slot:
    """A parameter or a field."""

    name: str
    type: Node | None
    default: Node | None
    mutable: bool = False
    by_name: bool = False


@dataclass(eq=False, slots=True)
class Definition:
    name: str
    owner: str
    parameters: list[Slot]
    result: Node | None
    body: Node
    start: int
    throws: bool = False
    is_test: bool = False
    is_public: bool = False


@dataclass(slots=True)
class Items:
    functions: dict[tuple[str, str], Definition] = field(default_factory=dict)
    """By owner and name. A constructor's name is empty."""
    structs: dict[str, list[Slot]] = field(default_factory=dict)
    invariants: dict[str, list[Node]] = field(default_factory=dict)
    enums: dict[str, dict[str, list[Node]]] = field(default_factory=dict)
    constants: dict[str, Slot] = field(default_factory=dict)
    imported: set[str] = field(default_factory=set)
