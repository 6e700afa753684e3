"""Exact laws of two short parts, y = a + b*s + c*t, by meeting in the middle.

On a few clean rows a series fits as well as the law does, so the error shows no way there. But
take y and a constant out of every short formula, and what is left of s and of t is parallel.
Sorting finds such a pair among hundreds of millions, at the price of listing thousands.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.expression.normal_form import Sum, add, multiply, number
from skevo.expression.numbers import ONE
from skevo.expression.operators import Operator, fdev, fmul, fsub, fsum
from skevo.kernels.instructions import Floats
from skevo.search import work
from skevo.search.constraints.space import Space
from skevo.search.library.families import Families
from skevo.search.library.term_sets import (
    Indexes,
    TermSet,
    applied,
    joined,
    multiples,
    negated,
    pairs,
    shifted,
)
from skevo.search.objective import WorkingTarget
from skevo.search.scoring.scorer import SHARP
from skevo.search.transforms.target import TargetTransform, invertible_transforms
from skevo.search.work import WorkCounter

FEWEST_ROWS = 20  # on which no two of the formulas agree by chance
MOST_FORMULAS = 5000  # of one size; listing them takes a fifth of an early island's work


def enumerated_laws(
    target: WorkingTarget, inputs: Sequence[int], space: Space, counter: WorkCounter, rng: Random
) -> Iterator[list[Sum]]:
    """Yield the sharp fits, if any, to each transform of the target in turn."""
    target, generator = target[:FEWEST_ROWS], np.random.default_rng(rng.getrandbits(63))
    terms = _short_formulas(Families(target.X, inputs, space, None, generator))
    directions = _directions(terms.values)
    kept = _distinct(np.abs(directions @ _probe(len(target))))
    terms, directions = terms[kept], directions[kept]
    counter.work += 3 * work.PER_NUMPY_VALUE * directions.size
    for transform in (TargetTransform(), *invertible_transforms(target.values, space, False)):
        values, found = transform.applied(target).values, []
        if len(values) == len(target) and len(terms) > 1:
            counter.work += work.PER_NUMPY_VALUE * directions.size
            for chosen in _matches(directions, _directions(values[None])[0]):
                with suppress(ArithmeticError):
                    found.append(transform.restore(_regressed(terms[chosen], values)))
        yield found


def _short_formulas(make: Families) -> TermSet:
    """By size, where a column or a function counts 1, until there are too many; then products."""
    arithmetic = [each for each in (fmul, fdev, fsum, fsub) if each in make.space.operators]
    by_size, is_complete = [make.plain], True
    while is_complete:
        larger = joined(_combined(make, by_size, arithmetic), *_wrapped(make, by_size[-1]))
        larger = larger[_distinct(np.arcsinh(larger.values) @ _probe(len(make.X)))]
        is_complete = len(by_size[-1]) < len(larger) and 2 * len(larger) < MOST_FORMULAS
        by_size.append(larger.at_most(MOST_FORMULAS, make.rng))
    return joined(*by_size, _combined(make, by_size, [fmul, fdev][: 1 + make.space.can_divide]))


def _combined(make: Families, by_size: list[TermSet], operators: Sequence[Operator]) -> TermSet:
    """Pairs whose sizes add up to one more than the largest."""
    sets = [make.plain[:0]]
    for small, large in zip(by_size[: (len(by_size) + 1) // 2], reversed(by_size), strict=False):
        left, right = pairs(small, large, MOST_FORMULAS, make.rng)
        sets += [applied(operator, left, right) for operator in operators]
    return joined(*sets)


def _wrapped(make: Families, terms: TermSet) -> Iterator[TermSet]:
    yield make.powers(terms, (2, -1, 0.5), np.inf)
    yield from (applied(operator, terms) for operator in make.unary)
    yield negated(terms)
    yield from (multiples(terms, np.full(len(terms), factor)) for factor in (2.0, 0.5))
    yield from (shifted(terms, offset) for offset in (1.0, -1.0) if make.space.can_add)


def _probe(n_rows: int) -> Floats:
    """A direction that has nothing to do with any formula."""
    return np.cos(np.arange(1, n_rows + 1) ** 2)


def _distinct(fingerprints: Floats) -> Indexes:
    """The first place of each finite value, in order."""
    finite = np.flatnonzero(np.isfinite(fingerprints))
    return np.sort(finite[np.unique(fingerprints[finite].round(9), return_index=True)[1]])


def _directions(values: Floats) -> Floats:
    """Rows less their means, at unit length; NaN for those that are constant to within rounding."""
    centred = values - values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(_dots(centred, centred))
    return centred / np.where(lengths > SHARP * np.abs(values[:, 0]), lengths, np.nan)[:, None]


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


def _matches(directions: Floats, wanted: Floats) -> Iterator[Indexes]:
    """The one row, and the two, that best explain `wanted`, if they leave next to nothing."""
    rests = directions - np.outer(directions @ wanted, wanted)
    misfits = _dots(rests, rests)
    if misfits.min() < SHARP:
        yield np.array([misfits.argmin()])
    fingerprints = rests @ _probe(len(wanted)) / np.sqrt(misfits)
    order = np.argsort(np.abs(fingerprints))
    rests = (rests * (np.sign(fingerprints) / np.sqrt(misfits))[:, None])[order]
    gaps, directions, misfits = np.diff(rests, axis=0), directions[order], misfits[order]
    independence = 1 - _dots(directions[1:], directions[:-1]) ** 2
    # What a pair leaves is the ratio of its Gram determinants with `wanted` and without.
    left = misfits[1:] * misfits[:-1] * _dots(gaps, gaps) / independence
    left = np.where((independence > SHARP) & (left < SHARP), left, np.inf)
    # Many pairs may be exact, as s and s + t are if s and t are; the earliest are the shortest.
    is_best = (left < np.inf) & (left <= max(left.min(), SHARP**3))
    if len(best := np.flatnonzero(is_best)):
        first = best[np.argmin(order[best] + order[best + 1])]
        yield order[first : first + 2]


def _regressed(terms: TermSet, values: Floats) -> Sum:
    design = np.vstack([np.ones(len(values)), terms.values])
    sizes = np.abs(design).max(axis=1)
    weights = (np.linalg.lstsq(design.T / sizes, values)[0] / sizes).tolist()
    parts = [number(ONE), *map(terms.build, range(len(terms)))]
    return add(multiply(w, [(part, ONE)]) for w, part in zip(weights, parts, strict=True))
