"""Which objects each variable may refer to, and which of them unknown code can reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from operator import or_
from typing import TypeAlias

from hornbeam.ir import program as ir
from hornbeam.ir.expressions import ProgramOp
from hornbeam.logic.terms import Op, Term

Sites: TypeAlias = int
"""A set of places that make objects, as bits."""

OUTSIDE: Sites = 1
"""Every object that the function did not make."""
_ANY_PART = ""
"""An immutable value may be filled through one field and read through another, as a tuple by position and by part."""
_VAR, _ITE, _CONST = Op.VAR, Op.ITE, Op.CONST
_OBJECT_VALUED = frozenset({Op.VAR, Op.ITE, ProgramOp.LOAD, ProgramOp.ITEM})
_MOVING = (ir.Store, ir.StoreItem, ir.Fill, ir.Forget, ir.Raise, ir.Try, ir.Unknown)


class Aliasing:
    """Ignores the order of statements, so one answer holds everywhere in the function."""

    def __init__(self, parameters: Iterable[Term], body: ir.Body) -> None:
        self._parameters, self._body = tuple(parameters), body
        self._variables: defaultdict[Term, Sites] = defaultdict(int, dict.fromkeys(self._parameters, OUTSIDE))
        self._contents: defaultdict[tuple[Sites, str], Sites] = defaultdict(int)
        self.exposed = OUTSIDE
        """What unknown code can reach."""
        self._sites: dict[ir.New, Sites] = {}
        self._include(list(ir.walk(body)))

    def reached_by(self, unknown: ir.Unknown, sites: Sites) -> bool:
        """Whether this unknown code can reach one of them. It cannot reach an object that is only handed out later."""
        return bool(sites & OUTSIDE or (sites & self.exposed and sites & self._exposed_at.get(unknown, self.exposed)))

    @cached_property
    def _exposed_at(self) -> dict[ir.Unknown, Sites]:
        """Only a loop goes back, so what comes later in the text, and is in no loop with it, has not yet run."""
        so_far = Aliasing(self._parameters, [])
        so_far._sites = self._sites
        found: dict[ir.Unknown, Sites] = {}
        for statements in _stretches(self._body):
            so_far._include(statements)
            found |= {each: so_far.exposed for each in statements if isinstance(each, ir.Unknown)}
        return found

    def _include(self, statements: list[ir.Statement]) -> None:
        for new in (statement for statement in statements if isinstance(statement, ir.New)):
            self._variables[new.target] |= self._sites.setdefault(new, 2 << len(self._sites))
        moving = [statement for statement in statements if _may_move_objects(statement)]
        self._changed = True
        while self._changed:
            self._changed = False
            for statement in moving:
                self._visit(statement)
            for (owner, _), held in self._contents.items():
                if owner & self.exposed:
                    self._expose(held)

    def _expose(self, sites: Sites) -> None:
        self._changed |= bool(sites & ~self.exposed)
        self.exposed |= sites

    def _flow(self, table: defaultdict, key: object, sites: Sites) -> None:  # type: ignore[type-arg]
        if sites & ~table[key]:
            table[key] |= sites
            self._changed = True

    def _visit(self, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Assign):
            self._flow(self._variables, statement.target, self.sites(statement.value))
        elif isinstance(statement, ir.HeapWrite):
            if held := self._stored(statement):
                for owner in _members(self.owners(statement.reference)):
                    self._flow(self._contents, (owner, statement.field.name), held)
                    if statement.field.is_constant:
                        self._flow(self._contents, (owner, _ANY_PART), held)
        elif isinstance(statement, ir.Raise):
            self._expose(self.sites(statement.code))
        elif isinstance(statement, ir.Try):
            self._flow(self._variables, statement.code, self.exposed)
        elif isinstance(statement, ir.Unknown):
            for term in statement.handed:
                self._expose(self.sites(term))
            for target in statement.targets:
                self._flow(self._variables, target, self.exposed)

    def _stored(self, write: ir.HeapWrite) -> Sites:
        if isinstance(write, ir.Forget):
            return reduce(or_, map(self.sites, write.holds), self.exposed)
        return self.sites(write.value)

    def sites(self, term: Term) -> Sites:
        if term.op is _VAR:
            return self._variables.get(term, 0)
        if term.op is _ITE:
            return self.sites(term.args[1]) | self.sites(term.args[2])
        if term.op not in _OBJECT_VALUED or term.value.is_length:
            return 0
        owners = self.owners(term.args[0])
        found = self.exposed if owners & self.exposed else 0
        name = _ANY_PART if term.value.is_constant else term.value.name
        for owner in _members(owners):
            found |= self._contents.get((owner, name), 0)
        return found

    def site_of(self, new: ir.New) -> Sites:
        """None of them for a statement that is not this body's own, as in a loop that has been unrolled."""
        return self._sites.get(new, 0)

    def owners(self, reference: Term) -> Sites:
        """A constant reference is the record of globals."""
        return OUTSIDE if reference.op is _CONST else self.sites(reference)


def _may_move_objects(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Assign):
        return statement.value.op in _OBJECT_VALUED
    return isinstance(statement, _MOVING)


def _stretches(body: ir.Body) -> Iterator[list[ir.Statement]]:
    """The statements in order, cut after each unknown. A loop is never cut. A `Try` comes after its body, since
    its error is whatever was raised there."""
    stretch: list[ir.Statement] = []
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        if isinstance(statement, ir.Try) and statement.body:
            pending += [ir.Try([], statement.code, statement.handler), *statement.body[::-1]]
            continue
        if isinstance(statement, ir.Loop):
            stretch += ir.walk([statement])
        else:
            stretch.append(statement)
            pending += [inner for nested in ir.children(statement) for inner in nested][::-1]
        if isinstance(statement, (ir.Unknown, ir.Loop)):
            yield stretch
            stretch = []


def _members(sites: Sites) -> Iterable[Sites]:
    while sites:
        lowest = sites & -sites
        yield lowest
        sites ^= lowest
