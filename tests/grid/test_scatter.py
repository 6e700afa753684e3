import itertools

import numpy as np
import pytest

from skevo import ColorGridGA
from skevo.grid.balance import find_quota, measure_imbalances
from skevo.grid.board import build_board, sorted_genes, to_grid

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
