"""Pencil-and-paper arithmetic on natural numbers, in base 2^32."""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import subroutine

Limbs = NDArray[np.uint32]
Rows = NDArray[np.uint32]
"""A batch: one number in each row."""

# Numba makes a signed or even a floating-point number of a uint64 and a plain literal.
LIMB_BITS = np.uint64(32)


@subroutine
def multiply(out: Limbs, a: Limbs, b: Limbs) -> None:
    """out = a·b, modulo 2^32 to the length of out. out must not overlap a or b."""
    out[:] = 0
    for i in range(min(len(a), len(out))):
        row, carry = out[i:], np.uint64(0)
        for j in range(min(len(b), len(row))):
            total = np.uint64(a[i]) * np.uint64(b[j]) + np.uint64(row[j]) + carry
            row[j], carry = np.uint32(total), total >> LIMB_BITS
        if len(b) < len(row):
            row[len(b)] = carry


@subroutine
def add(out: Limbs, b: Limbs) -> int:
    """out += b, where b is no longer than out. Returns the carry out of the top."""
    carry = 0
    for i in range(len(out)):
        total = np.int64(out[i]) + np.int64(b[i] if i < len(b) else 0) + carry
        out[i], carry = np.uint32(total), int(total >> 32)
    return carry


@subroutine
def subtract(out: Limbs, b: Limbs) -> int:
    """out -= b, where b is no longer than out. Returns the borrow out of the top."""
    borrow = 0
    for i in range(len(out)):
        total = np.int64(out[i]) - np.int64(b[i] if i < len(b) else 0) - borrow
        out[i], borrow = np.uint32(total), int(total < 0)
    return borrow


@subroutine
def at_least(a: Limbs, b: Limbs) -> bool:
    """Whether a >= b, where b is no longer than a."""
    for i in range(len(a) - 1, -1, -1):
        limb = b[i] if i < len(b) else 0
        if a[i] != limb:
            return bool(a[i] > limb)
    return True


@subroutine
def copy(out: Limbs, a: Limbs) -> None:
    """out = a, padded with zeros or cut to the length of out."""
    for i in range(len(out)):
        out[i] = a[i] if i < len(a) else 0


@subroutine
def bit(a: Limbs, position: int) -> int:
    return int(a[position // 32] >> (position % 32) & 1)


@subroutine
def bit_length(a: Limbs) -> int:
    length = 32 * len(a)
    while length > 0 and bit(a, length - 1) == 0:
        length -= 1
    return length
