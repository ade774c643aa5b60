"""The transform, the product point by point, and the way back.

The way there leaves its points in bit-reversed order, which is how the way back wants them.
"""

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.jit import kernel
from rsa_kernels.textbook.ntt.field import GENERATOR, PRIME, minus, plus, times

Points = NDArray[np.uint64]


class Roots:
    """The roots of unity that each level of a transform of `length` points needs."""

    def __init__(self, length: int) -> None:
        orders = [2 << level for level in range(length.bit_length() - 1)]
        steps = {order // 2: pow(GENERATOR, (PRIME - 1) // order, PRIME) for order in orders}
        self.there = [powers_of(np.uint64(steps[half]), half) for half in reversed(steps)]
        self.back = [powers_of(np.uint64(pow(steps[half], -1, PRIME)), half) for half in steps]
        self.length, self.scale = length, np.uint64(pow(length, -1, PRIME))


@kernel
def powers_of(root: np.uint64, count: int) -> Points:
    powers = np.ones(count, np.uint64)
    for i in range(1, count):
        powers[i] = times(powers[i - 1], root)
    return powers


@kernel
def split_level(x: Points, powers: Points) -> None:
    """One level of the way there, on blocks of 2h points. Start with the largest block.

    `powers` holds the first h powers of a root of unity of order 2h.
    """
    half = len(powers)
    for start in range(0, len(x), 2 * half):
        low, high = x[start : start + half], x[start + half : start + 2 * half]
        for i in range(half):
            a, b = low[i], high[i]
            low[i], high[i] = plus(a, b), times(minus(a, b), powers[i])


@kernel
def merge_level(x: Points, inverse_powers: Points) -> None:
    """Undo `split_level`, but for a factor of two."""
    half = len(inverse_powers)
    for start in range(0, len(x), 2 * half):
        low, high = x[start : start + half], x[start + half : start + 2 * half]
        for i in range(half):
            a, b = low[i], times(high[i], inverse_powers[i])
            low[i], high[i] = plus(a, b), minus(a, b)


@kernel
def add_points(total: Points, x: Points) -> None:
    for i in range(len(total)):
        total[i] = plus(total[i], x[i])


@kernel
def add_product(total: Points, x: Points, y: Points, scale: np.uint64) -> None:
    """total += x·y·scale, point by point."""
    for i in range(len(total)):
        total[i] = plus(total[i], times(times(x[i], y[i]), scale))
