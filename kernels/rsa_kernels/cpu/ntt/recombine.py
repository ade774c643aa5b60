"""From residues back to a number: the Chinese remainder theorem, then the carries.

Let P be the product of the primes, and y_i = c / (P/p_i) mod p_i for a coefficient c. Then
c = Σ y_i·(P/p_i) - k·P, and if |c| < 0.499·P, k is the integer nearest to Σ y_i/p_i by a margin far
above the rounding errors. Eight coefficients go through this at once, in base 2^44.
"""

import numpy as np

from rsa_kernels.cpu.machine.mode import float_kernel
from rsa_kernels.cpu.ntt.digits import HALF_BASE, HALF_MASK, SIGNS
from rsa_kernels.cpu.ntt.field import reduced, times
from rsa_kernels.cpu.ntt.plan import (
    DIGIT_BYTES,
    HALF_BITS,
    LANES,
    PRIMES,
    PRODUCT,
    RECIPROCALS,
    Octets,
    Vectors,
)
from rsa_kernels.cpu.ntt.vector import (
    Bytes,
    Doubles,
    Run,
    bytes_of,
    doubles,
    fma,
    load_word,
    nearest,
    on_stack,
    prefetch,
    run_of,
    store_word,
    swap_halves,
    transpose,
)
from rsa_kernels.jit import inlined

Carry = tuple[int, int, int]
"""What is still to be added at the next digit, in three signed columns of base 2^44."""

COLUMNS = 5
STRIP = 4 * LANES
"""Digits that wait in the workspace between the vector and the scalar half of the work."""
_AHEAD = 54
"""How many digits early a vector is fetched. Every m divides it, so the power of u is the same."""
_WORKSPACE_VECTORS = LANES + 2 * COLUMNS * STRIP // LANES


def _balanced_limbs(value: int) -> list[float]:
    """Four limbs of base 2^44, each within 2^43."""
    half = 1 << HALF_BITS - 1
    value += sum(half << HALF_BITS * t for t in range(4))
    return [float((value >> HALF_BITS * t & HALF_MASK) - half) for t in range(4)]


_COFACTORS = tuple(zip(*(_balanced_limbs(PRODUCT // p) for p in PRIMES), strict=True))
"""[t][i] is limb t of P/p_i."""
_FIRST_PRIME = float(PRIMES[0])
_ROUNDER = 1.5 * 2**96
"""Doubles within 2^95 of this are the multiples of 2^44."""
_BIAS = 1.5 * 2**52
"""Adding this to an integer within 2^51 puts the integer into the low bits of the double."""
_BIAS_BITS = int(np.float64(_BIAS).view(np.int64))


@inlined
def _accumulate(high: Doubles, low: Doubles, y: Doubles, limb: float) -> tuple[Doubles, Doubles]:
    """Add y·limb to high + low exactly: `high` takes the nearest multiple of 2^44."""
    higher = fma(y, limb, high)
    return higher, low + fma(y, limb, high - higher)


@inlined
def _columns(work: Run, source: int, target: int) -> None:
    """From y_0 to y_3, each within 0.501p, to the five biased columns of c.

    With k folded in, |y_0| < 2.01p. So the products of a column add up to less than
    3.52p·2^43 < 2^95, and a column stays below 1.76p + 2^45 < 2^51.
    """
    y0, y1, y2, y3 = work[source], work[source + 1], work[source + 2], work[source + 3]
    r0, r1, r2, r3 = RECIPROCALS
    y0 = fma(nearest(fma(y0, r0, fma(y1, r1, fma(y2, r2, y3 * r3)))), -_FIRST_PRIME, y0)
    column = doubles(_BIAS)
    for t in range(COLUMNS - 1):
        c0, c1, c2, c3 = _COFACTORS[t]
        high, column = _accumulate(doubles(_ROUNDER), column, y0, c0)
        high, column = _accumulate(high, column, y1, c1)
        high, column = _accumulate(high, column, y2, c2)
        high, column = _accumulate(high, column, y3, c3)
        work[target + t] = column
        column = fma(high, 1 / HALF_BASE, _BIAS - _ROUNDER / HALF_BASE)
    work[target + COLUMNS - 1] = column


@inlined
def _column(work: Bytes, vector: int, lane: int) -> int:
    return int(load_word(work, 8 * (vector * LANES + lane)) - _BIAS_BITS)


@inlined
def _write_digit(out: Bytes, digit: int, work: Bytes, at: int, lane: int, carry: Carry) -> Carry:
    """Add one lane of the columns from vector `at` on to the carry, and write the digit."""
    low = _column(work, at, lane) + carry[0]
    high = _column(work, at + 1, lane) + carry[1] + (low >> HALF_BITS)
    above = _column(work, at + 2, lane) + carry[2] + (high >> HALF_BITS)
    low &= HALF_MASK
    store_word(out, DIGIT_BYTES * digit, low | high << HALF_BITS)
    store_word(out, DIGIT_BYTES * digit + 3, low >> 24 | high << HALF_BITS - 24)
    return above, _column(work, at + 3, lane), _column(work, at + 4, lane)


@float_kernel
def recombine(
    out: Octets,
    values: Vectors,
    weights: tuple[float, ...],
    levels: int,
    first: int,
    last: int,
) -> tuple[Carry, Carry]:
    """Write digits `first` to `last - 1`, and those N/2 further on; return the carry of each run.

    `weights` holds 1 / (N·P/p_i) mod p_i. `first` and `last` are multiples of 8.
    """
    x, octets, work = run_of(values), bytes_of(out), on_stack(_WORKSPACE_VECTORS)
    words = bytes_of(work)
    odd, length = len(values) >> levels, 1 << levels
    near = far = (0, 0, 0)
    b = -first % odd
    for start in range(first, last, STRIP):
        groups = min(STRIP, last - start) // LANES
        for group in range(groups):
            for lane in range(LANES):
                power = -(start + group * LANES + lane)
                both = x[(power & length - 1) * odd + b]
                prefetch(x, (power - _AHEAD & length - 1) * odd + b)
                b = (b or odd) - 1
                # Join the halves: their sum is the coefficient of z^a, their difference that of
                # z^(a + 2^k). The one that belongs to the nearer digit goes to the low lanes.
                both = fma(both, SIGNS, swap_halves(both))
                if power & length:
                    both = swap_halves(both)
                work[lane] = reduced(times(both, doubles(weights)))
            transpose(work)
            _columns(work, 0, LANES + 2 * COLUMNS * group)
            _columns(work, 4, LANES + 2 * COLUMNS * group + COLUMNS)
        for group in range(groups):
            digit, at = start + group * LANES, LANES + 2 * COLUMNS * group
            for lane in range(LANES):
                near = _write_digit(octets, digit + lane, words, at, lane, near)
            for lane in range(LANES):
                far = _write_digit(
                    octets, digit + len(values) + lane, words, at + COLUMNS, lane, far
                )
    return near, far
