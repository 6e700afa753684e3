import math

import pytest

from skevo.search.scoring.linear_prior import LinearPrior
from skevo.search.scoring.prior import Prior, corpus_frequencies
from tests.search.support import formula

PLAIN, LINEAR = (kind(corpus_frequencies(), 3, None) for kind in (Prior, LinearPrior))


def test_the_linear_models_share_a_quarter_of_the_prior():
    sums = ["a*x", "a*y", "a*z", "a*x + b*y", "a*x + b*z", "a*y + b*z", "a*x + b*y + c*z"]
    models = [formula(each + " + d") for each in sums]
    gains = [math.exp(-LINEAR.cost(each)) - math.exp(-PLAIN.cost(each)) / 2 for each in models]
    assert sum(gains) == pytest.approx(1 / 4)


def test_every_further_column_has_a_cost():
    costs = [
        LINEAR.cost(formula(text + " + d")) for text in ("a*x", "a*x + b*y", "a*x + b*y + c*z")
    ]
    assert costs == sorted(costs)


@pytest.mark.parametrize("text", ["a", "a*x", "a*x*y + b", "x + b"])
def test_other_formulas_keep_half_of_their_probability(text):
    assert LINEAR.cost(formula(text)) == pytest.approx(PLAIN.cost(formula(text)) + math.log(2))
