"""Strips with half the products, by Winograd's trick for inner products (1968):

    x₀·y₁ + x₁·y₀ = (x₀ - y₀)·(y₁ - x₁) + x₀·x₁ + y₀·y₁

The term in x is the same in every column of a strip, and the term in y is the same for every strip
that meets y, so each is found once. In doubles an exact product takes four operations, and two of
them become six. An IFMA product takes only two, so there the strip is the plain one.

Differences of digits lie within ±β, and an open sum still takes `height` products. So it is as
exact as a plain strip's (Unit.strip_is_exact).
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.lanes.strip import build_strip, for_each_in_rounds
from rsa_kernels.cpu.machine.multipliers import FloatMultiplier, Sum
from rsa_kernels.cpu.machine.simd import I64, Lanes, intrinsic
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


def _build_paired_strip(builder: Any, unit: Unit, args: Any) -> None:
    """A column at a time. The first and last height - 1 columns lack partners, and are plain."""
    columns, x, y, pairs, count = args
    multiplier, height = FloatMultiplier(builder, unit), unit.height
    held = [builder.load(_at(builder, x, I64(i))) for i in range(height)]
    carried = cgutils.alloca_once_value(builder, held[0].type(None))
    recent = [cgutils.alloca_once_value(builder, held[0].type(None)) for _ in held]

    def advance(digit: Any) -> list[Any]:
        """The digits of y that x[0], x[1], ... meet in the next column."""
        met = [digit, *map(builder.load, recent[:-1])]
        for value, slot in zip(met, recent, strict=True):
            builder.store(value, slot)
        return met

    def finish(column: Any, total: Sum, *more: Any) -> None:
        low, high = multiplier.close(total)
        place = _at(builder, columns, column)
        value = builder.load(place)
        for term in (*more, builder.load(carried), low):
            value = builder.add(value, term)
        builder.store(value, place)
        builder.store(high, carried)

    def paired(column: Any) -> None:
        met = advance(builder.load(_at(builder, y, column)))
        left = map(multiplier.difference, held[::2], met[1::2])
        right = map(multiplier.difference, met[::2], held[1::2])
        in_y = builder.load(_at(builder, pairs, builder.add(column, column)))
        finish(column, multiplier.add_products(in_x, left, right), in_y)

    def high_before(column: Any) -> Any:
        return builder.load(_at(builder, pairs, builder.add(column, column), -1))

    first = I64(height - 1)
    for c in range(height - 1):
        met = advance(builder.load(_at(builder, y, I64(c))))
        finish(I64(c), multiplier.add_products(multiplier.open(), held[: c + 1], met[: c + 1]))
    in_x = multiplier.add_products(multiplier.open(), held[::2], held[1::2])
    builder.store(builder.sub(builder.load(carried), high_before(first)), carried)
    for_each_in_rounds(builder, first, count, height, paired)
    builder.store(builder.add(builder.load(carried), high_before(count)), carried)
    for c in range(height):
        met = advance(held[0].type(None))
        total = multiplier.add_products(multiplier.open(), held[c + 1 :], met[c + 1 :])
        finish(builder.add(count, I64(c)), total)


@intrinsic
def _paired_strip(_: Any, columns: Any, x: Any, y: Any, pairs: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if y.unit.ifma:
            build_strip(builder, y.unit, (*args[:3], args[4]), y.unit.height, 0)
        else:
            _build_paired_strip(builder, y.unit, args)

    return types.none(columns, x, y, pairs, types.int64), build


add_paired_strip: Callable[[Lanes, Lanes, Lanes, Lanes, int], None] = _paired_strip
"""columns += x[:height] · y[:count], given the pairs of y. Needs count >= height - 1."""
