"""`hornbeam explain`."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path

from hornbeam.cli.failures import reporting
from hornbeam.ir import program as ir
from hornbeam.ir.printer import function_text
from hornbeam.logic import problem_text
from hornbeam.report import table
from hornbeam.report.terminal import printable
from hornbeam.search import STRATEGY_NAMES
from hornbeam.settings import find_manifest, parse_switches
from hornbeam.sources import Frontends, project_of
from hornbeam.verify import knowns
from hornbeam.verify.claims import Settings
from hornbeam.verify.file import FileVerifier
from hornbeam.verify.questions import Questions
from hornbeam.verify.store.proofs_file import ProofsFile


def explain(options: Namespace) -> int:
    file, _, wanted = options.file.partition(":") if not os.path.exists(options.file) else (options.file, "", "")
    return reporting(Path(file), lambda: _explain(Path(file), wanted, options))


def _explain(path: Path, wanted: str, options: Namespace) -> int:
    manifest = find_manifest([path])
    switches = {**manifest.switches, **parse_switches(options.optimization)}
    program = Frontends([path], switches, project_of([path], manifest))(path)
    functions = [program.function(key) for key in program.keys()]  # noqa: SIM118
    chosen = [function for function in functions if wanted in ("", function.name, re.split("[.:]", function.name)[-1])]
    if wanted and not chosen:
        raise ir.SourceError(f"there is no function `{wanted}`; there are: {', '.join(f.name for f in functions)}")
    settings = Settings(STRATEGY_NAMES if options.strategies is None else options.strategies, asks_termination=False)
    # The table shows what these strategies can do, so it does not draw on the proofs file.
    verifier = FileVerifier(program, str(path), "", settings, ProofsFile(None))
    for function in chosen:
        if options.ir:
            print(printable(function_text(function)), end="\n\n")
        elif options.horn:
            questions = Questions(function, verifier.linker_for(function.key))
            for site in questions.shallow.obligations:
                print(printable(f"; {function.name}, line {site.line}: {site.kind} {site.text}"))
                print(printable(problem_text(list(questions.about(site))[-1].problem)) + "(reset)\n")
        else:
            rows = knowns.table(program, function, verifier.verify(function.key).claims)
            print(printable(f"{function.name} ({path}:{function.line})\n{table.render(rows, program.lines)}\n"))
    return 0
