"""Descent under constraints, by SciPy's SLSQP."""

import math
from contextlib import suppress

import numpy as np
from scipy.linalg import qr
from scipy.optimize import minimize

from skevo.annealing.local import differences
from skevo.annealing.problem.constraints import PointConstraints
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.space import HORIZON
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# SLSQP's tolerance, on a value and slacks that have no units: a little above their rounding.
ACCURACY = 1e-13
# It aims this far inside an inequality, so that its own error leaves it on the safe side.
SAFE_SLACK = 1e-12
# It converges within a few dozen iterations, or else circles at the level of rounding.
BASE_ITERATIONS = 30
ITERATIONS_PER_AXIS = 5
# Normals that agree to this are the same, given the error of finite differences.
DEPENDENT = 1e-6


class _Undefined(Exception):
    """SLSQP has asked for a point that is not a number."""


def descend_slsqp(constraints: PointConstraints, search: Search, current: Evaluation) -> Evaluation:
    """The best point met on the way from `current` to a constrained minimum."""
    problem = _Problem(constraints, search, current)
    with suppress(_Undefined):
        problem.solve()
    return problem.best


class _Problem:
    """The value and slacks as one vector, a function of the continuous coordinates `z`."""

    def __init__(self, constraints: PointConstraints, search: Search, start: Evaluation) -> None:
        self._constraints = constraints
        self.search, self.best, self._start = search, start, start.point
        self._axes = search.space.continuous
        # SLSQP asks for the parts one by one, so the latest vector and Jacobian are kept.
        self._vectors: dict[bytes, Array] = {}
        self._jacobians: dict[bytes, Array] = {}

    def solve(self) -> None:
        z = self._start[self._axes]
        offset, unit = self._vector(z)[0], np.abs(self._jacobian(z)[0]).max() or 1.0
        minimize(
            lambda z: (self._vector(z)[0] - offset) / unit,
            z,
            jac=lambda z: self._jacobian(z)[0] / unit,
            method="SLSQP",
            constraints=self._scipy_constraints(),
            options={"ftol": ACCURACY, "maxiter": BASE_ITERATIONS + ITERATIONS_PER_AXIS * len(z)},
        )

    def _scipy_constraints(self) -> list[dict[str, object]]:
        is_equality = self._constraints.is_equality
        equalities = 1 + np.flatnonzero(is_equality)
        normals = self._jacobian(self._start[self._axes])[equalities]
        rows = {"eq": equalities[_independent(normals)], "ineq": 1 + np.flatnonzero(~is_equality)}
        return [self._box(), *(self._constraint(kind, rows[kind]) for kind in rows)]

    def _box(self) -> dict[str, object]:
        """Passed as bounds, these would make SciPy warn whenever SLSQP oversteps by rounding."""
        space, identity = self.search.space, np.eye(len(self._axes))
        limits = np.concatenate([space.lower[self._axes], -space.upper[self._axes]])
        real = limits > -HORIZON
        sides, limits = np.vstack([identity, -identity])[real], limits[real]
        return {"type": "ineq", "fun": lambda z: sides @ z - limits, "jac": lambda z: sides}

    def _constraint(self, kind: str, rows: np.ndarray) -> dict[str, object]:
        margin = SAFE_SLACK if kind == "ineq" else 0.0
        return {
            "type": kind,
            "fun": lambda z: self._vector(z)[rows] - margin,
            "jac": lambda z: self._jacobian(z)[rows],
        }

    def _point(self, z: Array) -> Array:
        if not np.isfinite(z).all():
            raise _Undefined
        point = self._start.copy()
        point[self._axes] = z
        return self.search.space.clip(point)

    def _measure(self, points: Array) -> Array:
        landscape = self.search.landscape
        energies, values, slacks = landscape.measure(points)
        if energies.min() < self.best.energy:
            self.best = Evaluation(points[energies.argmin()], float(energies.min()))
        signed = np.where(np.isfinite(values), landscape.tally.sign * np.array(values), math.inf)
        return np.column_stack([signed, slacks])

    def _vector(self, z: Array) -> Array:
        if (key := z.tobytes()) not in self._vectors:
            self._vectors = {key: self._measure(self._point(z)[None])[0]}
        return self._vectors[key]

    def _jacobian(self, z: Array) -> Array:
        if (key := z.tobytes()) not in self._jacobians:
            self._jacobians = {key: self._differentiate(self._point(z), self._vector(z))}
            self.search.accept(self.best.energy)
            self.search.end_iteration()
        return self._jacobians[key]

    def _differentiate(self, point: Array, vector: Array) -> Array:
        space, landscape = self.search.space, self.search.landscape
        steps = differences.forward_steps(space, point)
        if not landscape.has_gradient:
            return differences.jacobian(space, self._measure, point, vector, steps)
        gradient = differences.given_gradient(self.search, Evaluation(point, vector[0]))[self._axes]
        normals = differences.jacobian(space, self._slacks, point, vector[1:], steps)
        return np.vstack([gradient, normals])

    def _slacks(self, points: Array) -> Array:
        return self._constraints.slacks(self.search.space.decode(points))


def _independent(normals: Array) -> np.ndarray:
    """The rows that span the rest. SLSQP fails on an equality that is redundant or has no slope."""
    if not len(normals):
        return np.arange(0)
    triangle, order = qr(normals.T, mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    return order[: np.count_nonzero(sizes > DEPENDENT * sizes[0])]
