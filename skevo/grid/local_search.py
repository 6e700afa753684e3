"""Improving one individual: rework a window of it, keep the outcome unless it is worse, repeat.

A window spans a few regions, so that on a grid of many colours a gain in one place is not lost
among the accidents of all the others.
"""

import numpy as np

from skevo.grid.annealing import MAX_WORK, anneal_borders, anneal_swaps
from skevo.grid.board import Board, colors_at, colors_present, count_colors, grid_shape, paint
from skevo.grid.construction import cut_into_regions
from skevo.grid.fitness import recolor
from skevo.grid.randomness import below, new_stream, uniform
from skevo.utils.compiling import kernel

# Enough for a few windows in one call, whatever the size of the grid.
WORK_PER_CELL = 200
# Setting a window up costs about one visit for this many cells of the whole grid.
CELLS_PER_SETUP_VISIT = 32
# Smaller regions count as this large, or a window would leave them no room to move.
MIN_REGION_AREA = 12
# A border relaxes in a number of sweeps that grows with the area it encloses. Short runs try
# more layouts and long ones finish them better, so the length is drawn from this range.
SWEEPS_PER_AREA = (0.5, 5.0)
# Few swaps are accepted, so a melted lattice needs this many times the sweeps to regrow.
SCATTER_SLOWDOWN = 10
# Annealing rarely changes which regions touch, so most windows are first cut anew.
RECUT_RATE = 0.7
# Pooling more colours than this throws away too much of a good layout.
MAX_POOLED = 5


@kernel()
def work_for(genes: np.ndarray) -> int:
    """The visits to cells that one call may spend on an individual."""
    return min(WORK_PER_CELL * len(genes), MAX_WORK)


def improve(board: Board, genes: np.ndarray, seed: int) -> tuple[np.ndarray, int]:
    """Genes at least as good as those given, and their gain in score."""
    # Numba drops the branch that a None rules out, so each goal compiles only its own kernels.
    return _improve(board, genes, seed, None if board.scatter else RECUT_RATE)


@kernel()
def _improve(
    board: Board, genes: np.ndarray, seed: int, recut_rate: float | None
) -> tuple[np.ndarray, int]:
    stream = new_stream(seed)
    canvas = board.blank.copy()
    paint(canvas, board.free, genes)
    region_area = max(len(genes) / len(colors_present(board.counts)), MIN_REGION_AREA)
    work_left = work_for(genes)
    total_gain = 0
    while work_left > 0:
        gain, work = _rework_window(board, canvas, region_area, recut_rate, stream)
        total_gain += gain
        work_left -= work + len(canvas) // CELLS_PER_SETUP_VISIT
    return colors_at(canvas, board.free), total_gain


@kernel()
def _rework_window(
    board: Board,
    canvas: np.ndarray,
    region_area: float,
    recut_rate: float | None,
    stream: np.ndarray,
) -> tuple[int, int]:
    """Try one random window. Return the gain, which is never negative, and the work."""
    center = board.free[below(stream, len(board.free))]
    # A heavy tail, so that now and then a window holds even the largest regions.
    cells = _window(board, center, int((region_area / (1 - uniform(stream))) ** 0.5))
    before = colors_at(canvas, cells)
    fewest, most = SWEEPS_PER_AREA
    n_sweeps = int(region_area * fewest * (most / fewest) ** uniform(stream))
    if recut_rate is None:
        gain, work = anneal_swaps(board, canvas, cells, SCATTER_SLOWDOWN * n_sweeps, stream)
    else:
        recut_gain = 0
        if uniform(stream) < recut_rate:
            core = _window(board, center, int(region_area**0.5))
            recut_gain = _recut(board, canvas, cells, core, stream)
        gain, work = anneal_borders(board, canvas, cells, n_sweeps, stream)
        gain += recut_gain
    if gain < 0:
        paint(canvas, cells, before)
    return max(gain, 0), work + len(cells)


@kernel()
def _window(board: Board, center: int, reach: int) -> np.ndarray:
    """The free cells, in row order, of a square around `center` that is pushed inside the grid."""
    stride = board.stride
    height, width = grid_shape(board)
    n_rows, n_columns = min(2 * reach + 1, height), min(2 * reach + 1, width)
    top = max(min(center // stride - reach, height - n_rows + 1), 1)
    left = max(min(center % stride - reach, width - n_columns + 1), 1)
    cells = np.empty(n_rows * n_columns, np.int64)
    found = 0
    for row in range(top, top + n_rows):
        for cell in range(row * stride + left, row * stride + left + n_columns):
            cells[found] = cell
            found += board.is_free[cell]
    return cells[:found]


@kernel()
def _recut(
    board: Board, canvas: np.ndarray, cells: np.ndarray, core: np.ndarray, stream: np.ndarray
) -> int:
    """Pool the `cells` of a few colours met in `core`, and cut them anew. Return the gain."""
    is_pooled = np.zeros(len(board.counts), np.uint8)
    for _ in range(2 + below(stream, MAX_POOLED - 1)):
        is_pooled[canvas[core[below(stream, len(core))]]] = 1
    pool = cells.copy()
    found = 0
    for cell in cells:
        pool[found] = cell
        found += is_pooled[canvas[cell]]
    pool = pool[:found]
    draft = np.empty_like(canvas)
    counts = count_colors(colors_at(canvas, pool), len(board.counts))
    cut_into_regions(draft, pool, counts, board.stride, stream)
    gain = 0
    for cell in pool:
        gain += recolor(canvas, cell, draft[cell], board.stride, board.diagonals)
    return gain
