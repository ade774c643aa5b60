"""A description of the work ahead, from which each method estimates its time."""

from typing import Literal, NamedTuple

from rsa_lab.arithmetic.primitives import Primitive, Product

Reduction = Literal["auto", "montgomery", "barrett"]

MAX_POWER_BITS = 16_384
"""The longest modulus that our exponentiation kernels take."""

MAX_WINDOW_BITS = 8
"""The widest window that a caller may ask for."""

MAX_PRODUCT_BITS = 1 << 27
"""The longest operand of a product, plain or modular."""


class Job(NamedTuple):
    primitive: type[Primitive]
    bits: int
    """The length of the modulus, or of a plain product's factors."""
    items: int
    exponent_bits: int = 0
    moduli: int = 1
    """How many moduli the ring has."""
    reduction: Reduction = "auto"
    resident: bool = False
    """Whether operands and result stay in the ring, so that nothing is converted."""
    recurs: bool = False
    """Whether those operands have been through many such jobs, so that more may be expected."""
    factor_share: float = 1.0
    """In a modular product, the length of the factors over that of the modulus."""
    remembered: bool = False
    """Whether a recent call had these moduli. Then their set-up is paid, or worth paying."""
    earlier_items: int = 0
    """In the powers of one base, how many exponents that base has had in recent calls."""
    secret: bool = False
    """Whether the exponents must not show in the time taken, but for their length."""

    @property
    def new_moduli(self) -> int:
        return 0 if self.remembered else self.moduli

    @classmethod
    def of_products(cls, a_bits: int, b_bits: int, items: int) -> "Job":
        """A long factor times a shorter one is like several products of the shorter length."""
        short, long = (a_bits, b_bits) if a_bits < b_bits else (b_bits, a_bits)
        return cls(Product, short, items * (long // max(short, MAX_POWER_BITS) or 1), 0, 0)
