"""The parts of one exponentiation that separate threads can run."""

from collections.abc import Callable

from rsa_kernels.jit import kernel
from rsa_kernels.textbook.batches import Moduli, modulus_of
from rsa_kernels.textbook.natural import Limbs, Rows, bit
from rsa_kernels.textbook.power import modular_multiply

GmpOperation = Callable[[int, int, int], None]
"""A function of GMP such as mpz_mul. It takes the addresses of its result and two operands."""


@kernel
def multiply_repeatedly(
    x: int, a: int, n: int, count: int, multiply: GmpOperation, reduce: GmpOperation
) -> None:
    """x = x · a^count mod n, by `count` products: a thread's share in Ayub et al.'s program.

    Theirs is a compiled loop around GMP, as this is. x, a and n are addresses of GMP's integers.
    """
    for _ in range(count):
        multiply(x, x, a)
        reduce(x, x, n)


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
