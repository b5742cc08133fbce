"""The table of operator axioms, against the interpreter's own arithmetic."""

import random

import pytest

from hornbeam import logic as L
from hornbeam.encode.operators import Operators
from hornbeam.encode.symbols import Symbols
from hornbeam.ir.expressions import OPERATORS

NAMES = [name for name in OPERATORS if hasattr(Operators, name)]
EDGES = [0, 1, -1, 2, -2, 3, 7, 8, -8, 12, 0xF0, 255, 256, -256, 2**16, 2**32 - 1, 2**64, -(2**63)]


def true_value(term, symbols, values):
    """The value of a term, with each symbol standing for what it was made for."""
    for symbol in symbols.times:
        if symbol not in values:
            meaning = symbols.definitions.get(symbol, symbols.labels.get(symbol))
            values[symbol] = (
                OPERATORS[meaning.value](*(L.evaluate(arg, values) for arg in meaning.args))
                if meaning.op == "apply"
                else L.evaluate(meaning, values)
            )
    return L.evaluate(term, values)


@pytest.mark.parametrize("name", [*NAMES, "product"])
@pytest.mark.parametrize("constant", [None, 0, 1])
def test_every_axiom_holds_and_the_result_is_right(name, constant):
    rng = random.Random(name)
    for _ in range(250):
        numbers = [rng.choice(EDGES) + rng.randint(-1, 1) if rng.random() < 0.5 else rng.randint(-20, 20) for _ in "ab"]
        if name in ("shift_left", "shift_right", "power", "power_mod"):
            numbers[1:] = [rng.randint(-2, 70), *[rng.choice(EDGES)] * (name == "power_mod")]
        symbols = Symbols()
        operands = [L.const(number) if n == constant else symbols.fresh(L.INT) for n, number in enumerate(numbers)]
        result = (
            Operators(symbols).encode(name, *operands) if name != "product" else Operators(symbols).product(*operands)
        )
        values = dict(zip(operands, numbers, strict=True))
        expected = OPERATORS[name](*numbers) if name != "product" else numbers[0] * numbers[1]
        assert true_value(result, symbols, values) == expected, numbers
        for axiom in [axiom for axioms in symbols.axioms.values() for axiom in axioms]:
            assert L.evaluate(axiom, values), (numbers, axiom)
