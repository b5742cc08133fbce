"""Printing, logging and measuring change nothing, but each class here shows otherwise for a field of its own."""

import contextlib
import functools
import io
import logging
from typing import TextIO


def loading(method):
    @functools.wraps(method)
    def wrapper(self):
        self.loaded = 0
        return method(self)

    return wrapper


class State:
    def __init__(self) -> None:
        self.aliased = self.loaded = self.walked = self.written = self.logged = 1
        self.last: int | None = 1


class Counted(State):
    def count(self) -> int:
        self.aliased = 0
        return 0

    __len__ = count


class Loaded(State):
    @loading
    def __bool__(self) -> bool:
        return True


class Walked(State):
    def __iter__(self):
        self.walked = 0
        yield 1

    def __repr__(self) -> str:
        return repr(list(self))


def measure(value, state: State) -> None:
    if state.aliased:
        len(value)
        print(1 // state.aliased)  # open


def test(value, state: State) -> None:
    if state.loaded and value:
        print(1 // state.loaded)  # open


def show(value, state: State) -> None:
    if state.walked:
        repr(value)
        print(1 // state.walked)  # open


class Sink(io.StringIO):
    def __init__(self, state: State) -> None:
        self._state = state

    def write(self, text: str) -> int:
        self._state.written, self._state.last = 0, None
        return 0


def to_stream(stream: TextIO, state: State) -> None:
    if state.written and state.last is not None:
        print("x", file=stream)
        total = 1 // state.written  # open
        total += state.last  # open


def to_buffer(stream: io.StringIO, state: State) -> None:
    if state.written:
        stream.write("x")
        print(1 // state.written)  # open


def redirected(sink: Sink, state: State) -> None:
    with contextlib.redirect_stdout(sink):
        state.written = 1
        print("x")
        print(1 // state.written)  # open


class Recorder(logging.Handler):
    state: State

    def emit(self, record: logging.LogRecord) -> None:
        self.state.logged = 0


def log(logger: logging.Logger, state: State) -> None:
    if state.logged:
        logger.error("x")
        print(1 // state.logged)  # open


def log_to(sink: Sink, logger: logging.Logger, state: State) -> None:
    logger.addHandler(logging.StreamHandler(sink))
    if state.written:
        logger.error("x")
        print(1 // state.written)  # open
