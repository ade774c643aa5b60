"""RSA key generation."""

import math
from collections.abc import Sequence
from itertools import chain

import gmpy2

from rsa_lab.arithmetic.choice import on_backend
from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.keys.primes import ALONE, PrimeSearch, Team, draw, secret_for
from rsa_lab.schemes.rsa import PrivateKey, key_of_primes

MIN_BITS, MAX_BITS = 16, 16_384
MAX_KEYS = 4096
SMALL_PRIME_BITS = 48
"""Up to this length, primes may be too scarce to draw at random, and are found by walking."""
_SMALL_ATTEMPTS = 200


def generate_key(
    bits: int = 2048,
    *,
    e: int = 65537,
    prime_count: int = 2,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> PrivateKey:
    """A key whose modulus has exactly `bits` bits, 16 to 16,384, and `prime_count` prime factors.

    With no seed the randomness is the operating system's. A seed is for experiments only: it
    gives the same key on any back end and any number of threads.
    """
    return generate_keys(
        1, bits, e=e, prime_count=prime_count, seed=seed, backend=backend, threads=threads
    )[0]


def generate_keys(
    count: int,
    bits: int,
    *,
    e: int = 65537,
    prime_count: int = 2,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
    team: Team = ALONE,
) -> list[PrivateKey]:
    """`count` keys whose primality tests share batches. Fewer keys are a prefix of more.

    Every member of a `team` makes the same call, tests its share of candidates, and gets all keys.
    """
    count, prime_count = as_integer(count, "count"), as_integer(prime_count, "prime_count")
    bits, e = checked_shape(bits, e)
    if not 1 <= count <= MAX_KEYS:
        raise ValueError(f"count must be at least 1 and at most {MAX_KEYS:,}, not {count:,}")
    if prime_count < 2:
        raise ValueError(f"prime_count must be at least 2, not {prime_count}")
    _check_primes_fit(bits, e, prime_count)
    secret = team.allgather(secret_for(seed, f"rsa {bits} {e:x} {prime_count}"))[0]
    search = PrimeSearch(*factor_range(bits, prime_count), e, secret)

    def find(chosen: Backend) -> list[list[int]]:
        if bits <= SMALL_PRIME_BITS * prime_count:
            return [_small_primes(bits, prime_count, search, index) for index in range(count)]
        return search.first_primes(count, prime_count, chosen, team)

    factors = on_backend(backend, threads, search.job(count * prime_count), find)
    return [key_of_primes(e, private_exponent(e, ps), ps) for ps in factors]


def checked_shape(bits: int, e: int) -> tuple[int, int]:
    """A key length and a public exponent as ints, or an error that says why they will not do."""
    bits, e = as_integer(bits, "bits"), as_integer(e, "e")
    if not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"bits must be from {MIN_BITS} to {MAX_BITS:,}, not {bits:,}")
    if e.bit_length() > MAX_BITS:
        raise ValueError(f"e may have at most {MAX_BITS:,} bits, not {e.bit_length():,}")
    if e < 3 or e % 2 == 0:
        raise ValueError("e must be odd and at least 3")
    return bits, e


def factor_range(bits: int, factors: int, given: int = 1) -> tuple[int, int]:
    """[low, high] such that any `factors` numbers in it, times `given`, have `bits` bits."""
    least, most = -(-(1 << (bits - 1)) // given), ((1 << bits) - 1) // given
    return int(gmpy2.iroot(least - 1, factors)[0]) + 1, int(gmpy2.iroot(most, factors)[0])


def private_exponent(e: int, primes: Sequence[int]) -> int:
    """The least d with e · d = 1 modulo every p - 1."""
    return int(gmpy2.invert(e, gmpy2.lcm(*(p - 1 for p in primes))))


def _suits(p: int, e: int) -> bool:
    return bool(gmpy2.is_prime(p)) and math.gcd(p - 1, e) == 1


def _check_primes_fit(bits: int, e: int, prime_count: int) -> None:
    """Refuse more primes than the modulus would hold if they were the smallest that suit e."""
    product = p = 1
    for fitted in range(prime_count):
        p += 2
        while not _suits(p, e):
            p += 2
        product *= p
        if product.bit_length() > bits:
            raise ValueError(
                f"prime_count is too large: with this e, a {bits:,}-bit modulus holds at most "
                f"{fitted:,} distinct odd primes"
            )


def _small_primes(bits: int, prime_count: int, search: PrimeSearch, index: int) -> list[int]:
    """The primes of a toy key, each chosen so that the rest still fit."""
    for attempt in range(_SMALL_ATTEMPTS):
        primes: list[int] = []
        for left in range(prime_count, 0, -1):
            low, high = factor_range(bits, left, math.prod(primes))
            span = max(1, min(high, search.high) - low + 1)
            start = low + int(draw(search.secret, f"{index} {attempt} {left}", 1, span)[0])
            # Any prime but the last may fall below its range: those after it make up for that.
            floor = low if left == 1 else 3
            walk = chain(range(min(start, high), floor - 1, -1), range(start + 1, high + 1))
            taken = {2, *primes}
            prime = next((p for p in walk if p not in taken and _suits(p, search.e)), None)
            if prime is None:
                break
            primes.append(prime)
        if len(primes) == prime_count and private_exponent(search.e, primes) > 1:
            return primes
    raise ValueError(
        f"found no {bits:,}-bit key of {prime_count:,} primes that suits this e; "
        "ask for more bits, fewer primes or another e"
    )
