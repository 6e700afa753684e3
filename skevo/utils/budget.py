"""When a search must end, and why it did."""

import math
import time
from enum import StrEnum
from numbers import Integral

from sklearn.utils import check_scalar

from skevo.utils.checks import check_real


class StopReason(StrEnum):
    """Why a search ended. Estimators store the plain string."""

    MAX_ITER = "max_iter"
    MAX_TIME = "max_time"
    WORK = "work"
    TARGET = "target"
    STALLED = "stalled"
    CALLBACK = "callback"
    INTERRUPTED = "interrupted"
    WORKERS_LOST = "workers_lost"


class Budget:
    """A user's limits on iterations and seconds. The clock starts on construction."""

    def __init__(self, max_iter: int | None, max_time: float | None) -> None:
        if max_iter is not None:
            check_scalar(max_iter, "max_iter", Integral, min_val=1)
        if max_time is not None:
            check_real(max_time, "max_time", min_val=0, include_boundaries="neither")
        self.max_iter = max_iter
        self.max_time = max_time
        self._start = time.perf_counter()

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def seconds_left(self) -> float:
        return math.inf if self.max_time is None else self.max_time - self.elapsed

    def exhausted(self, n_iter: int) -> StopReason | None:
        """The limit that has been reached after `n_iter` iterations, if any."""
        if self.max_iter is not None and n_iter >= self.max_iter:
            return StopReason.MAX_ITER
        return StopReason.MAX_TIME if self.seconds_left <= 0 else None
