"""Fitting the weights of a formula whose shape is given."""

import math
from dataclasses import replace

from skevo.expression.compiling import assemble
from skevo.expression.io.text import to_short_text
from skevo.expression.vertex import with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import LossLike
from skevo.fitting.noise import Noise
from skevo.fitting.starts import best_start, narrowed
from skevo.kernels.program import compile_kernels
from skevo.model.measuring import measured
from skevo.model.record import Record
from skevo.utils.threads import reproducible_numerics


def refitted(record: Record, data: Dataset, loss: LossLike, n_steps: int) -> Record:
    compile_kernels()
    noise = Noise.stated(loss, data)
    with reproducible_numerics():
        start = best_start(record.base, data, noise.likelihood, n_steps)
        start, likelihood = narrowed(start, data, noise.likelihood, n_steps)
        program = assemble(start)
        last_fit(program, data, likelihood, n_steps)
        base = with_values(start, program.weights.tolist())
        fitted = replace(record, base=base, expected_loss=None, probability=None)
        fitted = measured(fitted, data, likelihood, Noise(likelihood))
    if fitted.loss == math.inf:
        shown = to_short_text(record.base, record.feature_names, 6)
        raise ValueError(f"No weights were found that define {shown} on every row.")
    return fitted
