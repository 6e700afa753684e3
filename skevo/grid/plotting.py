"""Pictures of a grid and of its search. Matplotlib is imported only when one is drawn."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import pdist

from skevo.grid.board import EMPTY
from skevo.grid.names import column_name, label_text, row_name
from skevo.utils.extras import import_extra
from skevo.utils.labels import LITERAL_TEXT, literal_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# On a larger grid, lines between the cells would hide the cells.
MAX_RULED_SIDE = 48
# Matplotlib takes about a millisecond to draw each text.
MAX_MARKED_CELLS = 10_000
# More colours than this cannot be matched to a legend by eye.
MAX_LEGEND_COLORS = 20
# Two colours closer than this in RGB are easily taken for each other.
MIN_COLOR_DISTANCE = 0.3
# In points: the least that is easy to read, and the most that a cell needs.
FONT_SIZES = (6, 10)
# In inches: a new figure grows this far to hold whole labels, and this far to hold their numbers.
MAX_SIDE_FOR_LABELS, MAX_SIDE = 14, 40
POINTS_PER_INCH = 72
# How bright red, green and blue look.
LUMA = (0.299, 0.587, 0.114)

Color = tuple[float, ...]


def plot_grid(grid: np.ndarray, title: str, ax: "Axes | None") -> "Axes":
    may_resize, ax = ax is None, _axes(ax)
    # Sorted, so that a label keeps its colour from one arrangement to the next.
    labels = sorted(set(grid.ravel().tolist()) - {None}, key=_sort_key)
    index = {label: code for code, label in enumerate(labels)}
    codes = np.array([[index.get(label, EMPTY) for label in row] for row in grid.tolist()])
    colors, names = _choose_colors(labels), _name_labels(labels)
    swatches = np.array([*colors, (0, 0, 0, 0)])  # `EMPTY` indexes the clear one.
    ax.imshow(swatches[codes], interpolation="nearest")
    ax.set_title(title)

    all_named, few = all(map(_named_color, labels)), len(labels) <= MAX_LEGEND_COLORS
    distinct = few and bool((pdist(swatches[:EMPTY]) > MIN_COLOR_DISTANCE).all())
    colors_suffice = distinct and (all_named or max(grid.shape) > MAX_RULED_SIDE)
    # The side of a cell, in points.
    figure: Any = ax.figure
    cell = min(np.divide(ax.bbox.size[::-1], grid.shape)) * POINTS_PER_INCH / figure.dpi
    numbered = False
    if not colors_suffice and grid.size <= MAX_MARKED_CELLS:
        per_inch = POINTS_PER_INCH / max(grid.shape) * may_resize
        numbers = [str(number + 1) for number in range(len(names))]
        room = max(cell, MAX_SIDE_FOR_LABELS * per_inch) / FONT_SIZES[0]
        numbered = _ems(names) > room and max(map(len, names)) > len(numbers[-1])
        marks = numbers if numbered else names
        ems = _ems(marks)
        cell = max(cell, min(ems * FONT_SIZES[0], MAX_SIDE * per_inch))
        _mark_cells(ax, codes, marks, colors, min(cell / ems, FONT_SIZES[1]))
    if numbered:
        names = [f"{number}: {name}" for number, name in zip(numbers, names, strict=True)]
    if numbered or (few and not all_named):
        _add_legend(ax, names, colors, cell * len(grid))
    _add_coordinates(ax, grid.shape, cell)
    if may_resize:
        _fit_figure(ax, np.multiply(grid.shape[::-1], cell / POINTS_PER_INCH))
    return ax


def plot_history(history: np.ndarray, label: str | None, ax: "Axes | None") -> "Axes":
    ax = _axes(ax)
    generations = np.arange(1, len(history) + 1)
    ax.step(generations, history, where="post", marker="o", markevery=[-1], label=_plain(label))
    ax.set(xlabel="Generation", ylabel="Best fitness")
    return ax


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot").subplots(layout="compressed")[1]


def _sort_key(label: Any) -> tuple[bool, Any]:
    is_text = isinstance(label, str | bytes)
    return is_text, str(label) if is_text else label


def _named_color(label: object) -> Color | None:
    """The colour of "red" or "#ff0000", but not of "B", "C1" or "0.5": those are likelier names."""
    colors = import_extra("matplotlib.colors", "plot")
    if not isinstance(label, str):
        return None
    is_name = label.lower() in colors.CSS4_COLORS or label.startswith(("#", "tab:", "xkcd:"))
    return colors.to_rgba(label) if is_name and colors.is_color_like(label) else None


def _spare_colors(n_colors: int, taken: list[Color]) -> list[Color]:
    colormaps = import_extra("matplotlib", "plot").colormaps
    strong_then_pale = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    spare = [
        color
        for color in strong_then_pale
        if all(np.linalg.norm(color - other) > MIN_COLOR_DISTANCE for other in taken)
    ]
    if n_colors > len(spare):
        spare = colormaps["turbo"](np.linspace(0, 1, n_colors))
    return [tuple(color) for color in spare[:n_colors]]


def _choose_colors(labels: list[Any]) -> list[Color]:
    named = [_named_color(label) for label in labels]
    spare = iter(_spare_colors(named.count(None), [color for color in named if color]))
    return [color or next(spare) for color in named]


def _name_labels(labels: list[Any]) -> list[str]:
    """A different text for each label, even for 1 and "1"."""
    names = [label_text(label) for label in labels]
    return names if len(set(names)) == len(names) else [repr(label) for label in labels]


def _ems(texts: list[str]) -> float:
    """The side of a square that holds any of `texts` with a margin, in font sizes."""
    measure = import_extra("matplotlib.textpath", "plot").text_to_path
    font = import_extra("matplotlib.font_manager", "plot").FontProperties(size=1)
    widest = max(measure.get_text_width_height_descent(text, font, False)[0] for text in texts)
    return float(max(widest, 1) + 0.6)


def _mark_cells(
    ax: "Axes", codes: np.ndarray, marks: list[str], colors: list[Color], size: float
) -> None:
    darkness = np.array([alpha * (1 - np.dot(rgb, LUMA)) for *rgb, alpha in colors])
    style: dict[str, Any] = {"ha": "center", "va": "center", "clip_on": True, "in_layout": False}
    for (row, column), code in np.ndenumerate(codes):
        if code != EMPTY:
            ink = "white" if darkness[code] > 0.5 else "black"
            ax.text(column, row, marks[code], color=ink, size=size, **style, **LITERAL_TEXT)


def _add_coordinates(ax: "Axes", shape: tuple[int, ...], cell: float) -> None:
    """Name every row and column, or every few where the names would overlap."""
    for axis, length, name in [(ax.yaxis, shape[0], row_name), (ax.xaxis, shape[1], column_name)]:
        ems = _ems([name(length - 1) if axis is ax.xaxis else "A"])
        step = math.ceil(round(ems * FONT_SIZES[0] / cell, 1)) or 1
        ticks = range(0, length, step)
        axis.set_ticks(ticks, [name(tick) for tick in ticks])
        axis.set_tick_params(length=0, labelsize=min(step * cell / ems, FONT_SIZES[1]))
        if max(shape) <= MAX_RULED_SIDE:
            axis.set_ticks(np.arange(1, length) - 0.5, minor=True)
            axis.grid(which="minor", color="white", linewidth=1)
    ax.tick_params(which="minor", length=0)
    ax.xaxis.tick_top()


def _add_legend(ax: "Axes", names: list[str], colors: list[Color], height: float) -> None:
    """In as many columns as fit beside a grid `height` points tall."""
    patches = import_extra("matplotlib.patches", "plot")
    size = FONT_SIZES[len(names) <= MAX_LEGEND_COLORS]
    n_rows = max(height // (1.5 * size), MAX_LEGEND_COLORS)  # Rows are half a line apart.
    literal_legend(
        ax,
        [patches.Patch(facecolor=color) for color in colors],
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=size,
        ncols=math.ceil(len(names) / n_rows),
    )


def _fit_figure(ax: "Axes", inches: np.ndarray) -> None:
    """Size the figure for a grid of so many `inches`, with its coordinates, title and legend."""
    figure: Any = ax.figure
    legend = ax.get_legend()
    beside = legend.get_window_extent().size / figure.dpi if legend else (0, 0)
    margin = 0.8
    figure.set_size_inches(inches[0] + beside[0] + margin, max(inches[1], beside[1]) + margin)


def _plain(text: str | None) -> str | None:
    """`text` with no dollar sign left to start a formula."""
    return text and text.replace("$", r"\$")
