from contextlib import suppress
from random import Random

import pytest

from skevo.expression.editing import inputs_of
from skevo.search.mutation.blind import BlindVariation
from skevo.search.options import EvolutionOptions
from tests.search.support import formula, space


def variation(within, seed=0, **odds):
    odds = {"prob_func": 0, "prob_vertex": 0, "prob_crossover": 0} | odds
    return BlindVariation(within, EvolutionOptions(False, **odds), Random(seed))


def shapes(*texts):
    return {formula(text).shape for text in texts}


def children(variation, parent, mate="z"):
    found = set()
    for _ in range(300):
        with suppress(ArithmeticError):
            found.add(variation.child(formula(parent), formula(mate)).shape)
    return found


@pytest.mark.parametrize(
    "within", [space(), space(["add", "sin"]), space(max_complexity=5), space(max_weights=0)]
)
def test_random_formulas_are_varied_and_lie_in_the_space(within):
    formulas = variation(within).random_formulas(100)
    assert len(formulas) == 100
    assert all(map(within.contains, formulas))
    assert len({each.shape for each in formulas}) > 15
    assert {column for each in formulas for column in inputs_of(each)} == {0, 1, 2}


def test_a_space_that_refuses_nearly_everything_still_gets_its_formulas():
    within = space(["sin"], max_complexity=1)
    assert all(map(within.contains, variation(within).random_formulas(10)))


def test_without_any_odds_the_child_is_its_parent():
    assert children(variation(space()), "x*sin(y)") == shapes("x*sin(y)")


def test_crossover_puts_any_subtree_of_the_mate_in_any_place():
    gifts, places = ("z", "exp(z)"), ("{}", "{}*sin(y)", "x*{}", "x*sin({})")
    expected = shapes(*(place.format(gift) for place in places for gift in gifts))
    assert children(variation(space(), prob_crossover=1), "x*sin(y)", "exp(z)") == expected


def test_a_point_mutation_changes_one_operation_for_another_of_its_arity():
    changing = variation(space(["add", "mul", "sin", "exp"]), prob_func=1)
    assert children(changing, "x*sin(y)") == shapes("x + sin(y)", "x*exp(y)")


@pytest.mark.parametrize("parent", ["x", "sin(x)"])
def test_a_point_mutation_with_nothing_to_choose_changes_nothing(parent):
    assert children(variation(space(["add", "sin"]), prob_func=1), parent) == shapes(parent)


def test_a_new_vertex_wraps_any_subtree():
    growing = variation(space(["sin"]), prob_vertex=1)
    assert children(growing, "x*y") == shapes("sin(x*y)", "sin(x)*y", "x*sin(y)")


def test_a_new_leaf_stands_on_either_side_and_is_of_any_kind():
    growing = variation(space(["div"]), prob_vertex=1)
    assert children(growing, "x") >= shapes("x/y", "y/x", "a/x", "x/2")


def test_the_same_seed_gives_the_same_formulas():
    def drawn(seed):
        return [(f.shape, f.weights) for f in variation(space(), seed).random_formulas(10)]

    assert drawn(0) == drawn(0) != drawn(1)
