"""From the search's candidates to entries: each with its last fit and its figures, on all rows."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from skevo.expression.compiling import Compiled, assemble
from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.editing import mapped
from skevo.expression.normal_form import Sum
from skevo.expression.readable import centred
from skevo.expression.vertex import in_reading_order, weights_of, with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.discrepancy import Discrepancy
from skevo.fitting.families import Family
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import mean_deviance, predictions_of, total_loss
from skevo.fitting.starts import best_start
from skevo.kernels.instructions import Floats
from skevo.model.columns.by_level import values_on
from skevo.model.measuring import measured, with_expected_loss
from skevo.model.record import Record
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.dimensional_analysis import weight_units, written_weight_units
from skevo.search.fit import Fit
from skevo.search.islands.leaderboard import CURVE_STARTS, Leaderboard
from skevo.search.islands.problem import SAMPLE_ROWS, Problem
from skevo.search.objective import EXACT_MISFIT, FULL_STEPS, sizes_of
from skevo.search.scoring.scorer import Candidate, Written
from skevo.utils.budget import Budget

# A long table starts so near the optimum that a few steps do, and its front is thinned.
EVALUATED_ROWS = 200_000
EVALUATIONS = (2, 60)
MOST_FORMULAS_ON_LONG_TABLES = 12
SECONDS_PER_ROW = 2e-5  # about what all the last fits take, on top of
LEAST_RESERVE = 0.08  # seconds
MOST_RESERVE = 0.45  # of the time left
GRACE_SECONDS = 0.2


def last_steps(rows: Dataset) -> int:
    return int(np.clip(EVALUATED_ROWS // len(rows), *EVALUATIONS))


def seconds_to_reserve(data: Dataset, budget: Budget) -> float:
    needed = LEAST_RESERVE + SECONDS_PER_ROW * len(data)
    return max(0.0, min(needed, MOST_RESERVE * budget.seconds_left))


@dataclass(frozen=True, eq=False)
class Entry:
    """A finished formula. `score` is infinite for a guess that the constraints refuse."""

    record: Record
    score: float
    loss: float
    values: Floats  # predictions on the sample and between its rows, to tell equal formulas
    is_guess: bool

    @property
    def complexity(self) -> int:
        return self.record.base.complexity


class Finisher:
    """Gives candidates their last fit under the chosen noise, and measures them by `loss`."""

    def __init__(
        self, data: Dataset, problem: Problem, names: Sequence[str], budget: Budget
    ) -> None:
        self.data, self.names, self.budget = data, tuple(names), budget
        self.problem, self.sample, self.noise = problem, problem.sample, problem.noise
        self.constraints, self.loss = problem.constraints, reported_loss(problem)
        self.discrepancy = Discrepancy(self.sample)
        self.seconds_per_cell = 0.0

    def entries(self, leaderboard: Leaderboard) -> list[Entry]:
        """Best first, so that a deadline can only cost formulas that would not be chosen."""
        others = sorted(leaderboard.candidates(), key=lambda each: each.score)
        if len(self.data) > EVALUATED_ROWS:
            others = _thinned(others, MOST_FORMULAS_ON_LONG_TABLES)
        entries = [*filter(None, map(self.entry, (leaderboard.constant, *leaderboard.guesses)))]
        n_required = len(entries) + 1
        for candidate in others:
            if len(entries) >= n_required and self.budget.seconds_left < -GRACE_SECONDS:
                break
            if entry := self.entry(candidate):
                entries.append(entry)
        return entries

    def entry(self, candidate: Candidate) -> Entry | None:
        started, rows = self.budget.elapsed, self._affordable_rows(candidate)
        is_guess = bool(candidate.written and candidate.written.is_guess)
        record, is_allowed = self._last_fit(candidate, rows)
        if not (is_allowed or is_guess):
            return None
        record = measured(record, self.data, self.loss, self.noise, rows)
        self._note_pace(started, rows, candidate)
        assert record.loss is not None
        score = candidate.score if is_allowed and record.loss < math.inf else math.inf
        if score == math.inf and not is_guess:
            return None
        if len(self.data) > SAMPLE_ROWS and not self.noise.likelihood.expects_outliers:
            score += self._surprise(record)
        values = self._predictions(record)
        if not (candidate.is_exact or self.data.known_deviation):
            residuals = self.sample.y - values[: len(self.sample)]
            score += self.discrepancy.cost(residuals, candidate.dispersion)
        record = with_expected_loss(record, self.sample, self.loss, self.noise)
        return Entry(record, score, record.loss or 0.0, values, is_guess)

    def _affordable_rows(self, candidate: Candidate) -> Dataset:
        """All of them, unless a last fit on those would overrun the time."""
        seconds = self.seconds_per_cell * len(self.data) * candidate.complexity
        is_affordable = seconds < self.budget.seconds_left + GRACE_SECONDS
        return self.data if is_affordable or len(self.data) <= SAMPLE_ROWS else self.sample

    def _note_pace(self, started: float, rows: Dataset, candidate: Candidate) -> None:
        if rows is self.data:
            cells = len(rows) * candidate.complexity
            self.seconds_per_cell = (self.budget.elapsed - started) / cells

    def _predictions(self, record: Record) -> Floats:
        """On the sample, and then between its rows."""
        probes = self.constraints.probes
        assert probes is not None
        between = assemble(record.base).evaluate(probes.columns)[: probes.n_inside]
        return np.r_[
            predictions_of(self.sample, self.loss, values_on(record, self.sample)),
            self.loss.mean(between) if isinstance(self.loss, Family) else between,
        ]

    def _last_fit(self, candidate: Candidate, rows: Dataset) -> tuple[Record, bool]:
        """The refitted formula, or the candidate's own if only that obeys the constraints."""
        rows, likelihood = self.noise.applied(rows), self.noise.likelihood
        if candidate.is_exact and not likelihood.expects_outliers:
            # The errors left are rounding, which is relative: large rows must not drown small ones.
            sizes = sizes_of(rows.y)
            rows, likelihood = replace(rows, sizes=sizes / sizes.min()), Likelihood()
        start, written = _tidied(candidate.formula), candidate.written or self._centred(candidate)
        records = []
        for is_refitted in (True, False):
            compiled = Compiled(None, written.tree) if written else Compiled(start)
            if is_refitted:
                last_fit(compiled.program, rows, likelihood, last_steps(rows))
            fit, weights = Fit(start, compiled, candidate.misfit), compiled.program.weights
            if written:
                tree = with_values(written.tree, weights.tolist())
                with suppress(ArithmeticError):
                    fit = Fit(to_normal_form(tree), compiled, candidate.misfit, tree=tree)
                record = record_of(replace(written, tree=tree), self.names, self.constraints)
            else:
                record = record_of(fit.formula, self.names, self.constraints)
            records.append(record)
            has_wrong_sign = written and written.has_wrong_sign(weights)
            if self.constraints.allows(fit, len(self.sample)) and not has_wrong_sign:
                return record, True
        return records[0], False

    def _centred(self, candidate: Candidate) -> Written | None:
        """A found formula in time since a nearby origin, if that is the same curve."""
        if not self.problem.origins:
            return None
        tree = record_of(candidate.formula, self.names, self.constraints).base
        moved = centred(tree, self.problem.origins)
        if moved == tree or moved.complexity > self.constraints.space.max_complexity:
            return None
        rows, likelihood = self.noise.applied(self.sample), self.noise.likelihood
        moved = best_start(moved, rows, likelihood, FULL_STEPS, (), CURVE_STARTS)
        compiled = Compiled(None, moved)
        last_fit(compiled.program, rows, likelihood, FULL_STEPS)
        before, after = (
            total_loss(rows, likelihood, program.evaluate(rows.columns))
            for program in (assemble(tree), compiled.program)
        )
        if after > before * (1 + 1e-6) + self._rounding(rows):
            return None
        return Written(with_values(moved, compiled.program.weights.tolist()), None, 0.0)

    def _surprise(self, record: Record) -> float:
        """The nats lost if all rows fit worse than the sample, which may have lacked the worst."""
        program, likelihood = assemble(record.base), self.noise.likelihood
        if isinstance(likelihood, Family):  # Its sample may be no miniature of the table.
            on_all, on_sample = (
                _nats(record, rows, likelihood) for rows in (self.data, self.sample)
            )
            return on_all - on_sample
        on_all, on_sample = (
            (total_loss(rows, likelihood, program.evaluate(rows.columns)) + self._rounding(rows))
            / rows.weights.sum()
            for rows in map(self.noise.applied, (self.data, self.sample))
        )
        ratio = on_all / on_sample if on_sample > 0 else 1.0
        return len(self.sample) * math.log(ratio or 1.0) / likelihood.degree

    def _rounding(self, rows: Dataset) -> float:
        if isinstance(self.loss, Family):
            return 0.0
        errors = math.sqrt(EXACT_MISFIT) * sizes_of(self.sample.y).mean()
        return total_loss(rows, self.noise.likelihood, rows.y + errors)


def _nats(record: Record, rows: Dataset, family: Family) -> float:
    """The parts of minus the log evidence that depend on which rows there are, as in the BIC."""
    loss = total_loss(rows, family, assemble(record.base).evaluate(rows.columns))
    n, n_weights = rows.n_measurements, len(weights_of(record.base))
    return (n * family.log_misfit(mean_deviance(rows, loss)) + n_weights * math.log(n)) / 2


def reported_loss(problem: Problem) -> Likelihood:
    """The user's own loss, or the squared error, whichever noise the evidence chose."""
    return Likelihood() if problem.chooses_noise else problem.noise.likelihood


def record_of(model: Sum | Written, names: tuple[str, ...], constraints: Constraints) -> Record:
    units = constraints.units
    if isinstance(model, Written):
        weight_names = model.weight_names and tuple(
            _unlike(each, names) for each in model.weight_names
        )
        listed = written_weight_units(model.tree, units) if units else None
        return Record(model.tree, names, weight_names, listed, name=model.name)
    base, listed = to_vertex(model, constraints.space.constants), None
    if units:
        in_normal_order = weight_units(model, units)
        listed = tuple(in_normal_order[index] for index in weights_of(base))
    return Record(in_reading_order(base), names, weight_units=listed)


def _unlike(name: str, columns: tuple[str, ...]) -> str:
    return _unlike(name + "_", columns) if name in columns else name


def _tidied(formula: Sum) -> Sum:
    """With phases brought back to within half a turn, from wherever the fits have taken them."""
    with suppress(ArithmeticError):
        if (tidy := mapped(formula)).shape == formula.shape:
            return tidy
    return formula


def _thinned(ranked: list[Candidate], count: int) -> list[Candidate]:
    """The best few, then evenly chosen others."""
    best, others = ranked[: count // 3], ranked[count // 3 :]
    return best + others[:: math.ceil(len(others) / (count - len(best))) or 1]
