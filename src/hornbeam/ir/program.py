"""The one program form. It has no language in it: a frontend spells its rules out as terms and checks."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeAlias, assert_never

from hornbeam.ir.claims import WRITTEN_KINDS as WRITTEN_KINDS
from hornbeam.ir.claims import ClaimKind as ClaimKind
from hornbeam.ir.claims import ListedClaim as ListedClaim
from hornbeam.ir.claims import Place as Place
from hornbeam.ir.claims import Policy as Policy
from hornbeam.ir.claims import Site as Site
from hornbeam.ir.expressions import Field
from hornbeam.ir.integers import IntType
from hornbeam.ir.services import Service
from hornbeam.ir.surroundings import Encapsulation
from hornbeam.ir.witnesses import Trap as Trap
from hornbeam.ir.witnesses import Turn as Turn
from hornbeam.ir.witnesses import Witness as Witness
from hornbeam.ir.witnesses import Witnesses as Witnesses
from hornbeam.logic.terms import Term

RETURN = "return"
"""The label of the block that a `return` leaves."""
ABORT = -1
"""The error of a check that no handler can catch."""


@dataclass(slots=True, eq=False)
class Assign:
    target: Term
    value: Term


@dataclass(slots=True, eq=False)
class Check:
    """A claim. If execution enforces it, a failure raises `error` and it is a fact afterwards."""

    condition: Term
    site: Site | None
    error: int
    enforced: bool = True
    precondition: bool = False

    @property
    def is_trusted(self) -> bool:
        return self.precondition and not self.enforced


@dataclass(slots=True, eq=False)
class Assume:
    """True by construction, or, with a site, on the author's word."""

    condition: Term
    site: Site | None = None
    owed: bool = False
    """It is true because the claims at its site's place are: a proof that needs it stands only if they are proved."""
    if_unchanged: Term | None = None
    """At the start of a loop's body: it is true only if that loop cannot change this term. Only the prover reads it."""


@dataclass(slots=True, eq=False)
class If:
    condition: Term
    then: Body
    otherwise: Body
    is_bound: bool = False
    """It is a loop's condition. That need only be said where more than a few facts come before it."""


@dataclass(slots=True, eq=False)
class Block:
    label: str
    body: Body


@dataclass(slots=True, eq=False)
class Exit:
    """Leave the enclosing block with this label: `break`, `continue` and `return` are all this."""

    label: str


@dataclass(slots=True, eq=False)
class Loop:
    """Repeats until an `Exit`. Without a site, no invariant is sought for it."""

    body: Body
    site: Site | None
    wants_threads: bool = False
    """The author asks that its turns share threads. It means the same as if they did not."""
    claim: Site | None = field(default=None, kw_only=True)
    """That it ends. A loop with no way out makes no such claim all the same."""
    may_wait: bool = field(default=False, kw_only=True)
    """It may be meant to go on for as long as the world outside says, so it makes its claim only if that is proved."""


@dataclass(slots=True, eq=False)
class New:
    target: Term
    is_value: bool = False
    """An immutable value, which may equal any other, and not an object with an identity."""


@dataclass(slots=True, eq=False)
class Choose:
    """Give the target any value: a number, or an immutable value that holds no object. `Assume` says the rest."""

    target: Term


@dataclass(slots=True, eq=False)
class Store:
    reference: Term
    field: Field
    value: Term


@dataclass(slots=True, eq=False)
class StoreItem:
    reference: Term
    field: Field
    index: Term
    value: Term
    appends: bool = False
    """Whether the index is just past the end."""


@dataclass(slots=True, eq=False)
class Fill:
    """Replace a sequence by `value` at each `index` below `count`, all read from the heap as it was."""

    reference: Term
    field: Field
    count: Term
    index: Term
    value: Term


@dataclass(slots=True, eq=False)
class Forget:
    """One field of one object may now hold anything. An object that it holds is from outside, or among `holds`."""

    reference: Term
    field: Field
    is_items: bool
    holds: tuple[Term, ...] = ()
    reason: str = ""
    """What is not modelled, if it is for want of a model."""


HeapWrite: TypeAlias = Store | StoreItem | Fill | Forget


def writes_items(write: HeapWrite) -> bool:
    return write.is_items if isinstance(write, Forget) else not isinstance(write, Store)


@dataclass(slots=True, eq=False)
class Call:
    target: Term | None
    callee: str
    arguments: tuple[Term, ...]
    site: Site


@dataclass(slots=True, eq=False)
class Unknown:
    """Something that is not modelled. It gives its targets any values, and what it is `handed` escapes.

    It may change the `writes` fields (None: all mutable ones) of every object that has escaped or came from outside.
    """

    targets: tuple[Term, ...]
    reason: str
    line: int
    handed: tuple[Term, ...] = ()
    writes: frozenset[Field] | None = frozenset()
    raises: bool = False
    harmless: bool = False
    """A run may go on past it, as long as it does not look at the targets."""
    is_call: bool = False
    may_call: tuple[str, ...] = ()
    """It may also change whatever these functions can, as a comparison may through an object's own method."""
    may_read: bool = False
    """Although it changes little or nothing, it may run code that reads any object."""
    callee: str = ""
    """The function whose result its target is."""
    summary: Call | None = None
    """The call that this stands for, if its results can be had from a summary relation."""
    advice: str = ""
    """What to write to make this known. The reason of a claim that it leaves open ends with it."""
    service: Service | None = None
    """If any, a run gets the one target from it, with what is `handed` as its operands."""


@dataclass(slots=True, eq=False)
class Recall:
    """On the frontend's word, `theirs` are what `ours` are at the head of the enclosing loop in some other run.

    That run is this one up to where the unknown `parting` was made.
    """

    ours: tuple[Term, ...]
    theirs: tuple[Term, ...]
    parting: Term


@dataclass(slots=True, eq=False)
class Try:
    """An error in `body` runs `handler` with its number in `code`. One that meets `stray` can strike anywhere."""

    body: Body
    code: Term
    handler: Body
    stray: Term | None = None


@dataclass(slots=True, eq=False)
class Raise:
    code: Term
    site: Site | None = None
    """For machine code to report: its text is `Name: message`."""


@dataclass(slots=True, eq=False)
class Show:
    """Output. Each `{}` takes a number or a Boolean, and each `{:text}` a sequence with the field `bytes`."""

    template: str
    values: tuple[Term, ...]
    to_errors: bool = False


@dataclass(slots=True, eq=False)
class Mark:
    """The start of a source statement."""

    line: int


Statement: TypeAlias = (
    Assign
    | Check
    | Assume
    | If
    | Block
    | Exit
    | Loop
    | New
    | Choose
    | Store
    | StoreItem
    | Fill
    | Forget
    | Call
    | Unknown
    | Recall
    | Try
    | Raise
    | Show
    | Mark
)
Body: TypeAlias = list[Statement]


class ShapeKind(StrEnum):
    INT = "int"
    BOOL = "bool"
    SEQUENCE = "sequence"
    RECORD = "record"
    OPTIONAL = "optional"
    MAP = "map"
    OPAQUE = "opaque"


class Shape(NamedTuple):
    """The values that a parameter can take, so that inputs can be made for it and printed."""

    kind: ShapeKind
    parts: tuple[tuple[Field, Shape], ...] = ()
    """A record's fields; a sequence's length and items, then a column for each field of
    the items if it is a table; an optional's content, which a named field boxes; a map's keys and cells."""
    low: int | None = None
    high: int | None = None
    label: Any = None
    """For the frontend, to print the value by."""


class Object:
    """A value on the heap, by field name. A sequence of items is a list."""

    __slots__ = ("fields",)

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields


@dataclass(slots=True, eq=False)
class Function:
    key: str
    name: str
    line: int
    parameters: tuple[Term, ...] = ()
    shapes: tuple[Shape, ...] = ()
    requires: Body = field(default_factory=list)
    """Runs first. Its preconditions are assumed here and claimed at each call."""
    body: Body = field(default_factory=list)
    result: Term | None = None
    result_shape: Shape = Shape(ShapeKind.OPAQUE)
    claims: tuple[ListedClaim, ...] | None = None
    """Those that the syntax makes. A check with a site is a claim too, listed or not, and so is a callee's
    precondition. A claim is proved only if it has a check, and all of its checks are proved."""
    spell_call: Callable[[Sequence[Any]], str | None] | None = None
    """Source text that calls the function on these inputs. Without it, nothing here is refuted."""
    never_assigned: tuple[str, ...] = ()
    """Locals that are declared, and that no statement gives a value."""
    integer_types: Mapping[Term, IntType] = field(default_factory=dict)
    """Of the locals that have a fixed width. The table of knowns shows that each value given to one fits."""
    policy: Policy = Policy()
    is_runnable: bool = True
    """False if its IR only bounds what it does. Its counterexamples then come from the program's `witnesses`."""
    gives_nothing: bool = False
    """Whether its result is always the same, as `None` is."""
    is_opaque: bool = False
    """A call meets its preconditions, but may run its body later or not at all, as with a generator or a cache."""
    variant_of: str = ""
    """For a form made for machine code, the key of the function that it was made from."""
    hidden_writes: tuple[tuple[int, Field], ...] | None = None
    """Set for library code that is only run. The prover never looks inside it, and takes a call to raise nothing
    and to change only these items of the parameters at these positions."""

    @property
    def unchecked(self) -> list[ListedClaim]:
        """The listed claims that have no check, and so cannot be proved."""
        if not self.claims:
            return []
        checked = {s.site.claim for s in walk(self.requires, self.body) if isinstance(s, Check) and s.site}
        return [listed for listed in self.claims if listed.site.claim not in checked]


class Surroundings(Protocol):
    """The whole project. One object serves all of its files."""

    def holds(self, key: str) -> bool:
        """A file may have other functions too, which call only one another and are proved on their own."""

    def function(self, key: str) -> Function: ...

    def callers(self, key: str) -> Sequence[str] | None:
        """For an internal function, those that hold its calls. None unless every run of it starts at such a `Call`."""

    def subjects(self, key: str) -> Mapping[Term, Encapsulation]:
        """The parameters of a function that are finished objects of a class that may have an invariant."""


class Program(Protocol):
    """What a frontend gives for one file."""

    def keys(self) -> Sequence[str]:
        """The file's own functions."""

    @property
    def tests(self) -> Sequence[str]:
        """Functions without parameters that may be run for the states they reach."""

    @property
    def witnesses(self) -> Witnesses | None:
        """With these, counterexamples come from them alone. Without, they come from the IR's interpreter."""

    @property
    def surroundings(self) -> Surroundings | None:
        """With these, a claim may rest on what callers pass, what callees return, and what classes keep true."""

    def fingerprint(self) -> str | None:
        """A digest of all that the file's verdicts depend on, or None if they must not be cached.

        It is asked first, and on a hit nothing else is. So neither it nor opening the file should parse or lower.
        """

    def function(self, key: str) -> Function:
        """Also those of other files that a `Call` names."""

    def spell(self, term: Term) -> str:
        """An expression in the language's own words."""

    @property
    def lines(self) -> Sequence[str]: ...

    @property
    def ignored_lines(self) -> frozenset[int]: ...


class SourceError(Exception):
    """A file cannot be read, parsed or typed."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message, line, column)
        self.message, self.line, self.column = message, line, column


class CompileError(SourceError):
    """A file parses, and breaks a rule of its language."""


_WITH_BODIES = (If, Block, Loop, Try)


def children(statement: Statement) -> tuple[Body, ...]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    if isinstance(statement, Try):
        return statement.body, statement.handler
    return (statement.body,) if isinstance(statement, (Block, Loop)) else ()


def with_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    if not isinstance(statement, _WITH_BODIES):
        return statement
    if isinstance(statement, If):  # the back end has kinds of its own
        return type(statement)(
            statement.condition, change(statement.then), change(statement.otherwise), statement.is_bound
        )
    if isinstance(statement, Try):
        return replace(statement, body=change(statement.body), handler=change(statement.handler))
    return replace(statement, body=change(statement.body))


def expanded(body: Body, change: Callable[[Statement], Body]) -> Body:
    """With each statement, however deep, replaced by others. The inner ones come first."""
    inner = (with_bodies(statement, lambda nested: expanded(nested, change)) for statement in body)
    return [new for statement in inner for new in change(statement)]


def is_scan(statement: Statement) -> bool:
    """A block that is one loop without a site, which leaves only through that block. It sets nothing that is named."""
    return isinstance(statement, Block) and [type(s) is Loop and s.site is None for s in statement.body] == [True]


def walk(*bodies: Body) -> Iterator[Statement]:
    """Every statement, in source order."""
    stack = [statement for body in reversed(bodies) for statement in reversed(body)]
    while stack:
        statement = stack.pop()
        yield statement
        if isinstance(statement, _WITH_BODIES):
            for body in reversed(children(statement)):
                stack += body[::-1]


def operands(statement: Statement) -> tuple[Term, ...]:
    """The terms that a statement holds, but for its targets and what is in its bodies."""
    match statement:
        case Assign():
            return (statement.value,)
        case Check() | If():
            return (statement.condition,)
        case Assume(condition, if_unchanged=watched):
            return (condition,) if watched is None else (condition, watched)
        case Store():
            return statement.reference, statement.value
        case StoreItem():
            return statement.reference, statement.index, statement.value
        case Fill():
            return statement.reference, statement.count, statement.index, statement.value
        case Forget():
            return statement.reference, *statement.holds
        case Call():
            return statement.arguments
        case Unknown():
            return statement.handed
        case Recall():
            return *statement.ours, *statement.theirs, statement.parting
        case Try(_, code, _, stray):
            return (code,) if stray is None else (code, stray)
        case Raise():
            return (statement.code,)
        case Show():
            return statement.values
        case Block() | Exit() | Loop() | New() | Choose() | Mark():
            return ()
    assert_never(statement)


def assigned(statement: Statement) -> tuple[Term, ...]:
    if isinstance(statement, (Assign, New, Choose, Call)):
        return () if statement.target is None else (statement.target,)
    return (
        statement.targets if isinstance(statement, Unknown) else (statement.code,) if isinstance(statement, Try) else ()
    )


def callees(*bodies: Body) -> list[str]:
    return list(dict.fromkeys(statement.callee for statement in walk(*bodies) if isinstance(statement, Call)))


def reachable(
    functions: Callable[[str], Function], *keys: str, among: Container[str] | None = None
) -> dict[str, Function]:
    found: dict[str, Function] = {}
    for key in (pending := list(keys)):
        if key not in found and (among is None or key in among):
            found[key] = function = functions(key)
            pending += callees(function.requires, function.body)
    return found
