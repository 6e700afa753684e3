"""Counting equal neighbours, and how good a grid can possibly be.

The search maximises a whole number, the *score*: the equal pairs when grouping, and minus the
equal pairs when scattering.
"""

import numpy as np

from skevo.grid.board import (
    EMPTY,
    Board,
    color_sizes,
    full_rectangle,
    gene_counts,
    grid_shape,
    neighbor_steps,
    paint,
    sorted_genes,
)
from skevo.utils.compiling import kernel


@kernel()
def neighbors_with(canvas: np.ndarray, cell: int, color: int, stride: int, diagonals: bool) -> int:
    """How many neighbours of `cell` have `color`. Empty cells are equal to nothing."""
    steps = neighbor_steps(stride)
    found = 0
    # Two loops of constant length unroll; unsigned indexes spare the test for negative ones.
    for side in range(4):
        found += canvas[np.uint64(cell + steps[side])] == color
    if diagonals:
        for corner in range(4, 8):
            found += canvas[np.uint64(cell + steps[corner])] == color
    return found * (color != EMPTY)


@kernel()
def recolor(canvas: np.ndarray, cell: int, color: int, stride: int, diagonals: bool) -> int:
    """Give `cell` a colour, and return the change in equal pairs."""
    lost = neighbors_with(canvas, cell, canvas[cell], stride, diagonals)
    canvas[cell] = color
    return neighbors_with(canvas, cell, color, stride, diagonals) - lost


@kernel()
def count_equal_pairs(canvas: np.ndarray, stride: int, diagonals: bool) -> int:
    twice = 0
    for cell in range(stride + 1, len(canvas) - stride - 1):
        twice += neighbors_with(canvas, cell, canvas[cell], stride, diagonals)
    return twice // 2


@kernel()
def score_population(board: Board, population: np.ndarray) -> np.ndarray:
    canvas = board.blank.copy()
    scores = np.empty(len(population), np.int64)
    for index in range(len(population)):
        paint(canvas, board.free, population[index])
        equal_pairs = count_equal_pairs(canvas, board.stride, board.diagonals)
        scores[index] = -equal_pairs if board.scatter else equal_pairs
    return scores


def count_pairs(board: Board, genes: np.ndarray | None = None) -> int:
    """All pairs of neighbours, equal or not. Without `genes`, as if no free cell were spare."""
    one_color = np.minimum(board.blank, 0)
    one_color[board.free] = 0 if genes is None else np.minimum(genes, 0)
    return count_equal_pairs(one_color, board.stride, board.diagonals)


def to_fitness(board: Board, score: np.ndarray | int, n_pairs: int) -> np.ndarray:
    """The share of pairs that are as the goal wants them; 1 where there is no pair to get wrong."""
    if n_pairs == 0:
        return np.ones(np.shape(score))
    return np.divide(n_pairs + score if board.scatter else score, n_pairs)


def score_bound(board: Board) -> int:
    """A score that no arrangement exceeds."""
    if np.count_nonzero(gene_counts(board)[1]) <= 1:
        return int(score_population(board, sorted_genes(board)[np.newaxis])[0])
    if board.scatter:
        among_pins = count_equal_pairs(board.blank, board.stride, board.diagonals)
        return -max(among_pins, _pairs_forced_by_blocks(board))
    return int(_most_pairs_among(color_sizes(board), board).sum())


def _pairs_forced_by_blocks(board: Board) -> int:
    """With diagonals, the cells of a 2 x 2 block all touch, so under four colours leave pairs.

    A pair is in two blocks at most. Three colours leave one in each block. Two leave two, and one
    more for each row of blocks or for each column of them, as stripes do.
    """
    if not board.diagonals or (shape := full_rectangle(board)) is None:
        return 0
    rows, columns = shape[0] - 1, shape[1] - 1
    by_colors = {2: rows * columns + min(rows, columns), 3: (rows * columns + 1) // 2}
    return by_colors.get(len(color_sizes(board)), 0)


def _most_pairs_among(sizes: np.ndarray, board: Board) -> np.ndarray:
    """The pairs inside the best blob of each size: a run, an octagon or a square."""
    if 1 in grid_shape(board):
        return sizes - 1
    if board.diagonals:
        return 4 * sizes - np.ceil(np.sqrt(28 * sizes - 12))
    return 2 * sizes - np.ceil(np.sqrt(4 * sizes))
