"""The `gmp` back end: gmpy2, as the oracle and as a fair baseline."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, cycle
from typing import Any, SupportsInt, TypeAlias

import gmpy2
from gmpy2 import mpz

from rsa_lab.arithmetic.ring import Backend, Choices, Indices, Reduction, Ring
from rsa_lab.arithmetic.threads import in_pieces

Mpzs: TypeAlias = list[Any]

_LONGEST_UNTHREADED = 1 << 15
"""Up to this many bits, handing the GIL over for one product costs more than a thread gains."""
_LEAST_THREADED_SECONDS = 2e-5
"""Likewise for one exponentiation."""


def product_seconds(bits: int) -> float:
    """Roughly what one modular product inside GMP's exponentiation costs on a recent core."""
    return 4e-9 + 2.1e-7 * float((bits / 1024) ** 1.9)


def plain_product_seconds(bits: int) -> float:
    """Roughly what GMP's plain product of two long `bits`-bit numbers costs, int to int."""
    return 1e-7 + 4.2e-9 * bits * min(1.3, float((bits / 2**20) ** 0.22))


class GmpRing(Ring[Mpzs]):
    """Batches are lists of mpz. GMP picks its own reduction."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self._moduli = list(map(mpz, moduli))

    def from_ints(self, values: Sequence[int]) -> Mpzs:
        return [x % n for x, n in zip(values, cycle(self._moduli))]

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
        return [(x + y) % n for x, y, n in zip(a, cycle(b), cycle(self._moduli))]

    def subtract(self, a: Mpzs, b: Mpzs) -> Mpzs:
        return [(x - y) % n for x, y, n in zip(a, cycle(b), cycle(self._moduli))]

    def multiply(self, a: Mpzs, b: Mpzs) -> Mpzs:
        moduli = self._moduli
        if moduli[0].bit_length() <= _LONGEST_UNTHREADED:
            return list(map(operator.mod, map(gmpy2.mul, a, cycle(b)), cycle(moduli)))
        seconds = 3 * plain_product_seconds(moduli[0].bit_length())
        return _on_threads(
            lambda i: gmpy2.mul(a[i], b[i % len(b)]) % moduli[i % len(moduli)],
            len(a),
            self.backend,
            seconds,
        )

    def subset_sums(self, batch: Mpzs, chosen: Choices) -> Mpzs:
        return self.adopt([sum(compress(batch, row)) for row in chosen.tolist()])

    def sums_of_products(self, left: Mpzs, right: Mpzs, chosen: Choices) -> Mpzs:
        (modulus,) = self._moduli

        def one_sum(k: int) -> Any:
            rows = zip(left, chosen[k].tolist(), strict=True)
            return sum(x * sum(compress(right, row)) for x, row in rows if any(row)) % modulus

        seconds = len(left) * plain_product_seconds(modulus.bit_length())
        return _on_threads(one_sum, len(chosen), self.backend, seconds)

    def power(self, bases: Mpzs, exponents: Sequence[int]) -> Mpzs:
        if not bases:
            return []
        moduli, threads = self._moduli, self.backend.threads
        seconds = max(exponents).bit_length() * product_seconds(max(moduli).bit_length())
        if len(moduli) == len(exponents) == 1:
            return by_shares(
                lambda share: gmpy2.powmod_base_list(share, exponents[0], moduli[0]),
                bases,
                threads,
                seconds,
            )
        if seconds < _LEAST_THREADED_SECONDS:
            return list(map(gmpy2.powmod, bases, cycle(exponents), cycle(moduli)))
        return _on_threads(
            lambda i: gmpy2.powmod(
                bases[i], exponents[i % len(exponents)], moduli[i % len(moduli)]
            ),
            len(bases),
            self.backend,
            seconds,
        )

    def powers_of(self, base: Mpzs, exponents: Sequence[int]) -> Mpzs:
        (modulus,) = self._moduli
        seconds = max(exponents, default=0).bit_length() * product_seconds(modulus.bit_length())
        return by_shares(
            lambda share: gmpy2.powmod_exp_list(base[0], share, modulus),
            exponents,
            self.backend.threads,
            seconds,
        )


@dataclass(frozen=True)
class GmpBackend(Backend):
    name = "gmp"

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> GmpRing:
        return GmpRing(self, moduli, reduction)

    def multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        bits = max(b, default=0).bit_length()
        if bits <= _LONGEST_UNTHREADED:
            return list(map(int, map(gmpy2.mul, a, cycle(b))))
        seconds = plain_product_seconds(bits)
        return _on_threads(lambda i: int(gmpy2.mul(a[i], b[i % len(b)])), len(a), self, seconds)

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        return partial(gmpy2.mul, mpz(a), mpz(b))


def _on_threads(
    item: Callable[[int], Any], count: int, backend: Backend, seconds_each: float
) -> Mpzs:
    """item(0), ..., item(count - 1), with the GIL released inside GMP."""

    def work(start: int, stop: int) -> Mpzs:
        with gmpy2.context(allow_release_gil=True):
            return list(map(item, range(start, stop)))

    pieces = in_pieces(work, count, threads=backend.threads, seconds_each=seconds_each)
    return list(chain.from_iterable(pieces))


def by_shares(
    powers: Callable[[Sequence[Any]], Mpzs], items: Sequence[Any], threads: int, seconds_each: float
) -> Mpzs:
    """One of gmpy2's list functions, which release the GIL by themselves, over all the items."""
    pieces = in_pieces(
        lambda start, stop: powers(items[start:stop]),
        len(items),
        threads=threads,
        seconds_each=seconds_each,
    )
    return pieces[0] if len(pieces) == 1 else list(chain.from_iterable(pieces))
