import ast
import inspect
import textwrap

from hornbeam.frontends.python.semantic.trees import Compactor, parents_in, walk

SOURCE = inspect.getsource(textwrap)
OPERATORS = ast.expr_context | ast.operator | ast.cmpop | ast.boolop | ast.unaryop


def test_a_compact_tree_is_the_same_tree():
    tree = ast.parse(SOURCE)
    Compactor().compact(tree)
    assert ast.dump(tree, include_attributes=True) == ast.dump(ast.parse(SOURCE), include_attributes=True)


def test_a_walk_meets_every_node_but_operators_in_the_usual_order():
    tree = ast.parse(SOURCE)
    assert walk(tree) == [node for node in ast.walk(tree) if not isinstance(node, OPERATORS)]


def test_each_node_but_a_constant_has_its_parent():
    tree = ast.parse(SOURCE)
    pairs = ((child, node) for node in ast.walk(tree) for child in ast.iter_child_nodes(node))
    assert parents_in(tree) == {child: node for child, node in pairs if not isinstance(child, OPERATORS | ast.Constant)}
