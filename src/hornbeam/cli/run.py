"""`hornbeam run`."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from hornbeam.cli.failures import reporting
from hornbeam.ir import program as ir
from hornbeam.ir.interpreter import Failure, Interpreter
from hornbeam.report import text
from hornbeam.sources import is_nikaia, is_ora
from hornbeam.verify import inputs
from hornbeam.verify.claims import Settings, Trouble
from hornbeam.verify.file import FileVerifier
from hornbeam.verify.proofs_file import ProofsFile
from hornbeam.verify.refuting import values_at

_MAX_CALL_DEPTH = 10_000
_STEPS = 2**60


def run(options: Namespace) -> int:
    return reporting(Path(options.file), lambda: _run(Path(options.file), options))


def _argument(word: str, shape: ir.Shape) -> Any:
    if shape.kind == "int" and re.fullmatch(r"-?[0-9]{1,30}", word) and inputs.within(shape, int(word)) == int(word):
        return int(word)
    if shape.kind == "bool" and word in ("true", "false"):
        return word == "true"
    if shape.kind == "sequence" and not shape.label.args:
        return inputs.sequence(shape, list(word.encode(errors="replace")))
    raise ir.SourceError(f"the argument {word!r} is not a value of {shape.label}")


def _run(path: Path, options: Namespace) -> int:
    if not is_nikaia(path) and not is_ora(path):
        raise ir.SourceError("`run` executes .nika and .ora files")
    return (_run_ora if is_ora(path) else _run_nikaia)(path, options)


def _prepare(interpreter: Interpreter) -> Interpreter:
    interpreter.max_depth = _MAX_CALL_DEPTH
    interpreter.output = lambda words, to_errors: print(words, end="", file=sys.stderr if to_errors else sys.stdout)
    return interpreter


def _complain(path: Path, program: ir.Program, interpreter: Interpreter, failure: Failure) -> int:
    values = ", ".join(f"{name} = {value}" for name, value in values_at(program, interpreter, failure))
    message = text.stop_message(failure.site, failure.code) + f", where {values}" * bool(values)
    if (site := failure.site) and site.line <= len(program.lines):
        print(text.trouble_line(Trouble(str(path), site.line, message, site.column)), file=sys.stderr)
    else:
        print(f"error: {path}: {message}", file=sys.stderr)
    return 1


def _run_nikaia(path: Path, options: Namespace) -> int:
    from hornbeam.frontends.nikaia import NikaiaProgram

    program = NikaiaProgram(path, {}, options.call or "")  # one way of splitting a parallel fold is not to split it
    entries = [f for f in map(program.function, program.keys()) if f.name == ("_call" if options.call else "main")]
    if not entries or len(options.arguments) != len(entries[0].shapes):
        raise ir.SourceError(f"`main` takes {len(entries[0].shapes)} arguments" if entries else "there is no `main`")
    interpreter = _prepare(Interpreter(program.function))
    outcome = interpreter.run(entries[0], list(map(_argument, options.arguments, entries[0].shapes)), _STEPS)
    if outcome.stuck:
        raise ir.SourceError(outcome.stuck)
    if not (failure := outcome.failure):
        return 0
    _complain(path, program, interpreter, failure)
    verifier = FileVerifier(program, str(path), "", Settings(()), ProofsFile(None))
    return 2 if not failure.calls and failure.site in verifier.inferred_preconditions(entries[0].key) else 1


def _run_ora(path: Path, options: Namespace) -> int:
    from hornbeam.frontends.ora import OraProgram
    from hornbeam.frontends.ora.session import Session

    if not options.call or options.arguments:
        raise ir.SourceError("a contract has no `main`: say what to run with --call 'f(1, 2)'")
    program = OraProgram(path)
    try:
        session = Session(program, options.call)
        interpreter = _prepare(session.interpreter)
        for outcome, result, is_error in session.run(_STEPS):
            if outcome.stuck:
                raise ir.SourceError(outcome.stuck)
            if outcome.failure:
                return _complain(path, program, interpreter, outcome.failure)
            print(result, end="\n" * bool(result))
            if is_error:
                return 1
    except ir.SourceError as error:
        if error.line <= len(program.lines):
            raise
        print(
            text.trouble_line(Trouble("--call", error.line - len(program.lines), error.message, error.column)),
            file=sys.stderr,
        )
        return 2
    return 0
