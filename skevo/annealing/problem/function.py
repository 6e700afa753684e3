"""Calling the user's function: one by one, vectorised or on workers."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skevo.annealing.problem.space import Array
from skevo.utils.budget import Budget

# From rows of x to their values. It may stop short, after one row at least, when time is up.
Evaluate = Callable[[Array], list[float]]


class Function:
    """`fun` bound to its arguments, with its gradient if `jac` gives one."""

    def __init__(self, fun: Callable[..., Any], args: Any = (), jac: Any = None) -> None:
        if not callable(fun):
            raise TypeError(f"fun must be callable, got {fun!r}.")
        if not (callable(jac) or jac in (None, False, True, "2-point", "3-point", "cs")):
            raise ValueError(f"jac must be a callable, True or None, got {jac!r}.")
        self._fun, self._jac = fun, jac
        self._args = args if isinstance(args, tuple) else (args,)
        self.has_gradient = callable(jac) or jac is True

    def value(self, x: Array) -> float:
        value = self._fun(x, *self._args)
        if self._jac is True:
            value, self._last_gradient = value
        return value if isinstance(value, float) else _as_floats(value, 1)[0]

    def values(self, xs: Array) -> list[float]:
        return [self.value(x) for x in xs]

    def values_at_once(self, xs: Array) -> list[float]:
        return _as_floats(self._fun(xs.T, *self._args), len(xs))

    def gradient(self, x: Array) -> Any:
        """The gradient at `x`, which must be where the function was last called."""
        return self._last_gradient if self._jac is True else self._jac(x, *self._args)


@contextmanager
def evaluator(
    function: Function, vectorized: bool, workers: Any, budget: Budget
) -> Iterator[Evaluate]:
    """Yield the way to evaluate batches that `vectorized` and `workers` ask for."""
    if not (callable(workers) or (isinstance(workers, Integral) and workers != 0)):
        raise ValueError(f"workers must be a non-zero integer or a map, got {workers!r}.")
    if workers != 1:
        if vectorized:
            raise ValueError("Choose vectorized=True or workers, not both.")
        with _pool(function, workers) as spread:
            # A lone point gains nothing from a worker, and its gradient may be asked for here.
            yield lambda xs: spread(xs) if len(xs) > 1 else function.values(xs)
    elif vectorized:
        if function.has_gradient:
            raise ValueError("Choose vectorized=True or jac, not both.")
        yield function.values_at_once
    elif budget.max_time is None:
        yield function.values
    else:
        yield lambda xs: _values_in_time(function, xs, budget)


@contextmanager
def _pool(function: Function, workers: Any) -> Iterator[Evaluate]:
    if callable(workers):
        yield lambda xs: list(workers(function.value, xs))
        return
    n_jobs = effective_n_jobs(workers)
    with Parallel(n_jobs, max_nbytes=None) as parallel:

        def spread(xs: Array) -> list[float]:
            shares = np.array_split(xs, min(n_jobs, len(xs)))
            results = parallel(delayed(function.values)(share) for share in shares)
            return [value for values in results for value in values]

        yield spread


def _values_in_time(function: Function, xs: Array, budget: Budget) -> list[float]:
    values = []
    for x in xs:
        values.append(function.value(x))
        if budget.seconds_left <= 0:
            break
    return values


def _as_floats(returned: Any, count: int) -> list[float]:
    values = np.asarray(returned)
    if values.size != count:
        raise ValueError(
            f"The objective must return one number for each x: got shape {values.shape} "
            f"for {count}."
        )
    if returned is None or values.dtype.kind not in "biufO":
        raise TypeError(f"The objective must return a real number, got {returned!r}.")
    if isinstance(returned, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(returned), math.nan, values)
    return values.astype(float).ravel().tolist()
