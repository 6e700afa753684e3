"""Ways for an island to look at the target: as it is, relative to its size, or transformed.

A root of a sum is easy to find in y**2, and the exponential of a product in log(y). Rows are
weighted so that, to first order, the errors are still those of y.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skevo.expression.normal_form import Sum, add, call, number, product, scaled, variable
from skevo.expression.numbers import constant, times
from skevo.expression.operators import BUILT_IN, fexp, flog
from skevo.fitting.dataset import root_mean_square
from skevo.kernels.instructions import Floats
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import Space
from skevo.search.objective import Objective, WorkingTarget, sizes_of
from skevo.search.work import WorkCounter

LEAST_USABLE = 0.8  # of the rows; noise may have flipped the sign of the rest, which are left out
LEAST_SLOPE = 0.1  # of a sine near its crest, where rows would otherwise count without limit


@dataclass(frozen=True)
class TargetTransform:
    """The target as it is."""

    is_relative: bool = False

    def objective(self, target: WorkingTarget, counter: WorkCounter) -> Objective:
        target, sizes = self._with_sizes(target)
        return target.objective(counter, sizes)

    def applied(self, target: WorkingTarget) -> WorkingTarget:
        """The same problem, with the sizes that errors count against in its weights."""
        target, sizes = self._with_sizes(target)
        if sizes is None:
            return target
        return replace(target, weights=target.weights * (sizes.min() / sizes) ** 2)

    def constraints(self, constraints: Constraints) -> Constraints:
        return replace(constraints, probes=None) if self.is_relative else constraints

    def restore(self, formula: Sum) -> Sum:
        """The formula for y, given one for the transformed target."""
        return formula

    def _with_sizes(self, target: WorkingTarget) -> tuple[WorkingTarget, Floats | None]:
        return target, sizes_of(target.values) if self.is_relative else None


@dataclass(frozen=True)
class Invertible(TargetTransform):
    """A function of y. Subclasses say which, and how to undo it."""

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        """The function and its slope; NaN where it cannot be undone."""
        raise NotImplementedError

    def applies(self, y: Floats, space: Space) -> bool:
        is_usable = self._usable(y).mean() >= LEAST_USABLE
        return bool(is_usable) and space.contains(self.restore(variable(0)))

    def constraints(self, constraints: Constraints) -> Constraints:
        return Constraints(constraints.space)

    def _with_sizes(self, target: WorkingTarget) -> tuple[WorkingTarget, Floats | None]:
        target = target[self._usable(target.values)]
        values, slopes = self.forward(target.values)
        sizes = (sizes_of if self.is_relative else root_mean_square)(target.values)
        return replace(target, values=values), np.abs(slopes) * sizes

    def _usable(self, y: Floats) -> NDArray[np.bool_]:
        values, slopes = self.forward(y)
        return np.isfinite(values) & np.isfinite(slopes) & (slopes != 0)


@dataclass(frozen=True)
class Power(Invertible):
    """(sign*y)**power, where a power of 0 is the logarithm, as for Box and Cox."""

    sign: float = 1.0
    power: float = 1.0

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        y = np.where(self.sign * y > 0, self.sign * y, np.nan)
        if not self.power:
            return np.log(y), 1 / y
        return y**self.power, self.power * y**self.power / y

    def constraints(self, constraints: Constraints) -> Constraints:
        units = constraints.units if self.power else None
        return Constraints(constraints.space, units and units.for_power_of_target(self.power))

    def restore(self, formula: Sum) -> Sum:
        if not self.power:
            return scaled(call(fexp, [formula]), constant(self.sign))
        return product(constant(self.sign), (formula, constant(1 / self.power)))


@dataclass(frozen=True)
class Sine(Invertible):
    """For an angle: y = arcsin(f) or, a quarter turn on, y = pi/2 + arcsin(f)."""

    quarter_turns: int = 0

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        angle = y - self.quarter_turns * math.pi / 2
        # Over a narrow range the sine is a straight line; an angle stays within its half turn.
        is_wide = np.ptp(y) > 0.5 and np.abs(angle).max() < 2
        angle = np.where((np.abs(angle) < math.pi / 2) & is_wide, angle, np.nan)
        return np.sin(angle), np.maximum(np.cos(angle), LEAST_SLOPE)

    def restore(self, formula: Sum) -> Sum:
        offset = times(constant(self.quarter_turns / 2), constant(math.pi))
        return add(call(BUILT_IN["arcsin"], [formula]).terms + number(offset).terms)


@dataclass(frozen=True)
class Exponential(Invertible):
    """For a logarithm, or a sum of them: y = log(f)."""

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        return np.exp(y), np.exp(y)

    def restore(self, formula: Sum) -> Sum:
        return call(flog, [formula])


def invertible_transforms(y: Floats, space: Space, is_relative: bool) -> list[TargetTransform]:
    """Those that suit this target and these operators, the most useful first."""
    sign = 1.0 if np.median(y) >= 0 else -1.0
    powers = [Power(is_relative, sign, power) for power in (-1, 2, 0, -2)]
    angles = [Sine(is_relative, quarter_turns) for quarter_turns in (0, 1)]
    return [transform for transform in (*powers, *angles) if transform.applies(y, space)]
