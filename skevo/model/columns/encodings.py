"""How labels, dates and durations become the float64 columns that formulas work on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skevo.expression.io.lookups import Label
from skevo.expression.vertex import FormulaVertex, columns_of
from skevo.fitting.levels.effects import NO_LEVEL, Varying
from skevo.kernels.instructions import Floats
from skevo.model.columns.reading import Column, Kind, as_label

TIME_KINDS = (Kind.DATES, Kind.ZONED_DATES, Kind.DURATIONS)
UNITS = {
    "day": np.timedelta64(1, "D"),
    "hour": np.timedelta64(1, "h"),
    "minute": np.timedelta64(1, "m"),
    "second": np.timedelta64(1, "s"),
}
LEAST_SPAN = 2  # in the unit that is chosen


@dataclass(frozen=True)
class Levels:
    """A row's number is its label's position. Without labels, the column is left out."""

    labels: tuple[Label, ...]

    @classmethod
    def of(cls, column: Column) -> "Levels":
        """Labels that are all different name the rows, and say nothing about a new one."""
        counts = {
            each: n for each, n in Counter(column.values.tolist()).items() if _is_present(each)
        }
        labels = sorted({*map(as_label, counts)}, key=lambda each: (isinstance(each, str), each))
        return cls(tuple(labels) if len(labels) < sum(counts.values()) else ())

    def numbers(self, column: Column) -> tuple[Floats, list[Label]]:
        """With the labels that are none of these levels."""
        values = column.values.tolist() if self.labels else [None] * len(column.values)
        labels = {each: as_label(each) for each in set(values) if _is_present(each)}
        codes = {each: self.codes.get(label, NO_LEVEL) for each, label in labels.items()}
        unseen = sorted({each for each in labels.values() if each not in self.codes}, key=str)
        return np.array([codes.get(each, NO_LEVEL) for each in values], np.float64), unseen

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {label: code for code, label in enumerate(self.labels)}


def _is_present(value: Any) -> bool:
    return value is not None and value == value


@dataclass(frozen=True)
class TimeScale:
    """Time counts in `unit`: for dates, since `origin`, which ends in " UTC" if they had a zone."""

    unit: str
    origin: str | None

    @classmethod
    def of(cls, column: Column) -> "TimeScale":
        times = column.values[~np.isnat(column.values)]
        if not len(times):
            times = np.zeros(1, times.dtype)
        is_date = column.kind is not Kind.DURATIONS
        span = np.ptp(times) if is_date else np.abs(times).max()
        fitting = (unit for unit, length in UNITS.items() if span >= LEAST_SPAN * length)
        unit = next(fitting, "second")
        if not is_date:
            return cls(unit, None)
        code, _ = np.datetime_data(UNITS[unit].dtype)
        origin = np.datetime_as_string(times.min().astype(f"M8[{code}]"), "auto")
        return cls(unit, str(origin) + (" UTC" if column.kind is Kind.ZONED_DATES else ""))

    @property
    def kind(self) -> Kind:
        if self.origin is None:
            return Kind.DURATIONS
        return Kind.ZONED_DATES if self.origin.endswith(" UTC") else Kind.DATES

    def numbers(self, column: Column) -> Floats:
        times = column.values
        if self.origin is not None:
            times = times - np.datetime64(self.origin.removesuffix(" UTC"))
        return times / UNITS[self.unit]

    def __str__(self) -> str:
        return f"{self.unit}s" + (f" since {self.origin}" if self.origin else "")


Encodings = Mapping[int, Levels | TimeScale]  # by column; the others hold numbers


def levels_in(encodings: Encodings) -> dict[int, Levels]:
    return {column: each for column, each in encodings.items() if isinstance(each, Levels)}


def level_counts(encodings: Encodings) -> dict[int, int]:
    """For the categorical columns that weights can vary by."""
    return {i: len(each.labels) for i, each in levels_in(encodings).items() if len(each.labels) > 1}


def check_levels(
    tree: FormulaVertex, varying: Varying, encodings: Encodings, names: Sequence[str]
) -> None:
    """That a user's formula takes labels as labels, and numbers as numbers."""
    for column in columns_of(tree) & levels_in(encodings).keys():
        name = names[column]
        raise ValueError(f"{name!r} holds labels, not amounts. A weight for each is k[{name}].")
    for column in {column for _, column in varying} - level_counts(encodings).keys():
        reason = (
            "it needs two labels, and a label with two rows"
            if column in levels_in(encodings)
            else "it holds no labels. If it does, name it in categorical_features"
        )
        raise ValueError(f"No weight can vary by {names[column]!r}: {reason}.")


def to_plain(encodings: Encodings) -> list[dict[str, Any]]:
    return [
        {"column": column, "labels": list(each.labels)}
        if isinstance(each, Levels)
        else {"column": column, "unit": each.unit, "origin": each.origin}
        for column, each in encodings.items()
    ]


def from_plain(entries: list[dict[str, Any]]) -> Encodings:
    return {
        each["column"]: Levels(tuple(each["labels"]))
        if "labels" in each
        else TimeScale(each["unit"], each["origin"])
        for each in entries
    }
