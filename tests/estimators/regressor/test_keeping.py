import copy
import json
import pickle

import joblib
import numpy as np
import pytest
import sympy

from skevo import Operator
from tests.estimators.regressor.support import (
    fitted,
    front_of,
    named,
    noise,
    noisy_table,
    operators_used,
    run_python,
    uniform,
)


@pytest.fixture(scope="module")
def exported_model():
    """With an operator written as a lambda, and after everything that might cache a function."""
    X = uniform(100, 1, -3, 3)
    ramp = Operator("ramp", lambda a: sympy.log(1 + sympy.exp(a)))
    y = 2.37 * ramp(X[:, 0]) + noise(100, 0.01)
    model = fitted(X, y, operators=["add", "mul", ramp], guesses=["a*ramp(x0)"])
    assert "ramp" in operators_used(model.formula_)
    model.predict(X, return_std=True), model.sympy(), model.latex(), repr(model.pareto_front_)
    return model, X, y


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_predicts_the_same_and_can_carry_on(copier, exported_model):
    model, X, y = exported_model
    twin = copier(model)
    np.testing.assert_array_equal(
        twin.predict(X, return_std=True), model.predict(X, return_std=True)
    )
    assert twin.set_params(warm_start=True).fit(X, y).score(X, y) > 0.999


def test_a_new_process_predicts_the_same_and_can_carry_on(exported_model, tmp_path):
    model, X, _ = exported_model
    joblib.dump(exported_model, tmp_path / "saved")
    program = """
import json, joblib
model, X, y = joblib.load("saved")
predictions = model.predict(X).tolist()
print(json.dumps([predictions, model.set_params(warm_start=True).fit(X, y).score(X, y)]))
"""
    predictions, score = json.loads(run_python(program, tmp_path).stdout)
    np.testing.assert_array_equal(predictions, model.predict(X))
    assert score > 0.999


def test_a_pickle_is_small_and_holds_no_rows():
    X, y = noisy_table(20_000)
    saved = pickle.dumps(fitted(X, y, max_iter=2))
    assert len(saved) < 60_000
    assert not any(value.tobytes() in saved for value in (*X[:500, 0], *y[:500]))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_a_warm_start_on_the_same_rows_is_never_worse(loss):
    X, y = noisy_table()
    model = fitted(X, y, loss=loss, max_iter=8, warm_start=True).set_params(max_iter=1)
    for _ in range(3):
        before = model.formula_.expected_loss, model.pareto_front_[-1].loss
        model.fit(X, y)
        after = model.formula_.expected_loss, model.pareto_front_[-1].loss
        assert np.all(np.array(after) <= np.array(before) * 1.001)


def test_each_warm_start_tries_new_paths(local_islands):
    X, y = noisy_table()
    model = fitted(X, y, max_iter=1, warm_start=True).fit(X, y).fit(X, y)
    seeds = [task.seed for task in local_islands]
    assert len(set(seeds)) == len(seeds) >= 3
    assert model.n_iter_ == 1


def test_a_warm_start_on_a_new_target_recomputes_every_loss(noisy_model):
    X, y = noisy_table()
    model = copy.deepcopy(noisy_model).set_params(warm_start=True, max_iter=1).fit(X, 2 * y)
    for member in model.pareto_front_:
        assert member.loss == pytest.approx(member.target_mse(X, 2 * y))
    assert model.score(X, 2 * y) >= noisy_model.score(X, y) - 1e-3


def test_a_warm_start_obeys_tighter_limits(noisy_model):
    model = copy.deepcopy(noisy_model)
    model.set_params(warm_start=True, max_iter=1, max_complexity=9, operators=["add", "mul"])
    for member in model.fit(*noisy_table()).pareto_front_:
        assert member.complexity <= 9
        assert member.sympy().is_polynomial()


def test_a_warm_start_refuses_other_columns():
    X = named("a", "b")
    model = fitted(X, X.a * X.b, warm_start=True)
    with pytest.raises(ValueError, match="feature names should match"):
        model.fit(X[["b", "a"]], X.a)


def test_without_warm_start_a_fit_forgets_the_last(noisy_model):
    X = named("a", "b", "c")
    model = fitted(X, X.a * X.b, max_iter=noisy_model.max_iter)
    assert front_of(model.fit(*noisy_table())) == front_of(noisy_model)
