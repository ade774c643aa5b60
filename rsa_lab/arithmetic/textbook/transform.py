"""The paper's transform: 16-bit digits modulo 2^64 - 2^32 + 1, and a power of two of them."""

import numpy as np

from rsa_kernels.textbook.ntt.product import backward, digits_of, forward, multiply, number_of
from rsa_kernels.textbook.ntt.transform import Points, Roots, add_points, add_product
from rsa_lab.arithmetic.host.transform import Limbs, Transform
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Choices

DIGIT_BITS = 16


class TextbookTransform(Transform[Points, list[Points]]):
    """One product runs on one thread."""

    seconds_per_bit = 5e-9
    wraps = False

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self._roots = Roots(bits // DIGIT_BITS)

    @staticmethod
    def rounded_up(bits: int) -> int:
        return max(64, 1 << (bits - 1).bit_length())

    @staticmethod
    def most_terms(bits: int) -> int:
        """A coefficient is below terms·digits·2^32; within 2^62, it suits P and the carries."""
        return (1 << 62 - 2 * DIGIT_BITS) // (bits // DIGIT_BITS + 1)

    def multiply(self, a: Limbs, b: Limbs, threads: int) -> Limbs:
        return multiply(a, b, self._roots)

    def keep(self, number: Limbs, threads: int) -> Points:
        return forward(digits_of(number, self._roots.length), self._roots)

    def times_kept(self, number: Limbs, kept: Points, threads: int) -> Limbs:
        product = np.zeros_like(kept)
        add_product(product, self.keep(number, threads), kept, self._roots.scale)
        return number_of(backward(product, self._roots))

    def prepare(self, rows: Rows, threads: int) -> list[Points]:
        return self.each(lambda i, inner: self.keep(rows[i], inner), len(rows), self.bits, threads)

    def sums_of_products(
        self, left: list[Points], right: list[Points], chosen: Choices, threads: int
    ) -> list[Limbs]:
        def one_sum(k: int, _: int) -> Limbs:
            total = np.zeros(self._roots.length, np.uint64)
            for a in np.flatnonzero(chosen[k].any(axis=1)):
                inner = np.zeros_like(total)
                for b in np.flatnonzero(chosen[k, a]):
                    add_points(inner, right[b])
                add_product(total, left[a], inner, self._roots.scale)
            return number_of(backward(total, self._roots))

        return self.each(one_sum, len(chosen), self.bits, threads)
