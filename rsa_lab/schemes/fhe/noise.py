"""The public estimate of a ciphertext's noise. docs/fhe.md has the measurements behind it.

A ciphertext is a(r) mod d for a small polynomial a, and the gates add and multiply those
polynomials modulo x^n + 1. Call the largest |a(z)|, over the complex roots z of x^n + 1, the size
of a. The size of a sum or a product is at most the sum or the product of the sizes, whether or not
the operands are independent. So a gate's own formula, applied to bounds on the sizes of its
operands, bounds the size of its result.

The noise [c·w] / d is a coefficient of a / v, so it is at most the size times the mean of 1/|v(z)|.
"""

import math

from rsa_lab.schemes.fhe.parameters import COEFFICIENT_BITS, NOISE_TERMS, PRECISION

RECRYPT_HEADROOM = PRECISION + 1
"""Recrypt's 15 terms are each rounded by up to 1/32, which leaves 1/32 of d for the noise."""
_ROOM = COEFFICIENT_BITS - 7
"""The mean of 1/|v(z)| is below 2^-_ROOM: some 7 bits below, for a typical key of dimension 64."""

PLAIN = 1.0
"""The size of a plain operand. It is the same for 0, so that an estimate tells nothing of bits."""
FRESH = 1.0 + 2 * NOISE_TERMS
"""The size of bit + 2·u."""
RECRYPTED = 2.0**183
"""Measured, since the formula's bound on Recrypt's own circuit would leave no room for an AND.

A rare result is a few bits larger at one root, which the slack in _ROOM covers.
"""
WORN = 2.0 ** (_ROOM - RECRYPT_HEADROOM)
"""The largest size that Recrypt takes. No gate gives more."""


def least_headroom(size: float) -> float:
    return _ROOM - math.log2(size)
