"""From words to types, expressions and statements. A construct outside the subset becomes an `outside` node."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

from hornbeam.frontends.ora import tokens as words
from hornbeam.frontends.syntax import Cursor, Node, Token

Item = TypeVar("Item")

_LEVELS = [("||",), ("&&",), ("|",), ("^",), ("&",), ("==", "!="), ("<", "<=", ">", ">="),
           ("<<", ">>", "<<%", ">>%"), ("+", "-", "+%", "-%"), ("*", "/", "%", "*%"), ("**", "**%")]  # fmt: skip
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_ASSIGNMENTS = {"=", *(sign + "=" for sign, level in _BINDING.items() if level not in (0, 1, 5, 6))}
_REGIONS = ("storage", "memory", "tstore", "immutable", "calldata")


class Parser(Cursor):
    def __init__(self, source: str, start: int = 0) -> None:
        super().__init__(source, words.tokens(source, 0))
        # What a brace or a parenthesis after a name opens depends on what the name is.
        self.records = {
            name.text for word, name in pairwise(self.tokens) if word.text in ("struct", "type", "bitfield")
        }
        self.functions = {name.text for word, name in pairwise(self.tokens) if word.kind == "fn"} | {"old"}
        self.position = next(number for number, token in enumerate(self.tokens) if token.start >= start)

    def word(self, *texts: str) -> Token | None:
        return self.accept("name") if self.next.text in texts else None

    def until(self, closer: str, parse: Callable[[], Item]) -> list[Item]:
        """Items apart by commas; in braces, by semicolons or by nothing too."""
        items = []
        while not self.accept(closer):
            items.append(parse())
            if not self.accept(",", *[";"] * (closer == "}")) and closer != "}":
                self.expect(closer, f"`,` or `{closer}`")
                break
        return items

    def skip(self, what: str) -> Node:
        """Up to a semicolon or past a pair of braces."""
        start, depth = self.next.start, 0
        while self.next.kind != "end":
            kind = self.next.kind
            self.position += 1
            depth += (kind in "{[(") - (kind in "}])")
            if depth <= 0 and kind in (";", "}"):
                return self.node("outside", start, what)
        raise self.error("this is never closed", start)

    # Types

    def type(self) -> Node:
        with self.nested():
            start = self.next.start
            if self.accept("!"):
                parts = [self.type()]
                while self.accept("|"):
                    parts.append(self.type())
                return self.node("type", start, "!", *parts)
            if self.accept("["):
                element = self.type()
                if self.accept("]"):
                    return self.node("type", start, "slice", element)
                self.expect(";")
                size = self.expression()
                self.expect("]")
                return self.node("type", start, "array", element, size)
            if self.accept("struct"):
                self.expect("{")
                return self.node("type", start, "struct", *self.until("}", self.member))
            if self.accept("("):
                self.until(")", self.type)
                return self.node("outside", start, "a tuple")
            name = self.expect("name", "a type").text
            while self.accept("."):
                name += "." + self.expect("name").text
            if name in ("slice", "map") and self.accept("["):
                return self.node("type", start, name, *self.until("]", self.type))
            if name in self.records and self.accept("("):
                self.until(")", self.type_argument)
                return self.node("outside", start, "a generic type")
            return self.node("type", start, name, *(self.type_arguments() if self.accept("<") else ()))

    def type_arguments(self) -> list[Node]:
        parts = [self.type_argument()]
        while self.accept(",") and not self.next.kind.startswith(">"):
            parts.append(self.type_argument())
        if self.next.kind in (">>", ">=", ">>="):  # only its first sign closes these
            rest = self.next.text[1:]
            self.tokens[self.position : self.position + 1] = [
                Token(">", ">", self.next.start),
                Token(rest, rest, self.next.start + 1),
            ]
        self.expect(">")
        return parts

    def type_argument(self) -> Node:
        is_type = self.next.kind in ("[", "struct", "!") or (self.next.kind == "name" and self.peek().kind in "<[")
        return self.type() if is_type else self.expression(_BINDING["+"])

    def member(self) -> Node:
        name = self.expect("name")
        self.expect(":")
        return self.node("named", name.start, name.text, self.type())

    # Statements

    def block(self) -> Node:
        with self.nested():
            start, statements = self.expect("{").start, []
            while not self.accept("}"):
                if self.next.kind == "end":
                    raise self.error("this `{` is never closed", start)
                if not self.accept(";"):
                    statements.append(self.statement())
            return self.node("block", start, None, *statements)

    def starts_variable(self) -> bool:
        keywords = ("var", "let", "const")
        return self.next.kind in keywords or (self.next.text in _REGIONS and self.peek().kind in (*keywords, "name"))

    def variable(self) -> Node:
        """Its value is the name and the keywords; its parts are the type and the initialiser, or `none`."""
        start, keywords = self.next.start, []
        while self.starts_variable():
            keywords.append(self.next.text)
            self.position += 1
        if self.next.kind == "(":
            return self.skip("a tuple")
        if self.accept("."):
            self.expect("{")
            names = self.until("}", self.field_value)
            self.expect("=")
            return self.ended(self.node("unpack", start, keywords, self.expression(), *names))
        name = self.expect("name").text
        type_ = self.type() if self.accept(":") else self.node("none", start)
        value = self.expression() if self.accept("=") else self.node("none", start)
        return self.ended(self.node("variable", start, (name, keywords), type_, value))

    def ended(self, node: Node) -> Node:
        if self.next.kind not in (",", "}") and self.tokens[self.position - 1].kind != "}":
            self.expect(";")
        return node

    def statement(self) -> Node:
        with self.nested():
            self.accept("ghost")
            if self.starts_variable():
                return self.variable()
            if self.next.kind == "comptime":
                return self.skip("`comptime` evaluation")
            return self.compound() or self.ended(self.simple())

    def compound(self, label: str = "") -> Node | None:
        start = self.next.start
        if self.next.kind == "name" and self.peek().kind == ":":
            label = self.expect("name").text
            self.expect(":")
            if self.next.kind == "switch":
                return self.skip("a labelled `switch`")
            return self.compound(label) or self.block()
        if self.next.kind == "{":
            return self.node("labelled", start, label, self.block())
        if self.next.kind in ("switch", "match"):
            return self.switch()
        if self.next.kind == "if":
            return self.conditional()
        if self.accept("while"):
            condition, invariants = self.head(), self.invariants()
            return self.node("while", start, label, condition, self.block(), *invariants)
        if self.accept("for"):
            self.expect("(")
            subject = self.range()
            self.expect(")")
            self.expect("|")
            names, invariants = self.until("|", lambda: self.expect("name").text), self.invariants()
            return self.node("for", start, (label, names), subject, self.block(), *invariants)
        if self.next.kind == "try" and self.peek().kind == "{":
            self.position += 1
            body, name = self.block(), "_"
            if not self.accept("catch"):
                return self.node("handle", start, name, body, self.node("block", start))
            if opener := self.accept("(", "|"):
                name = self.expect("name").text
                self.expect(opener.kind.replace("(", ")"))
            return self.node("handle", start, name, body, self.block())
        return None

    def conditional(self) -> Node:
        links = []
        while keyword := self.accept("if"):
            links.append((keyword.start, [self.head(), self.statement()]))
            ahead = self.next.kind == ";"
            if self.peek(ahead).kind != "else" or self.peek(ahead + 1).kind == "=>":  # that one is a case
                return self.chain(links)
            self.position += ahead + 1
        links[-1][1].append(self.statement())
        return self.chain(links)

    def head(self) -> Node:
        """A condition, which ends at its parenthesis unless it plainly goes on."""
        before = self.position
        if self.next.kind == "(":
            group = self.primary()
            if self.next.kind not in _BINDING:
                return group.parts[0] if group.kind == "group" else group
        self.position = before
        return self.expression()

    def clause(self, keyword: Token) -> Node:
        if keyword.text == "invariant" and self.next.kind == "name" and self.next.text not in self.functions:
            self.position += {"(": 1, ":": 2}.get(self.peek().kind, 0)  # its label
        condition = self.expression()
        node = self.node(
            keyword.text, keyword.start, None, condition.parts[0] if condition.kind == "group" else condition
        )
        self.accept(";", ",")
        return node

    def invariants(self) -> list[Node]:
        found = []
        while keyword := self.word("invariant"):
            found.append(self.clause(keyword))
        return found

    def simple(self) -> Node:
        start = self.next.start
        if self.accept("return"):
            return self.node("return", start, None, *([] if self.next.kind in (";", "}", ",") else [self.expression()]))
        if jump := self.accept("break", "continue"):
            label = self.expect("name").text if self.accept(":") else ""
            if self.next.kind not in (";", "}", ","):
                self.expression()
                return self.node("outside", start, f"`{jump.text}` with a value")
            return self.node(jump.kind, start, label)
        if self.peek().kind == "name" and (keyword := self.word("log", "havoc")):
            return self.node(keyword.text, start, None, self.postfix())
        if self.peek().kind not in _ASSIGNMENTS and (keyword := self.word("assert", "assume")):
            parts = self.until(")", self.expression) if self.accept("(") else [self.expression()]
            if not parts or any(part.kind != "text" for part in parts[1:]):
                raise self.error(f"`{keyword.text}` takes a condition and perhaps a message", start)
            return self.node(keyword.text, start, None, parts[0])
        target = self.expression()
        if sign := self.accept(*_ASSIGNMENTS):
            return self.node("assign", start, sign.text[:-1], target, self.expression())
        return self.node("evaluate", start, None, target)

    def switch(self, of_values: bool = False) -> Node:
        def arm() -> Node:
            self.word("case")
            start, patterns = self.next.start, list[Node]()
            while not patterns or (self.accept(",") and self.next.kind != "=>"):
                patterns.append(self.node("name", start, "_") if self.accept("else") else self.range())
            self.expect("=>")
            body = self.expression() if of_values else self.compound() or self.simple()
            return self.node("arm", start, None, body, *patterns)

        keyword = self.expect(self.next.kind)
        subject = self.head()
        self.expect("{")
        return self.node(
            "choose" if of_values else "switch", keyword.start, keyword.kind, subject, *self.until("}", arm)
        )

    # Expressions

    def range(self) -> Node:
        low = self.expression()
        dots = self.accept("..", "...")
        return self.node("range", low.start, dots.kind == "...", low, self.expression()) if dots else low

    def expression(self, level: int = 0) -> Node:
        with self.nested():
            start, left = self.next.start, self.prefix()
            while _BINDING.get(sign := self.next.kind, -1) >= level:
                self.position += 1
                right = self.expression(_BINDING[sign] + (not sign.startswith("**")))
                left = self.node("binary", start, sign, left, right)
            return left

    def prefix(self) -> Node:
        if sign := self.accept("!", "~", "-", "try"):
            return self.node("unary", sign.start, sign.kind, self.expression(len(_LEVELS)))
        return self.postfix()

    def postfix(self) -> Node:
        node = self.primary()
        while sign := self.accept("(", "[", ".", "catch"):
            if sign.kind == "(":
                node = self.node("call", node.start, None, node, *self.until(")", self.argument))
            elif sign.kind == "[":
                index = self.range()
                self.expect("]")
                node = self.node("index", node.start, None, node, index)
            elif sign.kind == "catch":
                node = self.skip("a `catch` expression")
            elif self.accept("number"):
                node = self.node("outside", node.start, "a tuple")
            else:
                node = self.node("field", node.start, self.expect("name", "a field").text, node)
        return node

    def argument(self) -> Node:
        return self.field_value() if self.next.kind == "name" and self.peek().kind == ":" else self.expression()

    def field_value(self) -> Node:
        self.accept(".")
        name = self.expect("name")
        value = self.expression() if self.accept(":", "=") else self.node("name", name.start, name.text)
        return self.node("named", name.start, name.text, value)

    def primary(self) -> Node:
        start = self.next.start
        if self.next.kind in ("switch", "match"):
            return self.switch(of_values=True)
        if self.next.kind == "comptime":
            return (
                self.skip("`comptime` evaluation") if self.peek().kind == "{" else self.foreign("`comptime` evaluation")
            )
        if self.next.text == "external" and self.peek().kind == "<":
            self.type()
            return self.node("outside", start, "an external call")
        token = self.accept("number", "true", "false", "text", "name", "(", "[", ".", "@", "forall", "exists")
        match token:
            case None:
                raise self.expected("an expression")
            case Token("number"):
                return self.node("number", start, words.number(self.source, token))
            case Token("name", name) if name in self.records and self.accept("{"):
                return self.node("struct", start, name, *self.until("}", self.field_value))
            case Token("("):
                parts = self.until(")", self.expression)
                return (
                    self.node("group", start, None, *parts)
                    if len(parts) == 1
                    else self.node("outside", start, "a tuple")
                )
            case Token("["):
                return self.node("list", start, None, *self.until("]", self.expression))
            case Token("."):
                if self.accept("{"):
                    return self.node("struct", start, "", *self.until("}", self.field_value))
                return self.node("variant", start, self.expect("name").text)
            case Token("@"):
                name = self.expect("name").text
                parts = self.until(")", self.builtin_argument) if self.accept("(") else []
                return self.node("builtin", start, name, *parts)
            case Token("forall" | "exists"):
                return self.quantifier(token)
        return self.node(token.kind, start, token.text)

    def foreign(self, what: str) -> Node:
        start = self.expect(self.next.kind).start
        self.expression()
        return self.node("outside", start, what)

    def builtin_argument(self) -> Node:
        is_first = self.tokens[self.position - 1].kind == "("
        return self.type() if is_first and self.peek(-2).text in ("cast", "truncate", "bitCast") else self.expression()

    def quantifier(self, keyword: Token) -> Node:
        names = [self.member()]
        while self.accept(","):
            names.append(self.member())
        where = self.expression() if self.accept("where") else self.node("true", keyword.start)
        self.expect("=>")
        body = self.expression()
        for name in reversed(names):
            body = self.node(keyword.kind, keyword.start, name.value, name.parts[0], where, body)
            where = self.node("true", keyword.start)
        return body
