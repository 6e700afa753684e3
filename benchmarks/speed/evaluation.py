"""Raw evaluation beside PyOperon's, on the same random trees and rows."""

import random
from functools import partial

import numpy as np

from skevo import FormulaTree
from skevo.expression.compiling import assemble
from skevo.kernels.program import Columns

from .common import Rows, seconds

N_TREES, N_VERTICES, N_ROWS, N_COLUMNS = 100, 25, 10_000, 10
NAMES = [f"X{i + 1}" for i in range(N_COLUMNS)]


def _random_tree(n_binary: int, n_unary: int, rng: random.Random) -> str:
    if rng.random() * (n_binary + n_unary) < n_unary:
        return f"{rng.choice(['sin', 'exp'])}({_random_tree(n_binary, n_unary - 1, rng)})"
    if not n_binary:
        return rng.choice(NAMES)
    binary, unary = rng.randrange(n_binary), rng.randint(0, n_unary)
    left = _random_tree(binary, unary, rng)
    right = _random_tree(n_binary - 1 - binary, n_unary - unary, rng)
    return f"({left} {rng.choice('+-*/')} {right})"


def rows() -> Rows:
    import pyoperon

    X = np.asfortranarray(np.random.default_rng(0).uniform(0.1, 1, (N_ROWS, N_COLUMNS)))
    single = X.astype(np.float32)
    dataset, table = pyoperon.Dataset(single), pyoperon.DispatchTable()
    hashes = {variable.Name: variable.Hash for variable in dataset.Variables}
    span, columns = pyoperon.Range(0, N_ROWS), Columns.of(X)
    yield (
        "Billions of vertex-rows a second",
        "skevo, float64",
        "PyOperon, float32",
        "Ratio",
        "Rows that agree",
    )
    for label, has_functions in (("Arithmetic only", False), ("A fifth sin or exp", True)):
        rng, totals, agreeing = random.Random(0), np.zeros(2), []
        for number in range(N_TREES):
            unary = has_functions * (4 + 2 * (number % 2))  # five on average, keeping the size odd
            text = _random_tree((N_VERTICES - 1 - unary) // 2, unary, rng)
            program = assemble(FormulaTree.parse(text, NAMES).base)
            tree = pyoperon.InfixParser.Parse(text, hashes)
            calls = (
                partial(program.evaluate, columns),
                partial(pyoperon.Evaluate, table, tree, dataset, span),
            )
            agreeing.append(np.isclose(calls[0](), calls[1](), 1e-3, 1e-3).mean())
            totals += [seconds(call, 7) for call in calls]
        ours, theirs = N_TREES * N_VERTICES * N_ROWS / totals / 1e9
        yield (
            label,
            f"{ours:.2f}",
            f"{theirs:.2f}",
            f"{ours / theirs:.1f}",
            f"{np.mean(agreeing):.0%}",
        )
