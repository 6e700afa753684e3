"""Where a tree's vertices go: each subtree is pushed against its left neighbours' outline."""

from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

from skevo.expression.vertex import FormulaVertex

Outline = list[tuple[float, float]]  # the left and right edge at each level


class Subtree(NamedTuple):
    """Positions are relative to the centre of `vertex`."""

    vertex: FormulaVertex
    children: list[tuple[float, "Subtree"]]
    outline: Outline


def lay_out(vertex: FormulaVertex, width: Callable[[FormulaVertex], float]) -> Subtree:
    """`width` gives the room that a vertex needs, with its margins."""
    placed: list[tuple[float, Subtree]] = []
    below: Outline = []
    for child in (lay_out(each, width) for each in vertex.children):
        overlaps = (
            right - left for (_, right), (left, _) in zip(below, child.outline, strict=False)
        )
        shift = max(overlaps, default=0.0)
        placed.append((shift, child))
        levels = zip_longest(below, _shifted(child.outline, shift))
        below = [((old or new)[0], (new or old)[1]) for old, new in levels]
    middle, half = placed[-1][0] / 2 if placed else 0.0, width(vertex) / 2
    children = [(shift - middle, child) for shift, child in placed]
    return Subtree(vertex, children, [(-half, half), *_shifted(below, -middle)])


def _shifted(outline: Outline, shift: float) -> Outline:
    return [(left + shift, right + shift) for left, right in outline]
