"""Seeded Horn problems, each put to Hornbeam and to z3's Spacer: `horn_problems.py FIRST_SEED COUNT`."""

import json
import random
import sys
from collections import Counter

import z3

import hornbeam
from hornbeam import kernel
from hornbeam.logic import parse_problem


def generated(rng):
    sorts = ["Int"] * 6 + ["Bool"] + ["(Array Int Int)"] * (rng.random() < 0.2)
    relations = {f"p{n}": ["Int", *rng.choices(sorts, k=rng.randint(0, 2))] for n in range(rng.randint(1, 3))}

    def clause(body, head):
        names = {f"{name}_{at}_{n}": sort for at, name in enumerate(body) for n, sort in enumerate(relations[name])}
        names |= {"free": "Int"}

        def term(sort, depth=2):
            own = [name for name in names if names[name] == sort]
            if sort == "Int" and (not depth or rng.random() < 0.35):
                return rng.choice([*own, *own[:-1], str(rng.randint(0, 9)), f"(- {rng.randint(1, 4)})"])
            if own and sort != "Int" and (not depth or rng.random() < 0.4):
                return rng.choice(own)
            a, b = (term("Int", max(depth - 1, 0)) for _ in "ab")
            if sort == "Bool":
                test = f"({rng.choice(['<', '<=', '=', '>=', 'distinct'])} {a} {b})"
                joined = (
                    f"({rng.choice(['and', 'or', '=>', 'xor', '='])} {test} {term('Bool', 0) if depth else 'true'})"
                )
                return rng.choice([test, test, test, f"(not {test})", joined])
            if sort != "Int":
                return f"(store {rng.choice(own)} {a} {b})" if own else f"((as const {sort}) {rng.randint(0, 2)})"
            reads = [f"(select {name} {a})" for name in names if "Array" in names[name]]
            divisor = rng.choice(["2", "3", "(- 2)"])
            return rng.choice([f"(+ {a} 1)", f"(+ {a} {b})", f"(- {a} {b})", f"(* 2 {a})", f"(mod {a} {divisor})", f"(div {a} {divisor})",
                               f"(ite {term('Bool', 0)} {a} {b})", f"(let ((free {a})) (+ free {b}))", f"(abs {a})", *reads])  # fmt: skip

        atoms = [
            f"({name} {' '.join(f'{name}_{at}_{n}' for n in range(len(relations[name])))})"
            for at, name in enumerate(body)
        ]
        tests = [term("Bool") for _ in range(rng.randint(0, 1) if head else rng.randint(1, 3))]
        conclusion = f"({head} {' '.join(term(sort, 1 + bool(body)) for sort in relations[head])})" if head else "false"
        binders = " ".join(f"({name} {sort})" for name, sort in names.items())
        return f"(assert (forall ({binders}) (=> (and true {' '.join(atoms + tests)}) {conclusion})))"

    names = list(relations)
    lines = ["(set-logic HORN)", *(f"(declare-fun {name} ({' '.join(own)}) Bool)" for name, own in relations.items())]
    lines += [clause(names[n - 1 : n] if n else [], name) for n, name in enumerate(names)]
    lines += [
        clause(rng.choices(names, k=rng.choice([1, 1, 1, 2])), rng.choice(names)) for _ in range(rng.randint(1, 3))
    ]
    return "\n".join([*lines, clause([names[-1]], None), "(check-sat)"])


def disagreements(seed, counts):
    text = generated(random.Random(seed))
    ours = hornbeam.solve(text, budget=400_000)
    solver = z3.SolverFor("HORN", ctx=z3.Context())
    solver.set(timeout=400)
    solver.from_string(text)
    theirs = {"sat": "safe", "unsat": "unsafe"}.get(str(solver.check()), "unknown")
    counts[ours.status, theirs] += 1
    stored = ours.certificate and json.loads(json.dumps(kernel.to_json(ours.certificate, parse_problem(text))))
    if "internal" in ours.reason or (stored and not hornbeam.check(text, stored)):
        return [f"seed {seed}: {ours.reason or 'the certificate does not replay from its text'}"]
    return [f"seed {seed}: Hornbeam says {ours.status}, z3 {theirs}"] * ({ours.status, theirs} == {"safe", "unsafe"})


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals = Counter()
    for seed in range(first, first + count):
        for message in disagreements(seed, totals):
            print(message, flush=True)
    print(dict(totals))
