"""Between the mean, which users write and read, and its logarithm, which a search fits.

Weights keep their indexes and values both ways, so their errors and digits hold for either tree.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import Operator, fdev, fexp, flog, fmul, fpow, fsub, fsum
from skevo.expression.skeleton import Hole
from skevo.expression.vertex import FormulaVertex, constant_vertex, operands, operation
from skevo.fitting.families import Positive
from skevo.fitting.likelihoods import Likelihood
from skevo.model.front import ParetoFront, Rivals
from skevo.model.record import Record
from skevo.model.tree import FormulaTree

Operands = Sequence[tuple[FormulaVertex, int]]  # as `operands` gives them


def link_tree(tree: FormulaVertex, likelihood: Likelihood) -> FormulaVertex:
    """The tree to fit, for a guess or a template. Only a log link changes it."""
    return logarithm_of(tree) if isinstance(likelihood, Positive) else tree


def presented(record: Record, likelihood: Likelihood) -> Record:
    """The inverse of `link_tree`: a fitted formula as users see it."""
    if isinstance(likelihood, Positive):
        return replace(record, base=exponential_of(record.base))
    return record


def logarithm_of(mean: FormulaVertex) -> FormulaVertex:
    """log(years) + f(age) for years*f(age): a hole comes to stand for its own logarithm.

    Only exponentials leave the logarithm, since other factors may be negative in pairs.
    """
    factors = list(operands(_with_positive_holes(mean), fmul, fdev))
    terms = [(each.children[0], sign) for each, sign in factors if each.func is fexp]
    if others := [(each, sign) for each, sign in factors if each.func is not fexp]:
        terms.insert(0, (operation(flog, _joined(others, fmul, fdev)), 1))
    return _joined(terms, fsum, fsub)


def exponential_of(logarithm: FormulaVertex) -> FormulaVertex:
    """u*x**w*exp(v) for log(u) + w*log(x) + v."""
    if logarithm.typeval == "c" and logarithm.value in (0, 1):
        return constant_vertex(math.e**logarithm.value, CONSTANTS_OPERATIONS)
    factors, others = [], []
    for term, sign in operands(logarithm, fsum, fsub):
        if term.func is flog:
            factors.append((term.children[0], sign))
        elif term.func is fmul and not term.children[0].children and _is_scaled_log(term):
            exponent, log = term.children
            factors.append((operation(fpow, log.children[0], exponent), sign))
        else:
            others.append((term, sign))
    if others:
        is_divisor = bool(factors) and all(sign < 0 for _, sign in others)
        exponent = _joined([(term, 1) for term, _ in others] if is_divisor else others, fsum, fsub)
        factors.append((operation(fexp, exponent), -1 if is_divisor else 1))
    return _joined(factors, fmul, fdev)


def through_logarithm(mean: FormulaTree) -> FormulaTree:
    """The same formula, but undefined where it would be negative."""
    return FormulaTree(replace(mean._record, base=operation(fexp, logarithm_of(mean.base))))


def probability_of(log_odds: Record) -> Record:
    """1/(1 + exp(-v)), which overflows to the right limit."""
    one = constant_vertex(1, CONSTANTS_OPERATIONS)
    negated = operation(fmul, constant_vertex(-1, CONSTANTS_OPERATIONS), log_odds.base)
    base = operation(fdev, one, operation(fsum, one, operation(fexp, negated)))
    return replace(log_odds, base=base)


def reworked(
    front: ParetoFront, rivals: Rivals, change: Callable[[Record], Record]
) -> tuple[ParetoFront, Rivals]:
    """Both with each formula changed, and the front without those that are then no gain."""
    members = [FormulaTree(change(each._record)) for each in front]
    constant, chosen = members[0], members[front.chosen]

    def beats(one: FormulaTree, other: FormulaTree) -> bool:
        return one.complexity <= other.complexity and (one.loss or 0) <= (other.loss or 0)

    kept = [constant]
    for each in sorted(members[1:], key=lambda each: (each.complexity, each.loss)):
        if each is chosen or not (
            beats(kept[-1], each) or beats(each, chosen) or beats(chosen, each)
        ):
            kept.append(each)
    return (
        ParetoFront(kept, kept.index(chosen)),
        Rivals(FormulaTree(change(each._record)) for each in rivals),
    )


def _is_scaled_log(product: FormulaVertex) -> bool:
    number, other = product.children
    return number.typeval != "x" and other.func is flog


def _with_positive_holes(vertex: FormulaVertex) -> FormulaVertex:
    if isinstance(vertex.func, Hole):
        return operation(fexp, vertex)
    if vertex.func is fexp:  # Its argument is on the logarithm's scale already.
        return vertex
    return replace(vertex, children=tuple(map(_with_positive_holes, vertex.children)))


def _joined(parts: Operands, direct: Operator, inverse: Operator) -> FormulaVertex:
    """The inverse of `operands`. It starts with a part that needs no inverting, if there is one."""
    first = next((i for i, (_, sign) in enumerate(parts) if sign > 0), None)
    total = constant_vertex(int(direct is fmul), ()) if first is None else parts[first][0]
    for i, (part, sign) in enumerate(parts):
        if i != first:
            total = operation(direct if sign > 0 else inverse, total, part)
    return total
