"""From a problem and a way to evaluate it, to a result."""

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
from skevo.annealing.monitor import Monitor
from skevo.annealing.portfolio import Plan, Portfolio
from skevo.annealing.problem.constraints import list_constraints, read_constraints
from skevo.annealing.problem.function import Evaluate, Function, evaluator
from skevo.annealing.problem.objective import Objective
from skevo.annealing.problem.space import Space
from skevo.annealing.problem.tally import Stop, Tally
from skevo.annealing.problem.variables import Variables
from skevo.annealing.running.journal import Journal, ReplayBudget
from skevo.annealing.search import Search
from skevo.annealing.settings import Settings
from skevo.utils.budget import StopReason
from skevo.utils.progress import progress_bar


@dataclass(frozen=True)
class Problem:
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
) -> Problem:
    """Check a user's arguments, and put them together."""
    differentiable = function if function is not None and function.has_gradient else None
    constraints = list_constraints(constraints)
    if not settings.is_discrete:
        variables = Variables(x0, bounds, integrality)
        return Problem(settings, seed, variables, constraints, differentiable, sign)
    given = {"bounds": bounds, "integrality": integrality, "jac": differentiable}
    for name, value in (given | {"constraints": constraints or None}).items():
        if value is not None:
            raise ValueError(f"Discrete states take no {name}: their neighbors say what is valid.")
    return Problem(settings, seed, read_state(x0, settings.neighbors), sign=sign)


class Engine:
    """One pass over a problem. The values in `journal` are used up before any is asked for."""

    def __init__(self, problem: Problem, journal: Journal) -> None:
        self._problem, self._replay = problem, journal.replay()
        settings = problem.settings
        self._budget = ReplayBudget(settings.max_iter, settings.max_time, self._replay)
        self._monitor: Monitor | None = None
        self._reason = StopReason.INTERRUPTED

    @property
    def result(self) -> OptimizeResult | None:
        """The outcome so far. None until the pass has begun and has caught up with the journal."""
        if self._monitor is None or self._replay.is_behind:
            return None
        with np.errstate(all="ignore"):
            return self._monitor.result(self._reason)

    def call(self, function: Function, calling: Calling) -> None:
        """Run to the end on the values of `function`."""
        with evaluator(function, calling.vectorized, calling.workers, self._budget) as evaluate:
            self.run(evaluate, calling)

    def run(self, evaluate: Evaluate, calling: Calling) -> None:
        problem, settings = self._problem, self._problem.settings
        journalled = partial(self._replay.evaluate, evaluate)
        tally = Tally(journalled, self._budget, problem.sign, settings.maxfun, settings.target)
        with progress_bar(calling.verbose, settings.maxfun, "call") as report:
            watching = (report, calling.callback, settings.tol or 0.0)
            prepare = self._prepare_states if settings.is_discrete else self._prepare_numbers
            monitor, search = prepare(tally, np.random.default_rng(problem.seed), watching)
            self._monitor = monitor
            monitor.is_replaying = lambda: self._replay.is_behind
            # Undefined points have infinite energies, and the stages do arithmetic on them.
            with np.errstate(all="ignore"):
                try:
                    search()
                    self._reason = StopReason.STALLED
                except Stop as stop:
                    self._reason = stop.reason
            self._replay.check_caught_up()
            monitor.show_progress()

    def _prepare_states(
        self, tally: Tally, rng: np.random.Generator, watching: Any
    ) -> tuple[Monitor, Callable[[], None]]:
        problem = self._problem
        is_array = not callable(problem.settings.neighbors)
        chain = Chain(tally, problem.start, is_array, *watching)
        return chain, partial(anneal_states, chain, problem.settings, rng)

    def _prepare_numbers(
        self, tally: Tally, rng: np.random.Generator, watching: Any
    ) -> tuple[Monitor, Callable[[], None]]:
        problem, gradient = self._problem, None
        space = Space(problem.start)
        constraints = read_constraints(problem.constraints, space)
        plan = problem.plan if constraints is None else Plan(partial(descend_slsqp, constraints))
        if problem.differentiable is not None:
            gradient = partial(self._replay.gradient, problem.differentiable.gradient)
        search = Search(Objective(tally, space, constraints, gradient), rng, *watching)
        return search, Portfolio(search, problem.settings, plan).run
