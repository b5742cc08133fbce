"""Names that are one thing under `if TYPE_CHECKING:` and another when the program runs."""

from __future__ import annotations

import ast

from hornbeam.frontends.python.semantic.names import External, Meaning, Names
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, ScopeKind

_FOR_CHECKERS = External("typing.TYPE_CHECKING")
_PLAIN_BASES = frozenset(
    External(f"builtins.{name}") for name in ("dict", "list", "set", "tuple", "int", "float", "str")
)


def class_at_run_time(names: Names, meaning: Meaning) -> ClassInfo | None:
    """The class of the `else` branch, for a name that a type checker is told is a builtin class.

    Any other stand-in may be for a protocol or the like, whose annotations admit objects that do not inherit from it.
    """
    binding = _home(names, meaning) if isinstance(meaning, Binding) else None
    if binding is None or len(binding.writes) != 2 or binding.scope is not ScopeKind.MODULE:
        return None
    syntax, module = names.syntax, binding.function.module
    pretended, real = binding.writes
    test, statement = syntax.parent(module, real), syntax.parent(module, pretended)
    if not isinstance(test, ast.If) or real not in test.orelse or statement not in test.body:
        return None
    is_for_checkers = names.meaning(names.scope_of(module), test.test) == _FOR_CHECKERS
    return syntax.classes.get(real) if is_for_checkers and names.meanings(binding)[0] in _PLAIN_BASES else None


def _home(names: Names, binding: Binding) -> Binding | None:
    """The variable that a chain of imports starts from. None if a function may rebind one of them."""
    seen = set()
    while binding not in seen and not binding.is_written_elsewhere:
        seen.add(binding)
        imported = names.import_of(binding, binding.writes[0]) if len(binding.writes) == 1 else None
        source = names.imported(imported, binding) if imported else None
        if not isinstance(source, Binding):
            return binding
        binding = source
    return None
