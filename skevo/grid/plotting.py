"""Pictures of a grid and of its search. Matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skevo.grid.board import EMPTY
from skevo.utils.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# On a larger grid, lines between the cells would hide the cells.
MAX_RULED_SIDE = 40
# A longer legend would be taller than the figure.
MAX_LEGEND_ENTRIES = 20
# Two colours closer than this in RGB are easily taken for each other.
MIN_COLOR_DISTANCE = 0.3


def plot_grid(grid: np.ndarray, title: str, ax: "Axes | None") -> "Axes":
    ax = _axes(ax)
    # Sorted, so that a label keeps its colour from one arrangement to the next.
    labels = sorted(set(grid.flat) - {None}, key=_sort_key)
    named = {label: color for label in labels if (color := _named_color(label))}
    others = [label for label in labels if label not in named]
    colors = named | dict(zip(others, _spare_colors(len(others), [*named.values()]), strict=True))
    codes = {label: code for code, label in enumerate(colors)}
    swatches = np.array([*colors.values(), (0, 0, 0, 0)])  # `EMPTY` indexes the clear one.
    image = swatches[[[codes.get(label, EMPTY) for label in row] for row in grid]]
    ax.imshow(image, interpolation="nearest")
    ax.set_title(title)
    _rule(ax, grid.shape)
    if others and len(labels) <= MAX_LEGEND_ENTRIES:
        _add_legend(ax, {label: colors[label] for label in labels})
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


def _named_color(label: object) -> tuple[float, ...] | None:
    """The colour of "red" or "#ff0000", but not of "B", "C1" or "0.5": those are likelier names."""
    colors = import_extra("matplotlib.colors", "plot")
    if not isinstance(label, str):
        return None
    is_name = label.lower() in colors.CSS4_COLORS or label.startswith(("#", "tab:", "xkcd:"))
    return colors.to_rgba(label) if is_name and colors.is_color_like(label) else None


def _spare_colors(n_colors: int, taken: list[tuple[float, ...]]) -> list[tuple[float, ...]]:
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


def _rule(ax: "Axes", shape: tuple[int, ...]) -> None:
    ax.set(xticks=[], yticks=[])
    if max(shape) <= MAX_RULED_SIDE:
        ax.set_yticks(np.arange(1, shape[0]) - 0.5, minor=True)
        ax.set_xticks(np.arange(1, shape[1]) - 0.5, minor=True)
        ax.grid(which="minor", color="white", linewidth=1)
        ax.tick_params(which="minor", length=0)


def _add_legend(ax: "Axes", colors: dict[object, tuple[float, ...]]) -> None:
    patches = import_extra("matplotlib.patches", "plot")
    handles = [patches.Patch(facecolor=color) for color in colors.values()]
    # The texts are set afterwards: a legend may drop labels that begin with an underscore.
    legend = ax.legend(
        handles, [""] * len(colors), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(legend.get_texts(), colors, strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)


def _plain(text: str | None) -> str | None:
    """`text` with no dollar sign left to start a formula."""
    return text and text.replace("$", r"\$")
