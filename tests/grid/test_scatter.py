import itertools

import numpy as np
import pytest

from skevo import ColorGridGA
from skevo.grid.balance import find_quota, least_imbalance, measure_imbalances
from skevo.grid.board import build_board, sorted_genes, to_grid
from skevo.grid.fitness import score_bound, score_population

RIM = {(r, c): None for r in range(8) for c in range(12) if r in (0, 7) or c in (0, 11)}


def scatter(shape, counts, fixed=None, seed=0, **params):
    return ColorGridGA(shape, goal="scatter", random_state=seed, **params).arrange(counts, fixed)


def widest_gap(grid):
    """The most that a label's counts differ between two rows, or between two columns."""
    labels = set(grid.flat) - {None}
    return max(np.ptp((grid == label).sum(axis)) for label in labels for axis in (0, 1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("init", ["auto", "random"])
@pytest.mark.parametrize(
    ("shape", "counts", "fixed"),
    [
        ((8, 12), [6] + [10] * 9, None),
        ((8, 12), [6] + [10] * 9, {(0, 0): 0, (7, 11): 0, (3, 3): 1}),
        ((8, 12), [12] * 5, None),
        ((7, 7), [7] * 7, None),
        ((16, 24), [16, 16] + [5] * 70, None),
    ],
)
def test_each_label_is_as_even_over_rows_and_columns_as_its_count_allows(
    shape, counts, fixed, init, seed
):
    result = scatter(shape, counts, fixed, seed, init=init)
    assert (result.equal_pairs, widest_gap(result.grid), result.stop_reason) == (
        0,
        1 - (shape == (7, 7)),
        "target",
    )


def test_lines_that_are_masked_take_no_part_in_the_balance():
    result = scatter((8, 12), [6] * 10, RIM)
    assert (result.equal_pairs, widest_gap(result.grid[1:-1, 1:-1]), result.n_iter) == (0, 1, 1)


def test_pins_that_touch_do_not_stop_the_other_labels_being_balanced():
    result = scatter((8, 12), [8] + [10] * 8, {(row, 0): 0 for row in range(8)})
    assert (result.equal_pairs, widest_gap(result.grid[:, 1:])) == (7, 1)


def test_balance_never_costs_an_equal_pair():
    result = scatter((8, 8), [16] * 4)
    assert (result.equal_pairs, result.stop_reason) == (0, "target")
    assert widest_gap(result.grid) > 1


def test_imbalance_is_the_pairs_in_lines_less_a_constant():
    pins = {(0, 0): 1, (0, 2): 1, (2, 2): -1}
    board = build_board(
        np.array([7, 5, 3]), (4, 5), pins, diagonals=True, scatter=True, move_spare=True
    )
    population = np.random.default_rng(0).permuted([sorted_genes(board)] * 20, axis=1)

    def pairs_in_lines(grid):
        pairs = (pair for line in [*grid, *grid.T] for pair in itertools.combinations(line, 2))
        return sum(a == b >= 0 for a, b in pairs)

    recounts = [pairs_in_lines(to_grid(board, genes)) for genes in population]
    assert np.ptp(recounts - measure_imbalances(board, find_quota(board), population)) == 0


def test_spare_cells_go_where_they_keep_labels_apart(recount):
    result = scatter((5, 6), [6, 6])
    assert (result.equal_pairs, result.total_pairs) == recount(result.grid)
    assert (result.equal_pairs, result.fitness) == (0, 1)


def test_one_label_with_room_to_spare_touches_nothing():
    result = scatter((5, 5), [9])
    assert (result.total_pairs, result.fitness) == (0, 1)


def test_spare_cells_can_be_kept_last():
    grid = scatter((5, 6), [6, 6], spare_cells="last").grid
    assert grid.ravel()[12:].tolist() == [None] * 18


@pytest.mark.parametrize(
    ("shape", "n_labels"), [((3, 4), 2), ((4, 4), 2), ((1, 6), 2), ((3, 3), 3), ((2, 4), 3)]
)
def test_the_pairs_that_few_labels_force_are_the_fewest_of_any_grid(shape, n_labels):
    n_cells = shape[0] * shape[1]
    counts = np.bincount(np.arange(n_cells) % n_labels)
    board = build_board(counts, shape, {}, diagonals=True, scatter=True)
    every = np.array(list(itertools.product(range(n_labels), repeat=n_cells)), np.int32)
    assert score_bound(board) == score_population(board, every).max()


@pytest.mark.parametrize("pins", [{}, {(0, 0): 0, (0, 2): 0}])
@pytest.mark.parametrize(
    ("shape", "counts"), [((2, 4), [2] * 4), ((3, 3), [2, 2, 2, 3]), ((3, 3), [4, 2, 2, 1])]
)
def test_no_grid_without_equal_pairs_is_below_the_least_imbalance(shape, counts, pins):
    board = build_board(np.array(counts), shape, pins, diagonals=True, scatter=True)
    every = np.array(list(set(itertools.permutations(sorted_genes(board).tolist()))), np.int32)
    quota, apart = find_quota(board), every[score_population(board, every) == 0]
    assert np.all(measure_imbalances(board, quota, apart) >= least_imbalance(board, quota))


@pytest.mark.parametrize("shape", [(64, 64), (30, 50), (8, 12)])
def test_four_labels_end_at_once_as_even_as_they_can_be(shape):
    result = scatter(shape, [shape[0] * shape[1] // 4] * 4)
    assert (result.equal_pairs, result.n_iter) == (0, 1)
    assert min(np.ptp((result.grid == 0).sum(axis)) for axis in (0, 1)) <= 1
