"""From what users write (counts, grids of labels, pins) to colour codes, and back again."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from skevo.grid.board import EMPTY, Pins, Shape, check_size

LABEL_TYPES = (str, bytes, Real, np.bool_)


class Palette:
    """The labels in use, commonest first; a label's position is its code.

    Equal counts under other labels thus make the same problem, which is solved only once.
    """

    def __init__(self, counts: Mapping[Any, int], dtype: np.dtype | None = None) -> None:
        labels = [label for label, count in Counter(counts).most_common() if count]
        if not labels:
            raise ValueError("There is nothing to arrange: no colour has any cells.")
        self.labels = label_array(labels) if dtype is None else np.array(labels, dtype=dtype)
        self.counts = np.array([counts[label] for label in labels], dtype=np.int64)

    @classmethod
    def of_cells(cls, cells: np.ndarray) -> "Palette":
        return cls(Counter(cells.tolist()), cells.dtype)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The labels of `codes`. Empty cells are None, in an array of objects."""
        if (codes == EMPTY).any():
            return np.where(codes == EMPTY, np.array(None), self.labels.astype(object)[codes])
        return self.labels[codes]

    def encode_pins(self, fixed: Mapping[Any, Any]) -> Pins:
        codes = {label: code for code, label in enumerate(self.labels.tolist())}
        check_labels(label for label in fixed.values() if label is not None)
        for label, needed in Counter(fixed.values()).items():
            available = self.counts[codes[label]] if label in codes else 0
            if label is not None and needed > available:
                raise ValueError(
                    f"fixed pins {needed} cells to {label!r}, but its count is only {available}."
                )
        return {_read_cell(cell): codes.get(label, EMPTY) for cell, label in fixed.items()}


def label_array(labels: Any) -> np.ndarray:
    """An array of `labels` in NumPy's own dtype if that changes none of them, else of objects."""
    objects = np.array(labels, dtype=object)
    kinds = set(map(type, objects.flat))
    if len(kinds) == 1 and issubclass(kinds.pop(), LABEL_TYPES):
        native = np.array(labels)
        if native.tolist() == objects.tolist():
            return native
    return objects


def as_table(X: Any) -> Any:
    """X with a `shape`. Mixed labels become objects, or scikit-learn would convert them."""
    if isinstance(X, Mapping) and not hasattr(X, "shape"):  # A sparse DOK matrix is a dict too.
        palette = read_counts(X)
        return palette.labels.repeat(palette.counts)[np.newaxis]
    if isinstance(X, list | tuple):
        dtypes = {row.dtype if isinstance(row, np.ndarray) else object for row in X}
        return label_array(X) if len(dtypes) > 1 or object in dtypes else np.array(X)
    if hasattr(X, "iloc") and X.ndim == 2 and X.dtypes.nunique() > 1:
        return X.astype(object)
    return X if hasattr(X, "shape") else np.asarray(X)


def check_labels(labels: Iterable[object]) -> None:
    for label in labels:
        if not isinstance(label, LABEL_TYPES):
            raise TypeError(
                f"Each label in the argument must be a string or a real number, got {label!r}."
            )
        if isinstance(label, float | np.floating) and not math.isfinite(label):
            raise ValueError(f"A label cannot be NaN or infinite, got {label}.")


def read_counts(counts: Mapping[Any, Any]) -> Palette:
    check_labels(counts)
    for label, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, Real):
            raise ValueError(f"The count of {label!r} must be a number, got {count!r}.")
        if count < 0:
            raise ValueError(f"The count of {label!r} is negative: {count}.")
        if not count < math.inf or count % 1:
            raise ValueError(f"The count of {label!r} must be a whole number, got {count}.")
    whole = {label: int(count) for label, count in counts.items()}
    check_size(sum(whole.values()))
    return Palette(whole)


def read_shape(shape: Any) -> Shape | None:
    if shape is None:
        return None
    if not _is_integer_pair(shape) or min(shape) < 1:
        raise ValueError(f"shape must be None or two positive integers, got {shape!r}.")
    return int(shape[0]), int(shape[1])


def settle_shape(shape: Shape | None, given: Shape) -> Shape:
    """The shape of a grid that came with one, which the `shape` parameter may not contradict."""
    if shape not in (None, given):
        raise ValueError(f"Got a grid of shape {given}, but the parameter is shape={shape}.")
    check_size(math.prod(given))
    return given


def read_problem(
    colors: Any, fixed: Mapping[Any, Any] | None, shape: Shape | None
) -> tuple[Palette, Shape | None, Pins]:
    """Make sense of the arguments of `ColorGridGA.arrange`."""
    if not isinstance(fixed, Mapping | None):
        raise TypeError(f"fixed must map (row, column) to a label, got a {type(fixed).__name__}.")
    holes: dict[Any, None] = {}
    if isinstance(colors, Mapping):
        palette = read_counts(colors)
    elif hasattr(colors, "items") and np.ndim(colors) == 1:  # A Series, as from `value_counts`.
        if not colors.index.is_unique:
            raise ValueError("A Series of counts must name each label once.")
        palette = read_counts(dict(colors.items()))
    else:
        cells = np.asarray(as_table(colors))
        if cells.ndim == 1:
            palette = read_counts(dict(enumerate(cells.tolist())))
        elif cells.ndim == 2:
            shape = settle_shape(shape, (len(cells), cells.shape[1]))
            palette, holes = _read_grid(cells)
        else:
            raise ValueError(
                "arrange takes counts or one 2-D grid of labels, got an input of "
                f"{cells.ndim} dimensions. For a stack of grids, use fit_transform."
            )
    return palette, shape, palette.encode_pins({**holes, **(fixed or {})})


def _read_grid(grid: np.ndarray) -> tuple[Palette, dict[Any, None]]:
    is_hole = np.array([label is None for label in grid.flat], dtype=bool).reshape(grid.shape)
    check_labels(grid[~is_hole])
    return Palette.of_cells(grid[~is_hole]), dict.fromkeys(map(tuple, np.argwhere(is_hole)))


def _read_cell(cell: Any) -> tuple[int, int]:
    if not _is_integer_pair(cell):
        raise ValueError(f"Each key of fixed must be a (row, column) pair, got {cell!r}.")
    return int(cell[0]), int(cell[1])


def _is_integer_pair(pair: Any) -> bool:
    is_pair = isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2
    return is_pair and all(isinstance(value, Integral) for value in pair)
