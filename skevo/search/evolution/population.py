"""The genetic algorithm's generation, which both `FormulaPopulation` and the islands run."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from random import Random

from skevo.expression.normal_form import Sum
from skevo.search.constraints.check import Constraints
from skevo.search.evolution.guided_offspring import NICHE_SIZE, GuidedEvaluator
from skevo.search.evolution.offspring import OffspringEvaluator
from skevo.search.evolution.selection import AimedSelection, tournament
from skevo.search.initialization.linear_models import linear_models
from skevo.search.mutation.guided import GuidedMutation
from skevo.search.objective import Objective
from skevo.search.options import EvolutionOptions, Pressure, SearchOptions, coin
from skevo.search.scoring.pareto import Individual, assign_ranks, front_of
from skevo.search.scoring.prior import Prior

ATTEMPTS_PER_PLACE = 20  # Past this many failures, a plain population stays smaller for a while.
GENERATIONS_PER_RENEWAL = 5  # of the library of parts, which costs about one generation


class Population:
    """Individuals, and the step from one generation to the next."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        options: EvolutionOptions,
        size: int,
        rng: Random,
        pressure: Pressure,
        prior: Prior | None = None,
    ) -> None:
        self.objective, self.constraints, self.options = objective, constraints, options
        self.size, self.rng, self.greed = size, rng, pressure.greed
        self.evaluator = (
            GuidedEvaluator(objective, constraints, options, rng, pressure, prior)
            if options.guided
            else OffspringEvaluator(objective, constraints, options, rng)
        )
        self.guide: GuidedMutation | None = None
        self.members: list[Individual] = []
        self.newcomers: list[Sum] = []  # These join at the start of the next generation.
        self.n_generations = 0

    def linear_models(self, inputs: Sequence[int]) -> list[Sum]:
        return linear_models(self.objective, inputs, self.constraints.space)

    def start_guiding(
        self, inputs: Sequence[int], library_size: int, options: SearchOptions
    ) -> None:
        """Build the library, with which later generations aim their moves at these columns."""
        self.guide = GuidedMutation(
            self.objective, self.constraints, inputs, library_size, options.dropped_moves, self.rng
        )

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
        elite = self.members[:n_elite]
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
            children = guide.children(parent.formula, self.options.weights_popul)
            if coin(self.rng):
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
