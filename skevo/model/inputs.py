"""From the tables that users bring to float64 columns.

scikit-learn's conversion reads dates as ticks, labels as amounts and masked values as present, so
each column's kind is looked at first.
"""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import validate_data

from skevo.kernels.instructions import Floats

_LABELS = "strings or categories. Encode labels first, or convert them if they are amounts"
_TIMES = "dates or durations. Turn them into numbers first, such as days since a start"
_GAPS = "missing values (NaN or masked). Fill them in, or leave those rows out"
_INFINITY = "infinity, which no formula can use"

_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}  # `_finite` names the column.


def default_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(n_columns))


def column_names(X: Any) -> tuple[str, ...]:
    """Empty unless X is a frame whose columns are all named by text."""
    names = tuple(nw.from_native(X).columns) if hasattr(X, "columns") else ()
    return names if all(isinstance(name, str) for name in names) else ()


def names_in(estimator: BaseEstimator) -> tuple[str, ...]:
    """What the formulas of an estimator call the columns that it has been given."""
    names = getattr(estimator, "feature_names_in_", default_names(estimator.n_features_in_))
    return tuple(map(str, names))


def are_same_columns(some: Sequence[str], others: Sequence[str]) -> bool:
    """Columns without names of their own match by position, unless a name says otherwise."""
    if len(some) != len(others):
        return False
    differing = [pair for pair in zip(some, others, strict=True) if pair[0] != pair[1]]
    has_moved = {name for name, _ in differing} & {name for _, name in differing}
    is_unnamed = default_names(len(some)) in (tuple(some), tuple(others))
    return not differing or (is_unnamed and not has_moved)


def checked_inputs(X: Any, names: Sequence[str]) -> Floats:
    """X as a float64 table with one column a name; a vector is one column."""
    _check_names(X, names)
    _check_kinds(X, "X")
    rows = check_array(X, ensure_2d=False, input_name="X", **_AS_FLOATS)
    rows = rows.reshape(len(rows), -1)
    if rows.shape[1] != len(names):
        raise ValueError(f"X has {rows.shape[1]} features, but the formula expects {len(names)}.")
    return _finite(rows, X, "X")


def checked_pair(X: ArrayLike, y: ArrayLike, names: Sequence[str]) -> tuple[Floats, Floats]:
    inputs = checked_inputs(X, names)
    return inputs, _checked_target(y, inputs, warn=False)


def estimator_inputs(estimator: BaseEstimator, X: ArrayLike, reset: bool = False) -> Floats:
    """X as a float64 table, with scikit-learn's record and checks of its columns."""
    _check_kinds(X, "X")
    rows = validate_data(estimator, X, reset=reset, **_AS_FLOATS)
    if not hasattr(estimator, "feature_names_in_") and column_names(X):
        _check_names(X, names_in(estimator))
    return _finite(rows, X, "X")


def estimator_pair(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, reset: bool
) -> tuple[Floats, Floats]:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    inputs = estimator_inputs(estimator, X, reset)
    return inputs, _checked_target(y, inputs, warn=True)


def _checked_target(y: ArrayLike, inputs: Floats, warn: bool) -> Floats:
    _check_kinds(y, "y")
    target = column_or_1d(check_array(y, ensure_2d=False, input_name="y", **_AS_FLOATS), warn=warn)
    check_consistent_length(inputs, target)
    return _finite(target, y, "y")


def _check_names(X: Any, names: Sequence[str]) -> None:
    if (given := column_names(X)) and not are_same_columns(given, names):
        raise ValueError(
            f"The feature names should be {list(names)}, in that order; got {list(given)}."
        )


def _check_kinds(table: Any, argument: str) -> None:
    for column, fault in enumerate(_faults(table)):
        if fault:
            raise _refusal(table, argument, column, fault)


def _faults(table: Any) -> Iterator[str | None]:
    """For each column, what it holds in place of numbers, if anything."""
    if not isinstance(table, np.ndarray | list | tuple):
        table = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.Series):
        yield _fault_of_series(table)
    elif isinstance(table, nw.DataFrame):
        for name, dtype in table.schema.items():
            yield None if dtype.is_numeric() else _fault_of_series(table.get_column(name))
    else:
        array = _as_array(table)
        if array.ndim and array.size and (array.dtype.kind not in "fiub" or np.ma.is_masked(array)):
            yield from map(_fault_of_array, array.reshape(len(array), -1).T)


def _as_array(table: Any) -> NDArray[Any]:
    if isinstance(table, list | tuple) and any(map(np.ma.isMaskedArray, table)):
        return np.ma.asarray(table)
    array = np.asanyarray(table)
    # One string in a list would turn all its numbers into text.
    return np.asarray(table, object) if array.dtype.kind in "SU" else array


def _fault_of_series(series: nw.Series[Any]) -> str | None:
    if series.dtype in (nw.Categorical, nw.Enum, nw.String):
        return _LABELS
    if series.dtype.is_temporal():
        return _TIMES
    if series.null_count():
        return _GAPS
    values = series.to_numpy()
    if series.dtype != nw.Object and values.dtype == object:  # such as periods and intervals
        return f"values of the type {series.to_native().dtype}. Turn them into numbers first"
    return _fault_of_array(values)


def _fault_of_array(values: NDArray[Any]) -> str | None:
    if values.dtype.names:
        return "records. Make a DataFrame of them"
    if np.ma.is_masked(values):
        return _GAPS
    types = set(map(type, np.asarray(values))) if values.dtype == object else {values.dtype.type}
    if any(issubclass(each, _TIME_TYPES) for each in types):
        return _TIMES
    return _LABELS if any(issubclass(each, str | bytes) for each in types) else None


def _finite(values: Floats, table: Any, argument: str) -> Floats:
    if np.isfinite(values).all():
        return values
    cells = values.reshape(len(values), -1)
    row, column = np.argwhere(~np.isfinite(cells))[0]
    raise _refusal(table, argument, column, _GAPS if np.isnan(cells[row, column]) else _INFINITY)


def _refusal(table: Any, argument: str, column: int, fault: str) -> ValueError:
    if argument == "X":
        argument = f"Column {(column_names(table) or default_names(column + 1))[column]!r} of X"
    return ValueError(f"{argument} holds {fault}.")
