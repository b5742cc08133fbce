"""The heap as a history of writes. A read walks back through it, so only what is read costs anything.

A field of an object that a variable names is a plain integer, which keeps claims about lengths in
arithmetic. Objects that come out of a sequence have no names, so their fields are arrays over references.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

from hornbeam.encode.aliasing import Aliasing, Sites
from hornbeam.encode.operators import NotExpressible
from hornbeam.encode.symbols import Symbols, variables_of
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field, ProgramOp
from hornbeam.logic import terms as t
from hornbeam.logic.terms import INT, Op, Sort, Term

ITEMS = t.array_of(INT)
_MAX_FORMULA = 1500  # subterms, which is room for the longest literal
_MAX_PATH = 3  # fields followed from a name that a loop changes


class Place(NamedTuple):
    """A field, of one object or (with no reference) of all."""

    field: Field
    sort: Sort
    reference: Term | None
    sites: Sites


@dataclass(eq=False)
class Start:
    time: int = 0


@dataclass(eq=False)
class Write:
    before: Heap
    time: int
    place: Place
    value: Term


@dataclass(eq=False)
class Havoc:
    before: Heap
    time: int
    fields: frozenset[Field] | None
    reason: str
    cause: ir.Unknown


@dataclass(eq=False)
class Join:
    cases: list[tuple[Term, Heap]]
    time: int


@dataclass(eq=False)
class Head:
    """The heap at the start of a turn. Each place that is read through it becomes part of the loop's state."""

    before: Heap
    time: int
    may_change: Callable[[Place], bool]
    carried: dict[Term, Place] = field(default_factory=dict)


Heap: TypeAlias = Start | Write | Havoc | Join | Head


def may_be_among(field: Field, written: frozenset[Field] | None) -> bool:
    """Whether unknown code that writes these fields, or with None all mutable ones, may write this one."""
    return field.mutable if written is None else any(map(field.overlaps, _by_name(written).get(field.name, ())))


@lru_cache(maxsize=1000)
def _by_name(fields: frozenset[Field]) -> dict[str, list[Field]]:
    found: dict[str, list[Field]] = {}
    for each in fields:
        found.setdefault(each.name, []).append(each)
    return found


def select_case(cases: list[tuple[Term, Term]]) -> Term:
    """The value whose selector holds. One of them does, so the last is never looked at."""
    return reduce(lambda rest, case: t.ite(case[0], case[1], rest), reversed(cases[:-1]), cases[-1][1])


class Memory:
    def __init__(self, symbols: Symbols, aliasing: Aliasing) -> None:
        self.symbols = symbols
        self.aliasing = aliasing
        self.births: dict[Term, int] = {}
        self.formulas: dict[Term, tuple[Term, Term]] = {}
        """Sequences that are known as a term in their index."""
        self.inputs: dict[Term, Place] = {}
        """The symbols that stand for the heap on entry."""
        self.owners: dict[Term, Head] = {}
        self.start = Start()
        self.heads: dict[int, Head] = {}
        """By their time."""
        self.havocs: dict[int, Havoc] = {}
        """By their time."""
        self.values: set[Term] = set()
        """The symbols that are known to stand for immutable values."""
        self.constants: dict[tuple[str, Term], Term] = {}
        """The parts of immutable values, by field name and value. They are the same in every heap."""
        self._changes: defaultdict[tuple[str, bool], dict[Heap, Heap]] = defaultdict(dict)
        self._wholes: dict[str, Term] = {}
        self._unlinked: defaultdict[str, list[tuple[Term, Term]]] = defaultdict(list)
        self._unknowns: dict[tuple[Heap, str, str, Term | None], Term] = {}
        self._elements: dict[tuple[Term, Term], Term] = {}
        self._depths: dict[Term, int] = {}
        self._read: dict[tuple[Heap, Field, Term | None], Term] = {}

    def read(self, heap: Heap, place: Place) -> Term:
        reference = place.reference
        heap = self.start if place.field.is_constant else heap
        choice = self.symbols.definitions.get(reference, reference) if reference is not None else None
        if choice is not None and choice.op is Op.ITE and not place.field.is_opaque:
            if (key := (heap, place.field, reference)) not in self._read:  # choices share their branches
                values = [self.read(heap, place._replace(reference=branch)) for branch in choice.args[1:]]
                self._read[key] = self._name(t.ite(choice.args[0], *values), heap.time)
            return self._read[key]
        if reference is not None and (place.field.is_constant or reference in self.values):
            if (known := (place.field.name, reference)) not in self.constants:
                self.constants[known] = self._constant(place, reference)
            return self.constants[known]
        if reference is not None and (literal := _of_literal(place.field, reference)) is not None:
            return literal
        passed = []
        # What unknown code returned may be newly made, so nothing that came before says anything about it.
        is_named = reference is not None and not self._is_anonymous(reference)
        birth = self.havocs.get(self._age(reference)) if reference is not None and is_named else None
        while True:
            heap = self._last_change(heap, place.field)
            heap = birth if birth and heap.time < birth.time else heap
            if (key := (heap, place.field, reference)) in self._read:
                break
            passed.append(key)
            if isinstance(heap, Start | Join) or heap is birth or self._matters(heap, place):
                self._read[key] = self._value(heap, place)
                break
            heap = heap.before
        self._read.update(dict.fromkeys(passed, self._read[key]))
        return self._read[key]

    def _last_change(self, heap: Heap, field: Field) -> Heap:
        """The latest point of the history at which this field of any object may have changed."""
        known = self._changes[field.name, field.mutable]
        passed = []
        while heap not in known:
            passed.append(heap)
            if isinstance(heap, Join):
                cases = {self._last_change(case, field) for _, case in heap.cases}
                known[heap] = cases.pop() if len(cases) == 1 else heap
            elif isinstance(heap, Start | Head) or _may_write(heap, field):
                known[heap] = heap
            else:
                heap = heap.before
        known.update(dict.fromkeys(passed, known[heap]))
        return known[heap]

    def _constant(self, place: Place, reference: Term) -> Term:
        """A part of an immutable value that was not made here."""
        if (literal := _of_literal(place.field, reference)) is not None:
            return literal
        name, is_closed = place.field.name, self.symbols.is_closed(reference)
        if not is_closed:
            if place.field.is_opaque:
                raise NotExpressible
            return t.select(self._whole(place), reference)
        head = None if reference in self.symbols.definitions else self.heads.get(self.symbols.time(reference))
        value = self._unknown(head or self.start, place)
        if place.field.is_length:
            self.symbols.constrain(value, value >= 0)
        if self._is_anonymous(reference) and not place.field.is_opaque:
            # Only a quantifier needs the array over all values, so without one the question stays in arithmetic.
            self._unlinked[name].append((value, reference))
            self._link(name)
        return value

    def _whole(self, place: Place) -> Term:
        name = place.field.name
        if name not in self._wholes:
            self._wholes[name] = self._unknown(self.start, place._replace(reference=None))
            self._link(name)
        return self._wholes[name]

    def _link(self, name: str) -> None:
        if name in self._wholes:
            for value, reference in self._unlinked.pop(name, ()):
                self.symbols.constrain(value, t.eq(value, t.select(self._wholes[name], reference)))

    def anything(self, place: Place, reason: str) -> Term:
        """A value for a place whose contents have been forgotten."""
        value = self.symbols.fresh(place.sort, label=_label(place), reason=reason)
        if place.field.is_length:
            self.symbols.constrain(value, value >= 0)
        return value

    def entry(self, items: Term, key: Term) -> Term:
        """An item of a keyed field. Tracing it through the stores before it keeps the question in arithmetic."""
        if (items, key) not in self._elements:
            definition = self.symbols.definitions.get(items, items)
            if definition.op is Op.STORE:
                before, stored_at, value = definition.args
                found = value if stored_at is key else t.ite(t.eq(key, stored_at), value, self.entry(before, key))
            elif definition.op is Op.ITE:
                found = t.ite(definition.args[0], *[self.entry(branch, key) for branch in definition.args[1:]])
            else:
                found = self.element(items, key)
            self._elements[items, key] = self.symbols.name(found)
        return self._elements[items, key]

    def element(self, items: Term, index: Term) -> Term:
        if items in self.formulas:
            variable, value = self.formulas[items]
            return self.symbols.name(t.substitute(value, {variable: index}))
        return self.symbols.name(t.select(items, index))

    def sequence(self, index: Term, value: Term) -> Term:
        """The sequence that has `value` at each `index`."""
        if index not in t.free_variables(value):
            items = self.symbols.name(t.const_array(value))
        else:
            items = self.symbols.fresh(ITEMS)
            self.symbols.constrain(items, t.forall([index], t.eq(t.select(items, index), value)))
        # Under a quantifier nothing has a name, so `xs = xs[1:] + xs[:1]` would double the formula each time.
        if t.size(value) <= _MAX_FORMULA:
            self.formulas[items] = (index, value)
        return items

    def _name(self, term: Term, time: int) -> Term:
        return self.symbols.name(term, time)

    def _is_anonymous(self, reference: Term) -> bool:
        return self.symbols.definitions.get(reference, reference).op is Op.SELECT or not self.symbols.is_closed(
            reference
        )

    def _age(self, reference: Term) -> int:
        """A time by which the object existed."""
        definition = self.symbols.definitions.get(reference, reference)
        return self._age(definition.args[0]) if definition.op is Op.SELECT else self.symbols.time(reference)

    def _matters(self, heap: Write | Havoc | Head, place: Place) -> bool:
        reference = place.reference
        if isinstance(heap, Havoc):
            return may_be_among(place.field, heap.fields) and self.aliasing.reached_by(heap.cause, place.sites)
        if isinstance(heap, Head):
            moves = reference is not None and not self._is_anonymous(reference) and self._age(reference) >= heap.time
            return moves or heap.may_change(place)
        written = heap.place.reference
        assert written is not None
        if reference is written and heap.place.field.name == place.field.name:
            return True
        if not heap.place.field.overlaps(place.field):
            return False
        if reference is None:
            return bool(heap.place.sites & place.sites)
        apart = self.births.get(written, -1) > self._age(reference) or self.births.get(reference, -1) > self._age(
            written
        )
        return not apart and bool(heap.place.sites & place.sites)

    def _value(self, heap: Heap, place: Place) -> Term:
        if isinstance(heap, Join):
            return self._name(select_case([(when, self.read(case, place)) for when, case in heap.cases]), heap.time)
        if isinstance(heap, Write):
            return self._written(heap, place)
        reference = place.reference
        if reference is not None and self._is_anonymous(reference):
            whole = self.read(heap, Place(place.field, place.sort, None, -1))
            value = self._name(t.select(whole, reference), heap.time)
        else:
            value = self._unknown(heap, place)
        if place.field.is_length and reference is not None and not self._is_derived(value):
            self.symbols.constrain(value, value >= 0)
        return value

    def _is_derived(self, value: Term) -> bool:
        """Whether writes went into it: on a path that is not taken, those may store anything."""
        definition = self.symbols.definitions.get(value)
        return definition is not None and (
            definition.op is not Op.SELECT or definition.args[0] in self.symbols.definitions
        )

    def _written(self, write: Write, place: Place) -> Term:
        written, reference = write.place.reference, place.reference
        assert written is not None
        same_meaning = write.place.field.cell == place.field.cell
        value = write.value if same_meaning else self.symbols.fresh(place.sort, write.time, reason="an aliased write")
        if reference is written:
            return value
        if place.field.is_shared or write.place.field.is_shared:
            sort = place.sort if reference is not None else t.array_of(place.sort)
            return self.symbols.fresh(sort, write.time, reason="a write to a buffer that may overlap it")
        old = self.read(write.before, place)
        if reference is None:
            return self._name(t.store(old, written, value), write.time)
        result = self._name(t.ite(t.eq(reference, written), value, old), write.time)
        if place.field.is_length and written not in self.births and result is not old and result is not value:
            self.symbols.constrain(
                result, t.implies(t.eq(reference, written), t.eq(old, self.read(write.before, write.place)))
            )
        return result

    def _unknown(self, heap: Start | Havoc | Head, place: Place) -> Term:
        """Until something is written, every view of a field sees the same value. In a loop, each has its own."""
        if isinstance(heap, Head):
            return self._new_unknown(heap, place)
        key = (heap, place.field.name, place.field.cell, place.reference)
        if key not in self._unknowns:
            self._unknowns[key] = self._new_unknown(heap, place)
        return self._unknowns[key]

    def _new_unknown(self, heap: Start | Havoc | Head, place: Place) -> Term:
        reference = place.reference
        sort = place.sort if reference is not None else t.array_of(place.sort)
        time = max(heap.time, self.symbols.time(reference) if reference is not None else 0)
        reason = heap.reason if isinstance(heap, Havoc) else ""
        if place.field.is_constant and reference is not None:  # it is unknown for the same reason as its value
            sources = variables_of(self.symbols.definitions.get(reference, reference))
            reason = next(filter(None, map(self.symbols.reasons.get, sources)), "")
        symbol = self.symbols.fresh(sort, time, _label(place), reason)
        self._depths[symbol] = self._depths.get(reference, 0) + 1 if reference is not None else 0
        if isinstance(heap, Start):
            self.inputs[symbol] = place
        elif isinstance(heap, Head) and time == heap.time and self._depths[symbol] <= _MAX_PATH:
            heap.carried[symbol] = place
            self.owners[symbol] = heap
        return symbol


def _may_write(change: Write | Havoc, field: Field) -> bool:
    """By the field's name alone."""
    if isinstance(change, Write):
        return change.place.field.name == field.name
    return field.mutable if change.fields is None else field.name in _by_name(change.fields)


def _label(place: Place) -> Term:
    """What people call the contents of a place."""
    operation = ProgramOp.LOAD if place.sort == place.field.sort else ProgramOp.ITEMS
    if place.reference is None:
        return t.make(ProgramOp.WHOLE, (), t.array_of(place.sort), (operation, place.field))
    return t.make(operation, (place.reference,), place.sort, place.field)


def _of_literal(field: Field, reference: Term) -> Term | None:
    known = field.of_literal(reference.value) if field.of_literal and reference.op is Op.CONST else None
    return None if known is None else t.const(known)
