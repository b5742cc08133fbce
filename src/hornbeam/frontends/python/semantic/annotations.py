"""What an annotation says, in the project or in a stub."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from hornbeam.frontends.python.semantic import stubs
from hornbeam.frontends.python.semantic.generics import SELF, ClassOf, Solution, TypeVariable, rebuilt, variables_in
from hornbeam.frontends.python.semantic.names import External, Meaning, Names
from hornbeam.frontends.python.semantic.scopes import Scope, Scoped
from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, ScopeKind
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    Bound,
    CallableType,
    ClassObject,
    Instance,
    NoneType,
    Refinement,
    TupleType,
    Type,
    Unknown,
    members,
    union,
)

Home: TypeAlias = Scope | str
"""Where an annotation stands: a scope of the project, or the name of a stub's module."""

ARRAY = "numpy.ndarray"
_ANY = Unknown("a value is declared as `Any`", "declare a more exact type than `Any`", is_any=True)
_OBJECT = Unknown("a value is declared as `object`", "declare a more exact type than `object`", is_any=True)
_UNREADABLE = Unknown("an annotation has a form that is not read", "write the annotation more plainly")
_RENAMED = {
    "typing.List": "builtins.list", "typing.Dict": "builtins.dict", "typing.Set": "builtins.set",
    "typing.FrozenSet": "builtins.frozenset", "typing.Tuple": "builtins.tuple", "typing.Type": "builtins.type",
    "typing.DefaultDict": "collections.defaultdict", "typing.Deque": "collections.deque",
    "typing.Counter": "collections.Counter", "typing.OrderedDict": "collections.OrderedDict",
    "typing.ChainMap": "collections.ChainMap", "typing.Text": "builtins.str", "typing.LiteralString": "builtins.str",
    "collections.abc.Callable": "typing.Callable", "collections.abc.Hashable": "typing.Hashable",
    "numpy.typing.NDArray": ARRAY,
}  # fmt: skip
_QUALIFIERS = frozenset({
    "typing.Final", "typing.ClassVar", "typing.Required", "typing.NotRequired", "typing.ReadOnly", "dataclasses.InitVar"
})  # fmt: skip
_FIXED_FORMS: dict[str, Type] = {
    "typing.Any": _ANY, "builtins.object": _OBJECT, "typing.Hashable": _OBJECT, "typing.NoReturn": NEVER,
    "typing.Never": NEVER, "typing.Self": SELF, "types.NoneType": NONE, "typing.TypeAlias": UNKNOWN,
    "_typeshed.MaybeNone": NONE,  # an `Any` that typeshed writes to spare its users a test
}  # fmt: skip
_BOUNDS = {
    "Ge": (Bound.AT_LEAST,), "Gt": (Bound.ABOVE,), "Le": (Bound.AT_MOST,), "Lt": (Bound.BELOW,), "Interval": (),
    "MultipleOf": (Bound.MULTIPLE_OF,), "MinLen": (Bound.MIN_LENGTH,), "MaxLen": (Bound.MAX_LENGTH,),
    "Len": (Bound.MIN_LENGTH, Bound.MAX_LENGTH), "Predicate": (Bound.PREDICATE,),
}  # fmt: skip
_BOUND_KEYWORDS = {
    "ge": Bound.AT_LEAST, "gt": Bound.ABOVE, "le": Bound.AT_MOST, "lt": Bound.BELOW, "func": Bound.PREDICATE,
    "multiple_of": Bound.MULTIPLE_OF, "min_length": Bound.MIN_LENGTH, "max_length": Bound.MAX_LENGTH,
}  # fmt: skip


class Annotations:
    def __init__(self, names: Names, limit_of: Callable[[Scoped, Bound], object]) -> None:
        self.names, self.library = names, names.library
        self._limit_of = limit_of
        self._aliases: dict[object, Type] = {}
        self._unfolding: dict[object, bool] = {}
        """The aliases that are being read, each with whether it has turned out to mention itself."""
        self._parameters: dict[ClassInfo, tuple[TypeVariable, ...]] = {}
        self._of_constants: dict[type, Type] = {}
        self._plain: dict[str, Instance] = {}

    def instance(self, name: str, *args: Type) -> Instance:
        """Of a class of the library."""
        if args:
            return Instance(self.library.named(name), args)
        if name not in self._plain:
            self._plain[name] = self.any_instance(self.library.named(name))
        return self._plain[name]

    def any_instance(self, cls: ClassInfo) -> Instance:
        if not (count := len(self.parameters(cls))):
            return Instance(cls)
        short = cls.name.rpartition(".")[2]
        item = Unknown(f"a `{short}` does not say what it holds", f"write what it holds, as in `{short}[...]`", True)
        return Instance(cls, (item,) * count)

    def of_constant(self, value: object) -> Type:
        if value is None:
            return NONE
        cls = type(value)
        if cls not in self._of_constants:
            self._of_constants[cls] = UNKNOWN if value is ... else self.instance(f"builtins.{cls.__name__}")
        return self._of_constants[cls]

    def of_literal(self, value: object) -> Type:
        plain = self.of_constant(value)
        return Instance(plain.cls, (), value) if isinstance(plain, Instance) else plain

    def home_of(self, cls: ClassInfo) -> Home:
        """Where its bases are written."""
        if cls.module and cls.node:
            return self.names.syntax.outer_scope(cls.node)
        stub = self.library.stub_of(cls)
        return stub.module if stub else "builtins"

    def meaning(self, home: Home, node: ast.expr) -> Meaning:
        if isinstance(home, Scope):
            return self.names.meaning(home, node)
        if isinstance(node, ast.Attribute):
            prefix = self.meaning(home, node.value)
            return External(f"{prefix.name}.{node.attr}") if isinstance(prefix, External) else None
        if not isinstance(node, ast.Name):
            return None
        dotted = f"{home if node.id in (stubs.names_in(home) or ()) else 'builtins'}.{node.id}"
        found = self.library.find(dotted)
        if isinstance(found, stubs.Stub):
            dotted = f"{found.module}.{found.name}"
        return External(self.library.canonical(found if isinstance(found, str) else dotted))

    def form_of(self, home: Home, node: ast.expr) -> str:
        """The foreign name at the head of an annotation, such as `typing.Final`. Else empty."""
        node = _unquoted(node)
        found = self.meaning(home, node.value if isinstance(node, ast.Subscript) else node)
        return _RENAMED.get(found.name, found.name) if isinstance(found, External) else ""

    def qualifiers(self, annotation: Scoped) -> set[str]:
        found, node = set(), _unquoted(annotation.node)
        while (form := self.form_of(annotation.scope, node)) in _QUALIFIERS or form == "typing.Annotated":
            found.add(form)
            if not isinstance(node, ast.Subscript):
                break
            node = _unquoted(_arguments(node)[0])
        return found

    def declares(self, annotation: Scoped) -> bool:
        """A bare `Final` or `ClassVar`, and `TypeAlias`, leave the type to the value."""
        form = self.form_of(*annotation)
        is_bare = not isinstance(_unquoted(annotation.node), ast.Subscript)
        return not (is_bare and (form in _QUALIFIERS or form == "typing.TypeAlias"))

    def parameters(self, cls: ClassInfo) -> tuple[TypeVariable, ...]:
        if cls not in self._parameters:
            self._parameters[cls] = ()
            home = self.home_of(cls)
            generic = [base for base in (cls.node.bases if cls.node else ()) if isinstance(base, ast.Subscript)]
            listed = [base for base in generic if self.form_of(home, base) in ("typing.Generic", "typing.Protocol")]
            found = (variable for base in listed or generic for variable in self._variables_named(home, base.slice))
            declared = vars(cls.node).get("type_params", ()) if cls.node else ()  # from Python 3.12 on
            own = [TypeVariable(name=parameter.name) for parameter in declared]
            self._parameters[cls] = tuple(own or dict.fromkeys(found))
        return self._parameters[cls]

    def _variables_named(self, home: Home, node: ast.AST) -> Iterator[TypeVariable]:
        if isinstance(node, ast.Name | ast.Attribute):
            definition = self._definition(self.meaning(home, node))
            if definition and isinstance(definition[1], ast.Call):
                found = self.read(home, node)
                yield from [found] if isinstance(found, TypeVariable) else ()
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._variables_named(home, child)

    def read(self, home: Home, node: ast.expr) -> Type:
        node = _unquoted(node)
        if isinstance(node, ast.Constant) and node.value is None:
            return NONE
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            return declared_union([self.read(home, node.left), self.read(home, node.right)])
        head, arguments = (node.value, _arguments(node)) if isinstance(node, ast.Subscript) else (node, None)
        if isinstance(home, Scope) and isinstance(head, ast.Name):
            if (home.function.module, head.id) in self.names.syntax.type_parameters:
                return TypeVariable(name=head.id)
            if self.names.meaning(home, head) is None:
                return Unknown(f"the type `{head.id}` is not defined where it can be read", f"import `{head.id}`")
        return self._applied(home, self.meaning(home, head), arguments)

    def _applied(self, home: Home, meaning: Meaning, arguments: Sequence[ast.expr] | None) -> Type:
        if isinstance(meaning, External):
            name = _RENAMED.get(meaning.name, meaning.name)
            if (special := self._special_form(home, name, arguments)) is not None:
                return special
            stub = self.library.find(name)
            if not isinstance(stub, stubs.Stub):
                return Unknown(f"the type `{name}` is from outside the project and the standard library")
            meaning = self.library.class_of(stub) or External(name)
        if isinstance(meaning, ClassInfo):
            given = [self.read(home, argument) for argument in arguments or ()]
            unsaid = zip(self.parameters(meaning), self.any_instance(meaning).args, strict=True)
            rest = [variable.default or anything for variable, anything in unsaid]
            return Instance(meaning, (*given, *rest[len(given) :])[: len(rest)])
        if isinstance(meaning, Binding) and meaning not in (others := self.names.meanings(meaning)):
            return declared_union([self._applied(home, other, arguments) for other in others])
        aliased = self._alias(meaning)
        variables = dict.fromkeys(variables_in(aliased))
        if isinstance(aliased, TypeVariable) or not variables:
            return aliased
        given = [self.read(home, argument) for argument in arguments or ()]
        return substituted(aliased, dict(zip(variables, [*given, *[_ANY] * len(variables)], strict=False)))

    def _definition(self, meaning: Meaning) -> tuple[Home, ast.expr] | None:
        """What is assigned to a name that may be an alias."""
        if isinstance(meaning, Binding):
            if len(meaning.writes) == 1 and (stated := self.names.syntax.type_statements.get(meaning.writes[0])):
                return stated
            annotation = self.names.syntax.annotations.get(meaning)
            return None if annotation and self.declares(annotation) else self.names.sole_value(meaning)
        stub = self.library.find(meaning.name) if isinstance(meaning, External) else None
        if isinstance(stub, stubs.Stub) and isinstance(node := stub.nodes[0], ast.Assign | ast.AnnAssign):
            return (stub.module, node.value) if node.value else None
        return None

    def _alias(self, meaning: Meaning) -> Type:
        if not isinstance(meaning, Binding | External):
            return _UNREADABLE
        if meaning in self._unfolding:
            self._unfolding[meaning] = True
        elif meaning not in self._aliases:
            self._aliases[meaning] = Unknown(f"the type `{meaning.name}` is defined in terms of itself")
            self._unfolding[meaning], count = False, len(self._aliases)
            self._aliases[meaning] = self._aliased(meaning)
            if self._unfolding[meaning] and len(self._unfolding) == 1:  # read once more, to reach a level further
                for inner in list(self._aliases)[count:]:
                    del self._aliases[inner]
                self._aliases[meaning] = self._aliased(meaning)
            del self._unfolding[meaning]
        return self._aliases[meaning]

    def _aliased(self, meaning: Binding | External) -> Type:
        unreadable = Unknown(f"`{meaning.name}` is not plainly a type", f"define `{meaning.name}` once, as an alias")
        if (definition := self._definition(meaning)) is None:
            if isinstance(meaning, Binding) and meaning.scope is ScopeKind.MODULE and len(meaning.writes) > 1:
                values = [self.names.syntax.assigned.get(write) for write in meaning.writes]
                return declared_union([self.read(*value) if value else unreadable for value in values])
            return unreadable
        home, node = definition
        if not isinstance(node, ast.Call):
            return self.read(home, node)
        maker = self.form_of(home, node.func)
        if maker == "typing.NewType" and len(node.args) == 2:
            return self.read(home, node.args[1])
        if maker not in ("typing.TypeVar", "typing.ParamSpec", "typing.TypeVarTuple"):
            return unreadable
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        limits = [keywords["bound"]] if "bound" in keywords else node.args[1:]
        name = meaning.name.rpartition(".")[2]
        upper = declared_union([self.read(home, limit) for limit in limits]) if limits else _any_of(name)
        default = self.read(home, keywords["default"]) if "default" in keywords else None
        found = TypeVariable(
            name=name, upper=upper, has_choices=len(node.args) > 1, is_covariant="covariant" in keywords
        )
        return found if isinstance(default, Unknown | NoneType) else replace(found, default=default)

    def _special_form(self, home: Home, name: str, arguments: Sequence[ast.expr] | None) -> Type | None:
        if name in _FIXED_FORMS:
            return _FIXED_FORMS[name]
        if name == ARRAY:
            return self.instance(ARRAY)
        if name == "typing.Callable":
            return CallableType(self.read(home, arguments[-1]) if arguments else _ANY)
        if name == "builtins.type":
            return class_objects(self.read(home, arguments[0])) if arguments else _ANY
        if arguments is None:
            return UNKNOWN if name in _QUALIFIERS else None
        if name == "builtins.tuple":
            return self._tuple(home, arguments)
        if not arguments:
            return _UNREADABLE
        if name in _QUALIFIERS:
            return self.read(home, arguments[0])
        if name in ("typing.Optional", "typing.Union"):
            given = [self.read(home, argument) for argument in arguments]
            return declared_union([*given, NONE] if name == "typing.Optional" else given)
        if name == "typing.Literal":
            return declared_union([self._literal(home, argument) for argument in arguments])
        if name == "typing.Annotated":
            found = [each for note in arguments[1:] for each in self._refinements(home, note)]
            return self.refined(self.read(home, arguments[0]), found)
        return self.instance("builtins.bool") if name in ("typing.TypeGuard", "typing.TypeIs") else None

    def _tuple(self, home: Home, arguments: Sequence[ast.expr]) -> Type:
        if len(arguments) == 2 and isinstance(arguments[1], ast.Constant) and arguments[1].value is ...:
            return self.instance("builtins.tuple", self.read(home, arguments[0]))
        if any(isinstance(a, ast.Starred) or self.form_of(home, a) == "typing.Unpack" for a in arguments):
            return self.instance("builtins.tuple", _UNREADABLE)
        return TupleType(tuple(self.read(home, argument) for argument in arguments))

    def _literal(self, home: Home, node: ast.expr) -> Type:
        match node:
            case ast.Constant(value):
                return self.of_literal(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return self.of_literal(-value)
            case ast.Attribute(value, name) if isinstance(self.meaning(home, node), Binding | External):
                enumeration = self.read(home, value)
                if isinstance(enumeration, Instance):
                    return replace(enumeration, literal=name if enumeration.cls.module else None)
        return self.read(home, node)

    def _refinements(self, home: Home, note: ast.expr) -> Iterator[Refinement]:
        if not isinstance(home, Scope):
            return
        named = self.names.meaning(home, note)
        if isinstance(named, Binding) and (value := self.names.sole_value(named)):
            home, note = value
        package, _, name = self.names.external_name(home, note).rpartition(".")
        if isinstance(note, ast.Call) and package == "annotated_types" and name in _BOUNDS:
            given = list(zip(_BOUNDS[name], note.args, strict=False))
            given += [(_BOUND_KEYWORDS[k.arg], k.value) for k in note.keywords if k.arg and k.arg in _BOUND_KEYWORDS]
            for bound, limit in given:
                if not (isinstance(limit, ast.Constant) and limit.value is None):
                    yield self.refinement(bound, Scoped(home, limit))

    def refinement(self, bound: Bound, limit: Scoped) -> Refinement:
        return Refinement(bound, self._limit_of(limit, bound), limit.node)

    def refined(self, type_: Type, refinements: Sequence[Refinement]) -> Type:
        return union(
            replace(member, refinements=(*member.refinements, *refinements)) if isinstance(member, Instance) else member
            for member in members(type_)
        )


def declared_union(types: list[Type]) -> Type:
    """A type variable stays beside the other members, since it may yet be replaced."""
    found = union(types)
    if any(type(member) is Unknown for member in members(found)):
        return union(member for member in members(found) if type(member) in (Unknown, NoneType))
    return found


def class_objects(instances: Type) -> Type:
    """The type of the classes of such values."""
    found: list[Type] = []
    for member in members(instances):
        if isinstance(member, TypeVariable):
            found.append(ClassOf(variable=member))
        elif isinstance(member, Instance | TupleType) and member.cls:
            found.append(ClassObject(member.cls, is_exact=False))
        else:
            found.append(member if type(member) is Unknown else UNKNOWN)
    return declared_union(found)


def substituted(type_: Type, solution: Solution, unite: Callable[[list[Type]], Type] = declared_union) -> Type:
    """A variable that has no solution gives way to its bound."""
    if isinstance(type_, TypeVariable):
        return solution[type_] if type_ in solution else substituted(type_.upper, {}, unite)
    if isinstance(type_, ClassOf):
        return class_objects(substituted(type_.variable, solution, unite))
    return rebuilt(type_, lambda part: substituted(part, solution, unite), unite)


def _any_of(variable: str) -> Unknown:
    return Unknown(f"the type variable `{variable}` may be any type", f"give `{variable}` a bound", is_any=True)


def _arguments(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _unquoted(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            return ast.parse(f"({node.value}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Constant(...)
    return node
