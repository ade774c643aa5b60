"""SHA-256 (FIPS 180-4, section 6.2) of many messages of one length, side by side.

Word t of message j lies at t·T + j, for a tile of T messages. Each step of the standard then
reads only what lies at least T places back, so the compiler vectorises it. Of the eight working
variables, b, c and d are the three earlier values of a, and f, g and h those of e.
"""

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import inlined, kernel

Words = NDArray[np.uint32]

T = 32
_PRIMES = [p for p in range(312) if gmpy2.is_prime(p)]


def _fractions(root: int, count: int) -> Words:
    """The first 32 bits after the point, in that root of each of the first primes."""
    return np.array([gmpy2.iroot(p << 32 * root, root)[0] % 2**32 for p in _PRIMES[:count]], "u4")


_START, _ROUND_CONSTANTS = _fractions(2, 8), _fractions(3, 64)


@inlined
def _turned(x: np.uint32, bits: int) -> np.uint32:
    return np.uint32(x >> bits | x << 32 - bits)


@inlined
def _swapped(x: np.uint32) -> np.uint32:
    """Between the standard's order of bytes and the machine's."""
    return np.uint32(_turned(x, 8) & 0xFF00FF00 | _turned(x, 24) & 0x00FF00FF)


@inlined
def _rounds(a: Words, e: Words, w: Words) -> None:
    """From a block in the first 16 words of w, and the state in the first 4 of a and of e."""
    for i in range(48 * T):
        x, y = w[i + T], w[i + 14 * T]
        sigma_0 = _turned(x, 7) ^ _turned(x, 18) ^ x >> 3
        sigma_1 = _turned(y, 17) ^ _turned(y, 19) ^ y >> 10
        w[i + 16 * T] = w[i] + sigma_0 + w[i + 9 * T] + sigma_1
    for t in range(64):
        for i in range(t * T, t * T + T):
            x, y = a[i + 3 * T], e[i + 3 * T]
            choice = e[i + T] ^ y & (e[i + 2 * T] ^ e[i + T])
            majority = x & a[i + 2 * T] | a[i + T] & (x | a[i + 2 * T])
            sum_1 = _turned(y, 6) ^ _turned(y, 11) ^ _turned(y, 25)
            shared = np.uint32(e[i] + sum_1 + choice + _ROUND_CONSTANTS[t] + w[i])
            e[i + 4 * T] = a[i] + shared
            a[i + 4 * T] = shared + (_turned(x, 2) ^ _turned(x, 13) ^ _turned(x, 22)) + majority
    for i in range(4 * T):
        a[i] += a[i + 64 * T]
        e[i] += e[i + 64 * T]


@kernel
def digest_rows(out: Words, padded: Words) -> None:
    """out[j] = the digest of a message whose padded bytes are the row padded[j]."""
    a, e, w = np.empty(68 * T, np.uint32), np.empty(68 * T, np.uint32), np.zeros(64 * T, np.uint32)
    for first in range(0, len(out), T):
        count = min(T, len(out) - first)
        for i in range(4 * T):
            a[i], e[i] = _START[3 - i // T], _START[7 - i // T]
        for block in range(0, padded.shape[1], 16):
            for j in range(count):
                for t in range(16):
                    w[t * T + j] = _swapped(padded[first + j, block + t])
            _rounds(a, e, w)
        for j in range(count):
            for t in range(4):
                out[first + j, 3 - t] = _swapped(a[t * T + j])
                out[first + j, 7 - t] = _swapped(e[t * T + j])
