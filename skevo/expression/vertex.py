"""A formula as it is printed: a tree of binary sums and products, functions and leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from skevo.expression.complexity import LEAF_COMPLEXITY
from skevo.expression.operators import Operator

# Far above any formula that people read, and far below Python's recursion limit.
MOST_COMPLEXITY = 500
MOST_DEPTH = 100


@dataclass(frozen=True, slots=True)
class FormulaVertex:
    """One vertex of a formula, and through its children the subtree below it. Immutable.

    Attributes
    ----------
    typeval : {"o", "x", "w", "c"}
        An operation, an input, a trainable weight or a constant.
    func : Operator or None
        The operation of an "o".
    indexval : int or None
        The column of an "x", the position of a "w" in the formula's `weights`, or the position
        of a "c" in the pool of constants if it is there.
    value : float or None
        The number of a "w" or a "c".
    children : tuple of FormulaVertex
        The arguments of an "o".
    """

    typeval: Literal["o", "x", "w", "c"]
    func: Operator | None = None
    indexval: int | None = None
    value: float | None = None
    children: tuple["FormulaVertex", ...] = ()

    def walk(self) -> Iterator["FormulaVertex"]:
        """This vertex and all below it, parents first."""
        pending = [self]
        while pending:
            vertex = pending.pop()
            yield vertex
            pending += reversed(vertex.children)

    @property
    def complexity(self) -> int:
        """The subtree's total: 1 an input or constant, 2 a weight, and each operator's own."""
        return sum(
            each.func.complexity if each.func else LEAF_COMPLEXITY[each.typeval]
            for each in self.walk()
        )

    @property
    def depth(self) -> int:
        """The number of vertices on the longest way down."""
        return 1 + max((child.depth for child in self.children), default=0)


def is_too_large(root: FormulaVertex) -> bool:
    # Complexity first: it bounds the recursion that measures the depth.
    return root.complexity > MOST_COMPLEXITY or root.depth > MOST_DEPTH


def operation(operator: Operator, *children: FormulaVertex) -> FormulaVertex:
    return FormulaVertex("o", operator, children=children)


def constant_vertex(value: float, pool: Sequence[float]) -> FormulaVertex:
    return FormulaVertex("c", None, pool.index(value) if value in pool else None, float(value))


def index_of(vertex: FormulaVertex) -> int:
    assert vertex.indexval is not None
    return vertex.indexval


def value_of(vertex: FormulaVertex) -> float:
    assert vertex.value is not None
    return vertex.value


def weights_of(root: FormulaVertex) -> dict[int, float]:
    """Each weight's index and value, in reading order. A weight may occur more than once."""
    return {index_of(each): value_of(each) for each in root.walk() if each.typeval == "w"}


def columns_of(root: FormulaVertex) -> set[int]:
    return {index_of(each) for each in root.walk() if each.typeval == "x"}


def weight_values(root: FormulaVertex) -> list[float]:
    return [value for _, value in sorted(weights_of(root).items())]


def with_vertex_weights(root: FormulaVertex, new: dict[int, tuple[int, float]]) -> FormulaVertex:
    """The tree in which each weight has the index and value that `new` gives for its old index."""
    if root.typeval == "w":
        return FormulaVertex("w", None, *new[index_of(root)])
    return replace(root, children=tuple(with_vertex_weights(each, new) for each in root.children))


def with_values(root: FormulaVertex, weights: Sequence[float]) -> FormulaVertex:
    return with_vertex_weights(root, {i: (i, weight) for i, weight in enumerate(weights)})


def in_reading_order(base: FormulaVertex) -> FormulaVertex:
    """The tree with its weights numbered from left to right."""
    weights = weights_of(base).items()
    return with_vertex_weights(
        base, {old: (new, value) for new, (old, value) in enumerate(weights)}
    )


def operands(
    vertex: FormulaVertex, direct: Operator, inverse: Operator, sign: int = 1
) -> Iterator[tuple[FormulaVertex, int]]:
    """The terms of a sum with their signs, or the factors of a product with their exponents."""
    if vertex.func is direct or vertex.func is inverse:
        left, right = vertex.children
        yield from operands(left, direct, inverse, sign)
        yield from operands(right, direct, inverse, sign if vertex.func is direct else -sign)
    else:
        yield vertex, sign
