from operator import itemgetter

import numpy as np
import pytest

from skevo.search.scoring.pareto import Individual, assign_ranks, pareto_front


def dominates(a, b):
    return a != b and a[0] <= b[0] and a[1] <= b[1]


def ranks_by_peeling(points):
    ranks, left = {}, set(points)
    for rank in range(len(points)):
        layer = {point for point in left if not any(dominates(other, point) for other in left)}
        ranks |= dict.fromkeys(layer, rank)
        left -= layer
    return [ranks[point] for point in points]


def random_points(seed):
    """Distinct, with many ties in each objective."""
    return list(dict.fromkeys(map(tuple, np.random.default_rng(seed).integers(8, size=(30, 2)))))


def ranks(points):
    members = [Individual(None, 1.0, score, mean_score) for score, mean_score in points]
    assign_ranks(members, lambda member: member.score)
    return [member.rank for member in members]


@pytest.mark.parametrize("seed", range(5))
def test_ranks_are_the_layers_of_pareto_dominance(seed):
    points = random_points(seed)
    assert ranks(points) == ranks_by_peeling(points)


def test_copies_rank_behind_each_other_so_that_they_cannot_fill_the_elite():
    assert ranks([(1, 1)] * 3) == [0, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_the_undominated_points_simplest_first(seed):
    points = random_points(seed)
    undominated = [p for p in points if not any(dominates(other, p) for other in points)]
    assert pareto_front(points * 2, itemgetter(0), itemgetter(1)) == sorted(undominated)
