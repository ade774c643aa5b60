"""From a number to the residues of its digits, each in its place for the transform."""

import numpy as np

from rsa_kernels.cpu.ntt.field import reduced
from rsa_kernels.cpu.ntt.plan import DIGIT_BYTES, HALF_BITS, Octets, Vectors
from rsa_kernels.cpu.ntt.vector import Bytes, bytes_of, doubles, fma, load_word, run_of
from rsa_kernels.jit import inlined, kernel, subroutine

SIGNS = (1.0,) * 4 + (-1.0,) * 4
"""z^(2^k) in each lane."""
HALF_BASE = float(1 << HALF_BITS)
HALF_MASK = (1 << HALF_BITS) - 1


@subroutine
def _word_at_edge(number: Bytes, size: int, offset: int) -> int:
    """As `load_word`, with zeros outside the number."""
    word = 0
    for at in range(max(offset, 0), min(offset + 8, size)):
        word |= int(np.int64(number[at])) << 8 * (at - offset)
    return word


@inlined
def _halves(below: int, above: int) -> tuple[int, int]:
    """A digit as low + high·2^44, from the words that start a byte before it and that end with it.

    Read as a signed number, a digit falls short by B if its top bit is set; the next digit makes
    that good by adding the bit. So |digit| ≤ B/2, and no carry has to travel.
    """
    return (below >> 8 & HALF_MASK) + (below >> 7 & 1), above >> 64 - HALF_BITS


@inlined
def _digit(number: Bytes, size: int, index: int) -> tuple[int, int]:
    at = DIGIT_BYTES * index
    if at > size:
        return 0, 0
    if 0 < at <= size - DIGIT_BYTES:
        return _halves(load_word(number, at - 1), load_word(number, at + 3))
    return _halves(_word_at_edge(number, size, at - 1), _word_at_edge(number, size, at + 3))


@kernel
def spread(out: Vectors, number: Octets, levels: int, odd: int, first: int, last: int) -> None:
    """Fill the vectors of z^first to z^(last - 1), within 0.6p. Needs number < B^N / 2.

    Digit i belongs to z^i·u^i, as does digit i + N/2 but for a factor z^(2^k).
    """
    x, octets, length = run_of(out), bytes_of(number), 1 << levels
    step, start = length % odd, first % odd
    for a in range(first, last):
        b, signs = start, doubles(1.0)
        for i in range(a, len(out), length):
            low, high = _digit(octets, len(number), i)
            far_low, far_high = _digit(octets, len(number), i + len(out))
            highs = fma(far_high, SIGNS, high) * HALF_BASE
            x[a * odd + b] = (reduced(highs) + fma(far_low, SIGNS, low)) * signs
            signs = signs * doubles(SIGNS)
            b = b + step - odd if b + step >= odd else b + step
        start = 0 if start + 1 == odd else start + 1
