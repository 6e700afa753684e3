"""Fit a tree whose weights have no good start: many short fits, then a few long ones."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from skevo.expression.compiling import Compiled, assemble
from skevo.expression.io.parsing import FIRST_WEIGHT
from skevo.expression.vertex import FormulaVertex, weight_values, with_values
from skevo.fitting.bounds import ActiveSet, Bounds, Minimum
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import Likelihood, robust_deviation
from skevo.fitting.local_fits import LocalFits, amplitudes_of
from skevo.fitting.random_starts import START_ROWS, random_starts
from skevo.fitting.restarts import Restarts
from skevo.fitting.reweighting import total_loss
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

STARTS_PER_WEIGHT = 64  # that is not solved for exactly
MOST_STARTS = 512
MOST_ROWS = 2**15  # A longer table has its minima in the same places.
FINALISTS = 4  # of the fits to a sample, that go on to all rows
FINE_TOLERANCE = 1e-9  # which reweighting converges too slowly to meet
MOST_ROUNDS = 12
IDLE_ROUNDS = 2
MOST_ADAPTATIONS = 20
SETTLED_DEVIATION = 0.9  # of the one before


def best_start(
    root: FormulaVertex,
    data: Dataset,
    likelihood: Likelihood,
    max_steps: int,
    positive: Collection[int] = (),
    starts_per_weight: int | None = None,
    bounds: Bounds | None = None,
) -> FormulaVertex:
    """The tree with the best weights found; those at the indexes `positive` are so.

    Given `starts_per_weight`, it tries that many on a sample. Otherwise it goes on to all rows, and
    restarts from the best fit until that brings nothing. Of equally good fits, the one from weights
    that someone has set wins.
    """
    fitter = LocalFits(root, data[:START_ROWS], likelihood, max_steps, positive, bounds)
    given, rng = np.array(weight_values(root)), np.random.default_rng(0)
    chosen = {index: value for index, value in enumerate(given) if value != FIRST_WEIGHT}
    starts = _drawn(fitter, starts_per_weight or STARTS_PER_WEIGHT, {}, rng)
    if starts_per_weight:
        fits = fitter.fitted([given, *starts])
    else:
        if chosen and fitter.inner - chosen.keys():
            starts += _drawn(fitter, STARTS_PER_WEIGHT, chosen, rng)
        whole = replace(fitter, rows=data[:MOST_ROWS])
        if likelihood.is_quadratic:
            whole = replace(whole, tolerance=FINE_TOLERANCE)
        fits = whole.fitted([given, *_finalists(fitter, starts)])
        fits, fitter = _restarted(fits, whole, data, rng), whole
    best = fits[0] if chosen and fitter.best(fits)[0] is fits[0] else fitter.plainest(fits)
    return with_values(root, best.weights.tolist())


def _drawn(
    fitter: LocalFits, starts_per_weight: int, kept: dict[int, float], rng: np.random.Generator
) -> list[Floats]:
    # A wave has a local minimum for each cycle, so its phase counts double.
    count = min(starts_per_weight * (len(fitter.inner) + len(fitter.phases)), MOST_STARTS)
    if not count:
        return []
    X, y_size = fitter.rows.X, root_mean_square(fitter.target) or 1.0
    return fitter.promising(random_starts(fitter.root, X, y_size, count, rng, fitter.bounds, kept))


def _finalists(fitter: LocalFits, starts: list[Floats]) -> list[Floats]:
    """The best few distinct minima that the starts lead to."""
    fits = sorted(fitter.fitted(starts), key=lambda fit: fit.loss)
    finalists: list[Floats] = []
    while fits and len(finalists) < FINALISTS:
        finalists.append(fitter.plainest(fits).weights)
        fits = fits[len(fitter.best(fits)) :]
    return finalists


def _restarted(
    fits: list[Minimum], whole: LocalFits, data: Dataset, rng: np.random.Generator
) -> list[Minimum]:
    """These fits, and after them those from rounds of restarts."""
    n_idle = 0
    for _ in range(MOST_ROUNDS if whole.inner else 0):
        leader = whole.plainest(fits)
        restarts = Restarts(whole.root, leader.weights, data, whole.likelihood)
        fitter = replace(whole, rows=restarts.sample, tolerance=LocalFits.tolerance)
        parts = restarts.starts(whole.inner, whole.bounds, rng)
        starts = [start for part in parts for start in fitter.promising(part)]
        fits = fits + whole.fitted(_finalists(fitter, starts))
        n_idle = n_idle + 1 if any(fit is leader for fit in fitter.best(fits)) else 0
        if n_idle == IDLE_ROUNDS:
            break
    return fits


def polished(
    root: FormulaVertex,
    data: Dataset,
    likelihood: Likelihood,
    max_steps: int,
    bounds: Bounds | None = None,
) -> FormulaVertex:
    """The tree after a last fit within the bounds."""

    def compiled(tree: FormulaVertex) -> Program:
        return Compiled(None, tree, amplitudes_of(tree), as_written=True).program

    def descent(program: Program) -> float:
        last_fit(program, data, likelihood, max_steps)
        if program.roles.any():  # An amplitude that moves by factors cannot change its sign.
            last_fit(replace(program, roles=0 * program.roles), data, likelihood, max_steps)
        return total_loss(data, likelihood, program.evaluate(data.columns))

    best = ActiveSet(root, bounds, compiled).minimum(np.array(weight_values(root)), descent)
    return with_values(root, best.weights.tolist())


def narrowed(
    root: FormulaVertex,
    data: Dataset,
    likelihood: Likelihood,
    max_steps: int,
    bounds: Bounds | None = None,
) -> tuple[FormulaVertex, Likelihood]:
    """Adapt a robust loss and refit in turn: the narrower it is, the less outliers bend the fit."""
    rows, before = data[:MOST_ROWS], math.inf
    for _ in range(MOST_ADAPTATIONS if likelihood.expects_outliers else 0):
        residuals = rows.y - assemble(root).evaluate(rows.columns)
        likelihood, deviation = likelihood.adapted(residuals), robust_deviation(residuals)
        if not deviation < SETTLED_DEVIATION * before:
            break
        root, before = polished(root, rows, likelihood, max_steps, bounds), deviation
    return root, likelihood
