"""Terms.

Terms are immutable and interned, so equal terms are one object and `is` compares them. The
constructors check sorts and fold constants. Nothing here depends on a variable's name or on the
order in which terms were made, which is what lets a certificate survive a renaming.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from math import floor
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import ref

from hornbeam.logic.operators import ExtensionOp
from hornbeam.logic.operators import Op as Op
from hornbeam.logic.sorts import BOOL as BOOL
from hornbeam.logic.sorts import INT as INT
from hornbeam.logic.sorts import REAL as REAL
from hornbeam.logic.sorts import Sort as Sort
from hornbeam.logic.sorts import SortError as SortError
from hornbeam.logic.sorts import array_of as array_of
from hornbeam.logic.sorts import as_array
from hornbeam.logic.sorts import element_of as element_of
from hornbeam.logic.sorts import is_array as is_array

if TYPE_CHECKING:
    from fractions import Fraction

Operator: TypeAlias = Op | ExtensionOp

# Python 3.11 takes five times as long to find `Op.CONST` as a global, and this is our hottest code.
_CONST, _VAR, _ADD, _MUL, _NOT, _FORALL = Op.CONST, Op.VAR, Op.ADD, Op.MUL, Op.NOT, Op.FORALL
_LE, _EQ, _AND, _OR, _ITE, _CONSTRUCT = Op.LE, Op.EQ, Op.AND, Op.OR, Op.ITE, Op.CONSTRUCT


class Term:
    """An operator applied to arguments. `value` is a constant's value or a variable's name.

    `+ - * <= < >= >` and `& | ~` build terms. `==` is identity: build an equation with `eq`.
    """

    __slots__ = ("__weakref__", "args", "op", "sort", "value")
    op: Operator
    args: tuple[Term, ...]
    sort: Sort
    value: Any

    def __add__(self, other: Operand) -> Term:
        return add(self, other)

    def __radd__(self, other: Operand) -> Term:
        return add(other, self)

    def __sub__(self, other: Operand) -> Term:
        return add(self, mul(-1, other))

    def __rsub__(self, other: Operand) -> Term:
        return add(other, -self)

    def __mul__(self, other: Operand) -> Term:
        return mul(self, other)

    def __rmul__(self, other: Operand) -> Term:
        return mul(other, self)

    def __neg__(self) -> Term:
        return mul(-1, self)

    def __le__(self, other: Operand) -> Term:
        return le(self, other)

    def __ge__(self, other: Operand) -> Term:
        return le(other, self)

    def __lt__(self, other: Operand) -> Term:
        return not_(le(other, self))

    def __gt__(self, other: Operand) -> Term:
        return not_(le(self, other))

    def __and__(self, other: Operand) -> Term:
        return and_(self, other)

    def __or__(self, other: Operand) -> Term:
        return or_(self, other)

    def __invert__(self) -> Term:
        return not_(self)

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value: use & | ~ for and, or, not, and do not chain comparisons")

    def __reduce__(self) -> tuple[Any, ...]:
        return make, (self.op, self.args, self.sort, self.value)


Operand: TypeAlias = Term | int


class _Entry(ref[Term]):
    """A weak reference that knows its key. `WeakValueDictionary` does the same, at twice the cost."""

    __slots__ = ("key",)
    key: tuple[Any, ...]


_interned: dict[tuple[Any, ...], _Entry] = {}


def _forget(entry: _Entry, table: dict[tuple[Any, ...], _Entry] = _interned) -> None:
    if table.get(entry.key) is entry:
        del table[entry.key]


def make(op: Operator, args: tuple[Term, ...], sort: Sort, value: Any = None) -> Term:
    """The term with exactly these parts, unchecked and unsimplified."""
    key = (op, args, sort, value)
    entry = _interned.get(key)
    if entry is None or (term := entry()) is None:
        term = Term()
        term.op, term.args, term.sort, term.value = key
        entry = _Entry(term, _forget)
        entry.key = key
        _interned[key] = entry
    return term


TRUE = make(_CONST, (), BOOL, True)
FALSE = make(_CONST, (), BOOL, False)


def var(name: str, sort: Sort = INT) -> Term:
    return make(_VAR, (), sort, name)


def const(value: int) -> Term:
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if not isinstance(value, int):
        raise SortError(f"expected a term, an int or a bool, found {type(value).__name__}")
    return make(_CONST, (), INT, value)


ZERO, ONE = const(0), const(1)


def real(value: int | Fraction) -> Term:
    return make(_CONST, (), REAL, value.numerator if value.denominator == 1 else value)


def _number(value: Any, sort: Sort) -> Term:
    return make(_CONST, (), INT, value) if sort is INT else real(value)


def as_term(operand: Operand, sort: Sort | None = None) -> Term:
    """An integer is accepted where a real is wanted."""
    term = operand if isinstance(operand, Term) else const(operand)
    if term.sort is sort or sort is None:
        return term
    if sort is REAL and term.sort is INT:
        return real(term.value) if term.op is _CONST else make(Op.TO_REAL, (term,), REAL)
    raise SortError(f"expected {sort}, found {term.sort}")


def to_real(operand: Operand) -> Term:
    return as_term(operand, REAL)


def to_int(operand: Operand) -> Term:
    """The floor of a real."""
    term = to_real(operand)
    if term.op is _CONST:
        return const(floor(term.value))
    return term.args[0] if term.op is Op.TO_REAL else make(Op.TO_INT, (term,), INT)


def _numbers(left: Operand, right: Operand) -> tuple[Term, Term]:
    """Two integers, or two reals if either is one."""
    a = left if isinstance(left, Term) else const(left)
    b = right if isinstance(right, Term) else const(right)
    if a.sort is INT and b.sort is INT:
        return a, b
    sort = REAL if REAL in (a.sort, b.sort) else INT
    return as_term(a, sort), as_term(b, sort)


def add(*operands: Operand) -> Term:
    sort = INT
    for operand in operands:
        if isinstance(operand, Term) and operand.sort is REAL:
            sort = REAL
    parts: list[Term] = []
    total = 0
    for operand in operands:
        term = as_term(operand, sort)
        for part in term.args if term.op is _ADD and len(term.args) < 8 else (term,):
            if part.op is _CONST:
                total += part.value
            else:
                parts.append(part)
    if total or not parts:
        parts.append(_number(total, sort))
    return parts[0] if len(parts) == 1 else make(_ADD, tuple(parts), sort)


def mul(left: Operand, right: Operand) -> Term:
    a, b = _numbers(left, right)
    if b.op is _CONST:
        a, b = b, a
    if a.op is _CONST:
        if b.op is _CONST or a.value == 0:
            return _number(a.value and a.value * b.value, a.sort)
        if a.value == 1:
            return b
        if b.op is _MUL and b.args[0].op is _CONST:
            return mul(_number(a.value * b.args[0].value, a.sort), b.args[1])
    return make(_MUL, (a, b), a.sort)


def euclidean_divmod(dividend: int, divisor: int) -> tuple[int, int]:
    """SMT-LIB's division: the remainder is never negative."""
    remainder = dividend % abs(divisor)
    return (dividend - remainder) // divisor, remainder


def div(left: Operand, right: Operand) -> Term:
    a, b = as_term(left, INT), as_term(right, INT)
    if a.op is b.op is _CONST and b.value:
        return const(euclidean_divmod(a.value, b.value)[0])
    return a if b is ONE else make(Op.DIV, (a, b), INT)


def mod(left: Operand, right: Operand) -> Term:
    a, b = as_term(left, INT), as_term(right, INT)
    if a.op is b.op is _CONST and b.value:
        return const(euclidean_divmod(a.value, b.value)[1])
    return ZERO if b is ONE else make(Op.MOD, (a, b), INT)


def real_div(left: Operand, right: Operand) -> Term:
    """Division without rounding. Like `div`, it has no particular value where the divisor is zero."""
    from fractions import Fraction  # slow to import, and most problems have no reals

    a, b = to_real(left), to_real(right)
    return mul(real(1 / Fraction(b.value)), a) if b.op is _CONST and b.value else make(Op.REAL_DIV, (a, b), REAL)


def le(left: Operand, right: Operand) -> Term:
    a, b = _numbers(left, right)
    if a.op is b.op is _CONST:
        return const(a.value <= b.value)
    return TRUE if a is b else make(_LE, (a, b), BOOL)


def _alike(left: Operand, right: Operand) -> tuple[Term, Term]:
    a = left if isinstance(left, Term) else const(left)
    b = right if isinstance(right, Term) else const(right)
    if a.sort is b.sort:
        return a, b
    return (to_real(a), b) if a.sort is INT and b.sort is REAL else (a, as_term(b, a.sort))


def eq(left: Operand, right: Operand) -> Term:
    a, b = _alike(left, right)
    if a is b or a.op is b.op is _CONST:
        return TRUE if a is b else FALSE
    if a.op is b.op is _CONSTRUCT:
        return and_(*[eq(x, y) for x, y in zip(a.args, b.args, strict=True)]) if a.value is b.value else FALSE
    if a.op is _CONST:
        a, b = b, a
    if b.op is _CONST and b.sort is BOOL:
        return a if b.value else not_(a)
    return make(_EQ, (a, b), BOOL)


def not_(operand: Operand) -> Term:
    term = operand if isinstance(operand, Term) and operand.sort is BOOL else as_term(operand, BOOL)
    if term.op is _CONST:
        return const(not term.value)
    return term.args[0] if term.op is _NOT else make(_NOT, (term,), BOOL)


def _junction(op: Op, neutral: Term, absorbing: Term, operands: Iterable[Operand]) -> Term:
    parts: dict[Term, None] = {}
    for operand in operands:
        term = operand if isinstance(operand, Term) and operand.sort is BOOL else as_term(operand, BOOL)
        if term is absorbing:
            return absorbing
        # Only short ones are flattened, so that a long chain of nested ones stays linear in size.
        if term.op is op and len(term.args) < 32:
            parts.update(dict.fromkeys(term.args))
        elif term is not neutral:
            parts[term] = None
    if len(parts) < 2:
        return next(iter(parts), neutral)
    for part in parts:
        if part.op is _NOT and part.args[0] in parts:
            return absorbing
    return make(op, tuple(parts), BOOL)


def and_(*operands: Operand) -> Term:
    return _junction(_AND, TRUE, FALSE, operands)


def or_(*operands: Operand) -> Term:
    return _junction(_OR, FALSE, TRUE, operands)


def implies(premise: Operand, conclusion: Operand) -> Term:
    return or_(not_(premise), conclusion)


def ite(condition: Operand, then: Operand, otherwise: Operand) -> Term:
    c = as_term(condition, BOOL)
    a, b = _alike(then, otherwise)
    if c.op is _CONST or a is b:
        return b if c is FALSE else a
    if a.sort is BOOL and a.op is _CONST:
        return or_(c, b) if a.value else and_(not_(c), b)
    if a.sort is BOOL and b.op is _CONST:
        return implies(c, a) if b.value else and_(c, a)
    return make(_ITE, (c, a, b), a.sort)


def select(array: Term, index: Operand) -> Term:
    at, sort = as_term(index, as_array(array.sort).index), element_of(array.sort)
    while array.op is Op.STORE and array.args[1] is not at and array.args[1].op is at.op is Op.CONST:
        array = array.args[0]
    if array.op is Op.CONST_ARRAY or (array.op is Op.STORE and array.args[1] is at):
        return array.args[-1]
    return make(Op.SELECT, (array, at), sort)


def store(array: Term, index: Operand, value: Operand) -> Term:
    sort = as_array(array.sort)
    return make(Op.STORE, (array, as_term(index, sort.index), as_term(value, sort.element)), sort)


def const_array(value: Operand, index: Sort = INT) -> Term:
    term = as_term(value)
    return make(Op.CONST_ARRAY, (term,), array_of(term.sort, index))


def forall(variables: Iterable[Term], body: Operand) -> Term:
    """Its arguments are the bound variables, then the body."""
    term = as_term(body, BOOL)
    free = free_variables(term)
    bound = [variable for variable in dict.fromkeys(variables) if variable in free]
    return make(_FORALL, (*bound, term), BOOL) if bound else term


def exists(variables: Iterable[Term], body: Operand) -> Term:
    return not_(forall(variables, not_(body)))


_CONSTRUCTORS: dict[Operator, Callable[..., Term]] = {
    Op.ADD: add, Op.MUL: mul, Op.DIV: div, Op.MOD: mod, Op.LE: le, Op.EQ: eq, Op.NOT: not_, Op.AND: and_, Op.OR: or_,
    Op.ITE: ite, Op.SELECT: select, Op.STORE: store, Op.REAL_DIV: real_div,
    Op.TO_REAL: to_real, Op.TO_INT: to_int,
    Op.FORALL: lambda *args: forall(args[:-1], args[-1]),
}  # fmt: skip
_APPLIED = {Op.BIT_VECTOR, Op.CONSTRUCT, Op.FIELD, Op.IS, Op.FOLD}


def rebuild(term: Term, args: Iterable[Term]) -> Term:
    """The same operator on other arguments."""
    new = tuple(args)
    if new == term.args:
        return term
    constructor = _CONSTRUCTORS.get(term.op)
    if constructor is None and term.op in _APPLIED:
        constructor = term.value
    return constructor(*new) if constructor else make(term.op, new, term.sort, term.value)


def subterms(*roots: Term, known: Container[Term] = (), into_quantifiers: bool = True) -> Iterator[Term]:
    """Each subterm once, arguments first and left to right, without entering the `known` ones."""
    seen: set[Term] = set()
    stack: list[tuple[Term | None, Iterator[Term]]] = [(None, iter(roots))]
    while stack:
        for term in stack[-1][1]:
            if term in seen or term in known:
                continue
            seen.add(term)
            if term.args and (into_quantifiers or term.op is not _FORALL):
                stack.append((term, iter(term.args)))
                break
            yield term
        else:
            finished = stack.pop()[0]
            if finished is not None:
                yield finished


def size(*roots: Term) -> int:
    """The number of distinct subterms."""
    return len(parts_of(*roots))


def parts_of(*roots: Term) -> set[Term]:
    """The subterms, for those who need no order. It takes a third of the time."""
    found = set(roots)
    pending = list(found)
    for term in pending:
        for arg in term.args:
            if arg not in found:
                found.add(arg)
                pending.append(arg)
    return found


def free_variables(*roots: Term) -> dict[Term, None]:
    """The free variables, as an ordered set in order of first occurrence."""
    found: dict[Term, None] = {}
    seen: set[Term] = set()
    pending = list(reversed(roots))
    while pending:
        term = pending.pop()
        if term.op is _VAR:
            found[term] = None
        elif term.args and term not in seen:
            seen.add(term)
            if term.op is _FORALL:
                found.update((v, None) for v in free_variables(term.args[-1]) if v not in term.args[:-1])
            else:
                pending += term.args[::-1]
    return found


def fresh_variable(like: Term, taken: Container[Term]) -> Term:
    while like in taken:
        like = var(like.value + "'", like.sort)
    return like


def substitute_all(roots: Iterable[Term], mapping: Mapping[Term, Term]) -> list[Term]:
    """Replace the keys of `mapping` by its values, all at once and without capture."""
    roots = list(roots)
    done = dict(mapping)
    for term in subterms(*roots, known=mapping, into_quantifiers=False):
        if not term.args:
            done[term] = term
        elif term.op is _FORALL:
            done[term] = _substitute_under_binder(term, mapping)
        else:
            done[term] = rebuild(term, map(done.__getitem__, term.args))
    return [done[root] for root in roots]


def substitute(term: Term, mapping: Mapping[Term, Term]) -> Term:
    return substitute_all((term,), mapping)[0]


def _substitute_under_binder(quantified: Term, mapping: Mapping[Term, Term]) -> Term:
    *bound, body = quantified.args
    inner = {
        part: mapping[part]
        for part in subterms(body)
        if part in mapping and not any(variable in bound for variable in free_variables(part))
    }
    incoming = free_variables(*inner.values())
    taken = {*incoming, *bound, *free_variables(body)}
    for position, variable in enumerate(bound):
        if variable in incoming:
            inner[variable] = bound[position] = fresh_variable(variable, taken)
            taken.add(bound[position])
    return forall(bound, substitute(body, inner))


def conjuncts(*formulas: Term) -> list[Term]:
    """The parts whose conjunction is that of `formulas`."""
    found: dict[Term, None] = {}
    seen: set[Term] = set()
    stack = list(reversed(formulas))
    while stack:
        term = stack.pop()
        if term in seen:
            continue
        seen.add(term)
        if term.op is _AND:
            stack.extend(reversed(term.args))
        elif term.op is _NOT and term.args[0].op is _OR:
            stack.extend(not_(arg) for arg in reversed(term.args[0].args))
        elif term is not TRUE:
            found[term] = None
    return list(found)


def has_quantifier(*terms: Term) -> bool:
    return _FORALL in {part.op for part in parts_of(*terms)}
