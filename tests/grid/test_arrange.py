from collections import Counter

import numpy as np
import pandas as pd
import pytest

from skevo import ColorGridGA

COUNTS = {"red": 17, "yellow": 18, "green": 13, "blue": 19}


def arrange(colors, fixed=None, **params):
    return ColorGridGA(random_state=0, **params).arrange(colors, fixed=fixed)


def counts_of(grid):
    return Counter(label for label in grid.ravel().tolist() if label is not None)


def test_spare_cells_of_the_smallest_square_come_last_and_stay_empty():
    grid = arrange(COUNTS).grid
    assert grid.shape == (9, 9)
    assert counts_of(grid) == COUNTS
    assert grid.ravel()[67:].tolist() == [None] * 14


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("goal", ["group", "scatter"])
@pytest.mark.parametrize(
    ("counts", "params"),
    [
        ([1], {}),
        ([3, 4], {"shape": (1, 7)}),
        ([3, 4], {"shape": (7, 1)}),
        ([9], {}),
        ([1] * 16, {}),
        ([5, 4], {"population_size": 1}),
        ([5, 4], {"elite_ratio": 0}),
        ([5, 4], {"elite_ratio": 1}),
        ([5, 0, 4], {}),
        ([5.0, 4.0], {}),
    ],
)
def test_degenerate_problems_end_with_a_valid_grid(counts, params, goal, plain):
    method = {"init": "random", "local_search": False} if plain else {}
    result = arrange(counts, goal=goal, max_iter=5, **params, **method)
    assert counts_of(result.grid) == +Counter(dict(enumerate(counts)))
    assert 0 <= result.fitness <= 1


@pytest.mark.parametrize(
    "labels",
    [
        ["красный", "青", "أخضر"],
        [-1, 0, 7],
        [0.5, -2.25, 1e300],
        [1, "1", 2.5],
        [2**70, 2**63, -1],
        [2**63 + 1, -1],
        [True, False],
        ["a", "a\0", ""],
    ],
)
def test_the_same_labels_come_back(labels):
    rows = [list(labels) for _ in labels]
    expected = Counter((type(label), label) for label in labels * len(labels))
    for colors in (dict.fromkeys(labels, len(labels)), rows):
        returned = arrange(colors).grid.ravel().tolist()
        assert Counter((type(label), label) for label in returned) == expected
    assert rows == [labels] * len(labels)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "U5", "S2", "bool", "object"])
def test_a_grid_keeps_its_shape_and_dtype_and_is_not_changed(dtype):
    grid = (np.arange(12).reshape(2, 6) % 2).astype(dtype)
    grid.flags.writeable = False
    result = arrange(grid)
    assert (result.grid.shape, result.grid.dtype) == (grid.shape, grid.dtype)
    assert counts_of(result.grid) == counts_of(grid)
    assert result.equal_pairs == 22


def test_pandas_counts_and_grids_keep_their_labels():
    frame = pd.DataFrame([list("aba"), list("bab")])
    assert counts_of(arrange(frame).grid) == {"a": 3, "b": 3}
    assert counts_of(arrange(frame.stack().value_counts()).grid) == {"a": 3, "b": 3}


def test_the_empty_cells_of_a_grid_stay_where_they_are():
    grid = arrange([["a", None, "b"], ["b", "a", "b"]]).grid
    assert grid.tolist() == [["a", None, "b"], ["a", "b", "b"]]


def test_pins_stay_put_and_draw_their_colour_to_them():
    result = arrange({"a": 4, "b": 11}, {(3, 3): "a", (0, 0): None})
    assert result.grid[0, 0] is None
    assert (result.grid[2:, 2:] == "a").all()


def test_empty_pins_enlarge_the_default_square():
    assert arrange([2, 2], {(0, 0): None}).grid.shape == (3, 3)


def test_a_wholly_pinned_grid_comes_back_as_pinned():
    result = arrange([2, 2], {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 0})
    assert result.grid.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("colors", "fixed", "shape", "cause"),
    [
        ({"a": -1, "b": 5}, None, None, "'a' is negative"),
        ([2.5, 3], None, None, "whole number"),
        ([np.nan], None, None, "whole number"),
        (np.array([np.inf]), None, None, "whole number"),
        (["red", "blue"], None, None, "must be a number"),
        ([[1, 2], [3]], None, None, "must be a number"),
        ({}, None, None, "nothing to arrange"),
        ([0, 0], None, None, "nothing to arrange"),
        (COUNTS, None, (8, 8), "need 67 cells.* only 64"),
        ([2, 2], {(0, 0): None}, (2, 2), "only 3 beside its 1 empty"),
        ([1, 3], {(0, 0): 0, (0, 1): 0}, None, "pins 2 cells to 0.* only 1"),
        ([1, 3], {(0, 0): "pink"}, None, "'pink'.* only 0"),
        ([1, 3], {(2, 0): 0}, None, "outside the grid"),
        ([1, 3], {(-1, 0): 0}, None, "outside the grid"),
        ([1, 3], {"A1": 0}, None, r"\(row, column\)"),
        ([[1.0, np.nan]], None, None, "NaN"),
        (np.ones((2, 2)), None, (3, 3), r"shape=\(3, 3\)"),
        (np.ones((2, 2, 2)), None, None, "fit_transform"),
        (pd.Series([1, 2], index=["a", "a"]), None, None, "each label once"),
        ([10**400], None, None, "at most 262,144 cells"),
        ([2, 2], None, (10**6, 10**6), "at most 262,144 cells"),
    ],
)
def test_bad_input_is_refused_with_its_cause(colors, fixed, shape, cause):
    with pytest.raises(ValueError, match=cause):
        arrange(colors, fixed, shape=shape)


@pytest.mark.parametrize(
    ("colors", "fixed", "cause"),
    [({(1, 2): 4}, None, "string or a real number"), ([4], [(0, 0)], "fixed must map")],
)
def test_input_of_the_wrong_type_is_refused(colors, fixed, cause):
    with pytest.raises(TypeError, match=cause):
        arrange(colors, fixed)


@pytest.mark.parametrize(
    "params",
    [
        {"shape": 8},
        {"shape": (0, 4)},
        {"population_size": 0},
        {"population_size": 10**9},
        {"max_iter": 0},
        {"max_iter": None, "init": "random", "local_search": False},
        {"max_time": 0},
        {"crossover_rate": 1.1},
        {"mutation_rate": np.nan},
        {"elite_ratio": -0.1},
        {"target_fitness": 2},
        {"selection": "rank"},
        {"init": "greedy"},
        {"local_search": "no"},
        {"goal": "spread"},
        {"neighbors": 6},
        {"spare_cells": "first"},
        {"seed_per_row": "yes"},
        {"n_jobs": 0},
        {"verbose": -1},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        arrange([2, 2], **params)
