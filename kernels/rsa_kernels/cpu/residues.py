"""Modular arithmetic on residues in working form: below 4n, and times R under Montgomery.

R >= 16n, so a product of two is below R·n, and nothing need be subtracted until the very end.
An output may be the same vectors as an input.
"""

from rsa_kernels.cpu.barrett import barrett_reduce
from rsa_kernels.cpu.columns import add_product, multiply_columns, square_columns
from rsa_kernels.cpu.compact import inlined, subroutine
from rsa_kernels.cpu.modulus import Moduli, Modulus, Words
from rsa_kernels.cpu.montgomery import montgomery_reduce
from rsa_kernels.cpu.pairs import pair_up
from rsa_kernels.cpu.simd import (
    Lanes,
    carry_of,
    digit_bits,
    digit_of,
    value_of,
    where_negative,
    zero,
)
from rsa_kernels.cpu.transpose import Items, load_digits, store_digits


@inlined
def reduce(out: Lanes, modulus: Modulus) -> None:
    if modulus.montgomery:
        montgomery_reduce(out, modulus)
    else:
        barrett_reduce(out, modulus)


@inlined
def multiply(out: Lanes, a: Lanes, b: Lanes, modulus: Modulus) -> None:
    multiply_columns(modulus.columns, a, b, modulus.digits, modulus.scratch)
    reduce(out, modulus)


@inlined
def square(out: Lanes, a: Lanes, modulus: Modulus) -> None:
    square_columns(modulus.columns, a, modulus.digits, modulus.scratch)
    reduce(out, modulus)


@subroutine
def load_residue(out: Lanes, rows: Words, picks: Lanes, modulus: Modulus) -> None:
    """out = the working form of the rows that picks[0] names, however wide they are.

    Horner's rule over pieces of L digits: out·radix + piece·enter < (4n + R)·n. picks[1:] is
    scratch for one piece.
    """
    digits, piece = modulus.digits, picks[1:]
    top = (64 * rows.shape[1] - 1) // (digits * digit_bits(out))
    for index in range(top, -1, -1):
        load_digits(piece, rows, picks, index * digits, digits, modulus.scratch)
        multiply_columns(modulus.columns, piece, modulus.enter, digits, modulus.scratch)
        if index < top:
            pair_up(modulus.scratch, modulus.radix, digits)
            add_product(modulus.columns, out, digits, modulus.radix, modulus.scratch, digits)
        reduce(out, modulus)


@subroutine
def store_reduced(out: Words, items: Items, a: Lanes, moduli: Moduli, modulus: Modulus) -> None:
    """The items' rows of `out` = (a mod n) / 2^s, for a below 4n. Overwrites a."""
    difference = modulus.columns
    for _ in range(3):
        borrow = zero(a)
        for i in range(modulus.digits):
            total = value_of(a[i]) - value_of(modulus.n[i]) + borrow
            difference[i], borrow = digit_of(total), carry_of(total)
        for i in range(modulus.digits):
            a[i] = where_negative(borrow, a[i], difference[i])
    store_digits(out, items, a, moduli, modulus.scratch)
