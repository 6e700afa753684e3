"""One descent of the annealer's own beside one of SciPy's, from the same start."""

import itertools
import time
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import optimize

import skevo
from benchmarks.annealing import nist, science
from benchmarks.annealing.methods import CountedFunction, Finished
from skevo.annealing.fitting.loss import make_loss
from skevo.annealing.fitting.rows import weigh_rows
from skevo.annealing.local.bfgs import descend_bfgs
from skevo.annealing.local.lbfgsb import descend_lbfgsb
from skevo.annealing.local.levenberg_marquardt import descend_levenberg_marquardt
from skevo.annealing.portfolio import Plan
from skevo.annealing.problem.function import Function
from skevo.annealing.problem.variables import Variables
from skevo.annealing.running.engine import Calling, Engine, Task
from skevo.annealing.running.journal import Journal
from skevo.annealing.settings import Settings

METHODS = ("own", "scipy")
UNIMODAL_BBOB = (1, 2, 5, 6, 8, 9, 10, 11, 12, 13, 14)
BUDGET = 5000


def descend(descent, function, start, bounds, jac=None):
    function = Function(function, jac=jac)
    settings = Settings.of(skevo.AnnealingMinimizer(maxfun=BUDGET))
    plan = Plan(descent, is_fit=True, is_local=True)
    variables = Variables(start, bounds, None)
    engine = Engine(Task(settings, 0, variables, (), jac and function, plan=plan), Journal())
    engine.call(function, Calling())
    return engine.result


def by_differences(method, options, case, instance):
    """SciPy's is L-BFGS-B with no tolerances, on forward and then on central differences."""
    import ioh

    function, dim = case
    problem, bounds = ioh.get_problem(function, instance, dim), [(-5, 5)] * dim
    start = np.random.default_rng(instance).uniform(-4, 4, dim)
    counted = CountedFunction(problem, BUDGET, problem.optimum.y + 1e-8)
    with suppress(Finished):
        if method == "own":
            descend(descend_bfgs, counted, start, bounds)
        else:
            for jac in ("2-point", "3-point"):
                start = optimize.minimize(
                    counted, start, method="L-BFGS-B", jac=jac, bounds=bounds, tol=0
                ).x
    return counted.least <= counted.goal, counted.calls


def by_gradient(method, options, case, instance):
    start = science.random_atoms(case, instance)
    descent = descend_bfgs if method == "own" else descend_lbfgsb
    result = descend(descent, science.lennard_jones, start, None, jac=True)
    return abs(science.lennard_jones(result.x)[1]).max() < 1e-3, result.nfev


def by_residuals(method, options, case, instance):
    """From up to twice or half each certified value. SciPy's is `least_squares`."""
    model, X, y, certified, bounds, least = nist.read_table(options, case)
    start = certified * 2 ** np.random.default_rng(instance).uniform(-1, 1, len(certified))
    calls = itertools.count()

    def predict(X, params):
        next(calls)
        return model(X, *params)

    loss = make_loss("squared_error", predict, weigh_rows(X, y, None))
    found = start
    with np.errstate(all="ignore"), suppress(ValueError):  # SciPy refuses an undefined start.
        if method == "own":
            found = descend(partial(descend_levenberg_marquardt, loss), loss, start, bounds).x
        else:
            tight = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-15)
            found = optimize.least_squares(
                lambda params: loss.measure(params)[1],
                start,
                bounds=np.transpose(bounds),
                x_scale="jac",
                **tight,
            ).x
    return np.sum((model(X, *found) - y) ** 2) <= least * (1 + nist.TOLERANCE), next(calls)


KINDS = {"differences": by_differences, "gradient": by_gradient, "residuals": by_residuals}


def descent_problems(options):
    cases = {
        "differences": [[function, dim] for function in UNIMODAL_BBOB for dim in (5, 10)],
        "gradient": list(science.CLUSTERS),
        "residuals": nist.table_names(options),
    }
    for kind in KINDS:
        for case, instance in itertools.product(cases[kind], options.instances):
            yield {"kind": kind, "case": case, "instance": instance}


def run_descent(method, options, kind, case, instance):
    start = time.process_time()
    solved, calls = KINDS[kind](method, options, case, instance)
    return {"solved": bool(solved), "calls": calls, "seconds": time.process_time() - start}


def summarise_descents(rows):
    columns = {"solved": ["sum", "count"], "calls": "median", "seconds": "sum"}
    return rows.groupby(["kind", "method"]).agg(columns).round(1).to_string()
