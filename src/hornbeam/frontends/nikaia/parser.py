"""From words to syntax. Line ends matter in Nikaia, and differently by context, so this descends by hand."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from hornbeam.frontends.nikaia import tokens as words
from hornbeam.frontends.nikaia.syntax import Definition, Items, Slot
from hornbeam.frontends.syntax import Cursor, Node

Item = TypeVar("Item")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LEVELS = [("catch",), ("??",), ("..", "..<", "..="), ("||",), ("&&",), COMPARISONS, ("|",), ("^",), ("&",),
           ("<<", ">>"), ("+", "-"), ("*", "/", "%"), ("as",)]  # fmt: skip
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_ASSIGNMENTS = {sign + "=" for sign in ("", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")}
_FOREIGN = ("dsl", "grammar", "overlap", "select", "trait", "extern")


class Parser(Cursor):
    def __init__(self, source: str, start: int = 0, end: int | None = None) -> None:
        super().__init__(source, words.tokens(source, start, end))
        self.in_head = False  # of an `if`, `while`, `for` or `match`, where a brace opens the body
        self.in_brackets = False  # where a line end means nothing

    def on_this_line(self, *kinds: str) -> bool:
        return self.next.kind in kinds and (self.in_brackets or not self.next.starts_line)

    def inside(self, parse: Callable[[], Item], head: bool = False, brackets: bool = False) -> Item:
        outer, self.in_head, self.in_brackets = (self.in_head, self.in_brackets), head, brackets
        result = parse()
        self.in_head, self.in_brackets = outer
        return result

    def until(self, closer: str, parse: Callable[[], Item]) -> list[Item]:
        """Items apart by commas; in braces, a line end or a semicolon will do."""
        items = []
        while not self.accept(closer):
            items.append(self.inside(parse, brackets=closer != "}"))
            if not self.accept(",", ";") and not (closer == "}" and self.next.starts_line and self.next.text):
                self.expect(closer, f"`,` or `{closer}`")
                break
        return items

    # Items

    def items(self) -> Items:
        items = Items()
        while not self.accept("end"):
            self.item(items, "")
        return items

    def item(self, items: Items, owner: str) -> None:
        while self.accept("@"):
            self.postfix()
        is_public = bool(self.accept("pub"))
        start, kind = self.next.start, self.next.kind
        if kind in _FOREIGN:
            self.foreign()
        elif self.accept("fn"):
            name = self.expect("name").text if self.next.kind != "(" or not owner else ""
            self.declare(items.functions, (owner, name), self.function(name, owner, start), start)
            items.functions[owner, name].is_public = is_public
        elif self.accept("test"):
            name = f"test {self.expect('text', 'the name of the test').text}"
            items.functions["", f"{name}{start}"] = Definition(name, "", [], None, self.block(), start, True, True)
        elif self.accept("use"):
            while not self.next.starts_line or self.next.kind == "}":
                items.imported.add(self.next.text)
                self.position += 1
        elif self.accept("comptime"):
            constant = self.slot()
            self.declare(items.constants, constant.name, constant, start)
        elif self.accept("struct"):
            name = self.type().value
            self.expect("{")
            members = self.until("}", lambda: self.expression() if self.next.text == "assert" else self.slot())
            self.declare(items.structs, name, [member for member in members if isinstance(member, Slot)], start)
            items.invariants[name] = [member for member in members if isinstance(member, Node)]
        elif self.accept("enum"):
            name = self.type().value
            self.expect("{")
            self.declare(items.enums, name, dict(self.until("}", self.variant)), start)
        elif self.accept("impl"):
            name = self.type().value
            name = self.type().value if self.accept("for") else name
            self.expect("{")
            while not self.accept("}"):
                self.item(items, name)
        else:
            self.expect(";", "an item such as `fn`, `struct` or `test`")

    def declare(self, table: dict[Any, Any], key: Any, value: object, start: int) -> None:
        if table.setdefault(key, value) is not value:
            raise self.error(f"`{key if isinstance(key, str) else key[1] or key[0]}` is defined twice", start)

    def variant(self) -> tuple[str, list[Node]]:
        return self.expect("name").text, self.until(")", self.type) if self.accept("(") else []

    def slot(self) -> Slot:
        by_name, mutable = self.tokens[self.position - 1].kind == ";", False
        while self.next.kind in ("ref", "mut", "pub") or (
            self.next.text == "keep" and self.tokens[self.position + 1].kind != ":"
        ):
            mutable |= self.next.kind == "mut"
            self.position += 1
        name = (self.accept("self") or self.expect("name")).text
        type_ = self.type() if self.accept(":") else None
        mutable |= type_ is not None and bool(re.match(r"(ref\s+)?mut\b", self.source[type_.start : type_.end]))
        return Slot(name, type_, self.expression() if self.accept("=") else None, mutable, by_name)

    def function(self, name: str, owner: str, start: int) -> Definition:
        if self.accept("["):
            self.until("]", self.slot)
        self.expect("(")
        self.accept(";")
        parameters = self.until(")", self.slot)
        for before, parameter in zip(parameters, parameters[1:], strict=False):
            parameter.by_name |= before.by_name
        result, throws = self.type() if self.accept("->") else None, False
        while word := self.accept("sync", "throws"):
            throws |= word.kind == "throws"
            while self.accept("name", ",", "::", "|"):
                pass
        return Definition(name, owner, parameters, result, self.block(), start, throws)

    def type(self) -> Node:
        with self.nested():
            return self.type_from(self.next.start)

    def type_from(self, start: int) -> Node:
        while self.accept("ref", "mut"):
            pass
        if self.accept("fn"):
            self.expect("(")
            self.until(")", self.type)
            name, parts = "fn", [self.type()] if self.accept("->") else []
            while self.accept("sync", "throws"):
                pass
        elif self.accept("("):
            name, parts = "", self.until(")", self.type)
        else:
            name = (self.accept("number") or self.expect("name", "a type")).text
            while self.accept("::"):
                name += "::" + self.expect("name").text
            parts = self.until("]", self.type) if self.on_this_line("[") and self.accept("[") else []
        node = self.node("type", start, name, *parts)
        return self.node("type", start, "?", node) if self.accept("?") else node

    def foreign(self) -> Node:
        """A construct with a syntax of its own. All that is kept is which names it mentions."""
        start, depth, names = self.next, 0, []
        while True:
            token = self.next
            if token.kind == "end":
                raise self.error(f"this `{start.text}` is never closed", start.start)
            self.position += 1
            names += [self.node("name", token.start, token.text)] if token.kind in ("name", "self") else []
            depth += {"{": 1, "}": -1}.get(token.kind, 0)
            if depth <= 0 and (token.kind == "}" or (start.kind == "extern" and self.next.starts_line)):
                return self.node("foreign", start.start, start.text, *names)

    # Statements

    def block(self) -> Node:
        start, statements = self.expect("{").start, []
        while not self.accept("}"):
            if self.next.kind == "end":
                raise self.error("this `{` is never closed", start)
            if not self.accept(";"):
                with self.nested():
                    statements.append(self.inside(self.statement))
                if not self.next.starts_line and self.next.kind != "}" and self.tokens[self.position - 1].kind != "}":
                    self.expect(";", "the end of the statement")
        return self.node("block", start, None, *statements)

    def statement(self) -> Node:
        start = self.next.start
        if self.next.kind in ("let", "comptime") or (
            self.next.text == "immutable" and self.tokens[self.position + 1].kind == "name"
        ):
            self.position += 1
            pattern = self.pattern()
            annotation = self.type() if self.accept(":") else None
            value = [self.expression()] if self.accept("=") else []
            return self.node("let", start, annotation, pattern, *value)
        if self.accept("while"):
            return self.node("while", start, None, self.inside(self.expression, head=True), self.block())
        if self.accept("for"):
            pattern = self.pattern()
            self.expect("in")
            return self.node("for", start, None, pattern, self.inside(self.expression, head=True), self.block())
        target = self.primary() if self.next.kind in ("if", "match", "{") else self.expression()
        if sign := self.accept(*_ASSIGNMENTS):
            return self.node("assign", start, sign.text[:-1], target, self.expression())
        return target

    def pattern(self) -> Node:
        start, mutable = self.next.start, bool(self.accept("mut"))
        if self.accept("("):
            with self.nested():
                parts = self.until(")", self.pattern)
            for part in parts:
                part.value = (part.value[0], True) if mutable and part.kind == "bind" else part.value
            return self.node("tuple", start, None, *parts)
        return self.node("bind", start, (self.expect("name").text, mutable))

    def jump(self) -> Node:
        word = self.next
        self.position += 1
        value = []
        if (
            word.kind in ("return", "throw")
            and not self.next.starts_line
            and self.next.kind not in ("}", ";", ",", ")")
        ):
            before = self.position
            if self.accept("if"):  # a guard, unless a block follows
                self.inside(self.expression, head=True)
            is_guard, self.position = self.position > before and not self.on_this_line("{"), before
            value = [] if is_guard else [self.expression()]
        jump = self.node(word.kind, word.start, None, *value)
        if self.on_this_line("if") and self.accept("if"):
            return self.node("if", word.start, None, self.expression(), jump)
        return jump

    # Expressions

    def expression(self, level: int = 0) -> Node:
        with self.nested():
            return self.operations(level)

    def operations(self, level: int) -> Node:
        start, left, compared = self.next.start, self.prefix(), False
        while _BINDING.get(sign := self.next.kind, -1) >= level and (sign != "-" or self.on_this_line("-")):
            if sign == "..=" or (compared and sign in COMPARISONS):
                raise self.error(
                    "`..` already includes its end"
                    if sign == "..="
                    else "comparisons do not chain: join them with `&&`"
                )
            self.position += 1
            right = (
                self.type()
                if sign == "as"
                else self.block()
                if sign == "catch"
                else self.expression(_BINDING[sign] + (sign != "??"))
            )
            compared = sign in COMPARISONS
            if compared and any(side.kind == "binary" and side.value in ("&", "|", "^") for side in (left, right)):
                raise self.error("a bit operation beside a comparison needs parentheses", start)
            left = self.node(
                sign if sign in ("as", "catch", "??") else "range" if ".." in sign else "binary",
                start,
                sign,
                left,
                right,
            )
        return left

    def prefix(self) -> Node:
        if not (sign := self.accept("-", "!", "ref")):
            return self.postfix()
        if sign.kind == "-" and self.next.kind == "number" and self.next.start == sign.start + 1:
            return self.postfix(self.node("number", sign.start, -words.number(self.source, self.expect("number"))))
        self.accept(*["mut"] * (sign.kind == "ref"))
        operand = self.expression(len(_LEVELS))
        return operand if sign.kind == "ref" else self.node("unary", sign.start, sign.kind, operand)

    def postfix(self, node: Node | None = None) -> Node:
        node = node or self.primary()
        while True:
            if self.on_this_line("(") and self.accept("("):
                self.accept(";")
                node = self.node("call", node.start, None, node, *self.until(")", self.argument))
            elif self.on_this_line("[") and self.accept("["):
                node = self.node("index", node.start, None, node, *self.until("]", self.expression))
            elif dot := self.accept(".", "?."):
                name = (self.accept("number", "float") or self.expect("name", "a field or method")).text
                for part in name.split("."):
                    node = self.node("field" if dot.kind == "." else "foreign", node.start, part, node)
            elif self.on_this_line("fn") and node.kind in ("field", "call", "name"):
                node = self.node(
                    "call", node.start, None, *(node.parts if node.kind == "call" else [node]), self.primary()
                )
            elif self.accept("with"):
                self.expect("{")
                node = self.node("with", node.start, None, node, *self.until("}", self.field_value))
            else:
                return node

    def argument(self) -> Node:
        return (
            self.field_value()
            if self.next.kind == "name" and self.tokens[self.position + 1].kind == ":"
            else self.expression()
        )

    def field_value(self) -> Node:
        name = self.expect("name")
        value = self.expression() if self.accept(":") else self.node("name", name.start, name.text)
        return self.node("named", name.start, name.text, value)

    def primary(self) -> Node:
        token, start = self.next, self.next.start
        if token.kind in ("return", "break", "continue", "throw"):
            return self.jump()
        if token.kind in _FOREIGN:
            return self.foreign()
        if token.kind == "{":
            return self.block()
        self.position += 1
        match token.kind:
            case "number":
                return self.node("number", start, words.number(self.source, token))
            case "character":
                return self.node("number", start, ord(words.unescape(token.text.removeprefix("b")[1:-1])[0]))
            case "true" | "false" | "null" | "float":
                return self.node(token.kind, start)
            case "text":
                return self.node("text", start, words.unescape(token.text[1:-1]))
            case "format":
                return self.node(
                    "format", start, None, *map(self.format_part, words.format_parts(self.source, start)[0])
                )
            case "name" | "self":
                name = token.text
                while self.accept("::"):
                    name += "::" + self.expect("name").text
                if name[0].isupper() and not self.in_head and self.on_this_line("{") and self.accept("{"):
                    return self.node("struct", start, name, *self.until("}", self.field_value))
                return self.node("name", start, name)
            case "(":
                parts = self.until(")", self.expression)
                return self.node(
                    "group" if len(parts) == 1 and self.tokens[self.position - 2].kind != "," else "tuple",
                    start,
                    None,
                    *parts,
                )
            case "[":
                first = [] if self.next.kind == "]" else [self.inside(self.expression, brackets=True)]
                separator = self.accept(",", ";") or (
                    self.next if self.next.kind == "]" else self.expect("]", "`,` or `]`")
                )
                return self.node(
                    "repeat" if separator.kind == ";" else "list",
                    start,
                    None,
                    *first,
                    *self.until("]", self.expression),
                )
            case "if":
                links = [(start, [self.inside(self.expression, head=True), self.block()])]
                while self.accept("else"):
                    if not (keyword := self.accept("if")):
                        links[-1][1].append(self.primary())
                        break
                    links.append((keyword.start, [self.inside(self.expression, head=True), self.block()]))
                return self.chain(links)
            case "match":
                subject = self.inside(self.expression, head=True)
                self.expect("{")
                return self.node("match", start, None, subject, *self.until("}", self.arm))
            case "fn":
                parameters = self.until(")", self.slot) if self.accept("(") else []
                if self.accept("->"):
                    self.type()
                return self.node("lambda", start, parameters, self.block())
            case "unsafe":
                return self.block()
            case "spawn":
                return self.node("foreign", start, "spawn", self.expression())
        self.position -= 1
        raise self.expected("an expression")

    def format_part(self, part: str | tuple[int, int]) -> Node:
        if isinstance(part, str):
            return Node("text", part, [], 0, 0)
        inner = Parser(self.source, *part)
        inner.depth = self.depth
        return inner.expression()

    def arm(self) -> Node:
        start = self.next.start
        pattern = self.node("name", start, "_") if self.accept("else") else self.inside(self.expression, head=True)
        guard = self.expression() if self.accept("if") else self.node("true", start)
        self.expect("=>")
        return self.node("arm", start, None, pattern, guard, self.statement())
