"""Calls that can fail on the items that they are given: those that order them, and those that take them as pairs."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.analysis import Analysis
from hornbeam.frontends.python.semantic.cells import Contents
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    Instance,
    TupleType,
    Type,
    allows_none,
    members,
    union,
    without_none,
)

_WITH_DISTINCT_HEADS = words("_collections_abc.dict_items typing.ItemsView collections._odict_items builtins.enumerate")
_TAKING_PAIRS = words("builtins.dict collections.OrderedDict") | {
    f"{cls}.update"
    for cls in words("builtins.dict collections.OrderedDict collections.defaultdict typing.MutableMapping")
}


class Items:
    def __init__(self, analysis: Analysis, facts: Facts) -> None:
        self.flows, self.inference, self.classes = analysis.flows, analysis.inference, analysis.classes
        self.facts, self._mapping = facts, analysis.names.library.named("typing.Mapping")

    def may_order_none(self, node: ast.Call, is_bare_none_claimed: bool) -> bool:
        """Whether it may compare `None` with something, by itself or inside tuples and lists."""
        compared = self.facts.ordered.get(node, NEVER)
        key = next((keyword.value for keyword in node.keywords if keyword.arg == "key"), None)
        if table := _table_of_own_keys(node, key):
            views = [self.flows.arguments_as(each, self._mapping) for each in members(self.facts.types[table])]
            compared = self.flows.unite(view[1] for view in views if view)
        if allows_none(compared):
            return not is_bare_none_claimed
        sources = members(self.facts.types.get(node.args[0], NEVER)) if node.args and not key else ()
        has_distinct_heads = bool(sources) and all(class_name(each) in _WITH_DISTINCT_HEADS for each in sources)
        guarded = _guarded_positions(key.body) if isinstance(key, ast.Lambda) else set()
        if guarded and isinstance(key, ast.Lambda) and isinstance(key.body, ast.List):
            return False  # the positions of a list have no types of their own
        return any(
            _holds_none(part)
            for member in members(compared)
            for position, part in enumerate(_parts(member)[: 1 if has_distinct_heads else None])
            if position not in guarded
        )

    def source_of_pairs(self, node: ast.Call, name: str) -> ast.expr | None:
        position = 0 if name in _TAKING_PAIRS else 1 if name == "collections.defaultdict" else len(node.args)
        return node.args[position] if position < len(node.args) else None

    def pairs_in(self, source: ast.expr) -> Type:
        """The items that a dictionary takes apart, which for a mapping are none."""
        match source:
            case ast.GeneratorExp(ast.List([first, second])) | ast.ListComp(ast.List([first, second])):
                if not isinstance(first, ast.Starred) and not isinstance(second, ast.Starred):
                    return NEVER
        given = members(without_none(self.facts.types.get(source, NEVER)))
        others = [
            each for each in given if not (isinstance(each, Instance) and self.classes.definition(each.cls, "keys"))
        ]
        return self.flows.unite(map(self.inference.iterated, others))

    def may_be_no_pair(self, item: Type) -> bool:
        return any(len(self.flows.tuple_items(member) or ()) != 2 for member in members(item) if member != NONE)


def _table_of_own_keys(node: ast.Call, key: ast.expr | None) -> ast.expr | None:
    """The `counts` of `max(counts, key=counts.get)`, whose `get` finds every key."""
    match node.args, key:
        case [ast.Call(ast.Attribute(source, "keys"), []) | source], ast.Attribute(table, "get"):
            return table if ast.dump(source) == ast.dump(table) else None
    return None


def _parts(member: Type) -> tuple[Type, ...]:
    """Of the items of a list only the `None` is kept, since a list may hold itself."""
    if isinstance(member, Instance) and member.cls.name == "builtins.list":
        held = member.args[0].cell.root.type if isinstance(member.args[0], Contents) else member.args[0]
        return (union([NONE, UNKNOWN]),) if allows_none(held) and held != NONE else ()
    if isinstance(member, TupleType):
        return member.items
    return member.args if isinstance(member, Instance) and member.cls.name == "builtins.tuple" else ()


def _holds_none(type_: Type) -> bool:
    """Two that are both always `None` are equal, so they are never ordered."""
    is_optional = allows_none(type_) and type_ != NONE
    return is_optional or any(_holds_none(part) for member in members(type_) for part in _parts(member))


def _guarded_positions(rank: ast.expr) -> set[int]:
    """As the second of `(x is None, x)`, which is compared only between two that are both `None` or neither."""
    tested: set[str] = set()
    found = set()
    for position, part in enumerate(rank.elts if isinstance(rank, ast.Tuple | ast.List) else ()):
        match part:
            case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                tested.add(ast.dump(subject))
            case _ if ast.dump(part) in tested:
                found.add(position)
    return found
