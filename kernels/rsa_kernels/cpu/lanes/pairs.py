"""Strips with half the products, by Winograd's trick for inner products (1968):

    x₀·y₁ + x₁·y₀ = (x₀ - y₀)·(y₁ - x₁) + x₀·x₁ + y₀·y₁

The term in x is the same in every column of a strip, and the term in y is the same for every strip
that meets y, so each is found once. In doubles an exact product takes four operations, and two of
them become six, less one for the first of a sum. An IFMA product takes only two, so there the strip
is the plain one.

Differences of digits lie within ±β, and so does a pair's sum with its term in x, over β. The low
half of that term goes in with the high half, and adds at most β²/2 for each pair. So an open sum
stays within ±height·β², and is as exact as a plain strip's (Unit.strip_is_exact).
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.lanes.strip import build_strip, for_each_in_rounds
from rsa_kernels.cpu.machine.compact import compact_inlined, compact_subroutine
from rsa_kernels.cpu.machine.multipliers import FloatMultiplier, Sum
from rsa_kernels.cpu.machine.simd import I64, Lanes, has_ifma, intrinsic
from rsa_kernels.cpu.machine.unit import Unit


def _at(builder: Any, lanes: Any, index: Any, offset: int = 0) -> Any:
    return builder.gep(lanes, [builder.add(index, I64(offset))])


def _build_pairs(builder: Any, unit: Unit, pairs: Any, y: Any, count: Any) -> None:
    multiplier, first = FloatMultiplier(builder, unit), unit.height - 1
    builder.store(pairs.type.pointee(None), _at(builder, pairs, I64(2 * first - 1)))
    with cgutils.for_range(builder, count, start=I64(first)) as loop:
        met = [builder.load(_at(builder, y, loop.index, -i)) for i in range(unit.height)]
        low, high = multiplier.close(
            multiplier.add_products(multiplier.open(), met[::2], met[1::2])
        )
        twice = builder.add(loop.index, loop.index)
        carried = builder.load(_at(builder, pairs, twice, -1))
        builder.store(builder.add(low, carried), _at(builder, pairs, twice))
        builder.store(high, _at(builder, pairs, twice, 1))


@intrinsic
def _pair_up(_: Any, pairs: Any, y: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if not y.unit.ifma:
            _build_pairs(builder, y.unit, *args)

    return types.none(pairs, y, types.int64), build


pair_up: Callable[[Lanes, Lanes, int], None] = _pair_up
"""The *pairs* of y[:count]: two vectors for each column c, so those of y[k:] are pairs[2k:].

pairs[2c + 1] is the high half of the column's terms in y. pairs[2c] is what the column gains: their
low half, and the high half of the column before.
"""


def _add_pairs(multiplier: FloatMultiplier, total: Sum, xs: list[Any], ys: list[Any]) -> Sum:
    """total + Σ xs[i]·ys[i], less the terms in x and those in y."""
    left = map(multiplier.difference, xs[::2], ys[1::2])
    # An instruction can read only its last operand from memory, and an FMA negates for free.
    right = map(multiplier.builder.fneg, map(multiplier.difference, xs[1::2], ys[::2]))
    return multiplier.add_products(total, left, right)


def _finish(multiplier: FloatMultiplier, column: Any, carried: Any, total: Sum, *more: Any) -> None:
    """Add a sum's low half to its column, with the high half that was `carried` from the last."""
    builder, (low, high) = multiplier.builder, multiplier.close(total)
    value = builder.load(column)
    for term in (*more, builder.load(carried), low):
        value = builder.add(value, term)
    builder.store(value, column)
    builder.store(high, carried)


def _build_paired_strip(builder: Any, unit: Unit, args: Any) -> None:
    """A column at a time. The first and last height - 1 columns lack partners, and are plain."""
    columns, x, y, pairs, count = args
    multiplier, height = FloatMultiplier(builder, unit), unit.height
    held = [builder.load(_at(builder, x, I64(i))) for i in range(height)]
    carried = cgutils.alloca_once_value(builder, held[0].type(None))

    def met(column: Any, rows: range) -> list[Any]:
        """The digits of y that those digits of x meet in a column."""
        return [builder.load(_at(builder, y, column, -i)) for i in rows]

    def plain(column: Any, rows: range) -> None:
        xs = [held[i] for i in rows]
        total = multiplier.add_products(multiplier.open(), xs, met(column, rows))
        _finish(multiplier, _at(builder, columns, column), carried, total)

    def paired(column: Any) -> None:
        total = _add_pairs(multiplier, raised, held, met(column, range(height)))
        in_y = builder.load(_at(builder, pairs, builder.add(column, column)))
        _finish(multiplier, _at(builder, columns, column), carried, total, in_y)

    def high_before(column: Any) -> Any:
        return builder.load(_at(builder, pairs, builder.add(column, column), -1))

    first = I64(height - 1)
    in_x = multiplier.add_products(multiplier.open(), held[::2], held[1::2])
    raised, in_x_low = multiplier.with_low_raised(in_x), multiplier.close(in_x).low

    def gap(column: Any) -> Any:
        """What must be put right where paired columns meet plain ones.

        A paired column is handed the low half of the terms in x by the sum before it, and finds in
        `pairs` the high half of that sum's terms in y.
        """
        return builder.sub(high_before(column), in_x_low)

    for c in range(height - 1):
        plain(I64(c), range(c + 1))
    builder.store(builder.sub(builder.load(carried), gap(first)), carried)
    for_each_in_rounds(builder, first, count, height, paired)
    builder.store(builder.add(builder.load(carried), gap(count)), carried)
    for c in range(height):
        plain(builder.add(count, I64(c)), range(c + 1, height))


@intrinsic
def _paired_strip(_: Any, columns: Any, x: Any, y: Any, pairs: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if y.unit.ifma:
            build_strip(builder, y.unit, (*args[:3], args[4]), y.unit.height, 0)
        else:
            _build_paired_strip(builder, y.unit, args)

    return types.none(columns, x, y, pairs, types.int64), build


@compact_subroutine
def _paired_strip_apart(columns: Lanes, x: Lanes, y: Lanes, pairs: Lanes, count: int) -> None:
    _paired_strip(columns, x, y, pairs, count)


@compact_inlined
def add_paired_strip(columns: Lanes, x: Lanes, y: Lanes, pairs: Lanes, count: int) -> None:
    """columns += x[:height] · y[:count], given the pairs of y. Needs count >= height - 1."""
    if has_ifma(x):
        _paired_strip(columns, x, y, pairs, count)
    else:  # AVX2 has too few registers to share them with the caller's loops.
        _paired_strip_apart(columns, x, y, pairs, count)


@intrinsic
def _paired_rows(_: Any, columns: Any, x: Any, table: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        multiplier, height = FloatMultiplier(builder, x.unit), x.unit.height
        held = [builder.load(_at(builder, args[1], I64(i))) for i in range(height)]
        carried = cgutils.alloca_once_value(builder, held[0].type(None))

        def paired(column: Any) -> None:
            start = builder.mul(column, I64(height))
            ys = [builder.load(_at(builder, args[2], start, i)) for i in range(height)]
            total = _add_pairs(multiplier, multiplier.open(), held, ys)
            _finish(multiplier, _at(builder, args[0], column), carried, total)

        for_each_in_rounds(builder, I64(0), args[3], 3, paired)
        _finish(multiplier, _at(builder, args[0], args[3]), carried, multiplier.open())

    return types.none(columns, x, table, types.int64), build


add_paired_rows: Callable[[Lanes, Lanes, Lanes, int], None] = _paired_rows
"""columns[j] += Σ x[i]·table[j·height + i], over i < height, for j < count. Only in doubles.

The terms in x and those in the table are left for the caller to add.
"""
