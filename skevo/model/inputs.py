"""From the tables that users bring to float64 columns, with NaN for a gap."""

import reprlib
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import validate_data

from skevo.kernels.instructions import Floats
from skevo.model.columns.encodings import (
    TIME_KINDS,
    Encodings,
    Levels,
    TimeScale,
    from_plain,
    to_plain,
)
from skevo.model.columns.reading import Column, Kind, is_frame, is_numeric, read_columns

_GAPS = "missing values (NaN or masked). Fill them in, or leave those rows out"
_INFINITY = "infinity, which no formula can use"
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}  # `_finite` names the column.


def default_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(n_columns))


def column_names(X: Any) -> tuple[str, ...]:
    """Empty unless X is a frame whose columns are all named by text."""
    names = tuple(nw.from_native(X).columns) if is_frame(X) else ()
    return names if all(isinstance(name, str) for name in names) else ()


def names_in(estimator: BaseEstimator) -> tuple[str, ...]:
    """What the formulas of an estimator call the columns that it has been given."""
    names = getattr(estimator, "feature_names_in_", default_names(estimator.n_features_in_))
    return tuple(map(str, names))


def encodings_in(estimator: BaseEstimator) -> Encodings:
    return from_plain(getattr(estimator, "_encodings", []))


def are_same_columns(some: Sequence[str], others: Sequence[str]) -> bool:
    """Columns without names of their own match by position, unless a name says otherwise."""
    if len(some) != len(others):
        return False
    differing = [pair for pair in zip(some, others, strict=True) if pair[0] != pair[1]]
    has_moved = {name for name, _ in differing} & {name for _, name in differing}
    is_unnamed = default_names(len(some)) in (tuple(some), tuple(others))
    return not differing or (is_unnamed and not has_moved)


def chosen_columns(choice: Any, names: Sequence[str], parameter: str) -> set[int]:
    """From names, positions or a mask, as scikit-learn takes them; one name may stand alone."""
    if choice is None:
        return set()
    entries = np.asarray(choice, object).reshape(-1).tolist()
    if entries and all(isinstance(each, bool | np.bool_) for each in entries):
        if len(entries) != len(names):
            raise ValueError(f"As a mask, {parameter} needs {len(names)} values, got {choice!r}.")
        return set(np.flatnonzero(entries).tolist())
    places: dict[Any, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    if unknown := [each for each in entries if each not in places]:
        raise ValueError(
            f"{parameter} holds {unknown}, but the columns are {reprlib.repr(list(names))}."
        )
    return {places[each] for each in entries}


def learnt_encodings(X: Any, categorical: Collection[int], earlier: Encodings) -> Encodings:
    """Levels for the `categorical` columns and a frame's labels. Earlier time scales stay."""
    encodings: dict[int, Levels | TimeScale] = {}
    for index, column in enumerate(read_columns(X) if categorical or not is_numeric(X) else ()):
        is_text = is_frame(X) and column.kind is Kind.TEXT and not _are_amounts(column)
        if index in categorical or column.kind is Kind.CATEGORIES or is_text:
            encodings[index] = Levels.of(column)
        elif column.kind in TIME_KINDS:
            known = earlier.get(index)
            encodings[index] = known if isinstance(known, TimeScale) else TimeScale.of(column)
    return encodings


def _are_amounts(text: Column) -> bool:
    """Whether most of its strings spell fractions, as when one "n/a" has spoilt a file's column."""
    labels, n_fractions = set(text.values) - {None}, 0
    for label in labels:
        with suppress(ValueError):
            n_fractions += float(label) % 1 > 0
    return 2 * n_fractions > len(labels)


def checked_inputs(X: Any, names: Sequence[str], encodings: Encodings | None = None) -> Floats:
    """X with one column a name; a vector is one column. Without `encodings`, it has no gaps."""
    _check_names(X, names)
    rows = check_array(_numbers(X, encodings or {}), ensure_2d=False, input_name="X", **_AS_FLOATS)
    rows = rows.reshape(len(rows), -1)
    if rows.shape[1] != len(names):
        raise ValueError(f"X has {rows.shape[1]} features, but the formula expects {len(names)}.")
    return _finite(rows, X, "X", allows_gaps=encodings is not None)


def checked_pair(
    X: ArrayLike, y: ArrayLike, names: Sequence[str], encodings: Encodings | None = None
) -> tuple[Floats, Floats]:
    inputs = checked_inputs(X, names, encodings)
    return inputs, _checked_target(y, inputs, warn=False)


def estimator_inputs(estimator: BaseEstimator, X: Any, reset: bool = False) -> Floats:
    """X as a float64 table, with scikit-learn's record and checks of its columns."""
    if reset:
        estimator._encodings = []
        _note_encodings(estimator, X, reset)
    encodings = encodings_in(estimator)
    if encodings or not is_numeric(X):
        _check_columns(estimator, X, reset)
        rows = check_array(_numbers(X, encodings), estimator=estimator, **_AS_FLOATS)
    else:
        rows = validate_data(estimator, X, reset=reset, **_AS_FLOATS)
    if not hasattr(estimator, "feature_names_in_") and column_names(X):
        _check_names(X, names_in(estimator))
    return _finite(rows, X, "X", allows_gaps=True)


def estimator_pair(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, reset: bool
) -> tuple[Floats, Floats]:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not reset:  # A warm start may bring new levels.
        _note_encodings(estimator, X, reset)
    inputs = estimator_inputs(estimator, X, reset)
    return inputs, _checked_target(y, inputs, warn=True)


def _check_columns(estimator: BaseEstimator, X: Any, reset: bool) -> None:
    if not is_frame(X):  # for scikit-learn's errors about the shape
        check_array(np.shape(X) and np.zeros(np.shape(X), bool), estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def _note_encodings(estimator: BaseEstimator, X: Any, reset: bool) -> None:
    """As plain data, so that a pickle names no private class."""
    choice = getattr(estimator, "categorical_features", None)
    if isinstance(choice, str) and choice == "from_dtype":
        choice = None
    if choice is not None or not is_numeric(X):
        _check_columns(estimator, X, reset)
        categorical = chosen_columns(choice, names_in(estimator), "categorical_features")
        estimator._encodings = to_plain(learnt_encodings(X, categorical, encodings_in(estimator)))


def _checked_target(y: ArrayLike, inputs: Floats, warn: bool) -> Floats:
    target = check_array(_numbers(y, {}, "y"), ensure_2d=False, input_name="y", **_AS_FLOATS)
    target = column_or_1d(target, warn=warn)
    check_consistent_length(inputs, target)
    return _finite(target, y, "y", allows_gaps=False)


def _check_names(X: Any, names: Sequence[str]) -> None:
    if (given := column_names(X)) and not are_same_columns(given, names):
        raise ValueError(
            f"The feature names should be {list(names)}, in that order; got {list(given)}."
        )


def _numbers(table: Any, encodings: Encodings, argument: str = "X") -> Any:
    """The table as it is if that holds only numbers, and otherwise an array of its shape."""
    if not encodings and is_numeric(table):
        return table
    converted = []
    for index, column in enumerate(read_columns(table)):
        encoding, place = encodings.get(index), _place(table, argument, index)
        if isinstance(encoding, Levels):
            numbers, unseen = encoding.numbers(column)
            if unseen:
                warnings.warn(
                    f"{place} holds levels that the fit did not see: {reprlib.repr(unseen)}. "
                    "They get the typical values.",
                    stacklevel=4,
                )
        elif column.kind is (wanted := encoding.kind if encoding else Kind.NUMBERS):
            numbers = encoding.numbers(column) if encoding else column.values.astype(np.float64)
        elif all(each is None or each != each for each in column.values):  # Gaps are of any kind.
            numbers = np.full(len(column.values), np.nan)
        else:
            is_label = argument == "X" and column.kind in (Kind.TEXT, Kind.MIXED)
            advice = "; if they are labels, name it in categorical_features" * is_label
            raise ValueError(f"{place} holds {column.kind}, not {wanted}. Convert them{advice}.")
        converted.append(numbers)
    is_vector = len(converted) == 1 and len(np.shape(table)) == 1
    return converted[0] if is_vector else np.array(converted).T


def _finite(values: Floats, table: Any, argument: str, allows_gaps: bool) -> Floats:
    if np.isfinite(values).all():
        return values
    cells = values.reshape(len(values), -1)
    for row, column in np.argwhere(np.isinf(cells) if allows_gaps else ~np.isfinite(cells))[:1]:
        fault = _GAPS if np.isnan(cells[row, column]) else _INFINITY
        raise ValueError(f"{_place(table, argument, column)} holds {fault}.")
    return values


def _place(table: Any, argument: str, column: int) -> str:
    names = column_names(table) or {column: f"x{column}"}
    return f"Column {names[column]!r} of X" if argument == "X" else argument
