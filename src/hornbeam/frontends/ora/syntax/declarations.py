"""Parsing the declarations of a file and of its contracts."""

from __future__ import annotations

from hornbeam.frontends.ora.syntax import nodes as n
from hornbeam.frontends.ora.syntax import tokens
from hornbeam.frontends.ora.syntax.spans import Source
from hornbeam.frontends.ora.syntax.statements import StatementParser
from hornbeam.frontends.syntax import MAX_CHAIN
from hornbeam.ir.program import SourceError

_FUNCTION_CLAUSES = ("requires", "guard", "ensures", "ensures_ok", "ensures_err")
_CALL_KINDS = {"call": n.CallKind.CALL, "staticcall": n.CallKind.STATIC}


def parse_file(source: Source) -> list[n.Node]:
    try:
        items = _FileParser(source).items("end")
    except SourceError as error:
        raise source.located(error) from None
    check_depth(items)
    return items


def check_depth(roots: list[n.Node]) -> None:
    """Chains of operators, fields or `else if` nest in the tree, though not to the eye."""
    level = roots
    for _ in range(MAX_CHAIN):
        if not (level := [child for node in level for child in node.children()]):
            return
    raise level[0].span.error(f"this chain is longer than the limit of {MAX_CHAIN}", SourceError)


class _FileParser(StatementParser):
    def items(self, closer: str) -> list[n.Node]:
        start, found = self.peek(-1).start, []
        with self.nested():
            while not self.accept(closer):
                if self.next.kind == "end":
                    raise self.error("this `{` is never closed", start)
                if self.next.kind == "ghost" and self.peek().kind == "{":
                    self.position += 2
                    found += self.items("}")
                elif not self.accept(";"):
                    found.append(self._item())
        return found

    def _item(self) -> n.Node:
        if self.next.kind == "comptime" and self.peek().kind == "{":
            return self.primary()
        qualifiers = self._qualifiers()
        start = self.next.start
        if self.next.kind == "fn":
            return self._function(qualifiers)
        if self.accept("contract"):
            return self._contract(start)
        if self.starts_variable():
            return self.variable()
        if keyword := self.word(n.ClauseKind.INVARIANT):
            return self.clause(keyword)
        if self.word("trait"):
            return self._trait(start, is_extern="extern" in qualifiers)
        if self.word("impl"):
            return self._impl(start)
        if keyword := self.accept("struct", "enum") or self.word("bitfield", "type", "resource", "error", "log"):
            return self._named_item(keyword.text, start)
        raise self.expected("a declaration such as `fn`, `storage` or `struct`")

    def _qualifiers(self) -> set[str]:
        found = set()
        while keyword := self.accept("pub", "ghost", "comptime") or self.word("inline", "extern", *_CALL_KINDS):
            found.add(keyword.text)
        return found

    def _contract(self, start: int) -> n.Contract:
        name, span = self.expect("name").text, self.since(start)
        if self.next.kind == "(":
            raise span.error("a contract cannot be generic")
        self.expect("{")
        return n.Contract(name, self.items("}"), span=span)

    def _named_item(self, keyword: str, start: int) -> n.Declaration:
        name = self.expect("name").text
        if keyword in ("error", "log"):
            fields = self.until(")", self._payload) if self.accept("(") else []
            if keyword == "error":
                return n.ErrorDeclaration(name, fields, span=self.since(start))
            metadata = self.items("}") if self.accept("{") else []
            return n.LogDeclaration(name, fields, metadata, span=self.since(start))
        generics = self.until(")", self._parameter) if self.accept("(") else []
        if keyword == "type":
            self.expect("=")
            return n.Alias(name, generics, self.type(), span=self.since(start))
        if keyword == "resource":
            self.expect("=", "`=` in the resource declaration")
            if self.next.kind == ";":
                raise self.expected("the carrier type of the resource")
            resource = n.Resource(name, generics, self.type(), span=self.since(start))
            self.expect(";", "`;` after the resource declaration")
            return resource
        if keyword == "struct":
            self.expect("{")
            return n.Struct(name, generics, self.until("}", self.field), span=self.since(start))
        representation = self.type() if self.accept(":") else None
        if keyword == "enum":
            self.expect("{")
            return n.Enumeration(name, generics, representation, self.until("}", self._case), span=self.since(start))
        if representation is None:
            raise self.expected("`:` and the integer type that holds the bits")
        self.expect("{")
        return n.Bitfield(name, generics, representation, self.until("}", self._bit_range), span=self.since(start))

    def _payload(self) -> n.Parameter:
        start = self.next.start
        is_indexed = self.peek().kind == "name" and self.word("indexed") is not None
        name = ""
        if self.peek().kind == ":":
            name = self.expect("name").text
            self.expect(":")
        return n.Parameter(name, self.type(), is_indexed=is_indexed, span=self.since(start))

    def _case(self) -> n.Case:
        name, payload = self.expect("name"), []
        if opener := self.accept("(", "{"):
            payload = self.until(")" if opener.kind == "(" else "}", self._payload)
        value = self.expression() if self.accept("=") else None
        return n.Case(name.text, payload, value, span=self.since(name.start))

    def _bit_range(self) -> n.BitRange:
        """`name: type`, then perhaps `(width)`, `@at(offset, width)` or `@bits(low..high)`."""
        field = self.field()
        offset = width = None
        if self.accept("("):
            width = self._count(")")
        elif self.accept("@"):
            form = self.word("at", "bits")
            if not form:
                raise self.expected("`at` or `bits`")
            self.expect("(")
            offset = self._count("," if form.text == "at" else "..")
            width = self._count(")") - (0 if form.text == "at" else offset)
        return n.BitRange(field.name, field.type, offset, width, span=self.since(field.span.start))

    def _count(self, closer: str) -> int:
        count, _ = tokens.number_value(self.source, self.expect("number", "a number"))
        self.expect(closer)
        return count

    # Functions and traits

    def _parameter(self) -> n.Parameter:
        if self.peek().kind != ":" and (word := self.word("self")):
            span = self.since(word.start)
            return n.Parameter("self", n.Name("Self", span=span), span=span)
        is_comptime = self.accept("comptime") is not None
        parameter = self.field()
        parameter.is_comptime = is_comptime
        return parameter

    def _function(self, qualifiers: set[str], has_body: bool = True) -> n.Function:
        start = self.expect("fn").start
        name, span = self.expect("name").text, self.since(start)
        self.expect("(")
        parameters = self.until(")", self._parameter)
        function = n.Function(name, parameters, self.type() if self.accept("=>") else None, span=span)
        function.is_public, function.is_inline = "pub" in qualifiers, "inline" in qualifiers
        function.is_comptime = "comptime" in qualifiers
        function.call_kind = next((kind for word, kind in _CALL_KINDS.items() if word in qualifiers), None)
        while self._function_clause(function):
            pass
        if has_body:
            function.body = self.block()
        return function

    def _function_clause(self, function: n.Function) -> bool:
        """Whether there was one."""
        if keyword := self.word(*_FUNCTION_CLAUSES):
            function.clauses.append(self.clause(keyword))
        elif keyword := self.word("modifies"):
            function.modifies.append(self._modifies(keyword.start))
        elif keyword := self.word("errors"):
            self.expect("(")
            function.errors += self.until(")", self.type)
        elif keyword := self.accept("where"):
            function.bounds.append(self.field())
            while self.accept(","):
                function.bounds.append(self.field())
        return keyword is not None

    def _modifies(self, start: int) -> n.Modifies:
        with self.before_block():
            paths = self.until(")", self.postfix) if self.accept("(") else [self.postfix()]
            while self.accept(",", ";") and self.next.kind == "name":
                if self.next.text in (*_FUNCTION_CLAUSES, "modifies"):
                    break
                paths.append(self.postfix())
        return n.Modifies(paths, span=self.since(start))

    def _trait(self, start: int, is_extern: bool) -> n.Trait:
        def member() -> n.Function | n.Block:
            qualifiers = self._qualifiers()
            is_ghost_block = "ghost" in qualifiers and self.next.kind == "{"
            return self.block() if is_ghost_block else self._function(qualifiers, has_body=False)

        name, span = self.expect("name").text, self.since(start)
        self.expect("{")
        members = self.until("}", member)
        methods = [member for member in members if isinstance(member, n.Function)]
        return n.Trait(name, is_extern, methods, [block for block in members if isinstance(block, n.Block)], span=span)

    def _impl(self, start: int) -> n.Impl:
        trait = self.type()
        self.expect("for")
        target, span = self.type(), self.since(start)
        self.expect("{")
        return n.Impl(trait, target, self.until("}", lambda: self._function(self._qualifiers())), span=span)
