"""One island's version of the problem: its rows, its variables and its transform of the target."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np

from skevo.expression.editing import substituted
from skevo.expression.normal_form import Sum
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Loss
from skevo.search.islands.task import IslandTask
from skevo.search.objective import Fit, WorkCounter
from skevo.search.scoring.pareto import Individual
from skevo.search.transforms.target import TargetTransform, invertible_transforms
from skevo.search.transforms.variables import (
    ChangeOfVariables,
    groups_by_gradients,
    groups_by_units,
)

BY_UNITS_SHARE = 0.6  # Gradients can also find sums, and groups that hide a constant.
NATS_PER_SYMBOL = 2.0  # A part that only fits noise would spoil the gradients.
SYMMETRY_TOLERANCES = (0.04, 0.1, 0.2)
# A formula's gradients may be this many times as wrong as its values; the tolerances follow suit.
GRADIENT_ERROR = 500.0


class Subproblem:
    """An island's objective and constraints, and the way back to the user's columns."""

    def __init__(self, task: IslandTask, counter: WorkCounter, rng: Random) -> None:
        problem, plan = task.problem, task.plan
        chosen = np.array(
            rng.sample(range(len(problem.sample)), min(plan.n_rows, len(problem.sample)))
        )
        rows, constraints, loss = problem.sample[chosen], problem.constraints, problem.loss
        self.variables = (
            _change_of_variables(task, rows, counter, rng) if plan.seeks_symmetry else None
        )
        if self.variables:
            rows, loss = self.variables.table(rows), Loss()
            rows = replace(rows, weights=np.ones(len(rows))) if plan.is_relative else rows
            constraints = self.variables.constraints(constraints)
        self.transform = TargetTransform(plan.is_relative)
        if plan.transform is not None:
            transforms = invertible_transforms(rows.y, constraints.space, plan.is_relative) or [
                self.transform
            ]
            self.transform = transforms[plan.transform % len(transforms)]
        self.rows = rows
        self.objective = self.transform.sample(rows, loss, counter)
        self.constraints = self.transform.constraints(constraints)

    def translated(self, formulas: list[Sum]) -> list[Sum]:
        """Formulas in the table's own columns, as this island sees them."""
        if not self.variables:
            return formulas
        found = []
        for formula in formulas:
            with suppress(ArithmeticError):
                found.append(substituted(formula, self.variables.columns))
        return found

    def restored(self, members: Iterable[Individual]) -> list[Sum]:
        """The members' formulas for y itself, in the table's own columns."""
        formulas = []
        for member in members:
            with suppress(ArithmeticError):
                formula = self.transform.restore(member.formula)
                formulas.append(self.variables.restore(formula) if self.variables else formula)
        return formulas


def _change_of_variables(
    task: IslandTask, rows: Dataset, counter: WorkCounter, rng: Random
) -> ChangeOfVariables | None:
    constraints, variables = task.problem.constraints, None
    if task.plan.refines and (constraints.monotonic or type(task.problem.loss) is not Loss):
        return None  # Groups know neither, and the front must be refined under both.
    with suppress(ArithmeticError):
        if constraints.units and rng.random() < BY_UNITS_SHARE:
            variables = groups_by_units(
                constraints.units, np.random.default_rng(rng.getrandbits(63))
            )
        if not variables and not task.plan.refines:
            variables = _symmetries(task, rows, counter, rng)
        if (
            variables
            and variables.constraints(constraints)
            and len(variables.table(rows)) > len(rows) / 2
        ):
            return variables
    return None


def _symmetries(
    task: IslandTask, rows: Dataset, counter: WorkCounter, rng: Random
) -> ChangeOfVariables | None:
    """Those of the known formula that fits best, by this island's measure."""
    problem, plan = task.problem, task.plan
    judge = TargetTransform(plan.is_relative).sample(
        problem.sample[: 2 * len(rows)], Loss(), counter
    )

    def score(fit: Fit) -> float:
        return math.log(fit.misfit) + NATS_PER_SYMBOL * 2 * fit.start.complexity / len(rows)

    guide = min(filter(None, map(judge.try_as_is, task.migrants)), key=score, default=None)
    if guide is None:
        return None
    tolerance = rng.choice(SYMMETRY_TOLERANCES) * min(1.0, GRADIENT_ERROR * math.sqrt(guide.misfit))
    return groups_by_gradients(guide.start, rows, problem.constraints.space, tolerance, rng)
