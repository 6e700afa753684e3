"""The one check that every formula passes: it refuses some, and penalises others.

A penalty is in nats, like the prior. So a pole, which would ruin a prediction on a noisy table,
stays possible where it makes the fit far better, as in a law that really has one. The
formulas that users see must also pass `allows`, which proves what `penalty` only samples.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.search.constraints.dimensional_analysis import (
    InconsistentUnitsError,
    unit_bearing_weights,
)
from skevo.search.constraints.monotonicity import Monotonic
from skevo.search.constraints.poles import has_unseen_pole
from skevo.search.constraints.probes import TAME_OVERSHOOT, Box, Probes
from skevo.search.constraints.space import Space
from skevo.search.constraints.units import Units
from skevo.search.fit import Fit, doubt


class Fault(NamedTuple):
    """`nats` decide on a short table. On a long one, a formula must gain `per_row` on each row."""

    nats: float
    per_row: float


POLE = Fault(8.0, 0.15)  # or any other undefined point between the rows
WILD = Fault(3.0, 0.02)  # for each factor of e by which it overshoots, or if undefined just beyond
SIGN_CHANGE = Fault(2.0, 0.0)  # A quantity that is positive on all rows seldom goes below zero.
UNIT_BEARING_WEIGHT = Fault(4.0, 0.0)  # A law's units balance by themselves.
MOST_WILDNESS = 4.0  # so that an overflow costs no more than a pole
LEAST_DOUBT = 0.15  # The better a formula fits, the likelier it is that its poles are real.


@dataclass(frozen=True)
class Constraints:
    """All that is asked of a formula beside a good fit."""

    space: Space
    units: Units | None = None
    monotonic: Monotonic | None = None
    probes: Probes | None = None
    inverse_link: Callable[[Floats], Floats] | None = None  # from a formula's values to y's scale

    @classmethod
    def over(
        cls,
        X: Floats,
        sample: Floats,
        target_range: tuple[float, float],
        space: Space,
        units: Units | None,
        monotonic_cst: Any,
        names: Sequence[str],
        targets: Floats | None = None,
    ) -> "Constraints":
        """With the checks of shape, over the box that holds all rows."""
        box = Box.around(X, sample)
        probes = Probes(sample, target_range, box, targets)
        return cls(space, units, Monotonic.parse(monotonic_cst, names, box), probes)

    def allows(self, fit: Fit, n_rows: float) -> bool:
        """The thorough check, for the formulas that users see."""
        with np.errstate(all="ignore"):
            return (
                self.penalty(fit, n_rows) < math.inf
                and (not self.monotonic or self.monotonic.holds(fit.compiled))
                and not (self.probes and has_unseen_pole(fit, self.probes, bool(self.inverse_link)))
            )

    def penalty(self, fit: Fit, n_rows: float) -> float:
        """Infinite for a formula that is refused."""
        is_too_long = fit.tree and fit.tree.complexity > self.space.max_complexity
        if is_too_long or not self.space.contains(fit.formula):
            return math.inf
        if self.monotonic and not self.monotonic.holds_at_first_sight(fit.compiled):
            return math.inf
        faults = _behaviour(fit, self.probes, self.inverse_link) if self.probes else []
        if self.units:
            try:
                faults.append(
                    (UNIT_BEARING_WEIGHT, sum(unit_bearing_weights(fit.formula, self.units)))
                )
            except InconsistentUnitsError:
                return math.inf
        doubted_rows = max(doubt(fit.misfit), LEAST_DOUBT) * n_rows
        return sum(count * (fault.nats + fault.per_row * doubted_rows) for fault, count in faults)


def _behaviour(
    fit: Fit, probes: Probes, inverse_link: Callable[[Floats], Floats] | None
) -> list[tuple[Fault, float]]:
    """Beyond the rows a true law may well explode or end, so only a doubtful fit pays for it."""
    values = fit.compiled.program.values(probes.columns)
    predictions = inverse_link(values[-1]) if inverse_link else values[-1]
    has_pole, everywhere = fit.compiled.has_pole(values), _wildness(predictions, probes)
    is_singular = has_pole or not math.isfinite(values[-1].sum())
    faults = (
        [(SIGN_CHANGE, 1.0)] if probes.target_range[0] > 0 > np.fmin.reduce(predictions) else []
    )
    if not (is_singular or everywhere):
        return faults
    inside = values[:, : probes.n_inside]
    between = _wildness(predictions[: probes.n_inside], probes)
    if is_singular and (fit.compiled.has_pole(inside) or not np.isfinite(inside[-1]).all()):
        return [*faults, (POLE, 1.0), (WILD, between)]
    return [*faults, (WILD, between + doubt(fit.misfit) * (everywhere - between + is_singular))]


def _wildness(predictions: Floats, probes: Probes) -> float:
    low, high = probes.target_range
    overshoot = max(np.fmax.reduce(predictions) - high, low - np.fmin.reduce(predictions))
    tame = TAME_OVERSHOOT * (high - low)
    return min(math.log(overshoot / tame), MOST_WILDNESS) if overshoot > tame > 0 else 0.0
