"""From a number to the residues of its digits, each in its place for the transform."""

import numpy as np

from rsa_kernels.cpu.machine.mode import float_kernel
from rsa_kernels.cpu.ntt.field import reduced
from rsa_kernels.cpu.ntt.plan import DIGIT_BYTES, HALF_BITS, Octets, Vectors
from rsa_kernels.cpu.ntt.vector import Bytes, Doubles, bytes_of, doubles, fma, load_word, run_of
from rsa_kernels.jit import inlined, subroutine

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
def _residues(number: Bytes, size: int, index: int) -> Doubles:
    """One digit modulo each prime, within 0.53p.

    Read as a signed number, a digit falls short by B if its top bit is set; the next digit makes
    that good by adding the bit. So |digit| ≤ B/2, and no carry has to travel.
    """
    at = DIGIT_BYTES * index
    if 0 < at <= size - DIGIT_BYTES:
        below, above = load_word(number, at - 1), load_word(number, at + 3)
    else:
        below, above = _word_at_edge(number, size, at - 1), _word_at_edge(number, size, at + 3)
    low, high = (below >> 8 & HALF_MASK) + (below >> 7 & 1), above >> 64 - HALF_BITS
    digit: Doubles = reduced(doubles(high * HALF_BASE)) + low
    return digit


@float_kernel
def place_digits(
    out: Vectors, number: Octets, levels: int, odd: int, first: int, last: int
) -> None:
    """Fill the vectors of z^first to z^(last - 1), within 1.1p. Needs number < B^N / 2.

    Digit i belongs to z^i·u^i, as does digit i + N/2 but for a factor z^(2^k).
    """
    x, octets, length = run_of(out), bytes_of(number), 1 << levels
    step, start, digits = length % odd, first % odd, len(number) // DIGIT_BYTES + 1
    for a in range(first, last):
        b, signs = start, doubles(1.0)
        for i in range(a, len(out), length):
            value = doubles(0.0)
            if i < digits:
                value = _residues(octets, len(number), i)
                if i + len(out) < digits:
                    value = fma(_residues(octets, len(number), i + len(out)), SIGNS, value)
            x[a * odd + b] = value * signs
            signs = signs * doubles(SIGNS)
            b = b + step - odd if b + step >= odd else b + step
        start = 0 if start + 1 == odd else start + 1
