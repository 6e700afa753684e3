"""What a run has been told. With its seed, that is all a replay needs to restore it."""

import math
import zlib
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from skevo.annealing.problem.function import Evaluate
from skevo.annealing.problem.variables import Array
from skevo.utils.budget import Budget

# Gradients are kept up to this many numbers (16 MB). A replay computes any later ones again.
MOST_SLOPES = 2**21

DIVERGED = (
    "This run cannot go on: replayed, it asks for other points than it did. That happens with "
    "another release of skevo, NumPy or SciPy, on another kind of processor, or if a constraint "
    "or jac has changed. Begin a new run from its result.x."
)


class Journal:
    """The values and gradients in the order they came, and a checksum of where they were taken."""

    def __init__(self) -> None:
        self.values, self.slopes = array("d"), array("d")
        # One attribute, so that Ctrl-C cannot part the count of values from their checksum.
        self.seal = (0, 0)

    def replay(self) -> "Replay":
        return Replay(self)


class Replay:
    """Reads a journal from its start, and then writes on."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._values_read = self._slopes_read = self._checksum = 0
        self.is_behind = bool(journal.values)

    def evaluate(self, evaluate: Evaluate, xs: Any, values: list[float]) -> None:
        journal, is_old = self._journal, self.is_behind
        # The objective may change its argument.
        given = xs.copy() if xs.dtype.kind != "O" else None
        try:
            if is_old:
                values += journal.values[self._values_read : self._values_read + len(xs)]
            else:
                evaluate(xs, values)
        finally:
            if not is_old:
                journal.values.extend(values)
            self._values_read += len(values)
            if given is not None:
                self._checksum = zlib.crc32(given[: len(values)], self._checksum)
            if not is_old:
                journal.seal = (self._values_read, self._checksum)
        if is_old:
            if self._values_read == journal.seal[0] and self._checksum != journal.seal[1]:
                raise RuntimeError(DIVERGED)
            self.is_behind = self._values_read < len(journal.values)

    def gradient(self, gradient_at: Callable[[Array], Array], x: Array) -> Array:
        slopes, first = self._journal.slopes, self._slopes_read
        self._slopes_read += len(x)
        if first < len(slopes):
            return np.array(slopes[first : self._slopes_read])
        gradient = gradient_at(x)
        if first == len(slopes) < MOST_SLOPES:
            slopes.frombytes(gradient.tobytes())
        return gradient

    def check_caught_up(self) -> None:
        if self.is_behind:
            raise RuntimeError(DIVERGED)


class ReplayBudget(Budget):
    """A budget whose time cannot run out during a replay, which would drop values."""

    def __init__(self, max_iter: int | None, max_time: float | None, replay: Replay) -> None:
        super().__init__(max_iter, max_time)
        self._replay = replay

    @property
    def seconds_left(self) -> float:
        return math.inf if self._replay.is_behind else super().seconds_left
