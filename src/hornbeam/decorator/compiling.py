"""From a decorated function to its machine code: find types, lower, prove, optimise, compile."""

from __future__ import annotations

from typing import Any

from hornbeam.backend import functions as backend
from hornbeam.backend import machine
from hornbeam.backend.cpython import Accepts, PythonModule, Signature
from hornbeam.backend.forms import Kind
from hornbeam.decorator import arguments, cache, signatures
from hornbeam.decorator.compiled import Check, Compiled, Failure, Mode, NativeError, Request
from hornbeam.decorator.subject import Holder, Subject
from hornbeam.frontends.python.lower.errors import Error
from hornbeam.frontends.python.native import live, memory
from hornbeam.frontends.python.native import types as ty
from hornbeam.frontends.python.native.definitions import Definition, Meaning, Table, Unusable
from hornbeam.frontends.python.native.program import NativeProgram, annotated_arguments
from hornbeam.frontends.python.native.variants import Uncompilable
from hornbeam.ir import program as ir
from hornbeam.ir.variants import Form, Knowledge, Variants
from hornbeam.logic.collecting import without_collections
from hornbeam.logic.limits import deep_recursion

BUDGET = 2_000_000
"""Less than for `prove`, since a first call waits for it. What more would prove can come from the proofs file."""
_ACCEPTS = {Mode.APART: Accepts.APART, Mode.OVERLAPPING: Accepts.OVERLAPPING, Mode.CHECKED: Accepts.ALL}
_PROBLEMS = {
    ir.ClaimKind.INDEX: "index out of range",
    ir.ClaimKind.DIVISION: "division by zero",
    ir.ClaimKind.SHIFT: "negative shift count",
    ir.ClaimKind.OVERFLOW: "integer overflow",
    ir.ClaimKind.INITIALIZED: "this has no value yet",
    ir.ClaimKind.NONE: "a value is None",
    ir.ClaimKind.EMPTY: "pop from an empty sequence",
    ir.ClaimKind.UNPACK: "the wrong number of values to unpack",
    ir.ClaimKind.VALUE: "a value is out of range",
}
_OWN_STOPS = {
    backend.OUT_OF_MEMORY: ("MemoryError", "out of memory"),
    backend.TOO_DEEP: ("RecursionError", "maximum recursion depth exceeded"),
    backend.INTERRUPTED: ("KeyboardInterrupt", "interrupted"),
}


def compile_variant(subject: Subject, request: Request) -> Compiled:
    with deep_recursion(), without_collections():
        try:
            return _compile(subject, request)
        except ir.CompileError as error:
            file = error.definition.path if isinstance(error, Uncompilable) else subject.function.__code__.co_filename
            lines = error.definition.lines if isinstance(error, Uncompilable) else subject.source.split("\n")
            source = "".join(f"\n    {line.strip()}" for line in lines[error.line - 1 : error.line])
            raise NativeError(f"{file}:{error.line}: {error.message} cannot be compiled{source}") from None


def _definition(first: Subject) -> Definition:
    definitions: dict[Subject, Definition] = {}
    numbers = {id(table): number for number, table in enumerate(cache.tables_of(first))}
    tables: dict[int, Table] = {}

    def adopt(name: str, value: Any) -> Meaning:
        if arguments.is_array(value):
            given = arguments.describe(value)
            if not isinstance(type_ := signatures.type_of(given), ty.Array):
                return Unusable(f"which is {given.detail.replace('one of', 'array of')}")
            return tables.setdefault(id(value), Table(numbers[id(value)], name, type_))
        return defined(value.subject) if isinstance(value, Holder) else None

    def defined(subject: Subject) -> Definition:
        if subject not in definitions:
            definitions[subject] = live.definition(subject.function, subject.source, subject.names, adopt)
        return definitions[subject]

    return defined(first)


def _compile(subject: Subject, request: Request) -> Compiled:
    definition = _definition(subject)
    if request.arguments is None:
        program = NativeProgram(definition, annotated_arguments(definition))
        return Compiled(b"", _prove(program, request.mode)[1], [], [], [], [], False, 0)
    program = NativeProgram(definition, signatures.argument_types(definition, request.arguments))
    signature = _signature(program)
    knowledge, checks = _prove(program, request.mode)
    variants = Variants(program.function, knowledge)
    entry = variants.key(program.entry.key, Form.CHECKED if request.mode is Mode.CHECKED else Form.ADMITTED)
    module = PythonModule(variants, entry, signature, _ACCEPTS[request.mode], subject.fastmath)
    _refuse_resizing(program, module)
    code = machine.object_code(module.text())
    return Compiled(
        code,
        [*checks, *_threads_checks(module)],
        [_failure(program, stop) for stop in module.stops],
        [form.kind.name for parameter in signature.parameters for form in parameter.walk()],
        list(map(module.is_written, module.buffers)),
        [table.number for table in program.entry.tables],
        any(form.kind is Kind.ARRAY for form in signature.result.walk()),
        module.max_length,
    )


def _signature(program: NativeProgram) -> Signature:
    entry = program.entry
    try:
        result = signatures.form_of(entry.result, is_result=True)
    except ty.Refusal as refusal:
        raise Uncompilable(str(refusal), entry.definition.node, entry.definition) from None
    parameters, tables = map(signatures.form_of, entry.arguments), (signatures.form_of(t.type) for t in entry.tables)
    return Signature(list(parameters), list(tables), result, memory.result_fields(entry.result))


def _refuse_resizing(program: NativeProgram, module: PythonModule) -> None:
    for change in (change for change in module.changes if change.resizes):
        message = f"resizing `{program.spell(change.parameter)}`, which the caller owns,"
        definition = program.variants[change.function.variant_of].shown_as
        refusal = Uncompilable(message, definition.node, definition)
        refusal.line = change.line
        raise refusal


def _threads_checks(module: PythonModule) -> list[Check]:
    """For each `prange`, whether its turns share threads, and if not why."""
    found: dict[Check, None] = {}
    for site, function, obstacle in module.threading.decisions:
        name, verdict = module.homes.get(site, function).name, "open" if obstacle else "proved"
        reason = f"it runs in order, since {obstacle}" if obstacle else "its turns may share threads"
        found[Check("parallel", site.line, verdict, reason, site.text, name, site.column, False)] = None
    return list(found)


def _prove(program: NativeProgram, mode: Mode) -> tuple[dict[str, Knowledge], list[Check]]:
    if mode is Mode.CHECKED:
        return {}, []
    from hornbeam.decorator.proving import prove

    return prove(program, BUDGET)


def _failure(program: NativeProgram, stop: backend.Stop) -> Failure:
    definition, site = program.variants[stop.function.variant_of].shown_as, stop.site
    where = (str(definition.path), stop.line, definition.node.name)
    if site and site.kind == ir.ClaimKind.RAISE:
        name, _, message = site.text.partition(": ")
        return Failure(name, message, *where)
    if site:
        name = "OverflowError" if site.kind == ir.ClaimKind.OVERFLOW else Error(stop.error).name
        problem = _PROBLEMS.get(site.kind, f"`{site.text}` is false")
    else:
        name, problem = _OWN_STOPS[stop.error]
    source = definition.lines[stop.line - 1].strip()
    return Failure(f"builtins.{name}", f"{problem}, at line {stop.line} of {definition.path.name}: {source}", *where)
