"""The individuals of a population, and their order by Pareto dominance."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from skevo.expression.normal_form import Sum

Item = TypeVar("Item")


@dataclass(slots=True, eq=False)
class Individual:
    """`score` and `mean_score` are logarithms of misfits with penalties: the least and the mean."""

    formula: Sum
    misfit: float
    score: float
    mean_score: float
    rank: int = 0
    n_broods: int = 0

    @property
    def complexity(self) -> int:
        return self.formula.complexity


def assign_ranks(
    members: Sequence[Individual], second_objective: Callable[[Individual], float]
) -> None:
    """Rank 0 is dominated by none, in mean score and the second objective; rank 1 only by 0."""
    least_in_rank: list[float] = []
    for member in sorted(members, key=lambda each: (second_objective(each), each.mean_score)):
        member.rank = bisect_right(least_in_rank, member.mean_score)
        least_in_rank[member.rank : member.rank + 1] = [member.mean_score]


def pareto_front(
    items: Iterable[Item], complexity: Callable[[Item], int], loss: Callable[[Item], float]
) -> list[Item]:
    """The items that beat all simpler ones, simplest first."""
    front: list[Item] = []
    for item in sorted(items, key=lambda each: (complexity(each), loss(each))):
        if not front or loss(item) < loss(front[-1]):
            front.append(item)
    return front


def front_of(members: Iterable[Individual]) -> list[Individual]:
    return pareto_front(members, lambda each: each.complexity, lambda each: each.score)


def gradient(simpler: Individual, larger: Individual) -> float:
    return (larger.score - simpler.score) / max(larger.complexity - simpler.complexity, 1)


def knees_of(front: list[Individual]) -> list[Individual]:
    """The members of a front that are best at some price of complexity."""
    hull: list[Individual] = []
    for member in front:
        while len(hull) > 1 and gradient(hull[-2], hull[-1]) > gradient(hull[-1], member):
            hull.pop()
        hull.append(member)
    return hull
