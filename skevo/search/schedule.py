"""Which islands set out in each round.

Restarts that differ find what one long run misses, so a round mixes an island that carries on
from the best formulas so far with fresh ones that look at the target in other ways.
"""

import math
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from skevo.search.nursery import Thrift

ISLANDS_PER_ROUND = 4
FIRST_WORK = 60e3
WORK_GROWTH = 1.35
MOST_WORK = 400e3
FEW_ROWS = 128  # enough to tell shapes apart when the fit is sharp
MOST_ROWS = 1024
# The complexity and the weights that a fresh island allows itself.
THRIFTS = ((24, 3), (30, 4), (24, 2), (36, 3), (46, 6), (30, 3), (38, 5))
FRESH_PARSIMONIES = (0.005, 0.015, 0.04)
NATS_PER_COMPLEXITY = 0.4  # the least that a larger formula must gain to be on an island's front
PLAIN_MISFIT = 0.02  # Worse than this for long, the table probably holds no law to restart for.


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


class Schedule:
    def __init__(self, n_rows: int, rng: Random) -> None:
        self.n_rows, self.rng = n_rows, rng
        self.n_rounds, self.work = 0, FIRST_WORK
        self.transforms = {False: count(2), True: count()}

    def next_round(self, best_misfit: float, is_growing: bool, guided: bool) -> list[Plan]:
        """`is_growing` says that carrying on paid in the last round."""
        self.work = min(FIRST_WORK * WORK_GROWTH**self.n_rounds, MOST_WORK)
        self.n_rounds += 1
        # Noise needs rows to average out; a misfit of 1e-3 gets about twice the fewest.
        many = round(min(MOST_ROWS, FEW_ROWS * (1 + 32 * math.sqrt(min(best_misfit, 1.0)))))
        if not guided:
            return [self._carry_on(many)] * ISLANDS_PER_ROUND
        if self.n_rounds == 1:
            return [self._fresh(FEW_ROWS, True), self._carry_on(2 * FEW_ROWS)]
        is_odd = bool(self.n_rounds % 2)
        some = FEW_ROWS if is_odd else max(FEW_ROWS, many // 2)
        is_relative = is_odd or best_misfit < 1e-5
        plans = [
            replace(
                self._fresh(some, is_relative, seeks_symmetry=True),
                surveys=best_misfit < PLAIN_MISFIT or self.n_rounds < 4,
            ),
            self._fresh(some, is_relative, transformed=True, seeks_symmetry=True),
            self._carry_on(many),
        ]
        if is_growing and best_misfit > PLAIN_MISFIT:
            return [*plans, self._carry_on(many)]
        if self.n_rounds % 3 == 0:
            return [*plans, replace(self._carry_on(FEW_ROWS), is_relative=True)]
        return [*plans, self._fresh(FEW_ROWS, True, transformed=self.n_rounds % 3 == 2)]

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
