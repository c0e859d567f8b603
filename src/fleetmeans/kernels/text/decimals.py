"""Decimal numbers, rounded correctly to float64.

A number is a whole `mantissa` times a power of ten. Where both are exact in float64, one operation
rounds correctly (Clinger, PLDI 1990). Otherwise the product is taken to twice the precision, which
settles all but the numbers that lie almost half way between two floats.
"""

import numpy as np

from ..arrays import U8_1D
from ..jit import helper, inlined
from ..vectors import Value, emitted, math
from .characters import byte_at, leading_digits

_PLUS, _MINUS, _POINT, _ZERO, _LOWER_E, _UPPER_E = b"+-.0eE"
_EXACT_POWERS = 22
_FARTHEST_POWER = 270  # Within this, no part of a product overflows or loses digits to underflow.


def _split_power(exponent: int) -> tuple[float, float]:
    """The float nearest to a power of ten, and what it misses by."""
    above, below = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    top, bottom = (above / below).as_integer_ratio()
    return top / bottom, (above * bottom - top * below) / (below * bottom)


_WHOLE_TENS = 10 ** np.arange(9, dtype=np.int64)
_TENS = np.array([float(10**exponent) for exponent in range(_EXACT_POWERS + 1)])
_SPLIT_TENS = np.array([_split_power(n) for n in range(-_FARTHEST_POWER, _FARTHEST_POWER + 1)])


@emitted("float64")
def _rounding_error(left: Value, right: Value, product: Value) -> Value:
    return math("fma", left, right, product * -1)


@helper
def _long_product(mantissa: int, exponent: int, cut_short: bool) -> float:
    """NaN if the rounding is in doubt. If `cut_short`, the true mantissa is up to 1 greater."""
    if abs(exponent) > _FARTHEST_POWER:
        return np.nan
    row = np.uint64(exponent + _FARTHEST_POWER)
    power, power_rest = _SPLIT_TENS[row, 0], _SPLIT_TENS[row, 1]
    head = float(mantissa)
    product = head * power
    rest = _rounding_error(head, power, product)
    rest += head * power_rest + (mantissa - int(head)) * power
    doubt = product * 2.0**-98
    least, most = product + (rest - doubt), product + (rest + doubt + cut_short * power)
    return least if least == most else np.nan


@inlined
def _append_digits(text: U8_1D, at: int, mantissa: int) -> tuple[int, int, int]:
    """Return where the digits end, the longer mantissa, and how many digits did not fit in it."""
    while mantissa < 10**10:
        count, number = leading_digits(text, at)
        mantissa = mantissa * _WHOLE_TENS[np.uint64(count)] + number
        at += count
        if count < 8:
            return at, mantissa, 0
    return _append_singly(text, at, mantissa)


@inlined
def _append_singly(text: U8_1D, at: int, mantissa: int) -> tuple[int, int, int]:
    """As `_append_digits`, and quicker where there is nearly always one digit."""
    n_dropped = 0
    while True:
        digit = byte_at(text, at) - _ZERO
        if np.uint64(digit) > np.uint64(9):
            return at, mantissa, n_dropped
        if mantissa < 9 * 10**17:
            mantissa = mantissa * 10 + digit
        else:
            n_dropped += 1
        at += 1


@inlined
def _read_sign(text: U8_1D, at: int) -> tuple[int, int]:
    byte = byte_at(text, at)
    if byte == _MINUS:
        return at + 1, -1
    return (at + 1 if byte == _PLUS else at), 1


@inlined
def read_decimal(text: U8_1D, at: int) -> tuple[int, float]:
    """Return where the number ends and its value, which is NaN if it is malformed or in doubt."""
    first, sign = _read_sign(text, at)
    at, mantissa, exponent = _append_singly(text, first, 0)
    n_digits, cut_short = at - first, exponent > 0
    if byte_at(text, at) == _POINT:
        first = at + 1
        at, mantissa, n_dropped = _append_digits(text, first, mantissa)
        n_digits += at - first
        exponent -= at - first - n_dropped
        cut_short |= n_dropped > 0
    if n_digits == 0:
        return at, np.nan
    if byte_at(text, at) == _LOWER_E or byte_at(text, at) == _UPPER_E:
        first, direction = _read_sign(text, at + 1)
        at, power, _ = _append_singly(text, first, 0)
        if at == first or at - first > 8:
            return at, np.nan
        exponent += direction * power
    if mantissa <= 2**53 and -_EXACT_POWERS <= exponent <= 0:
        return at, sign * (mantissa / _TENS[np.uint64(-exponent)])
    if mantissa <= 2**53 and 0 < exponent <= _EXACT_POWERS:
        return at, sign * (mantissa * _TENS[np.uint64(exponent)])
    return at, sign * _long_product(mantissa, exponent, cut_short)
