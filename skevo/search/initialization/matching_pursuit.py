"""Sums of one kind of curve: peaks, decays or steps, on a plain baseline.

Evolution, free to mix kinds, covers a spectrum's first peak with whatever fits, and never recovers.
Matching pursuit keeps to one kind: it adds the curve that helps most, refits all, and repeats.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.expression.normal_form import Sum, add, multiply, number
from skevo.expression.numbers import ONE
from skevo.search.constraints.space import Space
from skevo.search.initialization import dictionaries
from skevo.search.library.families import Families
from skevo.search.library.term_scoring import Library
from skevo.search.objective import FULL_STEPS, Objective

CURVES = 400  # of one kind: a place and a width near enough to any for a fit to start from
MOST_TERMS = 6  # The default limit on complexity holds no more peaks.
LEAST_NATS = 3.0  # that a further curve must gain, about the cost of a weight


def pursue(
    objective: Objective, inputs: Sequence[int], space: Space, rng: Random
) -> Iterator[list[Sum]]:
    """Yield, without end, the steps of one pursuit after another."""
    make = Families(objective.X, inputs, space, None, np.random.default_rng(rng.getrandbits(63)))
    while True:
        library = Library(dictionaries.of_one_kind(make, CURVES), objective.counter)
        found: list[Sum] = []
        with suppress(ArithmeticError):
            found += _steps(objective, library)
        yield found


def _steps(objective: Objective, library: Library) -> Iterator[Sum]:
    fit = objective.fit(number(0.0), 1)
    while fit and len(fit.start.terms) < MOST_TERMS:
        linearization, terms = objective.linearize(fit), fit.formula.terms
        basis, residual = linearization.jacobian.basis, linearization.jacobian.unexplained
        shortlist = [
            library.suggestion(*each).formula
            for each in library.best(
                linearization.sensitivity(-1), basis, residual, parsimony=0, count=3
            )
        ]
        sums = [add([*terms, multiply(0.0, [(curve, ONE)])]) for curve in shortlist]
        fits = filter(None, (objective.fit(each, FULL_STEPS) for each in sums))
        best = min(fits, key=lambda each: each.misfit, default=fit)
        if best.misfit > fit.misfit * (1 - 2 * LEAST_NATS / objective.n_rows):
            return
        fit = best
        yield fit.formula
