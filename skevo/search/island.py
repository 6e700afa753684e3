"""One island: a population that evolves for a while, from its own seed, on its own rows.

An island is a pure function of its `Voyage`, so it can run in any process, and run again.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from skevo.formula.editing import inputs_of
from skevo.formula.normal_form import Sum
from skevo.kernels.program import compile_kernels
from skevo.running.threads import reproducible_numerics
from skevo.search.guide import Guide
from skevo.search.hall import Hall
from skevo.search.nursery import nursery_for
from skevo.search.population import Population
from skevo.search.problem import Problem
from skevo.search.referee import Finalist, Referee
from skevo.search.sample import Meter, Sample
from skevo.search.schedule import Plan
from skevo.search.screening import screen
from skevo.search.seeds import seeds
from skevo.search.views import View

GENERATIONS_AFTER_EXACT = 1
LIBRARY_VALUES_PER_WORK = 4.0  # so that building a library takes about a tenth of a stay
LIBRARY_SIZES = (600, 9000)
MOST_LIBRARY_VALUES = 1_500_000
SIMPLIFYING_WORK = 0.2  # of the stay
EXACT_SIMPLIFYING_WORK = 250e3
CONTENDER_NATS = 15.0  # A finalist this near to the champion may yet win in another form.


@dataclass(frozen=True)
class Voyage:
    problem: Problem
    plan: Plan
    hall: Hall
    settlers: list[Sum]
    seed: int
    max_generations: float
    deadline: float  # by `time.time`, which means the same in every process


@dataclass(frozen=True)
class Harvest:
    finalists: list[Finalist]
    veterans: list[Sum]
    n_generations: int
    work: float


class Island:
    def __init__(self, voyage: Voyage) -> None:
        self.voyage, self.problem, self.plan = voyage, voyage.problem, voyage.plan
        self.meter, self.rng = Meter(), Random(voyage.seed)
        pool, generator = self.problem.pool, np.random.default_rng(voyage.seed)
        self.referee = Referee(pool, self.problem.loss, self.problem.gate, self.meter)
        rows = pool[generator.permutation(len(pool))[: self.plan.n_rows]]
        self.view = (
            self.plan.view if self.plan.view.applies(rows.y, self.problem.gate.space) else View()
        )
        sample = self.view.sample(rows, self.problem.loss, self.meter)
        self.population = self._populate(sample, generator)

    def _populate(self, sample: Sample, generator: np.random.Generator) -> Population:
        voyage, rates = self.voyage, self.problem.rates
        gate = self.view.gate(self.problem.gate)
        gate = replace(gate, space=replace(gate.space, max_complexity=self.plan.max_complexity))
        nursery = nursery_for(sample, gate, rates, self.rng, self.plan.parsimony)
        population = Population(nursery, None, self.problem.population_size)
        population.adopt(voyage.settlers)
        if rates.guided:
            self.inputs = self._screened_inputs(generator)
            population.adopt(seeds(sample, self.inputs, self.plan.max_complexity))
        else:
            population.adopt(
                nursery.variation.random_formulas(population.size - len(population.members))
            )
        return population

    def _screened_inputs(self, generator: np.random.Generator) -> list[int]:
        everything, champion = self.referee.absolute, self.voyage.hall.champion
        if self.rng.random() < 0.3 and not self.voyage.settlers:
            return screen(everything.X, everything.y, [], generator, self.meter)
        residuals = everything.y - everything.evaluate(champion.formula)
        return screen(everything.X, residuals, inputs_of(champion.formula), generator, self.meter)

    def evolve(self) -> Iterator[None]:
        """Yield after each generation, until the stay is over."""
        population, voyage = self.population, self.voyage
        nursery, exact_for = population.nursery, 0
        while population.members and population.n_generations < voyage.max_generations:
            exact_for += (
                min(member.misfit for member in population.members) <= self.referee.exact_misfit
            )
            is_over = self.meter.work >= self.plan.work or exact_for > GENERATIONS_AFTER_EXACT
            if self._is_late() or (is_over and population.n_generations):
                return
            if self.problem.rates.guided and population.guide is None:
                n_values = min(LIBRARY_VALUES_PER_WORK * self.plan.work, MOST_LIBRARY_VALUES)
                size = (
                    LIBRARY_SIZES[0]
                    if exact_for
                    else int(np.clip(n_values / nursery.sample.n_rows, *LIBRARY_SIZES))
                )
                population.guide = Guide(nursery.sample, nursery.gate, self.inputs, size, self.rng)
            population.recombine(self._is_late)
            yield

    def front(self) -> list[Sum]:
        """The island's best formulas, for y itself."""
        formulas = []
        for member in self.population.front():
            with suppress(ArithmeticError):
                formulas.append(self.view.restore(member.formula))
        return formulas

    def harvest(self) -> Harvest:
        referee, hall, veterans = self.referee, self.voyage.hall.copy(), self.front()
        finalists: list[Finalist] = []
        for formula in reversed(veterans):
            if finalists and self._is_late():
                break
            rough = referee.absolute.fit(formula, 2)
            if (
                rough
                and hall.might_admit(formula, rough.misfit)
                and (found := referee.settle(formula))
            ):
                finalists.append(found)
                hall.admit(found)
        best = min(finalists, key=lambda each: each.score, default=None)
        known = self.voyage.hall.champion
        if self.problem.rates.guided and best and best.formula.shape != known.formula.shape:
            if best.score < known.score + CONTENDER_NATS * referee.nat:
                allowance = (
                    EXACT_SIMPLIFYING_WORK if best.is_exact else SIMPLIFYING_WORK * self.plan.work
                )
                limit = self.meter.work + allowance
                finalists.append(
                    referee.simplify(best, lambda: self.meter.work > limit or self._is_late())
                )
        finalists = [replace(each, evidence=None) for each in finalists]
        return Harvest(finalists, veterans, self.population.n_generations, self.meter.work)

    def _is_late(self) -> bool:
        return time.time() > self.voyage.deadline


def visit(voyage: Voyage) -> Harvest:
    """Run an island from start to end, in whichever process this is."""
    compile_kernels()
    if time.time() > voyage.deadline:
        return Harvest([], [], 0, 0.0)
    with reproducible_numerics():
        island = Island(voyage)
        for _ in island.evolve():
            pass
        return island.harvest()
