"""The jobs that the notebook times, each with its check."""

import random
from functools import cache
from typing import NamedTuple

import gmpy2

from rsa_lab.schemes.rsa import PrivateKey


class Powers(NamedTuple):
    """A job: each base to one exponent, modulo the n of a key."""

    bases: tuple[int, ...]
    exponent: int
    key: PrivateKey

    def check(self, results: list[int]) -> bool:
        return results == _expected(self)


@cache
def _expected(job: Powers) -> list[int]:
    return [int(x) for x in gmpy2.powmod_base_list(list(job.bases), job.exponent, job.key.n)]


def decryptions(key: PrivateKey, count: int, seed: int) -> Powers:
    """The job of decrypting `count` random blocks."""
    source = random.Random(seed)
    return Powers(tuple(source.randrange(key.n) for _ in range(count)), key.d, key)
