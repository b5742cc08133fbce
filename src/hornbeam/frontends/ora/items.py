"""The declarations of a file and of its contracts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from hornbeam.frontends.ora.parser import Parser
from hornbeam.frontends.syntax import Node, error_at
from hornbeam.ir.program import CompileError

_CLAUSES = ("requires", "guard", "ensures", "ensures_ok", "ensures_err")
_FOREIGN = {"trait": "a trait", "extern": "an external call", "bitfield": "a bitfield", "resource": "a resource"}


@dataclass(eq=False, slots=True)
class Definition:
    name: str
    unit: Unit
    head: Node
    is_public: bool
    parameters: list[Node]
    """Of the kind `named`, or `comptime`."""
    result: Node | None
    clauses: list[Node]
    body: Node

    def specified(self, *kinds: str) -> list[Node]:
        return [clause for clause in self.clauses if clause.kind in kinds]

    @property
    def is_constructor(self) -> bool:
        return self.name == "init" and self.unit.outer is not None


@dataclass(eq=False, slots=True)
class Unit:
    """A file or a contract."""

    name: str
    outer: Unit | None = None
    names: dict[str, Node] = field(default_factory=dict)
    """Variables, constants, types and errors; each log under `log` and its name."""
    functions: dict[str, Definition] = field(default_factory=dict)
    invariants: list[Node] = field(default_factory=list)
    contracts: list[Unit] = field(default_factory=list)
    outside: list[Node] = field(default_factory=list)
    """What is outside the subset and takes effect without being called."""

    def chain(self) -> Iterator[Unit]:
        yield self
        yield from self.outer.chain() if self.outer else ()

    def find(self, name: str) -> Node | None:
        return next((unit.names[name] for unit in self.chain() if name in unit.names), None)

    def function(self, name: str) -> Definition | None:
        return next((unit.functions[name] for unit in self.chain() if name in unit.functions), None)


class FileParser(Parser):
    def file(self) -> Unit:
        unit = Unit("")
        while not self.accept("end"):
            self.item(unit)
        return unit

    def declare(self, unit: Unit, name: str, node: Node, definition: Definition | None = None) -> None:
        if name in (unit.functions if definition else unit.names):
            raise error_at(self.source, node.start, f"`{name}` is declared twice", CompileError)
        if definition:
            unit.functions[name] = definition
        else:
            unit.names[name] = node

    def item(self, unit: Unit) -> None:
        if self.next.kind == "comptime" and self.peek().kind == "{":
            return unit.outside.append(self.skip("`comptime` evaluation"))
        keywords = []
        while keyword := self.accept("pub", "ghost", "comptime") or self.word("inline"):
            keywords.append(keyword.text)
        start = self.next.start
        if "ghost" in keywords and self.accept("{"):
            while not self.accept("}"):
                self.item(unit)
        elif self.accept("fn"):
            self.function(unit, start, keywords)
        elif not unit.outer and self.accept("contract"):
            self.contract(unit, start)
        elif self.starts_variable():
            self.constant_or_storage(unit)
        elif keyword := self.word("invariant"):
            unit.invariants.append(self.clause(keyword))
        elif self.next.text in _FOREIGN:
            name = self.peek(1 + (self.peek().text == "trait")).text
            self.declare(unit, name, self.skip(_FOREIGN[self.next.text]))
        elif self.next.text == "impl" or self.next.kind == "@":
            unit.outside.append(self.skip("a trait's `impl`" if self.next.text == "impl" else f"`@{self.peek().text}`"))
        elif keyword := self.accept("struct", "enum") or self.word("error", "log", "type"):
            name = self.expect("name").text
            self.declare(
                unit, f"log {name}" if keyword.text == "log" else name, self.declaration(keyword.text, name, start)
            )
        else:
            self.expect(";", "a declaration such as `fn`, `storage` or `struct`")
        return None

    def contract(self, file: Unit, start: int) -> None:
        contract = Unit(self.expect("name").text, file)
        self.declare(file, contract.name, head := self.node("contract", start, contract))
        if self.next.kind == "(":
            return file.outside.append(self.skip("a generic contract"))
        self.expect("{")
        while not self.accept("}"):
            if self.next.kind == "end":
                raise self.error("this contract is never closed", start)
            self.item(contract)
        if "init" not in contract.functions:  # the initialisers must then establish the invariants
            contract.functions["init"] = Definition(
                "init", contract, head, True, [], None, [], self.node("block", start)
            )
        return file.contracts.append(contract)

    def constant_or_storage(self, unit: Unit) -> None:
        node = self.variable()
        if node.kind != "variable":
            raise self.error("expected a name", node.start)
        (name, keywords), (_, value) = node.value, node.parts
        if value.kind == "builtin" and value.value == "import":
            path = value.parts[0].value.strip('"') if value.parts and value.parts[0].kind == "text" else ""
            node = self.node("module", node.start, path.replace("/", "."))
            if path.partition("/")[0] != "std":
                unit.outside.append(node := self.node("outside", node.start, "a file import"))
        elif "tstore" in keywords or "memory" in keywords:
            node = self.node(
                "outside", node.start, "`tstore`" if "tstore" in keywords else "`memory` outside a function"
            )
        elif value.kind != "none" and {"const", "let", "immutable"} & set(keywords):
            node.kind = "constant"
        elif not unit.outer:
            raise error_at(self.source, node.start, "a variable belongs in a contract or a function", CompileError)
        self.declare(unit, name, node)

    def declaration(self, kind: str, name: str, start: int) -> Node:
        if kind == "type":
            self.expect("=")
            return self.node("alias", start, name, self.type())
        if kind in ("error", "log"):
            return self.node(kind, start, name, *(self.until(")", self.payload) if self.accept("(") else ()))
        if self.next.kind == "(":
            return self.skip("a generic type")
        if kind == "struct":
            self.expect("{")
            return self.node("struct", start, name, *self.until("}", self.member))
        width = self.type() if self.accept(":") else self.node("type", start, "u256")
        self.expect("{")
        return self.node("enum", start, name, width, *self.until("}", self.variant))

    def payload(self) -> Node:
        if self.peek().kind == "name":
            self.word("indexed")
        return self.member().parts[0] if self.peek().kind == ":" else self.type()

    def variant(self) -> Node:
        name = self.expect("name")
        opener = self.accept("(", "{")
        payload = self.until(")" if opener.kind == "(" else "}", self.payload) if opener else []
        number = self.expression() if self.accept("=") else self.node("none", name.start)
        return self.node("variant", name.start, name.text, number, *payload)

    def parameter(self) -> Node:
        is_static = self.accept("comptime")
        node = self.member()
        node.kind = "comptime" if is_static else node.kind
        return node

    def function(self, unit: Unit, start: int, keywords: list[str]) -> None:
        name = self.expect("name").text
        head = self.node("fn", start)
        self.expect("(")
        parameters = self.until(")", self.parameter)
        result = self.type() if self.accept("->") else None
        clauses = []
        while keyword := self.word(*_CLAUSES, "modifies"):
            clauses.append(self.modifies(keyword.start) if keyword.text == "modifies" else self.clause(keyword))
        body = self.skip("a trait bound") if self.next.kind == "where" else self.block()
        if "comptime" in keywords:
            body = Node("outside", "`comptime` evaluation", [], head.start, head.end)
        is_public = "pub" in keywords or (name == "init" and unit.outer is not None)
        self.declare(unit, name, head, Definition(name, unit, head, is_public, parameters, result, clauses, body))

    def modifies(self, start: int) -> Node:
        paths = self.until(")", self.postfix) if self.accept("(") else [self.postfix()]
        while self.accept(",", ";") and self.next.kind == "name" and self.next.text not in (*_CLAUSES, "modifies"):
            paths.append(self.postfix())
        return self.node("modifies", start, None, *paths)
