"""`def` and `lambda`. An interpreted function is a real one, so that classes and the library take it as they should."""

from __future__ import annotations

import ast
from collections.abc import AsyncGenerator, Callable, Generator
from functools import cached_property
from typing import Any

from hornbeam.frontends.python.interpreter import generators
from hornbeam.frontends.python.interpreter.calls import call
from hornbeam.frontends.python.interpreter.comprehensions import Stopped
from hornbeam.frontends.python.interpreter.machine import RESULT, UNBOUND, Frame, Halt, Stuck
from hornbeam.frontends.python.interpreter.ownership import DEFINITION, Definition, Poison
from hornbeam.frontends.python.interpreter.scopes import Evaluate, Execute, FunctionNode, Scope, own_nodes, parameters
from hornbeam.frontends.python.interpreter.variables import bind

MAX_DEPTH = 120
"""Calls under way at once. CPython allows 1,000, so a run that is stuck here might have gone on."""


def _cleans_up_after_yield(node: ast.AST) -> bool:
    if not (isinstance(node, ast.With) or (isinstance(node, ast.Try) and node.finalbody)):
        return False
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes([node]))


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class _Body:
    """A function's compiled code. Most functions of a package are never called, so it is made at the first call."""

    def __init__(self, node: FunctionNode, outer: Scope) -> None:
        self.node, self.scope = node, Scope(outer.unit, node, outer)
        scope, given = self.scope, node.args
        self.name = outer.qualified(getattr(node, "name", "<lambda>"))
        self.positional = len(given.posonlyargs) + len(given.args)
        self.count = len(parameters(node))
        self.exact = self.positional if self.count == self.positional else -1
        """The number of arguments that can simply be put in the first slots."""
        self.by_keyword = {
            scope.mangled(parameter.arg): at
            for at, parameter in enumerate(parameters(node))
            if parameter in given.args or parameter in given.kwonlyargs
        }
        body = node.body if isinstance(node.body, list) else [ast.copy_location(ast.Return(node.body), node.body)]
        self.check = scope.unit.monitor and scope.unit.monitor.on_entry(scope, body[0])
        self.run: Execute | None = None
        if scope.suspends or isinstance(node, ast.AsyncFunctionDef):
            self.resume = generators.block(body, scope)
            self.cleans_up = any(map(_cleans_up_after_yield, own_nodes(body)))
        else:
            self.run = scope.block(body)
        self.padding = [UNBOUND] * (len(scope.new_frame(None)) - 2 - self.count)

    def bound(self, args: tuple[Any, ...], keywords: dict[str, Any], defaults: dict[int, Any]) -> list[Any]:
        given, others = self.node.args, {}
        values = [*args[: self.positional], *[UNBOUND] * (self.count - min(len(args), self.positional))]
        if given.vararg:
            values[self.positional] = args[self.positional :]
        elif len(args) > self.positional:
            takes = _plural(self.positional, "positional argument")
            if given.defaults:
                takes = f"from {self.positional - len(given.defaults)} to {self.positional} positional arguments"
            raise TypeError(f"{self.name}() takes {takes} but {len(args)} {'was' if len(args) == 1 else 'were'} given")
        for name, value in keywords.items():
            at = self.by_keyword.get(name)
            if at is None and given.kwarg:
                others[name] = value
            elif at is None:
                raise TypeError(f"{self.name}() got an unexpected keyword argument '{name}'")
            elif values[at] is not UNBOUND:
                raise TypeError(f"{self.name}() got multiple values for argument '{name}'")
            else:
                values[at] = value
        if given.kwarg:
            values[-1] = others
        for at in range(min(len(args), self.positional), self.count):
            if values[at] is UNBOUND:
                if at not in defaults:
                    raise self._missing(values, defaults)
                values[at] = defaults[at].stop() if type(defaults[at]) is Poison else defaults[at]
        return values

    def _missing(self, values: list[Any], defaults: dict[int, Any]) -> TypeError:
        """Programs test for these words, so they are CPython's."""
        places = [at for at, value in enumerate(values) if value is UNBOUND and at not in defaults]
        positional = [at for at in places if at < self.positional]
        names = [repr(parameters(self.node)[at].arg) for at in positional or places]
        listed = " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])}, and {names[-1]}"
        wanted = _plural(len(names), f"required {'positional' if positional else 'keyword-only'} argument")
        return TypeError(f"{self.name}() missing {wanted}: {listed}")

    def start(self, frame: Frame) -> Any:
        generator = self._generator(frame, self.scope.machine.call_site)
        if not isinstance(self.node, ast.AsyncFunctionDef):
            return generator
        return _async_generator(generator) if self.scope.suspends else _Coroutine(generator)

    def _generator(self, frame: Frame, site: tuple[ast.AST, Scope] | None) -> Generator[Any, Any, Any]:
        machine, run_number = self.scope.machine, self.scope.machine.run_number
        is_counted = self.cleans_up and not machine.is_importing
        machine.open_generators += is_counted
        try:
            yield from self.resume(frame)
        except Stopped as stopped:
            raise stopped.error from None
        except Halt as halt:
            # Its caller may be the garbage collector, which would print the exception.
            if machine.run_number == run_number:
                machine.halted, machine.steps = halt, -1
            if not isinstance(_first_cause(halt), GeneratorExit):
                raise
        except AssertionError as error:
            # An opening assert is checked only now, but it is the call that made the generator which broke it.
            if site and len(machine.trail(error)) == 1:
                machine.note(error, *site, [])
            raise
        finally:
            machine.open_generators -= is_counted and machine.run_number == run_number
        return frame[RESULT]


def _first_cause(error: BaseException) -> BaseException:
    while error.__context__ and not isinstance(error, GeneratorExit):
        error = error.__context__
    return error


class _Coroutine:
    """Unlike a real one, it does not warn on the terminal if nothing awaits it."""

    def __init__(self, generator: Generator[Any, Any, Any]) -> None:
        self._generator = generator

    def __await__(self) -> Generator[Any, Any, Any]:
        return self._generator

    def send(self, value: object) -> Any:
        return self._generator.send(value)

    def throw(self, error: BaseException) -> Any:
        return self._generator.throw(error)

    def close(self) -> None:
        self._generator.close()


async def _async_generator(generator: Generator[Any, Any, Any]) -> AsyncGenerator[Any, Any]:
    advance: Callable[[Any], Any] = generator.send
    sent: Any = None
    while True:
        try:
            item = advance(sent)
        except StopIteration:
            return
        if not isinstance(item, generators.Yielded):
            raise Stuck("an asynchronous generator waits for an event loop")
        try:
            advance, sent = generator.send, (yield item.value)
        except BaseException as error:
            advance, sent = generator.throw, error


class _Code:
    def __init__(self, node: FunctionNode, outer: Scope) -> None:
        self.node, self.outer = node, outer

    @cached_property
    def body(self) -> _Body:
        return _Body(self.node, self.outer)


def _function(node: FunctionNode, outer: Scope) -> Evaluate:
    machine, code, given = outer.machine, _Code(node, outer), node.args
    positional = len(given.posonlyargs) + len(given.args)
    places = [*range(positional - len(given.defaults), positional)]
    places += [positional + bool(given.vararg) + at for at in range(len(given.kwonlyargs))]
    written = zip(places, (*given.defaults, *given.kw_defaults), strict=True)
    get_defaults = [(at, _tolerant(default, outer)) for at, default in written if default]
    name = getattr(node, "name", "<lambda>")
    qualified = outer.qualified(name)
    docstring = None if isinstance(node, ast.Lambda) else ast.get_docstring(node, clean=False)

    def make(parent: Frame) -> Any:
        defaults = {at: get_default(parent) for at, get_default in get_defaults}

        def function(*args: Any, **keywords: Any) -> Any:
            body = code.body
            values = args if len(args) == body.exact and not keywords else body.bound(args, keywords, defaults)
            frame = [parent, None, *values, *body.padding]
            if body.check:
                body.check(frame)
            if body.run is None:
                return body.start(frame)
            if machine.depth > MAX_DEPTH:
                raise Stuck("calls nest too deeply")
            machine.depth += 1
            try:
                return frame[RESULT] if body.run(frame) else None
            except Halt as halt:
                machine.halted = halt
                raise
            finally:
                machine.depth -= 1

        function.__name__, function.__qualname__, function.__doc__ = name, qualified, docstring
        function.__module__, function.__annotations__ = outer.unit.name, {}
        function.__dict__[DEFINITION] = Definition(node, outer.unit, parent, defaults)
        return function

    return make


def _tolerant(default: ast.expr, scope: Scope) -> Evaluate:
    """A default such as `sys.stdout` spoils only the calls that use it."""
    machine, evaluate = scope.machine, scope.expression(default)

    def run(frame: Frame) -> Any:
        try:
            return evaluate(frame)
        except Stuck as stuck:
            if not isinstance(default, ast.Name | ast.Attribute):
                if not machine.is_importing:
                    raise
                scope.unit.importer.distrust(default, scope.unit)
            machine.halted = None
            return Poison(str(stuck))

    return run


def defined(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    scope: Scope,
    make: Evaluate,
    finish: Callable[[Any], None] | None = None,
) -> Execute:
    """Makes a function or a class, decorates it, shows the result to `finish` and binds it."""
    machine, store = scope.machine, bind(node.name, scope)
    get_decorators = [(decorator, scope.expression(decorator)) for decorator in node.decorator_list]

    def run(frame: Frame) -> None:
        decorators = [(decorator, get(frame)) for decorator, get in get_decorators]
        value = make(frame)
        for decorator, apply in reversed(decorators):
            try:
                value = call(machine, apply, value)
            except Exception as error:
                machine.note(error, decorator, scope, frame)
                raise
        if finish:
            finish(value)
        store(frame, value)

    return run


def _definition(node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Execute:
    return defined(node, scope, _function(node, scope))


RULES: dict[type, Callable[[Any, Scope], Any]] = {
    ast.Lambda: _function,
    ast.FunctionDef: _definition,
    ast.AsyncFunctionDef: _definition,
}
