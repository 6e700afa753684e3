"""Guided insertions: ask the library what would help most at a place, then put it there.

New weights start at zero, so the child begins as good as its parent and the fit's first step is
the very one that the library scored.
"""

from collections.abc import Iterator

import numpy as np

from skevo.expression.editing import with_factor
from skevo.expression.normal_form import (
    Factor,
    Sum,
    Term,
    add,
    call,
    is_number,
    multiply,
    number,
    product,
    scaled,
)
from skevo.expression.numbers import MINUS_ONE, ONE, constant
from skevo.expression.operators import fabs, fexp, fpow
from skevo.search.constraints.space import LARGEST_EXPONENT
from skevo.search.library.term_scoring import Suggestion
from skevo.search.mutation.context import MutationContext
from skevo.search.options import coin

LOOSE_SHARE = 0.3  # of insertions that also free the exponents around them, which is dear
SMALL_START = 0.1  # A term whose exponents are free needs a coefficient to give them a slope.


def add_term(context: MutationContext) -> Iterator[Sum]:
    """s -> s + c*t"""
    site = context.draw_site()
    place = context.linearization.sites[site]
    terms, freed = place.sum.terms, None
    if context.rng.random() < LOOSE_SHARE and len(terms) <= 2:
        terms = tuple(context.loosened(term) if term.factors else term for term in terms)
        shares = [
            context.linearization.term_effect(site, i)
            for i, term in enumerate(terms)
            if term.factors
        ]
        freed = np.vstack([share * context.logarithms() for share in shares]) if shares else None
    for found in context.ask(context.terms, context.linearization.sensitivity(site), freed):
        yield place.with_sum(add([*terms, _at_zero(found.formula)]))
        if context.rng.random() < LOOSE_SHARE:
            new = context.loosened(
                multiply(found.coefficient * SMALL_START, [(found.formula, ONE)])
            )
            yield place.with_sum(add([*terms, new]))


def modulate_term(context: MutationContext) -> Iterator[Sum]:
    """u -> u*(1 + c*t), or another form that starts alike."""
    site, position, term = context.draw_term()
    place, gain, freed = (
        context.linearization.sites[site],
        context.linearization.term_effect(site, position),
        None,
    )
    if context.rng.random() < LOOSE_SHARE:
        term, freed = context.loosened(term), gain * context.logarithms()
    for found in context.ask(context.terms, gain, freed):
        for factor in _modulations(context, found):
            yield place.with_term(position, multiply(term.coefficient, [*term.factors, factor]))
        original = place.sum.terms[position]
        factors = [*original.factors, (found.formula, ONE)]
        if coin(context.rng):  # The product takes the place of u, or else stands beside it.
            yield context.standing_in(site, position, factors)
        else:
            yield place.with_term(position, original, multiply(0.0, factors))


def multiply_by_power(context: MutationContext) -> Iterator[Sum]:
    """u -> u*t**p"""
    site, position, term = context.draw_term()
    gain = context.linearization.term_effect(site, position)
    is_loose = context.rng.random() < 2 * LOOSE_SHARE
    loose = context.loosened(term) if is_loose else term
    for found in context.ask(
        context.bases, gain, gain * context.logarithms() if is_loose else None
    ):
        changes_sign = found.low < 0 < found.high
        if found.low > 0 or found.high < 0 or (changes_sign and fabs in context.space.operators):
            base = found.formula if found.low > 0 else scaled(found.formula, MINUS_ONE)
            base = call(fabs, [base]) if changes_sign else base
            new = multiply(loose.coefficient, [*loose.factors, (base, 0.0)])
            yield context.linearization.sites[site].with_term(position, new)
        whole = min(max(round(abs(found.coefficient)), 1), LARGEST_EXPONENT)
        if changes_sign or round(abs(found.coefficient)) == whole:
            power = constant(whole if found.coefficient > 0 else -whole)
            yield context.standing_in(site, position, [*loose.factors, (found.formula, power)])


def extend_factor(context: MutationContext) -> Iterator[Sum]:
    """b**p -> (b + c*t)**p or b**p + c*t, within a product."""
    site, position, term = context.draw_term()
    if not term.factors:
        return
    index = context.rng.randrange(len(term.factors))
    base, exponent = term.factors[index]
    inside, outside = ONE, exponent
    is_outside = type(base) is Sum or coin(context.rng)
    if is_outside and exponent % 0.5 == 0:
        inside = constant(abs(exponent) * context.rng.choice([1, 1, 2]))
        outside = constant(exponent / inside) if exponent else exponent
    old = product(ONE, (base, inside))
    gain = context.linearization.term_effect(site, position) / context.objective.evaluate(old)
    gain, place = np.nan_to_num(gain, posinf=0, neginf=0), context.linearization.sites[site]
    for found in context.ask(context.terms, gain):
        new = add([*old.terms, _at_zero(found.formula)])
        yield place.with_term(position, with_factor(term, index, (new, outside)))


def vary_exponent(context: MutationContext) -> Iterator[Sum]:
    """u**p -> u**(p + c*t), where u is one of a term's factors or all of them."""
    site, position, term = context.draw_term()
    if not (term.factors and context.space.has_free_exponents):
        return
    factors = context.rng.sample(term.factors, len(term.factors))
    count = context.rng.choice([1, len(factors), context.rng.randint(1, len(factors))])
    # Among several factors, what stays is the ratios of their exponents.
    power = float(factors[0][1])
    base = product(ONE, *((each, constant(round(p / power))) for each, p in factors[:count]))
    values = context.objective.evaluate(base)
    if values.min() > 0 and not is_number(base):
        gain = context.linearization.term_effect(site, position)
        for found in context.ask(context.terms, gain * np.log(values), gain * np.log(values)[None]):
            raised = call(fpow, [base, add([Term(power, ()), _at_zero(found.formula)])])
            yield context.standing_in(site, position, [*factors[count:], (raised, ONE)])


def _at_zero(formula: Sum) -> Term:
    return multiply(0.0, [(formula, ONE)])


def _modulations(context: MutationContext, found: Suggestion) -> list[Factor]:
    small = _at_zero(found.formula)
    if context.rng.random() < LOOSE_SHARE:
        size = max(abs(found.low), abs(found.high))
        start = np.sign(found.coefficient) * min(abs(found.coefficient), SMALL_START / size)
        small = context.loosened(multiply(float(start), [(found.formula, ONE)]))
    one = number(ONE).terms[0]
    inverse = add([one, Term(-small.coefficient, small.factors)])
    forms: list[Factor] = [(add([one, small]), ONE), (inverse, MINUS_ONE)]
    forms = forms * 2 + [
        (inverse, constant(-0.5)),
        (inverse, constant(-2)),
        (add([one, small]), constant(0.5)),
    ]
    if fexp in context.space.operators:
        forms += [(call(fexp, [add([small])]), ONE)] * 2
    allowed = [form for form in forms if context.space.allows_exponent(form[1])]
    return context.rng.sample(allowed, 2)
