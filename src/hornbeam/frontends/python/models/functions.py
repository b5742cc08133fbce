"""Functions of the builtins and the standard library, and the methods of containers that need no code of their own."""

from __future__ import annotations

from hornbeam.frontends.python.models.model import Access, Model
from hornbeam.ir.program import ClaimKind

_SAME_LENGTH = "len(self) == before(len(self))"
_SHORTER = "len(self) == before(len(self)) - 1"
_BISECT = Model(
    "a, x, lo=0, hi=None",
    ("result >= lo", "hi is not None or result <= max(lo, len(a))", "hi is None or hi < 0 or result <= max(lo, hi)"),
)
_INSORT = Model("self, x, lo=0, hi=None", ("len(self) == before(len(self)) + 1",), changes="self")
_FEWEST = Model("n, iterable", ("len(result) == min(max(n, 0), len(iterable))",), is_new=True)
_DIGITS = Model("number", ("len(result) >= 3",), access=Access.LOOKS)
_NOT_EMPTY = (ClaimKind.EMPTY, "len(self) > 0")
_AVERAGE = Model("self", (), _NOT_EMPTY)
_SOME_TEXT = Model("path", ("len(result) > 0",))

FUNCTIONS = {
    # Numbers
    **dict.fromkeys(["builtins.hex", "builtins.bin", "builtins.oct"], _DIGITS),
    "builtins.int.bit_length": Model(
        "self", ("result >= 0", "(result == 0) == (self == 0)", "self < 0 or result <= self")
    ),
    "builtins.int.bit_count": Model("self", ("result >= 0", "(result == 0) == (self == 0)")),
    "builtins.int.to_bytes": Model("self, length=1, byteorder='big', *, signed=False", ("len(result) == length",)),
    "builtins.int.from_bytes": Model("bytes, byteorder='big', *, signed=False", ("signed or result >= 0",)),
    "math.gcd": Model(
        "a, b",
        ("result >= 0", "(result == 0) == (a == 0 and b == 0)", "a <= 0 or result <= a", "b <= 0 or result <= b"),
    ),
    "math.lcm": Model("a, b", ("result >= 0", "(result == 0) == (a == 0 or b == 0)")),
    "math.isqrt": Model("n", ("0 <= result <= n", "result * result <= n < (result + 1) * (result + 1)")),
    "math.factorial": Model("n", ("result >= 1",)),
    "math.comb": Model("n, k", ("result >= 0", "(result > 0) == (k <= n)")),
    "math.floor": Model("x", ("result <= x < result + 1",)),
    "math.ceil": Model("x", ("result - 1 < x <= result",)),
    # Sequences
    "list.index": Model(
        "self, value, start=0, stop=None",
        ("0 <= result < len(self)", "result >= start", "value in self"),
        (ClaimKind.VALUE, "start == 0 and stop is None and value in self"),
    ),
    "list.count": Model("self, value", ("0 <= result <= len(self)", "(result > 0) == (value in self)")),
    "list.remove": Model("self, value", (_SHORTER,), (ClaimKind.VALUE, "value in self"), changes="self"),
    "deque.rotate": Model("self, n=1", (_SAME_LENGTH,), changes="self"),
    **dict.fromkeys(
        ["deque.extend", "deque.extendleft"], Model("self, items", ("len(self) >= before(len(self))",), changes="self")
    ),
    **dict.fromkeys(["bisect.bisect", "bisect.bisect_left", "bisect.bisect_right"], _BISECT),
    **dict.fromkeys(["bisect.insort", "bisect.insort_left", "bisect.insort_right"], _INSORT),
    **dict.fromkeys(["heapq.nsmallest", "heapq.nlargest"], _FEWEST),
    "heapq.heapify": Model("self", (_SAME_LENGTH,), changes="self"),
    "heapq.heappush": Model("self, item", ("len(self) == before(len(self)) + 1",), changes="self"),
    "heapq.heappop": Model("self", (_SHORTER,), _NOT_EMPTY, changes="self"),
    "heapq.heappushpop": Model("self, item", (_SAME_LENGTH,), changes="self", access=Access.KEEPS),
    "heapq.heapreplace": Model("self, item", (_SAME_LENGTH,), _NOT_EMPTY, changes="self"),
    **dict.fromkeys(["statistics.mean", "statistics.fmean", "statistics.median"], _AVERAGE),
    # Sets and mappings
    "set.pop": Model("self", (_SHORTER,), _NOT_EMPTY, changes="self"),
    "set.difference": Model("self, other", ("len(result) <= len(self)",), is_new=True),
    "set.intersection": Model("self, other", ("len(result) <= len(self)",), is_new=True),
    "set.union": Model("self, other", ("len(result) >= len(self)",), is_new=True),
    **dict.fromkeys(["set.issubset", "set.issuperset", "set.isdisjoint"], Model("self, other")),
    "dict.popitem": Model("self, last=True", (_SHORTER,), _NOT_EMPTY, changes="self"),
    "dict.most_common": Model(
        "self, n=None", ("len(result) == (len(self) if n is None else min(max(n, 0), len(self)))",), is_new=True
    ),
    "dict.total": Model("self"),
    "dict.elements": Model("self"),
    # Chance
    "random.choice": Model("self", (), _NOT_EMPTY),
    "random.shuffle": Model("self", (_SAME_LENGTH,), changes="self"),
    "random.sample": Model("population, k", ("len(result) == k",), is_new=True),
    "random.randint": Model("a, b", ("a <= result <= b",)),
    "random.randrange": Model("start, stop=None", ("0 <= result < start if stop is None else start <= result < stop",)),
    "random.getrandbits": Model("k", ("result >= 0",)),
    "random.random": Model("", ("0 <= result < 1",)),
    # Dates
    **dict.fromkeys(["datetime.date.weekday", "datetime.datetime.weekday"], Model("self", ("0 <= result <= 6",))),
    **dict.fromkeys(["datetime.date.isoweekday", "datetime.datetime.isoweekday"], Model("self", ("1 <= result <= 7",))),
    # Text
    "builtins.memoryview": Model("bytes", ("len(result) == len(bytes)",), access=Access.KEEPS),
    "re.split": Model("pattern, string, maxsplit=0, flags=0", ("len(result) >= 1",), is_new=True),
    "re.Pattern.split": Model("self, string, maxsplit=0", ("len(result) >= 1",), is_new=True),
    "re.findall": Model("pattern, string, flags=0", is_new=True),
    "re.Pattern.findall": Model("self, string", is_new=True),
    "re.escape": Model("pattern", ("len(result) >= len(pattern)",)),
    "struct.calcsize": Model("format", ("result >= 0",)),
    "unicodedata.category": Model("character", ("len(result) == 2",)),
    "unicodedata.combining": Model("character", ("0 <= result <= 255",)),
    "unicodedata.east_asian_width": Model("character", ("1 <= len(result) <= 2",)),
    "unicodedata.normalize": Model("form, text", ("(len(result) > 0) == (len(text) > 0)",)),
    "os.path.splitext": Model("path", ("len(result[0]) + len(result[1]) == len(path)",)),
    "os.path.basename": Model("path", ("len(result) <= len(path)",)),
    "os.path.dirname": Model("path", ("len(result) <= len(path)",)),
    **dict.fromkeys(["os.path.normpath", "os.path.abspath"], _SOME_TEXT),
    "textwrap.wrap": Model("text, width=70", is_new=True),
    "shlex.split": Model("s", is_new=True),
}
"""`list.` stands for every sequence, `dict.` for every mapping and `set.` for every set."""
