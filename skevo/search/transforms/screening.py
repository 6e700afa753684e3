"""Choose the few columns of a wide table that an island will combine."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from skevo.kernels.instructions import Floats
from skevo.search import work
from skevo.search.work import WorkCounter

MOST_INPUTS = 10  # The library cannot hold the pairs and triples of more.
MOST_KNOWN = 7  # so that there is always room for a few new ones
MOST_PAIRED = 1500  # columns whose products are all looked at; a wider table gives a sample
MOST_ROWS = 1000  # enough to see a correlation of 0.1


def screen(
    X: Floats,
    residuals: Floats,
    known: Sequence[int],
    rng: np.random.Generator,
    counter: WorkCounter,
) -> list[int]:
    """The `known` columns, then those whose value, square or product with another explains most."""
    X, residuals = X[:MOST_ROWS], residuals[:MOST_ROWS]
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if len(varying) <= MOST_INPUTS:
        return varying.tolist() or [0]
    ranks = _standard(rankdata(X[:, varying], axis=0))
    target = _standard(rankdata(np.nan_to_num(residuals))[:, None])
    evidence = (target.T @ ranks)[0] ** 2
    paired = rng.permutation(len(varying))[:MOST_PAIRED]
    products = (ranks[:, paired] * target).T @ ranks[:, paired]
    # The best of many products is large by chance alone, so it must clear a higher bar.
    by_chance = 2 * np.log(len(paired)) * len(X)
    evidence[paired] = np.maximum(evidence[paired], np.max(products**2, axis=0) - by_chance)
    evidence += 2 * len(X) * rng.random(len(varying))  # so that islands differ among the doubtful
    counter.work += (
        work.PER_MATRIX_PRODUCT * len(X) * len(paired) ** 2 + 5 * work.PER_NUMPY_VALUE * X.size
    )
    kept = rng.permutation(sorted(set(known))).tolist()[:MOST_KNOWN]
    ranked = [column for column in varying[np.argsort(-evidence)].tolist() if column not in kept]
    return sorted(kept + ranked[: MOST_INPUTS - len(kept)])


def _standard(ranks: Floats) -> Floats:
    centred = ranks - ranks.mean(axis=0)
    return (centred / np.maximum(centred.std(axis=0), 1e-300)).astype(np.float32)
