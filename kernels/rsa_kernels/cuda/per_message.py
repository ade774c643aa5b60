"""The papers' design: one thread takes one message through binary Montgomery exponentiation.

A number this long does not fit a thread's registers, so it lives in local memory, and every limb
product costs loads and a store. That, and the idle threads of a small batch, is what the groups
of `modular` avoid.
"""

from collections.abc import Callable

from numba import cuda
from numba.cuda.types import int64, uint32, uint64

from rsa_kernels.cuda.intrinsics import Word, Words, device
from rsa_kernels.cuda.montgomery import negated_inverse
from rsa_kernels.cuda.rows import Rows, row_start


@device
def _add_multiple(total: Words, a: Words, factor: int, limbs: int, at: int) -> Word:
    """Add a · factor to `limbs` limbs of total, from limb `at` up, and return the carry."""
    carry = uint64(0)
    for j in range(limbs):
        carry += uint64(a[j]) * uint64(factor) + uint64(total[at + j])
        total[at + j] = uint32(carry)
        carry >>= uint64(32)
    return carry


@device
def _multiply(x: Words, y: Words, n: Words, limbs: int, total: Words) -> None:
    """x = x · y / 2^(32 · limbs) mod n, for x and y below n. y may be x."""
    inverse, top = negated_inverse(n[0]), uint64(0)
    for j in range(limbs):
        total[j] = 0
    for i in range(limbs):
        top += _add_multiple(total, x, y[i], limbs, i)
        top += _add_multiple(total, n, uint32(total[i] * inverse), limbs, i)
        total[limbs + i] = uint32(top)
        top >>= uint64(32)
    borrow = 0
    for j in range(limbs):
        difference = int64(total[limbs + j]) - int64(n[j]) - borrow
        x[j], borrow = uint32(difference), int64(difference < 0)
    if borrow > int64(top):
        for j in range(limbs):
            x[j] = total[limbs + j]


def power(capacity: int) -> Callable[..., None]:
    """The kernel for numbers of up to `capacity` limbs."""
    double = 2 * capacity

    def kernel(
        out: Rows, bases: Rows, exponents: Rows, ones: Rows, moduli: Rows, bits: int
    ) -> None:
        """out = base^exponent, left to right, with bases, ones and out in Montgomery's form."""
        # With unsigned indices Numba need not test each one for counting from the end.
        item, limbs = cuda.grid(1), uint32(out.stride)
        if item >= out.count:
            return
        x, base = cuda.local.array(capacity, uint32), cuda.local.array(capacity, uint32)
        n, total = cuda.local.array(capacity, uint32), cuda.local.array(double, uint32)
        for j in range(limbs):
            x[j] = ones.data[row_start(ones, item) + j]
            base[j] = bases.data[row_start(bases, item) + j]
            n[j] = moduli.data[row_start(moduli, item) + j]
        for bit in range(bits - 1, -1, -1):
            _multiply(x, x, n, limbs, total)
            if exponents.data[row_start(exponents, item) + (bit >> 5)] >> (bit & 31) & 1:
                _multiply(x, base, n, limbs, total)
        for j in range(limbs):
            out.data[item * out.stride + j] = x[j]

    return kernel
