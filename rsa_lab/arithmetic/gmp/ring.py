"""Batches as lists of mpz."""

from collections.abc import Sequence
from itertools import chain, cycle
from typing import TypeAlias

from gmpy2 import mpz

from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.ring import Backend, Indices, RingOf

Mpzs: TypeAlias = list[mpz]


class GmpRing(RingOf[Mpzs]):
    """Batches are lists of mpz. Sums need no method."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.mpz_moduli = list(map(mpz, moduli))

    def from_ints(self, values: Sequence[int]) -> Mpzs:
        return [x % n for x, n in zip(values, cycle(self.mpz_moduli))]

    def as_factors(self, values: Sequence[int]) -> Mpzs:
        return list(values)

    def to_ints(self, batch: Mpzs) -> list[int]:
        return list(map(int, batch))

    def from_bytes(self, data: bytes, width: int) -> Mpzs:
        starts = range(0, len(data), width)
        return self.adopt([mpz.from_bytes(data[at : at + width], "big") for at in starts])

    def to_bytes(self, batch: Mpzs, width: int) -> bytes:
        return b"".join([int(x).to_bytes(width) for x in batch])

    def adopt(self, batch: Mpzs) -> Mpzs:
        return self.from_ints(batch)

    def take(self, batch: Mpzs, indices: Indices) -> Mpzs:
        return [batch[index] for index in indices.tolist()]

    def concatenate(self, batches: Sequence[Mpzs]) -> Mpzs:
        return list(chain.from_iterable(batches))

    def add(self, a: Mpzs, b: Mpzs) -> Mpzs:
        return [(x + y) % n for x, y, n in zip(a, cycle(b), cycle(self.mpz_moduli))]

    def subtract(self, a: Mpzs, b: Mpzs) -> Mpzs:
        return [(x - y) % n for x, y, n in zip(a, cycle(b), cycle(self.mpz_moduli))]
