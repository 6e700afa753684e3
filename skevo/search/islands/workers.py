"""Run a round of islands on joblib's workers, which keep the rows from one round to the next.

joblib cannot address a worker. So the rows go with every island of one round, and later islands
only name them. A worker that is new says that it lacks them, and they are sent again.
"""

import threading
from collections.abc import Sequence
from dataclasses import fields
from typing import Any
from uuid import UUID, uuid4

from joblib import Parallel, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError

from skevo.search.islands.island import run_island
from skevo.search.islands.problem import Problem
from skevo.search.islands.task import IslandResult, IslandTask

Fields = dict[str, Any]  # some of a dataclass's, by name

ROW_FIELDS = ("sample", "constraints")  # of a `Problem`
MOST_KEPT = 8  # tables on one worker, which the fits of a cross-validation may share

_kept: dict[UUID, Fields] = {}
_lock = threading.Lock()  # A Dask worker may have several threads.


class Workers:
    """One search's use of `n_jobs` processes, here or on a cluster."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs, self.key, self.must_send = n_jobs, uuid4(), True
        self.rows: Fields = dict.fromkeys(ROW_FIELDS)

    def run(self, tasks: Sequence[IslandTask]) -> list[IslandResult]:
        """The results, in order, of islands that share one problem."""
        rows = {name: getattr(tasks[0].problem, name) for name in ROW_FIELDS}
        if any(rows[name] is not self.rows[name] for name in ROW_FIELDS):
            self.rows, self.key, self.must_send = rows, uuid4(), True
        try:
            return self._results(tasks)
        except TerminatedWorkerError:
            # On new workers and not here, where whatever killed one would take all the work along.
            self.must_send = True
            return self._results(tasks)

    def _results(self, tasks: Sequence[IslandTask]) -> list[IslandResult]:
        results = self._dispatch(tasks, self.rows if self.must_send else None)
        refused = [task for task, result in zip(tasks, results, strict=True) if result is None]
        # These may not reach the worker that refused them, but the next round will.
        self.must_send = bool(refused)
        repeated = iter(self._dispatch(refused, self.rows) if refused else ())
        return [result or next(repeated) for result in results]

    def _dispatch(self, tasks: Sequence[IslandTask], rows: Fields | None) -> list[Any]:
        problem = _without(tasks[0].problem, *ROW_FIELDS)
        parallel = Parallel(self.n_jobs, batch_size=1, pre_dispatch="all", max_nbytes=None)
        return parallel(
            delayed(_run_with_rows)(_without(task, "problem"), problem, self.key, rows)
            for task in tasks
        )


def _without(whole: Problem | IslandTask, *names: str) -> Fields:
    return {
        each.name: getattr(whole, each.name) for each in fields(whole) if each.name not in names
    }


def _run_with_rows(
    task: Fields, problem: Fields, key: UUID, rows: Fields | None
) -> IslandResult | None:
    """On a worker. None if the rows were neither sent nor kept."""
    with _lock:
        rows = _kept.pop(key, rows)
        if rows is None:
            return None
        _kept[key] = rows
        if len(_kept) > MOST_KEPT:
            del _kept[next(iter(_kept))]
    return run_island(IslandTask(Problem(**problem, **rows), **task))
