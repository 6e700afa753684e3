"""Which islands set out in each round.

Restarts that differ find what one long run misses, so a round mixes an island that carries on
from the best formulas so far with fresh ones that look at the target in other ways.
"""

import math
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from skevo.search.guided_nursery import Thrift

ISLANDS_PER_ROUND = 4
FIRST_WORK = 60e3
WORK_GROWTH = 1.35
MOST_WORK = 400e3
FEW_ROWS = 128  # enough to tell shapes apart when the fit is sharp
MOST_ROWS = 1024
# The complexity and the weights that a fresh island allows itself.
THRIFTS = ((24, 3), (30, 4), (24, 2), (36, 3), (46, 6), (30, 3), (38, 5))
FRESH_PARSIMONIES = (0.005, 0.015, 0.04)
NATS_PER_COMPLEXITY = 0.55  # the least that a larger formula must gain to be on an island's front
ROWS_PER_NOISE = 32  # Noise needs rows to average out: a misfit of 1e-3 gets twice the fewest.
SHARP_MISFIT = 1e-5  # Errors this small are no noise, so small rows deserve an equal say.
# While a noisy fit keeps gaining by growth, the table holds a trend to extend rather than a law.
TREND_MISFIT = 2e-3
TREND_AMBITION = 0.8
GROWTH_MEMORY = 2  # rounds
EXPLORING_ROUNDS = 3


@dataclass(frozen=True)
class Plan:
    """`transform` picks among the transformed views that apply; None is the target as it is."""

    carries_on: bool
    is_relative: bool
    transform: int | None
    seeks_symmetry: bool
    n_rows: int
    thrift: Thrift
    work: float
    surveys: bool = False
    ambition: float = 0.0


class Schedule:
    def __init__(self, n_rows: int, rng: Random) -> None:
        self.n_rows, self.rng = n_rows, rng
        self.n_rounds, self.work = 0, FIRST_WORK
        self.last_growth = 0
        self.transforms = {False: count(2), True: count()}

    def next_round(self, best_misfit: float, has_grown: bool, guided: bool) -> list[Plan]:
        """`has_grown` says that carrying on paid in the last round."""
        self.work = min(FIRST_WORK * WORK_GROWTH**self.n_rounds, MOST_WORK)
        self.n_rounds += 1
        self.last_growth = self.n_rounds if has_grown else self.last_growth
        many = round(
            min(MOST_ROWS, FEW_ROWS * (1 + ROWS_PER_NOISE * math.sqrt(min(best_misfit, 1))))
        )
        onward = self._carry_on(many)
        if not guided:
            return [onward] * ISLANDS_PER_ROUND
        if self.n_rounds == 1:
            return [self._fresh(FEW_ROWS, True), self._carry_on(2 * FEW_ROWS)]
        explorers = self._explorers(best_misfit, many)
        is_trend = best_misfit > TREND_MISFIT and self.n_rounds - self.last_growth < GROWTH_MEMORY
        if is_trend and self.n_rounds > EXPLORING_ROUNDS:
            brief = [replace(plan, work=self.work / 2) for plan in self.rng.sample(explorers, 2)]
            return [replace(onward, work=1.5 * self.work, ambition=TREND_AMBITION)] * 2 + brief
        return [*explorers[:2], onward, explorers[2]]

    def _explorers(self, best_misfit: float, many: int) -> list[Plan]:
        is_odd = bool(self.n_rounds % 2)
        some = FEW_ROWS if is_odd else max(FEW_ROWS, many // 2)
        is_relative = is_odd or best_misfit < SHARP_MISFIT
        surveyor = replace(self._fresh(some, is_relative, seeks_symmetry=True), surveys=True)
        transformed = self._fresh(some, is_relative, transformed=True, seeks_symmetry=True)
        if self.n_rounds % 3 == 0:
            return [surveyor, transformed, replace(self._carry_on(FEW_ROWS), is_relative=True)]
        return [
            surveyor,
            transformed,
            self._fresh(some, is_relative, transformed=self.n_rounds % 3 == 2),
        ]

    def _carry_on(self, n_rows: int) -> Plan:
        n_rows = min(n_rows, self.n_rows)
        parsimony = 2 * NATS_PER_COMPLEXITY / n_rows
        return Plan(True, False, None, False, n_rows, Thrift(parsimony=parsimony), self.work)

    def _fresh(
        self,
        n_rows: int,
        is_relative: bool,
        transformed: bool = False,
        seeks_symmetry: bool = False,
    ) -> Plan:
        plan = self._carry_on(n_rows)
        parsimony = max(
            plan.thrift.parsimony, self.rng.choice(FRESH_PARSIMONIES) * FEW_ROWS / n_rows
        )
        return replace(
            plan,
            carries_on=False,
            is_relative=is_relative,
            transform=next(self.transforms[seeks_symmetry]) if transformed else None,
            seeks_symmetry=seeks_symmetry,
            thrift=Thrift(*self.rng.choice(THRIFTS), parsimony),
        )
