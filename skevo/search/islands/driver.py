"""Run rounds of islands until the budget ends, the fit is exact, or the search has stalled.

Results are taken in the order in which the islands were planned, and the islands of a round know
nothing of each other, so the result is the same in one process, in several, or on a cluster.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skevo.expression.compiling import Compiled
from skevo.expression.normal_form import Sum, is_number, number
from skevo.fitting.likelihoods import robust_deviation
from skevo.search.islands.island import Island, run_island
from skevo.search.islands.problem import Problem
from skevo.search.islands.schedule import IslandPlan, Schedule
from skevo.search.islands.stopping import Effort
from skevo.search.islands.task import IslandResult, IslandTask
from skevo.search.objective import WorkCounter
from skevo.search.scoring.hall_of_fame import HallOfFame
from skevo.search.scoring.scorer import Candidate, Scorer
from skevo.utils.budget import Budget, StopReason

PROGRESS_NATS = 3.0
WORK_BEFORE_WORKERS = 0.6e6  # Short fits end before they would have paid for starting workers.
OUTLIER_DEVIATIONS = 5.0
LEAST_INLIERS = 0.7
RESCUE_SECONDS = 0.03

# Told the number of generations so far; a true answer stops the search.
Observer = Callable[[int], bool]


class IslandSearch:
    """The coordinator: plans each round, runs its islands, and keeps the hall of fame."""

    def __init__(self, problem: Problem, migrants: Sequence[Sum], seed: int) -> None:
        self.whole, self.rng = problem, Random(seed)
        self.effort = Effort()
        self.is_stopped = False
        self.migrants = list(migrants)
        self.island: Island | None = None
        self.champions: list[tuple[int, Sum]] = []
        self._score_afresh(problem, migrants)
        self.incumbents = [found for each in migrants if (found := self.scorer.judge(each))]
        self.schedule = Schedule(len(problem.sample), problem.constraints.units, self.rng)

    def run(
        self, budget: Budget, reserve: float, n_jobs: int | None, observer: Observer
    ) -> StopReason:
        """Search, leaving `reserve` seconds of the budget unused."""
        reason = self._rounds(budget, time.time() + budget.seconds_left - reserve, n_jobs, observer)
        if self.whole.loss.expects_outliers:
            self._set_outliers_aside()
        return reason

    def _rounds(
        self, budget: Budget, deadline: float, n_jobs: int | None, observer: Observer
    ) -> StopReason:
        is_growing = True
        while True:
            plans = self.schedule.next_round(
                self.hall_of_fame.champion, is_growing, self.whole.options.guided
            )
            tasks = self._tasks(plans, budget, deadline)
            if self.effort.work < WORK_BEFORE_WORKERS or effective_n_jobs(n_jobs) == 1:
                results = self._run_here(tasks, observer)
            else:
                results = self._run_on_workers(tasks, observer, n_jobs)
            self.migrants, is_growing = [], False
            for plan, result in zip(plans, results, strict=False):
                is_growing |= self._gather(result) and plan.refines
                if self.is_stopped:
                    return StopReason.CALLBACK
                n_rows = len(self.problem.sample)
                if reason := self.effort.stop_reason(self.hall_of_fame.champion, n_rows, budget):
                    return reason
            if time.time() > deadline:
                return StopReason.MAX_TIME
            if self.whole.loss.expects_outliers:
                self._set_outliers_aside()

    def rescue(self) -> None:
        """After an interruption, keep the best that the present island has found."""
        if self.island:
            self.island.task = replace(self.island.task, deadline=time.time() + RESCUE_SECONDS)
            self._gather(self.island.result())

    def best_so_far(self) -> Sum:
        """The champion, or what the present island has found to beat it."""
        best = self.hall_of_fame.champion
        if self.island and (formulas := self.island.front()):
            found = self.scorer.judge(formulas[-1], 2)
            best = found if found and found.score < best.score else best
        return best.formula

    def candidates(self) -> list[Candidate]:
        champion = self.hall_of_fame.champion
        limit = champion.formula.complexity if champion.is_exact else math.inf
        # What the user brought is scored as it came, so that a warm start loses nothing.
        others = [
            *self.hall_of_fame.front(),
            *(self.incumbents if self.problem is self.whole else ()),
        ]
        kept = [
            each for each in others if each.formula.complexity < limit and each.score < math.inf
        ]
        distinct = {(each.formula.shape, each.fitness): each for each in (*kept, champion)}
        return list(distinct.values())

    def _tasks(self, plans: list[IslandPlan], budget: Budget, deadline: float) -> list[IslandTask]:
        hall_of_fame = self.hall_of_fame.copy()
        known = [
            *self.migrants,
            *(each.formula for each in (hall_of_fame.champion, *hall_of_fame.front())),
        ]
        migrants = list({each.shape: each for each in known}.values())
        shares: Sequence[float] = [math.inf] * len(plans)
        if budget.max_iter is not None:
            left = budget.max_iter - self.effort.n_generations
            shares = [(left + i) // len(plans) for i in reversed(range(len(plans)))]
        return [
            IslandTask(
                self.problem,
                plan,
                hall_of_fame,
                migrants,
                self.rng.getrandbits(63),
                share,
                deadline,
            )
            for plan, share in zip(plans, shares, strict=True)
        ]

    def _run_here(self, tasks: list[IslandTask], observer: Observer) -> Iterator[IslandResult]:
        for task in tasks:
            if self.effort.work and task.is_late():
                return
            self.island = island = Island(task)
            for _ in island.evolve():
                if observer(self.effort.n_generations + island.population.n_generations):
                    self.is_stopped = True
                    break
            result, self.island = island.result(), None
            yield result

    def _run_on_workers(
        self, tasks: list[IslandTask], observer: Observer, n_jobs: int | None
    ) -> Iterator[IslandResult]:
        workers = Parallel(n_jobs, batch_size=1, max_nbytes=None)
        for result in workers(map(delayed(run_island), tasks)):
            yield result
            observer(self.effort.n_generations)

    def _gather(self, result: IslandResult) -> bool:
        """Take in an island's result; say whether it was progress."""
        before = self.hall_of_fame.champion
        for candidate in result.candidates:
            self.hall_of_fame.admit(candidate)
        self.migrants += result.migrants
        self.effort.n_generations += result.n_generations
        self.effort.work += result.work
        if self.hall_of_fame.champion is not before:
            self.champions.append((self.effort.n_generations, self.hall_of_fame.champion.formula))
        is_progress = (
            before.score - self.hall_of_fame.champion.score > PROGRESS_NATS * self.scorer.nat
        )
        if is_progress:
            self.effort.work_at_progress = self.effort.work
        return is_progress

    def _score_afresh(self, problem: Problem, formulas: Sequence[Sum]) -> None:
        self.problem = problem
        self.scorer = scorer = Scorer(
            problem.sample, problem.loss, problem.constraints, WorkCounter()
        )
        middle = number(float(np.median(problem.sample.y)))
        judged = [found for each in (middle, *formulas) if (found := scorer.judge(each))]
        settled = [found for each in judged if (found := scorer.settle(each))]
        constant = next((each for each in settled if is_number(each.formula)), None)
        constant = constant or scorer.best_exact_constant()
        self.constant, self.hall_of_fame = constant, HallOfFame([constant, *settled])
        if not self.champions:
            self.champions.append((0, self.hall_of_fame.champion.formula))

    def _set_outliers_aside(self) -> None:
        """Judge the next round without the rows that are gross errors by the champion's account."""
        sample, champion = self.whole.sample, self.hall_of_fame.champion
        residuals = sample.y - Compiled(champion.formula).program.evaluate(sample.columns)
        sizes = np.nan_to_num(np.abs(residuals), nan=np.finfo(float).max)
        limit = max(OUTLIER_DEVIATIONS * robust_deviation(sizes), np.quantile(sizes, LEAST_INLIERS))
        problem = replace(
            self.whole, sample=sample[sizes <= limit], loss=self.whole.loss.adapted(sizes)
        )
        self._score_afresh(
            problem, [each.formula for each in (champion, *self.hall_of_fame.front())]
        )
