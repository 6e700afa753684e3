"""The Python face of the kernels: assemble a program, then evaluate, differentiate or fit it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from skevo.kernels import evaluation, least_squares, linear_algebra, rows, snapping, sparse
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats, Integers
from skevo.utils.compiling import announce_compilation

# Past this, a logarithm and an exponential are quicker than multiplying, but lose negative bases.
LARGEST_MULTIPLIED_POWER = 1024


class Columns(NamedTuple):
    """A table as one read-only vector, so that a single compiled kernel serves every layout."""

    data: Floats
    row_step: int
    column_step: int
    n_rows: int

    @classmethod
    def of(cls, X: Floats) -> "Columns":
        by_column = X.flags.f_contiguous
        data = X.ravel("F" if by_column else "C").view()
        data.flags.writeable = False
        return cls(data, 1, len(X), len(X)) if by_column else cls(data, X.shape[1], 1, len(X))


class Factorization(NamedTuple):
    """QR of some vectors scaled to unit length, and a residual's share inside and outside them."""

    basis: Floats
    triangle: Floats
    lengths: Floats
    explained: Floats
    unexplained: Floats

    @property
    def leverages(self) -> Floats:
        """For each row, the share of its own value that the vectors fit."""
        return np.einsum("ij,ij->j", self.basis, self.basis)


def factorize(vectors: Floats, residual: Floats) -> Factorization:
    k = len(vectors)
    basis = np.empty((k + 1, len(residual)))
    basis[:k], basis[k] = vectors, residual
    triangle, lengths = np.zeros((k + 1, k + 1)), np.empty(k)
    linear_algebra.factorize(basis, triangle, lengths)
    return Factorization(basis[:k], triangle[:k, :k].copy(), lengths, triangle[:k, k], basis[k])


@dataclass(slots=True)
class Program:
    """Instructions and their numbers. `tail` is where the outermost sum begins, if known."""

    code: Integers
    numbers: Floats
    roles: Integers
    tail: int

    @property
    def weights(self) -> Floats:
        """A view: assigning to it changes the program."""
        return self.numbers[: len(self.roles)]

    def evaluate(self, columns: Columns) -> Floats:
        out = np.empty(columns.n_rows)
        evaluation.evaluate(self.code, self.numbers, *columns[:3], out)
        return out

    def values(self, columns: Columns) -> Floats:
        """Every instruction's result, shape (n_instructions, n_rows)."""
        values = self._loaded(columns)
        evaluation.forward(self.code, self.numbers, values, 0)
        return values

    def differentiate(self, values: Floats, adjoint: Floats) -> tuple[Floats, Floats]:
        """`adjoint` times the result's derivative by each instruction, and by each weight."""
        slopes, jacobian = np.empty_like(values), np.empty((len(self.roles), len(adjoint)))
        evaluation.backward(self.code, self.numbers, values, adjoint, slopes, jacobian)
        return slopes, jacobian

    def fit(
        self, columns: Columns, target: Floats, scale: Floats, max_steps: int, tolerance: float
    ) -> tuple[float, int]:
        """Fit the weights in place; return the scaled sum of squares and the passes it took."""
        values = self._loaded(columns)
        return least_squares.fit(
            self.code,
            self.numbers,
            self.roles,
            self.tail,
            values,
            target,
            scale,
            max_steps,
            tolerance,
        )

    def _loaded(self, columns: Columns) -> Floats:
        values = np.empty((len(self.code), columns.n_rows))
        evaluation.load(self.code, *columns[:3], values)
        return values


class Assembler:
    """Builds a program. An operand is an instruction's index, or ~i for `numbers[i]`.

    Only a program that `is_final`, for predictions, takes a negative base to a free exponent that
    happens to be whole. A fit could never move such an exponent, and a search would fit noise with
    powers that are undefined between the rows.
    """

    def __init__(self, weights: Sequence[float], is_final: bool = False) -> None:
        self.is_final = is_final
        self.numbers = list(weights)
        self.roles = [0] * len(weights)
        self.code: list[int] = []
        self.size = 0
        self._inputs: dict[int, int] = {}

    def finish(self, result: int, tail: int | None = None) -> Program:
        if result < 0 or result != self.size - 1:
            self.copy(result)
        code = np.array(self.code, np.int32).reshape(-1, 4)
        numbers, roles = np.array(self.numbers, np.float64), np.array(self.roles, np.int32)
        return Program(code, numbers, roles, self.size if tail is None else tail)

    def emit(self, opcode: int, a: int = 0, b: int = 0, c: int = 0) -> int:
        self.code += (opcode, a, b, c)
        self.size += 1
        return self.size - 1

    def constant(self, value: float) -> int:
        self.numbers.append(value)
        return -len(self.numbers)

    def input(self, column: int) -> int:
        if column not in self._inputs:
            self._inputs[column] = self.emit(op.INPUT, 0, 0, column)
        return self._inputs[column]

    def row(self, operand: int) -> int:
        """The operand as an instruction."""
        return operand if operand >= 0 else self.emit(op.FILL, 0, 0, ~operand)

    def copy(self, operand: int) -> int:
        return self.row(operand) if operand < 0 else self.multiply(operand, self.constant(1.0))

    def apply(self, opcode: int, *operands: int) -> int:
        return self.emit(opcode, *map(self.row, operands))

    def add(self, a: int, b: int) -> int:
        if a >= 0 and b >= 0:
            return self.emit(op.ADD_SCALED, a, b, ~self.constant(1.0))
        return self.emit(op.SHIFT, self.row(max(a, b)), 0, ~min(a, b))

    def add_scaled(self, a: int, b: int, number: int) -> int:
        return self.emit(op.ADD_SCALED, self.row(a), self.row(b), ~number)

    def multiply(self, a: int, b: int) -> int:
        if a >= 0 and b >= 0:
            return self.emit(op.MULTIPLY, a, b)
        return self.emit(op.SCALE, self.row(max(a, b)), 0, ~min(a, b))

    def power(self, base: int, exponent: int) -> int:
        fixed = self.numbers[~exponent] if exponent < -len(self.roles) else None
        if fixed is not None and (2 * fixed) % 1 == 0 and abs(fixed) <= LARGEST_MULTIPLIED_POWER:
            return self.multiplied_power(base, fixed)
        if self.is_final:
            return self.apply(op.POWER, base, exponent)
        return self.apply(op.EXP, self.multiply(self.apply(op.LOG, base), exponent))

    def multiplied_power(self, base: int, exponent: float) -> int:
        """A whole or half power, by squaring and roots."""
        if exponent == 1:
            return base
        if exponent == 0:
            return self.constant(1.0)
        if exponent < 0:
            return self.apply(op.DIVIDE, self.constant(1.0), self.multiplied_power(base, -exponent))
        if exponent % 1:
            return self.multiplied_power(self.apply(op.SQRT, base), 2 * exponent)
        if exponent % 2:
            return self.multiply(self.multiplied_power(base, exponent - 1), base)
        return self.multiplied_power(self.multiply(base, base), exponent / 2)


@cache
def compile_kernels() -> None:
    """Compile or load every kernel now, so that no search's clock counts it."""
    assembler = Assembler([1.0])
    program = assembler.finish(assembler.multiply(assembler.input(0), ~0))
    ones = np.ones(2)
    columns = Columns.of(np.ones((2, 1)))
    with announce_compilation():
        program.evaluate(columns)
        program.fit(columns, ones, ones, 1, 0.1)
        jacobian = program.differentiate(program.values(columns), ones)[1]
        _, triangle, lengths, *_ = factorize(jacobian, ones)
        menu, choices = np.zeros((0, 3)), np.zeros(1, np.int32)
        snapping.snap(ones[:1], program.roles, triangle, lengths, 1.0, 2.0, True, menu, choices)
        sparse.select(np.eye(2), ones, choices, np.zeros(2))
        rows.mix_rows(*columns[:3], np.zeros(2, np.uint64))
