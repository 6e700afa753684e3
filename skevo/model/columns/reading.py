"""What each column of a user's table holds.

scikit-learn's conversion reads dates as ticks, labels as amounts and masked values as present, so
each column's kind is looked at first.
"""

import datetime
from enum import StrEnum
from numbers import Real
from types import NoneType
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray


class Kind(StrEnum):
    """As an error message calls it."""

    NUMBERS = "numbers"
    CATEGORIES = "categories"
    TEXT = "strings"
    MIXED = "both numbers and strings"
    DATES = "dates"
    ZONED_DATES = "dates with a time zone"
    DURATIONS = "durations"
    OTHER = "values that are no numbers, labels, dates or durations, such as periods or records"


class Column(NamedTuple):
    """A missing value is NaN, NaT or None. Dates with a time zone are in UTC."""

    kind: Kind
    values: NDArray[Any]


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns")


def is_numeric(table: Any) -> bool:
    """A quick test, which may fail for a table whose columns all turn out to be numbers."""
    if is_frame(table):
        return all(dtype.is_numeric() for dtype in nw.from_native(table).schema.values())
    array = _as_array(table)
    is_table = array.ndim in (1, 2) and array.size  # Anything else is scikit-learn's to refuse.
    return not is_table or (array.dtype.kind in "fiubc" and not np.ma.is_masked(array))


def read_columns(table: Any) -> list[Column]:
    if not isinstance(table, np.ndarray | list | tuple):
        table = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.Series):
        return [_of_series(table)]
    if isinstance(table, nw.DataFrame):
        return [_of_series(table.get_column(name)) for name in table.columns]
    array = _as_array(table)
    return [*map(_of_array, array.reshape(len(array), -1).T)]


def _as_array(table: Any) -> NDArray[Any]:
    if isinstance(table, list | tuple) and any(map(np.ma.isMaskedArray, table)):
        return np.ma.asarray(table)
    series = nw.from_native(table, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and not series.dtype.is_numeric():
        return np.empty(len(series), object)  # A category of numbers must not pass for numbers.
    array = np.asanyarray(table)
    # One string in a list would turn all its numbers into text.
    return np.asarray(table, object) if array.dtype.kind in "SU" else array


def _of_series(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Column(Kind.ZONED_DATES, in_utc.to_numpy())
    if dtype.is_numeric() or dtype.is_temporal():
        return _of_array(series.to_numpy())
    values = np.fromiter(series.to_list(), object, len(series))
    values[series.is_null().to_numpy()] = None
    if dtype in (nw.Categorical, nw.Enum):
        return Column(Kind.CATEGORIES, values)
    if dtype in (nw.Object, nw.String, nw.Boolean) or series.is_null().all():
        return _of_array(values)
    return Column(Kind.OTHER, values)


def _of_array(values: NDArray[Any]) -> Column:
    if values.dtype.names:
        return Column(Kind.OTHER, values)
    if np.ma.isMaskedArray(values):
        is_masked, values = np.ma.getmaskarray(values), np.fromiter(np.asarray(values), object)
        values[is_masked] = None
    if values.dtype != object:
        kinds = {"M": Kind.DATES, "m": Kind.DURATIONS}
        return Column(kinds.get(values.dtype.kind, Kind.NUMBERS), values)
    if set(map(type, values)) - {NoneType} == {str}:  # as labels usually are
        return Column(Kind.TEXT, values)
    values = np.fromiter((None if _is_missing(each) else each for each in values), object)
    kinds_present = {_kind_of(each) for each in values if each is not None} or {Kind.NUMBERS}
    if len(kinds_present) > 1:
        return Column(Kind.MIXED if Kind.TEXT in kinds_present else Kind.OTHER, values)
    (kind,) = kinds_present
    if kind is Kind.ZONED_DATES:
        in_utc = (each and each.astimezone(datetime.UTC).replace(tzinfo=None) for each in values)
        values = np.fromiter(in_utc, object)
    if kind in (Kind.DATES, Kind.ZONED_DATES, Kind.DURATIONS):
        values = values.astype("m8[us]" if kind is Kind.DURATIONS else "M8[us]")
    return Column(kind, values)


def _is_missing(value: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA is no truth value."""
    is_itself = value == value
    return value is None or (
        np.ndim(is_itself) == 0 and is_itself is not True and is_itself is not np.True_
    )


def _kind_of(value: Any) -> Kind:
    if isinstance(value, str | bytes):
        return Kind.TEXT
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return Kind.DURATIONS
    if isinstance(value, datetime.date | np.datetime64):
        return Kind.ZONED_DATES if getattr(value, "tzinfo", None) else Kind.DATES
    return Kind.OTHER if isinstance(value, datetime.time) else Kind.NUMBERS


def as_label(value: Any) -> str | int | float:
    """A number stays one, so that 3 and 3.0 are one level; anything else goes by its text."""
    if not (issubclass(type(value), Real | np.bool_) and np.isfinite(float(value))):
        return str(value)
    return int(value) if value == int(value) else float(value)
