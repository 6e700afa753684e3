"""Run a program forwards for its values, and backwards for their sensitivities.

The loops are spelt out because Numba compiles array expressions slowly and allocates for them.
"""

import math

import numpy as np

from skevo.kernels import instructions as op
from skevo.kernels import vector_math
from skevo.kernels.external import call_external
from skevo.kernels.instructions import Floats, Integers, plain_int
from skevo.utils.compiling import kernel

BLOCK_ROWS = 256  # keeps the values of a typical formula in the first-level cache

exact_kernel = kernel(fastmath={"contract"})


@exact_kernel
def load(code: Integers, data: Floats, row_step: int, column_step: int, values: Floats) -> None:
    """Fill in the INPUT instructions from a flattened table of either memory order."""
    for i in range(len(code)):
        if code[i, 0] == op.INPUT:
            start = code[i, 3] * column_step
            if row_step == 1:
                for r in range(values.shape[1]):
                    values[i, r] = data[np.uint64(start + r)]
            else:
                for r in range(values.shape[1]):
                    values[i, r] = data[np.uint64(start + r * row_step)]


@vector_math.elementwise
def _sin_row(values: Floats, source: int, half_turns: float, out: Floats, i: int) -> None:
    n_large = 0
    for r in range(values.shape[1]):
        n_large += abs(values[source, r]) > vector_math.LARGEST_REDUCIBLE_ANGLE
        out[i, r] = vector_math.shifted_sin(values[source, r], half_turns)
    if n_large:
        for r in range(values.shape[1]):
            angle = values[source, r]
            if abs(angle) > vector_math.LARGEST_REDUCIBLE_ANGLE:
                out[i, r] = math.cos(angle) if half_turns else math.sin(angle)


@vector_math.elementwise
def _power_row(values: Floats, base: int, exponent: int, i: int) -> None:
    for r in range(values.shape[1]):
        values[i, r] = values[exponent, r] * vector_math.log(values[base, r])
    for r in range(values.shape[1]):
        values[i, r] = vector_math.exp(values[i, r])
    for r in range(values.shape[1]):
        if values[base, r] <= 0:
            values[i, r] = values[base, r] ** values[exponent, r]


@exact_kernel
def forward(code: Integers, numbers: Floats, values: Floats, first: int) -> None:
    """Run the instructions from `first` on, the inputs being loaded."""
    n = values.shape[1]
    for i in range(first, len(code)):
        opcode, a, b, c = code[i, 0], code[i, 1], code[i, 2], code[i, 3]
        if opcode == op.FILL:
            number = numbers[c]
            for r in range(n):
                values[i, r] = number
        elif opcode == op.SCALE:
            number = numbers[c]
            for r in range(n):
                values[i, r] = values[a, r] * number
        elif opcode == op.SHIFT:
            number = numbers[c]
            for r in range(n):
                values[i, r] = values[a, r] + number
        elif opcode == op.ADD_SCALED:
            number = numbers[c]
            for r in range(n):
                values[i, r] = values[a, r] + values[b, r] * number
        elif opcode == op.MULTIPLY:
            for r in range(n):
                values[i, r] = values[a, r] * values[b, r]
        elif opcode == op.DIVIDE:
            for r in range(n):
                values[i, r] = values[a, r] / values[b, r]
        elif opcode == op.POWER:
            _power_row(values, a, b, i)
        elif opcode == op.SQRT:
            for r in range(n):
                values[i, r] = math.sqrt(values[a, r])
        elif opcode == op.EXP:
            n_moderate = 0
            for r in range(n):
                n_moderate += abs(values[a, r]) <= vector_math.LARGEST_MODERATE_EXPONENT
                values[i, r] = vector_math.moderate_exp(values[a, r])
            if n_moderate < n:
                for r in range(n):
                    values[i, r] = vector_math.exp(values[a, r])
        elif opcode == op.LOG:
            for r in range(n):
                values[i, r] = vector_math.log(values[a, r])
        elif opcode in (op.SIN, op.COS, op.SINC):
            _sin_row(values, a, 0.5 if opcode == op.COS else 0.0, values, i)
            if opcode == op.SINC:
                for r in range(n):
                    values[i, r] = values[i, r] / values[a, r] if values[a, r] != 0 else 1.0
        elif opcode == op.TANH:
            for r in range(n):
                values[i, r] = vector_math.tanh(values[a, r])
        elif opcode == op.ARCTAN:
            for r in range(n):
                values[i, r] = math.atan(values[a, r])
        elif opcode == op.ARCSIN:
            for r in range(n):
                values[i, r] = math.asin(values[a, r])
        elif opcode == op.ABS:
            for r in range(n):
                values[i, r] = abs(values[a, r])
        elif opcode == op.WHERE:
            for r in range(n):
                otherwise = values[c, r] if values[a, r] <= 0 else math.nan
                values[i, r] = values[b, r] if values[a, r] > 0 else otherwise
        elif opcode == op.EXTERNAL:
            call_external(c, values[a:], b - a + 1, plain_int(-1), values[i])


@exact_kernel
def evaluate(
    code: Integers, numbers: Floats, data: Floats, row_step: int, column_step: int, out: Floats
) -> None:
    """The program's result on every row, block by block; NaN where it is not finite."""
    values = np.empty((len(code), min(BLOCK_ROWS, len(out))))
    for block in range(0, len(out), BLOCK_ROWS):
        start = min(block, len(out) - values.shape[1])  # The last block overlaps the one before.
        load(code, data[start * row_step :], row_step, column_step, values)
        forward(code, numbers, values, plain_int(0))
        for r in range(values.shape[1]):
            result = values[len(code) - 1, r]
            out[np.uint64(start + r)] = result if abs(result) < math.inf else math.nan


@vector_math.elementwise
def _unary_slope(opcode: int, values: Floats, a: int, i: int, slope: Floats) -> None:
    """Write d values[i] / d values[a] to the one row of `slope`."""
    n = values.shape[1]
    if opcode == op.EXP:
        for r in range(n):
            slope[0, r] = values[i, r]
    elif opcode == op.SQRT:
        for r in range(n):
            slope[0, r] = 0.5 / values[i, r]
    elif opcode == op.LOG:
        for r in range(n):
            slope[0, r] = 1 / values[a, r]
    elif opcode == op.TANH:
        for r in range(n):
            slope[0, r] = 1 - values[i, r] * values[i, r]
    elif opcode == op.ARCTAN:
        for r in range(n):
            slope[0, r] = 1 / (1 + values[a, r] * values[a, r])
    elif opcode == op.ARCSIN:
        for r in range(n):
            slope[0, r] = 1 / math.sqrt(1 - values[a, r] * values[a, r])
    elif opcode == op.ABS:
        for r in range(n):
            slope[0, r] = math.copysign(1.0, values[a, r])
    else:
        _sin_row(values, a, 0.0 if opcode == op.COS else 0.5, slope, 0)
        if opcode == op.COS:
            for r in range(n):
                slope[0, r] = -slope[0, r]
        elif opcode == op.SINC:
            for r in range(n):
                x = values[a, r]  # Near zero the quotient cancels; its series does not.
                slope[0, r] = (slope[0, r] - values[i, r]) / x if abs(x) > 1e-4 else -x / 3


@vector_math.elementwise
def _accumulate(target: Floats, t: int, left: Floats, i: int, right: Floats, j: int) -> None:
    for r in range(target.shape[1]):
        # The branch that a WHERE did not take has slope zero, and may well be undefined.
        target[t, r] += left[i, r] * right[j, r] if left[i, r] != 0 else 0.0


@exact_kernel
def backward(
    code: Integers,
    numbers: Floats,
    values: Floats,
    adjoint: Floats,
    slopes: Floats,
    jacobian: Floats,
) -> None:
    """`adjoint` times the result's derivative by each instruction (`slopes`) and by each weight."""
    n, n_weights = values.shape[1], len(jacobian)
    local = np.empty((1, n))
    slopes.fill(0.0)
    jacobian.fill(0.0)
    for r in range(n):
        slopes[len(code) - 1, r] = adjoint[r]
    for i in range(len(code) - 1, -1, -1):
        opcode, a, b, c = code[i, 0], code[i, 1], code[i, 2], code[i, 3]
        if opcode in (op.FILL, op.SHIFT) and c < n_weights:
            for r in range(n):
                jacobian[c, r] += slopes[i, r]
        if opcode in (op.SHIFT, op.ADD_SCALED):
            for r in range(n):
                slopes[a, r] += slopes[i, r]
        if opcode in (op.SCALE, op.ADD_SCALED):
            scaled, number = (a if opcode == op.SCALE else b), numbers[c]
            for r in range(n):
                slopes[scaled, r] += slopes[i, r] * number
            if c < n_weights:
                _accumulate(jacobian, c, slopes, i, values, scaled)
        elif opcode == op.MULTIPLY:
            _accumulate(slopes, a, slopes, i, values, b)
            _accumulate(slopes, b, slopes, i, values, a)
        elif opcode == op.DIVIDE:
            for r in range(n):
                local[0, r] = slopes[i, r] / values[b, r] if slopes[i, r] != 0 else 0.0
                slopes[a, r] += local[0, r]
            for r in range(n):
                slopes[b, r] -= local[0, r] * values[i, r] if local[0, r] != 0 else 0.0
        elif opcode == op.POWER:
            for r in range(n):
                local[0, r] = values[b, r] * values[a, r] ** (values[b, r] - 1)
            _accumulate(slopes, a, slopes, i, local, 0)
            for r in range(n):
                local[0, r] = values[i, r] * math.log(values[a, r]) if values[a, r] > 0 else 0.0
            _accumulate(slopes, b, slopes, i, local, 0)
        elif opcode == op.WHERE:
            for r in range(n):
                slopes[b if values[a, r] > 0 else c, r] += slopes[i, r]
        elif opcode == op.EXTERNAL:
            for argument in range(a, b + 1):
                call_external(c, values[a:], b - a + 1, argument - a, local[0])
                _accumulate(slopes, argument, slopes, i, local, 0)
        elif opcode >= op.SQRT:
            _unary_slope(opcode, values, a, i, local)
            _accumulate(slopes, a, slopes, i, local, 0)
    # At the edge of a domain, as in x**w at 0, the chain rule gives 0 times infinity.
    for k in range(n_weights):
        for r in range(n):
            jacobian[k, r] = jacobian[k, r] if abs(jacobian[k, r]) < math.inf else 0.0
