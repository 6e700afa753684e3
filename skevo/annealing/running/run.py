"""AnnealingRun: a search that its user drives, stops, saves and resumes."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from skevo.annealing.discrete.states import copy_state
from skevo.annealing.problem.function import Function, as_floats
from skevo.annealing.running.engine import Calling, Engine, Task
from skevo.annealing.running.handover import Handover
from skevo.annealing.running.journal import Journal
from skevo.annealing.running.storage import pack, unpack
from skevo.utils.budget import StopReason


class AnnealingRun:
    """A search in progress, from :meth:`AnnealingMinimizer.start`.

    It pickles at any moment, and carries on exactly by replaying the values that it was told.

    Examples
    --------
    >>> from skevo import AnnealingMinimizer
    >>> run = AnnealingMinimizer(maxfun=100, random_state=0).start(bounds=[(-5, 5)])
    >>> while len(points := run.ask()):
    ...     run.tell([(x[0] - 2) ** 2 for x in points])
    >>> run.result.x.round(6)
    array([2.])
    """

    def __init__(self, task: Task) -> None:
        self._task, self._journal = task, Journal()
        self._handover: Handover | None = None
        self._saved: OptimizeResult | None = None  # The result while no search is paused.

    def ask(self) -> Any:
        """The points that need values: the same ones until :meth:`tell`, and none at the end.

        Returns
        -------
        ndarray of shape (n_points, n_variables), or a list of states if `neighbors` is a function
        """
        batch = self._batch()
        if callable(self._task.settings.neighbors):
            return [] if batch is None else [copy_state(state) for state in batch]
        return np.empty((0, len(self.result.x))) if batch is None else batch.copy()

    def tell(self, values: ArrayLike) -> None:
        """Give the objective's value at each point from :meth:`ask`, or NaN where it failed."""
        if (batch := self._batch()) is None:
            raise RuntimeError("The run is over: it needs no more values.")
        self._paused().answer(as_floats(values, len(batch)))

    @property
    def result(self) -> OptimizeResult:
        """The best so far, as :meth:`AnnealingMinimizer.minimize` returns it.

        Until the run is over, ``status`` is 5. Before the first value, ``fun`` is NaN.
        """
        result = copy.copy(self._saved) or self._paused().engine.result
        assert result is not None
        return result

    @property
    def _jac(self) -> Any:
        differentiable = self._task.differentiable
        return None if differentiable is None else differentiable.jac

    @property
    def _is_over(self) -> bool:
        return self._saved is not None and self._saved.stop_reason != StopReason.INTERRUPTED

    def _batch(self) -> Any:
        return None if self._is_over else self._paused().batch

    def _paused(self) -> Handover:
        if self._handover is None or not self._handover.is_usable:
            self._handover = None
            self._journal = copy.deepcopy(self._journal)  # An abandoned search may write on.
            self._handover = Handover(Engine(self._task, self._journal))
            self._saved = None
        return self._handover

    def _complete(self, function: Function, calling: Calling) -> OptimizeResult:
        """Run to the end in this thread."""
        if self._handover is not None:
            self._saved, self._handover = self.result, None
        if not self._is_over:
            task = self._task
            if function.jac is True:  # The gradient comes with the value.
                task = replace(task, differentiable=function)
            engine = Engine(task, self._journal)
            try:
                engine.call(function, calling)
            finally:
                self._saved = engine.result or self._saved
        return self.result

    def __getstate__(self) -> dict[str, Any]:
        return pack(self._task, self._journal, self.result)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._task, self._journal, self._saved = unpack(state)
        self._handover = None
