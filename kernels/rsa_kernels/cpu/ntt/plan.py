"""The primes, the lengths that they allow, and how large a sum may grow. No Numba is needed."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float64]
"""Rows of eight doubles. Those of `empty_vectors` are aligned to 64 bytes, which is only faster."""
Octets = NDArray[np.uint8]
"""A number, least significant byte first."""

PRIMES = (796127184027649, 796119030300673, 796112235528193, 796098645983233)
"""Just under 2^49.5, and each is 1 modulo 81·2^24."""
NON_RESIDUES = (7, 5, 7, 5)
"""Modulo its prime, each is neither a square nor a cube."""
PRODUCT = math.prod(PRIMES)
RECIPROCALS = tuple(math.ldexp((2**102 + p // 2) // p, -102) for p in PRIMES)
"""The doubles nearest to 1/p. They are rounded in integers, whatever the floating-point mode."""

DIGIT_BYTES = 11
DIGIT_BITS = 8 * DIGIT_BYTES
HALF_BITS = DIGIT_BITS // 2
LANES = 8


class Shape(NamedTuple):
    """A transform of 2·2^levels·odd digits."""

    levels: int
    odd: int

    @property
    def vectors(self) -> int:
        return self.odd << self.levels


@lru_cache
def shape_for(bits: int) -> Shape:
    """The shortest transform of at least `bits` bits. It is never a third too long."""
    needed = -(-bits // (2 * DIGIT_BITS))
    shapes = (Shape(max(3, (-(-needed // odd) - 1).bit_length()), odd) for odd in (1, 3, 9, 27))
    return min(shapes, key=lambda shape: shape.vectors)


def most_terms(bits: int) -> int:
    """How many products of `bits`-bit numbers may be added before the way back.

    Digits are balanced, |digit| ≤ B/2, so a coefficient of the sum is at most terms·digits·B²/4.
    `recombine` needs that to be below 0.499 of the product of the primes.
    """
    digits = bits // DIGIT_BITS + 1
    return 499 * PRODUCT // (1000 * digits << 2 * DIGIT_BITS - 2)


def roots_of_unity(order: int, exponent: int = 1) -> list[int]:
    """A primitive root of unity of that order, raised to `exponent`, modulo each prime."""
    pairs = zip(NON_RESIDUES, PRIMES, strict=True)
    return [pow(g, (p - 1) // order * exponent, p) for g, p in pairs]


def as_lanes(low: list[int], high: list[int] | None = None) -> tuple[float, ...]:
    """The residues of each half of a vector, centred. One list serves for both."""
    pairs = zip(low + (high or low), PRIMES * 2, strict=True)
    return tuple(float((x + p // 2) % p - p // 2) for x, p in pairs)


def empty_vectors(*shape: int) -> Vectors:
    count = math.prod(shape) * LANES
    memory = np.empty(count + LANES)
    start = -memory.ctypes.data // 8 % LANES
    return memory[start : start + count].reshape(*shape, LANES)
