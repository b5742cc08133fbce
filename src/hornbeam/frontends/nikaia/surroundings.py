"""What may be inferred about a function's inputs from the rest of its file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain

from hornbeam.frontends.nikaia import rules
from hornbeam.frontends.nikaia import types as ty
from hornbeam.frontends.nikaia.items import Definition, Struct
from hornbeam.frontends.nikaia.state import Instance, SourceFile
from hornbeam.ir import program as ir
from hornbeam.ir.expressions import load
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.logic.terms import Term


class FileSurroundings:
    """Tests count for nothing here, as no program is built with them."""

    def __init__(
        self, file: SourceFile, function: Callable[[str], ir.Function], internal: Collection[Definition]
    ) -> None:
        self._file = file
        self._function = function
        self._callers: dict[str, set[str]] = defaultdict(set)
        for caller, callee, _ in file.calls:
            if callee in internal and not caller.is_test:
                self._callers[file.key(Instance(callee))].add(file.key(Instance(caller)))
        self._encapsulations: dict[Struct, Encapsulation | None] = {}

    def holds(self, key: str) -> bool:
        return True

    def function(self, key: str) -> ir.Function:
        return self._function(key)

    def callers(self, key: str) -> Sequence[str] | None:
        return sorted(self._callers[key]) if key in self._callers else None

    def subjects(self, key: str) -> Mapping[Term, Encapsulation]:
        function = self.function(key)
        structs = chain.from_iterable(map(_structs, function.parameters, function.shapes))
        return {term: found for term, struct in structs if (found := self._encapsulation(struct))}

    def _encapsulation(self, struct: Struct) -> Encapsulation | None:
        if struct not in self._encapsulations:
            self._encapsulations[struct] = self._encapsulate(struct)
        return self._encapsulations[struct]

    def _encapsulate(self, struct: Struct) -> Encapsulation | None:
        """Of the fields that no other code can set, either by assigning them or by making a value."""
        file, marks = self._file, rules.marks(struct)
        used_outside = file.escaped | file.names_elsewhere
        private = [slot for slot in struct.fields if not (struct.is_public and slot.is_public)]
        slots = [slot for slot in private if slot.name not in used_outside]
        if struct.name in file.forged | file.names_elsewhere or all(slot.default for slot in slots):
            return None
        keys = [file.key(Instance(each)) for each in file.names.items.functions.values() if not each.is_test]
        givers = [key for key in keys if _assigns(self.function(key), marks.given)]
        type_ = ty.Type(ty.Kind.STRUCT, declaration=struct)
        fields = {ty.member(type_, slot.name).name: slot for slot in slots}
        owned = frozenset(name for name, slot in fields.items() if not slot.is_borrowed)
        return Encapsulation(struct.name, 0, frozenset(fields), owned, marks=marks, givers=tuple(givers))


def _assigns(function: ir.Function, variable: Term) -> bool:
    return any(isinstance(each, ir.Assign) and each.target is variable for each in ir.walk(function.body))


def _structs(value: Term, shape: ir.Shape) -> Iterator[tuple[Term, Struct]]:
    """The value if it is a struct, and those in its fields."""
    if shape.kind is ir.ShapeKind.RECORD and isinstance(shape.label, ty.Type):
        if isinstance(shape.label.declaration, Struct):
            yield value, shape.label.declaration
        for field, part in shape.parts:
            yield from _structs(load(value, field), part)
