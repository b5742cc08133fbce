"""`hornbeam solve` and `hornbeam check`."""

from __future__ import annotations

import os
import sys
import threading
from argparse import Namespace
from time import monotonic, process_time

from hornbeam import api, kernel
from hornbeam.logic import ParseError, Script, Unsupported, model_text, parse_script
from hornbeam.logic.limits import MAX_BYTES, deep_recursion


class _Unreadable(Exception):
    pass


def _read(name: str) -> str:
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise _Unreadable(f"{name}: the input is larger than the limit of {MAX_BYTES >> 20} MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise _Unreadable(f"{name}: cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _Unreadable(f"{name}:{line}: the text is not UTF-8") from None


def _script(name: str) -> Script:
    try:
        return parse_script(_read(name))
    except ParseError as error:
        raise _Unreadable(f"{name}:{error}") from None


def _complain(message: object, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status


def _unknown(reason: str) -> int:
    print("unknown", flush=True)
    print(f"unknown: {reason}", file=sys.stderr, flush=True)
    return 0


def solve(options: Namespace) -> int:
    start = monotonic() - min(process_time(), 0.1)
    answering = threading.Lock()

    def time_is_up() -> None:  # the last resort, for a call into z3 that does not come back
        if answering.acquire(blocking=False):
            os._exit(_unknown("the time ran out"))

    watchdog = threading.Timer(options.timeout or 0, time_is_up)
    watchdog.daemon = True
    if options.timeout:
        watchdog.start()
    try:
        script = _script(options.file)
        left = max(options.timeout - (monotonic() - start) - 0.05, 0.001) if options.timeout else None
        result = api.solve(script.problem, timeout=left, budget=None, strategies=options.strategies, jobs=options.jobs)
    except _Unreadable as error:
        return _complain(error, 2)
    except Unsupported as error:
        return _unknown(f"{options.file}:{error}")
    finally:
        answering.acquire()
        watchdog.cancel()
    if result.certificate is None:
        return _unknown(result.reason)
    print("sat" if (result.status == "safe") != script.rule_dialect else "unsat")
    if options.verbose:
        print(f"found by: {', '.join(result.found_by) or 'simplification'}", file=sys.stderr)
    with deep_recursion():
        if result.status == "safe" and (options.model or script.wants_model):
            print(model_text(result.invariants))
        if options.cex and isinstance(result.certificate, kernel.Derivation):
            from hornbeam.report import derivation

            print(derivation.render(script.problem, result.certificate))
        if options.certificate:
            import json

            try:
                with open(options.certificate, "w", encoding="utf-8") as file:
                    print(
                        json.dumps(kernel.to_json(result.certificate, script.problem), separators=(",", ":")), file=file
                    )
            except OSError as error:
                return _complain(f"{options.certificate}: cannot write the certificate: {error.strerror}", 2)
    return 0


def check(options: Namespace) -> int:
    import json

    try:
        script = _script(options.file)
        data = json.loads(_read(options.certificate))
    except _Unreadable as error:
        return _complain(error, 2)
    except Unsupported as error:
        return _complain(f"{options.file}:{error}", 2)
    except (ValueError, RecursionError) as error:
        return _complain(f"{options.certificate}: this is not a certificate: {error}", 2)
    checked = api.check(script.problem, data)
    if not checked:
        return _complain(f"the certificate does not hold: {checked.reason}", 1)
    print(f"the certificate holds: the problem is {checked.status}")
    return 0
