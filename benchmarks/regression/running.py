"""Running methods on problems, and recording what happens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from .deadline import Overdue
from .expressions import exact_text, size
from .fitting import Task
from .methods import METHODS
from .problems import Problem
from .results import Record, Run

_WARM_UP_ROWS = 200
_WARM_UP_SECONDS = 0.5
_warmed_up: set[Run] = set()


@dataclass(frozen=True)
class Attempt:
    """One problem of a run. `position` is its place in the suite."""

    run: Run
    problem: Problem
    position: int
    corpus_counts: Path


def carry_out(attempts: Iterable[Attempt], n_jobs: int) -> Iterator[tuple[Run, Record]]:
    # Unlike threads, worker processes can each have a deadline.
    parallel = Parallel(n_jobs, "loky", return_as="generator_unordered", batch_size=1)
    return parallel(delayed(_carry_out)(attempt) for attempt in attempts)


def _carry_out(attempt: Attempt) -> tuple[Run, Record]:
    run, problem = attempt.run, attempt.problem
    task = replace(problem.pose(run.seconds or None, run.seed), corpus_counts=attempt.corpus_counts)
    _warm_up(run, task)
    record = {"name": problem.name, "position": attempt.position, "failure": None}
    record |= problem.describe()
    try:
        fit = METHODS[run.method](task)
    except (Exception, Overdue) as error:
        # A method's crash is its result, and must not end the run.
        return run, record | {"failure": f"{type(error).__name__}: {error}"}
    record["seconds"] = fit.seconds
    if fit.formula is not None:
        record |= {"formula": exact_text(fit.formula), "size": size(fit.formula)}
    return run, record | problem.score(fit, run.seed)


def _warm_up(run: Run, task: Task) -> None:
    """Pay for imports and compilation once in each process, and hold it to one thread."""
    if run in _warmed_up:
        return
    threadpool_limits(1)
    # Reversed targets have no formula, so the whole search is exercised and nothing is learnt.
    X, y = task.X[:_WARM_UP_ROWS], task.y[:_WARM_UP_ROWS][::-1]
    METHODS[run.method](replace(task, X=X, y=y, time_limit=_WARM_UP_SECONDS, is_warm_up=True))
    _warmed_up.add(run)
