import json
import pickle
from functools import reduce

import numpy as np
import pytest
import sympy

from skevo import FormulaTree, Operator
from tests.reference import NAMES, random_formulas, random_rows

X = random_rows()
RAMP = Operator("ramp", lambda a: sympy.Piecewise((a / 2, a > 0), (sympy.sin(a), True)))
ARGUMENT, NINE = ["argument", 0], ["rational", 9, 1]


@pytest.fixture(scope="module")
def fitted():
    target = np.abs(X[:, 0]) + X[:, 1]
    return FormulaTree.parse("a*ramp(x) + b*y + pi", NAMES, [RAMP]).fit(X, target)


def with_expression(expression):
    return {"operators": [RAMP._state() | {"expression": expression}]}


def nested(wrap, innermost, levels):
    return reduce(lambda inner, _: wrap(inner), range(levels), innermost)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def test_random_formulas_round_trip_to_the_bit():
    for formula in random_formulas(200, seed=8, names=("rain %", 'a"b', "θ")):
        loaded = FormulaTree.from_json(formula.to_json())
        assert (loaded.base, loaded.feature_names) == (formula.base, formula.feature_names)
        assert loaded.weights.tobytes() == formula.weights.tobytes()


@pytest.mark.parametrize(
    "reload",
    [lambda f: FormulaTree.from_json(f.to_json()), lambda f: pickle.loads(pickle.dumps(f))],
)
def test_a_fitted_formula_keeps_all_that_it_knows(fitted, reload):
    loaded = reload(fitted)
    assert (loaded.loss, loaded.weight_names) == (fitted.loss, ("a", "b"))
    np.testing.assert_array_equal(loaded.predict(X, True), fitted.predict(X, True))


def test_a_pickle_holds_the_json_and_names_only_the_public_class(fitted):
    pickled = pickle.dumps(fitted)
    assert fitted.to_json().encode() in pickled
    assert b"skevo.model" not in pickled


def test_infinite_errors_are_saved_as_strict_json():
    text = FormulaTree.parse("a*b*x", NAMES).fit(X, X[:, 1]).to_json()
    assert "Infinity" not in text
    assert np.isinf(FormulaTree.from_json(text).standard_errors).all()


def test_version_one_stays_readable():
    formula = FormulaTree.from_json("""{
        "format": "skevo.formula", "version": 1, "feature_names": ["t"],
        "operators": [{"name": "half", "arity": 1, "complexity": 3,
                       "expression": ["Mul", ["rational", 1, 2], ["argument", 0]]}],
        "tree": ["o", "add", ["o", "mul", ["w", 0], ["o", "half", ["x", 0]]], ["c", 4, 2.0]],
        "weights": [1.5], "weight_names": ["a"], "weight_units": ["m"],
        "covariance_factor": [[0.25]], "loss": 0.5, "expected_loss": "inf", "lmd": 0.0
    }""")
    assert str(formula) == "1.5*half(t) + 2"
    np.testing.assert_array_equal(formula.predict([4], return_std=True), [[5], [0.5]])


def test_a_newer_version_is_named_as_such(fitted):
    with pytest.raises(ValueError, match="version 3, which is newer"):
        FormulaTree.from_json(json.dumps(json.loads(fitted.to_json()) | {"version": 3}))


@pytest.mark.parametrize(
    "change",
    [
        {"format": "other"},
        {"version": "1"},
        {"feature_names": ["x"]},
        {"feature_names": ["x", "x", "z"]},
        {"weights": [1.0]},
        {"weights": [1.0, 2.0, 3.0]},
        {"weights": [1.0, float("nan")]},
        {"covariance_factor": [[1.0]]},
        {"digits": [3]},
        {"digits": [3, 0]},
        {"operators": []},
        {"operators": [RAMP._state()] * 2},
        {"operators": [RAMP._state() | {"arity": 10**9}]},
        {"tree": nested(lambda t: ["o", "sin", t], ["x", 0], 200)},
        {"tree": nested(lambda t: ["o", "add", t, t], ["x", 0], 12)},
        with_expression("print(1)"),
        with_expression("true"),
        with_expression(["sympify", "pi"]),
        with_expression(["Add", "true", ARGUMENT]),
        with_expression(["Add", *[ARGUMENT] * 1000]),
        with_expression(["Max", ARGUMENT, nested(lambda e: ["Pow", NINE, e], NINE, 5)]),
        with_expression(["factorial", ["rational", 10**100, 1]]),
    ],
)
def test_a_damaged_document_is_refused(fitted, change):
    with pytest.raises(ValueError, match="damaged"):
        FormulaTree.from_json(json.dumps(json.loads(fitted.to_json()) | change))


@pytest.mark.parametrize(
    ("piece", "count"), [("", 1), ("null", 1), (b"\xff", 3), ("[", 10**6), (" ", 3 * 10**7)]
)
def test_what_is_no_document_is_refused(piece, count):
    with pytest.raises(ValueError, match="damaged"):
        FormulaTree.from_json(piece * count)


def test_every_truncation_is_refused(fitted):
    text = fitted.to_json()
    for length in range(len(text)):
        with pytest.raises(ValueError, match="damaged"):
            FormulaTree.from_json(text[:length])


def test_random_damage_is_refused_or_leaves_a_working_formula(fitted):
    rng, n_refused = np.random.default_rng(0), 0
    junk = [None, True, -1, 0, 10**400, 0.5, "", "pi", "true", "sin", [], {}, [[]], ARGUMENT]
    for _ in range(600):
        document = json.loads(fitted.to_json())
        candidates = list(places(document))
        holder, key = candidates[rng.integers(len(candidates))]
        holder[key] = junk[rng.integers(len(junk))]
        try:
            formula = FormulaTree.from_json(json.dumps(document))
        except ValueError:
            n_refused += 1
        else:
            assert formula.evaluate(X).shape == (len(X),)
            assert str(FormulaTree.from_json(formula.to_json())) == str(formula)
    assert n_refused > 400
