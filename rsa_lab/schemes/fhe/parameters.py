"""The scheme's sizes. The letters are Gentry and Halevi's."""

import math

DIMENSIONS = (64, 128, 256, 512, 1024, 2048)
"""n, the degree of the ring's polynomial x^n + 1."""
COEFFICIENT_BITS = 380
"""t, the length of each coefficient of the secret polynomial."""
BLOCKS = 15
"""s, the number of shares that the squashed secret is split into."""
POSITIONS = 512
"""S, the number of candidates in a block, of which one is the share."""
SELECTORS = 46
"""The encrypted bits of a block. Two are ones, and that pair names the share's position."""
PRECISION = 4
"""The fractional bits that Recrypt keeps of each share."""
NOISE_TERMS = 16
"""The non-zero entries of a noise vector."""


def ratio_bits(dimension: int) -> int:
    """log2 of R, the ratio between one candidate of a block and the next."""
    return {1024: 51, 2048: 102}.get(dimension, 26)


def determinant_bits(dimension: int) -> int:
    """A little more than the length of d."""
    return dimension * (COEFFICIENT_BITS + 5)


def dimension_of(bits: int) -> int:
    """The dimension whose d is about that long."""
    return 1 << round(math.log2(max(bits / COEFFICIENT_BITS, 1)))
