"""Rewrites that keep a formula's value on the data, or nearly, but change its form.

Each takes a sum and yields other ways to write it. The fit that follows decides whether a rewrite
held, so one may assume, say, that the columns under a root are positive.
"""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations

import numpy as np

from skevo.expression.editing import inner_sums, reductions_of_term, replaced, sites, with_factor
from skevo.expression.normal_form import (
    Call,
    Factor,
    Sum,
    Term,
    add,
    call,
    multiply,
    number,
    product,
    scaled,
    with_weights,
)
from skevo.expression.numbers import (
    HALF,
    MINUS_ONE,
    ONE,
    TWO,
    ZERO,
    Constant,
    constant,
    raised,
    times,
)
from skevo.expression.operators import fcos, fexp, flog, fsin
from skevo.expression.series import add_in_quadrature, resum

MOST_PAIRED_TERMS = 8  # Rewrites that try every pair of terms skip longer sums.
TIE_TOLERANCE = 0.1
EQUAL_DIGITS = 10
LARGEST_RATIO = 4  # of two coefficients that may share one weight
TAYLOR_STEP = 1e-4

Rewrite = Callable[[Sum], Iterator[Sum]]


def _each_factor(formula: Sum) -> Iterator[tuple[int, Term, int, Factor]]:
    for i, term in enumerate(formula.terms):
        for j, factor in enumerate(term.factors):
            yield i, term, j, factor


def _with_terms(formula: Sum, index: int, *terms: Term) -> Sum:
    return add(replaced(formula.terms, index, *terms))


def _times(terms: Sequence[Term], coefficient: float, factors: Sequence[Factor]) -> list[Term]:
    return [multiply(times(coefficient, t.coefficient), [*t.factors, *factors]) for t in terms]


def _power_of(factors: Sequence[Factor], power: float) -> list[Factor]:
    return [(base, times(exponent, power)) for base, exponent in factors]


def _opened(term: Term, index: int) -> list[Term]:
    """The term multiplied out over the bracket at `index`, whose exponent is at least 1."""
    base, exponent = term.factors[index]
    assert isinstance(base, Sum)
    rest = replaced(term.factors, index)
    if exponent == 2:
        return [
            t
            for u in base.terms
            for t in _times(_times(base.terms, u.coefficient, u.factors), term.coefficient, rest)
        ]
    return _times(base.terms, term.coefficient, [*rest, (base, constant(exponent - 1))])


def _is_openable(factor: Factor) -> bool:
    return type(factor[0]) is Sum and type(factor[1]) is Constant and factor[1] in (1, 2)


def expand(formula: Sum) -> Iterator[Sum]:
    """a*(b + c) -> a*b + a*c"""
    for i, term, j, factor in _each_factor(formula):
        if _is_openable(factor):
            yield _with_terms(formula, i, *_opened(term, j))


def collect(formula: Sum) -> Iterator[Sum]:
    """a*b + a*c -> a*(b + c), and a/c + b -> (a + b*c)/c"""
    terms = formula.terms
    everything = tuple(range(len(terms)))
    groups = {everything: None}
    for _, _, _, (base, _) in _each_factor(formula):
        sharing = [i for i in everything if any(b.shape == base.shape for b, _ in terms[i].factors)]
        groups[tuple(sharing)] = None
    if len(terms) <= MOST_PAIRED_TERMS // 2:
        groups |= dict.fromkeys(combinations(everything, 2))
    for group in (group for group in groups if len(group) > 1):
        others = [term for i, term in enumerate(terms) if i not in group]
        for over_one_bar in (False, True):
            for collected in _collected([terms[i] for i in group], over_one_bar):
                yield add([*others, collected])


def _collected(terms: list[Term], over_one_bar: bool) -> Iterator[Term]:
    # Bases of one shape are taken to be equal: their weights get merged, and then refitted.
    bases = {base.shape: base for term in terms for base, _ in term.factors}
    powers = [{base.shape: power for base, power in term.factors} for term in terms]
    common = []
    for shape, base in bases.items():
        exponents = [each.get(shape, ZERO) for each in powers]
        common.append((base, min(exponents) if over_one_bar else min(exponents, key=abs)))
    inverse, inside = _power_of(common, MINUS_ONE), []
    for term, own in zip(terms, powers, strict=True):
        factors = [(bases[shape], power) for shape, power in own.items()]
        reduced = multiply(term.coefficient, [*factors, *inverse])
        brackets = [j for j, factor in enumerate(reduced.factors) if _is_openable(factor)]
        inside += _opened(reduced, brackets[0]) if brackets and over_one_bar else [reduced]
    bracket = add(inside)
    yield multiply(1.0, [*common, (bracket, ONE)])
    size = min(abs(term.coefficient) for term in bracket.terms)
    ratios = [term.coefficient / size for term in bracket.terms]
    if all(
        abs(ratio - round(ratio)) < TIE_TOLERANCE and abs(ratio) < LARGEST_RATIO + 1 / 2
        for ratio in ratios
    ):
        tied = [
            Term(constant(round(r)), t.factors) for r, t in zip(ratios, bracket.terms, strict=True)
        ]
        yield multiply(float(size), [*common, (add(tied), ONE)])


def rescale_bracket(formula: Sum) -> Iterator[Sum]:
    """c/sqrt(c**2 - v**2) -> 1/sqrt(1 - v**2/c**2), and back; also a change of sign."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        if type(base) is not Sum or len(base.terms) == 1:
            continue
        rest = replaced(term.factors, j)
        pulled = [list(inner.factors) for inner in base.terms]
        pulled += [[factor] for factors in pulled if len(factors) > 1 for factor in factors]
        if type(exponent) is Constant:
            inward = _power_of(rest, raised(times(exponent, MINUS_ONE), MINUS_ONE))
            pulled += [inward, *([factor] for factor in inward if len(inward) > 1)]
        for factors in filter(None, pulled):
            inside = add(_times(base.terms, ONE, _power_of(factors, MINUS_ONE)))
            outside = [*rest, *_power_of(factors, exponent), (inside, exponent)]
            yield _with_terms(formula, i, multiply(term.coefficient, outside))
        if type(exponent) is Constant and exponent % 1 == 0:
            flipped = product(MINUS_ONE, (base, ONE))
            sign = times(term.coefficient, raised(MINUS_ONE, exponent))
            yield _with_terms(formula, i, multiply(sign, [*rest, (flipped, exponent)]))


def move_coefficient(formula: Sum) -> Iterator[Sum]:
    """w*sqrt(a + v*b) -> sqrt(u*a + t*b), or with another of the bracket's coefficients at 1."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        if type(base) is not Sum or not exponent:
            continue
        sizes = [abs(inner.coefficient) for inner in base.terms[1:]]
        for size in (*sizes, abs(term.coefficient) ** (-1 / exponent)):
            inside = add([Term(_unit_or(t.coefficient / size), t.factors) for t in base.terms])
            outside = _unit_or(term.coefficient * size**exponent)
            factors = replaced(term.factors, j, (inside, exponent))
            yield _with_terms(formula, i, multiply(outside, factors))


def _unit_or(value: float) -> float:
    return constant(round(value)) if abs(abs(value) - 1) < 1e-12 else value


def regroup_powers(formula: Sum) -> Iterator[Sum]:
    """sqrt(a)*sqrt(b) -> sqrt(a*b) and a**p/b**p -> (a/b)**p, and back."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        if type(base) is Sum and len(base.terms) == 1:
            inner = base.terms[0]
            outside = (number(inner.coefficient), exponent), *_power_of(inner.factors, exponent)
            yield _with_terms(formula, i, with_factor(term, j, *outside))
        if exponent % 1:
            size = constant(0.5) if exponent % 0.5 == 0 else exponent
            ratios = [round(power / size) for _, power in term.factors]
            inside, kept = [], []
            for (other, power), ratio in zip(term.factors, ratios, strict=True):
                if power % 1 and ratio and abs(power / size - ratio) < TIE_TOLERANCE:
                    inside.append((other, constant(ratio)))
                else:
                    kept.append((other, power))
            if len(inside) > 1:
                root = (product(ONE, *inside), size)
                yield _with_terms(formula, i, multiply(term.coefficient, [*kept, root]))


def complete_square(formula: Sum) -> Iterator[Sum]:
    """a*u + b*u*t + c*u*t**2 -> a*u*(1 + k*t)**2 + d*u*t**2, where d may turn out to be zero."""
    terms = formula.terms
    for i, j in permutations(range(len(terms) if len(terms) <= MOST_PAIRED_TERMS else 0), 2):
        square, cross = terms[i], terms[j]
        ratio = multiply(ONE, [*cross.factors, *_power_of(square.factors, MINUS_ONE)])
        below = [(base, times(power, MINUS_ONE)) for base, power in ratio.factors if power < 0]
        last = multiply(ONE, [*cross.factors, *ratio.factors])
        has_last = any(term.monomial == last.monomial for term in terms)
        if below and (has_last or not last.factors):
            shift = cross.coefficient / (2 * square.coefficient)
            root = add(_times([Term(ONE, ()), Term(shift, ratio.factors)], ONE, below))
            outside = [*square.factors, *_power_of(below, constant(-2)), (root, TWO)]
            rest = [term for k, term in enumerate(terms) if k not in (i, j)]
            correction = Term(-shift * cross.coefficient / 2, last.factors)
            yield add([*rest, multiply(float(square.coefficient), outside), correction])


def centre_bell(formula: Sum) -> Iterator[Sum]:
    """a*exp(b*x + k*x**2) -> h*exp(k*(x - c)**2)"""
    for i, term, j, (base, _) in _each_factor(formula):
        if type(base) is Call and base.operator is fexp:
            inside = base.arguments[0].terms
            for line, square in permutations(inside, 2):
                if multiply(ONE, 2 * line.factors).monomial == square.monomial:
                    shift = line.coefficient / (2 * square.coefficient)
                    gap = add([Term(shift, ()), Term(ONE, line.factors)])
                    rest = [each for each in inside if each is not line and each is not square]
                    height = Term(-square.coefficient * shift**2, ())
                    bell = add([*rest, height, multiply(square.coefficient, [(gap, TWO)])])
                    yield _with_terms(formula, i, with_factor(term, j, (call(fexp, [bell]), ONE)))


def rewrite_waves(formula: Sum) -> Iterator[Sum]:
    """Round or turn a phase, and pass between cos(2*u), sin(u)**2 and sin(u)*cos(u)."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        if type(base) is not Call or base.operator not in (fsin, fcos):
            continue
        angle, forms = base.arguments[0], []
        is_sine, first = base.operator is fsin, angle.terms[0]
        if not first.factors:
            quarters = round(first.coefficient / (math.pi / 2)) + (not is_sine)
            wave = call(fcos if quarters % 2 else fsin, [add(angle.terms[1:])])
            forms.append((scaled(wave, MINUS_ONE if quarters % 4 > 1 else ONE), exponent))
            turned = call(base.operator, [add(angle.terms + number(math.pi).terms)])
            forms.append((scaled(turned, MINUS_ONE), exponent))
        half = [scaled(angle, HALF)]
        if is_sine:
            forms.append((product(TWO, (call(fsin, half), ONE), (call(fcos, half), ONE)), exponent))
        else:
            square = product(constant(-2), (call(fsin, half), TWO))
            forms.append((add(number(ONE).terms + square.terms), exponent))
        if type(exponent) is Constant and exponent % 2 == 0:
            other = product(MINUS_ONE, (call(fcos if is_sine else fsin, [angle]), TWO))
            double = scaled(call(fcos, [scaled(angle, TWO)]), constant(-0.5 if is_sine else 0.5))
            for offset, rest in ((ONE, other), (HALF, double)):
                forms.append((add(number(offset).terms + rest.terms), times(exponent, HALF)))
        for form in forms:
            yield _with_terms(formula, i, with_factor(term, j, form))
    yield from _merged_waves(formula)


def _merged_waves(formula: Sum) -> Iterator[Sum]:
    """a*cos(u) + b*sin(u) -> c*cos(u + phase), by adding them as complex amplitudes."""
    waves = []
    for i, term, j, (base, exponent) in _each_factor(formula):
        if type(base) is Call and base.operator in (fsin, fcos) and exponent is ONE:
            terms = base.arguments[0].terms
            phase = sum(each.coefficient for each in terms if not each.factors)
            phase -= math.pi / 2 * (base.operator is fsin)
            angle = add([each for each in terms if each.factors])
            rest = Term(ONE, replaced(term.factors, j))
            waves.append((i, angle, rest, cmath.rect(term.coefficient, phase)))
    for (i, angle, rest, a), (k, other_angle, other_rest, b) in combinations(waves, 2):
        is_alike = (angle.shape, rest.shape) == (other_angle.shape, other_rest.shape)
        pairs = zip(
            angle.weights + rest.weights, other_angle.weights + other_rest.weights, strict=False
        )
        if (
            i != k
            and is_alike
            and all(math.isclose(*pair, rel_tol=TIE_TOLERANCE) for pair in pairs)
        ):
            amplitude, phase = cmath.polar(a + b)
            wave = call(fcos, [add(angle.terms + number(phase).terms)])
            others = [each for n, each in enumerate(formula.terms) if n not in (i, k)]
            yield add([*others, multiply(amplitude, [*rest.factors, (wave, ONE)])])


def regroup_logarithms(formula: Sum) -> Iterator[Sum]:
    """a*log(u) - a*log(v) -> a*log(u/v), and back."""
    logarithms = [
        (i, term, j, base.arguments[0])
        for i, term, j, (base, exponent) in _each_factor(formula)
        if type(base) is Call and base.operator is flog and exponent is ONE
    ]
    for i, term, j, argument in logarithms:
        if len(argument.terms) == 1:
            inner = argument.terms[0]
            pieces = [(number(inner.coefficient), ONE), *inner.factors]
            parts = [product(p, (call(flog, [product(ONE, (b, ONE))]), ONE)) for b, p in pieces]
            split = add([each for part in parts for each in part.terms])
            yield _with_terms(formula, i, with_factor(term, j, (split, ONE)))
    for (i, term, j, u), (k, other, _, v) in permutations(logarithms, 2):
        ratio = round(2 * other.coefficient / term.coefficient) / 2
        if i != k and 0 < abs(ratio) <= LARGEST_RATIO:
            merged = call(flog, [product(ONE, (u, ONE), (v, constant(ratio)))])
            rest = [each for n, each in enumerate(formula.terms) if n not in (i, k)]
            yield add([*rest, with_factor(term, j, (merged, ONE))])


def straighten(formula: Sum) -> Iterator[Sum]:
    """f(c + u) -> f(c) + f'(c)*u, which is all that a function does if u is tiny."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        inner = inner_sums(base)
        if len(inner) != 1 or (type(base) is Sum and exponent == 1):
            continue
        varying = [each for each in inner[0].terms if each.factors]
        centre = sum(each.coefficient for each in inner[0].terms if not each.factors)
        step = TAYLOR_STEP * (abs(centre) if type(base) is Sum else 1)
        points = centre + step * np.array([-1.0, 0.0, 1.0])
        curve = (base.operator(points) if type(base) is Call else points) ** exponent
        if step and np.isfinite(curve).all():
            before, level, after = curve.tolist()
            slope, bend = (
                (after - before) / (2 * step),
                (after - 2 * level + before) / (2 * step**2),
            )
            power = (slope, ONE) if abs(slope) > step * abs(bend) else (bend, TWO)
            line = add([Term(level or ZERO, ()), multiply(power[0], [(add(varying), power[1])])])
            yield _with_terms(formula, i, with_factor(term, j, (line, ONE)))


def take_logarithm(formula: Sum) -> Iterator[Sum]:
    """u**p -> 1 + p*log(u), which is all that a power does if p is tiny."""
    for i, term, j, (base, exponent) in _each_factor(formula):
        if abs(exponent) < TIE_TOLERANCE:
            logarithm = product(float(exponent), (call(flog, [product(ONE, (base, ONE))]), ONE))
            line = add(number(ONE).terms + logarithm.terms)
            yield _with_terms(formula, i, with_factor(term, j, (line, ONE)))


def drop_part(formula: Sum) -> Iterator[Sum]:
    """No identity, but where a term or a factor does nothing, the fit will show it."""
    for i, term in enumerate(formula.terms):
        for factors in reductions_of_term(formula, i):
            if factors is None:
                yield _with_terms(formula, i)
            elif len((rest := multiply(term.coefficient, factors)).weights) < len(term.weights):
                yield _with_terms(formula, i, rest)


REWRITES: list[Rewrite] = [
    expand,
    collect,
    rescale_bracket,
    move_coefficient,
    regroup_powers,
    complete_square,
    centre_bell,
    rewrite_waves,
    regroup_logarithms,
    straighten,
    take_logarithm,
    drop_part,
    resum,
    add_in_quadrature,
]


def rewritings(formula: Sum, rewrites: Sequence[Rewrite]) -> list[Sum]:
    """Every formula that is one of these rewrites away, at any site."""
    # Two copies of one part can only cancel if their fitted weights are equal.
    first_of_kind: dict[str, float] = {}
    weights = [first_of_kind.setdefault(f"{w:.{EQUAL_DIGITS}g}", w) for w in formula.weights]
    formula = with_weights(formula, weights)
    found = []
    for site in sites(formula):
        for rewrite in rewrites:
            with suppress(ArithmeticError):
                found += [site.with_sum(new) for new in rewrite(site.sum)]
    return found
