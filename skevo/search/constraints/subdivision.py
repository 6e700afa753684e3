"""Cut the training box into ever smaller pieces, until a claim about a formula holds on each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program
from skevo.search.constraints.intervals import Interval
from skevo.search.constraints.probes import Box, quantiles

PIECES = 512  # in one round; fewer would take NumPy hardly less time
FOLLOWED = 64  # of those left open, so that each is cut into eight or more
ROUNDS = 6


class Region:
    """A program and the training box, both narrowed to the columns that the program reads."""

    def __init__(self, program: Program, box: Box) -> None:
        code = program.code.copy()
        self.inputs = np.flatnonzero(code[:, 0] == op.INPUT)
        self.columns, code[self.inputs, 3] = code[self.inputs, 3], range(len(self.inputs))
        self.program, self.box = replace(program, code=code), box.narrowed(self.columns)

    def evaluate(self, points: Floats) -> Floats:
        flat = points.reshape(-1, len(self.columns))
        return self.program.evaluate(Columns.of(flat)).reshape(points.shape[:-1])

    def values(self, points: Floats) -> Floats:
        return self.program.values(Columns.of(points))

    def open_pieces(
        self,
        holds: Callable[[Interval], NDArray[np.bool_]],
        suspicion: Callable[[Floats], Floats],
        axes: Sequence[int],
    ) -> Iterator[Interval]:
        """Round by round, the pieces on which `holds` proves nothing.

        Cuts go across `axes`, at quantiles of the rows, so a column that spans decades is cut in
        each. If too many pieces stay open, those whose centres have most `suspicion` are followed.
        """
        ordered, width = self.box.ordered(), np.ones(len(self.columns))
        starts = np.zeros((1, len(width)))
        for _ in range(ROUNDS):
            while 2 * len(starts) <= PIECES:
                axis = max(axes, key=width.__getitem__)
                width[axis] /= 2
                starts = np.vstack([starts, starts])
                starts[len(starts) // 2 :, axis] += width[axis]
            pieces = np.array([quantiles(ordered, starts), quantiles(ordered, starts + width)])
            is_open = ~holds(pieces)
            if not is_open.any():
                return
            starts, pieces = starts[is_open], pieces[:, is_open]
            yield pieces
            starts = starts[most_suspect(suspicion(pieces.mean(axis=0)))]


def most_suspect(suspicion: Floats) -> NDArray[np.intp]:
    """The indexes of the pieces to follow. NaN comes first."""
    return np.argsort(suspicion, kind="stable")[-FOLLOWED:]


def corners(pieces: Interval, rng: np.random.Generator) -> Floats:
    """A random one of each piece."""
    return np.where(rng.random(pieces.shape[1:]) < 0.5, pieces[0], pieces[1])
