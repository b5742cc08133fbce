"""Seeded random formulas, and z3 as the judge of them."""

import z3

from hornbeam import logic as L

INTS = [L.var(name) for name in "abcd"]
BOOLS = [L.var(name, L.BOOL) for name in "pq"]
ARRAYS = [L.var(name, L.array_of(L.INT)) for name in "mn"]


def integer(rng, depth, arrays=False, products=False):
    def sub():
        return integer(rng, depth - 1, arrays, products)

    if depth == 0:
        return rng.choice(INTS) if rng.random() < 0.7 else L.const(rng.randint(-4, 4))
    kinds = ["+", "-", "scale", "div", "mod", "ite", "leaf"] + ["select"] * 4 * arrays + ["*"] * 3 * products
    match rng.choice(kinds):
        case "+":
            return sub() + sub()
        case "-":
            return sub() - sub()
        case "*":
            return sub() * sub()
        case "scale":
            return rng.randint(-3, 5) * sub()
        case "div" | "mod" as op:
            return getattr(L, op)(sub(), sub() if products and rng.random() < 0.3 else rng.choice([2, 3, 4, -3]))
        case "ite":
            return L.ite(formula(rng, 0, arrays), sub(), sub())
        case "select":
            array = rng.choice(ARRAYS)
            return L.select(L.store(array, sub(), sub()) if rng.random() < 0.5 else array, sub())
    return integer(rng, 0)


def formula(rng, depth, arrays=False, products=False):
    if depth == 0:
        if rng.random() < 0.1:
            return rng.choice(BOOLS)
        if arrays and rng.random() < 0.1:
            return L.eq(ARRAYS[0], L.store(ARRAYS[1], integer(rng, 0), integer(rng, 0)))
        left, right = (integer(rng, rng.randint(0, 2), arrays, products) for _ in range(2))
        return rng.choice([L.le, L.eq, L.Term.__lt__])(left, right)
    parts = [formula(rng, rng.randrange(depth), arrays, products) for _ in range(3)]
    return rng.choice([L.and_(*parts), L.or_(*parts[:2]), L.not_(parts[0]), L.eq(*parts[:2]), L.ite(*parts)])


def query(rng, **features):
    return [formula(rng, rng.randint(0, 2), **features) for _ in range(rng.randint(4, 9))]


def z3_says(formulas):
    solver = z3.SimpleSolver()
    solver.set(rlimit=500_000)
    declarations = "".join(f"(declare-const {v} {v.sort})" for v in L.free_variables(*formulas))
    solver.from_string(declarations + "".join(f"(assert {L.term_text(f)})" for f in formulas))
    return str(solver.check())
