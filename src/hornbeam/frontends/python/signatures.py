"""What a `def` takes and gives, and what its decorators do to it."""

from __future__ import annotations

import ast
from functools import lru_cache

from hornbeam.frontends.python import types as ty
from hornbeam.frontends.python.annotations import object_type, type_of
from hornbeam.frontends.python.classes import callee_of
from hornbeam.frontends.python.modules import Declared
from hornbeam.frontends.python.scopes import Scope, parameters_of

_TRANSPARENT = {"builtins.staticmethod", "typing.final", "typing.override", "hornbeam.native", "deal.pure", "deal.safe"}
_CONTRACTS = {"icontract.require": "requires", "deal.pre": "requires", "icontract.ensure": "ensures",
              "deal.ensure": "ensures", "deal.post": "ensures"}  # fmt: skip


class Signature:
    def __init__(self, declared: Declared) -> None:
        module, node = declared.module, declared.node
        self.parameters = parameters_of(node)
        self.contracts: list[tuple[str, str, ast.Lambda]] = []
        """The decorator's name, the claim's kind, and the condition."""
        self.is_callable = isinstance(node, ast.FunctionDef) and not Scope(node.body).suspends
        """Whether calling its name runs its body, there and then."""
        names = []
        for decorator in node.decorator_list:
            names.append(name := module.foreign_name(callee_of(decorator)))
            condition = decorator.args[0] if isinstance(decorator, ast.Call) and decorator.args else None
            switched = isinstance(decorator, ast.Call) and any(
                k.arg in ("enabled", "error", "exception") for k in decorator.keywords
            )
            if name in _CONTRACTS and isinstance(condition, ast.Lambda) and not switched:
                self.contracts.append((name, _CONTRACTS[name], condition))
            elif name not in _TRANSPARENT:
                self.is_callable = False
        self.is_native = "hornbeam.native" in names or declared.variant is not None
        self.is_static = "builtins.staticmethod" in names or declared.owner is None
        self.types = [type_of(module, parameter.annotation) for parameter in self.parameters]
        for position, parameter in enumerate(self.parameters):
            if parameter is node.args.vararg:
                self.types[position] = ty.variadic(self.types[position])
            elif parameter is node.args.kwarg:
                self.types[position] = ty.UNKNOWN
        takes_self = self.parameters and self.parameters[0].arg == "self" and self.parameters[0].annotation is None
        if takes_self and declared.owner and not self.is_static and "builtins.classmethod" not in names:
            self.types[0] = object_type(declared.owner)
        positional = [*node.args.posonlyargs, *node.args.args]
        self.defaults: dict[str, ast.expr] = dict(
            zip([p.arg for p in reversed(positional)], reversed(node.args.defaults), strict=False)
        )
        self.defaults |= {p.arg: d for p, d in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True) if d}
        for position, parameter in enumerate(self.parameters):  # `limit: int = None` means what it always has
            if isinstance(default := self.defaults.get(parameter.arg), ast.Constant) and default.value is None:
                self.types[position] = ty.optional(self.types[position])
        self.positional = [parameter.arg for parameter in positional]
        self.keywords = [parameter.arg for parameter in (*node.args.args, *node.args.kwonlyargs)]
        self.is_variadic = bool(node.args.vararg or node.args.kwarg)
        self.result = type_of(module, node.returns) if self.is_callable else ty.UNKNOWN
        if declared.variant is not None:
            self.types, self.result = list(declared.variant), type_of(module, node.returns, native=True)


@lru_cache(maxsize=4096)
def signature_of(declared: Declared) -> Signature:
    return Signature(declared)
