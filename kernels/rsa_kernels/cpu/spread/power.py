"""Exponentiation for a batch too small to fill the lanes: one number is spread across them.

Here neighbouring lanes hold neighbouring digits, K of them in all. Montgomery's and Barrett's
quotients would leave the lanes waiting, so a product is reduced by table instead: each digit t_i
from place K - 1 up is replaced by t_i·(β^i mod n). That leaves a residue a digit longer than n,
which K allows for; only the final result is reduced fully, by another kernel.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rsa_kernels.cpu.lanes.modulus import Words
from rsa_kernels.cpu.lanes.windows import Steps, plan_windows
from rsa_kernels.cpu.machine.calls import call_routine, same_place
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_kernel, compact_subroutine
from rsa_kernels.cpu.machine.simd import (
    Lanes,
    any_nonzero,
    carry_of,
    digit_bits,
    digit_of,
    lane_count,
    lanes_of,
    shift_in,
    value_of,
    zero,
)
from rsa_kernels.cpu.machine.unit import Unit, Workspace
from rsa_kernels.cpu.spread.dot import DOT_TERMS, diagonals, dot
from rsa_kernels.cpu.spread.straight import square_routine


class SpreadLayout(NamedTuple):
    digits: int
    """K."""
    vectors: int
    """The vectors of one residue."""
    stride: int
    """The vectors from one residue to the next. A vector of zeros lies between."""
    size: int
    """The vectors of one SpreadSpace."""
    square: int
    """The address of a faster square for this length, or 0."""


class SpreadSpace(NamedTuple):
    """The workspace of one exponentiation."""

    folds: Lanes
    """β^i mod n for K - 1 <= i < 2K, and then zeros."""
    keep: Lanes
    """All bits set in the places below K - 1."""
    columns: Lanes
    product: Lanes
    table: Lanes
    """The entries that a plan names."""


@lru_cache
def lay_out(unit: Unit, modulus_bits: int, window: int) -> SpreadLayout:
    digits = unit.spread_digits(modulus_bits)
    vectors = -(-digits // unit.lanes)
    stride = vectors + 1
    size = (digits + DOT_TERMS) * vectors + (6 + (1 << window)) * stride
    return SpreadLayout(digits, vectors, stride, size, square_routine(unit, modulus_bits))


@compact_inlined
def lay_out_space(folds: Lanes, layout: SpreadLayout) -> SpreadSpace:
    stride = layout.stride
    keep = folds[(layout.digits + DOT_TERMS) * layout.vectors :]
    return SpreadSpace(folds, keep, keep[stride:], keep[3 * stride :], keep[5 * stride :])


@compact_subroutine
def load_spread(out: Lanes, rows: Words, row: int, vectors: int) -> None:
    width = digit_bits(out)
    for i in range(vectors * lane_count(out)):
        word, offset = i * width >> 6, np.uint64(i * width & 63)
        low = rows[row, word] if word < rows.shape[1] else np.uint64(0)
        high = rows[row, word + 1] if word + 1 < rows.shape[1] else np.uint64(0)
        out[0, i] = int(np.int64(low >> offset | high << np.uint64(1) << (np.uint64(63) - offset)))
    for i in range(vectors):
        out[i] = digit_of(out[i])


@compact_subroutine
def store_spread(out: Words, row: int, a: Lanes, layout: SpreadLayout) -> None:
    """Row `row` of out, which must be zero and a word wider than K digits, = a. Overwrites a."""
    for i in range(layout.vectors):
        a[i] = value_of(a[i])
    for i in range(layout.digits):
        word, offset = i * digit_bits(a) >> 6, np.uint64(i * digit_bits(a) & 63)
        out[row, word] |= np.uint64(a[0, i]) << offset
        out[row, word + 1] |= np.uint64(a[0, i]) >> np.uint64(1) >> (np.uint64(63) - offset)


@compact_inlined
def carry_across(out: Lanes, columns: Lanes, vectors: int) -> None:
    """Columns to digits. All lanes pass their carries on at once, until there are none left.

    After one round a carry is left only where a column ended within 2^11 of a multiple of β.
    """
    while True:
        below = left_over = zero(out)
        for i in range(vectors):
            carries = carry_of(columns[i])
            total = (columns[i] & (1 << digit_bits(out)) - 1) + shift_in(below, carries)
            columns[i], out[i] = total, digit_of(total)
            below, left_over = carries, left_over | carry_of(total)
        if not any_nonzero(left_over):
            return


@compact_inlined
def multiply_spread(space: SpreadSpace, a: Lanes, b: Lanes, vectors: int) -> None:
    """space.product = a·b. Column c is the sum of a_i·b_(c-i); a vector holds adjacent columns."""
    below = zero(a)
    for vector in range(2 * vectors):
        low = high = zero(a)
        for i in range(max(0, vector - vectors), min(vectors, vector + 1)):
            more_low, more_high = diagonals(a[i:], b[vector - i - 1], b[vector - i])
            low, high = low + more_low, high + more_high
        space.columns[vector], below = low + shift_in(below, high), high
    carry_across(space.product, space.columns, 2 * vectors)


@compact_inlined
def fold_spread(out: Lanes, space: SpreadSpace, layout: SpreadLayout) -> None:
    """out = space.product mod n, in K digits."""
    t, vectors, below = space.product, layout.vectors, zero(out)
    for vector in range(vectors):
        low, high, i = value_of(t[vector]) & space.keep[vector], zero(t), 0
        while i <= layout.digits:
            rows = space.folds[i * vectors + vector :]
            more_low, more_high = dot(t, layout.digits - 1 + i, rows, vectors)
            low, high, i = low + more_low, high + more_high, i + DOT_TERMS
        space.columns[vector], below = low + shift_in(below, high), high
    carry_across(out, space.columns, vectors)


@compact_inlined
def multiply_modulo(
    out: Lanes, a: Lanes, b: Lanes, space: SpreadSpace, layout: SpreadLayout
) -> None:
    """out = a·b mod n, in K digits. out may be a or b."""
    if layout.square and same_place(a, b):
        call_routine(layout.square, out, a, space.folds, space.product, layout.digits)
        if not any_nonzero(space.product[0]):
            return
    multiply_spread(space, a, b, layout.vectors)
    fold_spread(out, space, layout)


@compact_kernel
def power_spread(
    out: Words,
    bases: Words,
    exponents: Words,
    folds: Words,
    layout: SpreadLayout,
    window: int,
    start: int,
    stop: int,
    steps: Steps,
    workspace: Workspace,
) -> None:
    """out[i] = bases[i]^exponents[i] mod n[i], not fully reduced, for i from `start` to `stop`.

    The exponents are positive, a base has at most 2K digits, and `folds` has K + 1 rows for each
    modulus. `steps` is room for a plan. out and the workspace, one SpreadSpace, start as zeros.
    """
    space, stride, rows = (
        lay_out_space(lanes_of(workspace), layout),
        layout.stride,
        layout.digits + 1,
    )
    for place in range(layout.digits - 1):
        space.keep[0, place] = -1
    for i in range(start, stop):
        for row in range(rows):
            fold = space.folds[row * layout.vectors :]
            load_spread(fold, folds, (i * rows + row) % len(folds), layout.vectors)
        load_spread(space.product, bases, i, 2 * layout.vectors)
        fold_spread(space.table, space, layout)

        count, result = plan_windows(steps, exponents, i % len(exponents), window)
        for step in range(count):
            a, b = space.table[steps[step, 1] * stride :], space.table[steps[step, 2] * stride :]
            multiply_modulo(space.table[steps[step, 0] * stride :], a, b, space, layout)
        store_spread(out, i, space.table[result * stride :], layout)
