"""`FormulaFitDisplay`: the rows, the curve with its bands, the rivals and the residuals."""

from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skevo.kernels.instructions import Floats
from skevo.model.rounding import percentage
from skevo.model.tree import FormulaTree
from skevo.plotting import canvas
from skevo.plotting.section import Section
from skevo.utils.labels import LITERAL_TEXT, literal_legend

INCHES = (5.4, 4.6)
PANEL_HEIGHTS = (3.2, 1)
BAND_DEVIATIONS = 2
RIVAL_STYLES: tuple[dict[str, Any], ...] = (
    {"color": canvas.VERMILION, "linestyle": "--"},
    {"color": canvas.GREEN, "linestyle": "-."},
    {"color": canvas.PURPLE, "linestyle": ":"},
    {"color": canvas.ORANGE, "linestyle": (0, (6, 1.5, 1, 1.5, 1, 1.5))},
)
CROWDED_POINTS = 150
LEGEND_CHARACTERS, LABEL_CHARACTERS = 34, 40  # a line
LEGEND_LINES = 2  # an entry
MOST_HELD_NAMED = 3
MOST_NAMED_LEVELS = 6
LEVEL_COLOURS = (
    canvas.BLUE,
    canvas.VERMILION,
    canvas.GREEN,
    canvas.PURPLE,
    canvas.ORANGE,
    "#56B4E9",
)

# In multiples of the range of the rows:
MOST_REACH = 0.3  # how far curves and bands may widen the view
MOST_RESIDUAL_REACH = 0.75  # A few rows seldom fill their band.
MARGIN = 0.05
LEGEND_ROOM = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8)  # tried in turn, above the view
FAR = 1e3  # Beyond, values are cut off, since matplotlib's arithmetic would overflow.
LEAST_RANGE = 1e-12  # of the values' size; less is rounding, and is not magnified

Limits = tuple[float, float]


class FormulaFitDisplay:
    """The measurements and the chosen formula against one column, above the residuals.

    Two bands show how far to trust the curve and where new measurements should fall, and broken
    lines show the probable rivals. Create it with `from_estimator`.

    Attributes
    ----------
    line_, points_, residuals_ : matplotlib.lines.Line2D
        The curve, the measurements and their residuals; the last is None without its panel.
    rival_lines_, level_lines_ : list of matplotlib.lines.Line2D
        If the formula varies by level, the levels' curves replace `line_` and the rivals.
    band_, interval_ : matplotlib.collections.PolyCollection
        Two standard deviations of the curve, and the limits of a new measurement.
    ax_, residual_ax_ : matplotlib.axes.Axes
        The upper and the lower panel; the latter may be None.
    figure_ : matplotlib.figure.Figure
    """

    def __init__(self, section: Section) -> None:
        self.section = section

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        *,
        feature: str | int | None = None,
        sigma: ArrayLike | None = None,
        coverage: float = 0.95,
        xscale: str = "auto",
        max_rivals: int = 3,
        max_points: int = 1000,
        residuals: bool = True,
        ax: Any = None,
        **line_kw: Any,
    ) -> Self:
        """Plot a fitted `SymbolicRegressor` with these rows. Other arguments are those of `plot`.

        Parameters
        ----------
        estimator : SymbolicRegressor
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        feature : str or int, optional
            The name or position of the column to plot against; by default the first that the
            formula uses. The others are held at their medians, and the rows are adjusted to those.
        sigma : array-like of shape (n_samples,), optional
            The known errors of y, drawn as error bars.
        coverage : float, default=0.95
            The share of new measurements that the outer band should hold.
        xscale : {"auto", "linear", "log"}, default="auto"
            "auto" is logarithmic for log-spaced values. A logarithmic axis can also hold zero.
        max_rivals : int, default=3
            The most rivals to draw, of those with a probability of 5% or more.
        max_points : int, default=1000
            The most rows to draw. Of a longer table, a fixed random sample is drawn.
        """
        section = Section.of(
            estimator,
            X,
            y,
            feature=feature,
            sigma=sigma,
            coverage=coverage,
            xscale=xscale,
            max_rivals=max_rivals,
            max_points=max_points,
        )
        return cls(section).plot(ax, residuals=residuals, **line_kw)

    def plot(self, ax: Any = None, *, residuals: bool = True, **line_kw: Any) -> Self:
        """Draw on `ax`, or in a new figure. Keywords style the curve, and its colour the bands.

        Unless `residuals` is false, `ax` gives up its lower part to their panel.
        """
        ax = canvas.new_axes(INCHES if residuals else canvas.CURVE_INCHES) if ax is None else ax
        self.ax_, self.figure_ = ax, ax.figure
        self.residual_ax_ = _panel_below(ax) if residuals else None
        self.residuals_ = None
        self._set_up_x_axis(self.residual_ax_ or ax)
        self._draw_fit(line_kw)
        if residuals:
            self._draw_residuals()
        self._make_room_for(self._draw_legend())
        return self

    def _set_up_x_axis(self, ax: Any) -> None:
        section = self.section
        if section.xscale == "symlog":
            x = section.rows.x
            least = x[x > 0].min(initial=section.grid[-1])
            # Up to a whole decade, so that no tick lies in the linear stretch.
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.6)
        else:
            ax.set_xscale(section.xscale)
        ax.update_datalim([(section.grid[0], 0), (section.grid[-1], 0)], updatey=False)
        ax.set_xlabel(section.feature_name, **LITERAL_TEXT)

    def _draw_fit(self, line_kw: dict[str, Any]) -> None:
        ax, section = self.ax_, self.section
        grid, curve, rows = section.grid, section.curve, section.rows
        view = _view(self._extents(rows.y), [curve, *section.interval], rows.y, MOST_REACH)
        (self.line_,) = ax.plot(grid, _drawable(curve, view), color=canvas.BLUE, lw=1.8, zorder=3)
        self.line_.set(**{"label": _label(section.formula, is_in_title=True), **line_kw})
        self.interval_, self.band_ = self._draw_bands(ax, 0.0, view)
        self.rival_lines_ = self._draw_rivals(ax, 0.0, view)
        self.points_ = self._draw_rows(ax, rows.y)
        self.level_lines_ = self._draw_levels(view)
        _set_up_y_axis(ax, self._target_label(), view)
        canvas.set_formula_title(ax, section.formula)

    def _draw_residuals(self) -> None:
        ax, section = self.residual_ax_, self.section
        assert ax is not None
        residuals = self._extents(section.rows.residuals)
        bands = [limit - section.curve for limit in section.interval]
        view = _view(np.r_[residuals, -residuals], bands, section.rows.y, MOST_RESIDUAL_REACH)
        if section.groups:  # Each row is compared with its own level's curve.
            reach = BAND_DEVIATIONS * section.noise
            ax.fill_between(section.grid, -reach, reach, color=canvas.GREY, alpha=0.15, linewidth=0)
        else:
            self._draw_bands(ax, section.curve, view)
        self._draw_rivals(ax, section.curve, view)
        ax.axhline(0, color=self.line_.get_color(), lw=1)
        self.residuals_ = self._draw_rows(ax, section.rows.residuals)
        _set_up_y_axis(ax, "Residual", view)
        self.figure_.align_ylabels([each for each in (self.ax_, ax) if each.get_subplotspec()])

    def _draw_bands(self, ax: Any, baseline: Floats | float, view: Limits) -> tuple[Any, Any]:
        section = self.section

        def fill(limits: tuple[Floats, Floats], alpha: float, label: str) -> Any:
            lower, upper = (_drawable(each - baseline, view) for each in limits)
            style = {"color": self.line_.get_color(), "alpha": alpha, "linewidth": 0}
            band = ax.fill_between(section.grid, lower, upper, label=label, **style)
            band.set_visible(bool(np.isfinite(upper - lower).any()))
            return band

        reach = BAND_DEVIATIONS * section.deviations
        of_curve = section.curve - reach, section.curve + reach
        return (
            fill(section.interval, 0.12, f"{100 * section.coverage:g}% of new measurements"),
            fill(of_curve, 0.28, f"Curve ± {BAND_DEVIATIONS} standard deviations"),
        )

    def _draw_rivals(self, ax: Any, baseline: Floats | float, view: Limits) -> list[Any]:
        lines, section = [], self.section
        for (rival, values), style in zip(section.rivals, cycle(RIVAL_STYLES)):
            heights, label = _drawable(values - baseline, view), _label(rival)
            lines += ax.plot(section.grid, heights, lw=1.2, zorder=3.1, label=label, **style)
        return lines

    def _draw_levels(self, view: Limits) -> list[Any]:
        """A curve and a band for each, beside which those of a new level would only distract."""
        lines, ax, section = [], self.ax_, self.section
        for group, colour in zip(section.groups, _colours(len(section.groups)), strict=True):
            label = canvas.wrapped(group.label, LEGEND_CHARACTERS, 1)
            lines += ax.plot(section.grid, _drawable(group.curve, view), color=colour, label=label)
            reach = BAND_DEVIATIONS * group.deviations
            band = (_drawable(group.curve + side * reach, view) for side in (-1, 1))
            ax.fill_between(section.grid, *band, color=colour, alpha=0.2, linewidth=0)
        if lines:
            for artist in (self.line_, self.band_, self.interval_):
                artist.set_visible(False)
            self.line_.set_color(canvas.GREY)
        return lines

    def _draw_rows(self, ax: Any, heights: Floats) -> Any:
        rows = self.section.rows
        if rows.sigma is not None:
            ax.errorbar(rows.x, heights, rows.sigma, fmt="none", color=canvas.GREY, elinewidth=0.7)
        (points,) = ax.plot(rows.x, heights, "o", color="black", ms=4.2, mec="white", mew=0.4)
        points.set_zorder(4)
        if len(rows.x) > CROWDED_POINTS:  # They would hide the curve.
            points.set(markersize=2.2, markeredgewidth=0, alpha=0.45, zorder=2)
        groups, style = self.section.groups, {"ms": points.get_markersize(), "mew": 0, "zorder": 4}
        for group, colour in zip(groups, _colours(len(groups)), strict=True):
            ax.plot(rows.x[group.rows], heights[group.rows], "o", color=colour, **style)
        n_drawn = np.isfinite(heights).sum()
        share = f" ({n_drawn:,} of {rows.n_given:,})" if n_drawn < rows.n_given else ""
        points.set_label("Measurements" + share)
        return points

    def _draw_legend(self) -> Any:
        artists = [self.points_, self.line_, *self.rival_lines_, self.band_, self.interval_]
        artists += self.level_lines_ if len(self.level_lines_) <= MOST_NAMED_LEVELS else []
        shown = [each for each in artists if each.get_visible()]
        labels = [each.get_label() for each in shown]
        legend = literal_legend(
            self.ax_, shown, labels, loc="best", fontsize="small", labelspacing=0.35
        )
        legend.get_frame().set_linewidth(0.5)  # Unframed, its dot would pass for a measurement.
        return legend

    def _make_room_for(self, legend: Any) -> None:
        """Raise the upper limit until the legend covers neither rows nor curve, if that helps."""
        ax = self.ax_
        ax.autoscale_view(scaley=False)
        low, high = ax.get_ylim()
        drawn = np.vstack(
            [each.get_xydata() for each in (self.points_, self.line_, *self.level_lines_)]
        )
        for room in LEGEND_ROOM:
            ax.set_ylim(low, high + room * (high - low))
            if not legend.get_window_extent().count_contains(ax.transData.transform(drawn)):
                return
        ax.set_ylim(low, high)

    def _extents(self, heights: Floats) -> Floats:
        sigma = self.section.rows.sigma
        return heights if sigma is None else np.r_[heights - sigma, heights + sigma]

    def _target_label(self) -> str:
        name, held = self.section.target_name, self.section.held
        if not held:
            return name
        values = ", ".join(f"{column} = {value:.15g}" for column, value in held.items())
        if len(held) > MOST_HELD_NAMED or len(values) > LABEL_CHARACTERS:
            values = "the other columns' medians"
        gap = " " if len(name + values) < LABEL_CHARACTERS // 2 else "\n"
        return f"{name},{gap}adjusted to {values}"


def _label(formula: FormulaTree, is_in_title: bool = False) -> str:
    if formula.name:
        words = formula.name[0].upper() + formula.name[1:]
    elif is_in_title:
        words = "Guess" if formula.is_guess else "Formula"
    else:
        words = ("Guess: " if formula.is_guess else "") + str(formula)
    words = canvas.wrapped(words, LEGEND_CHARACTERS, LEGEND_LINES)
    return f"{words} ({percentage(formula.probability)})" if formula.probability else words


def _colours(count: int) -> list[str]:
    return [*islice(cycle(LEVEL_COLOURS), count)]


def _panel_below(ax: Any) -> Any:
    if place := ax.get_subplotspec():
        upper, lower = place.subgridspec(2, 1, height_ratios=PANEL_HEIGHTS, hspace=0.06)
        ax.set_subplotspec(upper)
        panel = ax.figure.add_subplot(lower, sharex=ax)
    else:  # Axes that were placed by hand have no cell to divide.
        box, share = ax.get_position(), PANEL_HEIGHTS[1] / sum(PANEL_HEIGHTS)
        lower, _, upper = box.splity(share, share + 0.03)
        ax.set_position(upper)
        panel = ax.figure.add_axes(lower.bounds, sharex=ax)
    ax.tick_params(axis="x", which="both", labelbottom=False)
    ax.xaxis.offsetText.set_visible(False)
    return panel


def _set_up_y_axis(ax: Any, label: str, view: Limits) -> None:
    ax.set_ylim(view)
    ax.set_ylabel(label, **LITERAL_TEXT)
    ax.spines[["top", "right"]].set_visible(False)


def _view(heights: Floats, curves: list[Floats], measured: Floats, most_reach: float) -> Limits:
    """Limits that hold all `heights`, and the curves as far as these stay near them."""
    heights = heights[np.isfinite(heights)] if np.isfinite(heights).any() else np.zeros(1)
    low, high, size = heights.min(), heights.max(), np.abs(np.nan_to_num(measured)).max() or 1.0
    if high - low < LEAST_RANGE * size:
        low, high = low - MARGIN * size, high + MARGIN * size
    values, reach = np.concatenate(curves), most_reach * (high - low)
    near = np.clip(values[np.isfinite(values)], low - reach, high + reach)
    low, high = near.min(initial=low), near.max(initial=high)
    return low - MARGIN * (high - low), high + MARGIN * (high - low)


def _drawable(values: Floats, view: Limits) -> Floats:
    """With gaps where the values are infinite, or leap across the whole view, as at a pole."""
    low, high = view
    sides = (values > high).astype(int) - (values < low)
    is_gap = np.isinf(values) | np.r_[False, sides[1:] * sides[:-1] < 0]
    far = FAR * (high - low)
    return np.where(is_gap, np.nan, np.clip(values, low - far, high + far))
