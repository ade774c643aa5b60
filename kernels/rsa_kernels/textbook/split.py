"""The parts of one exponentiation that separate threads can run. Each uses the first modulus."""

import numpy as np

from rsa_kernels.jit import kernel
from rsa_kernels.textbook.batches import Moduli, modulus_of
from rsa_kernels.textbook.natural import Limbs, Rows, bit
from rsa_kernels.textbook.power import modular_multiply


@kernel
def multiply_repeatedly(x: Limbs, a: Limbs, count: int, moduli: Moduli) -> None:
    """x = x · a^count mod n, by `count` products: a thread's share in Ayub et al.'s program.

    A plain number times one in working form is a plain number, so x is never converted.
    """
    modulus, base = modulus_of(moduli, 0), np.empty_like(x)
    modular_multiply(base, a, modulus.enter, modulus)
    for _ in range(count):
        modular_multiply(x, x, base, modulus)


@kernel
def fill_squares(squares: Rows, a: Limbs, moduli: Moduli, start: int, stop: int) -> None:
    """squares[i] = a^(2^i) mod n in working form, for i in [start, stop). Needs row start - 1."""
    modulus = modulus_of(moduli, 0)
    for i in range(start, stop):
        if i == 0:
            modular_multiply(squares[0], a, modulus.enter, modulus)
        else:
            modular_multiply(squares[i], squares[i - 1], squares[i - 1], modulus)


@kernel
def multiply_squares(
    x: Limbs, squares: Rows, e: Limbs, moduli: Moduli, start: int, stop: int
) -> None:
    """Multiply the plain number x by squares[i] for each set bit i of e in [start, stop).

    With fill_squares this is the right-to-left binary method, Algorithm 2 of Liu et al. No square
    depends on a product, so the two loops can run side by side.
    """
    modulus = modulus_of(moduli, 0)
    for i in range(start, stop):
        if bit(e, i):
            modular_multiply(x, x, squares[i], modulus)
