import numpy as np
import pytest

from skevo.grid.breeding import SELECTIONS, adopt_tail, count_elite, vary


def genes(values):
    return np.array(values, dtype=np.int32)


@pytest.mark.parametrize(
    ("own", "other", "repaired"),
    [([0, 1, 2], [2, 0, 1], [2, 0, 1]), ([0, 1, 2, 2], [1, 1, 2, 1], [1, 0, 2, 2])],
)
def test_repair_changes_only_the_surplus_genes_of_a_tail(own, other, repaired):
    tail = genes(own)
    adopt_tail(genes(own), genes(other), 3, tail)
    assert tail.tolist() == repaired


@pytest.mark.parametrize("rate", [0.0, 0.3, 1.0])
def test_the_crossover_rate_is_the_probability_of_crossing(rate):
    parents = genes([range(100), [*range(98), 99, 98]] * 500)
    children = parents.copy()
    vary(children, 100, rate, 0.0, 0)
    assert (children != parents).any(axis=1).mean() == pytest.approx(rate, abs=0.05)
    assert np.array_equal(children[:, 0], parents[:, 0])


def test_mutation_swaps_each_gene_with_the_given_probability():
    parents = genes([range(1000)] * 100)
    children = parents.copy()
    vary(children, 1000, 0.0, 0.01, 0)
    assert (children != parents).mean() == pytest.approx(2 * 0.01, rel=0.1)


@pytest.mark.parametrize(
    ("selection", "fitness", "shares"),
    [
        ("elitist", [0.1, 0.4, 0.2, 0.3], [0, 0.5, 0, 0.5]),
        ("roulette", [0.1, 0.4, 0.2, 0.3], [0.1, 0.4, 0.2, 0.3]),
        ("roulette", [0, 0, 0, 0], [0.25] * 4),
        ("tournament", [0.1, 0.4, 0.2, 0.3], [1 / 64, 37 / 64, 7 / 64, 19 / 64]),
    ],
)
def test_each_selection_draws_parents_in_its_own_proportions(selection, fitness, shares):
    parents = SELECTIONS[selection](np.array(fitness), 10_000, 2, np.random.default_rng(0))
    assert np.bincount(parents, minlength=4) / 10_000 == pytest.approx(shares, abs=0.02)


def test_any_elite_share_above_zero_keeps_the_best():
    assert [count_elite(10, share) for share in (0, 0.001, 0.3, 1)] == [0, 1, 3, 10]
