import numpy as np
import pandas as pd
import pytest

from skevo import FormulaTree, ParetoFront, fmul, fsin, fsum
from skevo.model.record import Record
from skevo.model.undefined import fill_undefined
from tests.reference import NAMES, random_formulas, random_rows, weighted

X = random_rows()


def front_of(texts, names, chosen):
    bases = [FormulaTree.parse(text, names).base for text in texts]
    records = [Record(b, names, loss=0.5**i, expected_loss=2.0) for i, b in enumerate(bases)]
    return ParetoFront(map(FormulaTree, records), chosen)


def test_a_tree_can_be_walked():
    base = FormulaTree.parse("a*sin(y) + 2", NAMES).base
    assert [(each.typeval, each.func, each.indexval) for each in base.walk()] == [
        ("o", fsum, None),
        ("o", fmul, None),
        ("w", None, 0),
        ("o", fsin, None),
        ("x", None, 1),
        ("c", None, 4),
    ]


def test_targets_follow_from_the_errors_and_the_complexity():
    formula, target = FormulaTree.parse("x*y", NAMES), X[:, 0] * X[:, 1] + 2
    assert formula.target_mse(X, target) == pytest.approx(4)
    assert formula.target_rmse(X, target) == pytest.approx(2)
    assert formula.total_target(X, target, lmd=0.5) == pytest.approx(5.5)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X[:, :2], "2 features"),
        (pd.DataFrame(X, columns=["y", "x", "z"]), "feature names"),
        ([[1, np.nan, 2]], "NaN"),
    ],
)
def test_predict_refuses_other_columns_and_missing_values(rows, message):
    with pytest.raises(ValueError, match=message):
        FormulaTree.parse("x*y", NAMES).predict(rows)


def test_a_reduction_stays_small_enough_to_save():
    names = [f"x{i}" for i in range(150)]
    halves = [" + ".join(names[:75]), " + ".join(names[75:])]
    formula = FormulaTree.parse("({}) + ({})".format(*halves), names).reduction()
    assert FormulaTree.from_json(formula.to_json()).base == formula.base


def test_a_front_prints_as_a_table_with_the_choice_starred():
    front = front_of(["1", "2*x"], NAMES, chosen=1)
    assert repr(front).splitlines() == [
        "    complexity  loss  expected_loss  formula",
        " 0           1     1              2  1",
        "*1           3   0.5              2  2*x",
    ]
    assert front.to_frame().iloc[1].tolist() == [3, 0.5, 2.0, "2*x", True]


def test_a_front_keeps_its_formulas_to_itself():
    given = FormulaTree.parse("a*x", NAMES)
    front = ParetoFront([given], 0)
    before = repr(front)
    assert front[0] == given
    assert given in front
    for formula in (given, front[0], front[:1][0], next(iter(front))):
        assert formula.fit(X, 3 * X[:, 0]) not in front
    assert repr(front) == before


@pytest.mark.parametrize("names", [NAMES, ("e", "pi", "exp")])
def test_printed_text_parses_back(names):
    for formula in random_formulas(100, seed=6, names=names):
        again = FormulaTree.parse(str(formula), names)
        assert again.weight_names == ()
        np.testing.assert_allclose(again.evaluate(X), formula.evaluate(X), rtol=1e-9, atol=1e-12)


def test_no_text_has_a_sign_after_a_sign():
    formula = weighted("a*exp(-b*x) + c", [2.5, -0.1, -173.0])
    assert formula.to_str() == str(formula) == "2.5*exp(0.1*x) - 173"
    assert formula.latex() == "2.5 e^{0.1 x} - 173"
    assert str(FormulaTree.parse("-pi*exp(-0.8*x)", NAMES)) == "-pi*exp(-0.8*x)"


def test_a_front_escapes_names_in_html():
    html = front_of(["`<b>&`"], ("<b>&",), chosen=0)._repr_html_()
    assert "&lt;b&gt;&amp;" in html
    assert "<b>" not in html


def test_undefined_rows_go_to_the_most_accurate_member_defined_there():
    front = front_of(["7", "sqrt(x + 2)", "1 + 2*log(x)"], ("x",), chosen=2)
    rows = np.array([[1.0], [-1.0], [-3.0]])
    predictions = front[2].predict(rows)
    message = fill_undefined(predictions, rows, front[2], front)
    assert predictions.tolist() == [1, 1, 7]
    assert "2 of 3 rows: in row 1, log(x) has no finite value" in message
