"""A record of the search whose size does not grow with its length."""

import numpy as np
from scipy.optimize import OptimizeResult

# More than a plot can show.
CAPACITY = 2000

Row = tuple[int, float, float, float]


class History:
    """Keeps every row until it is full; then every second one, every fourth, and so on."""

    def __init__(self) -> None:
        self.count = 0
        self._stride = 1
        self._rows: list[Row] = []
        self._latest: Row | None = None

    def add(self, nfev: int, accepted: float, best: float, temperature: float) -> None:
        self._latest = (nfev, accepted, best, temperature)
        if self.count % self._stride == 0:
            self._rows.append(self._latest)
            if len(self._rows) == CAPACITY:
                self._rows, self._stride = self._rows[::2], 2 * self._stride
        self.count += 1

    def export(self, nfev: int, best: float) -> OptimizeResult:
        """The columns, closed by a row for the search's end."""
        _, accepted, _, temperature = self._latest or (nfev, best, best, 0.0)
        columns = zip(*self._rows, (nfev, accepted, best, temperature), strict=True)
        names = ("nfev", "accepted", "best", "temperature")
        return OptimizeResult(zip(names, map(np.array, columns), strict=True))
