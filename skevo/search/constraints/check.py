"""The one check that every formula passes: it refuses some and penalises others.

A penalty is added to the logarithm of the misfit. So a pole, which would ruin a prediction on a
noisy table, stays possible where it makes the fit far better, as in a law that really has one.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skevo.search.constraints.dimensional_analysis import (
    InconsistentUnitsError,
    unit_bearing_weights,
)
from skevo.search.constraints.monotonicity import Monotonic
from skevo.search.constraints.probes import Probes
from skevo.search.constraints.space import Space
from skevo.search.constraints.units import Units
from skevo.search.objective import Fit, doubt

# Each is a share of the misfit, which decides on long tables, and nats, which decide on short ones.
POLE = (0.3, 8.0)  # or any other undefined point between the training rows
UNDEFINED_BEYOND = (0.03, 3.0)
WILD = (0.05, 3.0)  # for each factor of e by which a probe overshoots
MOST_WILDNESS = 4.0
TAME_OVERSHOOT = 0.75  # ranges of y
# The better a formula fits, the likelier it is that its poles and limits are real.
LEAST_DOUBT = 0.15
UNIT_BEARING_WEIGHT = (0.0, 4.0)
FEW_ROWS = 8  # A table this short shows so little of its range that the nats count half.


class Verdict(NamedTuple):
    penalty: float
    is_singular: bool = False  # A pole, or the edge of the domain, lies among or near the rows.


REFUSED = Verdict(math.inf)


@dataclass(frozen=True)
class Constraints:
    """All that is asked of a formula beside a good fit."""

    space: Space
    units: Units | None = None
    monotonic: Monotonic | None = None
    probes: Probes | None = None

    def inspect(self, fit: Fit, n_rows: int) -> Verdict:
        if not self.space.contains(fit.formula):
            return REFUSED
        if self.monotonic and not self.monotonic.holds_at_first_sight(fit.compiled):
            return REFUSED
        faults = self._behaviour(fit, self.probes) if self.probes else []
        is_singular = any(kind is not WILD for kind, _ in faults)
        if self.units:
            try:
                bearing = unit_bearing_weights(fit.formula, self.units)
            except InconsistentUnitsError:
                return REFUSED
            faults.append((UNIT_BEARING_WEIGHT, sum(bearing)))
        wariness = max(doubt(fit.misfit), LEAST_DOUBT)
        penalty = sum(
            count * (wariness * share + 2 * nats / (n_rows + FEW_ROWS))
            for (share, nats), count in faults
        )
        return Verdict(penalty, is_singular)

    @staticmethod
    def _behaviour(fit: Fit, probes: Probes) -> list[tuple[tuple[float, float], float]]:
        values = fit.compiled.program.values(probes.columns)
        result, faults = values[-1], []
        low, high = float(result.min()), float(result.max())
        if not math.isfinite(high - low) or fit.compiled.has_pole(values):
            inside = values[:, : probes.n_inside]
            is_inside = not np.isfinite(inside[-1]).all() or fit.compiled.has_pole(inside)
            faults.append((POLE if is_inside else UNDEFINED_BEYOND, 1.0))
            low, high = float(np.fmin.reduce(result)), float(np.fmax.reduce(result))
        tame = TAME_OVERSHOOT * (probes.y_high - probes.y_low)
        overshoot = max(high - probes.y_high, probes.y_low - low)
        if overshoot > tame > 0:
            faults.append((WILD, min(math.log(overshoot / tame), MOST_WILDNESS)))
        return faults
