"""Fingerprints of a table's rows, to find duplicates and to order rows whatever their source."""

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.instructions import Floats
from skevo.utils.compiling import kernel

MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with bits that follow no pattern: 2**64/golden ratio


@kernel()
def mix_rows(data: Floats, row_step: int, column_step: int, hashes: NDArray[np.uint64]) -> None:
    """Mix each row of a flattened table into its entry of `hashes`."""
    for r in range(len(hashes)):
        state = hashes[r]
        for column in range(len(data) // len(hashes)):
            # Adding zero turns -0.0 into 0.0.
            state ^= np.float64(data[r * row_step + column * column_step] + 0.0).view(np.uint64)
            state = (state ^ (state >> np.uint64(32))) * MIXER
            state = (state ^ (state >> np.uint64(29))) * MIXER
        hashes[r] = state
