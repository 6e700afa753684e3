"""Imports point one way, as docs/architecture.md describes."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "skevo"

# Each layer may import the one that it rests on, and whatever that one may.
CHAIN = [
    "estimators",
    *(f"search.{name}" for name in ("islands", "evolution", "initialization", "mutation")),
    *(f"search.{name}" for name in ("transforms", "library", "scoring", "constraints")),
    *("search", "model", "fitting", "expression.io", "expression", "kernels", "utils", None),
]
RESTS_ON = dict(pairwise(CHAIN)) | {"plotting": "model", "annealing": "utils", "grid": "utils"}
# The annealer shares the likelihoods where it fits a model, and only there.
EXCEPTIONS = {("skevo.annealing.fitting.loss", "skevo.fitting.likelihoods")}
MOST_MODULES = 16  # in one folder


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
    name = module.removeprefix("skevo.")
    around = [layer for layer in RESTS_ON if f"{name}.".startswith(f"{layer}.")]
    return max(around, key=len, default=name)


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
        if (module, imported) not in EXCEPTIONS
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())  # A CycleError names the circle.
    assert order.index("skevo.utils.budget") < order.index("skevo.estimators.regressor")


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for path in FILES.values())
    assert max(sizes.values()) <= MOST_MODULES, sizes


def test_only_the_objective_reads_y():
    readers = {
        module
        for module, path in FILES.items()
        if module.startswith("skevo.search")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "y"
    }
    assert readers == {"skevo.search.objective"}
