"""Checks of users' parameters that scikit-learn has no public helper for."""

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_scalar


def check_real(value: float, name: str, **limits: float | str) -> None:
    """`check_scalar` for real numbers, which on its own lets NaN through any limits."""
    check_scalar(value, name, Real, **limits)
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value}.")


def check_choice(value: object, name: str, choices: Iterable[object]) -> None:
    choices = tuple(choices)
    if not (np.isscalar(value) and value in choices):
        raise ValueError(f"{name} must be one of {choices}, got {value!r}.")


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    weights = _one_a_row(1.0 if sample_weight is None else sample_weight, "sample_weight", n_rows)
    if np.any(weights < 0):
        raise ValueError("sample_weight must not be negative.")
    if not weights.any():
        raise ValueError(
            "sample_weight is zero on every row: at least one weight must be positive."
        )
    return weights


def checked_sigma(sigma: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    errors = _one_a_row(sigma, "sigma", n_rows)
    if np.any(errors <= 0):
        raise ValueError("sigma must be positive on every row.")
    return errors


def _one_a_row(values: ArrayLike, name: str, n_rows: int) -> NDArray[np.float64]:
    if np.isscalar(values):
        values = np.full(n_rows, values)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} holds masked values. Leave those rows out.")
    checked = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if checked.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), got {checked.shape}.")
    return checked
