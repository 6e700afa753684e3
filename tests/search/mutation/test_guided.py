"""Each move by itself, from a parent that is one such move away from the truth."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from skevo.search.constraints.check import Constraints
from skevo.search.mutation.guided import MOVES, GuidedMutation
from skevo.search.objective import FULL_STEPS
from tests.search.support import default_space, formula, objective, rows, space, values

X = rows(0.5, 3.0, n_rows=60)
NAMES = [move.__name__ for move in MOVES]
EXACT = 1e-16
MOST_BROODS = 60


class Case(NamedTuple):
    """`keeps_promise` takes the fitted parent and a child that, once fitted, is the truth."""

    parent: str
    truth: str
    keeps_promise: Callable


def starts_as_its_parent(parent, child):
    return np.allclose(values(child, X), values(parent, X), rtol=1e-3, atol=1e-3)


def adds_a_term_at_zero(parent, child):
    return len(child.terms) == len(parent.terms) + 1 and starts_as_its_parent(parent, child)


def keeps_the_terms(parent, child):
    return len(child.terms) == len(parent.terms)


def is_shorter(parent, child):
    return child.complexity < parent.complexity


def is_a_shorter_equal(parent, child):
    return is_shorter(parent, child) and starts_as_its_parent(parent, child)


def keeps_the_shape(parent, child):
    return child.shape == parent.shape


CASES = {
    "add_term": Case("a*x", "2*x + 0.7*y*z", adds_a_term_at_zero),
    "modulate_term": Case("a*x", "2*x/(1 + 0.2*y)", starts_as_its_parent),
    "multiply_by_power": Case("a*sin(b*x)", "2*sin(1.3*x)*y**0.37", starts_as_its_parent),
    "extend_factor": Case("a*y/x", "2*y/(x + 0.1*z)", starts_as_its_parent),
    "vary_exponent": Case("a*x**b", "2*x**(1.2 + 0.1*y)", keeps_the_terms),
    "add_wave": Case("a*y", "2*y + 0.5*sin(2.3*(x**2 + z**2) + 1)", adds_a_term_at_zero),
    "add_plane_wave": Case("a*y", "2*y + 0.5*sin(11.3*x - 7.1*z + 1)", adds_a_term_at_zero),
    "add_fast_wave": Case("a*y", "2*y + 0.5*sin(211.3*x + 1)", adds_a_term_at_zero),
    "drop_part": Case("a*x*y + b*sin(z)", "2*x*y", is_shorter),
    "loosen_path": Case("a*exp(b*x)", "2*y**0.3*exp(1.2*x**1.1)", starts_as_its_parent),
    "change_factor": Case("a*x*sin(y)", "2*x*tanh(y)", keeps_the_terms),
    "bend_factors": Case("a*x*y", "2*y*tanh(0.6*x)", keeps_the_terms),
    "restart_weights": Case("a*sin(b*x)", "2*sin(6*x)", keeps_the_shape),
    "rewrite": Case("a*log(x) + a*log(y)", "2*log(x*y)", is_a_shorter_equal),
}


def mutation(truth, names, seed=0, within=None):
    rows = objective(X, values(formula(truth), X))
    constraints, dropped = Constraints(within or default_space()), set(NAMES) - set(names)
    return GuidedMutation(rows, constraints, [0, 1, 2], 600, dropped, Random(seed))


def fitted_parent(name):
    case = CASES[name]
    return objective(X, values(formula(case.truth), X)).fit(formula(case.parent), FULL_STEPS, 1e-9)


def is_the_truth(guide, child):
    fit = guide.objective.fit(child, FULL_STEPS, 1e-6)
    return fit is not None and fit.misfit < EXACT


def test_every_move_has_a_case():
    assert sorted(CASES) == sorted(NAMES)


@pytest.mark.parametrize("name", CASES)
def test_no_parent_would_pass_for_its_own_child(name):
    fit = fitted_parent(name)
    assert fit.misfit > 1e6 * EXACT or not CASES[name].keeps_promise(fit.formula, fit.formula)


@pytest.mark.parametrize("name", NAMES)
def test_a_move_leads_to_the_truth_in_the_way_that_it_promises(name):
    case, parent = CASES[name], fitted_parent(name).formula
    guide = mutation(case.truth, [name])
    broods = (guide.children(parent, 3) for _ in range(MOST_BROODS))
    assert any(
        case.keeps_promise(parent, child) and is_the_truth(guide, child)
        for brood in broods
        for child in brood
    )


@pytest.mark.parametrize("parent", ["a", "0", "x", "a*x**b + c*sin(d*y)/(1 + g*z)"])
def test_every_move_copes_with_any_parent_and_gives_finite_weights(parent):
    guide = mutation("x*y + exp(z)", NAMES)
    children = [each for _ in range(30) for each in guide.children(formula(parent), 2)]
    assert children
    assert all(np.isfinite(child.weights).all() for child in children)


def test_a_wave_is_found_under_an_envelope_that_changes_sign():
    guide = mutation("(y - z)*sin(9*x + 1)", ["add_wave"])
    broods = (guide.children(formula("a"), 1) for _ in range(MOST_BROODS))
    assert any(is_the_truth(guide, child) for brood in broods for child in brood)


def test_an_undefined_parent_has_no_children():
    assert mutation("x", NAMES).children(formula("log(x - 2)"), 3) == []


def test_no_move_brings_in_a_function_that_the_space_lacks():
    guide = mutation("sin(3*x)*exp(y)", NAMES, within=space(["add", "mul", "div", "pow"]))
    children = [c for _ in range(40) for c in guide.children(formula("a*x + b*y"), 2)]
    assert children
    assert not [child.shape for child in children if "f" in child.shape.replace("fpow", "")]


def test_a_column_that_the_island_does_not_combine_can_still_be_added():
    rows, dropped = objective(X, X @ [2, 0, 3]), set(NAMES) - {"add_term"}
    guide = GuidedMutation(rows, Constraints(default_space()), [0, 1], 600, dropped, Random(0))
    assert any(is_the_truth(guide, c) for c in guide.children(formula("a*x"), 1))


def test_a_part_of_a_good_formula_can_be_used_again():
    part = "sin(x*y + exp(z))"
    guide = mutation(f"2*x + 3*{part}", ["add_term"])
    guide.learn_from([formula(f"y + {part}")])
    broods = (guide.children(formula("a*x"), 1) for _ in range(MOST_BROODS))
    assert any(is_the_truth(guide, child) for brood in broods for child in brood)


def test_the_same_seed_gives_the_same_children():
    def brood(seed):
        children = mutation("x*y + z", NAMES, seed).children(formula("a*x + b"), 2)
        return [(child.shape, child.weights) for child in children]

    assert brood(0) == brood(0) != brood(1)
