"""One island: a population that evolves for a while, from its own seed, on its own rows.

An island is a pure function of its `IslandTask`, so it can run in any process, and run again.
"""

from collections.abc import Iterator
from random import Random

import numpy as np

from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum
from skevo.kernels.program import compile_kernels
from skevo.search.evolution.guided_offspring import evaluator_for
from skevo.search.evolution.population import Population
from skevo.search.initialization.algebraic_laws import algebraic_laws
from skevo.search.initialization.linear_models import linear_models
from skevo.search.initialization.matching_pursuit import pursue
from skevo.search.islands.emigration import scored_emigrants
from skevo.search.islands.subproblem import Subproblem
from skevo.search.islands.task import IslandResult, IslandTask
from skevo.search.mutation.guided import GuidedMutation
from skevo.search.objective import WorkCounter
from skevo.search.scoring.pareto import knees_of
from skevo.search.scoring.scorer import Scorer
from skevo.search.transforms.screening import screen
from skevo.utils.threads import reproducible_numerics

MOST_PLAIN_WEIGHTS = 5  # An exact fit with more may be a series, so the island goes on.
LIBRARY_VALUES_PER_WORK = 4.0  # so that building a library takes about a tenth of its work
MOST_LIBRARY_VALUES = 1_500_000
LIBRARY_SIZES = (600, 9000)
ALGEBRAIC_SHARE = 0.4  # of the island's work
PURSUIT_SHARE = 0.3  # of the island's work, for one column
MOST_PURSUED_INPUTS = 3
UNBIASED_SCREENING = 0.3  # the share of fresh islands that choose columns without the champion


class Island:
    """A population on one subproblem, from its first formulas to its result."""

    def __init__(self, task: IslandTask) -> None:
        problem, plan = task.problem, task.plan
        self.task, self.counter, self.rng = task, WorkCounter(), Random(task.seed)
        self.scorer = Scorer(problem.sample, problem.loss, problem.constraints, self.counter)
        self.subproblem = subproblem = Subproblem(task, self.counter, self.rng)
        evaluator = evaluator_for(
            subproblem.objective, subproblem.constraints, problem.options, self.rng, plan.parsimony
        )
        self.population = population = Population(
            evaluator, None, problem.population_size, plan.greed
        )
        population.adopt(subproblem.translated(task.migrants) if plan.refines else ())
        if problem.options.guided:
            self.inputs = self._screened_inputs()
            population.adopt(self._initial_formulas())
        else:
            n_missing = population.size - len(population.members)
            population.adopt(evaluator.variation.random_formulas(n_missing))

    def evolve(self) -> Iterator[None]:
        """Yield after each generation, until its work is done."""
        population, task = self.population, self.task
        while population.members and population.n_generations < task.max_generations:
            # Once the fit is exact, one more generation looks for something shorter.
            is_last = self._is_exact()
            if task.is_late():
                return
            if task.problem.options.guided and population.guide is None:
                self._start_guiding(is_last)
            population.recombine(task.is_late)
            yield
            if is_last or self.counter.work >= task.plan.work:
                return

    def front(self) -> list[Sum]:
        return self.subproblem.restored(self.population.front())

    def result(self) -> IslandResult:
        migrants, task = self.front(), self.task
        # The front that users see is filled by refining islands; the others send their knees.
        is_thorough = task.plan.refines or len(task.hall_of_fame.most_accurate) == 1
        formulas = (
            migrants if is_thorough else self.subproblem.restored(knees_of(self.population.front()))
        )
        candidates = scored_emigrants(formulas, self.scorer, task)
        return IslandResult(candidates, migrants, self.population.n_generations, self.counter.work)

    def _screened_inputs(self) -> list[int]:
        sample, champion = self.scorer.absolute, self.task.hall_of_fame.champion.formula
        generator = np.random.default_rng(self.rng.getrandbits(63))
        if self.subproblem.variables:
            return screen(
                self.subproblem.rows.X, self.subproblem.rows.y, [], generator, self.counter
            )
        if not self.task.plan.refines and self.rng.random() < UNBIASED_SCREENING:
            return screen(sample.X, sample.y, [], generator, self.counter)
        residuals = sample.y - sample.evaluate(champion)
        return screen(sample.X, residuals, inputs_of(champion), generator, self.counter)

    def _initial_formulas(self) -> Iterator[Sum]:
        subproblem, plan, space = self.subproblem, self.task.plan, self.subproblem.constraints.space
        yield from linear_models(subproblem.objective, self.inputs, space)
        if plan.seeks_algebraic_laws:
            finds = algebraic_laws(subproblem.rows, self.inputs, space, self.counter, self.rng)
            yield from self._for_a_share(ALGEBRAIC_SHARE, finds)
        if plan.pursues and len(self.inputs) <= MOST_PURSUED_INPUTS:
            finds = pursue(subproblem.objective, self.inputs, space, self.rng)
            yield from self._for_a_share(PURSUIT_SHARE / len(self.inputs), finds)

    def _for_a_share(self, share: float, finds: Iterator[list[Sum]]) -> Iterator[Sum]:
        limit = self.counter.work + share * self.task.plan.work
        for formulas in finds:
            yield from formulas
            if self.counter.work > limit or self.task.is_late():
                return

    def _start_guiding(self, is_exact: bool) -> None:
        objective, constraints = self.subproblem.objective, self.subproblem.constraints
        n_values = min(LIBRARY_VALUES_PER_WORK * self.task.plan.work, MOST_LIBRARY_VALUES)
        size = int(np.clip(0 if is_exact else n_values / objective.n_rows, *LIBRARY_SIZES))
        self.population.guide = GuidedMutation(objective, constraints, self.inputs, size, self.rng)

    def _is_exact(self) -> bool:
        return any(
            member.misfit <= self.scorer.exact_misfit
            and len(member.formula.weights) <= MOST_PLAIN_WEIGHTS
            for member in self.population.members
        )


def run_island(task: IslandTask) -> IslandResult:
    """Run an island from start to end, in whichever process this is."""
    compile_kernels()
    if task.is_late():
        return IslandResult([], [], 0, 0.0)
    with reproducible_numerics():
        island = Island(task)
        for _ in island.evolve():
            pass
        return island.result()
