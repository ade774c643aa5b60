"""The hot loop: a few digits, held in registers, times a stream of digits.

Each product of two digits has a low half and a high half, which belong to neighbouring columns.
A strip of height h keeps h columns open in registers. Every digit of the stream adds one product
to each of them; then the oldest is complete and goes to memory, and a new one opens. The loop is
written with LLVM's IR builder so that those h sums are certain to stay in registers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.machine.multipliers import Sum, multiplier_for
from rsa_kernels.cpu.machine.simd import I64, Lanes, VectorType, intrinsic
from rsa_kernels.cpu.machine.unit import Unit


def for_each_in_rounds(
    builder: Any, start: Any, stop: Any, size: int, step: Callable[[Any], None]
) -> None:
    """Emit step(j) for start <= j < stop, unrolled `size` times."""
    whole = builder.sub(stop, builder.urem(builder.sub(stop, start), I64(size)))
    with cgutils.for_range_slice(builder, start, whole, I64(size)) as (first, _):
        for j in range(size):
            step(builder.add(first, I64(j)))
    with cgutils.for_range(builder, stop, start=whole) as loop:
        step(loop.index)


def build_strip(builder: Any, unit: Unit, args: Any, height: int, lead_in: int) -> None:
    """columns[i + j] += x[i]·y[j], but in the first `lead_in` steps only where i <= j."""
    columns, x, y, count = args
    multiplier = multiplier_for(builder, unit)
    held = [builder.load(builder.gep(x, [I64(i)])) for i in range(height)]

    def variable(value: Any) -> Any:
        return cgutils.alloca_once_value(builder, value)

    window = [Sum(*map(variable, multiplier.open())) for _ in range(height - 1)]
    last_high = variable(ir.Constant(VectorType(unit).llvm, None))

    def step(j: Any, rows: int) -> None:
        sums = [*(Sum(*map(builder.load, slot)) for slot in window), multiplier.open()]
        for i in range(rows):
            sums[i] = multiplier.add_product(sums[i], held[i], builder.load(builder.gep(y, [j])))
        low, high = multiplier.close(sums[0])
        column = builder.gep(columns, [j])
        builder.store(
            builder.add(builder.add(builder.load(column), builder.load(last_high)), low), column
        )
        builder.store(high, last_high)
        for total, slot in zip(sums[1:], window, strict=True):
            builder.store(total.low, slot.low)
            builder.store(total.high, slot.high)

    for j in range(lead_in):
        step(I64(j), j + 1)
    # After `height` steps each sum is back in the register it began in, so none has to be moved.
    for_each_in_rounds(builder, I64(lead_in), count, height, lambda j: step(j, height))
    for j in range(height):
        step(builder.add(count, I64(j)), 0)


def _strip(shape: Callable[[Unit], tuple[int, int]]) -> Callable[[Lanes, Lanes, Lanes, int], None]:
    def strip(_: Any, columns: Any, x: Any, y: Any, count: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            build_strip(builder, columns.unit, args, *shape(columns.unit))

        return types.none(columns, x, y, types.int64), build

    return intrinsic(strip)


add_two_rows = _strip(lambda unit: (2, 0))
"""columns += x[:2] · y[:count]."""

add_row = _strip(lambda unit: (1, 0))
"""columns += x[0] · y[:count]."""

add_upper_strip = _strip(lambda unit: (unit.height, unit.height - 1))
"""columns[i + j] += x[i]·y[j], for i < height and i <= j < count. Needs count >= height - 1."""
