import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skevo import FormulaFitDisplay, FormulaTree, ParetoFrontDisplay, SymbolicClassifier
from tests.estimators.regressor.support import columns_used, lambdified, uniform

X = uniform(400, 3, 0.5, 3.0)
x, y, z = X.T
NAMES = ["x0", "x1", "x2"]


def drawn(chances):
    return np.random.default_rng(1).random(len(chances)) < chances


CHANCES = expit(2 * x * y - 6)
ANSWERS = np.where(drawn(CHANCES), "yes", "no")
SCORES = np.c_[0 * x, 4 * x - 7, 3 * y - 5]
GRADES = np.argmax(SCORES + np.random.default_rng(2).gumbel(size=SCORES.shape), axis=1)


def classifier(**parameters):
    return SymbolicClassifier(**{"max_iter": 3, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def two():
    return classifier(max_iter=6).fit(X, ANSWERS)


@pytest.fixture(scope="module")
def three():
    return classifier().fit(X, GRADES)


def test_every_estimator_check_runs_and_passes():
    model = classifier(max_iter=1, population_size=4, max_complexity=16)
    results = estimator_checks.check_estimator(model, on_fail=None, on_skip=None)
    assert len(results) > 50
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"]
    estimator_checks.check_dataframe_column_names_consistency("SymbolicClassifier", model)


def test_it_works_inside_meta_estimators():
    pipeline = make_pipeline(StandardScaler(), classifier(max_iter=1))
    grid = {"symbolicclassifier__max_complexity": [2, 20]}
    search = GridSearchCV(pipeline, grid, cv=2, refit=False, error_score="raise").fit(X, ANSWERS)
    assert search.best_index_ == 1
    calibrated = CalibratedClassifierCV(classifier(max_iter=1), cv=2).fit(X, ANSWERS)
    assert calibrated.score(X, ANSWERS) > 0.75


def test_the_probabilities_are_near_the_true_ones(two, three):
    assert columns_used(two.formula_) == {0, 1}
    assert np.abs(two.predict_proba(X)[:, 1] - CHANCES).mean() < 0.03
    assert np.abs(three.predict_proba(X) - softmax(SCORES, axis=1)).mean() < 0.04


def test_the_loss_is_the_log_loss(two, three):
    for index, member in enumerate(two.pareto_front_):
        assert member.loss == pytest.approx(log_loss(ANSWERS, two.predict_proba(X, index)))
        assert member.expected_loss >= member.loss
    for position, formula in enumerate(three.formula_):
        own = three.predict_proba(X)[:, position]
        assert formula.loss == pytest.approx(log_loss(position == GRADES, own))
        front = three.pareto_front_[position]
        assert formula == front[front.chosen] == three.rivals_[position][0]


def test_the_coefficients_of_all_classes_are_fitted_together(three):
    residuals = np.eye(3)[GRADES] - three.predict_proba(X)
    for position in (1, 2):
        assert abs(residuals[:, position] @ X[:, position - 1]) < 0.2  # but for the weak prior


@pytest.mark.parametrize("rows", [X, 1e3 * X], ids=["near", "overflowing"])
def test_the_exports_equal_the_estimator(two, three, rows):
    def values(expression):
        return lambdified(expression, NAMES, rows)

    np.testing.assert_allclose(values(two.sympy()), two.decision_function(rows))
    chances = two.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(values(two.sympy(output="probability")), chances)
    stored = FormulaTree.from_json(two.probability_formula().to_json())
    np.testing.assert_allclose(stored.predict(rows), chances)
    exported = np.transpose([*map(values, three.sympy(output="probability"))])
    np.testing.assert_allclose(exported, three.predict_proba(rows), atol=1e-12)
    assert two.latex() in two.latex(output="probability")
    assert all(each.count(r"\exp") >= 4 for each in three.latex(output="probability"))


def test_a_guess_has_the_weights_and_errors_of_logistic_regression():
    rivals = classifier(max_iter=1, guesses=["a*x0 + b*x1 + c"]).fit(X, ANSWERS).rivals_
    guess = next(each for each in rivals if each.is_guess)
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(X[:, :2], ANSWERS)
    np.testing.assert_allclose(guess.weights, [*peer.coef_[0], *peer.intercept_], rtol=0.01)
    design, chances = np.c_[x, y, 0 * x + 1], peer.predict_proba(X[:, :2])
    covariance = np.linalg.inv(design.T * chances.prod(axis=1) @ design)
    np.testing.assert_allclose(guess.standard_errors, np.diag(covariance) ** 0.5, rtol=0.05)


def test_separable_classes_give_a_short_boundary_and_finite_weights():
    model = classifier(max_iter=6).fit(X, x + 2 * y > 5)
    assert model.score(X, x + 2 * y > 5) > 0.99
    assert model.formula_.complexity <= 12
    assert np.isfinite([*model.formula_.weights, *model.formula_.standard_errors]).all()


def test_a_flag_that_decides_the_class_is_found():
    flag = (x > 2)[:, None]
    assert classifier().fit(flag, flag[:, 0]).predict_proba(flag).max(axis=1).min() > 0.99


def test_labels_that_are_noise_give_a_constant():
    assert not columns_used(classifier().fit(X, drawn(np.full(len(X), 0.3))).formula_)


def test_a_rare_class_on_a_long_table_is_found_and_calibrated():
    rows = uniform(30_000, 2, 0.0, 1.0)
    chances = expit(4 * rows[:, 0] - 8)
    model = classifier(max_iter=2).fit(rows, drawn(chances))
    predicted = model.predict_proba(rows)[:, 1]
    assert predicted.mean() == pytest.approx(drawn(chances).mean(), rel=0.02)
    assert np.abs(np.log(predicted / chances)).mean() < 0.25


def test_frequencies_are_evidence_and_other_weights_are_not():
    doses, died = np.repeat([0.0, 1.0], 2)[:, None], [0, 1, 0, 1]
    frequencies = np.array([300, 200, 200, 300])
    counted = classifier().fit(doses, died, frequencies)
    np.testing.assert_allclose(counted.predict_proba([[0], [1]])[:, 1], [0.4, 0.6], atol=0.02)
    assert "1,000 measurements" in str(counted.summary())
    assert not columns_used(classifier().fit(doses, died, frequencies + 0.5).formula_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_weights_multiply_the_odds(n_classes):
    labels, rows = np.repeat(range(n_classes), [60, 20, 40][:n_classes]), np.ones((120, 1))
    rows = rows[: len(labels)]
    even = classifier(max_iter=1, class_weight="balanced").fit(rows, labels).predict_proba(rows)
    np.testing.assert_allclose(even, 1 / n_classes, atol=0.02)
    tilted = classifier(max_iter=1, class_weight={1: 30}).fit(rows, labels).predict_proba(rows)
    assert tilted[0, 1] / tilted[0, 0] == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("dtype", ["category", "boolean", object])
def test_labels_of_any_kind_give_the_same_formula(two, dtype):
    model = clone(two).fit(X, pd.Series(ANSWERS == "yes").astype(dtype))
    assert model.formula_ == two.formula_


def test_a_pickle_predicts_and_warm_starts(two, three):
    for model, labels in ((two, ANSWERS), (three, GRADES)):
        restored = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
        restored.set_params(warm_start=True, max_iter=1).fit(X, labels)
        np.testing.assert_allclose(restored.predict_proba(X), model.predict_proba(X), atol=0.1)
        before = restored.formula_
        with pytest.raises(ValueError, match="warm start needs the classes"):
            restored.fit(X, x > 2)
        assert restored.formula_ == before


def test_after_an_interruption_every_class_has_a_formula():
    def interrupt(state):
        raise KeyboardInterrupt

    model = classifier(callback=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, GRADES)
    assert model.stop_reason_ == "interrupted"
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_constraints_apply_to_the_log_odds():
    model = classifier(monotonic_cst=[-1, 1, 0]).fit(X, ANSWERS)
    assert columns_used(model.formula_) >= {1}
    assert (model.decision_function(np.c_[0 * x + 3, y, z]) <= model.decision_function(X)).all()


def test_the_summary_says_what_the_formula_gives():
    model = classifier(max_iter=1).fit(X, np.array(["<a>", "b_c", "d"])[GRADES])
    summary = model.summary()
    assert "the score of '<a>'" in str(summary) and "log loss" in str(summary)
    assert "<a>" not in summary._repr_html_() and r"b\_c" in summary.latex()


def test_the_plots_show_the_probability(two):
    from matplotlib.figure import Figure

    display = FormulaFitDisplay.from_estimator(two, X, ANSWERS, ax=Figure().add_subplot())
    heights = display.line_.get_ydata()
    assert 0 < heights[0] < 0.1 < 0.9 < heights[-1] < 1
    front = ParetoFrontDisplay.from_estimator(two, ax=Figure().add_subplot())
    assert front.chosen_.get_ydata() == pytest.approx(two.formula_.loss)


@pytest.mark.parametrize(
    ("labels", "parameters", "message"),
    [
        (["a"] * 400, {}, "only one class, 'a'"),
        (x, {}, "Unknown label type"),
        (np.array(["a", 1] * 200, object), {}, "mixes text"),
        (["a", "b", None, "a"] * 100, {}, "missing labels"),
        (pd.Series(["a", "b", np.nan, "a"] * 100), {}, "missing labels"),
        (ANSWERS, {"class_weight": {"Yes": 2}}, "the classes are"),
        (ANSWERS, {"class_weight": {"yes": 0}}, r"class_weight\['yes'\]"),
        (ANSWERS, {"class_weight": "even"}, "class_weight must be"),
        (GRADES, {"monotonic_cst": [1, 0, 0]}, "for two classes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(labels, parameters, message):
    with pytest.raises(ValueError, match=message):
        classifier(**parameters).fit(X, labels)


def test_what_needs_two_classes_says_so(three):
    with pytest.raises(ValueError, match="index is for two classes"):
        three.predict(X, index=0)
    with pytest.raises(ValueError, match="There are 3 classes"):
        three.probability_formula()
