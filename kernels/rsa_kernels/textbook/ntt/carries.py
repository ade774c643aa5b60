"""What follows a transform: resolving the carries, and the last step of Barrett's reduction.

A transform of K bits computes modulo 2^K - 1, where a carry out of the top comes back in at the
bottom, and all ones is a second way to write zero.
"""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import kernel
from rsa_kernels.textbook.natural import Limbs, at_least, subtract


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
