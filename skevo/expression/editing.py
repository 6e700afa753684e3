"""Walk a formula in normal form, and make changed copies of it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skevo.expression.normal_form import Base, Call, Factor, Input, Sum, Term, add, call, multiply
from skevo.expression.numbers import Constant

# From the root to an inner sum: at each level, a sum and the term, factor and argument taken.
Path = tuple[tuple[Sum, int, int, int], ...]


class Site(NamedTuple):
    """One of a formula's sums, and where it stands."""

    sum: Sum
    path: Path

    def with_sum(self, new: Sum) -> Sum:
        """The whole formula, with `new` in this place."""
        for outer, i, j, k in reversed(self.path):
            base, exponent = outer.terms[i].factors[j]
            if type(base) is Call:
                new = call(base.operator, replaced(base.arguments, k, new))
            new = add(replaced(outer.terms, i, with_factor(outer.terms[i], j, (new, exponent))))
        return new

    def with_term(self, index: int, *new: Term) -> Sum:
        return self.with_sum(add(replaced(self.sum.terms, index, *new)))


def replaced(items: Sequence, index: int, *new: object) -> tuple:
    return (*items[:index], *new, *items[index + 1 :])


def with_factor(term: Term, index: int, *new: tuple[Base, float]) -> Term:
    return multiply(term.coefficient, replaced(term.factors, index, *new))


def reductions_of_term(formula: Sum, index: int) -> Iterator[tuple[Factor, ...] | None]:
    """What may be left of a term when a part is dropped: nothing, or all of its factors but one."""
    if len(formula.terms) > 1:
        yield None
    factors = formula.terms[index].factors
    yield from (replaced(factors, j) for j in range(len(factors)))


def inner_sums(base: Base) -> tuple[Sum, ...]:
    return (base,) if type(base) is Sum else base.arguments if type(base) is Call else ()


def sites(formula: Sum, path: Path = ()) -> list[Site]:
    """Every sum, each after those inside it, so the root is last."""
    found = []
    for i, term in enumerate(formula.terms):
        for j, (base, _) in enumerate(term.factors):
            for k, inner in enumerate(inner_sums(base)):
                found += sites(inner, (*path, (formula, i, j, k)))
    found.append(Site(formula, path))
    return found


def all_terms(formula: Sum) -> Iterator[Term]:
    for term in formula.terms:
        yield term
        for base, _ in term.factors:
            for inner in inner_sums(base):
                yield from all_terms(inner)


def inputs_of(formula: Sum) -> list[int]:
    """The index of each input, as often as it occurs."""
    return [b.index for term in all_terms(formula) for b, _ in term.factors if type(b) is Input]


def _unchanged(number: float) -> float:
    return number


def mapped(
    formula: Sum,
    coefficient: Callable[[float], float] = _unchanged,
    exponent: Callable[[float], float] = _unchanged,
    inputs: Sequence[Sum] = (),
) -> Sum:
    """The normal form after changing each number, visited in the order of `formula.weights`."""
    terms = []
    for term in formula.terms:
        new_coefficient, factors = coefficient(term.coefficient), []
        for base, power in term.factors:
            if type(base) is Input:
                base = inputs[base.index] if inputs else base
            else:
                inner = [mapped(each, coefficient, exponent, inputs) for each in inner_sums(base)]
                base = call(base.operator, inner) if type(base) is Call else inner[0]
            factors.append((base, exponent(power)))
        terms.append(multiply(new_coefficient, factors))
    return add(terms)


def substituted(formula: Sum, inputs: Sequence[Sum]) -> Sum:
    return mapped(formula, inputs=inputs)


def with_numbers(formula: Sum, numbers: Sequence[float]) -> Sum:
    """Like `with_weights`, where some of the weights may become constants."""
    remaining = iter(numbers)

    def take(old: float) -> float:
        return old if type(old) is Constant else next(remaining)

    return mapped(formula, take, take)


def with_free_coefficients(formula: Sum) -> Sum:
    """Every coefficient a weight, but for those that the normal form finds redundant."""
    return mapped(formula, float)
