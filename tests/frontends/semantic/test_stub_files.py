"""Our reader of stubs, which parses only what is looked up, against that of `typeshed_client`, which parses all."""

import ast
import sys

import pytest
import typeshed_client
from typeshed_client import ImportedName, OverloadedName, parser

from hornbeam.frontends.python.semantic import stub_files

CONTEXT = typeshed_client.get_search_context(search_path=[])
MODULES = [*sorted(sys.stdlib_module_names), "os.path", "collections.abc", "_typeshed", "asyncio.tasks", "xml.dom"]


def outline(node):
    return list(map(ast.dump, node.bases)) if isinstance(node, ast.ClassDef) else ast.dump(node)


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    for name, info in theirs.items():
        if isinstance(info.ast, ImportedName):
            assert ours[name] == (".".join(info.ast.module_name), info.ast.name, info.is_exported)
        elif name != "punctuation":  # a string in triple quotes, whose text is dropped
            nodes = info.ast.definitions if isinstance(info.ast, OverloadedName) else [info.ast]
            expected = [outline(node) for node in nodes if isinstance(node, ast.AST)]
            assert list(map(outline, ours[name].nodes)) == expected
            assert_same(ours[name].members, info.child_nodes or {})


def test_every_definition_is_read_as_the_full_parser_reads_it():
    for module in MODULES:
        ours, theirs = stub_files.names_in(module), typeshed_client.get_stub_names(module, search_context=CONTEXT)
        assert (ours is None) == (theirs is None), module
        if theirs is not None:
            assert_same(ours, theirs)


@pytest.mark.parametrize("module", ["os", "asyncio", "math", "string", "stat"])
def test_a_star_brings_the_same_names(module):
    assert stub_files.exported_names(module) == parser.get_import_star_names(module, search_context=CONTEXT)


def test_a_star_follows_a_list_that_is_itself_imported():
    assert "join" in stub_files.exported_names("os.path")
    assert "Mapping" in stub_files.exported_names("collections.abc")
