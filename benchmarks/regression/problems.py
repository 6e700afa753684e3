"""The kinds of problem. Each poses a task, and scores the fit that a method returns."""

import re
import zlib
from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from sklearn.model_selection import train_test_split

from .equations import Equation
from .expressions import exact_text, parse, r2_score, size
from .fitting import Fit, Task
from .judge import judge
from .results import Record
from .tables import Table, read_rows

N_SPLITS = 3
N_SHORT_SPLITS = 10
_MAX_TRAINING_ROWS = 10_000
# A gross outlier's distance from the truth, in root mean squares of the target.
_OUTLIER_DISTANCE = (3, 10)


def named_rng(name: str, purpose: str, seed: int) -> np.random.Generator:
    """Return a stream that depends neither on the method nor on which other problems are run."""
    return np.random.default_rng([seed, zlib.crc32(f"{name} {purpose}".encode())])


class Problem(ABC):
    @abstractmethod
    def describe(self) -> Record:
        """Return the fields that need no fit, with the scores that a failed fit gets."""

    @abstractmethod
    def pose(self, seconds: float | None, seed: int) -> Task: ...

    @abstractmethod
    def score(self, fit: Fit, seed: int) -> Record: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    def known_formula(self) -> sympy.Expr | None:
        """The true or accepted formula, if there is one. Its real symbols are the columns."""
        return None


@dataclass(frozen=True)
class Recovery(Problem):
    """Find a known equation. `noise` is a share of the target's size, `outliers` of the rows."""

    equation: Equation
    noise: float = 0.0
    outliers: float = 0.0
    gives_units: bool = False

    @property
    def name(self) -> str:
        return self.equation.name

    def known_formula(self) -> sympy.Expr:
        return self.equation.truth

    def describe(self) -> Record:
        return {
            "truth": exact_text(self.equation.truth),
            "true_size": size(self.equation.truth),
            "n_inputs": len(self.equation.inputs),
            "r2": -1.0,
        }

    def pose(self, seconds: float | None, seed: int) -> Task:
        rng = named_rng(self.name, "training", seed)
        trajectory = self.equation.trajectory
        n_rows = self.equation.n_rows
        X, y = read_rows(trajectory) if trajectory else self.equation.draw(n_rows, rng)
        root_mean_square = np.hypot.reduce(y) / np.sqrt(len(y))
        errors = rng.normal(0, self.noise, len(y))
        gross = rng.choice(len(y), round(self.outliers * len(y)), replace=False)
        signs = rng.choice([-1, 1], len(gross))
        errors[gross] += signs * rng.uniform(*_OUTLIER_DISTANCE, len(gross))
        y = y + root_mean_square * errors
        return Task(X, y, seconds, seed, has_true_formula=True, knowledge=self._knowledge())

    def _knowledge(self) -> dict[str, Any]:
        knowledge: dict[str, Any] = {"loss": "huber"} if self.outliers else {}
        if self.gives_units:
            spans = enumerate(self.equation.inputs.values())
            knowledge["units"] = {f"x{column}": span.units for column, span in spans}
            knowledge["target_units"] = self.equation.units
        return knowledge

    def score(self, fit: Fit, seed: int) -> Record:
        if fit.formula is None:
            return {"failure": "gives no formula"}
        verdict = judge(fit.formula, self.equation, named_rng(self.name, "judging", seed))
        return {"r2": verdict.r2, "failure": verdict.failure}


@dataclass(frozen=True)
class Prediction(Problem):
    """Predict the unseen quarter of a table."""

    table: Table
    split: int
    n_splits: int = N_SPLITS

    @property
    def name(self) -> str:
        return f"{self.table.name}/{self.split}"

    def describe(self) -> Record:
        return {"table": self.table.name, "group": self.table.group, "r2": -1.0}

    def _split_rows(self, seed: int) -> list[np.ndarray]:
        state = self.n_splits * seed + self.split
        return train_test_split(*read_rows(self.table.path), test_size=0.25, random_state=state)

    def pose(self, seconds: float | None, seed: int) -> Task:
        X, _, y, _ = self._split_rows(seed)
        return Task(X[:_MAX_TRAINING_ROWS], y[:_MAX_TRAINING_ROWS], seconds, seed)

    def score(self, fit: Fit, seed: int) -> Record:
        _, X, _, y = self._split_rows(seed)
        return {"r2": r2_score(y, fit.predict(X))}


@dataclass(frozen=True)
class Rediscovery(Problem):
    """Fit all of a small table, for a reader to compare the formula with the accepted one."""

    table: Table

    @property
    def name(self) -> str:
        return self.table.name

    def known_formula(self) -> sympy.Expr:
        return parse(self.table.formula, self.table.columns())

    def describe(self) -> Record:
        return {"truth": self.table.formula, "columns": self.table.columns(), "r2": -1.0}

    def pose(self, seconds: float | None, seed: int) -> Task:
        return Task(*read_rows(self.table.path), seconds, seed)

    def score(self, fit: Fit, seed: int) -> Record:
        X, y = read_rows(self.table.path)
        return {"r2": r2_score(y, fit.predict(X))}


class CertifiedFit(Rediscovery):
    """Have on the front a formula within 1% of NIST's residual, with at most one more weight.

    `is_chosen` says that `formula_` is the certified form, told by its number of weights and its
    least-squares residual, or has fewer weights and no larger a residual.
    """

    def _certificate(self) -> tuple[str, int, float]:
        """Return the certified model, its number of weights and its residual sum of squares."""
        model, residual = re.findall(r"model (.+); certified RSS ([^;]+)", self.table.notes)[0]
        return model, len(set(re.findall(r"\bb\d+", model))), float(residual)

    def describe(self) -> Record:
        model, n_weights, _ = self._certificate()
        return super().describe() | {"truth": model, "true_weights": n_weights}

    def score(self, fit: Fit, seed: int) -> Record:
        X, y = read_rows(self.table.path)
        _, n_weights, certified = self._certificate()

        def residual_ratio(member: Any) -> float:
            with np.errstate(all="ignore"):
                ratio = np.sum((member.predict(X) - y) ** 2) / certified
            return float(np.nan_to_num(ratio, nan=np.finfo(float).max))

        scores = super().score(fit, seed)
        chosen = fit.model.formula_
        n_fewer = n_weights - len(chosen.weights)
        # Under another noise model, even the certified form has another residual.
        refitted = residual_ratio(copy(chosen).fit(X, y))
        is_certified = not n_fewer and abs(refitted - 1) < 1e-4
        scores["is_chosen"] = is_certified or (n_fewer > 0 and residual_ratio(chosen) <= 1)
        eligible = [
            member for member in fit.model.pareto_front_ if len(member.weights) <= n_weights + 1
        ]
        if not eligible:
            return scores | {"failure": "no front member has few enough weights"}
        best = min(eligible, key=residual_ratio)
        ratio = residual_ratio(best)
        return scores | {
            "member": exact_text(best.sympy()),
            "member_weights": len(best.weights),
            "residual_ratio": ratio,
            "failure": None if ratio <= 1.01 else f"residual is {ratio:.3g}x the certified one",
        }
