"""One island's version of the problem: its rows, its variables and its transform of the target."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np

from skevo.expression.editing import substituted
from skevo.expression.normal_form import Sum, call, variable
from skevo.expression.operators import fexp, flog
from skevo.fitting.families import Bernoulli, Positive
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.search.constraints.check import Constraints
from skevo.search.fit import Fit
from skevo.search.islands.task import IslandTask
from skevo.search.objective import WorkingTarget
from skevo.search.options import coin
from skevo.search.scoring.pareto import Individual
from skevo.search.transforms.target import TargetTransform, invertible_transforms
from skevo.search.transforms.variables import (
    ChangeOfVariables,
    groups_by_gradients,
    groups_by_units,
)
from skevo.search.work import WorkCounter

NATS_PER_SYMBOL = 2.0  # A part that only fits noise would spoil the gradients.
SYMMETRY_TOLERANCES = (0.04, 0.1, 0.2)  # How near a formula is to the law is unknown, so they vary.
# A formula's gradients may be this many times as wrong as its values; the tolerances follow suit.
GRADIENT_ERROR = 500.0


class Subproblem:
    """An island's objective and constraints, and the way back to the user's columns."""

    def __init__(self, task: IslandTask, counter: WorkCounter, rng: Random) -> None:
        problem, plan = task.problem, task.plan
        if problem.chooses_noise and (plan.is_relative or not plan.refines):
            # The noise model was estimated around the champion, which a fresh start must not trust.
            problem = replace(problem, noise=Noise(Likelihood()))
        likelihood = problem.noise.likelihood
        if isinstance(likelihood, Bernoulli):
            # A label is too coarse to be seen relative to the log odds, or through their inverse.
            plan = replace(plan, is_relative=False, transform=None)
            task = replace(task, plan=plan)
        # Missed rows may show a rare effect or be mere outliers, so some fresh islands go without.
        with_missed = problem.n_missed > 0 and (plan.refines or coin(rng))
        rows = problem.draw_rows(plan.n_rows, rng, with_missed)
        self.objective, self.constraints = problem.objective(rows, counter), problem.constraints
        champion = task.hall_of_fame.champion.formula
        self.target, self.seeks_mean = self.objective.working_target(champion), False
        self.variables: ChangeOfVariables | None = None
        self.transform = TargetTransform(plan.is_relative)
        if not (plan.is_relative or plan.seeks_symmetry or plan.transform is not None):
            return

        if self.objective.skeleton:  # What is asked of the whole says little about the hole.
            self.constraints = Constraints(self.constraints.space)
        elif isinstance(likelihood, Positive) and not plan.refines:
            self._seek_mean(champion)
        # Groups know no loss and no monotonicity, and the front must be refined under both.
        is_plain = self.objective.is_least_squares and not self.constraints.monotonic
        if plan.seeks_symmetry and (is_plain or not plan.refines):
            self._change_variables(task, rng)
        if plan.transform is not None:
            space = self.constraints.space
            if transforms := invertible_transforms(self.target.values, space, plan.is_relative):
                self.transform = transforms[plan.transform % len(transforms)]
        if self.variables or self.seeks_mean or self.transform != TargetTransform():
            self.objective = self.transform.objective(self.target, counter)
            self.constraints = self.transform.constraints(self.constraints)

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
        """The members' formulas for the target itself, in the table's own columns."""
        formulas = []
        for member in members:
            with suppress(ArithmeticError):
                formula = self.transform.restore(member.formula)
                formula = call(flog, [formula]) if self.seeks_mean else formula
                formulas.append(self.variables.restore(formula) if self.variables else formula)
        return formulas

    def _seek_mean(self, champion: Sum) -> None:
        """Look at the mean itself: a sum or a ratio is hard to find in its logarithm."""
        space, target = self.constraints.space, self.target
        if space.contains(call(flog, [variable(0)])):
            values = self.objective.evaluate(champion)
            means = np.exp(values)
            weights = target.weights * (means.min() / means) ** 2
            self.target = WorkingTarget(target.X, means * (1 + target.values - values), weights)
            self.constraints, self.seeks_mean = Constraints(space), True

    def _change_variables(self, task: IslandTask, rng: Random) -> None:
        units, variables = self.constraints.units, None
        with suppress(ArithmeticError):
            if units and coin(rng):  # Gradients can also find sums, and groups with a constant.
                variables = groups_by_units(units, np.random.default_rng(rng.getrandbits(63)))
            if not variables and not task.plan.refines:
                variables = self._symmetries(task, rng)
            if variables and len(target := variables.applied(self.target)) > len(self.target) / 2:
                self.constraints = variables.constraints(self.constraints)
                self.variables, self.target = variables, _unweighted(target, task)

    def _symmetries(self, task: IslandTask, rng: Random) -> ChangeOfVariables | None:
        """Those of the known formula that fits best, by this island's measure."""
        objective = self.transform.objective(self.target, self.objective.counter)

        def score(fit: Fit) -> float:
            cost = NATS_PER_SYMBOL * fit.start.complexity
            return len(self.target) * math.log(fit.misfit) / 2 + cost

        known = [call(fexp, [each]) for each in task.migrants] if self.seeks_mean else task.migrants
        guide = min(filter(None, map(objective.try_as_is, known)), key=score, default=None)
        if guide is None:
            return None
        tolerance = rng.choice(SYMMETRY_TOLERANCES) * min(1, GRADIENT_ERROR * guide.misfit**0.5)
        return groups_by_gradients(
            guide.start, self.target.X, self.constraints.space, tolerance, rng
        )


def _unweighted(target: WorkingTarget, task: IslandTask) -> WorkingTarget:
    """Relative errors of g are those of y already, whatever the prefactor."""
    return replace(target, weights=np.ones(len(target))) if task.plan.is_relative else target
