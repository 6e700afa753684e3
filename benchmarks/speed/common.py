"""Clocks and made-up tables."""

import time
from collections.abc import Callable, Iterator

import numpy as np

Rows = Iterator[tuple[str, ...]]  # the headings, then the figures


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The quickest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def shown(duration: float) -> str:
    for unit, name in ((1, "s"), (1e-3, "ms")):
        if duration >= unit:
            return f"{duration / unit:.3g} {name}"
    return f"{duration * 1e6:.3g} µs"


def noisy_table(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A smooth, positive function of up to five columns, with noise."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (n_rows, n_columns))
    a, b, c, d, e = (X[:, i % n_columns] for i in range(5))
    return X, 4 + 1.3 * a * b + 2.1 * np.sin(1.7 * c) + d / (0.4 + e) + rng.normal(0, 0.3, n_rows)
