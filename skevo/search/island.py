"""One island: a population that evolves for a while, from its own seed, on its own rows.

An island is a pure function of its `Voyage`, so it can run in any process, and run again.
"""

from collections.abc import Iterator
from random import Random

import numpy as np

from skevo.formula.editing import inputs_of
from skevo.formula.normal_form import Sum
from skevo.kernels.program import compile_kernels
from skevo.search.guide import Guide
from skevo.search.guided_nursery import nursery_for
from skevo.search.hearing import hear
from skevo.search.outlook import Outlook
from skevo.search.population import Population
from skevo.search.pursuit import pursue
from skevo.search.ranking import knees_of
from skevo.search.referee import Referee
from skevo.search.sample import Meter
from skevo.search.screening import screen
from skevo.search.seeds import seeds
from skevo.search.survey import survey
from skevo.search.voyage import Harvest, Voyage
from skevo.utils.threads import reproducible_numerics

MOST_PLAIN_WEIGHTS = 5  # An exact fit with more may be a series, so the island carries on.
LIBRARY_VALUES_PER_WORK = 4.0  # so that building a library takes about a tenth of a stay
MOST_LIBRARY_VALUES = 1_500_000
LIBRARY_SIZES = (600, 9000)
SURVEY_SHARE = 0.4  # of the stay
PURSUIT_SHARE = 0.3  # of the stay, for one column
MOST_PURSUED_INPUTS = 3
UNBIASED_SCREENING = 0.3  # the share of fresh islands that choose columns without the champion


class Island:
    def __init__(self, voyage: Voyage) -> None:
        problem, plan = voyage.problem, voyage.plan
        self.voyage, self.meter, self.rng = voyage, Meter(), Random(voyage.seed)
        self.referee = Referee(problem.pool, problem.loss, problem.gate, self.meter)
        self.outlook = outlook = Outlook(voyage, self.meter, self.rng)
        nursery = nursery_for(outlook.sample, outlook.gate, problem.rates, self.rng, plan.thrift)
        self.population = population = Population(
            nursery, None, problem.population_size, plan.ambition
        )
        population.adopt(outlook.translated(voyage.settlers) if plan.carries_on else ())
        if problem.rates.guided:
            self.inputs = self._screened_inputs()
            population.adopt(self._seeds())
        else:
            n_missing = population.size - len(population.members)
            population.adopt(nursery.variation.random_formulas(n_missing))

    def evolve(self) -> Iterator[None]:
        """Yield after each generation, until the stay is over."""
        population, voyage = self.population, self.voyage
        while population.members and population.n_generations < voyage.max_generations:
            # Once the fit is exact, one more generation looks for something shorter.
            is_last = self._is_exact()
            if voyage.is_late():
                return
            if voyage.problem.rates.guided and population.guide is None:
                self._start_guiding(is_last)
            population.recombine(voyage.is_late)
            yield
            if is_last or self.meter.work >= voyage.plan.work:
                return

    def front(self) -> list[Sum]:
        return self.outlook.restored(self.population.front())

    def harvest(self) -> Harvest:
        veterans, voyage = self.front(), self.voyage
        # The front that users see is filled by islands that carry on; the others bring highlights.
        is_thorough = voyage.plan.carries_on or len(voyage.hall.most_accurate) == 1
        formulas = (
            veterans if is_thorough else self.outlook.restored(knees_of(self.population.front()))
        )
        finalists = hear(formulas, self.referee, voyage)
        return Harvest(finalists, veterans, self.population.n_generations, self.meter.work)

    def _screened_inputs(self) -> list[int]:
        pool, champion = self.referee.absolute, self.voyage.hall.champion.formula
        generator = np.random.default_rng(self.rng.getrandbits(63))
        if self.outlook.reduction:
            return screen(self.outlook.rows.X, self.outlook.rows.y, [], generator, self.meter)
        if not self.voyage.plan.carries_on and self.rng.random() < UNBIASED_SCREENING:
            return screen(pool.X, pool.y, [], generator, self.meter)
        residuals = pool.y - pool.evaluate(champion)
        return screen(pool.X, residuals, inputs_of(champion), generator, self.meter)

    def _seeds(self) -> Iterator[Sum]:
        outlook, plan, space = self.outlook, self.voyage.plan, self.outlook.gate.space
        yield from seeds(outlook.sample, self.inputs, space)
        if plan.surveys:
            finds = survey(outlook.rows, self.inputs, space, self.meter, self.rng)
            yield from self._for_a_share(SURVEY_SHARE, finds)
        if plan.pursues and len(self.inputs) <= MOST_PURSUED_INPUTS:
            finds = pursue(outlook.sample, self.inputs, space, self.rng)
            yield from self._for_a_share(PURSUIT_SHARE / len(self.inputs), finds)

    def _for_a_share(self, share: float, finds: Iterator[list[Sum]]) -> Iterator[Sum]:
        limit = self.meter.work + share * self.voyage.plan.work
        for formulas in finds:
            yield from formulas
            if self.meter.work > limit or self.voyage.is_late():
                return

    def _start_guiding(self, is_exact: bool) -> None:
        sample, gate = self.outlook.sample, self.outlook.gate
        n_values = min(LIBRARY_VALUES_PER_WORK * self.voyage.plan.work, MOST_LIBRARY_VALUES)
        size = int(np.clip(0 if is_exact else n_values / sample.n_rows, *LIBRARY_SIZES))
        self.population.guide = Guide(sample, gate, self.inputs, size, self.rng)

    def _is_exact(self) -> bool:
        return any(
            member.misfit <= self.referee.exact_misfit
            and len(member.formula.weights) <= MOST_PLAIN_WEIGHTS
            for member in self.population.members
        )


def visit(voyage: Voyage) -> Harvest:
    """Run an island from start to end, in whichever process this is."""
    compile_kernels()
    if voyage.is_late():
        return Harvest([], [], 0, 0.0)
    with reproducible_numerics():
        island = Island(voyage)
        for _ in island.evolve():
            pass
        return island.harvest()
