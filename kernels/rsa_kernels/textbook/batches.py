"""Loops over items `start` to `stop` of a batch. An operand with fewer rows repeats."""

from typing import NamedTuple

import numpy as np

from rsa_kernels.jit import kernel, subroutine
from rsa_kernels.textbook.natural import Rows, copy
from rsa_kernels.textbook.power import Modulus, binary_power, modular_multiply, window_power
from rsa_kernels.textbook.sums import add_modulo


class Moduli(NamedTuple):
    """The fields of Modulus with a row for each modulus, and 2^(32k) in working form."""

    n: Rows
    reciprocal: Rows
    enter: Rows
    radix: Rows
    montgomery: bool


@subroutine
def modulus_of(moduli: Moduli, item: int) -> Modulus:
    row = item % len(moduli.n)
    return Modulus(moduli.n[row], moduli.reciprocal[row], moduli.enter[row], moduli.montgomery)


@kernel
def power_rows(
    out: Rows, a: Rows, e: Rows, window: int, moduli: Moduli, start: int, stop: int
) -> None:
    for i in range(start, stop):
        if window == 1:
            binary_power(out[i], a[i], e[i % len(e)], modulus_of(moduli, i))
        else:
            window_power(out[i], a[i], e[i % len(e)], window, modulus_of(moduli, i))


@kernel
def multiply_rows(out: Rows, a: Rows, b: Rows, moduli: Moduli, start: int, stop: int) -> None:
    for i in range(start, stop):
        modulus = modulus_of(moduli, i)
        modular_multiply(out[i], a[i], b[i % len(b)], modulus)
        if modulus.montgomery:  # That left a·b / r.
            modular_multiply(out[i], out[i], modulus.enter, modulus)


@kernel
def reduce_rows(out: Rows, a: Rows, moduli: Moduli, start: int, stop: int) -> None:
    """out = a mod n for rows of any width, by Horner's rule over pieces of k limbs."""
    k = out.shape[1]
    piece, one = np.empty(k, np.uint32), np.ones(1, np.uint32)
    for i in range(start, stop):
        total, modulus = out[i], modulus_of(moduli, i)
        total[:] = 0
        for low in range((a.shape[1] - 1) // k * k, -1, -k):
            modular_multiply(total, total, moduli.radix[i % len(moduli.n)], modulus)
            copy(piece, a[i, low:])
            modular_multiply(piece, piece, modulus.enter, modulus)
            add_modulo(total, piece, modulus.n)
        modular_multiply(total, total, one, modulus)
