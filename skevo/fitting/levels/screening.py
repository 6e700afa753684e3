"""Which weight would gain most from varying by which column, by a score test."""

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.vertex import FormulaVertex
from skevo.fitting.dataset import Dataset, Indexes
from skevo.fitting.levels.effects import (
    LevelEffects,
    Varying,
    extended,
    pairs_in,
    with_deviations,
)
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import working_rows
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns


def ranked_pairs(
    pairs: Varying,
    tree: FormulaVertex,
    effects: tuple[LevelEffects, ...],
    data: Dataset,
    likelihood: Likelihood,
) -> list[tuple[float, tuple[int, int]]]:
    """Each pair with the nats that it promises, the most first; below zero for less than chance."""
    varying = pairs_in(effects)
    program = assemble(with_deviations(tree, varying, data.X.shape[1]))
    values = program.values(Columns.of(extended(data.X, effects)))
    scale, residuals = working_rows(data, likelihood, values[-1])
    jacobian, residuals = program.differentiate(values, scale)[1], scale * residuals
    n_spare = data.n_measurements - len(jacobian) - sum(each.freedom for each in effects)
    variance, ranked = float(residuals @ residuals) / max(n_spare, 1), []
    for column in sorted({column for _, column in pairs}):
        codes = data.X[:, column].astype(np.intp) + 1
        n_free, slopes = max(len(np.unique(codes)) - 1, 1), jacobian.copy()
        for weight in (weight for weight, each in varying if each == column):
            known = slopes[weight].copy()  # What a level can do already is no gain.
            slopes -= [_projection(each, known, codes) for each in slopes]
        for pair in (pair for pair in pairs if pair[1] == column):
            explained = _projection(residuals, slopes[pair[0]], codes)
            ratio = explained @ explained / variance / n_free
            nats = n_free * (ratio - 1 - np.log(ratio)) / 2 if ratio > 1 else ratio - 1
            ranked.append((float(np.nan_to_num(nats, nan=-1)), pair))
    return sorted(ranked, reverse=True)


def _projection(vector: Floats, direction: Floats, codes: Indexes) -> Floats:
    """Within each level."""
    squares = np.bincount(codes, direction**2)
    return (np.bincount(codes, vector * direction) / np.where(squares, squares, 1))[
        codes
    ] * direction
