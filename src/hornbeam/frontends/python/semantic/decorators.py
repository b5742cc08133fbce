"""What a decorator leaves under the name of a function or a class."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence

from hornbeam.frontends.python.semantic.calls import Calls
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.facts import Facts
from hornbeam.frontends.python.semantic.generics import TypeVariable
from hornbeam.frontends.python.semantic.managers import may_catch_at_yield
from hornbeam.frontends.python.semantic.suspects import Suspect
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo
from hornbeam.frontends.python.semantic.traits import ACCESSORS, simple_name
from hornbeam.frontends.python.semantic.trees import children, walk
from hornbeam.frontends.python.semantic.types import (
    NONE,
    CallableType,
    ClassObject,
    FunctionType,
    Instance,
    TupleType,
    Type,
    Unknown,
    members,
)

_MAKING_CLASSES = ("__prepare__", "__new__", "__init__")


class Decorators:
    def __init__(self, calls: Calls, facts: Facts) -> None:
        self.calls, self.facts, self.inference, self.flows = calls, facts, calls.inference, calls.flows
        self.classes, self.slots, self.solver = calls.classes, calls.slots, calls.solver
        self.syntax = calls.classes.syntax

    def of_function(self, function: FunctionInfo, decorators: Sequence[ast.expr]) -> Type:
        """The annotations of the decorators may promise the same result."""
        replacing = [node for node in decorators if node in self.facts.types]
        traits, suspects = self.classes.traits(function), self.flows.suspects
        own = FunctionType(function, is_bound=traits.receiver is not None)
        suspects.add(function, Suspect(own))
        for node in replacing:
            if any(map(self._swallows, self.facts.hidden_uses.get(node, ()))):
                self.solver.mark(Flag.RETURNS_NONE, function)
            if dispatcher := self._dispatcher(node):
                suspects.add(dispatcher, Suspect(own, takes_arguments=False))
        for decorator in self._with_delegates([each for node in replacing for each in self._code_of(node)]):
            for wrapper in self._wrappers(decorator, function):
                suspects.add(function, Suspect(FunctionType(wrapper), takes_arguments=False))
        if (
            replacing
            and traits.role not in ACCESSORS
            and all(self._keeps_result(self.facts.types[n]) for n in replacing)
        ):
            result = self.inference.result(function, {})
            return CallableType(self.calls.unseen.result(result, suspects.behind(function), ()))
        cause = f"a decorator may replace `{simple_name(function)}`"
        unknown = Unknown(cause, "annotate the variable that holds its result", origin=function)
        return self.flows.join(unknown, NONE) if self._gives_nothing(decorators[0]) else unknown

    def of_class(self, cls: ClassInfo, node: ast.ClassDef) -> Type:
        """Foreign decorators and metaclasses are outside code, which rebinds none of the project's names."""
        code = [function for decorator in node.decorator_list for function in self._code_of(decorator)]
        if self._may_set_any_member([*code, *self._metaclass_code(node)]):
            self.calls.reflection.open_namespace(ClassObject(cls), is_only_read=False)
        replacements = [value for decorator in node.decorator_list for value in self._replacements(decorator)]
        if not replacements:
            return ClassObject(cls)
        self.solver.lose(ClassObject(cls))
        for value in replacements:
            self.flows.suspects.add(cls, Suspect(value, takes_arguments=False))
        unknown = Unknown(
            f"a decorator replaces `{node.name}`", "annotate the variable that holds its result", origin=cls
        )
        return self.flows.join(unknown, NONE) if NONE in replacements else unknown

    def _swallows(self, function: FunctionInfo) -> bool:
        """What a `contextmanager` makes is a decorator too."""
        return self.classes.traits(function).is_context_manager and may_catch_at_yield(function)

    def _dispatcher(self, decorator: ast.expr) -> Hashable:
        """The `show` of `@show.register`, which from then on may run the function in its place."""
        match decorator:
            case ast.Attribute(named, "register") | ast.Call(ast.Attribute(named, "register")):
                found = self.facts.types.get(named)
                return found.origin if isinstance(found, Unknown) else None
        return None

    def _with_delegates(self, decorators: list[FunctionInfo]) -> list[FunctionInfo]:
        """And the other decorators whose results they return, as in `return logged(cached(function))`."""
        for function in decorators:
            for node in (part for result in _results(function) for part in walk(result)):
                if isinstance(node, ast.Call):
                    named = self.classes.names.meaning(self.syntax.scopes[function.node], node.func)
                    decorators += [named] if isinstance(named, FunctionInfo) and named not in decorators else []
        return decorators

    def _appliers(self, decorator: ast.expr) -> list[FunctionInfo]:
        """The project's functions that are given the thing to decorate."""
        found = []
        for member in members(self.facts.types.get(decorator, NONE)):
            if isinstance(member, FunctionType):
                found.append(member.function)
            elif isinstance(member, Instance):
                found += self.classes.functions(self.classes.definition(member.cls, "__call__"))
        return found

    def _code_of(self, decorator: ast.expr) -> list[FunctionInfo]:
        """With the functions that make the decorator, and the `__call__` of a class whose objects are wrappers."""
        found = [*self._appliers(decorator), *self.facts.uses.get(decorator, ())]
        for member in members(self.facts.types.get(decorator, NONE)):
            if isinstance(member, ClassObject):
                found += self.classes.functions(self.classes.definition(member.cls, "__call__"))
        return found

    def _wrappers(self, outer: FunctionInfo, decorated: FunctionInfo, is_returned: bool = False) -> list[FunctionInfo]:
        """The innermost of the functions that a decorator makes and returns."""
        inner = self._returned_functions(outer)
        if not inner:
            return [outer] if is_returned or simple_name(outer) == "__call__" else []
        receiver = self.classes.traits(outer).receiver
        for parameter in [each for each in outer.parameters if each is not receiver][:1]:
            self.flows.suspects.add(parameter, Suspect(FunctionType(decorated), gives_result=False))
        return [wrapper for each in inner for wrapper in self._wrappers(each, decorated, is_returned=True)]

    def _returned_functions(self, function: FunctionInfo) -> list[FunctionInfo]:
        """Its own nested functions that a result mentions, as `return cast(F, wrapper)` does."""
        found = []
        for node in (part for result in _results(function) for part in walk(result)):
            binding = self.syntax.bindings.get(node)
            found += self.classes.functions(binding) if binding else []
            found += [self.syntax.functions[node]] if isinstance(node, ast.Lambda) else []
        return [each for each in dict.fromkeys(found) if each.parent is function]

    def _gives_nothing(self, decorator: ast.expr) -> bool:
        return any(map(self.inference.may_return_none, self._appliers(decorator)))

    def _replacements(self, decorator: ast.expr) -> list[Type]:
        """What it plainly gives in place of the class that it is given."""
        found: list[Type] = [NONE] if self._gives_nothing(decorator) else []
        for function in self._appliers(decorator):
            found += map(FunctionType, self._returned_functions(function))
            for result in _results(function):
                named = self.classes.names.meaning(self.syntax.scopes[function.node], result)
                found += [ClassObject(named)] if isinstance(named, ClassInfo) else []
            results = members(self.solver.read(self.slots.result(function)))
            found += [each for each in results if isinstance(each, Instance | TupleType | FunctionType)]
        wrapping = members(self.facts.types[decorator])
        return found + [Instance(each.cls) for each in wrapping if isinstance(each, ClassObject) and each.cls.module]

    def _metaclass_code(self, node: ast.ClassDef) -> list[FunctionInfo]:
        found = []
        for ancestor in self.classes.ancestors(self.syntax.classes[node]):
            for keyword in ancestor.node.keywords if ancestor.module and ancestor.node else ():
                assert ancestor.node
                metaclass = self.classes.names.meaning(self.syntax.outer_scope(ancestor.node), keyword.value)
                for name in _MAKING_CLASSES if isinstance(metaclass, ClassInfo) else ():
                    assert isinstance(metaclass, ClassInfo)
                    found += self.classes.functions(self.classes.definition(metaclass, name))
        return found

    def _may_set_any_member(self, code: list[FunctionInfo]) -> bool:
        """Whether these functions, or those that they name, make another class or assign under a computed name."""
        seen, pending = set(code), list(code)
        while pending:
            function = pending.pop()
            for node in walk(function.node):
                if self._sets_any_member(function, node):
                    return True
                if isinstance(node, ast.Call):
                    named = self.classes.names.meaning(self.syntax.scopes[function.node], node.func)
                    if isinstance(named, FunctionInfo) and named not in seen:
                        seen.add(named)
                        pending.append(named)
        return False

    def _sets_any_member(self, function: FunctionInfo, node: ast.AST) -> bool:
        match node:
            case ast.ClassDef(bases=[]) | ast.Call(ast.Name("type"), [_, _, _]):
                return True
            case ast.Call(ast.Name("setattr"), [_, name, _]):
                return not isinstance(name, ast.Constant)
            case ast.Subscript(table, ctx=ast.Store()) | ast.Call(ast.Attribute(table, "update")):
                return _is_namespace_of_new_class(function, self.syntax.bindings.get(table))
        return False

    def _keeps_result(self, decorator: Type) -> bool:
        """Whether it is declared to give a function with the result type of the one that it is given."""
        if not isinstance(decorator, FunctionType) or len(decorator.function.parameters) != 1:
            return False
        given = self.slots.parameter_annotation(decorator.function.parameters[0])
        result = self.slots.result_annotation(decorator.function)
        if given is None or result is None:
            return False
        template = self.slots.template(given)
        returned = template.result if isinstance(template, CallableType) else template
        return isinstance(returned, TypeVariable) and template == self.slots.template(result)


def _is_namespace_of_new_class(function: FunctionInfo, variable: Binding | None) -> bool:
    return simple_name(function) == "__new__" and variable in function.parameters[3:4]


def _results(function: FunctionInfo) -> list[ast.expr]:
    if isinstance(function.node, ast.Lambda):
        return [function.node.body]
    statements: list[ast.AST] = list(function.node.body)
    for statement in statements:
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            statements += [child for child in children(statement) if not isinstance(child, ast.expr)]
    return [each.value for each in statements if isinstance(each, ast.Return) and each.value]
