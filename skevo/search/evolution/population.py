"""The genetic algorithm's generation, which both `FormulaPopulation` and the islands run."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter

from skevo.expression.normal_form import Sum
from skevo.search.evolution.guided_offspring import NICHE_SIZE
from skevo.search.evolution.offspring import OffspringEvaluator
from skevo.search.evolution.selection import AimedSelection, tournament
from skevo.search.mutation.guided import GuidedMutation
from skevo.search.scoring.pareto import Individual, assign_ranks, front_of

BLIND_SHARE = 0.4  # of guided broods that also hold a child of the plain operators
ATTEMPTS_PER_PLACE = 20  # Past this many failures, a plain population stays smaller for a while.
GENERATIONS_PER_RENEWAL = 5  # of the library of parts


class Population:
    """Individuals, and the step from one generation to the next."""

    def __init__(
        self,
        evaluator: OffspringEvaluator,
        guide: GuidedMutation | None,
        size: int,
        greed: float = 0.0,
    ) -> None:
        self.greed = greed
        self.evaluator, self.guide, self.size = evaluator, guide, size
        self.options, self.rng = evaluator.options, evaluator.rng
        self.members: list[Individual] = []
        self.newcomers: list[Sum] = []  # These join at the start of the next generation.
        self.n_generations = 0

    def adopt(self, formulas: Iterable[Sum]) -> None:
        for formula in formulas:
            self.members += self.evaluator.evaluate(formula)

    def front(self) -> list[Individual]:
        return front_of(self.members)

    def sort(self, by_complexity: bool = True) -> None:
        assign_ranks(self.members, attrgetter("complexity" if by_complexity else "score"))
        self.members.sort(key=lambda member: (member.rank, member.score))

    def recombine(self, must_stop: Callable[[], bool] = lambda: False) -> None:
        """One generation: rank, cull, keep the elite, and breed from tournament winners."""
        options = self.options
        self.adopt(self.newcomers)
        self.newcomers = []
        self.sort(by_complexity=self.rng.random() < options.alg_probMoo)
        parents = self.members[: max(1, round(len(self.members) * (1 - options.cull_ratio)))]
        n_elite = math.ceil(self.size * options.elite_ratio)
        elite = sorted(self.members, key=lambda member: (member.rank, member.score))[:n_elite]
        self.n_generations += 1
        self.evaluator.begin_generation(self.members)
        if self.guide:
            self._breed_guided(self.guide, parents, elite, self.size - n_elite, must_stop)
        else:
            self._breed_plain(parents, elite, must_stop)

    def _breed_plain(
        self, parents: list[Individual], elite: list[Individual], must_stop: Callable[[], bool]
    ) -> None:
        members = list(elite)
        for _ in range(ATTEMPTS_PER_PLACE * self.size):
            if len(members) >= self.size or must_stop():
                break
            parent = tournament(parents, self.rng)
            for child in self._blind_children(parent, parents):
                members += self.evaluator.evaluate(child, parent)
        self.members = members or parents

    def _breed_guided(
        self,
        guide: GuidedMutation,
        parents: list[Individual],
        elite: list[Individual],
        n_children: int,
        must_stop: Callable[[], bool],
    ) -> None:
        if self.n_generations % GENERATIONS_PER_RENEWAL == 0:
            guide.learn_from([member.formula for member in self.front()])
        born: list[Individual] = []
        selection = AimedSelection(self.front(), self.greed, self.rng)
        while n_children > 0 and not must_stop():
            parent = selection.parent(parents + born)
            parent.n_broods += 1
            mate = tournament(parents, self.rng).formula
            children = guide.children(parent.formula, mate, self.options.weights_popul)
            if self.rng.random() < BLIND_SHARE:
                children += self._blind_children(parent, parents)
            n_children -= max(1, len(children))
            for child in children:
                born += self.evaluator.evaluate(child, parent)
        self.members = _distinct([*elite, *_best_of_each_complexity(self.members + born)])
        self.sort()
        del self.members[max(self.size, len(self.front())) :]

    def _blind_children(self, parent: Individual, parents: list[Individual]) -> list[Sum]:
        with suppress(ArithmeticError):
            return [
                self.evaluator.variation.child(
                    parent.formula, tournament(parents, self.rng).formula
                )
            ]
        return []


def _best_of_each_complexity(members: list[Individual]) -> list[Individual]:
    taken: Counter[int] = Counter()
    kept = []
    for member in _distinct(members):
        taken[member.complexity] += 1
        if taken[member.complexity] <= NICHE_SIZE:
            kept.append(member)
    return kept


def _distinct(members: list[Individual]) -> list[Individual]:
    """The best member of each shape, best first."""
    best: dict[str, Individual] = {}
    for member in sorted(members, key=lambda each: each.score):
        best.setdefault(member.formula.shape, member)
    return list(best.values())
