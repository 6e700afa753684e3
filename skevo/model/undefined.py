"""What to do about new rows on which the chosen formula is undefined."""

from collections.abc import Sequence

import numpy as np

from skevo.expression.vertex import in_reading_order
from skevo.kernels.instructions import Floats
from skevo.model.record import Record
from skevo.model.tree import FormulaTree


class UndefinedRowsWarning(UserWarning):
    """The chosen formula is undefined on some rows, so other front members answered there."""


def fill_undefined(
    predictions: Floats, X: Floats, formula: FormulaTree, front: Sequence[FormulaTree]
) -> str | None:
    """Replace each NaN by the most accurate answer on the front; describe them, if any."""
    undefined = missing = np.flatnonzero(np.isnan(predictions))
    if not len(undefined):
        return None
    for member in reversed(front):
        if len(missing):
            predictions[missing] = member.evaluate(X[missing])
            missing = missing[np.isnan(predictions[missing])]
    return (
        f"The formula is undefined on {len(undefined)} of {len(X)} rows: in row {undefined[0]}, "
        f"{_culprit(formula, X[undefined[:1]])} has no finite value. There, the most accurate "
        "member of pareto_front_ that is defined gives the prediction."
    )


def _culprit(formula: FormulaTree, row: Floats) -> FormulaTree:
    """The innermost part that fails on this row."""
    for child in formula.base.children:
        part = FormulaTree(Record(in_reading_order(child), formula.feature_names))
        if np.isnan(part.evaluate(row)[0]):
            return _culprit(part, row)
    return formula
