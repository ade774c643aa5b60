"""Montgomery reduction by table, in doubles, for moduli whose table fits the first-level cache.

montgomery.py folds one block after another, each with the same constant. Here every low digit t_i
has a constant of its own, T_i = β^(i - r) mod n for i < r = L - 2, and Σ t_i·T_i is added at place
r. There are as many products, but they form a rectangle: none lacks a partner (pairs.py), and the
terms in t and those in T are added once, instead of once for each strip.
"""

from rsa_kernels.cpu.lanes.columns import carry, clear, next_digit, no_carry
from rsa_kernels.cpu.lanes.modulus import LaneModulus
from rsa_kernels.cpu.lanes.pairs import add_paired_rows
from rsa_kernels.cpu.lanes.short import two_digit_quotient
from rsa_kernels.cpu.lanes.strip import add_row
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.multipliers import product_halves, two_product_halves
from rsa_kernels.cpu.machine.simd import Lanes, Vector, digit_bits, strip_height, value_of, zero


@compact_inlined
def table_reduce(out: Lanes, t: Lanes, modulus: LaneModulus) -> None:
    """out = t / R mod n, and t's columns are left zero. Needs t < 1.5·R·n and gives out < 4n.

    The sum is at most r·β·n, so it adds at most R·n·r/β. The last two digits take a true
    Montgomery step, which adds less than R·n. A chain of carries leaves the multipliers idle, so
    each of the two shares its loop with other work.
    """
    digits, low, n, minus_in_table = modulus.digits, modulus.scratch, modulus.n, modulus.trees
    in_low, in_high = take_low_digits(low, t, digits - 2)
    high, in_t = t[digits - 2 :], in_low + in_high
    add_rectangle(high, low, minus_in_table[digits + 1 :], digits)
    high[0] += in_low - minus_in_table[0]
    high[1] += in_t - minus_in_table[1]
    high[digits] -= in_low

    two_digit_quotient(low, high, modulus.reciprocal)
    q, r = low[0], low[1]
    half, upper = two_product_halves(q, n[1], r, n[0])
    # The step makes this column a multiple of β, but for a small carry. So round it.
    cleared = high[1] + half + product_halves(q, n[0])[1] + (1 << digit_bits(out) - 1)
    pending = next_digit(cleared, no_carry(out))[1]
    for j in range(2, digits + 1):
        column = high[j] + in_t - minus_in_table[j] + upper
        half, upper = two_product_halves(q, n[j], r, n[j - 1])
        out[j - 2], pending = next_digit(column + half, pending)
        high[j] = 0
    out[digits - 1] = next_digit(high[digits + 1] + upper, pending)[0]
    high[0] = high[1] = high[digits + 1] = 0


@compact_inlined
def take_low_digits(low: Lanes, t: Lanes, count: int) -> tuple[Vector, Vector]:
    """Move that many columns of t to `low`, as digits. Returns the halves of their terms in t."""
    pending = no_carry(low)
    in_low = in_high = zero(low)
    for i in range(count >> 1):
        x, pending = next_digit(t[2 * i], pending)
        y, pending = next_digit(t[2 * i + 1], pending)
        low[2 * i], low[2 * i + 1] = x, y
        t[2 * i] = t[2 * i + 1] = 0
        halves = product_halves(x, y)
        in_low, in_high = in_low + halves[0], in_high + halves[1]
    if count & 1:
        low[count - 1], pending = next_digit(t[count - 1], pending)
        t[count - 1] = 0
    for i in range(strip_height(low) - 1):  # They fill up the last strip.
        low[count + i] = 0
    t[count] += pending - no_carry(low)
    return in_low, in_high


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
