"""The ring for moduli above MAX_POWER_BITS: a transform's products, and Barrett's reduction."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from rsa_kernels.textbook.ntt.carries import add_around, correct, subtract_from, sum_of_rows
from rsa_lab.arithmetic.huge.barrett import BarrettLayout, layouts_of
from rsa_lab.arithmetic.huge.terms import exact_parts
from rsa_lab.arithmetic.huge.transform import Limbs, Transform, as_limbs
from rsa_lab.arithmetic.limbs import (
    LIMB_BITS,
    LimbRing,
    Rows,
    check_power_limit,
    pack_ints,
)
from rsa_lab.arithmetic.ring import Backend, Choices, Reduction

_SUMS_AT_A_TIME = 8


class Barrett:
    """One modulus d, with the transforms of d and of its reciprocal.

    As t - q·d < 2d, the product q·d is needed only modulo some 2^K - 1 above 2d.
    """

    def __init__(self, layout: BarrettLayout, kind: type[Transform], threads: int) -> None:
        self._layout, self.limbs = layout, (limbs := layout.limbs)
        self._modulus = as_limbs(layout.modulus)[:limbs]
        self.transform = kind.of_at_least(LIMB_BITS * (2 * limbs + 7))
        self._short = kind.of_at_least(LIMB_BITS * (limbs + 4)) if kind.wraps else self.transform
        self._kept_reciprocal = self.transform.keep(as_limbs(layout.reciprocal()), threads)
        self._kept_modulus = self._short.keep(self._modulus, threads)

    def reduce(self, number: Limbs, threads: int) -> Limbs:
        """number mod d, for a number below β^(2L+1)."""
        layout = self._layout
        number = number[: layout.longest]
        estimate = self.transform.times_kept(number[layout.leading], self._kept_reciprocal, threads)
        remainder = self._short.times_kept(estimate[layout.quotient], self._kept_modulus, threads)
        add_around(remainder.view(np.uint8), 0, subtract_from(remainder, number))
        correct(remainder, self._modulus)
        return remainder[: self.limbs]

    def add_up(self, rows: Rows, chosen: Choices) -> Limbs:
        """The sum of the chosen residues, whose quotient is too small to need a transform."""
        total = np.empty(self.limbs + 2, np.uint32)
        sum_of_rows(total, rows, chosen, self._modulus)
        correct(total, self._modulus)
        return total[: self.limbs]

    def reduce_long(self, number: Limbs, threads: int) -> Limbs:
        """number mod d for a number of any length."""
        top, *lower = self._layout.pieces(len(number))
        remainder = self.reduce(number[top], threads)
        for piece in lower:
            remainder = self.reduce(np.concatenate([number[piece], remainder]), threads)
        return remainder


class HugeRing(LimbRing):
    """It reduces by Barrett's method whatever `reduction` says, and does not exponentiate."""

    def __init__(
        self, backend: Backend, moduli: Sequence[int], reduction: Reduction, kind: type[Transform]
    ) -> None:
        super().__init__(backend, moduli, reduction)
        self._kind = kind

    @cached_property
    def _reducers(self) -> list[Barrett]:
        return [Barrett(each, self._kind, self.backend.threads) for each in layouts_of(self.moduli)]

    def from_ints(self, values: Sequence[int]) -> Rows:
        """Python's own `%` takes quadratic time, so the kernels reduce what is out of range."""
        rows = np.empty((len(values), self.limbs), np.uint32)
        for i, value in enumerate(values):
            place = i % len(self.moduli)
            modulus, size = self.moduli[place], abs(value)
            if size >= modulus:
                number = as_limbs(size).copy()
                remainder = self._reducers[place].reduce_long(number, self.backend.threads)
                size = int.from_bytes(remainder.data, "little")
            rows[i] = pack_ints([modulus - size if value < 0 < size else size], self.limbs)
        return rows

    def adopt(self, batch: Rows) -> Rows:
        return self._rows(lambda i, by, threads: by.reduce_long(batch[i], threads), len(batch))

    def multiply(self, a: Rows, b: Rows) -> Rows:
        if len(b) == len(self.moduli) == 1 < len(a):
            transform = self._reducers[0].transform
            kept = transform.keep(b[0], self.backend.threads)
            return self._rows(
                lambda i, by, threads: by.reduce(
                    transform.times_kept(a[i], kept, threads), threads
                ),
                len(a),
            )

        def product(i: int, by: Barrett, threads: int) -> Limbs:
            x = a[i]
            y = x if a is b else b[i % len(b)]
            return by.reduce(by.transform.multiply(x, y, threads), threads)

        return self._rows(product, len(a))

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        check_power_limit(self.bits, self.backend)
        raise AssertionError("a huge ring was made for moduli that are not huge")

    def subset_sums(self, batch: Rows, chosen: Choices) -> Rows:
        rows, by = np.zeros((len(chosen), self.limbs), np.uint32), self._reducers[0]
        for row, subset in zip(rows, np.ascontiguousarray(chosen), strict=True):
            row[: by.limbs] = by.add_up(batch, subset)
        return rows

    def prepare(self, batch: Rows) -> Any:
        return self._reducers[0].transform.prepare(batch, self.backend.threads)

    def sums_of_products(self, left: Any, right: Any, chosen: Choices) -> Rows:
        """Add in transformed form, then go back and reduce once for each sum."""
        parts = exact_parts(chosen, self._kind.most_terms(self.bits))
        return reduce(self.add, (self._exact_sums(left, right, part) for part in parts))

    def _exact_sums(self, left: Any, right: Any, chosen: Choices) -> Rows:
        rows = np.zeros((len(chosen), self.limbs), np.uint32)
        wanted = np.flatnonzero(chosen.any(axis=(1, 2)))
        transform, threads = self._reducers[0].transform, self.backend.threads
        step = max(_SUMS_AT_A_TIME, threads)
        for start in range(0, len(wanted), step):
            some = wanted[start : start + step]
            rows[some] = self._reduced(
                transform.sums_of_products(left, right, chosen[some], threads)
            )
        return rows

    def _reduced(self, numbers: list[Limbs]) -> Rows:
        return self._rows(lambda i, by, threads: by.reduce(numbers[i], threads), len(numbers))

    def _rows(self, residue: Callable[[int, Barrett, int], Limbs], count: int) -> Rows:
        """The batch of residue(i, the reducer of item i, its threads)."""
        rows, reducers = np.zeros((count, self.limbs), np.uint32), self._reducers

        def fill(i: int, threads: int) -> None:
            by = reducers[i % len(reducers)]
            rows[i, : by.limbs] = residue(i, by, threads)

        self._kind.each(fill, count, 4 * self.bits, self.backend.threads)
        return rows
