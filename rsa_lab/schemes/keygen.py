"""RSA key generation."""

import math
import random

import gmpy2

from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.rsa import PrivateKey

MIN_BITS, MAX_BITS = 16, 16_384


def generate_key(
    bits: int = 2048,
    *,
    e: int = 65537,
    prime_count: int = 2,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> PrivateKey:
    """A key whose modulus has exactly `bits` bits.

    With no seed the randomness is the operating system's. A seed is for experiments only.
    """
    bits, e = as_integer(bits, "bits"), as_integer(e, "e")
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"bits must be from {MIN_BITS} to {MAX_BITS:,}, not {bits:,}")
    if e < 3 or e % 2 == 0:
        raise ValueError(f"e must be odd and at least 3, not {e}")
    if not 2 <= prime_count <= bits // 8:
        raise ValueError(f"prime_count must be from 2 to {bits // 8} for {bits} bits")
    source = random.SystemRandom() if seed is None else random.Random(seed)
    low = int(gmpy2.iroot(1 << (bits - 1), prime_count)[0]) + 1
    high = int(gmpy2.iroot((1 << bits) - 1, prime_count)[0])
    primes: list[int] = []
    while len(primes) < prime_count:
        p = int(gmpy2.next_prime(source.randrange(low - 1, high)))
        if p <= high and p not in primes and math.gcd(e, p - 1) == 1:
            primes.append(p)
    d = pow(e, -1, math.lcm(*(p - 1 for p in primes)))
    return PrivateKey(math.prod(primes), e, d, tuple(primes))
