"""What a method is given, and what it returns."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy

from .deadline import deadline
from .expressions import evaluate

_WARM_UP_ALLOWANCE = 600
_DEFAULT_SECONDS = 10.0


@dataclass(frozen=True)
class Task:
    """Rows to fit. `knowledge` holds what a user would tell skevo, as its parameters.

    Without a `time_limit`, skevo has its default budget, and the peers as long as that may take.
    """

    X: np.ndarray
    y: np.ndarray
    time_limit: float | None
    seed: int
    has_true_formula: bool = False
    knowledge: dict[str, Any] = field(default_factory=dict)
    corpus_counts: Path | None = None
    is_warm_up: bool = False

    @property
    def seconds(self) -> float:
        return self.time_limit or _DEFAULT_SECONDS

    def time(self, fit: Callable[[np.ndarray, np.ndarray], object]) -> float:
        """Call `fit` on copies of the rows and return its seconds. A late fit raises `Overdue`."""
        X, y = self.X.copy(), self.y.copy()
        with deadline(_WARM_UP_ALLOWANCE if self.is_warm_up else 2 * self.seconds + 5):
            start = time.perf_counter()
            fit(X, y)
            return time.perf_counter() - start


@dataclass(frozen=True)
class Fit:
    seconds: float
    predict: Callable[[np.ndarray], np.ndarray]
    formula: sympy.Expr | None = None
    model: Any = None  # skevo's estimator

    @classmethod
    def of_formula(cls, seconds: float, formula: sympy.Expr, model: Any = None) -> Self:
        """Predict through the exported formula, since that is what a user takes away."""
        return cls(seconds, partial(evaluate, formula), formula, model)
