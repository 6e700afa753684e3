"""Weights that repeat each other across a template, as the scales of f and g do in f(x)*g(z).

A fit lets such weights drift until they overflow, and they have no standard errors.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from skevo.estimators.structured.template import Parts
from skevo.expression.compiling import assemble
from skevo.expression.conversion import to_vertex
from skevo.expression.editing import Site, sites
from skevo.expression.normal_form import Sum, Term, add, is_number, number
from skevo.expression.numbers import MINUS_ONE, ONE, raised, times
from skevo.expression.operators import fmul, fsum
from skevo.expression.vertex import FormulaVertex, operation, weight_values
from skevo.fitting.bounds import with_constants
from skevo.fitting.dataset import Dataset
from skevo.kernels.program import factorize
from skevo.search.scoring.scorer import Written

LEAST_NOVELTY = 1e-9  # of a weight's effect, that those before it cannot have


def open_skeleton(parts: Parts, hole: str, rows: Dataset) -> FormulaVertex:
    """With only `hole` open, and constants for the weights that its scale or its offset repeat."""
    own = parts.holes[hole]
    k = len(weight_values(own.tree))
    scale, offset = FormulaVertex("w", None, k, 1.0), FormulaVertex("w", None, k + 1, 0.0)
    probe = replace(own, tree=operation(fsum, operation(fmul, scale, own.tree), offset))
    tree, keys = parts.with_hole(hole, probe).joined()
    skeleton, others = parts.joined(left_open=hole)
    order = [key for key in ((hole, k), (hole, k + 1), *others) if key in keys]
    is_novel = _are_novel(tree, [*map(keys.index, order)], rows)
    repeated = {key for key, novel in zip(order, is_novel, strict=True) if not novel}
    values = weight_values(skeleton)
    return with_constants(
        skeleton, {i: values[i] for i, key in enumerate(others) if key in repeated}
    )


def without_repeats(formula: Sum, parts: Parts, hole: str, rows: Dataset) -> list[Sum]:
    """The hole's formula without the offsets and scales that the rest of the model has.

    A fit may not make up for an inner one, such as a frequency, so that gives a second formula.
    """

    def rank(filling: Sum) -> int:
        tree, keys = parts.with_hole(hole, Written(to_vertex(filling), None, 0.0)).joined()
        return int(_are_novel(tree, [*range(len(keys))], rows).sum())

    def reduced(site: Site) -> Sum | None:
        # With the scale and the offset as weights, so that exact numbers cannot hide a repeat.
        for plainer, freer in _plainer(site.sum):
            with suppress(ArithmeticError):
                if rank(whole := site.with_sum(plainer)) == rank(site.with_sum(freer)):
                    return whole
        return None

    if is_number(formula):  # An exact zero would leave the other holes without any effect.
        return [number(float(formula.terms[0].coefficient) or 1.0)]
    while outer := reduced(Site(formula, ())):
        formula = outer
    inner = (each for each in sites(formula)[:-1] if each.sum.weights and not is_number(each.sum))
    return [formula, *islice(filter(None, map(reduced, inner)), 1)]


def _plainer(formula: Sum) -> Iterator[tuple[Sum, Sum]]:
    """Without an offset, or with a first coefficient of 1; each beside the formula with it free."""
    varying = [term for term in formula.terms if term.factors]
    first = varying[0]
    with suppress(ArithmeticError):
        if len(varying) < len(formula.terms):
            offset = next(term for term in formula.terms if not term.factors)
            yield add(varying), add([*varying, Term(float(offset.coefficient), ())])
        if first.coefficient is not ONE and first.coefficient:
            inverse, others = (
                raised(first.coefficient, MINUS_ONE),
                [each for each in formula.terms if each is not first],
            )
            rest = [Term(times(each.coefficient, inverse), each.factors) for each in others]
            yield add([Term(ONE, first.factors), *rest]), add([Term(1.0, first.factors), *rest])


def _are_novel(tree: FormulaVertex, order: list[int], rows: Dataset) -> NDArray[np.bool_]:
    program = assemble(tree)
    jacobian = program.differentiate(program.values(rows.columns), rows.root_weights)[1]
    return np.diag(factorize(jacobian[order], rows.root_weights).triangle) > LEAST_NOVELTY
