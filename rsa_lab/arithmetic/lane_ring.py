"""The ring of the `cpu` back end, for moduli of up to 16,384 bits."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.modulus import Words
from rsa_kernels.cpu.power import power_rows, power_vectors
from rsa_kernels.cpu.products import multiply_rows, product_vectors
from rsa_kernels.cpu.spread import lay_out, power_spread
from rsa_kernels.cpu.unit import Unit
from rsa_kernels.cpu.windows import room_for_steps
from rsa_lab.arithmetic import lane_costs
from rsa_lab.arithmetic.lane_constants import (
    barrett_moduli,
    fold_table,
    montgomery_moduli,
    pack_words,
)
from rsa_lab.arithmetic.limbs import LIMB_BITS, LimbRing, Rows, limb_count, uses_montgomery
from rsa_lab.arithmetic.ring import Backend, Factors, Reduction
from rsa_lab.arithmetic.threads import in_pieces

_NO_FACTORS = np.empty((1, 0), np.int64)


class LaneRing(LimbRing):
    """Its kernels reduce their first operand as they load it, so that one may be of any width."""

    def __init__(
        self, backend: Backend, moduli: Sequence[int], reduction: Reduction, unit: Unit
    ) -> None:
        super().__init__(backend, moduli, reduction)
        self.unit, self.digits = unit, unit.digits(self.bits)
        if not (unit.strip_is_exact() and unit.columns_fit(self.digits)):
            raise OverflowError(f"{unit} cannot hold the sums of a {self.bits}-bit product")
        prepare = montgomery_moduli if uses_montgomery(moduli, reduction) else barrett_moduli
        self.constants = prepare(moduli, unit, self.digits)
        self._product_seconds = lane_costs.lane_product_seconds(unit, self.bits)

    def adopt(self, batch: Rows) -> Rows:
        return self._products(len(batch), batch, batch, _NO_FACTORS)

    def multiply(self, a: Rows, b: Rows) -> Rows:
        return self._products(len(a), a, b, np.arange(len(b)).reshape(-1, 1))

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        if self._is_better_spread(bases, exponents):
            return self.adopt(self._power_spread(bases, exponents))
        return self._power_in_lanes(bases, exponents)

    def power_crt(self, bases: Rows, exponents: Sequence[int], factors: Factors) -> Rows:
        """As in Ring, but with no need to `adopt` anything."""
        parts, weights = self._crt_plan(factors)
        assert isinstance(parts, LaneRing)
        ways, copies = len(weights), bases.repeat(len(weights), axis=0)
        if parts._is_better_spread(copies, exponents):
            powers = parts._power_spread(copies, exponents)
        else:
            powers = parts._power_in_lanes(copies, exponents)
        if len(self.moduli) == 1:  # Then one pass can weigh all the parts.
            weighed = self.multiply(powers, self.concatenate(weights))
            return reduce(self.add, (weighed[way::ways].copy() for way in range(ways)))
        terms = (self.multiply(powers[way::ways].copy(), weights[way]) for way in range(ways))
        return reduce(self.add, terms)

    def powers_of(self, base: Rows, exponents: Sequence[int]) -> Rows:
        """With a table of base^(d·2^(w·j)) for every digit d and place j, nothing is squared."""
        count, bits = len(exponents), max(exponents, default=0).bit_length()
        width, _ = lane_costs.table_width(max(count, 1), bits, 4 * self.limbs)
        if width == 0:
            return super().powers_of(base, exponents)
        places = -(-bits // width)

        # Entry d·places + j is base^(d·2^(w·j)). Each round doubles the digits that it covers.
        table = self.from_ints([1] * places)
        step = super().powers_of(base, [1 << (width * j) for j in range(places)])
        for _ in range(width):
            table = self.concatenate([table, self.multiply(table, step)])
            step = self.multiply(step, step)

        octets = pack_words(exponents, places * width).view(np.uint8)
        binary = np.unpackbits(octets, axis=1, count=places * width, bitorder="little")
        digits = binary.reshape(count, places, width) @ (1 << np.arange(width, dtype=np.int16))
        entries = digits.astype(np.int64) * places + np.arange(places)
        # The first factor makes up for the R that each further Montgomery product divides by.
        lost_bits = self.digits * self.unit.digit_bits * (places - 1) * self.constants.montgomery
        return self._products(count, self.from_ints([1 << lost_bits]), table, entries)

    def _products(self, count: int, a: Rows, table: Rows, entries: NDArray[np.int64]) -> Rows:
        """a[i] times the rows of `table` that entries[i] names."""
        operands = a.view(np.uint64), table.view(np.uint64), entries, self.constants

        def work(out: Words, start: int, stop: int) -> None:
            workspace = self.unit.workspace(product_vectors(self.digits))
            multiply_rows(out, *operands, start, stop, workspace)

        return self._by_vectors(work, count, 2 + entries.shape[1])

    def _power_in_lanes(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        few = len(exponents) <= self.unit.lanes
        rows, bits, window = (_remembered_exponent_rows if few else _exponent_rows)(
            tuple(exponents)
        )
        period = math.lcm(len(self.moduli), len(exponents))
        operands = bases.view(np.uint64), rows, self.constants, window, period

        def work(out: Words, start: int, stop: int) -> None:
            workspace = self.unit.workspace(power_vectors(self.digits, window))
            power_rows(out, *operands, start, stop, room_for_steps(bits, window), workspace)

        return self._by_vectors(work, len(bases), bits + 3)

    def _by_vectors(
        self, work: Callable[[Words, int, int], None], count: int, products: int
    ) -> Rows:
        out = np.empty((count, self.limbs), np.uint32)
        in_pieces(
            lambda start, stop: work(out.view(np.uint64), start, stop),
            -(-count // self.unit.lanes),
            threads=self.backend.threads,
            seconds_each=products * self._product_seconds,
        )
        return out

    def _is_better_spread(self, bases: Rows, exponents: Sequence[int]) -> bool:
        """That kernel reduces by table, so it is not for a caller who has named a reduction."""
        if self.reduction != "auto" or not 0 < len(bases) < self.unit.lanes * self.backend.threads:
            return False
        if min(exponents) == 0 or bases.shape[1] * LIMB_BITS > 2 * self.bits + 64:
            return False
        job = len(bases), max(exponents).bit_length(), len(self.moduli), self.backend.threads
        in_lanes, spread = lane_costs.power_seconds(self.unit, self.bits, *job)
        return spread < in_lanes

    def _power_spread(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        """The powers, wider than this ring's rows and not fully reduced."""
        rows, bits, window = _remembered_exponent_rows(tuple(exponents[: len(bases)]))
        layout = lay_out(self.unit, self.bits, window)
        out = np.zeros(
            (len(bases), limb_count(layout.digits * self.unit.digit_bits + 64)), np.uint32
        )
        operands = out.view(np.uint64), bases.view(np.uint64), rows, self._folds, layout, window

        def work(start: int, stop: int) -> None:
            workspace = self.unit.workspace(layout.size)
            power_spread(*operands, start, stop, room_for_steps(bits, window), workspace)

        seconds = bits * lane_costs.spread_product_seconds(self.unit, self.bits)
        in_pieces(work, len(bases), threads=self.backend.threads, seconds_each=seconds)
        return out

    @cached_property
    def _folds(self) -> Words:
        return fold_table(self.moduli, self.unit, self.unit.spread_digits(self.bits))


def _exponent_rows(exponents: Sequence[int]) -> tuple[Words, int, int]:
    """The exponents as rows, the longest one's length, and the window that suits them."""
    longest = max(exponents, default=0)
    bits = longest.bit_length()
    ones = max(map(int.bit_count, exponents), default=0)
    return pack_words(exponents, bits), bits, lane_costs.sliding_window(bits, ones)


_remembered_exponent_rows = lru_cache(maxsize=4)(_exponent_rows)
"""One message after another under one key should not pay to convert its exponents each time."""
