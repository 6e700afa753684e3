import sys

import numpy as np
import pytest
import sympy
from sklearn.exceptions import NotFittedError

from skevo import FormulaTree, Operator, SymbolicRegressor
from tests.estimators.regressor.support import fitted, front_of, noisy_table, regressor

RATES = "prob_func prob_vertex prob_crossover cull_ratio elite_ratio alg_probMoo prob_reduction"
BAD_VALUES = {
    "operators": [
        *("add", 3, [], ["add", "plus"], ["add", "add"], [np.sin], [["add"]]),
        *({"add": -1}, {"add": 0}, {"add": "often"}, {"add": np.nan}),
        [Operator("sin", sympy.cos)],
    ],
    "constants": [2, "012", [0, 1, 2], [0, 1, 2, -1, np.inf], [0, 1, 2, -1, "pi"]],
    "population_size": [0, 2.5, None],
    "max_iter": [0, 1.5, "10"],
    "max_time": [0, -1, np.nan, np.inf, "1"],
    "max_complexity": [0, 200, 7.5],
    "model_selection": ["best", None, ["auto"]],
    "loss": ["mse", None, 2, lambda y, p: np.mean((y - p) ** 2), lambda y, p: -((y - p) ** 2)],
    "guesses": [["a*"], ["foo(x0)"], [3j], 5, [None], [FormulaTree.parse("a*t", ["t"])]],
    "template": [3, "", "f(", "f(z)", ["f(x0)"]],
    "required_features": [["z"], [2], [True], 0.5],
    "categorical_features": [["z"], [2], [True], "dtype"],
    "monotonic_cst": [[1], [1, 2], [0.5, 0], {"z": 1}, {"x0": "up"}, "up", 1, [[1, 0], [1]]],
    "max_nesting": [-1, 33, 1.5],
    "exponents": ["whole", None, 2],
    "units": [{"x0": "m", "x1": "s"}, ["m", "s"]],
    "target_units": ["m"],
    "guided": ["yes", None],
    "weights_popul": [0, 1.5],
    **{rate: [-0.1, 1.1, np.nan, None] for rate in RATES.split()},
    "standard_curves": ["yes", None],
    "warm_start": ["yes", None],
    "callback": [3, "print"],
    "n_islands": [0, 1.5, "2"],
    "n_jobs": [0, 1.5, "2"],
    "random_state": [-1, 0.5, "seed"],
    "verbose": [-1, "loud", None],
}


def test_every_parameter_has_bad_values_to_try():
    assert set(BAD_VALUES) == set(SymbolicRegressor().get_params())


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, values in BAD_VALUES.items() for value in values]
)
def test_a_bad_parameter_is_named_before_any_search(name, value, local_islands):
    model = regressor(**{name: value})
    with pytest.raises((ValueError, TypeError), match=name):
        model.fit(*noisy_table())
    assert not local_islands
    with pytest.raises(NotFittedError):
        model.sympy()


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_complexity": 199, "max_nesting": 32},
        {"population_size": 1},
        dict.fromkeys(RATES.split(), 0),
        dict.fromkeys(RATES.split(), 1),
        {"max_iter": np.int64(2), "max_complexity": np.int32(30), "random_state": np.uint8(3)},
        {"n_jobs": -1, "random_state": np.random.default_rng(0)},
    ],
)
@pytest.mark.parametrize("guided", [True, False])
def test_values_at_the_limits_are_accepted(parameters, guided):
    X, y = noisy_table()
    model = fitted(X, y, **{"max_iter": 2, "population_size": 20, "guided": guided, **parameters})
    assert model.score(X, y) >= -1e-9


@pytest.mark.parametrize(("name", "limit"), [("max_complexity", 199), ("max_nesting", 32)])
def test_a_value_past_a_limit_is_told_the_limit(name, limit):
    with pytest.raises(ValueError, match=f"{name}.*{limit}"):
        fitted(*noisy_table(), **{name: limit + 1})


def test_a_failed_fit_keeps_the_last_model():
    X, y = noisy_table()
    model = fitted(X, y, max_iter=1)
    before = front_of(model)
    with pytest.raises(ValueError, match="exponents"):
        model.set_params(exponents="odd").fit(X[:, :1], y)
    assert front_of(model) == before
    assert model.predict(X).shape == y.shape


@pytest.mark.parametrize("index", [100, -100, 0.5, "best"])
def test_a_bad_index_is_named(noisy_model, index):
    with pytest.raises((ValueError, TypeError), match="index"):
        noisy_model.sympy(index)


def test_units_without_pint_name_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pint", None)
    with pytest.raises(ImportError, match=r"\[units\]"):
        fitted(*noisy_table(), units={"x0": "m", "x1": "s"}, target_units="m")


def test_a_frame_without_pandas_names_the_extra(noisy_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"\[pandas\]"):
        noisy_model.pareto_front_.to_frame()
