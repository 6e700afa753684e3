"""`FormulaTreeDisplay`: a formula's vertices as a tree."""

from typing import Any, Self

from skevo.expression.io import text
from skevo.expression.vertex import FormulaVertex, index_of
from skevo.model.tree import FormulaTree
from skevo.plotting import canvas
from skevo.plotting.tree_layout import Subtree, lay_out
from skevo.utils.labels import LITERAL_TEXT

POINTS_PER_INCH = 72
FONT_POINTS = 11.0
# Lengths are in units of the font's size, so that the picture scales as a whole.
LEVEL_HEIGHT = 3.2
BOX_REACH = 0.8  # up and down from its centre; edges end there, so that none crosses a box
PADDING = 0.35
GAP = 0.7

FILLS = {"o": "white", "x": "#CCE3F0", "w": "#F9DFC8", "c": "#E6E6E6"}
SIGNS = {
    "add": "+",
    "sub": "\N{MINUS SIGN}",
    "mul": "\N{MULTIPLICATION SIGN}",
    "div": "\N{DIVISION SIGN}",
}


class FormulaTreeDisplay:
    """A formula as a tree: inputs are blue, weights orange and constants grey.

    Parameters
    ----------
    formula : FormulaTree

    Attributes
    ----------
    labels_ : list of matplotlib.text.Text
        One a vertex, in the order of ``formula.base.walk()``.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure
    """

    def __init__(self, formula: FormulaTree) -> None:
        self.formula = formula

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        index: int | None = None,
        ax: Any = None,
        precision: int | None = None,
    ) -> Self:
        """Plot a fitted `SymbolicRegressor`'s chosen formula, or its front's member at `index`."""
        front = canvas.fitted_attribute(estimator, "pareto_front_")
        formula = front[front.chosen if index is None else index]
        return cls.from_formula(formula, ax=ax, precision=precision)

    @classmethod
    def from_formula(
        cls, formula: FormulaTree, *, ax: Any = None, precision: int | None = None
    ) -> Self:
        """Plot any formula. The other arguments are those of `plot`."""
        return cls(formula).plot(ax, precision=precision)

    def plot(self, ax: Any = None, *, precision: int | None = None) -> Self:
        """Draw the tree, with the digits that keep the fit, or `precision` of each weight.

        A new figure takes the tree's size. On a given `ax`, the tree shrinks to fit.
        """
        root = self.formula.shown(precision)
        labels = {each: self._label(each) for each in root.walk()}
        tree = lay_out(root, lambda each: _width(labels[each]) + 2 * PADDING + GAP)
        left, right = min(edge for edge, _ in tree.outline), max(edge for _, edge in tree.outline)
        width, height = right - left, len(tree.outline) * LEVEL_HEIGHT
        if ax is None:
            inches = FONT_POINTS / POINTS_PER_INCH
            ax = canvas.new_axes((width * inches, height * inches))
            ax.set_position((0, 0, 1, 1))
        room = ax.get_window_extent().size * POINTS_PER_INCH / ax.figure.dpi
        points = min(FONT_POINTS, room[0] / width, room[1] / height)

        self.ax_, self.figure_ = ax, ax.figure
        self.labels_: list[Any] = []
        self._draw(tree, -(left + right) / 2, (height - LEVEL_HEIGHT) / 2, labels, points)
        x_reach, y_reach = room / points / 2
        ax.set(xlim=(-x_reach, x_reach), ylim=(-y_reach, y_reach))
        ax.set_axis_off()
        return self

    def _draw(
        self, tree: Subtree, x: float, y: float, labels: dict[FormulaVertex, str], points: float
    ) -> None:
        stroke = {"color": canvas.GREY, "linewidth": 0.08 * points}
        label = self.ax_.text(x, y, labels[tree.vertex], size=points, **LITERAL_TEXT)
        label.set(ha="center", va="center", in_layout=False)
        label.set_bbox({"boxstyle": f"round,pad={PADDING}", **stroke})
        label.get_bbox_patch().set_facecolor(FILLS[tree.vertex.typeval])
        self.labels_.append(label)
        for shift, child in tree.children:
            self.ax_.plot([x, x + shift], [y - BOX_REACH, y - LEVEL_HEIGHT + BOX_REACH], **stroke)
            self._draw(child, x + shift, y - LEVEL_HEIGHT, labels, points)

    def _label(self, vertex: FormulaVertex) -> str:
        names = self.formula.feature_names
        if vertex.func:
            return SIGNS.get(vertex.func.name, vertex.func.name)
        if vertex.typeval == "x":
            return names[index_of(vertex)]
        if vertex.typeval == "w" and vertex.indexval in self.formula.record.varying_weights:
            return self.formula.weight_names[index_of(vertex)]
        return text.to_short_text(vertex, names).replace("-", SIGNS["sub"])


def _width(label: str) -> float:
    font = canvas.matplotlib("font_manager").FontProperties(size=FONT_POINTS)
    measure = canvas.matplotlib("textpath").text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in label.split("\n")) / FONT_POINTS
