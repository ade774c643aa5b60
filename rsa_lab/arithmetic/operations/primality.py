"""`is_prime`, and the sieve and the batched Miller-Rabin test that key generation shares."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from typing import overload

import gmpy2

from rsa_lab.arithmetic.choice import on_backend
from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.operands import Operand, as_ints
from rsa_lab.arithmetic.primitives import Power
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.truths import Truths

_WORD_BITS = 64
"""Up to this length GMP decides at once. Above it, the sieve cannot remove a prime."""
_CANDIDATES_AT_A_TIME = 1 << 12


@overload
def is_prime(  # type: ignore[overload-overlap]
    candidates: int, *, backend: str | Backend = ..., threads: int | None = ...
) -> bool: ...
@overload
def is_prime(
    candidates: Operand, *, backend: str | Backend = ..., threads: int | None = ...
) -> Truths: ...
def is_prime(
    candidates: Operand, *, backend: str | Backend = "auto", threads: int | None = None
) -> bool | Truths:
    """Whether each integer is prime; a single one gives a single bool. Options are as for `powmod`.

    The test is that of gmpy2.is_prime: Baillie and Wagstaff's, which no composite is known to pass,
    and one more Miller-Rabin round. The Miller-Rabin rounds run in batches.
    """
    numbers, single = as_ints(candidates, "candidates")
    groups: dict[int, list[int]] = defaultdict(list)
    primes = set()
    for n in dict.fromkeys(numbers):
        if n >= 1 << _WORD_BITS:
            groups[-(-n.bit_length() // _WORD_BITS) * _WORD_BITS].append(n)
        elif n > 1 and gmpy2.is_prime(n):
            primes.add(n)
    on_backend(backend, threads, Job(Power, 1, 0), bool)  # A mistaken option is always an error.
    for bits, group in sorted(groups.items(), reverse=True):
        survivors = sieved(group, min(bits, 1 << 13))
        job = Job(Power, bits, len(survivors), bits, len(survivors))
        primes.update(on_backend(backend, threads, job, partial(_primes_among, survivors)))
    return numbers[0] in primes if single else Truths(n in primes for n in numbers)


def _primes_among(candidates: list[int], backend: Backend) -> list[int]:
    def test(part: slice) -> list[int]:
        numbers = candidates[part]
        likely = list(compress(numbers, strong_tests(numbers, [2] * len(numbers), backend)))
        bases = [random.Random(n).randrange(3, n - 1) for n in likely]
        likely = list(compress(likely, strong_tests(likely, bases, backend)))
        return [n for n in likely if gmpy2.is_strong_selfridge_prp(n)]

    return [n for part in in_chunks(test, len(candidates), _CANDIDATES_AT_A_TIME) for n in part]


def sieved(candidates: Sequence[int], bits: int) -> list[int]:
    """The `bits`-bit candidates with no small factor. The dearer a test, the deeper we look."""
    for bound in (50, 1000, bits * bits // 64):
        product = _primorial(bound)
        candidates = [n for n in candidates if gmpy2.gcd(n, product) == 1]
    return list(map(int, candidates))


@cache
def _primorial(bound: int) -> gmpy2.mpz:
    return gmpy2.primorial(bound)


def strong_tests(numbers: Sequence[int], bases: Sequence[int], backend: Backend) -> list[bool]:
    """One Miller-Rabin round for each base, against the odd numbers in rotation.

    With n - 1 = 2^s · d, a prime n has a^d = 1, or a^(d · 2^r) = -1 for some r < s.
    """
    if not numbers:
        return []
    twos = [gmpy2.bit_scan1(n - 1) for n in numbers]
    ring = backend.make_ring(numbers, "auto")
    powers = residues(ring, bases).power([n >> s for n, s in zip(numbers, twos, strict=True)])
    return [
        _ends_as_a_prime_would(x, twos[i % len(numbers)], numbers[i % len(numbers)])
        for i, x in enumerate(powers.tolist())
    ]


def _ends_as_a_prime_would(x: int, twos: int, n: int) -> bool:
    if x == 1:
        return True
    for _ in range(twos - 1):
        if x == n - 1:
            break
        x = x * x % n
    return x == n - 1
