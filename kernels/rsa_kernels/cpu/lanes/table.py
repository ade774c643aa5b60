"""Montgomery reduction by table, in doubles, for moduli whose table fits the first-level cache.

montgomery.py folds one block after another, each with the same constant. Here every low digit t_i
has a constant of its own, T_i = β^(i - r) mod n for i < r = L - 2, and Σ t_i·T_i is added at place
r. There are as many products, but they form a rectangle: none lacks a partner (pairs.py), and the
terms in t and those in T are added once, instead of once for each strip.
"""

from rsa_kernels.cpu.lanes.columns import carry, clear
from rsa_kernels.cpu.lanes.modulus import LaneModulus
from rsa_kernels.cpu.lanes.montgomery import divide_by_r
from rsa_kernels.cpu.lanes.pairs import add_paired_rows
from rsa_kernels.cpu.lanes.short import two_digit_quotient
from rsa_kernels.cpu.lanes.strip import add_row, add_two_rows
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.multipliers import product_halves
from rsa_kernels.cpu.machine.simd import Lanes, strip_height, value_of, zero


@compact_inlined
def table_reduce(out: Lanes, modulus: LaneModulus) -> None:
    """out = t / R mod n, where t is in modulus.columns. Needs t < 1.5·R·n and gives out < 4n.

    The sum is at most r·β·n, so it adds at most R·n·r/β. The last two digits take a true
    Montgomery step, which adds less than R·n.
    """
    digits, low, minus_in_table = modulus.digits, modulus.scratch, modulus.trees
    high = modulus.columns[digits - 2 :]
    high[0] += carry(low, modulus.columns, digits - 2)
    for i in range(strip_height(low) - 1):  # They fill up the last strip.
        low[digits - 2 + i] = 0
    add_rectangle(high, low, minus_in_table[digits + 1 :], digits)

    in_low = in_high = zero(out)
    for i in range(digits - 2 >> 1):
        halves = product_halves(low[2 * i], low[2 * i + 1])
        in_low, in_high = in_low + halves[0], in_high + halves[1]
    for j in range(digits + 1):
        high[j] += in_low + in_high - minus_in_table[j]
    high[0] -= in_high
    high[digits] -= in_low

    two_digit_quotient(low, high, modulus.reciprocal)
    add_two_rows(high, low, modulus.n, digits)
    divide_by_r(out, modulus)


@compact_subroutine
def add_rectangle(columns: Lanes, t: Lanes, table: Lanes, digits: int) -> None:
    """columns += Σ t_i·T_i, less the terms in t and those in the table."""
    for i in range(0, digits - 2, strip_height(t)):
        add_paired_rows(columns, t[i:], table[i * digits :], digits)


@compact_inlined
def make_table(modulus: LaneModulus) -> None:
    """modulus.trees = minus the terms in the table, as L + 1 columns, and then the table."""
    digits, height = modulus.digits, strip_height(modulus.n)
    table, columns, row = modulus.trees[digits + 1 :], modulus.scratch, modulus.columns
    clear(modulus.trees, (digits + 1) * (digits + 1) + digits)
    clear(columns, digits + 1)
    columns[0] = 1
    for i in range(digits - 3, -1, -1):  # T_i = T_(i+1) / β, by a Montgomery step of one digit.
        two_digit_quotient(row, columns, modulus.reciprocal)
        add_row(columns, row, modulus.n, digits)
        carry(row, columns, digits + 1)
        strip = table[(i - i % height) * digits + i % height :]
        for j in range(digits):
            strip[j * height], columns[j] = row[j + 1], value_of(row[j + 1])
        columns[digits] = 0
    clear(columns, digits + 1)
    add_rectangle(modulus.trees, columns, table, digits)
