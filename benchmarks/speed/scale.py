"""Long and wide tables, deadlines and workers."""

import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from skevo import SymbolicRegressor

from .common import Rows, noisy_table, seconds, shown

SHAPES = (
    (20, 1),
    (1000, 10),
    (10_000, 20),
    (100_000, 20),
    (1_000_000, 20),
    (500, 100),
    (500, 1000),
)


def _warm_up() -> None:
    SymbolicRegressor(max_iter=1).fit(*noisy_table(30, 2))


def _default_fit(n_rows: int, n_columns: int) -> tuple[str, ...]:
    _warm_up()
    X, y = noisy_table(n_rows, n_columns)
    model = SymbolicRegressor(random_state=0)
    duration = seconds(partial(model.fit, X, y))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    sizes = f"{X.nbytes / 2**20:.0f} MB", f"{peak:.0f} MB"
    return f"{n_rows:,} x {n_columns:,}", shown(duration), *sizes, f"{model.formula_.loss:.3f}"


def rows() -> Rows:
    yield "Default fit", "Time", "Input", "Peak memory", "Loss (noise: 0.090)"
    for shape in SHAPES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # for its own peak memory
            yield process.submit(_default_fit, *shape).result()
    _warm_up()
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 1000))
    y = 1.5 * X[:, 17] + 0.8 * X[:, 402] + 1.2 * X[:, 17] * X[:, 933] + rng.normal(0, 0.3, 500)
    model = SymbolicRegressor(random_state=0)
    duration = seconds(partial(model.fit, X, y))
    yield "500 x 1,000, three matter", shown(duration), "", "", f"`{model.formula_}`"


def deadline_rows() -> Rows:
    _warm_up()
    limits = (0.3, 2.0)
    yield "Time taken", *(f"`max_time={limit}`" for limit in limits), "Loss at 2 s"
    for shape in ((20, 1), (1000, 10), (10_000, 20), (1_000_000, 20), (500, 1000), (10_000, 1000)):
        X, y = noisy_table(*shape)
        models = [SymbolicRegressor(max_time=limit, random_state=0) for limit in limits]
        times = [shown(seconds(partial(model.fit, X, y))) for model in models]
        yield f"{shape[0]:,} x {shape[1]:,}", *times, f"{models[-1].formula_.loss:.3f}"


def worker_rows() -> Rows:
    _warm_up()
    X, y = noisy_table(1000, 10)
    yield "Fit", "`n_jobs=1`", "`n_jobs=2`", "Speed-up", "Same front"
    for label, target, max_iter in (
        ("Exact, and so short", X[:, 0] * X[:, 1], None),
        ("Long, starting the workers", y, 400),
        ("Long, with the workers up", y, 400),
    ):
        models = [SymbolicRegressor(max_iter=max_iter, n_jobs=n, random_state=0) for n in (1, 2)]
        one, two = (seconds(partial(model.fit, X, target)) for model in models)
        fronts = [[each.to_str() for each in model.pareto_front_] for model in models]
        yield label, shown(one), shown(two), f"{one / two:.2f}", str(fronts[0] == fronts[1])
