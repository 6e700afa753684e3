"""The columns' physical units, and the products of columns that Buckingham's theorem allows.

A unit is held as a vector of powers of the columns' units and, last, the target's. `dimensions`
maps it to powers of the base units and the logarithm of its size, so metres and kilometres differ.
Its fingerprint is one fixed random combination of those, which no two units share.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.utils.extras import import_extra

TARGET = -1  # in place of a column
TOLERANCE = 1e-9  # above the rounding of a sum of powers
LARGEST_MULTIPLIER = 4  # that may clear the fractions from a group's exponents
HOMOGENEOUS = ("abs", "min", "max", "where")  # These keep the unit of the values they choose from.


@dataclass(frozen=True)
class Units:
    """The units of the columns and of the target."""

    dimensions: Floats  # one row a column, then the target
    definitions: tuple[dict[str, float], ...] = ()  # the same rows, as powers of named units
    offset_columns: frozenset[int] = frozenset()  # those whose zero is a convention, as in degC

    @classmethod
    def parse(cls, units: Any, target_units: Any, names: Sequence[str]) -> "Units | None":
        if units is None and target_units is None:
            return None
        if not isinstance(units, Mapping) or target_units is None:
            raise ValueError(
                "units (a mapping from column names to units) and target_units go together; "
                'use "" for a pure number.'
            )
        if set(units) != set(names):
            raise ValueError(
                f'units must name every column and no other (use "" for a pure number): '
                f"{[name for name in names if name not in units]} are missing and "
                f"{[name for name in units if name not in names]} are unknown."
            )
        labelled = [(f"units[{name!r}]", units[name]) for name in names]
        parsed = [_parse_unit(*pair) for pair in (*labelled, ("target_units", target_units))]
        definitions, powers, has_offset = zip(*parsed, strict=True)
        bases = sorted({base for each in powers for base in each})
        dimensions = np.array([[each.get(base, 0.0) for base in bases] for each in powers])
        return cls(dimensions, definitions, frozenset(np.flatnonzero(has_offset[:-1]).tolist()))

    def for_power_of_target(self, power: float) -> "Units":
        return replace(
            self, dimensions=np.vstack([self.dimensions[:-1], power * self.dimensions[-1]])
        )

    def for_pure_target(self) -> "Units":
        return replace(self.for_power_of_target(0), definitions=(*self.definitions[:-1], {}))

    def vector(self, column: int) -> Floats:
        vector = np.zeros(len(self.dimensions))
        vector[column] = 1
        return vector

    def fingerprint(self, column: int) -> float:
        return self._fingerprints[column]

    def is_pure(self, unit: Floats) -> bool:
        return is_pure(float(unit @ self._fingerprints))

    def describe(self, unit: Floats) -> str:
        """Text that Pint reads back; empty for a pure number."""
        if self.is_pure(unit):
            return ""
        powers: dict[str, float] = {}
        for count, definition in zip(unit, self.definitions, strict=True):
            for name, power in definition.items():
                powers[name] = powers.get(name, 0.0) + count * power
        kept = sorted((-round(p, 12), name) for name, p in powers.items() if abs(p) > TOLERANCE)
        return " * ".join(name if p == -1 else f"{name} ** {-p:.12g}" for p, name in kept)

    def independent(self, columns: tuple[int, ...]) -> list[int]:
        """The columns whose unit is no product of powers of earlier ones' units."""
        if columns not in self._bases:
            kept, directions = [], np.zeros((0, self.dimensions.shape[1]))
            for column in columns:
                novel = self.dimensions[column] - directions @ self.dimensions[column] @ directions
                if (length := math.sqrt(novel @ novel)) > TOLERANCE:
                    kept.append(column)
                    directions = np.vstack([directions, novel / length])
            self._bases[columns] = kept
        return self._bases[columns]

    def draw_products(
        self, inputs: Sequence[int], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Exponents of `inputs`: a row for each group, and at most one for the target's unit.

        A random set of independent columns cancels the unit of each of the others.
        """
        basis = self.independent(tuple(rng.permutation(inputs).tolist()))
        wanted = self.dimensions[[*inputs, TARGET]]
        exponents = np.zeros((len(wanted), len(inputs)))
        places = [inputs.index(column) for column in basis]
        exponents[:, places] = np.linalg.lstsq(self.dimensions[basis].T, wanted.T)[0].T
        groups = np.delete(np.eye(len(inputs)) - exponents[:-1], places, axis=0)
        halves = np.round(2 * exponents[-1:]) / 2
        has_unit = np.abs(halves @ wanted[:-1] - wanted[-1]).max(axis=1) < TOLERANCE
        return _whole(groups), halves[has_unit]

    @cached_property
    def _fingerprints(self) -> list[float]:
        return (
            self.dimensions @ np.random.default_rng(0).uniform(1, 2, len(self.dimensions.T))
        ).tolist()

    @cached_property
    def _bases(self) -> dict[tuple[int, ...], list[int]]:
        return {}


def is_pure(fingerprint: float) -> bool:
    return abs(fingerprint) < TOLERANCE


def _whole(groups: Floats) -> Floats:
    """The least multiple of each row that is whole, for the rows that have one."""
    found = np.zeros_like(groups)
    for multiplier in range(LARGEST_MULTIPLIER, 0, -1):
        rounded = np.round(multiplier * groups)
        is_whole = np.abs(multiplier * groups - rounded).max(axis=1) < TOLERANCE
        found[is_whole] = rounded[is_whole]
    return found[found.any(axis=1)]


def _parse_unit(label: str, text: Any) -> tuple[dict[str, float], dict[str, float], bool]:
    """Powers of named units, those of base units with the logarithmic size, and if it is offset."""
    pint = import_extra("pint", "units")
    registry = pint.get_application_registry()
    try:
        if text is None:  # Pint would take it for a pure number.
            raise TypeError('use "" for a pure number')
        unit = registry.Unit(text)
    except Exception as error:  # Pint's parser raises many kinds.
        raise ValueError(
            f"{label} is {text!r}, which Pint cannot read as a unit: {error}"
        ) from error
    size, _ = registry.get_base_units(unit, check_nonmult=False)
    dimension = {name: float(power) for name, power in unit.dimensionality.items()}
    named = dict(registry.Quantity(1, unit).unit_items())
    # Pint defines a unit of differences for each offset unit, and only that one multiplies.
    deltas = {name: f"delta_{name}" for name in named if hasattr(registry, f"delta_{name}")}
    definition = {deltas.get(name, name): float(power) for name, power in named.items()}
    return definition, dimension | {"size": math.log(size)}, bool(deltas)
