"""A quick look for an algebraic law in every transform of the target, before an island evolves.

Many laws make some transform of y a short polynomial, or a quotient of two, in the columns and in
simple functions of them. No approximation leads there step by step, but sparse regression gets
there in one, and announces itself by a cliff in the error.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.expression.normal_form import Sum
from skevo.search.constraints.space import LARGEST_EXPONENT, Space
from skevo.search.initialization.sparse_regression import Regression, most_terms
from skevo.search.library.families import Families
from skevo.search.library.grammar import atoms
from skevo.search.library.term_sets import TermSet, listed, polynomial
from skevo.search.objective import WorkingTarget
from skevo.search.options import coin
from skevo.search.transforms.target import Exponential, TargetTransform, invertible_transforms
from skevo.search.work import WorkCounter

MOST_ROWS = 96  # A cliff shows on few rows, and the time grows with them.
# The degree of a polynomial, and the most terms to offer: low degrees are the commoner.
SIZES = ((2, 100), (2, 100), (3, 60), (3, 150), (4, 80), (4, 250), (6, 200))
FORMS = (Regression.sums, Regression.quotients, Regression.quadratic_roots)
PARSIMONIES = (0.1, 0.5, 1.5)  # Which one lets the true terms in first differs from law to law.

Form = Callable[[Regression], Iterator[Sum]]


def algebraic_laws(
    target: WorkingTarget,
    inputs: Sequence[int],
    space: Space,
    counter: WorkCounter,
    rng: Random,
    known: Sequence[Sum] = (),
) -> Iterator[list[Sum]]:
    """Yield, without end, the finds of one regression after another.

    The `known` functions, which good formulas hold, are variables beside the columns.
    """
    target = target[:MOST_ROWS]
    transforms = [TargetTransform(True), *invertible_transforms(target.values, space, True)]
    transforms += [each for each in [Exponential()] if each.applies(target.values, space)]
    generator = np.random.default_rng(rng.getrandbits(63))
    targets = [transform.applied(target) for transform in transforms]
    families = [Families(each.X, inputs, space, None, generator) for each in targets]
    parts = [listed(known, each.X) for each in targets]

    def solved(which: int, form: Form, terms: TermSet) -> list[Sum]:
        regression = Regression(targets[which], terms, rng.choice(PARSIMONIES), counter)
        found: list[Sum] = []
        with suppress(ArithmeticError):
            found += map(transforms[which].restore, form(regression))
        return found

    # With all terms in at once, no greedy choice can go wrong.
    most = most_terms(len(target))
    for which, form in [*((i, Regression.sums) for i in range(len(targets))), (0, FORMS[1])]:
        count = most if form is Regression.sums else most // 2
        yield solved(which, form, polynomial(families[which].plain, LARGEST_EXPONENT, count + 1))
    while True:
        which = rng.randrange(len(transforms)) * (coin(rng) or coin(rng))  # y itself most often
        terms = polynomial(atoms(families[which], parts[which]), *rng.choice(SIZES))
        form = rng.choice(FORMS[:2] if which else FORMS)
        if form is Regression.quotients and coin(rng):  # The divisor need hold no constant.
            terms = terms[np.roll(np.arange(len(terms)), -rng.randint(0, len(inputs) + 2))]
        yield solved(which, form, terms)
