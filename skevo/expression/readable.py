"""The same tree as a scientist would write it: plain signs, and time from a nearby origin."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.operators import fcos, fdev, fmul, fsin, fsub, fsum
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    constant_vertex,
    index_of,
    operands,
    operation,
    value_of,
)
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, factorize

FAR_OFFSET = 8.0  # ranges between a column and zero, at which a line's weights begin to cancel


def origins_of(X: Floats) -> dict[int, float]:
    """For each column that lies far from zero, as calendar years do, a round number below it."""
    origins = {}
    for column, (low, high) in enumerate(
        zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
    ):
        if 0 < FAR_OFFSET * (high - low) < low:
            digits = -math.floor(math.log10((high - low) / 2))
            origins[column] = round(math.floor(low * 10.0**digits) / 10.0**digits, digits)
    return origins


def centred(root: FormulaVertex, origins: Mapping[int, float]) -> FormulaVertex:
    """The tree in x - origin, for each column whose origin only changes the weights' meaning.

    Those weights must be fitted anew. A column that has a place of its own, as in x - c, stays.
    """
    far = columns_of(root) & origins.keys()
    moved = {column for column in far if _absorbs_a_shift(root, column)}

    def shift(vertex: FormulaVertex) -> FormulaVertex:
        if vertex.typeval == "x" and vertex.indexval in moved:
            return operation(fsub, vertex, constant_vertex(origins[index_of(vertex)], ()))
        if vertex.func in (fsum, fsub) and {each.typeval for each in vertex.children} <= {*"xwc"}:
            return vertex
        return replace(vertex, children=tuple(map(shift, vertex.children)))

    return shift(root) if moved else root


def _absorbs_a_shift(root: FormulaVertex, column: int) -> bool:
    """Whether the slope along the column is a combination of the slopes by the weights."""
    rng, program = np.random.default_rng(0), assemble(root)
    n_rows, is_input = 2 * len(program.roles) + 2, program.code[:, 0] == op.INPUT
    program.weights[:] = rng.uniform(0.3, 0.9, len(program.roles))
    X = rng.uniform(1, 4, (n_rows, program.code[is_input, 3].max() + 1))
    slopes, jacobian = program.differentiate(program.values(Columns.of(X)), np.ones(n_rows))
    (along,) = slopes[is_input & (program.code[:, 3] == column)]
    return bool(np.abs(factorize(jacobian, along).unexplained).max() < 1e-10 * np.abs(along).max())


def phases_of(root: FormulaVertex) -> list[int]:
    """The weights that only shift a sine or a cosine, so that a whole turn changes nothing."""
    uses = [index_of(each) for each in root.walk() if each.typeval == "w"]
    return [
        index_of(term)
        for wave in root.walk()
        if wave.func in (fsin, fcos)
        for term, _ in operands(wave.children[0], fsum, fsub)
        if term.typeval == "w" and uses.count(index_of(term)) == 1
    ]


def with_plain_signs(root: FormulaVertex) -> FormulaVertex:
    """For display: a - -2*x as a + 2*x. The weights lose their meaning."""
    is_negative, magnitude = _sign_and_magnitude(root)
    return _negated(magnitude) if is_negative else magnitude


def _sign_and_magnitude(vertex: FormulaVertex) -> tuple[bool, FormulaVertex]:
    if vertex.typeval in "wc":
        return value_of(vertex) < 0, replace(vertex, value=abs(value_of(vertex)))
    if vertex.func in (fsum, fsub):
        is_negative, right = _sign_and_magnitude(vertex.children[1])
        operator = fsub if is_negative != (vertex.func is fsub) else fsum
        return False, operation(operator, with_plain_signs(vertex.children[0]), right)
    if vertex.func in (fmul, fdev):
        (first, left), (second, right) = map(_sign_and_magnitude, vertex.children)
        is_minus_one = vertex.func is fmul and first and left.typeval == "c" and left.value == 1
        return first != second, right if is_minus_one else replace(vertex, children=(left, right))
    return False, replace(vertex, children=tuple(map(with_plain_signs, vertex.children)))


def _negated(vertex: FormulaVertex) -> FormulaVertex:
    if vertex.typeval == "w" or (vertex.typeval == "c" and value_of(vertex) % 1 == 0):
        return replace(vertex, value=-value_of(vertex))
    if vertex.func in (fmul, fdev):
        return replace(vertex, children=(_negated(vertex.children[0]), vertex.children[1]))
    return operation(fmul, constant_vertex(-1, ()), vertex)
