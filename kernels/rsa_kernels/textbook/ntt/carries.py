"""What follows a transform: resolving the carries, and the last step of Barrett's reduction.

A transform of K bits computes modulo 2^K - 1, where a carry out of the top comes back in at the
bottom, and all ones is a second way to write zero.
"""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import kernel
from rsa_kernels.textbook.natural import Limbs, Rows, at_least, subtract


@kernel
def add_around(number: NDArray[np.uint8], position: int, value: int) -> None:
    """number += value·256^position modulo 2^K - 1. The value is signed, and within 2^62."""
    position %= len(number)
    while value:
        value += int(np.int64(number[position]))
        number[position] = value & 0xFF
        value >>= 8
        position = position + 1 if position + 1 < len(number) else 0


@kernel
def resolve_carries(digits: NDArray[np.uint16], coefficients: NDArray[np.uint64]) -> int:
    """Turn coefficients below 2^62 into 16-bit digits. Returns the carry out of the top."""
    carry = 0
    for i in range(len(digits)):
        carry += int(np.int64(coefficients[i]))
        digits[i] = carry & 0xFFFF
        carry >>= 16
    return carry


@kernel
def subtract_from(multiple: Limbs, number: Limbs) -> int:
    """multiple = number - multiple modulo 2^K - 1, but for the carry that is returned.

    The number may have up to 2K bits.
    """
    low, high, carry = number[: len(multiple)], number[len(multiple) :], 0
    for i in range(len(multiple)):
        folded = np.int64(low[i] if i < len(low) else 0) + np.int64(high[i] if i < len(high) else 0)
        carry += int(folded - np.int64(multiple[i]))
        multiple[i] = carry & 0xFFFFFFFF
        carry >>= 32
    return carry


@kernel
def correct(remainder: Limbs, modulus: Limbs) -> None:
    """Finish a remainder that is below twice the modulus, and has two limbs to spare."""
    if remainder[-1]:
        remainder[:] = 0
    elif at_least(remainder[: len(modulus) + 1], modulus):
        subtract(remainder[: len(modulus) + 1], modulus)


@kernel
def sum_of_rows(out: Limbs, rows: Rows, chosen: NDArray[np.bool_], modulus: Limbs) -> None:
    """out = the sum of the chosen rows, less a multiple of the modulus, as `correct` needs it.

    Needs fewer than 2^30 rows, each below the modulus. Columns are added with no carries. The top
    three give the quotient to within 2^-20 in any floating-point mode, so with 2^-10 taken off
    it is right or one short.
    """
    columns = np.zeros(len(modulus), np.int64)
    for i in range(len(rows)):
        if chosen[i]:
            row = rows[i]
            for j in range(len(columns)):
                columns[j] += row[j]
    total = divisor = 0.0
    for j in range(max(0, len(modulus) - 3), len(modulus)):
        total, divisor = total / 2**32 + columns[j], divisor / 2**32 + modulus[j]
    quotient, carry = max(0, int(total / divisor - 2.0**-10)), 0
    for j in range(len(out)):
        if j < len(modulus):
            carry += int(columns[j] - quotient * np.int64(modulus[j]))
        out[j] = carry & 0xFFFFFFFF
        carry >>= 32
