"""Spreading each colour evenly over the rows and over the columns, the second aim of scattering.

A *line* is a row or a column; rows are numbered first. A colour with n cells in a line has
n(n - 1)/2 pairs there, and the sum over the rows, or over the columns, is least when its counts
differ by at most one. A grid's *imbalance* is its pairs in lines beyond the fewest that each colour
could have if it were alone with the pins.
"""

from typing import NamedTuple

import numpy as np

from skevo.grid.annealing import accepts, between
from skevo.grid.board import EMPTY, Board, color_sizes, colors_at, full_rectangle, grid_shape, paint
from skevo.grid.fitness import neighbors_with, recolor
from skevo.grid.local_search import work_for
from skevo.grid.randomness import below, new_stream, random_bits, uniform
from skevo.utils.compiling import kernel

# A count is kept for each colour and line. This many take 64 MB a thread.
MAX_LINE_COUNTS = 2**24

# Temperatures are in pairs in a line. Each run starts somewhere in between.
TEMPERATURES = (0.5, 0.1)
# Equal neighbours cost this many such pairs: few enough that a run can pass through them.
NEIGHBOR_COST = 2
# Few cells are out of place and few swaps suit them, so each is offered several in a sweep.
OFFERS = 8


class Quota(NamedTuple):
    """The most even spread of each colour, over the rows and over the columns.

    Here and in `Spread`, colours have a last entry that `EMPTY` indexes.
    """

    level: np.ndarray  # What every line with room holds; some hold one more.
    pairs: np.ndarray  # The pairs in lines that this makes, apart from those among pins.


class Spread(NamedTuple):
    """The spread of each colour on one canvas."""

    counts: np.ndarray  # For each colour and line.
    imbalance: np.ndarray  # For each colour, over the rows and over the columns.


def find_quota(board: Board) -> Quota | None:
    """None where the grid is not to be balanced."""
    height, width = grid_shape(board)
    if not board.scatter or len(board.counts) * (height + width) > MAX_LINE_COUNTS:
        return None
    is_free = board.is_free.reshape(-1, board.stride)[1:-1, 1:-1]
    pinned = np.split(_count_pins(board), [height], axis=1)
    rows, columns = (
        _fill_evenly(board.counts, np.ascontiguousarray(pinned[axis]), is_free.sum(axis=1 - axis))
        for axis in (0, 1)
    )
    return Quota(*(np.column_stack(part) for part in zip(rows, columns, strict=True)))


def least_imbalance(board: Board, quota: Quota | None) -> int:
    """What no grid that is free of equal neighbours can go below.

    With diagonals and four colours, two of them alternate along every row, or along every column.
    """
    if quota is None or not board.diagonals or len(color_sizes(board)) != 4:
        return 0
    if (shape := full_rectangle(board)) is None or min(shape) == 1:
        return 0
    pinned = np.split(_count_pins(board), [grid_shape(board)[0]], axis=1)
    excesses = (
        shape[axis] * ((shape[1 - axis] - 1) ** 2 // 4)
        - (pinned[axis] * (pinned[axis] - 1) // 2).sum()
        - quota.pairs[:, axis].sum()
        for axis in (0, 1)
    )
    return max(int(min(excesses)), 0)


@kernel()
def _fill_evenly(
    counts: np.ndarray, pinned: np.ndarray, room: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each cell to the line that has room and the fewest of its colour."""
    level, pairs = np.zeros(len(pinned), np.int64), np.zeros(len(pinned), np.int64)
    for color, left in enumerate(counts):
        while left > 0:
            takers = 0
            for line in range(len(room)):
                takers += 0 <= level[color] - pinned[color, line] < room[line]
            pairs[color] += level[color] * min(takers, left)
            left -= takers
            level[color] += left >= 0
    return level, pairs


@kernel()
def _lines_of(board: Board, cell: int) -> tuple[int, int]:
    row = int(cell / board.stride)  # Several times quicker than integer division.
    return row - 1, grid_shape(board)[0] + cell - row * board.stride - 1


@kernel()
def _count_pins(board: Board) -> np.ndarray:
    height, width = grid_shape(board)
    counts = np.zeros((len(board.counts) + 1, height + width), np.int32)
    for cell, color in enumerate(board.blank):
        if color != EMPTY:
            for line in _lines_of(board, cell):
                counts[color, line] += 1
    return counts


@kernel(inline="always")
def _count(spread: Spread, lines: tuple[int, int], color: int, step: int) -> int:
    """Add a cell to its two lines, or with a `step` of -1 remove it. Return the change in pairs."""
    total = 0
    if color != EMPTY:
        for axis in range(2):
            change = step * spread.counts[color, lines[axis]] + (step < 0)
            spread.counts[color, lines[axis]] += step
            spread.imbalance[color, axis] += change
            total += change
    return total


@kernel()
def _measure_spread(board: Board, quota: Quota, genes: np.ndarray) -> tuple[Spread, int]:
    """The spread of `genes`, and their imbalance."""
    spread = Spread(_count_pins(board), np.zeros(quota.pairs.shape, np.int64))
    imbalance = 0
    for color in range(len(board.counts)):
        for axis in range(2):
            spread.imbalance[color, axis] = -quota.pairs[color, axis]
            imbalance -= quota.pairs[color, axis]
    for index, cell in enumerate(board.free):
        imbalance += _count(spread, _lines_of(board, cell), genes[index], 1)
    return spread, imbalance


def measure_imbalances(board: Board, quota: Quota | None, population: np.ndarray) -> np.ndarray:
    if quota is None:
        return np.zeros(len(population), np.int64)
    return np.array([_measure_spread(board, quota, genes)[1] for genes in population])


@kernel()
def balance(
    board: Board, quota: Quota, genes: np.ndarray, seed: int
) -> tuple[np.ndarray, int, int]:
    """Anneal swaps over the whole grid. Return the best genes, their gain in score and imbalance.

    The best have the fewest equal neighbours, and of those the least imbalance.
    """
    stream = new_stream(seed)
    canvas = board.blank.copy()
    paint(canvas, board.free, genes)
    spread, imbalance = _measure_spread(board, quota, genes)
    best, best_gain, best_imbalance = genes, 0, imbalance
    start = uniform(stream)
    gain, work, max_work = 0, 0, work_for(genes)
    while work < max_work:
        temperature = between(TEMPERATURES, start + (1 - start) * work / max_work)
        gained, change, n_offers = _sweep(board, quota, canvas, spread, temperature, stream)
        gain += gained
        imbalance += change
        if gain > best_gain or (gain == best_gain and imbalance <= best_imbalance):
            best, best_gain, best_imbalance = colors_at(canvas, board.free), gain, imbalance
        if n_offers == 0:
            break
        work += len(genes) + n_offers
    return best, best_gain, best_imbalance


@kernel()
def _sweep(
    board: Board,
    quota: Quota,
    canvas: np.ndarray,
    spread: Spread,
    temperature: float,
    stream: np.ndarray,
) -> tuple[int, int, int]:
    """Offer swaps to each cell that is out of place.

    Return the gain in score, the change in imbalance, and the number of offers.
    """
    stride, diagonals, free, is_free = board.stride, board.diagonals, board.free, board.is_free
    height, width = grid_shape(board)
    counts, imbalance = spread
    level = quota.level
    gain = total_change = n_offers = 0
    for cell in free:
        own, here = canvas[cell], _lines_of(board, cell)
        misplaced = neighbors_with(canvas, cell, own, stride, diagonals) > 0
        for axis in range(2):
            misplaced |= (imbalance[own, axis] > 0) & (counts[own, here[axis]] > level[own, axis])
        for _ in range(OFFERS * misplaced):
            n_offers += 1
            # A swap within a row leaves every row's counts alone, and likewise for columns.
            kind = below(stream, 3)
            if kind == 0:
                partner = (here[0] + 1) * stride + 1 + below(stream, width)
            elif kind == 1:
                partner = cell + (below(stream, height) - here[0]) * stride
            else:
                partner = free[below(stream, len(free))]
            other = canvas[partner]
            if other == own or not is_free[partner]:
                continue
            there = _lines_of(board, partner)
            change = _shift(counts, own, here, there) + _shift(counts, other, there, here)
            loss = recolor(canvas, cell, other, stride, diagonals)
            loss += recolor(canvas, partner, own, stride, diagonals)
            if accepts(NEIGHBOR_COST * loss + change, temperature, random_bits(stream)):
                total_change += _count(spread, here, own, -1) + _count(spread, there, own, 1)
                total_change += _count(spread, there, other, -1) + _count(spread, here, other, 1)
                gain -= loss
                break
            canvas[cell], canvas[partner] = own, other
    return gain, total_change, n_offers


@kernel()
def _shift(counts: np.ndarray, color: int, old: tuple[int, int], new: tuple[int, int]) -> int:
    """The change in imbalance if a cell of `color` went from the `old` lines to the `new`."""
    change = 0
    for axis in range(2):
        change += (old[axis] != new[axis]) * (
            counts[color, new[axis]] - counts[color, old[axis]] + 1
        )
    return change * (color != EMPTY)
