"""Long numbers on the host: a transform's products, and Barrett's reduction on top of them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Generic, NamedTuple, SupportsInt

import numpy as np

from rsa_lab.arithmetic.host.barrett import BarrettLayout, layouts_of
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.host.terms import exact_parts
from rsa_lab.arithmetic.host.transform import K, Limbs, Transform, as_limbs
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job
from rsa_lab.arithmetic.limbs import LIMB_BITS, Rows, unpack_ints
from rsa_lab.arithmetic.method import Method
from rsa_lab.arithmetic.primitives import Adopt, Knobs, Multiply, P, Product, Sums
from rsa_lab.arithmetic.ring import Choices

_SUMS_AT_A_TIME = 8


class Reducer(Generic[K, P]):
    """One modulus d, with the transforms of d and of its reciprocal.

    As t - q·d < 2d, the product q·d is needed only modulo some 2^K - 1 above 2d.
    """

    def __init__(self, layout: BarrettLayout, kind: type[Transform[K, P]], threads: int) -> None:
        self._layout, self.limbs = layout, (limbs := layout.limbs)
        self._modulus = as_limbs(layout.modulus)[:limbs]
        self.transform = kind.of_at_least(LIMB_BITS * (2 * limbs + 7))
        self._short = kind.of_at_least(LIMB_BITS * (limbs + 4)) if kind.wraps else self.transform
        self._kept_reciprocal = self.transform.keep(as_limbs(layout.reciprocal()), threads)
        self._kept_modulus = self._short.keep(self._modulus, threads)

    def reduce(self, number: Limbs, threads: int) -> Limbs:
        """number mod d, for a number below β^(2L+1)."""
        from rsa_kernels.textbook.ntt.carries import add_around, correct, subtract_from

        layout = self._layout
        number = number[: layout.longest]
        estimate = self.transform.times_kept(number[layout.leading], self._kept_reciprocal, threads)
        remainder = self._short.times_kept(estimate[layout.quotient], self._kept_modulus, threads)
        add_around(remainder.view(np.uint8), 0, subtract_from(remainder, number))
        correct(remainder, self._modulus)
        return remainder[: self.limbs]

    def add_up(self, rows: Rows, chosen: Choices) -> Limbs:
        """The sum of the chosen residues, whose quotient is too small to need a transform."""
        from rsa_kernels.textbook.ntt.carries import correct, sum_of_rows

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


class HostNtt(
    Method[HostRing[Rows]], Adopt[Rows], Multiply[Rows], Sums[Rows, P], Product, Generic[K, P]
):
    """It reduces by Barrett's method whatever `reduction` says, and does not exponentiate."""

    @staticmethod
    @abstractmethod
    def kind() -> type[Transform[K, P]]:
        """The transform, whose kernels are loaded by this call."""

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        return job.primitive is Product or job.bits > MAX_POWER_BITS

    def __init__(self, ring: HostRing[Rows]) -> None:
        super().__init__(ring)
        self._threads = threads = ring.backend.threads
        self._reducers = [Reducer(each, self.kind(), threads) for each in layouts_of(ring.moduli)]

    @classmethod
    def product(cls, backend: Knobs, a: Sequence[int], b: Sequence[int]) -> list[int]:
        def one(i: int, threads: int) -> int:
            return int(cls._staged(a[i], b[i % len(b)], threads)())

        bits = sum(max(map(int.bit_length, side), default=0) for side in (a, b))
        return cls.kind().each(one, len(a), bits, backend.threads)

    @classmethod
    def staged_product(cls, backend: Knobs, a: int, b: int) -> Callable[[], SupportsInt]:
        return cls._staged(a, b, backend.threads)

    @classmethod
    def _staged(cls, a: int, b: int, threads: int) -> Callable[[], SupportsInt]:
        transform = cls.kind().of_at_least(a.bit_length() + b.bit_length() + 1)
        x = as_limbs(a)
        y = x if a is b else as_limbs(b)
        return lambda: _Product(transform.multiply(x, y, threads)[: len(x) + len(y)])

    def adopt(self, batch: Rows) -> Rows:
        return self._rows(lambda i, by, threads: by.reduce_long(batch[i], threads), len(batch))

    def multiply(self, a: Rows, b: Rows) -> Rows:
        if len(b) == len(self.ring.moduli) == 1 < len(a):
            transform = self._reducers[0].transform
            kept = transform.keep(b[0], self._threads)
            return self._rows(
                lambda i, by, threads: by.reduce(
                    transform.times_kept(a[i], kept, threads), threads
                ),
                len(a),
            )

        def product(i: int, by: Reducer[K, P], threads: int) -> Limbs:
            x = a[i]
            y = x if a is b else b[i % len(b)]
            return by.reduce(by.transform.multiply(x, y, threads), threads)

        return self._rows(product, len(a))

    def subset_sums(self, batch: Rows, chosen: Choices) -> Rows:
        rows, by = np.zeros((len(chosen), self.ring.limbs), np.uint32), self._reducers[0]
        for row, subset in zip(rows, np.ascontiguousarray(chosen), strict=True):
            row[: by.limbs] = by.add_up(batch, subset)
        return rows

    def prepare(self, batch: Rows) -> P:
        return self._reducers[0].transform.prepare(batch, self._threads)

    def sums_of_products(self, left: P, right: P, chosen: Choices) -> Rows:
        """Add in transformed form, then go back and reduce once for each sum."""
        parts = exact_parts(chosen, self.kind().most_terms(self.ring.bits))
        return reduce(self.ring.add, (self._exact_sums(left, right, part) for part in parts))

    def _exact_sums(self, left: P, right: P, chosen: Choices) -> Rows:
        rows = np.zeros((len(chosen), self.ring.limbs), np.uint32)
        wanted = np.flatnonzero(chosen.any(axis=(1, 2)))
        transform, threads = self._reducers[0].transform, self._threads
        step = max(_SUMS_AT_A_TIME, threads)
        for start in range(0, len(wanted), step):
            some = wanted[start : start + step]
            rows[some] = self._reduced(
                transform.sums_of_products(left, right, chosen[some], threads)
            )
        return rows

    def _reduced(self, numbers: list[Limbs]) -> Rows:
        return self._rows(lambda i, by, threads: by.reduce(numbers[i], threads), len(numbers))

    def _rows(self, residue: Callable[[int, Reducer[K, P], int], Limbs], count: int) -> Rows:
        """The batch of residue(i, the reducer of item i, its threads)."""
        rows, reducers = np.zeros((count, self.ring.limbs), np.uint32), self._reducers

        def fill(i: int, threads: int) -> None:
            by = reducers[i % len(reducers)]
            rows[i, : by.limbs] = residue(i, by, threads)

        self.kind().each(fill, count, 4 * self.ring.bits, self._threads)
        return rows


class _Product(NamedTuple):
    limbs: Limbs

    def __int__(self) -> int:
        return unpack_ints(self.limbs.reshape(1, -1))[0]
