"""What a release stored must open in every later one. Add folders here; never change one."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skevo

FOLDERS = sorted(Path(__file__).parent.glob("version_*"))

since_version_2 = pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture
def rows(expected):
    return pd.DataFrame(expected["rows"], columns=expected["columns"])


def unpickled(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def test_a_saved_formula_keeps_every_bit_of_its_weights(folder, expected, rows):
    formula = skevo.FormulaTree.from_json((folder / "formula.json").read_text())
    assert formula.weights.tolist() == expected["weights"]
    assert_allclose(formula.standard_errors, expected["standard_errors"])
    assert_allclose(formula.predict(rows), expected["regressor"])


def test_a_pickled_regressor_keeps_its_whole_front(folder, expected, rows):
    model = unpickled(folder, "regressor")
    assert_allclose(model.predict(rows), expected["regressor"])
    assert_allclose([each.predict(rows) for each in model.pareto_front_], expected["front"])
    assert [each.loss for each in model.pareto_front_] == expected["losses"]


def test_a_pickled_regressor_can_search_on(folder, rows):
    model = unpickled(folder, "regressor").set_params(warm_start=True, max_iter=1)
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (30, 2)), columns=rows.columns)
    y = 2 * model.predict(X)
    assert model.fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("name", ["annealer", "population"])
def test_other_pickled_predictors_predict_as_they_did(folder, expected, name):
    assert_allclose(unpickled(folder, name).predict(expected["rows"]), expected[name])


def test_a_pickled_grid_keeps_its_layouts_and_arranges_more(folder, expected):
    model = unpickled(folder, "grid")
    assert np.asarray(model.grids_).tolist() == expected["grids"]
    assert_allclose(model.fitness_, expected["fitness"])
    assert sorted(model.transform([np.arange(9) % 2])[0]) == [0] * 5 + [1] * 4


def test_pickles_name_none_of_the_private_modules(folder):
    texts = [
        argument
        for path in folder.glob("*.pickle")
        for _, argument, _ in pickletools.genops(path.read_bytes())
        if isinstance(argument, str) and argument.startswith("skevo")
    ]
    assert set(texts) == {"skevo"}


def test_a_pickled_regressor_has_all_that_a_new_one_has(folder):
    model = unpickled(folder, "regressor")
    assert model.get_params().keys() == skevo.SymbolicRegressor().get_params().keys()
    assert model.rivals_[0] == model.formula_
    assert model.formula_.feature_names[0] in repr(model.summary())


def test_a_regressor_of_version_1_has_no_rivals_and_no_noise_level():
    model = unpickled(FOLDERS[0], "regressor")
    rows = pd.DataFrame([[1.5, -1.0]], columns=model.feature_names_in_)
    deviations = model.predict(rows, return_std=True)[1]
    assert_allclose(deviations, model.formula_.predict(rows, return_std=True)[1])
    with pytest.raises(ValueError, match="fit it again"):  # Its loss does not tell the noise.
        model.predict_interval(rows)


@pytest.fixture
def frame(expected):
    """With labels, dates and a gap."""
    return pd.DataFrame(expected["frame"]).astype({"day": "datetime64[us]"})


@since_version_2
def test_every_estimator_reads_a_frame_as_it_did(folder, expected, frame):
    for name, (method, values) in expected["on_frame"].items():
        model = unpickled(folder, name)
        assert model.get_params().keys() == type(model)().get_params().keys()
        assert_allclose(getattr(model, method)(frame), values)


@since_version_2
def test_levels_holes_and_uncertainty_are_kept(folder, expected, rows, frame):
    model, stored = unpickled(folder, "template"), expected["template"]
    assert (model.formula_.levels, str(model.holes_["f"])) == (stored["levels"], stored["hole"])
    assert_allclose(model.predict(frame, return_std=True)[1], stored["deviations"])
    assert_allclose(unpickled(folder, "regressor").predict_interval(rows), expected["interval"])
