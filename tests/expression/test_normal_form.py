import pickle

import numpy as np
import pytest

from skevo import FormulaTree
from skevo.expression.compiling import Compiled, assemble
from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.editing import sites, with_free_coefficients
from skevo.expression.normal_form import call, with_weights
from skevo.expression.operators import flog
from skevo.expression.vertex import weights_of
from skevo.kernels.program import Columns
from tests.reference import (
    NAMES,
    assert_equal_where_defined,
    evaluate,
    random_normal_forms,
    random_rows,
    weighted,
)

X = random_rows()
COLUMNS = Columns.of(X)


@pytest.fixture(scope="module")
def pairs():
    return list(random_normal_forms(600, seed=4))


def normal_form(text):
    return to_normal_form(FormulaTree.parse(text, NAMES).base)


def test_every_defined_value_is_kept(pairs):
    for formula, form in pairs:
        expected = evaluate(formula.base, X)
        programs = Compiled(form).program, Compiled(with_free_coefficients(form)).program
        for program in (*programs, assemble(to_vertex(form))):
            assert_equal_where_defined(program.evaluate(COLUMNS), expected, formula)


def test_complexity_is_that_of_the_printed_tree(pairs):
    assert [
        str(tree) for tree, form in pairs if form.complexity != to_vertex(form).complexity
    ] == []


def test_weights_have_one_order_in_the_form_its_program_and_its_tree(pairs):
    for _, form in pairs:
        new = tuple(1.5 + np.arange(len(form.weights)))
        changed = with_weights(form, new)
        assert (changed.shape, changed.weights) == (form.shape, new)
        assert tuple(Compiled(changed).program.weights) == new
        assert weights_of(to_vertex(changed)) == dict(enumerate(new))


def test_each_site_is_found_in_the_program(pairs):
    for formula, form in pairs[:200]:
        compiled = Compiled(form)
        values = compiled.program.values(COLUMNS)
        for site, row in zip(sites(form), compiled.sum_rows, strict=True):
            assert_equal_where_defined(values[row], evaluate(to_vertex(site.sum), X), formula)


@pytest.mark.parametrize(
    ("text", "reduced"),
    [
        ("u + u", "2*u"),
        ("u - u", "0"),
        ("u/u", "1"),
        ("u + 0", "u"),
        ("u - 0", "u"),
        ("1*u", "u"),
        ("u/1", "u"),
        ("0 - u", "-u"),
    ],
)
@pytest.mark.parametrize("subtree", ["x", "sin(x*y)", "max(x, y + z)"])
def test_reductions_hold_for_any_subtree(text, reduced, subtree):
    formula = FormulaTree.parse(text.replace("u", subtree), NAMES)
    assert str(formula.reduction()) == reduced.replace("u", subtree)


@pytest.mark.parametrize(
    ("text", "complexity"), [("x*y", 3), ("2*x**2", 5), ("a*x + y", 6), ("x**a", 4)]
)
def test_complexity_counts_vertices(text, complexity):
    assert FormulaTree.parse(text, NAMES).complexity == normal_form(text).complexity == complexity


@pytest.mark.parametrize(
    "text", ["sqrt(x**2)", "sqrt(x*y)", "(x**2)**1.5", "log(x*y)", "sqrt(-2*x)"]
)
def test_roots_and_logarithms_keep_their_values_at_negative_inputs(text):
    formula, rows = FormulaTree.parse(text, NAMES), -np.abs(X)
    expected = evaluate(formula.base, rows)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(formula.reduction().predict(rows), expected)


@pytest.mark.parametrize(
    ("weights", "start"),
    [([1e-228, 1.0, 524.8], 50), ([-1e200, 1.0, -460.0], 50), ([-3.0, 0.45, -904.5], 2010)],
)
def test_an_exponential_keeps_one_of_its_amplitude_and_its_offset(weights, start):
    formula, rows = weighted("a*exp(k*x + b)", weights), X + start
    expected = formula.predict(rows)
    np.testing.assert_allclose(formula.reduction().predict(rows), expected, rtol=1e-11)
    assert len(formula.weights) == 2
    assert np.isfinite(formula.predict(rows + 600)).all()


def test_the_order_of_terms_and_factors_does_not_matter():
    assert normal_form("x*y + sin(z + 1)").shape == normal_form("sin(1 + z) + y*x").shape


def test_a_pickled_form_still_simplifies():
    form = pickle.loads(pickle.dumps(normal_form("exp(y)")))
    assert call(flog, [form]).shape == normal_form("y").shape


@pytest.mark.parametrize("text", ["x/0", "x + log(-1)", "sqrt(-2)*x", "9**9**9**9"])
def test_a_formula_defined_nowhere_has_no_normal_form(text):
    with pytest.raises(ArithmeticError):
        normal_form(text)
    formula = FormulaTree.parse(text, NAMES)
    assert str(formula.reduction()) == text
