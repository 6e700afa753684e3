"""Elementary functions without branches or library calls, so that loops over them vectorise.

Each reduces its argument to a short interval and evaluates a Chebyshev approximation there,
good to a few units in the last place.
"""

import math

import numpy as np

from skevo.utils.compiling import kernel

# Fused multiply-add only: reordering would undo the exact argument reductions.
elementwise = kernel(fastmath={"contract"}, forceinline=True, no_cpython_wrapper=True)

# Adding this rounds to an integer, which can then be read from the low bits of the sum.
ROUNDER = 1.5 * 2.0**52
MANTISSA_BITS = 52
EXPONENT_BIAS = 1023

# Split into 30-bit pieces, whose products with a count of periods are exact.
PI_PIECES = (3.141592651605606, 1.9841871583270443e-09, 1.034036596358821e-18)
LOG2_PIECES = (0.6931471796706319, 8.893134238886677e-10)
LARGEST_REDUCIBLE_ANGLE = 1e7
LARGEST_MODERATE_EXPONENT = 700.0
SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

# fmt: off
SIN_SERIES = (  # (sin(r)/r - 1)/r**2 in r**2, for |r| <= pi/2
    -7.407819434073845e-13, 1.6050956257033143e-10, -2.5051972517833036e-08, 2.755731805103377e-06,
    -0.00019841269836445093, 0.008333333333325888, -0.1666666666666665,
)
EXP_SERIES = (  # (exp(r) - 1 - r)/r**2 in r, for |r| <= log(2)/2
    2.510038319586702e-08, 2.7620085455018414e-07, 2.7557268464831627e-06, 2.4801521302241082e-05,
    0.00019841269863050506, 0.001388888891720967, 0.008333333333330063, 0.041666666666624136,
    0.16666666666666669, 0.5000000000000001,
)
LOG_SERIES = (  # (2*artanh(s)/s - 2)/s**2 in s**2, for |s| <= 3 - 2*sqrt(2)
    0.14616576421644387, 0.15331711346672997, 0.18182889433757515, 0.22222211130560726,
    0.28571428626001427, 0.3999999999989945, 0.666666666666667,
)
# fmt: on


@elementwise
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    # Two chains in x**2, which the processor can run side by side.
    square, n = x * x, len(coefficients)
    first, second = coefficients[0], coefficients[1]
    for i in range(2, n - 1, 2):
        first, second = first * square + coefficients[i], second * square + coefficients[i + 1]
    return (first * square + coefficients[n - 1]) + second * x if n % 2 else first * x + second


@elementwise
def _bits(x: float) -> np.int64:
    return np.float64(x).view(np.int64)


@elementwise
def _from_bits(bits: np.int64) -> float:
    return np.int64(bits).view(np.float64)


@elementwise
def shifted_sin(x: float, half_turns: float) -> float:
    """sin(x + half_turns*pi), for |x| up to `LARGEST_REDUCIBLE_ANGLE`."""
    rounded = (x * (1 / math.pi) + half_turns) + ROUNDER
    turns = (rounded - ROUNDER) - half_turns
    r = ((x - turns * PI_PIECES[0]) - turns * PI_PIECES[1]) - turns * PI_PIECES[2]
    square = r * r
    unsigned = r + r * square * _polynomial(SIN_SERIES, square)
    return _from_bits(_bits(unsigned) ^ (_bits(rounded) << 63))


@elementwise
def _power_of_two(rounded: float) -> float:
    return _from_bits((_bits(rounded) + EXPONENT_BIAS) << MANTISSA_BITS)


@elementwise
def _split_exp(x: float) -> tuple[float, float]:
    """(k + ROUNDER, q) such that exp(x) = 2**k * (1 + q)."""
    rounded = x * (1 / math.log(2)) + ROUNDER
    k = rounded - ROUNDER
    r = (x - k * LOG2_PIECES[0]) - k * LOG2_PIECES[1]
    return rounded, r + r * r * _polynomial(EXP_SERIES, r)


@elementwise
def moderate_exp(x: float) -> float:
    """A quicker `exp` for |x| up to `LARGEST_MODERATE_EXPONENT`."""
    rounded, q = _split_exp(x)
    return _from_bits(_bits(1 + q) + (_bits(rounded) << MANTISSA_BITS))


@elementwise
def exp(x: float) -> float:
    # Comparisons in this order keep NaN. Beyond the limits the result is 0 or infinite anyway.
    x = -746.0 if x < -746.0 else x
    x = 710.0 if x > 710.0 else x
    rounded, q = _split_exp(x)
    # 2**k goes in as two factors, as it may not be a normal number itself.
    first_half = x * (0.5 / math.log(2)) + ROUNDER
    first = _power_of_two(first_half)
    return (first + first * q) * _power_of_two((rounded - first_half) + ROUNDER)


@elementwise
def tanh(x: float) -> float:
    size = abs(x)
    rounded, q = _split_exp(-2 * (20.0 if size > 20.0 else size))
    scale = _power_of_two(rounded)
    expm1 = scale * q + (scale - 1)
    return math.copysign(expm1 / (2 + expm1), x)


@elementwise
def log(x: float) -> float:
    subnormal = x < 2.0**-1022
    bits = _bits(x * 2.0**54 if subnormal else x)
    exponent = (bits - SQRT_HALF_BITS) >> MANTISSA_BITS
    mantissa = _from_bits(bits - (exponent << MANTISSA_BITS))
    k = _from_bits(_bits(ROUNDER) + exponent) - (ROUNDER + 54 if subnormal else ROUNDER)
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    value = k * math.log(2) + s * (2 + square * _polynomial(LOG_SERIES, square))
    value = value if x < math.inf else x
    value = value if x != 0 else -math.inf
    return math.nan if x < 0 else value
