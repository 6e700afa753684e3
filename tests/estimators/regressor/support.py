"""Easy tables and short fits, so that no test depends on the search's exact path."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

import skevo
from skevo import Operator, SymbolicRegressor

PACKAGE = Path(skevo.__file__).parent
SOFTPLUS = Operator("softplus", lambda a: sympy.log(1 + sympy.exp(a)))


def uniform(n_rows=100, n_columns=2, low=1.0, high=5.0):
    return np.random.default_rng(0).uniform(low, high, (n_rows, n_columns))


def named(*names, **options):
    return pd.DataFrame(uniform(n_columns=len(names), **options), columns=list(names))


def noise(n_rows, deviation):
    return np.random.default_rng(1).normal(0, deviation, n_rows)


def noisy_table(n_rows=100):
    """No formula is exact here, so a search uses all its generations."""
    X = uniform(n_rows)
    return X, 1.7 * X[:, 0] ** 2 / X[:, 1] + 3 * np.sin(X[:, 1]) + noise(n_rows, 0.2)


def regressor(**parameters):
    return SymbolicRegressor(**{"max_iter": 4, "random_state": 0, **parameters})


def fitted(X, y, sample_weight=None, **parameters):
    return regressor(**parameters).fit(X, y, sample_weight)


def front_of(model):
    """Every bit of the front, for comparing two fits."""
    return [member.to_json() for member in model.pareto_front_], model.pareto_front_.chosen


def columns_used(formula):
    return {vertex.indexval for vertex in formula.base.walk() if vertex.typeval == "x"}


def operators_used(formula):
    return {vertex.func.name for vertex in formula.base.walk() if vertex.func}


def lambdified(expression, names, X):
    function = sympy.lambdify([sympy.Symbol(name) for name in names], expression)
    with np.errstate(all="ignore"):
        return np.broadcast_to(function(*np.asarray(X).T), len(X))


def cubed_error(y_true, y_pred):
    return np.abs(y_true - y_pred) ** 3


def run_python(program, folder, **environment):
    """What a new interpreter prints."""
    variables = {**os.environ, "PYTHONPATH": str(PACKAGE.parent), **environment}
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result
