"""Every method that the benchmark can run, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from skevo import SymbolicRegressor
from skevo.search.options import SearchOptions

from . import peers
from .ablations import ABLATIONS
from .fitting import Fit, Task


def _fit_skevo(parameters: dict[str, Any], options: SearchOptions, task: Task) -> Fit:
    model = SymbolicRegressor(max_time=task.time_limit, n_jobs=1, random_state=task.seed)
    model.set_params(**task.knowledge | parameters)
    model._search_options = replace(options, corpus_counts=task.corpus_counts)
    return Fit.of_formula(task.time(model.fit), model.sympy(), model)


METHODS: dict[str, Callable[[Task], Fit]] = {
    "skevo": partial(_fit_skevo, {}, SearchOptions()),
    **{f"skevo-no-{name}": partial(_fit_skevo, *change) for name, change in ABLATIONS.items()},
    "pyoperon": peers.fit_pyoperon,
    "hroch": peers.fit_hroch,
    "gplearn": peers.fit_gplearn,
    "ridge": peers.fit_ridge,
    "boosting": peers.fit_boosting,
}
