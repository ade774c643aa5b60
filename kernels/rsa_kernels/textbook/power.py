"""Binary exponentiation, Algorithm 2 of Fadhil and Younis, and the same by windows."""

from typing import NamedTuple

import numpy as np

from rsa_kernels.jit import subroutine
from rsa_kernels.textbook.barrett import barrett_multiply
from rsa_kernels.textbook.montgomery import montgomery_multiply
from rsa_kernels.textbook.natural import Limbs, bit, bit_length


class Modulus(NamedTuple):
    """A modulus of k limbs and its constants. With r = 2^(32k), x is worked on as x·r or as x."""

    n: Limbs
    reciprocal: Limbs
    """Montgomery's n', or Barrett's mu."""
    enter: Limbs
    """r² mod n, or 1 mod n: a product with it takes a number to its working form."""
    montgomery: bool


@subroutine
def modular_multiply(out: Limbs, a: Limbs, b: Limbs, modulus: Modulus) -> None:
    """The product of two numbers in working form."""
    if modulus.montgomery:
        montgomery_multiply(out, a, b, modulus.n, modulus.reciprocal)
    else:
        barrett_multiply(out, a, b, modulus.n, modulus.reciprocal)


@subroutine
def binary_power(x: Limbs, a: Limbs, e: Limbs, modulus: Modulus) -> None:
    """x = a^e mod n, from the exponent's top bit down.

    The paper starts the loop at n - 1, where n is the modulus; the exponent's length is meant.
    """
    one, base = np.ones(1, np.uint32), np.empty_like(x)
    modular_multiply(base, a, modulus.enter, modulus)  # Step 3: a' = a·r mod n
    modular_multiply(x, one, modulus.enter, modulus)  # Step 4: x' = 1·r mod n
    for i in range(bit_length(e) - 1, -1, -1):  # Step 5
        modular_multiply(x, x, x, modulus)
        if bit(e, i):
            modular_multiply(x, x, base, modulus)
    modular_multiply(x, x, one, modulus)  # Step 6: x = x' / r mod n


@subroutine
def window_power(x: Limbs, a: Limbs, e: Limbs, window: int, modulus: Modulus) -> None:
    """The same for e in base 2^window: `window` squarings and at most one product for a digit."""
    one, table = np.ones(1, np.uint32), np.empty((1 << window, len(x)), np.uint32)
    modular_multiply(table[1], a, modulus.enter, modulus)
    for d in range(2, len(table)):  # table[d] = a^d
        modular_multiply(table[d], table[d - 1], table[1], modulus)
    modular_multiply(x, one, modulus.enter, modulus)
    digit = 0
    for i in range(bit_length(e) - 1, -1, -1):
        modular_multiply(x, x, x, modulus)
        digit = 2 * digit + bit(e, i)
        if i % window == 0 and digit:  # Bit i is the lowest of its digit.
            modular_multiply(x, x, table[digit], modulus)
            digit = 0
    modular_multiply(x, x, one, modulus)
