"""Kinds of curve along one column, at many places and widths, in the form that people write."""

from collections.abc import Callable

import numpy as np

from skevo.expression.operators import fexp, ftanh
from skevo.kernels.instructions import Floats
from skevo.search.library.families import NARROWEST_WINDOW, Families
from skevo.search.library.term_sets import (
    TermSet,
    applied,
    joined,
    multiples,
    negated,
    powers,
    shifted,
)

BASELINE_ONE_IN = 20


def bells(make: Families, count: int) -> TermSet:
    """exp(-k*(x - c)**2)"""
    return applied(fexp, negated(_squared_distances(make, count * (fexp in make.unary))))


def resonances(make: Families, count: int) -> TermSet:
    """1/(1 + k*(x - c)**2)"""
    return powers(shifted(_squared_distances(make, count * make.space.can_divide), 1.0), -1)


def decays(make: Families, count: int) -> TermSet:
    """exp(-k*x), and a few that grow."""
    columns, rates = _columns_and_rates(make, count * (fexp in make.unary))
    return applied(fexp, multiples(columns, rates * make.rng.choice([-1, -1, -1, 1], len(rates))))


def steps(make: Families, count: int) -> TermSet:
    """tanh(k*(x - c))"""
    columns, rates = _columns_and_rates(make, count * (ftanh in make.unary))
    return applied(ftanh, multiples(make.from_a_row(columns), rates))


# Each kind, and how often it is drawn.
KINDS: dict[Callable[[Families, int], TermSet], float] = {
    bells: 0.4,
    resonances: 0.25,
    decays: 0.2,
    steps: 0.15,
}


def of_one_kind(make: Families, count: int) -> TermSet:
    """With straight lines and a few decays, for a baseline."""
    kind = list(KINDS)[make.rng.choice(len(KINDS), p=list(KINDS.values()))]
    return joined(kind(make, count), make.plain, decays(make, count // BASELINE_ONE_IN))


def _squared_distances(make: Families, count: int) -> TermSet:
    columns, rates = _columns_and_rates(make, count)
    return multiples(powers(make.from_a_row(columns), 2), rates**2)


def _columns_and_rates(make: Families, count: int) -> tuple[TermSet, Floats]:
    columns = make.plain[make.rng.integers(len(make.plain), size=count)]
    return columns, make.log_uniform(1, NARROWEST_WINDOW, count) / np.ptp(columns.values, axis=1)
