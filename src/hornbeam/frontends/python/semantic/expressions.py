"""Reading a function, second part: the type of each expression, in the order in which they are evaluated."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence

from hornbeam.frontends.python.semantic.arguments import Argument, Spread
from hornbeam.frontends.python.semantic.cells import Cell, Contents
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.flows import NAMESPACE
from hornbeam.frontends.python.semantic.interface import AttributeKind, CallFacts, CallStyle, Dispatch
from hornbeam.frontends.python.semantic.joins import is_never, is_unknown
from hornbeam.frontends.python.semantic.library_calls import is_lazy
from hornbeam.frontends.python.semantic.library_values import TYPE_FORM
from hornbeam.frontends.python.semantic.lookups import Super
from hornbeam.frontends.python.semantic.names import Package
from hornbeam.frontends.python.semantic.namespaces import NamespaceUses
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.patches import Patches, patcher_of
from hornbeam.frontends.python.semantic.scopes import Comprehension, Scoped, defaults_of
from hornbeam.frontends.python.semantic.state import State, joined, joined_all
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, FunctionNode
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    Type,
    Unknown,
    members,
    without_none,
)
from hornbeam.frontends.python.semantic.variables import Variables

CONSUMERS = words("all any dict frozenset list max min next set sorted sum tuple bytes bytearray", "builtins") | words(
    "str.join bytes.join list.extend set.update dict.update bytearray.extend", "builtins"
)
"""They are done with a generator expression when they return."""
DISPLAYS: dict[type[ast.expr], str] = {
    ast.List: "builtins.list",
    ast.Set: "builtins.set",
    ast.ListComp: "builtins.list",
    ast.SetComp: "builtins.set",
    ast.Dict: "builtins.dict",
    ast.DictComp: "builtins.dict",
}
_SENT = Unknown("what is sent to a generator is not followed")


class Expressions(Variables, ABC):
    @property
    def namespace_uses(self) -> NamespaceUses:
        return NamespaceUses(self.classes, self.function)

    @abstractmethod
    def branch(self, test: ast.expr) -> tuple[State, State]:
        """Reads a test, and gives what is known when it is true and when it is false."""

    @abstractmethod
    def assign_item_of(self, target: ast.expr, source: ast.expr, is_async: bool) -> None:
        """Gives the target of a `for` its value."""

    def type_of(self, node: ast.expr) -> Type:
        if type(node) is ast.Name:  # these two are most of all expressions
            found = self.read_name(node)
        elif type(node) is ast.Constant:
            found = self.annotations.of_constant(node.value)
        else:
            found = self._type_of(node)
        if node in self.slots.widened:
            found = self.join(found, self.slots.widened[node])
        self.facts.types[node] = found
        return found

    def _type_of(self, node: ast.expr) -> Type:
        match node:
            case ast.Attribute():
                return self.read_attribute(node, self.type_of(node.value))
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.BinOp():
                found = self.operators.binary(self.reading, node, self.type_of(node.left), self.type_of(node.right))
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                self.state = joined(*self.branch(node), self.join)
                return self.facts.types[node]
            case ast.UnaryOp():
                found = self.operators.unary(self.reading, node, self.type_of(node.operand))
            case ast.Tuple():
                return self._tuple(node)
            case ast.List() | ast.Set():
                return self._container(node, DISPLAYS[type(node)], [self._items(node.elts)])
            case ast.Dict():
                return self._dict(node)
            case _:
                return self._rarer(node)
        self.settle()
        return found

    def _rarer(self, node: ast.expr) -> Type:
        match node:
            case ast.IfExp():
                return self._conditional(node)
            case ast.NamedExpr():
                value = self.facts.types[node.target] = self.type_of(node.value)
                self.bind(self.syntax.bindings[node.target], node.target, self.argument(node.value, value))
                return value
            case ast.Lambda():
                return FunctionType(self.define(node))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node, is_lazy=isinstance(node, ast.GeneratorExp))
            case ast.Await():
                found = self.inference.awaited(self.type_of(node.value))
                self.other_code_runs()
                return found
            case ast.Yield() | ast.YieldFrom():
                return self._yield(node)
        parts = [self.type_of(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        if isinstance(node, ast.JoinedStr | ast.FormattedValue):
            self.look_at(*parts)
            return self.instance("builtins.str")
        if isinstance(node, ast.Slice):
            return self.instance("builtins.slice")
        if isinstance(node, ast.Starred):
            return self.iterate(parts[0])
        for part in parts:
            self.solver.lose(part)
        return Unknown("an expression has a form that is not read")

    def iterate(self, source: Type) -> Type:
        if self.state.chains and any(map(is_lazy, members(source))):
            self.other_code_runs()
        return self.inference.iterated(source)

    def read_attribute(self, node: ast.Attribute, owner: Type) -> Type:
        found = self.facts.attributes[node] = self.members.read(owner, self.syntax.attribute_name(node), node)
        if node.attr == "__dict__" and self.namespace_uses.copies_fields(node):
            self.calls.reflection.note_copy(owner)
            found.may_be(AttributeKind.UNKNOWN)
        elif node.attr == "__dict__":
            self.calls.reflection.open_namespace(owner, is_only_read := self.namespace_uses.is_only_read(node))
            if not is_only_read:
                found.may_be(AttributeKind.UNKNOWN)  # any field may be about to change
        if node.attr == "__dict__" and self.namespace_uses.is_saved(node):
            self.calls.reflection.open_namespace(owner, is_only_read=False)
            found.type = NAMESPACE
        if found.accessors:
            self.facts.uses[node] = list(found.accessors)
        if not self.state.chains:
            return found.type
        chain = self.chain_of(node)
        is_computed = AttributeKind.PROPERTY in found.kinds and not self.is_plain_property(found)
        if is_computed or AttributeKind.UNKNOWN in found.kinds:
            self.other_code_runs()
        return (chain and self.state.chains.get(chain)) or found.type

    def _subscript(self, node: ast.Subscript) -> Type:
        container = self.type_of(node.value)
        if not is_never(container) and all(map(self._is_generic, members(container))):
            self.facts.type_expressions.add(node)
            return container
        self.facts.type_expressions.discard(node)
        index = self.type_of(node.slice)
        is_own_name = isinstance(node.slice, ast.Name) and node.slice.id == "__name__"
        if is_own_name and self.names.external_name(self.scope, node.value) == "sys.modules":
            return self.members.outside.module_type(Package(self.function.module.path))
        found = self.operators.item(self.reading, node, container, index)
        self.settle()
        return found

    def _is_generic(self, member: Type) -> bool:
        if not isinstance(member, ClassObject):
            return member is TYPE_FORM
        is_own = isinstance(self.classes.definition(member.cls, "__class_getitem__"), Binding)
        return not is_own and not self.classes.inherits(member.cls, "enum.Enum")

    def expect(self, node: ast.expr, cell: Cell) -> None:
        """The value is about to be stored there. A display that will take on the cell's annotation does so at once,
        which spares the function a second reading."""
        name = DISPLAYS.get(type(node))
        declared = without_none(cell.declared) if name and cell.declared else None
        if not isinstance(declared, Instance) or declared.cls.name != name:
            return
        for position, wanted in enumerate(declared.args):
            if isinstance(wanted, Contents) and wanted.cell.declared and not is_unknown(wanted.cell.declared):
                self.slots.merge_new_contents((node, declared.cls, position), wanted.cell)
        if isinstance(last := declared.args[-1], Contents):
            for item in node.values if isinstance(node, ast.Dict) else node.elts if isinstance(node, ast.List) else ():
                self.expect(item, last.cell)

    def _items(self, nodes: Sequence[ast.expr]) -> list[Argument]:
        return [Argument(self.type_of(node), node) for node in nodes]

    def _tuple(self, node: ast.Tuple) -> Type:
        items = [item.type for item in self._items(node.elts)]
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return self.flows.joins.bounded(self.instance("builtins.tuple", self.flows.unite(items)))
        return self.operators.tuple_of(items)

    def _container(self, node: ast.expr, name: str, columns: Sequence[Sequence[Argument]]) -> Type:
        made = self.flows.made(self.instance(name, *[NEVER] * len(columns)), node)
        assert isinstance(made, Instance)
        for contents, column in zip(made.args, columns, strict=True):
            last = None
            for item in column:
                if item.type is not last or self.flows.is_declared(contents):
                    self.flows.fill(contents, self.argument(item.node, item.type) if item.node else item)
                last = item.type
        return made

    def _dict(self, node: ast.Dict) -> Type:
        keys, values = [], []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                pair = self.operators.pairs_of(self.type_of(value))
                keys.append(Argument(pair[0]))
                values.append(Argument(pair[1]))
            else:
                keys.append(Argument(self.type_of(key), key))
                values.append(self.argument(value, self.type_of(value)))
        found = self._container(node, "builtins.dict", [keys, values])
        self.flows.note_display(found, keys, values)
        return found

    def _conditional(self, node: ast.IfExp) -> Type:
        found: Type = NEVER
        ends = []
        for state, part in zip(self.branch(node.test), (node.body, node.orelse), strict=True):
            self.state = state
            found = self.join(found, self.type_of(part))
            ends.append(self.state)
        self.state = joined_all(ends, self.join)
        return found

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Type:
        value = self.argument(node.value, self.type_of(node.value)) if node.value else Argument(NONE)
        item = Argument(self.inference.iterated(value.type)) if isinstance(node, ast.YieldFrom) else value
        self.flows.store(self.slots.yielded(self.function), item)
        self.other_code_runs()
        if isinstance(node, ast.YieldFrom):
            generator = self.annotations.library.named("typing.Generator")
            ends = [self.flows.arguments_as(member, generator) for member in members(value.type)]
            is_container = all(class_name(member) and not is_lazy(member) for member in members(value.type))
            otherwise = NONE if is_container else self.join(UNKNOWN, NONE)
            return self.flows.unite(end[2] if end else otherwise for end in ends)
        # A decorator may drive the generator, and then sends what the annotation says. Otherwise `next` sends `None`.
        is_driven = self.classes.traits(self.function).replaced_by and self.slots.result_annotation(self.function)
        return _SENT if is_driven else self.join(_SENT, NONE)

    def _comprehension(self, node: Comprehension, is_lazy: bool) -> Type:
        self.type_of(node.generators[0].iter)
        outer_scope, outer_lazy, before = self.scope, self.lazy, self.state.fork()
        self.scope = self.syntax.scopes[node]
        if is_lazy and isinstance(node, ast.GeneratorExp):
            self.lazy = node
            self.state.forget(lambda chain: not chain.is_stable or not self.syntax.is_settled_at(chain.root, node))
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        after = self.repeat(node, lambda: self._comprehension_turn(node, results))
        self.scope, self.lazy, self.state = outer_scope, outer_lazy, before if is_lazy else after
        columns = [[Argument(self.facts.types[result], result)] for result in results]
        if not isinstance(node, ast.GeneratorExp):
            return self._container(node, DISPLAYS[type(node)], columns)
        item = self.flows.joins.bounded(columns[0][0].type)
        if any(clause.is_async for clause in node.generators):
            return self.instance("typing.AsyncGenerator", item, NONE)
        return self.instance("typing.Generator", item, NONE, NONE)

    def _comprehension_turn(self, node: Comprehension, results: Sequence[ast.expr]) -> State:
        ends = []
        for position, clause in enumerate(node.generators):
            if position:
                self.type_of(clause.iter)
                ends.append(self.state.fork())
            self.assign_item_of(clause.target, clause.iter, bool(clause.is_async))
            for test in clause.ifs:
                self.state, skipped = self.branch(test)
                ends.append(skipped)
        for result in results:
            self.type_of(result)
        self.state = joined_all([self.state, *ends], self.join).fork()
        for binding in self.scope.names.values():
            self.unbind(binding)
        return self.state

    def define(self, node: FunctionNode) -> FunctionInfo:
        """Makes a function: its defaults are evaluated, and it takes its free variables."""
        function = self.syntax.functions[node]
        for parameter, default in defaults_of(node).items():
            cell, value = self.slots.parameter(self.syntax.bindings[parameter]), self.type_of(default)
            self.flows.store(cell, self.argument(default, value))
            self.inference.suspect(self.syntax.bindings[parameter], value)
            if value == NONE:
                self.flows.grow(cell, NONE)
        self.capture(function)
        return function

    def _call(self, node: ast.Call) -> Type:
        callee = self.type_of(node.func)
        if isinstance(callee, (LibraryFunction, ClassObject, Unknown)) and (
            special := self._special_call(node, callee)
        ):
            return special
        name = (
            callee.name
            if isinstance(callee, LibraryFunction)
            else callee.cls.name
            if isinstance(callee, ClassObject)
            else ""
        )
        arguments = [self._argument(argument, name in CONSUMERS) for argument in node.args]
        for keyword in node.keywords:
            value = self.type_of(keyword.value)
            if keyword.arg:
                arguments.append(Argument(value, keyword.value, keyword.arg, exact=self.exact(keyword.value, value)))
            else:
                arguments.append(Argument(self.operators.pairs_of(value)[1], keyword.value, spread=Spread.KEYWORDS))
        for used in (self.facts.uses, self.facts.hidden_uses):
            used.pop(node, None)
        is_namespace = name in ("builtins.vars", "builtins.globals")
        found = self.calls.call(self.reading, node, arguments, is_namespace and self.namespace_uses.is_only_read(node))
        if patcher := patcher_of(node, callee):
            Patches(self.members, self.reading).apply(patcher, arguments)
        self.settle()
        self.look_at(*(argument.type for argument in arguments))
        if is_namespace and self.namespace_uses.is_saved(node):
            return NAMESPACE
        if node.func in self.facts.type_expressions:  # as in `list[int]()`
            return self._promised(Scoped(self.scope, node.func), found)
        return found

    def _argument(self, node: ast.expr, is_consumed: bool) -> Argument:
        if isinstance(node, ast.Starred):
            return Argument(self.type_of(node), node, spread=Spread.POSITIONAL)
        if is_consumed and isinstance(node, ast.GeneratorExp):
            self.facts.types[node] = self._comprehension(node, is_lazy=False)
            return Argument(self.facts.types[node], node)
        return self.argument(node, self.type_of(node))

    def _special_call(self, node: ast.Call, callee: Type) -> Type | None:
        """Calls whose arguments are types, or that depend on where they stand."""
        if node.keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
            return None
        if isinstance(callee, ClassObject) and callee.cls.name == "builtins.super":
            name, found = callee.cls.name, self._super(node)
        elif isinstance(callee, LibraryFunction) and callee.name.endswith(".cast") and len(node.args) == 2:
            if callee.name != "typing.cast":
                return None
            self.facts.type_expressions.add(node.args[0])
            name, found = callee.name, self._promised(Scoped(self.scope, node.args[0]), self.type_of(node.args[1]))
        elif isinstance(callee, Unknown) and len(node.args) == 1 and self._is_new_type(node.func):
            name, found = "typing.NewType", self._promised(Scoped(self.scope, node.func), self.type_of(node.args[0]))
        else:
            return None
        self.facts.calls[node] = CallFacts(CallStyle.PLAIN, Dispatch(library=(name,)))
        return found

    def _is_new_type(self, node: ast.expr) -> bool:
        meaning = self.names.meaning(self.scope, node)
        value = self.names.sole_value(meaning) if isinstance(meaning, Binding) else None
        return value is not None and self.names.external_name(*value) == "typing.NewType"

    def _promised(self, annotation: Scoped, value: Type) -> Type:
        declared = self.slots.promised(annotation)
        self.solver.lose(self.flows.flow(value, declared) if self.flows.admits(declared, value) else value)
        return declared

    def _super(self, node: ast.Call) -> Type:
        given = [self.type_of(argument) for argument in node.args]
        function = self.function
        if (
            len(given) == 2
            and isinstance(given[0], ClassObject)
            and given[0].is_exact
            and given[0].cls is function.owner
        ):
            if not function.parameters or self.syntax.bindings.get(node.args[1]) is not function.parameters[0]:
                return Super("`super` is given another object")
        elif given or function.owner is None or not function.parameters:
            return Super("`super` is used outside a plain method")
        return Super(owner=function.owner, receiver=self.solver.read(self.slots.parameter(function.parameters[0])))
