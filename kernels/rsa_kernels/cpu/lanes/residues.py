"""Modular arithmetic on residues in working form: below 4n, and times R under Montgomery.

R >= 16n, so a product of two is below R·n, and nothing need be subtracted until the very end.
An output may be the same vectors as an input.
"""

from rsa_kernels.cpu.lanes.modulus import LaneModulus, PackedModuli, Words
from rsa_kernels.cpu.lanes.transpose import Items, load_digits, store_digits
from rsa_kernels.cpu.machine.calls import call_routine
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    Vector,
    digit_bits,
    digit_of,
    summed,
    value_of,
    zero,
)


@compact_inlined
def multiply(out: Lanes, a: Lanes, b: Lanes, modulus: LaneModulus) -> None:
    """By whichever of routines.py the ring chose. It is enough that a·b < R·n."""
    call_routine(modulus.routine, out, a, b, modulus.n, modulus.digits)


@compact_inlined
def square(out: Lanes, a: Lanes, modulus: LaneModulus) -> None:
    multiply(out, a, a, modulus)


@compact_inlined
def add(out: Lanes, a: Lanes, b: Lanes, digits: int) -> None:
    """out = a + b, which must be below R, and is not reduced."""
    carry = zero(out)
    for i in range(digits):
        total = value_of(a[i]) + value_of(b[i]) + carry
        out[i], carry = digit_of(total), total >> digit_bits(out)


@compact_inlined
def masked_choice(mask: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`then` in the lanes where `mask` is -1, and `otherwise` where it is 0.

    LLVM would make a masked store of a true choice, and that is slow and may skip its access.
    """
    return otherwise ^ (then ^ otherwise) & mask


@compact_subroutine
def halve_bound(a: Lanes, shift: int, modulus: LaneModulus) -> None:
    """From below 2m to below m = n·2^shift, by taking m away in the lanes that can spare it.

    Each carry is lifted by 8, which keeps the totals positive while shift <= 2.
    """
    difference, carry = modulus.columns, zero(a) + 8
    for i in range(modulus.digits):
        total = value_of(a[i]) - (value_of(modulus.n[i]) << shift) + ((8 << digit_bits(a)) - 8)
        total = summed(total) + carry
        difference[i], carry = digit_of(total), total >> digit_bits(a)
    for i in range(modulus.digits):
        a[i] = masked_choice(carry - 8, a[i], difference[i])


@compact_subroutine
def load_residue(out: Lanes, rows: Words, picks: Lanes, modulus: LaneModulus) -> None:
    """out = the working form of the rows that picks[0] names, however wide they are.

    Horner's rule, from the top L digits down over pieces of L - 1. A piece and a residue add up to
    less than R, and any such number may be multiplied by a constant below n.
    """
    digits, piece = modulus.digits, modulus.piece
    lower = max(0, (64 * rows.shape[1] - 1) // digit_bits(out) - 1) // (digits - 1)
    load_digits(piece, rows, picks, lower * (digits - 1), digits, modulus.scratch)
    for index in range(lower - 1, -1, -1):
        multiply(out, piece, modulus.radix, modulus)
        load_digits(piece, rows, picks, index * (digits - 1), digits - 1, modulus.scratch)
        piece[digits - 1] = 0
        add(piece, piece, out, digits)
    multiply(out, piece, modulus.enter, modulus)


@compact_inlined
def store_reduced(
    out: Words, items: Items, a: Lanes, moduli: PackedModuli, modulus: LaneModulus
) -> None:
    """The items' rows of `out` = (a mod n) / 2^s, for a below 4n. Overwrites a."""
    halve_bound(a, 1, modulus)
    halve_bound(a, 0, modulus)
    store_digits(out, items, a, moduli, modulus.scratch)
