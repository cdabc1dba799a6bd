"""A logarithm for the innermost loops, where a call to the C library would cost several of it."""

import numpy as np

from prunery.engine.jit import step

_FRACTION_BITS = 52
_TABLE_BITS = 10
_REST_BITS = _FRACTION_BITS - _TABLE_BITS
_BIAS = 1023

_KNOTS = 1 + np.arange(2**_TABLE_BITS) / 2**_TABLE_BITS
_TABLE = np.column_stack([np.log2(_KNOTS), 2.0**-_FRACTION_BITS / _KNOTS])
_A, _B, _C, _D = np.array([1, -1 / 2, 1 / 3, -1 / 4]) / np.log(2)


@step
def log2(x: float) -> float:
    """Within 1e-15 but for rounding: the exponent, plus a knot's logarithm, plus a short series."""
    bits = int(np.float64(x).view(np.int64))
    knot = bits >> _REST_BITS & (1 << _TABLE_BITS) - 1
    excess = (bits & (1 << _REST_BITS) - 1) * _TABLE[knot, 1]
    series = excess * (_A + excess * _B + excess * excess * (_C + excess * _D))
    return float((bits >> _FRACTION_BITS) - _BIAS + (_TABLE[knot, 0] + series))
