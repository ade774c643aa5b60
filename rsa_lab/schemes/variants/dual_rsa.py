"""Dual RSA: two moduli that share e and d, which saves key storage and no time.

This is the small-e scheme of Sun, Wu, Ting and Hinek, IEEE Trans. Inf. Theory 53(8), 2007. With

    p1 = x1·x2 + 1,  q1 = y1·y2 + 1,  e·d = 1 + k·(p1 - 1)·(q1 - 1),
    p2 = x1·y2 + 1,  q2 = k·x2 + 1,

the same four factors regroup as e·d = 1 + y1·(p2 - 1)·(q2 - 1). So d, which is shorter than the
first modulus, serves the second too. The shared structure weakens the keys: they are for study.
"""

import math
from collections.abc import Callable
from functools import partial

import gmpy2

from rsa_lab.arithmetic.choice import on_backend
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.operations.primality import sieved
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.keys.generation import MAX_BITS, factor_range
from rsa_lab.schemes.keys.primes import PrimeSearch, draw, primes_among, secret_for
from rsa_lab.schemes.rsa import PrivateKey

MIN_BITS = 256
_DRAWS = 256


def generate_dual_keys(
    bits: int,
    *,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> tuple[PrivateKey, PrivateKey]:
    """Two keys of exactly `bits` bits with one d and one e, which has 3/8 of that length."""
    bits = as_integer(bits, "bits")
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"bits must be from {MIN_BITS} to {MAX_BITS:,}, not {bits:,}")
    secret, (low, high) = secret_for(seed, f"dual {bits}"), factor_range(bits, 2)
    job = PrimeSearch(low, high, 1, secret).job(1)

    def search(name: str, least: int, most: int, candidate: Callable[[int], int]) -> int:
        """The first random x in [least, most) whose candidate is a prime in [low, high]."""
        block = 0
        while True:
            draws = [least + int(x) for x in draw(secret, f"{name} {block}", _DRAWS, most - least)]
            origin = {n: x for x in draws if low <= (n := candidate(x)) <= high}
            survivors = sieved(list(origin), high.bit_length())
            if primes := on_backend(backend, threads, job, partial(primes_among, survivors)):
                return origin[min(primes, key=survivors.index)]
            block += 1

    def cofactor(name: str, factor: int) -> int:
        return search(name, low // factor, high // factor, lambda x: factor * x + 1)

    e_bits = 3 * bits // 8
    quarter = 1 << (e_bits - 2)
    x1 = quarter + int(draw(secret, "x1", 1, quarter)[0])
    x2, y2 = cofactor("x2", x1), cofactor("y2", x1)
    y1 = cofactor("y1", y2)
    phi = x1 * x2 * y1 * y2

    def q2_for(e: int) -> int:
        return int(gmpy2.invert(-phi, e)) * x2 + 1 if math.gcd(e, phi) == 1 else 0

    e = search("e", 2 * quarter, 4 * quarter, q2_for)
    d = int(gmpy2.invert(e, phi))
    first, second = (x1 * x2 + 1, y1 * y2 + 1), (x1 * y2 + 1, q2_for(e))
    return PrivateKey(math.prod(first), e, d, first), PrivateKey(math.prod(second), e, d, second)
