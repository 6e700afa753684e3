"""Good layouts made without search: strips or cuts to group, and lattices to scatter."""

import numpy as np

from skevo.grid.board import CODE, Board, colors_at, colors_present, gene_counts, grid_shape
from skevo.grid.randomness import below, new_seed, new_stream, shuffle, uniform
from skevo.utils.compiling import kernel

# Strips tile well when many colours have like counts; cuts suit all the other cases.
STRIP_RATE = 0.25

# The (row, column) directions across which a region may be cut.
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))

# A region is cut across its longest extent, each first stretched at random by up to this share,
# so that near ties fall either way.
EXTENT_NOISE = 0.6

# A skew lattice takes the best of so many draws of its steps.
N_STEP_DRAWS = 64


def construct(board: Board, rng: np.random.Generator) -> np.ndarray:
    """The genes of one layout that suits the board's goal."""
    if not board.scatter and rng.random() >= STRIP_RATE:
        return cut_board(board, new_seed(rng))
    codes, counts = gene_counts(board)
    order = rng.permutation(len(codes))
    if board.scatter:
        turns = (_lattices if rng.random() < 0.5 else _skew_lattice)(board, rng)
    else:
        turns = _strips(board, counts[order], rng)
    genes = np.empty(len(board.free), CODE)
    genes[np.argsort(turns, kind="stable")] = codes[order].repeat(counts[order])
    return genes


def _lattices(board: Board, rng: np.random.Generator) -> np.ndarray:
    """Each cell's turn to be filled, by lattices within which no two cells touch."""
    rows, columns = np.divmod(board.free, board.stride)
    if board.diagonals:
        if rng.random() < 0.5:
            rows, columns = columns, rows
        # Shifting every other pair of rows evens out the columns.
        shifts = rows // 2 * rng.integers(2)
        return rng.permutation(4)[2 * (rows % 2) + (columns + shifts) % 2]
    return rng.permutation(2)[(rows + columns) % 2]


def _skew_lattice(board: Board, rng: np.random.Generator) -> np.ndarray:
    """Each cell's turn to be filled, by a phase that takes one step a row and another a column.

    A colour fills an arc of phases. It has no equal neighbours if their phases are further apart
    than the arc is long, and is balanced if the phases of each line go evenly round the circle.
    """
    n_arcs = len(board.free) // board.counts.max()
    periods = np.array(grid_shape(board) if rng.random() < 0.5 else (n_arcs, n_arcs))
    steps = rng.integers(periods, size=(N_STEP_DRAWS, 2))
    shifts = steps / periods @ np.transpose(DIRECTIONS[: 4 if board.diagonals else 2])
    clearance = np.minimum(abs(shifts - shifts.round()).min(axis=1), 1 / n_arcs)
    repeats = np.gcd(steps, periods).sum(axis=1)
    down, right = steps[np.lexsort((repeats, -clearance))[0]] * periods[::-1]
    rows, columns = np.divmod(board.free, board.stride)
    return (down * rows + right * columns + rng.integers(periods.prod())) % periods.prod()


def _strips(board: Board, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each cell's turn to be filled, left to right in strips that share the colours evenly."""
    rows, columns = np.divmod(board.free, board.stride)
    for_square_regions = np.sqrt(len(counts) * (np.ptp(rows) + 1) / (np.ptp(columns) + 1))
    n_strips = max(int(for_square_regions + rng.random()), 1)
    strip_of_color = np.arange(len(counts)) * n_strips // len(counts)
    return strip_of_color.repeat(counts) * board.stride + columns


@kernel()
def cut_board(board: Board, seed: int) -> np.ndarray:
    canvas = board.blank.copy()
    cut_into_regions(canvas, board.free.copy(), board.counts, board.stride, new_stream(seed))
    return colors_at(canvas, board.free)


@kernel()
def cut_into_regions(
    canvas: np.ndarray, cells: np.ndarray, counts: np.ndarray, stride: int, stream: np.ndarray
) -> None:
    """Paint `cells` by cutting them in two, again and again, until each part is one colour.

    `cells` come in row order and are left in another.
    """
    colors = colors_present(counts)
    shuffle(stream, colors)
    starts = np.zeros(len(colors) + 1, np.int64)
    for index, color in enumerate(colors):
        starts[index + 1] = starts[index] + counts[color]
    pending = [(0, len(colors))]
    while pending:
        first, last = pending.pop()
        part = cells[starts[first] : starts[last]]
        if last - first > 1:
            # Between a third and two thirds of the colours: a more lopsided cut leaves a sliver.
            middle = first + int((last - first) * (1 + uniform(stream)) / 3 + 0.5)
            _bring_forward(part, _depths(part, stride, stream), starts[middle] - starts[first])
            pending.append((first, middle))
            pending.append((middle, last))
        else:
            for cell in part:
                canvas[cell] = colors[first]


@kernel()
def _depths(cells: np.ndarray, stride: int, stream: np.ndarray) -> np.ndarray:
    """How far each cell lies from one end of the region, along a direction in which it is long."""
    depths, trial = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    longest = -1.0
    for down, right in DIRECTIONS:
        low, high = 2**62, -(2**62)
        for index, cell in enumerate(cells):
            row = int(cell / stride)  # Several times quicker than integer division.
            trial[index] = down * row + right * (cell - row * stride)
            low, high = min(low, trial[index]), max(high, trial[index])
        extent = (high - low) / (abs(down) + abs(right)) * (1 + EXTENT_NOISE * uniform(stream))
        if extent > longest:
            longest = extent
            end = high if below(stream, 2) else low
            for index in range(len(cells)):
                depths[index] = abs(trial[index] - end)
    return depths


@kernel()
def _bring_forward(cells: np.ndarray, depths: np.ndarray, n_front: int) -> None:
    """Move the `n_front` shallowest cells to the front. Both parts keep their order."""
    deepest = 0
    for depth in depths:
        deepest = max(deepest, depth)
    at_depth = np.zeros(deepest + 1, np.int64)
    for depth in depths:
        at_depth[depth] += 1
    cut, room_at_cut = 0, n_front
    while room_at_cut > at_depth[cut]:
        room_at_cut -= at_depth[cut]
        cut += 1
    front, back = 0, n_front
    for index, cell in enumerate(cells.copy()):
        room_at_cut -= depths[index] == cut
        if depths[index] < cut or (depths[index] == cut and room_at_cut >= 0):
            cells[front] = cell
            front += 1
        else:
            cells[back] = cell
            back += 1
