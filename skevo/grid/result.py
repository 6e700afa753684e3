"""What `ColorGridGA.arrange` returns."""

import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from skevo.grid.names import label_text, well_name
from skevo.grid.plotting import plot_grid, plot_history
from skevo.utils.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

# Of a larger grid only the corners are printed, as NumPy does.
MAX_PRINTED_SIDE = 32
PRINTED_EDGE = 6


@dataclass(frozen=True, eq=False, repr=False)
class GridResult:
    """An arranged grid, and how the search reached it.

    Attributes
    ----------
    grid : ndarray of shape (n_rows, n_columns)
        The labels. Empty cells, if there are any, are None and make the dtype ``object``.
    fitness : float
        The share of neighbour pairs that are equal (``goal="group"``) or unequal
        (``goal="scatter"``), from 0 to 1. A grid without neighbours has fitness 1.
    equal_pairs : int
        The pairs of neighbours that have the same label.
    total_pairs : int
        All pairs of neighbours. An empty cell is in none.
    history : ndarray of shape (n_iter,)
        The best fitness so far, after each generation. It never falls.
    n_iter : int
        The generations run, counting the first population.
    stop_reason : str
        ``"target"`` (``target_fitness``, or a bound that proves the grid optimal),
        ``"stalled"``, ``"max_iter"`` or ``"max_time"``.
    """

    grid: np.ndarray
    fitness: float
    equal_pairs: int
    total_pairs: int
    history: np.ndarray
    n_iter: int
    stop_reason: str

    def __repr__(self) -> str:
        height, width = self.grid.shape
        return (
            f"{height}x{width} grid, fitness {self.fitness:.4f}: {self.equal_pairs} of "
            f"{self.total_pairs} neighbour pairs are equal\n{_format_grid(self.grid)}"
        )

    def to_frame(self) -> "DataFrame":
        """List the cells, in row order.

        Returns
        -------
        frame : pandas.DataFrame
            ``row`` and ``column`` count from 0, as in ``grid`` and ``fixed``. ``well`` is the
            name on a plate, such as "B7". ``label`` is None for an empty cell.
        """
        pd = import_extra("pandas", "pandas")
        frame = pd.DataFrame(np.ndindex(self.grid.shape), columns=["row", "column"])
        frame["well"] = [well_name(*cell) for cell in np.ndindex(self.grid.shape)]
        # Left to infer a dtype, pandas may turn None into NaN.
        is_numeric = self.grid.dtype.kind in "biuf"
        frame["label"] = pd.Series(self.grid.flatten(), dtype=None if is_numeric else object)
        return frame

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the grid, with the coordinates of a plate.

        Labels that name colours are drawn in them. Other labels are also written in their cells,
        or numbered there and named in the legend if they are too long.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure that is large enough to read.

        Returns
        -------
        ax : matplotlib.axes.Axes
        """
        return plot_grid(self.grid, f"Fitness {self.fitness:.3f}", ax)

    def plot_history(self, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
        """Draw the best fitness against the generation.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.
        label : str, default=None
            The curve's name in a legend.

        Returns
        -------
        ax : matplotlib.axes.Axes
        """
        return plot_history(self.history, label, ax)


def _format_grid(grid: np.ndarray) -> str:
    for axis in (0, 1):
        if grid.shape[axis] > MAX_PRINTED_SIDE:
            corners = grid.take(np.r_[:PRINTED_EDGE, -PRINTED_EDGE:0], axis).astype(object)
            grid = np.insert(corners, PRINTED_EDGE, "...", axis)
    rows = [[label_text(label) for label in row] for row in grid]
    width = max(_screen_width(text) for row in rows for text in row)
    return "\n".join(
        " ".join(text + " " * (width - _screen_width(text)) for text in row).rstrip()
        for row in rows
    )


def _screen_width(text: str) -> int:
    """Terminal columns: two for a wide character, as in Chinese, and none for an accent."""
    spacing = (char for char in text if unicodedata.category(char) != "Mn")
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)
