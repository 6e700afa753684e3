import numpy as np
import pytest

from skevo.expression.compiling import assemble
from skevo.expression.vertex import weights_of
from skevo.kernels.program import Columns
from skevo.model.links import exponential_of, logarithm_of
from tests.search.support import rows, skeleton, tree


def values(root):
    return assemble(root).evaluate(Columns.of(rows()))


@pytest.mark.parametrize(
    "text", ["a*exp(-b*x)", "a*x + b", "(x - 3)*(y - 3)*a", "y/exp(a*x)", "exp(a*x + b)", "a*x**b"]
)
def test_a_mean_comes_back_as_it_was_written(text):
    mean = tree(text)
    np.testing.assert_allclose(values(logarithm_of(mean)), np.log(values(mean)))
    assert exponential_of(logarithm_of(mean)) == mean


@pytest.mark.parametrize(
    ("logarithm", "mean"),
    [
        ("a*log(x) + b", "x**a*exp(b)"),
        ("a - log(x)", "exp(a)/x"),
        ("log(x + a) - b*y", "(x + a)/exp(b*y)"),
        ("y*log(x)", "exp(y*log(x))"),
    ],
)
def test_logarithms_cancel_and_weights_keep_their_places(logarithm, mean):
    link = tree(logarithm, *(0.7, 1.9)[: len(weights_of(tree(logarithm)))])
    np.testing.assert_allclose(values(exponential_of(link)), np.exp(values(link)))
    assert weights_of(exponential_of(link)) == weights_of(link)
    assert exponential_of(tree(logarithm)) == tree(mean)


@pytest.mark.parametrize(
    ("template", "fitted"),
    [
        ("x*abs(y)", "log(x) + abs(y)"),
        ("x*exp(abs(y))", "log(x) + abs(y)"),
        ("x + abs(y)", "log(x + abs(y))"),
        ("abs(x)*(1 + abs(y))", "log(1 + exp(abs(y))) + abs(x)"),
    ],
)
def test_a_hole_that_is_a_factor_comes_to_stand_for_its_logarithm(template, fitted):
    def shape(root):
        return [(each.typeval, each.func and each.func.name, each.indexval) for each in root.walk()]

    assert shape(logarithm_of(skeleton(template))) == shape(skeleton(fitted))
