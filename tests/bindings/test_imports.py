"""Which of the Python package's modules import which."""
import ast
import graphlib

from harness import SOURCE

MODULES = {path.stem: ast.parse(path.read_text()) for path in (SOURCE / "bindings/python/datafs").glob("*.py*")
           if path.suffix in (".py", ".pyi")}


def own_imports(nodes):
    return [node.module or alias.name for node in nodes if isinstance(node, ast.ImportFrom) and node.level > 0
            for alias in node.names]


def test_there_is_no_circle():
    graph = {name: own_imports(ast.walk(module)) for name, module in MODULES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("_core") < order.index("_table") < order.index("__init__")


def test_they_are_all_imported_at_the_top():
    assert [name for name, module in MODULES.items() if own_imports(ast.walk(module)) != own_imports(module.body)] == []
