"""QR factorisation by modified Gram-Schmidt, one vector at a time.

Vectors are the rows of `basis`. Each is scaled to unit length first, so units never matter, and
no Gram matrix is formed, so a column such as Unix time keeps its digits.
"""

import math

from skevo.kernels.instructions import Floats
from skevo.utils.compiling import kernel

DEPENDENT = 1e-12  # a vector with less than this share outside the basis adds nothing to it

REORDERED_SUMS = {"contract", "reassoc", "nsz"}
inner_kernel = kernel(fastmath=REORDERED_SUMS, no_cpython_wrapper=True)


@inner_kernel
def dot(basis: Floats, i: int, j: int) -> float:
    total = 0.0
    for r in range(basis.shape[1]):
        total += basis[i, r] * basis[j, r]
    return total


@inner_kernel
def _rescale(basis: Floats, j: int, factor: float) -> None:
    for r in range(basis.shape[1]):
        basis[j, r] *= factor


@inner_kernel
def subtract(rows: Floats, i: int, amount: float, j: int) -> None:
    for r in range(rows.shape[1]):
        rows[i, r] -= amount * rows[j, r]


@inner_kernel
def invert(triangle: Floats, least_pivot: float, inverse: Floats) -> None:
    for j in range(len(triangle)):
        for i in range(j, -1, -1):
            total = 1.0 if i == j else 0.0
            for middle in range(i + 1, j + 1):
                total -= triangle[i, middle] * inverse[middle, j]
            inverse[i, j] = total / max(triangle[i, i], least_pivot)


@inner_kernel
def project_out(basis: Floats, j: int, size: int, triangle: Floats) -> None:
    """Remove the first `size` rows from row j; column j of `triangle` gets the amounts."""
    for i in range(size):
        amount = dot(basis, i, j)
        triangle[i, j] = amount
        subtract(basis, j, amount, i)


@inner_kernel
def orthonormalize(basis: Floats, j: int, triangle: Floats, lengths: Floats) -> None:
    """Make row j the next orthonormal vector, or zero if it adds nothing."""
    unit = 1.0
    square = dot(basis, j, j)
    if not 1e-250 < square < 1e250:
        unit = 1e200 if square > 1 else 1e-200
        _rescale(basis, j, 1 / unit)
        square = dot(basis, j, j)
    length = math.sqrt(square) if square > 0 else 1.0
    lengths[j] = unit * length
    _rescale(basis, j, 1 / length)
    project_out(basis, j, j, triangle)
    remainder = math.sqrt(dot(basis, j, j))
    triangle[j, j] = remainder if remainder > DEPENDENT else 0.0
    _rescale(basis, j, 1 / remainder if remainder > DEPENDENT else 0.0)


@inner_kernel
def back_substitute(triangle: Floats, size: int, column: int, solution: Floats) -> None:
    """Solve the leading `size` rows against `column`; dependent vectors get zero."""
    for i in range(size - 1, -1, -1):
        total = triangle[i, column]
        for j in range(i + 1, size):
            total -= triangle[i, j] * solution[j]
        solution[i] = total / triangle[i, i] if triangle[i, i] > 0 else 0.0


@kernel(fastmath=REORDERED_SUMS)
def factorize(basis: Floats, triangle: Floats, lengths: Floats) -> None:
    """Orthonormalise all rows but the last, and leave in the last what they cannot explain."""
    last = len(basis) - 1
    for j in range(last):
        orthonormalize(basis, j, triangle, lengths)
    project_out(basis, last, last, triangle)
