"""What code that is not seen can get hold of, and so may call, fill or rebind."""

from __future__ import annotations

import ast
from functools import cached_property
from pathlib import Path

from hornbeam.frontends.python.semantic.cells import Cell, Contents, Flag, Reach
from hornbeam.frontends.python.semantic.effects import WRITING_METHODS, names_stream, words
from hornbeam.frontends.python.semantic.flows import Flows
from hornbeam.frontends.python.semantic.generics import parts_of
from hornbeam.frontends.python.semantic.names import Package, is_private, is_special
from hornbeam.frontends.python.semantic.scopes import Scoped
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ModuleInfo
from hornbeam.frontends.python.semantic.traits import Role, simple_name
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    ModuleType,
    Type,
    Unknown,
    members,
)

_PASSIVE_METHODS = [f"__{name}__" for name in words("eq ne lt le gt ge hash bool len str repr format index int float")]
_PRINTING = ("builtins.print", "pprint.pprint")
_HANDLER_METHODS = ("emit", "handle", "flush", "filter", "format")
_LOOKING = (
    ast.Return, ast.If, ast.Expr, ast.Constant, ast.Name, ast.Load, ast.Subscript, ast.Slice, ast.IfExp, ast.BoolOp,
    ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop, ast.BinOp, ast.operator, ast.Tuple,
)  # fmt: skip
_QUIET_BASES = ("builtins.", "typing.", "abc.", "enum.", "collections.")
"""Classes of these modules call only those methods of a subclass that they define themselves."""


class Outside:
    def __init__(self, flows: Flows, closed: bool) -> None:
        self.flows, self.slots, self.solver, self.classes = flows, flows.slots, flows.solver, flows.classes
        self.names, self.syntax, self.closed = self.classes.names, self.classes.syntax, closed
        self.packages: dict[str, Package] = {}
        """The project's modules, under the names that their types have."""
        self.lost_functions: set[FunctionInfo] = set()
        """Those that the project itself hands to code that is not seen."""
        self.reflected: set[FunctionInfo] = set()
        """Those that may be looked up under a computed name, so that no mention of them can be found."""
        self.contracts: set[FunctionInfo] = set()
        """The lambdas of contracts, which run with the arguments of the function that they decorate."""
        self._module_types: dict[Path, ModuleType] = {}
        self._methods: dict[str, tuple[FunctionInfo, ...]] = {}
        self._looking: dict[FunctionInfo, bool] = {}
        self._seen: set[tuple[Type, Reach]] = set()
        self._class_variables: dict[str, list[Binding]] = {}
        for cls in self.syntax.classes.values():
            for name, binding in self.classes.body(cls).items():
                self._class_variables.setdefault(name, []).append(binding)

    def module_type(self, package: Package) -> ModuleType:
        if package.path not in self._module_types:
            module = self.names.modules.get(package.path)
            is_plain = module and module.name not in self.packages and not self.names.library.find(module.name)
            name = module.name if module and is_plain else str(package.path)
            self.packages[name], self._module_types[package.path] = package, ModuleType(name)
        return self._module_types[package.path]

    def module_of(self, type_: ModuleType) -> ModuleInfo | None:
        package = self.packages.get(type_.name)
        return self.names.modules.get(package.path) if package else None

    def start(self) -> None:
        """What is so before any code is read."""
        for module in self.names.modules.values():
            if not self.closed and not any(map(is_private, module.name.split("."))):
                self._reach_module(module, Reach.EXPOSED)
            for name, binding in self.names.scope_of(module).names.items():
                if name in ("__getattr__", "__dir__"):
                    self.reach_cell(self.slots.variable(binding), Reach.EXPOSED)
                if name in self.names.unread_names:
                    self.reach_cell(self.slots.variable(binding), Reach.LOST)
                    self.rebind(binding, self._unread(name))
        for function in self.syntax.functions.values():
            if self._is_called_unseen(function):
                self.open_function(function)
        for cell in self._hook_aliases:
            self.reach_cell(cell, Reach.EXPOSED)
        for name in self.names.unread_names:
            if name in self.syntax.attributes or name in self._class_variables:
                self.read_blindly(name)
                self.solver.mark(Flag.SET_BY_NAME, name)
                self.flows.grow(self.slots.blind_stores(name), self._unread(name))
        for cls in self.syntax.classes.values():
            if cls.node and cls.node.name in self.names.unread_names:
                self.solver.mark(Flag.EXTENDED, cls)
            if self.classes.is_opaque(cls):
                self.solver.lose(ClassObject(cls))

    def _unread(self, name: str) -> Unknown:
        file = self.names.unread_names[name].name
        return Unknown(f"`{name}` is mentioned in {file}, which cannot be parsed", f"mend {file}")

    def _is_called_unseen(self, function: FunctionInfo) -> bool:
        name, owner, traits = simple_name(function), function.owner, self.classes.traits(function)
        if traits.replaced_by or traits.given or (traits.is_test and not (function.parent and function.parent.parent)):
            return True
        return owner is not None and self._is_hook(owner, name)

    @cached_property
    def _hook_aliases(self) -> list[Cell]:
        """The variables of classes that may make a function a hook under a second name, as `__add__ = add` does."""
        return [
            self.slots.variable(binding)
            for cls in self.syntax.classes.values()
            for name, binding in self.classes.body(cls).items()
            if any(_is_name(self.syntax.assigned.get(write)) for write in binding.writes) and self._is_hook(cls, name)
        ]

    def is_aliased_as_hook(self, function: FunctionInfo) -> bool:
        return any(FunctionType(function) in members(cell.root.type) for cell in self._hook_aliases)

    def _is_hook(self, owner: ClassInfo, name: str) -> bool:
        """Whether the language or a base that is not the project's may call the method of this name."""
        if self.classes.is_opaque(owner) or (is_special(name) and name != "__init__"):
            return True
        for cls in self.classes.family(owner):
            for base in self.classes.ancestors(cls):
                if base.module is None and base.name != "builtins.object":
                    is_hook = name != "__init__" and self.names.library.member(base, name) is not None
                    if is_hook or not (base.name.startswith(_QUIET_BASES) or is_private(name)):
                        return True
        return self.classes.inherits(owner, "enum.Enum") and name == "__init__"

    def settle(self) -> None:
        """Passes on the reach of each value to all that it holds."""
        leaving = self.solver.leaving
        while leaving:
            entry = leaving.pop()
            if entry not in self._seen:
                self._seen.add(entry)
                self._reach(*entry)

    def _reach(self, type_: Type, reach: Reach) -> None:
        if isinstance(type_, Contents):
            cell = type_.cell.root
            self.reach_cell(cell, reach)
            if reach is Reach.LOST:
                self.flows.give_up(cell)
            else:
                self._let_write(cell)
        elif isinstance(type_, FunctionType):
            self.open_function(type_.function, reach)
            if reach is Reach.LOST:
                self.lost_functions.add(type_.function)
        elif isinstance(type_, Instance | ClassObject) and type_.cls.module:
            is_exact = isinstance(type_, ClassObject) and type_.is_exact
            for cls in [type_.cls] if is_exact else self.classes.family(type_.cls):
                self._expose_class(cls)
                if reach is Reach.LOST and isinstance(type_, ClassObject):
                    self.solver.mark(Flag.LOST, cls)
        elif isinstance(type_, LibraryFunction) and type_.receiver:
            self.solver.leaving.append((type_.receiver, Reach.LOST))
        elif isinstance(type_, ModuleType) and (module := self.module_of(type_)):
            self._reach_module(module, reach)
        self.solver.leaving += [(part, reach) for part in parts_of(type_)]

    def reach_cell(self, cell: Cell, reach: Reach) -> None:
        cell = cell.root
        if cell.reach < reach and not self.solver.is_finished:
            cell.reach = reach
            self.solver.leaving.append((cell.type, reach))

    def _let_write(self, cell: Cell) -> None:
        if not cell.is_writable_outside and not self.closed:
            cell.is_writable_outside = True
            if cell.declared is None:
                self.flows.grow(cell, cell.type)

    def open_function(self, function: FunctionInfo, reach: Reach = Reach.EXPOSED) -> None:
        """Code that is not seen may call it."""
        self.reach_cell(self.slots.result(function), reach)
        if function.is_generator:
            self.reach_cell(self.slots.yielded(function), reach)
        if self.solver.mark(Flag.ENTRY, function) and not self.classes.traits(function).given:
            for parameter in function.parameters:
                self.flows.give_up(self.slots.parameter(parameter))

    def _reach_module(self, module: ModuleInfo, reach: Reach) -> None:
        listed = self.names.listed_names(module) or ()
        has_computed_list = not listed and "__all__" in self.names.scope_of(module).names
        for name, binding in self.names.scope_of(module).names.items():
            mentions = self.syntax.attributes.get(name, ()) if reach is Reach.LOST else ()
            is_offered = not is_private(name) and (has_computed_list or self._is_offered(module, binding))
            if mentions or name in listed or is_offered:
                self.reach_cell(self.slots.variable(binding), reach)
            if any(not isinstance(mention.node.ctx, ast.Load) for mention in mentions):
                self.rebind(binding, self.slots.variable(binding).doubt)

    def _is_offered(self, module: ModuleInfo, binding: Binding) -> bool:
        """What a module imports only for its own use is not part of what it offers."""
        if module.path.name == "__init__.py" or not self.syntax.reads.get(binding):
            return True
        return any(not isinstance(w, ast.alias) or w.name in (w.asname, "*") for w in binding.writes)

    def _expose_class(self, cls: ClassInfo) -> None:
        if not self.solver.mark(Flag.EXPOSED, cls):
            return
        for ancestor in self.classes.ancestors(cls):
            for name, binding in self.classes.body(ancestor).items():
                if not is_private(name):
                    self.reach_cell(self.slots.variable(binding), Reach.EXPOSED)
                is_fixed = self.classes.enum_names(ancestor) is not None or self.slots.is_fixed_pattern(ancestor, name)
                if is_setting(binding) and not is_fixed:
                    self._let_write(self.slots.variable(binding))
            for name in self.classes.own_fields(ancestor):
                if not is_private(name) and (owner := self.classes.field_owner(cls, name)):
                    self.reach_cell(self.slots.field(owner, name), Reach.EXPOSED)
                    if not self.classes.is_frozen(cls) and not self.slots.is_fixed_pattern(owner, name):
                        self._let_write(self.slots.field(owner, name))

    def read_blindly(self, name: str) -> None:
        """An attribute is taken from a value of unknown type, so it may be that of any class."""
        if self.solver.mark(Flag.READ_BLINDLY, name):
            variables = [self.slots.variable(binding) for binding in self._class_variables.get(name, ())]
            for cell in [*variables, *self.slots.fields_named.get(name, ())]:
                self.reach_cell(cell, Reach.LOST)

    def read_with_prefix(self, prefix: str) -> None:
        for name in [*self._class_variables, *self.syntax.attributes]:
            if name.startswith(prefix):
                self.read_blindly(name)
                self.reflected.update(self.methods_named(name))

    def read_members(self, cls: ClassInfo, prefix: str, only_fields: bool = False) -> None:
        """An attribute is taken from the class or its objects under a computed name."""
        for each in {ancestor: None for kin in self.classes.family(cls) for ancestor in self.classes.ancestors(kin)}:
            for name, binding in self.classes.body(each).items():
                if name.startswith(prefix) and not only_fields:
                    self.reach_cell(self.slots.variable(binding), Reach.LOST)
                    self.reflected.update(self.classes.functions(binding))
            for name in self.classes.own_fields(each):
                if name.startswith(prefix):
                    self.reach_cell(self.slots.field(each, name), Reach.LOST)

    def class_variables(self, name: str) -> list[Binding]:
        return self._class_variables.get(name, [])

    def methods_named(self, name: str) -> tuple[FunctionInfo, ...]:
        if name not in self._methods:
            bindings = self._class_variables.get(name, ())
            self._methods[name] = tuple(f for binding in bindings for f in self.classes.functions(binding))
        return self._methods[name]

    def printing_methods(self, function: str, call: ast.Call) -> list[str]:
        if function.startswith("logging."):
            return self._logging_methods
        is_printing = function in _PRINTING and (names_stream(function, call) or self._redirects_output)
        return self._stream_methods if is_printing or function in WRITING_METHODS else []

    @cached_property
    def _stream_methods(self) -> list[str]:
        """A class may also stand in for a stream by passing each attribute on with `getattr`."""
        hooks = [node for hook in self.methods_named("__getattr__") for node in walk(hook.node)]
        has_proxy = any(isinstance(node, ast.Name) and node.id == "getattr" for node in hooks)
        names = ["write", "flush", "__getattr__"] if has_proxy else ["write", "flush"]
        return [name for name in names if name in self._class_variables or self._is_assigned(name)]

    def _is_assigned(self, name: str) -> bool:
        return any(isinstance(node.ctx, ast.Store) for _, node in self.syntax.attributes.get(name, ()))

    @cached_property
    def _redirects_output(self) -> bool:
        return self._is_mentioned("redirect_stdout") or self._is_assigned("stdout")

    def _is_mentioned(self, name: str) -> bool:
        return name in self.syntax.attributes or any(each.name == name for each in self.syntax.imports.values())

    @cached_property
    def _logging_methods(self) -> list[str]:
        """Those that a handler, a filter or a formatter of the project overrides, and those of a handler's stream."""
        bases = ("logging.Handler", "logging.Filter", "logging.Formatter")
        owners = {name: [each.owner for each in self.methods_named(name) if each.owner] for name in _HANDLER_METHODS}
        own = [name for name in owners if any(self.classes.inherits(c, base) for c in owners[name] for base in bases)]
        return own + self._stream_methods if self._is_mentioned("StreamHandler") else own

    @cached_property
    def volatile_names(self) -> set[str]:
        """The attributes that are assigned under a comparison, `len` or the like, which are not taken for calls."""
        values = [self.names.sole_value(each) for name in _PASSIVE_METHODS for each in self.class_variables(name)]
        aliased = [value.node.id for value in values if value and isinstance(value.node, ast.Name)]  # `__len__ = size`
        pending = [function for name in [*_PASSIVE_METHODS, *aliased] for function in self.methods_named(name)]
        seen, found = set(pending), set()
        while pending:
            for node in walk(pending.pop().node):
                if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                    found.add(self.syntax.attribute_name(node))
                elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                    fresh = set(self.methods_named(self.syntax.attribute_name(node.func))) - seen
                    seen |= fresh
                    pending += (function for function in fresh if not self.classes.is_constructor(function))
        return found

    def only_looks(self, getter: FunctionInfo) -> bool:
        """Whether a getter does no more than test and return what attributes and containers hold."""
        if getter not in self._looking:
            self._looking[getter] = False  # for one that leads back to itself
            body = getter.node.body if isinstance(getter.node, ast.FunctionDef) else [getter.node]
            self._looking[getter] = all(self._only_looks(node) for part in body for node in ast.walk(part))
        return self._looking[getter]

    def _only_looks(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute):
            named = self.methods_named(self.syntax.attribute_name(node))
            return all(self.only_looks(each) for each in named if self.classes.traits(each).role is Role.GETTER)
        if isinstance(node, ast.Call):
            return (
                isinstance(node.func, ast.Name)
                and node.func.id in ("len", "bool")
                and node.func not in self.syntax.bindings
            )
        return isinstance(node, _LOOKING)

    def module_variables(self, name: str) -> list[Binding]:
        scopes = map(self.names.scope_of, self.names.modules.values())
        return [scope.names[name] for scope in scopes if name in scope.names]

    def rebind(self, binding: Binding, value: Type) -> None:
        """A module's or a class's variable is assigned from elsewhere."""
        if self.solver.is_finished:
            return
        self.flows.put(self.slots.variable(binding), value)
        if not binding.is_written_elsewhere:
            binding.is_written_elsewhere = True
            self.solver.mark(Flag.REBOUND, binding)
            self.solver.pending[binding.function] = None
            self.solver.changed(self.slots.variable(binding))

    def open_namespace(self, module: ModuleInfo, cause: Unknown | None) -> None:
        """Its variables are looked up under computed names; and, if a cause is given, assigned too."""
        if cause:
            self.solver.mark(Flag.OPEN_NAMESPACE, module)
        for binding in self.names.scope_of(module).names.values():
            self.reach_cell(self.slots.variable(binding), Reach.LOST)
            self.reflected.update(self.classes.functions(binding))
            if cause:
                self.rebind(binding, cause)


def _is_name(value: Scoped | None) -> bool:
    return value is not None and isinstance(value.node, ast.Name | ast.Attribute)


def is_setting(binding: Binding) -> bool:
    """Whether a class's variable looks like the default of a public field, and not like a constant or a method."""
    name = binding.name
    return not name.startswith("_") and not name.isupper() and all(isinstance(w, ast.Name) for w in binding.writes)
