"""Physical units: which formulas are consistent, and which unit each weight must carry.

A unit is held as a vector of powers of the columns' units and, last, the target's. `dimensions`
maps it to powers of the base units and the logarithm of its size, so metres and kilometres differ.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.formula.normal_form import Call, Input, Sum, Term
from skevo.formula.numbers import ZERO, Constant
from skevo.kernels.instructions import Floats
from skevo.running.extras import import_extra

TOLERANCE = 1e-9
GROUP_EXPONENTS = (1, -1, 2, -2)
MOST_GROUP_CANDIDATES = 60_000
HOMOGENEOUS = ("abs", "min", "max", "where")  # These keep the unit of the values they choose from.


class InconsistentUnitsError(ArithmeticError):
    pass


@dataclass(frozen=True)
class Units:
    dimensions: Floats  # one row a column, then the target
    definitions: tuple[dict[str, float], ...]  # the same rows, as powers of named units
    target_power: float = 1.0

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
        bases = sorted({base for _, dimension in parsed for base in dimension})
        dimensions = np.array([[each.get(base, 0.0) for base in bases] for _, each in parsed])
        return cls(dimensions, tuple(definition for definition, _ in parsed))

    def for_power_of_target(self, power: float) -> "Units":
        return replace(self, target_power=power)

    def of_weights(self, formula: Sum) -> list[Floats]:
        """Each weight's unit. Raises InconsistentUnitsError if no units would do."""
        found: list[Floats] = []
        self._of_sum(formula.terms, self.target_power * self._unit_vector(-1), found)
        return found

    def bearing(self, formula: Sum) -> NDArray[np.bool_]:
        """Which weights carry a unit: all of them, if the formula is inconsistent."""
        try:
            return np.array([not self._is_pure(unit) for unit in self.of_weights(formula)], bool)
        except InconsistentUnitsError:
            return np.ones(len(formula.weights), bool)

    def describe(self, unit: Floats) -> str:
        """Text that Pint reads back; empty for a pure number."""
        if self._is_pure(unit):
            return ""
        powers: dict[str, float] = {}
        for count, definition in zip(unit, self.definitions, strict=True):
            for name, power in definition.items():
                powers[name] = powers.get(name, 0.0) + count * power
        kept = sorted((-power, name) for name, power in powers.items() if abs(power) > TOLERANCE)
        return " * ".join(name if p == -1 else f"{name} ** {-p:.12g}" for p, name in kept)

    def products(self, inputs: Sequence[int], like_target: bool) -> NDArray[np.int_]:
        """Exponents of `inputs`, simplest first, that give a pure number or the target's unit."""
        wanted = like_target * self.target_power * self.dimensions[-1]
        found, tried = [np.zeros((0, len(inputs)), int)], 0
        for size in range(1, min(len(inputs), 6) + 1):
            exponents = np.array(list(product(GROUP_EXPONENTS, repeat=size)))
            room = max(0, MOST_GROUP_CANDIDATES - tried) // len(exponents)
            for chosen in islice(combinations(range(len(inputs)), size), room):
                rows = self.dimensions[[inputs[i] for i in chosen]]
                matching = exponents[(np.abs(exponents @ rows - wanted) < TOLERANCE).all(axis=1)]
                found.append(np.zeros((len(matching), len(inputs)), int))
                found[-1][:, chosen] = matching
                tried += len(exponents)
        return np.vstack(found)

    def _unit_vector(self, index: int) -> Floats:
        vector = np.zeros(len(self.dimensions))
        vector[index] = 1
        return vector

    def _is_pure(self, unit: Floats) -> bool:
        return max(map(abs, (unit @ self.dimensions).tolist())) < TOLERANCE

    def _of_sum(self, terms: Sequence[Term], wanted: Floats | None, found: list[Floats]) -> Floats:
        """The unit that the terms share: `wanted` if given, or else that of a rigid one."""
        measured = [(term, *self._of_factors(term)) for term in terms]
        if wanted is None:
            wanted = max(measured, key=lambda each: _is_rigid(each[0]))[1]
        for term, unit, inner in measured:
            if type(term.coefficient) is not Constant:
                found.append(wanted - unit)
            elif _is_rigid(term) and not self._is_pure(wanted - unit):
                raise InconsistentUnitsError
            found += inner
        return wanted

    def _of_factors(self, term: Term) -> tuple[Floats, list[Floats]]:
        total = pure = np.zeros(len(self.dimensions))
        inner: list[Floats] = []
        for base, exponent in term.factors:
            if isinstance(base, Input):
                unit = self._unit_vector(base.index)
            elif isinstance(base, Call):
                unit = self._of_call(base, pure, inner)
            else:
                unit = self._of_sum(base.terms, None, inner)
            total = total + exponent * unit
            if type(exponent) is not Constant:
                inner.append(pure)
        return total, inner

    def _of_call(self, base: Call, pure: Floats, found: list[Floats]) -> Floats:
        arguments, name = base.arguments, base.operator.name
        if name == "where":
            self._of_sum(arguments[0].terms, None, found)
            arguments = arguments[1:]
        terms = [term for argument in arguments for term in argument.terms]
        return self._of_sum(terms, None if name in HOMOGENEOUS else pure, found)


def _is_rigid(term: Term) -> bool:
    """Whether the term has one unit only. A weight takes any, and so does zero."""
    return type(term.coefficient) is Constant and term.coefficient is not ZERO


def _parse_unit(label: str, text: Any) -> tuple[dict[str, float], dict[str, float]]:
    """The unit as powers of named units, and as powers of base units with its logarithmic size."""
    pint = import_extra("pint", "units")
    registry = pint.get_application_registry()
    try:
        unit = registry.Unit(text)
    except Exception as error:  # Pint's parser raises many kinds.
        raise ValueError(
            f"{label} is {text!r}, which Pint cannot read as a unit: {error}"
        ) from error
    size, _ = registry.get_base_units(unit, check_nonmult=False)
    dimension = {name: float(power) for name, power in unit.dimensionality.items()}
    definition = {name: float(power) for name, power in registry.Quantity(1, unit).unit_items()}
    return definition, dimension | {"size": math.log(size)}
