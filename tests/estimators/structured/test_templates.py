import pickle

import numpy as np
import pandas as pd
import pytest

from skevo import SymbolicRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 4, (120, 3)), columns=[*"uvw"])
u, v, w = X.to_numpy().T
X["batch"] = rng.choice([*"pqr"], len(X))
k, noise = X["batch"].map({"p": 1.0, "q": 2.0, "r": 3.5}).to_numpy(float), rng.normal(0, 0.01, 120)


def fitted(template, y, **parameters):
    model = SymbolicRegressor(template=template, max_iter=40, random_state=0)
    return model.set_params(**parameters).fit(X, y)


@pytest.mark.parametrize(
    ("template", "y"),
    [
        ("u*f(v) + c", u * 2.53 * np.exp(-0.71 * v) + 4.13),
        ("f(u) - f(v)", 2.53 * (u / (1.37 + u) - v / (1.37 + v))),
        ("f(u)*g(v, w)", 2.53 * np.sin(1.37 * u) * (v + w**2)),
        ("f(u) + g(v/w) + c", 1.37 * u**2 + np.log(v / w) + 4.13),
        ("sin(k*u)*f(v)", np.sin(2.2 * u) * 1.7 * v**2),
        ("exp(-k*u)*f(v) + c", np.exp(-4 * u) * 1.7 * v / (v + 0.6) + 2),
        ("k[batch]*f(u)", k * u**2),
        ("f(u, batch) + v", k * u**2 + v),
        ("a*arctan(u) + b", 1.37 * np.arctan(u) + 4.13),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_holes_are_filled_exactly(template, y):
    model = fitted(template, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-7)
    assert model.stop_reason_ == "target"
    assert np.isfinite(model.formula_.standard_errors).all()


@pytest.fixture(scope="module")
def model():
    return fitted("u*f(v) + offset", u * 2.53 * np.exp(-0.71 * v) + 4.13 + noise, max_iter=8)


def test_every_formula_but_the_constant_obeys_the_template(model):
    for each in (*model.pareto_front_, *model.rivals_):
        if each.base.children:
            offset = each.weights[each.weight_names.index("offset")]
            np.testing.assert_allclose(each.predict(X), u * each.holes["f"].predict(v) + offset)


def test_weights_keep_their_names(model):
    assert "offset  4.1" in str(model.summary())
    assert not model.formula_.is_guess


def test_a_hole_is_a_formula_of_its_arguments(model):
    hole = pickle.loads(pickle.dumps(model)).holes_["f"]
    assert hole.feature_names == ("v",)
    np.testing.assert_allclose(hole.predict(v), 2.53 * np.exp(-0.71 * v), atol=0.01)
    assert hole.standard_errors == pytest.approx(model.formula_.standard_errors[1:])


def test_a_warm_start_loses_nothing(model):
    again = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, max_iter=1, guided=False)
    again.fit(X, u * 2.53 * np.exp(-0.71 * v) + 4.13 + noise)
    assert again.formula_.loss <= 1.001 * model.formula_.loss


def test_a_scale_and_an_offset_belong_to_the_template():
    formula = fitted("a*f(u) + b", 2.53 * np.exp(-0.71 * u) + 4.13 + noise, max_iter=8).formula_
    assert formula.weights[:2] == pytest.approx([2.53, 4.13], rel=0.02)
    assert np.isfinite(formula.standard_errors).all()


def test_a_loss_and_constraints_combine_with_it():
    y = u * (v - 2) ** 2 + 30 * (np.arange(120) % 20 == 0)
    robust = fitted("u*f(v)", y + noise, loss="huber", max_iter=12)
    np.testing.assert_allclose(robust.predict(X), u * (v - 2) ** 2, atol=0.1)
    rising = fitted("u*f(v)", y, monotonic_cst={"v": 1}, max_iter=3)
    assert (np.diff(rising.predict(X.assign(u=2.0, v=np.sort(v)))) >= 0).all()


def test_units_combine_with_it():
    units = {"units": {"u": "kg", "v": "m", "w": "s"}, "target_units": "J"}
    formula = fitted("u*f(v)", 9.81 * u * v, **units).formula_
    assert formula.weight_units == ("joule * kilogram ** -1 * meter ** -1",)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("u*cosh(v)", r"cosh is a known function[\s\S]*\n      \^"),
        ("u(v + 1)", r"Is a \* missing"),
        ("f(u) + f(u, v)", "f takes 1 argument"),
        ("f(u) + f", "f is a hole"),
        ("f()", "needs an argument"),
        ("f(u", "Cannot read"),
        ("f(x)", "uses none of the columns"),
        ("batch*f(u)", "'batch' holds labels"),
        ("k[v]*f(u)", "No weight can vary by 'v'"),
        ("f(u, batch) + f(batch, u)", "same categories"),
        ("log(u - 2)*f(v)", "undefined on some rows"),
        ("__import__('os').f(u)", "cannot stand in a formula"),
    ],
)
def test_a_mistake_is_pointed_at(template, message):
    with pytest.raises(ValueError, match=message):
        fitted(template, u)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"guesses": ["a*u"]}, "takes no guesses"),
        ({"max_complexity": 3}, "exceeds max_complexity"),
        ({"required_features": ["w"]}, "'w', but the template lacks it"),
        ({"required_features": ["z"]}, "required_features holds"),
    ],
)
def test_a_conflict_with_another_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        fitted("u*f(v) + c", u, **parameters)


@pytest.mark.parametrize("template", [None, "f(u) + g(w, batch)"])
def test_required_columns_are_in_every_formula_but_the_constant(template):
    model = fitted(template, 2 * u + noise, required_features=["w", "batch"], max_iter=2)
    assert model.score(X, 2 * u) > 0.999
    for each in (*model.pareto_front_[1:], *model.rivals_):
        if each.base.children:
            assert "w" in each.fill_values and "batch" in each.levels
