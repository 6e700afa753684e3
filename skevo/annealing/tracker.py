"""What happens between the iterations of any search, and the result that it ends with."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.history import History
from skevo.annealing.problem.tally import Stop, Tally
from skevo.utils.budget import StopReason
from skevo.utils.progress import Report
from skevo.utils.signature import parameters_of

# A change below this share of a value is lost in its last bit or two.
ROUNDING = 3e-16
# A new best *pays* if it gains this share. Anything less is one more digit of a known minimum.
PAYING_GAIN = 1e-11

MESSAGES = {
    StopReason.STALLED: "The schedule is finished: further search stopped paying.",
    StopReason.WORK: "All maxfun evaluations are used.",
    StopReason.MAX_ITER: "max_iter iterations are done.",
    StopReason.MAX_TIME: "max_time has passed.",
    StopReason.TARGET: "The target is reached.",
}


class Tracker:
    """One run's iterations, history, callback and patience."""

    def __init__(
        self, tally: Tally, report: Report, callback: Callable[..., Any] | None, tol: float
    ) -> None:
        self.tally, self._report, self._tol = tally, report, tol
        self._callback = None if callback is None else _taking_result(callback)
        self._history = History()
        self.nit = 0
        self.is_replaying = lambda: False  # A callback has seen those iterations already.
        self.paid_at = 0  # The count of evaluations at the last best that paid.
        self._paid_energy, self._paid_x = math.inf, None
        self._patience = math.inf

    def negligible(self, energy: float) -> float:
        """The largest gain on `energy` that is not worth having."""
        return max(self._tol, ROUNDING * abs(energy))

    def accept(self, energy: float, temperature: float = 0.0) -> None:
        """Note that the search has moved to a state of this energy."""
        tally = self.tally
        accepted, best = tally.to_value(energy), tally.to_value(tally.best_energy)
        self._history.add(tally.nfev, accepted, best, temperature)

    def wait_for_pay(self, patience: int) -> None:
        """From now on, stop once nothing has paid for `patience` calls, nor for half the run."""
        self._patience, self.paid_at = patience, self.tally.nfev

    def end_iteration(self) -> None:
        tally = self.tally
        self.nit += 1
        self.show_progress()
        if self._callback is not None and not self.is_replaying():
            self._call_back(self._callback)
        if reason := tally.budget.exhausted(self.nit):
            raise Stop(reason)
        if self.is_worth_having(self._paid_energy - tally.best_energy):
            if self._paid_x is None or self._is_elsewhere(self._paid_x):
                self.paid_at = tally.nfev
            self._paid_energy, self._paid_x = tally.best_energy, tally.best_x
        if tally.nfev - self.paid_at > max(self._patience, self.paid_at):
            raise Stop(StopReason.STALLED)

    def is_worth_having(self, gain: float) -> bool:
        return gain > max(self._tol, PAYING_GAIN * abs(self.tally.best_energy))

    def show_progress(self) -> None:
        self._report(self.tally.nfev, lambda: f"best {self.tally.best_value:.6g}")

    def result(self, reason: StopReason) -> OptimizeResult:
        """The outcome, in plain data only: fitted estimators pickle it."""
        tally, result = self.tally, self._best_so_far()
        result.update(self._details(result.x), noisy=self.is_noisy)
        result.status, result.message = self._verdict(reason, result)
        result.success = result.status == 0
        result.stop_reason = reason.value
        result.naccept = self._history.count
        result.history = self._history.export(result.nfev, tally.to_value(tally.best_energy))
        return result

    @property
    def is_noisy(self) -> bool:
        raise NotImplementedError

    def repeat(self, x: Any, count: int) -> np.ndarray:
        """The energies of `count` more evaluations of `x`."""
        raise NotImplementedError

    def estimate_best(self, x: Any, mean: float) -> None:
        """The objective is noisy, and `x` seems best. No single evaluation may replace it."""
        raise NotImplementedError

    def is_best(self, x: Any) -> bool:
        return x is self.tally.best_x

    def _reported(self) -> tuple[Any, float]:
        """A copy of the x to report, and its value."""
        raise NotImplementedError

    def _details(self, x: Any) -> dict[str, Any]:
        """Further fields of the result."""
        return {}

    def _is_elsewhere(self, x: Any) -> bool:
        """Whether the best is another minimum than `x`, and not just a more exact one."""
        return True

    def _best_so_far(self) -> OptimizeResult:
        x, fun = self._reported()
        return OptimizeResult(x=x, fun=fun, nfev=self.tally.nfev, nit=self.nit)

    def _call_back(self, callback: Callable[[OptimizeResult], Any]) -> None:
        try:
            answer = callback(self._best_so_far())
        except StopIteration:
            answer = True
        # Not just anything true: `lambda x: log.write(...)` returns a count.
        if answer is True or answer is np.True_:
            raise Stop(StopReason.CALLBACK)

    def _verdict(self, reason: StopReason, result: OptimizeResult) -> tuple[int, str]:
        if reason is StopReason.CALLBACK:
            return 99, "`callback` raised `StopIteration` or returned True."
        if reason is StopReason.INTERRUPTED:
            return 5, "The run is not over."
        if not math.isfinite(result.fun):
            return 1, "No finite value was found: the objective was NaN or infinite everywhere."
        return 0, MESSAGES[reason]


def _taking_result(callback: Callable[..., Any]) -> Callable[[OptimizeResult], Any]:
    """SciPy's convention: the name of a callback's parameter says what it is given."""
    if not callable(callback):
        raise TypeError(f"callback must be callable, got {callback!r}.")
    if [parameter.name for parameter in parameters_of(callback)] == ["intermediate_result"]:
        return lambda result: callback(intermediate_result=result)
    return lambda result: callback(result.x)
