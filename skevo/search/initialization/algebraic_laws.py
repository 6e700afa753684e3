"""A quick look for an algebraic law in every transform of y, before an island evolves.

Many laws make some transform of y a short polynomial, or a quotient of two, in the columns and in
simple functions of them. No approximation leads there step by step, but sparse regression gets
there in one, and announces itself by a cliff in the error.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.expression.normal_form import Sum
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Loss
from skevo.search.constraints.space import Space
from skevo.search.initialization.sparse_regression import Regression
from skevo.search.library.families import Families
from skevo.search.library.grammar import atoms
from skevo.search.library.term_sets import polynomial
from skevo.search.objective import WorkCounter
from skevo.search.transforms.target import TargetTransform, invertible_transforms

MOST_ROWS = 96
TURNS_OF_Y = 3  # for each turn of one of its transforms
# The degree of a polynomial, and the most terms to offer.
SIZES = ((2, 100), (2, 100), (3, 60), (3, 150), (4, 80), (4, 250), (6, 200))
PARSIMONIES = (0.1, 0.5, 1.5)
OTHER_DIVISOR = 0.3  # the share of quotients whose divisor need hold no constant
FORMS_OF_Y = (
    Regression.sums,
    Regression.quotients,
    Regression.quotients,
    Regression.quadratic_roots,
)
FORMS_OF_TRANSFORMS = (Regression.sums, Regression.quotients)


def algebraic_laws(
    rows: Dataset, inputs: Sequence[int], space: Space, counter: WorkCounter, rng: Random
) -> Iterator[list[Sum]]:
    """Yield, without end, the finds of one random regression after another."""
    rows = rows[:MOST_ROWS]
    transforms = [
        TargetTransform(is_relative=True),
        *invertible_transforms(rows.y, space, is_relative=True),
    ]
    generator = np.random.default_rng(rng.getrandbits(63))
    samples = [transform.sample(rows, Loss(), counter) for transform in transforms]
    families = [Families(objective.X, inputs, space, None, generator) for objective in samples]
    turns = [0] * TURNS_OF_Y + list(range(1, len(transforms)))
    while True:
        which = rng.choice(turns)
        transform = transforms[which]
        form = rng.choice(FORMS_OF_Y if type(transform) is TargetTransform else FORMS_OF_TRANSFORMS)
        terms = polynomial(atoms(families[which]), *rng.choice(SIZES))
        if form is Regression.quotients and rng.random() < OTHER_DIVISOR:
            terms = terms[np.roll(np.arange(len(terms)), -rng.randint(1, len(inputs) + 2))]
        regression = Regression(samples[which], terms, rng.choice(PARSIMONIES))
        found: list[Sum] = []
        with suppress(ArithmeticError):
            found += map(transform.restore, form(regression))
        yield found
