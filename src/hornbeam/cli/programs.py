"""`hornbeam explain` and `hornbeam run`."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hornbeam.ir import program as ir
from hornbeam.ir.interpreter import Interpreter
from hornbeam.ir.printer import function_text
from hornbeam.logic import problem_text
from hornbeam.logic.limits import deep_recursion
from hornbeam.report import table, text
from hornbeam.search import STRATEGY_NAMES
from hornbeam.settings import ManifestError, find_manifest, parse_switches
from hornbeam.sources import Frontends
from hornbeam.verify import inputs, knowns
from hornbeam.verify.claims import Settings, Trouble
from hornbeam.verify.file import FileVerifier
from hornbeam.verify.proofs_file import ProofsFile, ProofsFileError
from hornbeam.verify.questions import Questions
from hornbeam.verify.refuting import values_at

_MAX_CALL_DEPTH = 10_000


def _reporting(path: Path, command: Callable[[], int]) -> int:
    try:
        with deep_recursion():
            return command()
    except ir.SourceError as error:
        print(text.trouble_line(Trouble(str(path), error.line, error.message, error.column)), file=sys.stderr)
    except (ManifestError, ProofsFileError) as error:
        print(f"error: {error}", file=sys.stderr)
    return 2


def explain(options: Namespace) -> int:
    file, _, wanted = options.file.partition(":") if not Path(options.file).exists() else (options.file, "", "")
    return _reporting(Path(file), lambda: _explain(Path(file), wanted, options))


def _explain(path: Path, wanted: str, options: Namespace) -> int:
    manifest = find_manifest([path])
    program = Frontends([path], {**manifest.switches, **parse_switches(options.optimization)})(path)
    functions = [program.function(key) for key in program.keys()]  # noqa: SIM118
    chosen = [function for function in functions if wanted in ("", function.name, re.split("[.:]", function.name)[-1])]
    if wanted and not chosen:
        raise ir.SourceError(f"there is no function `{wanted}`; there are: {', '.join(f.name for f in functions)}")
    settings = Settings(STRATEGY_NAMES if options.strategies is None else options.strategies)
    # The table shows what these strategies can do, so it does not draw on the proofs file.
    verifier = FileVerifier(program, str(path), "", settings, ProofsFile(None))
    for function in chosen:
        if options.ir:
            print(function_text(function), end="\n\n")
        elif options.horn:
            questions = Questions(function, verifier.linker)
            for site in questions.shallow.obligations:
                print(f"; {function.name}, line {site.line}: {site.kind} {site.text}")
                print(problem_text(list(questions.about(site))[-1].problem) + "(reset)\n")
        else:
            rows = knowns.table(program, function, verifier.verify(function.key).claims, settings)
            print(f"{function.name} ({path}:{function.line})\n{table.render(rows, program.lines)}\n")
    return 0


def run(options: Namespace) -> int:
    return _reporting(Path(options.file), lambda: _run(Path(options.file), options))


def _argument(word: str, shape: ir.Shape) -> Any:
    if shape.kind == "int" and re.fullmatch(r"-?[0-9]{1,30}", word) and inputs.within(shape, int(word)) == int(word):
        return int(word)
    if shape.kind == "bool" and word in ("true", "false"):
        return word == "true"
    if shape.kind == "sequence" and not shape.label.args:
        return inputs.sequence(shape, list(word.encode(errors="replace")))
    raise ir.SourceError(f"the argument {word!r} is not a value of {shape.label}")


def _run(path: Path, options: Namespace) -> int:
    from hornbeam.frontends.nikaia import NikaiaProgram

    if path.suffix.lower() != ".nika":
        raise ir.SourceError("`run` executes .nika files")
    program = NikaiaProgram(path, {}, options.call or "")  # one way of splitting a parallel fold is not to split it
    entries = [f for f in map(program.function, program.keys()) if f.name == ("_call" if options.call else "main")]
    if not entries or len(options.arguments) != len(entries[0].shapes):
        raise ir.SourceError(f"`main` takes {len(entries[0].shapes)} arguments" if entries else "there is no `main`")
    interpreter = Interpreter(program.function)
    interpreter.max_depth = _MAX_CALL_DEPTH
    interpreter.output = lambda words, to_errors: print(words, end="", file=sys.stderr if to_errors else sys.stdout)
    outcome = interpreter.run(entries[0], list(map(_argument, options.arguments, entries[0].shapes)), 2**60)
    if outcome.stuck:
        raise ir.SourceError(outcome.stuck)
    if not (failure := outcome.failure):
        return 0
    if not (site := failure.site):
        print(
            f"error: {path}: "
            + ("the program stopped" if failure.code == ir.ABORT else "an error was thrown and not caught"),
            file=sys.stderr,
        )
        return 1
    values = ", ".join(f"{name} = {value}" for name, value in values_at(program, interpreter, failure))
    message = f"the {site.kind} check `{site.text}` failed" + f", where {values}" * bool(values)
    print(text.trouble_line(Trouble(str(path), site.line, message, site.column)), file=sys.stderr)
    verifier = FileVerifier(program, str(path), "", Settings(()), ProofsFile(None))
    return 2 if not failure.calls and site in verifier.inferred_preconditions(entries[0].key) else 1
