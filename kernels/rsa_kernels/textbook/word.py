"""Exponentiation where the modulus is so small that a product fits in one machine word."""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import kernel, subroutine

Strip = NDArray[np.uint32]
Octets = NDArray[np.uint8]

STRIP = 512
"""Blocks that take each step together, so that no division waits for the one before it."""


@subroutine
def multiply_words(a: Strip, b: Strip, modulus: np.uint32) -> None:
    """a = a · b mod modulus, item by item. Needs a, b < 2^16. b may alias a."""
    for i in range(len(a)):
        a[i] = np.uint32(a[i] * b[i]) % modulus


@kernel
def power_of_words(
    out: Octets, out_width: int, blocks: Octets, width: int, exponent: int, modulus: int
) -> int:
    """out = block^exponent mod modulus for each big-endian block, by square and multiply.

    Needs modulus < 2^16, width ≤ 2 and exponent ≥ 1. Returns the largest result, since one that
    does not fit in out_width bytes is cut.
    """
    count, n, largest, top_bit = len(blocks) // width, np.uint32(modulus), 0, 1
    while top_bit <= exponent >> 1:
        top_bit <<= 1
    bases, results = np.zeros(STRIP, np.uint32), np.zeros(STRIP, np.uint32)
    for start in range(0, count, STRIP):
        length = min(STRIP, count - start)
        for i in range(length):
            at = (start + i) * width
            block = blocks[at] if width == 1 else blocks[at] << 8 | blocks[at + 1]
            bases[i] = results[i] = np.uint32(block) % n
        bit = top_bit >> 1
        while bit:
            multiply_words(results, results, n)
            if exponent & bit:
                multiply_words(results, bases, n)
            bit >>= 1
        for i in range(length):
            largest = max(largest, results[i])
            for byte in range(out_width):
                out[(start + i) * out_width + byte] = results[i] >> 8 * (out_width - 1 - byte)
    return largest
