"""Orderings, and states that a user's function moves."""

import itertools
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import linear_sum_assignment

from skevo import AnnealingMinimizer
from skevo.annealing.discrete import moves

WEIGHTS = np.random.default_rng(0).normal(size=30)


def anneal(fun, x0, neighbors="permutation", maxfun=2000, **settings):
    annealer = AnnealingMinimizer(neighbors=neighbors, maxfun=maxfun, random_state=0, **settings)
    return annealer.minimize(fun, x0)


def flip(bits, rng):
    bits[rng.integers(len(bits))] ^= 1
    return bits


def flip_with_change(bits, rng):
    index = rng.integers(len(bits))
    bits[index] ^= 1
    return bits, WEIGHTS[index] * (2 * bits[index] - 1)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_tour_round_a_circle_is_found_in_any_units(unit):
    cities = unit * np.exp(2j * np.pi * np.random.default_rng(0).permutation(30) / 30)
    result = anneal(
        lambda order: abs(cities[order] - cities[np.roll(order, 1)]).sum(), range(30), maxfun=4000
    )
    assert result.fun == pytest.approx(60 * np.sin(np.pi / 30) * unit)
    assert (result.nfev, result.success, sorted(result.x)) == (4000, True, list(range(30)))


def test_an_assignment_is_maximised():
    gains = np.random.default_rng(0).random((14, 14))
    annealer = AnnealingMinimizer(neighbors="permutation", maxfun=4000, random_state=0)
    result = annealer.maximize(lambda order: gains[range(14), order].sum(), range(14))
    assert result.fun == pytest.approx(gains[linear_sum_assignment(-gains)].sum(), rel=0.005)


@pytest.mark.parametrize("word", ["a", "ba", "cab", "banana"])
def test_any_items_are_ordered_and_the_search_ends_by_itself(word):
    def inversions(letters):
        return sum(a > b for a, b in itertools.combinations(letters, 2))

    result = anneal(inversions, list(word), maxfun=None)
    assert (result.x.tolist(), result.stop_reason) == (sorted(word), "stalled")


@pytest.mark.parametrize("kind", moves.KINDS)
@pytest.mark.parametrize(("first", "last"), [(0, 2), (2, 7), (5, 8)])
def test_a_move_knows_the_pairs_that_it_changes(kind, first, last):
    order, codes = np.random.default_rng(0).permutation(9), moves.pair_codes(9)

    def pairs(order):
        return Counter(codes[order] + codes[np.roll(order, 1)])

    made, broken = zip(*moves.adjacencies(codes[order].tolist(), kind, first, last), strict=True)
    new = moves.moved(order, kind, first, last)
    assert pairs(new) + Counter(broken) == pairs(order) + Counter(made) != pairs(order)
    assert sorted(new) == list(range(9)) != new.tolist() != order.tolist()


@pytest.mark.parametrize("neighbors", [flip, flip_with_change])
@pytest.mark.parametrize("settings", [{}, {"temperature": 1.0}, {"cooling": 0.3}])
def test_a_users_move_may_work_in_place_and_give_its_change(neighbors, settings):
    start, calls = [0] * 30, []
    result = anneal(lambda bits: calls.append(1) or WEIGHTS @ bits, start, neighbors, **settings)
    assert_array_equal(result.x, WEIGHTS < 0)
    assert (result.fun, result.nfev, start) == (WEIGHTS @ result.x, 2000, [0] * 30)
    assert len(calls) == 2000 if neighbors is flip else len(calls) < 200


@pytest.mark.parametrize("gives_change", [False, True])
def test_a_state_may_itself_be_a_pair(gives_change):
    def cost(state):
        return (state[0] - 7) ** 2 + (state[1] + 4) ** 2

    def step(state, rng):
        new = tuple(int(value + rng.integers(-1, 2)) for value in state)
        return (new, cost(new) - cost(state)) if gives_change else new

    assert anneal(cost, (0, 0), step, maxfun=500).x == (7, -4)


def test_undefined_states_are_left_and_avoided():
    result = anneal(lambda bits: WEIGHTS @ bits if bits[0] else np.nan, [0] * 30, flip)
    assert result.x == [1, *(WEIGHTS[1:] < 0)]


class Counting:
    count = 0


def bump(state, rng):
    state.count += 1
    return state


@pytest.mark.parametrize(
    ("fun", "x0", "settings", "message"),
    [
        (sum, None, {}, "Give x0"),
        (sum, 5, {}, "flat, non-empty sequence"),
        (sum, [0, 1], {"bounds": [(0, 1)] * 2}, "take no bounds"),
        (sum, [0] * 30, {"neighbors": flip_with_change}, "add up to"),
        (lambda state: state.count, Counting(), {"neighbors": bump}, "in place"),
    ],
)
def test_bad_input_names_its_cause(fun, x0, settings, message):
    with pytest.raises(ValueError, match=message):
        anneal(fun, x0, **settings)


def test_a_users_moves_on_a_sequence_are_screened():
    costs = np.random.default_rng(0).random((30, 30))

    class Opaque(tuple):
        """A type that the annealer cannot look into."""

    def swap(order, rng):
        new, (i, j) = list(order), rng.integers(30, size=2)
        new[i], new[j] = new[j], new[i]
        return type(order)(new)

    screened, blind = (
        anneal(lambda order: costs[range(30), order].sum(), kind(range(30)), swap, 5000).fun
        - costs[linear_sum_assignment(costs)].sum()
        for kind in (tuple, Opaque)
    )
    assert screened < blind / 2


def test_a_state_may_change_its_length():
    def edit(word, rng):
        place, letter = rng.integers(len(word) + 1), rng.choice(["a", "b", ""])
        return word[:place] + letter + word[place + rng.integers(2) :]

    result = anneal(lambda word: abs(word.count("a") - 6) + word.count("b"), "bb", edit)
    assert (result.x, result.noisy) == ("aaaaaa", False)


@pytest.mark.parametrize("neighbors", [flip, flip_with_change])
def test_under_noise_the_best_state_is_not_the_luckiest(neighbors):
    rng = np.random.default_rng(0)
    result = anneal(lambda bits: WEIGHTS @ bits + rng.normal(), [0] * 30, neighbors, 4000)
    assert (result.noisy, result.nfev) == (True, 4000)
    assert WEIGHTS @ result.x < WEIGHTS[WEIGHTS < 0].sum() + 0.7
    assert result.fun == pytest.approx(WEIGHTS @ result.x, abs=0.3)


@pytest.mark.parametrize("maxfun", [2, 3, 5, 12, 300, None])
def test_a_noisy_ordering_counts_its_repeats(maxfun):
    rng, calls = np.random.default_rng(0), []
    result = anneal(
        lambda order: calls.append(1) or WEIGHTS[:5] @ order + rng.normal(0, 0.05),
        range(5),
        maxfun=maxfun,
    )
    assert result.noisy
    assert result.nfev == len(calls) == (maxfun or len(calls))
