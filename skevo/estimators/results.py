"""From the finalists to the front that users see: the last fit on all rows, and the choice."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_vertex
from skevo.expression.editing import mapped
from skevo.expression.normal_form import Sum, is_number
from skevo.expression.vertex import assemble, weights_of
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import covariance_factor, last_fit
from skevo.fitting.likelihoods import Loss
from skevo.model.front import ParetoFront
from skevo.model.record import Record
from skevo.model.tree import FormulaTree, in_reading_order
from skevo.search.constraints.check import REFUSED, Constraints
from skevo.search.constraints.dimensional_analysis import weight_units
from skevo.search.islands.problem import SAMPLE_ROWS, Problem
from skevo.search.objective import EXACT_MISFIT, Fit, WorkCounter, sizes_of
from skevo.search.scoring.pareto import pareto_front
from skevo.search.scoring.scorer import Candidate, Scorer
from skevo.utils.budget import Budget

MODEL_SELECTIONS = ("auto", "accuracy", "score")
KNEE_LOSS_RATIO = 1.5  # The knee is sought among formulas this near to the most accurate one.

# A long table starts so near the optimum that a few steps do, and its front is thinned.
EVALUATED_ROWS = 200_000
EVALUATIONS = (2, 60)
MOST_FORMULAS_ON_LONG_TABLES = 12
SECONDS_PER_ROW = 2e-5  # about what all the last fits take, on top of
LEAST_RESERVE = 0.05  # seconds
MOST_RESERVE = 0.45  # of the time left
GRACE_SECONDS = 0.2


def seconds_to_reserve(table: Dataset, budget: Budget) -> float:
    needed = LEAST_RESERVE + SECONDS_PER_ROW * len(table)
    return max(0.0, min(needed, MOST_RESERVE * budget.seconds_left))


@dataclass(frozen=True, eq=False)
class Entry:
    formula: Sum
    record: Record
    loss: float
    expected_excess: float  # on new rows, above the loss of a perfect prediction


class Finisher:
    def __init__(
        self, table: Dataset, problem: Problem, names: Sequence[str], budget: Budget
    ) -> None:
        self.table, self.names, self.budget = table, tuple(names), budget
        self.sample, self.loss, self.constraints = problem.sample, problem.loss, problem.constraints
        # Zero, except under a user's loss such as a likelihood.
        perfect = self.loss.per_row(table.y, table.y)
        self.least_loss = table.mean(np.nan_to_num(perfect, posinf=0, neginf=0))
        self.seconds_per_cell = 0.0

    def front(
        self, constant: Candidate, candidates: list[Candidate], model_selection: str
    ) -> ParetoFront:
        entries = self._entries(constant, candidates)
        best = min(entries, key=lambda entry: (entry.expected_excess, entry.formula.complexity))
        # A rival that is no longer and no less accurate has lost to the best on other grounds.
        rivals = [
            entry
            for entry in entries
            if (
                _complexity(entry) > _complexity(best) or _visible_loss(entry) > _visible_loss(best)
            )
            and (_complexity(entry) > 1 or is_number(entry.formula))
        ]
        front = pareto_front([best, *rivals], _complexity, _visible_loss)
        if not is_number(front[0].formula):  # A bare column is simpler than a fitted constant.
            scorer = Scorer(self.sample, self.loss, self.constraints, WorkCounter())
            plain = self._measured(scorer.best_exact_constant().formula, self.sample)
            expected = max(plain.expected_excess, entries[0].expected_excess)
            front.insert(0, replace(plain, expected_excess=expected))
        knee = _knee(front, self.least_loss)
        chosen = {"auto": front.index(best), "accuracy": len(front) - 1, "score": knee}
        records = [
            replace(
                each.record, loss=each.loss, expected_loss=self.least_loss + each.expected_excess
            )
            for each in front
        ]
        return ParetoFront(map(FormulaTree, records), chosen[model_selection])

    def _entries(self, constant: Candidate, candidates: list[Candidate]) -> list[Entry]:
        """Best first, so that a deadline can only cost formulas that would not be chosen."""
        ranked = sorted(
            (each for each in candidates if each is not constant), key=lambda each: each.score
        )
        if len(self.table) > EVALUATED_ROWS:
            ranked = _thinned(ranked, MOST_FORMULAS_ON_LONG_TABLES)
        entries: list[Entry] = []
        for candidate in (constant, *ranked):
            if len(entries) > 1 and self.budget.seconds_left < -GRACE_SECONDS:
                break
            if entry := self._entry(candidate):
                entries.append(entry)
        return entries

    def _entry(self, candidate: Candidate) -> Entry | None:
        started, cells = self.budget.elapsed, len(self.table) * candidate.formula.complexity
        is_affordable = self.seconds_per_cell * cells < self.budget.seconds_left + GRACE_SECONDS
        rows = self.table if is_affordable or len(self.table) <= SAMPLE_ROWS else self.sample
        formula = self._last_fit(candidate, rows)
        if formula is None:
            return None
        entry = self._measured(formula, rows)
        if rows is self.table:
            self.seconds_per_cell = (self.budget.elapsed - started) / cells
        expected = float(np.exp(candidate.score * self.loss.degree / 2))
        if len(self.table) > SAMPLE_ROWS and not self.loss.expects_outliers:
            expected *= self._surprise(candidate.formula, entry.loss)
        return replace(entry, expected_excess=expected) if entry.loss < math.inf else None

    def _last_fit(self, candidate: Candidate, rows: Dataset) -> Sum | None:
        """The refitted formula, or the finalist's own if only that obeys the constraints."""
        start, loss = _tidied(candidate.formula), self.loss
        if candidate.is_exact and not loss.expects_outliers:
            # The errors left are rounding, which is relative: large rows must not drown small ones.
            sizes = sizes_of(rows.y)
            rows, loss = replace(rows, weights=rows.weights * (sizes.min() / sizes) ** 2), Loss()
        refitted, monotonic = Compiled(start), self.constraints.monotonic
        last_fit(
            refitted.program, rows, loss, int(np.clip(EVALUATED_ROWS // len(rows), *EVALUATIONS))
        )
        for compiled in (refitted, Compiled(start)):
            fit = Fit(start, compiled, candidate.misfit)
            if self.constraints.inspect(fit, len(rows)) is not REFUSED and (
                not monotonic or monotonic.holds(compiled)
            ):
                return fit.formula
        return None

    def _measured(self, formula: Sum, fitted_rows: Dataset) -> Entry:
        record, table = record_of(formula, self.names, self.constraints), self.table
        program = assemble(record.base)
        loss = table.mean(self.loss.per_row(table.y, program.evaluate(table.columns)))
        factor = covariance_factor(program, fitted_rows, self.loss)
        loss = math.inf if math.isnan(loss) else loss
        record = replace(record, covariance_factor=factor)
        return Entry(formula, record, loss, loss - self.least_loss)

    def _surprise(self, formula: Sum, loss: float) -> float:
        """The loss on all rows over that on the pool, which may have lacked the worst of them."""
        sample = self.sample
        on_pool = sample.mean(
            self.loss.excess(sample.y, Compiled(formula).program.evaluate(sample.columns))
        )
        on_all = loss - self.least_loss
        rounding = sample.mean(
            self.loss.excess(sample.y, sample.y + math.sqrt(EXACT_MISFIT) * sizes_of(sample.y))
        )
        return (on_all + rounding) / (on_pool + rounding) if on_pool + rounding > 0 else 1.0


def record_of(formula: Sum, names: tuple[str, ...], constraints: Constraints) -> Record:
    base = to_vertex(formula, constraints.space.constants)
    units = None
    if constraints.units:
        in_normal_order = weight_units(formula, constraints.units)
        units = tuple(in_normal_order[index] for index in weights_of(base))
    return Record(in_reading_order(base), names, weight_units=units)


def _tidied(formula: Sum) -> Sum:
    """With phases brought back to within half a turn, from wherever the fits have taken them."""
    with suppress(ArithmeticError):
        if (tidy := mapped(formula)).shape == formula.shape:
            return tidy
    return formula


def _complexity(entry: Entry) -> int:
    return entry.formula.complexity


def _visible_loss(entry: Entry) -> float:
    """Rounded, since a longer formula must gain more than the last fit's own tolerance."""
    return float(f"{entry.loss:.8g}")


def _thinned(ranked: list[Candidate], count: int) -> list[Candidate]:
    """The best few, then evenly chosen others."""
    best, others = ranked[: count // 3], ranked[count // 3 :]
    return best + others[:: math.ceil(len(others) / (count - len(best))) or 1]


def _knee(front: list[Entry], least_loss: float) -> int:
    """Where the logarithm of the loss falls fastest with complexity, among accurate formulas."""
    losses = np.maximum([entry.loss - least_loss for entry in front], 1e-300)
    falls = -np.diff(np.log(losses), prepend=np.log(losses[0]))
    steps = np.maximum(np.diff([entry.formula.complexity for entry in front], prepend=0), 1)
    return int(np.argmax(np.where(losses <= KNEE_LOSS_RATIO * losses[-1], falls / steps, -1)))
