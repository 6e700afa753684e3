from random import Random

import pytest

from skevo.search.islands.schedule import POLISHING_SHARE, Schedule
from tests.search.support import formula, noise, problem, rows

X = rows()
PROBLEM = problem(X, X[:, 0] + noise(0.1))


def rounds(n_islands, count):
    schedule, champion = Schedule(PROBLEM, Random(0)), PROBLEM.scorer().score(formula("a*x"))
    return [schedule.next_round(champion, True, n_islands) for _ in range(count)]


@pytest.mark.parametrize("n_islands", [1, 3, 4, 5, 64])
def test_a_round_has_the_islands_asked_for_and_they_have_equal_work(n_islands):
    for plans in rounds(n_islands, 12):
        assert len(plans) == n_islands
        works = [plan.work * (1 + POLISHING_SHARE * plan.polishes) for plan in plans]
        assert works == pytest.approx([works[0]] * n_islands)


def test_the_islands_of_a_wide_round_differ():
    assert len(set(rounds(64, 2)[1])) > 32


def test_rounds_of_one_island_take_every_kind_in_turn():
    plans = [plan for (plan,) in rounds(1, 6)]
    assert any(plan.refines for plan in plans)
    assert any(plan.seeks_algebraic_laws for plan in plans)
    assert any(plan.transform is not None for plan in plans)
