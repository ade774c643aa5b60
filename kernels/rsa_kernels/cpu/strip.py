"""The hot loop: a few digits, held in registers, times a stream of digits.

Each product of two digits has a low half and a high half, which belong to neighbouring columns.
A strip of height h keeps h columns open in registers. Every digit of the stream adds one product
to each of them; then the oldest is complete and goes to memory, and a new one opens. The loop is
written with LLVM's IR builder so that those h sums are certain to stay in registers.
"""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.simd import I64, Lanes, Vector, VectorType, intrinsic, splat
from rsa_kernels.cpu.unit import Unit


class Sum(NamedTuple):
    """A sum of products, low + high·β, as two vector registers."""

    low: Any
    high: Any


class IntegerMultiplier:
    """AVX-512 IFMA has one instruction for each half: sum += half of (x · y)."""

    def __init__(self, builder: Any, unit: Unit) -> None:
        self.builder, self.unit, self.vector = builder, unit, VectorType(unit).llvm

    def open(self) -> Sum:
        return Sum(ir.Constant(self.vector, None), ir.Constant(self.vector, None))

    def add_product(self, total: Sum, x: Any, y: Any) -> Sum:
        name = "llvm.x86.avx512.vpmadd52{}.uq." + str(64 * self.unit.lanes)
        low = _call(self.builder, name.format("l"), total.low, x, y)
        return Sum(low, _call(self.builder, name.format("h"), total.high, x, y))

    def close(self, total: Sum) -> Sum:
        return total


class FloatMultiplier:
    """Exact products from fused multiply-adds of doubles.

    The high sum starts at 2^52·β, where neighbouring doubles are β apart, so adding x·y to it
    rounds the product to a multiple of β. A second FMA recovers what was rounded off, which is at
    most β/2 either way, and the low sum collects it starting from 1.5·2^52, where doubles are 1
    apart. Neither sum leaves its binade (Unit.strip_is_exact), so each one's bits, read as an
    integer, count its steps from the start.
    """

    def __init__(self, builder: Any, unit: Unit) -> None:
        self.builder, self.unit = builder, unit
        self.start = Sum(1.5 * 2.0**52, 2.0 ** (52 + unit.digit_bits))
        self.doubles = ir.VectorType(ir.DoubleType(), unit.lanes)

    def open(self) -> Sum:
        return Sum(*(splat(self.builder, self.unit, ir.DoubleType()(x)) for x in self.start))

    def add_product(self, total: Sum, x: Any, y: Any) -> Sum:
        builder, fma = self.builder, f"llvm.fma.v{self.unit.lanes}f64"
        x, y = builder.bitcast(x, self.doubles), builder.bitcast(y, self.doubles)
        high = _call(builder, fma, x, y, total.high)
        rest = _call(builder, fma, x, y, builder.fsub(total.high, high))
        return Sum(builder.fadd(total.low, rest), high)

    def close(self, total: Sum) -> Sum:
        def steps(value: Any, start: float) -> Any:
            (bits,) = struct.unpack("q", struct.pack("d", start))
            integers = self.builder.bitcast(value, VectorType(self.unit).llvm)
            return self.builder.sub(integers, splat(self.builder, self.unit, I64(bits)))

        return Sum(*map(steps, total, self.start))


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _multiplier(builder: Any, unit: Unit) -> IntegerMultiplier | FloatMultiplier:
    return IntegerMultiplier(builder, unit) if unit.ifma else FloatMultiplier(builder, unit)


def _build_strip(builder: Any, unit: Unit, args: Any, height: int, lead_in: int) -> None:
    """columns[i + j] += x[i]·y[j], but in the first `lead_in` steps only where i <= j."""
    columns, x, y, count = args
    multiplier = _multiplier(builder, unit)
    held = [builder.load(builder.gep(x, [I64(i)])) for i in range(height)]

    def variable(value: Any) -> Any:
        return cgutils.alloca_once_value(builder, value)

    window = [Sum(*map(variable, multiplier.open())) for _ in range(height)]
    last_high = variable(ir.Constant(VectorType(unit).llvm, None))

    def step(j: Any, rows: int) -> None:
        sums = [Sum(*map(builder.load, slot)) for slot in window]
        for i in range(rows):
            sums[i] = multiplier.add_product(sums[i], held[i], builder.load(builder.gep(y, [j])))
        low, high = multiplier.close(sums[0])
        column = builder.gep(columns, [j])
        builder.store(
            builder.add(builder.add(builder.load(column), builder.load(last_high)), low), column
        )
        builder.store(high, last_high)
        for total, slot in zip([*sums[1:], multiplier.open()], window, strict=True):
            builder.store(total.low, slot.low)
            builder.store(total.high, slot.high)

    for j in range(lead_in):
        step(I64(j), j + 1)
    # After `height` steps each sum is back in the register it began in, so none has to be moved.
    whole = builder.sub(count, builder.urem(builder.sub(count, I64(lead_in)), I64(height)))
    with cgutils.for_range_slice(builder, I64(lead_in), whole, I64(height)) as (first, _):
        for j in range(height):
            step(builder.add(first, I64(j)), height)
    with cgutils.for_range(builder, count, start=whole) as loop:
        step(loop.index, height)
    for j in range(height):
        step(builder.add(count, I64(j)), 0)


def _strip(shape: Callable[[Unit], tuple[int, int]]) -> Callable[[Lanes, Lanes, Lanes, int], None]:
    def strip(_: Any, columns: Any, x: Any, y: Any, count: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            _build_strip(builder, columns.unit, args, *shape(columns.unit))

        return types.none(columns, x, y, types.int64), build

    return intrinsic(strip)


add_strip = _strip(lambda unit: (unit.height, 0))
"""columns += x[:height] · y[:count]."""

add_row = _strip(lambda unit: (1, 0))
"""columns += x[0] · y[:count]."""

add_upper_strip = _strip(lambda unit: (unit.height, unit.height - 1))
"""As add_strip, with only the products x[i]·y[j] that have i <= j. Needs count >= height - 1."""


@intrinsic
def _halves(_: Any, x: Any, y: Any) -> Any:
    result = types.UniTuple(x, 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        multiplier = _multiplier(builder, x.unit)
        product = multiplier.close(multiplier.add_product(multiplier.open(), *args))
        return context.make_tuple(builder, result, product)

    return result(x, y), build


product_halves: Callable[[Vector, Vector], tuple[Vector, Vector]] = _halves
"""(low, high) with low + high·β = x·y, for one pair of digits."""

DOT_TERMS = 4
"""No more than any unit's height, so that the sums of a `dot` are as exact as a strip's."""


@intrinsic
def _dot(_: Any, x: Any, x_start: Any, y: Any, y_start: Any, y_step: Any) -> Any:
    vector = VectorType(x.unit)
    result = types.UniTuple(vector, 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def digit_address(lanes: Any, start: Any, offset: Any) -> Any:
            return builder.gep(
                builder.bitcast(lanes, I64.as_pointer()), [builder.add(start, offset)]
            )

        multiplier = _multiplier(builder, x.unit)
        total = multiplier.open()
        for i in map(I64, range(DOT_TERMS)):
            digit = splat(builder, x.unit, builder.load(digit_address(args[0], args[1], i)))
            run = digit_address(args[2], args[3], builder.mul(i, args[4]))
            digits = builder.load(builder.bitcast(run, vector.llvm.as_pointer()), align=8)
            total = multiplier.add_product(total, digit, digits)
        return context.make_tuple(builder, result, multiplier.close(total))

    return result(x, types.int64, y, types.int64, types.int64), build


dot: Callable[[Lanes, int, Lanes, int, int], tuple[Vector, Vector]] = _dot
"""The halves of the sum, over i < DOT_TERMS, of x[x_start + i] · y[y_start + i·y_step + lane].

These indices count single digits, which are spread across the lanes.
"""

PEAK_SUMS = 6
"""Enough independent sums to hide a multiplier's latency, and few enough for 16 registers."""


@intrinsic
def _multiply_in_registers(_: Any, digits: Any, rounds: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        multiplier = _multiplier(builder, digits.unit)
        places = [builder.gep(args[0], [I64(i)]) for i in range(PEAK_SUMS)]
        x, y = builder.load(places[0]), builder.load(places[1])
        sums = []
        for place in places:  # Each starts differently, or the compiler would merge them.
            first = multiplier.add_product(multiplier.open(), builder.load(place), y)
            sums.append(Sum(*(cgutils.alloca_once_value(builder, half) for half in first)))
        with cgutils.for_range(builder, args[1]):
            for slots in sums:
                total = multiplier.add_product(Sum(*map(builder.load, slots)), x, y)
                builder.store(total.low, slots.low)
                builder.store(total.high, slots.high)
        for place, slots in zip(places, sums, strict=True):
            builder.store(builder.add(*multiplier.close(Sum(*map(builder.load, slots)))), place)

    return types.none(digits, types.int64), build


multiply_in_registers: Callable[[Lanes, int], None] = _multiply_in_registers
"""rounds · PEAK_SUMS vector products that touch no memory. Only their time means anything."""
