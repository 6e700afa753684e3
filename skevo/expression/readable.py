"""The same tree as a scientist would write it: few digits, plain signs, and a nearby origin."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.operators import fcos, fdev, fexp, fmul, fsin, fsub, fsum
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    constant_vertex,
    index_of,
    operands,
    operation,
    value_of,
    weights_of,
)
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, factorize

ALL_DIGITS = 17  # enough to name any float64
FAR_OFFSET = 8.0  # ranges between a column and zero, at which a line's weights begin to cancel

Offsets = dict[int, FormulaVertex]  # what to subtract from each column
Shifts = dict[FormulaVertex, Offsets]  # by the part of a tree that they apply to


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def rounded(root: FormulaVertex, digits: int | Sequence[int] | None) -> FormulaVertex:
    """The tree with all weights at so many significant digits, or each at its own."""
    if digits is None:
        return root
    if root.typeval == "w":
        count = digits[index_of(root)] if isinstance(digits, Sequence) else digits
        return replace(root, value=significant(value_of(root), count))
    return replace(root, children=tuple(rounded(each, digits) for each in root.children))


def origins_of(X: Floats) -> dict[int, float]:
    """For each column that lies far from zero, as calendar years do, a round number below it."""
    origins = {}
    for column, (low, high) in enumerate(
        zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
    ):
        if 0 < FAR_OFFSET * (high - low) < max(low, -high):
            digits = -math.floor(math.log10((high - low) / 2))
            origins[column] = round(math.floor(low * 10.0**digits) / 10.0**digits, digits)
    return origins


def centred(root: FormulaVertex, origins: Mapping[int, float]) -> FormulaVertex:
    """The tree in x - origin, wherever the origin only changes the weights' meaning.

    That is throughout, or else in a term, an exponential or a wave. The weights must be fitted
    anew. A column that has a place of its own, as in x - c, stays.
    """
    terms = [term for term, _ in operands(root, fsum, fsub)]
    calls = [each for each in root.walk() if each.func in (fexp, fsin, fcos)]
    shifts: Shifts = {}
    for column in columns_of(root) & origins.keys():
        for part in dict.fromkeys((root, *terms, *calls)):
            if _absorbs_a_shift(root, part, column):
                shifts.setdefault(part, {})[column] = constant_vertex(origins[column], ())
                if part is root:
                    break
    return _shifted(root, shifts, {}) if shifts else root


def _shifted(vertex: FormulaVertex, shifts: Shifts, around: Offsets) -> FormulaVertex:
    offsets = {**around, **shifts.get(vertex, {})}
    if vertex.typeval == "x" and vertex.indexval in offsets:
        return operation(fsub, vertex, offsets[index_of(vertex)])
    if vertex.func in (fsum, fsub) and {each.typeval for each in vertex.children} <= {*"xwc"}:
        return vertex
    return replace(
        vertex, children=tuple(_shifted(each, shifts, offsets) for each in vertex.children)
    )


def _absorbs_a_shift(root: FormulaVertex, part: FormulaVertex, column: int) -> bool:
    """Whether the slope by a shift of the column in this part is a combination of the weights'."""
    n_weights = len(weights_of(root))
    shifted = _shifted(root, {part: {column: FormulaVertex("w", None, n_weights, 0.0)}}, {})
    if shifted == root:
        return False
    rng, program, n_rows = np.random.default_rng(0), assemble(shifted), 2 * n_weights + 2
    program.weights[:] = rng.uniform(0.3, 0.9, n_weights + 1)
    X = rng.uniform(1, 4, (n_rows, max(columns_of(root)) + 1))
    jacobian = program.differentiate(program.values(Columns.of(X)), np.ones(n_rows))[1]
    unexplained = factorize(jacobian[:-1], jacobian[-1]).unexplained
    return bool(np.abs(unexplained).max() < 1e-10 * np.abs(jacobian[-1]).max())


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


def with_plain_signs(root: FormulaVertex, named: Collection[int] = ()) -> FormulaVertex:
    """For display: a - -2*x as a + 2*x. The weights lose their meaning, but for those `named`."""
    if named:
        root = _without_values(root, named)
    is_negative, magnitude = _sign_and_magnitude(root)
    return _negated(magnitude) if is_negative else magnitude


def _without_values(vertex: FormulaVertex, weights: Collection[int]) -> FormulaVertex:
    """So that no sign can move into or out of these weights."""
    if vertex.typeval == "w" and vertex.indexval in weights:
        return replace(vertex, value=None)
    return replace(
        vertex, children=tuple(_without_values(each, weights) for each in vertex.children)
    )


def _sign_and_magnitude(vertex: FormulaVertex) -> tuple[bool, FormulaVertex]:
    if vertex.value is not None:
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
    if vertex.value is not None:
        return replace(vertex, value=-value_of(vertex))
    if vertex.func in (fmul, fdev):
        return replace(vertex, children=(_negated(vertex.children[0]), vertex.children[1]))
    return operation(fmul, constant_vertex(-1, ()), vertex)
