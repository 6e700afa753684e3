"""Whether a formula rises or falls with given columns, over the whole training range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.expression.compiling import Compiled
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program
from skevo.search.constraints.intervals import Interval, enclose_slope, enclose_values, is_finite
from skevo.search.constraints.probes import Box
from skevo.search.constraints.subdivision import PIECES, Region, corners

SEARCH_POINTS = 256  # as many as a child is fitted on, so the check at most doubles its cost
FINAL_POINTS = 4096  # for the few formulas that users see, if the proof fails
HALVINGS = 16  # of a stride, after which a slope no longer hides a step
JUMPING = (op.WHERE, op.EXTERNAL)  # These can step the wrong way where no slope shows it.
STRIDE = 1 / 16  # of a column's range, to either side of a point, so that strides overlap
ROUNDING = 1e-11  # of the formula's largest value


@dataclass(frozen=True)
class Monotonic:
    """The directions that the user demands, and the box in which they must hold."""

    directions: Floats  # 1, -1 or 0 a column
    box: Box
    points: Floats

    @classmethod
    def parse(cls, monotonic_cst: Any, names: Sequence[str], box: Box) -> "Monotonic | None":
        if monotonic_cst is None:
            return None
        labels = list(monotonic_cst.keys()) if hasattr(monotonic_cst, "keys") else []
        # A pandas Series goes by its labels if they are names, and else by position.
        if isinstance(monotonic_cst, Mapping) or any(isinstance(each, str) for each in labels):
            if unknown := [name for name in labels if name not in names]:
                raise ValueError(f"monotonic_cst names {unknown}, which are no columns of X.")
            monotonic_cst = [monotonic_cst.get(name, 0) for name in names]
        directions = np.asarray(monotonic_cst, object)
        if directions.shape != (len(names),) or any(each not in (-1, 0, 1) for each in directions):
            raise ValueError(
                f"monotonic_cst must give -1, 0 or 1 for each of the {len(names)} columns, "
                f"got {monotonic_cst!r}."
            )
        if not directions.any():
            return None
        return cls(directions.astype(np.float64), box, _points(box, SEARCH_POINTS))

    def holds_at_first_sight(self, compiled: Compiled) -> bool:
        program = compiled.program
        values = program.values(Columns.of(self.points))
        if compiled.has_pole(values) or not _margins(program, values, self.directions).min() >= 0:
            return False
        if not any(opcode in JUMPING for opcode in program.code[:, 0].tolist()):
            return True
        region = Region(program, self.box)
        strides = _strides(region.box, self.points[:, region.columns])
        return not _steps_back(region, self.directions[region.columns], strides)

    def holds(self, compiled: Compiled) -> bool:
        """Prove the slopes' signs piece by piece, and look for a violation where that fails."""
        region, rng = Region(compiled.program, self.box), np.random.default_rng(0)
        program, directions = region.program, self.directions[region.columns]
        if not directions.any():
            return True

        def is_proved(pieces: Interval) -> NDArray[np.bool_]:
            values = enclose_values(program, pieces)
            proved = is_finite(values[-1])
            for axis in np.flatnonzero(directions).tolist():
                proved &= (directions[axis] * enclose_slope(program, values, axis)).min(axis=0) >= 0
            return proved

        def weakness(points: Floats) -> Floats:
            return -_margins(program, region.values(points), directions)

        left_open = []
        for pieces in region.open_pieces(is_proved, weakness, range(len(directions))):
            if not weakness(np.vstack([*pieces, corners(pieces, rng)])).max() <= 0:
                return False
            left_open.append(pieces)
        if not left_open:
            return True
        points = np.vstack([region.box.rows, _points(region.box, FINAL_POINTS)])
        values = region.values(points)
        if compiled.has_pole(values) or not _margins(program, values, directions).min() >= 0:
            return False
        strides = np.hstack([_strides(region.box, points[-PIECES:]), *left_open])
        return not _steps_back(region, directions, strides)


def _points(box: Box, n_points: int) -> Floats:
    rng = np.random.default_rng(0)
    draws = (box.corners_and_interior, box.spread_as_rows)
    return np.vstack([draw(n_points // 2, rng) for draw in draws])


def _strides(box: Box, points: Floats) -> Interval:
    stride = STRIDE * (box.high - box.low)
    return np.clip([points - stride, points + stride], box.low, box.high)


def _steps_back(region: Region, directions: Floats, pieces: Interval) -> bool:
    """Cross each piece along one column, then keep the half that gains less, again and again."""
    if not directions.any():
        return False
    axes = np.resize(np.flatnonzero(directions), pieces.shape[1])
    along = directions * (axes[:, None] == np.arange(len(directions)))
    centres = pieces.mean(axis=0)
    start, end = (
        np.select([along > 0, along < 0], [*ends], centres) for ends in (pieces, pieces[::-1])
    )
    before, after = region.evaluate(start), region.evaluate(end)
    for _ in range(HALVINGS):
        middle = (start + end) / 2
        between = region.evaluate(middle)
        is_first = between - before < after - between
        before, after = np.where(is_first, [before, between], [between, after])
        start, end = np.where(is_first[:, None], [start, middle], [middle, end])
    return bool((before - after).max() > ROUNDING * np.abs(before).max())


def _margins(program: Program, values: Floats, directions: Floats) -> Floats:
    """Each point's least slope in a required direction, as a share of that column's largest."""
    if not np.isfinite(values[-1]).all():
        return np.full(values.shape[1], -np.inf)
    inputs = np.flatnonzero(program.code[:, 0] == op.INPUT)
    directions = directions[program.code[inputs, 3]]
    slopes = program.differentiate(values, np.ones(values.shape[1]))[0][inputs[directions != 0]]
    # At the edge of a domain a slope may be 0 times infinity; the points beside it decide.
    slopes = np.nan_to_num(slopes * directions[directions != 0, None], posinf=0.0)
    largest = np.abs(slopes).max(axis=1, keepdims=True, initial=0.0)
    return np.min(slopes / np.where(largest > 0, largest, 1), axis=0, initial=1.0)
