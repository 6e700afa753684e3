"""Keep a fit within bounds by the active-set method: a weight that crosses one is held there."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.expression.vertex import FormulaVertex, constant_vertex, index_of
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

LEAST_GAIN = 1e-9  # of the loss, for a weight to leave its bound

# Improves a program's weights in place, and returns the loss.
Descent = Callable[[Program], float]


class Bounds(NamedTuple):
    """For each weight; infinite where it has none."""

    low: Floats
    high: Floats

    def are_reached(self, weights: Floats) -> NDArray[np.bool_]:
        return (weights <= self.low) | (weights >= self.high)


class Minimum(NamedTuple):
    loss: float
    weights: Floats


class ActiveSet:
    """Runs descents that know nothing of bounds, on the weights of a tree that are not held."""

    def __init__(
        self,
        root: FormulaVertex,
        bounds: Bounds | None,
        compiler: Callable[[FormulaVertex], Program],
    ) -> None:
        self.root, self.bounds, self.compiler = root, bounds, compiler
        self.program = compiler(root)
        self._weights = self.program.weights
        self._programs: dict[tuple[tuple[int, float], ...], Program] = {(): self.program}

    def minimum(self, start: Floats, descent: Descent) -> Minimum:
        if self.bounds is None:
            self._weights[:] = start
            return Minimum(descent(self.program), self._weights.copy())
        start = np.clip(start, *self.bounds)
        best = self._holding_more(start, self.bounds.are_reached(start), descent)
        for _ in range(2 * len(start)):  # Each turn frees a weight; few are held a second time.
            held = self.bounds.are_reached(best.weights)
            freed = (
                self._holding_more(best.weights, held & (np.arange(len(held)) != index), descent)
                for index in np.flatnonzero(held)
            )
            better = min(freed, key=lambda each: each.loss, default=best)
            if not better.loss < best.loss * (1 - LEAST_GAIN):
                break
            best = better
        return best

    def _holding(self, weights: Floats, held: NDArray[np.bool_]) -> Program:
        """The program with these weights, in which those that are `held` are constants."""
        key = tuple((int(index), float(weights[index])) for index in np.flatnonzero(held))
        if key not in self._programs:
            self._programs[key] = self.compiler(with_constants(self.root, dict(key)))
        self._programs[key].weights[:] = weights[~held]
        return self._programs[key]

    def _holding_more(self, start: Floats, held: NDArray[np.bool_], descent: Descent) -> Minimum:
        """Descend, and if that ends outside, go back to the first bound on the way and hold it."""
        assert self.bounds is not None
        program, found = self._holding(start, held), start.copy()
        loss = descent(program)
        found[~held] = program.weights
        if not np.isfinite(found).all():
            return Minimum(math.inf, start)
        inside = np.clip(found, *self.bounds)
        crossed = np.flatnonzero(inside != found)
        if not len(crossed):
            return Minimum(loss, found)
        shares = (inside - start)[crossed] / (found - start)[crossed]
        first = np.arange(len(start)) == crossed[shares.argmin()]
        on_the_way = np.clip(start + shares.min() * (found - start), *self.bounds)
        return self._holding_more(np.where(first, inside, on_the_way), held | first, descent)


def with_constants(vertex: FormulaVertex, values: dict[int, float]) -> FormulaVertex:
    """The tree with these values in place of the weights of those indexes."""
    if vertex.typeval != "w":
        return replace(
            vertex, children=tuple(with_constants(each, values) for each in vertex.children)
        )
    if (index := index_of(vertex)) in values:
        return constant_vertex(values[index], ())
    return replace(vertex, indexval=index - sum(other < index for other in values))
