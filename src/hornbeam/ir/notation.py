"""Terms in infix notation, for people. Each language supplies its own words."""

from __future__ import annotations

from hornbeam.ir.expressions import Field, ProgramOp, display_name
from hornbeam.logic import terms as t
from hornbeam.logic.linear import linear, normalize, upper_bounds
from hornbeam.logic.terms import INT, Op, Term

# How tightly each form binds.
CHOICE, OR, AND, NOT, COMPARISON, BITS, SUM, PRODUCT, ATOM = range(9)
_MAX_LENGTH = 4000
_DIVISIONS = (Op.DIV, Op.MOD, ProgramOp.APPLY)


def _summands(term: Term) -> dict[Term, int]:
    """In reading order, with the constant factors of a product in its weight."""
    found: dict[Term, int] = {}
    for part, weight in reversed(linear(term).items()):
        factors = [linear(factor) for factor in part.args] if part.op is Op.MUL else []
        if factors and all(len(factor) == 1 for factor in factors):
            (a, first), (b, second) = (factor.popitem() for factor in factors)
            part, weight = a * b, weight * first * second
        found[part] = found.get(part, 0) + weight
    return found


def _as_written(owner: Term, index: Term) -> Term:
    """`i`, for the index that a language makes of it by counting from the end if it is negative."""
    if index.op is Op.ITE:
        condition, wrapped, plain = index.args
        added = [part for part, weight in linear(wrapped - plain).items() if weight == 1]
        is_length = [part.op is ProgramOp.LOAD and part.value.is_length and part.args[0] is owner for part in added]
        if is_length == [True] and normalize(condition) is normalize(plain < 0):
            return plain
    return index


class Notation:
    """The defaults are the IR's own notation."""

    and_, or_, not_ = "and", "or", "not "
    true, false = "true", "false"
    infix = {"div": "//", "mod": "%", "floor_div": "//", "floor_mod": "%", "trunc_div": "/", "trunc_mod": "rem",
             "bit_and": "&", "bit_or": "|", "bit_xor": "^",
             "shift_left": "<<", "shift_right": ">>", "power": "**"}  # fmt: skip

    def __init__(self) -> None:
        self._done: dict[Term, tuple[str, int]] = {}

    def __call__(self, term: Term, level: int = CHOICE) -> str:
        if term not in self._done:
            text, binds = self._form(term)
            self._done[term] = (text if len(text) < _MAX_LENGTH else "...", binds)
        text, binds = self._done[term]
        return f"({text})" if binds < level else text

    def name(self, variable: Term) -> str:
        return str(variable.value)

    def field(self, owner: Term, field: Field) -> str:
        return f"{self(owner, ATOM)}.{field.name}"

    def items(self, owner: Term, field: Field) -> str:
        return self.field(owner, field)

    def element(self, owner: Term, field: Field, index: Term) -> str:
        return f"{self.items(owner, field)}[{self(index)}]"

    def choice(self, condition: Term, then: Term, otherwise: Term) -> tuple[str, int]:
        return f"{self(then, OR)} if {self(condition, OR)} else {self(otherwise)}", CHOICE

    def quantifier(self, index: Term, low: Term | None, high: Term | None, body: Term) -> tuple[str, int]:
        limits = f" in {self(low, SUM)}..<{self(high, SUM)}" if low is not None and high is not None else ""
        return f"forall {self(index)}{limits}: {self(body)}", CHOICE

    def _form(self, term: Term) -> tuple[str, int]:
        op, args = term.op, term.args
        if op is Op.CONST:
            text = str(term.value) if term.sort == INT else self.true if term.value else self.false
            return text, ATOM if term.value >= 0 else PRODUCT
        if op is Op.VAR:
            return self.name(term), ATOM
        if op in (Op.AND, Op.OR):
            word, level = (self.and_, AND) if op is Op.AND else (self.or_, OR)
            return f" {word} ".join(self(arg, AND) for arg in args), level
        if op is Op.NOT:
            return self._negation(args[0])
        if op in (Op.LE, Op.EQ):
            return self._comparison("<=" if op is Op.LE else "==", *args)
        if op is Op.ADD or (op is Op.MUL and args[0].op is Op.CONST):
            return self._sum(_summands(term))
        if op is Op.ITE:
            return self.choice(*args)
        if op is ProgramOp.LOAD:
            return self.field(args[0], term.value), ATOM
        if op is ProgramOp.WHOLE:
            return self(t.make(term.value[0], (t.var("each#"),), INT, term.value[1])), ATOM
        if op is ProgramOp.ITEMS:
            return self.items(args[0], term.value), ATOM
        if op is ProgramOp.ITEM:
            return self.element(args[0], term.value, _as_written(args[0], args[1])), ATOM
        if op is Op.SELECT:
            if args[0].op is ProgramOp.ITEMS:
                owner = args[0].args[0]
                return self.element(owner, args[0].value, _as_written(owner, args[1])), ATOM
            if args[0].op is ProgramOp.WHOLE:  # a field of all objects, read at one of them
                return self(t.make(args[0].value[0], args[1:], term.sort, args[0].value[1])), ATOM
            return f"{self(args[0], ATOM)}[{self(args[1])}]", ATOM
        if op is ProgramOp.EVERY:
            return self.quantifier(args[0], None, None, args[3]) if args[1] is args[0] else self.quantifier(*args)
        if op is Op.FORALL:
            return self._forall(term)
        name = term.value if op is ProgramOp.APPLY else op
        if op is Op.MUL or name in self.infix:
            level = BITS if name.startswith(("bit", "shift")) else PRODUCT
            return f"{self(args[0], PRODUCT)} {self.infix.get(name, name)} {self(args[1], ATOM)}", level
        return f"{name}({', '.join(map(self, args))})", ATOM

    def _negation(self, term: Term) -> tuple[str, int]:
        if term.op in (Op.LE, Op.EQ):
            return self._comparison(">" if term.op is Op.LE else "!=", *term.args)
        if term.op in (Op.AND, Op.OR):
            return self._form((t.or_ if term.op is Op.AND else t.and_)(*map(t.not_, term.args)))
        return self.not_ + self(term, ATOM), NOT

    def _comparison(self, sign: str, left: Term, right: Term) -> tuple[str, int]:
        """With no minus on either side where that can be helped, and `<` in place of `<= ... - 1`."""
        if left.sort != INT:
            return f"{self(left, BITS)} {sign} {self(right, BITS)}", COMPARISON
        parts = _summands(left - right)
        constant = -parts.pop(t.ONE, 0)
        plus = {part: weight for part, weight in parts.items() if weight > 0}
        minus = {part: -weight for part, weight in parts.items() if weight < 0}
        if constant == -1 and sign in ("<=", ">"):
            sign, constant = "<" if sign == "<=" else ">=", 0
        if not plus or (sign in ("==", "!=") and list(minus.values()) == [1] and list(plus.values()) != [1]):
            plus, minus, constant = minus, plus, -constant
            sign = {"<=": ">=", "<": ">", ">": "<", ">=": "<="}.get(sign, sign)
        return f"{self._sum(plus)[0]} {sign} {self._sum(minus | {t.ONE: constant})[0]}", COMPARISON

    def _sum(self, parts: dict[Term, int]) -> tuple[str, int]:
        text = ""
        for part, weight in sorted(parts.items(), key=lambda item: item[1] < 0):
            size = abs(weight)
            word = str(size) if part is t.ONE else self(part, PRODUCT) if size == 1 else f"{size} * {self(part, ATOM)}"
            if weight > 0:
                text += f" + {word}" if text else word
            elif weight < 0:  # a leading minus would bind tighter than a division
                text += f" - {word}" if text else f"-({word})" if size == 1 and part.op in _DIVISIONS else f"-{word}"
        return text or "0", SUM

    def _forall(self, term: Term) -> tuple[str, int]:
        index, *others, body = term.args
        body = t.forall(others, body)
        limits: dict[int, Term] = {}
        rest = []
        for case in t.conjuncts(t.not_(body)):
            gap = linear(upper_bounds(case)[0]) if len(upper_bounds(case)) == 1 else {}
            sign = gap.pop(index, 0)
            if abs(sign) == 1 and sign not in limits and index not in t.free_variables(*gap):
                limits[sign] = t.add(*[-sign * weight * part for part, weight in gap.items()], int(sign > 0))
            else:
                rest.append(t.not_(case))
        if len(limits) < 2:
            return self.quantifier(index, None, None, body)
        return self.quantifier(index, limits[-1], limits[1], t.or_(*rest))


class SourceNotation(Notation):
    """Names as the source has them."""

    def name(self, variable: Term) -> str:
        return display_name(variable) or "_"
