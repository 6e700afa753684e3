"""`ParetoFront` and `Rivals`: the formulas that a search hands over, each printing as a table."""

import html
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, ClassVar, overload

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.model.tree import FormulaTree
from skevo.utils.extras import import_extra

LEAST_PROBABILITY = 1e-3  # of a rival whose disagreement counts


class FormulaTable(Sequence[FormulaTree]):
    """Formulas, shown by their `ATTRIBUTES` and their text. It takes and hands out copies."""

    ATTRIBUTES: ClassVar[tuple[str, ...]]

    def __init__(self, formulas: Iterable[FormulaTree]) -> None:
        self.formulas = tuple(map(copy, formulas))  # A formula can be fitted in place.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a pickle, a formula may be one object with its estimator's `formula_`."""
        vars(self).update(state, formulas=tuple(map(copy, state["formulas"])))

    def __len__(self) -> int:
        return len(self.formulas)

    @overload
    def __getitem__(self, index: int) -> FormulaTree: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[FormulaTree]: ...
    def __getitem__(self, index: int | slice) -> FormulaTree | Sequence[FormulaTree]:
        found = self.formulas[index]
        return tuple(map(copy, found)) if isinstance(found, tuple) else copy(found)

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, with each formula as text."""
        rows = [(*(getattr(each, name) for name in self.ATTRIBUTES), str(each)) for each in self]
        return import_extra("pandas", "pandas").DataFrame(
            rows, columns=[*self.ATTRIBUTES, "formula"]
        )

    def _label(self, position: int) -> str:
        return str(position)

    def _cells(self) -> list[tuple[str, ...]]:
        """The headings, then a row a formula."""
        rows = [
            (self._label(i), *(_cell(getattr(each, name)) for name in self.ATTRIBUTES), str(each))
            for i, each in enumerate(self)
        ]
        return [("", *self.ATTRIBUTES, "formula"), *rows]

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        widths[-1] = 0
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        headings, *rows = self._cells()
        head = "".join(f"<th>{heading}</th>" for heading in headings)
        # In <code>, so that MathJax leaves a column name with dollar signs alone.
        body = "".join(
            f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in cells)}"
            f'<td style="text-align:left"><code>{html.escape(formula)}</code></td></tr>'
            for *cells, formula in rows
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


class ParetoFront(FormulaTable):
    """Formulas from the simplest to the most accurate. Prints as a table.

    Attributes
    ----------
    chosen : int
        The position of the formula that the estimator uses, starred in the table.
    """

    ATTRIBUTES = ("complexity", "loss", "expected_loss")

    def __init__(self, formulas: Iterable[FormulaTree], chosen: int) -> None:
        super().__init__(formulas)
        self.chosen = chosen

    def to_frame(self) -> Any:
        """A pandas DataFrame of complexity, loss, expected_loss, formula (as text) and chosen."""
        return super().to_frame().assign(chosen=np.arange(len(self)) == self.chosen)

    def _label(self, position: int) -> str:
        return f"*{position}" if position == self.chosen else str(position)


class Rivals(FormulaTable):
    """Distinct formulas, most probable first. Prints as a table.

    Each has a `probability`, and these add up to 1: they compare the formulas that were found.
    """

    ATTRIBUTES = ("probability", "complexity", "loss", "name")

    def deviations(self, X: Floats, formula: FormulaTree, predictions: Floats) -> Floats:
        """The root mean square distance of the rivals, with their own uncertainty, from `formula`.

        :meta private:
        """
        own = formula.deviations(X, predictions)
        spread, total = np.zeros(len(X)), np.zeros(len(X))
        for rival in self.formulas:
            if (probability := rival.probability or 0.0) < LEAST_PROBABILITY:
                continue
            is_own = rival == formula
            values = predictions if is_own else rival.evaluate(X)
            deviations = own if is_own else rival.deviations(X, values)
            # A rival whose weights the rows leave open still has a curve.
            distances = np.hypot(
                values - predictions, np.where(deviations < np.inf, deviations, own)
            )
            is_defined = ~np.isnan(distances)
            spread = np.hypot(spread, np.where(is_defined, distances, 0) * probability**0.5)
            total += probability * is_defined
        return np.divide(spread, np.sqrt(total), out=own, where=total > 0)
