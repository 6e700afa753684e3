"""The figures of a formula that may have weights by level, on a table that may have gaps."""

from dataclasses import replace

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.vertex import columns_of
from skevo.fitting.dataset import Dataset
from skevo.fitting.levels.mixed_model import MixedFit
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.model.columns.by_level import plain_pair, plain_tree
from skevo.model.columns.gaps import Fills, best_fills, whole_rows
from skevo.model.digits import with_digits
from skevo.model.measuring import measured, with_expected_loss
from skevo.model.record import Record


def with_best_fills(
    record: Record, data: Dataset, likelihood: Likelihood, medians: Fills
) -> Record:
    """The record with a fill for each column that it uses."""
    fills: Fills = {column: medians[column] for column in sorted(columns_of(record.base))}
    if any(each.n_rows for each in fills.values()):
        _, rows = plain_pair(replace(record, fills={}), data)
        fills = best_fills(assemble(plain_tree(record)), rows, likelihood, fills)
    return replace(record, fills=fills)


def measured_on_table(
    record: Record,
    data: Dataset,
    loss: Likelihood,
    noise: Noise,
    mixed: MixedFit | None,
    fitted: Dataset,
) -> Record:
    """The loss is on `data`, and the covariance from the whole ones among the `fitted` rows."""
    _, whole = plain_pair(record, fitted[whole_rows(fitted.X, columns_of(record.base))])
    plain = measured(*plain_pair(record, data), loss, noise, whole)
    factor = plain.covariance_factor
    if mixed and np.isfinite(np.asarray(factor)).all():
        factor = mixed.covariance_factor
    return replace(plain, base=record.base, covariance_factor=factor)


def with_loss_on_new_rows(
    record: Record, sample: Dataset, loss: Likelihood, noise: Noise
) -> Record:
    """Leaving a row out also moves its level's deviations, which Akaike's factor allows for."""
    expected = with_expected_loss(*plain_pair(record, sample), loss, noise).expected_loss
    assert expected is not None
    n, freedom = sample.n_measurements, sum(each.freedom for each in record.effects)
    return replace(record, expected_loss=expected * (n + freedom) / max(n - freedom, 1))


def with_shown_digits(record: Record, data: Dataset, noise: Noise) -> Record:
    return replace(record, digits=with_digits(*plain_pair(record, data), noise).digits)
