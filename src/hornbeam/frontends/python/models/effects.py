"""Which parts of the standard library can run or change nothing of the project's."""

from __future__ import annotations

from hornbeam.frontends.python.models.model import Access

_LOOKING = frozenset({
    "builtins.print", "builtins.repr", "builtins.ascii", "builtins.str", "builtins.format", "builtins.hash",
    "builtins.id", "builtins.type", "builtins.isinstance", "builtins.issubclass", "builtins.callable",
    "builtins.bool", "builtins.str.format", "warnings.warn", "pprint.pformat", "pprint.pprint",
})  # fmt: skip
_LOGGING = frozenset({
    "debug", "info", "warning", "warn", "error", "exception", "critical", "log", "isEnabledFor", "getLogger",
})  # fmt: skip
_READING = frozenset({
    "builtins.abs", "builtins.all", "builtins.any", "builtins.bytearray", "builtins.bytes", "builtins.complex",
    "builtins.enumerate", "builtins.filter", "builtins.float", "builtins.frozenset", "builtins.int", "builtins.iter",
    "builtins.list", "builtins.map", "builtins.max", "builtins.min", "builtins.range", "builtins.reversed",
    "builtins.round", "builtins.set", "builtins.sorted", "builtins.tuple", "builtins.zip", "collections.deque",
    "json.dumps", "struct.pack", "struct.unpack", "struct.unpack_from", "struct.Struct.pack", "struct.Struct.unpack",
    "struct.Struct.unpack_from", "random.choices", "collections.Counter",
})  # fmt: skip
_READING_MODULES = (
    "base64.", "binascii.", "builtins.int.", "builtins.float.", "builtins.str.", "builtins.bytes.", "hashlib.",
    "math.", "os.path.", "re.", "statistics.", "string.", "textwrap.", "unicodedata.", "urllib.parse.", "zlib.",
)  # fmt: skip
_KEEPING = frozenset({
    "builtins.dict", "builtins.dict.fromkeys", "builtins.memoryview", "builtins.slice", "builtins.sum",
    "collections.OrderedDict", "copy.copy", "types.MappingProxyType",
})  # fmt: skip
_KEEPING_MODULES = ("itertools.",)
_STORING = frozenset({
    "builtins.object", "builtins.object.__init__", "builtins.object.__new__",
    "builtins.super", "builtins.property", "builtins.staticmethod",
    "builtins.classmethod", "collections.defaultdict", "contextlib.suppress", "contextlib.nullcontext",
    "functools.partial", "functools.wraps", "functools.cache", "functools.lru_cache", "functools.cmp_to_key",
    "operator.itemgetter", "operator.attrgetter", "types.SimpleNamespace", "dataclasses.field",
})  # fmt: skip

_RUNNING_MODULES = (
    "asyncio.", "atexit.", "bdb.", "code.", "codeop.", "concurrent.", "ctypes.", "doctest.", "gc.", "importlib.",
    "inspect.", "marshal.", "multiprocessing.", "pdb.", "pickle.", "pkgutil.", "pydoc.", "runpy.", "signal.", "sys._",
    "threading.", "timeit.", "tkinter.", "turtle.", "unittest.", "os.kill", "os.fork", "logging.config.",
    "builtins.eval", "builtins.exec", "builtins.breakpoint", "builtins.__import__", "builtins.locals",
    "builtins.globals", "builtins.vars",
)  # fmt: skip
"""These can get at the project's code or its variables without being handed anything."""

_INERT_CLASSES = frozenset({
    "builtins.complex", "builtins.ellipsis", "re.Pattern", "re.Match", "re.RegexFlag", "struct.Struct",
    "decimal.Decimal", "fractions.Fraction", "uuid.UUID", "logging.Logger", "io.StringIO", "io.BytesIO",
    "io.TextIOWrapper", "io.BufferedReader", "io.BufferedWriter", "_io.StringIO", "_io.BytesIO", "_io.TextIOWrapper",
    "_io.BufferedReader", "_io.BufferedWriter", "contextlib.suppress", "_thread.LockType", "_thread.lock",
    "_thread.RLock", "threading.Lock", "threading.RLock", "random.Random", "os.stat_result",
})  # fmt: skip
_INERT_MODULES = ("datetime.", "pathlib.", "ipaddress.")


_IMMUTABLE_CLASSES = ("datetime.", "pathlib.", "ipaddress.", "re.Match", "re.Pattern", "uuid.UUID", "urllib.parse.")

SHARED_VARIABLES = ("sys.argv", "os.environ")
"""The library changes these containers only when it is handed them, or when it may run any code."""

ATTRIBUTE_LIMITS = {
    **{f"datetime.{cls}.month": (1, 12) for cls in ("date", "datetime")},
    **{f"datetime.{cls}.day": (1, 31) for cls in ("date", "datetime")},
    **{f"datetime.{cls}.hour": (0, 23) for cls in ("time", "datetime")},
}
"""The least and the greatest value."""


def is_immutable_class(name: str) -> bool:
    return name.startswith(_IMMUTABLE_CLASSES)


def has_plain_fields(name: str) -> bool:
    """Whether the attributes of its objects are slots, which only an assignment changes."""
    return name.startswith(("ast.", "_ast."))


def is_inert_class(name: str) -> bool:
    return name in _INERT_CLASSES or name.startswith(_INERT_MODULES)


def access_of(name: str) -> Access | None:
    """For a function that is known to change none of its arguments."""
    owner, _, last = name.rpartition(".")
    if name in _LOOKING or (owner in ("logging", "logging.Logger", "logging.LoggerAdapter") and last in _LOGGING):
        return Access.LOOKS
    if name in _READING or name.startswith(_READING_MODULES):
        return Access.READS
    return Access.KEEPS if name in _KEEPING or name.startswith(_KEEPING_MODULES) else None


def only_stores(name: str) -> bool:
    """Whether it runs nothing of its arguments, and at most keeps them for later."""
    return name in _STORING


def runs_code(name: str) -> bool:
    return name.startswith(_RUNNING_MODULES)
