"""Kinds of curve along one column, at many places and widths, in the form that people write."""

import math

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


def of_one_kind(make: Families, count: int) -> TermSet:
    """With straight lines and a few decays, for a baseline."""
    kinds = bells, resonances, decays, steps
    kind = kinds[make.rng.integers(len(kinds))]
    return joined(kind(make, count), make.plain, decays(make, math.isqrt(count)))


def _squared_distances(make: Families, count: int) -> TermSet:
    columns, rates = _columns_and_rates(make, count)
    return multiples(powers(make.from_a_row(columns), 2), rates**2)


def _columns_and_rates(make: Families, count: int) -> tuple[TermSet, Floats]:
    columns = make.plain[make.rng.integers(len(make.plain), size=count)]
    return columns, make.log_uniform(1, NARROWEST_WINDOW, count) / np.ptp(columns.values, axis=1)
