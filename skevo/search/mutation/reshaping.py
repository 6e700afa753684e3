"""Moves that change a formula's shape without the library, scaled to the values they meet."""

import math
from collections.abc import Iterator

from skevo.expression.editing import reductions_of_term, replaced
from skevo.expression.normal_form import (
    Call,
    Factor,
    Input,
    Sum,
    add,
    call,
    multiply,
    number,
    product,
    with_weights,
)
from skevo.expression.numbers import HALF, MINUS_ONE, ONE, TWO, constant, times
from skevo.expression.operators import fexp, flog, fsub, fsum
from skevo.kernels import instructions as op
from skevo.search.mutation.context import MutationContext
from skevo.search.options import coin

BEND_SIZES = (0.3, 1.0)  # of the typical argument: hardly bent yet, and clearly so
MOST_LOOSENED_TERMS = 3  # More free exponents than theirs would not converge in a short fit.
COMMON_EXPONENTS = [constant(each) for each in (1, -1, 2, -2, 0.5, -0.5, 3)]  # as in most laws


def drop_part(context: MutationContext) -> Iterator[Sum]:
    """Do without a term, or without one of its factors."""
    site, position, _ = context.draw_term()
    place = context.linearization.sites[site]
    if options := list(reductions_of_term(place.sum, position)):
        factors = context.rng.choice([options[0], context.rng.choice(options)])
        if factors is None:
            yield place.with_term(position)
        else:
            yield context.standing_in(site, position, factors)


def loosen_path(context: MutationContext) -> Iterator[Sum]:
    """Free the exponents of an inner term and of the outermost one that holds it."""
    site, position, term = context.draw_term()
    place = context.linearization.sites[site]
    changed = place.with_term(position, context.loosened(term))
    if len(changed.terms) <= MOST_LOOSENED_TERMS:
        yield add([context.loosened(each) if each.factors else each for each in changed.terms])


def change_factor(context: MutationContext) -> Iterator[Sum]:
    """Another exponent, column or function in one factor's place, or its argument alone."""
    site, position, term = context.draw_term()
    if not term.factors:
        return
    rng, index = context.rng, context.rng.randrange(len(term.factors))
    base, exponent = term.factors[index]
    options: list[Factor] = [(base, rng.choice(COMMON_EXPONENTS)), (base, float(exponent))]
    if isinstance(base, Input):
        options.append((Input(rng.choice(context.inputs)), exponent))
    else:
        arguments = base.arguments if isinstance(base, Call) else (base,)
        options.append((rng.choice(arguments), exponent))
        if alike := [each for each in context.space.functions if each.arity == len(arguments)]:
            options += [(call(context.space.draw(alike, rng), arguments), exponent)] * 2
    yield context.standing_in(site, position, replaced(term.factors, index, rng.choice(options)))


def bend_factors(context: MutationContext) -> Iterator[Sum]:
    """Some of a term's factors, u, become a function that starts out like u and then bends."""
    site, position, term = context.draw_term()
    rng = context.rng
    factors, sign = rng.sample(term.factors, len(term.factors)), rng.choice([ONE, MINUS_ONE])
    if factors and coin(rng):
        chosen = factors[: rng.choice([len(factors), rng.randint(1, len(factors))])]
        inner = product(ONE, (product(ONE, *chosen), sign))
    else:  # The term is multiplied by bend(u)/u, for a column u.
        inner = product(ONE, (Input(rng.choice(context.inputs)), rng.choice([ONE, MINUS_ONE])))
    rest = [*factors, (inner, times(sign, MINUS_ONE))]
    argument = multiply(rng.choice(BEND_SIZES) / context.typical(inner), [(inner, ONE)])
    is_loose = coin(rng)  # Then the exponents in and around the bend are freed too.
    for _ in range(2):
        bent = _bent(context, add([context.loosened(argument) if is_loose else argument]))
        outer = multiply(ONE, [*rest, (bent, sign)])
        if is_loose and len(context.inputs) > 1:
            outer = context.loosened(outer)
        yield context.standing_in(site, position, outer.factors)


def _bent(context: MutationContext, u: Sum) -> Sum:
    rng, one = context.rng, number(ONE)
    unary = [each for each in context.space.functions if each.arity == 1]
    if not unary or (coin(rng) and coin(rng)):
        square = product(ONE, (u, TWO))
        return rng.choice(
            [
                product(ONE, (u, ONE), (add(one.terms + u.terms), MINUS_ONE)),
                product(ONE, (add(one.terms + square.terms), HALF)),
                product(ONE, (u, ONE), (add(one.terms + square.terms), constant(-0.5))),
            ]
        )
    operator = context.space.draw(unary, rng)
    if operator is flog:
        return call(flog, [add(one.terms + u.terms)])
    if operator is not fexp:
        return call(operator, [u])
    growth = call(fexp, [product(rng.choice([ONE, MINUS_ONE]), (u, ONE))])
    shifted = add(growth.terms + number(rng.choice([MINUS_ONE, MINUS_ONE, ONE])).terms)
    hyperbolic = call(rng.choice([fsum, fsub]), [growth, product(ONE, (growth, MINUS_ONE))])
    return rng.choice([growth, shifted, shifted, product(ONE, (shifted, MINUS_ONE)), hyperbolic])


def restart_weights(context: MutationContext) -> Iterator[Sum]:
    """Other starts for the inner weights, which may sit in a poor local minimum."""
    fit, rng = context.linearization.fit, context.rng
    inner = [i for i, role in enumerate(fit.roles) if not role & op.LINEAR]
    for _ in range(context.n_starts if inner else 0):
        weights = list(fit.formula.weights)
        for i in rng.sample(inner, rng.randint(1, len(inner))):
            weights[i] *= math.exp(rng.gauss(0, 1)) * rng.choice([1, 1, 1, -1])
        yield with_weights(fit.formula, weights)
