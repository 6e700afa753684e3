"""Categories, templates and gaps under the likelihoods for classes and counts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from skevo import SymbolicClassifier, SymbolicRegressor

rng, N = np.random.default_rng(0), 400
codes = rng.integers(3, size=N)
X = pd.DataFrame({"age": rng.uniform(1, 4, N), "years": rng.uniform(1, 9, N)})
X["site"] = np.array([*"abc"])[codes]
age, years = X["age"].to_numpy(), X["years"].to_numpy()


def test_a_template_covers_an_exposure():
    rates = 0.8 * np.exp(0.6 * age)
    counts = rng.poisson(years * rates)
    model = SymbolicRegressor(loss="poisson", template="years*f(age)", max_iter=4, random_state=0)
    for fitted in (model.fit(X, counts), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(fitted.holes_["f"].predict(age), rates, rtol=0.06)
        np.testing.assert_allclose(fitted.predict(X), years * fitted.holes_["f"].predict(age))
    before = model.formula_.loss
    assert (
        model.set_params(warm_start=True, max_iter=1).fit(X, counts).formula_.loss < 1.01 * before
    )


def test_counts_vary_by_level():
    means = np.array([1.0, 3, 6])[codes] * np.exp(0.5 * age)
    model = SymbolicRegressor(loss="poisson", max_iter=2, random_state=0).fit(X, rng.poisson(means))
    assert [*model.formula_.levels] == ["site"]
    np.testing.assert_allclose(model.predict(X), means, rtol=0.2)


def test_log_odds_vary_by_level_and_have_gaps_filled():
    chances = expit(2 * age - 5 + np.array([-2.0, 0, 2])[codes])
    gapped = X.assign(age=X["age"].mask(np.arange(N) < 20))
    model = SymbolicClassifier(max_iter=2, random_state=0).fit(gapped, rng.random(N) < chances)
    assert np.mean(np.abs(model.predict_proba(X)[:, 1] - chances)) < 0.05
    assert np.isfinite(model.predict_proba(gapped)).all()
    assert "Where age is missing" in str(model.summary())


@pytest.mark.parametrize("template", [None, "k[site] + f(age)"])
def test_each_of_three_classes_has_its_levels(template):
    chances = softmax(np.c_[2 * age - 5, 4.0 * (codes == 1) - 2, 0 * age], axis=1)
    labels = (rng.random((N, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    model = SymbolicClassifier(template=template, max_iter=3, random_state=0).fit(X, labels)
    assert np.mean(np.abs(model.predict_proba(X) - chances)) < 0.06
    assert [*model.holes_[0]] == (["f"] if template else [])
