"""What to do about new rows on which the chosen formula is undefined."""

from collections.abc import Sequence

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.io.text import to_short_text
from skevo.expression.vertex import FormulaVertex, in_reading_order
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.model.columns.by_level import plain_rows, plain_tree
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
    record, names = formula.record, formula.feature_names
    row = Columns.of(plain_rows(record, X[undefined[:1]]))
    culprit = _culprit(plain_tree(record), formula.shown(), row)
    return (
        f"The formula is undefined on {len(undefined)} of {len(X)} rows: in row {undefined[0]}, "
        f"{to_short_text(culprit, names)} has no finite value. There, the most "
        "accurate member of pareto_front_ that is defined gives the prediction."
    )


def _culprit(part: FormulaVertex, shown: FormulaVertex, row: Columns) -> FormulaVertex:
    """The innermost part that fails on this row, as it is shown."""
    for child, printed in zip(part.children, shown.children, strict=False):
        if np.isnan(assemble(in_reading_order(child), is_final=True).evaluate(row)[0]):
            return _culprit(child, printed, row)
    return shown
