"""What a formula may do with a column whose zero is a convention, such as degrees Celsius.

A reading is a value counted from that zero. It may be added, subtracted and multiplied, but has no
ratio, root or logarithm. A difference of readings has them, and so has a reading plus a number.
"""

from skevo.expression.editing import inner_sums, inputs_of
from skevo.expression.normal_form import Base, Call, Input, Sum, Term
from skevo.expression.numbers import ONE, Constant
from skevo.expression.operators import flog, fpow
from skevo.search.constraints.units import HOMOGENEOUS, Units, is_pure


def respects_offsets(formula: Sum, units: Units) -> bool:
    return all(_respects(term, units) for term in formula.terms)


def _respects(term: Term, units: Units) -> bool:
    has_reading = _has_reading(term, units)
    for base, exponent in term.factors:
        is_whole = type(exponent) is Constant and exponent > 0 and exponent % 1 == 0
        if _is_reading(base, units) and not is_whole:
            return False
        if has_reading and exponent < 0 and _is_unshifted_temperature(base, units):
            return False
        if _takes_logarithm(base) and _is_reading(inner_sums(base)[0], units):
            return False
        if not all(respects_offsets(inner, units) for inner in inner_sums(base)):
            return False
    return True


def _takes_logarithm(base: Base) -> bool:
    return isinstance(base, Call) and base.operator in (flog, fpow)


def _has_reading(term: Term, units: Units) -> bool:
    return any(_is_reading(base, units) for base, _ in term.factors)


def _is_reading(base: Base, units: Units) -> bool:
    if isinstance(base, Input):
        return base.index in units.offset_columns
    if isinstance(base, Call):
        chosen = base.arguments[base.operator.name == "where" :]
        return base.operator.name in HOMOGENEOUS and any(_is_reading(a, units) for a in chosen)
    readings = [term for term in base.terms if _has_reading(term, units)]
    is_linear = all([power for _, power in term.factors] == [ONE] for term in readings)
    is_difference = is_linear and sum(term.coefficient for term in readings) == 0
    return bool(readings) and not is_difference and not _is_shifted(base)


def _is_shifted(base: Base) -> bool:
    return isinstance(base, Sum) and any(not term.factors for term in base.terms)


def _is_unshifted_temperature(base: Base, units: Units) -> bool:
    """Such as a column in kelvin, or a difference, by which no reading may be divided either."""
    if isinstance(base, Call) or _is_shifted(base):
        return False
    columns = [base.index] if isinstance(base, Input) else inputs_of(base)
    return any(
        is_pure(units.fingerprint(column) - units.fingerprint(other))
        for column in columns
        for other in units.offset_columns
    )
