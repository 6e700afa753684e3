"""The kernels' instruction set.

A program is an int32 array with one row (opcode, a, b, c) an instruction. Instruction i writes
row i of a matrix `values`, one column a data row, and the last instruction is the result.
Operands are earlier instructions, except where noted; `numbers` holds weights, then constants.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]

# Numba compiles a callee afresh for each literal that it is passed, unless the literal is cast.
plain_int = cast(Callable[[int], int], np.int64)

(
    INPUT,  # column c of the data
    FILL,  # numbers[c]
    SCALE,  # a * numbers[c]
    SHIFT,  # a + numbers[c]
    ADD_SCALED,  # a + b * numbers[c]
    MULTIPLY,
    DIVIDE,
    POWER,  # a**b, which unlike exp(b*log(a)) is defined for a <= 0 if b is whole
    SQRT,
    EXP,
    LOG,
    SIN,
    COS,
    TANH,
    ARCTAN,
    ARCSIN,
    SINC,
    ABS,
    WHERE,  # b if a > 0 else c
    EXTERNAL,  # the NumPy function registered as c, of the instructions a to b
) = range(20)

# What a weight does in its formula, as bit flags.
EXPONENT = 1
LINEAR = 2  # a coefficient of the outermost sum, which one linear solve sets exactly
AMPLITUDE = 4  # multiplies an exponential or a free power, so its logarithm moves smoothly
ESSENTIAL = 8  # its term holds other weights, which would lose their meaning if it were zero
UNIT_BEARING = 16  # carries a physical unit, so no pure number can stand in for it
