"""How a number is dealt out to threads, and how an exponent is cut into windows."""

from functools import reduce
from operator import or_
from typing import NamedTuple

from rsa_lab.arithmetic.limbs import LIMB_BITS, limb_count

WARP = 32
MAX_WINDOW = 6


class Shape(NamedTuple):
    """A group of `threads`, with `limbs` limbs each. Kernels are compiled for `limbs` alone."""

    threads: int
    limbs: int

    @property
    def width(self) -> int:
        """The limbs of the whole number."""
        return self.threads * self.limbs

    def __str__(self) -> str:
        return f"{self.threads}x{self.limbs}"


SHAPES = tuple(Shape(1 << power, limbs) for power in range(6) for limbs in (8, 12, 16))


def shapes_for(bits: int) -> list[Shape]:
    """The one or two narrowest shapes that hold `bits` bits, that with more threads first."""
    width = row_limbs(bits)
    return sorted((shape for shape in SHAPES if shape.width == width), reverse=True)


def row_limbs(bits: int) -> int:
    """The limbs of a row on the card: padded to a shape's width, where one is wide enough."""
    widths = (shape.width for shape in SHAPES if shape.width * LIMB_BITS >= bits)
    return min(widths, default=limb_count(bits))


def best_shape(bits: int, count: int, reduction: str, multiprocessors: int) -> Shape:
    """Long runs of limbs waste the least, but a batch that leaves the card idle needs threads.

    A multiprocessor has four schedulers, and each needs two warps to stay busy. Barrett's
    rounds have half the multiplies of Montgomery's, too few to be worth a short run of limbs.
    """
    shapes = shapes_for(bits)
    fills_card = count * shapes[-1].threads >= multiprocessors * 8 * WARP
    return shapes[-1] if fills_card or reduction == "barrett" else shapes[0]


def power_products(exponent_mask: int, window: int) -> int:
    """The products of a fixed-window exponentiation, given the OR of a batch's exponents.

    The top digit is a plain load, and the kernel skips a digit that is zero throughout a warp.
    """
    lower_digits = max(0, exponent_mask.bit_length() - 1) // window
    lowest_bits = ((1 << window * lower_digits) - 1) // ((1 << window) - 1)
    nonzero = reduce(or_, (exponent_mask >> shift for shift in range(window))) & lowest_bits
    return (1 << window) - 2 + window * lower_digits + nonzero.bit_count()


def best_window(exponent_mask: int) -> int:
    return min(range(1, MAX_WINDOW + 1), key=lambda window: power_products(exponent_mask, window))
