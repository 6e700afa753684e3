"""One turn's plain problem: one hole to fill, on rows made whole and of the typical level."""

from dataclasses import replace

import numpy as np

from skevo.estimators.sampling import Sampler, sample_of
from skevo.estimators.structured.ranking import Ranking
from skevo.estimators.structured.redundancy import open_skeleton
from skevo.expression.skeleton import holes_in
from skevo.expression.vertex import index_of
from skevo.fitting.dataset import Dataset, Indexes
from skevo.fitting.likelihoods import Likelihood, RelativeError, UserLoss
from skevo.fitting.noise import Noise
from skevo.fitting.reweighting import with_offset, working_rows
from skevo.model.columns.by_level import values_on
from skevo.model.columns.gaps import filled, whole_rows
from skevo.model.inputs import default_names
from skevo.search.constraints.check import Constraints
from skevo.search.islands.problem import SAMPLE_ROWS
from skevo.search.objective import SHORT_STEPS

ROWS_PER_LEVEL = 32  # enough to tell its deviations


class Turn:
    """The rows are those that have the `trusted` columns; other gaps hold medians."""

    def __init__(self, ranking: Ranking, hole: str, trusted: frozenset[int]) -> None:
        self.ranking, self.hole, self.parts = ranking, hole, ranking.best_parts
        self.arguments = ranking.template.calls[hole].children
        self.rows = np.flatnonzero(whole_rows(ranking.data.X, trusted))
        data, noise = self._at_the_typical_level(ranking.data[self.rows])
        self.skeleton = None
        if ranking.template.is_bare:
            data = replace(data, X=data.X[:, [*map(index_of, self.arguments)]])
        else:
            self.skeleton = open_skeleton(self.parts, hole, ranking.complete.sample)
        self.data, sample = data, sample_of(data, noise.likelihood)
        self.sampler = Sampler(data, self._constraints)
        self.problem = replace(
            ranking.complete,
            sample=sample,
            noise=noise,
            constraints=self._constraints(sample),
            skeleton=self.skeleton,
        )

    @property
    def missed(self) -> Indexes:
        """The rows of the table that have joined the sample."""
        return self.rows[self.sampler.missed]

    def _at_the_typical_level(self, data: Dataset) -> tuple[Dataset, Noise]:
        ranking, champion, noise = self.ranking, self.ranking.champion, self.ranking.complete.noise
        record, scorer = champion.record, ranking.scorer
        n_rows = ROWS_PER_LEVEL * max((len(each.deviations) for each in record.effects), default=0)
        if min(n_rows, len(ranking.data)) > SAMPLE_ROWS:  # The sample may lack some levels.
            rows = ranking.noisy(ranking.data[:n_rows])
            record = scorer.refitted(champion, rows, SHORT_STEPS).record
        data = replace(data, X=filled(data.X, scorer.medians))
        if not record.effects:
            return data, noise
        values = values_on(record, data)
        offset = np.nan_to_num(values - values_on(replace(record, effects=()), data))
        if isinstance(noise.likelihood, RelativeError | UserLoss):  # These go by y's own size.
            scale, _ = working_rows(
                data, noise.likelihood, np.where(np.isnan(values), data.y, values)
            )
            sizes = np.sqrt(data.weights) / np.maximum(scale, scale.max() * np.finfo(float).eps)
            data, noise = replace(data, sizes=sizes), Noise(Likelihood())
        return with_offset(data, noise.likelihood, offset), noise

    def _constraints(self, sample: Dataset) -> Constraints:
        whole = self.ranking.complete.constraints
        space = replace(whole.space, n_inputs=len(self.arguments))
        if self.skeleton:  # A hole's unit is unknown, so only the whole model's units are checked.
            room = (space.max_complexity - self.skeleton.complexity) // len(holes_in(self.skeleton))
            return replace(whole, space=replace(space, max_complexity=max(room, 2)), units=None)
        assert whole.probes
        columns, units = [*map(index_of, self.arguments)], whole.units
        if units:
            kept = [*columns, -1]
            units = replace(
                units,
                dimensions=units.dimensions[kept],
                definitions=tuple(units.definitions[each] for each in kept),
                offset_columns=frozenset(
                    i for i, each in enumerate(columns) if each in units.offset_columns
                ),
            )
        directions = whole.monotonic.directions[columns] if whole.monotonic else None
        target_range, names = whole.probes.target_range, default_names(len(columns))
        return Constraints.over(
            self.data.X, sample.X, target_range, space, units, directions, names
        )
