"""Terms as Python source."""

from __future__ import annotations

from hornbeam.frontends.python.cpython import handles
from hornbeam.ir.expressions import GLOBALS, Field, ProgramOp, absolute
from hornbeam.ir.notation import ATOM, COMPARISON, OR, SourceNotation
from hornbeam.logic import terms as t
from hornbeam.logic.terms import Op, Term

_NONE_FLAG = " is None"


class SourcePrinter(SourceNotation):
    true, false = "True", "False"

    def field(self, owner: Term, field: Field) -> str:
        name = field.name.removesuffix(_NONE_FLAG).partition("#")[0]
        if field.is_length:
            text = f"len({self(owner)})"
        elif name.startswith((".", "[")):
            text = self(owner, ATOM) + name
        elif name.startswith(" "):
            text = self(owner, ATOM) if name == " boxed" else f"{name.strip().replace(' ', '_')}({self(owner)})"
        else:  # a variable in a record
            text = name if owner is GLOBALS or "#" in field.name else f"{self(owner, ATOM)}.{name}"
        return f"({text}{_NONE_FLAG})" if field.name.endswith(_NONE_FLAG) else text

    def items(self, owner: Term, field: Field) -> str:
        return self(owner, ATOM)

    def element(self, owner: Term, field: Field, index: Term) -> str:
        if field.is_keyed and field.name != " values":
            return f"({self(index, ATOM)} in {self(owner, ATOM)})"
        return super().element(owner, field, index)

    def quantifier(self, index: Term, low: Term | None, high: Term | None, body: Term) -> tuple[str, int]:
        if low is None or high is None:
            for case in body.args if body.op is Op.OR else ():
                if (table := _lacking(case, index)) is not None:
                    rest = t.or_(*[other for other in body.args if other is not case])
                    other = _lacking(~rest, index)
                    holds = self(rest, OR) if other is None else f"{self(index)} in {self(other, ATOM)}"
                    return f"all({holds} for {self(index)} in {self(table, ATOM)})", ATOM
            return f"all({self(body, OR)} for {self(index)} in integers)", ATOM
        limits = self(high) if low is t.ZERO else f"{self(low)}, {self(high)}"
        return f"all({self(body, OR)} for {self(index)} in range({limits}))", ATOM

    def _form(self, term: Term) -> tuple[str, int]:
        if term.op is Op.CONST and (text := handles.text_of(term.value)) is not None:
            return repr(text), ATOM
        if term.op is Op.ITE and term.sort is t.INT and term is absolute(term.args[1]):
            return f"abs({self(term.args[1])})", ATOM
        return super()._form(term)

    def _comparison(self, sign: str, left: Term, right: Term) -> tuple[str, int]:
        if right.op is Op.CONST and handles.text_of(right.value) is not None:
            return f"{self(left, ATOM)} {sign} {self(right)}", COMPARISON
        return super()._comparison(sign, left, right)


def _lacking(test: Term, key: Term) -> Term | None:
    """The table, if the test is `key not in table`."""
    for read, other in (test.args, test.args[::-1]) if test.op is Op.EQ else ():
        if other is t.ZERO and read.op is ProgramOp.ITEM and read.value.name == " members" and read.args[1] is key:
            return read.args[0]
    return None
