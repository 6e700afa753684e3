"""The estimator's parameters that decide which points a run visits, checked."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skevo.utils.budget import Budget
from skevo.utils.checks import check_choice, check_real

# With no cooling rate given, a walk ends this much colder than it began.
TOTAL_COOLING = 1e-2


@dataclass(frozen=True)
class Settings:
    """As `AnnealingMinimizer` documents them."""

    maxfun: int | None
    max_iter: int | None
    max_time: float | None
    target: float | None
    tol: float | None
    polish: bool
    reheat: bool
    temperature: float | None
    cooling: float | None
    steps: int
    neighbors: str | Callable[..., Any]
    p0: float | None

    @classmethod
    def of(cls, annealer: Any) -> Self:
        given = {field.name: getattr(annealer, field.name) for field in fields(cls)}
        for name in ("maxfun", "max_iter"):  # SciPy's users write 1e4.
            if isinstance(given[name], float | np.floating) and given[name].is_integer():
                given[name] = int(given[name])
        return cls(**given)

    def __post_init__(self) -> None:
        Budget(self.max_iter, self.max_time)
        if self.maxfun is not None:
            check_scalar(self.maxfun, "maxfun", Integral, min_val=1)
        if self.target is not None:
            check_real(self.target, "target")
        if self.tol is not None:
            check_real(self.tol, "tol", min_val=0)
        for name in ("polish", "reheat"):
            check_scalar(getattr(self, name), name, (bool, np.bool_))
        if self.temperature is not None:
            check_real(self.temperature, "temperature", min_val=0, include_boundaries="neither")
        if self.cooling is not None:
            check_real(self.cooling, "cooling", min_val=0, max_val=1, include_boundaries="right")
        if self.p0 is not None:
            check_real(self.p0, "p0", min_val=0, max_val=1)
        check_scalar(self.steps, "steps", Integral, min_val=1)
        if not callable(self.neighbors):
            check_choice(self.neighbors, "neighbors", ("axis", "uniform", "permutation"))

    @property
    def is_discrete(self) -> bool:
        return callable(self.neighbors) or self.neighbors == "permutation"

    def warmths(self) -> list[float]:
        """Each step's temperature, as a share of the first."""
        cooling = self.cooling or TOTAL_COOLING ** (1 / self.steps)
        return [cooling**step for step in range(self.steps)]

    def allowances(self, rng: np.random.Generator, count: int, temperature: float) -> np.ndarray:
        """How much worse each of `count` neighbours may be, and still be accepted."""
        if self.p0 is None:  # Metropolis: a rise of d is accepted with probability exp(-d / t).
            return temperature * rng.standard_exponential(count)
        return np.where(rng.random(count) < self.p0, np.inf, 0.0)
