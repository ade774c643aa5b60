"""Exponentiation where the modulus is so small that a product fits in one machine word."""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import kernel


@kernel
def power_of_words(
    out: NDArray[np.uint8],
    out_width: int,
    blocks: NDArray[np.uint8],
    width: int,
    exponent: int,
    modulus: int,
) -> int:
    """out = block^exponent mod modulus, for each big-endian block; returns the largest result.

    Needs modulus < 2^16 and width ≤ 2, so that every product is below 2^32, and exponent ≥ 1.
    A result that does not fit in out_width bytes is cut.
    """
    n, largest, top_bit = np.uint32(modulus), np.uint32(0), 1
    while top_bit <= exponent >> 1:
        top_bit <<= 1
    for index in range(len(blocks) // width):
        base = np.uint32(0)
        for byte in range(width):
            base = np.uint32(base << 8 | blocks[index * width + byte])
        result, bit = np.uint32(base % n), top_bit >> 1
        while bit:
            result = np.uint32(np.uint32(result * result) % n)
            if exponent & bit:
                result = np.uint32(np.uint32(result * base) % n)
            bit >>= 1
        largest = max(largest, result)
        for byte in range(out_width):
            out[index * out_width + byte] = result >> 8 * (out_width - 1 - byte)
    return int(largest)
