"""What a certificate is, and its JSON form."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from hornbeam.kernel.encoding import Rejected
from hornbeam.kernel.rules import Proof
from hornbeam.logic import BOOL, InputError, Interpretation, Problem, Term, parse_term, term_text, var

FORMAT = 1
TURN = var("turn")


class Safety(NamedTuple):
    """An invariant for each relation, and for each clause a proof that they satisfy it."""

    invariants: Interpretation
    proofs: list[Proof]


class Step(NamedTuple):
    """One use of a clause: a term for each of its variables, and the earlier entry that gives each body atom."""

    clause: int
    values: tuple[Term, ...]
    premises: tuple[int, ...]


class Repeat(NamedTuple):
    """A cycle of clauses taken `turns` times, its values given as terms in `TURN`, which counts from 0.

    The first body atom of each step is given by the step before it, and that of the very first by
    the entry `start`. A step's own premises give its other body atoms.
    """

    start: int
    turns: int
    cycle: tuple[Step, ...]
    proof: Proof


class Derivation(NamedTuple):
    """Entries that each derive a fact from earlier ones. The last one uses a query."""

    entries: list[Step | Repeat]


Certificate: TypeAlias = Safety | Derivation


def to_json(certificate: Certificate, problem: Problem) -> dict[str, Any]:
    if isinstance(certificate, Safety):
        invariants = [term_text(certificate.invariants[relation]) for relation in problem.relations]
        return {"format": FORMAT, "answer": "safe", "invariants": invariants, "proofs": certificate.proofs}
    return {"format": FORMAT, "answer": "unsafe", "derivation": [_entry_json(entry) for entry in certificate.entries]}


def _entry_json(entry: Step | Repeat) -> dict[str, Any]:
    if isinstance(entry, Repeat):
        return entry._asdict() | {"cycle": [_entry_json(step) for step in entry.cycle]}
    return {"clause": entry.clause, "values": [term_text(v) for v in entry.values], "premises": list(entry.premises)}


def from_json(data: Any, problem: Problem) -> Certificate:
    """Read a certificate's shape. Whether it holds is for `check` to say."""
    if (version := _field(data, "format", int)) != FORMAT:
        raise Rejected(f"the certificate has format {version}, and this version of Hornbeam reads format {FORMAT}")
    try:
        answer = _field(data, "answer", str)
        if answer == "unsafe":
            return Derivation([_entry(entry) for entry in _list(data, "derivation", dict)])
        texts = _list(data, "invariants", str)
        if answer != "safe" or len(texts) != len(problem.relations):
            raise Rejected("the certificate does not give one invariant for each relation")
        pairs = zip(problem.relations, texts, strict=True)
        return Safety({r: parse_term(text, r.parameters, BOOL) for r, text in pairs}, _list(data, "proofs", list))
    except InputError as error:
        raise Rejected(f"a term in the certificate is malformed: {error.message}") from None


def _entry(data: Any) -> Step | Repeat:
    if "cycle" not in data:
        return _step(data)
    cycle = tuple(_step(step) for step in _list(data, "cycle", dict))
    return Repeat(_field(data, "start", int), _field(data, "turns", int), cycle, _field(data, "proof", list))


def _step(data: Any) -> Step:
    values = tuple(parse_term(text, [TURN]) for text in _list(data, "values", str))
    return Step(_field(data, "clause", int), values, tuple(_list(data, "premises", int)))


def _field(data: Any, name: str, kind: type) -> Any:
    if not isinstance(data, dict) or type(data.get(name)) is not kind:
        raise Rejected(f'the certificate needs a field "{name}" of type {kind.__name__}')
    return data[name]


def _list(data: Any, name: str, kind: type) -> list[Any]:
    items: list[Any] = _field(data, name, list)
    if any(type(item) is not kind for item in items):
        raise Rejected(f'each item of "{name}" must be of type {kind.__name__}')
    return items
