"""What the later passes ask of the semantic pass."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from hornbeam.frontends.python.semantic.symbols import Binding, ClassInfo, FunctionInfo, ModuleInfo
from hornbeam.frontends.python.semantic.types import Type
from hornbeam.frontends.python.semantic.workspace import Workspace
from hornbeam.ir import program as ir


class Constant(NamedTuple):
    value: object


class Contract(NamedTuple):
    """The lambda of an `icontract` or `deal` decorator."""

    kind: ir.ClaimKind
    test: ast.expr
    """A lambda, if it can be read."""
    subjects: tuple[Binding | None, ...] | None
    """For each of the lambda's parameters, the function's parameter, or None for the result. None if unreadable."""


@dataclass(slots=True)
class Signature:
    types: list[Type]
    """Of each parameter's variable on entry, so `*args` is a tuple and `**kwargs` a dict."""
    result: Type
    """Of what its `return` statements give."""
    preconditions: list[ast.Assert]
    """The asserts that open it, if they are preconditions and not claims."""
    contracts: list[Contract]
    receiver: Binding | None
    """The `self` of a method."""
    is_cached: bool
    """Under `functools.cache` or the like, a call may give an earlier call's result and not run the body."""


class Dispatch(NamedTuple):
    """The code that a call, a property or an operator may run."""

    functions: tuple[FunctionInfo, ...] = ()
    """Of the project, with every override. Each is entered with exactly the arguments that were written."""
    library: tuple[str, ...] = ()
    """Of the standard library: `heapq.heappop`, `builtins.list` (a class is called), `builtins.list.pop`. A method is
    named after the receiver's own class if that is of the library, and else after the class that it inherits from."""
    is_open: bool = False
    """Whether it may also be other code: foreign, abstract, or put in its place by a decorator or an assignment."""


class CallStyle(Enum):
    PLAIN = auto()
    """No receiver: a function, a static method, or a method taken from its class."""
    METHOD = auto()
    """`receiver.name(...)`, which passes the receiver (or its class) first."""
    SUPER = auto()
    """`super().name(...)`, which passes the caller's own first parameter first."""
    CONSTRUCTOR = auto()
    """A class of the project. The functions are its `__init__`s."""

    __hash__ = object.__hash__  # an enumeration's own is written in Python, and these are hashed very often


class CallFacts(NamedTuple):
    style: CallStyle
    dispatch: Dispatch
    constructs: ClassInfo | None = None
    """For a constructor of exactly one class whose `__new__` and metaclass do nothing of their own."""


class Mutability(Enum):
    PUBLIC = auto()
    """Outside code may assign it."""
    PROTECTED = auto()
    """Only methods of its own class and subclasses assign it, and only on `self`."""
    INTERNAL = auto()
    """Only the project assigns it."""
    FIXED = auto()
    """Only constructors assign it, and only on `self`."""


class AttributeKind(Enum):
    FIELD = auto()
    """A plain slot of the object. No class gives it a value that may change."""
    VARIABLE = auto()
    """A name of a module or a class, which is `binding`. No object hides it."""
    PROPERTY = auto()
    """It runs `dispatch`: the getters, setters or deleters, as the node's context says."""
    METHOD = auto()
    """A method as a value, which keeps its receiver."""
    ITEM = auto()
    """Item `position` of a named tuple."""
    PASSIVE = auto()
    """It runs no code of the project's and changes nothing, but its value is not followed."""
    UNKNOWN = auto()
    """It may run any code."""

    __hash__ = object.__hash__  # an enumeration's own is written in Python, and these are hashed very often


class AttributeFacts(NamedTuple):
    kind: AttributeKind
    name: str
    """With `__private` names mangled."""
    declared: Type
    """The type of all that may be stored there, before any narrowing."""
    mutability: Mutability = Mutability.PUBLIC
    """The weakest among the classes that the object may have."""
    binding: Binding | None = None
    dispatch: Dispatch = Dispatch()
    position: int = 0


class RecordField(NamedTuple):
    """A field of a dataclass, a named tuple or a `TypedDict`."""

    name: str
    type: Type
    default: ast.expr | None = None
    factory: ast.expr | None = None
    is_keyword_only: bool = False
    is_parameter: bool = True
    is_required: bool = True
    """For a `TypedDict`, whether the key is always there."""


class RecordKind(Enum):
    DATACLASS = auto()
    """Only where its generated `__init__` is the one that runs, and simply stores its fields."""
    NAMED_TUPLE = auto()
    TYPED_DICT = auto()


class Record(NamedTuple):
    kind: RecordKind
    fields: tuple[RecordField, ...]


class Protected(NamedTuple):
    """A field of which a class may keep something true: it is `PROTECTED` or `FIXED`."""

    attribute: AttributeFacts
    is_owned: bool
    """Whether it only ever holds a container made for it, which is never handed out or given a second name."""
    writers: tuple[FunctionInfo, ...]
    """The methods that assign it, or change its container if that is owned."""


class KeyChange(IntEnum):
    """When a value may come to hash or compare differently."""

    NEVER = 0
    BY_FIELDS = 1
    """When a field that `is_compared` is assigned, or unknown code runs."""
    ANY_TIME = 2
    """It holds a container that can change."""


class Origin(NamedTuple):
    function: FunctionInfo
    node: ast.expr


class ListedClaim(NamedTuple):
    node: ast.AST
    """The `Assert`, `Raise`, `Subscript`, `Call`, `BinOp`, `AugAssign`, `While`, `For` or `Name`. For `unpack` it is
    the target, for `none` the operand that may be `None`, and for a `requires` that no call will state, the mention."""
    site: ir.Site
    is_caught: bool


class Semantics(Protocol):
    """Everything is worked out on demand, and once."""

    workspace: Workspace

    def module(self, path: Path) -> ModuleInfo:
        """Raises `SourceError` for a file that cannot be read."""

    def function(self, node: ast.AST) -> FunctionInfo:
        """Of a `def`, a lambda or a module."""

    def binding(self, node: ast.AST) -> Binding | None:
        """The variable that a node reads or binds: a `Name`, `arg`, `def`, `class`, `alias`, `except ... as` or capture
        pattern. None for a builtin or an undefined name. An imported name that is never rebound is what it imports."""

    def declared_type(self, binding: Binding) -> Type:
        """It holds every value that the variable ever has."""

    def annotated_type(self, binding: Binding) -> Type | None:
        """What the annotation of a parameter or a variable says, before any widening. For `*args`, of each value."""

    def type_of(self, function: FunctionInfo, node: ast.expr) -> Type:
        """Of an expression where it stands, after narrowing. For the target of a store, of what is stored; for that of
        an augmented assignment, of what is read, and `result_of` gives what is stored."""

    def result_of(self, function: FunctionInfo, node: ast.AugAssign) -> Type: ...

    def may_be_unbound(self, function: FunctionInfo, node: ast.Name) -> bool: ...

    def constant(self, function: FunctionInfo, node: ast.expr) -> Constant | None:
        """The value of a name or attribute that always has one: a constant of a module, a class or the standard
        library, or a table that nothing changes, however deep, and that is never handed to code that might."""

    def lasting_origins(self, function: FunctionInfo, node: ast.expr) -> Sequence[Origin]:
        """For a variable or a field whose containers never lose a key or an item, the expressions that make them."""

    def is_default_dict(self, function: FunctionInfo, node: ast.expr) -> bool:
        """Whether a variable or a field is only ever given a new `defaultdict`, though it may be declared a `dict`."""

    def signature(self, function: FunctionInfo) -> Signature: ...

    def call(self, function: FunctionInfo, node: ast.Call) -> CallFacts: ...

    def attribute(self, function: FunctionInfo, node: ast.Attribute) -> AttributeFacts: ...

    def member(self, type_: Type, name: str) -> AttributeFacts:
        """What reading this attribute of such a value does."""

    def method(self, type_: Type, name: str) -> Dispatch:
        """For an operator's method, such as `__getitem__`. Empty if no class that the value may have has one."""

    def iterated(self, type_: Type) -> Type:
        """The type of what a `for` gets from such a value."""

    def library_class(self, name: str) -> ClassInfo: ...

    def ancestors(self, cls: ClassInfo) -> Sequence[ClassInfo]:
        """Its method resolution order, itself first, as far as it is known."""

    def has_unknown_ancestor(self, cls: ClassInfo) -> bool: ...

    def subclasses(self, cls: ClassInfo) -> Sequence[ClassInfo]:
        """All those of the project, however far down."""

    def record(self, cls: ClassInfo) -> Record | None: ...

    def enum_members(self, cls: ClassInfo) -> Mapping[str, Constant | None] | None:
        """For an enumeration that is no `Flag`, each member's value."""

    def protected_fields(self, cls: ClassInfo) -> Sequence[Protected]: ...

    def is_run_again(self, constructor: FunctionInfo) -> bool:
        """Whether the project also calls it on an object that is already made."""

    def is_entry_point(self, function: FunctionInfo) -> bool: ...

    def uses(self, function: FunctionInfo) -> Sequence[tuple[FunctionInfo, ast.AST]] | None:
        """For an internal function, every call or property read that may run it. None if that is not known."""

    def methods_named(self, name: str) -> Sequence[FunctionInfo]:
        """Of every class of the project."""

    def implementations(self, name: str) -> Sequence[FunctionInfo] | None:
        """Those methods, their wrappers, and the functions that are assigned to the name. None if there may be more."""

    def printing_methods(self, function: str, call: ast.Call) -> Sequence[str]:
        """The names of the project's methods that this function of the library may run to print or to log."""

    def is_quiet(self, name: str) -> bool:
        """Whether no class of the project changes anything in this special method, such as `__eq__` or `__repr__`."""

    def fields_assigned(self, names: tuple[str, ...]) -> frozenset[str] | None:
        """The plain fields that the project's methods of these names assign. None if they change anything else."""

    def key_change(self, type_: Type) -> KeyChange: ...

    def is_compared(self, field: str) -> bool:
        """Whether the equality or the hash of some class of the project may read a field of this name."""

    def may_lack_factory(self) -> bool:
        """Whether some `defaultdict` of the project may be without one."""

    def class_of(self, node: ast.ClassDef) -> ClassInfo: ...

    def may_swallow(self, function: FunctionInfo, item: ast.withitem) -> bool:
        """Whether the manager may stop an exception of the block."""

    def claims(self, function: FunctionInfo) -> Sequence[ListedClaim]:
        """Listed from the syntax. The `requires` of a call that `Dispatch.functions` names are left to the IR."""
