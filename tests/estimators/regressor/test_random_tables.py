"""Properties that hold for any table and any mix of parameters. Each seed draws one case."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from skevo import FormulaTree, Quantile
from tests.estimators.regressor.support import SOFTPLUS, cubed_error, lambdified, regressor

NAMES = ["t", "E", "rain %", "flow (m/s)", "lambda", "θ", "a b", "x0", "pi", "1x", "I", "w"]
COLUMNS = [
    lambda rng, n: rng.uniform(1, 5, n),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.lognormal(size=n),
    lambda rng, n: rng.integers(0, 2, n),
    lambda rng, n: rng.integers(-3, 8, n),
    lambda rng, n: rng.integers(1990, 2025, n),
    lambda rng, n: rng.uniform(1, 5, n) * 10.0 ** rng.integers(-12, 13),
]
LAWS = [
    lambda u, v: u * v,
    lambda u, v: np.exp(-u) + v,
    lambda u, v: np.sin(2 * u) / (1 + v**2),
    lambda u, v: np.floor(u),
    lambda u, v: 0 * u,
]
PARAMETERS = {
    "loss": ["squared_error", "absolute_error", "huber", Quantile(0.8), cubed_error],
    "operators": [["add", "mul"], ["sub", "div", "abs", "max", "where"], ["add", "mul", SOFTPLUS]],
    "constants": [[0, 1, 2, -1], [0, 1, 2, -1, 9.81]],
    "max_complexity": [1, 5, 12, 199],
    "max_nesting": [0, 1],
    "exponents": ["integer", "half-integer"],
    "model_selection": ["accuracy", "score"],
    "population_size": [1, 10],
    "standard_curves": [False],
    "guided": [False],
    "warm_start": [True],
}


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_columns(rng, n_rows, n_columns):
    """The table, and the same with each column standardised."""
    names = rng.permutation(NAMES)[:n_columns].tolist()
    X = pd.DataFrame({name: pick(rng, COLUMNS)(rng, n_rows) for name in names})
    return X, ((X - X.mean()) / X.std()).fillna(0).to_numpy()


def rescaled(rng, y):
    return (y + pick(rng, [0, 0, 3, 1000])) * 10.0 ** pick(rng, [0, 0, -9, 9])


def random_fit(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = pick(rng, [2, 7, 30, 30, 200, 6000]), pick(rng, [1, 2, 3, 12])
    X, standard = random_columns(rng, n_rows, n_columns)
    errors = pick(rng, [0, 0.01, 0.3]) * rng.standard_t(pick(rng, [2, 100]), n_rows)
    y = rescaled(rng, pick(rng, LAWS)(standard[:, 0], standard[:, -1]) + errors)
    choices = PARAMETERS | {"monotonic_cst": [rng.integers(-1, 2, n_columns)]}
    parameters = {name: pick(rng, each) for name, each in choices.items() if rng.random() < 0.25}
    spreads = rng.uniform(0.5, 2, n_rows)
    per_row = pick(rng, [{}, {"sample_weight": spreads}, {"sigma": spreads * (y.std() or 1) / 10}])
    if "sigma" in per_row:
        parameters.pop("loss", None)
    model = regressor(max_iter=pick(rng, [1, 3, 8]), random_state=seed, **parameters)
    for _ in range(1 + model.warm_start):
        model.fit(X, y, **per_row)
    return model, X, y


@pytest.mark.parametrize("seed", range(8))
def test_any_fit_ends_with_formulas_whose_exports_equal_predict(seed):
    model, X, y = random_fit(seed)
    assert str(model.formula_) in str(model.pareto_front_)
    assert model.summary().latex()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    for index, formula in enumerate(model.pareto_front_):
        predictions = model.predict(X, index=index)
        assert np.isfinite(predictions).all()
        for exported in (
            lambdified(model.sympy(index), X.columns, X.astype(float)),
            FormulaTree.parse(formula.to_str(), X.columns, [SOFTPLUS]).predict(X),
            FormulaTree.from_json(formula.to_json()).predict(X),
        ):
            np.testing.assert_allclose(exported, predictions, 1e-9, 1e-9 * np.abs(y).max())


@pytest.mark.parametrize("seed", range(6))
def test_linear_data_are_predicted_about_as_well_as_by_a_linear_model(seed):
    rng = np.random.default_rng(seed)
    n_columns = pick(rng, [1, 2, 3, 5, 8, 12])
    n_rows = 10 * n_columns
    X, standard = random_columns(rng, n_rows + 2000, n_columns)
    signal = standard @ rng.normal(size=n_columns)
    y = rescaled(rng, signal / signal.std() + rng.normal(0, pick(rng, [0, 0.05, 0.3]), len(X)))
    model = regressor(max_iter=8, random_state=seed).fit(X[:n_rows], y[:n_rows])
    linear = LinearRegression().fit(standard[:n_rows], y[:n_rows])
    assert model.score(X[n_rows:], y[n_rows:]) > linear.score(standard[n_rows:], y[n_rows:]) - 0.05
