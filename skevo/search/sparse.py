"""Sums of library terms, by sparse regression.

Adding the best term again and again is easily misled, since a wrong term often fits best alone.
So far more terms are taken than a formula could hold, and then the least useful are dropped one by
one: once the true terms are all in, the false ones cost nothing to drop.
"""

from collections.abc import Iterator

import numpy as np

from skevo.formula.normal_form import Sum, Term, add, multiply, product
from skevo.formula.numbers import MINUS_ONE, ONE
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize
from skevo.search.sample import EXACT_MISFIT, Sample
from skevo.search.shelves import Shelf

NOVELTY = 1e-11  # A term with less than this share outside the chosen ones is not taken.
ROWS_PER_TERM = 4
WORK_PER_VALUE = 6e-4
WORK_PER_STEP = 60.0


def sparse_sums(sample: Sample, shelf: Shelf, most_terms: int, parsimony: float) -> Iterator[Sum]:
    """The best sums found with `most_terms` terms and with each smaller number."""
    columns, target = _unit_rows(shelf.values * sample.scale), sample.y * sample.scale
    for subset, _ in _subsets(
        sample, columns, np.exp(-parsimony * shelf.sizes), target, most_terms
    ):
        yield add(_terms(shelf, subset, np.ones(len(subset))))


def sparse_quotients(
    sample: Sample, shelf: Shelf, most_terms: int, parsimony: float
) -> Iterator[Sum]:
    """Quotients N/(1 + D), from y = N - y*D, which is linear. The shelf's first formula is 1."""
    values = np.vstack([shelf.values, -sample.y * shelf.values[1:]])
    columns, target = _unit_rows(values * sample.scale), sample.y * sample.scale
    preference = np.exp(-parsimony * np.r_[shelf.sizes, shelf.sizes[1:]])
    for subset, solution in _subsets(sample, columns, preference, target, most_terms):
        weights = solution / np.linalg.norm(values[subset] * sample.scale, axis=1)
        is_above = subset < len(shelf)
        if is_above.any() and not is_above.all():
            above = _terms(shelf, subset[is_above], weights[is_above])
            below = _terms(shelf, subset[~is_above] - len(shelf) + 1, weights[~is_above])
            yield product(1.0, (add(above), ONE), (add([Term(ONE, ()), *below]), MINUS_ONE))


def _terms(shelf: Shelf, entries: np.ndarray, weights: Floats) -> list[Term]:
    pairs = zip(entries.tolist(), weights.tolist(), strict=True)
    return [multiply(weight, [(shelf.build(entry), ONE)]) for entry, weight in pairs]


def _unit_rows(values: Floats) -> Floats:
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    values[~np.isfinite(values.sum(axis=1))] = 0
    return values


def _subsets(
    sample: Sample, columns: Floats, preference: Floats, target: Floats, most_terms: int
) -> Iterator[tuple[np.ndarray, Floats]]:
    n_taken = min(3 * most_terms, len(target) // ROWS_PER_TERM + 1)
    chosen = np.array(_forward(columns, preference, target, n_taken), np.intp)
    sample.meter.work += (len(chosen) + 8) * (WORK_PER_STEP + WORK_PER_VALUE * columns.size)
    _, triangle, lengths, explained, _ = factorize(columns[chosen], target)
    if not len(chosen) or not np.diag(triangle).all():
        return
    # With the covariance as F @ F.T, dropping a term projects its row out of the others.
    factor = np.linalg.inv(triangle) / lengths[:, None]
    solution = factor @ explained
    while len(chosen):
        variances = np.einsum("ij,ij->i", factor, factor)
        rises = solution**2 / variances
        worst = int(np.argmin(rises * preference[chosen]))
        if len(chosen) <= most_terms and rises[worst] > EXACT_MISFIT:
            yield chosen, solution
        shares = factor @ factor[worst] / variances[worst]
        kept = np.arange(len(chosen)) != worst
        solution = (solution - shares * solution[worst])[kept]
        factor, chosen = (factor - np.outer(shares, factor[worst]))[kept], chosen[kept]


def _forward(columns: Floats, preference: Floats, target: Floats, n_terms: int) -> list[int]:
    """Orthogonal least squares: each step takes the term that helps most after a refit."""
    chosen: list[int] = []
    basis, residual = np.zeros((n_terms, len(target))), target.copy()
    novelty, overlap = np.ones(len(columns)), columns @ target
    for step in range(n_terms):
        gains = np.where(novelty > NOVELTY, overlap * overlap / novelty, 0) * preference
        best = int(np.argmax(gains))
        if not gains[best] > 0 or residual @ residual < EXACT_MISFIT:
            break
        direction = columns[best]
        for _ in range(2):  # Twice is enough for orthogonality to rounding.
            direction = direction - (basis[:step] @ direction) @ basis[:step]
        basis[step] = direction / np.sqrt(direction @ direction)
        residual -= (residual @ basis[step]) * basis[step]
        shares, overlap = np.array([basis[step], residual]) @ columns.T
        novelty -= shares * shares
        novelty[best] = 0
        chosen.append(best)
    return chosen
