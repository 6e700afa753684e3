"""Calling the user's function: one by one, vectorised or on workers."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.utils import check_scalar

from skevo.annealing.problem.variables import Array
from skevo.utils.budget import Budget

# Appends the values of a batch of x to a list as they come, so that an exception loses none.
# It may stop short, after one at least.
Evaluate = Callable[[Any, list[float]], None]


class Function:
    """`fun` bound to its arguments, with its gradient if `jac` gives one."""

    def __init__(self, fun: Callable[..., Any], args: Any = (), jac: Any = None) -> None:
        if not callable(fun):
            raise TypeError(f"fun must be callable, got {fun!r}.")
        if not (callable(jac) or jac in (None, False, True, "2-point", "3-point", "cs")):
            raise ValueError(f"jac must be a callable, True or None, got {jac!r}.")
        self._fun, self.jac = fun, jac
        self._args = args if isinstance(args, tuple) else (args,)
        self.has_gradient = callable(jac) or jac is True
        self._latest: tuple[bytes, Any] = (b"", None)

    def call(self, x: Any) -> Any:
        """What `fun` returns. With `jac=True`, the value and then where the gradient is from."""
        if self.jac is not True:
            return self._fun(x, *self._args)
        where = x.tobytes()
        value, gradient = self._fun(x, *self._args)
        return value, (where, gradient)

    def call_each(self, xs: Any) -> list[Any]:
        return [self.call(x) for x in xs]

    def read(self, returned: Any) -> float:
        """The value in what `call` returned, perhaps in another process."""
        if self.jac is True:
            returned, self._latest = returned
        return returned if isinstance(returned, float) else as_floats(returned, 1)[0]

    def at_once(self, xs: Any, values: list[float]) -> None:
        values += as_floats(self._fun(xs.T, *self._args), len(xs))

    def gradient_source(self) -> tuple[Any, ...]:
        """Arguments for a function with the same gradient, which hold `fun` only if they must."""
        return self._fun if self.jac is True else self.jac, self._args, self.jac

    def gradient(self, x: Array) -> Array:
        if self.jac is True and self._latest[0] != x.tobytes():
            self.read(self.call(x.copy()))
        gradient = self._latest[1] if self.jac is True else self.jac(x, *self._args)
        slopes = np.array(gradient, dtype=float).ravel()
        if len(slopes) != len(x):
            raise ValueError(f"jac must return {len(x)} values, got {len(slopes)}.")
        return slopes


@contextmanager
def evaluator(
    function: Function, vectorized: bool, workers: Any, budget: Budget
) -> Iterator[Evaluate]:
    """Yield the way to evaluate batches that `vectorized` and `workers` ask for."""
    check_scalar(vectorized, "vectorized", (bool, np.bool_))
    workers = 1 if workers is None else workers
    if not (callable(workers) or (isinstance(workers, Integral) and workers != 0)):
        raise ValueError(f"workers must be a non-zero integer or a map, got {workers!r}.")
    if vectorized and workers != 1:
        raise ValueError("Choose vectorized=True or workers, not both.")
    if vectorized and function.has_gradient:
        raise ValueError("Choose vectorized=True or jac, not both.")

    def in_turn(xs: Any, values: list[float]) -> None:
        for x in xs:
            values.append(function.read(function.call(x)))
            if budget.max_time is not None and budget.seconds_left <= 0:
                break

    def mapped(xs: Any, values: list[float]) -> None:
        expected = len(values) + len(xs)
        for returned in workers(function.call, xs):
            values.append(function.read(returned))
        if len(values) != expected:
            values.clear()
            raise ValueError("workers(func, xs) must return one result for each x.")

    def shared(xs: Any, values: list[float]) -> None:
        if len(xs) == 1:  # A lone point gains nothing from a process.
            return in_turn(xs, values)
        shares = np.array_split(xs, min(n_jobs, len(xs)))
        for results in parallel(delayed(function.call_each)(share) for share in shares):
            values += map(function.read, results)
        return None

    if callable(workers):
        yield mapped
    elif workers == 1:
        yield function.at_once if vectorized else in_turn
    else:
        n_jobs = effective_n_jobs(workers)
        with Parallel(n_jobs, max_nbytes=None) as parallel:
            yield shared


def as_floats(returned: Any, count: int) -> list[float]:
    values = np.asarray(returned)
    if values.size != count:
        raise ValueError(
            f"The objective must return one number for each x: got shape {values.shape} "
            f"for {count}."
        )
    kind = values.dtype.kind
    if kind not in "biufO" or (kind == "O" and any(value is None for value in values.flat)):
        raise TypeError(f"The objective must return a real number, got {returned!r}.")
    if isinstance(returned, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(returned), math.nan, values)
    return values.astype(float).ravel().tolist()
