"""The ring for moduli above MAX_POWER_BITS: a transform's products, and Barrett's reduction."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np

from rsa_kernels.textbook.ntt.carries import add_around, correct, subtract_from, sum_of_rows
from rsa_lab.arithmetic.huge.transform import Limbs, Transform, as_limbs
from rsa_lab.arithmetic.limbs import (
    LIMB_BITS,
    LimbRing,
    Rows,
    check_power_limit,
    pack_ints,
)
from rsa_lab.arithmetic.ring import MAX_PRODUCT_BITS, Backend, Choices, Reduction

_SUMS_AT_A_TIME = 8


class Barrett:
    """One modulus d of L limbs, with the transforms of d and of its reciprocal.

    In base β = 2^32 it reduces any t < β^(2L+1), which leaves room for sums of 2^32 products.
    With μ = floor(β^(2L+2) / d), the quotient is estimated as floor(t / β^(L-2))·μ / β^(L+4).
    Each of the two floors takes less than 1/β from that, so its integer part q is right or, rarely,
    one short, and t - q·d < 2d. Hence q·d is needed only modulo some 2^K - 1 above 2d.
    """

    def __init__(self, modulus: int, kind: type[Transform], threads: int) -> None:
        self.limbs = limbs = -(-modulus.bit_length() // LIMB_BITS)
        self._modulus = as_limbs(modulus)[:limbs]
        self._dropped = max(0, limbs - 2)
        self.transform = kind.of_at_least(LIMB_BITS * (2 * limbs + 7))
        self._short = kind.of_at_least(LIMB_BITS * (limbs + 4)) if kind.wraps else self.transform
        reciprocal = (gmpy2.mpz(1) << LIMB_BITS * (2 * limbs + 2)) // modulus
        self._kept_reciprocal = self.transform.keep(as_limbs(int(reciprocal)), threads)
        self._kept_modulus = self._short.keep(self._modulus, threads)

    def reduce(self, number: Limbs, threads: int) -> Limbs:
        """number mod d, for a number below β^(2L+1)."""
        limbs, dropped = self.limbs, self._dropped
        number = number[: 2 * limbs + 1]
        estimate = self.transform.times_kept(number[dropped:], self._kept_reciprocal, threads)
        quotient = estimate[2 * limbs + 2 - dropped :][: limbs + 2]
        remainder = self._short.times_kept(quotient, self._kept_modulus, threads)
        add_around(remainder.view(np.uint8), 0, subtract_from(remainder, number))
        correct(remainder, self._modulus)
        return remainder[:limbs]

    def add_up(self, rows: Rows, chosen: Choices) -> Limbs:
        """The sum of the chosen residues, whose quotient is too small to need a transform."""
        total = np.empty(self.limbs + 2, np.uint32)
        sum_of_rows(total, rows, chosen, self._modulus)
        correct(total, self._modulus)
        return total[: self.limbs]

    def reduce_long(self, number: Limbs, threads: int) -> Limbs:
        """number mod d for a number of any length, from the top, L + 1 limbs at a time."""
        step = self.limbs + 1
        rest = max(0, len(number) - self.limbs - step)
        remainder = self.reduce(number[rest:], threads)
        for stop in range(rest, 0, -step):
            joined = np.concatenate([number[max(0, stop - step) : stop], remainder])
            remainder = self.reduce(joined, threads)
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
        if self.bits > MAX_PRODUCT_BITS:
            raise ValueError(f"a modulus has {self.bits:,} bits; the limit is {MAX_PRODUCT_BITS:,}")
        return [Barrett(modulus, self._kind, self.backend.threads) for modulus in self.moduli]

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
        counts, most = chosen.sum(axis=(1, 2)), self._kind.most_terms(self.bits)
        if (counts > most).any():
            early = chosen & (chosen.reshape(len(chosen), -1).cumsum(axis=1) <= most).reshape(
                chosen.shape
            )
            first, rest = (self.sums_of_products(left, right, c) for c in (early, chosen & ~early))
            return self.add(first, rest)
        rows, wanted = np.zeros((len(chosen), self.limbs), np.uint32), np.flatnonzero(counts)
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
