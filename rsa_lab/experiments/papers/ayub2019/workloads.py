"""What Ayub et al. time, what would help instead, and what they leave for future work."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import gmpy2

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from rsa_lab.arithmetic.textbook.split import MAX_LINEAR_EXPONENT, split_linear
from rsa_lab.cluster.world import World
from rsa_lab.experiments import EmptyCell, Timed, Trial
from rsa_lab.experiments.papers.ranks import empty_without_ranks
from rsa_lab.resources import physical_cores
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.rsa import PrivateKey

Method = Callable[..., int]
"""A function of rsa_lab.arithmetic.textbook.split."""


class Powers(NamedTuple):
    """A job: each base to one exponent, modulo the n of a key."""

    bases: tuple[int, ...]
    exponent: int
    key: PrivateKey

    def plan(self, *, crt: bool) -> BlockPower:
        if not crt:
            return BlockPower(self.key.n, (self.exponent,))
        return BlockPower.by_crt(self.key.n, self.exponent, self.key.primes)

    def check(self, results: list[int]) -> bool:
        return results == _expected(self)


@cache
def _expected(job: Powers) -> list[int]:
    return [int(x) for x in gmpy2.powmod_base_list(list(job.bases), job.exponent, job.key.n)]


def decryptions(key: PrivateKey, count: int, seed: int) -> Powers:
    """The job of decrypting `count` random blocks."""
    source = random.Random(seed)
    return Powers(tuple(source.randrange(key.n) for _ in range(count)), key.d, key)


def one_power(method: Method, base: int, exponent: int, modulus: int, *, threads: int) -> Trial:
    """Starting the threads is inside the timer, as in the paper's program."""
    expected = int(gmpy2.powmod(base, exponent, modulus))
    call = partial(method, base, exponent, modulus, threads=threads)
    return Trial(call, expected.__eq__, workers=threads)


def on_threads(job: Powers, *, threads: int, crt: bool) -> Trial:
    """Independent powers on the textbook kernels: whole messages, or the halves of CRT."""
    plan, backend = job.plan(crt=crt), TextbookBackend(threads)
    call = partial(plan.of_ints, job.bases, "bases", backend, None)
    return Trial(call, job.check, workers=min(threads, len(job.bases) * len(plan.exponents)))


def on_backend(backend: Backend, *, job: str, jobs: Mapping[str, Powers], crt: bool) -> Trial:
    power = partial(jobs[job].plan(crt=crt).of_ints, name="bases", backend=backend, threads=None)
    return Trial(lambda: power(jobs[job].bases), jobs[job].check, warm_up=lambda: power([2]))


def by_repeated_multiplication(*, job: str, jobs: Mapping[str, Powers]) -> Trial:
    """The paper's method, on every core."""
    (bases, exponent, key), threads = jobs[job], physical_cores()
    if exponent > MAX_LINEAR_EXPONENT:
        raise EmptyCell(f"would take 2^{exponent.bit_length() - 1} products")
    power = partial(split_linear, exponent=exponent, modulus=key.n, threads=threads)
    return Trial(lambda: list(map(power, bases)), jobs[job].check, workers=threads, uses_gmp=True)


@contextmanager
def on_ranks(
    *,
    job: str,
    jobs: Mapping[str, Powers],
    ranks: int,
    compute: Callable[[Sequence[int]], list[int]] | None = None,
) -> Iterator[Trial]:
    """`compute`, which must pickle, on each rank's share of the bases, from scatter to gather.

    By default it is the CPU kernels on one thread, with CRT for a decryption.
    """
    bases, exponent, key = jobs[job]
    power = compute or partial(
        jobs[job].plan(crt=exponent == key.d).of_ints, name="bases", backend="cpu", threads=1
    )
    parts = [
        (bases[len(bases) * i // ranks : len(bases) * (i + 1) // ranks],) for i in range(ranks)
    ]
    with empty_without_ranks(), World(ranks) as world:

        def call() -> Timed:
            results, seconds = world.map(power, parts)
            return Timed([x for part in results for x in part], seconds)

        yield Trial(
            call, jobs[job].check, workers=ranks, cores=None if world.oversubscribed else ranks
        )
