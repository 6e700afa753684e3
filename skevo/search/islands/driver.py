"""Run rounds of islands until the budget ends, the fit is exact, or the search has stalled.

Results are taken in the order in which the islands were planned, and the islands of a round know
nothing of each other, so the result is the same in one process, in several, or on a cluster.
"""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from joblib import effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.exceptions import ConvergenceWarning

from skevo.expression.normal_form import Sum
from skevo.search.initialization.linear_models import linear_models
from skevo.search.islands.emigration import scored_emigrants
from skevo.search.islands.island import Island
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.parts import new_parts, next_problem, sum_of
from skevo.search.islands.problem import Problem
from skevo.search.islands.schedule import EXPLORING_ROUNDS, USUAL_ISLANDS, IslandPlan, Schedule
from skevo.search.islands.stopping import Effort
from skevo.search.islands.task import IslandResult, IslandTask, Packed
from skevo.search.islands.workers import Workers
from skevo.search.options import Pressure
from skevo.search.scoring.scorer import Candidate
from skevo.search.transforms.separation import Partition
from skevo.search.work import WorkCounter
from skevo.utils.budget import Budget, StopReason

PROGRESS_NATS = 3.0  # odds of 20 to 1
WORK_BEFORE_WORKERS = 0.6e6  # Short fits end before they would have paid for starting workers.
RESCUE_SECONDS = 0.03  # so that Ctrl-C still feels prompt

# Told the number of generations so far; a true answer stops the search.
Observer = Callable[[int], bool]
# Checks the champion on all rows, and gives the problem with those that it misses, if any.
RowCheck = Callable[[Leaderboard], Problem | None]


class IslandSearch:
    """The coordinator: plans each round, runs its islands, and takes in what they found."""

    def __init__(
        self, leaderboard: Leaderboard, seed: int, check_rows: RowCheck = lambda _: None
    ) -> None:
        self.leaderboard, self.rng, self.effort = leaderboard, Random(seed), Effort()
        self.check_rows, self.is_stopped = check_rows, False
        self.starting_points = leaderboard.starting_points()
        self.migrants = [Packed(self.starting_points)]  # from each island of the last round
        self.island: Island | None = None
        self.champions: list[tuple[int, Candidate]] = [(0, leaderboard.champion)]
        self.schedule = Schedule(leaderboard.problem, self.rng)
        self._partitions_tried: set[Partition] = set()

    def run(
        self, budget: Budget, reserve: float, n_jobs: int | None, observer: Observer
    ) -> StopReason:
        """Search, leaving `reserve` seconds of the budget unused."""
        deadline = time.time() + budget.seconds_left - reserve
        try:
            reason = self._rounds(budget, deadline, n_jobs, observer)
        except TerminatedWorkerError as error:
            reason = StopReason.WORKERS_LOST
            message = f"Workers died twice in one round, so the search has ended early. {error}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._review(deadline)
        return reason

    def rescue(self) -> None:
        """After an interruption, keep the best that the present island has found."""
        if self.island:
            self.island.task = replace(self.island.task, deadline=time.time() + RESCUE_SECONDS)
            self._gather(self.island.result())

    def best_so_far(self) -> Candidate:
        """The champion, or what the present island has found to beat it."""
        best = self.leaderboard.champion
        if self.island and (formulas := self.island.front()):
            scorer = self.leaderboard.problem.scorer()  # Its own, so that watching costs no work.
            found = scorer.score(formulas[-1], 2)
            best = found if found and found.score < best.score else best
        return best

    def _rounds(
        self, budget: Budget, deadline: float, n_jobs: int | None, observer: Observer
    ) -> StopReason:
        is_growing, workers = True, Workers(n_jobs)
        while True:
            leaderboard, n_workers = self.leaderboard, effective_n_jobs(n_jobs)
            n_islands = self._n_islands(budget, n_workers)
            plans = self.schedule.next_round(leaderboard.champion, is_growing, n_islands)
            tasks = self._tasks(plans, budget, deadline)
            extra_work = sum(plan.work for plan in plans[USUAL_ISLANDS:])
            if self.effort.work + extra_work < WORK_BEFORE_WORKERS or n_workers == 1:
                results = self._run_here(tasks, observer)
            else:
                results = self._run_on_workers(tasks, observer, workers)
            self.migrants, is_growing = [], False
            for plan, result in zip(plans, results, strict=False):
                is_growing |= self._gather(result) and plan.refines
                if self.is_stopped:
                    return StopReason.CALLBACK
                if plan.is_strict and plan is not plans[-1]:
                    continue  # Workers have run them all, and a later one may have done better.
                objective = leaderboard.scorer.objective
                if reason := self.effort.stop_reason(leaderboard.champion, objective, budget):
                    if reason == StopReason.MAX_ITER or not self._grow_sample():
                        return reason
                    break  # The other islands' scores are for the old sample.
            if time.time() > deadline:
                return StopReason.MAX_TIME
            self._review(deadline)
            if self.schedule.n_rounds >= EXPLORING_ROUNDS:
                self._search_parts(budget, deadline, n_jobs, observer)
                if self.is_stopped:
                    return StopReason.CALLBACK

    def _search_parts(
        self, budget: Budget, deadline: float, n_jobs: int | None, observer: Observer
    ) -> None:
        """If the target is a sum of parts, give them half of what is left, in searches apart."""
        leaderboard, counter, effort = self.leaderboard, WorkCounter(), self.effort
        parts = new_parts(leaderboard, self._partitions_tried, counter)
        formulas: list[Sum] = []
        width = (self._n_islands(budget, effective_n_jobs(n_jobs)) or USUAL_ISLANDS) / USUAL_ISLANDS
        effort.work += counter.work
        for part in parts:
            n_shares = 2 * (len(parts) - len(formulas))
            seconds = (deadline - time.time()) / n_shares
            n_generations = budget.max_iter and (budget.max_iter - effort.n_generations) // n_shares
            if seconds <= 0 or n_generations == 0 or self.is_stopped:
                return
            own = Leaderboard(next_problem(parts, formulas, leaderboard.problem), [], [])
            search = IslandSearch(own, self.rng.getrandbits(63))
            search.effort = Effort(effort.work_to_share(budget, width) / n_shares, part.accuracy)
            share = Budget(n_generations, seconds if seconds < math.inf else None)
            search.run(share, 0, n_jobs, lambda n: observer(effort.n_generations + n))
            self.is_stopped = search.is_stopped
            effort.work += search.effort.work
            effort.n_generations += search.effort.n_generations
            formulas.append(search.leaderboard.champion.formula)
        if parts:
            with suppress(ArithmeticError):
                self._take_in(sum_of(parts, formulas), budget, deadline)

    def _take_in(self, formula: Sum, budget: Budget, deadline: float) -> None:
        """Score and simplify a formula as if an island had found it."""
        plan = IslandPlan(0, self.schedule.work, Pressure())
        (task,), scorer = self._tasks([plan], budget, deadline), self.leaderboard.problem.scorer()
        candidates, work = scored_emigrants([formula], scorer, task), scorer.counter.work
        self._gather(IslandResult(candidates, scorer.seen, Packed([formula]), 0, work))

    def _n_islands(self, budget: Budget, n_workers: int) -> int | None:
        """Only where the clock decides the result anyway may the workers' number do so too."""
        asked = self.leaderboard.problem.options.n_islands
        if asked or budget.max_time is None or self.effort.work < WORK_BEFORE_WORKERS:
            return asked
        count = n_workers * math.ceil(USUAL_ISLANDS / n_workers)
        return None if count == USUAL_ISLANDS else count

    def _review(self, deadline: float) -> None:
        def is_late() -> bool:
            return time.time() > deadline

        def check_champions() -> None:
            # Once even when late: a model that fails on the table is worse than a little delay.
            while self._grow_sample() and not is_late():
                pass

        check_champions()
        counter = self.leaderboard.counter
        before = counter.work
        self.leaderboard.review(is_late)
        self.effort.work += counter.work - before
        self._note_champion()
        check_champions()

    def _grow_sample(self) -> bool:
        """If the champion misses rows of the table, take them in and score everything afresh."""
        old = self.leaderboard
        if old.takes_back_rows():
            self._note_champion()
            return True
        if not (problem := self.check_rows(old)):
            return False
        guesses = [each.written for each in old.guesses if each.written]
        new = Leaderboard(problem, self.starting_points, guesses)
        models = [each.model for each in old.candidates()]
        if problem.evolution.guided:  # The budget may leave no island to look at the new rows.
            models += linear_models(new.scorer.objective, [], problem.constraints.space)
        for found in filter(None, map(new.scorer.score, models)):
            new.hall_of_fame.admit(replace(found, linearization=None))
        self.leaderboard = new
        self.effort.work += new.counter.work
        self._note_champion()
        return True

    def _tasks(self, plans: list[IslandPlan], budget: Budget, deadline: float) -> list[IslandTask]:
        problem, known = self.leaderboard.problem, Packed(self.leaderboard.hall_of_fame.copy())
        shares: Sequence[float] = [math.inf] * len(plans)
        if budget.max_iter is not None:
            left = budget.max_iter - self.effort.n_generations
            shares = [(left + i) // len(plans) for i in reversed(range(len(plans)))]
        seeds = [self.rng.getrandbits(63) for _ in plans]
        return [
            IslandTask(problem, plan, known, self._sources(), seed, share, deadline)
            for plan, seed, share in zip(plans, seeds, shares, strict=True)
        ]

    def _sources(self) -> list[Packed[list[Sum]]]:
        """A few islands' migrants, so that those of a wide round differ and need not fit all."""
        is_wide = len(self.migrants) > USUAL_ISLANDS + 1  # A sum of parts may have joined them.
        return self.rng.sample(self.migrants, USUAL_ISLANDS) if is_wide else list(self.migrants)

    def _run_here(self, tasks: list[IslandTask], observer: Observer) -> Iterator[IslandResult]:
        for task in tasks:
            if self.effort.n_islands and task.is_late():
                return
            self.island = island = Island(task)
            for _ in island.evolve():
                if observer(self.effort.n_generations + island.population.n_generations):
                    self.is_stopped = True
                    break
            result, self.island = island.result(), None
            yield result

    def _run_on_workers(
        self, tasks: list[IslandTask], observer: Observer, workers: Workers
    ) -> Iterator[IslandResult]:
        for result in workers.run(tasks):
            yield result
            observer(self.effort.n_generations)

    def _gather(self, result: IslandResult) -> bool:
        """Take in an island's result; say whether it was progress."""
        hall_of_fame = self.leaderboard.hall_of_fame
        before = hall_of_fame.champion
        for candidate in result.candidates:
            hall_of_fame.admit(candidate)
        for rival in result.rivals:
            hall_of_fame.admit_as_rival(rival)
        self.migrants.append(result.migrants)
        is_progress = before.score - hall_of_fame.champion.score > PROGRESS_NATS
        self.effort.note_island(result.work, result.n_generations, is_progress)
        self._note_champion()
        return is_progress

    def _note_champion(self) -> None:
        champion, (generation, last) = self.leaderboard.champion, self.champions[-1]
        now = max(self.effort.n_generations, 1)
        if champion.formula.shape == last.formula.shape:  # It has only been fitted afresh.
            self.champions[-1] = generation, champion
        else:
            self.champions = [*(each for each in self.champions if each[0] < now), (now, champion)]
