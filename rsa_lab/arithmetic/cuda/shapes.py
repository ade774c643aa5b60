"""How a number is dealt out to threads, and how an exponent is cut into windows."""

from typing import NamedTuple

from rsa_lab.arithmetic.limbs import LIMB_BITS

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
    width = min(shape.width for shape in SHAPES if shape.width * LIMB_BITS >= bits)
    return sorted((shape for shape in SHAPES if shape.width == width), reverse=True)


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
    bits = f"{exponent_mask:b}"
    lower_digits = range(len(bits), window, -window)
    multiplications = sum("1" in bits[end - window : end] for end in lower_digits)
    return (1 << window) - 2 + window * len(lower_digits) + multiplications


def best_window(exponent_mask: int) -> int:
    return min(range(1, MAX_WINDOW + 1), key=lambda window: power_products(exponent_mask, window))
