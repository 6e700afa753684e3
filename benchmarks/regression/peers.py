"""The other symbolic regressors, each an optional import, and two scikit-learn baselines."""

import math
import operator
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sympy
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.utils.validation import validate_data

from .expressions import default_names, input_symbol, parse, r2_score
from .fitting import Fit, Task

# With `pow`, this is the widest set that Operon tries in SRBench.
_OPERON_SYMBOLS = "add,sub,mul,div,sin,cos,exp,log,sqrt,constant,variable"
_UNCAPPED = 2**31 - 1
# Operon prints a fixed number of decimals, and float32 reaches down to 1e-45.
_OPERON_DECIMALS = 55

# gplearn protects its functions from zeros and negative numbers.
_GPLEARN_FUNCTIONS: dict[str, Callable[..., sympy.Expr]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: sympy.S.One if b.is_zero else a / b,
    "sqrt": lambda a: sympy.sqrt(abs(a)),
    "log": lambda a: sympy.S.Zero if a.is_zero else sympy.log(abs(a)),
    "sin": sympy.sin,
    "cos": sympy.cos,
}


def fit_pyoperon(task: Task) -> Fit:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=_OPERON_SYMBOLS,
        objectives=["r2", "length"],
        optimizer_iterations=1,
        generations=_UNCAPPED,
        max_evaluations=_UNCAPPED,
        max_time=math.ceil(task.seconds),
        n_threads=1,
        random_state=task.seed,
    )
    if task.has_true_formula:
        model.set_params(max_length=35, allowed_symbols=f"{_OPERON_SYMBOLS},pow")
    else:
        model.set_params(max_length=50, uncertainty=[_out_of_bag_error(task)])
    seconds = task.time(model.fit)
    tree = _shortest_near_best(model.pareto_front_) if task.has_true_formula else model.model_
    names = default_names(task.X.shape[1])
    text = model.get_model_string(tree, _OPERON_DECIMALS, names)
    return Fit.of_formula(seconds, parse(text, names))


def _out_of_bag_error(task: Task) -> float:
    """Estimate the noise for Operon's choice of model. This is not charged to its time."""
    forest = RandomForestRegressor(oob_score=True, random_state=task.seed).fit(task.X, task.y)
    return float(np.sqrt(np.mean((forest.oob_prediction_ - task.y) ** 2)))


def _shortest_near_best(front: list[dict[str, Any]]) -> Any:
    best = min(member["mean_squared_error"] for member in front)
    near_best = [member for member in front if member["mean_squared_error"] <= 1.05 * best]
    return min(near_best, key=lambda member: member["length"])["tree"]


def fit_hroch(task: Task) -> Fit:
    """Give each precision the whole time, and keep the closer fit."""
    fits = [_fit_hroch_in(precision, task) for precision in ("f32", "f64")]
    return max(fits, key=lambda fit: r2_score(task.y, fit.predict(task.X)))


def _fit_hroch_in(precision: str, task: Task) -> Fit:
    from HROCH import SymbolicRegressor

    # To HROCH, a seed of zero means no seed.
    model = SymbolicRegressor(
        time_limit=task.seconds, precision=precision, random_state=task.seed + 1
    )
    # HROCH relies on these two, which scikit-learn has removed.
    model._validate_data = partial(validate_data, model)
    model._estimator_type = "regressor"
    seconds = task.time(model.fit)
    return Fit.of_formula(seconds, parse(model.sexpr_, default_names(task.X.shape[1])))


def fit_gplearn(task: Task) -> Fit:
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        function_set=tuple(_GPLEARN_FUNCTIONS),
        generations=0,
        warm_start=True,
        random_state=task.seed,
    )

    def evolve(X: np.ndarray, y: np.ndarray) -> None:
        # gplearn has no time limit, so it is given one generation at a time.
        end = time.perf_counter() + task.seconds
        while time.perf_counter() < end:
            model.set_params(generations=model.generations + 1).fit(X, y)

    return Fit.of_formula(task.time(evolve), _read_prefix(iter(model._program.program)))


def _read_prefix(program: Iterator[Any]) -> sympy.Expr:
    node = next(program)
    if isinstance(node, float):
        return sympy.Float(node)
    if isinstance(node, int | np.integer):
        return input_symbol(int(node))
    return _GPLEARN_FUNCTIONS[node.name](*(_read_prefix(program) for _ in range(node.arity)))


def fit_ridge(task: Task) -> Fit:
    model = RidgeCV()
    seconds = task.time(model.fit)
    terms = (weight * input_symbol(column) for column, weight in enumerate(model.coef_))
    return Fit.of_formula(seconds, sympy.Add(model.intercept_, *terms))


def fit_boosting(task: Task) -> Fit:
    model = HistGradientBoostingRegressor(random_state=task.seed)
    return Fit(task.time(model.fit), model.predict)
