"""Why a check stays open, in the source's own names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hornbeam.encode.clauses import Question
from hornbeam.encode.execution import Execution
from hornbeam.encode.flow import Cut
from hornbeam.encode.symbols import variables_of
from hornbeam.ir import program as ir
from hornbeam.logic.terms import Term
from hornbeam.verify import naming

NO_ANSWER = "the proofs file has no answer that holds"
CRASHED = "the solver crashed, stalled or ran out of memory"

_MAX_SOURCES = 200  # symbols; what lies further back than that is no explanation for a reader
_MAX_NAMES = 6
_UNDERSCORED = re.compile(r"\b_\w*")


def no_entry(claim_text: str) -> str:
    return f"the proofs file has no entry that holds for `{claim_text}`"


def _sources(execution: Execution, term: Term) -> list[Term]:
    """The symbols that it is computed from, nearest first."""
    definitions = execution.symbols.definitions
    found = list(variables_of(term))
    seen = set(found)
    for symbol in found:
        if symbol in definitions and len(found) < _MAX_SOURCES:
            found += [source for source in variables_of(definitions[symbol]) if source not in seen]
            seen.update(variables_of(definitions[symbol]))
    return found


def unknowns_in(execution: Execution, term: Term) -> list[str]:
    """What it is computed from and is not modelled, nearest first."""
    reasons = execution.symbols.reasons
    return [reasons[symbol] for symbol in _sources(execution, term) if symbol in reasons]


def unknowns_in_goal(question: Question) -> list[str]:
    return unknowns_in(question.execution, question.goal)


def has_unknowns(question: Question) -> bool:
    """Whether anything that it knows of is not modelled."""
    return not question.execution.symbols.reasons.keys().isdisjoint(question.slice.symbols)


def _unknowns(question: Question) -> Iterator[str]:
    yield from unknowns_in_goal(question)
    reasons, needs = question.execution.symbols.reasons, question.slice.symbols
    yield from (reasons[symbol] for symbol in sorted(needs, key=lambda symbol: -needs[symbol]) if symbol in reasons)


def why_open(program: ir.Program, question: Question, has_failing_path: bool) -> tuple[str, str]:
    """The reason, and the advice that it ends with, if any."""
    execution = question.execution
    if has_failing_path and question.obligation.caught and execution.function.claims is None:
        return "it may fail inside a `try` or `with`, which may catch the error", ""
    unknown = next(_unknowns(question), None)
    if unknown and (has_failing_path or not question.slice.cuts):
        reason, advice = f"it depends on {unknown}, which is not modelled", execution.advice.get(unknown, "")
        return f"{reason}; {advice}" if advice else reason, advice
    if has_failing_path:
        return _why_not_refuted(program, question), ""
    if question.slice.cuts:
        return _no_invariant(program, question, _loop_to_blame(question)), ""
    return "no proof was found", ""


def _why_not_refuted(program: ir.Program, question: Question) -> str:
    if question.execution.function.is_runnable and question.execution.function.spell_call is None:
        return "it may fail, but the function cannot be called by name to show that"
    if question.execution.function.is_runnable and question.blockers:
        return f"it may fail, but no run could show that past {question.blockers[0]}"
    return "it may fail as far as the model can tell, but no failing call was found"


def _loop_to_blame(question: Question) -> Cut:
    """Of the loops that change what the check reads: one that it is in, else the latest before it."""
    execution, cuts = question.execution, question.slice.cuts
    sources = _sources(execution, question.goal)
    read = [cut for symbol in sources if (cut := execution.cut_owning(symbol)) and cut in cuts]

    def closeness(cut: Cut) -> tuple[bool, bool, int]:
        return cut.time <= question.time <= cut.end, cut.time <= question.time, cut.time

    return max(read or cuts, key=closeness)


def _is_written(program: ir.Program, word: str) -> bool:
    pattern = re.compile(rf"\b{word}\b")
    return word != "_" and any(word in line and pattern.search(line) for line in program.lines)


def _no_invariant(program: ir.Program, question: Question, cut: Cut) -> str:
    assert cut.loop.site
    namer = naming.Namer(question.execution, cut)
    expressions = [namer.expression(symbol) for symbol in question.slice.cuts[cut]]
    spelled = dict.fromkeys(program.spell(term) for term in expressions if namer.is_in_source(term))
    # A frontend begins the names that it makes up with an underscore, and so may the source.
    names = [name for name in spelled if all(_is_written(program, word) for word in _UNDERSCORED.findall(name))]
    if not names:
        return f"no invariant was found for the loop at line {cut.loop.site.line}"
    changed = ", ".join(names[:_MAX_NAMES]) + (" and more" if len(names) > _MAX_NAMES else "")
    return f"the loop at line {cut.loop.site.line} changes {changed}, and no invariant was found"
