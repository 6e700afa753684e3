"""A quick look for an algebraic law in every view at once, before an island evolves.

Many laws make some transform of y a short polynomial, or a quotient of two, in the columns and in
simple functions of them. No approximation leads there step by step, but sparse regression gets
there in one, and announces itself by a cliff in the error.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.normal_form import Sum
from skevo.search.families import Families
from skevo.search.grammar import atoms
from skevo.search.sample import Meter
from skevo.search.shelves import polynomial
from skevo.search.space import Space
from skevo.search.sparse import Regression
from skevo.search.views import View, transformed_views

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


def survey(
    rows: Table, inputs: Sequence[int], space: Space, meter: Meter, rng: Random
) -> Iterator[list[Sum]]:
    """Yield, without end, the finds of one random regression after another."""
    rows = rows[:MOST_ROWS]
    views = [View(is_relative=True), *transformed_views(rows.y, space, is_relative=True)]
    generator = np.random.default_rng(rng.getrandbits(63))
    samples = [view.sample(rows, Loss(), meter) for view in views]
    families = [Families(sample.X, inputs, space, None, generator) for sample in samples]
    turns = [0] * TURNS_OF_Y + list(range(1, len(views)))
    while True:
        which = rng.choice(turns)
        view = views[which]
        form = rng.choice(FORMS_OF_Y if type(view) is View else FORMS_OF_TRANSFORMS)
        shelf = polynomial(atoms(families[which]), *rng.choice(SIZES))
        if form is Regression.quotients and rng.random() < OTHER_DIVISOR:
            shelf = shelf[np.roll(np.arange(len(shelf)), -rng.randint(1, len(inputs) + 2))]
        regression = Regression(samples[which], shelf, rng.choice(PARSIMONIES))
        found: list[Sum] = []
        with suppress(ArithmeticError):
            found += map(view.restore, form(regression))
        yield found
