"""GMP's own arithmetic, on threads where they gain. It picks its own reduction."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import chain, compress, cycle, islice
from typing import SupportsInt

import gmpy2
from gmpy2 import mpz

from rsa_lab.arithmetic.gmp import costs
from rsa_lab.arithmetic.gmp.costs import LONGEST_UNTHREADED, plain_product_seconds, product_seconds
from rsa_lab.arithmetic.gmp.ring import GmpRing, Mpzs
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Knobs, Multiply, PickedProducts, Product, Sums
from rsa_lab.arithmetic.ring import Choices, Indices
from rsa_lab.arithmetic.threads import in_pieces

_LEAST_THREADED_SECONDS = 2e-5
"""For a shorter exponentiation, handing the GIL over costs more than a thread gains."""
_LEAST_ROUNDS = 8
"""With fewer rounds of the moduli for each thread, single items share the work more evenly."""


class Mpz(
    PowerMethod[GmpRing, Mpzs], Multiply[Mpzs], PickedProducts[Mpzs], Sums[Mpzs, Mpzs], Product
):
    rates = (costs.MODULAR_PRODUCT, costs.LONG_PRODUCT)

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        return True

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.seconds(job, backend.threads)

    def multiply(self, a: Mpzs, b: Mpzs) -> Mpzs:
        moduli = self.ring.mpz_moduli
        if moduli[0].bit_length() <= LONGEST_UNTHREADED:
            return list(map(operator.mod, map(gmpy2.mul, a, cycle(b)), cycle(moduli)))
        seconds = 3 * plain_product_seconds(moduli[0].bit_length())
        return _on_threads(
            lambda i: gmpy2.mul(a[i], b[i % len(b)]) % moduli[i % len(moduli)],
            len(a),
            self.ring.backend,
            seconds,
        )

    def picked_products(self, table: Mpzs, picks: Indices, lengths: Indices) -> Mpzs:
        (n,), factors = self.ring.mpz_moduli, iter(self.ring.take(table, picks))
        runs = (islice(factors, length) for length in lengths.tolist())
        return [reduce(lambda x, y: x * y % n, run, next(run, 1 % n)) for run in runs]

    def subset_sums(self, batch: Mpzs, chosen: Choices) -> Mpzs:
        return self.ring.adopt([sum(compress(batch, row)) for row in chosen.tolist()])

    def prepare(self, batch: Mpzs) -> Mpzs:
        return batch

    def sums_of_products(self, left: Mpzs, right: Mpzs, chosen: Choices) -> Mpzs:
        (modulus,) = self.ring.mpz_moduli

        def one_sum(k: int) -> mpz:
            rows = zip(left, chosen[k].tolist(), strict=True)
            return sum(x * sum(compress(right, row)) for x, row in rows if any(row)) % modulus

        seconds = len(left) * plain_product_seconds(modulus.bit_length())
        return _on_threads(one_sum, len(chosen), self.ring.backend, seconds)

    def power(self, bases: Mpzs, exponents: Sequence[int]) -> Mpzs:
        if not bases:
            return []
        moduli, threads = self.ring.mpz_moduli, self.ring.backend.threads
        seconds = max(exponents).bit_length() * product_seconds(max(moduli).bit_length())
        period = math.lcm(len(moduli), len(exponents))

        def in_lists(rounds: Sequence[int]) -> Mpzs:
            """A thread gives up the GIL once for each list, and not for each item."""
            part = bases[rounds[0] * period : (rounds[-1] + 1) * period]
            for i, e, n in zip(range(period), cycle(exponents), cycle(moduli)):
                part[i::period] = gmpy2.powmod_base_list(part[i::period], e, n)
            return part

        if period == 1 or len(bases) >= _LEAST_ROUNDS * threads * period:
            return by_shares(in_lists, range(-(-len(bases) // period)), threads, seconds * period)
        if seconds < _LEAST_THREADED_SECONDS:
            return list(map(gmpy2.powmod, bases, cycle(exponents), cycle(moduli)))
        return _on_threads(
            lambda i: gmpy2.powmod(
                bases[i], exponents[i % len(exponents)], moduli[i % len(moduli)]
            ),
            len(bases),
            self.ring.backend,
            seconds,
        )

    def powers_of(self, base: Mpzs, exponents: Sequence[int]) -> Mpzs:
        (modulus,) = self.ring.mpz_moduli
        seconds = max(exponents, default=0).bit_length() * product_seconds(modulus.bit_length())
        return by_shares(
            lambda share: gmpy2.powmod_exp_list(base[0], share, modulus),
            exponents,
            self.ring.backend.threads,
            seconds,
        )

    @classmethod
    def product(cls, backend: Knobs, a: Sequence[int], b: Sequence[int]) -> list[int]:
        bits = max(b, default=0).bit_length()
        if bits <= LONGEST_UNTHREADED:
            return list(map(int, map(gmpy2.mul, a, cycle(b))))
        seconds = plain_product_seconds(bits)
        return _on_threads(lambda i: int(gmpy2.mul(a[i], b[i % len(b)])), len(a), backend, seconds)

    @classmethod
    def staged_product(cls, backend: Knobs, a: int, b: int) -> Callable[[], SupportsInt]:
        return partial(gmpy2.mul, mpz(a), mpz(b))


class SecretMpz(PowerMethod[GmpRing, Mpzs]):
    """GMP's exponentiation for secrets. It takes no even modulus, but such a key has no secret."""

    constant_time = True

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        return True

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.SECRECY * costs.seconds(job, backend.threads)

    def power(self, bases: Mpzs, exponents: Sequence[int]) -> Mpzs:
        moduli = self.ring.mpz_moduli
        power = gmpy2.powmod_sec if all(n & 1 for n in moduli) else gmpy2.powmod
        return _on_threads(
            lambda i: power(bases[i], exponents[i % len(exponents)], moduli[i % len(moduli)]),
            len(bases),
            self.ring.backend,
            exponents[0].bit_length() * product_seconds(self.ring.bits),
        )


def _on_threads(
    item: Callable[[int], mpz], count: int, backend: Knobs, seconds_each: float
) -> Mpzs:
    """item(0), ..., item(count - 1), with the GIL released inside GMP."""

    def work(start: int, stop: int) -> Mpzs:
        with gmpy2.context(allow_release_gil=True):
            return list(map(item, range(start, stop)))

    pieces = in_pieces(work, count, threads=backend.threads, seconds_each=seconds_each)
    return list(chain.from_iterable(pieces))


def by_shares(
    powers: Callable[[Sequence[int]], Mpzs], items: Sequence[int], threads: int, seconds_each: float
) -> Mpzs:
    """One of gmpy2's list functions, which release the GIL by themselves, over all the items."""
    pieces = in_pieces(
        lambda start, stop: powers(items[start:stop]),
        len(items),
        threads=threads,
        seconds_each=seconds_each,
    )
    return pieces[0] if len(pieces) == 1 else list(chain.from_iterable(pieces))
