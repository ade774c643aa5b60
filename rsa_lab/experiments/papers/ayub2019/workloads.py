"""What Ayub et al. time, what would help instead, and what they leave for future work."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import gmpy2

from rsa_lab.cluster.world import World
from rsa_lab.experiments import Timed, Trial
from rsa_lab.experiments.papers.ranks import empty_without_ranks
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.rsa import PrivateKey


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
