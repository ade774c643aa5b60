"""Schoolbook products as columns, and the carries that turn columns back into digits.

A column may be negative, or far above β. None overflows while Unit.columns_fit holds.
"""

from rsa_kernels.cpu.lanes.pairs import add_paired_strip, pair_up
from rsa_kernels.cpu.lanes.strip import add_row, add_two_rows, add_upper_strip
from rsa_kernels.cpu.machine.calls import same_place
from rsa_kernels.cpu.machine.compact import compact_inlined
from rsa_kernels.cpu.machine.multipliers import product_halves
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    Vector,
    column_lift,
    digit_bits,
    digit_of,
    least_paired_square,
    strip_height,
    summed,
    zero,
)


@compact_inlined
def clear(columns: Lanes, count: int) -> None:
    columns[max(count - 1, 0)] = 0
    for i in range(count >> 1):
        columns[2 * i] = columns[2 * i + 1] = 0


@compact_inlined
def copy(out: Lanes, a: Lanes, count: int) -> None:
    for i in range(count):
        out[i] = a[i]


@compact_inlined
def no_carry(like: Lanes) -> Vector:
    """Zero, lifted as the carries of `next_digit` are."""
    lifted: Vector = zero(like) + (column_lift(like) >> digit_bits(like))
    return lifted


@compact_inlined
def next_digit(column: Vector, pending: Vector) -> tuple[Vector, Vector]:
    """The digit of a column and the carry into it, and the carry out.

    Each total is lifted above zero, and each carry comes out lifted too, since AVX2 shifts only
    unsigned 64-bit numbers.
    """
    lift, width = column_lift(column), digit_bits(column)
    total = summed(column + (lift - (lift >> width))) + pending
    return digit_of(total), total >> width


@compact_inlined
def carry(out: Lanes, columns: Lanes, count: int) -> Vector:
    """The first `count` columns as digits, and the carry out of them. out may be columns."""
    pending = no_carry(out)
    for i in range(count):
        out[i], pending = next_digit(columns[i], pending)
    return pending - no_carry(out)


@compact_inlined
def add_product(
    columns: Lanes, a: Lanes, a_digits: int, b: Lanes, pairs: Lanes, b_digits: int
) -> None:
    """columns += a·b, given the pairs of b. A whole strip needs b_digits >= height - 1."""
    i, height = 0, strip_height(a)
    while i + height <= a_digits:
        add_paired_strip(columns[i:], a[i:], b, pairs, b_digits)
        i += height
    if i + 2 <= a_digits:
        add_two_rows(columns[i:], a[i:], b, b_digits)
        i += 2
    while i < a_digits:
        add_row(columns[i:], a[i:], b, b_digits)
        i += 1


@compact_inlined
def product_columns(columns: Lanes, a: Lanes, b: Lanes, digits: int, pairs: Lanes) -> None:
    """columns[:2L] = a·b. `pairs` is scratch for 2L vectors."""
    clear(columns, 2 * digits)
    fill_columns(columns, a, b, digits, pairs)


@compact_inlined
def fill_columns(columns: Lanes, a: Lanes, b: Lanes, digits: int, pairs: Lanes) -> None:
    """The same, for columns that are zero."""
    if same_place(a, b):
        square_columns(columns, a, digits, pairs)
    else:
        pair_up(pairs, b, digits)
        add_product(columns, a, digits, b, pairs, digits)


@compact_inlined
def square_columns(columns: Lanes, a: Lanes, digits: int, pairs: Lanes) -> None:
    """From zeros to a², with half the products: 2·(those with i < j) + (those with i = j)."""
    i, height = 0, strip_height(a)
    if digits >= least_paired_square(a):
        pair_up(pairs, a, digits)
        while i + 4 * height <= digits:  # Shorter strips are mostly ends, which have no pairs.
            j = i + height
            add_upper_strip(columns[2 * i + 1 :], a[i:], a[i + 1 :], height - 1)
            add_paired_strip(columns[i + j :], a[i:], a[j:], pairs[2 * j :], digits - j)
            i = j
    while i + height <= digits:
        add_upper_strip(columns[2 * i + 1 :], a[i:], a[i + 1 :], digits - i - 1)
        i += height
    while i < digits - 1:
        add_row(columns[2 * i + 1 :], a[i:], a[i + 1 :], digits - i - 1)
        i += 1
    for i in range(digits):
        low, high = product_halves(a[i], a[i])
        columns[2 * i] = (columns[2 * i] << 1) + low
        columns[2 * i + 1] = (columns[2 * i + 1] << 1) + high
