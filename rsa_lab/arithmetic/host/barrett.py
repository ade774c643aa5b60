"""The sizes and the constant of Barrett's reduction, for every back end with a transform."""

from collections.abc import Sequence

import gmpy2

from rsa_lab.arithmetic.job import MAX_PRODUCT_BITS
from rsa_lab.arithmetic.limbs import LIMB_BITS


class BarrettLayout:
    """Which limbs go where in reducing by one modulus d of L limbs.

    In base β = 2^32 it reduces any t < β^(2L+1), which leaves room for sums of 2^32 products.
    With μ = floor(β^(2L+2) / d), the quotient is estimated as floor(t / β^(L-2))·μ / β^(L+4).
    Each of the two floors takes less than 1/β from that, so its integer part q is right or, rarely,
    one short, and t - q·d < 2d. Hence only the low end of q·d is needed.
    """

    def __init__(self, modulus: int) -> None:
        self.modulus = modulus
        self.limbs = limbs = -(-modulus.bit_length() // LIMB_BITS)
        self.longest = 2 * limbs + 1
        """The limbs of t."""
        self.leading = slice(max(0, limbs - 2), self.longest)
        """The limbs of t that are multiplied by μ: at most L + 3, as μ has at most L + 4."""
        start = 2 * limbs + 2 - self.leading.start
        self.quotient = slice(start, start + limbs + 2)
        """The limbs of that product that are q."""

    def reciprocal(self) -> int:
        """μ."""
        return int((gmpy2.mpz(1) << LIMB_BITS * (self.longest + 1)) // self.modulus)

    def pieces(self, limbs: int) -> list[slice]:
        """A number of any length from the top: one t, then limbs to put below each remainder."""
        step = self.limbs + 1
        rest = max(0, limbs - self.longest)
        lower = [slice(max(0, stop - step), stop) for stop in range(rest, 0, -step)]
        return [slice(rest, limbs), *lower]


def layouts_of(moduli: Sequence[int]) -> list[BarrettLayout]:
    """A layout for each modulus, or ValueError if one is past the limit."""
    if (bits := max(moduli).bit_length()) > MAX_PRODUCT_BITS:
        raise ValueError(f"a modulus has {bits:,} bits; the limit is {MAX_PRODUCT_BITS:,}")
    return [BarrettLayout(modulus) for modulus in moduli]
