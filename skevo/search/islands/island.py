"""One island: a population that evolves for a while, from its own seed, on its own rows.

An island is a pure function of its `IslandTask`, so it can run in any process, and run again.
"""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from skevo.expression.editing import all_terms, inputs_of
from skevo.expression.normal_form import Call, Sum, product
from skevo.expression.numbers import ONE
from skevo.kernels.instructions import Floats
from skevo.kernels.program import compile_kernels
from skevo.search import work
from skevo.search.evolution.guidance import Guidance
from skevo.search.evolution.population import Population
from skevo.search.initialization.algebraic_laws import algebraic_laws
from skevo.search.initialization.enumeration import enumerated_laws
from skevo.search.initialization.matching_pursuit import pursue
from skevo.search.islands.emigration import scored_emigrants
from skevo.search.islands.subproblem import Subproblem
from skevo.search.islands.task import IslandResult, IslandTask, Packed
from skevo.search.options import coin
from skevo.search.scoring.pareto import knees_of
from skevo.search.work import WorkCounter
from skevo.utils.threads import reproducible_numerics

MOST_PLAIN_WEIGHTS = 5  # An exact fit with more may be a series, so the island goes on.
LIBRARY_SHARE = 0.08  # of the island's work, to build its library
LIBRARY_SIZES = (600, 9000)  # With fewer terms a family is missing; more no longer fit the cache.
INITIAL_SHARE = 0.35  # of the island's work, for sparse regressions or matching pursuit
FEW_INPUTS = 3  # Sums of peaks are no wide tables, whose short formulas are also too many to list.


class Island:
    """A population on one subproblem, from its first formulas to its result."""

    def __init__(self, task: IslandTask) -> None:
        problem, plan = task.problem, task.plan
        self.task, self.counter, self.rng = task, WorkCounter(), Random(task.seed)
        self.scorer = problem.scorer(self.counter)
        self.subproblem = subproblem = Subproblem(task, self.counter, self.rng)
        self.population = population = Population(
            subproblem.objective,
            subproblem.constraints,
            problem.evolution,
            problem.population_size,
            self.rng,
            plan.pressure,
            problem.prior(subproblem.constraints, is_strict=True),
        )
        population.adopt(subproblem.translated(task.migrants) if plan.refines else ())
        if problem.evolution.guided:
            self.guidance = Guidance(population, self.rng.getrandbits(63), *self._unexplained())
            population.adopt(self.guidance.linear_models)
            population.adopt(self._searched_formulas())
        else:
            n_missing = population.size - len(population.members)
            population.adopt(population.evaluator.variation.random_formulas(n_missing))

    def evolve(self) -> Iterator[None]:
        """Yield after each generation, until its work is done."""
        population, task = self.population, self.task
        while population.members and population.n_generations < task.max_generations:
            # Once the fit is exact, one more generation looks for something shorter.
            is_last = self._is_exact()
            if task.is_late():
                return
            if task.problem.evolution.guided and population.guide is None:
                n_values = 0 if is_last else LIBRARY_SHARE * task.plan.work / work.PER_NUMPY_VALUE
                size = int(np.clip(n_values / self.subproblem.objective.n_rows, *LIBRARY_SIZES))
                self.guidance.start(size, task.problem.options)
            population.recombine(lambda: task.must_stop(self.counter.work))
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
        n_generations, rivals = self.population.n_generations, self.scorer.seen
        return IslandResult(candidates, rivals, Packed(migrants), n_generations, self.counter.work)

    def _unexplained(self) -> tuple[Floats, Floats, Sequence[int]]:
        """Rows and residuals to screen the columns by, and the columns that are known to matter."""
        if self.subproblem.variables:
            return self.subproblem.target.X, self.subproblem.target.values, ()
        objective, champion = self.scorer.objective, self.task.hall_of_fame.champion.formula
        # Screening reads only the leading rows, so the missed ones go first.
        order = np.roll(np.arange(objective.n_rows), self.task.problem.n_missed)
        target = objective.working_target(champion)[order]
        # Some fresh islands ignore the champion, which may rest on the wrong columns.
        if not self.task.plan.refines and coin(self.rng) and coin(self.rng):
            return target.X, target.values, ()
        return target.X, target.values - objective.evaluate(champion)[order], inputs_of(champion)

    def _searched_formulas(self) -> Iterator[Sum]:
        subproblem, plan, space = self.subproblem, self.task.plan, self.subproblem.constraints.space
        inputs = self.guidance.inputs
        if plan.enumerates and len(inputs) <= FEW_INPUTS:
            finds = enumerated_laws(subproblem.target, inputs, space, self.counter, self.rng)
            yield from self._for_a_share(1, finds)
        if plan.seeks_algebraic_laws:
            known = [] if subproblem.variables else self._known_functions()
            finds = algebraic_laws(subproblem.target, inputs, space, self.counter, self.rng, known)
            yield from self._for_a_share(INITIAL_SHARE, finds)
        if plan.pursues and len(inputs) <= FEW_INPUTS:
            finds = pursue(subproblem.objective, inputs, space, self.rng)
            yield from self._for_a_share(INITIAL_SHARE / len(inputs), finds)

    def _known_functions(self) -> list[Sum]:
        """The champion's calls."""
        terms = all_terms(self.task.hall_of_fame.champion.formula)
        calls = {b.shape: b for term in terms for b, _ in term.factors if type(b) is Call}
        return [product(ONE, (each, ONE)) for each in calls.values()]

    def _for_a_share(self, share: float, finds: Iterator[list[Sum]]) -> Iterator[Sum]:
        limit = self.counter.work + share * self.task.plan.work
        for formulas in finds:
            yield from formulas
            if self.counter.work > limit or self.task.must_stop(self.counter.work):
                return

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
        return IslandResult([], [], Packed([]), 0, 0.0)
    with reproducible_numerics():
        island = Island(task)
        for _ in island.evolve():
            pass
        return island.result()
