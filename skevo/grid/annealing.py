"""Annealing some cells of a canvas, in one way for each goal.

To scatter, a cell that has an equal neighbour swaps with any other.

To group, swaps are too slow: both ends of one must be cheap at once, and three regions cannot
pass cells round. So single border cells take a neighbour's colour, and the counts may drift.
Each colour has an *excess* of cells over its count. A *stiffness* charges for the excess squared,
and a *pressure*, which builds while an excess lasts, cancels the pull of a region's own outline.
Only layouts with no excess at all are kept.

Temperatures, stiffnesses and pressures are in pairs. *Work* counts visits to cells.
"""

from typing import NamedTuple

import numpy as np

from skevo.grid.board import Board, colors_at, colors_present, count_colors, neighbor_steps, paint
from skevo.grid.fitness import neighbors_with, recolor
from skevo.grid.randomness import below, random_bits, uniform
from skevo.utils.compiling import kernel

# About a tenth of a second: neither the clock nor Ctrl-C can end a kernel.
MAX_WORK = 4_000_000

# From where borders flow freely but regions hold together, to where nothing worse is accepted.
GROUP_TEMPERATURES = (1.6, 0.1)
# From where a region may be a few cells off its count, to where one cell too many is pushed out.
STIFFNESSES = (0.1, 0.5)
# The share of the stiffness's force that turns into pressure in a sweep. Much more oscillates.
PRESSURE_RATE = 0.03
# Without diagonals a border costs about half as many pairs, so all of the above shrink.
SCALE_WITHOUT_DIAGONALS = 0.55
# How far past its end the schedule may run while some colour is still off its count.
OVERTIME = 1.5

# Each run starts somewhere in between: a cool one mends a lattice, a hot one melts and regrows it.
SCATTER_TEMPERATURES = (0.8, 0.1)

# Metropolis accepts a loss below temperature * -log(u). A table of quantiles spares the logarithm.
N_ALLOWANCES = 4096
ALLOWANCES = -np.log((np.arange(N_ALLOWANCES) + 0.5) / N_ALLOWANCES).astype(np.float32)

FROZEN, INSIDE, LISTED = 0, 1, 2


class Border(NamedTuple):
    """The cells worth visiting. One joins when a neighbour changes, and leaves if found inside."""

    cells: np.ndarray
    status: np.ndarray  # For the whole canvas: FROZEN, INSIDE or LISTED.
    steps: np.ndarray  # From a cell to its eight neighbours, or twice to its four.


class Ledger(NamedTuple):
    """An entry for each colour, and a last one that `EMPTY` indexes."""

    counts: np.ndarray
    excess: np.ndarray
    pressure: np.ndarray


@kernel()
def anneal_swaps(
    board: Board, canvas: np.ndarray, cells: np.ndarray, n_sweeps: int, stream: np.ndarray
) -> tuple[int, int]:
    """Move equal neighbours among `cells` apart. Return the gain in score, and the work."""
    stride, diagonals = board.stride, board.diagonals
    n_sweeps = min(n_sweeps, MAX_WORK // len(cells))
    start = uniform(stream)
    gain = work = 0
    for sweep in range(n_sweeps):
        temperature = between(SCATTER_TEMPERATURES, start + (1 - start) * sweep / n_sweeps)
        settled = True
        for cell in cells:
            own = canvas[cell]
            if neighbors_with(canvas, cell, own, stride, diagonals) == 0:
                continue
            settled = False
            partner = cells[below(stream, len(cells))]
            other = canvas[partner]
            loss = recolor(canvas, cell, other, stride, diagonals)
            loss += recolor(canvas, partner, own, stride, diagonals)
            if accepts(loss, temperature, random_bits(stream)):
                gain -= loss
            else:
                canvas[cell], canvas[partner] = own, other
        work += len(cells)
        if settled:
            break
    return gain, work


@kernel()
def anneal_borders(
    board: Board, canvas: np.ndarray, cells: np.ndarray, n_sweeps: int, stream: np.ndarray
) -> tuple[int, int]:
    """Shorten the borders among `cells`. Return the gain in score, and the work."""
    scale = 1.0 if board.diagonals else SCALE_WITHOUT_DIAGONALS
    best = colors_at(canvas, cells)
    counts = count_colors(best, len(board.counts) + 1)
    colors = colors_present(counts)
    ledger = Ledger(counts, np.zeros(len(counts), np.int64), np.zeros(len(counts)))
    border, n_border = _list_all(board, cells), len(cells)
    gain = best_gain = work = sweep = 0
    progress, balanced = 0.0, True
    while n_border and progress < (1 if balanced else OVERTIME):
        temperature = scale * between(GROUP_TEMPERATURES, min(progress, 1.0))
        stiffness = scale * STIFFNESSES[0] * (STIFFNESSES[1] / STIFFNESSES[0]) ** progress
        work += n_border
        change, n_border = _sweep_border(
            board, canvas, border, n_border, ledger, temperature, stiffness, stream
        )
        gain += change
        balanced = _build_pressure(ledger, colors, stiffness)
        if balanced and gain >= best_gain:
            best_gain, best = gain, colors_at(canvas, cells)
        sweep += 1
        progress = max(sweep / n_sweeps, work / MAX_WORK)
    paint(canvas, cells, best)
    return best_gain, work


@kernel()
def _list_all(board: Board, cells: np.ndarray) -> Border:
    status = np.zeros(len(board.blank), np.uint8)
    for cell in cells:
        status[cell] = LISTED
    steps = np.array(neighbor_steps(board.stride))
    if not board.diagonals:
        for side in range(4):
            steps[4 + side] = steps[side]
    return Border(cells.copy(), status, steps)


@kernel()
def _sweep_border(
    board: Board,
    canvas: np.ndarray,
    border: Border,
    n_border: int,
    ledger: Ledger,
    temperature: float,
    stiffness: float,
    stream: np.ndarray,
) -> tuple[int, int]:
    """Offer each listed cell a neighbour's colour. Return the gain, and the list's new length."""
    cells, status, steps = border
    counts, excess, pressure = ledger
    gain = 0
    for index in range(n_border - 1, -1, -1):
        cell = cells[index]
        own = canvas[cell]
        bits = random_bits(stream)  # The low three pick a neighbour; the rest decide.
        other = own
        # No early exit: a mispredicted branch costs more than looking at every neighbour.
        for turn in range(8):
            met = canvas[np.uint64(cell + steps[np.uint64((bits + turn) & 7)])]
            other = met if (met != own) & (counts[met] > 0) else other
        if other == own:
            n_border -= 1
            cells[index], status[cell] = cells[n_border], INSIDE
            continue
        change = neighbors_with(canvas, cell, other, board.stride, board.diagonals)
        change -= neighbors_with(canvas, cell, own, board.stride, board.diagonals)
        strain = 2 * stiffness * (excess[other] - excess[own] + 1) + pressure[other] - pressure[own]
        # A colour keeps its last cell, or it could never grow back.
        if accepts(strain - change, temperature, bits >> 3) and counts[own] + excess[own] > 1:
            canvas[cell] = other
            excess[own] -= 1
            excess[other] += 1
            gain += change
            for turn in range(8):
                neighbor = cell + steps[turn]
                if status[neighbor] == INSIDE:
                    cells[n_border], status[neighbor] = neighbor, LISTED
                    n_border += 1
    return gain, n_border


@kernel()
def _build_pressure(ledger: Ledger, colors: np.ndarray, stiffness: float) -> bool:
    """Lean on each colour that is off its count. Return whether none is."""
    balanced = True
    for color in colors:
        ledger.pressure[color] += PRESSURE_RATE * stiffness * ledger.excess[color]
        balanced &= ledger.excess[color] == 0
    return balanced


@kernel()
def accepts(loss: float, temperature: float, bits: int) -> bool:
    return loss < temperature * ALLOWANCES[bits & (N_ALLOWANCES - 1)]


@kernel()
def between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * progress
