"""How one island sees the problem: which rows, which columns or groups, and which view of y."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table
from skevo.formula.editing import substituted
from skevo.formula.normal_form import Sum
from skevo.search.ranking import Member
from skevo.search.sample import Fit, Meter
from skevo.search.symmetry import Reduction, reduction_by_gradients, reduction_by_units
from skevo.search.views import View, transformed_views
from skevo.search.voyage import Voyage

BY_UNITS_SHARE = 0.6  # Gradients can also find sums, and groups that hide a constant.
NATS_PER_SYMBOL = 2.0  # A part that only fits noise would spoil the gradients.
SYMMETRY_TOLERANCES = (0.04, 0.1, 0.2)
# A formula's gradients may be this many times as wrong as its values; the tolerances follow suit.
GRADIENT_ERROR = 500.0


class Outlook:
    def __init__(self, voyage: Voyage, meter: Meter, rng: Random) -> None:
        problem, plan = voyage.problem, voyage.plan
        chosen = np.array(rng.sample(range(len(problem.pool)), min(plan.n_rows, len(problem.pool))))
        rows, gate, loss = problem.pool[chosen], problem.gate, problem.loss
        self.reduction = _reduction(voyage, rows, meter, rng) if plan.seeks_symmetry else None
        if self.reduction:
            rows, loss = self.reduction.table(rows), Loss()
            rows = replace(rows, weights=np.ones(len(rows))) if plan.is_relative else rows
            gate = self.reduction.gate(gate)
        self.view = View(plan.is_relative)
        if plan.transform is not None:
            views = transformed_views(rows.y, gate.space, plan.is_relative) or [self.view]
            self.view = views[plan.transform % len(views)]
        self.rows = rows
        self.sample = self.view.sample(rows, loss, meter)
        self.gate = self.view.gate(gate)

    def translated(self, formulas: list[Sum]) -> list[Sum]:
        """Formulas in the table's own columns, as this island sees them."""
        if not self.reduction:
            return formulas
        found = []
        for formula in formulas:
            with suppress(ArithmeticError):
                found.append(substituted(formula, self.reduction.columns))
        return found

    def restored(self, members: Iterable[Member]) -> list[Sum]:
        """The members' formulas for y itself, in the table's own columns."""
        formulas = []
        for member in members:
            with suppress(ArithmeticError):
                formula = self.view.restore(member.formula)
                formulas.append(self.reduction.restore(formula) if self.reduction else formula)
        return formulas


def _reduction(voyage: Voyage, rows: Table, meter: Meter, rng: Random) -> Reduction | None:
    gate, reduction = voyage.problem.gate, None
    if voyage.plan.carries_on and (gate.monotonic or type(voyage.problem.loss) is not Loss):
        return None  # Groups know neither, and the front must be refined under both.
    with suppress(ArithmeticError):
        if gate.units and rng.random() < BY_UNITS_SHARE:
            reduction = reduction_by_units(gate.units, np.random.default_rng(rng.getrandbits(63)))
        if not reduction and not voyage.plan.carries_on:
            reduction = _symmetries(voyage, rows, meter, rng)
        if reduction and reduction.gate(gate) and len(reduction.table(rows)) > len(rows) / 2:
            return reduction
    return None


def _symmetries(voyage: Voyage, rows: Table, meter: Meter, rng: Random) -> Reduction | None:
    """Those of the known formula that fits best, by this island's measure."""
    problem, plan = voyage.problem, voyage.plan
    judge = View(plan.is_relative).sample(problem.pool[: 2 * len(rows)], Loss(), meter)

    def score(fit: Fit) -> float:
        return math.log(fit.misfit) + NATS_PER_SYMBOL * 2 * fit.start.complexity / len(rows)

    guide = min(filter(None, map(judge.try_as_is, voyage.settlers)), key=score, default=None)
    if guide is None:
        return None
    tolerance = rng.choice(SYMMETRY_TOLERANCES) * min(1.0, GRADIENT_ERROR * math.sqrt(guide.misfit))
    return reduction_by_gradients(guide.start, rows, problem.gate.space, tolerance, rng)
