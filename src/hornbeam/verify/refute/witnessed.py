"""Refuting with a frontend's own witnesses. The IR is never run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hornbeam.ir import program as ir
from hornbeam.logic.terms import Term
from hornbeam.verify.project import project_for
from hornbeam.verify.reads import Topic
from hornbeam.verify.refute import inputs as shaped
from hornbeam.verify.refute.refuter import Refutation

# A step takes a few units of the budget, so a search that finds nothing costs about a fiftieth of it.
_BUDGET_PER_STEP = 200


class WitnessRefuter:
    def __init__(self, program: ir.Program, function: ir.Function, witnesses: ir.Witnesses | None = None) -> None:
        """The `witnesses` are the program's, unless others are given."""
        self._given = witnesses
        self._program = program
        self._function = function

    @property
    def _witnesses(self) -> ir.Witnesses:
        """Asked for late, so that a run in which all is proved never loads an interpreter."""
        witnesses = self._given or self._program.witnesses
        assert witnesses is not None, "a function that cannot be run needs a program with witnesses"
        return witnesses

    def digest(self) -> str:
        if surroundings := self._program.surroundings:
            project_for(surroundings).reads.note(Topic.RUNS, self._function.key)
        return self._witnesses.digest(self._function.key)

    def search(self, sites: Sequence[ir.Site], budget: int) -> dict[ir.Site, Refutation]:
        claims = list(dict.fromkeys(site.claim for site in sites))
        found = self._witnesses.search(self._function.key, claims, budget // _BUDGET_PER_STEP)
        return {site: Refutation(found[site.claim]) for site in sites if site.claim in found}

    def try_inputs(self, site: ir.Site, inputs: list[Any]) -> Refutation | None:
        call = self._function.spell_call(inputs) if self._function.spell_call else None
        return self._confirm(site, call, "") if call else None

    def shrink(self, site: ir.Site, refutation: Refutation) -> Refutation:
        smaller = self._witnesses.shrink(self._function.key, site.claim, refutation.witness)
        # The report shows what a replay of the stored call will show.
        return self._confirm(site, smaller.call, smaller.module) or refutation

    def to_entry(self, refutation: Refutation) -> dict[str, Any]:
        call, module = refutation.witness.call, refutation.witness.module
        return {"call": call, "module": module} if module else {"call": call}

    def replay(self, site: ir.Site, entry: dict[str, Any]) -> Refutation | None:
        call, module = entry.get("call"), entry.get("module", "")
        if isinstance(call, str) and isinstance(module, str):
            return self._confirm(site, call, module)
        inputs = shaped.from_json(entry.get("inputs"), self._function.shapes)
        return None if inputs is None else self.try_inputs(site, inputs)

    def rules_out(self, site: ir.Site, refutation: Refutation, condition: Term) -> bool:
        return True

    def _confirm(self, site: ir.Site, call: str, module: str) -> Refutation | None:
        witness = self._witnesses.confirm(self._function.key, site.claim, call, module)
        return Refutation(witness) if witness else None
