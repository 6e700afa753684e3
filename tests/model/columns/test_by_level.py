"""A formula with weights by level and values for gaps is one model in every form."""

import ctypes
import json
import pickle
import subprocess

import ironcalc
import numpy as np
import pandas as pd
import pytest
import sympy

from skevo import FormulaTree

LABELS = ['a"b\\', "A", "a", "<é>??/"]
rng = np.random.default_rng(0)
codes, lots = np.repeat(np.arange(4), 15), np.tile([10, 20, 30], 20)
X = pd.DataFrame({"t": rng.uniform(0, 4, 60), "kind": np.array(LABELS)[codes], "lot": lots})
RATES = np.array([0.4, 0.7, 1.0, 1.3])
y = (3 + lots / 10 + codes) * np.exp(-RATES[codes] * X["t"]) + rng.normal(0, 0.01, 60)
X.loc[::10, "t"] = np.nan


@pytest.fixture(scope="module")
def formula():
    return FormulaTree.parse("a[kind, lot]*exp(-k[kind]*t)", X.columns).fit(X, y)


def test_each_level_has_its_value_within_its_errors(formula):
    for label, rate in zip(LABELS, RATES, strict=True):
        error = formula.level_errors["kind"][label]["k"]
        assert abs(formula.levels["kind"][label]["k"] - rate) < 4 * error < 0.03


def test_it_prints_as_it_was_written(formula):
    assert str(formula) == formula.to_str() == "a[kind, lot]*exp(-k[kind]*t)"
    assert formula.weight_names == ("a[kind, lot]", "k[kind]")
    assert formula.latex() == r"\text{a[kind, lot]}\,e^{-\text{k[kind]}\,t}"


def test_one_level_is_a_plain_formula(formula):
    plain, rows = formula.at({"kind": "A", "lot": 20.0}), X[(codes == 1) & (lots == 20)]
    assert plain.levels == {}
    np.testing.assert_allclose(plain.predict(rows), formula.predict(rows))
    with pytest.raises(ValueError, match="'kind' has no level 'B'"):
        formula.at({"kind": "B"})
    with pytest.raises(ValueError, match="'t' is no column of categories"):
        formula.at({"t": 1})


def test_a_new_level_is_typical_and_less_sure(formula):
    rows = pd.DataFrame({"t": 1.0, "kind": ["new", None, "A"], "lot": 20})
    with pytest.warns(UserWarning, match=r"'kind'.*did not see: \['new'\]"):
        values, deviations = formula.predict(rows, return_std=True)
    assert values[0] == values[1] == pytest.approx(formula.at({"kind": None}).predict(rows[1:2]))
    assert deviations[0] > 30 * deviations[2] > 0


def test_it_is_saved_whole(formula):
    for copy in (FormulaTree.from_json(formula.to_json()), pickle.loads(pickle.dumps(formula))):
        assert copy == formula
        assert copy.level_errors == formula.level_errors
        np.testing.assert_array_equal(copy.predict(X, True), formula.predict(X, True))


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document["levels"][0]["deviations"].pop(),
        lambda document: document["levels"][0].update(column=7),
        lambda document: document["levels"][0].update(weights=[0, 5]),
        lambda document: document["encodings"][0]["labels"].append([]),
        lambda document: document["encodings"].append({"column": 0, "unit": "day", "origin": "\n"}),
        lambda document: document.update(fills=[[0, "nan", 1, 0, 1]]),
    ],
)
def test_a_damaged_file_is_refused(formula, damage):
    document = json.loads(formula.to_json())
    damage(document)
    with pytest.raises(ValueError, match="damaged"):
        FormulaTree.from_json(json.dumps(document))


def test_sympy_takes_text_by_position_and_numbers_as_they_are(formula):
    whole = X.dropna()
    function = sympy.lambdify(sympy.symbols("t kind lot"), formula.sympy())
    positions = whole["kind"].map([*formula.levels["kind"]].index).to_numpy()
    values = function(whole["t"].to_numpy(), positions, whole["lot"].to_numpy())
    np.testing.assert_allclose(values, formula.predict(whole))


def test_python_code_takes_labels_and_gaps(formula):
    exec(formula.to_code("python"), namespace := {})
    np.testing.assert_allclose(namespace["formula"](**X), formula.predict(X))


def test_c_code_takes_labels_and_gaps(formula, tmp_path):
    command = ["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "f.so"]
    subprocess.run([*command, "-lm"], input=formula.to_code("c"), text=True, check=True)
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_char_p, ctypes.c_double)
    function = signature(("formula", ctypes.CDLL(str(tmp_path / "f.so"))))
    values = [function(t, kind.encode(), lot) for t, kind, lot in X.itertuples(index=False)]
    np.testing.assert_allclose(values, formula.predict(X))


def test_a_spreadsheet_takes_labels_and_gaps(formula):
    sheet, values = ironcalc.create("formulas", "en", "UTC", "en"), []
    sheet.set_user_input(0, 1, 1, formula.to_code("spreadsheet"))
    for t, kind, lot in X.itertuples(index=False):
        sheet.set_user_input(0, 2, 1, "" if np.isnan(t) else repr(t))
        sheet.update_cell_with_text(0, 2, 2, kind)
        sheet.update_cell_with_number(0, 2, 3, lot)
        sheet.evaluate()
        values.append(sheet.get_cell_value(0, 1, 1))
    np.testing.assert_allclose(values, formula.predict(X))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*kind", r"'kind' holds labels, not amounts"),
        ("a[t]", r"No weight can vary by 't'"),
        ("a[batch]*t", "no column's name"),
        ("t[kind]", "t is no weight"),
        ("a[kind]*t + a", "a has other levels"),
    ],
)
def test_a_mistake_about_levels_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        FormulaTree.parse(text, X.columns).fit(X, y)
