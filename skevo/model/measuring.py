"""The figures that a fitted formula carries: its losses, its chi-square and its covariance."""

import math
from dataclasses import replace

import numpy as np

from skevo.expression.compiling import assemble
from skevo.fitting.covariance import covariance_factor
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Family
from skevo.fitting.last_fit import left_out_residuals
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.fitting.reweighting import row_losses, working_rows
from skevo.model.record import Record


def measured(
    record: Record, data: Dataset, loss: Likelihood, noise: Noise, fitted: Dataset | None = None
) -> Record:
    """The record with its mean `loss` on `data`, and its covariance under `noise`.

    `fitted` holds the rows that the weights were fitted to, if those were not all.
    """
    program = assemble(record.base)
    predictions = program.evaluate(data.columns)
    mean_loss, chi_square = data.mean(row_losses(data, loss, predictions)), None
    if data.known_deviation:
        squares = ((data.y - predictions) / data.known_deviation) ** 2
        chi_square = float(np.sum(data.exact_weights * squares))
    factor = covariance_factor(program, noise.applied(fitted or data), noise.likelihood)
    mean_loss = math.inf if math.isnan(mean_loss) else mean_loss
    return replace(record, loss=mean_loss, covariance_factor=factor, chi_square=chi_square)


def with_expected_loss(record: Record, sample: Dataset, loss: Likelihood, noise: Noise) -> Record:
    """Add the leave-one-out estimate: `loss`, plus what leaving rows out costs on the sample."""
    program = assemble(record.base)
    values = program.evaluate(sample.columns)
    y = values + working_rows(sample, loss, values)[1] if isinstance(loss, Family) else sample.y
    residuals = left_out_residuals(program, noise.applied(sample), noise.likelihood)
    # A row that only it can tell about is predicted no better than by a constant.
    guesses = np.where(np.isnan(residuals), loss.best_constant(sample), y - residuals)
    rise = row_losses(sample, loss, guesses) - row_losses(sample, loss, values)
    assert record.loss is not None
    rise = np.nan_to_num(rise, nan=math.inf, posinf=math.inf)
    return replace(record, expected_loss=record.loss + max(sample.mean(rise), 0.0))
