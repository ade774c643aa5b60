"""A description of the work ahead, from which each method estimates its time."""

from typing import Literal, NamedTuple

Reduction = Literal["auto", "montgomery", "barrett"]

MAX_POWER_BITS = 16_384
"""The longest modulus that our exponentiation kernels take."""

MAX_PRODUCT_BITS = 1 << 27
"""The longest operand of a product, plain or modular."""


class Job(NamedTuple):
    operation: str
    """The name of one of a ring's operations, or "product" for plain products of integers."""
    bits: int
    """The length of the modulus, or of a plain product's factors."""
    items: int
    exponent_bits: int = 0
    moduli: int = 1
    """How many different moduli need their constants."""
    reduction: Reduction = "auto"
    resident: bool = False
    """Whether operands and result stay in the ring, so that nothing is converted."""
    factor_share: float = 1.0
    """In a modular product, the length of the factors over that of the modulus."""

    @classmethod
    def of_products(cls, a_bits: int, b_bits: int, items: int) -> "Job":
        """A long factor times a shorter one is like several products of the shorter length."""
        short, long = (a_bits, b_bits) if a_bits < b_bits else (b_bits, a_bits)
        return cls("product", short, items * (long // max(short, MAX_POWER_BITS) or 1), 0, 0)
