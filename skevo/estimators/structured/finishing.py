"""Whole models as users see them: while the search runs, and after a last fit on all rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from skevo.estimators.finishing import Entry, Finisher, last_steps, record_of
from skevo.estimators.monitoring import Monitor
from skevo.estimators.structured.ranking import Ranking
from skevo.estimators.structured.scoring import Model, as_fit
from skevo.expression.vertex import FormulaVertex, weight_values, with_values
from skevo.fitting.dataset import Dataset
from skevo.model.columns.figures import measured_on_table, with_loss_on_new_rows
from skevo.model.record import Record
from skevo.search.islands.problem import Problem
from skevo.search.scoring.scorer import Candidate
from skevo.utils.budget import Budget


class ModelFinisher(Finisher):
    def __init__(
        self,
        ranking: Ranking,
        data: Dataset,
        problem: Problem,
        names: Sequence[str],
        budget: Budget,
    ) -> None:
        super().__init__(ranking.noisy(data), problem, names, budget)
        self.ranking = ranking

    def entry(self, candidate: Candidate) -> Entry | None:
        model = (
            candidate
            if isinstance(candidate, Model)
            else self.ranking.constant_model(candidate.formula)
        )
        started, rows, proposal = self.budget.elapsed, self._affordable_rows(model), model.proposal
        refitted = self.ranking.scorer.refitted(model, rows, last_steps(rows))
        record = _described(refitted.record, model, self.ranking)
        record = measured_on_table(record, self.data, self.loss, self.noise, refitted.mixed, rows)
        self._note_pace(started, rows, model)
        assert record.loss is not None
        is_allowed = record.loss < math.inf and self._is_allowed(record, model)
        score = model.score if is_allowed else math.inf
        if score == math.inf and not proposal.is_guess:
            return None
        record = with_loss_on_new_rows(record, self.sample, self.loss, self.noise)
        return Entry(
            record, score, record.loss or 0.0, self._predictions(record), proposal.is_guess
        )

    def _is_allowed(self, record: Record, model: Model) -> bool:
        try:
            fits = (as_fit(tree, model.misfit) for tree in _extremes(record))
            return all(self.constraints.allows(fit, len(self.sample)) for fit in fits)
        except ArithmeticError:
            return False


def _extremes(record: Record) -> Iterator[FormulaVertex]:
    """The typical tree, and those of the levels at which some weight is least or greatest."""
    yield record.base
    for each in record.effects:
        for level in sorted({*each.deviations.argmin(axis=0), *each.deviations.argmax(axis=0)}):
            weights = np.array(weight_values(record.base))
            weights[[*each.weights]] += each.deviations[level]
            yield with_values(record.base, weights.tolist())


def _described(fitted: Record, model: Model, ranking: Ranking) -> Record:
    """With its names, its units and its holes."""
    written = replace(model.proposal.written, tree=fitted.base)
    record = record_of(written, fitted.feature_names, ranking.problem.constraints)
    parts, template = model.proposal.parts, ranking.template
    holes = parts.fillings(template, fitted.feature_names) if parts and not template.is_bare else {}
    return replace(
        record, encodings=fitted.encodings, effects=fitted.effects, fills=fitted.fills, holes=holes
    )


class ModelMonitor(Monitor):
    def _record(self, candidate: Candidate) -> Record:
        ranking = self.search.leaderboard
        assert isinstance(candidate, Model) and isinstance(ranking, Ranking)
        return _described(candidate.record, candidate, ranking)
