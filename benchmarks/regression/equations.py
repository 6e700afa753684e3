"""Known equations, and the ranges that their rows are drawn from."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy

from .expressions import evaluate, parse

# The order of the exponents in the unit vectors of equations.json.
_BASE_UNITS = ("m", "s", "kg", "K", "V")
_SIGNS = {"positive": [1], "negative": [-1], "both": [-1, 1]}
_MAX_DRAWS = 100


@dataclass(frozen=True)
class Range:
    """The values of one input. With a `sign`, `low` and `high` bound their magnitude."""

    low: float
    high: float
    scale: str = "uniform"
    sign: str = "positive"
    units: str | None = None

    def draw(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        if self.scale == "log":
            values = np.exp(rng.uniform(np.log(self.low), np.log(self.high), n_rows))
        elif self.scale == "int":
            values = rng.integers(int(self.low), int(self.high), n_rows, endpoint=True)
        else:
            values = rng.uniform(self.low, self.high, n_rows)
        return values.astype(float) * rng.choice(_SIGNS[self.sign], n_rows)


@dataclass(frozen=True)
class Equation:
    name: str
    text: str
    inputs: dict[str, Range]
    units: str | None = None
    trajectory: Path | None = None
    n_rows: int = 1000

    @cached_property
    def truth(self) -> sympy.Expr:
        return parse(self.text, list(self.inputs))

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw clean rows, leaving out those whose target is not finite."""
        X = np.empty((0, len(self.inputs)))
        for _ in range(_MAX_DRAWS):
            drawn = np.column_stack([span.draw(n_rows, rng) for span in self.inputs.values()])
            X = np.vstack([X, drawn[np.isfinite(evaluate(self.truth, drawn))]])[:n_rows]
            if len(X) == n_rows:
                return X, evaluate(self.truth, X)
        raise ValueError(f"{self.name} is undefined on nearly all of its range")

    def with_idle_inputs(self, count: int, rng: np.random.Generator) -> Self:
        """Shuffle in unused inputs, with true inputs' ranges so that scale does not betray them."""
        inputs = list(self.inputs.items())
        borrowed = rng.integers(len(inputs), size=count)
        inputs += [(f"idle{i}", inputs[lender][1]) for i, lender in enumerate(borrowed)]
        return replace(self, inputs=dict(inputs[i] for i in rng.permutation(len(inputs))))


def law(name: str, text: str, /, **ranges: tuple[Any, ...]) -> Equation:
    """Build an equation from ranges given as (low, high) or (low, high, scale)."""
    return Equation(name, text, {symbol: Range(*span) for symbol, span in ranges.items()})


def load_equations(
    data: Path, collections: tuple[str, ...], file: str = "equations.json"
) -> list[Equation]:
    entries = json.loads((data / file).read_text())
    return [
        Equation(
            entry["name"],
            entry["formula"],
            {variable["name"]: _read_range(variable) for variable in entry["variables"]},
            _pint_units(entry.get("output_units")),
            data / entry["data"] if "data" in entry else None,
            entry.get("rows", Equation.n_rows),
        )
        for entry in entries
        if entry["suite"] in collections
    ]


def _read_range(variable: dict[str, Any]) -> Range:
    return Range(
        variable["low"],
        variable["high"],
        variable["scale"],
        variable.get("sign", "positive"),
        _pint_units(variable.get("units")),
    )


def _pint_units(exponents: list[float] | None) -> str | None:
    if exponents is None:
        return None
    powers = zip(_BASE_UNITS, exponents, strict=True)
    return "*".join(f"{unit}**{power:g}" for unit, power in powers if power) or "dimensionless"
