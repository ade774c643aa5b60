"""The papers' design: one thread takes one message through binary Montgomery exponentiation.

A number this long does not fit a thread's registers, so it lives in local memory, and every limb
product costs loads and a store. That, and the idle threads of a small batch, is what the groups
of `modular` avoid.
"""

from collections.abc import Callable

import numpy as np
from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.groups.montgomery import negated_inverse
from rsa_kernels.cuda.intrinsics import Word, WordPointer, device
from rsa_kernels.cuda.rows import Rows, row_start

_HALF: Word = np.uint64(32)


@device
def _add_and_shift(
    total: WordPointer, x: WordPointer, y: int, n: WordPointer, q: int, limbs: int
) -> Word:
    """total[:limbs] = the low limbs of total[1:] + x · y + n · q; the rest is returned.

    The counter has 32 bits, since Numba's `range` counts in 64, at the cost of a limb product.
    """
    product, reduced, j = uint64(0), uint64(0), uint32(0)
    while j < limbs:
        following = uint32(j + 1)
        product = uint64(x[j]) * uint64(y) + uint64(total[following]) + (product >> _HALF)
        reduced = uint64(n[j]) * uint64(q) + uint64(uint32(product)) + (reduced >> _HALF)
        total[j], j = uint32(reduced), following
    return (product >> _HALF) + (reduced >> _HALF)


@device
def _multiply(
    x: WordPointer, y: WordPointer, n: WordPointer, limbs: int, total: WordPointer
) -> None:
    """x = x · y / 2^(32 · limbs) mod n, for x and y below n. y may be x.

    The running sum lies in total[1:], with its top bit in `top`. Each round makes its lowest limb
    zero, and drops that into total[0].
    """
    inverse, top = negated_inverse(n[0]), uint64(0)
    for j in range(limbs + 1):
        total[j] = 0
    for i in range(limbs):
        q = uint32(uint32(total[1] + x[0] * y[i]) * inverse)
        top += _add_and_shift(total, x, y[i], n, q, limbs)
        total[limbs], top = uint32(top), top >> _HALF
    borrow = 0
    for j in range(limbs):
        difference = int64(total[j + 1]) - int64(n[j]) - borrow
        x[j], borrow = uint32(difference), int64(difference < 0)
    if borrow > int64(top):
        for j in range(limbs):
            x[j] = total[j + 1]


def power(capacity: int) -> Callable[..., None]:
    """The kernel for numbers of up to `capacity` limbs."""
    longer = capacity + 1

    def kernel(
        out: Rows,
        so_far: Rows,
        bases: Rows,
        exponents: Rows,
        moduli: Rows,
        start: int,
        high: int,
        low: int,
    ) -> None:
        """Take a power through bits [low, high) of its exponent, from item `start` on.

        `so_far` is 1 at the top bit, and afterwards `out`. All are in Montgomery's form.
        """
        # With unsigned indices Numba need not test each one for counting from the end.
        item, limbs = start + cuda.grid(1), uint32(out.stride)
        if item >= out.count:
            return
        x, base = cuda.local.array(capacity, uint32), cuda.local.array(capacity, uint32)
        n, total = cuda.local.array(capacity, uint32), cuda.local.array(longer, uint32)
        for j in range(limbs):
            x[j] = so_far.data[row_start(so_far, item) + j]
            base[j] = bases.data[row_start(bases, item) + j]
            n[j] = moduli.data[row_start(moduli, item) + j]
        for bit in range(high - 1, low - 1, -1):
            _multiply(x, x, n, limbs, total)
            if exponents.data[row_start(exponents, item) + (bit >> 5)] >> (bit & 31) & 1:
                _multiply(x, base, n, limbs, total)
        for j in range(limbs):
            out.data[item * out.stride + j] = x[j]

    return kernel
