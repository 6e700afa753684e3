"""A skeleton: a tree of fixed shape, whose weights may be tied and which may have a hole.

A guess or a standard curve is a skeleton with no hole. A template is one whose hole the search
fills, and so is a link function. A plain search has no skeleton: its hole is the whole formula.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from skevo.expression.operators import Operator, fdev, fmul, fsub, fsum
from skevo.expression.vertex import FormulaVertex, constant_vertex, index_of, operation, weights_of

# The factor of each weight, and under None the part that holds none of them.
LinearParts = dict[int | None, FormulaVertex]


class Hole(Operator):
    """Stands in a skeleton for an unknown function of its arguments, or if none, of all columns."""

    def __init__(self, name: str, arity: int) -> None:
        self.name, self.arity, self.complexity, self._definition = name, arity, 1, None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hole) and (self.name, self.arity) == (other.name, other.arity)

    __hash__ = Operator.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return Hole, (self.name, self.arity)


def holes_in(skeleton: FormulaVertex) -> list[FormulaVertex]:
    return [vertex for vertex in skeleton.walk() if isinstance(vertex.func, Hole)]


def filled(skeleton: FormulaVertex, formula: FormulaVertex) -> FormulaVertex:
    """The skeleton with `formula` in its hole. The skeleton's weights are numbered after its."""
    n_weights = len(weights_of(formula))

    def fill(vertex: FormulaVertex) -> FormulaVertex:
        if vertex.typeval == "w":
            return replace(vertex, indexval=n_weights + index_of(vertex))
        children = tuple(map(fill, vertex.children))
        if isinstance(vertex.func, Hole):
            return with_inputs(formula, children) if children else formula
        return replace(vertex, children=children)

    return fill(skeleton)


def with_inputs(root: FormulaVertex, inputs: Sequence[FormulaVertex]) -> FormulaVertex:
    if root.typeval == "x":
        return inputs[index_of(root)]
    return replace(root, children=tuple(with_inputs(each, inputs) for each in root.children))


def linear_parts(skeleton: FormulaVertex) -> LinearParts:
    """The skeleton as a sum over as many weights as it is linear in, taken in reading order."""
    linear: set[int] = set()
    parts: LinearParts = {None: skeleton}
    for index in weights_of(skeleton):
        if wider := _split(skeleton, linear | {index}):
            linear, parts = linear | {index}, wider
    return parts


def _split(vertex: FormulaVertex, linear: set[int]) -> LinearParts:
    """Empty unless the vertex is linear in all of these weights at once."""
    if vertex.typeval == "w" and index_of(vertex) in linear:
        return {vertex.indexval: constant_vertex(1, ())}
    sides = [_split(child, linear) for child in vertex.children]
    is_fixed = [list(side) == [None] for side in sides]
    if all(is_fixed):
        return {None: vertex}
    if not all(sides) or vertex.func not in (fsum, fsub, fmul, fdev):
        return {}
    (left, right), (first, second), operator = sides, vertex.children, vertex.func
    assert operator is not None
    if operator in (fsum, fsub):
        zero = constant_vertex(0, ())
        return left | {
            key: operation(operator, left.get(key, zero), part) for key, part in right.items()
        }
    if is_fixed[1]:
        return {key: operation(operator, part, second) for key, part in left.items()}
    if is_fixed[0] and operator is fmul:
        return {key: operation(fmul, first, part) for key, part in right.items()}
    return {}
