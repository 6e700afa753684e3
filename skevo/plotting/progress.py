"""`SearchProgressDisplay`: the leading formula over the generations."""

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from skevo.plotting import canvas


class SearchProgressDisplay:
    """The loss and the complexity of the formula that led the search, by generation.

    Parameters
    ----------
    history : mapping of str to array-like
        "generation", "loss" and "complexity", as in `SymbolicRegressor.history_`.

    Attributes
    ----------
    line_, complexity_line_ : matplotlib.lines.Line2D
    ax_, complexity_ax_ : matplotlib.axes.Axes
        The axes of the loss, and their twin with the scale of the complexity on the right.
    figure_ : matplotlib.figure.Figure
    """

    def __init__(self, history: Mapping[str, ArrayLike]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **line_kw: Any) -> Self:
        """Plot a fitted `SymbolicRegressor`'s history. The other arguments are those of `plot`."""
        return cls(canvas.fitted_attribute(estimator, "history_")).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw on `ax`, or in a new figure. Keywords style the line of the loss."""
        ax = canvas.new_axes(canvas.CURVE_INCHES) if ax is None else ax
        generations = self.history["generation"]
        losses = canvas.set_up_curve_axes(ax, "Generation", self.history["loss"])
        (self.line_,) = ax.step(generations, losses, "o-", where="post", color=canvas.BLUE, ms=3)
        self.line_.set(**line_kw)
        ax.yaxis.label.set_color(self.line_.get_color())

        twin = ax.twinx()
        (self.complexity_line_,) = twin.step(
            generations,
            self.history["complexity"],
            "--",
            where="post",
            color=canvas.VERMILION,
            lw=1,
        )
        twin.set_ylabel("Complexity (dashed)", color=canvas.VERMILION)
        twin.set_ylim(0, 1.1 * twin.dataLim.y1)
        twin.spines["top"].set_visible(False)
        canvas.use_whole_ticks(twin.yaxis)
        self.ax_, self.complexity_ax_, self.figure_ = ax, twin, ax.figure
        return self
