"""Imports point one way, as docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "skevo"

# Each layer may import the one that it rests on, and whatever that one may.
RESTS_ON = {
    "regressor": "search",
    "search": "formula",
    "plotting": "formula",
    "formula": "fitting",
    "fitting": "kernels",
    "kernels": "utils",
    "annealing": "utils",
    "grid": "utils",
    "utils": None,
}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


FILES = {module_name(path).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")}


def imports_of(path):
    """The modules of skevo that a file imports, also inside functions or only for typing."""
    found = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module_name(path.parent))
            names = (f"{source}.{alias.name}" for alias in node.names)
            found.update(name if name in FILES else source for name in names)
    return found & FILES.keys()


IMPORTS = {module: imports_of(path) for module, path in FILES.items()}


def layer_of(module):
    return module.removeprefix("skevo.").partition(".")[0]


def within_reach(layer):
    return {layer} | within_reach(RESTS_ON[layer]) if layer else set()


def test_every_module_is_in_a_known_layer():
    assert {layer_of(module) for module in FILES} == {"skevo", "public", *RESTS_ON}


@pytest.mark.parametrize("layer", RESTS_ON)
def test_a_layer_imports_only_what_lies_below_it(layer):
    upward = [
        f"{module} imports {imported}"
        for module in FILES
        for imported in IMPORTS[module]
        if layer_of(module) == layer and layer_of(imported) not in within_reach(layer)
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())  # A CycleError names the circle.
    assert order.index("skevo.utils.budget") < order.index("skevo.regressor")
