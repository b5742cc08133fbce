"""What functions of the standard library do to their arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterable


def words(text: str, module: str = "") -> frozenset[str]:
    return frozenset(f"{module}.{word}" if module else word for word in text.split())


READING_METHODS = words("""
    get keys values items copy count index find rfind startswith endswith decode hex isdisjoint issubset issuperset
    union intersection difference symmetric_difference most_common elements total __contains__ __getitem__ __len__
""")
"""Methods of the builtin containers that change nothing."""

CHANGING_METHODS = words("""
    append appendleft extend extendleft insert pop popleft popitem remove clear sort reverse rotate add discard update
    setdefault move_to_end subtract difference_update intersection_update symmetric_difference_update
""")

READING_FUNCTIONS = frozenset().union(
    words("all any bool bytearray bytes dict enumerate frozenset isinstance iter len list map filter", "builtins"),
    words("max min print repr reversed set sorted str sum tuple zip", "builtins"),
    words("str.join bytes.join str.translate str.maketrans str.format bytearray.extend", "builtins"),
    words("list.extend set.update dict.update", "builtins"),
    words("bisect bisect_left bisect_right", "bisect"),
    words("random.choice itertools.chain collections.deque collections.Counter"),
)
"""They change no argument, and their results hold at most its items."""

WRITING_METHODS = words("IO.write IO.flush TextIO.write TextIO.flush BinaryIO.write BinaryIO.flush", "typing")
"""They do to a stream no more than `print(..., file=stream)` does."""

CHANGING_FUNCTIONS = frozenset().union(
    words("heapify heappop heappush heappushpop heapreplace", "heapq"),
    words("bisect.insort bisect.insort_left bisect.insort_right random.shuffle"),
)
"""They change their first argument in place, and do not keep it."""

_INERT_HOMES = frozenset().union(
    words("str bytes bytearray int float bool complex tuple list set frozenset dict range slice", "builtins"),
    words("deque defaultdict OrderedDict Counter", "collections"),
    words("Sequence MutableSequence Mapping MutableMapping AbstractSet MutableSet Collection Container", "typing"),
    words("dict_keys dict_items dict_values", "_collections_abc"),
    words("builtins.memoryview typing.KeysView typing.ItemsView typing.ValuesView types.MappingProxyType"),
    words("re.Match math cmath string unicodedata struct struct.Struct bisect os.path posixpath binascii base64"),
    words("logging.Logger logging.LoggerAdapter textwrap"),
)
_INERT_FUNCTIONS = frozenset().union(
    READING_FUNCTIONS - {"itertools.chain"},
    CHANGING_FUNCTIONS,
    words("abs ascii bin callable chr complex dir divmod float format hasattr hash hex id int issubclass", "builtins"),
    words("next oct ord pow range round slice type", "builtins"),
    words("debug info warning error exception critical log getLogger", "logging"),
    words("choices sample randint randrange random", "random"),
    words("compile match search fullmatch split findall finditer escape", "re"),
    words("match search fullmatch split findall finditer", "re.Pattern"),
    words("collections.defaultdict collections.OrderedDict json.dumps pprint.pformat pprint.pprint warnings.warn"),
    words("typing.cast hypothesis.assume"),
)


ORDERING_FUNCTIONS = words("max min sorted", "builtins")
_COMBINING_FUNCTIONS = ORDERING_FUNCTIONS | words("builtins.sum builtins.str.join builtins.bytes.join math.prod")


def combined_items(call: ast.Call, names: Iterable[str]) -> ast.expr | None:
    """The argument whose items a call of one of these functions adds, joins or orders, so that none may be `None`."""
    names = set(names)
    if names.isdisjoint(_COMBINING_FUNCTIONS) or any(keyword.arg in ("key", None) for keyword in call.keywords):
        return None
    is_iterated = len(call.args) == 1 or (len(call.args) == 2 and "builtins.sum" in names)
    return call.args[0] if is_iterated and not isinstance(call.args[0], ast.Starred) else None


def is_new_dictionary(node: ast.expr | None) -> bool:
    match node:
        case ast.Dict() | ast.DictComp() | ast.Call(ast.Name("dict") | ast.Attribute(attr="copy" | "deepcopy")):
            return True
    return False


def names_stream(function: str, call: ast.Call) -> bool:
    """For `print` and `pprint`, whether the call says where to."""
    is_second = function == "pprint.pprint" and len(call.args) > 1
    return is_second or any(keyword.arg in ("file", "stream", None) for keyword in call.keywords)


def is_inert(name: str) -> bool:
    """Whether it keeps nothing that it is given except in its result or its receiver, and calls back only what a
    parameter of a callable type is given."""
    return name in _INERT_FUNCTIONS or name.rpartition(".")[0] in _INERT_HOMES
