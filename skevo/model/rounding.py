"""Numbers as a scientist reports them: with no more digits than their errors allow."""

from decimal import Context, Decimal
from typing import NamedTuple

ERROR_DIGITS = 2
PLAIN_DECADES = range(-3, 6)  # Beyond these, a power of ten is taken out.
_EXACT = Context(prec=700)  # enough for any float64 to the last digit of any other


class Rounded(NamedTuple):
    """(`value` ± `error`) * 10**`exponent`, the first two as their digits."""

    value: str
    error: str | None
    exponent: int


def to_digits(value: float, digits: int) -> Rounded:
    """With at most this many significant digits."""
    return _written(_significant(value, digits).normalize(_EXACT), None)


def in_full(value: float) -> Rounded:
    return _written(Decimal(repr(value)).normalize(_EXACT), None)


def as_error(error: float) -> Rounded:
    return _written(_significant(error, ERROR_DIGITS), None)


def with_error(value: float, error: float) -> Rounded:
    """The value ends at the last digit of its error, which must be positive and finite."""
    rounded_error = _significant(error, ERROR_DIGITS)
    return _written(_EXACT.quantize(Decimal(value), rounded_error), rounded_error)


def percentage(probability: float) -> str:
    """Never 0% or 100%, unless it is just that."""
    if 0 < probability < 0.001:
        return "<0.1%"
    if 0.999 < probability < 1:
        return ">99.9%"
    is_near_an_end = 0 < min(probability, 1 - probability) < 0.0095
    return f"{probability:.{int(is_near_an_end)}%}"


def _significant(value: float, digits: int) -> Decimal:
    return Decimal(f"{value:.{digits - 1}e}")


def _written(value: Decimal, error: Decimal | None) -> Rounded:
    decade = max((each.adjusted() for each in (value, error) if each), default=0)
    exponent = 0 if decade in PLAIN_DECADES else decade

    def digits(number: Decimal) -> str:
        return f"{number.scaleb(-exponent, _EXACT):zf}"

    return Rounded(digits(value), None if error is None else digits(error), exponent)
