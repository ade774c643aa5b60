"""What the lesson on tuning builds on: a rung of its ladder, and vector instructions."""

from rsa_lab.experiments.teaching.tuning.rungs import Rung
from rsa_lab.experiments.teaching.tuning.vectors import (
    DIGIT_BITS,
    LANES,
    carry_of,
    digit_of,
    load,
    product_halves,
    store,
    zero,
)

__all__ = [
    "DIGIT_BITS",
    "LANES",
    "Rung",
    "carry_of",
    "digit_of",
    "load",
    "product_halves",
    "store",
    "zero",
]
