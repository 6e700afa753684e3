"""The rewrites are identities where their assumptions hold, which these formulas see to.

Columns and brackets are positive, and no number is merely near a value that a rewrite rounds to.
"""

import re
from random import Random

import numpy as np
import pytest

from skevo.expression import rewrites
from skevo.expression.conversion import to_vertex
from skevo.expression.series import add_in_quadrature, resum
from skevo.model.record import Record
from skevo.model.tree import FormulaTree
from tests.search.support import NAMES, formula, rows, values

X = rows()
PARTS = ("x", "y", "z", "x*y", "x/z", "y**2", "sqrt(z)", "exp(x)", "1/y", "z**3/x")
PLACES = ("{}", "{}", "z + x*({})", "tanh(({})/50)", "y/(1 + ({})**2)")
FREE_EXPONENT = 1.37
# a and b are weights and p is a free exponent; u, v and t stand for random parts.
FAMILIES = {
    rewrites.expand: ["a*u*(v + b*t)", "u*(v - t)**2", "(u + v)*(t - a)", "a*(u + 1)**2/v"],
    rewrites.collect: ["a*u*v + 7*a*u*t", "u/v + t", "u/(v + 1) - t", "u*v + u*t + u", "2*u - 4*v"],
    rewrites.rescale_bracket: ["a*u/sqrt(v + b*t)", "u*(v + t)**2", "u/(v + a)", "u*(v + t)**p"],
    rewrites.move_coefficient: ["a*sqrt(u + b*v)", "-a/(u + b*v)", "a*t*(u + b)**3"],
    rewrites.regroup_powers: ["a*sqrt(x)*sqrt(y)*u", "sqrt(a*x*y)/z", "x**p/y**p", "(x*y)**p"],
    rewrites.complete_square: ["a*u + b*u/v + u/v**2", "a*x**2 + b*x + 3", "x**2 - 2*x*y + a*y**2"],
    rewrites.centre_bell: ["a*exp(b*u - u**2)", "v*exp(a*x**2 - b*x + y)"],
    rewrites.rewrite_waves: [
        *("a*sin(u)", "v*cos(b*u)", "sin(u - v)**2", "cos(u)**4", "1/(2 + cos(u))"),
        *("a*v*cos(u) - b*v*sin(u)", "t + a*sin(b*u) + cos(b*u)"),
        *(f"{wave}(u + {quarters}*pi/2)" for wave in ("sin", "cos") for quarters in (-1, 1, 2, 3)),
    ],
    rewrites.regroup_logarithms: [
        "a*log(b*x*y**2)",
        "a*log(u + 1) - a*log(v)",
        "log(x) + 2*log(y)",
    ],
}


def shown(formula):
    return repr(FormulaTree(Record(to_vertex(formula), NAMES)))


def random_formula(templates, rng):
    text = rng.choice(templates)
    for letter, part in zip("uvt", rng.sample(PARTS, 3), strict=True):
        text = re.sub(rf"\b{letter}\b", f"({part})", text)
    text = rng.choice(PLACES).format(text)
    names = FormulaTree.parse(text, NAMES).weight_names
    return formula(text, *(FREE_EXPONENT if n == "p" else rng.uniform(0.3, 2.7) for n in names))


def test_every_rewrite_is_tested():
    approximate = (
        rewrites.straighten,
        rewrites.take_logarithm,
        rewrites.drop_part,
        resum,
        add_in_quadrature,
    )
    assert {*FAMILIES, *approximate} == set(rewrites.REWRITES)


@pytest.mark.parametrize("rewrite", FAMILIES, ids=lambda rewrite: rewrite.__name__)
def test_an_identity_keeps_a_formulas_values(rewrite):
    rng, n_changed = Random(0), 0
    for _ in range(100):
        original = random_formula(FAMILIES[rewrite], rng)
        for rewritten in rewrites.rewritings(original, [rewrite]):
            n_changed += rewritten.shape != original.shape
            np.testing.assert_allclose(
                values(rewritten, X),
                values(original, X),
                rtol=1e-8,
                atol=1e-10,
                err_msg=f"{shown(original)} became {shown(rewritten)}",
            )
    assert n_changed > 30


@pytest.mark.parametrize(
    "text", ["sin(a*x)/a", "(cos(a*x) - 1)/a**2", "(sqrt(2 + a*x) - sqrt(2))/a"]
)
def test_straightening_keeps_the_values_of_a_function_of_something_tiny(text):
    original = formula(text, 1e-4)
    (straight,) = rewrites.straighten(original)
    assert FormulaTree(Record(to_vertex(straight), NAMES)).sympy().is_polynomial()
    np.testing.assert_allclose(values(straight, X), values(original, X), rtol=1e-3)


@pytest.mark.parametrize("closed", ["x*exp(b*y**2)", "x/sqrt(1 + b*y**2)", "x/(1 + b*y**2)"])
@pytest.mark.parametrize("series", ["x + a*x*y**2", "x + a*x*y**2 + a**2*x*y**4"])
def test_a_series_is_resummed_into_forms_that_start_alike(series, closed):
    original = formula(series, *[1e-4, 1e-8][: len(formula(series).weights)])
    found = {each.shape: each for each in reversed(list(resum(original)))}
    alike = found[formula("a*" + closed).shape]
    np.testing.assert_allclose(values(alike, X), values(original, X), rtol=1e-6)


def test_a_tiny_power_becomes_a_logarithm():
    (found,) = rewrites.take_logarithm(formula("a*x**p", 1e6, 1e-6))
    assert found.shape == formula("a + b*log(x)").shape
    assert found.weights == pytest.approx((1e6, 1))


def test_terms_are_added_in_quadrature_with_their_signs():
    (root,) = add_in_quadrature(formula("a*x - y/z", 5.0))
    np.testing.assert_allclose(values(root, X), values(formula("sqrt(25*x**2 - y**2/z**2)"), X))


def test_dropping_removes_one_term_or_one_weighted_factor():
    found = rewrites.drop_part(formula("x*sin(a*y) + z"))
    assert {each.shape for each in found} == {
        formula(text).shape for text in ("z", "x*sin(a*y)", "x + z")
    }
