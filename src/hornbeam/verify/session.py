"""What the functions of one file share while they are proved."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hornbeam.ir import program as ir
from hornbeam.verify.claims import Settings
from hornbeam.verify.store.proofs_file import Entry, ProofsFile, Record


@dataclass
class Session:
    program: ir.Program
    settings: Settings
    proofs: ProofsFile
    """It is only read here. Whoever began the run saves the records."""
    owner: str = ""
    """The file's name in the proofs file."""
    keep: Callable[[Record], None] = lambda record: None
    """Is told of each new record at once, so that a run which is stopped loses none."""

    @cached_property
    def repeated_names(self) -> set[str]:
        names = Counter(self.program.function(key).name for key in self.program.keys())  # noqa: SIM118
        return {name for name, count in names.items() if count > 1}

    @cached_property
    def earlier_proofs(self) -> defaultdict[str, list[Entry]]:
        """The file's stored proofs through loops, by the name of their function."""
        found: defaultdict[str, list[Entry]] = defaultdict(list)
        for key in dict.fromkeys(self.proofs.owners.get(self.owner, ())):
            for _, entry in self.proofs.lookup(key):
                if "loops" in entry:
                    found[str(entry.get("function"))].append(entry)
        return found
