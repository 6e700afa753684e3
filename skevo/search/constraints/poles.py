"""Whether a formula is free of poles over the training box, but for those that the rows show.

Interval arithmetic proves it bounded where it can. The rest is searched along chords, the lines
between two points, since one that crosses a pole leads straight to it.
"""

import numpy as np
from numpy.typing import NDArray

from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.search.constraints.intervals import Interval, enclose_values, is_finite, operands
from skevo.search.constraints.probes import TAME_OVERSHOOT, Probes
from skevo.search.constraints.subdivision import (
    FOLLOWED,
    PIECES,
    ROUNDS,
    Region,
    corners,
    most_suspect,
)
from skevo.search.fit import Fit, doubt

PARTIAL = (op.DIVIDE, op.LOG, op.SQRT, op.ARCSIN, op.EXTERNAL)  # The others are always defined.
CLEAR_RISE = 5.0  # deviations of the noise
EXACT_MISFIT = 1e-8  # No formula fits this well by chance.


def has_unseen_pole(fit: Fit, probes: Probes, is_linked: bool = False) -> bool:
    """Whether the formula spikes or is undefined somewhere that the rows give no sign of.

    The values of one that `is_linked` are not on the scale of the target's range.
    """
    opcodes = set(fit.compiled.program.code[:, 0].tolist())
    if op.INPUT not in opcodes or opcodes.isdisjoint((*PARTIAL, op.EXP)):
        return False
    search = _PoleSearch(fit, probes, is_linked)
    inner, has_hole = search.along(search.chords_between_rows())
    if has_hole and not _rows_avoid_hole(fit, probes):
        return True
    if not all(search.rows_show(divisor, spikes) for divisor, spikes in inner.items()):
        return True
    # What remains lies in corners that hold no row. A law may well end there; a trend may not.
    outer, has_hole = search.along(search.chords_to_unbounded_pieces())
    divisors = outer.keys() - inner.keys()
    if doubt(fit.misfit) == 1:
        return has_hole or bool(divisors)
    return not all(map(search.rows_show, divisors))


def _rows_avoid_hole(fit: Fit, probes: Probes) -> bool:
    """Whether the formula is undefined in a gap that is significant at the 5% level."""
    share = np.isnan(fit.compiled.program.evaluate(probes.columns)[: probes.n_inside]).mean()
    return fit.misfit < EXACT_MISFIT or (1 - share) ** len(probes.box.rows) < 0.05


class _PoleSearch:
    def __init__(self, fit: Fit, probes: Probes, is_linked: bool) -> None:
        self.region = region = Region(fit.compiled.program, probes.box)
        self.rows, self.misfit, self.code = region.box.rows, fit.misfit, region.program.code
        self.on_rows, self.rng = region.values(self.rows), np.random.default_rng(0)
        seen = self.on_rows[-1] if is_linked else np.r_[self.on_rows[-1], probes.target_range]
        self.targets = None if is_linked else probes.targets
        self.middle = (np.nanmax(seen) + np.nanmin(seen)) / 2
        self.reach = (np.nanmax(seen) - np.nanmin(seen)) * (0.5 + TAME_OVERSHOOT)
        opcodes, a, b, _ = self.code.T
        self.divisors = np.union1d(a[opcodes == op.LOG], b[opcodes == op.DIVIDE])
        # A needle-thin Gaussian is as bad as a pole, so 1 over these counts as a divisor too.
        self.growing = np.flatnonzero(np.isin(opcodes, (op.EXP, op.EXTERNAL)))
        self.distances = self._gaps(self.on_rows)

    def chords_between_rows(self) -> Floats:
        """Random ones, and those that span each column and each divisor."""
        spanned = self.on_rows[np.r_[self.region.inputs, self.divisors]]
        drawn = self.rng.integers(len(self.rows), size=(2, FOLLOWED))
        pairs = np.hstack([[spanned.argmin(axis=1), spanned.argmax(axis=1)], drawn])
        return self.rows[pairs]

    def chords_to_unbounded_pieces(self) -> Floats:
        """From rows to what is left of the box; none if the formula is proved bounded on it."""

        def is_bounded(pieces: Interval) -> NDArray[np.bool_]:
            return is_finite(enclose_values(self.region.program, pieces)[-1])

        def suspicion(points: Floats) -> Floats:
            return np.abs(self.region.evaluate(points) - self.middle)

        ends = [self.rows[:0]]
        for pieces in self.region.open_pieces(is_bounded, suspicion, self._axes()):
            points = corners(pieces, self.rng)
            ends.append(points[most_suspect(suspicion(points))])
        far = np.vstack(ends)
        return np.array([self.rows[self.rng.integers(len(self.rows), size=len(far))], far])

    def along(self, chords: Floats) -> tuple[dict[int, Floats], bool]:
        """The points far out of range, by their divisor, and whether some stretch is undefined.

        Each round cuts up the chords, and keeps the parts that are not proved to stay in range.
        """
        spikes, has_hole = [self.rows[:0]], False
        shares = np.linspace(0, 1, 2 * PIECES // FOLLOWED + 1)[:, None, None]
        for _ in range(ROUNDS):
            if not chords.size:
                break
            points = chords[0] + shares * (chords[1] - chords[0])
            points = np.clip(points, chords.min(axis=0), chords.max(axis=0))
            heights = self.region.evaluate(points) - self.middle
            spikes.append(points[np.abs(heights) > self.reach])

            chords = np.array([points[:-1], points[1:]]).reshape(2, -1, points.shape[-1])
            ends = np.array([heights[:-1], heights[1:]]).reshape(2, -1)
            boxes = np.array([chords.min(axis=0), chords.max(axis=0)])
            bounds = enclose_values(self.region.program, boxes)[-1] - self.middle
            # A single point is no hole: sin(x)/x has one.
            has_hole |= bool((np.isnan(ends).all(axis=0) & (boxes[0] < boxes[1]).any(axis=1)).any())
            is_tame = np.abs(bounds).max(axis=0) <= self.reach
            is_open = ~is_tame & (np.fmax(*np.abs(ends)) <= self.reach)
            chords = chords[:, is_open][:, most_suspect(np.ptp(ends[:, is_open], axis=0))]
        return self._by_cause(np.vstack(spikes)), has_hole

    def rows_show(self, divisor: int, spikes_between_rows: Floats | None = None) -> bool:
        """Whether the half of the rows that is nearer to a divisor's zero clearly climbs to it."""
        distances, predictions = self.distances[divisor], self.on_rows[-1]
        # The very nearest row is left out, as a pole can be put beside any outlier.
        others = np.argsort(distances)[1:]
        (near, far), spread = np.split(others, [len(others) // 2]), predictions[others].std()
        signed = self._effects(self.on_rows)[divisor, near]
        effects = np.abs(signed)
        noise = predictions.std() * np.sqrt(np.divide(self.misfit, 1 - self.misfit))
        is_law = doubt(self.misfit) < 1
        if self._rows_deny(near, signed, noise):
            return False
        # The rows at a law's pole inflate the variance that the misfit is a share of.
        least = CLEAR_RISE * (min(noise, spread) if is_law else noise)
        if spikes_between_rows is not None and self.misfit > EXACT_MISFIT:
            # A pole that its numerator all but cancels may fit a step, but moves no row far.
            effects = np.fmin(effects, self._tail(divisor, spikes_between_rows, distances[near]))
            least = max(least, spread / CLEAR_RISE)
        rises = effects * (1 - distances[near] / distances[far].mean())
        # Under a mere trend, many slight rises show a useful term, and only a steep one a pole.
        return bool((np.linalg.norm(rises) if is_law else rises.max(initial=0)) > least)

    def _rows_deny(self, rows: NDArray[np.intp], effects: Floats, noise: float) -> bool:
        """Whether the climb on these rows is the formula's error, and not in their measurements."""
        if self.targets is None or not (size := np.linalg.norm(effects)):
            return False
        along = abs((self.targets - self.on_rows[-1])[rows] @ effects) / size
        return bool(along > max(CLEAR_RISE * noise, size / CLEAR_RISE))

    def _tail(self, divisor: int, spikes: Floats, distances: Floats) -> Floats:
        """What is left of the spikes at these distances, if they fall as they begin to."""
        values = self.region.values(spikes[-FOLLOWED:])
        heights, gaps = np.abs(values[-1] - self.middle), self._gaps(values)[divisor]
        orders = np.fmin(np.abs(self._effects(values)[divisor]) / heights, 1)
        return np.median(orders * heights * (gaps / distances[:, None]) ** orders, axis=1)

    def _by_cause(self, spikes: Floats) -> dict[int, Floats]:
        """The spikes under each divisor that is nearer to zero there than on any row."""
        if not (len(spikes) and len(self.distances)):
            return {}
        gaps = self._gaps(self.region.values(spikes))
        closeness = np.nan_to_num(self.distances.min(axis=1, keepdims=True) / gaps)
        causes = np.where(closeness.max(axis=0) > 1, closeness.argmax(axis=0), -1)
        return {cause: spikes[causes == cause] for cause in set(causes.tolist()) - {-1}}

    def _gaps(self, values: Floats) -> Floats:
        """Each divisor's distance from zero."""
        return np.abs(np.vstack([values[self.divisors], 1 / values[self.growing]]))

    def _effects(self, values: Floats) -> Floats:
        """The result's derivative by the logarithm of each divisor."""
        slopes = self.region.program.differentiate(values, np.ones(values.shape[1]))[0]
        return (values * slopes)[np.r_[self.divisors, self.growing]]

    def _axes(self) -> list[int]:
        """The columns that decide whether the formula is finite."""
        deciding: set[int] = set()
        for i, instruction in reversed([*enumerate(self.code.tolist())]):
            if i in deciding or instruction[0] in PARTIAL:
                read = operands(*instruction)
                deciding.update(read[instruction[0] == op.DIVIDE and i not in deciding :])
        return [axis for axis, i in enumerate(self.region.inputs) if i in deciding] or [0]
