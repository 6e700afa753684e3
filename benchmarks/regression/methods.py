"""Every method that the benchmark can run, by name."""

from collections.abc import Callable
from functools import partial

from . import peers
from .ablations import ABLATIONS
from .fitting import Fit, Task


def _fit_skevo(task: Task) -> Fit:
    # Imported at each fit, so that an ablation can replace it.
    from skevo import SymbolicRegressor

    model = SymbolicRegressor(
        max_time=task.time_limit, n_jobs=1, random_state=task.seed, **task.knowledge
    )
    return Fit.of_formula(task.time(model.fit), model.sympy(), model)


def _fit_skevo_without(move: str, task: Task) -> Fit:
    with ABLATIONS[move]():
        return _fit_skevo(task)


METHODS: dict[str, Callable[[Task], Fit]] = {
    "skevo": _fit_skevo,
    **{f"skevo-no-{move}": partial(_fit_skevo_without, move) for move in ABLATIONS},
    "pyoperon": peers.fit_pyoperon,
    "hroch": peers.fit_hroch,
    "gplearn": peers.fit_gplearn,
    "ridge": peers.fit_ridge,
    "boosting": peers.fit_boosting,
}
