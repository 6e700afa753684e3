import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import estimator_checks

from skevo import ColorGridGA
from skevo.grid import estimator

PLAIN = {"init": "random", "local_search": False, "max_iter": 3}


@pytest.fixture
def X():
    return np.random.default_rng(0).choice(["red", "green", "blue"], size=(6, 14))


@pytest.fixture
def searches(monkeypatch):
    """A list that grows by one for each search run."""
    runs, search = [], estimator.search
    monkeypatch.setattr(estimator, "search", lambda *args: runs.append(args) or search(*args))
    return runs


@pytest.mark.parametrize("params", [{}, PLAIN, {"goal": "scatter", "n_jobs": 2}], ids=str)
def test_every_scikit_learn_check_passes(params):
    results = estimator_checks.check_estimator(ColorGridGA(**params))
    assert {result["status"] for result in results} == {"passed"}


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
def test_feature_name_and_output_checks_pass(check):
    getattr(estimator_checks, check)("ColorGridGA", ColorGridGA())


def test_each_row_comes_back_as_its_own_colours_in_grid_order(X, recount):
    ga, original = ColorGridGA(random_state=0), X.copy()
    Xt = ga.fit_transform(X)
    assert np.array_equal(X, original)
    assert Xt.dtype == X.dtype
    assert np.array_equal(np.sort(Xt), np.sort(X))
    assert ga.grids_.shape == (6, 4, 4)
    assert np.array_equal(ga.grids_.reshape(6, 16)[:, :14], Xt)
    assert ga.fitness_.tolist() == [np.divide(*recount(grid)) for grid in ga.grids_]
    assert ga.score(X) == ga.fitness_.mean()


def test_rows_depend_neither_on_each_other_nor_on_the_threads(X):
    ga = ColorGridGA()
    Xt = ga.fit_transform(X)
    assert np.array_equal(ga.transform(X[3:4]), Xt[3:4])
    assert np.array_equal(ga.set_params(n_jobs=2).transform(X[::-1]), Xt[::-1])


def test_a_stack_keeps_the_shape_of_its_grids(X):
    stack = X.reshape(6, 2, 7)
    ga = ColorGridGA(random_state=0)
    assert np.array_equal(ga.fit_transform(stack), ga.grids_)
    assert np.array_equal(ga.transform(stack), ga.grids_)
    assert np.array_equal(clone(ga).set_params(shape=(2, 7)).fit(X).grids_, ga.grids_)
    with pytest.raises(ValueError, match=r"shape=\(7, 2\)"):
        ColorGridGA(shape=(7, 2)).fit(stack)


def test_a_mapping_of_counts_is_fitted_as_one_row():
    counts = {"red": 17, "yellow": 18, "green": 13, "blue": 19}
    ga = ColorGridGA(random_state=0).fit(counts)
    assert ga.n_features_in_ == 67
    assert np.array_equal(ga.grids_, [ga.arrange(counts).grid])


def test_mixed_labels_are_not_turned_into_strings():
    Xt = ColorGridGA(shape=(1, 4), random_state=0).fit_transform([[1, "1", 1, "1"]])
    assert Xt.tolist() in ([[1, 1, "1", "1"]], [["1", "1", 1, 1]])


def test_a_frame_of_mixed_columns_keeps_every_label():
    frame = pd.DataFrame({"a": [2**60 + 1], "b": [0.5]})
    assert set(ColorGridGA().fit_transform(frame)[0].tolist()) == {2**60 + 1, 0.5}


def test_a_single_grid_given_to_fit_points_to_arrange():
    ga = ColorGridGA(shape=(8, 8))
    with pytest.raises(ValueError, match="arrange"):
        ga.fit(np.eye(8))
    with pytest.raises(ValueError, match="arrange"):
        ga.fit(np.ones((1, 64))).transform(np.eye(8))


def test_fit_transform_searches_once_for_each_distinct_set_of_counts(searches):
    ColorGridGA().fit_transform([list("aabb"), list("xyxy"), list("aaab")])
    assert len(searches) == 2


def test_it_works_in_a_pipeline_and_a_grid_search(X):
    ga = ColorGridGA(population_size=2, random_state=0, **PLAIN)
    pipeline = make_pipeline(OrdinalEncoder(categories=[np.unique(X)] * 14), ga)
    tuning = GridSearchCV(pipeline, {"colorgridga__local_search": [False, True]}, cv=2)
    assert tuning.fit(X).best_params_ == {"colorgridga__local_search": True}


def test_a_pickle_holds_plain_data_and_transforms_alike(X):
    ga = ColorGridGA().fit(X)
    assert b"skevo" not in pickle.dumps(vars(ga))
    assert np.array_equal(pickle.loads(pickle.dumps(ga)).transform(X), ga.transform(X))


@pytest.mark.parametrize("n_rows", [1, 6])
def test_only_verbose_shows_a_bar(X, n_rows, capsys):
    ColorGridGA().fit(X)
    capsys.readouterr()
    ColorGridGA().fit(X[:n_rows])
    assert capsys.readouterr() == ("", "")
    ColorGridGA(verbose=1, n_jobs=2).fit(X[:n_rows])
    shown = capsys.readouterr().err
    assert re.search(r"fitness 0\.\d{4}", shown)
    assert shown.count("\n") == 1


def test_seeded_by_position_equal_rows_give_different_plates():
    plates = np.tile(np.arange(24) % 6, (4, 1))
    ga = ColorGridGA((4, 6), goal="scatter", random_state=0)
    assert len(np.unique(ga.fit_transform(plates), axis=0)) == 1
    Xt = ga.set_params(seed_per_row=True).fit_transform(plates)
    assert len(np.unique(Xt, axis=0)) == 4
    assert np.array_equal(ga.set_params(n_jobs=2).transform(plates[:3]), Xt[:3])


def test_a_pickle_from_the_first_release_gains_the_newer_parameters():
    ga = pickle.loads((Path(__file__).parents[1] / "stored/version_1/grid.pickle").read_bytes())
    assert clone(ga).get_params() == ga.get_params()
    assert (ga.spare_cells, ga.seed_per_row) == ("auto", False)
    assert "spare_cells" not in repr(ga)


def test_a_scatterer_from_the_first_release_still_leaves_spare_cells_last(X):
    old = ColorGridGA(goal="scatter", max_iter=2, random_state=0).fit(X)
    assert pickle.loads(pickle.dumps(old)).spare_cells == "auto"
    del old.spare_cells, old.seed_per_row
    ga = pickle.loads(pickle.dumps(old))
    assert np.array_equal(ga.transform(X), clone(ga).fit(X).grids_.reshape(6, 16)[:, :14])
