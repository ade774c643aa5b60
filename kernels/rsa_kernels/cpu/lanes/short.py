"""Montgomery products for short moduli, as straight-line code with every value in a register.

The steps, constants and bounds are those of columns.py and montgomery.py. There a short product
goes mostly on loops and memory. Here Python runs the loops, and leaves only their instructions.
"""

from collections.abc import Callable
from typing import Any

from numba import types

from rsa_kernels.cpu.machine.multipliers import multiplier_for
from rsa_kernels.cpu.machine.simd import I64, Lanes, emit_digit, intrinsic, splat
from rsa_kernels.cpu.machine.unit import Unit

Values = list[Any]
"""Vectors that the generated code will hold."""


class Columns:
    """A sum of products, for which each method emits code."""

    def __init__(self, builder: Any, unit: Unit, count: int) -> None:
        self.builder, self.unit, self.multiplier = builder, unit, multiplier_for(builder, unit)
        self.values = [self.constant(0)] * count

    def constant(self, value: int) -> Any:
        return splat(self.builder, self.unit, I64(value))

    def add(self, place: int, value: Any) -> None:
        if place < len(self.values):
            self.values[place] = self.builder.add(self.values[place], value)

    def add_terms(self, place: int, terms: list[tuple[Any, Any]]) -> None:
        """Add products of digits at one place. A sum is exact for `height` of them."""
        for start in range(0, len(terms), self.unit.height):
            total = self.multiplier.open()
            for x, y in terms[start : start + self.unit.height]:
                total = self.multiplier.add_product(total, x, y)
            for offset, half in enumerate(self.multiplier.close(total)):
                self.add(place + offset, half)

    def add_product(self, place: int, x: Values, y: Values) -> None:
        for c in range(len(x) + len(y) - 1):
            self.add_terms(
                place + c, [(x[i], y[c - i]) for i in range(len(x)) if 0 <= c - i < len(y)]
            )

    def set_square(self, x: Values) -> None:
        for c in range(2 * len(x) - 1):
            self.add_terms(c, [(x[i], x[c - i]) for i in range(len(x)) if i < c - i < len(x)])
        self.values = [self.builder.add(value, value) for value in self.values]
        for i, digit in enumerate(x):
            self.add_terms(2 * i, [(digit, digit)])

    def carry(self, start: int, stop: int) -> Values:
        """Those columns as digits, with their carry added to the next. Lifted as columns.carry."""
        lift, width, digits = self.unit.column_lift, self.unit.digit_bits, []
        for place in range(start, stop):
            total = self.builder.add(self.values[place], self.constant(lift))
            digits.append(emit_digit(self.builder, self.unit, total))
            self.add(place + 1, self.constant(-(lift >> width)))
            self.add(place + 1, self.builder.lshr(total, self.constant(width)))
        return digits


def _loaded(builder: Any, lanes: Any, count: int) -> Values:
    return [builder.load(builder.gep(lanes, [I64(i)])) for i in range(count)]


def _store(builder: Any, lanes: Any, values: Values) -> None:
    for i, value in enumerate(values):
        builder.store(value, builder.gep(lanes, [I64(i)]))


def _quotient(builder: Any, unit: Unit, columns: Values, reciprocal: Any) -> Values:
    """The multiple of n that clears these columns: their digits times -1/n, modulo β^h."""
    block, quotient = Columns(builder, unit, len(columns)), Columns(builder, unit, len(columns))
    block.values = columns
    quotient.add_product(
        0, block.carry(0, len(columns)), _loaded(builder, reciprocal, len(columns))
    )
    return quotient.carry(0, len(columns))


def _stored_quotient(digits: Callable[[Unit], int]) -> Callable[[Lanes, Lanes, Lanes], None]:
    def typer(_: Any, out: Any, columns: Any, reciprocal: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            block = _loaded(builder, args[1], digits(out.unit))
            _store(builder, args[0], _quotient(builder, out.unit, block, args[2]))

        return types.none(out, columns, reciprocal), build

    return intrinsic(typer)


strip_quotient = _stored_quotient(lambda unit: unit.height)
"""(out, columns, reciprocal): out = `_quotient` of a strip's height of columns."""

two_digit_quotient = _stored_quotient(lambda unit: 2)


def _reduced(t: Columns, n: Any, reciprocal: Any, addend: Any) -> Values:
    builder, digits = t.builder, len(t.values) // 2
    height = t.unit.fold_block(digits)
    last = digits - height
    for low in range(0, last, height):
        block = t.carry(low, min(low + height, last))
        t.add_product(low + height, block, _loaded(builder, addend, digits))
    quotient = _quotient(builder, t.unit, t.values[last:digits], reciprocal)
    t.add_product(last, quotient, _loaded(builder, n, digits))
    t.add(digits - 1, t.constant(1 << t.unit.digit_bits - 1))
    return t.carry(digits - 1, 2 * digits)[1:]


def _straight_line(squaring: bool) -> Callable[..., None]:
    def typer(
        _: Any, out: Any, a: Any, b: Any, n: Any, reciprocal: Any, fold: Any, digits: Any
    ) -> Any:
        if not isinstance(digits, types.IntegerLiteral):
            return None

        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            x, y = (_loaded(builder, factor, digits.literal_value) for factor in args[1:3])
            t = Columns(builder, out.unit, 2 * len(x))
            if squaring:
                t.set_square(x)
            else:
                t.add_product(0, x, y)
            _store(builder, args[0], _reduced(t, *args[3:6]))

        return types.none(out, a, b, n, reciprocal, fold, digits), build

    return intrinsic(typer)


short_product, short_square = _straight_line(False), _straight_line(True)
"""(out, a, b, n, reciprocal, addend, L): out = a·b / R mod n, or a² / R. L must be a constant."""
