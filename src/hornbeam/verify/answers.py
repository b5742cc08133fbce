"""Getting a checked answer to one question: from the proofs file if it is there, and otherwise by searching."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

from hornbeam import kernel
from hornbeam.encode.clauses import Question
from hornbeam.encode.symbols import is_rich
from hornbeam.ir import program as ir
from hornbeam.logic import BOOL, InputError, Problem, Relation, parse_term, problem_text
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Term
from hornbeam.search import Budget, Exhausted, Result
from hornbeam.search.isolation import solver
from hornbeam.verify import naming
from hornbeam.verify.claims import Settings
from hornbeam.verify.proofs_file import ProofsFile, Record, make_record

QUICK_EFFORT = 30_000
_MAX_HINTS = 80


class Proof(NamedTuple):
    question: Question
    safety: kernel.Safety
    found_by: dict[Relation, tuple[str, ...]]
    record: Record


@cache
def z3_version() -> str:
    from importlib.metadata import version

    return version("z3-solver")


def key_of(problem: Problem) -> str:
    return sha256(problem_text(problem, normal_form=True).encode()).hexdigest()


def solve(
    problem: Problem,
    settings: Settings,
    hints: Mapping[Relation, Mapping[Term, str]],
    decide: bool = False,
    is_enough: Callable[[kernel.Derivation], bool] | None = None,
) -> Result:
    """Most questions have no loop, and those are answered without z3 unless a counterexample is wanted."""
    if not problem.relations and not decide:
        from hornbeam.certify import certify_safety

        with suppress(Exhausted):
            if safety := certify_safety(problem, {}, Budget(QUICK_EFFORT).spend):
                kernel.check(problem, safety)
                return Result("safe", safety)
            return Result("unknown")
    strategies = settings.strategies if problem.relations else ("bounded",)
    arguments = problem, Budget(settings.budget), strategies, hints
    result: Result = solver.call("portfolio.search", *arguments, **({"is_enough": is_enough} if is_enough else {}))
    if result.certificate:  # it was checked there too, but in a process that z3 can damage
        kernel.check(problem, result.certificate)
    return result


class Answers:
    """For one function. Its claims share their lemmas, by the names of what the lemmas speak of."""

    def __init__(
        self,
        program: ir.Program,
        name: str,
        settings: Settings,
        proofs: ProofsFile,
        earlier: Callable[[], list[dict[str, Any]]],
    ) -> None:
        self.program = program
        self.name = name
        self.settings = settings
        self.proofs = proofs
        self.searched = False
        self.proposals: list[tuple[str, str]] = []
        """Candidates as SMT-LIB text over the names, each with its proposer."""
        self.observed: Callable[[Question], dict[Relation, list[Term]]] = lambda question: {}
        """Candidates that fit the states which the program's own tests reach."""
        self._lemmas: dict[Term, str] = {}
        self._earlier = earlier
        self._keys: dict[Question, str] = {}

    def key(self, question: Question) -> str:
        if question not in self._keys:
            self._keys[question] = key_of(question.problem)
        return self._keys[question]

    def entries(self, question: Question, answer: str) -> Iterator[tuple[Record, dict[str, Any]]]:
        return (found for found in self.proofs.lookup(self.key(question)) if found[1].get("answer") == answer)

    def replay(self, question: Question) -> Proof | None:
        for record, entry in self.entries(question, "proved"):
            with suppress(kernel.Rejected, TypeError, LookupError):
                safety = kernel.from_json(entry["certificate"], question.problem)
                if isinstance(safety, kernel.Safety):
                    kernel.check(question.problem, safety)
                    found_by = [tuple(map(str, loop["found_by"])) for loop in entry.get("loops", ())]
                    return Proof(question, safety, dict(zip(question.loops, found_by, strict=False)), record)
        return None

    def search(
        self,
        question: Question,
        settings: Settings | None = None,
        decide: bool = False,
        is_enough: Callable[[kernel.Derivation], bool] | None = None,
    ) -> tuple[Proof | None, Result]:
        self.searched = True
        names = naming.argument_names(self.program, question)
        settings = settings or self.settings
        hints = (
            self._hints(question, names)
            if "guess" in settings.strategies or settings.strategies == self.settings.strategies
            else {}
        )
        if "guess" in settings.strategies:
            for relation, fitting in self.observed(question).items():
                hints[relation] = dict.fromkeys(fitting, "guess") | hints.get(relation, {})
        result = solve(question.problem, settings, hints, decide, is_enough)
        for relation, lemmas in result.lemmas.items():
            if relation in names:
                named = relation(*map(t.var, names[relation], relation.sorts))
                # What a failed search found is mostly beside the point; only the cheap part is worth checking again.
                useful = {x: source for x, source in lemmas.items() if result.status == "safe" or not is_rich(x)}
                self._lemmas |= {named.instantiate(lemma): source for lemma, source in useful.items()}
        if not isinstance(result.certificate, kernel.Safety):
            return None, result
        found_by = {r: tuple(dict.fromkeys(result.lemmas.get(r, {}).values())) for r in question.loops}
        entry: dict[str, Any] = {"answer": "proved"}
        if question.loops:
            shown = naming.invariants(self.program, question, result.invariants, found_by)
            entry |= {"function": self.name, "invariants": [invariant.text for invariant in shown]}
            entry["loops"] = [{"found_by": found_by[relation], "names": names[relation]} for relation in question.loops]
        entry["certificate"] = kernel.to_json(result.certificate, question.problem)
        return Proof(question, result.certificate, found_by, make_record(self.key(question), entry)), result

    def _hints(self, question: Question, names: dict[Relation, list[str]]) -> dict[Relation, dict[Term, str]]:
        hints: dict[Relation, dict[Term, str]] = {}
        for relation in question.loops:
            by_name = dict(zip(map(t.var, names[relation], relation.sorts), relation.parameters, strict=True))
            scope = dict(zip(names[relation], relation.parameters, strict=True))
            shared = [(x, by) for x, by in self._lemmas.items() if by_name.keys() >= t.free_variables(x).keys()]
            hints[relation] = found = {t.substitute(lemma, by_name): by for lemma, by in shared[-_MAX_HINTS:]}
            found |= self._earlier_invariants(scope)
            for text, proposer in self.proposals:
                with suppress(InputError):
                    found[parse_term(text, scope, BOOL)] = proposer
        return hints

    def _earlier_invariants(self, scope: dict[str, Term]) -> dict[Term, str]:
        """Those that the proofs file has for this function, from before it was edited."""
        found = {}
        for entry in self._earlier():
            with suppress(InputError, TypeError, LookupError, AttributeError):
                for loop, text in zip(entry["loops"], entry["certificate"]["invariants"], strict=False):
                    parameters = {f"x!{n}": scope.get(name, t.var("|gone")) for n, name in enumerate(loop["names"])}
                    for lemma in t.conjuncts(parse_term(text, parameters, BOOL)):
                        if t.free_variables(lemma).keys() <= set(scope.values()):
                            found[lemma] = str(loop["found_by"][0])
        return found
