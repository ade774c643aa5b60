"""Exponentiation: sliding windows where all lanes share an exponent, fixed windows otherwise."""

import numpy as np

from rsa_kernels.cpu.columns import clear, copy
from rsa_kernels.cpu.modulus import Moduli, Modulus, Words
from rsa_kernels.cpu.residues import load_residue, multiply, square, store_reduced
from rsa_kernels.cpu.simd import Lanes, digit_of, lane_count, lanes_of, where_negative
from rsa_kernels.cpu.transpose import (
    items_of,
    lay_out_modulus,
    load_modulus,
    modulus_vectors,
    pick_rows,
)
from rsa_kernels.cpu.unit import Workspace
from rsa_kernels.jit import inlined, kernel, subroutine


@inlined
def exponent_bits(exponents: Words, row: int, low: int, count: int) -> int:
    """Bits low to low + count - 1 of one exponent."""
    value = 0
    for bit in range(min(low + count, 64 * exponents.shape[1]) - 1, low - 1, -1):
        value = 2 * value + (np.int64(exponents[row, bit >> 6]) >> (bit & 63) & 1)
    return value


@subroutine
def slide_windows(
    x: Lanes, exponents: Words, row: int, bits: int, window: int, table: Lanes, modulus: Modulus
) -> None:
    """x = x^e for one exponent whose top bit is bit `bits` - 1 or lower, and which is not zero.

    Each window starts and ends on a 1, so the table holds only x, x³, ..., x^(2^(window+1) - 1).
    """
    digits = modulus.digits
    copy(table, x, digits)
    if window:
        square(x, x, modulus)
    for entry in range(1, 1 << window):
        multiply(table[entry * digits :], table[(entry - 1) * digits :], x, modulus)

    started = False
    while bits > 0:
        length, value = 1, exponent_bits(exponents, row, bits - 1, 1)
        if value:
            length = min(window + 1, bits)
            value = exponent_bits(exponents, row, bits - length, length)
            while value % 2 == 0:
                length, value = length - 1, value // 2
        if started:
            for _ in range(length):
                square(x, x, modulus)
            if value:
                multiply(x, x, table[value // 2 * digits :], modulus)
        elif value:
            copy(x, table[value // 2 * digits :], digits)
            started = True
        bits -= length


@subroutine
def look_up(out: Lanes, table: Lanes, entries: Lanes, digits: int) -> None:
    """out = table entry number entries[0], which each lane chooses for itself."""
    for lane in range(lane_count(out)):
        entry = entries[0, lane]
        source = table[entry * digits :]
        same = (entries[0] ^ entry) - 1  # Negative in the lanes that want this entry.
        for i in range(digits):
            out[i] = where_negative(same, source[i], out[i])


@subroutine
def fix_windows(
    x: Lanes, exponents: Words, picks: Lanes, bits: int, window: int, table: Lanes, modulus: Modulus
) -> None:
    """x = x^e for the exponents that picks[0] names, of at most `bits` bits.

    The table holds 1, x, ..., x^(2^window - 1). picks[1:] is scratch for L + 1 vectors.
    """
    digits, entries, factor = modulus.digits, picks[1:], picks[2:]
    clear(factor, digits)
    factor[0] = digit_of(factor[0] + 1)
    multiply(table, factor, modulus.enter, modulus)
    copy(table[digits:], x, digits)
    for entry in range(2, 1 << window):
        if entry % 2 == 0:
            square(table[entry * digits :], table[entry // 2 * digits :], modulus)
        else:
            multiply(table[entry * digits :], table[(entry - 1) * digits :], x, modulus)

    top = max(bits - 1, 0) // window
    for position in range(top, -1, -1):
        for lane in range(lane_count(x)):
            entries[0, lane] = exponent_bits(exponents, picks[0, lane], position * window, window)
        if position == top:
            look_up(x, table, entries, digits)
            continue
        look_up(factor, table, entries, digits)
        for _ in range(window):
            square(x, x, modulus)
        multiply(x, x, factor, modulus)


@subroutine
def longest_exponent(exponents: Words, picks: Lanes) -> int:
    """The bit length of the longest of the exponents that picks[0] names."""
    bits = 0
    for lane in range(lane_count(picks)):
        row, word = picks[0, lane], exponents.shape[1] - 1
        while word > 0 and exponents[row, word] == 0:
            word -= 1
        length = 64 * word + 64
        while length > bits and exponent_bits(exponents, row, length - 1, 1) == 0:
            length -= 1
        bits = max(bits, length)
    return bits


def power_vectors(digits: int, window: int) -> int:
    """The workspace that power_rows takes."""
    return modulus_vectors(digits) + (2 + (1 << max(window, 1))) * digits + 2


@kernel
def power_rows(
    out: Words,
    bases: Words,
    exponents: Words,
    moduli: Moduli,
    window: int,
    period: int,
    start: int,
    stop: int,
    workspace: Workspace,
) -> None:
    """out[i] = bases[i]^exponents[i] mod n[i], for the items in vectors `start` to `stop`.

    Bases may be of any width. Tables have 2^window entries. `period` is a common multiple of the
    numbers of moduli and of exponents.
    """
    modulus, x = lay_out_modulus(lanes_of(workspace), moduli)
    picks, table = x[moduli.digits :], x[2 * moduli.digits + 2 :]
    for vector in range(start, stop):
        items = items_of(vector, lane_count(x), period, len(out))
        if vector == start or len(moduli.shifts) > 1:
            load_modulus(modulus, moduli, items)
        pick_rows(picks, items, len(bases))
        load_residue(x, bases, picks, modulus)

        pick_rows(picks, items, len(exponents))
        bits = longest_exponent(exponents, picks)
        if bits > 0 and items.step % len(exponents) == 0:
            slide_windows(x, exponents, picks[0, 0], bits, window, table, modulus)
        else:
            fix_windows(x, exponents, picks, bits, max(window, 1), table, modulus)

        multiply(x, x, modulus.leave, modulus)
        store_reduced(out, items, x, moduli, modulus)
