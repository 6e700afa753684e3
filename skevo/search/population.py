"""The genetic algorithm's generation, which both `FormulaPopulation` and the islands run."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter

from skevo.formula.normal_form import Sum
from skevo.search.guide import Guide
from skevo.search.guided_nursery import NICHE_SIZE
from skevo.search.nursery import Nursery
from skevo.search.ranking import Member, assign_ranks, front_of
from skevo.search.selection import AimedSelection, tournament

BLIND_SHARE = 0.4  # of guided broods that also hold a child of the plain operators
ATTEMPTS_PER_PLACE = 20  # Past this many failures, a plain population stays smaller for a while.
GENERATIONS_PER_RENEWAL = 5  # of the library of parts


class Population:
    def __init__(
        self, nursery: Nursery, guide: Guide | None, size: int, ambition: float = 0.0
    ) -> None:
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
        return front_of(self.members)

    def sort(self, by_complexity: bool = True) -> None:
        assign_ranks(self.members, attrgetter("complexity" if by_complexity else "score"))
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
            parent = tournament(pool, self.rng)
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
        selection = AimedSelection(self.front(), self.ambition, self.rng)
        while n_children > 0 and not must_stop():
            parent = selection.parent(pool + born)
            parent.n_broods += 1
            mate = tournament(pool, self.rng).formula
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
            return [
                self.nursery.variation.child(parent.formula, tournament(pool, self.rng).formula)
            ]
        return []


def _best_of_each_complexity(members: list[Member]) -> list[Member]:
    taken: Counter[int] = Counter()
    kept = []
    for member in _distinct(members):
        taken[member.complexity] += 1
        if taken[member.complexity] <= NICHE_SIZE:
            kept.append(member)
    return kept


def _distinct(members: list[Member]) -> list[Member]:
    """The best member of each shape, best first."""
    best: dict[str, Member] = {}
    for member in sorted(members, key=lambda each: each.score):
        best.setdefault(member.formula.shape, member)
    return list(best.values())
