"""The modular square of power.py as straight-line code, for one length K and IFMA's integer digits.

Python runs the loops here, so it can leave out the terms below the diagonal, which mirror those
above. Carries get a single round. In the rare case that one is left over, nothing is stored.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from rsa_kernels.cpu.machine.calls import address_of
from rsa_kernels.cpu.machine.compact import compact_routine
from rsa_kernels.cpu.machine.multipliers import Sum, multiplier_for
from rsa_kernels.cpu.machine.simd import I32, I64, Lanes, VectorType, intrinsic, moved_up, splat
from rsa_kernels.cpu.machine.unit import Unit

Values = list[Any]
"""Vectors that the generated code will hold."""

_CHAIN = 8
"""Products that add to one register, each waiting for the last."""


class Square:
    """Each method emits the code of one step."""

    def __init__(self, builder: Any, unit: Unit, digits: int) -> None:
        self.builder, self.unit, self.digits = builder, unit, digits
        self.vectors = -(-digits // unit.lanes)
        self.zero = ir.Constant(VectorType(unit).llvm, None)

    def product(self, a: Any) -> list[Sum]:
        """For each vector of columns c: twice the a_i·a_(c-i) with i < c - i, and a_(c/2)²."""
        lanes, sums = self.unit.lanes, []
        x = [self.zero, *(self.vector(a, i) for i in range(self.vectors)), self.zero]
        for vector, first in enumerate(range(0, 2 * self.digits, lanes)):
            columns, terms = range(first, first + lanes), []
            stop = min(self.digits, (first + lanes) // 2)
            for i in range(max(0, first - self.digits + 1), stop):
                at = vector - i // lanes
                moved = moved_up(self.builder, x[at], x[at + 1], i % lanes)
                terms.append((self.digit(a, i), self.only(moved, [i < c - i for c in columns])))
            picks = [lanes if c % 2 else c // 2 % lanes for c in columns]
            order = ir.Constant(ir.VectorType(I32, lanes), picks)
            diagonal = self.builder.shuffle_vector(x[1 + vector // 2], self.zero, order)
            above = self.total(terms)
            sums.append(self.add(self.add(above, above), self.total([(diagonal, diagonal)])))
        return sums

    def fold(self, t: Values, scratch: Any, folds: Any) -> list[Sum]:
        """The digits of t below place K - 1, plus t_i·(β^i mod n) for the others."""
        lanes, top, sums = self.unit.lanes, self.digits - 1, []
        for i in range(top // lanes, len(t)):  # A digit is spread most cheaply from memory.
            self.builder.store(t[i], self.builder.gep(scratch, [I64(i)]))
        for vector in range(self.vectors):
            rows = [self.vector(folds, i * self.vectors + vector) for i in range(self.digits + 1)]
            terms = [(self.digit(scratch, top + i), row) for i, row in enumerate(rows)]
            low = self.only(t[vector], [vector * lanes + lane < top for lane in range(lanes)])
            sums.append(self.add(self.total(terms), Sum(low, self.zero)))
        return sums

    def carried(self, sums: list[Sum]) -> Values:
        """The high halves move up a place, and then so does each column's carry."""
        columns = self.join([low for low, _ in sums], [high for _, high in sums])
        mask = splat(self.builder, self.unit, I64((1 << self.unit.digit_bits) - 1))
        return self.join([self.builder.and_(c, mask) for c in columns], [*map(self.carry, columns)])

    def join(self, lows: Values, highs: Values) -> Values:
        return [
            self.builder.add(low, moved_up(self.builder, below, high, 1))
            for low, high, below in zip(lows, highs, [self.zero, *highs], strict=False)
        ]

    def carry(self, column: Any) -> Any:
        return self.builder.lshr(column, splat(self.builder, self.unit, I64(self.unit.digit_bits)))

    def total(self, terms: list[tuple[Any, Any]]) -> Sum:
        multiplier = multiplier_for(self.builder, self.unit)
        sums = [multiplier.open() for _ in range(0, max(len(terms), 1), _CHAIN)]
        for i, (x, y) in enumerate(terms):
            sums[i // _CHAIN] = multiplier.add_product(sums[i // _CHAIN], x, y)
        while len(sums) > 1:  # As a tree.
            sums = [*sums[2:], self.add(*sums[:2])]
        return sums[0]

    def add(self, a: Sum, b: Sum) -> Sum:
        return Sum(*map(self.builder.add, a, b))

    def only(self, vector: Any, wanted: list[bool]) -> Any:
        return self.builder.and_(vector, ir.Constant(vector.type, [-int(w) for w in wanted]))

    def vector(self, lanes: Any, i: int) -> Any:
        return self.builder.load(self.builder.gep(lanes, [I64(i)]))

    def digit(self, lanes: Any, i: int) -> Any:
        """In every lane."""
        digits = self.builder.bitcast(lanes, I64.as_pointer())
        return splat(self.builder, self.unit, self.vector(digits, i))


@intrinsic
def _square(_: Any, out: Any, a: Any, folds: Any, scratch: Any, digits: Any) -> Any:
    if not isinstance(digits, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        square = Square(builder, out.unit, digits.literal_value)
        t = square.carried(square.product(args[1]))
        result = square.carried(square.fold(t, args[3], args[2]))
        left_over = square.carry(reduce(builder.or_, t + result))
        builder.store(left_over, args[3])
        flags = ir.IntType(out.unit.lanes)
        nonzero = builder.bitcast(builder.icmp_signed("!=", left_over, square.zero), flags)
        with builder.if_then(builder.icmp_unsigned("==", nonzero, flags(0)), likely=True):
            for i, value in enumerate(result):
                builder.store(value, builder.gep(args[0], [I64(i)]))

    return types.none(out, a, folds, scratch, digits), build


@compact_routine
def straight_square(out: Lanes, a: Lanes, folds: Lanes, scratch: Lanes, digits: int) -> None:
    """out = a² mod n, if that leaves scratch[0] zero. out may be a. Compiled for each length."""
    _square(out, a, folds, scratch, digits)


def square_routine(unit: Unit, modulus_bits: int) -> int:
    """The address of straight_square for that length, or 0 if there is none."""
    if not unit.squares_straight(modulus_bits):
        return 0
    return address_of(straight_square, unit, unit.spread_digits(modulus_bits))
