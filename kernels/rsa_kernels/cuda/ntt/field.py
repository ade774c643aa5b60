"""Arithmetic modulo P = β² - β + 1, where β = 2^32. Results are uint64 values below P.

As β² = β - 1 and β³ = -1 modulo P, a product is reduced by subtractions alone.
"""

import numpy as np
from numba import cuda
from numba.cuda.types import uint32, uint64

from rsa_kernels.cuda.intrinsics import Limbs, Word, device, subtract_limbs
from rsa_kernels.cuda.ntt.plan import PRIME

P: Word = np.uint64(PRIME)
LOW: Word = np.uint64(2**32 - 1)
HALF: Word = np.uint64(32)


@device
def _halves(a: Word) -> Limbs:
    return uint32(a), uint32(a >> HALF)


@device
def minus(a: Word, b: Word) -> Word:
    """a - b for b ≤ P. After a borrow, adding P is the same as taking away β - 1 once more."""
    difference, borrowed = subtract_limbs(_halves(a), _halves(b))
    low, high = subtract_limbs(difference, (borrowed, uint32(0)))[0]
    return uint64(high) << HALF | uint64(low)


@device
def plus(a: Word, b: Word) -> Word:
    return minus(a, P - b)


@device
def _reduced(low: Word, high: Word) -> Word:
    """low + β²·(h0 + β·h1) = low - h1 + h0·(β - 1), for any two words of 64 bits.

    The first difference may exceed P. The second takes at least β from it, so it cannot.
    """
    return minus(minus(low, high >> HALF), P - (high & LOW) * LOW)


@device
def times(a: Word, b: Word) -> Word:
    return _reduced(a * b, uint64(cuda.libdevice.umul64hi(a, b)))


@device
def shifted(a: Word, bits: int) -> Word:
    """a · 2^bits, for 0 < bits < 64."""
    return _reduced(a << uint64(bits), a >> uint64(64 - bits))
