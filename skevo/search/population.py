"""The genetic algorithm's generation, which both `FormulaPopulation` and the islands run."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from skevo.formula.normal_form import Sum
from skevo.search.guide import Guide
from skevo.search.nursery import NICHE_SIZE, Nursery
from skevo.search.ranking import Member, assign_ranks, pareto_front

TOURNAMENT = 3
AIMED_TOURNAMENT = 40
LOG_PRICE_RANGE = (-1.2, 1.0)  # of a unit of complexity, relative to the front's own slope
COMPLEXITY_PER_BROOD = 1.5  # A parent that has had its turns yields to untried ones.
SMALL_PARENT_SHARE = 0.35
SMALL_COMPLEXITY = 10
BROODS_TO_TIRE = 4
BLIND_SHARE = 0.4  # of guided broods that also hold a child of the plain operators
LEAST_SLOPE = 1e-4
ATTEMPTS_PER_PLACE = 20  # Past this many failures, a plain population stays smaller for a while.
GENERATIONS_PER_RENEWAL = 5  # of the library of parts


class Population:
    def __init__(
        self, nursery: Nursery, guide: Guide | None, size: int, ambition: float = 0.0
    ) -> None:
        """`ambition`, from 0 to 1, turns guided breeding from small parents to accurate ones."""
        self.ambition = ambition
        self.nursery, self.guide, self.size = nursery, guide, size
        self.rates, self.rng = nursery.rates, nursery.rng
        self.members: list[Member] = []
        self.seeds: list[Sum] = []  # These join at the start of the next generation.
        self.n_generations = 0

    def adopt(self, formulas: Iterable[Sum]) -> None:
        for formula in formulas:
            self.members += self.nursery.raise_child(formula)

    def front(self) -> list[Member]:
        return pareto_front(self.members, _complexity, lambda member: member.score)

    def knees(self) -> list[Member]:
        """The members of the front that are best at some price of complexity."""
        hull: list[Member] = []
        for member in self.front():
            while len(hull) > 1 and _gradient(hull[-2], hull[-1]) > _gradient(hull[-1], member):
                hull.pop()
            hull.append(member)
        return hull

    def sort(self, by_complexity: bool = True) -> None:
        assign_ranks(self.members, _complexity if by_complexity else lambda member: member.score)
        self.members.sort(key=lambda member: (member.rank, member.score))

    def recombine(self, must_stop: Callable[[], bool] = lambda: False) -> None:
        """One generation: rank, cull, keep the elite, and breed from tournament winners."""
        rates = self.rates
        self.adopt(self.seeds)
        self.seeds = []
        self.sort(by_complexity=self.rng.random() < rates.alg_probMoo)
        pool = self.members[: max(1, round(len(self.members) * (1 - rates.cull_ratio)))]
        n_elite = math.ceil(self.size * rates.elite_ratio)
        elite = sorted(self.members, key=lambda member: (member.rank, member.score))[:n_elite]
        self.n_generations += 1
        self.nursery.begin_generation(self.members)
        if self.guide:
            self._breed_guided(self.guide, pool, elite, self.size - n_elite, must_stop)
        else:
            self._breed_plain(pool, elite, must_stop)

    def _breed_plain(
        self, pool: list[Member], elite: list[Member], must_stop: Callable[[], bool]
    ) -> None:
        members = list(elite)
        for _ in range(ATTEMPTS_PER_PLACE * self.size):
            if len(members) >= self.size or must_stop():
                break
            parent = self._tournament(pool)
            for child in self._blind_children(parent, pool):
                members += self.nursery.raise_child(child, parent)
        self.members = members or pool

    def _breed_guided(
        self,
        guide: Guide,
        pool: list[Member],
        elite: list[Member],
        n_children: int,
        must_stop: Callable[[], bool],
    ) -> None:
        if self.n_generations % GENERATIONS_PER_RENEWAL == 0:
            guide.learn_from([member.formula for member in self.front()])
        born: list[Member] = []
        slope = self._slope()
        while n_children > 0 and not must_stop():
            parent = self._aimed_tournament(pool + born, slope)
            parent.n_broods += 1
            mate = self._tournament(pool).formula
            children = guide.children(parent.formula, mate, self.rates.weights_popul)
            if self.rng.random() < BLIND_SHARE:
                children += self._blind_children(parent, pool)
            n_children -= max(1, len(children))
            for child in children:
                born += self.nursery.raise_child(child, parent)
        self.members = _distinct([*elite, *_best_of_each_complexity(self.members + born)])
        self.sort()
        del self.members[max(self.size, len(self.front())) :]

    def _blind_children(self, parent: Member, pool: list[Member]) -> list[Sum]:
        with suppress(ArithmeticError):
            return [self.nursery.variation.child(parent.formula, self._tournament(pool).formula)]
        return []

    def _tournament(self, pool: list[Member]) -> Member:
        return min(self.rng.choices(pool, k=TOURNAMENT), key=lambda each: (each.rank, each.score))

    def _aimed_tournament(self, pool: list[Member], slope: float) -> Member:
        """Favour the front's knees, where a little complexity bought much, as a true part does."""
        if self.rng.random() < SMALL_PARENT_SHARE * (1 - self.ambition):
            front = pareto_front(pool, _complexity, lambda member: member.score)
            front = [each for each in front if each.score < front[0].score - 1] or front[-1:]
            odds = [
                1
                / (
                    max(_complexity(each), SMALL_COMPLEXITY) ** 2
                    * (1 + each.n_broods / BROODS_TO_TIRE)
                )
                for each in front
            ]
            return self.rng.choices(front, odds)[0]
        price = slope * math.exp(self.rng.uniform(*LOG_PRICE_RANGE) - self.ambition)
        entrants = self.rng.choices(pool, k=AIMED_TOURNAMENT)
        fatigue = price * COMPLEXITY_PER_BROOD
        return min(entrants, key=lambda m: m.score + price * _complexity(m) + fatigue * m.n_broods)

    def _slope(self) -> float:
        """How fast the score falls with complexity along the front."""
        front = self.front()
        return max(-_gradient(front[len(front) // 4], front[-1]), LEAST_SLOPE)


def _gradient(simpler: Member, larger: Member) -> float:
    return (larger.score - simpler.score) / max(_complexity(larger) - _complexity(simpler), 1)


def _complexity(member: Member) -> int:
    return member.formula.complexity


def _best_of_each_complexity(members: list[Member]) -> list[Member]:
    taken: Counter[int] = Counter()
    kept = []
    for member in _distinct(members):
        taken[_complexity(member)] += 1
        if taken[_complexity(member)] <= NICHE_SIZE:
            kept.append(member)
    return kept


def _distinct(members: list[Member]) -> list[Member]:
    """The best member of each shape, best first."""
    best: dict[str, Member] = {}
    for member in sorted(members, key=lambda each: each.score):
        best.setdefault(member.formula.shape, member)
    return list(best.values())
