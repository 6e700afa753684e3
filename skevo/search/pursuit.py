"""Sums of one kind of curve: peaks, decays or steps, on a plain baseline.

Evolution, free to mix kinds, covers a spectrum's first peak with whatever fits, and never recovers.
Matching pursuit keeps to one kind: it adds the curve that helps most, refits all, and repeats.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.formula.normal_form import Sum, add, multiply, number
from skevo.formula.numbers import ONE
from skevo.search import curves
from skevo.search.families import Families
from skevo.search.library import Library
from skevo.search.sample import Sample
from skevo.search.space import Space

CURVES = 400  # of one kind
MOST_TERMS = 6
SHORTLIST = 3
STEPS = 25
PARSIMONY = 0.03
LEAST_NATS = 3.0  # that a further curve must gain


def pursue(sample: Sample, inputs: Sequence[int], space: Space, rng: Random) -> Iterator[list[Sum]]:
    """Yield, without end, the steps of one pursuit after another."""
    make = Families(sample.X, inputs, space, None, np.random.default_rng(rng.getrandbits(63)))
    while True:
        library = Library(curves.of_one_kind(make, CURVES), sample.meter)
        found: list[Sum] = []
        with suppress(ArithmeticError):
            found += _steps(sample, library)
        yield found


def _steps(sample: Sample, library: Library) -> Iterator[Sum]:
    fit = sample.fit(number(0.0), 1)
    while fit and len(fit.start.terms) < MOST_TERMS:
        analysis, terms = sample.analyse(fit), fit.formula.terms
        basis, residual = analysis.jacobian.basis, analysis.jacobian.unexplained
        shortlist = [
            library.suggestion(*each).formula
            for each in library.best(analysis.scale, basis, residual, PARSIMONY, SHORTLIST)
        ]
        sums = [add([*terms, multiply(0.0, [(curve, ONE)])]) for curve in shortlist]
        fits = filter(None, (sample.fit(each, STEPS) for each in sums))
        best = min(fits, key=lambda each: each.misfit, default=fit)
        if best.misfit > fit.misfit * (1 - 2 * LEAST_NATS / sample.n_rows):
            return
        fit = best
        yield fit.formula
