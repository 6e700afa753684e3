"""What the stages of one run share, and what happens between their iterations."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.history import History
from skevo.annealing.problem.objective import Objective, Stop
from skevo.annealing.problem.space import HORIZON
from skevo.utils.budget import Budget, StopReason
from skevo.utils.progress import Report

# A change below this share of a value is lost in its last bit or two.
ROUNDING = 3e-16
# A new best *pays* if it gains this many times that, and lies this many windows from the last.
# Anything less is one more digit of a known minimum.
PAYING_GAIN = 3e4
PAYING_DISTANCE = 1e-7

MESSAGES = {
    StopReason.STALLED: "The schedule is finished: further search stopped paying.",
    StopReason.WORK: "All maxfun evaluations are used.",
    StopReason.MAX_ITER: "max_iter iterations are done.",
    StopReason.MAX_TIME: "max_time has passed.",
    StopReason.TARGET: "The target is reached.",
}


class Search:
    """One run's objective, generator, limits and history."""

    def __init__(
        self,
        objective: Objective,
        rng: np.random.Generator,
        budget: Budget,
        report: Report,
        callback: Callable[..., Any] | None,
        tol: float,
    ) -> None:
        self.objective, self.space, self.rng = objective, objective.space, rng
        self._budget, self._report, self._tol = budget, report, tol
        self._callback = None if callback is None else _taking_result(callback)
        self._history = History()
        self.nit = 0
        self._paid = objective.best
        self.paid_at = 0  # The count of evaluations at the last best that paid.
        self._patience = math.inf

    def negligible(self, energy: float) -> float:
        """The largest gain on `energy` that is not worth having."""
        return max(self._tol, ROUNDING * abs(energy))

    def accept(self, energy: float, temperature: float = 0.0) -> None:
        """Note that the search has moved to a point of this energy."""
        objective = self.objective
        accepted, best = objective.to_value(energy), objective.to_value(objective.best.energy)
        self._history.add(objective.nfev, accepted, best, temperature)

    def wait_for_pay(self, patience: int) -> None:
        """From now on, stop once nothing has paid for `patience` calls, nor for half the run."""
        self._patience, self.paid_at = patience, self.objective.nfev

    def end_iteration(self) -> None:
        self.nit += 1
        self.show_progress()
        if self._callback is not None:
            try:
                self._callback(self._best_so_far())
            except StopIteration:
                raise Stop(StopReason.CALLBACK) from None
        if reason := self._budget.exhausted(self.nit):
            raise Stop(reason)
        self._note_pay()
        if self.objective.nfev - self.paid_at > max(self._patience, self.paid_at):
            raise Stop(StopReason.STALLED)

    def show_progress(self) -> None:
        self._report(self.objective.nfev, lambda: f"best {self.objective.best_value:.6g}")

    def result(self, reason: StopReason) -> OptimizeResult:
        """The outcome, in plain data only: fitted estimators pickle it."""
        objective, result = self.objective, self._best_so_far()
        if objective.function.has_gradient:
            result.njev = objective.njev
        if objective.constraints is not None:
            result.maxcv = objective.constraints.largest_violation(result.x)
        result.status, result.message = self._verdict(reason, result)
        result.success = result.status == 0
        result.stop_reason = reason.value
        result.naccept = self._history.count
        result.history = self._history.export(
            result.nfev, objective.to_value(objective.best.energy)
        )
        return result

    def _note_pay(self) -> None:
        best, paid = self.objective.best, self._paid
        least_gain = max(self._tol, PAYING_GAIN * ROUNDING * abs(best.energy))
        if paid.energy - best.energy > least_gain:
            if abs(best.point - paid.point).max(initial=0) > PAYING_DISTANCE:
                self.paid_at = self.objective.nfev
            self._paid = best

    def _best_so_far(self) -> OptimizeResult:
        objective = self.objective
        x = self.space.decode(objective.best.point[None])[0]
        return OptimizeResult(x=x, fun=objective.best_value, nfev=objective.nfev, nit=self.nit)

    def _verdict(self, reason: StopReason, result: OptimizeResult) -> tuple[int, str]:
        best = self.objective.best
        if reason is StopReason.CALLBACK:
            return 99, "`callback` raised `StopIteration`."
        if not math.isfinite(result.fun):
            return 1, "No finite value was found: the objective was NaN or infinite everywhere."
        if not self.objective.is_feasible(best.energy):
            return 2, f"No feasible point was found: the constraint violation is {result.maxcv:g}."
        if np.any(np.abs(best.point) >= HORIZON):
            return 3, "The objective seems unbounded: it improves as far out as the search goes."
        return 0, MESSAGES[reason]


def _taking_result(callback: Callable[..., Any]) -> Callable[[OptimizeResult], Any]:
    """SciPy's convention: the name of a callback's parameter says what it is given."""
    try:
        wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # Some built-ins have no signature.
        wants_result = False
    if wants_result:
        return lambda result: callback(intermediate_result=result)
    return lambda result: callback(result.x)
