"""Leave a local minimum: keep most of the best fit, and start one part of it anew.

Random starts seldom place four peaks or three waves at once, but they do place one. The residuals
say where: a peak among the rows that are missed most, a wave at a peak of their periodogram.
"""

from collections.abc import Iterator

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.vertex import FormulaVertex, weights_of, with_values
from skevo.fitting.bounds import Bounds
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.local_fits import angles_of, waves_of
from skevo.fitting.periodogram import strongest_frequencies
from skevo.fitting.random_starts import START_ROWS, random_starts
from skevo.fitting.reweighting import perfect_values, working_rows
from skevo.kernels.instructions import Floats

STARTS_PER_PART = 16  # for each set of rows that they are drawn from
MOST_PARTS = 24
WORST_ROWS = (4, 16)
N_PEAKS = 4
WAVE_BATCHES = 4  # of starts, which cover most pairs of a peak and a harmonic
HARMONICS = (1, 1, 2, 3)  # A peak may be an overtone of the argument, as in sin(x)**2.


class Restarts:
    """Starts near the fit with these `weights`, and the `sample` on which to try them."""

    def __init__(
        self, root: FormulaVertex, weights: Floats, data: Dataset, likelihood: Likelihood
    ) -> None:
        self.root, self.weights, self.data, self.likelihood = root, weights, data, likelihood
        predictions = assemble(with_values(root, weights.tolist())).evaluate(data.columns)
        self.scale, self.residuals = working_rows(data, likelihood, predictions, 1.0)
        self.worst = np.argsort(-np.abs(self.scale * self.residuals), kind="stable")
        # A random sample of a long table could miss a narrow peak altogether.
        self.sample = data[
            np.union1d(self.worst[: START_ROWS // 4], np.arange(len(data))[:START_ROWS])
        ]

    def starts(
        self, inner: set[int], bounds: Bounds | None, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Some starts for each part, which is the `inner` weights of a subtree."""
        subtrees = (frozenset(weights_of(each).keys() & inner) for each in self.root.walk())
        parts = [part for part in dict.fromkeys(subtrees) if part]
        waves = {wave: self._sweeps(wave) for wave in waves_of(self.root)}
        y_size = root_mean_square(perfect_values(self.sample, self.likelihood)) or 1.0
        for part in (parts[i] for i in rng.permutation(len(parts))[:MOST_PARTS]):
            kept = {index: self.weights[index] for index in inner - part}
            near = [self.data.X[self.worst[:size]] for size in WORST_ROWS]
            guides: list[tuple[Floats, dict | None]] = [(X, None) for X in (*near, self.sample.X)]
            if any(part & weights_of(wave).keys() for wave in waves):
                guides += [(self.sample.X, waves)] * WAVE_BATCHES
            yield np.vstack(
                [
                    random_starts(self.root, X, y_size, STARTS_PER_PART, rng, bounds, kept, sweeps)
                    for X, sweeps in guides
                ]
            )

    def _sweeps(self, wave: FormulaVertex) -> Floats:
        """The angles that the wave would sweep over the sample, at the likeliest frequencies."""
        angles, over_sample = (
            angles_of(wave, self.weights[None], rows)[0] for rows in (self.data, self.sample)
        )
        # The wrong wave may have taken up some of the right one, so look at y as well.
        peaks = [
            strongest_frequencies(angles, values, self.scale**2, N_PEAKS)
            for values in (self.residuals, perfect_values(self.data, self.likelihood))
        ]
        return np.outer(np.concatenate(peaks), np.ptp(over_sample) / np.array(HARMONICS)).ravel()
