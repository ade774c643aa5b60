"""The `gmp` back end: gmpy2, as the oracle and as a fair baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, cycle
from typing import Any, TypeAlias

import gmpy2
from gmpy2 import mpz

from rsa_lab.arithmetic.ring import Backend, Indices, Reduction, Ring
from rsa_lab.arithmetic.threads import in_pieces

Mpzs: TypeAlias = list[Any]


def product_seconds(bits: int) -> float:
    """Roughly what one modular product inside GMP's exponentiation costs on a recent core."""
    return 4e-9 + 2.1e-7 * float((bits / 1024) ** 1.9)


class GmpRing(Ring[Mpzs]):
    """Batches are lists of mpz. GMP picks its own reduction."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self._moduli = list(map(mpz, moduli))

    def from_ints(self, values: Sequence[int]) -> Mpzs:
        return [x % n for x, n in zip(values, cycle(self._moduli))]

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
        return [(x + y) % n for x, y, n in zip(a, cycle(b), cycle(self._moduli))]

    def subtract(self, a: Mpzs, b: Mpzs) -> Mpzs:
        return [(x - y) % n for x, y, n in zip(a, cycle(b), cycle(self._moduli))]

    def multiply(self, a: Mpzs, b: Mpzs) -> Mpzs:
        return [x * y % n for x, y, n in zip(a, cycle(b), cycle(self._moduli))]

    def power(self, bases: Mpzs, exponents: Sequence[int]) -> Mpzs:
        if not bases:
            return []
        moduli, powers = self._moduli, list(map(mpz, exponents))

        def work(start: int, stop: int) -> Mpzs:
            if len(moduli) == len(powers) == 1:
                return list(gmpy2.powmod_base_list(bases[start:stop], powers[0], moduli[0]))
            with gmpy2.context(allow_release_gil=True):
                return [
                    gmpy2.powmod(bases[i], powers[i % len(powers)], moduli[i % len(moduli)])
                    for i in range(start, stop)
                ]

        seconds = max(powers).bit_length() * product_seconds(max(moduli).bit_length())
        pieces = in_pieces(work, len(bases), threads=self.backend.threads, seconds_each=seconds)
        return self.concatenate(pieces)


@dataclass(frozen=True)
class GmpBackend(Backend):
    name = "gmp"

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> GmpRing:
        return GmpRing(self, moduli, reduction)
