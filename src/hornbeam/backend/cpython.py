"""The way in from CPython: taking the arguments apart, and making an object of the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hornbeam.backend.builtin import SYMBOL, Helpers
from hornbeam.backend.code import DOUBLE, I32, I64, NULL, POINTER, Code, Value, integer
from hornbeam.backend.functions import THROWING, Module
from hornbeam.backend.terms import Terms, alias_tag
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import Field

_BUFFERS = ("bytes", "bytearray", "array")
_CONTIGUOUS_WITH_FORMAT, _WRITABLE = 0x3C, 1
_LETTERS = {"int": "bhilq", "uint": "BHILQ", "float": "fd", "bool": "?"}
_DATA, _ITEM_SIZE, _NDIM, _FORMAT, _SHAPE = 0, 3, 5, 6, 7
_VARIADIC = "(ptr, ptr, ...)"


class Form(NamedTuple):
    """How a Python value is laid out."""

    kind: str
    """`int`, `bool`, `float`, `none`, `tuple`, `optional`, `list`, or a buffer: `bytes`, `bytearray`, `array`."""
    fields: tuple[Field, ...] = ()
    """A tuple's parts; an optional's box, if it has one; a sequence's items, then its size on each axis."""
    parts: tuple[Form, ...] = ()
    is_written: bool = False

    def walk(self) -> Iterator[Form]:
        yield self
        yield from (inner for part in self.parts for inner in part.walk())


class PythonModule(Module):
    runtime = (*Module.runtime, "python.ll")
    catches = False

    def __init__(self, functions: Callable[[str], ir.Function], entry: str, parameters: Sequence[Form], result: Form):
        super().__init__(functions, entry)
        self._parameters, self._result = parameters, result
        for form in (form for top in (*parameters, result) for form in top.walk() if form.fields):
            self.layout.keep_together(*form.fields)

    def way_in(self) -> Code:
        self._code = code = Code(f"ptr @{SYMBOL}(ptr %self, ptr %arguments, i64 %count)")
        self._terms = Terms(self.layout, "", code)
        self._views: list[Value] = []
        self._buffers: list[tuple[Value, Value]] = []
        self._declined, leave = code.label("declined"), code.label("leave")
        context, answer = code.slot("[2 x i64]"), code.slot(POINTER)
        self._require(code.binary("icmp eq", Value(I64, "%count"), len(self._parameters)))
        arguments = [self._argument(number, form) for number, form in enumerate(self._parameters)]
        status, result = self.call(code, self.entry, context, integer(0), *arguments)
        with code.when(code.binary("icmp ne", status, 0), "failed"):
            stop = code.binary("sub", status, THROWING + 1)
            code.call(
                POINTER, "PyObject_CallFunction", self._helper("fail"), self.string("i"), stop, signature=_VARIADIC
            )
            code.jump(leave)
        made = self._object(self._result, result)
        if self._result.parts:
            with code.when(code.binary("icmp ne", code.call(POINTER, "PyErr_Occurred"), NULL), "failed"):
                code.call("void", "Py_DecRef", made)
                code.jump(leave)
        code.store(made, answer)
        code.jump(leave)
        code.start(self._declined)
        code.call("void", "PyErr_Clear")
        code.store(self._owned(self._helper("declined")), answer)
        code.start(leave)
        code.call("void", "hb.release", context, NULL)
        for view in self._views:
            code.call("void", "PyBuffer_Release", view)
        code.end(f"ret {code.load(POINTER, answer)}")
        return code

    def _helper(self, name: str | int) -> Value:
        position = Helpers._fields.index(name) if isinstance(name, str) else len(Helpers._fields) + name
        return self._code.call(POINTER, "PyTuple_GetItem", Value(POINTER, "%self"), integer(position))

    def _owned(self, reference: Value) -> Value:
        self._code.call("void", "Py_IncRef", reference)
        return reference

    def _require(self, condition: Value) -> None:
        self._code.branch(condition, self._code.label("accepted"), self._declined)

    def _argument(self, number: int, form: Form) -> Value:
        code = self._code
        given = code.load(POINTER, code.offset(Value(POINTER, "%arguments"), number, POINTER))
        code.call("void", "Py_DecRef", type_ := code.call(POINTER, "PyObject_Type", given))
        self._require(code.binary("icmp eq", type_, self._helper(number)))
        if form.kind == "float":
            return code.call(DOUBLE, "PyFloat_AsDouble", given)
        if form.kind in _BUFFERS:
            return self._buffer(given, form)
        value = code.call(I64, "PyLong_AsLongLongAndOverflow", given, overflow := code.slot(I32))
        self._require(code.binary("icmp eq", code.load(I32, overflow), 0))
        return value

    def _buffer(self, given: Value, form: Form) -> Value:
        code, (items, *sizes) = self._code, form.fields
        self._views.append(view := code.slot("[10 x i64]"))

        def member(position: int, type_: str) -> Value:
            return code.load(type_, code.make(POINTER, f"getelementptr %Py_buffer, {view}, i32 0, i32 {position}"))

        flags = integer(_CONTIGUOUS_WITH_FORMAT | _WRITABLE * form.is_written, I32)
        self._require(code.binary("icmp eq", code.call(I32, "PyObject_GetBuffer", given, view, flags), 0))
        unit, letter = items.cell_bytes, code.load("i8", member(_FORMAT, POINTER))
        is_known = Value("i1", "false")
        for allowed in _LETTERS[items.cell.rstrip("0123456789")]:
            is_known = code.binary("or", is_known, code.binary("icmp eq", letter, ord(allowed)))
        self._require(is_known)
        self._require(code.binary("icmp eq", member(_ITEM_SIZE, I64), unit))
        self._require(code.binary("icmp eq", member(_NDIM, I32), len(sizes)))
        header = code.slot(f"[{self.layout.size(items.name) // 8} x i64]")
        code.store(member(_DATA, POINTER), self._terms.field(header, items), alias_tag(items.name))
        for axis, size in enumerate(sizes):
            length = code.load(I64, code.offset(member(_SHAPE, POINTER), axis, I64))
            self._require(code.binary("icmp sle", length, 2**60))
            code.store(length, self._terms.field(header, size), alias_tag(size.name))
        self._buffers.append((header, given))
        return header

    def _object(self, form: Form, value: Value) -> Value:
        """A new reference, or null with the exception set."""
        code = self._code
        match form.kind:
            case "none":
                return self._owned(self._helper("none"))
            case "int" | "bool":
                return code.call(
                    POINTER, "PyLong_FromLongLong" if form.kind == "int" else "PyBool_FromLong", code.coerce(value, I64)
                )
            case "float":
                return code.call(POINTER, "PyFloat_FromDouble", code.coerce(value, DOUBLE))
        owner, result, done = code.coerce(value, POINTER), code.slot(POINTER), code.label("made")
        same = [(NULL, self._helper("none"))] if form.kind == "optional" else self._buffers * (form.kind in _BUFFERS)
        for header, given in same:
            with code.when(code.binary("icmp eq", owner, header)):
                code.store(self._owned(given), result)
                code.jump(done)
        code.store(self._compound(form, owner), result)
        code.start(done)
        return code.load(POINTER, result)

    def _compound(self, form: Form, owner: Value) -> Value:
        code, terms = self._code, self._terms
        if form.kind == "optional":
            return self._object(form.parts[0], terms.read_field(owner, form.fields[0]) if form.fields else owner)
        if form.kind == "tuple":
            made = code.call(POINTER, "PyTuple_New", integer(len(form.parts)))
            with code.when(code.binary("icmp ne", made, NULL)):
                for number, (field, part) in enumerate(zip(form.fields, form.parts, strict=True)):
                    code.call(
                        I32,
                        "PyTuple_SetItem",
                        made,
                        integer(number),
                        self._object(part, terms.read_field(owner, field)),
                    )
            return made
        field, items = form.fields[0], terms.items(owner, form.fields[0])
        sizes = [code.coerce(terms.read_field(owner, size), I64) for size in form.fields[1:]]
        if form.kind == "list":
            made = code.call(POINTER, "PyList_New", sizes[0])
            with code.when(code.binary("icmp ne", made, NULL)), code.counting(integer(0), sizes[0]) as index:
                code.call(
                    I32,
                    "PyList_SetItem",
                    made,
                    index,
                    self._object(form.parts[0], terms.read_item(items, field, index)),
                )
            return made
        length = code.binary("mul", code.binary("mul", sizes[0], sizes[1] if sizes[1:] else 1), field.cell_bytes)
        made = code.call(
            POINTER, f"Py{'Bytes' if form.kind == 'bytes' else 'ByteArray'}_FromStringAndSize", items, length
        )
        if form.kind != "array":
            return made
        arguments = self.string("NsLL"), made, self.string(field.cell), *(*sizes, integer(-1))[:2]
        return code.call(POINTER, "PyObject_CallFunction", self._helper("array"), *arguments, signature=_VARIADIC)
