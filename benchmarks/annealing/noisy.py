"""BBOB with noise in proportion to the value. An answer is judged by its true value."""

import itertools
from contextlib import suppress

import numpy as np

import skevo
from benchmarks.annealing.methods import CountedFunction, Finished, cma_restarts
from benchmarks.annealing.suites import BBOB_TARGETS, bbob_problems

EVALUATIONS_PER_VARIABLE = 1000
# The noise's deviation as a share of the value, and the value at the optimum. At 0 the noise
# vanishes there; at 100 it has a floor.
NOISES = ((0.001, 0), (0.1, 0), (0.001, 100), (0.1, 100))


def answer_of_skevo(function, bounds, budget, seed):
    annealer = skevo.AnnealingMinimizer(maxfun=budget, random_state=seed)
    return [annealer.minimize(function, bounds=bounds).x]


def answers_of_cma(function, bounds, budget, seed, handles_noise=False):
    """The last mean of each restart. It is judged by the best, which a user could not tell."""
    import cma

    counted, strategies = CountedFunction(function, budget, -np.inf), []
    with suppress(Finished):
        for strategy in cma_restarts(bounds, seed):
            strategies.append(strategy)
            handler = cma.NoiseHandler(len(bounds))
            while not strategy.stop():
                points = strategy.ask()
                values = [counted(x) for x in points]
                strategy.tell(points, values)
                if handles_noise:
                    strategy.sigma *= handler(points, values, counted, strategy.ask)
    return [each.to_phenotype(each.mean) for each in strategies]


METHODS = {
    "skevo": answer_of_skevo,
    "cma": answers_of_cma,
    "cma_noise_handler": lambda *problem: answers_of_cma(*problem, handles_noise=True),
}


def noisy_problems(options):
    for (noise, least), problem in itertools.product(NOISES, bbob_problems(options)):
        yield {"noise": noise, "least": least, **problem}


def run_noisy(method, options, noise, least, dim, function, instance):
    import ioh

    problem, seed = ioh.get_problem(function, instance, dim), 100 * instance + function
    optimum, rng = problem.optimum.y, np.random.default_rng(seed)

    def noisy(x):
        return (problem(x) - optimum + least) * (1 + noise * rng.standard_normal())

    answers = METHODS[method](noisy, [(-5, 5)] * dim, EVALUATIONS_PER_VARIABLE * dim, seed)
    return {"error": min(problem(x) for x in answers) - optimum}


def summarise_noisy(rows):
    rows = rows.assign(targets=[100 * np.mean(error <= BBOB_TARGETS) for error in rows.error])
    table = rows.pivot_table("targets", ["least", "noise", "method"], "dim", margins=True)
    return table.round(1).to_string()
