"""Reading a function, first part: its variables, and what is known of them at the point that has been reached."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from hornbeam.frontends.python.semantic.arguments import Argument
from hornbeam.frontends.python.semantic.calls import Calls
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.constants import Constants
from hornbeam.frontends.python.semantic.facts import Facts, Reading
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.interface import AttributeKind, Constant
from hornbeam.frontends.python.semantic.late_globals import LateGlobals, Read
from hornbeam.frontends.python.semantic.lookups import Found
from hornbeam.frontends.python.semantic.names import BUILTIN_NAMES
from hornbeam.frontends.python.semantic.narrowing import Narrowing
from hornbeam.frontends.python.semantic.operators import class_name
from hornbeam.frontends.python.semantic.scopes import Scoped
from hornbeam.frontends.python.semantic.state import Chain, State, Value, joined, joined_value
from hornbeam.frontends.python.semantic.symbols import Binding, FunctionInfo, ScopeKind
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import NEVER, NONE, UNKNOWN, TupleType, Type, Unknown, members

_STORED = {AttributeKind.FIELD, AttributeKind.VARIABLE, AttributeKind.ITEM}
_MODULE_TEXTS = ("__name__", "__file__", "__qualname__", "__module__")
_MAX_CHAINS = 100  # narrowed at once; a function that sets more fields than this tests few of them


class Variables:
    def __init__(self, function: FunctionInfo, calls: Calls, constants: Constants, late_globals: LateGlobals) -> None:
        self.function, self.calls, self.constants, self.late_globals = function, calls, constants, late_globals
        self.doubtful = late_globals.doubtful_in(function)
        self.unmet: list[Read] = []
        """For a module, where the functions that it has made read variables that may have no value yet."""
        self.operators, self.members, self.inference = calls.operators, calls.members, calls.inference
        self.flows, self.slots, self.solver, self.classes = calls.flows, calls.slots, calls.solver, calls.classes
        self.names, self.syntax, self.annotations = self.classes.names, self.classes.syntax, self.classes.annotations
        self.join, self.instance, self.narrowing = self.flows.join, self.annotations.instance, Narrowing(self.flows)
        self.facts = Facts()
        self.reading = Reading(function.module, self.facts, self.constant, self.exact)
        self.reading.takes_slices = function.name.endswith("item__")
        self.scope = self.syntax.scopes[function.node]
        self.state = State({}, {})
        self.lazy: ast.GeneratorExp | None = None
        """The generator expression that is being read, if it may run at any later time."""
        self._interrupted: list[State] = []
        self._heads: dict[ast.AST, State] = {}
        self._held: dict[Binding, dict[FunctionInfo, None]] = {}
        """The nested functions with free variables that each variable holds."""
        self._captures: dict[FunctionInfo, list[Binding]] | None = None

    def constant(self, node: ast.expr) -> Constant | None:
        if isinstance(node, ast.Constant):
            return Constant(node.value)
        for part in walk(node):
            binding = self.syntax.bindings.get(part)
            if binding and binding.scope is ScopeKind.FUNCTION and not self.constants.of_binding(binding):
                return None
        return self.constants.of_expression(Scoped(self.scope, node))

    def exact(self, node: ast.expr, type_: Type) -> Type | None:
        match node:
            case ast.Constant(int() | str() | bytes() as value):
                return self.annotations.of_literal(value)
            case ast.Name() if binding := self.syntax.bindings.get(node):
                assigned = self.names.sole_value(self.names.origin(binding))
                if assigned and isinstance(assigned.node, ast.Constant) and self.constants.of_binding(binding):
                    return self.exact(assigned.node, type_)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return self.annotations.of_literal(-value)
            case ast.IfExp():
                return self.join(self._exactly(node.body), self._exactly(node.orelse))
            case ast.BoolOp(ast.Or(), [first, ast.Constant() as last]):
                return self.join(self.narrowing.by_truth(self.facts.types[first]).if_true, self._exactly(last))
            case ast.Tuple(items) if isinstance(type_, TupleType):  # so it has no starred item
                return TupleType(tuple(map(self._exactly, items)))
        return None

    def _exactly(self, node: ast.expr) -> Type:
        return self.exact(node, self.facts.types[node]) or self.facts.types[node]

    def argument(self, node: ast.expr, type_: Type) -> Argument:
        return Argument(type_, node, exact=self.exact(node, type_))

    def is_tracked(self, binding: Binding) -> bool:
        """Whether only the code that is being read can change it."""
        if binding.function is not self.function or binding.is_written_elsewhere:
            return False
        if self.lazy is None:
            return True
        is_own = binding.scope is ScopeKind.COMPREHENSION and self._is_inside_lazy(binding)
        return is_own or self.syntax.is_settled_at(binding, self.lazy)

    def _is_inside_lazy(self, binding: Binding) -> bool:
        scope = self.syntax.homes[binding]
        while self.lazy and scope is not self.syntax.scopes[self.lazy] and scope.parent:
            scope = scope.parent
        return scope.parent is not None

    def read_name(self, node: ast.Name) -> Type:
        binding = self.syntax.bindings.get(node)
        if binding is None:
            if node.id not in BUILTIN_NAMES and not self.state.is_dead:
                self.facts.unbound.add(node)
            return self._builtin(node.id)
        if binding in self._held:
            self._may_run(list(self._held[binding]))
        value = self.state.values.get(binding)
        if binding.function is self.function and (value is None or value.may_be_unbound):
            if binding.scope is ScopeKind.CLASS or (
                binding.scope is ScopeKind.MODULE and self._has_other_source(binding)
            ):
                return self.join(self._anywhere(binding), self._beyond(binding))
            if not self.state.is_dead and (self.lazy is None or self.is_tracked(binding)):
                self.facts.unbound.add(node)
        if not self.is_tracked(binding):
            if self._may_be_deleted(binding) or isinstance(node.ctx, ast.Del):
                self.facts.unbound.add(node)
            elif binding in self.doubtful:
                self._read_late_global(node, binding, value)
            return self.state.chains.get(self.variable_chain(binding)) or self._anywhere(binding, node)
        if value is None:
            return NEVER
        self.facts.origins[node] = value.origins
        if value.is_natural:
            self.facts.naturals.add(node)
        else:
            self.facts.naturals.discard(node)
        return value.type

    def _read_late_global(self, node: ast.Name, binding: Binding, value: Value | None) -> None:
        """Once it has been read or assigned, it has a value, unless some code deletes it."""
        if (value is None or value.may_be_unbound) and not self.state.is_dead:
            self.facts.unbound.add(node)
            self._note_global(binding)

    def _note_global(self, binding: Binding) -> None:
        if not (binding.is_written_elsewhere and _is_ever_deleted(binding)):
            self._set(binding, Value(NEVER, frozenset()))

    def learn_from_guard(self, test: ast.expr, states: tuple[State, State]) -> None:
        for outcome, state in zip((True, False), states, strict=True):
            for binding in self.late_globals.guards.shown_by(self.function.module, test, outcome):
                value = state.values.get(binding)
                if _is_ever_deleted(binding):
                    continue
                if binding in self.doubtful:
                    state.set(binding, Value(NEVER, frozenset()))
                elif self.function.parent is None and value and value.may_be_unbound:
                    state.set(binding, replace(value, may_be_unbound=False))

    def _has_other_source(self, binding: Binding) -> bool:
        is_open = binding.is_written_elsewhere or self.function.module in self.names.has_unknown_star
        return is_open or binding.name in BUILTIN_NAMES or binding.name.startswith("__")

    def _beyond(self, binding: Binding) -> Type:
        """What a name of a module or a class means while it has no value."""
        if binding.scope is ScopeKind.CLASS:
            outer = self.scope.top.names.get(binding.name)
            return self._anywhere(outer) if outer else self._builtin(binding.name)
        return (
            NEVER if binding.is_written_elsewhere and binding.name not in BUILTIN_NAMES else self._builtin(binding.name)
        )

    def _may_be_deleted(self, binding: Binding) -> bool:
        return binding.scope is ScopeKind.FUNCTION and (not binding.writes or _is_ever_deleted(binding))

    def _anywhere(self, binding: Binding, node: ast.Name | None = None) -> Type:
        """The type of a variable at whatever time this code runs."""
        if binding.function is not self.function and binding.scope is not ScopeKind.MODULE:
            child = self.function
            while child.parent and child.parent is not binding.function:
                child = child.parent
            written = self.state.values.get(binding)
            is_assigned_here = written is not None and not written.may_be_unbound
            if node and not is_assigned_here and self.solver.has(Flag.UNBOUND_CAPTURE, (child, binding)):
                self.facts.unbound.add(node)
            if not isinstance(child.node, ast.Module) and self.syntax.is_settled_at(binding, child.node):
                return self.solver.read(self.slots.other((child, binding)))
        return self.solver.read(self.slots.variable(binding))

    def _builtin(self, name: str) -> Type:
        if name in _MODULE_TEXTS:
            return self.instance("builtins.str")
        if name == "__debug__":
            return self.instance("builtins.bool")
        if self.function.module in self.names.has_unknown_star:
            return Unknown(f"`{name}` may come from an `import *`", "import each name that is used")
        if name == "NotImplemented":
            return UNKNOWN
        if name in BUILTIN_NAMES:
            return self.members.values.named(f"builtins.{name}")
        return Unknown(f"`{name}` is not defined")

    def leave_module(self) -> None:
        """A name that the module may have left unbound means the builtin."""
        self.late_globals.leave_module(self.function.module, self.unmet, self.state, self.facts)
        for name, binding in self.scope.names.items():
            value = self.state.values.get(binding)
            if name in BUILTIN_NAMES and (value is None or value.may_be_unbound):
                self.flows.put(self.slots.variable(binding), self._builtin(name))

    def capture(self, inner: FunctionInfo) -> None:
        """A nested function is made, and sees what its free variables hold now, if they never change again."""
        if self.function.parent is None:
            self.unmet += self.late_globals.unmet(inner, self.state)
        if self._captures is None:
            self._captures = {}
            for binding in self.function.bindings:
                if binding.is_captured and binding.scope is not ScopeKind.MODULE:
                    for reader in dict.fromkeys(reader for reader, _ in self.syntax.reads.get(binding, ())):
                        while reader.parent and reader.parent is not self.function and reader is not self.function:
                            reader = reader.parent
                        self._captures.setdefault(reader, []).append(binding)
        for binding in self._captures.get(inner, ()):
            if not isinstance(inner.node, ast.Module) and self.syntax.is_settled_at(binding, inner.node):
                value = self.state.values.get(binding)
                self.flows.put(self.slots.other((inner, binding)), value.type if value else NEVER)
                if (value is None or value.may_be_unbound) and not self.state.is_dead:
                    self.solver.mark(Flag.UNBOUND_CAPTURE, (inner, binding))
        if self._captures.get(inner):
            if holder := self._holder_of(inner):
                self._held.setdefault(holder, {})[inner] = None
            else:
                self._may_run([inner])

    def _holder_of(self, inner: FunctionInfo) -> Binding | None:
        """The variable that has to be read before a nested function can run."""
        if inner.owner and inner.owner.node:
            return self.syntax.bindings[inner.owner.node]
        if isinstance(inner.node, ast.Lambda):
            parent = self.syntax.parent(inner.module, inner.node)
            return self.syntax.bindings.get(parent.targets[0]) if isinstance(parent, ast.Assign) else None
        return None if self.classes.traits(inner).replaced_by else self.syntax.bindings[inner.node]

    def _may_run(self, functions: list[FunctionInfo]) -> None:
        """From here on these nested functions may be called, and so may those that they name."""
        for inner in functions:
            for binding in (self._captures or {}).get(inner, ()):
                value = self.state.values.get(binding)
                if (value is None or value.may_be_unbound) and not self.state.is_dead:
                    self.solver.mark(Flag.UNBOUND_CAPTURE, (inner, binding))
                functions += [each for each in self._held.get(binding, ()) if each not in functions]

    def bind(self, binding: Binding, write: ast.AST, value: Argument, is_natural: bool = False) -> None:
        cell = self.slots.variable(binding)
        self.flows.store(cell, value)
        held = self.flows.narrowed(value.type, cell)
        if cell.declared is not None and value.exact and not self.flows.admits(cell.declared, value.type):
            held = self.flows.narrowed(value.exact, cell)
        self.forget(lambda chain: chain.root is binding)
        if binding.function is self.function or binding.scope is ScopeKind.FUNCTION:
            self._set(binding, Value(held, frozenset((write,)), False, is_natural))
        elif binding in self.doubtful:
            self._note_global(binding)
        if not self.is_tracked(binding):
            self.forget(lambda chain: binding.name in chain.names or chain.has_property)
            self.state.narrow(self.variable_chain(binding), held)

    def unbind(self, binding: Binding) -> None:
        self.forget(lambda chain: chain.root is binding)
        self._set(binding, None)

    def _set(self, binding: Binding, value: Value | None) -> None:
        self.state.set(binding, value)
        if self._interrupted and self.state.is_dead == (left := self._interrupted[-1]).is_dead:
            left.set(binding, joined_value(left.values.get(binding), value, self.join))

    def forget(self, is_lost: Callable[[Chain], bool]) -> None:
        self.state.forget(is_lost)
        if self._interrupted:
            self._interrupted[-1].forget(is_lost)

    def other_code_runs(self) -> None:
        self.forget(_is_changeable)

    def settle(self) -> None:
        """After a rule for a call or an operator."""
        if self.reading.runs_code:
            self.reading.runs_code = False
            self.other_code_runs()
        if self.reading.changes_contents:
            self.reading.changes_contents = False
            self.contents_change()

    def variable_chain(self, binding: Binding) -> Chain:
        holder = binding.function
        is_paused = not (holder.is_generator or holder.is_async or self.function.is_generator or self.function.is_async)
        is_local = binding.scope is not ScopeKind.MODULE and holder is not self.function
        is_stable = not binding.is_written_elsewhere and (len(binding.writes) == 1 or (is_local and is_paused))
        return Chain(binding, (), is_stable)

    def chain_of(self, node: ast.expr) -> Chain | None:
        """For an expression that has been read, if reading it again gives the same until something is stored."""
        if isinstance(node, ast.Name):
            binding = self.syntax.bindings.get(node)
            if binding is None:
                return None
            return Chain(binding, (), True) if self.is_tracked(binding) else self.variable_chain(binding)
        found = self.facts.attributes.get(node) if isinstance(node, ast.Attribute) else None
        if found is None or not isinstance(node, ast.Attribute) or not found.kinds:
            return None
        has_property = not found.kinds <= _STORED
        if has_property and not self.is_plain_property(found):
            return None
        owner = self.chain_of(node.value)
        if owner is None:
            return None
        is_stable = owner.is_stable and not has_property and self._never_changes(found)
        return Chain(owner.root, (*owner.names, found.name), is_stable, has_property or owner.has_property)

    def _never_changes(self, found: Found) -> bool:
        if found.kinds == {AttributeKind.ITEM}:
            return True
        if found.kinds != {AttributeKind.FIELD} or self.function.name.endswith(("__init__", "__post_init__")):
            return False
        if self.solver.has(Flag.SET_BY_NAME, found.name) or any(
            self.solver.has(Flag.OVERWRITTEN, c) for c in found.classes
        ):
            return False
        return all(self.classes.is_set_once(cls, found.name, self.members.outside.closed) for cls in found.classes)

    def is_plain_property(self, found: Found) -> bool:
        """Whether every getter only looks at fields, and so gives the same again while nothing is changed."""
        if found.is_open or not found.kinds <= _STORED | {AttributeKind.PROPERTY}:
            return False
        return all(map(self.members.outside.only_looks, found.accessors))

    def look_at(self, *types: Type) -> None:
        """Values are compared, measured or formatted, which a class of the project may answer by assigning."""
        volatile = self.members.outside.volatile_names if self.state.chains else ()
        if volatile and not all(map(_is_atom, types)):
            self.forget(lambda chain: any(name in volatile for name in chain.names))

    def contents_change(self) -> None:
        self.forget(lambda chain: chain.has_property)

    def narrow(self, state: State, node: ast.expr, type_: Type) -> None:
        """Notes what a test has shown of an expression's value. A test that cannot pass ends its path."""
        while isinstance(node, ast.NamedExpr):
            self.narrow(state, node.value, type_)
            node = node.target
        if type_ == NEVER:
            state.is_dead = True
        binding = self.syntax.bindings.get(node)
        if binding and self.is_tracked(binding):
            value = state.values.get(binding)
            if value and value.type != type_:
                state.set(binding, Value(type_, value.origins, value.may_be_unbound, value.is_natural))
        elif (chain := self.chain_of(node)) and (chain in state.chains or len(state.chains) < _MAX_CHAINS):
            state.narrow(chain, type_)

    @contextmanager
    def interruptible(self) -> Iterator[State]:
        """Gives a state that comes to cover every point of the block, since an exception may leave it anywhere."""
        left = self.state.fork()
        self._interrupted.append(left)
        yield left
        self._interrupted.pop()
        if self._interrupted:
            outer = self._interrupted[-1]
            both = joined(outer, left, self.join).fork()
            outer.fork()
            outer.values, outer.chains = both.values, both.chains

    def repeat(self, node: ast.AST, turn: Callable[[], State]) -> State:
        """Reads a loop until its head covers the end of a turn, and gives that head."""
        head = self.state.fork()
        if node in self._heads:  # from an earlier turn of an outer loop, so that nested loops cost no more than a sum
            head = joined(self._heads[node], head, self.join)
        while True:
            self.state = head.fork()
            grown = joined(head, turn(), self.join)
            if grown is head:
                self._heads[node] = head
                return head.fork()
            head = grown


def _is_ever_deleted(binding: Binding) -> bool:
    return any(
        isinstance(write, ast.ExceptHandler) or (isinstance(write, ast.Name) and isinstance(write.ctx, ast.Del))
        for write in binding.writes
    )


def _is_changeable(chain: Chain) -> bool:
    return not chain.is_stable


def _is_atom(type_: Type) -> bool:
    return all(member == NONE or (class_name(member) and not parts_of(member)) for member in members(type_))
