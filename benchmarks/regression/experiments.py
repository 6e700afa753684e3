"""Small simulated experiments: textbook laws on a few noisy rows, judged beside an oracle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from .equations import Equation, Range
from .expressions import evaluate, exact_text, size
from .fitting import Fit, Task
from .judge import judge, refitted_floats
from .problems import Problem, named_rng
from .results import Record

N_RIVALS = 5
_N_TEST_ROWS = 400
_LEAST_ERROR_BEYOND = 1e-3  # of the range of y


@dataclass(frozen=True)
class Design:
    """The noise is `constant` times the range of y, plus `growing` times |y|."""

    name: str
    n_levels: int
    n_replicates: int
    constant: float
    growing: float = 0.0


DESIGNS = (
    Design("single", 12, 1, 0.01),
    Design("replicated", 10, 3, 0.03),
    Design("proportional", 24, 1, 0.04 * 0.02, 0.04),
)


def load_curves(data: Path) -> list[Equation]:
    curves = []
    for line in (data / "curves.txt").read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            name, text, variables = (part.strip() for part in line.split("|"))
            spans = (variable.split(":") for variable in variables.split())
            inputs = {n: Range(float(low), float(high), *scale) for n, low, high, *scale in spans}
            curves.append(Equation(name, text, inputs))
    return curves


@dataclass(frozen=True)
class Experiment(Problem):
    equation: Equation
    design: Design

    @property
    def name(self) -> str:
        return f"{self.equation.name}/{self.design.name}"

    def known_formula(self) -> sympy.Expr:
        return self.equation.truth

    def describe(self) -> Record:
        truth = self.equation.truth
        return {"truth": exact_text(truth), "true_size": size(truth), "r2": -1.0}

    def pose(self, seconds: float | None, seed: int) -> Task:
        X, y, _ = self.measure(seed)
        # An Operon user would choose among noisy fits as for a table.
        return Task(X, y, seconds, seed, has_true_formula=False)

    def measure(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, their noisy values, and the deviation of each one's noise."""
        rng, spans = named_rng(self.name, "training", seed), self.equation.inputs.values()
        n_levels = self.design.n_levels * len(spans)
        levels = np.column_stack([rng.permutation(spaced(span, n_levels)) for span in spans])
        X = np.repeat(levels, self.design.n_replicates, axis=0)
        clean = evaluate(self.equation.truth, X)
        sigma = self.design.constant * np.ptp(clean) + self.design.growing * np.abs(clean)
        return X, clean + rng.normal(0, sigma), sigma

    def score(self, fit: Fit, seed: int) -> Record:
        truth, (X, y, sigma) = self.equation.truth, self.measure(seed)
        oracle = refitted_floats(truth, X, y, sigma)
        verdict = judge(fit.formula, self.equation, named_rng(self.name, "judging", seed))
        record: Record = {"r2": verdict.r2, "failure": verdict.failure}
        least_beyond = _LEAST_ERROR_BEYOND * np.ptp(evaluate(truth, X))
        for region, floor in (("inside", 0.0), ("beyond", least_beyond)):
            rows = self._test_rows(region, seed)
            if len(rows):
                clean = evaluate(truth, rows)
                predictions = fit.model.predict(rows) if fit.model else fit.predict(rows)
                ours, theirs = (
                    max(_root_mean_square(each - clean), floor)
                    for each in (predictions, evaluate(truth, rows, oracle))
                )
                record[region] = ours / theirs if 0 < theirs < np.inf else None
                if fit.model:
                    deviations = fit.model.predict(rows, return_std=True)[1]
                    record[f"covered_{region}"] = float(
                        np.mean(np.abs(predictions - clean) <= 2 * deviations)
                    )
        return record | self._score_rivals(getattr(fit.model, "rivals_", ()), seed)

    def _score_rivals(self, rivals: Any, seed: int) -> Record:
        if not rivals:
            return {}
        is_among = any(
            judge(each.sympy(), self.equation, named_rng(self.name, "judging", seed)).failure
            is None
            for each in rivals[:N_RIVALS]
        )
        return {"among_rivals": is_among, "probability": rivals[0].probability}

    def _test_rows(self, region: str, seed: int) -> np.ndarray:
        """Beyond, the first column covers half its range again; the law may end before that."""
        rng, (first, *others) = named_rng(self.name, region, seed), self.equation.inputs.values()
        if region == "beyond":
            first = Range(first.high, first.high + (first.high - first.low) / 2)
        columns = [spaced(first, _N_TEST_ROWS), *(s.draw(_N_TEST_ROWS, rng) for s in others)]
        rows = np.column_stack(columns)
        is_defined = np.isfinite(evaluate(self.equation.truth, rows))
        return rows[is_defined] if is_defined.mean() > 0.5 else rows[:0]


def spaced(span: Range, count: int) -> np.ndarray:
    return (np.geomspace if span.scale == "log" else np.linspace)(span.low, span.high, count)


def _root_mean_square(errors: np.ndarray) -> float:
    return float(np.nan_to_num(np.hypot.reduce(errors), nan=np.inf) / np.sqrt(len(errors)))
