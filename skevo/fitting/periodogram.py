"""The frequencies of the waves in a series, whose rows may be spaced evenly or not.

This is the Lomb-Scargle periodogram. Each row is moved to the nearest point of a fine grid, so that
its sums are Fourier transforms; SciPy's takes the time of rows times frequencies.
"""

import math

import numpy as np
from scipy.fft import next_fast_len, rfft

from skevo.kernels.instructions import Floats

CLOSE_SHARE = 0.1  # Rows resolve a wave if this share of their gaps are within half its cycle.
MOST_HALF_CYCLES = 2**16  # unless there are more rows than that
CELLS_PER_HALF_CYCLE = 2
OVERSAMPLING = 4  # frequencies to a peak's width
LEAST_INDEPENDENCE = 1e-6  # of sine and cosine, one of which vanishes at the Nyquist limit


def periodogram(times: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Angular frequencies, and the share of the values' weighted variance that each explains.

    They reach the Nyquist limit of even rows, and several times that of rows at random. Both
    arrays are empty if the times or the values are all equal, or not all finite.
    """
    span, gaps = float(np.ptp(times)), np.diff(np.unique(times))
    if not (0 < span < math.inf and 0 < np.ptp(values) < math.inf):
        return np.zeros(0), np.zeros(0)
    n_half_cycles = round(
        min(span / np.quantile(gaps, CLOSE_SHARE), max(MOST_HALF_CYCLES, len(gaps)))
    )
    n_cells = CELLS_PER_HALF_CYCLE * n_half_cycles
    cells = np.rint((times - times.min()) / span * n_cells).astype(np.intp)
    size = next_fast_len(OVERSAMPLING * n_cells, real=True)
    steps = np.arange(size // (2 * CELLS_PER_HALF_CYCLE) + 1)

    shares = weights / weights.sum()
    centred = (values - shares @ values) / np.ptp(values)
    signal = rfft(np.bincount(cells, shares * centred), size)[steps]
    window = rfft(np.bincount(cells, shares), size)[2 * steps]
    independence = np.maximum(1 - np.abs(window) ** 2, LEAST_INDEPENDENCE)
    explained = 2 * (np.abs(signal) ** 2 - (window.conj() * signal**2).real) / independence
    return math.tau * steps * n_cells / (size * span), explained / (shares @ centred**2)


def strongest_frequencies(times: Floats, values: Floats, weights: Floats, count: int) -> Floats:
    """The angular frequencies of at most `count` peaks of the periodogram, highest first."""
    frequencies, powers = periodogram(times, values, weights)
    # Not scipy.signal.find_peaks, whose import would slow every start-up.
    peaks = 1 + np.flatnonzero((powers[1:-1] > powers[:-2]) & (powers[1:-1] >= powers[2:]))
    return frequencies[peaks[np.argsort(-powers[peaks], kind="stable")[:count]]]
