"""The score of a whole model: a tree, the weights of it that vary by level, and values for gaps."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from skevo.estimators.structured.structure import Structure
from skevo.estimators.structured.template import Parts
from skevo.expression.compiling import Compiled, assemble
from skevo.expression.conversion import to_normal_form
from skevo.expression.vertex import FormulaVertex, columns_of, weight_values, weights_of
from skevo.fitting.dataset import Dataset
from skevo.fitting.levels.effects import LevelEffects, Varying, no_effects, pairs_in
from skevo.fitting.levels.mixed_model import LAST_TOLERANCE, LEAST_MISFIT, MixedFit, fit_mixed
from skevo.fitting.levels.screening import ranked_pairs
from skevo.fitting.reweighting import total_loss
from skevo.kernels.instructions import Floats
from skevo.model.columns.by_level import plain_pair
from skevo.model.columns.encodings import level_counts
from skevo.model.columns.figures import with_best_fills
from skevo.model.columns.gaps import Fills, whole_rows
from skevo.model.record import Record
from skevo.search import work
from skevo.search.fit import Fit
from skevo.search.islands.problem import Problem
from skevo.search.objective import FULL_STEPS, Objective
from skevo.search.scoring.scorer import LEAST_SPARE_ROWS, NEGLIGIBLE_ROWS, Candidate, Written
from skevo.search.work import WorkCounter

SPREAD_NATS = 2.0  # for tuning a weight's spread among levels, beside the choice of the pair
NEGLIGIBLE_NATS = 0.05
MOST_TRIED = 3  # pairs that get a fit, each time one is to be added
MOST_CROSSED = 256  # deviations beside the widest column's, since their cost is quadratic
CALLS_PER_MIXED_FIT = 60
VALUES_PER_MIXED_FIT = 30  # for each row and weight


@dataclass(frozen=True)
class Proposal:
    """A whole tree, of whose pairs of a weight and a column some must vary and others may."""

    written: Written
    fixed: Varying = ()
    free: Varying = ()
    parts: Parts | None = None  # which a guess and the fallback constant lack
    is_guess: bool = False


@dataclass(frozen=True, kw_only=True)
class Model(Candidate):
    """A fitted proposal. `record` has its typical weights, deviations and fills."""

    proposal: Proposal
    record: Record
    mixed: MixedFit | None = field(repr=False)

    @property
    def varying(self) -> list[tuple[int, int]]:
        return pairs_in(self.record.effects)

    @property
    def parts(self) -> Parts | None:
        """With the fitted weights."""
        parts = self.proposal.parts
        return parts and parts.with_values(parts.joined()[1], weight_values(self.record.base))


@dataclass(frozen=True)
class ModelScorer:
    """Fits proposals to the problem's sample, which may have gaps, and lets them vary by level."""

    structure: Structure
    problem: Problem
    medians: Fills
    counter: WorkCounter

    def best(self, proposal: Proposal) -> Model | None:
        """Add the pair that gains most, for as long as one gains; then drop any that now loses."""
        best = last = self.scored(proposal, proposal.fixed)
        if best is None:
            return None
        # One step may lose, since two columns can each hide what the other explains.
        while last and len(last.varying) < len(best.varying) + 2:
            last = self._widened(last)
            best = min(best, last or best, key=by_merit)
        for pair in best.varying if len(best.varying) > 1 else ():
            if pair not in proposal.fixed:
                fewer = self.scored(proposal, [each for each in best.varying if each != pair], best)
                best = min(best, fewer or best, key=by_merit)
        return best

    def scored(
        self, proposal: Proposal, varying: Varying, start: Model | None = None
    ) -> Model | None:
        """None if it is undefined on a row. The score is infinite if it is refused."""
        fitted = self._fitted(
            proposal, varying, start, self.problem.sample, FULL_STEPS, NEGLIGIBLE_NATS
        )
        if fitted is None:
            return None
        record, mixed = fitted
        try:
            misfit, log_loss, log_evidence = self._evidence(record, mixed, proposal.written)
            fit = as_fit(record.base, misfit)
        except ArithmeticError:
            return None
        written = replace(proposal.written, tree=record.base)
        n_chosen = len(varying) - len(proposal.fixed)
        score = written.cost_on(self.problem.sample.X) - log_evidence
        score += n_chosen * math.log(len(proposal.free) or 1)
        score += SPREAD_NATS * len(varying)
        score += self.problem.constraints.penalty(fit, self.problem.sample.n_measurements)
        used = columns_of(record.base) | {column for _, column in varying}
        is_fallback = not (proposal.parts or proposal.is_guess)
        is_lacking = not (is_fallback or self.structure.required <= used)
        if is_lacking or math.isnan(score) or written.has_wrong_sign(fit.compiled.program.weights):
            score = math.inf
        is_exact = misfit <= LEAST_MISFIT
        return Model(
            fit.start,
            score,
            log_loss,
            misfit,
            is_exact,
            written,
            proposal=proposal,
            record=record,
            mixed=mixed,
        )

    def refitted(self, model: Model, data: Dataset, max_steps: int) -> Model:
        """With its weights fitted closely to these rows, if it is defined on them."""
        fitted = self._fitted(model.proposal, model.varying, model, data, max_steps, LAST_TOLERANCE)
        return replace(model, record=fitted[0], mixed=fitted[1]) if fitted else model

    def _fitted(
        self,
        proposal: Proposal,
        varying: Varying,
        start: Model | None,
        data: Dataset,
        max_steps: int,
        tolerance: float,
    ) -> tuple[Record, MixedFit | None] | None:
        """To the rows that have all of its columns, so that gaps cannot bias its weights."""
        # Weights that suit all levels at once may be far from the typical ones.
        is_typical = start and (start.mixed or not varying)
        tree = start.record.base if start and is_typical else proposal.written.tree
        rows, likelihood = data[whole_rows(data.X, columns_of(tree))], self.problem.noise.likelihood
        if len(rows) < min(len(weights_of(tree)) + LEAST_SPARE_ROWS, len(data)):
            return None
        mixed, record = None, Record(tree, self.structure.names, encodings=self.structure.encodings)
        if varying:
            effects = self._effects(varying, start)
            mixed = fit_mixed(tree, effects, rows, likelihood, max_steps, tolerance)
            n_values = len(rows) * (len(weights_of(tree)) + _n_crossed(effects))
            self.counter.work += work.PER_CALL * CALLS_PER_MIXED_FIT
            self.counter.work += work.PER_NUMPY_VALUE * VALUES_PER_MIXED_FIT * n_values
            if mixed is None:
                return None
            record = replace(record, base=mixed.tree, effects=mixed.effects)
        else:
            share = NEGLIGIBLE_ROWS * tolerance / rows.n_measurements
            objective = Objective(rows, likelihood, self.counter)
            fit = objective.fit_as_written(tree, proposal.written.positive, max_steps, share)
            if not (fit and fit.tree):
                return None
            record = replace(record, base=fit.tree)
        return with_best_fills(record, data, likelihood, self.medians), mixed

    def _effects(self, varying: Varying, start: Model | None) -> tuple[LevelEffects, ...]:
        effects = no_effects(varying, level_counts(self.structure.encodings))
        known = {
            (weight, each.column): deviations
            for each in (start.record.effects if start else ())
            for weight, deviations in zip(each.weights, each.deviations.T, strict=True)
        }
        for each in effects:
            for place, weight in enumerate(each.weights):
                each.deviations[:, place] = known.get((weight, each.column), 0.0)
        return effects

    def _widened(self, model: Model) -> Model | None:
        record, sample, counts = (
            model.record,
            self.problem.sample,
            level_counts(self.structure.encodings),
        )
        wanted = self.structure.required - {column for _, column in model.varying}
        pairs = [
            pair
            for pair in model.proposal.free
            if pair not in model.varying
            and _n_crossed(no_effects([*model.varying, pair], counts)) <= MOST_CROSSED
        ]
        demanded = [pair for pair in pairs if pair[1] in wanted]
        if not pairs or (model.is_exact and not demanded):
            return None
        rows, likelihood = (
            sample[whole_rows(sample.X, columns_of(record.base))],
            self.problem.noise.likelihood,
        )
        ranked = ranked_pairs(demanded or pairs, record.base, record.effects, rows, likelihood)
        trials = (
            self.scored(model.proposal, [*model.varying, pair], model)
            for nats, pair in ranked[:MOST_TRIED]
            if demanded or nats > SPREAD_NATS / 2
        )
        return min(filter(None, trials), key=by_merit, default=None)

    def _evidence(
        self, record: Record, mixed: MixedFit | None, written: Written
    ) -> tuple[float, float, float]:
        """The misfit, its logarithm as it compares between models, and that of the evidence."""
        sample, likelihood = self.problem.sample, self.problem.noise.likelihood
        plain, rows = plain_pair(record, sample)
        is_whole = whole_rows(sample.X, columns_of(record.base))
        if not (is_whole.all() or likelihood.inverse_link):
            ratio = self._noise_ratio(rows, assemble(plain.base).evaluate(rows.columns), is_whole)
            rows = replace(rows, sizes=rows.sizes * np.where(is_whole, 1, ratio))
        objective = Objective(rows, likelihood, self.counter)
        measured = objective.try_as_is(to_normal_form(plain.base))
        if measured is None:
            raise ArithmeticError("The formula is undefined at a value that fills a gap.")
        fit = as_fit(plain.base, measured.misfit)
        near = objective.linearize(fit if written.weight_names else replace(fit, tree=None))
        dispersion, occam = max(objective.dispersion(near), LEAST_MISFIT), 0.0
        if mixed:
            unit = np.linalg.norm(near.scale[is_whole]) / np.linalg.norm(mixed.scale)
            marginal = mixed.marginal._replace(lengths=unit * mixed.marginal.lengths)
            near, occam = replace(near, jacobian=marginal), mixed.occam
            dispersion += unit**2 * mixed.penalty
        misfit = max(fit.misfit, LEAST_MISFIT)
        return misfit, objective.log_loss(misfit), objective.log_evidence(near, dispersion) - occam

    def _noise_ratio(self, rows: Dataset, values: Floats, is_whole: NDArray[np.bool_]) -> float:
        """How much noisier the rows with a gap are, since the formula must guess on those."""
        likelihood = self.problem.noise.likelihood
        whole, gapped = (
            total_loss(rows[chosen], likelihood, values[chosen]) / rows.weights[chosen].sum()
            for chosen in (is_whole, ~is_whole)
        )
        if gapped == math.inf:
            raise ArithmeticError("The formula is undefined at a value that fills a gap.")
        least = (LEAST_MISFIT * likelihood.spread(rows) ** 2) ** (likelihood.degree / 2)
        return math.sqrt(max(gapped / max(whole, least), 1))


def by_merit(model: Model) -> tuple[float, float]:
    """Refused models go by their fit, since a small change may yet get one allowed."""
    return model.score, model.log_loss


def as_fit(tree: FormulaVertex, misfit: float) -> Fit:
    return Fit(to_normal_form(tree), Compiled(None, tree), misfit, tree=tree)


def _n_crossed(effects: tuple[LevelEffects, ...]) -> int:
    return sum(each.deviations.size for each in effects[1:])
