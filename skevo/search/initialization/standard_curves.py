"""Standard curves as candidates, each with its name and its usual parameters."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path

from skevo.expression.io.parsing import parse
from skevo.expression.readable import centred
from skevo.expression.skeleton import with_inputs
from skevo.expression.vertex import FormulaVertex, columns_of
from skevo.search.scoring.scorer import Written

CURVES_FILE = Path(__file__).with_suffix(".txt")
COLUMNS = ("x", "z")
PLACES = ("centre", "midpoint", "inflection")


@cache
def catalogue() -> dict[int, list[Written]]:
    """The curves by their number of columns. Their probabilities add up to 1."""
    lines = (line for line in CURVES_FILE.read_text().splitlines() if line[:1] not in "#")
    curves: dict[int, list[Written]] = {}
    for name, use, text, positive in ([part.strip() for part in line.split("|")] for line in lines):
        tree, names = parse(text, COLUMNS, ())
        indexes = tuple(map(names.index, positive.split()))
        n_columns = len(columns_of(tree))
        places = tuple(i for i, each in enumerate(names) if each.startswith(PLACES))
        curve = Written(tree, tuple(names), -math.log(float(use)), name, indexes, places)
        curves.setdefault(n_columns, []).append(curve)
    total = math.log(sum(math.exp(-curve.cost) for group in curves.values() for curve in group))
    return {
        n_columns: [replace(curve, cost=curve.cost + total) for curve in group]
        for n_columns, group in curves.items()
    }


def standard_curves(
    columns: Sequence[int], n_inputs: int, origins: Mapping[int, float]
) -> Iterator[Written]:
    """Each curve in just these columns, in every order; the commonest first."""
    # The more columns somebody has measured, the less likely it is that all the others are idle.
    which_columns = math.log(math.perm(n_inputs, len(columns)) * n_inputs / max(len(columns), 1))
    for curve in sorted(catalogue().get(len(columns), []), key=lambda each: each.cost):
        for order in permutations(columns):
            inputs = [FormulaVertex("x", indexval=column) for column in order]
            tree = centred(with_inputs(curve.tree, inputs), origins)
            yield replace(curve, tree=tree, cost=curve.cost + which_columns)
