"""The jobs that are timed: each through the public API, and as one would write it with a peer.

Both sides take Python ints and return them. A peer is never a back end of ours.
"""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import gmpy2

from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.operations.modular import mulmod, powmod
from rsa_lab.arithmetic.operations.products import multiply
from rsa_lab.arithmetic.residues import Residues
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.experiments.measure.timing import Trial

DISTINCT = 256
"""A longer batch repeats its items, so that checking every result stays cheap."""
SEED = 1

Ints = list[int]


def _numbers(bits: int, count: int, purpose: str) -> Ints:
    """Random numbers of exactly that many bits."""
    source = random.Random(f"{SEED} {purpose}")
    distinct = [source.getrandbits(bits) | 1 << (bits - 1) for _ in range(min(count, DISTINCT))]
    return _tiled(distinct, count)


def _tiled(values: Ints, count: int) -> Ints:
    return (values * -(-count // len(values)))[:count]


def _on_threads(work: Callable[[slice], Sequence[Any]], count: int, threads: int) -> Ints:
    """Equal shares of a batch, one for each thread; the results as ints."""
    if threads == 1:
        return list(map(int, work(slice(count))))
    shares = [slice(count * i // threads, count * (i + 1) // threads) for i in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        return list(map(int, chain.from_iterable(pool.map(work, shares))))


@dataclass(frozen=True)
class Exponentiations:
    """`count` exponentiations. By default they share an odd modulus and a full-length exponent."""

    bits: int
    count: int
    exponent_bits: int | None = None
    """17 stands for e = 65537."""
    varying: Literal["base", "exponent", "all"] = "base"
    even: bool = False
    reduction: Reduction = "auto"

    @cached_property
    def operands(self) -> tuple[Any, Any, Any]:
        bases = _numbers(self.bits - 1, self.count, "bases")
        exponents = _numbers(self.exponent_bits or self.bits, self.count, "exponents")
        moduli = [n & ~3 | 1 << self.even for n in _numbers(self.bits, self.count, "moduli")]
        if self.varying == "base":
            return bases, 65537 if self.exponent_bits == 17 else exponents[0], moduli[0]
        if self.varying == "exponent":
            return bases[0], exponents, moduli[0]
        return bases, exponents, moduli

    def ours(self, backend: str | Backend, threads: int | None = None) -> Trial:
        def call() -> Ints:
            options: Any = {"backend": backend, "threads": threads, "reduction": self.reduction}
            return list(powmod(*self.operands, **options))

        return Trial(call, self.check, workers=threads)

    def resident(self, backend: CudaBackend) -> Trial:
        """The card's part alone: the bases are there already, and the powers stay there."""
        return Trial(backend.staged_power(*self.operands), lambda fetch: self.check(fetch()))

    def gmpy2(self, threads: int = 1) -> Trial:
        return Trial(
            lambda: _on_threads(self._by_gmpy2, self.count, threads),
            self.check,
            warm_up=lambda: self._expected,
            workers=threads,
            uses_gmp=True,
        )

    def _by_gmpy2(self, share: slice) -> Any:
        base, exponent, modulus = self.operands
        if self.varying == "base":
            return gmpy2.powmod_base_list(base[share], exponent, modulus)
        if self.varying == "exponent":
            return gmpy2.powmod_exp_list(base, exponent[share], modulus)
        with gmpy2.context(allow_release_gil=True):
            return list(map(gmpy2.powmod, base[share], exponent[share], modulus[share]))

    @cached_property
    def _expected(self) -> Ints:
        columns = (x[:DISTINCT] if isinstance(x, list) else [x] * DISTINCT for x in self.operands)
        return _tiled(list(map(int, map(gmpy2.powmod, *columns))), self.count)

    def check(self, results: Ints) -> bool:
        return results == self._expected


@dataclass(frozen=True)
class Products:
    """`count` products of two `bits`-bit numbers: plain, or modulo one number of that size."""

    bits: int
    count: int = 1
    modular: bool = False

    @cached_property
    def operands(self) -> tuple[Ints, Ints, int]:
        a, b = (_numbers(self.bits, self.count, side) for side in "ab")
        return a, b, (1 << self.bits) - (_numbers(self.bits // 2, 1, "modulus")[0] | 1)

    def ours(self, backend: str | Backend, threads: int | None = None) -> Trial:
        a, b, n = self.operands
        if self.modular:
            return Trial(lambda: mulmod(a, b, n, backend=backend, threads=threads), self.check)
        return Trial(lambda: multiply(a, b, backend=backend, threads=threads), self.check)

    def gmpy2(self, threads: int = 1) -> Trial:
        return Trial(self._by_gmpy2, self.check, uses_gmp=True)

    def _by_gmpy2(self) -> Ints:
        a, b, n = self.operands
        if self.modular:
            modulus = gmpy2.mpz(n)
            return [int(product % modulus) for product in map(gmpy2.mul, a, b)]
        return list(map(int, map(gmpy2.mul, a, b)))

    @cached_property
    def _expected(self) -> Ints:
        return self._by_gmpy2()

    def check(self, results: Ints) -> bool:
        return results == self._expected


def product_in_place(backend: Backend, bits: int) -> Trial:
    """One modular product of numbers that the back end holds already, as in a long computation."""
    [a], [b], n = Products(bits).operands
    x, y, expected = Residues([a], n, backend), Residues([b], n, backend), gmpy2.mul(a, b) % n
    return Trial(lambda: x * y, lambda product: product.tolist() == [expected])


@dataclass(frozen=True)
class Decryptions:
    """`count` RSA decryptions with CRT."""

    bits: int
    count: int

    @cached_property
    def _inputs(self) -> tuple[Any, Ints, Ints]:
        key, messages = seeded_key(self.bits, SEED), _numbers(self.bits // 2, self.count, "text")
        blocks = list(map(int, gmpy2.powmod_base_list(messages[:DISTINCT], key.e, key.n)))
        return key, messages, _tiled(blocks, self.count)

    def ours(self, backend: str | Backend, threads: int | None = None) -> Trial:
        key, messages, blocks = self._inputs
        return Trial(
            lambda: key.decrypt_raw(blocks, backend=backend, threads=threads), messages.__eq__
        )

    def gmpy2(self, threads: int = 1) -> Trial:
        key, messages, blocks = self._inputs
        p, q = map(gmpy2.mpz, key.primes)
        d_p, d_q, q_inverse = key.d % (p - 1), key.d % (q - 1), gmpy2.invert(q, p)

        def decrypt(share: slice) -> Ints:
            by_p = gmpy2.powmod_base_list(blocks[share], d_p, p)
            by_q = gmpy2.powmod_base_list(blocks[share], d_q, q)
            return [y + (x - y) * q_inverse % p * q for x, y in zip(by_p, by_q, strict=True)]

        return Trial(
            lambda: _on_threads(decrypt, self.count, threads),
            messages.__eq__,
            warm_up=lambda: decrypt(slice(1)),
            uses_gmp=True,
        )
