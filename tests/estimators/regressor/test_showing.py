"""What is shown is the model, and no fitted object changes another."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from skevo import FormulaTree, FormulaTreeDisplay, ParetoFrontDisplay
from tests.estimators.regressor.support import fitted, noise, noisy_table

SECONDS = 1.7e9 + 12_345 + np.arange(600.0)
YEARS = np.arange(1980.0, 2025)
DATES = np.random.default_rng(0).uniform(2000, 2012, 150)
CURVES = {
    "line": (SECONDS, 0.0213 * (SECONDS - SECONDS[0]) + 3, "(x0 - 1700012300)"),
    "cubic": (YEARS, np.polyval([0.002, -0.03, 0.4, 7], YEARS - 2000), "(x0 - 1980)"),
    "wave": (DATES, 3 * np.sin(2 * np.pi * DATES + 2.2) + 10, "(x0 - 2000)"),
    "growth": (YEARS, 5 * np.exp(0.15 * (YEARS - 2010)), "(x0 - 1980)"),
}


@pytest.fixture(scope="module", params=CURVES)
def far_fit(request):
    x, curve, origin = CURVES[request.param]
    y = curve + noise(len(x), 0.1)
    return fitted(x[:, None], y, max_iter=2), x, y, origin


def numbers(text):
    text = re.sub(r" \\cdot 10\^\{(-?\d+)\}", r"e\1", text).replace("\N{MINUS SIGN}", "-")
    return {float(each) for each in re.findall(r"\d+\.\d+(?:e[-+]?\d+)?", text)}


def test_every_printed_formula_parses_back_and_keeps_its_fit(far_fit):
    model, x, y, _ = far_fit
    for formula in (*model.pareto_front_, *model.rivals_):
        again = FormulaTree.parse(str(formula), ["x0"])
        assert again.target_mse(x, y) == pytest.approx(formula.loss, rel=0.005), formula


def test_the_chosen_formula_has_few_digits_around_a_round_origin(far_fit):
    model, _, _, origin = far_fit
    assert origin in str(model.formula_)
    assert all(float(f"{each:.7g}") == each for each in numbers(str(model.formula_)))


def test_every_form_shows_the_same_numbers(far_fit):
    model = far_fit[0]
    text, twin = str(model.formula_), pickle.loads(pickle.dumps(model))
    assert str(FormulaTree.from_json(model.formula_.to_json())) == str(twin.formula_) == text
    for table in (twin.pareto_front_, twin.rivals_, twin.summary()):
        assert text in repr(table)
        assert text in table._repr_html_()
    labels = FormulaTreeDisplay.from_estimator(twin, ax=Figure().subplots()).labels_
    title = ParetoFrontDisplay.from_estimator(twin, ax=Figure().subplots()).ax_.get_title()
    for shown in (twin.latex(), title, " ".join(each.get_text() for each in labels)):
        assert numbers(shown) == numbers(text)
    assert numbers(text) <= numbers(twin.summary().latex())


@pytest.mark.parametrize("seed", range(15))
def test_an_exponential_of_whole_numbers_has_no_weights_that_cancel(seed):
    X = np.random.default_rng(seed).integers(0, 100, (80, 3))
    assert str(fitted(X, np.exp(X[:, 0])).formula_) == "exp(x0)"


@pytest.mark.parametrize("seed", [1, 2])
def test_no_reported_formula_has_a_weight_that_others_can_undo(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 5, (40, 2))
    curve = np.sqrt(X @ [1, 2]) * np.log(X.sum(axis=1))
    model = fitted(X, curve + rng.normal(0, 0.02 * curve.std(), 40), max_iter=10, random_state=seed)
    for formula in (*model.pareto_front_, *model.rivals_):
        assert np.isfinite(formula.standard_errors).all(), formula


def test_fitting_one_formula_changes_no_other(noisy_model):
    model, (X, y) = copy.deepcopy(noisy_model), noisy_table()
    tables = model.pareto_front_, model.rivals_, model.summary()
    before = [*map(repr, tables)]
    for formula in (model.pareto_front_[model.pareto_front_.chosen], model.rivals_[0]):
        formula.fit(X, 3 * y)
    assert model.formula_ == noisy_model.formula_
    assert model.formula_.fit(X, 2 * y) != noisy_model.formula_
    assert [*map(repr, tables)] == before


def test_the_formula_of_a_stored_estimator_is_its_own_too():
    stored = Path(__file__).parents[2] / "stored" / "version_1" / "regressor.pickle"
    model = pickle.loads(stored.read_bytes())
    before = repr(model.pareto_front_), repr(model.rivals_)
    model.formula_.fit(*noisy_table())
    assert (repr(model.pareto_front_), repr(model.rivals_)) == before
