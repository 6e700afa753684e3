"""Between the mean, which users write and read, and its link, which a search fits.

Weights keep their indexes and values both ways, so their errors and digits hold for either tree.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import Operator, fdev, fexp, flog, fmul, fpow, fsub, fsum
from skevo.expression.skeleton import Hole
from skevo.expression.vertex import FormulaVertex, columns_of, constant_vertex, operands, operation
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


def logged_holes(mean: FormulaVertex) -> set[str]:
    """The holes that are factors of a template. The search fills them with their logarithms."""
    factors = (each.func for each, _ in operands(mean, fmul, fdev))
    return {each.name for each in factors if isinstance(each, Hole)}


def logarithm_of(mean: FormulaVertex) -> FormulaVertex:
    """log(years) + f(age) for years*f(age), where f is one of the `logged_holes`.

    Only exponentials leave the logarithm, since other factors may be negative in pairs.
    """
    factors = list(operands(_with_exponentials(mean, logged_holes(mean)), fmul, fdev))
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
        elif term.func is fmul and _is_scaled_log(term):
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
    """Both with each formula changed, and the front in order again, without what is no gain."""
    members = [FormulaTree(change(each._record)) for each in front]
    chosen = members[front.chosen]
    # The constants stay first, since they answer where all else is undefined.
    constants = [each for each in members[1:] if not columns_of(each.base)]
    kept = [members[0], *(each for each in constants if each.complexity <= chosen.complexity)]

    def beats(one: FormulaTree, other: FormulaTree) -> bool:
        return one.complexity <= other.complexity and (one.loss or 0) <= (other.loss or 0)

    for each in sorted(members, key=lambda each: (each.complexity, each.loss)):
        is_gain = each.complexity >= kept[-1].complexity and not beats(kept[-1], each)
        fits_in = is_gain and not (beats(each, chosen) or beats(chosen, each))
        if each not in kept and (each is chosen or fits_in):
            kept.append(each)
    return (
        ParetoFront(kept, kept.index(chosen)),
        Rivals(FormulaTree(change(each._record)) for each in rivals),
    )


def _is_scaled_log(product: FormulaVertex) -> bool:
    number, other = product.children
    return number.typeval in ("w", "c") and other.func is flog


def _with_exponentials(vertex: FormulaVertex, holes: Collection[str]) -> FormulaVertex:
    vertex = replace(
        vertex, children=tuple(_with_exponentials(each, holes) for each in vertex.children)
    )
    is_logged = isinstance(vertex.func, Hole) and vertex.func.name in holes
    return operation(fexp, vertex) if is_logged else vertex


def _joined(parts: Operands, direct: Operator, inverse: Operator) -> FormulaVertex:
    """The inverse of `operands`. It starts with a part that needs no inverting, if there is one."""
    first = next((i for i, (_, sign) in enumerate(parts) if sign > 0), None)
    total = constant_vertex(int(direct is fmul), ()) if first is None else parts[first][0]
    for i, (part, sign) in enumerate(parts):
        if i != first:
            total = operation(direct if sign > 0 else inverse, total, part)
    return total
