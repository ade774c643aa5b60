"""A description of the work ahead, from which back ends' times are estimated."""

from dataclasses import dataclass


@dataclass(slots=True)
class Job:
    bits: int
    """The length of the modulus; under CRT, of a factor; for a plain product, of an operand."""
    count: int
    exponent_bits: int = 0
    """0 for a product."""
    moduli: int = 1
    """How many different moduli need their constants; 0 for a plain product."""
    one_base: bool = False
