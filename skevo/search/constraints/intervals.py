"""Interval arithmetic on a program: bounds on its values and slopes over many boxes at once.

An interval is an array whose first axis holds the lower and the upper bound, true up to rounding.
Both are NaN where nothing is known: the value may be undefined, or only NumPy can compute it.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

Interval = Floats


def enclose_values(program: Program, boxes: Interval) -> list[Interval]:
    """Each instruction's range, shape (2, n_boxes), over `boxes`, shape (2, n_boxes, n_columns)."""
    values: list[Interval] = []
    for opcode, a, b, c in program.code.tolist():
        if opcode == op.INPUT:
            value = np.ascontiguousarray(boxes[:, :, c])
        elif opcode == op.FILL:
            value = np.full(boxes.shape[:2], program.numbers[c])
        elif opcode == op.SCALE:
            value = _scaled(values[a], program.numbers[c])
        elif opcode == op.SHIFT:
            value = values[a] + program.numbers[c]
        elif opcode == op.ADD_SCALED:
            value = values[a] + _scaled(values[b], program.numbers[c])
        elif opcode == op.MULTIPLY:
            value = _square(values[a]) if a == b else _product(values[a], values[b])
        elif opcode == op.DIVIDE:
            value = _product(values[a], _reciprocal(values[b]))
        elif opcode == op.WHERE:
            value = _chosen(values[a], values[b], values[c])
        elif opcode == op.EXTERNAL:
            value = np.full(boxes.shape[:2], np.nan)
        else:
            value = _RANGES[opcode](values[a])
        values.append(value)
    return values


def enclose_slope(program: Program, values: list[Interval], column: int) -> Interval:
    """The range of the result's derivative by one column; NaN where the result may jump."""
    zero = np.zeros_like(values[0])
    slopes: list[Interval] = []

    def chained(slope: Interval, factor: Interval) -> Interval:
        return zero if slope is zero else _product(slope, factor)

    code = program.code.tolist()
    for (opcode, a, b, c), value in zip(code, values, strict=True):
        if opcode == op.INPUT and c == column:
            slope = zero + 1
        elif all(slopes[operand] is zero for operand in operands(opcode, a, b, c)):
            slope = zero
        elif opcode == op.SCALE:
            slope = _scaled(slopes[a], program.numbers[c])
        elif opcode == op.SHIFT:
            slope = slopes[a]
        elif opcode == op.ADD_SCALED:
            slope = slopes[a] + _scaled(slopes[b], program.numbers[c])
        elif opcode == op.MULTIPLY:
            slope = chained(slopes[a], values[b]) + chained(slopes[b], values[a])
        elif opcode == op.DIVIDE:
            rise = slopes[a] - chained(slopes[b], value)[::-1]
            slope = np.where(_spans_zero(values[b]), np.nan, _product(rise, _reciprocal(values[b])))
        elif opcode == op.WHERE:
            slope = _chosen(values[a], slopes[b], slopes[c])
            # `min` and `max` switch where their two sides meet.
            is_difference = code[a][0] == op.ADD_SCALED and program.numbers[code[a][3]] == -1
            if slopes[a] is not zero and not (is_difference and {*code[a][1:3]} == {b, c}):
                slope = np.where((values[a][0] <= 0) & (values[a][1] > 0), np.nan, slope)
        elif opcode == op.EXTERNAL:
            slope = value
        else:
            slope = _product(slopes[a], _SLOPES[opcode](values[a], value))
        slopes.append(slope)
    return slopes[-1]


def is_finite(x: Interval) -> NDArray[np.bool_]:
    return np.isfinite(x[0]) & np.isfinite(x[1])


def operands(opcode: int, a: int, b: int, c: int) -> list[int]:
    """The instructions that one reads."""
    if opcode == op.EXTERNAL:
        return [*range(a, b + 1)]
    counts = {op.INPUT: 0, op.FILL: 0, op.ADD_SCALED: 2, op.MULTIPLY: 2, op.DIVIDE: 2, op.WHERE: 3}
    return [a, b, c][: counts.get(opcode, 1)]


def _spans_zero(x: Interval) -> NDArray[np.bool_]:
    return (x[0] < 0) & (x[1] > 0)


def _scaled(x: Interval, number: float) -> Interval:
    return (x if number >= 0 else x[::-1]) * number


def _product(x: Interval, y: Interval) -> Interval:
    # Zero times an infinite bound is passed over: the other three products span the range.
    products = (x[:, None] * y).reshape(4, -1)
    return np.array([np.fmin.reduce(products), np.fmax.reduce(products)])


def _reciprocal(x: Interval) -> Interval:
    # A bound of zero takes the sign of the side that the interval lies on.
    bounds = 1 / np.array([-(0.0 - x[1]), x[0] + 0.0])
    return np.where(_spans_zero(x), [[-np.inf], [np.inf]], bounds)


def _size(x: Interval) -> Interval:
    return np.array([np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])])


def _square(x: Interval) -> Interval:
    return _size(x) ** 2


def _chosen(condition: Interval, positive: Interval, otherwise: Interval) -> Interval:
    either = [np.minimum(positive[0], otherwise[0]), np.maximum(positive[1], otherwise[1])]
    cases = [condition[0] > 0, condition[1] <= 0, condition[0] <= 0]
    return np.select(cases, [positive, otherwise, np.array(either)], np.nan)


def _rising(function: Callable[[Floats], Floats]) -> Callable[[Interval], Interval]:
    def enclose(x: Interval) -> Interval:
        bounds = function(x)
        return np.where(bounds[0] <= bounds[1], bounds, np.nan)

    return enclose


def _cos(x: Interval) -> Interval:
    turns, ends = x / math.tau, np.cos(x)
    has_trough = np.ceil(turns[0] - 0.5) <= turns[1] - 0.5
    has_crest = np.ceil(turns[0]) <= turns[1]
    return np.where([has_trough, has_crest], [[-1.0], [1.0]], [ends.min(axis=0), ends.max(axis=0)])


def _sin(x: Interval) -> Interval:
    return _cos(x - math.pi / 2)


def _sinc(x: Interval) -> Interval:
    size = _size(x)
    falling = np.sinc(size[::-1] / math.pi)
    quotient = np.clip(_product(_sin(size), _reciprocal(size)), -1, 1)
    return np.where(size[1] <= math.pi, falling, quotient)


def _sinc_slope(x: Interval, value: Interval) -> Interval:
    # The quotient cancels near zero, where the slope lies between 0 and -x/3.
    series = np.array([np.minimum(-x[1] / 3, 0), np.maximum(-x[0] / 3, 0)])
    return np.where(_size(x)[1] <= 1, series, _product(_cos(x) - value[::-1], _reciprocal(x)))


_RANGES: dict[int, Callable[[Interval], Interval]] = {
    op.SQRT: _rising(np.sqrt),
    op.EXP: np.exp,
    op.LOG: _rising(np.log),
    op.SIN: _sin,
    op.COS: _cos,
    op.TANH: np.tanh,
    op.ARCTAN: np.arctan,
    op.ARCSIN: _rising(np.arcsin),
    op.SINC: _sinc,
    op.ABS: _size,
}
# From the ranges of the argument and of the function itself.
_SLOPES: dict[int, Callable[[Interval, Interval], Interval]] = {
    op.SQRT: lambda _, value: _reciprocal(2 * value),
    op.EXP: lambda _, value: value,
    op.LOG: lambda x, _: _reciprocal(x),
    op.SIN: lambda x, _: _cos(x),
    op.COS: lambda x, _: -_sin(x)[::-1],
    op.TANH: lambda _, value: 1 - _square(value)[::-1],
    op.ARCTAN: lambda x, _: _reciprocal(1 + _square(x)),
    op.ARCSIN: lambda x, _: _reciprocal(np.sqrt(1 - _square(x)[::-1])),
    op.SINC: _sinc_slope,
    op.ABS: lambda x, _: np.where([x[0] >= 0, x[1] > 0], 1.0, -1.0),
}
