"""`ParetoFrontDisplay`: loss against complexity."""

import textwrap
from typing import Any, Self

from skevo.expression.io.text import to_short_text
from skevo.model.front import ParetoFront
from skevo.plotting import canvas

SHOWN_DIGITS = 3
TITLE_CHARACTERS = 52  # a line
TITLE_LINES = 3


class ParetoFrontDisplay:
    """The loss of each formula on a front against its complexity, with the chosen one marked.

    The title spells out the chosen formula.

    Parameters
    ----------
    front : ParetoFront

    Attributes
    ----------
    line_, expected_line_, chosen_ : matplotlib.lines.Line2D
        The training loss, the loss expected on new rows, and the ring round the chosen formula.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure
    """

    def __init__(self, front: ParetoFront) -> None:
        self.front = front

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **line_kw: Any) -> Self:
        """Plot a fitted `SymbolicRegressor`'s front. The other arguments are those of `plot`."""
        return cls(canvas.fitted_attribute(estimator, "pareto_front_")).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw on `ax`, or in a new figure. Keywords style the line of the training loss."""
        ax = canvas.new_axes(canvas.CURVE_INCHES) if ax is None else ax
        front, chosen = self.front, self.front.chosen
        sizes = [each.complexity for each in front]
        losses: list[Any] = [
            [each.loss for each in front],
            [each.expected_loss if each.loss else 0 for each in front],  # Beside 0, it is rounding.
        ]
        training, expected = canvas.set_up_curve_axes(ax, "Complexity", losses)

        (self.line_,) = ax.step(sizes, training, "o-", where="post", color=canvas.BLUE, ms=4)
        self.line_.set(**{"label": "Training", **line_kw})
        (self.expected_line_,) = ax.plot(
            sizes, expected, "x", color=canvas.GREY, ms=4, zorder=1, label="New rows (estimate)"
        )
        (self.chosen_,) = ax.plot(
            sizes[chosen], training[chosen], "o", color=canvas.VERMILION, label="Chosen"
        )
        self.chosen_.set(markersize=10, markerfacecolor="none", markeredgewidth=1.5)
        ax.legend(loc="best", frameon=False, fontsize="small")
        ax.set_title(self._title(), fontsize="medium", **canvas.LITERAL_TEXT)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _title(self) -> str:
        formula = self.front[self.front.chosen]
        text = to_short_text(formula.base, formula.feature_names, SHOWN_DIGITS)
        return textwrap.fill(
            text, TITLE_CHARACTERS, max_lines=TITLE_LINES, placeholder=" …", break_on_hyphens=False
        )
