"""Reading exponents, and planning an exponentiation by sliding windows."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from rsa_kernels.cpu.lanes.modulus import Words
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine

Steps = NDArray[np.int32]
"""Rows (out, a, b), each meaning table[out] = table[a]·table[b]."""


@compact_inlined
def exponent_bits(exponents: Words, row: int, low: int, count: int) -> int:
    """Bits low to low + count - 1 of one exponent. Bit `low` must lie within its row."""
    word, offset = low >> 6, np.uint64(low & 63)
    bits = exponents[row, word] >> offset
    if word + 1 < exponents.shape[1]:
        bits |= exponents[row, word + 1] << np.uint64(1) << (np.uint64(63) - offset)
    return int(np.int64(bits)) & (1 << count) - 1


@compact_subroutine
def exponent_length(exponents: Words, row: int) -> int:
    for word in range(exponents.shape[1] - 1, -1, -1):
        if exponents[row, word]:
            return 64 * (word + 1) - int(leading_zeros(exponents[row, word]))
    return 0


def room_for_steps(bits: int, window: int) -> Steps:
    """Room for the plan of any exponent of that many bits."""
    return np.empty(((1 << window) + 2 * bits, 3), np.int32)


@compact_subroutine
def plan_windows(steps: Steps, exponents: Words, row: int, window: int) -> tuple[int, int]:
    """Plan x^e for a positive e, with x in table[0]. Returns the steps' count and x^e's entry.

    A window is at most `window` + 1 bits that start and end with a 1, so the table needs only odd
    powers: entry i is x^(2i + 1), and entry 2^window, after them, is the running power.
    """
    power, count = 1 << window, 0
    if window:
        steps[0, 0], steps[0, 1], steps[0, 2] = power, 0, 0
        for count in range(1, power):
            steps[count, 0], steps[count, 1], steps[count, 2] = count, count - 1, power
        count = power

    result, bits = -1, exponent_length(exponents, row)
    while bits > 0:
        length, value = 1, 0
        if exponent_bits(exponents, row, bits - 1, 1):
            length = min(window + 1, bits)
            value = exponent_bits(exponents, row, bits - length, length)
            while value % 2 == 0:
                length, value = length - 1, value // 2
        bits -= length
        if result < 0:
            result = value // 2
            continue
        for step in range(length + (value > 0)):  # A squaring for each bit, then the window.
            factor = result if step < length else value // 2
            steps[count, 0], steps[count, 1], steps[count, 2] = power, result, factor
            result, count = power, count + 1
    return count, result


class Plan(NamedTuple):
    """The row of the exponents that was last planned, and what plan_windows returned."""

    row: int
    length: int
    result: int


@compact_inlined
def plan_for(last: Plan, steps: Steps, exponents: Words, row: int, window: int) -> Plan:
    """Plan that row's exponent, unless `steps` holds it already."""
    return last if last.row == row else Plan(row, *plan_windows(steps, exponents, row, window))
