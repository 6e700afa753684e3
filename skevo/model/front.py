"""`ParetoFront`: the best formula found at each complexity."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, overload

from skevo.model.tree import FormulaTree
from skevo.utils.extras import import_extra

HEADINGS = ("", "complexity", "loss", "expected_loss", "formula")


class ParetoFront(Sequence[FormulaTree]):
    """Formulas from the simplest to the most accurate. Prints as a table.

    Attributes
    ----------
    chosen : int
        The position of the formula that the estimator uses, starred in the table.
    """

    def __init__(self, formulas: Iterable[FormulaTree], chosen: int) -> None:
        self.formulas = tuple(formulas)
        self.chosen = chosen

    def __len__(self) -> int:
        return len(self.formulas)

    @overload
    def __getitem__(self, index: int) -> FormulaTree: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[FormulaTree]: ...
    def __getitem__(self, index: int | slice) -> FormulaTree | Sequence[FormulaTree]:
        return self.formulas[index]

    def to_frame(self) -> Any:
        """A pandas DataFrame of complexity, loss, expected_loss, formula (as text) and chosen."""
        rows = [
            (each.complexity, each.loss, each.expected_loss, str(each), i == self.chosen)
            for i, each in enumerate(self)
        ]
        return import_extra("pandas", "pandas").DataFrame(rows, columns=[*HEADINGS[1:], "chosen"])

    def _cells(self) -> list[tuple[str, ...]]:
        return [
            (
                f"*{i}" if i == self.chosen else str(i),
                str(each.complexity),
                f"{each.loss:.4g}",
                f"{each.expected_loss:.4g}",
                str(each),
            )
            for i, each in enumerate(self)
        ]

    def __repr__(self) -> str:
        rows = [HEADINGS, *self._cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        widths[-1] = 0
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
        # In <code>, so that MathJax leaves a column name with dollar signs alone.
        body = "".join(
            f"<tr>{''.join(f'<td>{cell}</td>' for cell in numbers)}"
            f'<td style="text-align:left"><code>{html.escape(formula)}</code></td></tr>'
            for *numbers, formula in self._cells()
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
