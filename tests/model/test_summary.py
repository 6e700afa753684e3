import math
import pickle
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from skevo import FormulaTree, Rivals, Summary, SymbolicRegressor
from skevo.expression.vertex import with_values
from skevo.model.rounding import percentage
from skevo.model.scatter import Scatter

SCATTER = Scatter(0.3, n_measurements=27)


def formula(text="a*x", values=(2.0,), errors=(0.1,), column="x", **fields):
    record = FormulaTree.parse(text, [column])._record
    fields = {"probability": 1.0, "covariance_factor": np.diag(errors)} | fields
    return FormulaTree(replace(record, base=with_values(record.base, values), **fields))


def found(power, probability):
    return formula(f"a*x**{power}", weight_names=None, probability=probability)


def summary(*rivals, chosen=None, noise="constant", scatter=SCATTER):
    return Summary(chosen or rivals[0], Rivals(rivals), noise, scatter)


def words(report):
    return " ".join(str(report).split())


@pytest.fixture
def enzyme():
    curve = formula("V*x/(K + x)", (12.3463, 2.79671), (0.177, 0.1407), probability=0.7)
    curve._become(digits=(4, 4), name="Michaelis-Menten", weight_units=("mole * second ** -1", ""))
    return summary(curve, found(2, 0.2999), formula(probability=1e-4))


def test_the_text(enzyme):
    assert str(enzyme) == repr(enzyme)
    assert str(enzyme).splitlines() == [
        "Michaelis-Menten, fitted to 27 measurements:",
        "",
        "    V*x/(K + x)",
        "  = 12.35*x/(2.797 + x)",
        "",
        "weight  value and standard error  unit",
        "V       12.35 ± 0.18              mole*second**-1",
        "K       2.80 ± 0.14               dimensionless",
        "",
        "The noise is constant, with a standard deviation of 0.30.",
        "",
        "probability  name                       formula",
        "70%          Michaelis-Menten (chosen)  12.35*x/(2.797 + x)",
        "30%                                     2*x**2",
        "<0.1%        guess                      a*x, a = 2",
        "",
        "The measurements cannot tell the 2 leading formulas apart.",
    ]


def test_the_latex(enzyme):
    latex = enzyme.latex()
    assert r"\frac{V x}{K + x} = \frac{12.35 x}{2.797 + x}" in latex
    assert r"$V$ & $12.35 \pm 0.18$ & mole~second$^{-1}$ \\" in latex
    assert r"\textless{}0.1\% & guess & $a x$, $a$ = $2$ \\" in latex


def test_long_formulas_wrap_in_latex(enzyme):
    text = " + ".join(f"a{i}*x**{i}" for i in range(2, 10))
    long = formula(f"({text})/(1 + x)", [1.2345] * 8, [0.1] * 8, probability=0.5)
    latex = summary(long, found(2, 0.5)).latex()
    assert latex.count(r"\parbox[t]{0.52\linewidth}") == 3
    assert not any(unbreakable in latex for unbreakable in (r"\frac", "align"))
    assert r"\parbox" not in enzyme.latex()


def test_unnamed_weights_are_numbered_as_in_the_table():
    report = summary(found(2, 1.0))
    assert "w[0]*x**2 = 2*x**2 weight value and standard error w[0] 2.00 ± 0.10" in words(report)
    assert "w_{0} x^{2}" in report.latex()


def test_latex_starts_a_difference_with_its_positive_term():
    assert "x - c" in summary(formula("x - c")).latex()


def test_a_column_named_like_a_weight_stays_distinct_in_latex():
    report = summary(formula("a*w_0", column="w_0", weight_names=None))
    assert r"\text{w[0]}\,w_{0}" in report.latex()


def test_names_are_escaped():
    name = "<b>&$50%_{"
    report = summary(*(formula(f"a*`{name}`", column=name, name=each) for each in (name, None)))
    page = ElementTree.fromstring(report._repr_html_())
    assert page.find(".//b") is None
    assert page.find(".//code").text == f"a*`{name}`"
    assert "<b>" not in report.latex()
    assert report.latex().count(r"\textless{}b\textgreater{}\&\$50\%\_\{") == 6


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456, 0.0996, "1.23 ± 0.10"),
        (12345.6, 1530, "12300 ± 1500"),
        (-0.001, 25, "0 ± 25"),
        (0.0, 0.5, "0.00 ± 0.50"),
        (6.67408e-11, 3.1e-15, "(6.67408 ± 0.00031)e-11"),
        (-6.022e230, 4e228, "(-6.022 ± 0.040)e230"),
        (1e-300, 1e300, "(0.0 ± 1.0)e300"),
        (1700000000.123, 0.25, "(1.70000000012 ± 0.00000000025)e9"),
        (2.3450000000000006, 9e-17, "2.345 (no error beyond rounding)"),
        (3.7, math.inf, "3.7 (the measurements cannot determine its error)"),
    ],
)
def test_a_weight_ends_where_its_error_does(value, error, text):
    assert f"a       {text}" in str(summary(formula(values=[value], errors=[error]))).splitlines()


def test_only_certainty_is_shown_as_such():
    shown = [percentage(each) for each in (0, 1e-9, 0.004, 0.5, 0.996, 0.99999, 1)]
    assert shown == ["0%", "<0.1%", "0.4%", "50%", "99.6%", ">99.9%", "100%"]


@pytest.mark.parametrize(
    ("noise", "fields", "text"),
    [
        ("growing", {"share": 0.108}, "11% of the value, added in quadrature to a floor of 0.30."),
        ("growing", {"level": 0, "share": 0.05}, "5.0% of the value."),
        ("heavy-tailed", {"tails": 4.0}, "scale of 0.30 (Student's t with 4 degrees of freedom)"),
        ("known", {}, "deviation of 0.30. Chi-square is 18.3 on 26 degrees of freedom."),
        ("constant", {"bias": -0.4}, "the measurements lie 0.40 below the formula"),
        ("constant", {"level": math.inf}, "too few measurements"),
        ("growing", {"level": math.nan}, "growing; its size was not recorded"),
    ],
)
def test_the_noise_in_words(noise, fields, text):
    scatter = replace(SCATTER, **fields)
    assert text in words(summary(formula(chi_square=18.31), noise=noise, scatter=scatter))


def test_a_clear_leader_raises_no_doubt():
    assert "cannot tell" not in words(summary(found(2, 0.95), found(3, 0.05)))


def test_the_last_rivals_are_summed_up_but_every_guess_is_shown():
    guesses = formula(probability=0.0), formula("sin(x)", (), (), probability=0.0)
    text = words(summary(*(found(i, 0.125) for i in range(2, 10)), *guesses))
    assert "2*x**6 0% guess a*x, a = 2 0% guess sin(x) 38% 3 others" in text


def test_a_chosen_formula_that_does_not_lead_is_pointed_out():
    rivals = [found(i, 0.125) for i in range(2, 10)]
    text = words(summary(*rivals, chosen=rivals[-1]))
    assert "(chosen) 2*x**9" in text
    assert text.endswith("The chosen formula is not the most probable.")
    assert words(summary(rivals[0], chosen=found(10, 0.0))).endswith("not among the rivals.")


@pytest.mark.parametrize(
    ("x", "y", "text"),
    [
        (np.arange(7), 2.345 * np.arange(7) + 1.77, "The fit is exact"),
        (np.arange(7), np.ones(7), "7 measurements: 1 The fit is exact"),
        (np.ones(1), [3.7], "fitted to 1 measurement:"),
    ],
)
def test_fits_without_noise(x, y, text):
    report = SymbolicRegressor(max_iter=2, random_state=0).fit(x[:, None], y).summary()
    assert text in words(report)
    assert not any(
        "inf" in each or "nan" in each for each in (report.latex(), report._repr_html_())
    )


def test_a_regressor_from_version_1_claims_nothing_that_it_does_not_know():
    stored = Path(__file__).parents[1] / "stored" / "version_1" / "regressor.pickle"
    report = pickle.loads(stored.read_bytes()).summary()
    for text in (str(report), report.latex(), report._repr_html_()):
        assert "standard error" in text
        assert not any(word in text for word in ("None", "nan", "probability", "rival"))
