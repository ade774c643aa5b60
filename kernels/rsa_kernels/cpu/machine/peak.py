"""The most digit products a core can do: the yardstick for the other kernels."""

from typing import Any

from numba import types
from numba.core import cgutils

from rsa_kernels.cpu.machine.compact import compact_kernel
from rsa_kernels.cpu.machine.multipliers import FloatMultiplier, Sum, multiplier_for
from rsa_kernels.cpu.machine.simd import I64, intrinsic, lanes_of
from rsa_kernels.cpu.machine.unit import Unit, Workspace

PEAK_SUMS = 6
"""Enough independent sums to hide a multiplier's latency, and few enough for 16 registers."""


@intrinsic
def _multiply_in_registers(_: Any, digits: Any, rounds: Any) -> Any:
    """The two multiplies of rounds · PEAK_SUMS vector products, and nothing else.

    They touch no memory, and in doubles they omit the subtractions. Only their time means anything.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        multiplier = multiplier_for(builder, digits.unit)
        places = [builder.gep(args[0], [I64(i)]) for i in range(PEAK_SUMS)]
        x, y = builder.load(places[0]), builder.load(places[1])
        sums = []
        for place in places:  # Each starts differently, or the compiler would merge them.
            first = multiplier.add_product(multiplier.open(), builder.load(place), y)
            sums.append(Sum(*(cgutils.alloca_once_value(builder, half) for half in first)))
        with cgutils.for_range(builder, args[1]):
            for slots in sums:
                total = Sum(*map(builder.load, slots))
                if isinstance(multiplier, FloatMultiplier):
                    total = Sum(*(multiplier.fma(x, y, half) for half in total))
                else:
                    total = multiplier.add_product(total, x, y)
                builder.store(total.low, slots.low)
                builder.store(total.high, slots.high)
        for place, slots in zip(places, sums, strict=True):
            builder.store(builder.add(*multiplier.close(Sum(*map(builder.load, slots)))), place)

    return types.none(digits, types.int64), build


@compact_kernel
def _multiply(workspace: Workspace, rounds: int) -> None:
    _multiply_in_registers(lanes_of(workspace), rounds)


def multiply_at_peak(unit: Unit, rounds: int) -> int:
    """Keep the multipliers busy for that many rounds, and return the digit products done."""
    _multiply(unit.workspace(PEAK_SUMS), rounds)
    return rounds * PEAK_SUMS * unit.lanes
