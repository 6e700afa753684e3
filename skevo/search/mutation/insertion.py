"""Guided insertions: ask the library what would help most at a place, then put it there.

New weights start at zero, so the child begins as good as its parent and the fit's first step is
the very one that the library scored.
"""

import math
from collections.abc import Iterator

import numpy as np

from skevo.expression.editing import with_factor
from skevo.expression.normal_form import (
    Factor,
    Sum,
    Term,
    add,
    call,
    multiply,
    number,
    product,
    scaled,
)
from skevo.expression.numbers import MINUS_ONE, ONE, constant
from skevo.expression.operators import fcos, fexp, fsin
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize
from skevo.search import work
from skevo.search.library.term_scoring import Library, Suggestion
from skevo.search.mutation.context import MutationContext
from skevo.search.options import coin

SHORTLIST = 8  # The best term by a linear estimate is often not the best after a fit.
PARSIMONIES = (0.03, 0.1, 0.25)  # from the term that gains most to a small one that gains some
LOOSE_SHARE = 0.3  # of insertions that also free the exponents around them, which is dear
SMALL_START = 0.1  # A term whose exponents are free needs a coefficient to give them a slope.
LARGEST_WHOLE_POWER = 4  # A larger estimate says that the linear model has failed.
WAVE_ROWS = 3000  # rows times the arguments scanned at once, to stay within the cache
MOST_FREQUENCIES = 80  # at one or two radians a step over the range: about 20 cycles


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
    for found in _ask(context, context.terms, context.linearization.sensitivity(site), freed):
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
    for found in _ask(context, context.terms, gain, freed):
        for factor in _modulations(context, found):
            yield place.with_term(position, multiply(term.coefficient, [*term.factors, factor]))
        original = place.sum.terms[position]
        factors = [*original.factors, (found.formula, ONE)]
        if coin(context.rng):  # The product takes the place of u, or else stands beside it.
            yield context.standing_in(site, position, factors)
        else:
            yield place.with_term(position, original, multiply(0.0, factors))


def modulate_sum(context: MutationContext) -> Iterator[Sum]:
    """s -> s*(1 + c*t), or another form that starts alike."""
    site = context.draw_site()
    place = context.linearization.sites[site]
    if len(place.sum.terms) > 1:
        gain = context.linearization.sensitivity(site) * context.linearization.sum_values(site)
        for found in _ask(context, context.terms, gain, None):
            for factor in [*_modulations(context, found), (found.formula, ONE)]:
                yield place.with_sum(product(1.0, (place.sum, ONE), factor))


def multiply_by_power(context: MutationContext) -> Iterator[Sum]:
    """u -> u*t**p"""
    site, position, term = context.draw_term()
    gain = context.linearization.term_effect(site, position)
    is_loose = context.rng.random() < 2 * LOOSE_SHARE
    loose = context.loosened(term) if is_loose else term
    for found in _ask(
        context, context.bases, gain, gain * context.logarithms() if is_loose else None
    ):
        if found.low > 0 or found.high < 0:
            base = found.formula if found.low > 0 else scaled(found.formula, MINUS_ONE)
            new = multiply(loose.coefficient, [*loose.factors, (base, 0.0)])
            yield context.linearization.sites[site].with_term(position, new)
        whole = min(max(round(abs(found.coefficient)), 1), LARGEST_WHOLE_POWER)
        if found.low < 0 < found.high or round(abs(found.coefficient)) == whole:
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
    for found in _ask(context, context.terms, gain, None):
        new = add([*old.terms, _at_zero(found.formula)])
        yield place.with_term(position, with_factor(term, index, (new, outside)))


def add_wave(context: MutationContext) -> Iterator[Sum]:
    """s -> s + c*sin(k*u + phase), scanning more frequencies than a library could hold."""
    waves = [each for each in (fsin, fcos) if each in context.space.operators]
    if not waves:
        return
    site = len(context.linearization.sites) - 1 if coin(context.rng) else context.draw_site()
    pull = context.linearization.sensitivity(site) * context.linearization.jacobian.unexplained
    count = max(1, min(WAVE_ROWS // len(pull), len(context.arguments)))
    angles = context.arguments[np.array(context.rng.sample(range(len(context.arguments)), count))]
    steps = context.rng.uniform(1, 2) / np.ptp(angles.values, axis=1)
    turn = np.nan_to_num(np.exp(1j * steps[:, None] * angles.values)).astype(np.complex64)
    turned, spectrum = turn * (pull / np.abs(pull).max()).astype(np.float32), []
    for _ in range(min(MOST_FREQUENCIES, len(pull))):
        spectrum.append(turned.sum(axis=1))
        turned *= turn
    context.objective.counter.work += 8 * work.PER_CALL
    multiple, best = divmod(int(np.argmax(np.abs(spectrum))), count)
    angle = product(float((multiple + 1) * steps[best]), (angles.build(best), ONE))
    phase = math.pi / 2 * (waves[0] is fsin) - float(np.angle(spectrum[multiple][best]))
    wave = call(waves[0], [add(angle.terms + number(phase).terms)])
    place = context.linearization.sites[site]
    yield place.with_sum(add([*place.sum.terms, _at_zero(wave)]))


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


def _ask(
    context: MutationContext, library: Library, gain: Floats, freed: Floats | None
) -> list[Suggestion]:
    """The best entry and one from the shortlist, allowing for a refit of the `freed` directions."""
    jacobian = context.linearization.jacobian
    if freed is not None:
        jacobian = factorize(np.vstack([jacobian.basis, freed]), jacobian.unexplained)
    parsimony = context.rng.choice(PARSIMONIES)
    ranked = library.best(gain, jacobian.basis, jacobian.unexplained, parsimony, SHORTLIST)
    chosen = ranked[:1] + context.rng.sample(ranked[1:], min(1, len(ranked[1:])))
    return [library.suggestion(*each) for each in chosen]
