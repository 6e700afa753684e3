"""The minimisation suites: what each runs, and how its rows are summed up."""

import itertools
import time
import tracemalloc

import numpy as np
import pandas as pd

from benchmarks.annealing.methods import contest

EVALUATIONS_PER_VARIABLE = 2000
SHORT_EVALUATIONS_PER_VARIABLE = 50
BBOB_TARGETS = np.logspace(2, -8, 51)
CLASSIC_GOAL = 1e-6
SCHWEFEL_ARGMIN = 420.968746359982


def bbob_problems(options):
    for dim, function, instance in itertools.product(options.dims, range(1, 25), options.instances):
        yield {"dim": dim, "function": function, "instance": instance}


def run_bbob(method, options, dim, function, instance, per_variable=EVALUATIONS_PER_VARIABLE):
    import ioh

    problem = ioh.get_problem(function, instance, dim)
    optimum = problem.optimum.y
    budget, seed = per_variable * dim, 100 * instance + function
    run = contest(method, problem, [(-5, 5)] * dim, budget, seed, optimum + BBOB_TARGETS[-1])
    return {"solved": bool(run.least <= run.goal), "error": run.least - optimum, "calls": run.calls}


def run_short(method, options, **problem):
    return run_bbob(method, options, **problem, per_variable=SHORT_EVALUATIONS_PER_VARIABLE)


def summarise_bbob(rows):
    rows = rows.assign(targets=[np.mean(error <= BBOB_TARGETS) for error in rows.error])
    overall = rows.pivot_table(["solved", "targets"], "method", "dim", margins=True)
    by_function = rows.pivot_table("solved", ["method", "dim"], "function", aggfunc="sum")
    return f"{(100 * overall).round(1).to_string()}\n\n{by_function.to_string()}"


def rastrigin(z):
    return np.sum(z * z + 10 - 10 * np.cos(2 * np.pi * z))


def ackley(z):
    funnel = np.exp(-0.2 * np.sqrt(np.mean(z * z)))
    return 20 + np.e - 20 * funnel - np.exp(np.mean(np.cos(2 * np.pi * z)))


def schwefel(z):
    least = SCHWEFEL_ARGMIN * np.sin(np.sqrt(SCHWEFEL_ARGMIN))
    return np.sum(least - z * np.sin(np.sqrt(np.abs(z))))


def griewank(z):
    return 1 + z @ z / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))


def rosenbrock(z):
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


# Function, half-width of its box, largest shift. Schwefel has deeper minima beyond 525.
CLASSICS = {
    "rastrigin": (rastrigin, 5.12, 3.0),
    "ackley": (ackley, 32.768, 20.0),
    "schwefel": (schwefel, 500.0, 20.0),
    "griewank": (griewank, 600.0, 360.0),
    "rosenbrock": (rosenbrock, 5.0, 3.0),
}


def shifted_classic(name, dim, instance):
    function, half_width, largest_shift = CLASSICS[name]
    shift = np.random.default_rng([dim, instance]).uniform(-largest_shift, largest_shift, dim)
    return lambda x: function(x - shift), [(-half_width, half_width)] * dim


def classic_problems(options):
    for dim, function, instance in itertools.product((10, 30), CLASSICS, options.instances):
        yield {"dim": dim, "function": function, "instance": instance}


def run_classic(method, options, dim, function, instance):
    problem, bounds = shifted_classic(function, dim, instance)
    run = contest(method, problem, bounds, EVALUATIONS_PER_VARIABLE * dim, instance, CLASSIC_GOAL)
    return {"solved": bool(run.least <= run.goal), "calls": run.calls}


def summarise_classics(rows):
    groups = rows.groupby(["function", "dim", "method"])
    table = pd.DataFrame({"solved": groups.solved.sum(), "median calls": groups.calls.median()})
    return f"{table.unstack().to_string()}\n\n{rows.groupby('method').solved.mean().to_string()}"


def overhead_problems(options):
    for dim, function in itertools.product((2, 10, 30), ("rastrigin", "rosenbrock")):
        yield {"dim": dim, "function": function}


def run_overhead(method, options, dim, function):
    """CPU time a call, less that of the same calls made in a bare loop."""
    problem, bounds = shifted_classic(function, dim, instance=0)
    contest(method, problem, bounds, budget=100, seed=0)  # Imports are no overhead.
    budget = EVALUATIONS_PER_VARIABLE * dim
    points = np.random.default_rng(0).uniform(-1, 1, (budget, dim))
    start = time.process_time()
    contest(method, problem, bounds, budget, seed=0)
    middle = time.process_time()
    for point in points:
        problem(point)
    return {"microseconds": 1e6 * ((middle - start) - (time.process_time() - middle)) / budget}


def summarise_overhead(rows):
    return rows.pivot_table("microseconds", "method", ["function", "dim"]).round(1).to_string()


def large_problems(options):
    for function in ("rastrigin", "griewank"):
        yield {"dim": 1000, "function": function}


def run_large(method, options, dim, function):
    """Memory is the peak of what the run allocates, beyond the imports."""
    problem, bounds = shifted_classic(function, dim, instance=1)
    tracemalloc.start()
    run = contest(method, problem, bounds, EVALUATIONS_PER_VARIABLE * dim, 1, CLASSIC_GOAL)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"least": run.least, "calls": run.calls, "megabytes": peak / 1e6}
