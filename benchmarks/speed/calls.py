"""Every other public call."""

import pickle
from functools import partial

import matplotlib
import numpy as np
import scipy.optimize
import sympy
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

import skevo
from skevo import (
    AnnealingMinimizer,
    ColorGridGA,
    FormulaPopulation,
    FormulaTree,
    Operator,
    Quantile,
    SymbolicRegressor,
)

from .common import Rows, noisy_table, seconds, shown

GENERATIONS = 40


def _quartic(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    return (y_true - y_pred) ** 4


def fit_rows() -> Rows:
    X, y = noisy_table(1000, 5)
    arithmetic = ["add", "sub", "mul", "div"]
    softplus = Operator("softplus", lambda a: sympy.log(1 + sympy.exp(a)))
    bessel = Operator("j0", lambda a: sympy.besselj(0, a))
    settings = {
        "Default": {},
        **{f"`loss={name!r}`": {"loss": name} for name in ("relative", "absolute_error", "huber")},
        "`Quantile(0.9)`": {"loss": Quantile(0.9)},
        "A user's loss": {"loss": _quartic},
        "A user's operator": {"operators": [*arithmetic, softplus]},
        "An operator from SciPy": {"operators": [*arithmetic, bessel]},
        "`monotonic_cst`": {"monotonic_cst": [1, 1, 0, 1, -1]},
        "`max_nesting=1`": {"max_nesting": 1},
        '`exponents="integer"`': {"exponents": "integer"},
        "`units`": {
            "units": {f"x{i}": unit for i, unit in enumerate("mmsKK")},
            "target_units": "m**2",
        },
        "`guesses`": {"guesses": ["a*x0*x1 + b*sin(c*x2)"]},
        "`guided=False`": {"guided": False},
        "`sample_weight`": {},
        "`warm_start`": {"warm_start": True},
    }
    yield f"{GENERATIONS} generations on 1,000 x 5", "Time", "Over the default"
    default = None
    for label, parameters in settings.items():
        model = SymbolicRegressor(max_iter=2, random_state=0, **parameters).fit(X, y)
        weights = X[:, 0] if "sample_weight" in label else None
        duration = seconds(partial(model.set_params(max_iter=GENERATIONS).fit, X, y, weights))
        default = default or duration
        yield label, shown(duration), f"{duration / default:.2f}"


def formula_rows() -> Rows:
    matplotlib.use("Agg")
    X, y = noisy_table(1000, 5)
    model, line = (
        SymbolicRegressor(max_iter=GENERATIONS, random_state=0).fit(X, y),
        LinearRegression().fit(X, y),
    )
    formula, saved = model.formula_, pickle.dumps(model)
    exported = sympy.lambdify(sympy.symbols("x:5"), model.sympy())
    yield f"Call, at complexity {formula.complexity}", "Time", "Beside"
    one, beside = (seconds(partial(each.predict, X[:1]), 200) for each in (model, line))
    yield "`predict`, one row", shown(one), f"`LinearRegression` {shown(beside)}"
    for n_rows in (10**6, 10**7):
        many = noisy_table(n_rows, 5)[0]
        ours, beside = (
            seconds(partial(model.predict, many), 3),
            seconds(partial(exported, *many.T), 3),
        )
        yield f"`predict`, {n_rows:,} rows", shown(ours), f"lambdified {shown(beside)}"
    calls = {
        "`predict(return_std=True)`, 1,000,000 rows": partial(
            model.predict, many[: 10**6], return_std=True
        ),
        "`sympy`": model.sympy,
        "`latex`": model.latex,
        "Print the front": partial(str, model.pareto_front_),
        "`to_frame`": model.pareto_front_.to_frame,
        "Pickle": partial(pickle.dumps, model),
        "Unpickle": partial(pickle.loads, saved),
        "`to_json`": formula.to_json,
        "`from_json`": partial(FormulaTree.from_json, formula.to_json()),
        "`parse` and `fit`": lambda: FormulaTree.parse(
            "a*x0*x1 + b*sin(c*x2)", formula.feature_names
        ).fit(X, y),
    }
    for display in (
        skevo.ParetoFrontDisplay,
        skevo.FormulaTreeDisplay,
        skevo.SearchProgressDisplay,
    ):
        calls[f"`{display.__name__}`"] = lambda each=display: each.from_estimator(
            model
        ).figure_.canvas.draw()
    for label, call in calls.items():
        yield label, shown(seconds(call, 3)), ""


def other_rows() -> Rows:
    X, y = noisy_table(200, 1)
    population = FormulaPopulation(random_state=0).start_popul(30).fit(X, y)
    annealer, bounds = AnnealingMinimizer(maxfun=20_000, random_state=0), [(-5, 5)] * 10
    grids = np.random.default_rng(0).integers(4, size=(1000, 16))
    grid = ColorGridGA(shape=(4, 4), random_state=0).fit(grids[:1])

    def sphere(x: np.ndarray) -> float:
        return x @ x

    calls = {
        "`FormulaPopulation.run`, 100 generations of 30": partial(population.run, X, y, 100),
        "`FormulaPopulation.runfit`, the same": partial(population.runfit, X, y, 20, 100),
        "`FormulaPopulation.askfit`": partial(population.askfit, X, y),
        "`FormulaPopulation.fit`": partial(population.fit, X, y),
        "`FormulaPopulation.reduction`": population.reduction,
        "`FormulaPopulation.predict`": partial(population.predict, X),
        "Iterate over the population": partial(list, population),
        "`minimize`, 20,000 calls in 10-D": partial(annealer.minimize, sphere, bounds=bounds),
        "The same through SciPy": partial(
            scipy.optimize.minimize, sphere, np.ones(10), method=annealer, bounds=bounds
        ),
        "`AnnealingMinimizer.fit`, 200 x 1": partial(AnnealingMinimizer(random_state=0).fit, X, y),
        "`AnnealingMinimizer.fit`, 100,000 x 20": partial(
            AnnealingMinimizer(random_state=0).fit, *noisy_table(10**5, 20)
        ),
        "`arrange`, 100 cells": partial(ColorGridGA(random_state=0).arrange, [31, 24, 26, 19]),
        "`transform`, 1,000 grids of 4 x 4": partial(grid.transform, grids),
    }
    for kind in (SymbolicRegressor, AnnealingMinimizer, ColorGridGA):
        calls[f"`check_estimator({kind.__name__}())`"] = partial(check_estimator, kind())
    yield "Call", "Time"
    for label, call in calls.items():
        yield label, shown(seconds(call))
