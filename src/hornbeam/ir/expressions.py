"""IR expressions: the logic's terms over program variables, with heap reads and executable operators added.

Expressions are total and have no effects. A reference is an integer, and 0 refers to nothing.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from hornbeam.ir.integers import IntType
from hornbeam.logic import terms as t
from hornbeam.logic.operators import ExtensionOp
from hornbeam.logic.terms import BOOL, INT, Op, Operand, Sort, Term


class ProgramOp(ExtensionOp):
    """The operators that programs add to those of the logic."""

    LOAD = "load"
    ITEM = "item"
    ITEMS = "items"
    EVERY = "every"
    APPLY = "apply"
    # These occur only in terms that are shown to people.
    WHOLE = "whole"
    OLD = "old"
    ARGUMENTS = "arguments"


NULL = t.ZERO
GLOBALS = t.ONE
"""The record that holds mutable global variables."""


CELLS = {"bool": IntType(1, False).limits} | {
    f"{prefix}{bits}": IntType(bits, is_signed).limits
    for prefix, is_signed in (("int", True), ("uint", False))
    for bits in (8, 16, 32, 64)
}
"""The machine's integers, with their ranges."""
WORD = CELLS["int64"]


class Field(NamedTuple):
    """A slot of an object that holds one integer, or a sequence of them.

    Objects read through different families are different objects, unless one of the fields `overlaps_all`.
    """

    name: str
    family: str = ""
    mutable: bool = True
    is_length: bool = False
    sort: Sort = INT
    """An array sort makes it a total map, which is loaded and stored whole."""
    cell: str = ""
    """For a sequence of machine numbers, their type, as NumPy names it."""
    is_shared: bool = False
    """Whether the sequences of two objects can overlap in memory, at any offset."""
    overlaps_all: bool = False
    """Whether the same object may also be read through any other family."""
    is_constant: bool = False
    """It belongs to an immutable value. Only the statement after the value's `Choose` or `New` may store it."""
    is_keyed: bool = False
    """Its items are looked up by key, and only for the prover, so a read is traced through the stores before it."""
    is_opaque: bool = False
    """Only the very same term is known to give the same result: one number may stand for different objects."""
    of_literal: Callable[[int], int | None] | None = None
    """What it holds for a reference that is a constant, if the number itself says."""
    region: int = 0
    """For the back end: items in different regions have no memory in common."""
    overlaps_within: str = ""
    """Limits `overlaps_all` to the families whose names start with this."""

    @property
    def cell_bytes(self) -> int:
        return int(self.cell.lstrip("uintfloab") or 8) // 8

    def overlaps(self, other: Field) -> bool:
        return self.name == other.name and (self.family == other.family or self._spans(other) or other._spans(self))

    def _spans(self, other: Field) -> bool:
        return self.overlaps_all and other.family.startswith(self.overlaps_within)


TEXT_SIZE, TEXT_BYTES = Field("size", "", False, True), Field("bytes", "", False, cell="uint8")
"""The text that a `Show` can print."""


def load(reference: Term, field: Field) -> Term:
    return t.make(ProgramOp.LOAD, (reference,), field.sort, field)


def item(reference: Term, field: Field, index: Operand) -> Term:
    return t.make(ProgramOp.ITEM, (reference, t.as_term(index, INT)), INT, field)


def all_items(reference: Term, field: Field) -> Term:
    """A sequence as an array. Only the prover can read it."""
    return t.make(ProgramOp.ITEMS, (reference,), t.array_of(INT), field)


def every(index: Term, low: Operand, high: Operand, body: Term) -> Term:
    """Whether `body` holds for each `index` from `low` up to but not including `high`."""
    return t.make(ProgramOp.EVERY, (index, t.as_term(low), t.as_term(high), body), BOOL)


def every_key(index: Term, body: Term) -> Term:
    """Whether `body` holds for each integer: every one lies from itself up to the next. Only the prover can read it."""
    return every(index, index, index + 1, body)


def some(index: Term, low: Operand, high: Operand, body: Term) -> Term:
    return t.not_(every(index, low, high, t.not_(body)))


def minimum(a: Operand, b: Operand) -> Term:
    return t.ite(t.le(a, b), a, b)


def maximum(a: Operand, b: Operand) -> Term:
    return t.ite(t.le(b, a), a, b)


def absolute(a: Term) -> Term:
    return t.ite(a >= 0, a, -a)


def as_integer(term: Term) -> Term:
    return t.ite(term, 1, 0) if term.sort == BOOL else term


def as_boolean(term: Term) -> Term:
    if term.op is Op.ITE and term.args[1:] == (t.ONE, t.ZERO):
        return term.args[0]
    return term if term.sort == BOOL else t.not_(t.eq(term, 0))


def float_bits(value: float) -> int:
    """A float is carried as the integer that has its bits."""
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


def float_value(bits: int) -> float:
    return float(struct.unpack("<d", struct.pack("<q", bits))[0])


class TooBig(ArithmeticError):
    """The result would take too long to compute."""


def _growing(function: Callable[[int, int], int], bits: Callable[[int, int], int]) -> Callable[[int, int], int]:
    def bounded(a: int, b: int) -> int:
        if bits(a, b) > 1 << 16:
            raise TooBig
        return function(a, max(b, 0))

    return bounded


def _truncated(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _total(function: Callable[..., float]) -> Callable[..., int]:
    return lambda *operands: float_bits(float(function(*map(float_value, operands))))


def _from_c(name: str) -> Callable[..., int]:
    """Where Python's function raises and C's gives an infinity or a NaN, a run cannot go on."""
    function = getattr(math, name.replace("tgamma", "gamma"))

    def exactly(*operands: int) -> int:
        try:
            return float_bits(function(*map(float_value, operands)))
        except ValueError:
            raise ArithmeticError from None

    return exactly


def _single(x: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", x))[0])
    except OverflowError:
        return math.copysign(math.inf, x)


def _extreme(choose: Callable[..., float], skips_nan: bool) -> Callable[[float, float], float]:
    def extreme(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return b if math.isnan(a) == skips_nan else a
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return extreme


def _low_word(number: int) -> int:
    return (number - WORD[0]) % 2**64 + WORD[0]


def _rounded(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _saturated(bits: int) -> int:
    return 0 if math.isnan(x := float_value(bits)) else int(min(max(x, -(2**63)), 2**63 - 1))


LIBRARY = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "hypot", "fabs", "fmod"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("erf", "erfc", "lgamma", "tgamma", "copysign"),
)
"""Functions of C's library, each the operator `float_NAME`."""


def _on_floats(function: Callable[[float, float], float]) -> Callable[[int, int], int]:
    return lambda a, b: float_bits(function(float_value(a), float_value(b)))


# Where a language would fail (a zero divisor, a negative count), its frontend checks first, so any value will do.
OPERATORS: dict[str, Callable[..., int]] = {
    "floor_div": lambda a, b: a // b if b else 0,
    "floor_mod": lambda a, b: a % b if b else a,
    "trunc_div": _truncated,
    "trunc_mod": lambda a, b: a - b * _truncated(a, b),
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "shift_left": _growing(operator.lshift, lambda a, b: b),
    "shift_right": lambda a, b: a >> max(b, 0),
    "power": _growing(pow, lambda a, b: a.bit_length() * b),
    "power_mod": lambda a, b, modulus: pow(a, max(b, 0), modulus or 1),
    "to_float": lambda a: float_bits(float(a)),
    "ratio": lambda a, b: float_bits(a / b if b else 0.0),
    "float_add": _on_floats(operator.add),
    "float_sub": _on_floats(operator.sub),
    "float_mul": _on_floats(operator.mul),
    "float_div": _on_floats(lambda a, b: a / b if b else a * math.copysign(math.inf, b)),
    "float_less": lambda a, b: int(float_value(a) < float_value(b)),
    "float_equal": lambda a, b: int(float_value(a) == float_value(b)),
    "to_integer": _saturated,
    "float_at_most": lambda a, b: int(float_value(a) <= float_value(b)),
    "float_single": _total(_single),
    "float_neg": _total(operator.neg),
    "float_floor": _total(_rounded(math.floor)),
    "float_ceil": _total(_rounded(math.ceil)),
    "float_trunc": _total(_rounded(math.trunc)),
    "float_roundeven": _total(_rounded(round)),
    "float_minimum": _total(_extreme(min, skips_nan=False)),
    "float_maximum": _total(_extreme(max, skips_nan=False)),
    "float_fmin": _total(_extreme(min, skips_nan=True)),
    "float_fmax": _total(_extreme(max, skips_nan=True)),
    "float_add_unordered": _on_floats(operator.add),  # machine code may regroup a chain of these
    **{f"float_{name}": _from_c(name) for name in LIBRARY},
    # Machine code's own arithmetic, of which the prover is told nothing.
    "to_word": _saturated,  # of a float that is known to fit
    "low_word": _low_word,
    "low_power": lambda a, b: _low_word(pow(a, b % 2**64, 2**64)),
    "position": lambda offset, index, stride: offset + index * stride,
    "sliced": lambda offset, index, stride: offset + index * stride,  # where a new view starts
    "cell_count": lambda a, b: min(a * b, 2**60),
    "may_share": lambda a, b: int(a == b),  # whether two buffers may have memory in common
    "unset": lambda index: 0,  # memory that nothing has written
}


# Python's results may differ from C's in the last bit, unset memory has no value to fold to, and the back
# end has to see where a view starts.
_NEVER_FOLDED = frozenset(
    ["unset", "sliced", *(f"float_{name}" for name in LIBRARY if name not in ("fabs", "sqrt", "copysign"))]
)
FLOAT_TESTS = ("float_less", "float_at_most", "float_equal")


def apply(name: str, *operands: Operand) -> Term:
    args = tuple(t.as_term(operand, INT) for operand in operands)
    if all(arg.op is Op.CONST for arg in args) and name not in _NEVER_FOLDED:
        try:
            return t.const(OPERATORS[name](*[arg.value for arg in args]))
        except ArithmeticError:
            pass
    return t.make(ProgramOp.APPLY, args, INT, name)


def is_float(term: Term) -> bool:
    """Whether it is an operation that gives a float."""
    is_on_floats = term.op is ProgramOp.APPLY and (
        term.value.startswith("float_") or term.value in ("to_float", "ratio")
    )
    return is_on_floats and term.value not in FLOAT_TESTS


@lru_cache(maxsize=50_000)
def display_name(variable: Term) -> str:
    """What follows a "#" only keeps names apart. A temporary has nothing before it."""
    return str(variable.value).partition("#")[0]
