"""The exact product of two digits, as a low and a high half, on either kind of multiplier."""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.machine.simd import FLOAT_SCALE, I64, VectorType, intrinsic, splat
from rsa_kernels.cpu.machine.unit import Unit, cpu_features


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
        if "avx512ifma" not in cpu_features():
            return Sum(*map(self.builder.add, total, self.spelled_out(x, y)))
        name = "llvm.x86.avx512.vpmadd52{}.uq." + str(64 * self.unit.lanes)
        low = _call(self.builder, name.format("l"), total.low, x, y)
        return Sum(low, _call(self.builder, name.format("h"), total.high, x, y))

    def spelled_out(self, x: Any, y: Any) -> Sum:
        """What the two instructions add. It is slow, and lets any CPU test this unit's kernels."""
        module, kind = self.builder.module, ir.LiteralStructType([self.vector] * 2)
        name, signature = f"spelled_out.{self.unit.lanes}", ir.FunctionType(kind, [self.vector] * 2)
        function = cgutils.get_or_insert_function(module, signature, name)
        if function.is_declaration:  # One copy compiles far sooner than one for each product.
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            builder = ir.IRBuilder(function.append_basic_block())
            wide = ir.VectorType(ir.IntType(128), self.unit.lanes)
            mask, shift = (
                ir.Constant(wide, [value] * self.unit.lanes) for value in (2**52 - 1, 52)
            )
            product = builder.mul(
                *(builder.and_(builder.zext(z, wide), mask) for z in function.args)
            )
            halves = builder.and_(product, mask), builder.lshr(product, shift)
            narrow = [builder.trunc(half, self.vector) for half in halves]
            builder.ret(cgutils.make_anonymous_struct(builder, narrow))
        return Sum(*cgutils.unpack_tuple(self.builder, self.builder.call(function, [x, y]), 2))

    def close(self, total: Sum) -> Sum:
        return total


class FloatMultiplier:
    """Exact products from fused multiply-adds of doubles.

    The high sum starts at 1.5·2^52·β, where neighbouring doubles are β apart, so adding x·y to it
    rounds the product to a multiple of β. A second FMA recovers what was rounded off, which is at
    most β/2 either way. The low sum collects that downwards from -1.5·2^52, where doubles are 1
    apart. Neither sum leaves its binade (Unit.strip_is_exact), so each one's bits, read as an
    integer, count its steps from the start. The low start is a multiple of β too, so in a sum's
    first product it goes through the second FMA exactly, which saves one operation of four.

    All of these are scaled by FLOAT_SCALE². That makes the bits of the two starts add up to 2^64,
    so where a column takes a low and a high sum, the compiler can drop both subtractions.
    """

    def __init__(self, builder: Any, unit: Unit) -> None:
        self.builder, self.unit = builder, unit
        middle = 1.5 * 2**52 * FLOAT_SCALE * FLOAT_SCALE
        self.start = Sum(-middle, middle * 2**unit.digit_bits)
        self.doubles = ir.VectorType(ir.DoubleType(), unit.lanes)
        self.empty = Sum(*map(self.constant, self.start))

    def constant(self, value: float) -> Any:
        return ir.Constant(self.doubles, [value] * self.unit.lanes)

    def open(self) -> Sum:
        return self.empty

    def add_product(self, total: Sum, x: Any, y: Any) -> Sum:
        high, subtract = self.fma(x, y, total.high), self.builder.fsub
        if total.low is self.empty.low:
            minus_y = self.builder.fneg(self.builder.bitcast(y, self.doubles))
            return Sum(self.fma(x, minus_y, subtract(high, subtract(total.high, total.low))), high)
        return Sum(subtract(total.low, self.fma(x, y, subtract(total.high, high))), high)

    def with_low_raised(self, total: Sum) -> Sum:
        """A sum with both these halves as its high half. Its next product is then a first one."""
        low = self.builder.fsub(self.empty.low, total.low)
        base = self.constant(2.0**self.unit.digit_bits)
        return Sum(self.empty.low, self.fma(low, base, total.high))

    def add_products(self, total: Sum, xs: Iterable[Any], ys: Iterable[Any]) -> Sum:
        for x, y in zip(xs, ys, strict=True):
            total = self.add_product(total, x, y)
        return total

    def fma(self, x: Any, y: Any, addend: Any) -> Any:
        x, y = (self.builder.bitcast(digit, self.doubles) for digit in (x, y))
        return _call(self.builder, f"llvm.fma.v{self.unit.lanes}f64", x, y, addend)

    def difference(self, x: Any, y: Any) -> Any:
        """Of two digits. It is exact, and may be a factor even where it is negative."""
        return self.builder.fsub(*(self.builder.bitcast(digit, self.doubles) for digit in (x, y)))

    def close(self, total: Sum) -> Sum:
        def steps(value: Any, start: float) -> Any:
            (bits,) = struct.unpack("q", struct.pack("d", start))
            integers = self.builder.bitcast(value, VectorType(self.unit).llvm)
            return self.builder.sub(integers, splat(self.builder, self.unit, I64(bits)))

        return Sum(*map(steps, total, self.start))


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def multiplier_for(builder: Any, unit: Unit) -> IntegerMultiplier | FloatMultiplier:
    return IntegerMultiplier(builder, unit) if unit.ifma else FloatMultiplier(builder, unit)


def _halves(*kinds: Any) -> Any:
    result = types.UniTuple(kinds[0], 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        multiplier = multiplier_for(builder, kinds[0].unit)
        total = multiplier.open()
        for x, y in zip(args[::2], args[1::2], strict=True):
            total = multiplier.add_product(total, x, y)
        return context.make_tuple(builder, result, multiplier.close(total))

    return result(*kinds), build


@intrinsic
def product_halves(_: Any, x: Any, y: Any) -> Any:
    """(low, high) with low + high·β = x·y, for one pair of digits."""
    return _halves(x, y)


@intrinsic
def two_product_halves(_: Any, x: Any, y: Any, u: Any, v: Any) -> Any:
    """The same of x·y + u·v."""
    return _halves(x, y, u, v)
