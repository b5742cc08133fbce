"""`hornbeam proposer ...`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from hornbeam.proposers.protocol import serve


def portfolio(options: Namespace) -> int:
    from hornbeam.proposers.portfolio import propose
    from hornbeam.search import STRATEGY_NAMES

    strategies = STRATEGY_NAMES if options.strategies is None else options.strategies
    return serve("portfolio", lambda request: propose(request, strategies, options.budget))


def solver(options: Namespace) -> int:
    from hornbeam.proposers.solver import propose

    return serve("solver", lambda request: propose(request, [options.program, *options.arguments], options.timeout))


def llm(options: Namespace) -> int:
    from hornbeam.proposers.llm import chat_with, propose

    chat = chat_with(options.model, options.api_base, options.timeout)
    return serve("llm", lambda request: propose(request, chat, options.rounds))


def runs(options: Namespace) -> int:
    from hornbeam.proposers.runs import propose, read_recording

    try:
        recording = read_recording(Path(options.file))
    except (OSError, ValueError, RecursionError) as error:
        print(f"error: {options.file}: {getattr(error, 'strerror', None) or error}", file=sys.stderr)
        return 2
    return serve("runs", lambda request: propose(request, recording))
