"""Whether a formula rises or falls with given columns, over the whole training range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program
from skevo.search.constraints.probes import Box

SEARCH_POINTS = 256  # as many as a child is fitted on, so the check at most doubles its cost
FINAL_POINTS = 8192  # for the few formulas that users see
ZOOMS = 8  # rounds that close in on the points nearest to a violation
ZOOM_CENTRES = 16  # so that several weak places are followed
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
        points = box.corners_and_interior(SEARCH_POINTS, np.random.default_rng(0))
        return cls(directions.astype(np.float64), box, points) if directions.any() else None

    def holds_at_first_sight(self, compiled: Compiled) -> bool:
        if not self._margins(compiled, self.points).min() >= 0:
            return False
        may_jump = any(opcode in JUMPING for opcode in compiled.program.code[:, 0].tolist())
        return not (may_jump and self._steps_back(compiled.program, self.points))

    def holds(self, compiled: Compiled) -> bool:
        """Look hard for a violation: densely at first, then around the weakest slopes."""
        rng, box = np.random.default_rng(1), self.box
        points = box.corners_and_interior(FINAL_POINTS, rng)
        if self._steps_back(compiled.program, points):
            return False
        for zoom in range(ZOOMS):
            margins = self._margins(compiled, points)
            if not margins.min() >= 0:
                return False
            centres = points[np.argsort(margins)[:ZOOM_CENTRES]]
            points = np.repeat(centres, FINAL_POINTS // ZOOMS // ZOOM_CENTRES, axis=0)
            points += rng.standard_normal(points.shape) * (box.high - box.low) * 0.25 * 0.5**zoom
            points = np.clip(points, box.low, box.high)
        return True

    def _steps_back(self, program: Program, points: Floats) -> bool:
        """Stride across each point along one column, then keep the half that gains less."""
        box, along = self.box, np.zeros_like(points)
        columns = np.resize(np.flatnonzero(self.directions), len(points))
        along[np.arange(len(points)), columns] = self.directions[columns]
        stride = STRIDE * (box.high - box.low) * along
        start, end = (np.clip(points + sign * stride, box.low, box.high) for sign in (-1, 1))
        before, after = (program.evaluate(Columns.of(each)) for each in (start, end))
        for _ in range(2 * ZOOMS):
            middle = (start + end) / 2
            between = program.evaluate(Columns.of(middle))
            is_first = between - before < after - between
            before, after = np.where(is_first, [before, between], [between, after])
            start, end = np.where(is_first[:, None], [start, middle], [middle, end])
        return bool((before - after).max() > ROUNDING * np.abs(before).max())

    def _margins(self, compiled: Compiled, points: Floats) -> Floats:
        """Each point's least slope in a required direction, as a share of that column's largest."""
        program = compiled.program
        values = program.values(Columns.of(points))
        if not np.isfinite(values[-1]).all() or compiled.has_pole(values):
            return np.array([-np.inf])
        inputs = np.flatnonzero(program.code[:, 0] == op.INPUT)
        directions = self.directions[program.code[inputs, 3]]
        slopes = program.differentiate(values, np.ones(len(points)))[0][inputs[directions != 0]]
        # At the edge of a domain a slope may be 0 times infinity; the points beside it decide.
        slopes = np.nan_to_num(slopes * directions[directions != 0, None], posinf=0.0)
        largest = np.abs(slopes).max(axis=1, keepdims=True, initial=0.0)
        return np.min(slopes / np.where(largest > 0, largest, 1), axis=0, initial=1.0)
