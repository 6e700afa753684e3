"""Random numbers for the kernels: SplitMix64, with its state in a one-element array.

Numba's own generator is global, and a NumPy generator takes longer to hand to a kernel than a
small grid takes to anneal.
"""

import numpy as np

from skevo.utils.compiling import kernel


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


@kernel()
def new_stream(seed: int) -> np.ndarray:
    stream = np.empty(1, np.uint64)
    stream[0] = seed
    return stream


@kernel()
def random_bits(stream: np.ndarray) -> int:
    """53 random bits, as many as a float can hold."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))  # type: ignore[return-value]


@kernel()
def uniform(stream: np.ndarray) -> float:
    return random_bits(stream) * 2.0**-53


@kernel()
def below(stream: np.ndarray, limit: int) -> int:
    return int(uniform(stream) * limit)


@kernel()
def shuffle(stream: np.ndarray, values: np.ndarray) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = below(stream, last + 1)
        values[last], values[other] = values[other], values[last]
