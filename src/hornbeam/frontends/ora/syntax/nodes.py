"""The syntax tree. Types are values at compile time, so a type is written as an expression."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from hornbeam.frontends.ora.syntax.spans import Span
from hornbeam.ir.program import SourceError


@dataclass(eq=False)
class Node:
    span: Span = field(kw_only=True)

    def error(self, message: str) -> SourceError:
        return self.span.error(message)

    def children(self) -> Iterator[Node]:
        for part in vars(self).values():
            if isinstance(part, Node):
                yield part
            elif isinstance(part, list):
                yield from (item for item in part if isinstance(item, Node))

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in source order."""
        stack: list[Node] = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(list(node.children()))


class Operator(StrEnum):
    OR = "||"
    AND = "&&"
    BIT_OR = "|"
    BIT_XOR = "^"
    BIT_AND = "&"
    EQUAL = "=="
    UNEQUAL = "!="
    LESS = "<"
    AT_MOST = "<="
    GREATER = ">"
    AT_LEAST = ">="
    SHIFT_LEFT = "<<"
    SHIFT_RIGHT = ">>"
    PLUS = "+"
    MINUS = "-"
    TIMES = "*"
    DIVIDE = "/"
    REMAINDER = "%"
    POWER = "**"
    NOT = "!"
    INVERT = "~"


COMPARISONS = (Operator.EQUAL, Operator.UNEQUAL, Operator.LESS, Operator.AT_MOST, Operator.GREATER, Operator.AT_LEAST)


class Region(StrEnum):
    STACK = "stack"
    MEMORY = "memory"
    CALLDATA = "calldata"
    STORAGE = "storage"
    TRANSIENT = "tstore"


class Binding(StrEnum):
    VAR = "var"
    LET = "let"
    CONST = "const"
    IMMUTABLE = "immutable"


class ClauseKind(StrEnum):
    REQUIRES = "requires"
    GUARD = "guard"
    ENSURES = "ensures"
    ENSURES_OK = "ensures_ok"
    ENSURES_ERR = "ensures_err"
    INVARIANT = "invariant"
    ASSERT = "assert"
    ASSUME = "assume"


class CallKind(Enum):
    """How a method of an `extern trait` is called."""

    CALL = auto()
    STATIC = auto()


# Expressions


class Expression(Node):
    pass


@dataclass(eq=False)
class Number(Expression):
    value: int
    is_hexadecimal: bool = False
    suffix: str = ""


@dataclass(eq=False)
class Boolean(Expression):
    value: bool


@dataclass(eq=False)
class String(Expression):
    data: bytes
    is_hexadecimal: bool


@dataclass(eq=False)
class Name(Expression):
    name: str


@dataclass(eq=False)
class Member(Expression):
    owner: Expression
    name: str


@dataclass(eq=False)
class Variant(Expression):
    """`.Name`, of the enum that the context expects."""

    name: str


@dataclass(eq=False)
class Index(Expression):
    owner: Expression
    key: Expression


@dataclass(eq=False)
class Named(Expression):
    """`name: value`, as an argument or a field."""

    name: str
    value: Expression


@dataclass(eq=False)
class Call(Expression):
    callee: Expression
    arguments: list[Expression]


@dataclass(eq=False)
class Builtin(Expression):
    name: str
    arguments: list[Expression]


@dataclass(eq=False)
class Unary(Expression):
    operator: Operator
    operand: Expression


@dataclass(eq=False)
class Binary(Expression):
    operator: Operator
    left: Expression
    right: Expression
    wraps: bool = False


@dataclass(eq=False)
class Try(Expression):
    operand: Expression


@dataclass(eq=False)
class ArrayLiteral(Expression):
    items: list[Expression]


@dataclass(eq=False)
class TupleLiteral(Expression):
    items: list[Expression]


@dataclass(eq=False)
class StructLiteral(Expression):
    """Also a pattern, which may end in `..`."""

    type: Expression | None
    fields: list[Named]
    has_rest: bool = False


@dataclass(eq=False)
class Range(Expression):
    low: Expression
    high: Expression
    is_inclusive: bool


@dataclass(eq=False)
class Quantifier(Expression):
    is_universal: bool
    name: str
    type: Expression
    where: Expression | None
    body: Expression


@dataclass(eq=False)
class Comptime(Expression):
    body: Block


@dataclass(eq=False)
class External(Expression):
    """`external<Trait>(address, gas: n)`."""

    trait: Expression
    arguments: list[Expression]


@dataclass(eq=False)
class Choice(Expression):
    """A `switch` or `match` that gives a value."""

    subject: Expression
    arms: list[Arm]


@dataclass(eq=False)
class Assignment(Expression):
    target: Expression
    operator: Operator | None
    wraps: bool
    value: Expression


@dataclass(eq=False)
class Applied(Expression):
    """`Name<arguments>`."""

    generic: Expression
    arguments: list[Expression]


@dataclass(eq=False)
class ArrayOf(Expression):
    """A slice if it has no length."""

    element: Expression
    length: Expression | None


@dataclass(eq=False)
class UnionOf(Expression):
    success: Expression
    errors: list[Expression]


@dataclass(eq=False)
class StructOf(Expression):
    fields: list[Parameter]


# Statements


class Statement(Node):
    pass


@dataclass(eq=False)
class Block(Statement):
    statements: list[Statement]
    label: str = ""


@dataclass(eq=False)
class Clause(Statement):
    kind: ClauseKind
    condition: Expression


@dataclass(eq=False)
class VariableDeclaration(Statement):
    name: str
    region: Region
    binding: Binding
    type: Expression | None
    value: Expression | None


@dataclass(eq=False)
class Unpack(Statement):
    """Each of `fields` is a member's name with the `Name` that it is bound to."""

    binding: Binding
    fields: list[Named]
    value: Expression


@dataclass(eq=False)
class Evaluate(Statement):
    expression: Expression


@dataclass(eq=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(eq=False)
class While(Statement):
    label: str
    condition: Expression
    invariants: list[Clause]
    body: Block


@dataclass(eq=False)
class For(Statement):
    label: str
    subject: Expression
    names: list[str]
    invariants: list[Clause]
    body: Block


@dataclass(eq=False)
class Arm(Node):
    """`else` is the pattern `_`. The arm of a `Choice` has an `Evaluate` for its body."""

    patterns: list[Expression]
    body: Statement


@dataclass(eq=False)
class Switch(Statement):
    label: str
    subject: Expression
    invariants: list[Clause]
    arms: list[Arm]
    arms_start: int
    """The offset of its opening brace."""


@dataclass(eq=False)
class Jump(Statement):
    is_break: bool
    label: str
    value: Expression | None


@dataclass(eq=False)
class Return(Statement):
    value: Expression | None


@dataclass(eq=False)
class TryCatch(Statement):
    body: Block
    name: str
    handler: Block | None


@dataclass(eq=False)
class Log(Statement):
    name: str
    arguments: list[Expression]


@dataclass(eq=False)
class Havoc(Statement):
    target: Expression


# Declarations


@dataclass(eq=False)
class Parameter(Node):
    """Of a function, an error or a log; also a field, or a payload, whose name may be empty."""

    name: str
    type: Expression
    is_comptime: bool = False
    is_indexed: bool = False


@dataclass(eq=False)
class Declaration(Node):
    name: str


@dataclass(eq=False)
class Modifies(Node):
    paths: list[Expression]


@dataclass(eq=False)
class Function(Declaration):
    """Its span is `fn` and its name. A trait's methods have no body."""

    parameters: list[Parameter]
    result: Expression | None
    clauses: list[Clause] = field(default_factory=list)
    modifies: list[Modifies] = field(default_factory=list)
    bounds: list[Parameter] = field(default_factory=list)
    """`where T: Trait`."""
    errors: list[Expression] = field(default_factory=list)
    body: Block | None = None
    is_public: bool = False
    is_inline: bool = False
    is_comptime: bool = False
    call_kind: CallKind | None = None


@dataclass(eq=False)
class TypeDeclaration(Declaration):
    generics: list[Parameter]


@dataclass(eq=False)
class Struct(TypeDeclaration):
    fields: list[Parameter]


@dataclass(eq=False)
class Case(Declaration):
    payload: list[Parameter]
    value: Expression | None


@dataclass(eq=False)
class Enumeration(TypeDeclaration):
    representation: Expression | None
    cases: list[Case]


@dataclass(eq=False)
class BitRange(Declaration):
    type: Expression
    offset: int | None
    width: int | None


@dataclass(eq=False)
class Bitfield(TypeDeclaration):
    representation: Expression
    fields: list[BitRange]


@dataclass(eq=False)
class Alias(TypeDeclaration):
    type: Expression


@dataclass(eq=False)
class Resource(TypeDeclaration):
    carrier: Expression


@dataclass(eq=False)
class ErrorDeclaration(Declaration):
    fields: list[Parameter]


@dataclass(eq=False)
class LogDeclaration(Declaration):
    fields: list[Parameter]
    metadata: list[Node]


@dataclass(eq=False)
class Trait(Declaration):
    is_extern: bool
    methods: list[Function]
    ghost_blocks: list[Block]


@dataclass(eq=False)
class Impl(Node):
    trait: Expression
    target: Expression
    methods: list[Function]


@dataclass(eq=False)
class Contract(Declaration):
    """Its span is `contract` and its name."""

    items: list[Node]


def root_of(place: Expression) -> Expression:
    """The `m` of `m[k].f`."""
    while isinstance(place, Member | Index):
        place = place.owner
    return place


def names_in(node: Node) -> set[str]:
    return {part.name for part in node.walk() if isinstance(part, Name)}


def assignment_targets(node: Node) -> list[Expression]:
    """Every place that something in `node` writes to. A labelled `switch` writes to its subject."""
    targets = []
    for part in node.walk():
        if isinstance(part, Assignment | Havoc):
            targets.append(part.target)
        elif isinstance(part, Switch) and part.label and isinstance(part.subject, Name):
            targets.append(part.subject)
    return targets


def assigned_names(node: Node) -> set[str]:
    """The variables that `node` changes, in whole or in part."""
    return {root.name for root in map(root_of, assignment_targets(node)) if isinstance(root, Name)}
