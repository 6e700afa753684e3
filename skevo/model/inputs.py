"""Checking the rows that users hand to a formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from skevo.kernels.instructions import Floats


def default_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(n_columns))


def checked_inputs(X: Any, names: Sequence[str]) -> Floats:
    """X as a float64 table with one column a name; a vector is one column."""
    given = list(getattr(X, "columns", ()))
    is_named = given and all(isinstance(name, str) for name in given)
    if is_named and given != list(names) and tuple(names) != default_names(len(names)):
        raise ValueError(f"The feature names should be {list(names)}, in that order; got {given}.")
    X = check_array(X, dtype=np.float64, ensure_2d=False, input_name="X")
    X = X.reshape(len(X), -1)
    if X.shape[1] != len(names):
        raise ValueError(f"X has {X.shape[1]} features, but the formula expects {len(names)}.")
    return X


def checked_pair(X: ArrayLike, y: ArrayLike, names: Sequence[str]) -> tuple[Floats, Floats]:
    inputs = checked_inputs(X, names)
    target = column_or_1d(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))
    check_consistent_length(inputs, target)
    return inputs, target
