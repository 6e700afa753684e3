"""The contestants. Each spends `budget` evaluations, restarting if it ends sooner."""

import itertools
from contextlib import suppress

import numpy as np
from scipy import optimize

import skevo


class Finished(Exception):
    """The run has met its goal or spent its budget."""


class CountedFunction:
    """Counts a method's calls, keeps its least value and ends the run."""

    def __init__(self, function, budget, goal):
        self.function, self.budget, self.goal = function, budget, goal
        self.calls, self.least = 0, np.inf

    def __call__(self, x):
        value = self.function(x)
        self.calls += 1
        self.least = min(self.least, float(value[0] if isinstance(value, tuple) else value))
        if self.least <= self.goal or self.calls >= self.budget:
            raise Finished
        return value


def run_skevo(function, bounds, budget, seed):
    skevo.AnnealingMinimizer(maxfun=budget, random_state=seed).minimize(function, bounds=bounds)


def run_dual_annealing(function, bounds, budget, seed):
    rng = np.random.default_rng(seed)
    while True:
        optimize.dual_annealing(function, bounds, maxfun=budget, maxiter=budget, seed=rng)


def run_differential_evolution(function, bounds, budget, seed):
    rng = np.random.default_rng(seed)
    while True:
        optimize.differential_evolution(function, bounds, maxiter=budget, tol=0, seed=rng)


def run_cobyqa(function, bounds, budget, seed):
    """From the middle of the box, and then from random points."""
    rng = np.random.default_rng(seed)
    lower, upper = np.transpose(bounds)
    start, options = (lower + upper) / 2, {"maxfev": budget, "final_tr_radius": 1e-8}
    while True:
        optimize.minimize(function, start, method="COBYQA", bounds=bounds, options=options)
        start = rng.uniform(lower, upper)


def cma_restarts(bounds, seed):
    """IPOP-CMA-ES: each restart doubles the population."""
    import cma

    rng = np.random.default_rng(seed)
    lower, upper = np.transpose(bounds)
    for restart in itertools.count():
        options = {
            "bounds": [lower, upper],
            "popsize": (4 + int(3 * np.log(len(bounds)))) * 2**restart,
            "seed": int(rng.integers(1, 2**31)),
            "verbose": -9,
        }
        start, step = rng.uniform(lower, upper), 0.2 * np.max(upper - lower)
        yield cma.CMAEvolutionStrategy(start, step, options)


def run_cma(function, bounds, budget, seed):
    for strategy in cma_restarts(bounds, seed):
        strategy.optimize(function)


METHODS = {
    "skevo": run_skevo,
    "dual_annealing": run_dual_annealing,
    "differential_evolution": run_differential_evolution,
    "cma": run_cma,
    "cobyqa": run_cobyqa,
}


def contest(method, function, bounds, budget, seed, goal=-np.inf):
    """Run one method until it reaches `goal` or the budget; return what was counted."""
    counted = CountedFunction(function, budget, goal)
    with suppress(Finished):
        METHODS[method](counted, bounds, budget, seed)
    return counted
