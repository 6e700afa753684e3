"""The problems: real tables in three folds, and known laws as log odds."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, d2_tweedie_score
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.regression.equations import load_equations

N_FOLDS = 3
LEAST_PREDICTION = 1e-3  # so that one row's probability or mean of zero does not decide a score
N_LABELS = 5000
LOG_ODDS_DEVIATION = 3.0


@dataclass(frozen=True)
class Fold:
    """Rows to fit, and held-out rows with what their predictions are scored against."""

    table: str
    number: int
    X: np.ndarray
    y: np.ndarray
    new_X: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Suite:
    """`scores` takes the truth and the predictions of all of a table's folds."""

    folds: Callable[[Path, int], Iterator[Fold]]
    scores: Callable[[np.ndarray, np.ndarray], dict[str, float]]


def _table_folds(kind: str, data: Path, seed: int) -> Iterator[Fold]:
    with (data / "real" / "INDEX.csv").open(newline="", encoding="utf-8") as index:
        names = [row["name"] for row in csv.DictReader(index) if row["kind"] == kind]
    splitter = StratifiedKFold if kind == "classes" else KFold
    for name in names:
        frame = pd.read_csv(data / "real" / f"{name}.csv.gz")
        y = frame.pop("target").to_numpy()
        y = np.unique(y, return_inverse=True)[1] if kind == "classes" else y
        X = pd.get_dummies(frame, drop_first=True).to_numpy(float)
        splits = splitter(N_FOLDS, shuffle=True, random_state=seed).split(X, y)
        for number, (train, test) in enumerate(splits):
            yield Fold(name, number, X[train], y[train], X[test], y[test])


def _law_folds(data: Path, seed: int) -> Iterator[Fold]:
    for position, equation in enumerate(load_equations(data, ("feynman",))):
        rng = np.random.default_rng([seed, position])
        X, values = equation.draw(2 * N_LABELS, rng)
        chances = expit(LOG_ODDS_DEVIATION * (values - values.mean()) / values.std())
        labels = (rng.random(N_LABELS) < chances[:N_LABELS]).astype(int)
        yield Fold(equation.name, 0, X[:N_LABELS], labels, X[N_LABELS:], chances[N_LABELS:])


def _class_scores(y: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    own = np.maximum(probabilities[np.arange(len(y)), y], LEAST_PREDICTION)
    accuracy = balanced_accuracy_score(y, probabilities.argmax(axis=1))
    return {"balanced accuracy": accuracy, "log loss": -np.log(own).mean()}


def _count_scores(y: np.ndarray, means: np.ndarray) -> dict[str, float]:
    return {"D2": max(d2_tweedie_score(y, np.maximum(means, LEAST_PREDICTION), power=1), 0)}


def _law_scores(chances: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    return {"error": np.sqrt(np.mean((probabilities[:, 1] - chances) ** 2))}


SUITES = {
    "classes": Suite(partial(_table_folds, "classes"), _class_scores),
    "counts": Suite(partial(_table_folds, "counts"), _count_scores),
    "odds": Suite(_law_folds, _law_scores),
}
