"""Lennard-Jones clusters, with a gradient, and the five rates of alpha-pinene's isomerisation."""

import itertools
import json
from contextlib import suppress

import numpy as np
from scipy import linalg, optimize

import skevo
from benchmarks.annealing.methods import CountedFunction, Finished, contest

# Atoms: the least energy known, and the budget.
CLUSTERS = {13: (-44.326801, 20_000), 38: (-173.928427, 50_000)}
CLUSTER_METHODS = ("skevo", "basinhopping")
PINENE_BUDGET = 2000


def lennard_jones(x):
    atoms = x.reshape(-1, 3)
    squares = np.sum(atoms**2, axis=1)
    inverse = 1 / np.maximum(squares[:, None] + squares - 2 * atoms @ atoms.T, 1e-12)
    np.fill_diagonal(inverse, 0)
    sixth = inverse * inverse * inverse
    pull = (24 - 48 * sixth) * sixth * inverse
    gradient = pull.sum(axis=1)[:, None] * atoms - pull @ atoms
    return 2 * np.sum(sixth * (sixth - 1)), gradient.ravel()


def random_atoms(atoms, seed):
    return np.random.default_rng(seed).uniform(-1, 1, 3 * atoms) * atoms ** (1 / 3) / 2


def cluster_problems(options):
    for atoms, instance in itertools.product(options.atoms, options.instances):
        yield {"atoms": atoms, "instance": instance}


def run_cluster(method, options, atoms, instance):
    """Both methods start from the same random atoms, with no bounds."""
    least, budget = CLUSTERS[atoms]
    start = random_atoms(atoms, instance)
    counted = CountedFunction(lennard_jones, budget, least + 1e-4)
    with suppress(Finished):
        if method == "skevo":
            annealer = skevo.AnnealingMinimizer(maxfun=budget, random_state=instance)
            annealer.minimize(counted, start, jac=True)
        else:
            local = {"method": "L-BFGS-B", "jac": True}
            optimize.basinhopping(counted, start, budget, minimizer_kwargs=local, seed=instance)
    return {
        "solved": bool(counted.least <= counted.goal),
        "least": counted.least,
        "calls": counted.calls,
    }


def summarise_solved(rows):
    groups = rows.groupby([name for name in ("atoms", "method") if name in rows])
    columns = {"solved": "sum", "least": "median", "calls": ["median", "mean", "max"]}
    return groups.agg(columns).round(3).to_string()


def pinene_problems(options):
    if options.data is None:
        raise SystemExit("The pinene suite needs --data, the folder that holds optimisation.json.")
    for instance in options.instances:
        yield {"instance": instance}


def run_pinene(method, options, instance):
    data = json.loads((options.data / "optimisation.json").read_text())["alpha_pinene"]
    times, measured = np.array(data["times"]), np.array(data["measured"])

    def sum_of_squares(rates):
        a, b, c, d, e = rates
        matrix = [
            [-a - b, 0, 0, 0, 0],
            [a, 0, 0, 0, 0],
            [b, 0, -c - d, 0, e],
            [0, 0, c, 0, 0],
            [0, 0, d, 0, -e],
        ]
        amounts = 100 * linalg.expm(times[:, None, None] * matrix)[:, :, 0]
        return np.sum((amounts - measured) ** 2)

    goal = data["least_sum_of_squares"] + 1e-3
    run = contest(method, sum_of_squares, [data["bounds"]] * 5, PINENE_BUDGET, instance, goal)
    return {"solved": bool(run.least <= goal), "least": run.least, "calls": run.calls}
