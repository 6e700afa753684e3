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
from skevo.expression.operators import BUILT_IN, fexp
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.likelihoods import Loss
from skevo.kernels.instructions import Floats
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import Space
from skevo.search.objective import Objective, WorkCounter, sizes_of

LEAST_SAME_SIGN = 0.8  # of the rows; noise may have flipped the rest, which are left out
LEAST_SLOPE = 0.1  # of a sine near its crest, where rows would otherwise count without limit

farcsin = BUILT_IN["arcsin"]


@dataclass(frozen=True)
class TargetTransform:
    """The target as it is."""

    is_relative: bool = False

    def sample(self, table: Dataset, loss: Loss, counter: WorkCounter) -> Objective:
        if self.is_relative:
            return Objective(table, Loss(), counter, sizes_of(table.y))
        return Objective(table, loss, counter)

    def constraints(self, constraints: Constraints) -> Constraints:
        return replace(constraints, probes=None) if self.is_relative else constraints

    def restore(self, formula: Sum) -> Sum:
        """The formula for y, given one for the transformed target."""
        return formula


@dataclass(frozen=True)
class Invertible(TargetTransform):
    """A function of y times `sign`. Subclasses say which, and how to undo it."""

    sign: float = 1.0

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        """The function and its slope; NaN where it cannot be undone."""
        raise NotImplementedError

    def applies(self, y: Floats, space: Space) -> bool:
        return bool(self._usable(y).mean() >= LEAST_SAME_SIGN) and space.contains(
            self.restore(_EXAMPLE)
        )

    def sample(self, table: Dataset, loss: Loss, counter: WorkCounter) -> Objective:
        table = table[self._usable(table.y)]
        target, slopes = self.forward(self.sign * table.y)
        sizes = sizes_of(table.y) if self.is_relative else root_mean_square(table.y)
        return Objective(replace(table, y=target), Loss(), counter, np.abs(slopes) * sizes)

    def constraints(self, constraints: Constraints) -> Constraints:
        return Constraints(constraints.space)

    def _usable(self, y: Floats) -> NDArray[np.bool_]:
        target, slopes = self.forward(self.sign * y)
        return np.isfinite(target) & np.isfinite(slopes) & (slopes != 0)


@dataclass(frozen=True)
class Power(Invertible):
    power: float = 1.0

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        target = np.where(y > 0, y, np.nan) ** self.power
        return target, self.power * target / y

    def constraints(self, constraints: Constraints) -> Constraints:
        return Constraints(
            constraints.space,
            constraints.units and constraints.units.for_power_of_target(self.power),
        )

    def restore(self, formula: Sum) -> Sum:
        return product(constant(self.sign), (formula, constant(1 / self.power)))


@dataclass(frozen=True)
class Logarithm(Invertible):
    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        return np.log(y), 1 / y

    def restore(self, formula: Sum) -> Sum:
        return scaled(call(fexp, [formula]), constant(self.sign))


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
        return add(call(farcsin, [formula]).terms + number(offset).terms)


def invertible_transforms(y: Floats, space: Space, is_relative: bool) -> list[TargetTransform]:
    """Those that suit this target and these operators, the most useful first."""
    sign = 1.0 if np.median(y) >= 0 else -1.0
    inverse, square, *others = (Power(is_relative, sign, power) for power in (-1, 2, -2))
    angles = [Sine(is_relative, quarter_turns=turns) for turns in (0, 1)]
    transforms = [inverse, square, Logarithm(is_relative, sign), *others, *angles]
    return [transform for transform in transforms if transform.applies(y, space)]


_EXAMPLE = variable(0)
