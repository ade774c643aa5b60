"""Karatsuba's product, of three half-length products in place of four. With X = β^half:

    (a₀ + a₁·X)·(b₀ + b₁·X) = a₀b₀ + (a₀b₀ + a₁b₁ - (a₀ - a₁)·(b₀ - b₁))·X + a₁b₁·X²

Each factor is first split into a *tree*, so that a constant is split only once. A leaf of n digits
is those digits and room for their pairs. Any other tree is the sign of a₀ - a₁, and the trees of
a₀, a₁ and |a₀ - a₁|. So leaves hold true digits, and the strips are as exact as ever. The three
products are joined as columns, with no carries; Unit.columns_fit allows for that.
"""

from rsa_kernels.cpu.lanes.columns import add_product, clear, copy, square_columns
from rsa_kernels.cpu.lanes.modulus import LaneModulus
from rsa_kernels.cpu.lanes.pairs import pair_up
from rsa_kernels.cpu.machine.calls import same_place
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    Vector,
    digit_of,
    least_karatsuba,
    summed,
    value_of,
    zero,
)


@compact_inlined
def karatsuba_columns(a: Lanes, b: Lanes, modulus: LaneModulus) -> None:
    """modulus.columns = a·b."""
    digits, least, x = modulus.digits, least_karatsuba(a), modulus.trees
    y = x[split(x, a, digits, least, False, modulus.scratch) :]
    if same_place(a, b):
        y = x
    else:
        split(y, b, digits, least, True, modulus.scratch)
    multiply_trees(modulus.columns, x, y, digits, least, modulus.scratch)


@compact_subroutine
def split(tree: Lanes, a: Lanes, digits: int, least: int, paired: bool, scratch: Lanes) -> int:
    """Write the tree of a, whose leaves have fewer than `least` digits, and return its vectors."""
    if digits < least:
        copy(tree, a, digits)
        if paired:
            pair_up(tree[digits:], a, digits)
        return 3 * digits
    half, size = (digits + 1) // 2, 1
    tree[0] = distance(scratch, a, half, digits - half)
    for part, length in ((a, half), (a[half:], digits - half), (scratch, half)):
        size += split(tree[size:], part, length, least, paired, scratch[half:])
    return size


@compact_inlined
def distance(out: Lanes, a: Lanes, half: int, rest: int) -> Vector:
    """out[:half] = |a₀ - a₁|, where a₁ has `rest` digits. Returns -1 where a₀ < a₁, else 0."""
    borrow = zero(a)
    for i in range(half):  # Digits compare as their bits do, in doubles too.
        borrow = summed(a[i] - (a[half + i] if i < rest else zero(a))) - borrow >> 63
    negative: Vector = zero(a) - borrow
    borrow = zero(a)
    for i in range(half):
        difference = value_of(a[i]) - value_of(a[half + i]) if i < rest else value_of(a[i])
        total = summed((difference ^ negative) - negative) - borrow
        out[i], borrow = digit_of(total), total >> 63
    return negative


@compact_subroutine
def multiply_trees(
    columns: Lanes, x: Lanes, y: Lanes, digits: int, least: int, scratch: Lanes
) -> int:
    """columns[:2L] = x·y, and the next two are overwritten. Returns the vectors of a tree.

    y must be `paired`, unless it is x. `scratch` is for 2L + 16 vectors.
    """
    if digits < least:
        clear(columns, 2 * digits)
        if same_place(x, y):
            square_columns(columns, x, digits, x[digits:])
        else:
            add_product(columns, x, digits, y, y[digits:], digits)
        return 3 * digits
    half, middle, size = (digits + 1) // 2, scratch, 1
    for out, length in ((columns, half), (columns[2 * half :], digits - half), (middle, half)):
        size += multiply_trees(out, x[size:], y[size:], length, least, middle[2 * half + 2 :])
    columns[2 * digits] = columns[2 * digits + 1] = 0
    negative = x[0] ^ y[0]
    for i in range(half):
        shared = columns[half + i] + columns[2 * half + i] + negative
        columns[half + i] = shared + columns[i] - (middle[i] ^ negative)
        columns[2 * half + i] = shared + columns[3 * half + i] - (middle[half + i] ^ negative)
    return size
