"""`ParetoFrontDisplay`: loss against complexity."""

from typing import Any, Self

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.model.front import ParetoFront
from skevo.plotting import canvas

HEADROOM = 2  # for expected losses above the worst training loss, in multiples of its size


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
    off_scale_ : matplotlib.lines.Line2D
        Marks on the top edge, for expected losses that are far above every training loss.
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
        sizes = np.array([each.complexity for each in front])
        training = np.array([each.loss for each in front], np.float64)
        expected = np.array([each.expected_loss for each in front], np.float64)
        if not training.any():
            expected[:] = 0  # Beside nothing but zeros, it is rounding.
        # An overfitted member's estimate can be so large that all else would look like zero.
        is_off_scale = expected > _ceiling(training)
        expected[is_off_scale] = np.nan
        training, expected = canvas.set_up_curve_axes(ax, "Complexity", [training, expected])

        (self.line_,) = ax.step(sizes, training, "o-", where="post", color=canvas.BLUE, ms=4)
        self.line_.set(**{"label": "Training", **line_kw})
        (self.expected_line_,) = ax.plot(
            sizes, expected, "x", color=canvas.GREY, ms=4, zorder=1, label="New rows (estimate)"
        )
        (self.off_scale_,) = ax.plot(
            sizes[is_off_scale],
            np.ones(is_off_scale.sum()),
            "^",
            color=canvas.GREY,
            ms=4,
            transform=ax.get_xaxis_transform(),
            clip_on=False,
            in_layout=False,
            label="New rows (off the scale)" if is_off_scale.any() else None,
        )
        (self.chosen_,) = ax.plot(
            sizes[chosen], training[chosen], "o", color=canvas.VERMILION, label="Chosen"
        )
        self.chosen_.set(markersize=10, markerfacecolor="none", markeredgewidth=1.5)
        ax.legend(loc="best", frameon=False, fontsize="small")
        canvas.set_formula_title(ax, front[chosen])
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _ceiling(training: Floats) -> float:
    known = training[np.isfinite(training)]
    return known.max() + HEADROOM * np.abs(known).max() if len(known) else np.inf
