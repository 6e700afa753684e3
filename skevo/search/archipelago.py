"""Run rounds of islands until the budget ends, the fit is exact, or the search has stalled.

Harvests are taken in the order in which the islands were planned, and the islands of a round know
nothing of each other, so the result is the same in one process, in several, or on a cluster.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skevo.fitting.loss import robust_deviation
from skevo.formula.assembly import Assembly
from skevo.formula.normal_form import Sum, is_number, number
from skevo.search.hall import Hall
from skevo.search.island import Island, visit
from skevo.search.problem import Problem
from skevo.search.referee import Finalist, Referee
from skevo.search.sample import Meter
from skevo.search.schedule import Plan, Schedule
from skevo.search.stopping import Effort
from skevo.search.voyage import Harvest, Voyage
from skevo.utils.budget import Budget, StopReason

PROGRESS_NATS = 3.0
WORK_BEFORE_WORKERS = 0.6e6  # Short fits end before they would have paid for starting workers.
OUTLIER_DEVIATIONS = 5.0
LEAST_INLIERS = 0.7
RESCUE_SECONDS = 0.03

# Told the number of generations so far; a true answer stops the search.
Observer = Callable[[int], bool]


class Archipelago:
    def __init__(self, problem: Problem, settlers: Sequence[Sum], seed: int) -> None:
        self.whole, self.rng = problem, Random(seed)
        self.effort = Effort()
        self.is_stopped = False
        self.veterans = list(settlers)
        self.island: Island | None = None
        self.champions: list[tuple[int, Sum]] = []
        self._judge_afresh(problem, settlers)
        self.incumbents = [found for each in settlers if (found := self.referee.judge(each))]
        self.schedule = Schedule(len(problem.pool), problem.gate.units, self.rng)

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
                self.hall.champion, is_growing, self.whole.rates.guided
            )
            voyages = self._voyages(plans, budget, deadline)
            if self.effort.work < WORK_BEFORE_WORKERS or effective_n_jobs(n_jobs) == 1:
                harvests = self._visit_here(voyages, observer)
            else:
                harvests = self._visit_workers(voyages, observer, n_jobs)
            self.veterans, is_growing = [], False
            for plan, harvest in zip(plans, harvests, strict=False):
                is_growing |= self._gather(harvest) and plan.carries_on
                if self.is_stopped:
                    return StopReason.CALLBACK
                n_rows = len(self.problem.pool)
                if reason := self.effort.stop_reason(self.hall.champion, n_rows, budget):
                    return reason
            if time.time() > deadline:
                return StopReason.MAX_TIME
            if self.whole.loss.expects_outliers:
                self._set_outliers_aside()

    def rescue(self) -> None:
        """After an interruption, keep the best that the present island has found."""
        if self.island:
            self.island.voyage = replace(self.island.voyage, deadline=time.time() + RESCUE_SECONDS)
            self._gather(self.island.harvest())

    def best_so_far(self) -> Sum:
        """The champion, or what the present island would bring home to beat it."""
        best = self.hall.champion
        if self.island and (formulas := self.island.front()):
            found = self.referee.judge(formulas[-1], 2)
            best = found if found and found.score < best.score else best
        return best.formula

    def finalists(self) -> list[Finalist]:
        champion = self.hall.champion
        limit = champion.formula.complexity if champion.is_exact else math.inf
        # What the user brought is heard as it came, so that a warm start loses nothing.
        others = [*self.hall.front(), *(self.incumbents if self.problem is self.whole else ())]
        kept = [
            each for each in others if each.formula.complexity < limit and each.score < math.inf
        ]
        distinct = {(each.formula.shape, each.fitness): each for each in (*kept, champion)}
        return list(distinct.values())

    def _voyages(self, plans: list[Plan], budget: Budget, deadline: float) -> list[Voyage]:
        hall = self.hall.copy()
        known = [*self.veterans, *(each.formula for each in (hall.champion, *hall.front()))]
        settlers = list({each.shape: each for each in known}.values())
        shares: Sequence[float] = [math.inf] * len(plans)
        if budget.max_iter is not None:
            left = budget.max_iter - self.effort.n_generations
            shares = [(left + i) // len(plans) for i in reversed(range(len(plans)))]
        return [
            Voyage(self.problem, plan, hall, settlers, self.rng.getrandbits(63), share, deadline)
            for plan, share in zip(plans, shares, strict=True)
        ]

    def _visit_here(self, voyages: list[Voyage], observer: Observer) -> Iterator[Harvest]:
        for voyage in voyages:
            if self.effort.work and voyage.is_late():
                return
            self.island = island = Island(voyage)
            for _ in island.evolve():
                if observer(self.effort.n_generations + island.population.n_generations):
                    self.is_stopped = True
                    break
            harvest, self.island = island.harvest(), None
            yield harvest

    def _visit_workers(
        self, voyages: list[Voyage], observer: Observer, n_jobs: int | None
    ) -> Iterator[Harvest]:
        workers = Parallel(n_jobs, batch_size=1, max_nbytes=None)
        for harvest in workers(map(delayed(visit), voyages)):
            yield harvest
            observer(self.effort.n_generations)

    def _gather(self, harvest: Harvest) -> bool:
        """Take in a harvest; say whether it was progress."""
        before = self.hall.champion
        for finalist in harvest.finalists:
            self.hall.admit(finalist)
        self.veterans += harvest.veterans
        self.effort.n_generations += harvest.n_generations
        self.effort.work += harvest.work
        if self.hall.champion is not before:
            self.champions.append((self.effort.n_generations, self.hall.champion.formula))
        is_progress = before.score - self.hall.champion.score > PROGRESS_NATS * self.referee.nat
        if is_progress:
            self.effort.work_at_progress = self.effort.work
        return is_progress

    def _judge_afresh(self, problem: Problem, formulas: Sequence[Sum]) -> None:
        self.problem = problem
        self.referee = referee = Referee(problem.pool, problem.loss, problem.gate, Meter())
        middle = number(float(np.median(problem.pool.y)))
        judged = [found for each in (middle, *formulas) if (found := referee.judge(each))]
        settled = [found for each in judged if (found := referee.settle(each))]
        constant = next((each for each in settled if is_number(each.formula)), None)
        constant = constant or referee.best_pool_constant()
        self.constant, self.hall = constant, Hall([constant, *settled])
        if not self.champions:
            self.champions.append((0, self.hall.champion.formula))

    def _set_outliers_aside(self) -> None:
        """Judge the next round without the rows that are gross errors by the champion's account."""
        pool, champion = self.whole.pool, self.hall.champion
        residuals = pool.y - Assembly(champion.formula).built.evaluate(pool.columns)
        sizes = np.nan_to_num(np.abs(residuals), nan=np.finfo(float).max)
        limit = max(OUTLIER_DEVIATIONS * robust_deviation(sizes), np.quantile(sizes, LEAST_INLIERS))
        problem = replace(
            self.whole, pool=pool[sizes <= limit], loss=self.whole.loss.adapted(sizes)
        )
        self._judge_afresh(problem, [each.formula for each in (champion, *self.hall.front())])
