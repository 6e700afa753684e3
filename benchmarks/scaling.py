"""Simulate a search on many workers, with one core.

The islands of a round run one after another, and the round is charged as if each had gone to the
first free worker. The coordinator's own processor time, pickling included, is charged in full.
Nothing is charged for a network, or for starting the workers.
"""

import argparse
import heapq
import math
import pickle
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from joblib.parallel import ParallelBackendBase

from benchmarks.regression.fitting import Fit
from benchmarks.regression.problems import Problem
from benchmarks.regression.report import markdown
from benchmarks.regression.suites import SUITES
from skevo import SymbolicRegressor
from skevo.search.islands.schedule import USUAL_ISLANDS

NO_LIMIT = 10**9  # generations, so that only an exact fit or the simulated clock ends a search


class OutOfTimeError(Exception):
    """The simulated clock has passed the limit."""


class SimulatedWorkers(ParallelBackendBase):
    """A joblib backend that runs each job at once, and keeps the clock of `n_workers` workers."""

    supports_retrieve_callback = True

    def __init__(self, n_workers: int, limit: float, timer: Callable[[], float]) -> None:
        super().__init__(nesting_level=0)
        self.n_workers, self.limit, self.timer = n_workers, limit, timer
        self.started, self.saved, self.busy = timer(), 0.0, [0.0]

    @property
    def clock(self) -> float:
        return self.timer() - self.started - self.saved

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return max(self.n_workers, 2)  # With one, joblib would pass this backend by.

    def start_call(self) -> None:
        if self.clock > self.limit:
            raise OutOfTimeError
        self.busy = [0.0] * self.n_workers

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        sent, start = pickle.dumps(func), self.timer()
        answer = pickle.dumps(pickle.loads(sent)())
        seconds, longest = self.timer() - start, max(self.busy)
        heapq.heapreplace(self.busy, self.busy[0] + seconds)
        self.saved += seconds - (max(self.busy) - longest)
        future: Future = Future()
        future.set_result(pickle.loads(answer))
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future) -> Any:
        return out.result()


def seconds_to_recover(problem: Problem, n_workers: int, limit: float, seed: int) -> float:
    """By the simulated clock; infinite if the equation is not recovered within the limit."""
    task, n_islands = problem.pose(None, seed), max(n_workers, USUAL_ISLANDS)
    model = SymbolicRegressor(max_iter=NO_LIMIT, n_islands=n_islands, n_jobs=-1, random_state=seed)
    workers = SimulatedWorkers(n_workers, limit, time.process_time)
    try:
        with parallel_config(backend=workers):
            model.fit(task.X, task.y)
    except OutOfTimeError:
        return math.inf
    seconds = workers.clock
    failure = problem.score(Fit.of_formula(seconds, model.sympy()), seed)["failure"]
    return math.inf if failure or seconds > limit else seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder of equations and tables")
    add("--suite", default="harder", choices=SUITES, metavar="S", help="a suite of equations")
    add("--only", nargs="+", metavar="NAME", help="take these equations")
    add("--workers", type=int, nargs="+", default=[1, 4, 16, 64])
    add("--seconds", type=float, nargs="+", default=[25, 8, 3, 1], help="a limit for each of them")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if len(options.workers) != len(options.seconds):
        parser.error("--seconds must give one limit for each of --workers")
    # A first fit pays for compilation and imports, which workers that are up have behind them.
    rows = np.random.default_rng(0).uniform(1, 2, (100, 3))
    SymbolicRegressor(max_iter=20, random_state=0).fit(rows[:, :2], rows[:, 2])
    runs, table = list(zip(options.workers, options.seconds, strict=True)), []
    for problem in SUITES[options.suite].load(options.data):
        if not options.only or problem.name in options.only:
            times = [seconds_to_recover(problem, *run, options.seed) for run in runs]
            table.append([problem.name, *(f"{t:.2f}" if t < math.inf else "" for t in times)])
            print(*table[-1], sep="\t", flush=True)
    counts = [f"{sum(bool(row[i + 1]) for row in table)} of {len(table)}" for i in range(len(runs))]
    header = ["Seconds, with workers", *(f"{n}, up to {limit:g} s" for n, limit in runs)]
    print(markdown(header, [*table, ["Recovered", *counts]]))


if __name__ == "__main__":
    main()
