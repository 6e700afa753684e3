"""One island: a population that evolves for a while, from its own seed, on its own rows.

An island is a pure function of its `Voyage`, so it can run in any process, and run again.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.editing import inputs_of
from skevo.formula.normal_form import Sum
from skevo.kernels.program import compile_kernels
from skevo.running.threads import reproducible_numerics
from skevo.search.gate import Gate
from skevo.search.guide import Guide
from skevo.search.hall import Hall
from skevo.search.nursery import nursery_for
from skevo.search.population import Population
from skevo.search.problem import Problem
from skevo.search.ranking import Member
from skevo.search.referee import SHARP, Finalist, Referee
from skevo.search.sample import Meter
from skevo.search.schedule import Plan
from skevo.search.screening import screen
from skevo.search.seeds import seeds
from skevo.search.survey import survey
from skevo.search.symmetry import Reduction, find_reduction
from skevo.search.views import View, transformed_views

GENERATIONS_AFTER_EXACT = 1
MOST_PLAIN_WEIGHTS = 5  # An exact fit with more may be a series, so the island carries on.
LIBRARY_VALUES_PER_WORK = 4.0  # so that building a library takes about a tenth of a stay
LIBRARY_SIZES = (600, 9000)
MOST_LIBRARY_VALUES = 1_500_000
SIMPLIFYING_WORK = 0.2  # of the stay
EXACT_SIMPLIFYING_WORK = 250e3
SYMMETRY_TOLERANCES = (0.04, 0.1, 0.2)
SURVEY_SHARE = 0.4  # of the stay
GRADIENT_ERROR = 500.0  # over the error of the values; below that the tolerances shrink with it
SETTLING_NATS = 40.0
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
        problem, plan, generator = self.problem, self.plan, np.random.default_rng(voyage.seed)
        self.referee = Referee(problem.pool, problem.loss, problem.gate, self.meter)
        rows, gate = (
            problem.pool[generator.permutation(len(problem.pool))[: plan.n_rows]],
            problem.gate,
        )
        self.reduction = self._reduction(rows) if plan.seeks_symmetry else None
        if self.reduction:
            reduced = self.reduction.table(rows)
            rows = replace(reduced, weights=np.ones(len(reduced))) if plan.is_relative else reduced
            gate = Gate(replace(gate.space, n_inputs=len(self.reduction.groups)))
        views = (
            transformed_views(rows.y, gate.space, plan.is_relative)
            if plan.transform is not None
            else []
        )
        self.view = views[(plan.transform or 0) % len(views)] if views else View(plan.is_relative)
        sample = self.view.sample(rows, Loss() if self.reduction else problem.loss, self.meter)
        gate = self.view.gate(gate)
        nursery = nursery_for(sample, gate, problem.rates, self.rng, plan.thrift)
        self.population = population = Population(nursery, None, problem.population_size)
        population.adopt(voyage.settlers if plan.carries_on else ())
        if problem.rates.guided:
            self.inputs = self._screened_inputs(generator)
            population.adopt(seeds(sample, self.inputs, gate.space.max_complexity))
            if plan.surveys:
                population.adopt(
                    survey(
                        rows,
                        self.inputs,
                        gate.space,
                        SURVEY_SHARE * plan.work,
                        self.meter,
                        self.rng,
                    )
                )
        else:
            population.adopt(
                nursery.variation.random_formulas(population.size - len(population.members))
            )

    def _reduction(self, rows: Table) -> Reduction | None:
        """The symmetries of the known formula that fits best, by this island's measure."""
        judge = View(self.plan.is_relative).sample(
            self.problem.pool[: len(rows) * 2], Loss(), self.meter
        )
        fits = filter(None, map(judge.try_as_is, self.voyage.settlers))
        guide = min(
            fits,
            key=lambda fit: (
                math.log(fit.misfit) + 2 * self.plan.thrift.parsimony * fit.start.complexity
            ),
            default=None,
        )
        if guide is None:
            return None
        tolerance = min(1.0, GRADIENT_ERROR * math.sqrt(guide.misfit)) * self.rng.choice(
            SYMMETRY_TOLERANCES
        )
        with suppress(ArithmeticError):
            reduction = find_reduction(
                guide.start, rows, self.problem.gate.space, tolerance, self.rng
            )
            if reduction and len(reduction.table(rows)) > len(rows) / 2:
                return reduction
        return None

    def _screened_inputs(self, generator: np.random.Generator) -> list[int]:
        if self.reduction:
            return list(range(len(self.reduction.groups)))
        everything, champion = self.referee.absolute, self.voyage.hall.champion
        if self.rng.random() < 0.3 and not self.plan.carries_on:
            return screen(everything.X, everything.y, [], generator, self.meter)
        residuals = everything.y - everything.evaluate(champion.formula)
        return screen(everything.X, residuals, inputs_of(champion.formula), generator, self.meter)

    def evolve(self) -> Iterator[None]:
        """Yield after each generation, until the stay is over."""
        population, voyage = self.population, self.voyage
        nursery, exact_for = population.nursery, 0
        while population.members and population.n_generations < voyage.max_generations:
            exact_for += any(
                member.misfit <= self.referee.exact_misfit
                and len(member.formula.weights) <= MOST_PLAIN_WEIGHTS
                for member in population.members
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
                if not exact_for:
                    population.adopt(population.guide.sparse_seeds())
            population.recombine(self._is_late)
            yield

    def front(self) -> list[Sum]:
        """The island's best formulas, for y itself."""
        return self._restored(self.population.front())

    def _restored(self, members: list[Member]) -> list[Sum]:
        formulas = []
        for member in members:
            with suppress(ArithmeticError):
                formula = self.view.restore(member.formula)
                formulas.append(self.reduction.restore(formula) if self.reduction else formula)
        return formulas

    def harvest(self) -> Harvest:
        referee, hall, veterans = self.referee, self.voyage.hall.copy(), self.front()
        finalists: list[Finalist] = []
        is_thorough = self.plan.carries_on or not hall.front()[1:]
        knees = veterans if is_thorough else self._restored(self.population.knees())
        for formula in reversed(knees):
            if finalists and self._is_late():
                break
            rough = referee.absolute.fit(formula, 2)
            if not (rough and hall.might_admit(formula, rough.misfit)):
                continue
            found = referee.judge(formula if rough.misfit < SHARP else rough.formula)
            if found and (
                found.score < hall.champion.score + SETTLING_NATS * referee.nat
                or found.score == math.inf
            ):
                found = referee.settle(found.formula)
            if found:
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
