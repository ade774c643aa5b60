"""The inner steps of power.py: short sums of a single digit times a vector of digits."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from numba import types

from rsa_kernels.cpu.machine.multipliers import Sum, multiplier_for
from rsa_kernels.cpu.machine.simd import I64, Lanes, Vector, VectorType, intrinsic, moved_up, splat
from rsa_kernels.cpu.machine.unit import Unit

DOT_TERMS = 4
"""No more than any unit's height, so that these sums are as exact as a strip's."""


def _sum_of_products(builder: Any, unit: Unit, x: Any, start: Any, vectors: list[Any]) -> Sum:
    """The sum over i of vectors[i] times digit start + i of x, which is spread across the lanes."""
    multiplier, digits = multiplier_for(builder, unit), builder.bitcast(x, I64.as_pointer())
    sums = [multiplier.open() for _ in range(0, len(vectors), DOT_TERMS)]
    for i, vector in enumerate(vectors):
        digit = builder.load(builder.gep(digits, [builder.add(start, I64(i))]))
        which = i % len(sums)
        sums[which] = multiplier.add_product(sums[which], splat(builder, unit, digit), vector)
    return Sum(
        *(reduce(builder.add, halves) for halves in zip(*map(multiplier.close, sums), strict=True))
    )


@intrinsic
def _dot(_: Any, x: Any, start: Any, rows: Any, step: Any) -> Any:
    result = types.UniTuple(VectorType(x.unit), 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.gep(args[2], [builder.mul(I64(i), args[3])]) for i in range(DOT_TERMS))
        total = _sum_of_products(builder, x.unit, args[0], args[1], list(map(builder.load, places)))
        return context.make_tuple(builder, result, total)

    return result(x, types.int64, rows, types.int64), build


dot: Callable[[Lanes, int, Lanes, int], tuple[Vector, Vector]] = _dot
"""The halves of the sum, over i < DOT_TERMS, of (digit start + i of x) · rows[i·step]."""


@intrinsic
def _diagonals(_: Any, x: Any, below: Any, y: Any) -> Any:
    result, lanes = types.UniTuple(y, 2), x.unit.lanes

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        moved = [moved_up(builder, args[1], args[2], i) for i in range(lanes)]
        total = _sum_of_products(builder, x.unit, args[0], I64(0), moved)
        return context.make_tuple(builder, result, total)

    return result(x, below, y), build


diagonals: Callable[[Lanes, Vector, Vector], tuple[Vector, Vector]] = _diagonals
"""The halves of the sum, over each lane i, of (digit i of x) · moved_up(below, y, i)."""
