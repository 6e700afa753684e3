import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from skevo.expression.normal_form import with_weights
from skevo.expression.numbers import Constant, constant
from skevo.search.scoring.prior import ANSWERS, Prior, constant_cost, corpus_frequencies
from tests.reference import random_normal_forms
from tests.search.support import formula, units


def prior(n_inputs=3, units=None):
    """A new one each time, since a prior remembers the shapes that it has seen."""
    return Prior(corpus_frequencies(), n_inputs, units)


def cost(text, *weights, **settings):
    return prior(**settings).cost(formula(text, *weights))


@pytest.mark.parametrize(
    ("likelier", "rarer"),
    [
        ("a*x + b", "a*x**2 + c*x + b"),
        ("a*x", "a*x*y*z"),
        ("a*x**2", "a*x**7"),
        ("a*sqrt(x)", "a*x**(5/7)"),
        ("a*exp(b*x)", "a*arcsin(b*x)"),
        ("a*exp(b*x)", "a*exp(b*exp(c*x))"),
        ("a*sin(b*x)*exp(c*x)", "a*sin(b*exp(c*sin(x)))"),
        ("a*x/(b + x)", "a*tanh(b*log(x))"),
        ("x*y", "2*x*y"),
        ("x*y/2", "17*x*y/23"),
        ("a*x*y", "2*x*y"),
    ],
)
def test_the_plainer_of_two_shapes_costs_less(likelier, rarer):
    assert 0 < cost(likelier) < cost(rarer)


def test_a_number_costs_more_the_more_it_takes_to_name():
    costs = [constant_cost(Constant(Fraction(each))) for each in ("2", "3", "3/4", "17/23")]
    assert costs == sorted(set(costs))
    assert constant_cost(constant(0.5)) == constant_cost(constant(-2))


def test_no_column_is_favoured():
    assert cost("a*x**2/y + sin(z)") == pytest.approx(cost("a*z**2/x + sin(y)"))


def test_each_column_pays_for_being_chosen():
    assert cost("a*x", n_inputs=30) - cost("a*x", n_inputs=3) == pytest.approx(math.log(10))
    assert cost("a", n_inputs=30) == cost("a", n_inputs=3)


@pytest.mark.parametrize(
    "text", ["a*x + b", "a*x**b", "a*exp(b*x)", "a*x/(1 + b*x)", "a*(1 + b*x)**c"]
)
def test_the_cost_of_a_shape_does_not_depend_on_its_weights(text):
    shape = formula(text)
    costs = {
        prior().cost(with_weights(shape, [value] * len(shape.weights)))
        for value in (1.3, -1.3, 0.0, 1.0, 1e-9, 1e9)
    }
    assert len(costs) == 1


def test_every_formula_has_a_probability_and_together_they_have_no_more_than_one():
    shared = prior()
    costs = {form.shape: shared.cost(form) for _, form in random_normal_forms(300)}
    assert np.isfinite([*costs.values()]).all()
    assert sum(math.exp(-each) for each in costs.values()) < 1


def test_the_answers_to_each_question_share_a_probability_of_one_in_each_genre():
    frequencies, totals = corpus_frequencies(), defaultdict(float)
    asked = {choice[:2] for counts in frequencies.counts.values() for choice in counts}
    for question, place in asked | {("base", "a place that no formula has")}:
        for answer in ANSWERS[question.split()[0]]:
            totals[question, place] += np.exp(
                -np.array(frequencies.nats((question, place, answer)))
            )
    np.testing.assert_allclose([*totals.values()], 1)


def test_powers_that_the_units_demand_cost_less():
    given = units(z="m/s")
    assert 0 < cost("x*exp(y*z/x)", units=given) < cost("x*exp(y*z/x)")
    assert cost("a*y", units=given) == cost("a*y")


def test_a_weight_lengthens_the_description_more_the_finer_it_is_tuned():
    length, line = prior().description_length, formula("a*x + b")
    assert cost("a*x + b") < length(line, 0.1, 10) < length(line, 0.1, 99) < length(line, 1e-6, 99)
    assert length(formula("x*y"), 1e-6, 99) == cost("x*y")
