"""What the analysed files do to one another's names. It is small, so each worker gets a copy."""

from __future__ import annotations

import ast
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from hornbeam.frontends.python.scopes import Definition, Scope
from hornbeam.frontends.text import read_bytes
from hornbeam.ir.program import SourceError


def parse(path: Path) -> tuple[ast.Module, list[str]]:
    try:
        data = read_bytes(path)
        with warnings.catch_warnings(action="ignore"):
            limit = sys.getrecursionlimit()
            sys.setrecursionlimit(min(limit, 3000))  # the parser recurses in C, scaled by this limit
            try:
                tree = ast.parse(data)
            finally:
                sys.setrecursionlimit(limit)
        return tree, decode_source(data).split("\n")
    except SyntaxError as error:
        raise SourceError(error.msg, error.lineno or 1, error.offset or 1) from None
    except (RecursionError, MemoryError):
        raise SourceError("the code nests deeper than Python's own parser allows") from None
    except ValueError as error:
        raise SourceError(str(error)) from None


class FileFacts(NamedTuple):
    stored: frozenset[str] = frozenset()
    """Attributes assigned or deleted on `self`."""
    rebound: frozenset[str] = frozenset()
    """Attributes assigned or deleted on anything else, which might be a module or a class."""
    reached: frozenset[str] = frozenset()
    """Private names imported or read as attributes."""
    classes: tuple[tuple[str, tuple[str, ...], frozenset[str]], ...] = ()
    """Each class's name, the last names of its bases, and what its body defines."""
    functions: int = 0


def scan(path: Path) -> FileFacts:
    try:
        tree, _ = parse(path)
    except SourceError:
        return FileFacts()  # reported when the file's own turn comes
    stored: set[str] = set()
    rebound: set[str] = set()
    reached, classes = set(), []
    aliases, functions = {}, 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            if not isinstance(node.ctx, ast.Load):
                (stored if isinstance(node.value, ast.Name) and node.value.id == "self" else rebound).add(node.attr)
            elif node.attr.startswith("_"):
                reached.add(node.attr)
        elif isinstance(node, ast.alias):
            reached.add(node.name)
            aliases[node.asname] = node.name
        elif isinstance(node, Definition):
            functions += 1
        elif isinstance(node, ast.ClassDef):
            classes.append(node)
        elif isinstance(node, ast.Call) and _last_name(node.func) in ("setattr", "delattr", "object", "patch"):
            texts = [arg.value for arg in node.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
            rebound.update(text.rpartition(".")[2] for text in texts)
    described = tuple(
        (node.name, tuple(aliases.get(n, n) for n in map(_last_name, node.bases)), frozenset(Scope(node.body).bindings))
        for node in classes
    )
    private = frozenset(name for name in reached if name.startswith("_"))
    return FileFacts(frozenset(stored), frozenset(rebound), private, described, functions)


def _last_name(node: ast.expr) -> str:
    """The name that an expression ends in, or "?" if it is computed."""
    if isinstance(node, ast.Subscript):
        return _last_name(node.value)
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else "?"


class Index:
    def __init__(self, files: Iterable[tuple[Path, FileFacts]]) -> None:
        self.paths: set[Path] = set()
        self.stored: set[str] = set()
        self.rebound: set[str] = set()
        self.reached: set[str] = set()
        self._subclasses: defaultdict[str, list[tuple[str, tuple[str, ...], frozenset[str]]]] = defaultdict(list)
        self._defined: defaultdict[str, set[str]] = defaultdict(set)
        packages = set()
        for path, facts in files:
            self.paths.add(path.resolve())
            self.stored |= facts.stored
            self.rebound |= facts.rebound
            self.reached |= facts.reached
            for described in facts.classes:
                self._defined[described[0]] |= described[2]
                for base in described[1]:
                    self._subclasses[base].append(described)
            if path.name == "__init__.py" and not (path.resolve().parent.parent / "__init__.py").exists():
                packages.add(path.resolve().parent)
        counts = Counter(package.name for package in packages)
        self._roots = {package.name: package.parent for package in packages if counts[package.name] == 1}

    def overridden(self, class_name: str) -> set[str]:
        """What may be defined anew below a class, by a subclass or by another base of one. Classes go by name."""
        found: set[str] = set()
        family = [class_name]
        for name in family:
            for subclass, bases, defined in self._subclasses.get(name, ()):
                found |= defined
                found.update(*(self._defined.get(base, ()) for base in bases if base not in family))
                family += [subclass] if subclass not in family else []
        for _, _, defined in self._subclasses.get("?", ()):
            found |= defined
        return found

    def find_module(self, importer: Path, dotted: str, level: int) -> Path | None:
        """The analysed file that an import means, if there is no doubt about it."""
        first = dotted.partition(".")[0]
        if level:
            roots = list(importer.parents)[level - 1 : level]
        elif first in sys.builtin_module_names:
            roots = []
        else:
            roots = [next(folder for folder in importer.parents if not (folder / "__init__.py").exists())]
            roots += [self._roots[first]] if first in self._roots and first not in sys.stdlib_module_names else []
        for root in roots:
            base = root.joinpath(*dotted.split("."))
            for candidate in (base / "__init__.py", base.parent / f"{base.name}.py"):
                if candidate in self.paths:
                    return candidate
        return None
