"""What the displays share: colours, new axes, a formula as a title, and an axis of losses."""

import math
import textwrap
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skevo.kernels.instructions import Floats
from skevo.model.tree import FormulaTree
from skevo.utils.extras import import_extra
from skevo.utils.labels import LITERAL_TEXT

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#777777"
GREEN, PURPLE, ORANGE = "#009E73", "#CC79A7", "#E69F00"
CURVE_INCHES = (5.0, 3.4)

TITLE_CHARACTERS = 52  # a line
TITLE_LINES = 3

ROUNDING_LOSS = 1e-24  # as a share of the largest loss
LEAST_LOGARITHMIC_RATIO = 10
MOST_DECADE_TICKS = 7


def matplotlib(module: str) -> ModuleType:
    return import_extra(f"matplotlib.{module}", "plot")


def new_axes(inches: tuple[float, float]) -> Any:
    return matplotlib("pyplot").subplots(figsize=inches, layout="constrained")[1]


def fitted_attribute(estimator: Any, name: str) -> Any:
    check_is_fitted(estimator)
    if not hasattr(estimator, name):
        raise TypeError(
            f"Expected a SymbolicRegressor, but {type(estimator).__name__} has no {name}."
        )
    return getattr(estimator, name)


def wrapped(text: str, characters: int, lines: int) -> str:
    return textwrap.fill(
        text, characters, max_lines=lines, placeholder=" …", break_on_hyphens=False
    )


def set_formula_title(ax: Any, formula: FormulaTree) -> None:
    title = wrapped(str(formula), TITLE_CHARACTERS, TITLE_LINES)
    ax.set_title(title, fontsize="medium", **LITERAL_TEXT)


def set_up_curve_axes(ax: Any, xlabel: str, losses: ArrayLike) -> Floats:
    """Label `ax` for losses against a count, and return the height at which to draw each loss."""
    ax.set(xlabel=xlabel, ylabel="Loss")
    ax.spines[["top", "right"]].set_visible(False)
    use_whole_ticks(ax.xaxis)
    heights = np.array(losses, np.float64)
    heights[~np.isfinite(heights)] = np.nan
    known = heights[~np.isnan(heights)]
    if not known.any() or known.min() < 0:  # A user's loss may be negative.
        return heights
    if known.max() > LEAST_LOGARITHMIC_RATIO * known.min():
        ax.set_yscale("log")
    is_exact = heights <= ROUNDING_LOSS * known.max()
    if is_exact.any():
        heights[is_exact] = _add_floor(ax, np.nanmin(heights[~is_exact]), known.max())
    return heights


def use_whole_ticks(axis: Any) -> None:
    locator = matplotlib("ticker").MaxNLocator(7, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    axis.set_major_locator(locator)


def _add_floor(ax: Any, smallest: float, largest: float) -> float:
    """A logarithmic axis has no zero, so exact fits get a line of their own below the rest."""
    low, high = math.floor(math.log10(smallest)), math.ceil(math.log10(largest))
    stride = max(1, math.ceil((high - low) / MOST_DECADE_TICKS))
    decades, floor = range(low, high + 1, stride), 10.0 ** (low - stride)
    labels = ["≈ 0", *(rf"$\mathdefault{{10^{{{decade}}}}}$" for decade in decades)]
    ax.set_yticks([floor, *(10.0**decade for decade in decades)], labels)
    ax.set_yticks([], minor=True)
    if len(decades) == 2:  # One tick alone would give no scale.
        ax.update_datalim([(0, 10.0**high)], updatex=False)
    ax.axhline(floor, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    return floor
