"""What is worked out once for all the files of a project."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from hornbeam.encode.effects import Effects
from hornbeam.ir import program as ir
from hornbeam.ir.cycles import Cycles
from hornbeam.verify.reads import Reads

if TYPE_CHECKING:
    from hornbeam.ir.fingerprints import Fingerprint
    from hornbeam.verify.infer.inference import Inference


class Project:
    def __init__(self, surroundings: ir.Surroundings) -> None:
        self.reads = Reads(surroundings)
        self.effects = Effects(surroundings.function)
        self.cycles = Cycles(surroundings.function)
        self.fingerprints: dict[str, tuple[Fingerprint, int]] = {}

    @cached_property
    def inference(self) -> Inference:
        from hornbeam.verify.infer.inference import Inference

        return Inference(self.reads, self.effects)


_latest: list[Project] = []


def project_for(surroundings: ir.Surroundings) -> Project:
    """Only one project is worked on at a time."""
    if not _latest or _latest[0].reads.unwatched is not surroundings:
        _latest[:] = [Project(surroundings)]
    return _latest[0]
