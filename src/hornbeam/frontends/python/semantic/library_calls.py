"""Calls of the standard library whose stubs say too little, since they fill containers or call back."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from hornbeam.frontends.python.semantic import effects
from hornbeam.frontends.python.semantic.annotations import ARRAY
from hornbeam.frontends.python.semantic.arguments import Argument, Spread
from hornbeam.frontends.python.semantic.cells import Flag
from hornbeam.frontends.python.semantic.effects import words
from hornbeam.frontends.python.semantic.facts import Call
from hornbeam.frontends.python.semantic.joins import is_unknown
from hornbeam.frontends.python.semantic.library_values import ARRAY_MAKERS
from hornbeam.frontends.python.semantic.operators import Operators, class_name
from hornbeam.frontends.python.semantic.shaped_calls import ShapedCalls
from hornbeam.frontends.python.semantic.trees import walk
from hornbeam.frontends.python.semantic.types import (
    NEVER,
    NONE,
    UNKNOWN,
    ClassObject,
    FunctionType,
    Instance,
    LibraryFunction,
    TupleType,
    Type,
    Unknown,
    allows_none,
    members,
    without_none,
)

_ADDING_ONE = words("append appendleft add insert")
_ADDING_MANY = words("extend extendleft update symmetric_difference_update subtract")
_PUSHING = words("heapq.heappush heapq.heappushpop heapq.heapreplace") | words(
    "insort insort_left insort_right", "bisect"
)
_COPYING = words("list set frozenset tuple", "builtins")


class LibraryCalls:
    def __init__(self, operators: Operators) -> None:
        self.operators, self.stub_calls, self.inference = operators, operators.stub_calls, operators.inference
        self.flows, self.solver, self.classes = operators.flows, operators.solver, operators.classes
        self.instance, self.iterated = operators.instance, operators.inference.iterated
        self.shaped = ShapedCalls(operators)
        rules: dict[frozenset[str], Callable[[Call], Type | None]] = {
            _COPYING: self._copy,
            _PUSHING: self._push,
            ARRAY_MAKERS: lambda call: self.instance(ARRAY),
            words("hypothesis.assume"): lambda call: self.instance("builtins.bool"),
            words("builtins.min builtins.max"): self._extreme,
            words("builtins.sorted"): self._sorted,
            words("heapq.nlargest heapq.nsmallest"): self._selection,
            words("builtins.map builtins.filter"): self._lazy_callback,
            words("bisect bisect_left bisect_right", "bisect"): self._note_search,
            words("functools.reduce"): self._note_first_step,
            words("builtins.zip"): self._zip,
            words("builtins.enumerate builtins.reversed builtins.iter"): self._iterator,
            words("builtins.next"): self._next,
            words("builtins.sum"): self._sum,
            words("builtins.dict collections.OrderedDict"): self._dict,
            words("collections.defaultdict"): self._defaultdict,
            words("builtins.pow"): self._power,
            words("builtins.memoryview"): self._view,
            words("builtins.divmod"): self._divmod,
            words("compile match search fullmatch finditer", "re"): self.shaped.regular_expression,
            words("re.split re.findall"): self.shaped.pieces,
            words("re.sub re.subn"): self.shaped.substitution,
            words("struct.unpack struct.unpack_from struct.Struct"): self.shaped.struct,
        }
        self._rules = {name: rule for names, rule in rules.items() for name in names}

    def call(self, callee: LibraryFunction | ClassObject, call: Call) -> Type:
        is_spread = any(argument.spread is not Spread.NONE for argument in call.arguments)
        receiver = callee.receiver if isinstance(callee, LibraryFunction) else None
        for argument in call.arguments:
            if argument.keyword in ("file", "cls", "stream", "extra", "category"):  # its methods are called
                self.solver.lose(argument.type)
                call.reading.runs_code |= any(not class_name(member) for member in members(argument.type))
        found = None
        if isinstance(receiver, Instance):
            found = self._method(call, receiver, is_spread)
        elif call.name in self._rules and (not is_spread or call.name in ("builtins.dict", "builtins.zip")):
            found = self._rules[call.name](call)
        elif call.name in _PUSHING or call.name == "collections.defaultdict":
            self._lose(call)
            self.solver.mark(Flag.BUSY_FACTORY, None)
        if found is not None:
            return self.flows.made(self.flows.joins.bounded(found), call.node)
        return self._by_stub(callee, call)

    def _by_stub(self, callee: LibraryFunction | ClassObject, call: Call) -> Type:
        if isinstance(callee, ClassObject):
            return self.stub_calls.construct(callee.cls, call.arguments, call.node)
        return self.stub_calls.call(callee, call.arguments, call.node)

    def _lose(self, call: Call) -> None:
        for argument in call.arguments:
            self.solver.lose(argument.type)

    def _method(self, call: Call, receiver: Instance, is_spread: bool) -> Type | None:
        home, _, name = call.name.rpartition(".")
        if home in ("re.Pattern", "re.Match", "struct.Struct") and not is_spread:
            return self.shaped.with_known_shape(call, receiver, name)
        inherits = self.classes.inherits
        is_mapping = inherits(receiver.cls, "typing.Mapping")
        if not (
            is_mapping
            or inherits(receiver.cls, "typing.MutableSequence")
            or inherits(receiver.cls, "typing.MutableSet")
        ):
            return None
        if home == "builtins.bytearray":
            return None
        if (
            is_mapping
            and name in ("update", "__init__", "subtract")
            and not inherits(receiver.cls, "collections.Counter")
        ):
            return self._update(call, receiver)
        if name in ("__setitem__", "__iadd__", "__ior__", "__ixor__", "__init__") or (
            is_spread and name in effects.CHANGING_METHODS
        ):
            self._lose(call)
            self.flows.insert(receiver, *[UNKNOWN] * (2 if is_mapping else 1))
            return None
        if is_spread:
            return None
        return self._of_mapping(call, receiver, name) if is_mapping else self._of_collection(call, receiver, name)

    def _update(self, call: Call, receiver: Instance) -> Type:
        if self.classes.is_typed_dict(receiver.cls):
            self._lose(call)
        elif call.name == "collections.defaultdict.__init__":
            self.flows.insert(receiver, *self.default_entries(call))
        else:
            self.flows.insert(receiver, *self._entries(call.arguments))
        return NONE

    def _of_collection(self, call: Call, receiver: Instance, name: str) -> Type | None:
        if name in _ADDING_ONE and call.arguments:
            self.flows.insert_argument(receiver, call.arguments[-1])
        elif name in _ADDING_MANY:
            for argument in call.arguments:
                self.flows.insert(receiver, self.iterated(argument.type))
        elif name == "sort":
            self._apply_key(call, self.iterated(receiver))
        else:
            return None
        return NONE

    def _of_mapping(self, call: Call, receiver: Instance, name: str) -> Type | None:
        given = call.arguments
        if name in _ADDING_MANY:  # of a `Counter`
            for argument in given:
                self.flows.insert(receiver, *self._counted(argument))
            return NONE
        is_record = self.classes.is_typed_dict(receiver.cls)
        if is_record and name in ("pop", "clear", "popitem"):
            self.operators.remove_key(receiver, call.constant(given[0]) if given else None)
        pair = self.flows.arguments_as(receiver, self.stub_calls.library.named("typing.Mapping"))
        if name not in ("get", "pop", "setdefault") or not given or not pair:
            return None
        default = given[1] if len(given) > 1 else Argument(NEVER if name == "pop" else NONE)
        if is_record:
            return self.flows.join(self.operators.typed_value(receiver, call.constant(given[0])), default.type)
        if name == "setdefault":
            self.flows.insert_argument(receiver, given[0], default)
            return (self.flows.arguments_as(receiver, self.stub_calls.library.named("typing.Mapping")) or pair)[1]
        return self.flows.join(pair[1], default.type)

    def _counted(self, argument: Argument) -> tuple[Type, Type]:
        if argument.keyword:
            return self.instance("builtins.str"), argument.type
        mapping = self.stub_calls.library.named("typing.Mapping")
        counts = [pair[1] for member in members(argument.type) if (pair := self.flows.arguments_as(member, mapping))]
        return self.iterated(argument.type), self.flows.unite(counts)

    def _entries(self, arguments: Sequence[Argument]) -> tuple[Type, Type]:
        keys: Type = NEVER
        values: Type = NEVER
        for argument in arguments:
            self.flows.note_entry(argument.keyword, argument.type)
            is_named = argument.keyword or argument.spread is Spread.KEYWORDS
            key, value = (
                (self.instance("builtins.str"), argument.type) if is_named else self.operators.pairs_of(argument.type)
            )
            keys, values = self.flows.join(keys, key), self.flows.join(values, value)
        return keys, values

    def _dict(self, call: Call) -> Type:
        return self.instance(call.name, *map(self.flows.plain, self._entries(call.arguments)))

    def _defaultdict(self, call: Call) -> Type:
        return self.instance(call.name, *self.default_entries(call))

    def default_entries(self, call: Call) -> tuple[Type, Type]:
        """The keys and the values of a `defaultdict` that is made with these arguments."""
        factory, *rest = call.arguments if call.positional else [Argument(NONE), *call.arguments]
        if allows_none(factory.type) or factory.spread is not Spread.NONE:
            self.solver.mark(Flag.NO_FACTORY, None)
        keys, values = self._entries(rest)
        if any(not isinstance(m, ClassObject) or m.cls.module for m in members(without_none(factory.type))) and not (
            isinstance(factory.node, ast.Lambda) and not any(isinstance(n, ast.Call) for n in walk(factory.node))
        ):
            self.solver.mark(Flag.BUSY_FACTORY, None)
        made = call.call_back(factory._replace(node=None), ())
        match factory.node:
            case ast.Call(ast.Name("type"), [ast.Constant(None)]):
                made = self.flows.join(made, NONE)
        return keys, self.flows.join(values, made)

    def _copy(self, call: Call) -> Type | None:
        if not call.arguments:
            return TupleType(()) if call.name == "builtins.tuple" else self.instance(call.name, NEVER)
        return self.instance(call.name, self.flows.plain(self.iterated(call.arguments[0].type)))

    def _push(self, call: Call) -> Type | None:
        if len(call.positional) < 2:
            self._lose(call)
            return None
        self.flows.insert_argument(call.positional[0].type, call.positional[1])
        self._apply_key(call, self.iterated(call.positional[0].type))
        return self.iterated(call.positional[0].type) if call.name.endswith(("pop", "replace")) else NONE

    def _note_search(self, call: Call) -> None:
        if len(call.positional) > 1:
            items = NEVER if call.keyword("key") else self.iterated(call.positional[0].type)
            call.reading.facts.ordered[call.node] = self.flows.join(call.positional[1].type, items)

    def _note_first_step(self, call: Call) -> None:
        """The stub hands the function to unknown code, which would hide a `None` that it is given."""
        if len(call.positional) > 1:
            function, source, *initial = call.positional
            item = self.iterated(source.type)
            call.call_back(function._replace(node=None), [initial[0].type if initial else item, item])

    def _apply_key(self, call: Call, item: Type) -> None:
        """Also notes what the call compares."""
        key = call.keyword("key")
        ranks = self.flows.join(call.call_back(key, [item]), self._got_by(call, key, item)) if key else NEVER
        call.reading.facts.ordered[call.node] = ranks if key and key.type != NONE else item

    def _got_by(self, call: Call, key: Argument, item: Type) -> Type:
        """What a key gives that is an `attrgetter` or an `itemgetter` of constants, as far as that is plain."""
        made = call.reading.facts.calls.get(key.node) if isinstance(key.node, ast.Call) else None
        found: list[Type] = []
        for part in key.node.args if made and isinstance(key.node, ast.Call) else ():
            which = part.value if isinstance(part, ast.Constant) else None
            if made and made.dispatch.library == ("operator.attrgetter",) and isinstance(which, str):
                found.append(self.operators.members.read(item, which).type)
            elif made and made.dispatch.library == ("operator.itemgetter",) and isinstance(which, int):
                tuples = [self.flows.tuple_items(member) or () for member in members(item)]
                found += [items[which] for items in tuples if which < len(items)]
        return NONE if any(map(allows_none, found)) else NEVER

    def _selection(self, call: Call) -> Type | None:
        if len(call.positional) < 2:
            return None
        item = self.flows.plain(self.iterated(call.positional[1].type))
        self._apply_key(call, item)
        return self.instance("builtins.list", item)

    def _extreme(self, call: Call) -> Type | None:
        given = call.positional
        item = self.iterated(given[0].type) if len(given) == 1 else self.flows.unite(each.type for each in given)
        self._apply_key(call, item)
        default = call.keyword("default")
        return self.flows.join(self.flows.plain(item), default.type if default else NEVER)

    def _sorted(self, call: Call) -> Type | None:
        if not call.positional:
            return None
        item = self.flows.plain(self.iterated(call.positional[0].type))
        self._apply_key(call, item)
        return self.instance("builtins.list", item)

    def _lazy_callback(self, call: Call) -> Type | None:
        if len(call.positional) < 2:
            return None
        function, *sources = call.positional
        items = [self.iterated(source.type) for source in sources]
        result = call.call_back(function, items)
        if call.name == "builtins.map":
            return self.instance(call.name, result)
        return self.instance(call.name, without_none(items[0]) if _rejects_none(function) else items[0])

    def _zip(self, call: Call) -> Type:
        items = [self.iterated(argument.type) for argument in call.positional]
        if any(argument.spread is not Spread.NONE for argument in call.arguments):
            return self.instance(call.name, self.instance("builtins.tuple", self.flows.unite(items)))
        return self.instance(call.name, TupleType(tuple(items)))

    def _iterator(self, call: Call) -> Type | None:
        if not call.positional or (call.name == "builtins.iter" and len(call.arguments) > 1):
            return None
        source = call.positional[0].type
        is_own = any(isinstance(member, Instance) and member.cls.module for member in members(source))
        if is_own and call.name != "builtins.enumerate":
            special = "__iter__" if call.name == "builtins.iter" else "__reversed__"
            if all(isinstance(m, Instance) and self.classes.definition(m.cls, special) for m in members(source)):
                return self.flows.unite(self.inference.method_result(member, special) for member in members(source))
        return self.instance(
            call.name if call.name == "builtins.enumerate" else "typing.Iterator", self.iterated(source)
        )

    def _next(self, call: Call) -> Type | None:
        if not call.arguments:
            return None
        iterator, *default = call.arguments
        return self.flows.unite([self.inference.next_of(iterator.type), *(each.type for each in default)])

    def _sum(self, call: Call) -> Type | None:
        if not call.arguments:
            return None
        terms = self.flows.unite([self.iterated(call.arguments[0].type), *(a.type for a in call.arguments[1:])])
        names = {class_name(member) for member in members(without_none(terms))}
        if names <= {"builtins.bool", "builtins.int", "builtins.float"}:
            return self.instance("builtins.float" if "builtins.float" in names else "builtins.int")
        self.solver.lose(terms)
        return terms if is_unknown(terms) else Unknown("`sum` is given values that are not plain numbers")

    def _divmod(self, call: Call) -> Type:
        operands = without_none(self.flows.unite(argument.type for argument in call.arguments))
        names = set(map(class_name, members(operands)))
        if not names <= {"builtins.bool", "builtins.int", "builtins.float"}:
            return TupleType((operands if is_unknown(operands) else UNKNOWN,) * 2)
        return TupleType((self.instance("builtins.float" if "builtins.float" in names else "builtins.int"),) * 2)

    def _view(self, call: Call) -> Type | None:
        sources = {class_name(member) for argument in call.arguments for member in members(argument.type)}
        is_bytes = sources <= {"builtins.bytes", "builtins.bytearray"}
        return self.instance(call.name, self.instance("builtins.int")) if is_bytes else None

    def _power(self, call: Call) -> Type:
        names = {class_name(member) for argument in call.arguments for member in members(argument.type)}
        integer = self.instance("builtins.int")
        if not names <= {"builtins.bool", "builtins.int"} or len(call.positional) < 2:
            return Unknown("`pow` is given values that are not plain integers")
        exponent = call.constant(call.positional[1])
        is_whole = len(call.arguments) == 3 or (exponent and isinstance(exponent.value, int) and exponent.value >= 0)
        return integer if is_whole else self.flows.join(integer, self.instance("builtins.float"))


def may_call_back(call: Call) -> bool:
    """Whether an inert function may yet run code of the project's, through a callback or an iterator."""
    for argument in call.arguments:
        for member in members(argument.type):
            if isinstance(member, FunctionType) or (argument.keyword == "key" and member != NONE):
                return True
            if call.name in effects.READING_FUNCTIONS and call.name not in _ONLY_LOOKING and is_lazy(member):
                return not isinstance(argument.node, ast.GeneratorExp)
    return call.name in ("builtins.next", "builtins.map", "builtins.filter")


_ONLY_LOOKING = words("isinstance len print repr str bool str.format", "builtins")
_EAGER_CLASSES = words("str bytes bytearray list tuple set frozenset dict range int float bool memoryview", "builtins")


def _rejects_none(test: Argument) -> bool:
    """Whether `filter` with this test lets no `None` through."""
    match test.node:
        case ast.Lambda(
            ast.arguments(args=[parameter], posonlyargs=[]),
            ast.Name(name) | ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None)]),
        ):
            return name == parameter.arg
    return test.type == NONE or (isinstance(test.type, ClassObject) and test.type.cls.name == "builtins.bool")


def is_lazy(member: Type) -> bool:
    """Whether iterating such a value may run code."""
    name = class_name(member)
    return member != NONE and name not in _EAGER_CLASSES and not name.startswith(("collections.", "_collections_abc."))
