"""The problem as the kernels see it: which cells may change, and which colours must fill them.

Colours are codes 0, 1, ... A *canvas* is a grid of codes inside a frame of empty cells, flattened,
so that a neighbour is a fixed step away and no edge needs a test. An individual's *genes* are the
codes of the free cells alone, in row order. Spare cells that may move are `EMPTY` genes.
"""

import math
from typing import NamedTuple

import numpy as np

from skevo.utils.compiling import kernel

EMPTY = -1
CODE = np.int32

# Up to here a generation takes under a second and a search under 500 MB.
MAX_CELLS = 512 * 512

Shape = tuple[int, int]
Pins = dict[tuple[int, int], int]


class Board(NamedTuple):
    blank: np.ndarray  # The canvas with only its pins painted.
    free: np.ndarray  # Where on the canvas each gene goes.
    is_free: np.ndarray  # The same cells, as a mask of the canvas.
    counts: np.ndarray  # How many genes each colour has.
    stride: int  # The step from a cell to the one below.
    diagonals: bool  # Whether cells that share only a corner are neighbours.
    scatter: bool  # Whether equal neighbours are to be avoided rather than sought.


def check_size(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(f"A grid may have at most {MAX_CELLS:,} cells, got {n_cells:,}.")


def build_board(
    counts: np.ndarray,
    shape: Shape | None,
    pins: Pins,
    *,
    diagonals: bool,
    scatter: bool,
    move_spare: bool = False,
) -> Board:
    """Lay out `counts`, which include the pinned cells. Spare cells that stay put come last."""
    n_colored = int(counts.sum())
    height, width = _fit_shape(shape, n_colored, list(pins.values()).count(EMPTY))
    blank = np.full((height + 2, width + 2), EMPTY, CODE)
    is_free = np.zeros(blank.shape, bool)
    is_free[1:-1, 1:-1] = True
    for (row, column), code in pins.items():
        if not (0 <= row < height and 0 <= column < width):
            raise ValueError(
                f"The fixed cell {(row, column)} lies outside the grid of shape {(height, width)}."
            )
        blank[row + 1, column + 1] = code
        is_free[row + 1, column + 1] = False
    free_counts = counts - np.bincount(blank[blank != EMPTY], minlength=len(counts))
    if not (move_spare and free_counts.any()):
        is_free.flat[np.flatnonzero(is_free)[free_counts.sum() :]] = False
    free = np.flatnonzero(is_free)
    return Board(blank.ravel(), free, is_free.ravel(), free_counts, width + 2, diagonals, scatter)


def _fit_shape(shape: Shape | None, n_colored: int, n_empty: int) -> Shape:
    side = math.isqrt(n_colored + n_empty - 1) + 1
    height, width = shape or (side, side)
    check_size(height * width)
    if n_colored + n_empty > height * width:
        raise ValueError(
            f"The colours need {n_colored} cells, but shape {shape} holds only "
            f"{height * width - n_empty}" + (f" beside its {n_empty} empty." if n_empty else ".")
        )
    return height, width


def gene_counts(board: Board) -> tuple[np.ndarray, np.ndarray]:
    """The codes that genes take, and how many take each."""
    codes, n_spare = np.arange(len(board.counts), dtype=CODE), len(board.free) - board.counts.sum()
    if n_spare:
        return np.append(codes, CODE(EMPTY)), np.append(board.counts, n_spare)
    return codes, board.counts


def full_rectangle(board: Board) -> Shape | None:
    """The shape of the coloured cells, if in every arrangement they fill a rectangle."""
    is_colored = (board.is_free | (board.blank != EMPTY)).reshape(-1, board.stride)
    height, width = (int(np.ptp(places)) + 1 for places in is_colored.nonzero())
    return (height, width) if color_sizes(board).sum() == height * width else None


def color_sizes(board: Board) -> np.ndarray:
    """The cells of each colour that has any, pins included."""
    sizes = board.counts + np.bincount(
        board.blank[board.blank != EMPTY], minlength=len(board.counts)
    )
    return sizes[sizes > 0]


def sorted_genes(board: Board) -> np.ndarray:
    return np.repeat(*gene_counts(board))


def to_grid(board: Board, genes: np.ndarray) -> np.ndarray:
    """The 2-D grid of codes that `genes` stand for."""
    canvas = board.blank.copy()
    canvas[board.free] = genes
    return canvas.reshape(-1, board.stride)[1:-1, 1:-1]


@kernel()
def grid_shape(board: Board) -> Shape:
    return len(board.blank) // board.stride - 2, board.stride - 2


# These four are plain loops because the NumPy spellings take Numba seconds to compile.


@kernel()
def paint(canvas: np.ndarray, cells: np.ndarray, colors: np.ndarray) -> None:
    for index, cell in enumerate(cells):
        canvas[cell] = colors[index]


@kernel()
def colors_at(canvas: np.ndarray, cells: np.ndarray) -> np.ndarray:
    colors = np.empty(len(cells), CODE)
    for index, cell in enumerate(cells):
        colors[index] = canvas[cell]
    return colors


@kernel()
def count_colors(colors: np.ndarray, n_colors: int) -> np.ndarray:
    counts = np.zeros(n_colors, np.int64)
    for color in colors:
        counts[color] += 1
    return counts


@kernel()
def colors_present(counts: np.ndarray) -> np.ndarray:
    colors = np.empty(len(counts), np.int64)
    found = 0
    for color, count in enumerate(counts):
        colors[found] = color
        found += count > 0
    return colors[:found]


@kernel()
def neighbor_steps(stride: int) -> tuple[int, ...]:
    """From a cell to its four sides, then to its four corners."""
    return (-1, 1, -stride, stride, -stride - 1, stride + 1, -stride + 1, stride - 1)
