"""The tables in the data folder. Each is a compressed CSV file with the target last."""

import csv
import gzip
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Table:
    name: str
    group: str
    path: Path
    formula: str
    notes: str
    n_rows: int

    def columns(self) -> list[str]:
        with gzip.open(self.path, "rt") as lines:
            return next(csv.reader(lines))[:-1]


def load_tables(data: Path, *groups: str) -> list[Table]:
    folder = data / "tables"
    with (folder / "INDEX.csv").open(newline="", encoding="utf-8") as index:
        return [
            Table(
                row["name"],
                row["group"],
                folder / f"{row['name']}.csv.gz",
                row["formula"],
                row["notes"],
                int(row["rows"]),
            )
            for row in csv.DictReader(index)
            if row["group"] in groups
        ]


@lru_cache(maxsize=1)
def read_rows(path: Path) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    return rows[:, :-1], rows[:, -1]
