"""From a student's two kernels to a `powmod`: the conversions on the way in and out."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import gmpy2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from rsa_lab.arithmetic.operations.user_limbs import from_limbs, to_limbs
from rsa_lab.experiments.teaching.tuning import vectors

SPARE_BITS = 2
"""With R > 4n, a product of two numbers below 2n is below 2n, and needs no subtraction."""


@dataclass(frozen=True)
class Layout:
    """One number in an array of k digits, or `lanes` numbers in an array of the shape (k, lanes).

    Digits of up to 32 bits are uint32. The only wider ones are those of vectors.py.
    """

    digit_bits: int
    lanes: int | None = None

    def __post_init__(self) -> None:
        wide = (vectors.DIGIT_BITS, vectors.LANES)
        if not 1 <= self.digit_bits <= 32 and (self.digit_bits, self.lanes) != wide:
            raise ValueError("digit_bits must be from 1 to 32, or DIGIT_BITS with lanes=LANES")
        if self.lanes is not None and self.lanes < 1:
            raise ValueError(f"lanes must be at least 1, not {self.lanes}")

    @property
    def in_vectors(self) -> bool:
        return self.digit_bits > 32

    def array(self, numbers: Sequence[int], k: int) -> NDArray[Any]:
        rows = to_limbs(numbers, limbs=k, limb_bits=self.digit_bits)
        if self.in_vectors:
            return vectors.as_digits(rows.T)
        return rows.T.copy() if self.lanes else rows[0]

    def digits(self, array: NDArray[Any]) -> NDArray[Any]:
        """As integers, with a row for each number."""
        return np.atleast_2d((vectors.values_of(array) if self.in_vectors else array).T)

    def numbers(self, array: NDArray[Any]) -> list[int]:
        return list(from_limbs(self.digits(array), limb_bits=self.digit_bits))  # type: ignore[arg-type]

    def constants(self, modulus: int, k: int) -> tuple[NDArray[Any], Any]:
        """n and n', which all lanes share. For vectors they are repeated in every lane."""
        n_prime = -pow(modulus, -1, 1 << self.digit_bits) % (1 << self.digit_bits)
        if self.in_vectors:
            return self.array([modulus] * vectors.LANES, k), self.array(
                [n_prime] * vectors.LANES, 1
            )
        return Layout(self.digit_bits).array([modulus], k), n_prime


@dataclass(frozen=True)
class Rung:
    """An exponentiation, called as (bases, exponent, modulus), made of two kernels.

    `product(out, a, b, n, n_prime)` is Montgomery's, on arrays as Layout describes them.
    `power(product, result, table, digits, width, n, n_prime)` gets 1 in result and in table[0], the
    base in table[1], and the exponent in digits of `width` bits, the highest first.
    """

    product: Callable[..., Any]
    power: Callable[..., Any]
    _: KW_ONLY
    digit_bits: int
    width: int = 5
    lanes: int | None = None

    def __call__(self, bases: Sequence[int], exponent: int, modulus: int) -> list[int]:
        layout, lanes, width = Layout(self.digit_bits, self.lanes), self.lanes or 1, self.width
        k = -(-(modulus.bit_length() + SPARE_BITS) // self.digit_bits)
        r = gmpy2.mpz(1) << k * self.digit_bits
        one, r_inverse = layout.array([r % modulus] * lanes, k), gmpy2.invert(r, modulus)
        places = reversed(range(0, exponent.bit_length(), width))
        digits = np.array([exponent >> at & (1 << width) - 1 for at in places], np.int64)
        n, n_prime = layout.constants(modulus, k)
        n, table = _aligned(n), _aligned(np.array([one] * (1 << width)))
        powers = []
        for start in range(0, len(bases), lanes):
            some = [base * r % modulus for base in bases[start : start + lanes]]
            table[0], table[1] = one, layout.array(some + [0] * (lanes - len(some)), k)
            self.power(self.product, result := _aligned(one), table, digits, width, n, n_prime)
            powers += layout.numbers(result)[: len(some)]
        return [int(power * r_inverse % modulus) for power in powers]


@njit  # type: ignore[untyped-decorator]
def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Numba starts an array at a multiple of 32 bytes, which suits vectors. NumPy may not."""
    return array.copy()
