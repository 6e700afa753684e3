import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skevo import FormulaFitDisplay, SymbolicRegressor

rng = np.random.default_rng(0)
TOPS = {"a": 7.0, "b": 10.0, "c": 13.0, "<d>": 9.0}
X = pd.DataFrame({"s": np.tile(np.geomspace(0.2, 20, 9), 4), "state": np.repeat([*TOPS], 9)})
clean = X["state"].map(TOPS).astype(float) * X["s"] / (2.1 + X["s"])
y = clean + rng.normal(0, 0.1, len(X))


def fitted(X=X, y=y, **parameters):
    return SymbolicRegressor(max_iter=2, random_state=0).set_params(**parameters).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted()


def test_one_law_is_found_for_all_groups(model):
    formula = model.formula_
    assert (formula.name, formula.weight_names) == ("Michaelis-Menten", ("Vmax[state]", "K"))
    tops = {label: each["Vmax"] for label, each in formula.levels["state"].items()}
    assert tops == pytest.approx(TOPS, rel=0.03)


def test_every_loss_is_that_of_the_predictions(model):
    for each in (*model.pareto_front_, *model.rivals_):
        assert each.loss == pytest.approx(np.mean((y - each.predict(X)) ** 2))
        assert each.expected_loss >= each.loss
    assert model.history_["loss"][-1] == pytest.approx(model.formula_.loss, rel=0.01)


def test_the_noise_and_the_errors_allow_for_the_levels(model):
    values, deviations = model.predict(X, return_std=True)
    assert np.mean(np.abs(values - clean) < 2.5 * deviations) > 0.9
    lower, upper = model.predict_interval(X)
    assert np.mean(upper - lower) == pytest.approx(0.4, rel=0.35)


@pytest.mark.parametrize(
    ("table", "parameters"),
    [
        (X.astype({"state": "category"})[::-1], {}),
        (pl.DataFrame({name: X[name].tolist() for name in X}), {}),
        (X.to_numpy(), {"categorical_features": [1]}),
        (X.assign(state=X["state"].rank()), {"categorical_features": ["state"]}),
    ],
    ids=["category", "polars", "array", "numbers"],
)
def test_labels_of_any_type_give_the_same_fit(model, table, parameters):
    order = getattr(table, "index", X.index)
    other = fitted(table, y[order], **parameters)
    np.testing.assert_allclose(other.predict(table), model.predict(X)[order], rtol=1e-4)


def test_labels_that_do_not_matter_are_not_used():
    formula = fitted(y=10 * X["s"] / (2.1 + X["s"]) + y - clean).formula_
    assert (formula.name, formula.levels) == ("Michaelis-Menten", {})


def test_a_level_with_one_row_borrows_from_the_rest():
    rare = pd.concat([X, pd.DataFrame({"s": [0.01], "state": ["rare"]})])
    formula = fitted(rare, np.r_[y, 0.15]).formula_  # By itself, that row has a Vmax of 30.
    assert 9 < formula.levels["state"]["rare"]["Vmax"] < 12


def test_clean_groups_are_fitted_exactly():
    model = fitted(y=clean, max_iter=None)
    assert model.stop_reason_ == "target"
    np.testing.assert_allclose(model.predict(X), clean, rtol=1e-8)


def test_a_table_of_labels_alone_has_their_effects_added():
    table = pd.DataFrame({"u": np.repeat([*"abc"], 8), "v": np.tile([*"xy"], 12)})
    effects = table["u"].map({"a": 0, "b": 2, "c": 5}) + 3.0 * (table["v"] == "y")
    model = fitted(table, effects + rng.normal(0, 0.1, 24))
    assert str(model.formula_) == "w0[u, v]"
    np.testing.assert_allclose(model.predict(table), effects, atol=0.2)


def test_labels_that_are_all_different_are_left_out_and_not_stored():
    table = X[["s"]].assign(patient=[f"name {i}" for i in range(len(X))])
    model = fitted(table, 3 * X["s"])
    assert str(model.formula_) == "3*s"
    assert "patient is left out" in str(model.summary())
    assert b"name 1" not in pickle.dumps(model)
    assert model.predict(table[:1].assign(patient="new")) == pytest.approx([0.6])


def test_the_summary_lists_the_levels_as_text(model):
    summary = model.summary()
    assert "\n<d>    9.0" in str(summary) or "\n<d>    8.9" in str(summary)
    assert "&lt;d&gt;" in summary._repr_html_()
    assert r"\textless{}d" in summary.latex()


def test_the_plot_has_a_curve_for_each_level(model):
    display = FormulaFitDisplay.from_estimator(model, X, y)
    ends = {line.get_label(): line.get_ydata()[-1] for line in display.level_lines_}
    assert ends == pytest.approx({label: top * 20 / 22.1 for label, top in TOPS.items()}, rel=0.03)


def test_a_guess_varies_as_it_was_written():
    model = fitted(guesses=["top[state]*s/(half + s)", "top*s"], standard_curves=False)
    guesses = [each.weight_names for each in model.rivals_ if each.is_guess]
    assert guesses == [("top[state]", "half"), ("top",)]
    assert model.formula_.is_guess


def test_a_stored_model_warm_starts_with_a_new_level(model):
    again = pickle.loads(pickle.dumps(model)).set_params(warm_start=True)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))
    renamed = X.replace({"state": {"a": "z"}})
    assert again.fit(renamed, y).score(renamed, y) > 0.995


def test_constraints_hold_for_every_level():
    slopes = X["state"].map({"a": 1, "b": 2, "c": 3, "<d>": -1}).astype(float)
    model = fitted(y=slopes * X["s"] + y - clean, monotonic_cst={"s": 1})
    for member in model.pareto_front_:
        assert (np.diff(member.predict(X).reshape(4, 9)) >= 0).all()


def test_labels_need_no_unit():
    formula = fitted(units={"s": "mM"}, target_units="mM/s").formula_
    assert formula.weight_units == ("millimolar * second ** -1", "millimolar")


def test_watching_changes_nothing(model):
    losses = []
    watched = fitted(callback=lambda state: losses.append(state.formula.loss))
    assert watched.formula_ == model.formula_
    assert losses[-1] < 0.1 * np.var(y)


def test_an_interrupted_fit_keeps_the_best_so_far():
    def interrupt(_):
        raise KeyboardInterrupt

    model = SymbolicRegressor(callback=interrupt, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("choice", [["nope"], [2], [True], [0.5]])
def test_an_unknown_column_is_named(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        fitted(categorical_features=choice)
