"""The names that a file of typeshed defines, for this version of Python and this platform.

A project uses a few dozen of the thousands of definitions in the stubs that it touches, and parsing them all would take
longer than reading a small project. All stubs have one layout, in which indentation alone shows where a statement
starts. So a file is only cut into statements, and each is parsed when its name is first looked up.
"""

from __future__ import annotations

import ast
import operator
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

_INDENT = "    "
_HEAD = re.compile(
    r"\s*(?:(?P<keyword>if|elif|else|from|import)\b|(?P<decorator>@)|(?:async )?def (?P<function>\w+)"
    r"|class (?P<class>\w+)|(?P<variable>\w+)\s*(?:[:=]|\+=))"
)
_UP_TO_COLON = re.compile(r"(?:[^:#]|#.*)*+:")
_LONG_STRING = re.compile(r'""".*?"""', re.DOTALL)  # its lines are not indented, and no type depends on its text
_RELATIONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip


class Imported(NamedTuple):
    module: str
    name: str | None
    """None if the module itself is bound."""
    is_exported: bool


class Definition:
    """The statements that define one name: several for an overloaded function or a property with a setter."""

    def __init__(self, indent: str, is_class: bool) -> None:
        self.texts: list[str] = []
        self._indent, self._is_class = indent, is_class

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """A class comes without its body, unless it is a named tuple, whose fields have an order."""
        texts = self.texts
        if self._is_class:
            heading, _ = _split_at_colon(texts[0])
            texts = [texts[0] if "NamedTuple" in heading else f"{heading}: ..."]
        if not self._indent:
            return list(ast.parse("".join(texts)).body)
        (block,) = ast.parse("if True:" + "".join(texts)).body
        assert isinstance(block, ast.If)
        return list(block.body)

    @cached_property
    def members(self) -> dict[str, Definition | Imported]:
        """What the body of a class defines."""
        return _index(_split_at_colon(self.texts[0])[1], self._indent + _INDENT, "") if self._is_class else {}


@cache
def names_in(module: str) -> dict[str, Definition | Imported] | None:
    """None if the standard library has no such module."""
    parts = module.split(".")
    if not _is_in_this_version(parts[0]):
        return None
    folder = _typeshed().joinpath(*parts)
    for path, package in ((folder.with_suffix(".pyi"), parts[:-1]), (folder / "__init__.pyi", parts)):
        if path.is_file():
            return _index("\n" + _LONG_STRING.sub('""', path.read_text(encoding="utf-8")), "", ".".join(package))
    return None


def exported_names(module: str) -> list[str] | None:
    """What `from module import *` binds."""
    names = names_in(module)
    if names is None:
        return None
    listed = names.get("__all__")
    if isinstance(listed, Imported):
        return exported_names(listed.module)
    if listed:
        displays = [node.value for node in listed.nodes if isinstance(node, ast.Assign | ast.AugAssign)]
        return [name for display in displays for name in ast.literal_eval(display)]
    return [
        name for name, each in names.items() if (each.is_exported if isinstance(each, Imported) else name[0] != "_")
    ]


@cache
def _typeshed() -> Path:
    package = find_spec("typeshed_client")  # which is not imported, since only its files are needed
    assert package and package.origin
    return Path(package.origin).with_name("typeshed")


@cache
def _is_in_this_version(module: str) -> bool:
    listed = re.search(rf"\n{re.escape(module)}: 3\.(\d+)-(?:3\.(\d+))?", _versions())
    return listed is not None and int(listed[1]) <= sys.version_info.minor <= int(listed[2] or sys.version_info.minor)


@cache
def _versions() -> str:
    return "\n" + (_typeshed() / "VERSIONS").read_text(encoding="utf-8")


def _index(block: str, indent: str, package: str) -> dict[str, Definition | Imported]:
    """A definition hides an import of the same name, wherever that stands."""
    names: dict[str, Definition | Imported] = {}
    decorators = ""
    for text, head, depth in _statements_in_force(block, indent):
        if head["decorator"]:
            decorators += text
        elif head["keyword"]:
            for name, imported in _imports(ast.parse(text.strip()).body[0], package):
                if not isinstance(names.get(name), Definition):
                    names[name] = imported
        else:
            name = head["function"] or head["class"] or head["variable"]
            definition = names.get(name)
            if not isinstance(definition, Definition):
                definition = names[name] = Definition(indent, bool(head["class"]))
            text = text if head["class"] else decorators + text
            definition.texts.append(text if depth == indent else text.replace(f"\n{depth}", f"\n{indent}"))
            decorators = ""
    return names


def _statements_in_force(block: str, indent: str) -> Iterator[tuple[str, re.Match[str], str]]:
    """The text of each from the line break before it, how it starts, and its indentation. Branches are decided."""
    is_decided = False
    for text in re.split(rf"(?=\n{indent}[^\s#)\]}}])", block)[1:]:
        if not (head := _HEAD.match(text)):
            continue
        if head["keyword"] not in ("if", "elif", "else"):
            yield text, head, indent
        elif head["keyword"] == "if" or not is_decided:
            test, body = _split_at_colon(text[head.end() :])
            is_decided = head["keyword"] == "else" or _holds(test)
            yield from _statements_in_force(body, indent + _INDENT) if is_decided else ()


def _split_at_colon(text: str) -> tuple[str, str]:
    heading = _UP_TO_COLON.match(text)
    assert heading
    return text[: heading.end() - 1], text[heading.end() :]


@cache
def _holds(test: str) -> bool:
    return _evaluated(ast.parse(test.strip(), mode="eval").body)


def _evaluated(test: ast.expr) -> bool:
    """The tests that the typing specification allows in a stub."""
    match test:
        case ast.BoolOp(kind, parts):
            return (all if isinstance(kind, ast.And) else any)(map(_evaluated, parts))
        case ast.UnaryOp(ast.Not(), operand):
            return not _evaluated(operand)
        case ast.Compare(ast.Attribute(attr="platform"), [relation], [limit]):
            return _RELATIONS[type(relation)](sys.platform, ast.literal_eval(limit))
        case ast.Compare(ast.Attribute(attr="version_info"), [relation], [limit]):
            return _RELATIONS[type(relation)](sys.version_info[:2], ast.literal_eval(limit))
        case ast.Call(ast.Attribute(ast.Attribute(attr="platform"), "startswith"), [ast.Constant(str(prefix))]):
            return sys.platform.startswith(prefix)
    return True


def _imports(node: ast.stmt, package: str) -> Iterator[tuple[str, Imported]]:
    """A stub exports only what it imports with `as` or `*`."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, Imported(alias.name if alias.asname else top, None, bool(alias.asname))
    elif isinstance(node, ast.ImportFrom):
        base = package.rsplit(".", node.level - 1)[0] if node.level else ""
        origin = ".".join(filter(None, (base, node.module)))
        for alias in node.names:
            if alias.name == "*":
                yield from ((name, Imported(origin, name, True)) for name in exported_names(origin) or ())
            else:
                is_exported = alias.asname is not None and not alias.asname.startswith("_")
                yield alias.asname or alias.name, Imported(origin, alias.name, is_exported)
