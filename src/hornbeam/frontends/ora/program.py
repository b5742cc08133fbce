"""An Ora file, with all that it imports, as a program of the IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hornbeam.frontends.ora import comptime, declarations, functions, literals, locks, modifies, printer, rules
from hornbeam.frontends.ora import types as ty
from hornbeam.frontends.ora.functions import POLICY, Lowered, Lowerer
from hornbeam.frontends.ora.lifetime import Life, lifetime
from hornbeam.frontends.ora.scopes import Loader, Scope, is_stored
from hornbeam.frontends.ora.state import (
    ENVIRONMENT,
    SENDER,
    Compilation,
    Entry,
    Instance,
    Summary,
    Unsupported,
    Variable,
)
from hornbeam.frontends.ora.syntax import nodes as n
from hornbeam.ir import program as ir
from hornbeam.logic.terms import Term

_MAX_INSTANCES = 10_000  # a generic function that calls itself with a new argument would never stop making them
_MAX_NESTED = 50  # functions that wait for a callee to be lowered, each of which takes a share of the stack


class OraProgram:
    tests: Sequence[str] = ()
    witnesses: ir.Witnesses | None = None
    surroundings: ir.Surroundings | None = None
    ignored_lines: frozenset[int] = frozenset()  # no comment opens the gate

    def __init__(self, path: Path) -> None:
        self.loader = loader = Loader(path)
        self.compilation = Compilation(loader, locks.find_roots(loader))
        self.lines = loader.main.source.text.source.split("\n")
        self.lowered: dict[str, Lowered] = {}
        self._instances: dict[str, Instance] = {}
        self._derived: dict[str, ir.Function] = {}
        self._lifetimes: dict[str, tuple[Life, ir.Function]] = {}
        self._own_keys: dict[str, str] = {}
        self._nested = 0
        definitions = [definition for scope in loader.scopes() for definition in scope.definitions()]
        self._namesakes = Counter(definition.node.name for definition in definitions)
        refusals = [refusal for scope in loader.scopes() for refusal in self._check_declarations(scope)]
        entries = []
        for definition in definitions:
            instance = Instance(definition, (), Entry.EXTERNAL if definition.is_entry else Entry.INTERNAL)
            if not definition.static_parameters and not definition.node.is_comptime:
                self._instances.setdefault(instance.key, instance)
                entries += [instance.key] if definition.is_entry else []
            elif definition.is_entry:
                refusals.append(Unsupported(definition.node, "a `pub fn` that is generic or `comptime`"))
        self.finish()
        modifies.check({key: lowered.footprint for key, lowered in self.lowered.items()})
        reached = {entry: self._reached(entry) for entry in entries}
        self._functions = {key: self.lowered[key].function for keys in reached.values() for key in keys}
        self._give_contexts(reached)
        for contract in () if refusals else loader.main.contracts:
            self._give_lifetimes(contract, reached)
        if refusals:
            claims = tuple(refusal.claim() for refusal in refusals)
            self._functions[""] = ir.Function("", "the file", 1, claims=claims, policy=POLICY)

    def keys(self) -> list[str]:
        return list(self._functions)

    def function(self, key: str) -> ir.Function:
        if key in self._lifetimes:  # made only if a check fails without it
            self._derived[key] = lifetime(key, *self._lifetimes.pop(key))
        return self._functions.get(key) or self._derived.get(key) or self.lowered[key].function

    def as_run(self, key: str) -> ir.Function:
        """With calls of the functions themselves, where the prover is shown copies without their `assume`s."""

        def restore(body: ir.Body) -> ir.Body:
            return [
                replace(s, callee=self._own_keys[s.callee]) if isinstance(s, ir.Call) else ir.with_bodies(s, restore)
                for s in body
            ]

        function = self.function(self._own_keys.get(key, key))
        return replace(function, requires=restore(function.requires), body=restore(function.body))

    def spell(self, term: Term) -> str:
        return printer.spell(term)

    def fingerprint(self) -> str | None:
        return None

    # Lowering

    def lowerer(self, scope: Scope) -> Lowerer:
        return Lowerer(self.compilation, scope, self._summary)

    def _check_declarations(self, scope: Scope) -> list[Unsupported]:
        """Gives what is not modelled, and matters whether or not it is used."""
        lower, refusals = self.lowerer(scope), []
        checks: list[Callable[[], object]] = []
        for name, node in scope.names.items():
            if isinstance(node, n.Trait):
                checks.append(partial(rules.check_trait, lower, node))
            elif isinstance(node, n.VariableDeclaration) and not is_stored(node):
                checks.append(partial(declarations.meaning, lower, scope, name, node))
            elif isinstance(node, n.Node):
                with suppress(Unsupported):  # each function that uses it is refused
                    declarations.meaning(lower, scope, name, node)
        checks += [partial(rules.check_log, lower, log) for log in scope.logs.values()]
        checks += [partial(rules.check_impl, lower, impl, methods) for impl, methods in scope.impls.items()]
        checks += [partial(comptime.run_block, lower, block) for block in scope.comptime_blocks]
        for check in checks:
            try:
                check()
            except Unsupported as unsupported:
                refusals.append(unsupported)
        if scope.invariants and not scope.contract:
            raise scope.invariants[0].error("an invariant belongs in a contract or on a loop")
        return refusals

    def _summary(self, instance: Instance) -> Summary | None:
        if instance.key not in self._instances:
            self._instances[instance.key] = instance
            if len(self._instances) > _MAX_INSTANCES:
                raise instance.definition.node.error(f"there are more than the limit of {_MAX_INSTANCES} functions")
        if instance.key not in self._own_keys and self._nested < _MAX_NESTED:
            self._lower(instance)
        return self.lowered[instance.key].summary if instance.key in self.lowered else None

    def _lower(self, instance: Instance) -> None:
        definition = instance.definition
        name = definition.node.name if self._namesakes[definition.node.name] == 1 else definition.name
        self._own_keys[instance.key] = self._own_keys[instance.called_key] = instance.key
        self._nested += 1
        self.lowered[instance.key] = functions.lower_function(self.lowerer(definition.scope), instance, name)
        self._nested -= 1

    def finish(self) -> None:
        """Lower every function that has been called or declared, and say what inputs each takes."""
        while waiting := [instance for key, instance in self._instances.items() if key not in self._own_keys]:
            for instance in waiting:
                if instance.key not in self._own_keys:
                    self._lower(instance)
        worlds = {scope: self.world(scope) for scope in self.loader.scopes()}
        shapes = {scope: literals.world_shape(world) for scope, world in worlds.items()}
        for key, instance in self._instances.items():
            function, scope = self.lowered[key].function, instance.definition.scope
            leaves = [leaf for _, type_ in self.lowered[key].parameters for leaf in type_.leaves]
            function.shapes = (shapes[scope], *map(literals.shape, leaves))
            is_callable = (instance.entry is Entry.EXTERNAL) == instance.definition.is_entry and not scope.source.name
            if is_callable and not function.claims:
                function.spell_call = partial(self._spell_call, instance, worlds[scope])
            if instance.called_key != key:
                self._derived[instance.called_key] = functions.without_assumptions(
                    self.lowered[key], instance.called_key
                )

    def world(self, scope: Scope) -> list[Variable]:
        """All that a function of this scope can read, apart from its parameters."""
        found: dict[str, Variable] = ENVIRONMENT | self.compilation.hidden
        for variable in declarations.state(self.lowerer(scope)):
            if found.setdefault(variable.name, variable).type.base != variable.type.base:
                declaring = next(own for own in self.loader.scopes() if variable.name in own.names)
                node = declaring.names[variable.name]
                assert isinstance(node, n.Node)
                raise node.error(f"an imported file declares `{variable.name}` in storage with another type")
        return list(found.values())

    def _reached(self, key: str) -> list[str]:
        found = ir.reachable(lambda other: self.lowered[self._own_keys[other]].function, key)
        return list(dict.fromkeys(self._own_keys[other] for other in found))

    def _give_contexts(self, reached: dict[str, list[str]]) -> None:
        """Some functions cannot count on the contract's invariants, but can on what their callers know.

        These are a `pub fn` that is called from inside, and a helper that makes an external call. A function on the
        way to one is marked too, so that the prover knows what it misses where it cannot follow a call.
        """
        inner = [key for key in self._functions if self._instances[key].entry is Entry.INTERNAL]
        needy = {
            key
            for key in inner
            if self._instances[key].definition.is_entry or self.lowered[key].lower.claims_invariants
        }
        below = {key: self._reached(key) for key in inner} if needy else {}
        hidden = {other for key in below if self._instances[key].definition.assumes for other in below[key]}
        for key in (key for key in below if key not in hidden and needy.intersection(below[key])):
            contexts = tuple(entry for entry, keys in reached.items() if key in keys)
            self._functions[key].policy = replace(self._functions[key].policy, contexts=contexts)

    def _give_lifetimes(self, contract: Scope, reached: dict[str, list[str]]) -> None:
        """Not if a call can begin in the middle of another, or some code could not be read."""
        entries = {key: keys for key, keys in reached.items() if self._instances[key].definition.scope is contract}
        below = [self.lowered[other] for keys in entries.values() for other in keys]
        if not contract.contract or any(each.function.claims or each.lower.can_be_reentered for each in below):
            return
        lower = self.lowerer(contract)
        own = [variable for variable, _ in declarations.storage(lower, contract) if variable.region is n.Region.STORAGE]
        # An imported file can name the same storage, and a `pub fn` outside the contract can call into that file.
        shared = {
            variable.name for scope in self.loader.files.values() for variable, _ in declarations.storage(lower, scope)
        }
        kept = [variable for variable in own if variable.name not in shared]
        names = {variable.name for variable in kept}
        users = [
            key for key in entries if any(names & self.lowered[other].lower.touched.keys() for other in entries[key])
        ]
        constructor = Instance(contract.functions["init"], (), Entry.EXTERNAL).key
        writers = [key for key in entries if key != constructor and any(_writes(self.lowered[x]) for x in entries[key])]
        called = [self._as_called(key) for key in (constructor, *writers)]
        life = Life(contract.contract, kept, self.world(contract), called[0], called[1:])
        for key in (key for key in users if key != constructor and not self._instances[key].definition.assumes):
            function = self._functions[key]
            function.policy = replace(function.policy, lifetime=f"the lifetime of {key}")
            self._lifetimes[f"the lifetime of {key}"] = life, function

    def _as_called(self, key: str) -> ir.Function:
        if not self._instances[key].definition.assumes:
            return self.lowered[key].function
        self._derived[f"{key} unassumed"] = copy = functions.without_assumptions(self.lowered[key], f"{key} unassumed")
        return copy

    # Counterexamples

    def _spell_call(self, instance: Instance, world: list[Variable], inputs: Sequence[Any]) -> str | None:
        lowered, leaves, errors = self.lowered[instance.key], iter(inputs[1:]), self.compilation.errors
        touched = {SENDER} | {name for key in self._reached(instance.key) for name in self.lowered[key].lower.touched}
        if instance.definition.is_constructor:
            touched &= ENVIRONMENT.keys() | self.compilation.hidden.keys()
        try:
            arguments = {
                name: str(static) if isinstance(static, ty.Type) else literals.literal(static, errors)
                for name, static in instance.statics
            }
            for node, type_ in lowered.parameters:
                value = literals.from_run(type_, [next(leaves) for _ in type_.leaves])
                arguments[node.name] = literals.literal(value, errors)
            state: list[str] = []
            for variable in (variable for variable in world if variable.name in touched):
                value = literals.from_run(
                    variable.type, [inputs[0].fields[x.value.name] for x in variable.value.leaves]
                )
                state += literals.settings(variable.name, value, errors)
        except literals.Unprintable:
            return None
        definition = instance.definition
        name = (
            f"{definition.impl.target.span.text}.{definition.node.name}" if definition.impl else lowered.function.name
        )
        listed = ", ".join(f"{node.name}: {arguments[node.name]}" for node in definition.node.parameters)
        return f"{name}({listed}) with {', '.join(state)}"


def _writes(lowered: Lowered) -> bool:
    """Whether it may change the world, apart from its calls."""
    return any(isinstance(statement, ir.Store | ir.Unknown) for statement in ir.walk(lowered.function.body))
