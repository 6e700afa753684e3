"""From a task and a way to evaluate it, to a result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.discrete.chain import Chain
from skevo.annealing.discrete.cooling import anneal_states
from skevo.annealing.discrete.states import read_state
from skevo.annealing.local.slsqp import descend_slsqp
from skevo.annealing.portfolio import Plan, Portfolio
from skevo.annealing.problem.constraints import list_constraints, read_constraints
from skevo.annealing.problem.function import Evaluate, Function, evaluator
from skevo.annealing.problem.landscape import Landscape
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.tally import Stop, Tally
from skevo.annealing.problem.variables import Variables
from skevo.annealing.running.journal import Journal, ReplayBudget
from skevo.annealing.search import Search
from skevo.annealing.settings import Settings
from skevo.annealing.tracker import Tracker
from skevo.utils.budget import StopReason
from skevo.utils.progress import progress_bar


@dataclass(frozen=True)
class Task:
    """All that decides which points a run visits, but for the objective's values."""

    settings: Settings
    seed: int
    start: Any  # `Variables`, or the first of the discrete states.
    constraints: Any = ()
    differentiable: Function | None = None  # The source of the gradient, if there is one.
    sign: int = 1
    plan: Plan = field(default_factory=Plan)


@dataclass(frozen=True)
class Calling:
    """How the objective is called and the run is watched. None of it changes the points."""

    vectorized: bool = False
    workers: Any = 1
    verbose: int = 0
    callback: Callable[..., Any] | None = None


def pose(
    settings: Settings,
    seed: int,
    x0: Any,
    bounds: Any,
    integrality: Any,
    constraints: Any,
    function: Function | None,
    sign: int,
) -> Task:
    """Check a user's arguments, and put them together."""
    differentiable = function if function is not None and function.has_gradient else None
    constraints = list_constraints(constraints)
    if not settings.is_discrete:
        variables = Variables(x0, bounds, integrality)
        return Task(settings, seed, variables, constraints, differentiable, sign)
    given = {"bounds": bounds, "integrality": integrality, "jac": differentiable}
    for name, value in (given | {"constraints": constraints or None}).items():
        if value is not None:
            raise ValueError(f"Discrete states take no {name}: their neighbors say what is valid.")
    return Task(settings, seed, read_state(x0, settings.neighbors), sign=sign)


class Engine:
    """One pass over a task. The values in `journal` are used up before any is asked for."""

    def __init__(self, task: Task, journal: Journal) -> None:
        self._task, self._replay = task, journal.replay()
        settings = task.settings
        self._budget = ReplayBudget(settings.max_iter, settings.max_time, self._replay)
        self._tracker: Tracker | None = None
        self._reason = StopReason.INTERRUPTED

    @property
    def result(self) -> OptimizeResult | None:
        """The outcome so far. None until the pass has begun and has caught up with the journal."""
        if self._tracker is None or self._replay.is_behind:
            return None
        with np.errstate(all="ignore"):
            return self._tracker.result(self._reason)

    def call(self, function: Function, calling: Calling) -> None:
        """Run to the end on the values of `function`."""
        with evaluator(function, calling.vectorized, calling.workers, self._budget) as evaluate:
            self.run(evaluate, calling)

    def run(self, evaluate: Evaluate, calling: Calling) -> None:
        task, settings = self._task, self._task.settings
        journalled = partial(self._replay.evaluate, evaluate)
        tally = Tally(journalled, self._budget, task.sign, settings.maxfun, settings.target)
        with progress_bar(calling.verbose, settings.maxfun, "call") as report:
            watching = (report, calling.callback, settings.tol or 0.0)
            prepare = self._prepare_states if settings.is_discrete else self._prepare_numbers
            tracker, search = prepare(tally, np.random.default_rng(task.seed), watching)
            self._tracker = tracker
            tracker.is_replaying = lambda: self._replay.is_behind
            # Undefined points have infinite energies, and the stages do arithmetic on them.
            with np.errstate(all="ignore"):
                try:
                    search()
                    self._reason = StopReason.STALLED
                except Stop as stop:
                    self._reason = stop.reason
            self._replay.check_caught_up()
            tracker.show_progress()

    def _prepare_states(
        self, tally: Tally, rng: np.random.Generator, watching: Any
    ) -> tuple[Tracker, Callable[[], None]]:
        task = self._task
        is_array = not callable(task.settings.neighbors)
        chain = Chain(tally, task.start, is_array, *watching)
        return chain, partial(anneal_states, chain, task.settings, rng)

    def _prepare_numbers(
        self, tally: Tally, rng: np.random.Generator, watching: Any
    ) -> tuple[Tracker, Callable[[], None]]:
        task, gradient = self._task, None
        space = PointSpace(task.start)
        constraints = read_constraints(task.constraints, space)
        plan = task.plan if constraints is None else Plan(partial(descend_slsqp, constraints))
        if task.differentiable is not None:
            gradient = partial(self._replay.gradient, task.differentiable.gradient)
        search = Search(Landscape(tally, space, constraints, gradient), rng, *watching)
        return search, Portfolio(search, task.settings, plan).run
