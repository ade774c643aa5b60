"""Arithmetic modulo P = 2^64 - 2^32 + 1, on uint64 values below P.

As 2^64 = 2^32 - 1 and 2^96 = -1 modulo P, a product is reduced by shifts and additions alone.
"""

import numpy as np

from rsa_kernels.jit import inlined

PRIME = 2**64 - 2**32 + 1
GENERATOR = 7

_P, _LOW, _HALF = np.uint64(PRIME), np.uint64(2**32 - 1), np.uint64(32)


@inlined
def minus(a: np.uint64, b: np.uint64) -> np.uint64:
    """a - b, where b may also be P itself."""
    return a - b if a >= b else a - b + _P


@inlined
def plus(a: np.uint64, b: np.uint64) -> np.uint64:
    return minus(a, _P - b)


@inlined
def times(a: np.uint64, b: np.uint64) -> np.uint64:
    a0, a1, b0, b1 = a & _LOW, a >> _HALF, b & _LOW, b >> _HALF
    middle = a1 * b0 + (a0 * b0 >> _HALF)
    other = a0 * b1 + (middle & _LOW)
    low, high = a * b, a1 * b1 + (middle >> _HALF) + (other >> _HALF)
    # With high = h1·2^32 + h0, the product is low - h1 + h0·(2^32 - 1).
    return plus(minus(low - _P if low >= _P else low, high >> _HALF), (high & _LOW) * _LOW)
