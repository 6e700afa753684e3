"""Which islands set out in each round.

Restarts that differ find what one long run misses, so a round mixes an island that carries on
from the best formulas so far with fresh ones that look at the target in other ways.
"""

import math
from dataclasses import dataclass, replace
from random import Random

from skevo.search.views import Transformed, View

ISLANDS_PER_ROUND = 4
FIRST_WORK = 70e3
WORK_GROWTH = 1.45
MOST_WORK = 450e3
FEW_ROWS = 128  # enough to tell shapes apart when the fit is sharp
MOST_ROWS = 1024
FRESH_COMPLEXITIES = (28, 36, 48)
FRESH_PARSIMONIES = (0.005, 0.015, 0.04)
NATS_PER_COMPLEXITY = 0.4  # the least that a larger formula must gain to be on an island's front
PLAIN_MISFIT = 0.02  # Worse than this for long, the table probably holds no law to restart for.


@dataclass(frozen=True)
class Plan:
    view: View
    n_rows: int
    carries_on: bool
    max_complexity: int
    parsimony: float
    work: float


class Schedule:
    def __init__(
        self, views: list[Transformed], n_rows: int, max_complexity: int, rng: Random
    ) -> None:
        self.views, self.n_rows, self.max_complexity, self.rng = views, n_rows, max_complexity, rng
        self.n_rounds = self.n_transformed = 0

    def next_round(self, best_misfit: float, is_growing: bool, guided: bool) -> list[Plan]:
        """`is_growing` says that carrying on paid in the last round."""
        work = min(FIRST_WORK * WORK_GROWTH**self.n_rounds, MOST_WORK)
        is_first, self.n_rounds = not self.n_rounds, self.n_rounds + 1
        # Noise needs rows to average out; a misfit of 1e-3 gets about twice the fewest.
        many = round(min(MOST_ROWS, FEW_ROWS * (1 + 32 * math.sqrt(min(best_misfit, 1.0)))))
        if not guided:
            return [self._carry_on(View(), many, work)] * ISLANDS_PER_ROUND
        if is_first:
            return [
                self._fresh(View(is_relative=True), FEW_ROWS, work),
                self._carry_on(View(), 2 * FEW_ROWS, work),
                self._fresh(self._transformed(True), FEW_ROWS, work),
                self._fresh(self._transformed(True), FEW_ROWS, work),
            ]
        is_odd = bool(self.n_rounds % 2)
        plans = [
            self._carry_on(View(), many, work),
            self._fresh(View(is_relative=is_odd), FEW_ROWS if is_odd else many // 2, work),
            self._fresh(self._transformed(True), FEW_ROWS, work),
        ]
        if is_growing and best_misfit > PLAIN_MISFIT:
            return [*plans, self._carry_on(View(), many, work)]
        if is_odd:
            return [
                *plans,
                self._fresh(self._transformed(self.rng.random() < 0.5), many // 2, work),
            ]
        return [*plans, self._carry_on(View(is_relative=True), FEW_ROWS, work)]

    def _carry_on(self, view: View, n_rows: int, work: float) -> Plan:
        n_rows = min(n_rows, self.n_rows)
        return Plan(view, n_rows, True, self.max_complexity, 2 * NATS_PER_COMPLEXITY / n_rows, work)

    def _fresh(self, view: View, n_rows: int, work: float) -> Plan:
        plan = self._carry_on(view, max(n_rows, FEW_ROWS), work)
        return replace(
            plan,
            carries_on=False,
            max_complexity=min(self.rng.choice(FRESH_COMPLEXITIES), self.max_complexity),
            parsimony=max(plan.parsimony, self.rng.choice(FRESH_PARSIMONIES) * FEW_ROWS / n_rows),
        )

    def _transformed(self, is_relative: bool) -> View:
        if not self.views:
            return View(is_relative)
        self.n_transformed += 1
        return replace(
            self.views[(self.n_transformed - 1) % len(self.views)], is_relative=is_relative
        )
