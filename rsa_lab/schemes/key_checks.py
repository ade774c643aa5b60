"""What makes an RSA key unfit: that it cannot work, or that it protects nothing.

A private key that cannot work is refused when it is made. A weak key may be made, studied with raw
RSA and used to decrypt. It is refused where someone would rely on it: to encrypt, sign or verify.
"""

import math
import random
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import gmpy2

TOY_BITS = 256
"""Anyone can factor a shorter modulus, so such a key is for study and is not searched for flaws."""
_TRIAL_BOUND = 1 << 20
_FERMAT_STEPS = 1000
_FULLY_TESTED_BITS = 2048
_BASES = [m for m in range(3, 140) if gmpy2.is_prime(m)]


def check_private(n: int, e: int, d: int, primes: Sequence[int]) -> None:
    """Refuse numbers with which decryption would not undo encryption."""
    if d < 1:
        raise ValueError("d must be positive")
    if not primes:
        trials = _BASES[: max(1, 2**37 // n.bit_length() ** 3)]  # A trial costs the length cubed.
        if any(gmpy2.powmod(m, e * d, n) != m % n for m in trials):
            raise ValueError("d does not fit n and e: it does not decrypt what they encrypt")
        return
    if min(primes) < 2 or math.prod(primes) != n:
        raise ValueError("the primes do not multiply to n")
    if math.lcm(*primes) != n:
        raise ValueError("the primes must be distinct")
    if any((e * d - 1) % (p - 1) for p in primes):
        raise ValueError("d is not the inverse of e modulo p - 1 for every prime p")
    for index, p in enumerate(primes):
        if not _is_prime(p):
            raise ValueError(f"primes[{index}] is not prime")


def check_protects(n: int, e: int, name: str = "this key") -> None:
    """Refuse a public key whose ciphertexts nobody could decrypt, or anybody could."""
    if flaw := _flaw(n, e):
        raise ValueError(f"{name} is unfit to encrypt, sign or verify: {flaw}")


@lru_cache(maxsize=4096)
def _flaw(n: int, e: int) -> str | None:
    """The first flaw found. The search costs about one power with an exponent as long as n."""
    if e % 2 == 0:
        return "e is even, so different messages have the same ciphertext"
    if n % 2 == 0:
        return "n is even"
    if gmpy2.is_power(n):
        return "n is a perfect power"
    if n.bit_length() >= TOY_BITS and e >= n:
        return "e is not less than n"
    if all(gmpy2.powmod(m, e, n) == m % n for m in _BASES):
        return "e is 1 or acts as 1, so encryption changes nothing"
    if n.bit_length() < TOY_BITS:
        return "n is prime, so anyone can compute d" if gmpy2.is_prime(n) else None
    if gmpy2.gcd(n, _small_primes()) > 1:
        return f"n has a factor below {_TRIAL_BOUND:,}"
    if gmpy2.gcd(n, e) > 1:
        return "e shares a factor with n"
    if _fermat_factors(n):
        return "n has factors so close together that Fermat's method finds them"
    if _wiener_finds_d(n, e):
        return "d is so short that Wiener's attack finds it"
    if gmpy2.gcd(gmpy2.powmod(3, e * e, n) - 3, n) > 1:
        return "encrypting twice gives a message back, or gives away a factor of n"
    if gmpy2.gcd(gmpy2.powmod(3, n, n) - 3, n) > 1:
        return "n is prime, or a test of that gives away a factor, so anyone can compute d"
    return None


def _is_prime(p: int) -> bool:
    """GMP's full test costs four powers, so a very long number gets one Miller-Rabin round."""
    if p.bit_length() <= _FULLY_TESTED_BITS:
        return bool(gmpy2.is_prime(p))
    base = 2 * random.Random(p).randrange(1, p // 2)
    return math.gcd(base, p) == 1 and bool(gmpy2.is_strong_prp(p, base))


@cache
def _small_primes() -> gmpy2.mpz:
    return gmpy2.primorial(_TRIAL_BOUND)


def _fermat_factors(n: int) -> bool:
    """Whether n = a² - b² = (a - b)(a + b) for an a just above its square root."""
    root = gmpy2.isqrt(n) + 1
    excess = root * root - n
    return any(gmpy2.is_square(excess + i * (2 * root + i)) for i in range(_FERMAT_STEPS))


def _wiener_finds_d(n: int, e: int) -> bool:
    """Whether a convergent of e / n has the denominator g · d, for a small g.

    That denominator takes the ciphertext of 2 to 2^g. Each is a combination of the two before it,
    so each power comes from the two before it, and all together cost one short exponentiation.
    """
    if e * e < n:  # Then d is too long, as e · d is about n or more.
        return False
    before, power = gmpy2.mpz(1), gmpy2.powmod(2, e, n)
    for quotient in _quotients(n, e):
        before, power = power, gmpy2.powmod(power, quotient, n) * before % n
        if power.bit_count() == 1:
            return True
    return False


def _quotients(n: int, e: int) -> Iterator[int]:
    """The continued fraction of n / e, as far as denominators of half the length of n."""
    stop = math.isqrt(n)
    while e > stop:
        yield n // e
        n, e = e, n % e
