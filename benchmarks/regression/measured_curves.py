"""Real single curves, each predicted at levels that the fit did not see."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

from .expressions import parse
from .fitting import Fit, Task
from .problems import Problem
from .results import Record

N_FOLDS = 6


@dataclass(frozen=True)
class CurveFold(Problem):
    """One fold of a table, or of its first group. The ranked levels go to the folds in turn."""

    path: Path
    group: str
    accepted: str
    fold: int

    @property
    def table(self) -> str:
        return self.path.name.removesuffix(".csv.gz")

    @property
    def name(self) -> str:
        return f"{self.table}/{self.fold}"

    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X, y, and which rows are held out."""
        frame = pd.read_csv(self.path)
        if self.group:
            labels = frame.pop(self.group)
            frame = frame[labels == labels[0]]
        rows = frame.to_numpy(float)
        ranks = np.unique(rows[:, 0], return_inverse=True)[1]
        return rows[:, :-1], rows[:, -1], ranks % N_FOLDS == self.fold

    def known_formula(self) -> sympy.Expr:
        return parse(self.accepted, ("x", "z"))

    def describe(self) -> Record:
        # A fold's `r2` is the table's if the other folds were perfect, so their losses add up.
        return {"table": self.table, "r2": -1.0}

    def pose(self, seconds: float | None, seed: int) -> Task:
        X, y, is_held_out = self._rows()
        return Task(X[~is_held_out], y[~is_held_out], seconds, seed)

    def score(self, fit: Fit, seed: int) -> Record:
        X, y, is_held_out = self._rows()
        if not is_held_out.any():
            return {"r2": 1.0}
        errors = (fit.model or fit).predict(X[is_held_out]) - y[is_held_out]
        with np.errstate(over="ignore"):
            r2 = 1 - np.sum(errors**2) / np.sum((y - y.mean()) ** 2)
        return {"r2": float(np.nan_to_num(r2, nan=-1.0))}


def load_curve_folds(data: Path) -> list[Problem]:
    folder = data / "real"
    with (folder / "INDEX.csv").open(newline="", encoding="utf-8") as index:
        return [
            CurveFold(folder / f"{row['name']}.csv.gz", row["group"], row["accepted"], fold)
            for row in csv.DictReader(index)
            if row["kind"] == "curve"
            for fold in range(N_FOLDS)
        ]
