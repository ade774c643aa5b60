"""The paper's transform: 16-bit digits modulo 2^64 - 2^32 + 1, and a power of two of them."""

import numpy as np

from rsa_kernels.textbook.ntt.carries import add_around, resolve_carries
from rsa_kernels.textbook.ntt.field import GENERATOR, PRIME
from rsa_kernels.textbook.ntt.transform import (
    Points,
    add_points,
    add_product,
    fill_powers,
    merge_level,
    split_level,
)
from rsa_lab.arithmetic.huge.transform import Limbs, Transform
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Choices

DIGIT_BITS = 16


class TextbookTransform(Transform):
    """One product runs on one thread."""

    seconds_per_bit = 5e-9
    wraps = False

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self._length = length = bits // DIGIT_BITS
        self._scale = np.uint64(pow(length, -1, PRIME))
        orders = [2 << level for level in range(length.bit_length() - 1)]
        self._there = [_half_of_the_roots(order, 1) for order in reversed(orders)]
        self._back = [_half_of_the_roots(order, -1) for order in orders]

    @staticmethod
    def rounded_up(bits: int) -> int:
        return max(64, 1 << (bits - 1).bit_length())

    @staticmethod
    def most_terms(bits: int) -> int:
        """A coefficient is below terms·digits·2^32; within 2^62, it suits P and the carries."""
        return (1 << 62 - 2 * DIGIT_BITS) // (bits // DIGIT_BITS + 1)

    def keep(self, number: Limbs, threads: int) -> Points:
        points, digits = np.zeros(self._length, np.uint64), number.view(np.uint16)[: self._length]
        points[: len(digits)] = digits
        for powers in self._there:
            split_level(points, powers)
        return points

    def times_kept(self, number: Limbs, kept: Points, threads: int) -> Limbs:
        product = np.zeros_like(kept)
        add_product(product, self.keep(number, threads), kept, self._scale)
        return self._number(product)

    def prepare(self, rows: Rows, threads: int) -> list[Points]:
        return self.each(lambda i, inner: self.keep(rows[i], inner), len(rows), self.bits, threads)

    def sums_of_products(
        self, left: list[Points], right: list[Points], chosen: Choices, threads: int
    ) -> list[Limbs]:
        def one_sum(k: int, _: int) -> Limbs:
            total = np.zeros(self._length, np.uint64)
            for a in np.flatnonzero(chosen[k].any(axis=1)):
                inner = np.zeros_like(total)
                for b in np.flatnonzero(chosen[k, a]):
                    add_points(inner, right[b])
                add_product(total, left[a], inner, self._scale)
            return self._number(total)

        return self.each(one_sum, len(chosen), self.bits, threads)

    def _number(self, points: Points) -> Limbs:
        for powers in self._back:
            merge_level(points, powers)
        digits = np.empty(self._length, np.uint16)
        add_around(digits.view(np.uint8), 0, resolve_carries(digits, points))
        return digits.view(np.uint32)


def _half_of_the_roots(order: int, sign: int) -> Points:
    powers = np.empty(order // 2, np.uint64)
    fill_powers(powers, np.uint64(pow(GENERATOR, sign * (PRIME - 1) // order, PRIME)))
    return powers
