"""Stored results: a file for each run, with a line of JSON for each problem."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

Record = dict[str, Any]


@dataclass(frozen=True, order=True)
class Run:
    """One method on one suite, with one time limit, 0 for none, and one seed."""

    folder: Path
    suite: str
    method: str
    seconds: float
    seed: int

    @classmethod
    def find_all(cls, folder: Path, suite: str, seed: int) -> list[Self]:
        names = (path.stem.split("_") for path in (folder / suite).glob(f"*s_seed{seed}.jsonl"))
        return sorted(
            cls(folder, suite, "_".join(method), float(seconds.removesuffix("s")), seed)
            for *method, seconds, _ in names
        )

    @property
    def path(self) -> Path:
        return self.folder / self.suite / f"{self.method}_{self.seconds:g}s_seed{self.seed}.jsonl"

    def __str__(self) -> str:
        return f"{self.method}, {self.seconds:g} s" if self.seconds else self.method

    def read(self) -> dict[str, Record]:
        """Return the records by problem. A later line replaces an earlier one."""
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {record["name"]: record for record in map(json.loads, lines)}

    def add(self, record: Record) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def forget(self, names: Iterable[str]) -> None:
        records = self.read()
        for name in names:
            records.pop(name, None)
        self.path.unlink(missing_ok=True)
        for record in records.values():
            self.add(record)


Results = dict[Run, list[Record]]


def pooled(results: Results) -> Results:
    """One run for all of a method's seeds. Each record notes its own."""
    merged: Results = {}
    for run, records in results.items():
        noted = [record | {"seed": run.seed} for record in records]
        merged.setdefault(replace(run, seed=0), []).extend(noted)
    return merged
